"""The entries as a graph: one order for every clone, and who had seen what."""

from collections.abc import Container, Iterable, MutableMapping, Sequence
from copy import copy

from msgspec import Struct

from triage.errors import DamagedError, TriageError
from triage.limits import BRANCHES
from triage.log.entries import Entry
from triage.log.events import CasesDecided, EntryUndone, Event, FilesImported, IssueSettled
from triage.log.packed import Buckets, PackedDict, PackedList, in_buckets, raw_dict


class Undo(Struct, frozen=True, array_like=True, gc=False):
    position: int
    target: str
    made_by: tuple[str, str]  # its entry, and the proposal which that accepts or else the entry again


class PackedHistory(Struct, frozen=True):
    """All that a `History` knows but its entries."""

    position: Buckets
    heads: tuple[str, ...]
    undos: list[Undo]
    concurrent: set[int]
    other_kinds: list[int]
    about_imports: dict[str, int]
    chain: list[int]
    clocks: list[dict[int, int]]
    clock: list[int]
    tips: dict[int, int]


class History:
    """Entries in replay order: parents first, then by time and id. It only ever grows at the end."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] | PackedList[Entry] = []
        self.position: MutableMapping[str, int] = {}
        self.heads: tuple[str, ...] = ()
        self.undos: list[Undo] = []
        self.concurrent: set[int] = set()  # positions of the entries that had not seen all those before them
        self.other_kinds: list[int] = []  # positions of the entries that are no decisions about cases
        self._about_imports: dict[str, int] = {}  # the entries that make, undo or redo an import, with their positions
        self._imports_in_effect: dict[tuple[int, ...] | int, tuple[str, ...]] = {}
        # A vector clock. Each entry extends a chain, and knows the last position it has seen in every other chain.
        self._chain: list[int] = []
        self._clocks: list[dict[int, int]] = []
        self._clock: list[int] = []  # by position, a place in `_clocks`
        self._tips: dict[int, int] = {}
        # Most logs are one line of descent, which is in order as it stands.
        remaining = iter(entries)
        for entry in remaining:
            if entry.parents != self.heads:
                self._add_in_order([entry, *remaining])
                break
            self.add(entry)

    def packed(self) -> PackedHistory:
        known = self.heads, self.undos, self.concurrent, self.other_kinds, self._about_imports
        position = in_buckets(raw_dict(self.position))
        return PackedHistory(position, *known, self._chain, self._clocks, self._clock, self._tips)

    @classmethod
    def unpacked(cls, packed: PackedHistory, entries: PackedList[Entry]) -> "History":
        history = cls()
        history.entries, history.position = entries, PackedDict(packed.position, str)
        history.heads, history.undos, history.concurrent = packed.heads, packed.undos, packed.concurrent
        history.other_kinds, history._about_imports = packed.other_kinds, packed.about_imports
        history._chain, history._tips = packed.chain, packed.tips
        history._clocks, history._clock = packed.clocks, packed.clock
        return history

    def _add_in_order(self, entries: list[Entry]) -> None:
        ordered = _in_replay_order({entry.id: entry for entry in (*self.entries, *entries)})
        vars(self).update(vars(History()))
        for entry in ordered:
            self.add(entry)

    def add(self, entry: Entry) -> None:
        here = len(self.entries)
        if len(self.heads) == 1 and entry.parents == self.heads:
            chain, clock = self._chain[-1], self._clock[-1]
        else:
            chain, clock = self._chain_and_clock(entry)
        self._chain.append(chain)
        self._clock.append(clock)
        self.entries.append(entry)
        self._tips[chain] = self.position[entry.id] = here
        if entry.parents == self.heads:
            self.heads = (entry.id,)
        else:
            self.concurrent.add(here)
            self.heads = tuple(sorted({entry.id, *self.heads}.difference(entry.parents)))
        if isinstance(entry.event, CasesDecided):
            return
        self.other_kinds.append(here)
        enacted = self.enacted(entry)
        targets = _undone_by(enacted.event)
        if not entry.is_proposal:
            self.undos += [Undo(here, target, (entry.id, enacted.id)) for target in targets]
        if isinstance(enacted.event, FilesImported) or any(target in self._about_imports for target in targets):
            self._about_imports[entry.id] = here

    def undone_among(self, positions: Container[int]) -> frozenset[str]:
        """The entries that stand undone after those at some positions."""
        undone: set[str] = set()
        for undo in reversed(self.undos):
            if undo.position in positions and undone.isdisjoint(undo.made_by):
                undone.add(undo.target)
        return frozenset(undone)

    def imports_seen(self, entry: Entry) -> tuple[str, ...]:
        """The imports that were in effect for an entry's author."""
        here, positions = self.position[entry.id], self._about_imports.values()
        if here not in self.concurrent and here > next(reversed(positions), -1):
            key: tuple[int, ...] | int = len(positions)  # the usual way, which needs no search
        else:
            key = tuple(position for position in positions if self.saw(here, position))
        if key not in self._imports_in_effect:
            seen = key if isinstance(key, tuple) else tuple(positions)
            undone = self.undone_among(set(seen))
            standing = (one for one in map(self.entries.__getitem__, seen) if one.id not in undone)
            enacted = (self.enacted(one) for one in standing if not one.is_proposal)
            imports = (one.id for one in enacted if isinstance(one.event, FilesImported) and one.id not in undone)
            self._imports_in_effect[key] = tuple(imports)
        return self._imports_in_effect[key]

    def enacted(self, entry: Entry) -> Entry:
        """The proposal that an entry accepts, or else the entry itself."""
        if not isinstance(entry.event, IssueSettled) or not entry.event.accepted:
            return entry
        target = self.get(entry.event.target)
        is_earlier = target is not None and self.position[target.id] < self.position[entry.id]
        return target if target and is_earlier and target.is_proposal else entry

    def _chain_and_clock(self, entry: Entry) -> tuple[int, int]:
        parents = [self.position[parent] for parent in entry.parents]
        if len(parents) == 1 and self._tips[self._chain[parents[0]]] == parents[0]:
            return self._chain[parents[0]], self._clock[parents[0]]
        seen: dict[int, int] = {}
        for parent in parents:
            for chain, position in (*self._clocks[self._clock[parent]].items(), (self._chain[parent], parent)):
                seen[chain] = max(position, seen.get(chain, -1))
        # Taking over a chain that it has seen to its end keeps clocks as small as the team, however often it merges.
        chain = next((chain for chain, position in seen.items() if self._tips[chain] == position), len(self._tips))
        if chain >= BRANCHES:
            raise DamagedError(f"decisions.jsonl has over {BRANCHES:,} branches at once, which is past the limit.")
        self._clocks.append(seen)
        return chain, len(self._clocks) - 1

    def with_one_more(self, entry: Entry) -> "History":
        longer = History()
        vars(longer).update({name: copy(value) for name, value in vars(self).items()})
        longer.add(entry)
        return longer

    def get(self, entry_id: str) -> Entry | None:
        return self.entries[self.position[entry_id]] if entry_id in self.position else None

    def saw(self, later: int, earlier: int) -> bool:
        """Whether the entry at `earlier` was already in the log when the one at `later` was written."""
        chain = self._chain[earlier]
        return earlier <= (later if chain == self._chain[later] else self._clocks[self._clock[later]].get(chain, -1))

    def ordered(self, one: int, other: int) -> bool:
        """Whether either of two entries was written knowing the other."""
        return self.saw(max(one, other), min(one, other))

    def unordered_with(self, position: int) -> list[int]:
        """The entries that neither had seen one, nor were seen by it."""
        earlier = range(position if position in self.concurrent else 0)
        later = (other for other in self.concurrent if other > position)
        return [other for other in (*earlier, *later) if not self.ordered(position, other)]

    def ancestors(self, position: int) -> Sequence[int]:
        if position not in self.concurrent:
            return range(position + 1)
        return [earlier for earlier in range(position + 1) if self.saw(position, earlier)]

    def find(self, prefix: str) -> Entry:
        entry_id = prefix if prefix in self.position else by_prefix(prefix, self.position, "entry", "triage log")
        return self.entries[self.position[entry_id]]


