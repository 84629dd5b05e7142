"""Grades, tags, notes and marks belong to outputs."""

import shutil
from pathlib import Path

import pytest

from tests.workspace.lifecycle import jsonl
from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision, View

REVIEW = Path(__file__).parents[1] / "fixtures" / "review"


def run(ws, name, outputs, score=0, **options):
    """Import one run. `outputs` are by case; `score` may be None."""
    scored = {} if score is None else {"score": score}
    rows = [
        {"id": case, "run": name, "input": f"Ask {case}", "output": text} | scored for case, text in outputs.items()
    ]
    return ws.import_(jsonl(rows), **options)


def scores(ws, **scope):
    return {one.run: None if one.score is None else round(one.score, 4) for one in ws.rank(**scope).runs}


def ids(ws, queue, *runs, **view):
    return ws.queue(View(queue, runs, **view)).ids()


def review(ws, case, name):
    return next(result.review for result in ws.show(case).results if result.run == name)


def test_unscored_outputs_import_and_are_ranked_by_their_grades(ws, cli):
    assert "wait for your grades" in cli("import", REVIEW / "unscored.jsonl").output
    assert ws.resume().view.queue == "ungraded" and scores(ws) == {"unscored": None}
    cli("grade", "q0", "q1", "q2", "--run", "unscored", "--as", "pass")
    cli("grade", "q3", "--as", "fail")
    for metric in ("score", "grade"):
        (standing,) = cli.json("rank", "--metric", metric)["runs"]
        assert (standing["score"], standing["graded"]) == (0.75, 4)
    assert ids(ws, "ungraded") == ["q4", "q5"] and ws.queue(View("ungraded")).reviewed == 4
    assert ids(ws, "failures") == ids(ws, "all", where="grade=fail") == ids(ws, "graded")[:1] == ["q3"]
    counts = {"results": 6, "graded": 4, "passed": 3, "failed": 1, "repeats_passed": 3, "repeats_failed": 1}
    assert cli.json("grade")["runs"] == [{"run": "unscored", **counts}]
    for words in (["conflicts"], ["report"], ["slices"], ["tags"], ["metric"], ["release", "-r", "why"], ["verify"]):
        cli(*words)
    assert scores(ws, revision="r1") == scores(ws, revision="r1", metric="grade") == {"unscored": 0.75}
    assert scores(ws, revision="original") == {"unscored": None}


def test_a_verdict_and_a_tag_do_not_cover_a_later_failure(ws, cli):
    ws.import_(REVIEW / "v1.jsonl", REVIEW / "v2.jsonl")
    cli("confirm", "t1")
    cli("tag", "gave-up", "t1")
    assert ids(ws, "failures") == ids(ws, "regressions", "v1", "v2") == []
    ws.import_(REVIEW / "v3.jsonl", REVIEW / "v4.jsonl")
    assert ids(ws, "failures", "v4") == ids(ws, "regressions", "v3", "v4") == ids(ws, "failures") == ["t1"]
    assert ids(ws, "failures", "v2") == []
    tags = ws.tags()
    assert tags.tags[0].failures == {"v1": 0, "v2": 1, "v3": 0, "v4": 0} and tags.untagged["v4"] == 1
    assert (review(ws, "t1", "v4").tags, review(ws, "t1", "v4").read) == ([], False)
    assert (review(ws, "t1", "v2").tags, review(ws, "t1", "v2").read) == (["gave-up"], True)

    ws.import_(REVIEW / "v2.jsonl", run="v5")  # the same failure as v2's
    assert ids(ws, "failures", "v5") == [] and ids(ws, "all", where="v5.tag=gave-up") == ["t1"]
    assert ids(ws, "all", where="v4.tag=gave-up") == []
    ws.decide([Decision("read", "t1", run="v4")])
    assert ids(ws, "failures") == []
    assert ws.decide([Decision("tag", "t1", "gave-up")]).id and ws.tags().untagged["v4"] == 0


def test_a_grade_survives_a_new_judge_and_a_rename(ws):
    ws.import_(REVIEW / "judge1.jsonl", run="bot")
    ws.grade(["q0", "q1"], "fail")
    ws.import_(REVIEW / "judge2.jsonl", run="bot", replace=True)
    ws.rename_run("bot", "agent")
    assert scores(ws) == {"agent": round(4 / 6, 4)}


def test_replacing_results_with_the_same_ones_keeps_overrides(ws, cli):
    rows = [{"id": f"q{n}", "output": f"text {n}", "score": int(n >= 20)} for n in range(101)]
    ws.import_(jsonl(rows[:100]), run="a")
    cli("correct", *(f"q{n}" for n in range(10)), "--run", "a", "--score", "pass", "-r", "judge wrong")
    ws.import_(jsonl(rows), run="a", replace=True)
    assert scores(ws) == {"a": round(91 / 101, 4)} and "10 graded" in cli("rank").output


