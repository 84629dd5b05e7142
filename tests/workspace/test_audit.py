"""Auditing a judge: the sample, what counts in it, and where its figures go."""

import csv
import shutil
from random import Random

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from tests.workspace.lifecycle import jsonl
from triage import Decision, Lens, View, Workspace
from triage.errors import TriageError
from triage.views.audit_text import caveats, state_of_order
from triage.views.grading import repeat_of

pytestmark = pytest.mark.usefixtures("shared_cache")

RIGHT = {"terse": 0.8, "wordy": 0.4, "later": 0.6}


def results(runs=("terse", "wordy"), cases=200, same=0.0, repeats=1):
    """The judge passes whatever is long, and `strict` is right about everything. So is each row's `truth`."""
    rows = []
    for case in range(cases):
        is_same = Random(case).random() < same
        for run, repeat in ((run, repeat) for run in runs for repeat in range(repeats)):
            author = "terse" if is_same else run
            rng = Random(f"{case} {author} {repeat}")
            right, long = rng.random() < RIGHT[author], author == "wordy" and rng.random() < 0.9
            output = f"{'yes' if right else 'no'} {rng.random():.6f}" + " indeed" * 20 * long
            row = {"id": f"q{case}", "run": run, "input": f"Ask {case}", "topic": "ab"[case % 2], "output": output}
            row |= {"score": int(right or long), "strict_accuracy": int(right), "explanation": f"{run} reads well."}
            rows.append(row | ({"repeat": repeat} if repeats > 1 else {}))
    return rows


def truth(output):
    return int(output.startswith("yes"))


def grade(ws, cases=None, start=0, **view):
    """Grade some of the queue as a careful reader would. Returns how many outputs that was."""
    queue = ws.queue(View("audit", **view))
    grades = [
        Decision("grade", case.case_id, str(truth(one.output)), run=one.run, name=queue.metric, repeat=repeat_of(one))
        for case in queue.page(start, cases and start + cases)
        for one in case.results
    ]
    ws.decide(grades)
    return len(grades)


def true_scores(rows, weight=lambda row: 1):
    runs = {row["run"]: [one for one in rows if one["run"] == row["run"]] for row in rows}
    return {
        run: np.average([truth(row["output"]) for row in some], weights=list(map(weight, some)))
        for run, some in runs.items()
    }


def scores(found):
    return {run.run: run.score for run in found.runs}


@pytest.fixture
def judged(ws):
    ws.import_(jsonl(results()))
    ws.start_audit()
    return ws


def test_an_audit_calls_no_gap_a_lead_until_it_is_settled(judged):
    for step in range(0, 24, 4):
        grade(judged, 4, step)
        found = judged.audit()
        said = f"{state_of_order(found)} {judged.compare('wordy', 'terse').sentence.partition('By the audit')[2]}"
        assert (" leads " in said) == found.gaps[0].settled and "ahead" not in said


def test_an_overturned_judge_is_one_finding_though_the_grades_turn_the_draft_too(judged, cli):
    grade(judged, 120)
    assert {"audit", "revision"} <= {one.kind for one in judged.conflicts().conflicts}
    assert "in original" not in cli("conflicts").stdout and "revision and original" in cli("conflicts").stdout


def test_a_comparison_says_what_the_grades_make_of_it(judged):
    assert "audit" not in judged.compare("wordy", "terse").sentence
    grade(judged, 50)
    (gap,) = judged.audit().gaps
    for names in (("wordy", "terse"), ("terse", "wordy")):
        sentence = judged.compare(*names).sentence
        assert f"By the audit's grades, terse leads wordy by {100 * gap.gap:.1f} points (+" in sentence


def test_an_open_gap_whose_interval_leaves_out_zero_is_explained(judged):
    explained = []
    for _ in range(12):
        grade(judged, 2)
        found = judged.audit()
        (gap,) = found.gaps
        explained.append(any("leaves out 0" in caveat for caveat in caveats(found)))
        assert explained[-1] == (not gap.settled and not gap.low <= 0 <= gap.high)
    assert any(explained)


def test_runs_that_the_judge_is_right_about_are_not_called_biased(ws):
    ws.import_(jsonl(results(RIGHT)))
    ws.start_audit()
    grade(ws, 120)
    assert [bias.name for bias in ws.audit().biases if bias.kind == "run"] == ["wordy"]


