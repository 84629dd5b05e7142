"""The trade-off between misses and false alarms as a threshold moves, and where it changes which run leads."""

from typing import Literal

import numpy as np
from msgspec import Struct

from triage.analysis.classification import ClassMetric
from triage.analysis.comparison import compare_pair
from triage.analysis.population import quantile_positions
from triage.analysis.sample import ALPHA, ROUNDING, Floats, Ints, Mask, Sample, ratio
from triage.arrays import unique

THRESHOLDS = np.array([1, 2, 5, *range(10, 1000, 10), 995, 998, 999]) / 1000
MISS_COSTS = np.array([float(f"{(1 - threshold) / threshold:.3g}") for threshold in THRESHOLDS])
"""The cost of a miss, in false alarms, for which each threshold is the best on calibrated probabilities."""
CURVE_POINTS = 80
MOST_TESTED = 6

Figure = Literal["f1", "cost"]


class Counts(Struct, frozen=True, eq=False):
    """Weights, with thresholds on the last axis. A case is flagged when its probability is at least the threshold."""

    hits: Floats
    alarms: Floats
    positives: float
    total: float

    @property
    def misses(self) -> Floats:
        return np.asarray(np.maximum(self.positives - self.hits, 0))

    @property
    def precision(self) -> Floats:
        return ratio(self.hits, self.hits + self.alarms)

    @property
    def recall(self) -> Floats:
        return ratio(self.hits, self.positives)

    @property
    def f1(self) -> Floats:
        return ratio(2 * self.hits, self.hits + self.alarms + self.positives)

    @property
    def cost(self) -> Floats:
        """For each case, where a false alarm costs 1 and a miss what goes with the threshold."""
        return ratio(self.alarms + MISS_COSTS * self.misses, self.total)

    @property
    def saved(self) -> Floats:
        """The share of the cost that is saved, beside flagging every case or none, whichever costs less."""
        blind = np.minimum(self.total - self.positives, MISS_COSTS * self.positives)
        return 1 - ratio(self.cost * self.total, blind)


class Stretch(Struct, frozen=True):
    """Neighbouring thresholds, by their positions, at which one run leads."""

    run: int
    first: int
    last: int
    supported: bool
    """Where its lead is widest, it survives a correction for every threshold that was tried."""


class Sweep:
    """Several runs' probabilities of one class. One that is NaN counts as a mistake at every threshold."""

    def __init__(self, probabilities: Floats, positive: Mask, weights: Floats, groups: Ints | None) -> None:
        self._probabilities = np.where(np.isnan(probabilities), np.where(positive, -1.0, 2.0), probabilities)
        self._positive, self._weights, self._groups = positive, weights, groups
        runs = [self._count(row, THRESHOLDS) for row in self._probabilities]
        hits, alarms = np.array([run.hits for run in runs]), np.array([run.alarms for run in runs])
        self.counts = Counts(hits, alarms, runs[0].positives, runs[0].total)

    def curve(self, run: int) -> Counts:
        """One run, at thresholds that are evenly spaced in recall."""
        rows = np.flatnonzero(self._positive & (self._weights > 0))
        rows = rows[np.argsort(self._probabilities[run, rows])]
        steps = rows[quantile_positions(self._weights[rows], np.linspace(0, 1, CURVE_POINTS))]
        return self._count(self._probabilities[run], unique(self._probabilities[run, steps].clip(0, 1)))

    def _count(self, probabilities: Floats, thresholds: Floats) -> Counts:
        passed = np.searchsorted(thresholds, probabilities, side="right")
        tally = np.bincount(2 * passed + self._positive, self._weights, 2 * len(thresholds) + 2).reshape(-1, 2)
        alarms, hits = tally[::-1].cumsum(axis=0)[::-1].T
        return Counts(hits[1:], alarms[1:], float(hits[0]), float(hits[0] + alarms[0]))

    def stretches(self, figure: Figure) -> list[Stretch]:
        """In order of threshold, without those at which the best runs tie."""
        merit = self.counts.f1 if figure == "f1" else -self.counts.cost * THRESHOLDS  # costs on one scale
        if len(merit) < 2:
            return []
        order = np.argsort(-merit, axis=0, kind="stable")[:2]
        best, second = np.take_along_axis(merit, order, axis=0)
        margin = best - second
        leaders = np.where(margin > ROUNDING, order[0], -1)
        spans = np.split(np.arange(len(leaders)), np.flatnonzero(np.diff(leaders)) + 1)
        widest = {int(span[margin[span].argmax()]): span for span in spans if leaders[span[0]] >= 0}
        tested = sorted(widest, key=lambda place: -margin[place])[:MOST_TESTED]
        held = {place for place in tested if self._p(figure, order[:, place], place) * len(THRESHOLDS) <= ALPHA}
        return [Stretch(int(leaders[at]), int(span[0]), int(span[-1]), at in held) for at, span in widest.items()]

    def _p(self, figure: Figure, pair: Ints, place: int) -> float:
        flagged = self._probabilities[pair] >= THRESHOLDS[place]
        right = flagged == self._positive
        if figure == "f1":
            metric = ClassMetric(self._positive.view(np.int8), flagged.view(np.int8), "macro_f1", 1)
            sample = Sample(right.astype(float), self._weights, self._groups, statistic=metric)
        else:
            costs = ~right * np.where(self._positive, MISS_COSTS[place], 1.0)
            sample = Sample(costs, self._weights, self._groups, lower_is_better=True, bounded=False)
        p = compare_pair(sample, 0, 1).p
        return 1.0 if p is None else p
