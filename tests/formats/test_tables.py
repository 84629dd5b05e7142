"""The reader of tables, apart from what an import makes of them."""

import gzip
import io
import json
import random
import sys

import duckdb
import openpyxl
import pytest

from tests.formats.staging_support import FORMATS
from triage import limits
from triage.errors import InputError, TriageError
from triage.formats.ids import content_id, content_id_sql
from triage.formats.tables import STDIN, read_table
from triage.model import ReadOptions


def read(desk, source, **options):
    return read_table(desk.connection, source, ReadOptions(**options), desk.scratch)


def values(table):
    return [record for _, record in table.records()]


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_records(desk, kind, monkeypatch):
    path = desk.table(f"t.{kind}", "Case ID,rowid,it's", [["a", "07", None], ["b", "x,\ty", "'"]])
    expected = [{"case_id": "a", "rowid": "07", "it's": ""}, {"case_id": "b", "rowid": "x,\ty", "it's": "'"}]
    table = read(desk, path)
    assert values(table) == expected
    assert desk.connection.execute(f"SELECT rowid FROM {table.sql}").fetchall() == [("07",), ("x,\ty",)]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    assert values(read(desk, STDIN)) == expected


def test_records_come_with_their_lines(desk):
    table = read(desk, desk.file("t.csv", 'case_id,reason\n\na,"x\ny"\nb,z\n'))
    assert [line for line, _ in table.records()] == [3, 5]


def test_one_column_of_prompts(desk):
    assert values(read(desk, desk.file("t.csv", 'prompt\na; b\n"c, d"\n'))) == [{"prompt": "a; b"}, {"prompt": "c, d"}]


@pytest.mark.parametrize(
    "document",
    [
        {"note": "x", "results": [{"id": "a", "n": 1}, {"id": "b", "n": 2}]},
        {"id": ["a", "b"], "n": [1, 2]},
        {"id": {"0": "a", "1": "b"}, "n": {"0": 1, "1": 2}},
        {"columns": ["id", "n"], "data": [["a", 1], ["b", 2]]},
        {"a": {"n": 1}, "b": {"n": 2}},
    ],
)
def test_shapes_of_json(desk, document):
    assert values(read(desk, desk.file("t.json", json.dumps(document)))) == [
        {"id": "a", "n": "1"},
        {"id": "b", "n": "2"},
    ]


def test_nested_values_are_json_text(desk):
    duckdb.execute(f"COPY (SELECT ['a', 'b'] AS list, {{'k': 1}} AS object) TO '{desk.folder}/t.parquet'")
    for path in (desk.folder / "t.parquet", desk.lines("t.jsonl", {"list": ["a", "b"], "object": {"k": 1}})):
        assert values(read(desk, path)) == [{"list": '["a","b"]', "object": '{"k":1}'}]


def test_partitions_add_columns_but_folders_above_do_not(desk):
    for model in ("01", "a%2Fb"):
        desk.table(f"team=x/out/model={model}/part-0.parquet", "id,score", [["q", "1"]])
    desk.file("team=x/out/_SUCCESS", "")
    assert desk.stage(desk.folder / "team=x/out").scores == {("01", "q"): 1, ("a/b", "q"): 1}
    assert read(desk, desk.folder / "team=x/out").columns == ["id", "score", "model"]


def test_a_data_frame_with_its_ids_in_the_index(desk):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"id": ["a", "b"], "score": [0.1, float("nan")]}).set_index("id")
    got = desk.stage(frame, run="mine")
    assert got.scores == {("mine", "a"): 0.1, ("mine", "b"): None}
    assert got.staged.sources == desk.stage(frame.copy()).staged.sources != desk.stage(frame * 2).staged.sources


def test_a_database_needs_its_table_named_and_its_views_are_not_run(desk):
    path = desk.table("t.duckdb", "id", [["a"]])
    with duckdb.connect(str(path)) as database:
        database.execute("CREATE TABLE other AS SELECT 'b' AS id; CREATE VIEW v AS SELECT 'c' AS id")
    before = path.read_bytes()
    for wanted in (None, "v"):
        with pytest.raises(InputError, match=r"--table: it holds other and t\."):
            read(desk, path, table=wanted)
    assert values(read(desk, path, table="other")) == [{"id": "b"}]
    assert path.read_bytes() == before


