from itertools import permutations

import numpy as np
import pytest
from msgspec.structs import astuple
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.power import TTestPower

from tests.analysis.reference import awkward_sample, sample_of, t_test
from triage.analysis.comparison import compare_pair, detectable_gap, outcomes
from triage.analysis.pairs import pair_gaps
from triage.analysis.ranking import holm, rank_ranges, standings
from triage.analysis.sample import Sample

NAN = np.nan


@pytest.mark.parametrize("seed", range(30))
def test_gaps_agree_with_the_hat_matrix_formulas(seed, monkeypatch):
    monkeypatch.setattr("triage.analysis.sample.BLOCK", 256)
    sample = awkward_sample(seed, runs=3, cases=150)
    gaps = pair_gaps(sample)
    for a, b in (0, 1), (2, 0), (2, 1):
        differences = sample.scores[a] - sample.scores[b]
        expected = pytest.approx(t_test(differences, sample.weights, sample.groups), rel=1e-5)
        pair = compare_pair(sample, a, b)
        assert (gaps.gap[a, b], gaps.low[a, b], gaps.high[a, b], gaps.p[a, b]) == expected
        assert (pair.gap, pair.low, pair.high, pair.p) == expected
        assert gaps.shared[a, b] == pair.shared == np.sum(~np.isnan(differences) & (sample.weights > 0))


def test_plain_binary_scores_get_the_exact_mcnemar_test():
    random = np.random.default_rng(1)
    scores = (random.random((5, 200)) < np.linspace(0.5, 0.9, 5)[:, None]).astype(float)
    scores[random.random(scores.shape) < 0.1] = NAN
    gaps = pair_gaps(sample_of(*scores, weights=np.full(200, 0.3), groups=np.arange(200)))
    for a, b in permutations(range(5), 2):
        table = [[np.sum((scores[a] == x) & (scores[b] == y)) for y in (0, 1)] for x in (0, 1)]
        assert gaps.p[a, b] == pytest.approx(mcnemar(table, exact=True).pvalue)


@pytest.mark.parametrize(
    "sample",
    [
        sample_of([1, 1, 1], [0, 0, 0]),
        sample_of([0.7, 0.8, 0.9], [0.6, 0.7, 0.8]),
        sample_of([1] * 6, [0] * 6, groups=[0, 0, 1, 1, 2, 2]),
        sample_of([1e6 + 1, 5, 9], [1e6, 4, 8]),
    ],
)
def test_winning_three_out_of_three_is_no_certainty(sample):
    gaps = pair_gaps(sample)
    assert gaps.p[0, 1] == pytest.approx(0.25)
    assert gaps.low[0, 1] < 0 < gaps.gap[0, 1]


def test_identical_runs_are_undecided_rather_than_equal():
    gaps = pair_gaps(sample_of([0.1 + 0.2, 1, 0] * 20, [0.3, 1, 0] * 20, [0.9, 0, 1] * 20))
    assert (gaps.gap[0, 1], gaps.p[0, 1]) == (0, 1)
    assert gaps.low[0, 1] < -0.01 and gaps.high[0, 1] > 0.01


def test_nearly_identical_runs_on_a_wide_scale_keep_their_precision():
    random = np.random.default_rng(2)
    a = random.normal(1e6, 1e5, 200)
    b = a + random.normal(0, 1e-3, 200)
    assert pair_gaps(sample_of(a, b, np.zeros(200))).p[0, 1] == pytest.approx(stats.ttest_rel(a, b).pvalue)


def test_one_group_or_no_shared_case_gives_no_test():
    sample = sample_of([1, 1, NAN], [0, 1, NAN], [NAN, NAN, 1], groups=[0, 0, 1])
    one_group, disjoint = compare_pair(sample, 0, 1), compare_pair(sample, 0, 2)
    assert (one_group.gap, one_group.low, one_group.p) == (0.5, None, None)
    assert (disjoint.gap, disjoint.p, disjoint.shared) == (None, None, 0)
    assert np.isnan(pair_gaps(sample).p).all()


