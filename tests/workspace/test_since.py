"""Runs in time, and what has changed since a baseline."""

import json
import random
from pathlib import Path

import pytest

from triage import Decision, TriageError, View


def write(path, marks, **columns):
    """One run. Each mark is a pass (1), a failure (0), an error (e) or no result (-)."""
    rows = [
        {"id": f"q{n}", "input": f"question {n}", "output": f"{Path(path).stem} on {n}"}
        | ({"score": None, "error": "timeout"} if mark == "e" else {"score": int(mark)})
        | columns
        for n, mark in enumerate(marks)
        if mark != "-"
    ]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def names(ws):
    return [run.run for run in ws.runs()]


def test_the_counts_and_their_queues_agree_with_counting_by_hand(ws, cli):
    chance = random.Random(3)
    old, new = ("".join(chance.choices("111000e-", k=200)) for _ in range(2))
    ws.import_(write("zeta.jsonl", old))
    ws.import_(write("alpha.jsonl", new))
    kinds = {
        "newly-failing": ("1", "0e"),
        "fixed": ("0e", "1"),
        "still-failing": ("0e", "0e"),
        "first-failing": ("-", "0e"),
        "no-longer-scored": ("10e", "-"),
    }
    found = cli.json("compare")
    assert (found["run"], found["baseline"]) == ("alpha", "zeta")
    for queue, (was, now) in kinds.items():
        expected = {f"q{n}" for n in range(200) if old[n] in was and new[n] in now}
        assert found[queue.replace("-", "_")]["cases"] == len(expected) > 0
        assert {case["case_id"] for case in cli.json("cases", "--queue", queue)["cases"]} == expected
    gaps = [int(b) - int(a) for a, b in zip(old, new, strict=True) if (a + b).isdigit()]
    assert found["gap"] == pytest.approx(sum(gaps) / len(gaps))
    assert "fixed in alpha since zeta" in cli("cases", "--queue", "fixed").stdout


def test_an_output_counts_as_read_only_while_it_stays_the_same(ws):
    ws.import_(write("v1.jsonl", "0001"))
    ws.decide([Decision("confirm", case) for case in ("q0", "q1")])
    Path("v2.jsonl").write_text(Path("v1.jsonl").read_text().replace("v1 on 1", "something else"))
    ws.import_("v2.jsonl")
    still = ws.since().still_failing
    assert (still.cases, still.read) == (3, 1)
    assert ws.queue(View("still-failing")).ids() == ["q1", "q2"]
    assert ws.queue(View("still-failing", reviewed=True)).ids() == ["q1", "q2", "q0"]


def test_the_sources_time_comes_before_the_order_of_imports(ws):
    ws.import_(write("late.jsonl", "10", timestamp="2025-03-02T01:00:00+00:00"))
    ws.import_(write("early.jsonl", "11", timestamp="2025-03-02T08:00:00+09:00"))
    assert names(ws) == ["early", "late"]
    assert ws.since().newly_failing.cases == 1


def test_one_table_orders_its_runs_by_their_dates(ws, table):
    days = {"b": "2025-01-03", "c": "2025-01-01", "a": "2025-01-02"}
    ws.import_(table("r.csv", "id,run,score,date", [[q, run, 1, day] for run, day in days.items() for q in "xy"]))
    assert names(ws) == ["c", "a", "b"]


def test_the_dates_of_cases_are_not_the_time_of_a_run(ws, table):
    ws.import_(table("one.csv", "id,score,date", [["x", 1, "2020-06-01"], ["y", 1, "2021-01-01"]]))
    ws.import_(table("two.csv", "id,score,date", [["w", 1, "2019-01-01"], ["x", 1, "2020-06-01"]]))
    assert names(ws) == ["one", "two"]


def test_numbered_runs_of_one_import_go_by_their_numbers(ws):
    for name in ("v10", "v2", "v9"):
        write(f"runs/{name}.jsonl", "10")
    ws.import_("runs")
    assert names(ws) == ["v2", "v9", "v10"]


def test_models_in_one_table_have_no_history(demo):
    assert not demo.since().in_sequence
    assert demo.cases(limit=1)[0].history == []


def test_a_pinned_baseline_follows_renames_and_can_be_undone(ws, cli):
    for name, marks in {"v1": "11", "v2": "10", "v3": "00"}.items():
        ws.import_(write(f"{name}.jsonl", marks))
    with pytest.raises(TriageError, match="No run came before v1"):
        ws.since("v1")
    cli("runs", "pin", "v1")
    cli("undo")
    assert ws.since().baseline == "v2"
    cli("redo")
    ws.rename_run("v1", "live")
    ws.change_runs("archive", ["live"])
    found = ws.since()
    assert (found.baseline, found.pinned, found.newly_failing.cases) == ("live", True, 2)
    assert len(ws.queue(View("newly-failing"))) == 2
    assert cli.json("compare", "v3", "--since", "v2")["newly_failing"]["cases"] == 1
    cli("runs", "unpin")
    assert ws.since().baseline == "v2"


