"""What a search for conflicts reports."""

from typing import Literal

from triage.model import View
from triage.records.compare import Contribution
from triage.records.record import Record
from triage.records.scores import Doubt, ScoreContext

Kind = Literal["slice", "lens", "metric", "revision", "limit", "preference", "coverage", "audit"]
Cause = Literal["metric", "data", "labels", "coverage", "noise"]


class Conflict(Record, frozen=True, kw_only=True):
    runs: tuple[str, str]  # ahead on the first lens, then ahead here
    lens: str  # the lens, slice, metric or revision under which they change places
    kind: Kind
    supported: bool
    cause: Cause
    causes: list[Cause]
    sentence: str
    brief: str = ""  # where the sentence names further runs: the same, with their number
    evidence: str
    next_step: str
    base_gap: float | None
    base_in_noise: bool = False  # chance could explain the first of the two gaps
    doubts: tuple[Doubt, Doubt] = ("", "")  # why each of the two gaps is no sure lead, if it is none
    gap: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    adjusted_p: float | None = None
    cases: int = 0
    deciding: int = 0
    contributions: list[Contribution] = []  # of the heaviest deciding cases; `view` has them all
    exact: bool = True
    reversals: list[tuple[str, str]] = []  # every pair in this finding
    repeats: bool = False  # an earlier conflict tells the same story of one of these runs, so the sentence is enough
    same_as: str = ""  # the `lens` of another conflict that is the same finding, so that lists leave it out
    settled: bool = False  # the default lens was chosen over this one
    view: View


class Conflicts(ScoreContext, frozen=True, kw_only=True):
    conflicts: list[Conflict]
    comparisons: int
    noise: int  # reversals that chance could explain
    within_noise: list[Conflict]  # the strongest of them
    complete: bool  # false where the search was cut short to bound the work
    unusable: tuple[str, ...] = ()  # lenses that cannot score this revision
