"""A `State` as MessagePack, and back. Whatever an entry holds is stored as that entry's position, not as a copy."""

import hashlib
from collections.abc import Mapping
from typing import Any, get_args

import msgspec
from msgspec import Struct, msgpack

from triage import model
from triage.log import events
from triage.log import state as state_records
from triage.log.cases import as_read
from triage.log.entries import Entry
from triage.log.events import CasesDecided, Change, redactable_texts
from triage.log.history import History
from triage.log.packed import Buckets, PackedDict, PackedList, in_buckets, raw_dict, raw_items
from triage.log.state import Act, State

# The parts of a state that grow with the decisions. Any other part is small, and needs no mention here.
_PLAIN = ("undone", "corrections", "readings", "links", "filed")  # these name no entry, and are read whole
_LONG_DICTS = ("acts", "quarantined", "ever_corrected", "ever_read", "fields", "verdicts", "tags", "settled")
_LONG_LISTS = ("grades", "reads", "notes")

_COLLECTIONS = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}
# Unpacking makes nothing but these, whatever the bytes say.
_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*vars(model).values(), *vars(events).values(), *vars(state_records).values())
    if isinstance(kind, type) and issubclass(kind, Struct | tuple)
}


def pack_state(state: State, history: History) -> bytes:
    packer = _Packer(history)
    return msgpack.encode({name: packer.part(name, value) for name, value in vars(state).items()})


class _Packer:
    def __init__(self, history: History) -> None:
        self._position = history.position
        self._places: dict[int, list[Any]] = {}  # by identity: the events and typed texts of the other kinds of entry
        for position in history.other_kinds:
            event = history.entries[position].event
            self._places[id(event)] = ["event", position]
            for place, text in enumerate(redactable_texts(event)):
                self._places[id(text)] = ["text", position, place]
        self._changes: dict[str, dict[Change, tuple[str, int]]] = {}  # by entry: how to find each change in it

    def part(self, name: str, part: Any) -> Any:
        if name in _PLAIN:
            return part
        if name in _LONG_DICTS:
            return in_buckets({key: self._as_bytes(value) for key, value in raw_dict(part).items()})
        return list(map(self._as_bytes, raw_items(part))) if name in _LONG_LISTS else self._value(part)

    def _as_bytes(self, value: Any) -> bytes | bool:
        return value if isinstance(value, bytes | bool) else msgpack.encode(self._value(value))

    def _value(self, value: Any) -> Any:
        """A text or number as it is, and anything else as a list that starts with its kind."""
        kind = type(value)
        if kind is Act:
            return self._act(value)
        if kind.__name__ in _COLLECTIONS:
            return [kind.__name__, *map(self._value, value)]
        if kind is int and value.bit_length() > 63:  # too long for MessagePack
            return ["int", str(value)]
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, Entry):
            return ["entry", self._position[value.id]]
        if id(value) in self._places:
            return self._places[id(value)]
        if isinstance(value, Mapping):
            return ["dict", *map(self._value, value.items())]
        fields = msgspec.structs.asdict(value) if isinstance(value, Struct) else value._asdict()
        return [kind.__name__, self._value(fields)]

    def _act(self, act: Act) -> list[Any]:
        assert isinstance(act.entry.event, CasesDecided)
        changes, where = act.entry.event.changes, (act.position, self._position[act.entry.id])
        if changes[0] is act.change:
            return ["act", *where, 0]
        if act.entry.id not in self._changes:
            reads = enumerate(as_read(msgspec.structs.replace(act, change=change)) for change in changes)
            found = {read.change: ("read", place) for place, read in reads if read}
            self._changes[act.entry.id] = found | {change: ("act", place) for place, change in enumerate(changes)}
        kind, place = self._changes[act.entry.id][act.change]
        return [kind, *where, place]


class Unpacker:
    """Makes the states that were packed against a history. They share each value that has been unpacked."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._known: dict[bytes, Any] = {}

    def state(self, packed: bytes | msgspec.Raw, source: str) -> State:
        """`source` stands for the log whose positions `packed` holds."""
        parts: dict[str, Any] = {}
        for name, raw in msgpack.decode(packed, type=dict[str, msgspec.Raw]).items():
            kind = State.__annotations__[name]
            if name in _PLAIN:
                parts[name] = msgpack.decode(raw, type=kind)
            elif name in _LONG_DICTS:
                parts[name] = PackedDict(msgpack.decode(raw, type=Buckets), get_args(kind)[0], self._from_bytes)
            elif name in _LONG_LISTS:
                items = msgpack.decode(raw)
                parts[name] = PackedList(items, self._from_bytes, source + hashlib.sha256(raw).hexdigest(), len(items))
            else:
                parts[name] = self._value(msgpack.decode(raw))
        return State(**parts)

    def _from_bytes(self, item: Any) -> Any:
        if type(item) is not bytes:
            return item
        return self._known.get(item) or self._known.setdefault(item, self._value(msgpack.decode(item)))

    def _value(self, packed: Any) -> Any:
        if type(packed) is not list:
            return packed
        entries, (kind, *parts) = self._history.entries, packed
        match kind:
            case "act":
                return self._act(*parts)
            case "read":
                return as_read(self._act(*parts))
            case "entry":
                return entries[parts[0]]
            case "event":
                return entries[parts[0]].event
            case "text":
                return list(redactable_texts(entries[parts[0]].event))[parts[1]]
            case "int":
                return int(parts[0])
            case "dict":
                return dict(map(self._value, parts))
        if kind in _COLLECTIONS:
            return _COLLECTIONS[kind](map(self._value, parts))
        return _RECORDS[kind](**self._value(parts[0]))

    def _act(self, position: int, entry_position: int, place: int) -> Act:
        entry = self._history.entries[entry_position]
        assert isinstance(entry.event, CasesDecided)
        return Act(position, entry, entry.event.changes[place], self._history.imports_seen(entry))
