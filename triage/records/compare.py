"""Two runs side by side."""

from triage.records.record import Record
from triage.records.scores import Doubt, ScoreContext


class Contribution(Record, frozen=True):
    case_id: str
    contribution: float


class SliceGap(Record, frozen=True):
    where: str
    gap: float | None
    low: float | None
    high: float | None
    p: float | None  # not corrected for the number of slices
    cases: int
    errors: tuple[int, int] = (0, 0)  # of each run
    adjusted_p: float | None = None  # corrected for all the slices, including those that are not listed


class WorseSlice(Record, frozen=True):
    """The slice that accounts for a run's losses to another. Gaps are its score less the other's."""

    run: str
    where: str
    gap: float
    low: float | None
    high: float | None
    adjusted_p: float  # corrected for all the slices
    cases: int
    elsewhere: float | None  # the gap on the other cases
    sentence: str = ""


class GapElsewhere(ScoreContext, frozen=True, kw_only=True):
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    swing: float | None  # this gap less the first; None where the two are in different units
    contributions: list[Contribution]  # to the swing, or without one to this gap


class Comparison(ScoreContext, frozen=True, kw_only=True):
    """A gap is the first run's score less the second's, on the cases that both have scored."""

    runs: tuple[str, str]
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    shared: int
    wins: int
    losses: int
    both: int
    neither: int
    pass_or_fail: bool = True  # else scores are graded, and `both` counts ties
    detectable: float | None
    winner: str | None  # None while undecided
    sentence: str
    deciding: int  # the fewest cases whose removal erases the lead
    exact: bool  # whether contributions are exact, as they are for means
    contributions: list[Contribution]
    slices: list[SliceGap]
    errors: dict[str, int]  # by run
    worst: dict[str, float | None]  # each run's score with its unknown results at the bad end
    doubt: Doubt = ""  # why there is no winner
    worse_slices: list[WorseSlice] = []  # at most one for each run
    against: GapElsewhere | None = None
    picked_out: int = 0  # holdout groups that were exposed before one of the runs came
    erased: tuple[str, ...] = ()  # the fields left out of `slices`, because a redaction took some of their values
