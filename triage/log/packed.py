"""A list and a dict whose values came from the cache, and are unpacked only when they are read."""

from collections.abc import Callable, Iterable, Iterator, MutableMapping, Sequence
from typing import Any, Self, TypeVar, overload

Key = TypeVar("Key")
Value = TypeVar("Value")
# Gives a value for its packed form, the same object each time. Given a value that is not packed, it gives that back.
Unpack = Callable[[Any], Any]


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
        return _packed_alike(self, other) or list(self) == list(other)

    __hash__ = None  # type: ignore[assignment]


class PackedDict(MutableMapping[Key, Value]):
    """A dict whose keys are all at hand."""

    def __init__(self, raw: dict[Key, Any], unpack: Unpack) -> None:
        self.raw, self.unpack = raw, unpack

    def __len__(self) -> int:
        return len(self.raw)

    def __iter__(self) -> Iterator[Key]:
        return iter(self.raw)

    def __contains__(self, key: object) -> bool:
        return key in self.raw

    def __getitem__(self, key: Key) -> Value:
        value: Value = self.unpack(self.raw[key])
        return value

    def __setitem__(self, key: Key, value: Value) -> None:
        self.raw[key] = value

    def __delitem__(self, key: Key) -> None:
        del self.raw[key]

    def __copy__(self) -> Self:
        return type(self)(self.raw.copy(), self.unpack)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MutableMapping) or len(self) != len(other):
            return False
        return _packed_alike(self, other) or dict(self) == dict(other)

    __hash__ = None  # type: ignore[assignment]


def raw_items(items: Sequence[Any]) -> Sequence[Any]:
    """A list's items, with none unpacked."""
    return items.raw if isinstance(items, PackedList) else items


def _packed_alike(one: PackedList[Any] | PackedDict[Any, Any], other: Iterable[Any]) -> bool:
    return isinstance(other, type(one)) and one.unpack == other.unpack and one.raw == other.raw
