"""The moments of every pair of runs at once, by masked matrix products.

CR2 weighs a group by 1/(1-h), and `h` depends on the pair when coverage is uneven. Written as a power series in the
group's weight, each term is a matrix product. The groups that a run scored only in part, or that are too heavy for the
series to converge quickly, are added up directly.
"""

import math
from typing import NamedTuple

import numpy as np

from triage.analysis.clustered import Bins, Moments, from_sums, group_terms, mean_moments
from triage.analysis.sample import Floats, Mask, Sample, blocks, ratio, zeroed
from triage.memo import remembered

LIGHT = 0.05
"""The largest ratio between successive terms of the series."""
PRECISION = 1e-8


class AllPairs(NamedTuple):
    scores: Moments
    gaps: Moments
    """Of the pairs of `np.triu_indices`."""


@remembered(1)
def all_pairs(sample: Sample) -> AllPairs:
    # The matrices are square, with one last run that scores 0 everywhere: a run's gap to it is its own score.
    runs = sample.runs + 1
    sums, cases, total, squares = np.zeros((4, runs, runs))
    for some in _column_blocks(len(sample.weights), runs):
        weights = sample.weights[some]
        block = _Block(sample.scores[:, some], sample.scored[:, some], weights)
        sums += block.shared_sum(weights)
        cases += block.shared_weight((weights > 0).astype(float))
        total += block.shared_weight(weights)
        squares += block.shared_weight(weights * weights)
    mean = ratio(sums - sums.T, total)

    groups = _Groups(sample, total, np.nan_to_num(mean))
    terms, magnitude = groups.by_series()
    terms += groups.directly()
    moments = from_sums(mean, list(terms[:4]), cases, terms[4], ratio(total**2, squares))

    # Where the variance is a small difference of large sums, it has to be worked out directly.
    cancelled = np.abs(terms[0]) < 100 * PRECISION * magnitude
    own, again = np.arange(sample.runs), np.flatnonzero(cancelled[:-1, -1])
    scores = moments.at(own, np.full_like(own, -1))
    scores.put(again, mean_moments(sample, again))
    first, second = np.triu_indices(sample.runs, 1)
    gaps, again = moments.at(first, second), np.flatnonzero(cancelled[first, second])
    gaps.put(again, mean_moments(sample, first[again], second[again]))
    return AllPairs(scores, gaps)


def _column_blocks(columns: int, runs: int) -> list[slice]:
    # With many runs, narrow blocks would spend their time adding up the square results.
    return list(blocks(columns, min(runs, 64)))


class _Block:
    """Some cases or groups, with the run of zeros added. Sums run over the columns that both runs of a pair have."""

    def __init__(self, scores: Floats, present: Mask, weights: Floats) -> None:
        # Shifting a column changes no difference, keeps the sums small, and lets `fmax` blank out NaN.
        floor = np.fmin.reduce(scores, axis=0, initial=np.inf)
        floor[np.isinf(floor)] = 0
        self._values = np.empty((len(scores) + 1, len(weights)))
        np.fmax(np.subtract(scores, floor, out=self._values[:-1]), 0, out=self._values[:-1])
        self._values[-1] = -floor
        self._whole = present.all(axis=0)
        self._holes = np.flatnonzero(~self._whole & (weights > 0))
        self._present = np.ones((len(self._values), len(self._holes)))
        self._present[:-1] = present.take(self._holes, axis=1)
        self._holed = self._values.take(self._holes, axis=1) * self._present

    def shared_sum(self, weights: Floats, power: int = 1) -> Floats:
        """Of the first run's values."""
        whole, holed = (values if power == 1 else values**power for values in (self._values, self._holed))
        return np.asarray((whole @ self._on_whole(weights))[:, None] + (holed * weights[self._holes]) @ self._present.T)

    def _on_whole(self, weights: Floats) -> Floats:
        """Weights are 0 outside the population, so only holes need blanking."""
        return weights * self._whole if len(self._holes) else weights

    def shared_product(self, weights: Floats) -> Floats:
        whole = (self._values * self._on_whole(weights)) @ self._values.T
        return np.asarray(whole + (self._holed * weights[self._holes]) @ self._holed.T)

    def shared_weight(self, weights: Floats) -> Floats:
        return np.asarray(self._on_whole(weights).sum() + (self._present * weights[self._holes]) @ self._present.T)


