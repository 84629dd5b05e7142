"""A case with its results, as a reviewer sees it."""

from typing import Literal

from triage.model import Role
from triage.records.grades import Review
from triage.records.record import Record

# How a comparison is shown: what differs beside the output, or in its place an alignment or a ranked list.
Layout = Literal["differences", "words", "characters", "ranking"]


class Piece(Record, frozen=True):
    """A word, label or field in the comparison of an output with its reference."""

    text: str
    kind: Literal["same", "hit", "miss", "extra", "missing", "error"]


class Repeat(Record, frozen=True):
    output: str | None
    score: float | None  # as imported
    error: str | None
    name: str = ""  # as the source numbers it
    passed: bool | None = None  # by its grade, if it has one
    details: dict[str, str] = {}  # its `transcript` among them
    review: Review = Review()


def standing_for(repeats: list[Repeat], score: float | None, passed: bool | None) -> Repeat:
    """The repeat whose text goes beside a result's mark: the first that fails, unless the result clearly passes."""
    is_pass = bool(passed) and score != 0.5
    return next((one for one in repeats if one.passed is is_pass), repeats[0])


class Result(Record, frozen=True):
    """With repeats, the output and details are those of the one `standing_for` them."""

    run: str
    output: str | None
    score: float | None
    state: Literal["scored", "unscored", "stale", "absent"]
    passed: bool | None
    errored: bool = False
    error: str | None = None
    metrics: dict[str, float] = {}  # the other scores and measures
    details: dict[str, str] = {}
    repeats: list[Repeat] = []
    comparison: list[Piece] = []  # with the reference, for numbers, lists, objects and transcripts
    review: Review = Review()  # grades, tags and notes on its output

    def only(self, repeat: Repeat) -> "Result":
        """One of its repeats, as a result of its own."""
        score = repeat.score if repeat.review.grade is None else repeat.review.grade
        is_stale = self.state == "stale" and repeat.review.grade is None
        return Result(
            run=self.run,
            output=repeat.output,
            score=score,
            state="stale" if is_stale else "unscored" if score is None else "scored",
            passed=repeat.passed,
            errored=bool(repeat.error),
            error=repeat.error,
            details=repeat.details,
            repeats=[repeat],
            review=repeat.review,
        )


class PastResult(Record, frozen=True):
    run: str
    passed: bool | None  # None without a score


class CaseDecision(Record, frozen=True):
    id: str
    author: str
    time: str
    action: str
    value: str
    reason: str


class Case(Record, frozen=True, kw_only=True):
    """A sealed case has only its id, group, scores and the fields that the policy lists."""

    case_id: str
    role: Role
    sealed: bool
    input: str | None
    choices: list[str]
    reference: str | None  # the first of `references`
    references: list[str]
    imported_references: list[str]
    fields: dict[str, str]
    group: str | None
    group_size: int
    members: list[str]  # some of the others in its group
    sealed_members: list[str]
    parents: list[str]
    status: list[str]  # quarantined, disputed, corrected, exposed, fixture, redacted, removed
    tags: list[str]
    verdict: str  # the latest, if any
    results: list[Result]  # best run first
    decisions: list[CaseDecision]
    version: str
    revision: str
    why: str = ""  # it is in the queue
    worth: float | None = None  # its part of the gap that the queue explains
    suggestion: str = ""  # the likely right answer
    metric: str = "score"  # what the results' `score` is
    layout: Layout = "differences"  # of the results' comparisons
    joins_references: bool = False  # they are the items of one answer, and not alternatives
    first_choice: int | None = None  # the number of the first choice, if the references count the choices
    history: list[PastResult] = []  # earliest first, where runs followed one another
    flaky: bool = False  # it keeps turning between pass and fail
    partner: str = ""  # the case that it may duplicate
