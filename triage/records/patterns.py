"""The patterns that account for a run's failures."""

from typing import Literal

from triage.model import View
from triage.records.record import Record
from triage.records.scores import Chosen, ScoreContext

PatternKind = Literal[
    "tag", "rule", "note", "shape", "error", "tool error", "tool", "reason", "classes", "phrase", "length", "topic"
]


class Pattern(Record, frozen=True, kw_only=True):
    """Each repeat of a case is one output."""

    name: str
    kind: PatternKind
    where: str  # a filter that selects its cases
    rule: str  # the same with no run named, so that it applies to any
    cases: int  # that `where` selects
    outputs: int
    failures: int  # among those outputs
    share: float  # of all the failures
    failure_rate: float
    rest_rate: float | None  # the failure rate of the outputs without it
    other_failures: int | None  # that have it in the other run; None for a tag or note that it nowhere has
    searched: bool  # false for a plain fault, and for what the user has named
    adjusted_p: float | None  # corrected for the whole search
    merged: list[str]  # the names of others that had mostly the same failures
    more: int | None  # of a tag: about how many untagged failures are alike, where their words can tell
    typical: list[str]  # the ids of a few cases
    view: View  # its failures, the most typical first


class Patterns(ScoreContext, frozen=True, kw_only=True):
    run: str
    other: str  # the run whose counts stand beside these
    only_worse: bool  # `outputs` and `failures` count only cases that the other run passes
    outputs: int
    failures: int
    errors: int = 0  # those of the failures that are errors with no score
    patterns: list[Pattern]  # most important first
    unexplained: int  # failures that none of them has
    unexplained_view: View
    chosen: Chosen = ""