def test_outcomes_follow_the_direction_and_the_population():
    runs, weights = ([1, 0, 1, 0, 1, 1], [0, 1, 1, 0, NAN, 0]), [1, 1, 1, 1, 1, 0]
    for lower, expected in (False, [[0], [1], [2], [3]]), (True, [[1], [0], [3], [2]]):
        found = outcomes(sample_of(*runs, weights=weights, lower_is_better=lower), 0, 1)
        assert [rows.tolist() for rows in (found.only_a, found.only_b, found.both, found.neither)] == expected


def test_the_detectable_gap_has_eighty_percent_power():
    sample = sample_of(*np.random.default_rng(3).normal(size=(2, 60)))
    gap = compare_pair(sample, 0, 1).detectable
    effect = gap / np.std(sample.scores[0] - sample.scores[1], ddof=1)
    assert TTestPower().power(effect, 60, 0.05) == pytest.approx(0.8, abs=0.005)
    assert detectable_gap(sample) == pytest.approx(gap)


def test_a_holdout_without_runs_has_a_detectable_gap_from_its_groups():
    empty = Sample(np.empty((0, 1000)), np.ones(1000), np.arange(1000) // 4)
    assert detectable_gap(empty) == pytest.approx(2.8 * np.sqrt(0.2 / 250), rel=0.01)


def test_holm_agrees_with_statsmodels_and_skips_nan():
    p = np.random.default_rng(4).random(30) ** 4
    adjusted = holm(np.append(p, NAN))
    assert adjusted[:-1] == pytest.approx(multipletests(p, method="holm")[1])
    assert np.isnan(adjusted[-1])
    assert holm(p, family=50) == pytest.approx(multipletests(np.append(p, [1] * 20), method="holm")[1][:30])


def test_ranks_are_ranges_and_a_run_without_scores_gets_none():
    cases = np.arange(400)
    runs = cases < 380, cases < 200, (cases > 0) & (cases < 203), np.full(400, NAN)
    assert standings(sample_of(*runs)).ranks == [(1, 1), (2, 3), (2, 3), None]
    assert standings(sample_of(*runs, lower_is_better=True)).ranks == [(3, 3), (1, 2), (1, 2), None]
    assert standings(sample_of(*runs), np.array([False, True, True, True])).ranks == [None, (1, 2), (1, 2), None]
    assert standings(Sample(np.empty((0, 3)), np.ones(3))).ranks == []


@pytest.mark.parametrize("seed", range(6))
def test_leaving_runs_unranked_changes_no_estimate_or_gap(seed):
    random = np.random.default_rng(seed)
    scores = (random.random((5, 400)) < random.uniform(0.3, 0.8, (5, 1))).astype(float)
    scores[random.random(scores.shape) < random.uniform(0, 0.7, (5, 1))] = np.nan
    sample, ranked = Sample(scores, random.choice([0, 1, 3.0], 400), np.arange(400) // 3), random.random(5) < seed / 6
    some, every = standings(sample, ranked), standings(sample)
    assert some.ranks == rank_ranges(every.gaps, ranked, lower_is_better=False)
    assert np.array_equal(some.gaps.p, every.gaps.p, equal_nan=True)
    for ours, theirs in zip(some.estimates, every.estimates, strict=True):
        assert astuple(ours) == pytest.approx(astuple(theirs))


@pytest.mark.parametrize("cases", [3, 6, 7, 12, 40, 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_an_interval_excludes_zero_just_when_its_test_rejects(cases, weighted):
    random = np.random.default_rng(cases)
    scores = random.random((40, cases)) < random.choice([0, 0.5, 0.9, 0.98, 1], (40, 1))
    gaps = pair_gaps(sample_of(*scores, weights=random.choice([1, 1 + 4 * weighted], cases)))
    assert np.array_equal((gaps.low > 0) | (gaps.high < 0), gaps.p <= 0.05)
