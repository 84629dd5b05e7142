"""The holdout's results as they stood before anyone read their cases."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from msgspec import Struct

from triage.arrays import unique
from triage.log.state import State
from triage.revisions.boundary import Boundary
from triage.revisions.corpus import Corpus, in_use
from triage.store.database import Array


class Unread(Struct, frozen=True, eq=False):
    """Exposed cases, and the imports from before anything was replaced or updated after their exposure."""

    rows: Array
    state: State
    corpus: Corpus
    their_rows: Array  # in that corpus


def before_exposures(state: State, boundary: Boundary, now: Corpus, load: Callable[[State], Corpus]) -> list[Unread]:
    rewrites = [item.position for item in state.imports if item.event.replace or item.event.update]
    exposed = np.flatnonzero(boundary.exposed & boundary.held)
    following = np.searchsorted(rewrites, boundary.exposed_at[exposed])
    found = []
    for place in unique(following[following < len(rewrites)]).tolist():
        then = replace(state, imports=[item for item in state.imports if item.position < rewrites[place]])
        if any(in_use(then, item) for item in then.imports):
            rows, corpus = exposed[following == place], load(then)
            theirs = corpus.cases.rows_of(now.cases.ids_of(rows))
            found.append(Unread(rows[theirs >= 0], then, corpus, theirs[theirs >= 0]))
    return found


def unseen_on_arrival(
    state: State, corpus: Corpus, run_indexes: dict[str, int], exposed_at: Array, rows: Array | slice
) -> Array:
    """Runs by `rows`: whether the case was still unexposed when the result came (or the run, for an absent one)."""
    arrived = corpus.imported_at[corpus.results.source]
    for item in state.imports:
        for run, original in item.event.same_as:
            if run in run_indexes and original in state.ever_imported:
                of_run = arrived[run_indexes[run]]
                of_run[of_run == item.position] = state.ever_imported[original].position
    first = np.where(arrived < 0, np.iinfo(arrived.dtype).max, arrived).min(axis=1, keepdims=True)
    unseen: Array = np.where(arrived < 0, first, arrived)[:, rows] < exposed_at
    return unseen