def test_two_sheets_of_results_need_one_named(desk):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    for title in ("may", "june"):
        sheet = book.create_sheet(title)
        sheet.append(["id", "score"])
        sheet.append([title, 1])
    book.save(path := desk.folder / "t.xlsx")
    with pytest.raises(InputError, match="it holds may and june"):
        read(desk, path)
    assert values(read(desk, path, table="june")) == [{"id": "june", "score": "1"}]


def test_a_stray_cell_far_away_is_refused(desk):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["ZZ90000"] = "id", "x"
    book.save(path := desk.folder / "t.xlsx")
    with pytest.raises(InputError, match="ZZ90000"):
        read(desk, path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,output\na,x\nb,secret,y\n", "line 3: This row has 3 cells"),
        ("t.csv", "id,output,score\na,x,1\nb,secret", "line 3: This row has 2 of"),
        ("t.csv", 'id,output\na,"secret\nb,y\n', "line 2: A quoted cell does not end"),
        ("t.csv", "id,Score,score \na,1,1\n", "Columns 2 and 3 have the same name"),
        ("t.csv", "", "no rows"),
        ("t.jsonl", '{"id": 1}\n{"id": "secret', "line 2: This is not valid JSON"),
        ("t.jsonl", '{"id": 1}\n["secret"]', "line 2: This is not a JSON object"),
        ("t.jsonl", '{"id": ' + "[" * 70 + "]" * 70 + "}", "nested over 64"),
        ("t.json", "[" * 100_000, "nested over 64"),
        ("t.csv", ",".join(f"c{index}" for index in range(2_001)) + "\n", "over 2,000 columns"),
        ("t.csv.gz", gzip.compress(b"id\nsecret\n")[:-9], "cut off"),
        ("t.parquet", b"PAR1secret", "not a readable Parquet"),
        ("t.xlsx", b"PK\x03\x04secret", "not a readable workbook"),
        ("t.xls", b"\xd0\xcf\x11\xe0secret", "does not read this format"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_fault_is_named_but_never_quoted(desk, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(desk, desk.file(name, content))
    assert "secret" not in str(refusal.value)


def test_limits_on_size(desk, monkeypatch):
    monkeypatch.setattr(limits, "UNZIPPED_BYTES", 10_000)
    monkeypatch.setattr(limits, "RECORD_BYTES", 1_000)
    with pytest.raises(InputError, match="unzips to over"):
        read(desk, desk.file("t.csv.gz", gzip.compress(b"a\n" * 10_000)))
    for kind in ("csv", "json", "jsonl"):
        with pytest.raises(InputError, match="This record is over"):
            read(desk, desk.table(f"t.{kind}", "id,output", [["a", "x" * 2_000]]))


@pytest.mark.parametrize("kind", FORMATS)
def test_damaged_files_are_read_or_refused(desk, kind):
    path = desk.table(f"t.{kind}", "id,model,choices,score", [["a", "m", '["x"]', "1"], ["b", "m", "['y']", "0.5"]])
    whole, chance, refused = path.read_bytes(), random.Random(0), 0
    for _ in range(8):
        at = chance.randrange(min(len(whole), 5_000))
        path.write_bytes(
            whole[:at] + chance.choice([b"", b'"', b"\0", b"\xff", b"\r"]) + whole[at + chance.choice([1, 9]) :]
        )
        try:
            assert desk.stage(path).staged.result_count <= 2
        except TriageError:
            refused += 1
    assert refused


def test_content_ids_agree_in_python_and_sql(desk):
    chance = random.Random(0)

    def text():
        return "".join(chance.choices("aB é😀\uffff'\n\0", k=chance.randrange(4)))

    for choices in [None, [], *([text() for _ in range(3)] for _ in range(40))]:
        question = text()
        query = f"SELECT {content_id_sql('$1::VARCHAR', '$2::VARCHAR[]')}"
        found = desk.connection.execute(query, [question, choices]).fetchone()[0]
        assert found == content_id(question, choices) == content_id(question, choices and choices[::-1])
    assert content_id("abc") == "900150983cd2"  # RFC 1321's digest of "abc"


def test_a_quote_in_a_tab_separated_file_can_be_text(desk):
    table = read(desk, desk.file("t.tsv", 'id\tinput\na\t"Hi," she said\nb\t"open\n'))
    assert [record["input"] for record in values(table)] == ['"Hi," she said', '"open']


def test_data_that_holds_usual_names_is_not_the_header(desk):
    assert len(read(desk, desk.file("t.csv", "id,wanted,got\n1,x,y\n2,question,answer\n"))) == 2
    assert read(desk, desk.file("t.csv", "Date:,today\nid,score\na,1\n")).columns == ["id", "score"]