def test_a_grade_reaches_equal_outputs_on_its_case_and_no_others(ws):
    run(ws, "a", {"q1": "yes", "q2": "yes"})
    run(ws, "b", {"q1": "yes", "q2": "yes"})
    run(ws, "c", {"q1": "Yes", "q2": "yes"})
    ws.grade("q1", True, run="a")
    assert scores(ws) == {"a": 0.5, "b": 0.5, "c": 0}
    replaced = run(ws, "a", {"q1": "no"}, replace=True)
    assert scores(ws) == {"a": 0, "b": 0.5, "c": 0}
    ws.grade("q1", 0.5, run="a")
    ws.undo(replaced.id)
    run(ws, "d", {"q1": "no", "q2": "no"})
    assert scores(ws) == scores(Workspace(ws.path)) == {"a": 0.5, "b": 0.5, "c": 0, "d": 0.25}
    ws.change_runs("remove", ["a"])
    assert scores(ws) == {"b": 0.5, "c": 0, "d": 0.25}


def test_results_without_text_share_no_grade(ws, table):
    ws.import_(table("r.csv", "id,run,score", [("q1", "a", 0), ("q1", "b", 0)]))
    ws.grade("q1", "pass", run="a")
    assert scores(ws) == {"a": 1, "b": 0}


def test_a_result_without_text_keeps_its_grade_until_it_changes(ws, table):
    ws.import_(table("r.csv", "id,run,score,latency", [("q1", "a", 0, 5), ("q2", "a", 0, 5), ("q3", "a", 0, 5)]))
    ws.grade(["q1", "q2"], "pass", run="a")
    again = table("s.csv", "id,run,score,latency", [("q1", "a", 0, 5), ("q2", "a", 0, 7), ("q4", "a", 0, 5)])
    ws.import_(again, replace=True)
    assert scores(ws) == {"a": 1 / 4}


def test_a_result_without_text_keeps_its_grade_when_its_file_is_read_another_way(ws, table):
    results = table("r.csv", "id,run,score,f1", [("q1", "a", 0, 0.5), ("q2", "a", 0, 0.5)])
    ws.import_(results)
    ws.grade("q1", "pass", run="a")
    ws.import_(results, mapping={"ignore": "f1"}, replace=True)
    assert scores(ws) == {"a": 1 / 2}


def test_the_same_letter_among_reordered_choices_is_another_output(ws):
    for name, choices in (("a", ["cat", "dog"]), ("b", ["dog", "cat"]), ("c", ["cat", "dog"])):
        ws.import_(jsonl([{"id": "q", "run": name, "input": "Pet?", "choices": choices, "output": "A", "score": 0}]))
    ws.grade("q", "pass", run="a")
    assert scores(ws) == {"a": 1, "b": 0, "c": 1}


def test_an_answer_to_a_reworded_case_is_another_output(ws):
    run(ws, "a", {"q1": "yes", "q2": "yes"})
    ws.grade("q1", "pass")
    ws.decide([Decision("tag", "q1", "terse", run="a")])
    cases = [{"id": "q1", "input": "Ask something else"}, {"id": "q2", "input": "Ask q2"}]
    ws.import_(cases=jsonl(cases), update=True, yes=True)
    ws.import_(jsonl([case | {"run": "b", "output": "yes", "score": 0} for case in cases]))
    assert [
        (one.run, one.state, one.review.tags) for one in sorted(ws.show("q1").results, key=lambda one: one.run)
    ] == [
        ("a", "stale", ["terse"]),
        ("b", "scored", []),
    ]
    assert scores(ws)["b"] == 0


def trials(ws, score=lambda trial: int(trial == 0)):
    def chat(text):
        return [{"role": "user", "content": "Go"}, {"role": "assistant", "content": text}]

    rows = [
        {"id": "t", "run": "a", "trial": trial, "output": "done", "transcript": chat(text)}
        | ({"score": score(trial)} if score else {})
        for trial, text in enumerate(["good", "bad", "worse", "bad"])
    ]
    ws.import_(jsonl(rows))


def test_each_repeat_is_its_own_output_with_its_transcript(ws, cli):
    trials(ws)
    cli("grade", "t", "--repeat", "1", "--as", "pass")
    assert scores(ws) == {"a": 0.75} and scores(ws, metric="grade") == {"a": 1}
    assert [one.review.grade for one in ws.show("t").results[0].repeats] == [None, 1, None, 1]
    assert scores(ws, metric="pass^2") == {"a": 0.5} and ids(ws, "ungraded") == ["t"]
    assert "no repeat '7'" in cli("grade", "t", "--repeat", "7", "--as", "pass", code=2).output
    ws.grade("t", "fail")
    assert scores(ws) == {"a": 0} and ids(ws, "ungraded") == []


