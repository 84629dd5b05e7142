from collections import Counter
from math import ceil

import pytest
from pytest import approx
from sklearn import metrics

from tests.workspace.planted import classifiers, column, failing, mean, numbered, plant, scores, write
from triage.errors import TriageError
from triage.model import Lens, View

pytestmark = pytest.mark.usefixtures("shared_cache")

CASES, RUNS = classifiers()
TRUTH = column(CASES, "reference")


@pytest.fixture
def trees(ws):
    return plant(ws, CASES, RUNS)


def weighted(weights, name="score"):
    return approx({run: mean(column(results, name), weights) for run, results in RUNS.items()})


def ranked(ws, **rules):
    return ws.preview_lens(Lens("test", **rules)).ranking


def p95(values):
    return sorted(values)[ceil(0.95 * len(values)) - 1]


def test_weights_multiply_with_each_other_a_field_and_a_filter(trees):
    weights = [
        (10 if case["risk"] == "high" else 1) * (0.5 if case["source"] == "web" else 1) * case["value"]
        if case["reference"] != "billing"
        else 0
        for case in CASES
    ]
    rules = {"weights": ("risk=high:10", "source=web:0.5"), "weight_field": "value", "where": "reference!=billing"}
    report = trees.preview_lens(Lens("test", **rules))
    assert scores(report.ranking) == weighted(weights)
    assert report.effective_size == approx(sum(weights) ** 2 / sum(weight**2 for weight in weights))


def test_a_measure_ranks_in_either_direction(trees):
    quick = ranked(trees, metric="latency")
    assert scores(quick) == weighted([1] * len(CASES), "latency")
    assert (list(scores(quick)), quick.rate) == (["cherry", "beech", "ash"], False)
    assert list(scores(ranked(trees, metric="latency", direction="higher"))) == ["ash", "beech", "cherry"]
    assert list(scores(ranked(trees, direction="lower"))) == ["cherry", "beech", "ash"]
    assert scores(ranked(trees, metric="p95:latency")) == {run: p95(column(RUNS[run], "latency")) for run in RUNS}


def test_class_metrics_agree_with_scikit_learn(trees):
    weights = [3 if case["risk"] == "high" else 1 for case in CASES]
    every, fraud = sorted(set(TRUTH)), ["fraud"]
    for metric, theirs, labels in [
        ("balanced_accuracy", metrics.recall_score, every),
        ("macro_f1", metrics.f1_score, every),
        ("precision", metrics.precision_score, every),
        ("precision:fraud", metrics.precision_score, fraud),
        ("recall:fraud", metrics.recall_score, fraud),
        ("f1:fraud", metrics.f1_score, fraud),
    ]:
        expected = {
            run: theirs(TRUTH, column(results, "output"), labels=labels, average="macro", sample_weight=weights)
            for run, results in RUNS.items()
        }
        assert scores(ranked(trees, metric=metric, weights=("risk=high:3",))) == approx(expected), metric


def test_the_confusion_matrix_is_the_same_under_any_metric_and_opens_its_cases(trees):
    outputs = ["(other)" if output == "eh" else output for output in column(RUNS["cherry"], "output")]
    for metric in ("", "latency"):
        found = trees.confusion("cherry", metric=metric)
        expected = metrics.confusion_matrix(TRUTH, outputs, labels=found.outputs)
        assert found.counts == expected[: len(found.references)].tolist()
    for cell in [("fraud", "ok"), ("ok", "(other)")]:
        ids = [
            case["case_id"] for case, output in zip(CASES, outputs, strict=True) if (case["reference"], output) == cell
        ]
        assert trees.queue(View("confusion", ("cherry",), cell=cell)).ids() == ids != []


def test_costs_are_losses_over_one_denominator(trees):
    def cost(truth, output):
        if truth == output:
            return 0
        return 20 if (truth, output) == ("fraud", "ok") else 5 if truth == "fraud" else 1

    found = ranked(trees, costs=("fraud->ok:20", "fraud->*:5"))
    assert scores(found) == approx({run: sum(map(cost, TRUTH, column(RUNS[run], "output"))) / 240 for run in RUNS})
    assert found.lower_is_better and found.runs[0].run == "ash"


def test_each_group_can_weigh_the_same(ws):
    plant(ws, numbered(10, group=lambda n: "big" if n < 8 else f"g{n}"), {"a": failing(10, range(4))})
    assert scores(ranked(ws, per_group=True)) == approx({"a": (0.5 + 1 + 1) / 3})


