"""The outcome of checking a candidate against a baseline."""

from typing import Literal

from triage.records.scores import Doubt, ScoreContext


class Check(ScoreContext, frozen=True, kw_only=True):
    """The gap is the candidate's score less the baseline's."""

    baseline: str
    candidate: str
    passed: bool
    status: Literal["pass", "undecided", "fail"]  # an undecided drop passes
    failures: list[str]
    sentence: str
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    detectable: float | None
    shared: int
    fixtures: list[str]  # that the baseline passed and the candidate does not
    errors: dict[str, int]  # by run
    worst: dict[str, float | None]  # each run's score with its unknown results at the bad end
    worst_gap: float | None  # with the candidate's unknown results at the bad end, and the baseline's at the good end
    assumed: str  # about unknown results and the fixtures' pass mark; empty where nothing is
    picked_out: int = 0  # holdout groups that were exposed before one of the runs came
    audited: bool = False  # the gap is the audit's
    doubt: Doubt = ""  # why neither run leads
