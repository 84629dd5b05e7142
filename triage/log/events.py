"""What a log entry can say. These records are the stored format: add optional fields, and change none."""

import hashlib
import os
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from msgspec import Meta, Struct
from msgspec.structs import astuple

from triage.answers import FileReading
from triage.errors import TriageError
from triage.limits import TYPED_CHARACTERS
from triage.model import Action, IssueKind, Lens, Metric, Policy, Settled, Source, Stored, View

# Names of files and folders in the workspace. The pattern keeps a foreign log from naming a path.
Hash = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]
SALT_DIGITS = 24


class RedactableText:
    """Text that a person typed. Only its salted digest enters the entry's id, so redaction can blank it."""

    __slots__ = ("digest", "salt", "text")

    def __init__(self, digest: str, salt: str | None = None, text: str | None = None) -> None:
        self.digest, self.salt, self.text = digest, salt, text

    @classmethod
    def of(cls, text: str) -> Self:
        if len(text) > TYPED_CHARACTERS:
            raise TriageError(f"A reason, note or value may have {TYPED_CHARACTERS:,} characters at most.")
        salt, text = os.urandom(SALT_DIGITS // 2).hex(), text.encode(errors="replace").decode()
        return cls(salted_digest(salt, text), salt, text)

    def blank(self) -> None:
        self.salt = self.text = None

    def __str__(self) -> str:
        return "[redacted]" if self.text is None else self.text


def salted_digest(salt: str, text: str) -> str:
    return hashlib.sha256(f"{salt}:{text}".encode()).hexdigest()[:32]


def redactable(text: str) -> RedactableText | None:
    return RedactableText.of(text) if text else None


def redactable_texts(value: object) -> Iterator[RedactableText]:
    """Every typed text inside a record."""
    if isinstance(value, RedactableText):
        yield value
    elif isinstance(value, (Struct, tuple, dict)):
        parts = astuple(value) if isinstance(value, Struct) else value.values() if isinstance(value, dict) else value
        for part in parts:
            if part is not None and not isinstance(part, str):  # as most are, and a long log has millions
                yield from redactable_texts(part)


class BaseEvent(Stored, frozen=True, tag_field="kind"):
    """What every event is. Its `tag` is its `kind` in the file, and never changes."""

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class RunName(Stored, frozen=True):
    key: str  # stays the same through renames
    name: str


class HarnessFigure(Stored, frozen=True):
    """A harness's figure for a run's main score, beside the one that its results gave: a `Headline` by run key."""

    run: str
    metric: str
    ours: float
    theirs: float | None = None
    task: str = ""
    note: str = ""
    settled: Settled = ""
    unfinished: str = ""


class FilesImported(BaseEvent, frozen=True, tag="import"):
    """Cases and results were imported. `cases` and `results` name their data files."""

    cases: Hash
    case_count: int
    sources: tuple[Source, ...]
    fingerprint: str  # of the bytes and options, so that a repeat changes nothing
    results: Hash | None = None
    result_count: int = 0
    runs: tuple[RunName, ...] = ()
    metrics: tuple[Metric, ...] = ()
    scorer: str = ""  # made the scores, where the files had none
    declared: tuple[str, ...] = ()  # fields that came from a table of cases
    per_result: tuple[str, ...] = ()  # columns found to differ between runs
    replace: bool = False
    update: bool = False  # its cases override earlier ones
    listed: bool = False  # it had a table of cases; as an update, it removes the cases that it lacks
    replenish: bool = False
    held: Hash | None = None  # ids that it puts into the holdout
    changed: Hash | None = None  # ids that it relabels or rewords
    spared: Hash | None = None  # ids that it lacks and does not remove, since an export left them out
    unsealed: tuple[str, ...] = ()  # ids that it takes out of the holdout
    clashes: tuple[str, ...] = ()  # ids whose new label differs from a local correction
    same_as: tuple[tuple[str, str], ...] = ()  # a run's key, and the earlier import that had its holdout scores
    figures: tuple[HarnessFigure, ...] = ()
    systems: tuple[tuple[str, str, str], ...] = ()  # a run's key, a part of its set-up, and a digest of that part
    made: tuple[tuple[str, str], ...] = ()  # a run's key, and the time that its source gives it
    scored_by: tuple[tuple[str, str], ...] = ()  # a run's key, and the harness's metrics behind its main score
    samples: tuple[tuple[str, int, int], ...] = ()  # a harness's task, and the first and last of positions that it had
    passed_over: tuple[Source, ...] = ()  # files in its folders that gave no results
    readings: tuple[FileReading, ...] = ()  # one for each shape of file
    redefined: tuple[Metric, ...] = ()  # new definitions of metrics that the workspace had
    stated: "MetricChanged | None" = None  # what its options said of its main score, which another clone may dispute
    supersedes: tuple[str, ...] = ()  # earlier imports of the same files, whose place this reading takes


class RunsChanged(BaseEvent, frozen=True, tag="runs"):
    action: Literal["rename", "archive", "remove", "restore"]
    runs: tuple[RunName, ...]
    to: str = ""


class Change(Stored, frozen=True, gc=False):
    """One decision about one case."""

    action: Action
    case: str
    value: RedactableText | None = None
    reason: RedactableText | None = None
    issue: IssueKind | None = None
    run: str = ""  # a run's key
    name: str = ""  # a metric, a field, or the other case of a link
    score: float | None = None
    basis: str = ""  # for a grade: the entry whose correction it was judged against
    unread: bool = False  # filed while the case was sealed
    repeat: str = ""  # one of the run's repeats; else all of them
    passed: bool | None = None  # a grade given as pass or fail, which follows the metric's range
    step: int = 0  # of the transcript, that a note or tag points to


class CasesDecided(BaseEvent, frozen=True, gc=False, tag="decide"):
    """Some decisions about cases, which take effect together."""

    changes: tuple[Change, ...]
    proposed: bool = False  # in format 1; now the entry says so


class IssueSettled(BaseEvent, frozen=True, tag="settle"):
    """An issue, a proposal or a dispute was accepted or rejected."""

    target: str  # an issue, a proposal or a dispute
    accepted: bool
    undoes: tuple[str, ...] = ()  # in a dispute between imports: the one that lost, or the entries that rejected it


class EntryUndone(BaseEvent, frozen=True, tag="undo"):
    target: str


class RunScore(Stored, frozen=True):
    run: str
    score: float | None


class LensChanged(BaseEvent, frozen=True, tag="retarget"):
    """A lens was added, changed, removed or made the default."""

    old: Lens | None
    new: Lens | None
    before: tuple[RunScore, ...] = ()
    after: tuple[RunScore, ...] = ()
    default: bool = False
    adds: bool = False  # the new default is a new lens too, so that one undo takes back both


class PreferenceStated(BaseEvent, frozen=True, tag="prefer"):
    winner: str
    loser: str


class BaselinePinned(BaseEvent, frozen=True, tag="baseline"):
    run: str  # a key; empty to go back to each run's predecessor


class PolicyChanged(BaseEvent, frozen=True, tag="govern"):
    old: Policy
    new: Policy


class MetricChanged(BaseEvent, frozen=True, tag="metric"):
    """The parts of a metric's definition that someone set. The others stay as they were."""

    metric: str
    direction: Literal["", "higher", "lower"] = ""
    range: tuple[float, float] | None = None
    pass_mark: float | None = None
    main: bool = False
    cleared: tuple[Literal["range", "pass mark"], ...] = ()  # it has none, whatever its name or its values suggest


class ScorerChanged(BaseEvent, frozen=True, tag="rescore"):
    scorer: str  # empty to go back to the imported scores
    metric: str
    runs: tuple[str, ...] = ()  # keys; none for every run
    scores: Hash | None = None  # what a function in a user's file gave, since it runs nowhere else


class DatasheetEdited(BaseEvent, frozen=True, tag="describe"):
    sections: dict[str, RedactableText]


class TagRenamed(BaseEvent, frozen=True, tag="retag"):
    old: RedactableText
    new: RedactableText


class TagRuleChanged(BaseEvent, frozen=True, tag="rule"):
    """Failures that match a filter count under a tag, in every run. With no filter, the tag loses its rules."""

    tag: RedactableText
    where: RedactableText | None = None


class ViewSaved(BaseEvent, frozen=True, tag="bookmark"):
    """A view was saved under a name, or with no `view` removed."""

    name: str
    view: View | None  # its filter is kept apart, as typed text
    where: RedactableText | None = None


class AuditStarted(BaseEvent, frozen=True, tag="audit"):
    """What fixes an audit's sample. It takes the place of any earlier audit of the metric."""

    metric: str
    runs: tuple[str, ...] = ()  # keys; none for every run, later ones too
    seed: int = 0
    lens: str = ""  # whose weights are the cases' chances
    also: tuple[str, ...] = ()  # other metrics whose grades count
    given: tuple[tuple[str, tuple[str, ...]], ...] = ()  # by run, cases that the author says were drawn at random


class KeptRun(Stored, frozen=True):
    run: str
    judged: float | None
    score: float | None
    low: float | None
    high: float | None


class KeptGap(Stored, frozen=True):
    first: str
    second: str
    gap: float | None
    low: float | None
    high: float | None
    settled: bool
    judged: float | None
    p: float


class KeptAudit(Stored, frozen=True):
    """An audit's figures under one lens, with runs by their keys."""

    metric: str
    lens: str
    grades: int
    agreement: float | None
    kappa: float | None
    settled: bool
    runs: tuple[KeptRun, ...]
    gaps: tuple[KeptGap, ...]


class ReleaseFrozen(BaseEvent, frozen=True, tag="release"):
    hash: Hash  # of manifest.json
    alias: Annotated[str, Meta(pattern=r"\Ar[0-9]{1,9}\Z")]
    scores: Hash  # the scores that differ from the imported ones
    records: Hash  # a digest of each case
    sections: dict[str, RedactableText]
    audits: tuple[KeptAudit, ...] = ()


class HoldoutSplit(BaseEvent, frozen=True, tag="split"):
    """Groups were drawn for the holdout. `held` names the file of their cases' ids."""

    held: Hash
    fraction: str
    salt: str
    groups: int
    cases: int


class CasesRevealed(BaseEvent, frozen=True, tag="reveal"):
    cases: tuple[str, ...]
    groups: int


class CasesPromoted(BaseEvent, frozen=True, tag="promote"):
    cases: tuple[str, ...]
    groups: int  # how many of them were still sealed


class HoldoutExported(BaseEvent, frozen=True, tag="export"):
    """The holdout was written to a file, to run models on."""

    cases: int


class KeptScore(Stored, frozen=True):
    """A score of a redacted case, which can no longer be worked out from its text."""

    case: str
    run: str
    metric: str
    score: float | None
    basis: tuple[str, ...] = ()  # the correction and the named scorer that it holds for; empty for any


class ErasedCase(Stored, frozen=True):
    """What a case lost in a redaction, so that a release can tell which questions it can still answer."""

    case: str
    columns: tuple[str, ...]
    length: int | None = None  # of its input


class SameClass(Stored, frozen=True):
    """A reference or an output is in the class of another case's reference. This names no class."""

    case: str
    run: str  # empty for the case's reference
    like: str


class SameOutput(Stored, frozen=True):
    """Results on a case that had one and the same output, each by its import, run and repeat."""

    case: str
    results: tuple[tuple[str, str, str], ...]


class CasesRedacted(BaseEvent, frozen=True, tag="redact"):
    """The text of some cases was erased. `rewrites` maps each data file to its copy without that text."""

    cases: tuple[str, ...]
    rewrites: dict[Hash, Hash]
    blanked: tuple[str, ...] = ()  # digests of typed text
    scores: tuple[KeptScore, ...] = ()  # rescored results, which cannot be worked out again without the text
    erased: tuple[ErasedCase, ...] = ()
    holdout: tuple[KeptScore, ...] = ()  # the same for holdout scores, which leave out local decisions
    classes: tuple[SameClass, ...] = ()  # what the holdout's class metrics need of the text
    alike: tuple[SameOutput, ...] = ()  # so that grades and tags keep their reach


Event = (
    FilesImported
    | RunsChanged
    | CasesDecided
    | IssueSettled
    | EntryUndone
    | LensChanged
    | PreferenceStated
    | BaselinePinned
    | PolicyChanged
    | MetricChanged
    | ScorerChanged
    | DatasheetEdited
    | TagRenamed
    | TagRuleChanged
    | ViewSaved
    | AuditStarted
    | ReleaseFrozen
    | HoldoutSplit
    | CasesRevealed
    | CasesPromoted
    | HoldoutExported
    | CasesRedacted
)
