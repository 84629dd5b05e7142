"""An agent's transcripts with a judge's verdicts, and no references."""

import csv
import json
from pathlib import Path

import pytest

from triage import View
from triage.views.answers import Look
from triage.views.boards import pair_titles
from triage.views.case import case_lines
from triage.views.report import as_markdown


def record(case, reply, passed, **more):
    talk = [{"role": "user", "content": f"Cancel order {case}"}, {"role": "assistant", "content": reply}]
    return {"id": f"t{case}", "messages": talk, "score": passed, "judge_reason": f"Judged {reply}"} | more


def imported(ws, **runs):
    for run, rows in runs.items():
        Path(f"{run}.jsonl").write_text("\n".join(map(json.dumps, rows)))
        ws.import_(f"{run}.jsonl")


@pytest.fixture
def agents(ws):
    failures = {"agent_v1": (0,), "agent_v2": (0,), "agent_v3": (1, 2)}
    for run, failed in failures.items():
        imported(ws, **{run: [record(n, "No" if n in failed else "Done", int(n not in failed)) for n in range(6)]})
    return ws


@pytest.mark.parametrize(("task", "given"), [("Cancel order {}", "Cancel order 1"), ("cancelling", None)])
def test_a_task_that_repeats_the_opening_is_the_input(ws, task, given):
    imported(ws, v1=[record(n, "Done", 1, task=task.format(n)) for n in range(3)])
    case = ws.show("t1")
    assert (case.input, "task" in case.fields) == (given, not given)


def test_a_lone_runs_final_answer_is_its_output_and_no_field(ws):
    imported(ws, v1=[record(n, f"Done {n}", 1, final_answer=f"Done {n}") for n in range(3)])
    case = ws.show("t1")
    assert (case.results[0].output, "final_answer" in case.fields) == ("Done 1", False)


def test_a_report_has_what_was_asked_and_the_judges_reason(agents):
    text = as_markdown(agents.report())
    assert "Cancel order 1" in text and "Judged No" in text


def test_a_queues_table_has_the_judges_reason(agents):
    agents.export("failures.csv", queue="failures", runs=("agent_v3",))
    assert [row["judge_reason"] for row in csv.DictReader(Path("failures.csv").read_text().splitlines())] == [
        "Judged No"
    ] * 2


def test_no_failed_output_is_offered_as_a_reference(agents):
    assert agents.resume().view.queue == "failures"
    assert {case.suggestion for case in agents.queue(View("suspects")).page(0, 6)} == {""}


@pytest.mark.parametrize("run", ["agent_v3", "v3"])
def test_grades_name_their_runs_in_any_column(agents, table, run):
    agents.import_grades("human", table("grades.csv", "id,version,by,human", [["t0", run, "me", "fail"]]))
    assert [one.run for one in agents.show("t0").results if one.review.grade == 0] == ["agent_v3"]


@pytest.mark.parametrize(("marks", "shown"), [((0, 1, 1), "✓ reply 1"), ((1, 0, 0), "✗ reply 1")])
def test_the_text_beside_a_mark_is_of_a_repeat_that_has_it(ws, marks, shown):
    imported(ws, v1=[{"id": "t", "repeat": n, "output": f"reply {n}", "score": mark} for n, mark in enumerate(marks)])
    assert any(shown in line.plain for line in case_lines(ws.show("t"), 80, Look()))


def test_the_boards_title_says_why_a_better_score_stands_lower(ws):
    crashed = [record(n, "Done", 1) if n > 1 else record(n, "", None, error="timeout") for n in range(40)]
    imported(ws, steady=[record(n, "Done", int(n > 0)) for n in range(40)], crashing=crashed)
    assert 'ordered "at worst"' in pair_titles(ws.rank(), None, 80).plain
