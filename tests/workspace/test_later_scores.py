"""A judge's scores, imported after the outputs that they are for."""

import json
from pathlib import Path

import pytest

from triage import TriageError


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def outputs(run, **columns):
    rows = [{"id": f"q{n}", "input": f"ask {n}", "output": f"say {n}", "latency_ms": 10 + n} for n in range(4)]
    return write(f"{run}.jsonl", [row | columns for row in rows])


def judged(path, run, marks, **columns):
    rows = [{"id": f"q{n}", "run": run, "judge_score": int(mark)} | columns for n, mark in enumerate(marks)]
    return write(path, rows[::-1])


def results(ws):
    return [(result.output, result.score) for case in ws.cases() for result in case.results]


def test_scores_join_their_outputs_and_grades_stay_through_a_second_judge(ws):
    ws.import_(outputs("v1"))
    ws.grade(["q0"], "fail", run="v1")
    report = ws.import_(judged("judge.jsonl", "v1", "110"))
    assert [note for note in report.notes if "score" in note] == [
        "Adds scores to v1 (3 cases). The outputs stay, with their grades, notes and tags."
    ]
    first = [("say 0", 0), ("say 1", 1), ("say 2", 0), ("say 3", None)]
    assert results(ws) == first
    assert ws.import_("v1.jsonl").repeat

    again = judged("again.jsonl", "v1", "1011", error="the judge was slow")
    with pytest.raises(TriageError, match="--replace"):
        ws.import_(again)
    report = ws.import_(again, replace=True)
    assert results(ws) == [("say 0", 0), ("say 1", 0), ("say 2", 1), ("say 3", 1)]
    assert ws.rank(metric="latency_ms").runs[0].score == 11.5
    ws.undo(report.id)
    assert results(ws) == first


def test_grades_stay_when_the_first_judge_comes_with_the_outputs(ws):
    ws.import_(outputs("v1"))
    ws.grade(["q0"], "fail", run="v1")
    ws.import_(outputs("v1", judge_score=1), replace=True)
    assert [score for _, score in results(ws)] == [0, 1, 1, 1]


def test_scores_pair_with_repeats_by_name_and_unscored_repeats_stay(ws):
    ws.import_(write("v1.jsonl", [{"id": case, "trial": n, "output": f"{case}{n}"} for case in "ab" for n in range(3)]))
    with pytest.raises(TriageError, match="several outputs"):
        ws.import_(write("vague.jsonl", [{"id": "a", "score": 1}]), run="v1")
    ws.import_(write("judge.jsonl", [{"id": "b", "trial": n, "score": n // 2} for n in (2, 0)]), run="v1")
    found = {one.output: one.score for case in ws.cases() for one in case.results[0].repeats}
    assert found == dict.fromkeys(["a0", "a1", "a2", "b1"]) | {"b0": 0, "b2": 1}


def marks(ws):
    return {one.run: one.changed for one in ws.since().scores if one.changed}


def test_the_chart_marks_where_one_run_was_judged_again(ws):
    for run in ("v1", "v2"):
        ws.import_(outputs(run, output=run))
        ws.import_(judged(f"judge_{run}.jsonl", run, "1100"))
    assert not marks(ws)
    ws.import_(judged("again_v2.jsonl", "v2", "1110"), replace=True)
    ws.import_(outputs("v3", output="v3", judge_score=1))
    assert marks(ws) == {"v2": ["judge"]}
    ws.import_(judged("again_v1.jsonl", "v1", "1110"), replace=True)
    assert not marks(ws)


def test_the_chart_marks_equal_outputs_that_score_lower_and_not_a_judge_that_wavers(ws):
    for run, scores in {"v1": "1" * 12 + "0" * 4, "v2": "0" * 2 + "1" * 12 + "0" * 2, "v3": "0" * 14 + "10"}.items():
        rows = [{"id": f"q{n}", "output": f"say {n}", "score": int(score)} for n, score in enumerate(scores)]
        ws.import_(write(f"{run}.jsonl", rows))
    assert marks(ws) == {"v3": ["judge"]}


def test_outputs_and_their_scores_join_in_one_import(ws):
    report = ws.import_(outputs("v1"), judged("judge.jsonl", "v1", "101", latency_ms=900))
    assert report.results == 4
    assert results(ws) == [("say 0", 1), ("say 1", 0), ("say 2", 1), ("say 3", None)]
    assert ws.rank(metric="latency_ms").runs[0].score == 11.5
    with pytest.raises(TriageError, match="twice"):
        ws.import_(outputs("v2", judge_score=1), judged("other.jsonl", "v2", "101"))


@pytest.mark.parametrize("with_rerun", [False, True])
def test_scores_that_come_in_a_folder_with_other_outputs_join_their_own(ws, with_rerun):
    def said(path, run, word):
        write(f"runs/{path}.jsonl", [{"id": f"q{n}", "run": run, "output": f"{word} {n}"} for n in range(2)])

    Path("runs").mkdir()
    said("a", "v0", "old")
    said("b", "v1", "say")
    ws.import_("runs")
    judged("runs/c.jsonl", "v1", "10")
    said("d", "v0" if with_rerun else "v2", "new")
    ws.import_("runs")
    found = {one.run[:3]: (one.output, one.score) for one in ws.show("q0").results}
    assert found == {"v0": ("old 0", None), "v1": ("say 0", 1), "v0@" if with_rerun else "v2": ("new 0", None)}