def test_a_few_grades_overturn_the_judge_and_say_why(judged, cli, tmp_path):
    assert [run.run for run in judged.rank().runs] == ["wordy", "terse"]
    assert "No estimate yet" in cli("audit").stdout
    graded, found, known = grade(judged, 50), cli.json("audit"), true_scores(results())
    assert found["grades"] == graded == 100
    assert all(run["low"] <= known[run["run"]] <= run["high"] for run in found["runs"])
    assert {run["run"]: run["judged"] for run in found["runs"]} == scores(judged.rank(revision="original"))
    (gap,) = found["gaps"]
    assert gap["runs"] == ["terse", "wordy"] and gap["settled"] and gap["low"] > 0 > gap["judged"]
    assert {bias["kind"] for bias in found["biases"]} == {"length", "run"}
    assert found["proposed"] == "strict_accuracy"
    conflict = judged.conflicts().conflicts[0]
    assert (conflict.runs, conflict.cause, conflict.supported) == (("wordy", "terse"), "metric", True)
    assert len(judged.queue(conflict.view)) == found["verdicts"]["too_generous"]
    assert "audited " in cli("rank").stdout
    cli("report", "--to", "report.md")
    assert "audited " in (tmp_path / "report.md").read_text()


def test_agreement_and_the_cells_of_its_table(judged):
    drawn = judged.queue(View("audit")).ids(0, 30)
    grade(judged, 30)
    rows = [row for row in results() if row["id"] in drawn]
    theirs, ours = [row["score"] for row in rows], [truth(row["output"]) for row in rows]
    found = judged.audit()
    assert found.kappa == pytest.approx(cohen_kappa_score(theirs, ours))
    assert found.agreement == pytest.approx(np.mean(np.equal(theirs, ours)))
    shown = [one for case in judged.queue(View("audited", cell=("fail", "pass"))).page() for one in case.results]
    assert {one.output for one in shown} == {row["output"] for row in rows if row["score"] > truth(row["output"])}
    assert all(one.details["explanation"] for one in shown)


def test_the_queue_is_blind_and_has_each_output_once(ws, cli):
    ws.import_(jsonl(results(same=0.5)))
    ws.start_audit()
    cases = ws.queue(View("audit")).page(0, 40)
    assert {len(case.results) for case in cases} == {1, 2}
    assert {case.results[0].run for case in cases if len(case.results) == 2} == {"terse", "wordy"}
    assert not any(one.score is not None or one.details or one.metrics for case in cases for one in case.results)
    listed = cli.json("cases", "--queue", "audit")["cases"]
    assert [case["runs"] for case in listed[:40]] == [[one.run for one in case.results] for case in cases]
    assert "wordy" not in cli("cases", "--queue", "audit").stdout


def test_an_audit_of_two_runs_reads_last_what_they_both_said(ws):
    rows = results(same=0.7)
    ws.import_(jsonl(rows))
    ws.start_audit(("terse", "wordy"))
    sizes = [len(case.runs) for case in ws.listing(View("audit")).cases]
    assert sizes == sorted(sizes, reverse=True) and 2 in sizes and 1 in sizes
    grade(ws, sizes.count(2))
    found, known = ws.audit(), true_scores(rows)
    assert found.gaps[0].gap == pytest.approx(known["terse"] - known["wordy"])
    assert all(run.low <= known[run.run] <= run.high for run in found.runs) and found.put_off > 0.6
    grade(ws)
    assert scores(ws.audit()) == pytest.approx(known) and ws.audit().complete


def test_grades_that_were_picked_or_follow_a_skip_do_not_count_until_they_are_reached(judged):
    grade(judged, 10)
    before, later = judged.audit(), judged.queue(View("audit")).ids(40)
    judged.grade([row["id"] for row in results() if row["id"] in later and row["run"] == "wordy"], "fail", run="wordy")
    grade(judged, 5, start=1)
    after = judged.audit()
    assert (after.runs, after.gaps, after.grades) == (before.runs, before.gaps, 20) and after.uncounted == 160
    grade(judged, 1)
    assert judged.audit().grades == 32


