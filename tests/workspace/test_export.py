import csv
import json
from pathlib import Path

import duckdb
import pytest

from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision, Lens

pytestmark = pytest.mark.usefixtures("shared_cache")

CASES = [
    {"case_id": "1.10", "input": 'a "b",\tc\r\nd\u2028é', "reference": "yes", "risk": "high", "group": "g"},
    {"case_id": "01", "input": "pick", "choices": ["x|y", "it's", ""], "reference": "A", "risk": "007", "group": "g"},
    {"case_id": "many", "input": " padded ", "reference": ["a", "b"], "parents": ["doc;1"], "risk": "None"},
    {"case_id": "listlike", "input": "#list", "reference": ['["a", "b"]']},
    {"case_id": "wrong", "input": "fix me", "reference": "no", "risk": "low"},
    {"case_id": "bad", "input": "drop me", "reference": "no", "risk": "high"},
    {"case_id": "taught", "input": "train on me", "reference": "no", "role": "train", "risk": "high"},
    {"case_id": "sealed", "input": "hide me", "reference": "no", "role": "holdout"},
]
KEPT = ["1.10", "01", "many", "listlike", "wrong"]


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@pytest.fixture
def ws(ws, table):
    Path("cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in CASES))
    rows = [(case["case_id"], run, output, int(case["reference"] == output))
            for case in CASES for run, output in (("atlas", "yes"), ("birch", "no"))]  # fmt: skip
    ws.import_(table("results.csv", "case_id,run,output,score", rows), cases="cases.jsonl")
    ws.release("first")
    ws.correct("wrong", "yes", "why")
    ws.quarantine("bad", "why")
    return ws


def exported(ws, column="case_id", **options):
    ws.export("out.jsonl", **options)
    return [row[column] for row in lines("out.jsonl")]


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet"])
def test_cases_and_results_come_back_as_they_were(ws, ending):
    ws.export(f"c[1].{ending}")
    ws.export(f"r.{ending}", results=True)
    again = Workspace("again")
    again.import_(f"r.{ending}", cases=f"c[1].{ending}")
    query = """SELECT case_id, input, choices, "references", "group", parents, risk FROM cases
               WHERE role = 'diagnostic' AND NOT quarantined"""
    assert again.sql(query).rows == ws.sql(query).rows
    assert [(one.run, one.score, one.cases) for one in again.rank().runs] == [("atlas", 0.4, 5), ("birch", 0, 5)]
    assert not ws.import_(cases=f"c[1].{ending}").notes


@pytest.mark.parametrize("harness", ["inspect", "lm-eval", "promptfoo"])
def test_a_harness_gets_the_corrected_cases(ws, cli, harness):
    done = cli.json("export", "--to", "set/fixed.jsonl", "--format", harness)
    assert all(Path(name).is_file() for name in done["files"])
    rows = lines("set/fixed.jsonl")
    assert [json.loads(row.get("metadata", row)["triage"])["id"] for row in rows] == KEPT
    assert '"yes"' in json.dumps(rows[-1]).replace("\\", "")


def test_each_revision_has_its_own_references_and_cases(ws):
    assert exported(ws, "reference")[4:] == [["yes"]]
    assert (
        exported(ws, "reference", revision="r1")[4:]
        == exported(ws, "reference", revision="original")[4:]
        == [["no"]] * 2
    )


def test_quarantined_cases_and_other_roles_go_only_when_named(ws):
    expected = {
        "risk=high": ["1.10"],
        "role=diagnostic": KEPT,
        "status!=corrected": KEPT[:-1],
        "status=corrected": ["wrong"],
        "status=quarantined": ["bad"],
        "role=train,holdout": ["taught"],
    }
    assert {where: exported(ws, where=where) for where in expected} == expected
    assert ws.export("out.csv", where="role!=diagnostic").notes == ["Left out 1 sealed case."]


def test_a_queue_goes_in_its_own_order(ws):
    for queue in ("random", "failures", "quarantined"):
        order = [case.case_id for case in ws.cases(queue)]
        assert exported(ws, queue=queue) == exported(ws, queue=queue, results=True)[::2] == order
    assert "bad" not in exported(ws, queue="all")


def test_results_can_be_those_of_one_run(ws):
    assert exported(ws, "run", results=True, runs=("birch",)) == ["birch"] * 5


@pytest.fixture
def reviewed(ws):
    ws.grade("01", "pass", run="birch")
    ws.decide([Decision("tag", "01", "terse", run="birch"), Decision("tag", "01", "odd")])
    ws.decide([Decision("note", "01", run="atlas")], "it guessed")
    return ws


def test_results_are_one_flat_table(reviewed):
    reviewed.export("out.jsonl", results=True, where="id=01,wrong")
    names = ("run", "input", "output", "score", "grade", "tags", "notes")
    assert [tuple(row[name] for name in names) for row in lines("out.jsonl")] == [
        ("atlas", "pick", "yes", 0, None, "odd", "it guessed"),
        ("birch", "pick", "no", 1, 1, "terse, odd", None),
        ("atlas", "fix me", "yes", 1, None, None, None),
        ("birch", "fix me", "no", 0, None, None, None),
    ]
    assert reviewed.sql("SELECT case_id, run, grade FROM results WHERE grade NOTNULL").rows == [("01", "birch", 1)]


def test_a_queue_has_its_results_beside_each_case_and_an_update_passes_over_them(reviewed):
    reviewed.export("one.jsonl", queue="graded", runs=("birch",))
    (row,) = lines("one.jsonl")
    assert [row[name] for name in ("input", "output", "grade", "tags", "notes")] == [
        "pick",
        "no",
        1,
        "odd, terse",
        None,
    ]
    reviewed.export("all.csv", queue="graded")
    (row,) = csv.DictReader(Path("all.csv").read_text().splitlines())
    assert [row[name] for name in ("atlas.output", "birch.score", "notes")] == ["yes", "1.0", "atlas: it guessed"]
    before = reviewed.sql("FROM cases")
    reviewed.import_(cases="all.csv", update=True, reason="edited")
    assert reviewed.sql("FROM cases") == before


def test_the_users_columns_keep_their_names_beside_ours(table):
    ws = Workspace("named")
    rows = [("a", "one", "x", 1, 0.5, "theirs"), ("b", "one", "y", 0, 0.25, "too")]
    ws.import_(table("r.csv", "case_id,run,output,score,grade,notes", rows))
    ws.grade("a", "fail", run="one")
    ws.decide([Decision("note", "a")], "ours")
    assert exported(ws, "grade", results=True) == [0.5, 0.25]
    assert exported(ws, "grade_review", results=True) == [0, None]
    assert exported(ws, "notes", queue="graded") == ["theirs"]
    assert exported(ws, "notes_result", queue="graded") == ["ours"]


@pytest.mark.parametrize(
    ("header", "rows", "mapping", "case"),
    [
        ("Place,Gold Label,Question,QID", ["Oslo,A,q1,9", "Rome,A,q2,10", "Bern,B,q3,02"], {}, "10"),
        ("id,question,B,A,answer,role", ["z,q1,b,a,A,train", "y,q2,d,c,A,diagnostic", "x,q3,f,e,B,train"], {}, "y"),
        ("n,task,text,key", ["1,a/b,q1,A", "1,c,q2,A", "0,c,q3,B"], {"case_id": "task,n", "reference": "key"}, "c/1"),
    ],
)
def test_corrected_cases_go_back_in_the_users_own_columns_and_order(header, rows, mapping, case):
    Path("mine.csv").write_text("\n".join([header, *rows, ""]))
    ws = Workspace("own")
    ws.import_(cases="mine.csv", mapping=mapping)
    ws.correct(case, "B", "why")
    assert not Workspace("own").export("back.csv", own_columns=True).notes
    assert Path("back.csv").read_text().splitlines() == [header, rows[0], rows[1].replace(",A", ",B"), rows[2]]


def test_own_columns_gain_ids_and_say_what_is_left_out(ws, table, cli):
    assert "1 quarantined case" in cli("export", "--to", "out.csv", "--own-columns").stderr
    assert "hide me" not in Path("out.csv").read_text()
    other = Workspace("other")
    other.import_(table("r.csv", "Text,y_true,y_pred", [("t1", "cat", "cat"), ("t2", "dog", "cat")]))
    other.export("back.jsonl", own_columns=True)
    assert lines("back.jsonl") == [
        {"case_id": case.case_id, "Text": case.input, "y_true": case.reference} for case in other.cases()
    ]


def test_a_lens_adds_its_weights(ws):
    ws.save_lens(Lens("risky", weights=("risk=high:10",), where="risk!=None"), "why")
    ws.decide([Decision("field", "01", "own", name="weight")], "why")
    assert exported(ws, "weight", lens="risky") == [10, 1, 1, 1]
    assert exported(ws, "weight_field", lens="risky")[1] == "own"
    assert exported(ws, "weight", lens="risky", where="risk=low") == [1]
    assert exported(ws, "weight", lens="risky", where="role=train") == [10]
    ws.export("out.parquet", lens="risky")
    assert duckdb.sql("SELECT sum(weight) FROM 'out.parquet'").fetchall() == [(13,)]


def test_formulas_stay_text_in_csv_and_exact_in_jsonl(table):
    outputs = ["=1+1", "@SUM(A1)", " +x", "-2+3", "-0.25", "a=b"]
    ws = Workspace("formulas")
    ws.import_(table("r.csv", "case_id,run,output,score", [(n, "a", text, -0.25) for n, text in enumerate(outputs)]))
    assert "4 values" in ws.export("out.csv", results=True).notes[0]
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["output"] for row in rows] == ["'=1+1", "'@SUM(A1)", "' +x", "'-2+3", "-0.25", "a=b"]
    assert rows[0]["score"] == "-0.25"
    assert exported(ws, "output", results=True) == outputs