def _undone_by(event: Event) -> tuple[str, ...]:
    if isinstance(event, EntryUndone):
        return (event.target,)
    return event.undoes if isinstance(event, IssueSettled) else ()


def by_prefix(prefix: str, ids: Iterable[str], what: str, listing: str) -> str:
    matches = [name for name in ids if name.startswith(prefix.lower())] if prefix else []
    if len(matches) == 1:
        return matches[0]
    problem = f"More than one {what} starts with" if matches else f"There is no {what}"
    raise TriageError(f"{problem} {prefix!r}. `{listing}` lists the ids.")


def _in_replay_order(entries: dict[str, Entry]) -> list[Entry]:
    depth: dict[str, int] = {}
    for first in entries.values():
        waiting = [first]
        while waiting:
            entry = waiting[-1]
            try:
                depth[entry.id] = max([depth[parent] for parent in entry.parents], default=0) + 1
                waiting.pop()
            except KeyError as unseen:
                (parent,) = unseen.args
                if parent not in entries:
                    raise DamagedError(
                        f"decisions.jsonl: entry {parent[:8]} is missing; entry {entry.id[:8]} follows it. "
                        "Restore the line from git or a backup."
                    ) from None
                waiting.append(entries[parent])
    return sorted(entries.values(), key=lambda entry: (depth[entry.id], entry.time, entry.id))