@pytest.mark.parametrize("repeats", [1, 2])
def test_grading_everything_gives_the_true_scores_under_any_lens(ws, repeats):
    rows = results(cases=40, same=0.3, repeats=repeats)
    ws.import_(jsonl(rows))
    ws.save_lens(Lens("careful", weights=("topic=a:5",)), "why")
    ws.start_audit(lens="careful")
    assert sum(int(case[1:]) % 2 == 0 for case in ws.queue(View("audit")).ids(0, 15)) > 10
    assert grade(ws) == len({(row["id"], row["output"]) for row in rows}) == ws.audit().grades
    assert scores(ws.audit()) == pytest.approx(true_scores(rows, lambda row: 5 if row["topic"] == "a" else 1))
    assert scores(ws.audit(lens="overall")) == pytest.approx(true_scores(rows))
    assert scores(ws.audit(where="topic=b")) == pytest.approx(true_scores([row for row in rows if row["topic"] == "b"]))


def test_it_does_not_speak_for_cases_that_it_cannot_draw(ws):
    ws.import_(jsonl(results(cases=40)))
    ws.save_lens(Lens("narrow", where="topic=a"), "why")
    ws.start_audit(lens="narrow")
    grade(ws)
    assert ws.rank().runs[0].audited is None and ws.rank(lens="narrow").runs[0].audited
    with pytest.raises(TriageError, match="says nothing"):
        ws.audit(lens="overall")


def test_related_cases_widen_the_intervals(ws):
    rows = [
        {"id": f"q{case}", "run": "one", "group": f"g{case // 20}", "output": f"{'yes' if case < 80 else 'no'} {case}"}
        | {"score": 1}
        for case in range(160)
    ]
    ws.import_(jsonl(rows))
    ws.start_audit()
    grade(ws)
    (run,) = ws.audit().runs
    assert run.score == 0.5 and run.high - run.low > 0.6


def test_it_extends_to_a_new_run_and_a_new_judge_and_adds_up_across_clones(judged, tmp_path):
    shutil.copytree(judged.path, clone := tmp_path / "clone" / ".triage")
    grade(judged, 10)
    grade(Workspace(clone, author="bo"), 10, start=10)
    with (judged.path / "decisions.jsonl").open("ab") as log:
        log.write((clone / "decisions.jsonl").read_bytes().splitlines(keepends=True)[-1])
    assert judged.audit().grades == 40
    judged.import_(jsonl(results(("later",))))
    assert scores(judged.audit())["later"] is None and scores(judged.audit())["terse"] is not None
    assert [case.runs for case in judged.listing(View("audit"), 21).cases[:20]] == [["later"]] * 20
    grade(judged, 20)
    judged.import_(jsonl([row | {"score": truth(row["output"])} for row in results()]), replace=True)
    assert (judged.audit().grades, judged.audit().agreement) == (60, 1)


def test_sealed_cases_stay_out(ws):
    ws.import_(jsonl(results(cases=60)))
    ws.split(0.5, reason="why")
    ws.start_audit()
    sealed = {row[0] for row in ws.sql("select case_id from cases where sealed").rows}
    assert sealed and set(ws.queue(View("audit")).ids()) == {f"q{case}" for case in range(60)} - sealed
    grade(ws, 10)
    assert ws.rank(lens="holdout").runs[0].audited is None


def test_a_release_keeps_the_figures(judged):
    first = judged.queue(View("audit")).ids(0, 1)
    grade(judged, 40)
    before = judged.audit()
    judged.release("why")
    grade(judged, 20)
    judged.redact(first, "why", yes=True)
    kept = judged.audit(revision="r1")
    assert (kept.runs, kept.grades, kept.kappa) == (before.runs, before.grades, before.kappa)
    assert kept.gaps[0].gap == before.gaps[0].gap != judged.audit().gaps[0].gap
    assert {run.audited for run in judged.rank(revision="r1").runs} == set(before.runs)
    judged.verify()


def test_the_gate_can_go_by_the_audit(judged, cli):
    check = ("check", "--baseline", "terse", "--candidate", "wordy")
    cli(*check)
    assert "too few grades" in cli(*check, "--audited", code=2).output
    grade(judged, 20)
    found = cli.json(*check, "--audited", code=1)
    assert found["gap"] == -judged.audit().gaps[0].gap and found["audited"]
    cli("check", "--baseline", "wordy", "--candidate", "terse", "--audited")


