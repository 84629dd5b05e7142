"""How each run's lead over the other runs shifts from slice to slice, and whether chance explains it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from triage.analysis.bootstrap import Bootstrap
from triage.analysis.estimates import run_scores
from triage.analysis.partitions import FEWEST_CASES
from triage.analysis.ranking import holm
from triage.analysis.sample import ROUNDING, Floats, Ints, Mask, Sample, ratio, zeroed
from triage.analysis.slices import MOST_RESAMPLED, Facet

MEDIAN_SLACK = 1.5
"""The median of a few runs is noisy, so a shift from their mean may be this many times that from the median."""


class Shifts(NamedTuple):
    """A row for each slice. The matrices have a column for each run, and NaN where there is no estimate."""

    facets: Ints
    codes: Ints
    cases: Ints
    shift: Floats
    """How far the run's score moves from all cases to the slice, less how far the typical run's does."""
    p: Floats
    adjusted_p: Floats


class _Leads(NamedTuple):
    """The leads on some slices of one facet. Variances are about the usual lead, as they would be with no shift."""

    shift: Floats
    """A run's lead over the mean of the others, less that lead on all cases."""
    variance: Floats
    overall_variance: Floats
    evenness: Floats
    """A slice's variance in units of the overall one, if its cases were like any others."""


def slice_shifts(sample: Sample, facets: Sequence[Facet], yardsticks: Mask) -> Shifts:
    """Tests every run on every slice, with Holm's correction. A run is measured against the other `yardsticks`."""
    others = 1 - np.eye(sample.runs)
    others = np.where((others * yardsticks).any(axis=1, keepdims=True), others * yardsticks, others)
    leads = _MeanLeads(sample, others) if sample.exact else _ResampledLeads(sample, others)
    inside, none = sample.weights > 0, np.empty(0, int)
    parts = [(none, none, none, *np.empty((2, 0, sample.runs)))]
    for number, facet in enumerate(facets):
        digits = facet.codes + 1  # 0 is no slice
        sizes = np.bincount(digits[inside], minlength=1)
        chosen = 1 + np.flatnonzero(np.minimum(sizes, sizes.sum() - sizes)[1:] >= FEWEST_CASES)
        if not sample.exact:
            chosen = chosen[np.argsort(-sizes[chosen], kind="stable")[:MOST_RESAMPLED]]
        if len(chosen):
            found = leads.on(digits, chosen)
            shift = _from_median(found.shift, yardsticks)
            # The test is of the mean, and a run gets only as much of that shift as the median bears out.
            borne_out = MEDIAN_SLACK * np.abs(shift)
            tested = np.where(shift * found.shift <= 0, 0.0, np.minimum(borne_out, np.abs(found.shift)))
            p = _p_values(tested, found, np.bincount(digits, sample.weights)[chosen, None] / sample.weights.sum())
            parts.append((np.full(len(chosen), number), chosen - 1, sizes[chosen], shift, p))
    numbers, codes, cases, shift, p = (np.concatenate(column) for column in zip(*parts, strict=True))
    # Two runs mirror each other, which is one test.
    adjusted = holm(p[:, 0]).repeat(2) if sample.runs == 2 else holm(p.ravel())
    return Shifts(numbers, codes, cases, shift, p, adjusted.reshape(p.shape))


def slice_scores(sample: Sample, slices: Sequence[tuple[Facet, int]]) -> Floats:
    """Every run's score on some slices, each given by its facet and code: slices by runs."""
    if not sample.exact:
        parts = (sample.take(np.flatnonzero(facet.codes == code)) for facet, code in slices)
        return np.array([run_scores(part) for part in parts], float).reshape(-1, sample.runs)
    values = np.multiply(zeroed(sample.scores).T, sample.weights[:, None], order="C")
    is_whole = not np.isnan(sample.scores).any()
    weights = sample.weights[:, None] if is_whole else np.multiply(sample.scored.T, sample.weights[:, None], order="C")
    facets = {facet for facet, _ in slices}
    means = {facet: ratio(_sums(facet.codes + 1, values), _sums(facet.codes + 1, weights)) for facet in facets}
    return np.array([means[facet][code + 1] for facet, code in slices]).reshape(-1, sample.runs)


def _from_median(shifts: Floats, yardsticks: Mask) -> Floats:
    """Measured against the median run, so that one run which sinks does not lift all the others."""
    if (count := np.count_nonzero(yardsticks)) < 3:
        return shifts
    moves = shifts * np.where(yardsticks, (count - 1) / count, 1)  # from the mean of them all
    return np.asarray(moves - np.median(moves[:, yardsticks], axis=1, keepdims=True))


