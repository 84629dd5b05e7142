"""Progress and memory during one long query."""

from functools import partial

import duckdb
import pytest

from triage.store.engine import connect, meanwhile, streamed, watching

LIMIT = "SELECT current_setting('memory_limit')"


def test_progress_is_reported_while_a_query_runs(tmp_path):
    shares = []
    with connect(tmp_path) as connection:

        def report(share):
            shares.append(share)
            if share:
                connection.interrupt()

        with pytest.raises(duckdb.InterruptException), watching(connection, report, interval=0.005):
            connection.execute("SELECT max(md5(i::VARCHAR)) FROM range(100000000) t(i)").fetchall()
    assert shares[0] == 0 < shares[1] < 1


def test_long_text_spills_and_the_limit_is_lifted_again(tmp_path):
    with connect(tmp_path) as connection:
        before = connection.execute(LIMIT).fetchall()
        query = "CREATE TEMP TABLE t AS SELECT repeat(md5(i::VARCHAR), 160) FROM range(40000) t(i)"
        streamed(connection, lambda: connection.execute(query), 40_000, 5_120)
        assert connection.execute("SELECT sum(size) FROM duckdb_temporary_files()").fetchone()[0]
        assert connection.execute(LIMIT).fetchall() == before


def test_work_that_needs_more_memory_than_expected_still_gets_it(tmp_path):
    with connect(tmp_path) as connection:
        before = connection.execute(LIMIT).fetchall()

        def work():
            if connection.execute(LIMIT).fetchall() != before:
                raise duckdb.OutOfMemoryException
            return "done"

        assert streamed(connection, work, 40_000, 5_120) == "done"


def test_work_on_another_thread_is_stopped_when_the_block_fails(tmp_path):
    with connect(tmp_path) as connection:
        endless = partial(connection.execute, "SELECT max(md5(i::VARCHAR)) FROM range(100000000000) t(i)")
        with pytest.raises(KeyError), meanwhile(connection, endless) as outcome:
            raise KeyError
        assert isinstance(outcome.exception(), duckdb.InterruptException)


def test_a_failure_on_another_thread_is_raised_after_the_block(tmp_path):
    with connect(tmp_path) as connection:
        failing = partial(connection.execute, "FROM no_such_table")
        with pytest.raises(duckdb.CatalogException), meanwhile(connection, failing):
            pass
