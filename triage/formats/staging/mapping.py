"""The columns that the user has named with --map."""

from collections.abc import Mapping

from triage.answers import KINDS
from triage.errors import TriageError
from triage.formats import names
from triage.formats.staging.columns import SourceColumn
from triage.store.schema import PROBABILITY
from triage.text import plain_name, suggestion

JOINED = ("case_id", "choices")
# Score, output and probability take a list where a table has a column for each run.
_LISTS = (*KINDS, *JOINED, "score", "output", "probability", "samples")
BY_ORDER = "order"  # as the column of `repeat`: a case's rows are its repeats, in the order that they come

# For each role or kind, the plain names of the columns that the user gave it.
ColumnMapping = dict[str, list[str]]


def parse_mapping(typed: Mapping[str, str]) -> ColumnMapping:
    mapping: ColumnMapping = {}
    roles = [*names.ROLES, *KINDS, "probability", "samples", "transcript"]
    for key, value in typed.items():
        role = key if key.startswith(PROBABILITY) else plain_name(key)
        if role not in roles and not key.startswith(PROBABILITY):
            raise TriageError(f"--map has no role {key!r}. {suggestion(key, roles)}")
        columns = value.split(",") if role in _LISTS or role.startswith(PROBABILITY) else [value]
        mapping[role] = [SourceColumn(column, "").name for column in columns if column.strip()]
    if tasks := mapping.get("case_id", [])[:-1]:
        mapping.setdefault("field", []).extend(tasks)
    return mapping


def check_mapping(mapping: ColumnMapping, known: set[str]) -> None:
    """Refuse a --map that names a column which no table has."""
    for role, wanted in mapping.items():
        for name in wanted:
            if name not in known and (role, name) != ("repeat", BY_ORDER):
                raise TriageError(f"--map {role}={name} names no column. {suggestion(name, sorted(known))}")
