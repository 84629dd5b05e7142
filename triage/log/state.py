"""What the log adds up to."""

from collections.abc import Collection, MutableMapping
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

from msgspec import Struct

from triage.decision_kinds import parts_of_state
from triage.log.entries import Entry
from triage.log.events import (
    AuditStarted,
    CasesRedacted,
    Change,
    FilesImported,
    KeptScore,
    RedactableText,
    ReleaseFrozen,
    ScorerChanged,
)
from triage.log.packed import PackedList
from triage.model import OVERALL, Lens, Policy, View


class Imported(Struct, frozen=True):
    """An import, with its entry and its position in the log."""

    position: int  # in the log, as all positions here are
    entry: Entry
    event: FilesImported


class Run(Struct, frozen=True):
    key: str
    name: str
    status: Literal["active", "archived", "removed"] = "active"


class Act(Struct, frozen=True, gc=False):
    """A change, with the entry that holds it and the position at which it took effect."""

    position: int
    entry: Entry
    change: Change
    imports: tuple[str, ...]  # those that its author had, whose outputs it is about

    @property
    def text(self) -> str:
        return str(self.change.value or "")

    @property
    def why(self) -> str:
        return str(self.change.reason or self.entry.reason or "")


Acts = list[Act] | PackedList[Act]


class Correction(Struct, frozen=True):
    entry_id: str
    replacement: str | None  # None keeps the imported reference
    added: tuple[str, ...] = ()


class Dispute(Struct, frozen=True):
    """Decisions about one case that contradict each other, or an upstream label that contradicts a correction."""

    id: str
    case: str
    entry: Entry
    acts: tuple[Act, ...]  # the two that disagree, or none where an upstream label clashes with a correction
    position: int  # of the entry that opened it


SettingKind = (
    Literal["lens", "default lens", "policy", "preference", "baseline", "run name", "run status"]
    | Literal["direction", "range", "pass mark", "main metric", "scorer", "audit"]
    | Literal["datasheet section", "view", "tag rule"]
)


class Setting(NamedTuple):
    """One thing that can be set, such as a lens or a part of the policy."""

    kind: SettingKind
    name: str = ""  # of the lens, metric, view, section or policy field; or a run's key
    about: tuple[str, ...] = ()  # a scorer's metric, a preference's runs, a rule's tag and filter; in no dispute's id


MAIN_METRIC = Setting("main metric")


class Edit(Struct, frozen=True):
    """A value that an entry gave to a setting. None removes a lens or a view."""

    position: int
    entry: Entry
    value: Any


class SettingDispute(Struct, frozen=True):
    """Two edits of one setting, each made without knowing the other."""

    id: str
    setting: Setting
    older: Edit
    newer: Edit


class Move(Struct, frozen=True):
    """Cases crossing the holdout's boundary. They are named by id, or by a file of ids."""

    position: int
    entry: Entry
    how: Literal["hold", "reveal", "promote", "import", "undo", "merge"]
    cases: tuple[str, ...] | str
    groups: int = 0


class StatedPreference(Struct, frozen=True):
    entry: Entry
    winner: str
    loser: str


_BOOKKEEPING = frozenset(
    {"length", "undone", "acts", "ever_corrected", "ever_read", "verdicts", "filed", "proposals", "settled"}
    | {"reads", "readings", "ever_imported", "baseline", "tag_rules", "unreleased"}
    | {"preferences", "sections", "views", "releases", "queued_disputes", "lost", "edits", "setting_disputes"}
)