def test_repeats_without_a_grade_or_a_score_stay_unknown(ws):
    trials(ws, score=None)
    ws.grade("t", "pass", repeat="0")
    (standing,) = ws.rank().runs
    assert (standing.score, standing.worst, standing.coverage) == (1, 0.25, 0.25)


def test_the_other_repeats_of_a_graded_result_are_rescored(ws):
    outputs = ["cat", "dog", "eel", "fox"]
    ws.import_(
        jsonl([{"id": "q", "run": "a", "trial": n, "output": out, "reference": "cat"} for n, out in enumerate(outputs)])
    )
    ws.correct("q", "dog", "why", yes=True)
    ws.grade("q", "pass", repeat="0")
    assert scores(ws) == {"a": 0.5}


def test_pass_and_fail_follow_the_range_of_a_later_judge(ws):
    outputs = {"q1": "a", "q2": "b", "q3": "c"}
    run(ws, "a", outputs, score=None)
    ws.grade("q1", "pass")
    ws.grade("q2", "fail")
    with pytest.raises(TriageError, match="--range"):
        ws.grade("q3", 4)
    ws.import_(
        jsonl(
            [{"id": case, "run": "a", "output": out, "rating": n} for n, (case, out) in enumerate(outputs.items(), 2)]
        ),
        replace=True,
    )
    assert scores(ws) == {"a": round((4 + 0 + 4) / 3, 4)}  # with no range, the best score seen and 0
    ws.set_metric("rating", "the judge's scale", range=(1, 5))
    assert scores(ws) == {"a": round((5 + 1 + 4) / 3, 4)}


def test_two_reviewers_agreement_and_their_queues(ws):
    cases = [f"q{n}" for n in range(10)]
    run(ws, "a", {case: case for case in cases})
    bo = Workspace(ws.path, author="bo")
    ws.grade(cases[:6], "pass")
    ws.grade(cases[6:], "fail")
    assert ids(bo, "second-opinion") == cases and ids(ws, "second-opinion") == []
    bo.grade(cases[:4] + cases[9:], "pass")
    bo.grade(cases[4:9], "fail")
    grading = ws.grading()
    (pair,) = grading.agreements
    # They agree on 7, and would on 0.6 * 0.5 + 0.4 * 0.5 by chance.
    assert (pair.authors, pair.outputs, pair.agreement, pair.kappa) == (("ada", "bo"), 10, 0.7, pytest.approx(0.4))
    assert grading.disagreements == 3 and ids(bo, "second-opinion") == [] and scores(ws) == {"a": 0.5}
    assert {case.case_id: case.why for case in ws.cases("grade-disagreements")} == {
        "q4": "ada gave 1, bo gave 0",
        "q5": "ada gave 1, bo gave 0",
        "q9": "ada gave 0, bo gave 1",
    }
    assert [(one.author, one.passed) for one in review(ws, "q4", "a").grades] == [("ada", True), ("bo", False)]
    ws.grade("q4", "fail")
    assert ids(ws, "grade-disagreements") == ["q5", "q9"]


def test_clones_that_grade_one_output_differently_disagree_and_hold_no_case_out(ws, tmp_path):
    run(ws, "a", {"q1": "x", "q2": "y"})
    clone = Workspace(shutil.copytree(ws.path, tmp_path / "clone" / ".triage"), author="bo")
    ws.grade("q1", "pass")
    clone.grade("q1", "fail")
    with (ws.path / "decisions.jsonl").open("a") as log:
        log.write((clone.path / "decisions.jsonl").read_text().splitlines(keepends=True)[-1])
    assert ids(ws, "grade-disagreements") == ["q1"] and ws.issues() == [] and ws.rank().runs[0].cases == 2


def test_tags_and_notes_on_an_output_reach_equal_ones_and_come_off_through_any(ws):
    for name, output in (("a", "sorry"), ("b", "sorry"), ("c", "no")):
        run(ws, name, {"q1": output})
    ws.decide([Decision("tag", "q1", "refusal", run="a"), Decision("note", "q1", reason="Too polite", run="a")])
    assert [review(ws, "q1", name).notes for name in "abc"] == [["Too polite"], ["Too polite"], []]
    assert [(note.run, note.runs) for note in ws.notes("polite")] == [("a", ["a", "b"])] and ws.notes(run="c") == []
    assert ws.tags().tags[0].failures == {"a": 1, "b": 1, "c": 0}
    assert not ws.decide([Decision("untag", "q1", "refusal", run="c")]).id
    ws.decide([Decision("untag", "q1", "refusal", run="b")])
    assert ws.tags().tags == []


