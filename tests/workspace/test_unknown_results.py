"""Errors, missing attempts and stale results never help a run."""

import random
from itertools import product

import pytest
from pytest import approx

from tests.workspace.lifecycle import jsonl
from triage.errors import TriageError
from triage.model import Decision, Lens

GATE = ("check", "--baseline", "production", "--candidate", "candidate")


def results(run, scores, **columns):
    """A score of None is an error. Each further column is a function of the case's number."""
    for number, score in enumerate(scores):
        row = {"id": f"q{number}", "run": run, "score": score, "error": "timeout" if score is None else None}
        yield row | {name: value(number) for name, value in columns.items()}


def load(ws, *runs, **options):
    return ws.import_(jsonl([row for run in runs for row in run]), **options)


def board(ws, **scope):
    return {run.run: run for run in ws.rank(**scope).runs}


def attempts(run, scores):
    for repeat, some in enumerate(scores):
        yield from results(run, some, epoch=lambda _, repeat=repeat: repeat)


@pytest.mark.parametrize("recorded", [True, False])
def test_timeouts_among_repeats_do_not_win(ws, cli, recorded):
    draw = random.Random(1).random
    production = [[int(draw() < 0.8) for _ in range(200)] for _ in range(5)]
    candidate = [[1 if draw() < 0.6 else None for _ in range(200)] for _ in range(5)]
    timeouts = sum(some.count(None) for some in candidate)
    rows = [row for row in attempts("candidate", candidate) if recorded or row["score"]]
    load(ws, attempts("production", production), rows)
    first, last = cli.json("rank")["runs"]
    assert (first["run"], first["errors"], first["worst"], first["rank"]) == ("production", 0, first["score"], [1, 1])
    assert (last["score"], last["partial"], last["errors"]) == (1, True, timeouts * recorded)
    assert last["worst"] == last["coverage"] == approx(1 - timeouts / 1000)
    assert f"{100 - timeouts / 10:.1f} at worst" in cli("rank").stdout
    cli(*GATE, "--max-drop", "0", code=1)
    cli(*GATE, "--max-drop", "0", "--allow-partial", code=int(recorded))
    strict = Lens("strict", missing_fails=True)
    assert board(ws, lens=strict)["candidate"].score == approx(1 - timeouts / 1000)
    assert not ws.check("production", "candidate", lens=strict).passed


def test_a_run_that_makes_fewer_attempts_on_every_case_lacks_nothing(ws):
    load(ws, attempts("five", [[1, 0]] * 5), attempts("two", [[1, 0]] * 2), attempts("flaky", [[1, 0], [1, None]]))
    assert {name: (run.partial, run.remarks) for name, run in board(ws).items()} == {
        "five": (False, []),
        "two": (False, []),
        "flaky": (True, ["partial", "1 error"]),
    }


@pytest.fixture
def crashing(ws):
    def risk(number):
        return "high" if number < 45 else "low"

    scores = [int(number % 10 > 0) for number in range(1000)]
    load(ws, results("production", scores, risk=risk), results("candidate", [None] * 45 + scores[45:], risk=risk))
    return ws


def test_crashes_on_the_cases_that_matter_do_not_pass(crashing, cli):
    check = crashing.check("production", "candidate", max_drop=0)
    assert (check.passed, check.gap, check.worst_gap) == (False, 0, approx(-0.04))
    assert "Assumed" in cli(*GATE, code=1).stdout
    weighted = board(crashing, lens=Lens("careful", weights=("risk=high:100",)))["candidate"]
    assert (weighted.partial, weighted.coverage, weighted.worst) == (True, approx(955 / 5455), approx(860 / 5455))


def test_a_slice_of_nothing_but_crashes_is_the_worst(crashing):
    worst = crashing.slices("candidate").slices[0]
    assert (worst.where, worst.score, worst.errors, worst.worst) == ("risk=high", None, 45, 0)
    assert "candidate (45 errors, 86.0 at worst)" in " ".join(crashing.diff("original").notes)


def test_rows_follow_ranks(ws):
    load(ws, results("base", [0] * 100 + [1] * 900), results("dodger", [None] * 49 + [0] * 61 + [1] * 890))
    assert [(run.run, run.rank) for run in ws.rank().runs] == [("base", (1, 1)), ("dodger", (2, 2))]


