"""Leaderboards and slices."""

from triage.model import Headline
from triage.records.audit import AuditedRun
from triage.records.record import Record
from triage.records.scores import Chosen, ScoreContext
from triage.text import count


class Standing(Record, frozen=True):
    run: str
    score: float | None
    low: float | None
    high: float | None
    cases: int
    missing: int  # absent, unscored or stale
    partial: bool
    stale: int
    rank: tuple[int, int] | None  # its best and worst place
    disqualified: list[str]
    picked_out: int = 0  # holdout groups that were exposed before the run came
    errors: int = 0  # attempts
    worst: float | None = None  # the score with unknown results at the bad end
    coverage: float = 1.0  # the share of the lens's weight that has a score, counted in attempts
    absent: int = 0  # cases and attempts that are missing without being errors or stale
    caveat: str = ""  # the errors and the score at worst, in words
    harness: list[Headline] = []  # the harness's own figures, where they differ or it did not finish
    graded: int = 0  # results that count by a grade
    audited: AuditedRun | None = None  # its score as reviewers would give it
    audit_remark: str = ""  # the same in words

    @property
    def place(self) -> str:
        return "–".join(map(str, dict.fromkeys(self.rank))) if self.rank else "–"

    @property
    def remarks(self) -> list[str]:
        if not (self.cases or self.errors or self.stale or self.disqualified or self.picked_out or self.harness):
            return ["no scores"]
        counts = {"graded": self.graded, "stale": self.stale, "missing": self.absent}
        return [
            *(["partial"] if self.partial else []),
            *(f"breaks {limit}" for limit in self.disqualified),
            *([self.audit_remark] if self.audit_remark else []),
            *([self.caveat] if self.caveat else []),
            *(f"{number:,} {word}" for word, number in counts.items() if number),
            *([f"{count(self.picked_out, 'group')} picked out"] if self.picked_out else []),
            *(["unfinished"] if any(one.unfinished for one in self.harness) else []),
            *(["harness differs"] if any(one.note for one in self.harness) else []),
        ]


class Suite(Record, frozen=True):
    suite: str
    cases: int
    scores: dict[str, float | None]  # by run
    worst: dict[str, float | None] = {}  # for the runs that have unknown results


class Ranking(ScoreContext, frozen=True, kw_only=True):
    suites: list[Suite]
    runs: list[Standing]
    cases: int
    lacking: dict[str, int]  # for each field that a rule of the lens reads, the cases without it

    def in_suite(self, suite: Suite, run: str) -> str:
        """A run's score on a suite, with its score at worst where that differs."""
        score = suite.scores[run]
        caveat = self.caveat(0, score, suite.worst.get(run))
        return f"{self.figure(score)} ({caveat})" if caveat else self.figure(score)


class SliceScore(Record, frozen=True):
    where: str
    score: float | None
    low: float | None
    high: float | None
    cases: int
    errors: int = 0
    worst: float | None = None


class RunSlices(ScoreContext, frozen=True, kw_only=True):
    run: str
    failures: int
    slices: list[SliceScore]  # worst first
    chosen: Chosen = ""


class GridCell(Record, frozen=True):
    where: str
    run: str
    cases: int
    score: float | None
    worst: float | None  # with unknown results at the bad end, as `shift` counts them
    shift: float | None  # its move from all cases to these, less the median run's, or the other run's
    p: float | None
    adjusted_p: float | None  # for every run on every slice
    supported: bool


class SliceGrid(ScoreContext, frozen=True, kw_only=True):
    runs: list[str]  # best first
    slices: int  # that were tested, listed or not
    supported: int  # cells, listed or not
    cells: list[GridCell]  # slice by slice, the clearest first

    @property
    def rows(self) -> list[list[GridCell]]:
        return [self.cells[start : start + len(self.runs)] for start in range(0, len(self.cells), len(self.runs))]

    def is_worse(self, cell: GridCell) -> bool:
        return (cell.shift or 0) * (-1 if self.lower_is_better else 1) < 0
