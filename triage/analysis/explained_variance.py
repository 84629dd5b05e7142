"""R², the share of the references' variance that predictions explain."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from triage.analysis.clustered import Moments
from triage.analysis.formula import Cells, Draws, Estimator, Formula, Resampling
from triage.analysis.root_mean import on_log_scale
from triage.analysis.sample import Floats, Ints, ratio, zeroed


@dataclass(frozen=True, eq=False)
class ExplainedVariance(Formula):
    """Each of the sample's scores is 1 less a squared error, in the units of `truth`."""

    truth: Floats

    def estimator(self, run: int, scores: Floats) -> Estimator:
        return _Estimator(zeroed(1 - scores), zeroed(self.truth))

    def intervals(self, moments: Moments, draws: Sequence[Floats]) -> tuple[Floats, Floats]:
        """From that of the share which is not explained, so that it never passes 1."""
        least, most = on_log_scale(1 - moments.mean, moments)
        return 1 - most, 1 - least

    def take(self, cases: Ints | slice, cells: Cells) -> Self:
        return replace(self, truth=self.truth[cases])


@dataclass(frozen=True, eq=False)
class _Estimator:
    errors: Floats
    truth: Floats

    def _deviations(self, weights: Floats) -> Floats:
        """Squared, from the weighted mean. Those that only rounding makes are 0."""
        squares = (self.truth - ratio(self.truth @ weights, weights.sum(), otherwise=0.0)) ** 2
        return np.where(squares > 1e-20, squares, 0)

    def score(self, weights: Floats) -> float:
        return float(1 - ratio(self.errors @ weights, self._deviations(weights) @ weights))

    def influence(self, weights: Floats) -> Floats:
        deviations = self._deviations(weights)
        slopes = (1 - self.score(weights)) * deviations - self.errors
        return ratio(weights * slopes, deviations @ weights, otherwise=0.0)

    def resample(self, weights: Floats, resampling: Resampling) -> Draws:
        score = self.score(weights)
        return Draws(score, resampling.linearised(score, self.influence(weights)), weights)
