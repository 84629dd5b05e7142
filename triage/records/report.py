"""All that a report says."""

from triage.records.audit import Audit
from triage.records.compare import WorseSlice
from triage.records.conflicts import Conflict
from triage.records.decisions import Issue, LogLine
from triage.records.diff import Diff
from triage.records.grades import Note
from triage.records.holdout import HoldoutStatus
from triage.records.metrics import MetricDefinition
from triage.records.patterns import Patterns
from triage.records.rankings import Ranking
from triage.records.record import Record
from triage.records.since import Since

MOST_LISTED = 40  # entries of one list; a pull request's description holds 65,536 characters
MOST_CONFLICTS_IN_SERIES = 3


class ExampleAnswer(Record, frozen=True):
    run: str
    score: float | None
    passed: bool | None
    output: str | None = None
    error: str = ""
    reason: str = ""  # the scorer's
    notes: list[str] = []


class Example(Record, frozen=True):
    """A case that is not sealed. Long texts have lost their middle."""

    case_id: str
    metric: str  # of the answers' scores
    answers: list[ExampleAnswer]
    why: str = ""  # in an audit, what the judge and the reviewer said
    input: str = ""
    choices: list[str] = []
    references: list[str] = []


class Examples(Record, frozen=True):
    """The first few cases of a queue."""

    total: int
    cases: list[Example]


class Decided(Record, frozen=True):
    """The decisions of one kind."""

    kind: str
    entries: int
    cases: int
    authors: list[str]
    reasons: list[str]  # the commonest


class Drop(Record, frozen=True):
    """A run of a series that is worse than an earlier one. The gap is its score less that one's."""

    metric: str
    run: str
    baseline: str
    gap: float
    lasting: bool  # the newest run trails that baseline too
    sentence: str
    worse_slice: WorseSlice | None
    since_then: str  # how the newest run stands to that baseline, in words; empty if the drop is its own


class Trend(Record, frozen=True):
    """The newest run of a series."""

    run: str
    baseline: str
    sentence: str  # on the gap between the two
    recent: list[str]  # the runs that the report lists, newest first
    drops: list[Drop]


class Report(Record, frozen=True):
    name: str
    ranking: Ranking
    metric: MetricDefinition  # the one behind that ranking
    other_lenses: list[Ranking]
    conflicts: list[Conflict]
    noise: int
    diff: Diff | None
    decisions: list[LogLine]  # between the two revisions of the diff
    open_issues: list[Issue]  # for the draft only
    holdout: HoldoutStatus | None
    definitions: dict[str, str]  # of the lenses that the user made
    searched: bool  # for conflicts, which the holdout never is
    complete: bool  # false where that search was cut short
    refusal: str = ""  # why a release can no longer be searched
    lead: str = ""  # the first run against the second, in words
    since: Since | None = None  # where runs followed one another, or a baseline is pinned
    worse_slice: str = ""  # where the run of `since` trails its baseline, in words
    failures: list[Patterns] = []  # of the newest run, or else of the best two
    audit: Audit | None = None
    notes: list[Note] = []
    decided: list[Decided] = []  # `decisions` in summary
    # By what they show: a queue of `since`, `pattern RUN PLACE`, `unexplained RUN`, `conflict PLACE` or `audit`.
    examples: dict[str, Examples] = {}
    case_text: bool = True
    trend: Trend | None = None  # None for rival models

    @property
    def lists_all_runs(self) -> bool:
        return not self.trend or all(run.run in self.trend.recent for run in self.ranking.runs)

    @property
    def listed_conflicts(self) -> dict[int, Conflict]:
        """By place in `conflicts`. In a series, how two old runs stand to each other is no news."""
        if not self.trend:
            return dict(enumerate(self.conflicts[:MOST_LISTED]))
        own = [(place, one) for place, one in enumerate(self.conflicts) if one.supported and self.trend.run in one.runs]
        return dict(own[:MOST_CONFLICTS_IN_SERIES])
