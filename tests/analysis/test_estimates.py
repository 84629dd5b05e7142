import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from tests.analysis.reference import awkward_sample, sample_of, t_test
from triage.analysis.estimates import Estimate, estimate_runs
from triage.analysis.ranking import standings


@pytest.mark.parametrize("seed", range(14))
def test_scores_agree_with_the_hat_matrix_formulas(seed):
    sample = awkward_sample(seed, cases=120)
    for scores, alone, together in zip(sample.scores, estimate_runs(sample), standings(sample).estimates, strict=True):
        expected = t_test(scores, sample.weights, sample.groups)[:3]
        for estimate in alone, together:
            assert (estimate.score, estimate.low, estimate.high) == pytest.approx(expected, rel=1e-6)
            assert estimate.cases == np.sum(~np.isnan(scores) & (sample.weights > 0))


def test_equal_groups_agree_with_statsmodels_clustered_errors():
    scores, groups = np.random.default_rng(0).normal(3, 1, 200), np.arange(200) // 5
    fit = sm.OLS(scores, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    [estimate] = estimate_runs(sample_of(scores, groups=groups))
    assert [estimate.low, estimate.high] == pytest.approx(fit.conf_int()[0])


@pytest.mark.parametrize("passes", [0, 30])
def test_a_perfect_or_empty_pass_rate_keeps_a_wilson_interval_over_its_groups(passes):
    [estimate] = estimate_runs(sample_of(np.arange(30) < passes, groups=np.arange(30) // 3))
    alpha = 2 * stats.norm.sf(stats.t.ppf(0.975, 9))
    assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(passes // 3, 10, alpha, "wilson"))


def test_a_large_pass_rate_has_the_usual_wilson_interval():
    [estimate] = estimate_runs(sample_of(np.arange(5000) < 4900))
    assert (estimate.low, estimate.high) == pytest.approx(proportion_confint(4900, 5000, method="wilson"), abs=1e-5)


@pytest.mark.parametrize("estimate", [estimate_runs, lambda sample: standings(sample).estimates])
def test_what_cannot_be_estimated_is_none(estimate):
    assert estimate(sample_of([1, 0], [np.nan] * 2, groups=[0, 0])) == [
        Estimate(0.5, None, None, 2),
        Estimate(None, None, None, 0),
    ]
    assert estimate(sample_of([7, 7, 7])) == [Estimate(pytest.approx(7), None, None, 3)]
    assert estimate(sample_of([1, 0], weights=[0, 0])) == [Estimate(None, None, None, 0)]
    assert estimate(sample_of([], groups=[])) == [Estimate(None, None, None, 0)]
