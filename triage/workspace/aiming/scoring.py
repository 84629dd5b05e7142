"""What a lens measures on each case: the sample that the statistics take."""

import numpy as np

from triage.analysis.classification import mistake_costs
from triage.analysis.sample import ClassMetric, Quantile, Sample
from triage.errors import UnknownNameError
from triage.memo import lazy
from triage.model import Lens
from triage.store.database import Array
from triage.workspace.aiming.rules import ANY, CLASS_METRICS, parse_cost, parse_target
from triage.workspace.aiming.weighing import Weighing
from triage.workspace.revisions.classes import Classes
from triage.workspace.revisions.content import Content
from triage.workspace.revisions.snapshot import Snapshot


class Scoring(Weighing):
    def __init__(self, snapshot: Snapshot, lens: Lens, where: str, content: Content | None = None) -> None:
        super().__init__(snapshot, lens, where, content)
        self.target = parse_target(lens.metric, set(snapshot.corpus.metrics))
        try:
            self.metric = snapshot.corpus.metric(self.target.metric)
        except UnknownNameError:
            raise UnknownNameError("metric", self.target.metric, [*snapshot.corpus.metrics, *CLASS_METRICS]) from None
        self.by_class = bool(self.target.kind or lens.costs)
        natural = bool(lens.costs) or (self.metric.lower_is_better and not self.target.kind)
        self.lower_is_better = lens.direction == "lower" if lens.direction else natural
        # A class metric or a cost has a direction of its own, which is not that of the scores beneath it.
        self._high_fails = self.metric.lower_is_better if self.by_class else self.lower_is_better

    def _scores_of(self, metric: str) -> Array:
        return self.snapshot.holdout_scores(metric) if self.lens.holdout else self.snapshot.scores(metric)

    @lazy
    def raw(self) -> Array:
        """The metric's own scores."""
        return self._scores_of(self.metric.name)

    @lazy
    def stale(self) -> Array:
        """The stale cells in the population."""
        cells = self.snapshot.stale(self.metric.name)
        stale: Array = cells[(self.weights[cells % self.snapshot.size] > 0) & np.isnan(self.raw.reshape(-1)[cells])]
        return stale

    @lazy
    def scale(self) -> tuple[float, float]:
        """0 and 1 for a score that lies between them, else the lowest and highest value of any run."""
        low, high = (float(end.reduce(self.raw, axis=None, initial=np.nan)) for end in (np.fmin, np.fmax))
        return (0.0, 1.0) if np.isnan(low) or (self.metric.kind == "score" and 0 <= low <= high <= 1) else (low, high)

    @property
    def pass_mark(self) -> float:
        return sum(self.scale) / 2

    def fails(self, scores: Array) -> Array:
        """A failure is a score in the worse half of the scale."""
        failed: Array = scores > self.pass_mark if self._high_fails else scores < self.pass_mark
        return failed

    @lazy
    def failed(self) -> Array:
        """Runs by cases."""
        return self.fails(self.raw)

    @lazy
    def classes(self) -> Classes:
        outputs = tuple(output for _, output, _ in map(parse_cost, self.lens.costs) if output != ANY)
        scores = self._scores_of(self.snapshot.corpus.main_metric.name)
        return Classes(self.snapshot, scores, outputs, imported=self.lens.holdout)

    @lazy
    def sample(self) -> Sample:
        scores = self._with_missing_as_worst() if self.lens.missing_fails else self.raw
        statistic: Quantile | ClassMetric | None = None
        if self.by_class:
            scores, statistic = self._by_class(~np.isnan(scores))
        elif self.target.quantile is not None:
            statistic = Quantile(self.target.quantile)
        bounded = self.metric.kind == "score" and not self.lens.costs
        return Sample(scores, self.weights, self.groups, self.lower_is_better, statistic, bounded=bounded)

    def _with_missing_as_worst(self) -> Array:
        """A stale result is not the run's fault, so it stays out. So does a metric that nothing has scored."""
        if np.isnan(self.raw).all():
            return self.raw
        scores = np.where(np.isnan(self.raw) & self.eligible, self.scale[self._high_fails], self.raw)
        scores.reshape(-1)[self.stale] = np.nan
        return scores

    def _by_class(self, counted: Array) -> tuple[Array, ClassMetric | None]:
        classes, target = self.classes, self.target
        truth, predicted = classes.truth, classes.predicted
        if target.kind:
            positive = classes.code(target.positive) if target.positive else None
            scores, statistic = predicted == truth, ClassMetric(target.kind, truth, predicted, positive)
        else:
            scores, statistic = mistake_costs(truth, predicted, classes.cost_rules(self.lens.costs)), None
        return np.where(counted & classes.known, scores, np.nan), statistic
