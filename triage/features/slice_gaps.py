"""The gap between two runs on each slice, and the slice that accounts for a drop."""

import numpy as np
import scipy

from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.ranking import holm
from triage.analysis.sample import ALPHA, known
from triage.analysis.slices import Facet, GapOnSlice, gaps_by_slice
from triage.features.gaps import Verdict, leader_of, verdict_on
from triage.memo import lazy
from triage.records.compare import SliceGap, WorseSlice
from triage.revisions.facets import filter_for, intact_facets
from triage.scoring.evaluation import Evaluation
from triage.store.database import Array
from triage.views import compare_text

MAX_SLICES = 200


class SliceGaps:
    def __init__(self, evaluation: Evaluation, verdict: Verdict) -> None:
        self._evaluation, self._verdict = evaluation, verdict

    @lazy
    def _tested(self) -> list[tuple[Facet, GapOnSlice, float]]:
        """Every slice, with its p-value after Holm's correction."""
        sample, (a, b) = self._evaluation.sample, self._verdict.runs
        facets = intact_facets(self._evaluation.snapshot, with_reference=True) if self._verdict.gap.shared else []
        found = [(facet, item) for facet in facets for item in gaps_by_slice(sample, a, b, facet)]
        adjusted = holm(np.array([item.p for _, item in found], float))
        return [(facet, item, p) for (facet, item), p in zip(found, adjusted.tolist(), strict=True)]

    def clearest(self) -> list[SliceGap]:
        """The clearest slices, from the lowest gap to the highest."""
        errors = np.array([self._evaluation.unknowns.errors(run_index) for run_index in self._verdict.runs])
        errored = np.flatnonzero(errors.any(axis=0))
        slices = []
        for facet, item, p in sorted(self._tested, key=lambda one: 1 if one[1].p is None else one[1].p)[:MAX_SLICES]:
            of_a, of_b = errors[:, errored[facet.codes[errored] == item.code]].sum(axis=1).tolist()
            where = filter_for(facet, item.code)
            slices.append(SliceGap(where, item.gap, item.low, item.high, item.p, item.shared, (of_a, of_b), known(p)))
        return sorted(slices, key=lambda one: one.gap or 0)

    def worse(self, run_index: int) -> WorseSlice | None:
        """The slice that sets a run's losses to the other most apart from the rest, if it trails there beyond chance.

        Where it trails overall, it must also trail by more there than elsewhere.
        """
        evaluation, (a, b) = self._evaluation, self._verdict.runs
        sign, other = (1, b) if run_index == a else (-1, a)
        if evaluation.measurement.direction_unknown or not (found := self._most_apart(run_index, other, sign)):
            return None
        facet, item, p = found
        inside = facet.codes == item.code
        there, rest = verdict_on(evaluation, run_index, other, inside), self._gap_on(~inside, run_index, other)
        trails = leader_of(evaluation, (a, b), self._verdict.shared) == other
        if trails and not _p_of_difference(there.shared, rest) * len(self._tested) <= ALPHA:
            return None
        names, gap = evaluation.snapshot.names, there.gap
        p = max(p, 1 if gap.p is None else gap.p)
        record = WorseSlice(
            names[run_index], filter_for(facet, item.code), gap.gap or 0, gap.low, gap.high, p, gap.shared, rest.gap
        )
        return compare_text.with_sentence(record, evaluation.context, names[other], there.doubt)

    def _most_apart(self, run_index: int, other: int, sign: int) -> tuple[Facet, GapOnSlice, float] | None:
        evaluation, whole = self._evaluation, self._verdict.shared
        better = sign * evaluation.sample.direction

        def explained(one: tuple[Facet, GapOnSlice, float]) -> float:
            """The root of the sum of squares between the slice and the rest. A p-value would favour big slices."""
            item = one[1]
            odds = item.shared / max(1, whole.shared - item.shared)
            return round(float(better * ((whole.gap or 0) - (item.gap or 0)) * np.sqrt(odds)), 12)

        worse = [one for one in self._tested if one[2] <= ALPHA and better * (one[1].gap or 0) < 0]
        worse = [one for one in worse if explained(one) > 0]
        best = max(worse, key=explained, default=None)
        fields = evaluation.snapshot.content.fields
        field = max((one for one in worse if one[0].name in fields), key=explained, default=None)
        if not best or not field or best is field:
            return best
        # Length and reference often stand in for a field. They are named only for what it leaves unexplained.
        beyond = (best[0].codes == best[1].code) & (field[0].codes != field[1].code)
        is_more = leader_of(evaluation, (run_index, other), self._gap_on(beyond, run_index, other)) == other
        return best if is_more else field

    def _gap_on(self, inside: Array, a: int, b: int) -> PairGap:
        return compare_pair(self._evaluation.sample.within(inside), a, b)


def _p_of_difference(one: PairGap, other: PairGap) -> float:
    """Whether a gap is wider than one on other cases, from the ends of their intervals that face each other."""
    if not one.gap or other.gap is None:
        return 1
    facing = (one.high, other.low) if one.gap < 0 else (one.low, other.high)
    if facing[0] is None or facing[1] is None:
        return 1
    error = np.hypot(facing[0] - one.gap, facing[1] - other.gap) / scipy.special.ndtri(1 - ALPHA / 2)
    return float(2 * scipy.special.ndtr(np.sign(one.gap) * (other.gap - one.gap) / error)) if error else 1
