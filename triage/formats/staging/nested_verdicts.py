"""Tables whose rows are files or suites, with the results in a list inside each."""

import json
from collections.abc import Iterable, Iterator

from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.numbers import WORDS, looks_numeric
from triage.text import plain_name

_ROWS = 20
_ANY_ID = ("id", "uid", "uuid", "unique_id", "idx", "index", "row_id")  # a suite has one too
_REMEDY = "A table with a row for each result and the columns case_id, run, input, output and score would do."


def ask_about_unit(table: Table, roles: dict[str, SourceColumn], free: dict[str, SourceColumn]) -> None:
    """Ask before scoring rows that hold lists of verdicts, unless the rows show that they are cases."""
    has_case_id = "case_id" in roles and roles["case_id"].name not in _ANY_ID
    if has_case_id or "input" in roles or roles.keys() >= {"output", "reference"}:
        return
    scores = [roles["score"]] if "score" in roles else [column for column in free.values() if _may_score(column)]
    readings = [("score", column.name) for column in scores[:3]]
    if not readings and "output" in roles:
        readings = [("output", roles["output"].name)]
    if readings and (problem := _problem(table, free.values())):
        choices = [
            Choice(f"each row is one result, and {name} is its {role}", ("--map", f"{role}={name}"))
            for role, name in readings
        ]
        raise ReadingInDoubtError(table.name, f"{problem} If those are the results, write a row for each.", choices)


def nested_results(table: Table, columns: Iterable[SourceColumn]) -> InputError | None:
    """The refusal of a table that has verdicts only in such lists."""
    problem = _problem(table, columns)
    return InputError(table.name, problem, _REMEDY) if problem else None


def _may_score(column: SourceColumn) -> bool:
    return (names.is_score(column.header) or names.has("outcome", column.name)) and looks_numeric(column)


def _problem(table: Table, columns: Iterable[SourceColumn]) -> str:
    for column in columns:
        if any(value.startswith("[") for value in column.sample):
            query = f"SELECT {column.sql} FROM {table.stored} WHERE starts_with({column.sql}, '[{{') LIMIT {_ROWS}"
            cells = table.connection.execute(query).fetchall()
            if key := next((key for (cell,) in cells for key in _verdict_keys(_parsed(cell))), None):
                return f"Its rows hold lists of verdicts ({key} in {column.name}), so a row may not be one result."
    return ""


def _parsed(cell: str) -> object:
    try:
        return json.loads(cell)
    except (ValueError, RecursionError):
        return None


def _verdict_keys(value: object) -> Iterator[str]:
    """The keys, at any depth, that hold a score or a word such as `passed`."""
    waiting = [value]
    while waiting:
        item = waiting.pop()
        if isinstance(item, list):
            waiting += item
        elif isinstance(item, dict):
            waiting += item.values()
            yield from (plain_name(key) for key, held in item.items() if _is_verdict(plain_name(key), held))


def _is_verdict(name: str, value: object) -> bool:
    if isinstance(value, str):
        is_outcome = name in (*names.ROLES["score"], "status", "state") or names.is_verdict(name)
        return is_outcome and value.lower() in WORDS
    is_score = name in (*names.ROLES["score"], "ok") or names.is_verdict(name)
    return is_score and isinstance(value, int | float)