def test_a_mix_sets_how_often_cases_occur_and_weights_multiply_it(trees):
    sizes = Counter(column(CASES, "source"))
    mixed = [{"mobile": 0.7, "web": 0.3}[case["source"]] / sizes[case["source"]] for case in CASES]
    for mix in [("source=mobile:70%",), ("source=mobile:0.7", "source=web:0.3"), ("source=mobile:7", "source=web:3")]:
        assert scores(ranked(trees, mix=mix)) == weighted(mixed)
    report = trees.preview_lens(Lens("test", mix=("source=mobile:70%",), weights=("risk=high:10",)))
    both = [share * (10 if case["risk"] == "high" else 1) for share, case in zip(mixed, CASES, strict=True)]
    assert scores(report.ranking) == weighted(both)
    assert [(one.cases, one.target) for one in report.strata] == [
        approx((sizes["mobile"] / 240, 0.7)),
        approx((sizes["web"] / 240, 0.3)),
    ]


def test_a_sample_gives_the_mix_and_shows_what_the_cases_lack(trees, cli):
    rows = ["Mobile", "ｍobile"] + [" mobile"] * 4 + ["web"] * 2 + ["webs"] * 2
    write("production.csv", [{"Source ": source, "user": n} for n, source in enumerate(rows)])
    found = cli.json("lens", "add", "live", "--like", "production.csv", "--reason", "what users send")
    assert {one["where"]: (one["target"], one["lacking"]) for one in found["strata"]} == {
        "source=mobile": (approx(0.6), False),
        "source=web": (approx(0.2), False),
        "source=webs": (approx(0.2), True),
    }
    sizes = Counter(column(CASES, "source"))
    weights = [{"mobile": 6, "web": 2}[case["source"]] / sizes[case["source"]] for case in CASES]
    assert scores(trees.rank(lens="live")) == weighted(weights)
    assert "no cases" in cli("lens", "show", "live").stdout


def test_a_sample_is_matched_on_a_field_that_the_cases_never_vary(ws):
    plant(ws, numbered(20, source=lambda n: "web", tier=lambda n: n % 2), {"a": failing(20, range(4))})
    sample = write("production.csv", [{"source": "web", "tier": "1.0"}, {"source": "app", "tier": "0.0"}])
    assert sorted(ws.mix_of(sample)) == ["source=app tier=0:1/2", "source=web tier=1:1/2"]
    with pytest.raises(TriageError, match="Did you mean source"):
        ws.mix_of(sample, ("sorce",))
    with pytest.raises(TriageError, match="shares no field"):
        ws.mix_of(write("other.csv", [{"a": 1, "b": 2}]))


def test_limits_disqualify(trees):
    risky = {run: [r for r, case in zip(RUNS[run], CASES, strict=True) if case["risk"] == "high"] for run in RUNS}
    failures = {run: column(results, "score").count(0) for run, results in risky.items()}
    slow = p95(column(RUNS["beech"], "latency"))
    found = ranked(trees, limits=(f"p95:latency<={slow}", f"failures<{failures['cherry']} risk=high"))
    assert [(run.run, run.rank, len(run.disqualified)) for run in found.runs] == [
        ("beech", (1, 1), 0),
        ("ash", None, 1),
        ("cherry", None, 1),
    ]
    assert f"has {failures['cherry']}" in found.runs[2].disqualified[0]


def test_a_limit_is_held_against_the_mix_and_a_missing_result_does_not_keep_it(ws):
    cases = numbered(100, risk=lambda n: "high" if n < 10 else "low")
    plant(ws, cases, {"a": failing(100, range(5)), "b": [None] + [1] * 99})

    def out(**rules):
        return [run.run for run in ranked(ws, **rules).runs if run.disqualified]

    assert out(limits=("score>=90%",)) == []
    assert out(limits=("score>=90%",), mix=("risk=high:50%",)) == ["a"]
    assert out(limits=("failures<=0 risk=high",)) == ["b", "a"]
    assert out(limits=("score>=1",), missing_fails=True) == ["b", "a"]


@pytest.mark.parametrize(
    ("seen", "direction", "worst"),
    [((0.2, 0.6), "", 0), ((0.2, 0.6), "lower", 1), ((2, 5), "", 0), ((2, 5), "lower", 5), ((20, 50), "", 0)],
)
def test_a_missing_result_can_count_as_the_worst(ws, seen, direction, worst):
    plant(ws, numbered(4), {"a": [*seen, *seen], "b": [*seen, None, None]})
    assert scores(ranked(ws, direction=direction))["b"] == approx(sum(seen) / 2)
    (found,) = (run for run in ranked(ws, direction=direction, missing_fails=True).runs if run.run == "b")
    assert (found.score, found.missing, found.partial) == (approx((sum(seen) + 2 * worst) / 4), 2, False)


def test_an_unscored_answer_is_no_hit_when_missing_results_fail(ws):
    results = [{"output": "x", "score": score} for score in (1, 1, 1, "")]
    plant(ws, numbered(4, reference=lambda n: "x"), {"a": results})
    assert scores(ranked(ws, metric="recall:x")) == {"a": 1}
    assert scores(ranked(ws, metric="recall:x", missing_fails=True)) == {"a": 0.75}


