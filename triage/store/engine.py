"""DuckDB, set up the one way that triage uses it."""

import glob
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread
from typing import TypeVar

import duckdb

Connection = duckdb.DuckDBPyConnection
T = TypeVar("T")

_CHUNK_ROWS = 2_048  # DuckDB works on this many at once
_SHORT_ROW_BYTES = 1_000
_WORKING_BYTES = 100_000_000
_POLL_SECONDS = 0.05


def connect(spill: Path) -> Connection:
    """An in-memory database that never downloads anything and spills only into `spill`."""
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "temp_directory": str(spill),
        }
    )
    connection.execute("SET enable_progress_bar = false")
    return connection


@contextmanager
def watching(connection: Connection, report: Callable[[float], None], interval: float = 0.1) -> Iterator[None]:
    """Report 0, and then from another thread how far the block's queries are. The share never falls."""
    finished = Event()

    def watch() -> None:
        reported = 0.0
        while not finished.wait(interval):
            if (share := min(connection.query_progress() / 100, 1)) > reported:
                report(reported := share)

    report(0)
    connection.execute("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
    watcher = Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
    connection.execute("SET enable_progress_bar = false")


@contextmanager
def meanwhile(connection: Connection, work: Callable[[], T]) -> Iterator[Future[T]]:
    """Run queries on another thread during the block, then wait for them. If the block fails, they are stopped."""
    with ThreadPoolExecutor(1) as worker:
        outcome = worker.submit(work)
        try:
            yield outcome
            while not outcome.done():
                wait([outcome], _POLL_SECONDS)
        finally:
            while not outcome.done():
                connection.interrupt()
                wait([outcome], _POLL_SECONDS)
        outcome.result()  # raises if the work failed


def interruptible(connection: Connection, work: Callable[[], T]) -> T:
    """DuckDB notices Ctrl-C only between its tasks, and one task of a cross join can last for hours."""
    with meanwhile(connection, work) as outcome:
        pass
    return outcome.result()


def streamed(
    connection: Connection, work: Callable[[], T], rows: float, row_bytes: float, others: Iterable[Future[None]] = ()
) -> T:
    """Do work that needs few rows at a time, so that long text spills to disk instead of filling the memory.

    A limit on memory holds for the whole database, so the work of `others` in it may finish first.
    """
    allowance = _WORKING_BYTES + rows * _SHORT_ROW_BYTES + 2 * _CHUNK_ROWS * row_bytes
    if rows * row_bytes > allowance:
        wait(others)
        ((used,),) = connection.execute("SELECT sum(memory_usage_bytes) FROM duckdb_memory()").fetchall()
        connection.execute(f"SET memory_limit = '{used + allowance:.0f}B'")
        try:
            with suppress(duckdb.OutOfMemoryException):  # some rows are far longer than the rest
                return work()
        finally:
            connection.execute("RESET memory_limit")
    return work()


def columns_of(connection: Connection, query: str) -> list[tuple[str, str]]:
    """The name and type of each column, without running the query."""
    return [(name, kind) for name, kind, *_ in connection.execute(f"DESCRIBE {query}").fetchall()]


def ident(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def select(cells: Mapping[str, str], source: str) -> str:
    return f"SELECT {', '.join(f'{sql} AS {ident(name)}' for name, sql in cells.items())} FROM {source}"


def literal(text: str) -> str:
    """Text inside SQL, for the places that take no bound parameter (views, COPY)."""
    return "'" + text.replace("'", "''") + "'"


def once(value: str, name: str, use: str) -> str:
    """`use`, in which `name` stands for `value`. Inside a CASE, DuckDB would work out each mention again."""
    return f"list_transform([{value}], lambda {name}: {use})[1]"


def _is_padded(cell: str) -> str:
    """A cheap test that every value passes which `trim` would change, and few others do."""
    return f"{cell} < '!' OR {cell} >= chr(160) OR suffix({cell}, ' ') OR suffix({cell}, chr(160))"


def stripped(cell: str) -> str:
    """Without the spaces around it, and NULL if nothing is left."""
    return f"CASE WHEN {_is_padded(cell)} THEN nullif(trim({cell}), '') ELSE {cell} END"


def file_literal(path: Path) -> str:
    """A path for DuckDB's readers, which would otherwise expand `[`, `*` and `?`."""
    return literal(glob.escape(str(path.absolute())))


def parquet(path: Path) -> str:
    """The SQL that reads one of our own files, whatever the folders above it are called."""
    return f"read_parquet({file_literal(path)}, hive_partitioning = false)"


def parquets(paths: Iterable[Path]) -> str:
    """Several of our files in one scan, with every column that any has. `file_index` tells them apart."""
    files = ", ".join(map(file_literal, paths))
    return f"read_parquet([{files}], hive_partitioning = false, union_by_name = true)"


def write_parquet(connection: Connection, query: str, path: Path) -> None:
    """Write a query's rows. Row groups stay near 8 MB, since showing one case reads a whole group."""
    # Version 2 stores row numbers as differences, and a small dictionary gives up early on ids.
    options = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '8MB', PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 1024"
    connection.execute(f"COPY ({query}) TO {literal(str(path))} ({options})")
