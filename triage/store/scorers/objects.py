"""Scorers for JSON objects, compared field by field."""

import ast
import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from triage.model import Metric
from triage.records.cases import Piece
from triage.store.scorers.final_answer import reply
from triage.store.scorers.lists import EXACT_MATCH, SET_F1, differences
from triage.store.scorers.scorer import Scorer, call

_LONGEST_LITERAL = 20_000  # Python's own parser is not safe on a huge text


def _parsed(text: str) -> object:
    """The outermost object in a text, as JSON or Python writes it, or None."""
    body = text[text.find("{") : text.rfind("}") + 1]
    with suppress(ValueError, RecursionError):
        return json.loads(body)
    with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return ast.literal_eval(body) if len(body) <= _LONGEST_LITERAL else None
    return None


def _leaves(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from _leaves(inner, f"{path}.{key}" if path else str(key))
    elif isinstance(value, list | tuple) and value:
        for place, inner in enumerate(value):
            yield from _leaves(inner, f"{path}[{place}]")
    elif isinstance(value, float) and value.is_integer():
        yield f"{path}: {int(value)}"
    else:
        yield f"{path}: {value!r}"


@lru_cache(maxsize=1024)
def fields(text: str) -> frozenset[str]:
    """Each value in an object with its path, as `address.city: 'Oslo'`. Empty where the text holds no object."""
    found = _parsed(text)
    with suppress(RecursionError):
        return frozenset(_leaves(found, "") if isinstance(found, dict) else ())
    return frozenset()


def _f1(given: frozenset[str], wanted: frozenset[str]) -> float:
    return 2 * len(given & wanted) / (len(given) + len(wanted) or 1)


def _best_f1(output: str, references: list[str], choices: list[str]) -> float | None:
    given = fields(output)
    return max((_f1(given, wanted) for wanted in map(fields, references) if wanted), default=None)


def _wrong_fields(outputs: list[str], references: list[str]) -> list[Piece]:
    given = fields(outputs[0])
    nearest = max(map(fields, references), key=lambda wanted: _f1(given, wanted))
    return differences(given, nearest)


def _scorer(name: str, summary: str, sql: str, metric: Metric, companion: str) -> Scorer:
    f1 = f"CASE WHEN list_contains(reference, output) THEN 1 ELSE {call(name, reply('output'))} END"
    return Scorer(
        name,
        1,
        summary,
        sql.format(f1),
        metric,
        function=_best_f1,
        companions=(companion,),
        is_full_marks=metric == EXACT_MATCH,
        sides=f"[[{reply('output')}], reference]",
        pieces=_wrong_fields,
    )


SCORERS = (
    _scorer("json", "an object has the reference's fields and values", "floor({})", EXACT_MATCH, "json_f1"),
    _scorer("json_f1", "partial credit for an object that has some of those fields", "{}", SET_F1, "json"),
)
