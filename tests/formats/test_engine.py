"""Progress and memory during one long query."""

import duckdb
import pytest

from triage.store.engine import connect, streamed, watching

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