@dataclass
class State:
    """Everything that is in force after some entries of the log.

    Values in these containers are never changed in place, so a shallow copy is a separate state.
    """

    length: int = 0
    undone: frozenset[str] = frozenset()
    imports: list[Imported] = field(default_factory=list)
    ever_imported: dict[str, Imported] = field(default_factory=dict)  # by entry, counting undone imports
    runs: dict[str, Run] = field(default_factory=dict)
    baseline: str = ""  # the key of the run that others are measured against, if one is pinned

    acts: MutableMapping[str, tuple[Act, ...]] = field(default_factory=dict)  # by case, oldest first
    quarantined: MutableMapping[str, Act] = field(default_factory=dict)
    corrections: dict[str, Correction] = field(default_factory=dict)
    ever_corrected: MutableMapping[str, bool] = field(default_factory=dict)  # counting undone corrections
    ever_read: MutableMapping[str, bool] = field(default_factory=dict)  # counting undone decisions
    readings: list[int] = field(default_factory=list)  # the entries whose authors had read a case
    grades: Acts = field(default_factory=list)  # oldest first
    fields: MutableMapping[tuple[str, str], Act] = field(default_factory=dict)  # by field and case
    verdicts: MutableMapping[str, Act] = field(default_factory=dict)
    reads: Acts = field(default_factory=list)  # verdicts and marks, each about the outputs that it saw
    tags: MutableMapping[tuple[str, str, str], tuple[Act, ...]] = field(default_factory=dict)  # by tag, case and run
    tag_rules: list[tuple[str, str]] = field(default_factory=list)  # each a tag and a filter
    notes: Acts = field(default_factory=list)  # a filter can read them, so they are no mere bookkeeping
    links: list[tuple[str, str]] = field(default_factory=list)

    filed: dict[str, tuple[str, ...]] = field(default_factory=dict)  # by case: issues with no decision on it since
    proposals: dict[str, Entry] = field(default_factory=dict)  # open ones
    settled: MutableMapping[str, tuple[bool, Entry]] = field(default_factory=dict)
    disputes: dict[str, Dispute] = field(default_factory=dict)  # open ones, by case
    queued_disputes: dict[str, tuple[Dispute, ...]] = field(default_factory=dict)  # a case's others, shown in turn
    lost: dict[str, tuple[Dispute, tuple[Act, ...]]] = field(default_factory=dict)  # by settled dispute

    lenses: dict[str, Lens] = field(default_factory=lambda: {OVERALL.name: OVERALL})
    default_lens: str = OVERALL.name
    preferences: dict[frozenset[str], StatedPreference] = field(default_factory=dict)
    policy: Policy = field(default_factory=Policy)
    definitions: dict[Setting, Any] = field(default_factory=dict)  # what was set about metrics
    edits: dict[Setting, tuple[Edit, ...]] = field(default_factory=dict)  # those that no later edit had seen
    setting_disputes: dict[str, SettingDispute] = field(default_factory=dict)  # by id, settled ones too
    scorers: dict[tuple[str, str], str] = field(default_factory=dict)  # by metric and run; "" is every run
    stored_scores: list[tuple[int, ScorerChanged]] = field(default_factory=list)  # with their positions
    audits: dict[str, AuditStarted] = field(default_factory=dict)  # by metric, the latest last
    sections: dict[str, RedactableText] = field(default_factory=dict)
    views: dict[str, View] = field(default_factory=dict)

    releases: list[tuple[Entry, ReleaseFrozen]] = field(default_factory=list)
    unreleased: int = 0  # the entries since the last release that are verdicts and not undone, proposals included
    moves: list[Move] = field(default_factory=list)
    fixtures: dict[str, Entry] = field(default_factory=dict)
    redactions: list[int] = field(default_factory=list)
    erasures: dict[int, CasesRedacted] = field(default_factory=dict)  # by position
    redacted: dict[str, Entry] = field(default_factory=dict)
    rewrites: dict[str, str] = field(default_factory=dict)
    kept: list[tuple[int, KeptScore]] = field(default_factory=list)

    def copy(self) -> Self:
        return type(self)(**{name: copy(value) for name, value in vars(self).items()})

    def scores_like(self, other: "State") -> bool:
        """Whether the two give the same cases and numbers."""
        return all(value == vars(other)[name] for name, value in vars(self).items() if name not in _BOOKKEEPING)

    def drop_imports(self, entries: Collection[str]) -> None:
        """Leave out some imports, and the runs that no other import has."""
        self.imports = [item for item in self.imports if item.entry.id not in entries]
        kept = {run.key for item in self.imports for run in item.event.runs}
        self.runs = {key: run for key, run in self.runs.items() if key in kept}

    def as_imported(self) -> "State":
        """The same state without the decisions about cases and scorers."""
        return replace(self.taking(parts_of_state(in_original=False), State()), kept=[])

    def taking(self, parts: Collection[str], other: "State") -> "State":
        """A state with some parts as another has them."""
        return replace(self, **{part: getattr(other, part) for part in parts})

    def free_run_name(self, name: str, key: str) -> str:
        """Two clones can give one name to different runs. Both stay, the later under a longer name."""
        taken = any(run.name == name and run.key != key and run.status != "removed" for run in self.runs.values())
        return f"{name}~{key[:4]}" if taken else name

    def accepted(self, proposal: Entry) -> bool:
        return proposal.id in self.settled and self.settled[proposal.id][0]

    def file(self, name: str) -> str:
        """The data file that stands for `name` after any redactions."""
        for _ in self.rewrites:
            if name not in self.rewrites:
                break
            name = self.rewrites[name]
        return name