def test_cases_that_lack_a_field_are_counted_and_can_be_listed(ws, cli):
    plant(ws, numbered(9, risk=lambda n: ["high", "low", ""][n % 3]), {"a": failing(9, range(2))})
    assert ranked(ws, weights=("risk=high:10",)).lacking == {"risk": 3}
    assert column(cli.json("cases", "--queue", "all", "--where", "risk=")["cases"], "case_id") == [
        "c0002",
        "c0005",
        "c0008",
    ]


def test_bad_rules_are_refused_with_a_way_on_and_record_nothing(trees, cli):
    before = trees.version()
    for options, message in [
        (["--weight", "rsk=high:10"], "Did you mean risk?"),
        (["--weight", "risk=hihg:10"], "Did you mean high?"),
        (["--weight", "risk=high"], "risk=high:10"),
        (["--weight", "risk=high:-1"], "0 or more"),
        (["--weight", "risk=high:nan"], "0 or more"),
        (["--weight", "risk=high,low:0"], "no case with any weight"),
        (["--weight-field", "valu"], "Did you mean value?"),
        (["--weight-field", "risk"], "not all numbers"),
        (["--where", "source=mobil"], "Did you mean mobile?"),
        (["--metric", "p95:latncy"], "Did you mean latency?"),
        (["--metric", "macro_f2"], "Did you mean macro_f1?"),
        (["--metric", "recall:frod"], "Did you mean fraud?"),
        (["--cost", "fraud->okk:2"], "Did you mean ok?"),
        (["--cost", "fraud:2"], "not a cost"),
        (["--mix", "source=mobil:70%", "--mix", "source=web:30%"], "Did you mean mobile?"),
        (["--mix", "sorce=mobile:70%"], "Did you mean source?"),
        (["--mix", "source=voice:70%"], "No case has source=voice"),
        (["--mix", "source=mobile:70"], "add up to"),
        (["--mix", "source=mobile:1/0"], "0 or more"),
        (["--limit", "latncy<=5"], "Did you mean latency?"),
        (["--limit", "failures<=0 risk=hgh"], "Did you mean high?"),
        (["--limit", "fast"], "not a limit"),
        (["--by", "risk"], "--like"),
        (["--holdout", "--default"], "Choose another default"),
    ]:
        output = cli("lens", "add", "test", *options, "--reason", "why", code=2).stderr
        assert message in " ".join(output.split()), options
    for name in ("overall", "draft", "r2", " "):
        cli("lens", "add", name, "--reason", "why", code=2)
    cli("lens", "add", "test", code=2)
    assert trees.version() == before


def test_each_change_is_logged_with_both_definitions_and_rankings(trees, cli):
    def last():
        line = trees.log()[-1]
        orders = ([place["run"] for place in line.event[side]] for side in ("before", "after"))
        return line.reason, *((line.event.get(side) or {}).get("metric") for side in ("old", "new")), *orders

    accurate, quick = ["ash", "beech", "cherry"], ["cherry", "beech", "ash"]
    cli("lens", "add", "fast", "--metric", "latency", "--reason", "one")
    assert last() == ("one", None, "latency", accurate, quick)
    cli("lens", "default", "fast", "--reason", "two")
    assert last() == ("two", None, "latency", accurate, quick)
    assert cli.json("rank")["lens"] == "fast"
    cli("lens", "edit", "fast", "--metric", "macro_f1", "--reason", "three")
    assert last() == ("three", "latency", "macro_f1", quick, accurate)
    cli("undo")
    assert trees.lens().metric == "latency"
    cli("lens", "remove", "fast", "--reason", "four")
    assert last() == ("four", "latency", None, quick, accurate)
    assert cli.json("rank")["lens"] == "overall"


def test_a_lens_that_can_no_longer_score_spoils_nothing_else(ws, cli):
    cases = numbered(20)
    plant(ws, cases, {"a": failing(20, range(2)), "b": failing(20, range(9))})
    plant(ws, cases, {"timed": [{"score": 1, "latency": n} for n in range(20)]})
    ws.save_lens(Lens("fast", limits=("latency<=5",)), "speed")
    cli("runs", "remove", "timed", "--reason", "done")
    ws.prefer("b", "a", "taste")
    assert ws.conflicts().unusable == ("fast",)
    assert ws.preferences().lenses == {"overall": 0}
    assert ws.report().other_lenses == []
    cli("lens", "edit", "fast", "--limit", "", "--reason", "no timings now")
    assert ws.conflicts().unusable == ()


def test_a_limit_on_cases_that_the_lens_leaves_out_is_refused(ws, table):
    ws.import_(table("a.csv", "id,model,risk,score", [[f"q{n}", "a", "high" if n < 3 else "low", 0] for n in range(9)]))
    with pytest.raises(TriageError, match="No run could break"):
        ws.save_lens(Lens("usual", where="risk=low", limits=("failures<=0 risk=high",)), "why")
    ws.save_lens(Lens("usual", where="risk=low", limits=("failures<=0",)), "why")