def test_a_table_of_grades_is_one_entry_in_which_each_run_keeps_its_own(ws, cli, table):
    for name in "abc":
        run(ws, name, {"q1": "same"})
    cli("apply", table("g.csv", "case_id,action,run,value", [("q1", "grade", "a", "pass"), ("q1", "grade", "b", 0.5)]))
    assert scores(ws) == {"a": 1, "b": 0.5, "c": 0.5}
    assert ws.diff("original").runs[0].labels == 1
    ws.undo()
    assert scores(ws) == dict.fromkeys("abc", 0)


def test_a_grade_is_refused_if_results_were_replaced_since_they_were_read(ws):
    run(ws, "a", {"q1": "x"})
    seen = {"q1": ws.show("q1").version}
    run(ws, "a", {"q1": "y"}, replace=True)
    with pytest.raises(TriageError, match="replaced"):
        ws.decide([Decision("grade", "q1", "pass")], seen=seen)


def test_redaction_moves_no_grade_and_the_log_tells_nothing_of_the_output(ws):
    for name, output in (("a", "a secret"), ("b", "a secret"), ("c", "another")):
        run(ws, name, {"q1": output, "q2": "fine"})
    graded = ws.grade("q1", "pass", run="a")
    assert list(ws.log()[-1].event["changes"]) == [
        {"action": "grade", "case": "q1", "run": ws.log()[0].event["runs"][0]["key"], "name": "score"}
        | {"score": 1.0, "passed": True}
    ]
    ws.release("before")
    ws.redact("q1", "asked", yes=True)
    for reader in (ws, Workspace(ws.path)):
        assert scores(reader) == scores(reader, revision="r1") == {"a": 0.5, "b": 0.5, "c": 0}
        assert scores(reader, revision="r1", metric="grade") == {"a": 1, "b": 1, "c": None}
    log = (ws.path / "decisions.jsonl").read_text()
    assert "secret" not in log
    ws.undo(graded.id)
    assert scores(ws) == dict.fromkeys("abc", 0) and ws.verify().ok


def test_sealed_outputs_take_no_grade_and_exposed_ones_leave_the_holdout_alone(ws):
    run(ws, "a", {f"q{n}": "x" for n in range(20)})
    ws.split(0.5, "why")
    sealed = ids(ws, "holdout")[0]
    with pytest.raises(TriageError, match="sealed"):
        ws.grade(sealed, "pass")
    assert sealed not in ids(ws, "ungraded")
    ws.reveal(sealed, "why")
    ws.grade(sealed, "pass")
    assert [(one.score, one.graded) for one in ws.rank(lens="holdout").runs] == [(0, 0)]


def test_format_1_keeps_its_numbers_and_its_verdicts_cover_the_outputs_that_it_had(ws, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr("triage.log.entries.FORMAT", 1)
        run(ws, "a", {"q1": "x", "q2": "x"})
        run(ws, "b", {"q1": "x", "q2": "x"})
        ws.decide([Decision("override", "q1", "1", run="a"), Decision("confirm", "q2")], "why")
        run(ws, "c", {"q1": "x", "q2": "y"})
    assert scores(ws) == {"a": 0.5, "b": 0, "c": 0} and ids(ws, "failures") == ["q2"]
    run(ws, "a", {"q1": "x"}, score=0.5, replace=True)
    assert scores(ws)["a"] == 0.5


def test_many_graded_cases_are_read_from_the_cache_alike(ws, monkeypatch):
    monkeypatch.setattr("triage.store.outputs.BLOCK", 4)
    for name in "ab":
        run(ws, name, {f"q{n}": f"{name if n % 2 else ''}{n}" for n in range(10)})
    ws.grade([f"q{n}" for n in reversed(range(10))], "pass", run="a")
    assert scores(ws) == scores(Workspace(ws.path)) == {"a": 1, "b": 0.5} and any(ws.path.glob("cache/outputs-*"))


def test_peoples_grades_of_trivia_answers_give_their_known_scores(ws, real_data):
    folder = real_data / "trivia_qa"
    ws.import_(folder / "results.csv")
    ws.apply(folder / "grades.csv")
    people = {"gpt4": 0.9020, "newbing": 0.8963, "chatgpt": 0.8442, "fid": 0.8153, "gpt35": 0.7843}
    assert scores(ws) == scores(ws, metric="grade") == people
