"""Checking the arguments of the public API against its annotations."""

import inspect
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache, partial, wraps
from numbers import Integral, Real
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
from msgspec import Meta, Struct

from triage.errors import ArgumentError, UnknownNameError
from triage.text import plain_name, suggestion

Class = TypeVar("Class", bound=type)
Limit = Annotated[int, Meta(ge=0)]  # the most rows to give
_hints = cache(partial(get_type_hints, include_extras=True))
_signature = cache(inspect.signature)


def checking_arguments(cls: Class) -> Class:
    """Make each public method convert its arguments to their annotated types, or raise a TriageError."""
    for name, method in list(vars(cls).items()):
        if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
            setattr(cls, name, _checked(method))
    return cls


def _checked(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(*arguments: object, **keywords: object) -> object:
        signature = _signature(method)
        if unknown := keywords.keys() - signature.parameters.keys():
            keyword, known = min(unknown), list(signature.parameters)[1:]
            raise ArgumentError(f"{method.__name__} has no argument {keyword!r}. {suggestion(keyword, known)}")
        try:
            bound = signature.bind(*arguments, **keywords)
        except TypeError as error:
            raise ArgumentError(f"{method.__name__}: {error}.") from None
        for name, value in bound.arguments.items():
            parameter, kind = signature.parameters[name], _hints(method).get(name, Any)
            if parameter.kind is parameter.VAR_POSITIONAL:
                bound.arguments[name] = tuple(converted(item, kind, name) for item in value)
            elif value is None and parameter.default is not parameter.empty:
                bound.arguments[name] = parameter.default
            else:
                bound.arguments[name] = converted(value, kind, name)
        return method(*bound.args, **bound.kwargs)

    return call


def converted(value: Any, kind: Any, name: str) -> Any:
    """The value as its annotation has it: an id of 7 is "7", a list is a tuple, and one name is a list of one."""
    if kind is Any or (kind is str and type(value) is str):
        return value
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(value, np.generic):
        value = value.item()
    if origin is Annotated:
        value = converted(value, parts[0], name)
        if kind == Limit and value < 0:
            raise ArgumentError(f"{name} cannot be negative. Give 0 or more, or leave it out.")
        return value
    if origin in (Union, UnionType):
        return _converted_to_any(value, parts, name)
    if origin is Literal:
        return _chosen(str(value), parts, name)
    if origin is Mapping and isinstance(value, Mapping):
        return {converted(key, parts[0], name): converted(item, parts[1], name) for key, item in value.items()}
    if origin in (tuple, Sequence, Iterable) and value is not None:
        several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
        return tuple(converted(item, parts[0], name) for item in (value if several else [value]))
    if isinstance(value, Struct) and type(value) is kind:
        fields = _hints(kind).items()
        return kind(**{field: converted(getattr(value, field), hint, field) for field, hint in fields})
    if (plain := _converted_scalar(value, kind)) is not None:
        return plain
    if isinstance(value, origin) and kind not in (int, float):
        return value
    raise ArgumentError(f"{name} cannot be {_described(value)}. Give {_wanted(kind)}.")


def _chosen(word: str, choices: tuple[str, ...], name: str) -> str:
    for choice in choices:
        if word == choice or plain_name(word) == plain_name(choice):
            return choice
    raise UnknownNameError(name, word, filter(None, choices))


def _converted_scalar(value: object, kind: object) -> object:
    if isinstance(value, bool):
        return None
    if kind is str and isinstance(value, Real):
        return str(value)
    if kind is int and isinstance(value, Integral):
        return int(value)
    if kind is float and isinstance(value, Real):
        return float(value)
    if kind is bool and isinstance(value, Integral) and value in (0, 1):
        return bool(value)
    if kind is Path and isinstance(value, os.PathLike):
        return Path(value)
    return None


def _converted_to_any(value: object, kinds: tuple[Any, ...], name: str) -> Any:
    if value is None and NoneType in kinds:
        return None
    kinds = tuple(kind for kind in kinds if kind is not NoneType)
    if exact := [kind for kind in kinds if kind is type(value) or len(kinds) == 1]:
        return converted(value, exact[0], name)
    for kind in kinds:
        with suppress(ArgumentError):
            return converted(value, kind, name)
    raise ArgumentError(f"{name} cannot be {_described(value)}. Give {' or '.join(map(_wanted, kinds))}.")


def _described(value: object) -> str:
    return "None" if value is None else f"of type {type(value).__name__}"


def _wanted(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin is Annotated:
        return _wanted(get_args(kind)[0])
    words = {str: "text", int: "a whole number", float: "a number", bool: "True or False", Mapping: "a dict"}
    lists = dict.fromkeys((tuple, Sequence, Iterable), "a list")
    return (words | lists).get(origin) or f"a {origin.__name__}"
