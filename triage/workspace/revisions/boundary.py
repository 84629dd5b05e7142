"""Which cases are held out, and which of those someone has seen."""

import numpy as np

from triage.log.events import Promote
from triage.log.state import Move, State
from triage.model import Role
from triage.store.cases import CaseTable
from triage.store.database import Array

ROLES: tuple[Role, ...] = ("diagnostic", "holdout", "train")
DIAGNOSTIC, HOLDOUT, TRAIN = range(3)
NEVER = np.iinfo(np.int32).max


class Boundary:
    def __init__(self, state: State, cases: CaseTable) -> None:
        self._state, self._cases = state, cases
        outside = np.zeros(cases.size, np.int8)
        if "role" in cases.columns:
            outside[cases.numbers("role = 'train'") == 1] = TRAIN
        self.role = outside.copy()
        self.held = np.zeros(cases.size, bool)  # now or before a promotion
        self.exposed_at = np.full(cases.size, NEVER, np.int32)
        for move in state.moves:
            rows = self.rows(move)
            if move.how == "hold":
                self.role[rows], self.held[rows] = HOLDOUT, True
                continue
            if move.how == "promote":
                self.role[rows] = DIAGNOSTIC
            elif move.how == "import":
                self.role[rows] = outside[rows]
            if isinstance(move.entry.event, Promote):  # undone or not, it may take in cases that were never held out
                rows = rows[self.held[rows]]
            self.exposed_at[rows] = np.minimum(self.exposed_at[rows], move.position)
        self.exposed: Array = self.exposed_at != NEVER
        self.sealed: Array = (self.role == HOLDOUT) & ~self.exposed

    def rows(self, move: Move) -> Array:
        if isinstance(move.cases, str):
            return self._cases.rows_listed_in(self._state.file(move.cases))
        rows = self._cases.rows_of(move.cases)
        return rows[rows >= 0]
