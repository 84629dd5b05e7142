import pytest

from tests.workspace.lifecycle import LABELS, cases, judged, quiz, results


def parts(diff):
    return {
        one.run: pytest.approx((one.before, one.labels, one.scorer, one.quarantined, one.added, one.other, one.after))
        for one in diff.runs
    }


@pytest.mark.parametrize("cause", ["labels", "metric", "data", "coverage"])
def test_a_reversal_has_the_cause_that_conflicts_gives_it(ws, table, cause):
    def results(name, ids, a, b, **options):
        rows = [(f"q{n}", run, out, "yes", int(out == "yes")) for n in ids for run, out in (("a", a), ("b", b))]
        ws.import_(table(name, "id,run,output,reference,score", rows), **options)

    results("first.csv", range(60), "yes", "Yes")
    results("second.csv", range(60, 85), "no", "yes")
    ws.release("before")
    if cause == "labels":
        ws.quarantine([f"q{n}" for n in range(60)], "why")
    elif cause == "metric":
        ws.set_scorer("normalised", "why")
    elif cause == "data":
        results("more.csv", range(100, 200), "no", "yes")
    else:
        results("again.csv", range(60), "yes", "yes", replace=True)
    (reversal,) = ws.diff("r1").reversals
    assert reversal.supported and reversal.cause == cause
    assert {one.cause for one in ws.conflicts().conflicts if one.kind == "revision"} == {cause}


def test_each_part_is_the_change_that_its_source_makes(ws, cli):
    ws.import_(results({"atlas": "AbCA"}), cases=cases())
    ws.release("first")
    ws.correct("q4", "A", "checked")  # 2/4 to 3/4
    ws.set_scorer("normalised", "looser")  # 4/4
    ws.correct("q3", "D", "checked")  # so 2/4 by labels, 3/4 by scorer
    ws.correct("q1", "B", "checked")  # so 1/4 by labels, 2/4 by scorer
    ws.quarantine("q3", "unclear")  # 2/3
    ws.import_(results({"atlas": "AA"}, {"q5": "A", "q6": "A"}, with_reference=True))  # 4/5
    ws.release("second")
    diff = ws.diff("r1", "r2")
    assert parts(diff) == {"atlas": (1 / 2, -1 / 4, 1 / 4, 2 / 3 - 1 / 2, 4 / 5 - 2 / 3, 0, 4 / 5)}
    assert (diff.cases_before, diff.cases_after, diff.population_changed) == (4, 5, True)
    assert parts(ws.diff("r2", "r1")) == {"atlas": (4 / 5, 0, -1 / 5, 2 / 3 - 3 / 5, -1 / 6, 0, 1 / 2)}
    assert parts(ws.diff("r2", "r2")) == {"atlas": (4 / 5, 0, 0, 0, 0, 0, 4 / 5)}
    assert cli.json("diff", "r1", "r2")["before"]["revision"] == "r1"


def test_an_upstream_update_is_split_into_labels_and_cases(ws):
    quiz(ws).release("first")
    ws.import_(cases=cases({"q1": "B", "q2": "B", "q3": "C"}), update=True)
    assert parts(ws.diff("r1")) == {
        "atlas": (3 / 4, -1 / 4, 0, 0, 2 / 3 - 1 / 2, 0, 2 / 3),
        "birch": (1 / 4, 1 / 4, 0, 0, 2 / 3 - 1 / 2, 0, 2 / 3),
    }


def test_replaced_results_are_not_put_down_to_the_dataset(ws):
    ws.import_(results(), cases=cases(suite=dict.fromkeys(LABELS, "regression")))
    ws.release("first")
    ws.import_(results({"birch": "ABCD"}), replace=True)
    diff = ws.diff("r1")
    assert parts(diff)["birch"] == (1 / 4, 0, 0, 0, 0, 3 / 4, 1)
    assert [(suite.before["birch"], suite.after["birch"]) for suite in diff.suites] == [(1 / 4, 1)]
    assert not any(one.helped for one in diff.runs)


def test_runs_that_one_revision_lacks_are_scored_on_both(ws):
    quiz(ws).release("first")
    ws.change_runs("remove", ["birch"])
    ws.import_(results({"birch": "BBCD"}))
    ws.rename_run("atlas", "alder")
    ws.correct("q1", "B", "checked")
    diff = ws.diff("r1")
    assert {one.run: (one.before, one.after, one.absent_from) for one in diff.runs} == {
        "alder": (3 / 4, 2 / 4, ""),
        "birch": (3 / 4, 1, "r1"),
        "birch (r1)": (1 / 4, 2 / 4, "draft"),
    }


def test_suites_come_apart_and_say_where_the_population_changed(ws, cli):
    ws.import_(results(), cases=cases(suite={"q1": "regression", "q2": "regression", "q3": "fresh", "q4": "fresh"}))
    ws.release("first")
    ws.quarantine("q4", "unclear")
    new = {"q5": "A", "q6": "A"}
    ws.import_(results({"atlas": "AB", "birch": "AA"}, new), cases=cases(new, suite=dict.fromkeys(new, "expanded")))
    found = {
        one.suite: (one.cases_before, one.cases_after, one.population_changed, one.after["atlas"])
        for one in ws.diff("r1").suites
    }
    assert found == {"regression": (2, 2, False, 1), "fresh": (2, 1, True, 1), "expanded": (0, 2, True, 0.5)}
    text = cli("diff", "r1").stdout
    assert text.index("regression") < text.index("All cases")


@pytest.mark.parametrize(("removed", "flagged"), [(range(6), True), (range(3, 9), False)])
def test_decisions_that_remove_mostly_one_runs_failures_are_pointed_out(ws, removed, flagged):
    labels = {f"q{number}": "A" for number in range(20)}
    ws.import_(results({"atlas": "B" * 6 + "A" * 14, "birch": "A" * 6 + "B" * 4 + "A" * 10}, labels))
    ws.quarantine([f"q{number}" for number in removed], "too hard")
    diff = ws.diff("original")
    assert any("mostly atlas's failures" in note for note in diff.notes) == flagged
    assert [one.run for one in diff.runs if one.helped] == (["atlas"] if flagged else ["birch", "atlas"])
    assert [turn.runs for turn in diff.reversals] == [("birch", "atlas")] * flagged


def test_stale_results_are_mentioned(ws):
    quiz(ws).import_(judged({"q1": 0, "q2": 1}))
    ws.correct("q1", "B", "checked")
    assert ws.diff("original").notes == [
        "Stale results are left out: 0 before, 1 after.",
        "Some runs have errors or missing results in draft: judge (25.0 at worst).",
    ]


def test_a_redaction_moves_nothing(ws):
    quiz(ws).correct("q1", "B", "checked")
    ws.release("first")
    ws.redact("q1", "private", yes=True)
    assert parts(ws.diff("r1"))["atlas"] == (1 / 2, 0, 0, 0, 0, 0, 1 / 2)
    assert parts(ws.diff("original"))["atlas"] == (3 / 4, -1 / 4, 0, 0, 0, 0, 1 / 2)
