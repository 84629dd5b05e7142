"""One verdict on a gap, whoever states it: after one-sided grading, added cases and a night of timeouts."""

import random

import pytest
from pytest import approx
from scipy.stats import binomtest

from tests.workspace.lifecycle import jsonl
from tests.workspace.nights import night, tickets, write_night
from triage import Decision
from triage.views.report import as_markdown

ONE_SIDED = "rests on grades that only one of them has"


def mcnemar(wins, losses):
    return approx(binomtest(wins, wins + losses).pvalue)


def rows_of(run, marks, **fields):
    """Each mark is a pass (1), a failure (0), an error (e) or no result (-). No two runs give the same output."""
    return [
        {"id": f"q{n}", "run": run, "input": f"question {n:04}", "output": f"{run} on {n}"}
        | ({"score": None, "error": "timeout"} if mark == "e" else {"score": int(mark)})
        | {name: value(n) for name, value in fields.items()}
        for n, mark in enumerate(marks)
        if mark != "-"
    ]


def load(ws, **runs):
    for run, marks in runs.items():
        ws.import_(jsonl(rows_of(run, marks)))


def grade(ws, run, numbers, verdict):
    ws.decide([Decision("grade", f"q{n}", verdict, run=run) for n in numbers])


def agreed(ws, new, old, **scope):
    """The comparison, which every other statement of the gap must match."""
    found = ws.compare(new, old, **scope)
    for other in ws.since(new, old, **scope), ws.check(old, new, **scope):
        assert (other.gap, other.low, other.high, other.p) == (found.gap, found.low, found.high, found.p)
        assert other.doubt == found.doubt and other.sentence.startswith(found.sentence)
    back = ws.compare(old, new, **scope)
    assert (back.winner, back.doubt, back.p, -back.high) == (found.winner, found.doubt, found.p, approx(found.low))
    assert (found.low <= 0 <= found.high) == (found.p > 0.05) == (found.winner is None)
    return found


@pytest.fixture
def level(ws):
    """v2 fixes q0 to q23 and breaks q24 to q39. Both fail q40 to q69."""
    load(ws, v1="0" * 24 + "1" * 16 + "0" * 30 + "1" * 130, v2="1" * 24 + "0" * 16 + "0" * 30 + "1" * 130)
    return ws


def test_grading_one_runs_failures_makes_no_lead(level, cli):
    grade(level, "v2", range(34, 50), "pass")
    assert binomtest(34, 44).pvalue < 0.001
    found = agreed(level, "v2", "v1")
    assert (found.gap, found.p, found.doubt) == (approx(24 / 200), mcnemar(24, 16), "one-sided")
    assert "also grade 34 failures of v1" in found.sentence
    assert [run.rank for run in level.rank().runs] == [(1, 2), (1, 2)]
    assert ONE_SIDED in as_markdown(level.report()).split("##")[0]
    assert ONE_SIDED in cli("compare").stdout
    level.release("graded")
    assert agreed(level, "v2", "v1", revision="r1").p == found.p


def test_the_lead_counts_once_the_other_run_has_had_its_chance(level):
    grade(level, "v2", range(34, 50), "pass")
    grade(level, "v1", [*range(22), *range(40, 50)], "fail")
    found = agreed(level, "v2", "v1")  # the two that are left could not undo it
    assert (found.winner, found.p) == ("v2", mcnemar(34, 10))
    assert "grades" not in found.sentence
    assert [run.rank for run in level.rank().runs] == [(1, 1), (2, 2)]


def test_failing_only_one_runs_passes_makes_no_lead(level):
    grade(level, "v1", range(100, 115), "fail")
    found = agreed(level, "v2", "v1")
    assert (found.p, found.doubt) == (mcnemar(24, 16), "one-sided")
    assert "also grade 39 passes of v2" in found.sentence


def test_grades_of_both_runs_on_the_same_cases_count(level):
    grade(level, "v2", range(40, 55), "pass")
    grade(level, "v1", range(40, 55), "fail")
    grade(level, "v2", [60], "pass")
    assert agreed(level, "v2", "v1").p == mcnemar(40, 16)


