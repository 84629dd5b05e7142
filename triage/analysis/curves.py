"""Scores of the order in which probabilities put the cases: ROC AUC, average precision and recall at a precision.

Each class is held against the rest, and the classes are averaged.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from triage.analysis.clustered import Moments
from triage.analysis.estimates import wilson
from triage.analysis.formula import Draws, Estimator, PredictionFormula, Resampling
from triage.analysis.sample import ROUNDING, Floats, Ints, Mask, ratio, zeroed
from triage.arrays import unique

FEW_CASES = 50
GRID = 128
"""Thresholds on each side of the best one among which a bootstrap draw chooses."""


class Curve(ABC):
    """One run's weighted cases for one class, by level: a level is a distinct probability, the highest first."""

    def __init__(self, levels: Ints, positive: Mask, weights: Floats) -> None:
        self.levels, self.positive, self.weights = levels, positive, weights
        self.places = 2 * levels.astype(np.intp) + positive
        tally = np.bincount(self.places, weights, 2 * int(levels.max(initial=0)) + 2)
        self.negatives, self.positives = tally[::2], tally[1::2]
        # With the threshold at each level.
        self.hits, self.alarms = self.positives.cumsum(), self.negatives.cumsum()

    @property
    def is_defined(self) -> bool:
        return bool(self.hits[-1] > 0)

    @abstractmethod
    def score(self) -> float:
        """The figure for this class."""

    @abstractmethod
    def slopes(self) -> tuple[Floats, Floats]:
        """How the score moves with the weight of a negative and of a positive case at each level."""

    def influence(self) -> Floats:
        return np.asarray(self.weights * np.column_stack(self.slopes()).ravel()[self.places])

    def bearing(self) -> Floats:
        """Each case's share of the positives, on which precision and recall rest."""
        return np.asarray(self.weights * self.positive / self.hits[-1])

    def draws(self, resampling: Resampling) -> Floats:
        return resampling.linearised(self.score(), self.influence())


class RocAuc(Curve):
    """The chance that a positive case is put above a negative one. Its variance is DeLong's."""

    @property
    def is_defined(self) -> bool:
        return bool(self.hits[-1] > 0 and self.alarms[-1] > 0)

    @cached_property
    def _beaten_by(self) -> Floats:
        """The share of the positives above each level, with half of those on it."""
        return np.asarray((self.hits - self.positives / 2) / self.hits[-1])

    def score(self) -> float:
        return min(float(self.negatives @ self._beaten_by / self.alarms[-1]), 1.0)

    def slopes(self) -> tuple[Floats, Floats]:
        area, beats = self.score(), 1 - (self.alarms - self.negatives / 2) / self.alarms[-1]
        return (self._beaten_by - area) / self.alarms[-1], (beats - area) / self.hits[-1]

    def bearing(self) -> Floats:
        return np.asarray(self.weights / np.where(self.positive, self.hits[-1], self.alarms[-1]))


class AveragePrecision(Curve):
    """The mean, over the positive cases, of the precision with the threshold at that case."""

    @cached_property
    def _precision(self) -> Floats:
        return ratio(self.hits, self.hits + self.alarms, otherwise=0.0)

    def score(self) -> float:
        return min(float(self.positives @ self._precision / self.hits[-1]), 1.0)

    def slopes(self) -> tuple[Floats, Floats]:
        # A case moves the precision at its own level and at every later one.
        per_weight = ratio(self.positives, self.hits + self.alarms, otherwise=0.0)
        lift, drag = (terms[::-1].cumsum()[::-1] for terms in (per_weight, per_weight * self._precision))
        return -drag / self.hits[-1], (self._precision - self.score() + lift - drag) / self.hits[-1]