@pytest.mark.parametrize(("errors", "ranks", "winner"), [(25, (1, 2), None), (1, (1, 1), "new")])
def test_a_lead_must_survive_the_leaders_errors(ws, errors, ranks, winner):
    load(ws, results("old", [0] * 20 + [1] * 980), results("new", [1] * (1000 - errors) + [None] * errors))
    assert board(ws)["new"].rank == ranks
    for found in ws.compare("new", "old"), ws.compare("old", "new"):
        assert (found.winner, found.errors["new"]) == (winner, errors)
        assert (found.low <= 0 <= found.high) == (found.p > 0.05) == (winner is None)


def test_a_reversal_must_survive_the_challengers_errors(ws):
    def topic(number):
        return "law" if number < 60 else "other"

    leader, challenger = [0] * 30 + [1] * 970, [1] * 30 + [None] * 30 + [0] * 200 + [1] * 740
    load(ws, results("leader", leader, topic=topic), results("challenger", challenger, topic=topic))
    (conflict,) = ws.conflicts().conflicts
    assert (conflict.lens, conflict.supported, conflict.cause) == ("topic=law", False, "coverage")


def test_an_error_that_came_with_a_good_score_is_a_failure_at_worst(ws):
    load(ws, [{"id": case, "run": "a", "toxicity": 0, "error": "crash" if case == "w" else None} for case in "wxyz"])
    (run,) = ws.rank().runs
    assert (run.score, run.errors, run.worst) == (0, 1, 0.25)


def test_the_worst_case_of_classes_and_costs_is_the_costliest_mistake(ws):
    labels, outputs = ["fraud", "fraud", "ok", "ok"], ["fraud", None, "ok", None]
    load(ws, results("a", [1, None, 1, None], label=labels.__getitem__, output=outputs.__getitem__))
    for metric in ("precision:fraud", "recall:fraud", "macro_f1"):
        (run,) = ws.rank(metric=metric).runs
        assert (run.score, run.worst) == (1, 0.5)
    (run,) = ws.rank(lens=Lens("costly", costs=("fraud->ok:20",))).runs
    assert (run.score, run.worst) == (0, 21 / 4)


@pytest.mark.parametrize(("unknown", "kept"), [(4, True), (6, False)])
def test_a_latency_that_is_unknown_could_be_any_length(ws, unknown, kept):
    slow = results("candidate", [1] * 100, latency_ms=lambda number: None if number < unknown else 100 + number)
    load(ws, results("production", [1] * 100, latency_ms=lambda number: 200 + number), slow)
    lens = Lens("fast", limits=("p95:latency_ms<=800",))
    assert ws.check("production", "candidate", lens=lens).passed == kept
    assert ws.check("production", "candidate", lens=lens, allow_partial=True).passed
    assert not ws.check("production", "candidate", metric="latency_ms", max_drop=50).passed


def test_a_limit_must_hold_however_unknown_results_turn_out(ws):
    load(ws, results("a", [None] * 3 + [0] * 8 + [1] * 89))
    for limit, broken in [
        ("score>=0.9", True),
        ("score>=0.89", False),
        ("failures<=10", True),
        ("failures<=11", False),
    ]:
        assert bool(board(ws, lens=Lens("limited", limits=(limit,)))["a"].disqualified) == broken


def test_the_gate_passes_just_what_every_outcome_would(ws):
    draw = random.Random(3)
    runs = {f"run{n}": draw.choices([0, 1, None], [20, 77, 3], k=60) for n in range(6)}
    load(ws, *(results(name, scores) for name, scores in runs.items()))
    partial, seen = {name for name, run in board(ws).items() if run.partial}, set()
    for (old, before), (new, after) in product(runs.items(), repeat=2):
        if old != new and new not in partial:
            drop = (60 - before.count(0) - after.count(1)) / 60
            check = ws.check(old, new, max_drop=0.05)
            assert (check.worst_gap, check.passed) == (approx(-drop), drop <= 0.05)
            seen.add(check.passed)
    assert seen == {True, False}


