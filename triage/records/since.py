"""What has changed between a run and its baseline."""

from triage.records.compare import WorseSlice
from triage.records.record import Record
from triage.records.scores import Doubt, ScoreContext


class ChangeCount(Record, frozen=True):
    """The cases that changed in one way."""

    queue: str  # that lists them, given the baseline and the run
    cases: int
    read: int  # on which someone has read this run's output, in whichever run they met it
    flaky: int
    errors: int = 0  # on which the failure is an error: this run's, or for fixed cases the baseline's


class ScoreInTime(Record, frozen=True):
    run: str
    time: str
    score: float | None
    changed: list[str]  # since the run before: `dataset`, `metric`, `judge`


class Since(ScoreContext, frozen=True, kw_only=True):
    """The gap is the run's score less the baseline's, on the cases that both have scored."""

    run: str
    baseline: str
    pinned: bool
    in_sequence: bool  # else the runs came together, and their order is only that of the file
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    shared: int
    sentence: str
    newly_failing: ChangeCount
    fixed: ChangeCount
    still_failing: ChangeCount
    first_failing: ChangeCount  # the baseline has no score on them
    no_longer_scored: ChangeCount
    scores: list[ScoreInTime]  # earliest first
    doubt: Doubt = ""  # why neither run leads
    worse_slice: WorseSlice | None = None
    earlier_drop: str = ""  # a sentence, if the run has not made up an earlier run's drop

    @property
    def changes(self) -> list[ChangeCount]:
        """The three usual counts, and the other two where they have cases."""
        others = [change for change in (self.first_failing, self.no_longer_scored) if change.cases]
        return [self.newly_failing, self.fixed, self.still_failing, *others]
