"""The square root of a weighted mean, as in the root mean squared error."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from triage.analysis.clustered import Moments
from triage.analysis.formula import Draws, Estimator, Formula, Resampling
from triage.analysis.sample import Floats, ratio, zeroed


def on_log_scale(errors: Floats, moments: Moments) -> tuple[Floats, Floats]:
    """An interval that is even on a log scale: squares are skewed, so the truth lies further above than below."""
    margin = np.where(moments.variance > 0, moments.critical * np.sqrt(moments.variance), np.nan)
    factor = np.exp(ratio(margin, errors))
    return errors / factor, errors * factor


@dataclass(frozen=True)
class RootMean(Formula):
    """The sample's scores are the squares."""

    def estimator(self, run: int, scores: Floats) -> Estimator:
        return _RootEstimator(zeroed(scores))

    def intervals(self, moments: Moments, draws: Sequence[Floats]) -> tuple[Floats, Floats]:
        return on_log_scale(moments.mean, moments)

    def in_units(self, scores: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(scores, 0)))


@dataclass(frozen=True, eq=False)
class _RootEstimator:
    squares: Floats

    def score(self, weights: Floats) -> float:
        return float(np.sqrt(np.maximum(ratio(self.squares @ weights, weights.sum()), 0)))

    def influence(self, weights: Floats) -> Floats:
        root = self.score(weights)
        return ratio(weights * (self.squares - root**2), 2 * root * weights.sum(), otherwise=0.0)

    def resample(self, weights: Floats, resampling: Resampling) -> Draws:
        score = self.score(weights)
        return Draws(score, resampling.linearised(score, self.influence(weights)), weights)