def test_a_lead_that_needs_no_grades_has_no_caveat(ws):
    load(ws, v1="0" * 30 + "1" * 70, v2="0" * 10 + "1" * 90)
    grade(ws, "v2", range(5), "pass")
    found = agreed(ws, "v2", "v1")
    assert (found.p, "grades" in found.sentence) == (mcnemar(25, 0), False)


def test_a_drop_that_one_sided_grades_hide_is_still_told(ws):
    load(ws, v1="0" * 10 + "1" * 90, v2="1" * 10 + "0" * 30 + "1" * 60)
    grade(ws, "v2", range(10, 28), "pass")
    found = agreed(ws, "v2", "v1")
    assert found.p == mcnemar(10, 12)
    assert "Without the grades that only one of them has, v2 trails v1 by 20.0 points" in found.sentence


def test_the_gate_calls_a_drop_in_doubt_what_compare_does_and_fails_it(level):
    grade(level, "v2", range(34, 50), "pass")
    load(level, steady="1" * 160 + "e" * 40, worse="0" * 20 + "1" * 180)
    for new, old, doubt in ("v1", "v2", "one-sided"), ("worse", "steady", "unknowns"):
        assert agreed(level, new, old).doubt == doubt
        assert level.check(old, new).failures[0].startswith("It may be worse")


def test_one_sided_grades_make_no_lead_by_a_class_metric(ws):
    def rows(run, wrong):
        labels = ["cat", "dog"] * 100
        return [
            {"id": f"q{n}", "run": run, "reference": label, "output": f"{run} guess" if n in wrong else label}
            for n, label in enumerate(labels)
        ]

    ws.import_(jsonl(rows("v1", range(40)) + rows("v2", range(20, 60))), scorer="exact")
    before = ws.compare("v2", "v1", metric="macro_f1")
    grade(ws, "v2", range(20, 50), "pass")
    found = ws.compare("v2", "v1", metric="macro_f1")
    assert (found.gap > 0.05, found.doubt, found.p) == (True, "one-sided", before.p)


def test_one_sided_grades_support_no_reversal_or_slice(ws):
    def topic(n):
        return "law" if n < 60 else "other"

    for run, marks in ("atlas", "0" * 40 + "1" * 360), ("birch", "0" * 40 + "1" * 260 + "0" * 100):
        ws.import_(jsonl(rows_of(run, marks, topic=topic)))
    grade(ws, "birch", range(30), "pass")
    (conflict,) = [one for one in ws.conflicts(topics=False).conflicts if one.lens == "topic=law"]
    assert (conflict.supported, conflict.cause) == (False, "labels")
    (worse,) = [one for one in ws.compare("atlas", "birch").worse_slices if one.run == "atlas"]
    assert ONE_SIDED in worse.sentence and worse.adjusted_p == 1


def test_cases_added_later_put_no_gap_in_doubt(ws):
    old = "0" * 20 + "1" * 180
    load(ws, first=old, same=old, level=old + "1" * 40 + "0" * 20, worse="0" * 35 + "1" * 225)
    found = agreed(ws, "worse", "same")
    assert (found.winner, found.p) == ("same", mcnemar(0, 15))
    assert "60 cases added after same" in found.sentence and "at worst" not in found.sentence
    assert not ws.check("same", "worse").passed
    for baseline, candidate in ("same", "level"), ("first", "same"):
        assert ws.check(baseline, candidate, max_drop=0).status == "pass"
    assert "partial" in ws.check("level", "same").failures[-1]


@pytest.mark.parametrize("given", ["with its rival", "a table", "an earlier run"])
def test_cases_that_a_run_was_given_and_skipped_still_do(ws, given):
    dodger, rival = rows_of("dodger", "1" * 140), rows_of("rival", "0" * 20 + "1" * 180)
    if given == "a table":
        ws.import_(cases=jsonl({"id": row["id"], "input": row["input"]} for row in rival))
    for rows in {"with its rival": [dodger + rival], "a table": [dodger, rival]}.get(given, [rival, dodger]):
        ws.import_(jsonl(rows))
    assert agreed(ws, "rival", "dodger").doubt == "unknowns"


