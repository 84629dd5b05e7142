import csv
import hashlib
import json

import duckdb
import pytest

from tests.workspace.lifecycle import LABELS, board, cases, jsonl, judged, override, quiz, results
from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision


def test_a_release_gives_the_same_numbers_whatever_follows(ws, cli):
    quiz(ws).import_(judged({"q1": 1, "q2": 0, "q3": 1}))
    ws.correct(["q1", "q3"], "B", "checked")
    override(ws, "q3", "judge", "0.25")
    ws.quarantine("q4", "unclear")
    cli("lens", "add", "heavy", "--weight", "case_id=q1:5", "-r", "matters")
    made, earlier = ws.release("first"), ws.log()[:-1]

    def numbers(revision):
        ranks = (Workspace(ws.path).rank(revision=revision, lens=lens) for lens in ("overall", "heavy"))
        return [ranking.runs for ranking in ranks]

    frozen = numbers("draft")
    assert board(ws, revision="r1") == {"birch": (2, 3), "atlas": (1, 3), "judge": (0.25, 2)}
    ws.import_(results({"atlas": "DDDD", "cedar": "ABCD"}), replace=True)
    ws.import_(cases=cases({"q1": "D", "q2": "A", "q7": "A"}, input={"q2": "other words"}), update=True)
    ws.set_scorer("contains", "looser")
    ws.rename_run("birch", "beech")
    ws.change_runs("remove", ["judge"])
    ws.set_policy({"inclusion": "case_id=q1"})
    assert numbers("r1") == frozen
    for entry in reversed(earlier):
        ws.undo(entry.id)
    assert numbers("r1") == numbers(made.hash[:8]) == frozen
    assert ws.verify().ok


def test_the_hash_of_the_records_ignores_order_and_format_and_nothing_else(tmp_path):
    rows = [
        {"case_id": f"q{number}", "input": f'Say "é{number}",\nplease', "reference": "1.50", "group": "g", "year": year}
        for number, year in enumerate([2020, 2021, 2022])
    ]

    def hashed(file):
        ws = Workspace(tmp_path / f"{file.name}.triage")
        ws.import_(judged({row["case_id"]: 1 for row in rows}), cases=file)
        manifest = ws.release("now").manifest
        return manifest["records"]["sha256"], manifest["groups"]["sha256"]

    with (tmp_path / "cases.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0])[::-1], delimiter=";")
        writer.writeheader()
        writer.writerows(rows[::-1])
    source = jsonl(rows)
    duckdb.sql(f"FROM '{source}' ORDER BY year % 2").write_parquet("cases.parquet")
    assert hashed(source) == hashed(tmp_path / "cases.csv") == hashed(tmp_path / "cases.parquet")
    edits = [{}, {"input": "other"}, {"reference": "1.5"}, {"year": 1999}, {"group": "h"}]
    assert len({hashed(jsonl([rows[0] | edit, *rows[1:]]))[0] for edit in edits}) == len(edits)


def test_the_manifest_names_its_sources_and_what_changed(ws, cli):
    files = results(), cases()
    ws.import_(files[0], cases=files[1])
    heads = list(ws.version())
    first = ws.release("first")
    manifest = json.loads((ws.path / "releases" / first.hash / "manifest.json").read_text())
    assert {one["name"]: one["sha256"] for one in manifest["sources"]} == {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files
    }
    assert (manifest["release"], manifest["reason"], manifest["heads"]) == ("r1", "first", heads)
    steps = [
        (lambda: ws.issue("q1", "a doubt"), []),
        (lambda: ws.correct("q1", "B", "checked"), ["records"]),
        (lambda: ws.quarantine("q2", "unclear"), ["records", "inclusion"]),
        (lambda: override(ws, "q4", "atlas", "pass"), ["overrides"]),
        (lambda: ws.set_scorer("normalised", "looser"), ["scorers"]),
        (lambda: ws.set_policy({"label-policy": "v2"}), ["label_policy"]),
        (lambda: ws.decide([Decision("link", "q3", "q4")]), ["groups"]),
        (lambda: ws.import_(results({"cedar": "ABCD"})), ["sources"]),
        (lambda: cli("lens", "add", "one", "--where", "case_id=q1", "-r", "narrow"), ["lenses"]),
    ]
    for step, changed in steps:
        step()
        assert ws.release("next").changed == changed
    assert ws.revisions() == ["original", *(f"r{number}" for number in range(1, 11)), "draft"]


def test_a_split_is_stated_and_leaves_an_earlier_release_alone(ws, cli):
    labels = {f"q{number}": "A" for number in range(40)}
    risk = {case: "high" if number % 4 else "low" for number, case in enumerate(labels)}
    ws.import_(results({"atlas": "BAAB" * 10}, labels), cases=cases(labels, risk=risk))
    cli("lens", "add", "risky", "--weight", "risk=high:3", "-r", "matters")
    ws.release("whole")
    ws.split(0.5, "hold some", "pepper")
    assert ws.rank(revision="r1", lens="risky").runs[0].score == pytest.approx(60 / 100)
    (run,) = ws.diff("r1", lens="risky").runs
    assert (run.added, run.other) == (pytest.approx(run.after - 0.6), 0)
    second = ws.release("split")
    assert ("split" in second.changed, second.manifest["split"][0]["salt"]) == (True, "pepper")


def test_a_release_needs_a_reason_and_a_revision_must_exist(ws):
    with pytest.raises(TriageError, match="reason"):
        quiz(ws).release(" ")
    with pytest.raises(TriageError, match="no revision 'r1'"):
        ws.rank(revision="r1")


def test_the_datasheet_is_a_dataset_card_frozen_with_its_release(tmp_path):
    ws = Workspace(tmp_path / 'qa: "v1" 🙂')
    labels = LABELS | {f"x{number}": "A" for number in range(9)}
    topics = dict.fromkeys(labels, "a|<b>") | {"q2": "a private remark"}
    ws.import_(results(), cases=cases(labels, topic=topics))
    ws.quarantine("q1", "unclear")
    ws.describe({"motivation": "Routing.", "use": "Choosing a model."})
    made = ws.release("first")
    ws.describe({"motivation": "Something else."})
    ws.undo(next(one.id for one in ws.log() if one.kind == "quarantine"))

    card = (ws.path / "releases" / made.hash / "DATASHEET.md").read_text(encoding="utf-8")
    assert card.startswith('---\npretty_name: "qa: \\"v1\\" 🙂"\nsize_categories:\n- n<1K\n')
    for part in ("| diagnostic | 12 | 12 |", "left out: 1.", "| a\\|&lt;b&gt; | 11 |", "Routing.", "Choosing a model."):
        assert part in card
    assert "private remark" not in card
    assert ws.datasheet("r1") == card
    assert "Something else." in ws.datasheet()
    assert "| diagnostic | 13 | 13 |" in ws.datasheet()


def test_the_datasheet_command_edits_and_prints(ws, cli):
    quiz(ws)
    cli("datasheet", "--collection", "From tickets.")
    assert "## Collection process\n\nFrom tickets." in cli("datasheet").stdout
    assert "terminal" in cli("datasheet", "--edit", code=2).output