class _Groups:
    """Sums `group_terms`, and counts groups, for pairs whose total weight and mean gap are known."""

    def __init__(self, sample: Sample, total: Floats, mean: Floats) -> None:
        self.sample, self.total, self.mean = sample, total, mean
        self.bins = Bins.of(sample.groups, len(sample.weights))
        self.weights = self.bins.sum(sample.weights[None, :])[0]
        self.means, whole, partial = self._group_means()
        self.lightest = self.weights.min(where=self.weights > 0, initial=total.max())
        self.excess = np.maximum(self.weights - self.lightest, 0)

        # The run with less weight answers for a pair: it has every group that the pair has.
        own = total.diagonal()
        answers = (own[:-1, None] <= own * (1 + PRECISION)) & (total[:-1] > 0)
        rest = np.maximum(total[:-1].min(axis=1, where=answers, initial=np.inf) - self.lightest, 0)
        self.light = whole & (self.excess <= LIGHT * rest[:, None])
        self.direct = partial | (whole & ~self.light)
        widest = np.array([self.excess.max(where=light, initial=0) for light in self.light])
        step = float(ratio(widest, rest, otherwise=0.0).max(initial=0))
        self.terms = math.ceil(math.log(PRECISION) / math.log(step)) if step > 0 else 1

    def _group_means(self) -> tuple[Floats, Mask, Mask]:
        """Runs by groups: the mean score, and whether the run scored the whole group or only a part of it."""
        sample, codes = self.sample, self.bins.codes
        if codes is None:
            return sample.scores, sample.scored, np.zeros((sample.runs, 1), bool)
        inside = sample.weights > 0
        sizes = np.bincount(codes, inside, self.bins.count)
        means, whole, partial = (np.empty((sample.runs, self.bins.count), kind) for kind in (float, bool, bool))
        per_weight = ratio(1.0, self.weights)
        for run, scored in enumerate(sample.scored):
            means[run] = np.bincount(codes, zeroed(sample.scores[run]) * sample.weights, self.bins.count) * per_weight
            lacking = codes[np.flatnonzero(inside & ~scored)]
            missing = np.bincount(lacking, minlength=self.bins.count) if len(lacking) else 0
            whole[run], partial[run] = (sizes > 0) & (missing == 0), (missing < sizes) & (missing > 0)
        return means, whole, partial

    def by_series(self) -> tuple[Floats, Floats]:
        """The five sums over the light groups, and the size of the numbers that cancel in the first."""
        runs, scale = len(self.total), float(self.total.max()) or 1.0
        squares, crossed, linear, second, fourth = np.zeros((5, self.terms, runs, runs))
        count = np.zeros((runs, runs))
        for some in _column_blocks(len(self.weights), runs):
            shares, light, means = self.weights[some] / scale, self.light[:, some], self.means[:, some]
            block = _Block(means, light, shares)
            count += block.shared_weight((shares > 0).astype(float))
            for term in range(self.terms):
                weights = shares**2 * (self.excess[some] / scale) ** term
                squares[term] += block.shared_sum(weights, power=2)
                crossed[term] += block.shared_product(weights)
                linear[term] += block.shared_sum(weights)
                second[term] += block.shared_weight(weights)
                fourth[term] += block.shared_weight(weights * shares**2)

        # 1/(1-h) = total/rest * sum((excess/rest)^term), where rest is the total less the lightest group.
        per_rest, per_total = ratio(scale, self.total - self.lightest, 0.0), ratio(scale, self.total, 0.0)
        terms = np.arange(self.terms)[:, None, None]
        factors = per_total * per_rest ** (terms + 1)
        magnitude = squares + squares.transpose(0, 2, 1) + self.mean**2 * second
        residuals = magnitude - 2 * crossed - 2 * self.mean * (linear - linear.transpose(0, 2, 1))
        sums = (
            (factors * residuals).sum(axis=0),
            second[0] * per_total**2,
            (factors * second).sum(axis=0),
            ((terms + 1) * factors * fourth).sum(axis=0) * per_total * per_rest,
            count,
        )
        return np.array(sums), (factors * magnitude).sum(axis=0)

    def directly(self) -> Floats:
        """The five sums over the other groups. When a group is one of them for both runs, the earlier run adds it."""
        sample, runs = self.sample, len(self.total)
        sums = np.zeros((5, runs, runs))
        for run in np.flatnonzero(self.direct.any(axis=1)).tolist():
            groups = np.flatnonzero(self.direct[run])
            rows = np.flatnonzero(self.bins.spread(self.direct[run : run + 1])[0] & sample.scored[run])
            codes = None if self.bins.codes is None else (np.cumsum(self.direct[run]) - 1)[self.bins.codes[rows]]
            bins, own, weights = Bins(codes, len(groups)), sample.scores[run, rows], sample.weights[rows]
            per_total = ratio(1.0, self.total[run], otherwise=0.0)[:, None]
            for others in (*blocks(sample.runs, len(rows)), slice(sample.runs, runs)):
                numbers = np.arange(sample.runs)[others]
                if len(numbers):
                    theirs = sample.scores[others].take(rows, axis=1)
                    counted = (numbers > run)[:, None] | ~self.direct[others].take(groups, axis=1)
                else:
                    numbers, theirs, counted = np.array([sample.runs]), np.zeros((1, len(rows))), np.array([[True]])
                if counted.any():
                    held, differences = bins.weighted_sums(own - theirs, weights)
                    per_weight = per_total[numbers] * counted
                    shares = held * per_weight
                    terms = group_terms(differences * per_weight - shares * self.mean[run, numbers, None], shares)
                    sums[:, run, numbers] = [term.sum(axis=1) for term in (*terms, shares > 0)]
        return sums + sums.transpose(0, 2, 1)
