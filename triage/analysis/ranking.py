"""Ranks as ranges, from Holm-corrected pairs."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from triage.analysis.bootstrap import Bootstrap
from triage.analysis.clustered import Moments, mean_moments
from triage.analysis.estimates import Estimate, estimates_from, resampled_estimates
from triage.analysis.pairs import Gaps, gap_matrices, pair_gaps
from triage.analysis.products import all_pairs
from triage.analysis.sample import ALPHA, Floats, Ints, Mask, Sample
from triage.memo import lazy

FULL_COVERAGE = 0.95
"""A run with less than this share of the best run's coverage is partial."""
Retest = Callable[[Gaps, Ints, Ints], Floats]
"""Given some leaders and the runs that they lead, a second p-value that each lead must pass too."""


@dataclass(frozen=True, eq=False)
class Standings:
    """Everything is indexed by run."""

    estimates: list[Estimate]
    ranked: Mask
    ranks: list[tuple[int, int] | None]
    find_gaps: Callable[[], Gaps]

    @lazy
    def gaps(self) -> Gaps:
        """Of every pair, ranked or not."""
        return self.find_gaps()


def standings(sample: Sample, ranked: Mask | None = None, retest: Retest | None = None) -> Standings:
    """Runs that have no score or are False in `ranked` get no rank."""
    ranked = np.ones(sample.runs, bool) if ranked is None else ranked
    if sample.exact:
        scores, moments = all_pairs(sample) if ranked.all() else _among(sample, ranked)
        estimates = estimates_from(scores, sample)
    else:
        bootstrap = Bootstrap(sample)
        estimates, moments = resampled_estimates(bootstrap), bootstrap.gap_moments(*np.triu_indices(sample.runs, 1))
    gaps, has_all_pairs = gap_matrices(sample, moments), ranked.all() or not sample.exact
    ranked = ranked & np.array([estimate.score is not None for estimate in estimates], bool)
    ranks = rank_ranges(gaps, ranked, sample.lower_is_better, retest)
    return Standings(estimates, ranked, ranks, lambda: gaps if has_all_pairs else pair_gaps(sample))


def _among(sample: Sample, ranked: Mask) -> tuple[Moments, Moments]:
    """`all_pairs`, without the pairs that no rank rests on. Those with a partial run cost the most."""
    inside, outside = np.flatnonzero(ranked), np.flatnonzero(~ranked)
    first, second = np.triu_indices(sample.runs, 1)
    scores, gaps = Moments.of_nothing(sample.runs), Moments.of_nothing(len(first))
    scores.put(outside, mean_moments(sample, outside))
    if len(inside):
        found = all_pairs(sample.take(runs=inside))
        scores.put(inside, found.scores)
        gaps.put(np.flatnonzero(ranked[first] & ranked[second]), found.gaps)
    return scores, gaps


def rank_ranges(
    gaps: Gaps, ranked: Mask, lower_is_better: bool, retest: Retest | None = None
) -> list[tuple[int, int] | None]:
    """Each ranked run's best and worst place, counted from 1."""
    tested = np.triu(np.outer(ranked, ranked), 1)
    leads, p = gaps.gap < 0 if lower_is_better else gaps.gap > 0, gaps.p.copy()
    if retest:
        leaders, others = np.nonzero((tested | tested.T) & leads & (p <= ALPHA))
        p[leaders, others] = p[others, leaders] = np.maximum(p[leaders, others], retest(gaps, leaders, others))
    decided = np.zeros_like(tested)
    decided[tested] = holm(p[tested]) <= ALPHA
    beats = (decided | decided.T) & leads
    best, worst = 1 + beats.sum(axis=0), np.count_nonzero(ranked) - beats.sum(axis=1)
    return [(int(best[run]), int(worst[run])) if ranked[run] else None for run in range(len(ranked))]


def holm(p: Floats, weights: Floats | None = None, family: float | None = None) -> Floats:
    """Adjusted p-values. NaN is no test, and stays NaN.

    `weights` give tests unequal shares of the error rate. `family` is the whole family's weight, when it holds further
    tests that are known not to reject.
    """
    p = np.asarray(p, dtype=float)
    weights = np.ones(len(p)) if weights is None else weights
    tested = np.flatnonzero(~np.isnan(p))
    order = tested[np.argsort(p[tested] / weights[tested])]
    shares = weights[order]
    remaining = (shares.sum() if family is None else family) - shares.cumsum() + shares
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] / shares * remaining), 1)
    return adjusted
