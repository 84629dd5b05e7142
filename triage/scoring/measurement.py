"""A lens's statistic applied to a revision's results: the sample for the analyses, and what it lacks."""

import numpy as np
from msgspec.structs import replace

from triage.analysis.formula import PredictionFormula
from triage.analysis.sample import Sample
from triage.errors import UnknownNameError
from triage.memo import lazy
from triage.scoring.added_cases import AddedCases
from triage.scoring.lens_rules import UnusableLensError
from triage.scoring.metrics import CaseScores
from triage.scoring.statistics import parse_target, statistic_names
from triage.scoring.statistics.of_classes import COSTS
from triage.scoring.statistics.statistic import Measured, Target
from triage.scoring.unknowns import Unknowns, joined
from triage.scoring.weights import CaseWeights
from triage.store.attempts import Attempts
from triage.store.database import Array
from triage.store.rescoring import Cells
from triage.views.metrics import no_direction


class Measurement:
    """The weights, the stored scores and the statistic of one lens, put together.

    `instead` has scores to take in place of the revision's.
    """

    def __init__(self, case_weights: CaseWeights, instead: Cells | None = None) -> None:
        snapshot, lens, corpus = case_weights.snapshot, case_weights.lens, case_weights.snapshot.corpus
        self.snapshot, self.lens, self.case_weights = snapshot, lens, case_weights
        self.target = Target(COSTS) if lens.costs else parse_target(lens.metric, corpus.metrics)
        try:
            self.metric = corpus.metric(self.target.metric)
        except UnknownNameError:
            if needed := self.target.statistic.metric:
                problem = f"{lens.metric} needs each result's {needed}, or its output and reference. Import them too."
                raise UnusableLensError(problem) from None
            raise UnknownNameError("metric", self.target.metric, [*corpus.metrics, *statistic_names()]) from None
        own = self.target.statistic.better
        better = lens.direction or own
        self.lower_is_better = better == "lower" if better else self.metric.lower_is_better
        # A statistic with a direction of its own says nothing about the scores beneath it.
        high_fails = self.metric.lower_is_better if own else self.lower_is_better
        is_unknown = self.metric.direction_unknown and (bool(own) or not lens.direction)
        self.direction_unknown = self.metric.direction_unknown and not better
        self.case_scores = CaseScores(snapshot, lens, self.metric, None if is_unknown else high_fails, instead)
        self._added = AddedCases(snapshot)

    def require_direction(self) -> None:
        if self.direction_unknown:
            raise UnusableLensError(no_direction(self.metric.name))

    @lazy
    def _measured(self) -> Measured:
        return self.target.statistic.measure(self.case_scores, self.target)

    @property
    def note(self) -> str:
        """What the metric's name leaves open, such as which class it scores."""
        threshold = f"threshold {self.lens.threshold}" if self.lens.threshold else ""
        return ", ".join(filter(None, [self._measured.note, threshold]))

    def _sample_of(self, measured: Measured) -> Sample:
        weights, groups = self.case_weights.weights, self.case_weights.groups
        weights = weights if measured.sizes is None else weights * measured.sizes
        return Sample(
            measured.scores, weights, groups, self.lower_is_better, measured.formula, measured.rate, measured.scale
        )

    @lazy
    def _known(self) -> Sample:
        """The sample of the results that have a score."""
        return self._sample_of(self._measured)

    @lazy
    def sample(self) -> Sample:
        # A metric that nothing has scored has no bad end.
        if not self.lens.missing_fails or np.isnan(self.case_scores.raw).all():
            return self._known
        self.require_direction()
        runs = range(self._known.runs)
        if self._measured.unanswered:
            # The commonest answer among repeats counts, so a case is unanswered when most of its attempts are.
            unanswered = np.array([self.unknowns.shares(run) >= 0.5 for run in runs])
            sample = self._sample_of(self._measured.unanswered(unanswered))
        else:
            sample = joined([self.unknowns.filled(run, self.lower_is_better) for run in runs], self._known)
        sample.scores.reshape(-1)[self.stale] = np.nan  # not the run's fault, so it stays out
        return sample

    @lazy
    def stale(self) -> Array:
        """The stale cells in the population."""
        cells = self.snapshot.stale(self.metric.name)
        counted = self.case_weights.weights[cells % self.snapshot.size] > 0
        stale: Array = cells[counted & np.isnan(self.case_scores.raw.reshape(-1)[cells])]
        return stale

    def stale_of(self, run_index: int) -> Array:
        """Marks the cases on which a run's result is stale."""
        runs, rows = np.divmod(self.stale, self.snapshot.size)
        marks = np.zeros(self.snapshot.size, bool)
        marks[rows[runs == run_index]] = True
        return marks

    @lazy
    def unknowns(self) -> Unknowns:
        corpus, measured, due = self.snapshot.corpus, self._measured, self.case_weights.eligible
        attempts = self.snapshot.attempts(self.metric.name)
        if measured.applies is not None:
            due = due & measured.applies
        if self.metric != corpus.main_metric and not self.lens.missing_fails:
            # Another metric may apply to only some of the cases.
            applies = np.asarray(~np.isnan(self.case_scores.raw).all(axis=0))
            applies[np.append(self.stale, attempts.cells[attempts.errors > 0]) % self.snapshot.size] = True
            due = due & applies
        return Unknowns(self._known, due, self._as_measured(attempts), measured.ends, measured.refill)

    def _as_measured(self, attempts: Attempts) -> Attempts:
        """Attempts whose errors are summed in the statistic's terms, where a case's value is a cost or a loss."""
        if self._measured.scores is self.case_scores.raw and not self.case_scores.is_thresholded:
            return attempts
        values = np.nan_to_num(self._measured.scores[np.divmod(attempts.cells, self.snapshot.size)])
        return replace(attempts, error_total=values * attempts.scored_errors)

    def open_ended(self, high: bool) -> bool:
        """Whether a value could lie any way beyond those seen at one end, as a latency or a loss can above."""
        return self._measured.open_ended if high else self._measured.open_below

    def at_end(self, run_index: int, high: bool) -> Sample:
        """One run, with its unknown results at the high or the low end of the scale."""
        bad = high == self.lower_is_better
        if self.lens.missing_fails and not bad:  # the lens has settled all but the stale results
            stale = self.stale_of(run_index)
            one, best = self.sample.take(runs=np.array([run_index])), self.unknowns.filled(run_index, high)
            one.scores[0, stale] = best.scores[0, stale]
            if isinstance(one.statistic, PredictionFormula):
                one.statistic.settle(stale, high)
            return one
        # This holds for a measure too: a crash is quick and cheap, and says nothing of what an answer would take.
        return self.unknowns.filled(run_index, high, errors_too=bad)

    def shares_at_end(self, run_index: int, high: bool) -> Array:
        """For each case, the share of a run's attempts that could lie at one end. Errors go only to the bad one."""
        return self.unknowns.shares(run_index, errors_too=high == self.lower_is_better)

    def at_worst(self, run_index: int) -> Sample:
        return self.at_end(run_index, self.lower_is_better)

    def added_after(self, run_index: int) -> Array:
        """Marks the cases that a run lacks because they came later."""
        lacks: Array = self.unknowns.due[run_index] & ~self.sample.scored[run_index]
        return lacks & self._added.after(run_index) if lacks.any() else lacks

    def at_worst_when_run(self, run_index: int) -> Sample:
        """`at_worst`, without the cases that came later."""
        one = self.at_worst(run_index)
        one.scores[0, self.added_after(run_index)] = np.nan
        return one

    def at_best(self, run_index: int) -> Sample:
        return self.at_end(run_index, not self.lower_is_better)
