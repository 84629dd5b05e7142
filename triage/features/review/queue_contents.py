"""What a queue is built from, and what it holds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from msgspec import Struct

from triage.analysis.suspects import Suspects
from triage.errors import TriageError
from triage.features.compare import run_pair
from triage.log.state import State
from triage.model import View
from triage.revisions.filters import Selector
from triage.revisions.reviews import read_results
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import Evaluation
from triage.store.database import Array
from triage.views import hints


class QueueRequest(Struct, frozen=True):
    """What a queue is built from."""

    view: View
    evaluation: Evaluation
    state: State
    other: Callable[[], Evaluation]  # what `view.against` names
    author: Callable[[], str]  # finding it may run git

    @property
    def run_indexes(self) -> list[int]:
        """The runs asked for, or else all."""
        snapshot = self.evaluation.snapshot
        return [snapshot.run_index(run) for run in self.view.runs] or list(range(len(snapshot.runs)))

    @property
    def pair(self) -> tuple[int, int]:
        if len(self.view.runs) != 2:
            raise TriageError(f"The {self.view.queue} queue is about two runs. {hints.NAME_TWO_RUNS}")
        return run_pair(self.evaluation, *self.view.runs)

    @property
    def matching(self) -> Array:
        """Every case that the filter matches, whatever its role."""
        matching: Array = self.evaluation.snapshot.present & Selector(self.evaluation.snapshot).matches(self.view.where)
        return matching

    def names(self, run_indexes: Array) -> list[str]:
        return [self.evaluation.snapshot.names[run_index] for run_index in run_indexes]


@dataclass(frozen=True)
class QueueContents:
    """The cases of a queue in order, and `why` each is there."""

    rows: Array
    why: Callable[[int], str] = lambda row: ""
    worth: Array | None = None
    suspects: Suspects | None = None
    partners: dict[int, int] = field(default_factory=dict)
    keeps_reviewed: bool = False
    names_sealed: bool = False  # set only where being listed tells nothing of a case's content
    # What a case must have to drop out as reviewed. With neither `runs` nor `done`, a verdict.
    runs: Sequence[int] = ()  # these runs' outputs on it have been read
    outputs: Array | None = None  # `runs` by cases: only these count
    done: Array | None = None  # it is marked here
    # For a queue of single outputs: by row, each one's run key and repeat code. Its cases have no other results.
    drawn: Mapping[int, list[tuple[str, int]]] | None = None
    blind: bool = False  # they come without scores and explanations

    def reviewed(self, snapshot: Snapshot, state: State) -> Array:
        """Marks those of `rows` that need no more reading."""
        if self.done is not None:
            return np.asarray(self.done[self.rows])
        if not len(self.runs):
            return np.asarray(snapshot.marked(state.verdicts)[self.rows])
        whole, begun, cells = read_results(snapshot, state)
        reviewed: Array = whole[self.rows]
        places = np.flatnonzero(begun[self.rows] & ~reviewed)
        rows, runs = self.rows[places], np.array(self.runs)[:, None]
        wanted = snapshot.corpus.results.source[runs, rows] >= 0 if self.outputs is None else self.outputs[:, rows]
        reviewed[places] = ~(wanted & ~np.isin(runs * snapshot.size + rows, cells)).any(axis=0)
        return reviewed


def ordered(marked: Array, key: Array) -> Array:
    """The marked rows, by falling key."""
    rows = np.flatnonzero(marked)
    return rows[np.argsort(-key[rows], kind="stable")]