class RecallAtPrecision(Curve):
    """The highest recall of any threshold whose precision is at least `floor`; 0 if there is none."""

    def __init__(self, levels: Ints, positive: Mask, weights: Floats, floor: float) -> None:
        super().__init__(levels, positive, weights)
        self._floor = floor * (1 - 1e3 * ROUNDING)
        self._candidates = np.flatnonzero(self.positives)
        kept = np.flatnonzero(self._slack(self.hits, self.alarms)[self._candidates] >= 0)
        self._best = int(kept[-1]) if len(kept) else -1  # among the candidates

    def _slack(self, hits: Floats, alarms: Floats) -> Floats:
        return hits - self._floor * (hits + alarms)

    def score(self) -> float:
        return float(self.hits[self._candidates[self._best]] / self.hits[-1]) if self._best >= 0 else 0.0

    def slopes(self) -> tuple[Floats, Floats]:
        """A flagged case also uses up or frees precision, which buys recall at the rate found near the threshold."""
        reach = int(np.sqrt(len(self._candidates))) + 1
        near = self._candidates.take([self._best - reach, self._best + reach], mode="clip")
        (spent,), (gained,) = -np.diff(self._slack(self.hits[near], self.alarms[near])), np.diff(self.hits[near])
        price = gained / spent if spent > 0 and self.score() < 1 else 0.0
        flagged = np.arange(len(self.hits)) <= (self._candidates[self._best] if self._best >= 0 else -1)
        of_positive = flagged * (1 + price * (1 - self._floor)) - self.score()
        return -price * self._floor * flagged / self.hits[-1], of_positive / self.hits[-1]

    def draws(self, resampling: Resampling) -> Floats:
        """The best threshold jumps from draw to draw, so it is sought again, on a grid that is finest near ours."""
        count = len(self._candidates)
        steps = np.geomspace(1, count, GRID).round().astype(int)
        grid = self._candidates[unique((self._best + np.concatenate([-steps, [0], steps])).clip(0, count - 1))]
        bins = np.repeat(np.arange(len(grid) + 1), np.diff([-1, *grid, len(self.hits) - 1]))
        tally = resampling.tally(2 * bins[self.levels] + self.positive, 2 * len(grid) + 2, self.weights)
        alarms, hits = (resampling.repeats @ tally[:, side::2].cumsum(axis=1) for side in (0, 1))
        return ratio((hits * (self._slack(hits, alarms) >= 0)).max(axis=1), hits[:, -1])


@dataclass(frozen=True, eq=False)
class CurveMetric(PredictionFormula):
    """`predicted` is runs by classes by cases, and `truth` a position among those classes, or -1 for any other."""

    curve: Callable[[Ints, Mask, Floats], Curve]

    def estimator(self, run: int, scores: Floats) -> Estimator:
        return _CurveEstimator(self, run)

    def intervals(self, moments: Moments, draws: Sequence[Floats]) -> tuple[Floats, Floats]:
        """These rest on pairs of cases, so they can be surer than a pass rate, once the variance can be trusted."""
        cases = moments.effective_cases
        return wilson(moments._replace(effective_cases=cases * np.maximum(cases / FEW_CASES, 1)))

    def settle(self, unknown: Mask, high: bool) -> None:
        is_true = self.truth[unknown] == np.arange(self.predicted.shape[1])[:, None]
        # Beyond every known value, so that not even a tie is in its favour.
        self.predicted[0][:, unknown] = np.where(is_true == high, np.inf, -np.inf)


class _CurveEstimator:
    def __init__(self, metric: CurveMetric, run: int) -> None:
        self._metric, self._run = metric, run
        self._levels: dict[int, Ints] = {}

    def score(self, weights: Floats) -> float:
        scores = [curve.score() for curve in self._curves(weights)]
        return float(np.mean(scores)) if scores else np.nan

    def influence(self, weights: Floats) -> Floats:
        total, count = np.zeros(len(weights)), 0
        for curve in self._curves(weights):
            total += curve.influence()
            count += 1
        return total / max(count, 1)

    def resample(self, weights: Floats, resampling: Resampling) -> Draws:
        scores, bearing = [], np.zeros(len(weights))
        total: Floats | float = 0.0
        for curve in self._curves(weights):
            scores.append(curve.score())
            bearing += curve.bearing()
            # A draw that lacks a rare class says nothing new about it.
            total = total + np.nan_to_num(curve.draws(resampling), copy=False, nan=scores[-1])
        if not scores:
            return Draws(np.nan, np.array([np.nan]), bearing)
        return Draws(float(np.mean(scores)), np.asarray(total) / len(scores), bearing)

    def _curves(self, weights: Floats) -> Iterator[Curve]:
        """Of the classes for which the score is defined, one at a time to spare memory."""
        metric = self._metric
        for code in np.flatnonzero(np.bincount(metric.truth + 1, weights)[1:]).tolist():
            if code not in self._levels:
                descending = -zeroed(metric.predicted[self._run, code])
                self._levels[code] = np.unique(descending, return_inverse=True)[1].astype(np.int32)
            if (curve := metric.curve(self._levels[code], metric.truth == code, weights)).is_defined:
                yield curve
