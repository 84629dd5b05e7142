"""Gaps that depend on grades which one run has, and the other has not had the chance of.

Whoever reads only one run's failures can only raise that run, however fairly they grade.
"""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.pairs import Gaps, gap_moments, gaps_from
from triage.analysis.sample import ALPHA, Sample, ratio
from triage.memo import lazy
from triage.scoring.measurement import Measurement
from triage.store.database import Array
from triage.store.rescoring import Cells


class Imbalance(Struct, frozen=True):
    """Grades that have changed the verdict on two runs."""

    favoured: int  # a run's index
    without: PairGap  # the first run less the second, without those grades
    failures: int  # of the other run, ungraded and like those of the favoured run that grades have raised
    passes: int  # of the favoured run, ungraded and like those of the other run that grades have lowered


class OneSidedGrades:
    def __init__(self, measurement: Measurement) -> None:
        self._measurement, self._size = measurement, measurement.snapshot.size
        self._raw = measurement.case_scores.raw
        self._sign = -1 if measurement.case_scores.high_fails else 1

    @lazy
    def _graded(self) -> Array:
        snapshot, metric = self._measurement.snapshot, self._measurement.metric.name
        return np.empty(0, np.int64) if self._measurement.lens.holdout else snapshot.graded(metric)

    @lazy
    def _moved(self) -> Cells:
        """The scores that grades have changed, as they were before."""
        snapshot, metric, cells = self._measurement.snapshot, self._measurement.metric.name, self._graded
        if not len(cells):
            return Cells.join([])
        before, upstream = snapshot.corpus.results.scores(metric).reshape(-1)[cells], snapshot.adjustments(metric)[0]
        upstream = upstream.only(np.isin(upstream.cells, cells))
        before[np.searchsorted(cells, upstream.cells)] = upstream.scores
        counted = self._measurement.case_weights.weights > 0
        if metric not in snapshot.corpus.label_free:  # a release does not keep what a corrected case scored ungraded
            counted &= ~snapshot.marked(snapshot.state.corrections)
        return Cells(cells, before).only(counted[cells % self._size] & (abs(self._raw.reshape(-1)[cells] - before) > 0))

    @lazy
    def _ungraded(self) -> Sample:
        return Measurement(self._measurement.case_weights, self._moved).sample

    def have_moved(self, *run_indexes: int) -> bool:
        return bool(np.isin(self._moved.cells // self._size, run_indexes).any())

    def imbalance(self, a: int, b: int, inside: Array | None = None) -> Imbalance | None:
        """How grades have changed the verdict on two runs, if they have. `inside` marks the cases to compare on.

        The verdict stands if it is the same without any grades, or without those on cases where only one run has
        one, or if the outputs that are still to grade all went the other way.
        """
        if not self.have_moved(a, b):
            return None
        inside = np.ones(self._size, bool) if inside is None else inside
        pair = self._measurement.sample.take(runs=np.array([a, b])).within(inside)
        verdict = _verdict(pair, compare_pair(pair, 0, 1))
        for sign, (favoured, other) in ((1, (a, b)), (-1, (b, a))):
            failures, passes = self._to_grade(favoured, other, pair.scored[0] & pair.scored[1])
            if not (failures.any() or passes.any()):
                continue
            gaps = [compare_pair(one, 0, 1) for one in self._without_grades(pair, a, b)]
            bounds = [compare_pair(one, 0, 1) for one in self._once_graded(pair, sign, failures, passes)]
            if all(sign * _verdict(pair, gap) < sign * verdict for gap in (*gaps, *bounds)):
                return Imbalance(favoured, gaps[-1], int(failures.sum()), int(passes.sum()))
        return None

    def _graded_in(self, run_index: int) -> Array:
        graded = np.zeros(self._size, bool)
        graded[self._graded[self._graded // self._size == run_index] % self._size] = True
        return graded

    def _to_grade(self, favoured: int, other: int, shared: Array) -> tuple[Array, Array]:
        """The cases of `Imbalance.failures` and `passes`. A tie that has no grade on either side is fair as it is."""
        ahead = self._sign * (self._raw[favoured] - self._raw[other]) > 0
        runs, rows = np.divmod(self._moved.cells, self._size)

        def alike(moved: int, unread: int, up: int) -> Array:
            """Outputs of one run that are as bad as some of the other's that went up, or the reverse."""
            is_open, before = shared & ~self._graded_in(unread), up * self._moved.scores
            went = (runs == moved) & is_open[rows] & (up * self._raw[moved, rows] > before)
            as_far = up * self._raw[unread] <= before[went].max(initial=-np.inf)
            return np.asarray(is_open & as_far & (ahead | self._graded_in(moved)))

        return alike(favoured, other, self._sign), alike(other, favoured, -self._sign)

    def _without_grades(self, pair: Sample, a: int, b: int) -> Iterator[Sample]:
        """Without any grades; then for a mean, with those alone on cases where both runs have one."""
        ungraded = self._ungraded.take(runs=np.array([a, b])).within(pair.weights > 0)
        yield ungraded
        if pair.exact:
            mixed, one_sided = pair.take(runs=np.arange(2)), self._graded_in(a) != self._graded_in(b)
            mixed.scores[:, one_sided] = ungraded.scores[:, one_sided]
            yield mixed

    def _once_graded(self, pair: Sample, sign: int, failures: Array, passes: Array) -> Iterator[Sample]:
        """A mean, if all that is still to grade went against the favoured run: the first where `sign` is 1."""
        if pair.exact:
            worst, best = self._measurement.unknowns.ends[:: pair.direction]
            bound = pair.take(runs=np.arange(2))
            favoured, other = bound.scores[::sign]
            np.copyto(favoured, worst, where=passes)
            np.copyto(other, best, where=failures)
            yield bound

    def p_without(self, gaps: Gaps, leaders: Array, others: Array) -> Array:
        """For some leads, 1 where the lead rests on one-sided grades, and else 0."""
        p = np.zeros(len(leaders))
        if not len(self._moved.cells) or not len(shaky := np.flatnonzero(self._within_reach(gaps, leaders, others))):
            return p
        sample, first, second = self._ungraded, leaders[shaky], others[shaky]
        ungraded = gaps_from(sample, first, second, gap_moments(sample, first, second))
        for place in shaky[~((ungraded.p <= ALPHA) & (ungraded.gap * sample.direction > 0))]:
            p[place] = self.imbalance(leaders[place], others[place]) is not None
        return p

    def _within_reach(self, gaps: Gaps, leaders: Array, others: Array) -> Array:
        """The leads that grades could have made, so that a few grades among many cases cost no second ranking."""
        sample, (runs, rows) = self._measurement.sample, np.divmod(self._moved.cells, self._size)
        moved = np.bincount(runs, sample.weights[rows], sample.runs)
        moved = moved[leaders] + moved[others]
        if not (sample.exact and sample.is_rate):
            return np.asarray(moved > 0)
        shared = sample.scored_weights[leaders] + sample.scored_weights[others] - sample.weights.sum()
        # Grades move a gap by at most their share of the weight, and its standard error by at most twice that.
        least = np.abs(gaps.gap[leaders, others]) - 6 * ratio(moved, shared, np.inf)
        return np.asarray((moved > 0) & ~(least > 0.75 * (gaps.high - gaps.low)[leaders, others]))


def _verdict(pair: Sample, gap: PairGap) -> int:
    """1 where the first run leads beyond noise, -1 where the second does, and else 0."""
    return int(np.sign(gap.gap)) * pair.direction if gap.gap and gap.p is not None and gap.p <= ALPHA else 0
