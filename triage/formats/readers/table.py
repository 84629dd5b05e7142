"""A user's table, held in DuckDB as text."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal
from uuid import uuid4

import msgspec

from triage import limits
from triage.errors import InputError
from triage.formats.ids import HALF_PAIR
from triage.store.engine import Connection, file_literal, ident, streamed
from triage.text import listed, one_line, plain_name

# No plain name holds a space, so this one is free.
POSITION = '"row position"'


@dataclass
class Table:
    """Rows in the source's order, without the blank ones. Read them into a `Database.apart`."""

    connection: Connection
    name: str
    headers: list[str]  # as typed
    stored: str  # a table with the columns c0, c1...
    size: int
    line: Callable[[int], int] = lambda position: position + 1  # from a row's position, which starts at 0
    unit: str = "row"  # what `line` counts
    has_nulls: bool = True  # False where NULL only means an empty cell
    decimal: Literal[".", ","] | None = None  # the likelier mark; None where numbers are stored as numbers
    notes: list[str] = field(default_factory=list)
    index: str = ""  # the header of a data frame's index, if that has a name

    @property
    def columns(self) -> list[str]:
        return [plain_name(header) for header in self.headers]

    @property
    def sql(self) -> str:
        """A relation to put after FROM. Every column is VARCHAR."""
        return f"(SELECT {self._renamed()} FROM {self.stored})"

    @property
    def numbered(self) -> str:
        """`sql`, with each row's POSITION as well."""
        return f"(SELECT rowid AS {POSITION}, {self._renamed()} FROM {self.stored})"

    def _renamed(self) -> str:
        return ", ".join(f"c{index} AS {ident(name)}" for index, name in enumerate(self.columns))

    def __len__(self) -> int:
        return self.size

    def records(self) -> Iterator[tuple[int, dict[str, str]]]:
        """Each row of a small table, after its line. A missing value is ''."""
        columns = self.columns
        for position, row in enumerate(self.connection.execute(f"FROM {self.stored}").fetchall()):
            yield self.line(position), {name: value or "" for name, value in zip(columns, row, strict=True)}

    def fault(self, position: int, problem: str, remedy: str) -> InputError:
        return InputError(self.name, problem, remedy, self.line(position), self.unit)

    def drop_cells(self, cells: Iterable[str]) -> None:
        """Free some of the stored columns. One always stays, since a table needs one."""
        width = len(self.connection.sql(f"FROM {self.stored}").columns)
        self.connection.execute("; ".join(f"ALTER TABLE {self.stored} DROP {cell}" for cell in [*cells][: width - 1]))

    def replace_rows(self, query: str) -> None:
        """Hold the rows of a query over the stored ones in their place."""
        stored = f"table_{uuid4().hex}"
        ((self.size,),) = self.connection.execute(f"CREATE TABLE {stored} AS {query}").fetchall()
        self.drop()
        self.stored = stored

    def drop(self) -> None:
        """Free the rows, which otherwise last as long as the database."""
        self.connection.execute(f"DROP TABLE IF EXISTS {self.stored}")


def scratch_file(scratch: Path, suffix: str) -> Path:
    scratch.mkdir(parents=True, exist_ok=True)
    return scratch / f"{uuid4().hex}{suffix}"


def checked_headers(source: str, headers: Sequence[str]) -> list[str]:
    """Headers that are all named, and named differently."""
    if not headers:
        raise InputError(source, "There are no rows.", "Give a table with a header and at least one row.")
    if len(headers) > limits.COLUMNS:
        raise InputError(source, f"There are over {limits.COLUMNS:,} columns.", "Use one row for each result.")
    cleaned = [HALF_PAIR.sub("\ufffd", header).replace("\0", "").strip() for header in headers]
    named = [header or f"unnamed_{index + 1}" for index, header in enumerate(cleaned)]
    seen: dict[str, int] = {}
    for number, header in enumerate(named, 1):
        if (first := seen.setdefault(plain_name(header), number)) != number:
            problem = f"Columns {first} and {number} have the same name."
            raise InputError(source, problem, "Rename one, or add the header row if it is missing.")
    return named


def load_query(connection: Connection, name: str, headers: Sequence[str], query: str) -> Table:
    """Hold the rows of a query that has one VARCHAR column for each header."""
    named = checked_headers(name, headers)
    stored = f"table_{uuid4().hex}"
    cells = [f"c{index}" for index in range(len(named))]
    created = connection.execute(f"CREATE TABLE {stored} AS FROM ({query}) AS source({', '.join(cells)})")
    return Table(connection, name, named, stored, size=created.fetchall()[0][0])


def load_records(
    connection: Connection, name: str, records: Iterable[tuple[int, Mapping[str, object]]], scratch: Path, unit: str
) -> Table:
    """Hold records that Python has read, each after its line. They may differ in their keys."""
    headers: dict[str, str] = {}  # for each plain name, its first spelling
    respelled: dict[tuple[str, ...], list[str] | None] = {}  # for each set of keys; None where they need no change
    lines = array("q")
    path = scratch_file(scratch, ".jsonl")
    with path.open("wb", buffering=limits.MIB) as file:
        for line, record in records:
            keys = tuple(record)
            if keys not in respelled:
                known = [headers.setdefault(plain_name(header), header) for header in checked_headers(name, keys)]
                checked_headers(name, list(headers.values()))
                respelled[keys] = None if tuple(known) == keys else known
            spelling = respelled[keys]
            encoded = _encode(dict(zip(spelling, record.values(), strict=True)) if spelling else record)
            if len(encoded) > limits.RECORD_BYTES:
                raise too_long(name, line, unit)
            file.write(encoded + b"\n")
            lines.append(line)
    types = ", ".join(f"{ident(header)}: 'VARCHAR'" for header in headers.values())
    query = f"""FROM read_json({file_literal(path)}, format = 'newline_delimited', columns = {{{types}}},
        hive_partitioning = false, maximum_object_size = {min(path.stat().st_size, limits.RECORD_BYTES) + 1})"""
    load = partial(load_query, connection, name, list(headers.values()), query)
    table = streamed(connection, load, len(lines), path.stat().st_size / max(len(lines), 1))
    path.unlink()
    if len(table) != len(lines):
        problem = f"Only {len(table):,} of its {len(lines):,} records could be loaded."
        raise InputError(name, problem, "Write it as Parquet.")
    table.line, table.unit = lines.__getitem__, unit
    return table


def too_long(source: str, line: int, unit: str = "line") -> InputError:
    problem = f"This record is over {limits.RECORD_BYTES // limits.MIB} MiB."
    return InputError(source, problem, "Shorten it, or look for a quote that is never closed.", line, unit)


def choose_table(source: str, names: Sequence[str], wanted: str | None, noun: str) -> str:
    """The one sheet or table to read."""
    if wanted in names:
        return str(wanted)
    if len(names) == 1 and wanted is None:
        return names[0]
    if not names:
        raise InputError(source, f"There is no {noun} with rows.", "Check that this is the right file.")
    problem = f"There are several {noun}s." if wanted is None else f"There is no {noun} {one_line(wanted)!r}."
    raise InputError(source, problem, f"Name one with --table: it holds {listed(names, 12)}.")


def _encode(record: Mapping[str, object]) -> bytes:
    try:
        return msgspec.json.encode(record)
    except UnicodeEncodeError:
        import json

        return HALF_PAIR.sub("\ufffd", json.dumps(record, ensure_ascii=False, default=str)).encode()
