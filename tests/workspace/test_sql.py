import re
import shutil
from pathlib import Path

import duckdb
import pytest

from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision
from triage.store.engine import ident

pytestmark = pytest.mark.usefixtures("shared_cache")

DOC = (Path(__file__).parents[2] / "docs/sql.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def unchanged(tmp_path_factory):
    """One workspace for the tests that only read."""
    folder = tmp_path_factory.mktemp("sql")
    (folder / "cases.csv").write_text("case_id,input,reference\na,a?,x\nb,b?,x\nc,c?,x\n")
    (folder / "results.csv").write_text(
        "case_id,run,repeat,output,score\na,atlas,1,x,1\na,atlas,2,y,0\nb,atlas,1,y,0\nc,atlas,1,x,1\n"
    )
    ws = Workspace(folder / ".triage", author="ada")
    ws.import_(folder / "results.csv", cases=folder / "cases.csv")
    ws.correct("b", "y", "a slip")
    ws.release("why")
    ws.undo()
    ws.quarantine("c", "unclear")
    return ws


@pytest.fixture
def ws(unchanged, tmp_path):
    return Workspace(shutil.copytree(unchanged.path, tmp_path / ".triage"))


@pytest.fixture(scope="module")
def plain(unchanged):
    """An ordinary database with whole copies of two views."""
    with duckdb.connect() as plain:
        for view in ("cases", "results"):
            shape = unchanged.sql(f"SELECT column_name, column_type FROM (DESCRIBE {view})").rows
            plain.execute(f"CREATE TABLE {view} ({', '.join(f'{ident(name)} {kind}' for name, kind in shape)})")
            rows = unchanged.sql(f"FROM {view}").rows
            plain.executemany(f"INSERT INTO {view} VALUES ({', '.join('?' * len(shape))})", rows)
        yield plain


def test_the_views_have_the_documented_columns(ws):
    sections = dict(re.findall(r"^## (cases|results|repeats|decisions)\n(.*?)(?=^## )", DOC, re.M | re.S))
    assert len(sections) == 4
    for view, text in sections.items():
        cells = re.findall(r"^\| (`.*?) \|", text, re.M)
        assert ws.sql(f"FROM {view}").columns == re.findall(r"`(\w+)`", " ".join(cells))


def test_the_documented_query_gives_the_ranking(demo):
    query = re.search(r"```sql\n(.*?)```", DOC, re.S)[1]
    assert demo.sql(query).rows == [(one.run, pytest.approx(one.score), one.cases) for one in demo.rank().runs]


def test_each_revision_has_its_own_rows(ws):
    query = "SELECT reference, quarantined, score, repeats FROM cases JOIN results USING (case_id) ORDER BY case_id"
    assert ws.sql(query, "original").rows == [("x", False, 0.5, 2), ("x", False, 0, 1), ("x", False, 1, 1)]
    assert ws.sql(query, "r1").rows[1:] == [("y", False, 1, 1), ("x", False, 1, 1)]
    assert ws.sql(query).rows[1:] == [("x", False, 0, 1), ("x", True, 1, 1)]


def test_decisions_are_as_they_stood_in_the_revision(ws):
    ws.decide([Decision("override", "b", "fail", run="atlas")], "harsh", propose=True)
    query = "SELECT action, case_id, value, reason, proposed, undone FROM decisions WHERE case_id NOT NULL"
    assert ws.sql(query, "r1").rows == [("correct", "b", "y", "a slip", False, False)]
    assert ws.sql(query).rows == [
        ("correct", "b", "y", "a slip", False, True),
        ("quarantine", "c", None, "unclear", False, False),
        ("override", "b", "0.0", "harsh", True, False),
    ]


def test_fields_keep_apart_from_the_views_own_columns(ws):
    names = ("sealed", "sealed_field", "place", "row", "name", 'o"dd')
    ws.decide([Decision("field", "a", name, name=name) for name in names], "why")
    answer = ws.sql("FROM cases WHERE case_id = 'a'")
    assert answer.rows[0][-6:] == names
    assert answer.columns[-6:] == ["sealed_field_field", "sealed_field", "place_field", "row", "name", 'o"dd']


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) FROM cases",
        "SELECT case_id FROM cases WHERE input = 'b?'",
        "SELECT case_id FROM results ORDER BY output DESC, case_id LIMIT 1",
        "SELECT c.input FROM (SELECT c FROM cases c)",
        "SELECT to_json(cases) FROM cases",
        "SELECT COLUMNS('^(in|out)put$') FROM cases NATURAL JOIN results",
        "SELECT #2 FROM cases",
        "SELECT column_name, max FROM (SUMMARIZE cases)",
        "SELECT column_name, column_type FROM (DESCRIBE results)",
        "PIVOT results ON output USING count(*) GROUP BY run",
        "UNPIVOT (SELECT case_id, input, reference FROM cases) ON input, reference",
        "SELECT a.input, b.reference FROM cases a JOIN cases b ON a.case_id < b.case_id",
        "SELECT input FROM cases WHERE EXISTS (FROM results WHERE results.output = cases.reference AND score = 1)",
        "SELECT input FROM cases UNION ALL SELECT output FROM results",
        "SELECT input FROM query_table('cases')",
        "SELECT input, (SELECT max(output) FROM query('FROM results')) FROM cases",
        'SELECT "references"[1], row_number() OVER (ORDER BY input DESC) FROM CASES',
        "WITH both_ AS MATERIALIZED (FROM cases) SELECT x.input, y.reference FROM both_ x, both_ y",
    ],
)
def test_a_query_answers_as_it_would_on_whole_tables(unchanged, plain, query):
    expected = plain.execute(query).fetchall()
    assert expected and sorted(unchanged.sql(query).rows, key=repr) == sorted(expected, key=repr)


def test_it_is_read_only(ws):
    for query in (
        "DELETE FROM cases",
        "SELECT 1; DROP TABLE cases",
        "COPY cases TO 'out.csv'",
        "ATTACH 'out.db'",
        "SET enable_external_access = true",
        "",
    ):
        with pytest.raises(TriageError, match="read-only"):
            ws.sql(query)
    assert not list(Path().glob("out.*"))


def test_it_reads_no_file_beside_or_inside_the_workspace(ws):
    Path("beside").mkdir()
    Path("beside/notes.csv").write_text("private words")
    parquet = next((ws.path / "data").iterdir())
    for query in (
        "FROM 'beside/notes.csv'",
        "FROM read_text('beside/notes.csv')",
        "FROM glob('*')",
        f"FROM read_parquet('{parquet}')",
        f"FROM parquet_metadata('{parquet}')",
        f"FROM read_blob('{ws.path}/decisions.jsonl')",
    ):
        with pytest.raises(TriageError, match="cannot reach files"):
            ws.sql(query)
    assert ws.sql("SELECT count(*) FROM duckdb_views() WHERE NOT internal").rows == [(0,)]


def test_the_command_prints_any_type_and_says_when_it_stops_short(ws, cli):
    query = "SELECT 1.50, 'nan'::DOUBLE, 'a'::BLOB, INTERVAL 1 DAY, {'k': [1]}, MAP {1: 2}, time, now() FROM decisions"
    assert len(cli.json("sql", query)["rows"][0]) == 8
    assert "more rows" in cli("sql", query, "--limit", 1).stderr
    assert cli.json("sql", "PIVOT results ON run USING count(*) GROUP BY stale")["rows"] == [[False, 3]]
    assert "cases, results" in cli("sql", "FROM case_table", code=2).stderr
