import re

from pytest import approx

from tests.workspace.planted import answers, failing, numbered, plant
from triage.model import Lens

CASES = numbered(200, risk=lambda n: "high" if n < 20 else "low")
# b wins 10 risky cases and loses 30 others, so they tie when risk weighs 3.
RUNS = {"a": failing(200, range(10)), "b": failing(200, range(20, 50))}


def order(ws):
    return [run.run for run in ws.rank().runs]


def test_on_the_demo_a_preference_leads_to_an_adopted_lens(demo, cli):
    cli("lens", "remove", "risk-weighted", "--reason", "start afresh")
    found = cli.json("prefer", "birch", "--over", "atlas", "--reason", "never misses fraud")
    assert found["lenses"] == {"overall": 0}
    assert all("risk=high" in proposal["change"] for proposal in found["proposals"])
    cli("lens", "adopt", "1")
    assert order(demo)[:2] == ["birch", "atlas"]
    after = demo.preferences()
    assert not after.preferences[0].violated and after.proposals == []


def test_the_break_even_weight_is_exact_and_every_proposal_works(ws):
    plant(ws, CASES, RUNS).prefer("b", "a", "safer")
    weight, mix = ws.preferences().proposals
    assert (weight.lens.weights, mix.lens.mix) == (("risk=high:5",), ("risk=high:36%",))
    assert "level at 3 times" in weight.evidence
    assert ws.compare("b", "a", lens=weight.lens).gap == approx((5 * 10 - 30) / (5 * 20 + 180))
    ws.adopt(mix)
    assert order(ws) == ["b", "a"]


def test_a_proposal_stops_short_of_breaking_another_preference(ws):
    # c passes b when risk weighs 4.
    runs = {"a": failing(200, range(20)), "b": failing(200, range(10), range(20, 50)), "c": failing(200, range(20, 90))}
    plant(ws, CASES, runs).prefer("b", "c", "more often right")
    ws.prefer("b", "a", "safer")
    best = ws.preferences().proposals[0]
    assert (best.agrees, best.breaks) == (2, [])
    ws.adopt(best)
    assert order(ws)[0] == "b"


def test_preferences_that_cannot_both_hold_are_named(ws):
    plant(ws, CASES, RUNS | {"twin": RUNS["b"]}).prefer("a", "twin", "more often right")
    ws.prefer("b", "a", "safer")
    assert {(one.agrees, *one.breaks) for one in ws.preferences().proposals} == {(1, ("a", "twin"))}


def test_a_lens_that_agrees_already_comes_first_and_a_later_view_replaces_an_earlier(ws):
    plant(ws, CASES, RUNS).save_lens(Lens("careful", weights=("risk=high:5",)), "risk")
    ws.prefer("a", "b", "at first")
    ws.prefer("b", "a", "on reflection")
    found = ws.preferences()
    assert found.lenses == {"overall": 0, "careful": 1}
    assert [(one.exists, one.lens.weights) for one in found.proposals] == [(True, ("risk=high:5",)), (False, ())]
    ws.adopt(found.proposals[0])
    assert ws.lens().name == "careful"


def test_other_metrics_are_proposed(ws):
    cases = numbered(100, reference=lambda n: "fraud" if n < 10 else "ok")
    outputs = {"lazy": ["ok"] * 100, "keen": ["fraud"] * 25 + ["ok"] * 75}
    runs = {
        run: [one | {"latency": 500 if run == "lazy" else 100 + n} for n, one in enumerate(answers(cases, said))]
        for run, said in outputs.items()
    }
    plant(ws, cases, runs).prefer("keen", "lazy", "finds fraud")
    proposals = {one.lens.metric: one for one in ws.preferences().proposals}
    assert {"balanced_accuracy", "macro_f1", "latency"} <= proposals.keys()
    assert re.search(r"then keen leads \w+ by 350 \(latency\)", proposals["latency"].evidence)


def test_nothing_is_proposed_for_a_run_that_is_nowhere_better(ws, cli):
    plant(ws, CASES, {"a": [1] * 200, "b": RUNS["b"]})
    assert "No slice or metric favours" in cli("prefer", "b", "--over", "a", "--reason", "taste").stdout
    assert "no proposal 1" in cli("lens", "adopt", code=2).stderr
