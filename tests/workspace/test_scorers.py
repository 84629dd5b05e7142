import sys

import duckdb
import pytest

from tests.workspace.lifecycle import board, cases, jsonl, outcome, quiz
from triage import Workspace
from triage.errors import TriageError
from triage.store.scorers import scorer_named

CITIES = ["Lyon", "Paris", "Nice"]


@pytest.mark.parametrize(
    ("name", "reference", "choices", "right", "wrong"),
    [
        ("exact", ["Paris", "paris"], None, ["Paris", "paris"], ["Paris ", "PARIS", ""]),
        ("normalised", ["New  York"], None, [' "new york." ', "**New\nYork**"], ["NewYork", "York", ""]),
        ("normalized", ["caf\u00e9"], None, ["Cafe\u0301"], ["cafe"]),
        ("choice", ["B"], CITIES, ["b", "(B)", "B. Paris", "A? No, the answer is B", "paris"], ["A", "Both", "Z", ""]),
        ("choice", ["Paris"], CITIES, ["B", "Paris"], ["C", "Nice"]),
        ("choice", ["B"], ["x", "y"], ["y", "B"], ["x"]),
        ("number", ["1000"], None, ["1,000", "3 then $1,000.00.", "1e3", "900-1000"], ["1,000,000", "-1000", "none"]),
        ("number", ["So\n#### -1,234,567.5"], None, ["x = −1234567.50", "-$1,234,567.5"], ["1234567.5"]),
        ("number", ["3"], None, ["1,2,3", "3."], ["0.3", ".3"]),
        ("number:0.1", ["1.0"], None, ["1.1", "0.9"], ["1.11", "0.89"]),
        ("contains", ["paris"], None, ["It is Paris."], ["Par is", ""]),
        ("regex", [r"^\d+ km$"], None, ["12 km"], ["about 12 km"]),
        ("regex:#### (.+)", ["42"], None, ["7 so\n#### 42"], ["42", "#### 420"]),
        (r"regex:\(?[(0-9]+", ["42"], None, ["it is 42"], ["it is 41"]),
        ("regex:(?i)it's (?P<word>\\w+)", ["x"], None, ["IT'S x"], ["it's y"]),
    ],
)
def test_built_in_scorers(name, reference, choices, right, wrong):
    query = f"""SELECT output, {scorer_named(name).sql}
                FROM (SELECT unnest(?) AS output, ?::VARCHAR[] AS reference, ?::VARCHAR[] AS choices)"""
    scores = dict(duckdb.execute(query, [right + wrong, reference, choices]).fetchall())
    assert scores == dict.fromkeys(right, 1) | dict.fromkeys(wrong, 0)


@pytest.mark.parametrize("name", ["number:x", "number:-1", "number:inf", "regex:(", "regex:(?=a)", "exact:1", "os"])
def test_a_bad_scorer_is_refused_and_not_recorded(ws, name):
    quiz(ws)
    with pytest.raises(TriageError):
        ws.set_scorer(name, "try")
    assert len(ws.log()) == 1


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed distribution that offers scorers."""
    site = tmp_path / "site"
    (info := site / "team_scorers-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: team-scorers\nVersion: 1.2\n")
    points = "".join(f"{name} = team_scorers:{name}\n" for name in ("overlap", "broken", "endless", "absent"))
    (info / "entry_points.txt").write_text(f"[triage.scorers]\n{points}")
    (site / "team_scorers.py").write_text(
        "def overlap(output, references, choices):\n"
        "    return len(set(output) & set(references[0])) / len(references[0]) if output else None\n"
        "def broken(output, references, choices):\n"
        "    raise KeyError(output)\n"
        "def endless(output, references, choices):\n"
        "    return float('inf')\n"
    )
    monkeypatch.syspath_prepend(site)
    yield site
    sys.modules.pop("team_scorers", None)


def outputs(ws, **options):
    rows = ({"id": case, "run": "one", "output": text} for case, text in {"q1": "abx", "q2": ""}.items())
    ws.import_(jsonl(rows), cases=cases({"q1": "abcd", "q2": "ab"}), **options)


def test_an_installed_scorer_scores_and_rescores(ws, package):
    outputs(ws, scorer="overlap")
    assert [outcome(ws, case, "one") for case in ("q1", "q2")] == [0.5, "unscored"]
    ws.correct("q1", "xa", "checked")
    assert board(ws) == {"one": (1, 1)}


def test_a_release_outlives_the_package_that_scored_it(ws, package):
    outputs(ws)
    ws.set_scorer("overlap", "partial credit")
    assert ws.release("now").manifest["scorers"]["score"]["version"] == "team-scorers 1.2"
    sys.path.remove(str(package))
    reopened = Workspace(ws.path)
    assert board(reopened, revision="r1") == {"one": (0.5, 1)}
    with pytest.raises(TriageError, match="installed"):
        reopened.rank()
    reopened.set_scorer("", "the package is gone")
    assert board(reopened) == {"one": (0, 2)}


@pytest.mark.parametrize(("name", "message"), [("broken", "KeyError"), ("endless", "finite"), ("absent", "loaded")])
def test_a_faulty_scorer_is_named_without_the_text_it_read(ws, package, name, message):
    outputs(ws)
    with pytest.raises(TriageError, match=message) as refusal:
        ws.set_scorer(name, "try")
    assert "abx" not in str(refusal.value)
    assert len(ws.log()) == 1


@pytest.mark.parametrize(
    ("scorer", "reference", "output", "score"),
    [
        ("number", "1200", "7 é " * 2_000 + "so 1,200.", 1),
        ("choice", "B", "Maybe the answer is A. " * 500 + "Answer: B", 1),
        ("choice", "B", "Answer: B\n" + "because " * 2_000, 1),
        ("choice", "B", "B) " + "because " * 2_000, 1),
        ("choice", "B", "because " * 2_000, 0),
        ("normalised", "word " * 2_000, "WORD " * 2_000, 1),
    ],
    ids=range(6),
)
def test_an_answer_at_either_end_of_a_long_output(ws, table, scorer, reference, output, score):
    rows = [["q", '["w", "x", "y"]', reference, output]]
    ws.import_(table("long.csv", "id,choices,reference,output", rows), scorer=scorer)
    assert ws.show("q").results[0].score == score
