import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from triage.demo import SAMPLE_DATA
from triage.errors import TriageError

AWKWARD = '"""\nraise SystemExit("ran")\n$data \\N{ \u2028 é'


def run_exported(folder, **env):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", folder],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | env,
    )
    return done.stdout.splitlines()[-1].rpartition(" in ")[0]


def lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@pytest.fixture
def promoted(ws):
    rows = [
        {"id": "a\"]'", "input": AWKWARD, "reference": AWKWARD, "group": "g", "role": "holdout", "parents": ["doc"]},
        {"id": "b", "input": "pick", "choices": ["one", "two"], "reference": "B", "group": "g", "role": "holdout"},
        {"id": "c", "input": "no answer", "group": "g", "role": "holdout"},
        {"id": "d", "input": "swapped", "choices": ["b", "a"], "reference": "A", "group": "g", "role": "holdout"},
        {"id": "e", "input": "sealed", "reference": "x", "role": "holdout"},
    ]
    Path("cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ws.import_(cases="cases.jsonl")
    ws.promote("b", "must not regress")
    return ws


def test_the_exported_module_runs_and_follows_corrections(promoted, cli):
    Path("mine.py").write_text(
        "def answer(text, choices=None):\n    return {'pick': 'Two', 'swapped': 'B'}.get(text, text)"
    )
    cli("export", "--fixtures", "--to", "checks", "--function", "mine:answer")
    assert run_exported("checks") == "1 failed, 2 passed, 1 skipped"
    promoted.correct("d", "B", "why")
    promoted.correct("c", "no answer", "why")
    with Path("checks/test_fixtures.py").open("a") as module:
        module.write("# mine\n")
    cli("export", "--fixtures", "--to", "checks")
    assert run_exported("checks") == "4 passed"
    assert Path("checks/test_fixtures.py").read_text().endswith("# mine\n")


def test_fixtures_carry_their_lineage_and_keep_up_with_the_log(promoted):
    file, entry = promoted.path / "fixtures.jsonl", promoted.log()[-1]
    first = lines(file)[0]
    assert (first["input"], first["reason"]) == (AWKWARD, "must not regress")
    lineage = {"group": "g", "parents": ["doc"], "was": "holdout", "entry": entry.id, "author": "ada"}
    assert first["lineage"] == lineage | {"time": entry.time}
    promoted.correct("b", "A", "why")
    promoted.quarantine("c", "why")
    promoted.redact(first["case_id"], "why", yes=True)
    assert [(one["case_id"], one["reference"]) for one in lines(file)] == [("b", ["A"]), ("d", ["A"])]


def test_an_export_is_emptied_when_its_last_fixture_goes(promoted):
    promoted.export_fixtures("kept.jsonl")
    promoted.undo()
    assert promoted.export_fixtures("kept.jsonl").cases == len(lines("kept.jsonl")) == 0
    with pytest.raises(TriageError, match="no fixtures"):
        promoted.export_fixtures("other.jsonl")


@pytest.mark.parametrize(
    ("to", "function", "message"),
    [("out.csv", "", "Name a folder"), ("out", "f'); evil()", "module:function"), ("test_mine.py", "", "exists")],
)
def test_bad_requests_write_nothing(promoted, to, function, message):
    Path("test_mine.py").write_text("mine")
    with pytest.raises(TriageError, match=message):
        promoted.export_fixtures(to, function)
    assert {path.name for path in Path().iterdir()} == {".triage", "cases.jsonl", "test_mine.py"}


def test_on_the_demo_a_user_reveals_promotes_runs_the_fixtures_and_replenishes(demo, cli):
    before = cli.json("holdout")["groups"]
    case = cli.json("cases", "--lens", "holdout", "--queue", "failures")["cases"][0]["case_id"]
    cli("reveal", case, "--reason", "why")
    label, size = cli.json("show", case)["reference"], len(demo.group_of(case))
    cli("promote", case, "--reason", "why")
    cli("export", "--fixtures", "--to", "checks")
    Path("router.py").write_text(f"def route(text):\n    return {label!r}")
    assert run_exported("checks", TRIAGE_FUNCTION="router:route") == f"{size} passed"
    assert cli.json("replenish", SAMPLE_DATA / "candidates.csv")["groups"] == 1
    assert (cli.json("holdout")["groups"], cli.json("holdout")["owed"]) == (before, 0)
