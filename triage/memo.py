"""Remembering what an unchanging object has already worked out."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import wraps
from threading import RLock
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Recent:
    """The latest few values, by key."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, Any] = {}
        self._making: dict[Hashable, RLock] = {}

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        value = self._values.get(key, self)
        if value is self:
            # A thread that wants what another is working out waits for that, and for nothing else.
            with self._making.setdefault(key, RLock()):
                try:
                    if (value := self._values.get(key, self)) is self:
                        value = self._values[key] = make()
                finally:
                    self._making.pop(key, None)
        with suppress(KeyError, RuntimeError, StopIteration):
            self._values.pop(key, None)
            self._values[key] = value
            while len(self._values) > self._size:
                del self._values[next(iter(self._values))]
        return cast(Result, value)


def remembered(
    size: int,
) -> Callable[[Callable[Concatenate[Owner, Arguments], Result]], Callable[Concatenate[Owner, Arguments], Result]]:
    """Like `lru_cache` on a method, but the values belong to the object and are freed with it."""

    def decorate(method: Callable[Concatenate[Owner, Arguments], Result]) -> Any:
        slot = f"_remembered_{method.__name__}"

        @wraps(method)
        def recall(owner: Owner, /, *arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
            recent: Recent = vars(owner).get(slot) or vars(owner).setdefault(slot, Recent(size))
            return recent.get((arguments, *named.items()), lambda: method(owner, *arguments, **named))

        return recall

    return decorate


class lazy(Generic[Owner, Result]):
    """`cached_property` with a lock for each object, where Python 3.11 shares one between all and 3.12 has none."""

    def __init__(self, method: Callable[[Owner], Result]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, owner: Owner, kind: type | None = None) -> Result:
        if owner is None:
            return cast(Result, self)
        known, name = vars(owner), self._method.__name__
        with known.setdefault(f"_making_{name}", RLock()):
            if name not in known:
                known[name] = self._method(owner)
        return cast(Result, known[name])