@pytest.mark.parametrize(
    ("old", "new", "passed"),
    [
        ("", "-" * 48, True),
        ("", "e" * 5, True),
        ("", "e" * 6, False),
        ("e" * 8, "e" * 12, True),
        ("", "e" * 48, False),
        ("e" * 48, "e" * 48, False),
        ("e" * 48, "", True),
        ("", "-" * 90 + "ee", False),
    ],
)
def test_allow_partial_excuses_missing_results_but_not_a_flood_of_errors(ws, old, new, passed):
    load(ws, v1=old.ljust(100, "1"), v2=new.ljust(100, "1"))
    assert ws.check("v1", "v2", allow_partial=True).passed == passed


def test_the_broken_slice_is_named_against_any_baseline(ws, cli):
    for day in (3, 11, 12):
        ws.import_(write_night(day))
    now = {row["ticket_id"]: row["passed"] for row in tickets(12)}
    for day in (3, 11):
        found = cli.json("compare", "--since", night(day))
        gaps = {True: [], False: []}
        for row in tickets(day):
            gaps[row["language"] == "de"].append(now[row["ticket_id"]] - row["passed"])
        worse = found["worse_slice"]
        assert found["p"] < 0.001 and (worse["where"], worse["cases"]) == ("language=de", len(gaps[True]))
        assert [worse["gap"], worse["elsewhere"]] == approx([sum(some) / len(some) for some in gaps.values()])
        assert cli.json("compare", night(day), night(12))["worse_slices"] == [worse]
        assert "on language=de" in cli("compare", "--since", night(day)).stdout


@pytest.mark.parametrize(("broken", "named"), [("team", "team=b"), ("length", "input_length>="), ("all", None)])
def test_a_slice_is_named_only_if_it_explains_the_drop(ws, broken, named):
    """Team b has most of the long inputs, and they are most of its inputs."""
    luck, rows = random.Random(2), []
    for n in range(800):
        is_long, in_b = n >= 600, 560 <= n < 760
        fails = {"team": in_b, "length": is_long, "all": luck.random() < 0.3}[broken]
        case = {"id": f"q{n}", "input": "x" * (n + 1), "team": "b" if in_b else "a"}
        rows += [case | {"run": "v1", "score": 1}, case | {"run": "v2", "score": int(not fails)}]
    ws.import_(jsonl(rows))
    worse = ws.since().worse_slice
    assert worse.where.startswith(named) if named else worse is None


def test_fixed_says_how_many_were_errors(ws, cli):
    for day in (9, 10):
        ws.import_(write_night(day))
    pairs = list(zip(tickets(9), tickets(10), strict=True))
    gone = sum(1 for old, new in pairs if old["error"] and new["passed"])
    mended = sum(1 for old, new in pairs if old["passed"] == 0 and new["passed"])
    found = ws.since()
    assert (found.fixed.cases, found.fixed.errors, found.still_failing.errors) == (gone + mended, gone, 0)
    for printed in cli("compare").stdout, cli("report").stdout.split("##")[0]:
        assert f"{gone} were errors" in printed


def test_an_error_that_came_with_a_failing_score_is_counted_as_one(ws):
    ws.import_(jsonl(rows_of("v1", "0011", error=lambda n: "timeout" if n == 0 else None)))
    ws.import_(jsonl(rows_of("v2", "1100", error=lambda n: "timeout" if n > 1 else None)))
    found = ws.since()
    assert (found.fixed.errors, found.newly_failing.errors) == (1, 2)


@pytest.mark.parametrize(("metric", "good", "bad"), [("toxicity", 0, 1), ("rating", 5, 2)])
def test_one_sided_grades_on_other_scales_and_with_repeats(ws, cli, metric, good, bad):
    rows = [
        {"id": f"q{n}", "run": run, "repeat": repeat, "output": f"{run} {n} {repeat}"}
        | {metric: bad if n in failing else good}
        for run, failing in (("v1", range(40)), ("v2", range(20, 60)))
        for n in range(150)
        for repeat in range(2)
    ]
    cli("import", str(jsonl(rows)), *(["--range", "1..5"] if metric == "rating" else []))
    grade(ws, "v2", range(20, 50), "pass")
    found = agreed(ws, "v2", "v1")
    assert (found.gap, found.doubt, found.p) == (approx((good - bad) * 30 / 150), "one-sided", 1)
    grade(ws, "v1", range(40), str(bad))
    assert agreed(ws, "v2", "v1").winner == "v2"