def _p_values(sizes: Floats, leads: _Leads, shares: Floats) -> Floats:
    # A slice on which the runs happen to agree has no spread of its own, so it gets at least the usual one.
    variance = np.maximum(leads.variance, leads.overall_variance * leads.evenness)
    # The overall lead holds the slice's, so the two vary together.
    elsewhere = np.maximum(
        leads.overall_variance - shares**2 * leads.variance,
        leads.overall_variance * (1 - shares**2 * leads.evenness),
    )
    error = np.sqrt((1 - shares) ** 2 * variance + np.maximum(elsewhere, 0))
    p = 2 * scipy.special.ndtr(-ratio(sizes, error))
    return np.where(sizes == 0, 1.0, p)


class _MeanLeads:
    """For a mean, each case has a lead of its own, and a slice's is a sum of them."""

    def __init__(self, sample: Sample, others: Floats) -> None:
        self._sample = sample
        centred = sample.scores - sample.means[:, None]
        # Cases by runs. A result that is still unknown counts as the run's usual one.
        self._leads = zeroed(centred).T @ (np.eye(sample.runs) - others / others.sum(axis=1, keepdims=True)).T
        self._leads *= sample.weights[:, None]
        self._squares = self._leads**2 if sample.groups is None else None
        self._rounding = ROUNDING * np.fmax.reduce(np.abs(sample.extremes), axis=None)

    def on(self, digits: Ints, chosen: Ints) -> _Leads:
        sample, count = self._sample, int(digits.max()) + 1
        leads, squares, weights = self._leads, self._squares, sample.weights
        if sample.groups is not None:  # a group that spans slices is a group in each of them
            cells, cell_of_case = np.unique(sample.groups.astype(np.int64) * count + digits, return_inverse=True)
            leads, weights, digits = _sums(cell_of_case, leads), _sums(cell_of_case, weights), cells % count
        squared = _sums(digits, leads**2 if squares is None else squares)
        totals, uneven = (np.bincount(digits, values)[:, None] for values in (weights, weights**2))
        shift = _sums(digits, leads)[chosen] / totals[chosen]
        return _Leads(
            np.where(np.abs(shift) > self._rounding, shift, 0.0),
            squared[chosen] / totals[chosen] ** 2,
            squared.sum(axis=0) / totals.sum() ** 2,
            uneven[chosen] / uneven.sum() * (totals.sum() / totals[chosen]) ** 2,
        )


def _sums(codes: Ints, rows: Floats) -> Floats:
    """Add up the rows of a matrix by code, in one pass."""
    size = len(codes)
    members = scipy.sparse.csc_array((np.ones(size), codes, np.arange(size + 1)), (int(codes.max()) + 1, size))
    return np.asarray(members @ rows)


class _ResampledLeads:
    """For a score that is no mean, each slice needs a bootstrap."""

    def __init__(self, sample: Sample, others: Floats) -> None:
        self._sample, self._others = sample, others / others.sum(axis=1, keepdims=True)
        self._overall = self._lead(sample)

    def _lead(self, sample: Sample) -> tuple[Floats, Floats, Floats]:
        """Each run's lead, its variance and the effective number of groups, from those of the pairs."""
        pairs = np.triu_indices(sample.runs, 1)
        moments = Bootstrap(sample).gap_moments(*pairs)
        gaps, variances = np.zeros((2, sample.runs, sample.runs))
        gaps[pairs], variances[pairs] = moments.mean, moments.variance
        gaps, variances, others = gaps - gaps.T, variances + variances.T, self._others
        lead, variance = (np.sum(others * matrix, axis=1, where=others > 0) for matrix in (gaps, variances))
        variance -= np.einsum("rj,jk,rk->r", others, zeroed(variances), others) / 2
        return lead, np.maximum(variance, 0), np.full(sample.runs, moments.effective_groups.min())

    def on(self, digits: Ints, chosen: Ints) -> _Leads:
        inside = self._sample.weights > 0
        slices = (self._sample.take(np.flatnonzero(inside & (digits == digit))) for digit in chosen.tolist())
        lead, variance, groups = np.array([self._lead(part) for part in slices]).swapaxes(0, 1)
        usual, overall_variance, all_groups = self._overall
        shift = lead - usual
        return _Leads(shift, variance + shift**2 / groups, overall_variance, all_groups / groups)
