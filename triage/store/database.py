"""Queries from any thread, with NumPy arrays going in and coming out."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from triage.errors import CancelledError, is_ctrl_c
from triage.store.engine import Connection, columns_of, connect, parquet

Array = NDArray[Any]
Arrays = Mapping[str, Mapping[str, Array]]  # tables by name, each its columns by name
NO_TABLES: Arrays = {}
_EMPTIED = ("bytes outside file", "too small to be a Parquet file")  # by a redaction, during a read or before it


@contextmanager
def _in_our_terms() -> Iterator[None]:
    try:
        yield
    except duckdb.InterruptException:
        raise CancelledError("Cancelled.") from None
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.IOException as error:
        raise OSError(str(error).partition("\n")[0]) from None
    except duckdb.Error as error:
        if any(sign in str(error) for sign in _EMPTIED):
            raise OSError(str(error).partition("\n")[0]) from None
        raise
    except RuntimeError as error:
        if is_ctrl_c(error):
            raise KeyboardInterrupt from None
        raise


class Database:
    """An in-memory DuckDB, with a cursor for each query."""

    def __init__(self, spill: Path) -> None:
        with _in_our_terms():
            self._connection = connect(spill)
        self._running: dict[Connection, int] = {}

    @contextmanager
    def cursor(self, tables: Arrays = NO_TABLES) -> Iterator[Connection]:
        """A cursor of its own, which sees `tables` by name."""
        with _in_our_terms(), self._connection.cursor() as cursor:
            for name, columns in tables.items():
                cursor.register(name, {label: np.ascontiguousarray(column) for label, column in columns.items()})
            with self._stoppable(cursor):
                yield cursor

    @contextmanager
    def apart(self, scratch: Path) -> Iterator[Connection]:
        """A connection to a new database, to read users' files into. Its tables go when the block ends."""
        with _in_our_terms(), connect(scratch / "spill") as connection, self._stoppable(connection):
            yield connection

    @contextmanager
    def _stoppable(self, cursor: Connection) -> Iterator[None]:
        self._running[cursor] = get_ident()
        try:
            yield
        except (KeyboardInterrupt, RuntimeError):
            cursor.interrupt()  # after Ctrl-C its threads work on, and closing would wait for them
            raise
        finally:
            del self._running[cursor]

    def interrupt(self, thread: int | None = None) -> None:
        """Stop the queries of one thread, or of all."""
        for cursor, owner in list(self._running.items()):
            if thread in (None, owner):
                cursor.interrupt()

    def rows(self, query: str, values: Sequence[object] = (), tables: Arrays = NO_TABLES) -> list[tuple[Any, ...]]:
        with self.cursor(tables) as cursor:
            return cursor.execute(query, values).fetchall()

    def records(self, query: str, tables: Arrays = NO_TABLES) -> list[dict[str, Any]]:
        with self.cursor(tables) as cursor:
            rows = cursor.execute(query).fetchall()
            names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in rows]

    def arrays(self, query: str, values: Sequence[object] = (), tables: Arrays = NO_TABLES) -> list[Array]:
        """One array for each column. The query must give no NULL."""
        with self.cursor(tables) as cursor:
            return [np.asarray(column) for column in cursor.sql(query, params=values or None).fetchnumpy().values()]

    def columns(self, path: Path) -> list[str]:
        with self.cursor() as cursor:
            return [name for name, _ in columns_of(cursor, f"FROM {parquet(path)}")]


def texts(values: Sequence[str]) -> Array:
    """Strings as a column for `Database.cursor`. Cast it to VARCHAR in the query, for the sake of an empty one."""
    column = np.empty(len(values), dtype=object)
    column[:] = values
    return column