def test_a_case_that_keeps_turning_is_flaky_and_one_that_was_fixed_is_not(ws, cli):
    for number, marks in enumerate(["111", "001", "111", "010"], 1):
        ws.import_(write(f"v{number}.jsonl", marks))
    assert [case.flaky for case in ws.cases()] == [True, False, False]
    assert "v1 ✓✗✓✗ v4  flaky" in cli("show", "q0").stdout
    assert ws.since().newly_failing.flaky == 1


def test_the_chart_marks_where_the_dataset_or_the_metric_changed(ws, cli, table):
    ws.import_(write("v1.jsonl", "110"))
    ws.import_(write("v2.jsonl", "100"))
    ws.import_(write("v3.jsonl", "1101"))
    ws.import_(table("v4.csv", "id,correct", [[f"q{n}", n % 2] for n in range(4)]))
    assert [point.changed for point in ws.since().scores] == [[], [], ["dataset"], ["metric"]]
    assert "dataset changed at v3; metric changed at v4" in cli("compare").stdout


def test_a_few_missing_results_are_no_change_of_dataset(ws, table):
    nights = [range(100), range(2, 100), range(98), range(100), range(101), range(80)]
    for night, cases in enumerate(nights, 1):
        ws.import_(table(f"v{night}.csv", "id,correct", [[f"q{n}", int(n % 7 > night)] for n in cases]), yes=True)
    assert [point.run for point in ws.since().scores if point.changed] == ["v5", "v6"]


def test_a_drop_that_has_not_been_made_up_is_named_on_later_nights(ws, cli, table):
    for night, passes in enumerate([90, 90, 60, 60, 60, 90], 1):
        ws.import_(table(f"v{night}.csv", "id,correct", [[f"q{n}", int(n < passes)] for n in range(100)]), yes=True)
    named = {run: ws.since(run).earlier_drop for run in ("v2", "v3", "v4", "v5", "v6")}
    later = {run: f"{run} is worse than v2, since a drop at v3." for run in ("v4", "v5")}
    assert named == {"v2": "", "v3": "", "v6": ""} | later
    assert later["v5"] in cli("compare", "v5").stdout
    ws.change_runs("archive", ["v5"])
    assert ws.since("v5", "v4").earlier_drop == later["v5"]


def test_a_folder_that_is_imported_again_gives_only_its_new_files(ws):
    write("runs/v1.jsonl", "11")
    ws.import_("runs")
    write("runs/v2.jsonl", "10")
    assert [path.name for path in ws.new_files([Path("runs")])] == ["v2.jsonl"]
    assert ws.import_("runs").runs == ["v2"]
    assert ws.import_("runs").repeat
    write("runs/v2.jsonl", "00")
    ws.import_("runs")
    assert [name.partition("@")[0] for name in names(ws)] == ["v1", "v2", "v2"]
    assert ws.since().baseline == "v2"


def promptfoo_log(path, time, passes):
    results = [
        {
            "testIdx": n,
            "promptIdx": 0,
            "provider": {"id": "echo"},
            "prompt": {"raw": f"question {n}", "label": "{{q}}"},
            "vars": {"q": f"question {n}"},
            "testCase": {"vars": {"q": f"question {n}"}},
            "response": {"output": f"{time} {n}"},
            "success": passed,
            "score": int(passed),
            "gradingResult": {"pass": passed, "score": int(passed), "reason": ""},
        }
        for n, passed in enumerate(passes)
    ]
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(
        json.dumps({"evalId": time, "results": {"version": 3, "timestamp": time, "results": results}})
    )


def test_a_model_that_runs_again_is_another_run_and_a_log_that_grew_is_the_same(ws):
    promptfoo_log("logs/a.json", "2025-05-01T10:00:00.000Z", [True, True])
    promptfoo_log("logs/empty.json", "2025-05-01T11:00:00.000Z", [])
    ws.import_("logs")
    assert ws.new_files([Path("logs")]) == []
    promptfoo_log("logs/b.json", "2025-05-02T10:00:00.000Z", [False])
    ws.import_("logs")
    promptfoo_log("logs/b.json", "2025-05-02T10:00:00.000Z", [False, False])
    ws.import_("logs")
    assert [(run.run, run.cases) for run in ws.runs()] == [("echo", 2), ("echo@2025-05-02T1000", 2)]
    assert ws.since().newly_failing.cases == 2


def test_a_folder_still_opens_when_its_new_files_hold_no_results_or_its_old_ones_are_gone(ws):
    promptfoo_log("logs/a.json", "2025-05-01T10:00:00.000Z", [True])
    ws.import_("logs")
    promptfoo_log("logs/b.json", "2025-05-02T10:00:00.000Z", [])
    assert ws.import_("logs").repeat
    promptfoo_log("logs/b.json", "2025-05-02T10:00:00.000Z", [False])
    ws.import_("logs")
    Path("logs/a.json").unlink()
    assert ws.import_("logs").repeat
    assert len(ws.runs()) == 2
