"""A table's columns, with nested objects opened into columns of their own."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from triage import limits
from triage.errors import InputError
from triage.formats.readers.table import Table
from triage.store.engine import literal
from triage.text import plain_name

SAMPLE_ROWS = 500
HEAD_ROWS = 20
# Objects that only hold other things, and so lend nothing to their names.
_WRAPPERS = {
    "metadata",
    "meta",
    "fields",
    "vars",
    "doc",
    "extra",
    "info",
    "models",
    "runs",
    "systems",
    "results",
    "metrics",
}
_DEPTH = 3
_KEYS = 200


class SourceColumn(Struct, frozen=True):
    header: str  # as typed; `usage.tokens` for a key of an object
    sql: str  # over the table's `stored` rows
    sample: tuple[str, ...] = ()  # the starts of its first values that are not blank
    head: tuple[str, ...] = ()  # and those of its first rows, blank or not
    within: str = ""  # the name of the object that it is a key of

    @property
    def name(self) -> str:
        return plain_name(self.header).replace(".", "_")


def share_values(one: SourceColumn, other: SourceColumn) -> bool:
    """Whether most of each column's first values are among the other's."""
    ours, theirs = ([value.lower() for value in column.sample] for column in (one, other))
    common = set(ours) & set(theirs)
    return bool(common) and all(2 * sum(value in common for value in own) >= len(own) for own in (ours, theirs))


def table_columns(table: Table, is_whole: Callable[[str], bool]) -> list[SourceColumn]:
    """Objects are opened, except in the columns whose names pass `is_whole`."""
    columns = sampled_columns(table, {header: f"c{index}" for index, header in enumerate(table.headers)})
    for _ in range(_DEPTH):
        taken = {column.name for column in columns}
        opened = []
        for column in columns:
            opened += [column] if is_whole(column.name) else _opened(table, column, taken)
        if opened == columns:
            break
        columns = opened
        if len(columns) > limits.COLUMNS:
            raise InputError(table.name, f"There are over {limits.COLUMNS:,} columns.", "Use one row for each result.")
    unique: dict[str, SourceColumn] = {}
    for column in columns:
        if unique.setdefault(column.name, column) is not column:
            raise InputError(table.name, f"Two columns are both {column.name}.", "Rename one.")
    return columns


def sampled_columns(table: Table, cells: dict[str, str]) -> list[SourceColumn]:
    """A column for each header and its SQL, with its first values."""
    starts = ", ".join(f"left({sql}, 80)" for sql in cells.values())
    rows = table.connection.execute(f"SELECT {starts} FROM (FROM {table.stored} LIMIT {SAMPLE_ROWS})").fetchall()
    samples = zip(*rows, strict=True) if rows else [()] * len(cells)
    return [
        SourceColumn(
            header,
            sql,
            tuple(filter(None, map(str.strip, filter(None, sample)))),
            tuple(cell or "" for cell in sample[:HEAD_ROWS]),
        )
        for (header, sql), sample in zip(cells.items(), samples, strict=True)
    ]


def _opened(table: Table, column: SourceColumn, taken: set[str]) -> list[SourceColumn]:
    if not all(value.startswith("{") for value in column.sample):
        return [column]
    found = table.connection.execute(f"""
        SELECT key FROM (
            SELECT rowid AS position, unnest(keys) AS key, generate_subscripts(keys, 1) AS place FROM (
                SELECT rowid, CASE WHEN prefix({column.sql}, '{{') AND json_valid({column.sql})
                    THEN json_keys({column.sql}) ELSE [NULL] END AS keys
                FROM {table.stored} WHERE {column.sql} <> ''))
        GROUP BY key ORDER BY min((position, place)) LIMIT {_KEYS + 1}""").fetchall()
    keys = [key for (key,) in found]
    if not keys or len(keys) > _KEYS or not all(key and key.strip() and "\0" not in key for key in keys):
        return [column]
    cells = {}
    for key in keys:
        name = SourceColumn(key, "").name
        bare = column.name in _WRAPPERS and name not in taken
        taken.add(name if bare else column.name)
        pointer = "/" + key.replace("~", "~0").replace("/", "~1")
        cells[key if bare else f"{column.header}.{key}"] = f"(nullif({column.sql}, '') ->> {literal(pointer)})"
    return [replace(key, within=column.name) for key in sampled_columns(table, cells)]
