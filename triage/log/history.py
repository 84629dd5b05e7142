"""The entries as a graph: one order for every clone, and who had seen what."""

from collections.abc import Iterable, Sequence
from copy import copy

from triage.errors import DamagedError, TriageError
from triage.log.entries import Entry


class History:
    """Entries in replay order: parents first, then by time and id. It only ever grows at the end."""

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: list[Entry] = []
        self.position: dict[str, int] = {}
        self.heads: tuple[str, ...] = ()
        # A vector clock. Each entry extends a chain, and knows the last position it has seen in every other chain.
        self._chain: list[int] = []
        self._seen: list[dict[int, int]] = []
        self._tips: dict[int, int] = {}
        for entry in _in_replay_order({entry.id: entry for entry in entries}):
            self.add(entry)

    def add(self, entry: Entry) -> None:
        here, parents = len(self.entries), [self.position[parent] for parent in entry.parents]
        chain = next((self._chain[parent] for parent in parents if self._tips[self._chain[parent]] == parent), here)
        if len(parents) == 1 and chain != here:
            seen = self._seen[parents[0]]
        else:
            seen = {}
            for parent in parents:
                for other, position in (*self._seen[parent].items(), (self._chain[parent], parent)):
                    seen[other] = max(position, seen.get(other, -1))
        self._chain.append(chain)
        self._seen.append(seen)
        self._tips[chain] = self.position[entry.id] = here
        self.entries.append(entry)
        others = () if entry.parents == self.heads else set(self.heads).difference(entry.parents)
        self.heads = tuple(sorted((*others, entry.id)))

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
        return earlier <= (later if chain == self._chain[later] else self._seen[later].get(chain, -1))

    def ancestors(self, position: int) -> Sequence[int]:
        return [earlier for earlier in range(position + 1) if self.saw(position, earlier)]

    def find(self, prefix: str) -> Entry:
        entry_id = prefix if prefix in self.position else by_prefix(prefix, self.position, "entry", "triage log")
        return self.entries[self.position[entry_id]]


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
