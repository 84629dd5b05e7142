"""What redactions took from a revision that was made before them."""

from collections.abc import Sequence

import numpy as np

from triage.errors import TriageError
from triage.log.events import CasesRedacted
from triage.memo import lazy, remembered
from triage.store.cases import CaseTable
from triage.store.database import Array
from triage.store.engine import ident
from triage.text import count, listed


class ErasedError(TriageError):
    """A question that could once be answered needs text that a redaction has erased."""


class Erasures:
    """Which cases of a revision lost which columns to later redactions."""

    def __init__(self, cases: CaseTable, redactions: Sequence[CasesRedacted] = ()) -> None:
        self._cases, self._redactions = cases, redactions

    def __bool__(self) -> bool:
        return bool(self._redactions)

    def _marked(self, ids: list[str]) -> Array:
        marks = np.zeros(self._cases.size + 1, bool)
        marks[self._cases.rows_of(ids)] = True
        return marks[:-1]

    @lazy
    def cases(self) -> Array:
        return self._marked([case for redaction in self._redactions for case in redaction.cases])

    @remembered(32)
    def of(self, column: str) -> Array:
        """The cases that lost their value in a stored column of the cases or results."""
        records = (erased for redaction in self._redactions for erased in redaction.erased)
        lost = self._marked([erased.case for erased in records if column in erased.columns])
        # Redactions in format 1 did not say what they erased, so whatever is absent may have been.
        unrecorded = self._marked([case for one in self._redactions if not one.erased for case in one.cases])
        if unrecorded.any() and column in self._cases.columns:
            unrecorded &= self._cases.matching(f"{ident(column)} IS NULL", [])
        either: Array = lost | unrecorded
        return either

    @lazy
    def lengths(self) -> dict[int, int]:
        """By row, how long an erased input was."""
        known = {one.case: one.length for redaction in self._redactions for one in redaction.erased if one.length}
        rows = self._cases.rows_of(known).tolist()
        return {row: length for row, length in zip(rows, known.values(), strict=True) if row >= 0}

    def refuse(self, lost: Array, what: str, revision: str) -> None:
        """Refuse a question that needs `what` of the cases that `lost` marks, if there are any."""
        if len(rows := np.flatnonzero(lost)):
            names = listed(self._cases.ids_of(rows[:4]), 3)
            raise ErasedError(
                f"This needs the {what} of {count(len(rows), 'redacted case')} ({names}), which was erased, so "
                f"{revision} cannot give the number that it gave before. Use the draft or a later release."
            )