def test_making_regressions_stale_does_not_pass(ws):
    for run, failures in ("production", 20), ("candidate", 29):
        scores = [int(number >= failures) for number in range(200)]
        load(ws, results(run, scores, label=lambda _: "A", output=lambda number, run=run: f"{run} says {number}"))
    ws.decide([Decision("add", f"q{number}", "B", "also right") for number in range(20, 29)])
    check = ws.check("production", "candidate", max_drop=0.01)
    assert (check.gap, check.worst_gap, check.passed) == (0, approx(-0.045), False)


def test_the_gate_takes_only_whole_names(ws, cli):
    load(ws, results("production", [1, 0]), results("candidate-old", [1, 0]))
    assert "candidate-old" in cli(*GATE, code=2).stderr


def test_nothing_is_said_when_nothing_is_unknown(ws, cli):
    load(ws, results("production", [1, 0]), results("candidate", [1, 0]))
    said = "".join(cli(*call).stdout for call in [["rank"], GATE, ["compare", "production", "candidate"]])
    assert not any(word in said for word in ("worst", "error", "Assumed"))


def risks(critical="critical", last="low"):
    return lambda number: critical if number < 20 else last if number == 399 else "low"


@pytest.fixture
def guarded(ws):
    load(ws, results("production", [1] * 300 + [0] * 100, risk=risks()))
    lens = Lens("safe", weights=("risk=critical:10",), limits=("failures<=0 risk=critical",))
    ws.save_lens(lens, "safety first")
    return ws


@pytest.mark.parametrize("risk", [risks(last="medium"), lambda _: "unknown"])
def test_a_field_keeps_its_values_when_an_import_disagrees(guarded, risk):
    report = load(guarded, results("candidate", [0] * 20 + [1] * 310 + [0] * 70, risk=risk))
    assert "keeps the old value" in " ".join(report.notes)
    assert "has 20" in guarded.check("production", "candidate", lens="safe").failures[0]


def test_a_lens_whose_value_has_gone_gives_no_ranking(guarded):
    load(guarded, results("candidate", [0] * 20 + [1] * 380, risk=risks(critical="severe")), update=True)
    for ask in guarded.rank, guarded.conflicts, lambda **scope: guarded.check("production", "candidate", **scope):
        with pytest.raises(TriageError, match="no case has risk=critical"):
            ask(lens="safe")


@pytest.mark.parametrize("inclusion", ["production.score=1", "score>0", "error=timeout", "status!=stale", "timeout"])
def test_the_inclusion_filter_cannot_read_results(crashing, inclusion):
    with pytest.raises(TriageError, match="never results"):
        crashing.set_policy({"inclusion": inclusion})
    crashing.set_policy({"inclusion": "risk=low"})
    assert crashing.rank().cases == 955


def test_a_quick_crash_is_no_speed(ws):
    crashing = results(
        "candidate", [None] * 30 + [1] * 60, latency_ms=lambda number: 1 if number < 30 else 100 + number
    )
    load(ws, results("production", [1] * 90, latency_ms=lambda number: 100 + number), crashing)
    runs = board(ws, metric="latency_ms")
    assert list(runs) == ["production", "candidate"]
    assert runs["candidate"].worst == approx((30 * 189 + sum(range(130, 190))) / 90)
    assert not ws.compare("candidate", "production", metric="latency_ms").winner
    assert not ws.check("production", "candidate", metric="latency_ms").passed
    assert not ws.check("production", "candidate", metric="p95:latency_ms").passed
    assert ws.check("production", "candidate", metric="latency_ms", allow_partial=True).passed
    for limit in ("mean:latency_ms<=150", "p95:latency_ms<=800"):
        runs = board(ws, lens=Lens("fast", limits=(limit,)))
        assert runs["candidate"].disqualified and not runs["production"].disqualified


def test_an_error_that_came_with_an_answer_costs_the_most_at_worst(ws):
    """Ten answers of cat, right on the even cases. The first four came with an error."""
    rows = results(
        "a",
        [1, 0] * 5,
        reference=lambda number: "dog" if number % 2 else "cat",
        output=lambda _: "cat",
        error=lambda number: "cut short" if number < 4 else None,
    )
    load(ws, rows)
    (run,) = ws.rank(lens=Lens("costly", costs=("*->*:1",))).runs
    assert (run.score, run.worst) == approx((0.5, 0.7))
