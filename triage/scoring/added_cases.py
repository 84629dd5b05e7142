"""Cases that were added after a run was made. It cannot have dodged them, so they put no gap in doubt."""

import numpy as np

from triage.log.run_order import is_series, run_times
from triage.memo import lazy
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array


class AddedCases:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    @lazy
    def _times(self) -> dict[str, str]:
        return run_times(self._snapshot.state)

    @lazy
    def _is_series(self) -> bool:
        return is_series(self._snapshot.state)

    @lazy
    def _first_places(self) -> Array:
        """For each case, the place in time of the first run that has a result for it."""
        snapshot = self._snapshot
        first = np.full(snapshot.size, len(self._times), np.int32)
        for place, key in reversed(list(enumerate(self._times))):
            if key in snapshot.run_indexes:
                first[snapshot.corpus.results.source[snapshot.run_indexes[key]] >= 0] = place
        return first

    def after(self, run_index: int) -> Array:
        """Marks the cases that no run and no table of cases had by the time of a run."""
        snapshot, state = self._snapshot, self._snapshot.state
        key = snapshot.runs[run_index].key
        own = [item for item in state.imports if any(run.key == key for run in item.event.runs)]
        # Rival models that came together were all given the same cases, whichever finished first.
        peers = {key} if self._is_series else {run.key for item in own for run in item.event.runs}
        added: Array = self._first_places > max(place for place, one in enumerate(self._times) if one in peers)
        for item in state.imports:
            came_before = item.position <= own[-1].position
            if item.event.listed and came_before and (not self._is_series or item.entry.time <= self._times[key]):
                added[snapshot.cases.rows_of_file(state.file(item.event.cases))] = False
        return added
