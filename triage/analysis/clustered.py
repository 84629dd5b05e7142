"""Weighted means over groups of dependent cases: CR2 variance and Bell-McCaffrey degrees of freedom."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from triage.analysis.sample import ALPHA, ROUNDING, Floats, Ints, Sample, blocks, ratio, zeroed
from triage.memo import lazy


class Moments(NamedTuple):
    """All that intervals and tests need, for any number of estimates. `h` is a group's share of the weight."""

    mean: Floats
    variance: Floats
    """NaN with fewer than two groups."""
    freedom: Floats
    cases: Floats
    groups: Floats
    effective_cases: Floats
    """Kish's sum(w)² / sum(w²)."""
    effective_groups: Floats
    """1 / sum(h²)."""

    @classmethod
    def joined(cls, parts: Sequence["Moments"]) -> "Moments":
        if not parts:
            return cls(*np.empty((len(cls._fields), 0)))
        return cls(*(np.concatenate(column, axis=None) for column in zip(*parts, strict=True)))

    @classmethod
    def of_nothing(cls, count: int) -> "Moments":
        """Estimates from no cases."""
        return cls(*np.full((len(cls._fields), count), np.nan))._replace(cases=np.zeros(count), groups=np.zeros(count))

    def at(self, first: Ints, second: Ints) -> "Moments":
        return Moments(*(column[first, second] for column in self))

    def put(self, places: Ints, other: "Moments") -> None:
        for column, values in zip(self, other, strict=True):
            column[places] = values

    @property
    def critical(self) -> Floats:
        """The t quantile of a 95% interval."""
        distinct, position = np.unique(self.freedom.round(9), return_inverse=True)
        return np.asarray(scipy.special.stdtrit(distinct, 1 - ALPHA / 2)[position])


def group_terms(residuals: Floats, shares: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each group's e²/(1-h), h², a and a², where a = h²/(1-h). `from_sums` takes their sums."""
    inflation = 1 / np.maximum(1 - shares, ROUNDING)
    squared = shares * shares
    leverage = squared * inflation
    return residuals * residuals * inflation, squared, leverage, leverage * leverage


def from_sums(mean: Floats, sums: Sequence[Floats], cases: Floats, groups: Floats, effective_cases: Floats) -> Moments:
    variance, squared, leverage, leverage_squared = sums
    # With one dominant group the last two terms cancel, and rounding could take the result below its true floor of 1.
    freedom = np.maximum(ratio(1.0, squared + np.maximum(leverage**2 - leverage_squared, 0)), 1)
    variance = np.where(variance > (ROUNDING * mean) ** 2, variance, 0.0)
    variance, freedom = (np.where(groups > 1, values, np.nan) for values in (variance, freedom))
    return Moments(mean, variance, freedom, cases, groups, effective_cases, ratio(1.0, squared))


@dataclass(frozen=True, eq=False)
class Bins:
    """Adds up the columns of a matrix by code."""

    codes: Ints | None
    """None leaves each column in a bin of its own."""
    count: int

    @classmethod
    def of(cls, codes: Ints | None, columns: int) -> Self:
        return (
            cls(None, columns)
            if codes is None
            else cls(codes.astype(np.intp, copy=False), int(codes.max(initial=0)) + 1)
        )

    @lazy
    def _starts(self) -> Ints | None:
        """Where each bin starts, if they are long and lie in order. `bincount` is at its slowest on those."""
        if self.codes is None or len(self.codes) < 32 * self.count:
            return None
        starts = np.flatnonzero(np.diff(self.codes, prepend=-1))
        return starts if np.array_equal(self.codes[starts], np.arange(self.count)) else None

    def sum(self, matrix: NDArray[Any]) -> Floats:
        if self.codes is None:
            return matrix
        if self.count == 1 and matrix.dtype == bool:  # many times quicker than a sum
            return np.array([np.count_nonzero(row) for row in matrix], float)[:, None]
        if self.count == 1:
            return np.asarray(matrix.sum(axis=1, keepdims=True), dtype=float)
        if self._starts is not None:
            return np.asarray(np.add.reduceat(matrix, self._starts, axis=1, dtype=float))
        rows = len(matrix)
        codes = self.codes if rows == 1 else (self.codes + self.count * np.arange(rows)[:, None]).ravel()
        return np.bincount(codes, matrix.ravel(), rows * self.count).astype(float, copy=False).reshape(rows, self.count)

    def weighted_sums(self, values: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each bin's weight and weighted sum, leaving out NaN."""
        return self.sum(weights * (values == values)), self.sum(zeroed(values) * weights)

    def spread(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Gives each column its bin's value."""
        return matrix if self.codes is None or self.count == 1 else matrix.take(self.codes, axis=1)


class Design:
    """How a sample's cases fall into groups and, when `slices` gives each case a code from 0, into slices."""

    def __init__(self, sample: Sample, slices: Ints | None = None) -> None:
        self.weights = sample.weights
        cases = len(self.weights)
        self.case_slices = Bins(np.zeros(cases, np.intp), 1) if slices is None else Bins.of(slices, cases)
        if sample.groups is None:
            self.groups, self.group_slices = Bins(None, cases), self.case_slices
        elif slices is None:
            self.groups = Bins.of(sample.groups, cases)
            self.group_slices = Bins(np.zeros(self.groups.count, np.intp), 1)
        else:
            # A group that spans slices is a group in each of them.
            count = self.case_slices.count
            cells, cell_of_case = np.unique(sample.groups.astype(np.int64) * count + slices, return_inverse=True)
            self.groups, self.group_slices = Bins(cell_of_case, len(cells)), Bins(cells % count, count)

    def moments(self, values: Floats) -> Moments:
        """The mean of each row of `values` in each slice, leaving out NaN. The results are rows by slices."""
        by_case, by_group = self.case_slices, self.group_slices
        missing = np.isnan(values)
        weights = self.weights * ~missing if missing.any() else self.weights[None, :]
        group_weights, group_sums = self.groups.sum(weights), self.groups.sum(zeroed(values) * self.weights)
        total = by_group.sum(group_weights)
        per_weight = ratio(1.0, total, otherwise=0.0)
        mean = ratio(by_group.sum(group_sums), total)
        shares = group_weights * by_group.spread(per_weight)
        residuals = group_sums * by_group.spread(per_weight) - shares * by_group.spread(zeroed(mean))
        sums = [by_group.sum(term) for term in group_terms(residuals, shares)]
        counts = by_case.sum(weights > 0), by_group.sum(group_weights > 0), ratio(total**2, by_case.sum(weights**2))
        full = np.empty((7, *mean.shape))
        for row, column in zip(full, (*sums, *counts), strict=True):
            row[:] = column
        return from_sums(mean, list(full[:4]), *full[4:])


def mean_moments(sample: Sample, first: Ints, second: Ints | None = None) -> Moments:
    """The moments of the listed runs' scores, or of their gaps to the runs in `second`."""
    if not len(first):
        return Moments.joined([])
    design, parts = Design(sample), []
    for some in blocks(len(first), len(sample.weights)):
        values = sample.scores[first[some]]
        parts.append(design.moments(values if second is None else values - sample.scores[second[some]]))
    return Moments.joined(parts)
