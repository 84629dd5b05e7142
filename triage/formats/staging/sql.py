"""Small helpers for the queries of one import, whose tables go when its database closes."""

from collections.abc import Iterable, Mapping
from typing import Any
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from triage.store.engine import Connection, select


def first_row(connection: Connection, query: str) -> tuple[Any, ...]:
    """The first row of a query, or () if it has none."""
    rows = connection.execute(query).fetchall()
    return rows[0] if rows else ()


def arrays(connection: Connection, query: str) -> list[NDArray[Any]]:
    """One array for each column. The query must give no NULL."""
    return [np.asarray(column) for column in connection.sql(query).fetchnumpy().values()]


def union(selects: Iterable[tuple[Mapping[str, str], str]]) -> str:
    """A relation with the rows of each (cells, source) in turn. A column that one lacks is NULL there."""
    parts = list(selects)
    names = dict.fromkeys(name for cells, _ in parts for name in cells)
    queries = [select({name: cells.get(name, "NULL") for name in names}, source) for cells, source in parts]
    while len(queries) > 1:  # in pairs, since a chain of hundreds passes DuckDB's limit on depth
        queries = [f"({' UNION ALL '.join(queries[start : start + 2])})" for start in range(0, len(queries), 2)]
    return f"({queries[0]})"


def keep(connection: Connection, query: str) -> str:
    """Run a query into a table, and name that."""
    name = f"step_{uuid4().hex}"
    connection.execute(f"CREATE TABLE {name} AS {query}")
    return name


def drop(connection: Connection, *tables: str) -> None:
    connection.execute("; ".join(f"DROP TABLE IF EXISTS {table}" for table in tables))


def beside(connection: Connection, numbers: Mapping[str, NDArray[Any]], table: str) -> str:
    """A relation with columns of numbers beside a table's own, without a copy of either. NaN becomes NULL.

    It is written as the same bytes on any machine. Row groups end where DuckDB's chunks do, and while a table's chunks
    depend on the threads that filled it, an array's do not.
    """
    name = f"numbers_{uuid4().hex}"
    connection.register(name, dict(numbers))
    return f"{name} POSITIONAL JOIN {table}"


def row_bytes(connection: Connection, relation: str) -> float:
    (size,) = first_row(connection, f"SELECT avg(strlen(to_json(head))) FROM (FROM {relation} LIMIT 256) head")
    return float(size or 0)
