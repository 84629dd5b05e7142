import random

import pytest
from pytest import approx

from tests.workspace.planted import answers, failing, numbered, plant, write
from triage.errors import TriageError
from triage.model import Lens

SIZE = 400
CASES = numbered(SIZE, source=lambda n: "mobile" if n < 60 else "web")
# a leads by 50 cases in all, and trails by 30 among the first 60.
RUNS = {"a": failing(SIZE, range(30)), "b": failing(SIZE, range(100, 180))}


def only(ws, kind, **scope):
    (conflict,) = (one for one in ws.conflicts(**scope).conflicts if one.kind == kind)
    return conflict


def with_outputs(scores, blank=()):
    return [
        {"output": "" if n in blank else "yes" if score else "no", "score": score} for n, score in enumerate(scores)
    ]


def test_a_slice_is_a_matter_of_data(ws, cli):
    found = only(plant(ws, CASES, RUNS), "slice")
    assert found.sentence == "a leads b overall by 12.5 points and trails on source=mobile by 50.0."
    assert (found.causes, found.base_gap, found.gap, found.deciding) == (["data"], approx(0.125), approx(-0.5), 30)
    assert f"{80 / 30:.3g} times" in found.evidence
    assert [part.contribution for part in found.contributions] == approx([-1 / 60] * 20)
    assert sorted(ws.queue(found.view).ids()) == [case["case_id"] for case in CASES[:30]]
    (printed,) = cli.json("conflicts")["conflicts"]
    assert [printed[key] for key in ("runs", "lens", "supported", "cause")] == [
        ["a", "b"],
        "source=mobile",
        True,
        "data",
    ]


