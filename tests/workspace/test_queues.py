import csv
import json

import pytest
from statsmodels.stats.proportion import proportion_confint

from triage import Decision, View


@pytest.fixture
def mixed(ws, table):
    rows = [
        # id, run, repeat, label, output, score, judge_score, error
        ["a", "old", 1, "15", "15", 1, 1, ""],
        ["a", "new", 1, "15", "15.0", 0, 1, ""],
        ["b", "old", 1, "x", "y", 0, 0, ""],
        ["b", "new", 1, "x", "x", 1, 1, ""],
        ["c", "old", 1, "x", "", 0, 0, ""],
        ["c", "new", 1, "x", "", "", "", "timed out"],
        ["d", "old", 1, "x", "x", 1, 1, ""],
        ["d", "new", 1, "x", "x", 1, 1, ""],
        ["d", "new", 2, "x", "z", 0, 0, ""],
        ["e", "old", 1, "x", "x", 1, 1, ""],
        ["e", "new", 1, "x", "x", 1, 1, ""],
    ]
    ws.import_(table("r.csv", "id,run,repeat,label,output,score,judge_score,error", rows))
    return ws


def reasons(ws, queue, *runs):
    return {case.case_id: case.why for case in ws.cases(queue, runs)}


def test_each_queue_holds_its_cases_and_says_why(mixed):
    assert reasons(mixed, "failures", "old") == {"b": "old fails it alone", "c": "old fails it alone"}
    assert list(reasons(mixed, "regressions", "old", "new")) == ["a", "d"]
    assert list(reasons(mixed, "regressions", "new", "old")) == ["b"]
    assert reasons(mixed, "errors") == {"c": "error from new; blank output from old"}
    assert reasons(mixed, "disagreements") == {
        "a": "1 pass and 1 fail; judge_score disagrees with score",
        "b": "1 pass and 1 fail",
        "d": "the repeats of new differ",
    }
    first = mixed.cases("suspects")[0]
    assert (first.case_id, first.suggestion) == ("a", "15.0") and "format" in first.why


def test_verdicts_drop_cases_out_and_notes_do_not(mixed):
    mixed.decide([Decision("note", "b", reason="odd"), Decision("defer", "c")])
    assert list(reasons(mixed, "failures", "old")) == ["b"] and list(reasons(mixed, "deferred")) == ["c"]
    assert mixed.queue(View("failures", ("old",), reviewed=True)).ids() == ["b", "c"]
    mixed.decide([Decision("confirm", "c")])
    assert reasons(mixed, "deferred") == {}


def test_a_queue_still_reads_its_own_cases_after_an_import(mixed, table):
    queue = mixed.queue(View("failures", ("old",)))
    mixed.import_(table("more.csv", "id,run,score", [["z", "late", 1], ["c", "late", 1]]))
    assert [(case.case_id, case.results[-1].score) for case in mixed.page(queue)] == [("b", None), ("c", 1)]


def test_only_the_start_of_the_random_queue_estimates_faults(ws, table):
    ws.import_(table("r.csv", "id,score", [[f"q{n}", n % 2] for n in range(400)]))
    order = ws.queue(View("random")).ids()
    assert sorted(order) != order != ws.queue(View("random", seed=1)).ids() and len(order) == 400
    ws.quarantine([*order[:10], *order[200:260]], "bad")
    ws.decide([Decision("confirm", case) for case in order[10:100]])
    assert ws.queue(View("random")).ids() == [*order[100:200], *order[260:]]
    rate = ws.fault_rate()
    assert (rate.reviewed, rate.faulty) == (100, 10)
    assert (rate.low, rate.high) == pytest.approx(proportion_confint(10, 100, method="wilson"), abs=0.003)


def test_tags_count_for_the_runs_that_fail_and_merge(mixed):
    mixed.decide(
        [Decision("tag", "a", "format"), Decision("tag", "b", "slip"), Decision("tag", "e", "slip", run="new")]
    )
    assert {row.tag: row.failures for row in mixed.tags().tags} == {
        "slip": {"old": 2, "new": 1},  # on e, both runs gave the output that was tagged
        "format": {"old": 0, "new": 1},
    }
    mixed.rename_tag("format", "slip")
    assert [(row.tag, row.cases, row.failures["new"]) for row in mixed.tags().tags] == [("slip", 3, 2)]


def test_completions(demo):
    assert demo.completions("risk=high so") == ["risk=high source="]
    assert demo.completions("risk=high,m") == ["risk=high,medium"]
    for odd in ('"', "=", "==x", 'a"=', "risk!=", " ", "<=", "!=,"):
        assert isinstance(demo.completions(odd), list)


def test_the_demos_wrong_labels_come_first(demo):
    planted = {"t-0144-e", "t-0208-c", "t-0301-d", "t-0476-d", "t-0587-c", "t-0863-a"}
    assert planted <= {case.case_id for case in demo.cases("suspects", limit=8)}


def test_suspects_on_mmlu_beat_cleanlabs_31(mmlu, real_data, cli):
    with (real_data / "mmlu_redux/decisions.csv").open() as file:
        faulty = {row["case_id"] for row in csv.DictReader(file)}
    listed = json.loads(cli("cases", "--queue", "suspects", "--limit", "50", "--json").stdout)["cases"]
    assert sum(case["case_id"] in faulty for case in listed) >= 36


def test_a_suggested_letter_is_spelled_as_the_references_are(ws, table):
    rows = [[n, run, "ab"[n % 2], "ab"[(n + (n == 3)) % 2]] for n in range(40) for run in "xyz"]
    ws.import_(table("letters.csv", "id,model,label,pred", rows))
    assert [(case.case_id, case.suggestion) for case in ws.cases("suspects")] == [("3", "a")]


def test_a_failure_that_a_rule_covers_is_not_untagged(ws, table, cli):
    ws.import_(table("v1.csv", "id,output,score", [[1, "", 0], [2, "wrong", 0], [3, "right", 1]]))
    cli("tags", "rule", "silent", "output_is=blank")
    assert ws.tags().untagged == {"v1": 1}
    assert [case.case_id for case in ws.cases("untagged")] == ["2"]
