import random
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from pytest import approx
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.weightstats import DescrStatsW

from tests.workspace.planted import classifiers, column, failing, mean, numbered, plant
from triage.errors import TriageError
from triage.model import Lens, View

CASES, RUNS = classifiers(seed=1)
A, B = (column(RUNS[run], "score") for run in ("ash", "beech"))
GAPS = [a - b for a, b in zip(A, B, strict=True)]


@pytest.fixture
def trees(ws):
    return plant(ws, CASES, RUNS)


def total(parts):
    return sum(part.contribution for part in parts)


def test_pass_rates_are_compared_by_mcnemar_and_each_cell_opens_its_cases(trees, cli):
    cells, found = Counter(zip(A, B, strict=True)), cli.json("compare", "ash", "beech")
    assert [found[key] for key in ("wins", "losses", "both", "neither")] == [
        cells[pair] for pair in [(1, 0), (0, 1), (1, 1), (0, 0)]
    ]
    assert found["gap"] == approx(sum(GAPS) / 240)
    assert found["p"] == approx(mcnemar([[cells[1, 1], cells[1, 0]], [cells[0, 1], cells[0, 0]]]).pvalue)
    for queue, pair in [("regressions", (1, 0)), ("both", (1, 1)), ("neither", (0, 0))]:
        ids = [case["case_id"] for case, *own in zip(CASES, A, B, strict=True) if tuple(own) == pair]
        assert sorted(trees.queue(View(queue, ("ash", "beech"))).ids()) == ids


def test_a_measure_is_compared_by_a_paired_t_test(trees, cli):
    theirs = DescrStatsW(np.subtract(*(column(RUNS[run], "latency") for run in ("ash", "beech"))))
    found = trees.compare("ash", "beech", metric="latency")
    assert (found.gap, found.low, found.high) == approx((theirs.mean, *theirs.tconfint_mean()))
    assert found.p == approx(theirs.ttest_mean()[1], rel=1e-6, abs=0)
    assert found.winner == "beech" and found.sentence.startswith("ash trails beech")
    assert "both right" not in cli("compare", "ash", "beech", "--metric", "latency").stdout


def test_each_slice_has_the_gap_of_its_filter(trees):
    slices = {one.where: one for one in trees.compare("ash", "beech").slices}
    high = [case["risk"] == "high" for case in CASES]
    assert (slices["risk=high"].gap, slices["risk=high"].cases) == (approx(mean(GAPS, high)), 30)
    assert any(where.startswith("value>=") for where in slices)
    for where, one in slices.items():
        narrowed = trees.compare("ash", "beech", where=where)
        assert (narrowed.gap, narrowed.shared) == (approx(one.gap), one.cases), where


def test_contributions_add_up_to_the_gap_and_the_swing(trees):
    trees.save_lens(Lens("careful", weights=("risk=high:10",)), "risk")
    trees.save_lens(Lens("fast", metric="latency"), "speed")
    found = trees.compare("ash", "beech", against="careful")
    careful = mean(GAPS, [10 if case["risk"] == "high" else 1 for case in CASES])
    assert found.exact and total(found.contributions) == approx(found.gap)
    assert total(found.against.contributions) == approx(found.against.swing) == careful - found.gap
    unlike = trees.compare("ash", "beech", against="fast").against
    assert unlike.swing is None and total(unlike.contributions) == approx(unlike.gap)
    rough = trees.compare("ash", "beech", metric="macro_f1")
    assert not rough.exact and total(rough.contributions) == approx(rough.gap)
    trees.quarantine(CASES[GAPS.index(1)]["case_id"], "unclear")
    back = trees.compare("ash", "beech", against="original").against
    assert total(back.contributions) == approx(sum(GAPS) / 240 - (sum(GAPS) - 1) / 239)
    with pytest.raises(TriageError, match="Did you mean original"):
        trees.compare("ash", "beech", against="orignal")


def test_the_deciding_set_is_as_small_as_brute_force_finds(ws):
    rng = random.Random(2)
    cases = numbered(9, worth=lambda n: rng.randint(1, 9))
    runs = {run: [rng.randint(1, 5) for _ in cases] for run in "abcde"}
    plant(ws, cases, runs)
    for a, b in combinations(runs, 2):
        parts = [case["worth"] * (x - y) for case, x, y in zip(cases, runs[a], runs[b], strict=True)]
        erases = (
            size
            for size in range(10)
            for gone in combinations(parts, size)
            if (sum(parts) - sum(gone)) * sum(parts) <= 0
        )
        assert ws.compare(a, b, lens=Lens("w", weight_field="worth")).deciding == next(erases)


def test_only_shared_cases_count_and_undecided_is_never_equal(ws, cli):
    plant(
        ws, numbered(60), {"a": failing(60, range(5), range(50, 60)), "b": [*failing(50, range(5, 10)), *[None] * 10]}
    )
    found = ws.compare("a", "b")
    assert (found.gap, found.shared, found.winner) == (0, 50, None)
    assert found.low < 0 < found.high < found.detectable
    text = cli("compare", "a", "b").stdout
    assert "Undecided" in text and "equal" not in text
    assert "two different runs" in cli("compare", "a", "a", code=2).stderr
