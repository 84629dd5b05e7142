"""Remembering what an unchanging object has already worked out."""

from collections.abc import Callable, Hashable
from contextlib import suppress
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar, cast

Owner = TypeVar("Owner")
Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


class Recent:
    """The latest few values, by key."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._values: dict[Hashable, Any] = {}

    def get(self, key: Hashable, make: Callable[[], Result]) -> Result:
        # No lock: two threads may work out the same value, and neither ever waits for the other.
        value = self._values.get(key, self)
        if value is self:
            value = make()
        with suppress(KeyError, RuntimeError, StopIteration):
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > self._size:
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
    """`cached_property` without the lock that Python 3.11 shares between all instances and threads."""

    def __init__(self, method: Callable[[Owner], Result]) -> None:
        self._method, self.__doc__ = method, method.__doc__

    def __get__(self, owner: Owner, kind: type | None = None) -> Result:
        if owner is None:
            return cast(Result, self)
        value = vars(owner)[self._method.__name__] = self._method(owner)
        return value
