"""One stored metric's results as a lens reads them: their scores, which of them fail, and their classes."""

import numpy as np

from triage.analysis.sample import ROUNDING, Scale
from triage.memo import lazy
from triage.model import Lens, Metric
from triage.revisions.adjustments import adjusted_scores
from triage.revisions.definitions import SHARE, has_whole_numbers, is_format_one, is_guessed_rating
from triage.revisions.holdout_scores import holdout_scores
from triage.revisions.list_answers import are_label_sets
from triage.revisions.snapshot import Snapshot
from triage.scoring.classes import Classes
from triage.scoring.label_sets import LabelSets
from triage.scoring.lens_rules import ANY, UnusableLensError, parse_cost
from triage.store.database import Array
from triage.store.rescoring import Cells
from triage.store.results import span
from triage.views.metrics import guessed_rating, no_direction, no_pass_mark


class CaseScores:
    """One metric's score for each run and case.

    `high_fails` says at which end of the scale the failures are; None where nothing says. `instead` has scores to
    take in place of the revision's.
    """

    def __init__(
        self, snapshot: Snapshot, lens: Lens, metric: Metric, high_fails: bool | None, instead: Cells | None = None
    ) -> None:
        self.snapshot, self.lens, self.metric, self.high_fails = snapshot, lens, metric, high_fails
        self._instead = instead

    def _stored(self, metric: str) -> Array:
        if self._instead is not None and metric == self.metric.name:
            return adjusted_scores(self.snapshot, metric, [*self.snapshot.adjustments(metric), self._instead])
        return holdout_scores(self.snapshot, metric) if self.lens.holdout else self.snapshot.scores(metric)

    @property
    def is_thresholded(self) -> bool:
        """Whether the lens's threshold decides each answer, in place of the run's own output."""
        return bool(self.lens.threshold) and self.metric == self.snapshot.corpus.answer_metric

    @lazy
    def raw(self) -> Array:
        """Runs by cases: the metric's own scores."""
        scores = self._stored(self.metric.name)
        if not self.is_thresholded:
            return scores
        right = self.classes.predicted == self.classes.truth
        return np.where(self.classes.known & ~np.isnan(scores), right != self.metric.lower_is_better, np.nan)

    @lazy
    def definition(self) -> Metric:
        return self.snapshot.definition(self.metric.name)

    @lazy
    def _is_format_one(self) -> bool:
        return is_format_one(self.snapshot, self.metric.name)

    @lazy
    def _is_guessed_rating(self) -> bool:
        return is_guessed_rating(self.snapshot, self.metric.name)

    @lazy
    def ends(self) -> tuple[float, float]:
        """What an unknown result scores at the least and the most.

        Where the metric has no such end, 0 or the furthest score stands in, and `is_open` says that it is no bound.
        """
        low, high = self.definition.low, self.definition.high
        if low is not None and high is not None:
            return 0 if self._is_guessed_rating else low, high
        lowest, highest = np.nan_to_num(span(self.raw)).tolist()
        if low is None:
            low = lowest if self._is_format_one else min(0, lowest)
        return low, highest if high is None else high

    @property
    def is_share(self) -> bool:
        """Whether the scores are written as points of a hundred."""
        return self.metric.kind == "score" and (self.definition.low, self.definition.high) == SHARE

    @property
    def is_open(self) -> tuple[bool, bool]:
        """Whether a value could lie any way below `ends`, and any way above, as a latency or a loss can."""
        metric = self.definition
        if self._is_format_one:
            return False, metric.high is None and (metric.kind == "measure" or metric.lower_is_better)
        return metric.low is None and self.ends[0] < 0, metric.high is None or self._is_guessed_rating

    @property
    def scale(self) -> Scale | None:
        """The definition, as the analyses take it."""
        metric, results = self.definition, self.snapshot.corpus.results
        if self._is_format_one and self.metric.pass_mark is None:
            return None
        repeats_pass_or_fail = self.is_share and results.having("repeat") and has_whole_numbers(results, metric.name)
        return Scale(metric.low, metric.high, self.pass_mark, graded=not repeats_pass_or_fail)

    @property
    def pass_mark(self) -> float | None:
        """A result passes at this value or better. None without a pass mark, or a direction to read it in."""
        return None if self.high_fails is None else self.definition.pass_mark

    @property
    def is_pass_mark_assumed(self) -> bool:
        """Whether the pass mark is the middle of a scale that only the values suggest."""
        return self.pass_mark is not None and self._is_guessed_rating and self.metric.pass_mark is None

    def require_pass_mark(self) -> None:
        """Refuse to count failures where nothing says what one is."""
        if self.pass_mark is None:
            raise UnusableLensError((no_direction if self.high_fails is None else no_pass_mark)(self.metric.name))

    def require_known_pass_mark(self) -> None:
        """For a figure or a limit, refuse also a pass mark that is the middle of a guessed scale."""
        self.require_pass_mark()
        if self.is_pass_mark_assumed:
            raise UnusableLensError(guessed_rating(self.metric.name))

    def fails(self, scores: Array) -> Array:
        """Which scores are worse than the pass mark. Without one, none is."""
        if self.pass_mark is None:
            return np.zeros(np.shape(scores), bool)
        # The mean of repeats that are all at the pass mark may miss it by a rounding error.
        slack = ROUNDING * abs(self.pass_mark)
        failed: Array = scores > self.pass_mark + slack if self.high_fails else scores < self.pass_mark - slack
        return failed

    @lazy
    def failed(self) -> Array:
        """Runs by cases: which results fail."""
        return self.fails(self.raw)

    @lazy
    def label_sets(self) -> LabelSets:
        if self.lens.holdout:
            raise UnusableLensError("On the holdout, sets of labels are scored case by case. Try set_f1.")
        return LabelSets(self.snapshot, self._stored(self.snapshot.corpus.answer_metric.name))

    def check_class(self, name: str) -> None:
        """Refuse a class or label that a user named, unless a readable case has it."""
        if are_label_sets(self.snapshot):
            self.label_sets.code(name)
        else:
            self.classes.checked(name)

    @lazy
    def classes(self) -> Classes:
        outputs = tuple(output for _, output, _ in map(parse_cost, self.lens.costs) if output != ANY)
        scores = self._stored(self.snapshot.corpus.answer_metric.name)
        return Classes(self.snapshot, scores, outputs, self.lens.holdout, self.lens.threshold)
