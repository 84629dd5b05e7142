"""Precision, recall and F1 where a case has any number of labels. Each set of labels has a code."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from triage.analysis.classification import ClassKind
from triage.analysis.clustered import Moments
from triage.analysis.curves import FEW_CASES
from triage.analysis.estimates import wilson
from triage.analysis.formula import Draws, Estimator, PredictionFormula, Resampling
from triage.analysis.sample import Floats, Ints, Mask, ratio

if TYPE_CHECKING:
    from scipy.sparse import csr_array

NO_LABELS, OPPOSITE = -1, -2  # as predictions: no answer, and every label but the true ones


@dataclass(frozen=True, eq=False)
class LabelMetric(PredictionFormula):
    """A metric of the labels' hits, misses and false alarms. `truth` and `predicted` are rows of `members`."""

    members: "csr_array"
    """Sets by labels: 1 where a set has the label. The last row is empty."""
    kind: ClassKind
    positive: int | None = None
    """The one label to score, or None for the mean over the labels that occur in `truth`."""
    pooled: bool = False
    """Add the labels' counts up before dividing, which makes it the micro average."""

    def estimator(self, run: int, scores: Floats) -> Estimator:
        return LabelTally(self, run)

    def intervals(self, moments: Moments, draws: Sequence[Floats]) -> tuple[Floats, Floats]:
        """A case has several labels, so this can be surer than a pass rate, once the variance can be trusted."""
        cases = moments.effective_cases
        return wilson(moments._replace(effective_cases=cases * np.maximum(cases / FEW_CASES, 1)))

    def settle(self, unknown: Mask, high: bool) -> None:
        self.predicted[0, unknown] = self.truth[unknown] if high else OPPOSITE

    @property
    def classes(self) -> int:
        return int(self.members.shape[1])


class LabelTally:
    """One run's predictions. Cases with the same true and predicted sets are counted together, as a pair."""

    def __init__(self, metric: LabelMetric, run: int) -> None:
        from scipy.sparse import csr_array

        self._metric, self._applies = metric, metric.truth >= 0
        width = metric.members.shape[0] - OPPOSITE
        keys = np.maximum(metric.truth, 0).astype(np.int64) * width + metric.predicted[run] - OPPOSITE
        pairs, self._pair_of_case = np.unique(keys, return_inverse=True)
        members = metric.members if metric.positive is None else metric.members[:, [metric.positive]]
        codes = pairs % width + OPPOSITE
        true, given = members[pairs // width], members[np.maximum(codes, NO_LABELS)]
        if len(opposite := np.flatnonzero(codes == OPPOSITE)):
            rows, labels = np.nonzero(true[opposite].toarray() == 0)
            given = given + csr_array((np.ones(len(rows)), (opposite[rows], labels)), shape=given.shape)
        parts = true.multiply(given), true, given
        self._parts = [csr_array(part.sum(axis=1)[:, None] if metric.pooled else part) for part in parts]

    def counts(self, weights: Floats, block_of_case: Ints | int = 0, blocks: int = 1) -> Floats:
        """The weight of hits, of true cases and of predictions: 3 by blocks by labels."""
        from scipy.sparse import csr_array

        places = np.broadcast_to(block_of_case, weights.shape), self._pair_of_case
        held = csr_array((weights * self._applies, places), shape=(blocks, self._parts[0].shape[0]))
        return np.array([(held @ part).toarray() for part in self._parts], dtype=float)

    def score(self, weights: Floats) -> float:
        return float(self._scores(self.counts(weights))[0])

    def influence(self, weights: Floats) -> Floats:
        totals = self.counts(weights)[:, 0]
        per_weight = self._per_weight(totals)
        slopes = self._parts[0] @ per_weight - self._in_denominators(totals[0] * per_weight**2)
        labels = max(np.count_nonzero(self._present(totals)), 1)
        return np.asarray(weights * self._applies * slopes[self._pair_of_case] / labels)

    def resample(self, weights: Floats, resampling: Resampling) -> Draws:
        counts = self.counts(weights, resampling.block_of_case, resampling.blocks)
        totals = counts.sum(axis=1, keepdims=True)
        shares = self._in_denominators(self._per_weight(totals[:, 0]))[self._pair_of_case]
        draws = self._scores(resampling.repeats @ counts)
        return Draws(float(self._scores(totals)[0]), draws, weights * self._applies * shares)

    def _scores(self, counts: Floats) -> Floats:
        present = self._present(counts)
        each = ratio(counts[0], self._denominator(*counts[1:]), otherwise=0.0)
        return ratio((each * present).sum(axis=-1), present.sum(axis=-1))

    def _present(self, counts: Floats) -> Mask:
        """The labels that are scored. A macro average leaves out those that no case has."""
        _, true, given = counts
        is_macro = self._metric.positive is None and not self._metric.pooled
        return np.asarray(true > 0 if is_macro else (true > 0) | (self._denominator(true, given) > 0))

    def _per_weight(self, totals: Floats) -> Floats:
        return np.asarray(ratio(1.0, self._denominator(*totals[1:]), otherwise=0.0) * self._present(totals))

    def _in_denominators(self, by_label: Floats) -> Floats:
        """For each pair, the sum of a value over the labels to whose denominators it adds."""
        return self._denominator(self._parts[1] @ by_label, self._parts[2] @ by_label)

    def _denominator(self, true: Floats, given: Floats) -> Floats:
        if self._metric.kind == "macro_f1":
            return (true + given) / 2
        return given if self._metric.kind == "precision" else true
