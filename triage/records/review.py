"""Listings of queues, and tables of tags."""

from triage.model import View
from triage.records.record import Record
from triage.records.scores import ScoreContext


class TagRow(Record, frozen=True):
    tag: str
    cases: int
    failures: dict[str, int]  # by run
    shares: dict[str, float | None]  # of each run's failures; None for a run that has none


class TagRule(Record, frozen=True):
    """A filter whose failures count under a tag."""

    tag: str
    where: str
    failures: dict[str, int]  # by run, without those that someone gave the tag


class Tags(ScoreContext, frozen=True, kw_only=True):
    runs: list[str]
    tags: list[TagRow]
    failures: dict[str, int]  # by run, with a tag or without
    untagged: dict[str, int]  # failures, by run
    rules: list[TagRule]


class ReviewPlace(Record, frozen=True):
    view: View
    case_id: str


class FaultRate(Record, frozen=True):
    """The share of labels that are wrong, from the start of the random queue."""

    reviewed: int
    faulty: int
    rate: float | None
    low: float | None
    high: float | None


class ListedCase(Record, frozen=True):
    case_id: str
    why: str
    contribution: float | None  # to the gap that the queue explains
    suggestion: str
    input: str | None  # how it starts
    runs: list[str] = []  # in an audit's queues, one run for each distinct output
    repeats: list[str] = []  # the repeat of each of those, or ""
    output: str | None = None  # how it starts, where the order is by likeness of outputs


class Listing(ScoreContext, frozen=True, kw_only=True):
    queue: str
    runs: tuple[str, ...]
    total: int
    reviewed: int
    cases: list[ListedCase]
    fault_rate: FaultRate | None


class Selection(Record, frozen=True):
    """The cases that a queue or filter picks out for one decision, and how many it leaves out."""

    view: View
    cases: list[str]
    sealed: int
    redacted: int
    reviewed: int
