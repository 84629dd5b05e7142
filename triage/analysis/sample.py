"""What one lens sees: the input of every analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from triage.memo import lazy

if TYPE_CHECKING:
    from triage.analysis.formula import Formula

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

ALPHA = 0.05
ROUNDING = 1e-12
"""A difference this small beside the scores themselves is floating-point error."""
BLOCK = 1 << 17
"""Cells to work on at once: enough to hide Python's overhead, few enough to stay in the processor's cache."""


def blocks(count: int, cells_each: int) -> Iterator[slice]:
    step = max(1, BLOCK // max(1, cells_each))
    return (slice(start, start + step) for start in range(0, count, step))


@dataclass(frozen=True)
class Scale:
    """What a metric's definition says of its scores."""

    low: float | None = None
    high: float | None = None
    pass_mark: float | None = None
    graded: bool = False
    """Whether a score between 0 and 1 is a grade, and not the share of a case's repeats that passed."""


@dataclass(frozen=True, eq=False)
class Sample:
    scores: Floats
    """Runs by cases, NaN where not scored. A formula with inputs of its own takes only who won each case from it."""
    weights: Floats
    """Per case, 0 outside the lens's population."""
    groups: Ints | None = None
    lower_is_better: bool = False
    statistic: "Formula | None" = None
    """None for the weighted mean."""
    bounded: bool = True
    """False for measures such as cost, which are no shares even when they lie between 0 and 1."""
    scale: Scale | None = None
    """None where the scores are not a stored metric's own."""

    @property
    def runs(self) -> int:
        return len(self.scores)

    @property
    def exact(self) -> bool:
        """Whether the cases' contributions add up to a gap exactly, as they do for a mean."""
        return self.statistic is None

    @property
    def direction(self) -> int:
        """The sign of `score[a] - score[b]` when `a` is the better run."""
        return -1 if self.lower_is_better else 1

    @lazy
    def scored(self) -> Mask:
        """Runs by cases: scored, and inside the population."""
        scored: Mask = self.scores == self.scores
        scored &= self.weights > 0
        return scored

    @lazy
    def extremes(self) -> tuple[Floats, Floats]:
        """Each run's lowest and highest score, inside the population or not: they tell the metric's scale."""
        low, high = (end.reduce(self.scores, axis=1, initial=np.nan) for end in (np.fmin, np.fmax))
        return (self.statistic.in_units(low), self.statistic.in_units(high)) if self.statistic else (low, high)

    @lazy
    def binary(self) -> Mask:
        """Per run: every score in the population is 0 or 1."""
        rows = zip(self.scores, self.scored, strict=True)
        return np.array([not (scored & (row != 0) & (row != 1)).any() for row, scored in rows], dtype=bool)

    @lazy
    def means(self) -> Floats:
        """Each run's weighted mean, whatever the statistic; NaN where it has no score."""
        sums = np.zeros(self.runs)
        for some in blocks(len(self.weights), self.runs):
            sums += zeroed(self.scores[:, some]) @ self.weights[some]
        return ratio(sums, self.scored_weights)

    @lazy
    def scored_weights(self) -> Floats:
        """For each run, the weight of the cases that it has scored."""
        totals = np.zeros(self.runs)
        for some in blocks(len(self.weights), self.runs):
            totals += self.scored[:, some] @ self.weights[some]
        return totals

    @lazy
    def heaviest_shares(self) -> Floats:
        """For each run, the most that one group can be of the weight that it has scored."""
        by_group = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        return ratio(by_group.max(initial=0), self.scored_weights)

    @property
    def is_rate(self) -> bool:
        """Whether a score is a share, bounded by 0 and 1."""
        lowest, highest = self.extremes
        return self.bounded and not ((lowest < 0) | (highest > 1)).any()

    def shared_weights(self, a: int, b: int) -> Floats:
        """The weights of the cases that both runs scored, and 0 for the rest."""
        return np.asarray(self.weights * (self.scored[a] & self.scored[b]))

    def leads(self, a: int, b: int, rows: Ints | Mask | slice = slice(None)) -> Floats:
        """On each case, the weight times `score[a] - score[b]`; 0 unless both scored it."""
        return np.asarray(zeroed(self.scores[a][rows] - self.scores[b][rows]) * self.weights[rows])

    def within(self, inside: Mask) -> Self:
        """A narrower population, in which cases keep their positions."""
        return replace(self, weights=self.weights * inside)

    def take(self, rows: Ints | None = None, runs: Ints | None = None) -> Self:
        """A copy that holds only these cases and runs, numbered afresh in the order given."""

        def cells(matrix: NDArray[Any]) -> NDArray[Any]:
            if rows is None:
                return matrix if runs is None else matrix[runs]
            return matrix.take(rows, -1) if runs is None else np.array([matrix[run].take(rows, -1) for run in runs])

        cases = slice(None) if rows is None else rows
        statistic = self.statistic.take(cases, cells) if self.statistic else None
        groups = self.groups
        if groups is not None and rows is not None:
            groups = np.unique(groups[rows], return_inverse=True)[1]
        return replace(self, scores=cells(self.scores), weights=self.weights[cases], groups=groups, statistic=statistic)


def ratio(numerator: NDArray[Any] | float, denominator: NDArray[Any] | float, otherwise: float = np.nan) -> Floats:
    """Elementwise division, with `otherwise` where the denominator is not positive."""
    if (positive := np.greater(denominator, 0)).all():
        return np.asarray(np.divide(numerator, denominator, dtype=float))
    result = np.full(np.broadcast(numerator, denominator).shape, otherwise)
    np.divide(numerator, denominator, out=result, where=positive)
    return result


def zeroed(values: Floats) -> Floats:
    """With 0 for NaN. Where those are scattered, `np.where` takes several times as long."""
    if (present := values == values).all():
        return values
    bits = np.asarray(values, float).view(np.int64)  # as integers, even NaN times 0 is 0
    return np.asarray(bits * present).view(float)


def known(value: float | np.floating[Any]) -> float | None:
    """Arrays say "cannot be estimated" with NaN, and records with None."""
    return None if np.isnan(value) else float(value)
