"""A list and a dict whose values came from the cache, and are unpacked only when they are read."""

from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from copy import copy
from itertools import chain, filterfalse
from typing import Any, Self, TypeVar, overload
from zlib import crc32

from msgspec import Raw, Struct, msgpack

Key = TypeVar("Key")
Value = TypeVar("Value")
# Gives a value for its packed form, the same object each time. Given a value that is not packed, it gives that back.
Unpack = Callable[[Any], Any]
BUCKET = 16  # items, on average


class PackedList(Sequence[Value]):
    """A list that only grows. Its first `stored` items came from the cache, and `name` stands for them."""

    def __init__(self, raw: list[Any], unpack: Unpack, name: str, stored: int) -> None:
        self.raw, self.unpack, self.name, self.stored = raw, unpack, name, stored

    def __len__(self) -> int:
        return len(self.raw)

    @overload
    def __getitem__(self, place: int) -> Value: ...

    @overload
    def __getitem__(self, place: slice) -> list[Value]: ...

    def __getitem__(self, place: int | slice) -> Any:
        return list(map(self.unpack, self.raw[place])) if isinstance(place, slice) else self.unpack(self.raw[place])

    def __iter__(self) -> Iterator[Value]:
        return map(self.unpack, self.raw)

    def append(self, value: Value) -> None:
        self.raw.append(value)

    def __copy__(self) -> Self:
        return type(self)(self.raw.copy(), self.unpack, self.name, self.stored)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence) or len(self) != len(other):
            return False
        is_packed_alike = isinstance(other, PackedList) and self.unpack == other.unpack and self.raw == other.raw
        return is_packed_alike or list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]


class Buckets(Struct, frozen=True):
    """A dict in MessagePack, split by a hash of its keys so that one item can be read without the rest."""

    size: int
    keys: Raw  # in order
    buckets: list[Raw]


def in_buckets(items: Mapping[Any, Any]) -> Buckets:
    buckets: list[dict[Any, Any]] = [{} for _ in range(len(items) // BUCKET + 1)]
    for key, value in items.items():
        buckets[_bucket_of(key, len(buckets))][key] = value
    return Buckets(len(items), Raw(msgpack.encode(list(items))), [Raw(msgpack.encode(one)) for one in buckets])


def _bucket_of(key: object, buckets: int) -> int:
    return crc32(ascii(key).encode()) % buckets


class PackedDict(MutableMapping[Key, Value]):
    """A dict from the cache, with the changes to it kept apart. Its keys have the order that a dict's would."""

    def __init__(self, stored: Buckets, key_type: Any, unpack: Unpack = lambda value: value) -> None:
        self.stored, self._key_type, self._unpack = stored, key_type, unpack
        self.opened: dict[int, dict[Key, Any]] = {}  # buckets; copies share them
        self.replaced: dict[Key, Value] = {}
        self.removed: set[Key] = set()  # such a key can be in `added` again
        self.added: dict[Key, Value] = {}

    def _bucket(self, key: object) -> dict[Key, Any]:
        place = _bucket_of(key, len(self.stored.buckets))
        if place not in self.opened:
            self.opened[place] = msgpack.decode(self.stored.buckets[place])
        return self.opened[place]

    def _is_stored(self, key: object) -> bool:
        return key not in self.removed and key in self._bucket(key)

    def __len__(self) -> int:
        return self.stored.size - len(self.removed) + len(self.added)

    def __iter__(self) -> Iterator[Key]:
        stored: list[Key] = msgpack.decode(self.stored.keys, type=list[self._key_type])  # type: ignore[name-defined]
        return chain(filterfalse(self.removed.__contains__, stored), self.added)

    def __contains__(self, key: object) -> bool:
        return key in self.added or self._is_stored(key)

    def __getitem__(self, key: Key) -> Value:
        if key in self.added or key in self.removed:
            return self.added[key]
        value: Value = self.replaced[key] if key in self.replaced else self._unpack(self._bucket(key)[key])
        return value

    def __setitem__(self, key: Key, value: Value) -> None:
        (self.replaced if self._is_stored(key) else self.added)[key] = value

    def __delitem__(self, key: Key) -> None:
        if self._is_stored(key):
            self.removed.add(key)
            self.replaced.pop(key, None)
        else:
            del self.added[key]

    def __copy__(self) -> Self:
        other = type(self)(self.stored, self._key_type, self._unpack)
        other.opened = self.opened
        other.replaced, other.removed, other.added = copy(self.replaced), copy(self.removed), copy(self.added)
        return other

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Mapping) or len(self) != len(other):
            return False
        if isinstance(other, PackedDict) and other.stored is self.stored:
            changed = (key for one in (self, other) for key in (*one.replaced, *one.removed, *one.added))
            return all(self.get(key) == other.get(key) for key in changed)
        return all(key in other and value == other[key] for key, value in self.items())

    __hash__ = None  # type: ignore[assignment]

    def raw(self) -> dict[Key, Any]:
        """Its items, with none unpacked."""
        values = {key: value for bucket in self.stored.buckets for key, value in msgpack.decode(bucket).items()}
        values |= self.replaced | self.added
        return {key: values[key] for key in self}


def raw_items(items: Sequence[Any]) -> Sequence[Any]:
    """A list's items, with none unpacked."""
    return items.raw if isinstance(items, PackedList) else items


def raw_dict(items: Mapping[Any, Any]) -> Mapping[Any, Any]:
    return items.raw() if isinstance(items, PackedDict) else items