def test_it_overwrites_only_what_it_wrote(ws, cli):
    cli("export", "--to", "out.csv")
    cli("export", "--to", "out.csv", "--revision", "r1")
    for name in ("out.csv", "task.yaml"):
        Path(name).write_text("mine")
    assert "--force" in cli("export", "--to", "out.csv", code=2).stderr
    cli("export", "--to", "task.jsonl", "--format", "lm-eval", code=2)
    assert Path("out.csv").read_text() == Path("task.yaml").read_text() == "mine"
    assert not Path("task.jsonl").exists()
    cli("export", "--to", "out.csv", "--force")
    assert Path("out.csv").read_text().startswith("case_id,")


def test_bad_requests_write_nothing(ws):
    Path("link.csv").symlink_to("results.csv")
    before = set(Path().iterdir())
    for to, options, message in [
        ("out.txt", {}, "which format"),
        ("out.xlsx", {}, "out.csv, which Excel opens"),
        ("out.csv", {"format": "inspct"}, "Did you mean inspect"),
        ("out.jsonl", {"format": "inspect", "results": True}, "not results"),
        ("out.csv", {"where": "id=none"}, "No case is left"),
        ("out.csv", {"lens": "holdout"}, "--holdout"),
        ("out.csv", {"runs": ("atlas",)}, "--results"),
        ("link.csv", {"force": True}, "not a plain file"),
        (".triage/decisions.jsonl", {"force": True}, "inside the workspace"),
    ]:
        with pytest.raises(TriageError, match=message):
            ws.export(to, **options)
    assert set(Path().iterdir()) == before


def test_a_further_score_is_one_column(ws, table):
    ws.import_(table("r.csv", "id,run,score,exact_match", [["q", "a", 1, 1], ["q", "b", 1, 0]]))
    assert [name for name in ws.sql("FROM results").columns if "exact_match" in name] == ["exact_match"]


@pytest.mark.parametrize(("kind", "gap"), [("csv", ","), ("tsv", "\t")])
def test_own_columns_keep_a_blank_header_and_name_the_results_left_out(kind, gap):
    Path("frame.csv").write_text(",it's,y_true,y_pred\n0,a,cat,cat\n1,b,dog,cat\n")
    ws = Workspace("frame")
    ws.import_("frame.csv")
    assert ws.export(f"back.{kind}", own_columns=True).notes == ["Left out the columns of results: y_pred."]
    assert Path(f"back.{kind}").read_text() == ",it's,y_true\n0,a,cat\n1,b,dog\n".replace(",", gap)