@pytest.mark.parametrize(
    ("fields", "name"),
    [({"amount": lambda n: n + 0.5}, "amount<"), ({"input": lambda n: f"{n:04}" + "x" * (n // 4)}, "input_length<")],
)
def test_numbers_and_the_length_of_the_input_are_binned(ws, fields, name):
    found = only(plant(ws, numbered(SIZE, **fields), {"a": RUNS["a"], "b": failing(SIZE, range(200, 280))}), "slice")
    assert found.lens.startswith(name) and found.supported
    assert ws.compare("a", "b", where=found.lens).gap == approx(found.gap)


def test_a_reversal_that_needs_two_fields(ws):
    cases = numbered(SIZE, lang=lambda n: ["de", "fr"][n // 200], plan=lambda n: ["free", "paid"][n // 100 % 2])
    runs = {"a": failing(SIZE, range(40)), "b": failing(SIZE, range(100, 150), range(200, 250))}
    assert only(plant(ws, cases, runs), "slice").lens == "lang=de plan=free"


def test_a_finding_names_every_run_in_it(ws):
    runs = {"a": RUNS["a"]} | {run: failing(SIZE, range(100, 180 + n)) for n, run in enumerate(["b", "c", "d"])}
    found = only(plant(ws, CASES, runs), "slice")
    assert sorted(found.reversals) == [("a", "b"), ("a", "c"), ("a", "d")]
    assert found.sentence.endswith("There it also falls behind {} and {}.".format(*(b for _, b in found.reversals[1:])))


def test_a_run_that_rises_names_those_that_it_passes(ws):
    runs = {"b": RUNS["b"], "x": failing(SIZE, range(30)), "y": failing(SIZE, range(25, 60))}
    assert only(plant(ws, CASES, runs), "slice").sentence.endswith("There b also overtakes x.")


@pytest.mark.parametrize(("blank", "causes"), [(30, ["coverage"]), (18, ["coverage", "data"]), (2, ["data"])])
def test_blank_outputs_are_a_cause_as_far_as_they_carry_the_gap(ws, blank, causes):
    found = only(plant(ws, CASES, {"a": with_outputs(RUNS["a"], range(blank)), "b": with_outputs(RUNS["b"])}), "slice")
    assert found.causes == causes
    assert (f"{blank} outputs are blank" in found.evidence) == ("coverage" in causes)


def test_a_lead_that_rests_on_the_other_runs_errors(ws):
    errored = [{"score": score, "error": "" if score else "timeout"} for score in RUNS["b"]]
    found = only(plant(ws, CASES, {"a": [{"score": score, "error": ""} for score in RUNS["a"]], "b": errored}), "slice")
    assert found.cause == "coverage" and "80 are errors; without those, a would not rank above it" in found.evidence


def test_a_better_score_that_comes_from_skipping_hard_cases(ws):
    runs = {
        "a": [None] * 19 + failing(SIZE, range(100, 112))[19:],
        "b": failing(SIZE, range(19)),
    }
    found = only(plant(ws, numbered(SIZE), runs), "coverage")
    assert (found.runs, found.cause, found.gap, found.cases) == (("a", "b"), "coverage", approx(-12 / 381), 381)


def test_wrong_references_are_a_matter_of_labels(ws):
    rng = random.Random(0)
    truth = [rng.choice("ABCD") for _ in CASES]
    wrong = [dict(zip("ABCD", "BCDA", strict=True))[answer] for answer in truth]
    cases = [case | {"reference": (wrong if n < 30 else truth)[n]} for n, case in enumerate(CASES)]
    runs = {f"good{k}": [wrong[n] if n % 50 == k else truth[n] for n in range(SIZE)] for k in range(31, 36)}
    runs["parrot"] = [wrong[n] if n < 30 or n % 3 == 0 else truth[n] for n in range(SIZE)]
    found = only(plant(ws, cases, {run: answers(cases, outputs) for run, outputs in runs.items()}), "slice")
    assert (found.runs[1], found.causes) == ("parrot", ["labels"])
    assert "30 cases" in found.evidence


def test_noise_takes_one_line(ws, cli):
    rng = random.Random(3)
    runs = {run: [int(rng.random() < 0.7) for _ in range(SIZE)] for run in "abcd"}
    found = plant(ws, numbered(SIZE, topic=lambda n: f"t{n % 10}"), runs).conflicts()
    leads = [(runs[a], runs[b]) for a in runs for b in runs if sum(runs[a]) > sum(runs[b])]
    assert found.conflicts == []
    assert found.noise == sum(sum(a[topic::10]) < sum(b[topic::10]) for a, b in leads for topic in range(10)) > 0
    assert all(one.causes == ["noise"] and " trails " not in one.sentence for one in found.within_noise)
    assert len(cli("conflicts").stdout.splitlines()) == 3


def test_each_part_of_a_lens_has_its_cause(ws):
    runs = {
        run: [{"score": score, "latency": 900 if run == "a" else n} for n, score in enumerate(RUNS[run])]
        for run in RUNS
    }
    plant(ws, CASES, runs)
    assert [one.kind for one in ws.conflicts().conflicts] == ["slice"]  # a measure is searched only through a lens
    lenses = [
        (Lens("weight", weights=("source=mobile:10",)), ["metric"]),
        (Lens("fast", metric="latency"), ["metric"]),
        (Lens("mix", mix=("source=mobile:70%",)), ["data"]),
        (Lens("filter", where="source=mobile"), ["data"]),
        (Lens("two", mix=("source=mobile:40%",), weights=("source=mobile:3",)), ["metric", "data"]),
        (Lens("slight", weights=("source=mobile:2.7",)), ["noise", "metric"]),
        (Lens("limit", limits=("failures<=500", "latency<=500")), ["metric"]),
    ]
    for lens, _ in lenses:
        ws.save_lens(lens, "test")
    found = {one.lens: one for one in ws.conflicts().conflicts if one.kind != "slice"}
    assert {name: one.causes for name, one in found.items()} == {lens.name: causes for lens, causes in lenses}
    assert "with source=mobile count 2.67 times" in found["weight"].evidence
    assert found["fast"].sentence.endswith("trails on fast by 700 (latency).")
    assert (found["limit"].kind, found["limit"].view.metric) == ("limit", "latency")
    back = next(one for one in ws.conflicts(lens="weight").conflicts if one.lens == "overall")
    assert back.runs == ("b", "a") and "and trails overall by 12.5." in back.sentence
    assert "with source=mobile count 2.67 times" in back.evidence


def test_counting_missing_results_is_a_matter_of_coverage(ws):
    plant(ws, numbered(SIZE), {"a": [None] * 19 + [1] * 381, "b": failing(SIZE, range(100, 102))})
    ws.save_lens(Lens("strict", missing_fails=True), "no answer is a wrong answer")
    assert only(ws, "lens").causes == ["coverage"]


def test_pairs_that_share_a_run_under_one_lens_are_explained_once(ws, cli):
    plant(ws, CASES, RUNS | {"c": failing(SIZE, range(100, 190))})
    ws.save_lens(Lens("careful", weights=("source=mobile:10",)), "test")
    assert [one.repeats for one in ws.conflicts().conflicts if one.kind == "lens"] == [False, True]
    text = " ".join(cli("conflicts").stdout.split())
    assert (text.count("trails on careful"), text.count("with source=mobile count")) == (2, 1)


def test_another_score_is_searched_once(ws):
    runs = {
        run: [{"score": score, "safety_score": int(run == "b" or n % 4 > 0)} for n, score in enumerate(RUNS[run])]
        for run in RUNS
    }
    found = only(plant(ws, numbered(SIZE), runs), "metric")
    assert (found.lens, found.causes, found.gap) == ("safety_score", ["metric"], approx(-0.25))
    ws.save_lens(Lens("safe", metric="safety_score"), "test")
    assert [one.lens for one in ws.conflicts().conflicts] == ["safe"]


def test_decisions_between_revisions_are_a_matter_of_labels(ws):
    plant(ws, numbered(SIZE), RUNS).quarantine([case["case_id"] for case in CASES[100:175]], "unclear")
    found = only(ws, "revision")
    assert (found.runs, found.lens, found.causes) == (("b", "a"), "original", ["labels"])
    assert found.sentence == "b leads a overall in draft by 7.7 points and trails in original by 12.5."


def test_new_cases_between_revisions_are_a_matter_of_data(ws):
    plant(ws, numbered(SIZE), RUNS).release("first")
    plant(ws, numbered(100, start=SIZE), {"a": [0] * 100, "b": [1] * 100}).quarantine("c0100", "unclear")
    assert (only(ws, "revision").lens, only(ws, "revision").causes) == ("r1", ["data"])
    assert {one.cause for one in ws.conflicts(revision="r1").conflicts} == {"data"}


def test_a_rerun_between_revisions_is_a_matter_of_coverage(ws):
    plant(ws, numbered(SIZE), RUNS).release("first")
    ws.import_(write("rerun.csv", [case | {"run": "b", "score": 1} for case in numbered(SIZE)]), replace=True, yes=True)
    assert only(ws, "revision").causes == ["coverage"]


def test_another_scorer_between_revisions_is_a_matter_of_the_metric(ws):
    cases = numbered(60, reference=lambda n: "yes")
    runs = {"a": answers(cases, ["yes"] * 40 + ["no"] * 20), "b": answers(cases, ["I say yes"] * 50 + ["yes"] * 10)}
    plant(ws, cases, runs).set_scorer("contains", "wordy answers are fine")
    assert only(ws, "revision").causes == ["metric"]


def test_a_violated_preference_points_to_where_it_holds(ws):
    plant(ws, CASES, RUNS).prefer("b", "a", "better on phones")
    found = only(ws, "preference")
    assert found.sentence == "b is preferred to a, yet trails it overall by 12.5 points."
    assert found.causes == ["data"] and "source=mobile" in found.evidence


def test_the_holdout_takes_no_part(ws):
    cases = [case | {"role": "holdout" if n < 40 else "diagnostic"} for n, case in enumerate(CASES)]
    plant(ws, cases, RUNS).set_policy({"visible_fields": ("source",)}, "harmless")
    found = ws.conflicts()
    assert (found.conflicts, found.noise) == ([], 0)
    assert {one.where: one.cases for one in ws.compare("a", "b").slices} == {"source=mobile": 20, "source=web": 340}
    with pytest.raises(TriageError, match="no part"):
        ws.conflicts(lens="holdout")


def test_on_mmlu_six_reversals_are_one_finding_about_blank_outputs(mmlu):
    found = mmlu.conflicts()
    (blank,) = (one for one in found.conflicts if "human_sexuality" in one.lens)
    assert (blank.causes, len(blank.reversals)) == (["coverage"], 6)
    assert "54 outputs are blank" in blank.evidence
    assert all(run in blank.sentence for pair in blank.reversals for run in pair)
    assert {one.cause for one in found.conflicts if one is not blank} == {"data"}
    assert len(found.conflicts) <= 4 and found.noise > 800
