"""Weighted quantiles as a score, such as the 95th percentile of latency."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from triage.analysis.clustered import Moments
from triage.analysis.formula import Draws, Estimator, Formula, Resampling
from triage.analysis.population import effective_size, quantile_positions
from triage.analysis.sample import ROUNDING, Floats, Ints, ratio
from triage.arrays import unique

STEPS = 128


@dataclass(frozen=True)
class Quantile(Formula):
    q: float

    def estimator(self, run: int, scores: Floats) -> Estimator:
        return _QuantileEstimator(self.q, scores)

    def intervals(self, moments: Moments, draws: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Percentile intervals, with the tails moved out to the t quantile when groups are few."""
        ends = np.full((2, len(draws)), np.nan)
        tails = scipy.special.ndtr(-moments.critical)
        for run in np.flatnonzero(moments.variance > 0).tolist():
            ends[:, run] = np.nanquantile(draws[run], [tails[run], 1 - tails[run]], method="inverted_cdf")
        return np.minimum(ends[0], moments.mean), np.maximum(ends[1], moments.mean)


@dataclass(frozen=True, eq=False)
class _QuantileEstimator:
    q: float
    values: Floats

    def score(self, weights: Floats) -> float:
        return float(self._at(weights, np.array([self.q]))[0])

    def influence(self, weights: Floats) -> Floats:
        """A case above the quantile pushes it up by its share, times the slope of the quantile function there."""
        shares = ratio(weights, weights.sum(), otherwise=0.0)
        reach = 1 / np.sqrt(max(effective_size(shares), 1))
        levels = np.array([max(self.q - reach, 0), self.q, min(self.q + reach, 1)])
        low, middle, high = np.nan_to_num(self._at(shares, levels))
        return np.asarray(shares * (self.values > middle) * (high - low) / (levels[2] - levels[0]))

    def resample(self, weights: Floats, resampling: Resampling) -> Draws:
        """A draw's quantile lies near the sample's, so it is read off a grid of the values around that."""
        q, size = self.q, max(effective_size(resampling.by_group(weights)), 1)
        reach = 5 * np.sqrt(q * (1 - q) / size) + 5 / size
        grid = unique(self._at(weights, np.linspace(max(q - reach, 0), min(q + reach, 1), STEPS)))
        steps = np.searchsorted(grid[:-1], self.values)
        running = resampling.repeats @ resampling.tally(steps, len(grid), weights).cumsum(axis=1)
        reached = (running >= q * running[:, -1:] * (1 - ROUNDING)) & (running > 0)
        return Draws(self.score(weights), np.where(reached[:, -1], grid[reached.argmax(axis=1)], np.nan), weights)

    @cached_property
    def _order(self) -> Ints:
        return np.argsort(self.values).astype(np.int32)

    def _at(self, weights: Floats, levels: Floats) -> Floats:
        if not weights.any():
            return np.full(len(levels), np.nan)
        return np.asarray(self.values[self._order[quantile_positions(weights[self._order], levels)]])
