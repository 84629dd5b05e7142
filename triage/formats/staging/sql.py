"""Small helpers for the queries of one import, whose temporary objects go when its cursor closes."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from triage.store.engine import Connection, ident, write_parquet


def first_row(connection: Connection, query: str) -> tuple[Any, ...]:
    """The first row of a query, or () if it has none."""
    rows = connection.execute(query).fetchall()
    return rows[0] if rows else ()


def select(cells: Mapping[str, str], source: str) -> str:
    return f"SELECT {', '.join(f'{sql} AS {ident(name)}' for name, sql in cells.items())} FROM {source}"


def union(selects: Iterable[tuple[Mapping[str, str], str]]) -> str:
    """A relation with the rows of each (cells, source) in turn. A column that one lacks is NULL there."""
    parts = list(selects)
    names = dict.fromkeys(name for cells, _ in parts for name in cells)
    queries = [select({name: cells.get(name, "NULL") for name in names}, source) for cells, source in parts]
    while len(queries) > 1:  # in pairs, since a chain of hundreds passes DuckDB's limit on depth
        queries = [f"({' UNION ALL '.join(queries[start : start + 2])})" for start in range(0, len(queries), 2)]
    return f"({queries[0]})"


def keep(connection: Connection, query: str) -> str:
    """Run a query into a temporary table, and name that."""
    name = f"step_{uuid4().hex}"
    connection.execute(f"CREATE TEMP TABLE {name} AS {query}")
    return name


def write_numbered(connection: Connection, numbers: Mapping[str, NDArray[np.int32]], table: str, path: Path) -> None:
    """Write a table to the right of some columns of numbers, in the same bytes on any machine.

    Row groups end where DuckDB's chunks do. A table's chunks depend on the threads that filled it; an array's do not.
    """
    (row_bytes,) = first_row(connection, f"SELECT avg(strlen(to_json(head))) FROM (FROM {table} LIMIT 256) head")
    connection.register("numbers", dict(numbers))
    write_parquet(connection, f"FROM numbers POSITIONAL JOIN {table}", path, row_bytes or 0)
    connection.unregister("numbers")
