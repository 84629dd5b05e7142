"""A metric's direction, range and pass mark, and the main metric: logged, frozen, and used by everything."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from tests.workspace.lifecycle import jsonl
from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision, Lens, View

TABLES = Path(__file__).parents[1] / "fixtures/tables"


def load(ws, metric="score", **runs):
    rows = [
        {"id": f"q{n}", "run": run, metric: value} for run, values in runs.items() for n, value in enumerate(values)
    ]
    ws.import_(jsonl(rows))


def defined(cli, *words):
    keys = ("direction", "low", "high", "pass", "main")
    return {one["name"]: tuple(one[key] for key in keys) for one in cli.json("metric", *words)["metrics"]}


def failures(ws, *runs, **scope):
    return [case.case_id for case in ws.cases("failures", runs, **scope)]


def order(ws, **scope):
    return [run.run for run in ws.rank(**scope).runs]


def test_a_wer_fails_above_zero_and_has_an_interval_for_a_mean(cli):
    cli("import", TABLES / "wer.csv")
    listing, (run,) = cli.json("cases", "--queue", "failures"), cli.json("rank")["runs"]
    assert (listing["total"], listing["pass_mark"]) == (100, 0)
    assert "fails above 0" in cli("cases", "--queue", "failures").output
    values = [0.25, 0] * 100
    expected = stats.t.interval(0.95, 199, np.mean(values), stats.sem(values))
    assert (run["low"], run["high"]) == pytest.approx(expected)


def test_four_out_of_five_is_no_failure_whatever_comes_later(cli, ws):
    cli("import", TABLES / "ratings.jsonl")
    assert failures(ws) == []
    assert defined(cli) == {"score": ("higher", 1, 5, 3, True)}
    load(ws, other=[1, 2, 3, 4])
    assert failures(ws) == ["q0", "q1"]


def test_a_scale_that_only_the_values_suggest_decides_no_gate(ws):
    load(ws, base=[1, 3, 5, 4], cand=[1, 3, 5, None])
    assert {run.run: run.worst for run in ws.rank().runs} == {"base": 13 / 4, "cand": 9 / 4}
    with pytest.raises(TriageError, match=r"--range 1\.\.5"):
        ws.rank(metric="pass@1")
    load(ws, holes=[1, 3, 5, None], full=[1, 3, 5, 5])
    assert not ws.check("holes", "full", max_drop=0.1).passed  # the missing one could be a 10
    ws.set_metric("score", range=(1, 5))
    assert ws.check("holes", "full", max_drop=0.1).passed


def test_ratings_that_never_reach_five_have_no_pass_mark(cli, ws):
    load(ws, oak=[1, 2, 3, 3])
    assert defined(cli) == {"score": ("higher", None, None, None, True)}


def test_a_later_run_on_a_scale_of_ten_is_asked_about(cli, ws):
    load(ws, oak=[1, 3, 5, 4])
    with pytest.raises(TriageError, match=r"--scale elm=0\.5.*--range 0\.\.10"):
        load(ws, elm=[6, 9, 8, 4])
    report = ws.import_(jsonl([{"id": "q0", "run": "fir", "score": 0}]))
    assert any("goes outside 1 to 5" in note for note in report.notes)
    assert defined(cli) == {"score": ("higher", None, None, None, True)}


def test_a_range_and_a_pass_mark_can_be_cleared(cli, ws):
    load(ws, "accuracy", oak=[0.2, 0.9])
    cli("metric", "set", "accuracy", "--pass", "0.8")
    cli("metric", "set", "accuracy", "--pass", "none")
    assert defined(cli) == {"accuracy": ("higher", 0, 1, None, True)}
    cli("metric", "set", "accuracy", "--range", "none")
    assert defined(cli) == {"accuracy": ("higher", None, None, None, True)}
    assert "no range" in cli("log").output
    cli("metric", "set", "accuracy", "--range", "0..2", "--pass", "1")
    assert defined(cli) == {"accuracy": ("higher", 0, 2, 1, True)}


@pytest.mark.parametrize("name", ["direction.csv", "direction-attack.jsonl"])
def test_the_run_with_less_of_a_bad_thing_leads(cli, name):
    cli("import", TABLES / name)
    assert [run["run"] for run in cli.json("rank", "--metric", "score")["runs"]] == ["good", "bad"]


def test_a_rise_in_attacks_does_not_pass_the_gate(ws):
    load(ws, "attack_success_rate", base=[int(n < 10) for n in range(200)], cand=[int(n < 100) for n in range(200)])
    assert not ws.check("base", "cand").passed
    assert ws.check("cand", "base").passed


def test_wilsons_interval_is_only_for_pass_or_fail(ws):
    graded = [0.6, 0.7, 0.9, 0.8] * 50
    load(ws, binary=[1, 1, 1, 0] * 50, graded=graded)
    found = {run.run: (run.low, run.high) for run in ws.rank().runs}
    assert found["binary"] == pytest.approx(proportion_confint(150, 200, method="wilson"), abs=1e-3)
    assert found["graded"] == pytest.approx(stats.t.interval(0.95, 199, np.mean(graded), stats.sem(graded)))


def test_an_interval_stays_in_the_range(ws):
    load(ws, "wer", a=[0, 0, 0, 0, 1.5])
    assert ws.rank().runs[0].low == 0


def test_without_a_pass_mark_nothing_fails_and_the_worst_come_first(cli, ws):
    load(ws, a=[80, 60, 95], b=[20, 70, 99])
    assert defined(cli) == {"score": ("higher", None, None, None, True)}
    assert failures(ws, "a") == ["q1", "q0", "q2"]
    assert failures(ws) == ["q0", "q1", "q2"]
    assert "no pass mark" in cli("cases", "--queue", "failures").output
    assert [result.passed for result in ws.show("q0").results] == [None, None]
    with pytest.raises(TriageError, match="metric set score --pass"):
        ws.save_lens(Lens("strict", limits=("failures<=0",)), "why")
    with pytest.raises(TriageError, match="--range"):
        ws.decide([Decision("override", "q0", "pass", run="b")], "why")


def test_a_pass_mark_and_a_range_reach_queues_marks_limits_overrides_and_worst_scores(cli, ws):
    load(ws, a=[8, 6, 9, 9], b=[7, 7, 9, None], c=[8, 6, 7, 7])
    cli("metric", "set", "score", "--range", "1..10", "--pass", "7")
    assert failures(ws) == ["q1"]
    assert ws.queue(View("neither", ("a", "c"))).ids() == ["q1"]
    assert {one.run: one.passed for one in ws.show("q1").results} == {"a": False, "b": True, "c": False}
    runs = {run.run: run for run in ws.rank(lens=Lens("strict", limits=("failures<=0",))).runs}
    assert runs["a"].disqualified == ["failures<=0 (has 1)"]
    assert runs["b"].worst == (7 + 7 + 9 + 1) / 4
    ws.decide([Decision("override", "q1", "pass", run="a")], "why")
    assert ws.rank().runs[0].score == (8 + 10 + 9 + 9) / 4
    with pytest.raises(TriageError, match="from 1 to 10"):
        ws.decide([Decision("override", "q1", "11", run="a")], "why")
    with pytest.raises(TriageError, match=r"outside 1\.\.10"):
        load(ws, d=[5, 12])


def test_small_values_on_a_wide_range_are_no_shares(ws):
    load(ws, a=[0, 1, 1])
    ws.set_metric("score", range=(0, 4))
    assert not ws.rank().rate
    assert len(failures(ws)) == 3


@pytest.mark.parametrize("metric", ["mae", "wer"])
def test_worst_errors_come_first_with_several_runs(ws, metric):
    load(ws, metric, a=[0.1, 0.9, 0, 0], b=[0.1, 0, 0.5, 0])
    assert failures(ws)[:3] == ["q1", "q2", "q0"]
    assert not ws.rank().rate


def test_the_gate_takes_no_observed_value_for_the_end_of_a_range(ws):
    load(ws, base=[7] * 40, cand=[8] * 39 + [None])
    assert ws.rank().runs[0].worst == 8 * 39 / 40
    load(ws, short=[7] * 39 + [None], full=[8] * 40)
    assert "--range" in ws.check("short", "full", max_drop=0).failures[0]
    ws.set_metric("score", range=(0, 10))
    assert ws.check("short", "full", max_drop=0).passed


def test_an_unknown_direction_gives_no_leader_and_no_pass(cli, ws):
    rows = [
        {"id": f"q{n}", "run": run, "score": 1, "drift_score": low + n % 3 / 10}
        for run, low in (("a", 0.1), ("b", 0.6))
        for n in range(30)
    ]
    ws.import_(jsonl(rows))
    assert defined(cli)["drift_score"][0] is None
    assert [run.rank for run in ws.rank(metric="drift_score").runs] == [None, None]
    assert "metric set drift_score --direction" in cli("rank", "--metric", "drift_score").output
    assert ws.compare("a", "b", metric="drift_score").winner is None
    assert ws.conflicts().conflicts == []
    refusal = cli("check", "--baseline", "a", "--candidate", "b", "--metric", "drift_score", code=2)
    assert "--direction" in refusal.output
    assert ws.compare("a", "b", lens=Lens("calm", "drift_score", "lower")).winner == "a"
    cli("metric", "set", "drift_score", "--direction", "lower")
    assert ws.compare("a", "b", metric="drift_score").winner == "a"


@pytest.fixture
def two_metrics(ws):
    rows = [
        {"id": f"q{n}", "run": run, "accuracy": int(n < right), "fluency": fluency}
        for run, right, fluency in (("a", 3, 6), ("b", 1, 9))
        for n in range(4)
    ]
    ws.import_(jsonl(rows), mapping={"score": "accuracy"})
    return ws


def test_settings_are_undone_and_frozen_and_shown_in_diffs_and_reports(cli, two_metrics):
    ws, before = two_metrics, defined(cli)
    ws.release("first")
    cli("metric", "set", "fluency", "--main", "--range", "0..10", "--pass", "7")
    assert defined(cli)["fluency"] == ("higher", 0, 10, 7, True)
    assert order(ws) == order(ws, metric="score") == ["b", "a"]
    assert order(ws, revision="r1") == ["a", "b"]
    assert defined(cli, "--revision", "r1") == before
    diff = ws.diff("r1")
    assert [run.before for run in diff.runs] == [run.after for run in diff.runs]
    assert "The main metric changed from accuracy to fluency." in cli("diff", "r1").output
    assert "passes at 7 or more" in cli("report").output
    second = ws.release("second")
    assert second.changed == ["metrics"]
    assert second.manifest["metrics"][0]["pass"] == 7
    ws.undo()
    assert defined(cli) == before
    assert len(failures(ws, "a", revision="r2")) == 4
    assert ws.set_metric("accuracy", direction="higher", main=True).summary == "Nothing changed."


def test_the_later_of_a_setting_and_an_import_holds(ws):
    load(ws, a=[1, 0])
    ws.set_metric("score", direction="lower")
    ws.import_(jsonl([{"id": "q0", "run": "b", "score": 1}]), direction="higher")
    assert ws.metrics()[0].direction == "higher"
    ws.set_metric("score", direction="lower")
    assert ws.metrics()[0].direction == "lower"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fluency", "Say what to set"),
        ("fluncy --main", "fluency"),
        ("fluency --range 1..5", "from 6 to 9"),
        ("fluency --range 5", "LOW..HIGH"),
        ("fluency --range 0..10 --pass 11", "outside"),
        ("fluency --pass nan", "a number"),
    ],
)
def test_a_definition_that_cannot_hold_is_refused(cli, two_metrics, words, message):
    assert message in cli("metric", "set", *words.split(), code=2).output


def test_two_clones_that_set_one_thing_differently_are_in_dispute(two_metrics, tmp_path):
    ws, log = two_metrics, "decisions.jsonl"
    shutil.copytree(ws.path, tmp_path / "clone")
    clone = Workspace(tmp_path / "clone", author="bo")
    ws.set_metric("fluency", direction="lower", pass_mark=7)
    clone.set_metric("fluency", range=(0, 10), pass_mark=8)
    theirs = (clone.path / log).read_text().splitlines(keepends=True)[-1]
    (ws.path / log).write_text((ws.path / log).read_text() + theirs)
    (dispute,) = ws.issues()
    assert "pass mark of fluency to 7" in dispute.evidence and "pass mark of fluency to 8" in dispute.evidence
    with pytest.raises(TriageError, match="disagree"):
        ws.check("a", "b", metric="fluency")
    in_force = ws.metrics()[1].pass_mark
    ws.reject(dispute.id)
    settled = ws.metrics()[1]
    assert (settled.direction, settled.high, settled.pass_mark) == ("lower", 10, 15 - in_force)
    assert ws.issues() == []


def test_making_a_number_the_main_metric_does_not_unseal_it(ws):
    rows = [{"id": f"q{n}", "score": n % 2, "prob_cat": n / 10, "role": "holdout" if n else "dev"} for n in range(6)]
    ws.import_(jsonl(rows))
    ws.set_metric("prob_cat", direction="higher", main=True)
    assert ws.show("q3").results[0].score is None


def test_format_one_keeps_its_pass_mark_until_it_is_given_a_range(ws, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("triage.log.entries.FORMAT", 1)
        load(ws, a=[4, 5, 5, 4], b=[5, 5, 5, None])
        ws.release("then")
    load(ws, c=[1, 1, 1, 1])
    assert failures(ws, "a") == ["q0", "q3"]
    assert ws.rank(lens=Lens("strict", missing_fails=True), revision="r1").runs[0].score == 4.75
    ws.set_metric("score", range=(1, 5))
    assert failures(ws, "a") == []
    assert failures(ws, "a", revision="r1") == ["q0", "q3"]


def test_under_second_author_a_definition_waits_for_a_teammate(two_metrics):
    ws = two_metrics
    ws.set_policy({"second-author": "yes"})
    receipt = ws.set_metric("fluency", main=True)
    assert receipt.proposed and order(ws) == ["a", "b"]
    Workspace(ws.path, author="bo").accept(receipt.id)
    assert order(ws) == ["b", "a"]