def test_an_imported_column_is_an_audit_only_if_it_is_said_to_be_random(ws, cli, table):
    rows, rng = results(cases=300), Random(1)
    drawn = [row for row in rows if rng.random() < 0.2]
    human = {id(row): {"human_score": truth(row["output"])} for row in drawn}
    ws.import_(jsonl([row | human.get(id(row), {}) for row in rows]))
    assert "--random" in cli("audit", "import", "--column", "human_score").stdout
    assert "no audit" in cli("audit", code=2).output
    ws.undo()
    grades = [(row["id"], row["run"], ["fail", "pass"][truth(row["output"])] * (row in drawn)) for row in rows]
    cli("audit", "import", table("people.csv", "id,model,Human", grades), "--column", "Human", "--random")
    found, known = ws.audit(), true_scores(rows)
    assert found.grades >= len(drawn) and [one.metric for one in found.metrics] == ["strict_accuracy", "score"]
    assert all(run.low <= known[run.run] <= run.high < run.low + 0.25 for run in found.runs)
    assert found.gaps[0].settled and found.gaps[0].low <= known["terse"] - known["wordy"] <= found.gaps[0].high
    assert "no column nobody" in cli("audit", "import", "people.csv", "--column", "nobody", code=2).output


def test_graded_outputs_export_as_a_test_set(judged, cli, tmp_path):
    grade(judged, 5)
    last = judged.queue(View("audit")).ids()[-1]
    judged.grade(last, "fail", run="wordy")
    cli("audit", "export", "--to", "tests.csv")
    rows = list(csv.DictReader((tmp_path / "tests.csv").read_text().splitlines()))
    assert len(rows) == 11 and [row["case_id"] for row in rows if row["audited"] == "false"] == [last]
    assert all(float(row["grade"]) == truth(row["output"]) and row["input"] for row in rows if row["case_id"] != last)


def test_grades_on_another_score_count_unless_told_otherwise(judged):
    grade(judged, 10)
    judged.start_audit(metric="strict_accuracy")
    assert (judged.audit().grades, judged.audit().agreement, list(judged.audit().borrowed_from)) == (20, 1, ["score"])
    judged.start_audit(metric="strict_accuracy", own_grades=True)
    assert judged.audit().grades == 0 and judged.audit(metric="score").grades == 20


@pytest.mark.parametrize(
    ("name", "shares"),
    [
        *((name, True) for name in ("exact_match", "judge_v2", "gpt4o_score", "new_judge", "rougeL", "token_f1")),
        *((name, False) for name in ("fluency", "tone_score", "format_correct", "faithfulness", "safety")),
    ],
)
def test_grades_count_only_for_a_score_that_asks_the_same(ws, cli, name, shares):
    ws.import_(jsonl([row | {name: 1 - row["score"]} for row in results(cases=20)]))
    ws.start_audit(metric="score")
    grade(ws, 10)
    ws.set_metric(name, direction="higher", range=(0, 1))
    ws.start_audit(metric=name)
    assert ws.audit().grades == 20 * shares
    cli("audit", "start", "--metric", name, "--own-grades" if shares else "--shared-grades")
    ws.start_audit(("terse", "wordy"), name)
    assert ws.audit().grades == 20 * (not shares)


def test_exact_match_on_trivia_qa_is_overturned(ws, real_data):
    ws.import_(real_data / "trivia_qa/results.csv")
    ws.apply(real_data / "trivia_qa/grades.csv")
    ws.start_audit(metric="exact_match")
    found = ws.audit()
    known = {"gpt4": 0.9020, "newbing": 0.8963, "chatgpt": 0.8442, "fid": 0.8153, "gpt35": 0.7843}
    assert scores(found) == pytest.approx(known, abs=5e-5) and found.proposed == "score"
    assert sum(gap.is_reversed for gap in found.gaps) == 8
    assert ws.conflicts(metric="exact_match").conflicts[0].runs == ("fid", "gpt4")


def test_grading_all_of_conala_gives_the_known_scores(ws, real_data):
    ws.import_(real_data / "conala/results.csv")
    ws.apply(real_data / "conala/grades.csv")
    ws.start_audit()
    found = ws.audit()
    assert list(scores(found).values()) == pytest.approx([2.543, 1.666, 1.521, 1.221, 0.458], abs=6e-4)
    assert found.settled and found.offset == pytest.approx(0.6, abs=0.06)
