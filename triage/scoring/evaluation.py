"""A lens applied to a revision: who is ranked, and in what order."""

from collections.abc import Callable
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.estimates import run_scores
from triage.analysis.pairs import Gaps, gap_moments, gaps_from
from triage.analysis.ranking import FULL_COVERAGE, Standings, standings
from triage.analysis.sample import ROUNDING, Sample
from triage.errors import TriageError, UnknownNameError
from triage.filter_syntax import both
from triage.log.events import Event
from triage.memo import lazy
from triage.model import HOLDOUT, Lens, View
from triage.records.scores import Scope, ScoreContext
from triage.repository import Repository
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.classes import Classes
from triage.scoring.concealment import refuse_singling_out
from triage.scoring.lens_limits import breaches
from triage.scoring.lens_rules import UnusableLensError
from triage.scoring.measurement import Measurement
from triage.scoring.one_sided_grades import OneSidedGrades
from triage.scoring.unknowns import Unknowns, joined
from triage.scoring.weights import CaseWeights
from triage.store.database import Array
from triage.views import hints


class Evaluation:
    """The standings under one lens. `chosen` marks the cases to weigh in place of those that the lens counts.

    It has three parts: `case_weights` (which cases count, and how much), `case_scores` (the stored results, and which
    of them fail) and `measurement` (the statistic over both). The properties are the most used things in them.
    """

    def __init__(self, snapshot: Snapshot, lens: Lens, where: str, chosen: Array | None = None) -> None:
        self.snapshot, self.lens, self.where = snapshot, lens, where
        self.case_weights = CaseWeights(snapshot, lens, where, chosen=chosen)
        self.measurement = Measurement(self.case_weights)
        self.case_scores = self.measurement.case_scores
        self.content = self.case_weights.content
        self.metric, self.lower_is_better = self.measurement.metric, self.measurement.lower_is_better

    @property
    def population(self) -> Array:
        return self.case_weights.population

    @property
    def weights(self) -> Array:
        return self.case_weights.weights

    @property
    def raw(self) -> Array:
        return self.case_scores.raw

    @property
    def failed(self) -> Array:
        return self.case_scores.failed

    def fails(self, scores: Array) -> Array:
        return self.case_scores.fails(scores)

    @property
    def classes(self) -> Classes:
        return self.case_scores.classes

    @property
    def sample(self) -> Sample:
        return self.measurement.sample

    @property
    def unknowns(self) -> Unknowns:
        return self.measurement.unknowns

    @lazy
    def breaches(self) -> list[dict[str, str]]:
        """For each run, the limits that it breaks, each with how."""
        by_limit = {rule: breaches(self.measurement, rule) for rule in self.lens.limits}
        return [
            {rule: found[run_index] for rule, found in by_limit.items() if found[run_index]}
            for run_index in range(len(self.snapshot.runs))
        ]

    @lazy
    def broken(self) -> list[list[str]]:
        """For each run, how it breaks limits."""
        return [list(breaches.values()) for breaches in self.breaches]

    @lazy
    def covered(self) -> Array:
        covered: Array = np.array([np.count_nonzero(row) for row in self.sample.scored], int)
        return covered

    @lazy
    def coverage(self) -> Array:
        """For each run, the share of the lens's weight that has a score, counted in attempts."""
        unknowns, coverage = self.unknowns, (self.covered > 0).astype(float)
        for run_index in np.flatnonzero(unknowns.lacking & (self.covered > 0)).tolist():
            unknown = self.measurement.stale_of(run_index) if self.lens.missing_fails else unknowns.shares(run_index)
            coverage[run_index] -= unknowns.share_of_weight(run_index, unknown)
        return coverage

    @lazy
    def partial(self) -> Array:
        least = FULL_COVERAGE * self.coverage.max(initial=0) - ROUNDING
        partial: Array = (self.coverage < least) | (self.covered == 0)
        return partial

    @lazy
    def errors(self) -> list[int]:
        """For each run, its attempts that ended in an error."""
        lacking = self.unknowns.lacking
        return [
            int(self.unknowns.errors(run_index).sum()) if lacking[run_index] else 0 for run_index in range(len(lacking))
        ]

    @lazy
    def worst(self) -> list[float | None]:
        """Each run's score with its unknown results at the bad end; None for one that gave this metric no try."""
        if self.measurement.direction_unknown:  # so neither end is the bad one
            return [None if lacks else score for score, lacks in zip(self.scores, self.unknowns.lacking, strict=True)]
        tried = [score is not None or errors > 0 for score, errors in zip(self.scores, self.errors, strict=True)]
        return [
            run_scores(self.measurement.at_worst(run_index))[0]
            if tried[run_index] and self.unknowns.lacking[run_index]
            else score
            for run_index, score in enumerate(self.scores)
        ]

    @lazy
    def ranked(self) -> Array:
        ranked: Array = ~self.partial & np.array([not limits for limits in self.broken], bool)
        return ranked & (len(ranked) == 1 or not self.measurement.direction_unknown)

    @lazy
    def standings(self) -> Standings:
        ranked = self.ranked
        if self.lens.holdout:  # runs that came after different exposures have different cases
            ranked = ranked & (self.covered >= FULL_COVERAGE * self.covered.max(initial=0))
        return standings(self.sample, ranked, self._retest)

    @lazy
    def one_sided_grades(self) -> OneSidedGrades:
        return OneSidedGrades(self.measurement)

    def _retest(self, gaps: Gaps, leaders: Array, others: Array) -> Array:
        p = self.p_at_worst(gaps, leaders, others), self.one_sided_grades.p_without(gaps, leaders, others)
        return np.asarray(np.maximum(*p))

    def p_at_worst(self, gaps: Gaps, leaders: Array, others: Array) -> Array:
        """For some leads, the p-value once the leader's unknown results count as failures; 1 where none is left."""
        p = np.zeros(len(leaders))
        shaky = np.flatnonzero(self.unknowns.lacking[leaders] & ~self._too_wide_to_vanish(gaps, leaders, others))
        if len(shaky):
            worst = _gaps_at_worst(self, leaders[shaky], others[shaky])
            p[shaky] = np.where(worst.gap * self.sample.direction > 0, np.nan_to_num(worst.p, nan=1), 1)
        return p

    def _too_wide_to_vanish(self, gaps: Gaps, leaders: Array, others: Array) -> Array:
        """Leads that need no second test: many margins wide, after all that the leader's unknowns could cost."""
        if not (self.sample.exact and self.sample.is_rate) or self.lens.holdout or not self.unknowns.lacking.any():
            return np.zeros(len(leaders), bool)
        scores, worst = (np.array(values, float)[leaders] for values in (self.scores, self.worst))
        at_stake = (1 - self.coverage[leaders] + np.abs(scores - worst)) / self.coverage[others]
        lead, width = np.abs(gaps.gap[leaders, others]), (gaps.high - gaps.low)[leaders, others]
        # They narrow the lead, and add under 3 * sqrt(at_stake * share) to its standard error, where `share` is the
        # heaviest group's. Two widths are eight standard errors. With heavy groups, thrice the stake is allowed for.
        noise = 8 * 3 * np.sqrt(at_stake * self.sample.heaviest_shares[others])
        wide: Array = lead - np.minimum((1 + lead) * at_stake + noise, 3 * at_stake) > 2 * width
        return wide

    @lazy
    def scores(self) -> list[float | None]:
        """Each run's score, for when its interval and rank range are not needed."""
        return run_scores(self.sample)

    @lazy
    def order(self) -> list[int]:
        """The runs' indexes, best first: ranked runs, then disqualified ones, then partial ones."""
        merit = [np.inf if score is None else round(-score * self.sample.direction, 12) for score in self.worst]
        names = self.snapshot.names
        if self.measurement.direction_unknown:
            return sorted(range(len(names)), key=names.__getitem__)
        return sorted(
            range(len(names)),
            key=lambda run_index: (
                self.partial[run_index],
                not self.ranked[run_index],
                merit[run_index],
                names[run_index],
            ),
        )

    @lazy
    def context(self) -> ScoreContext:
        named = self.metric.name if self.lens.metric in ("", "score") else self.lens.metric
        return ScoreContext(
            revision=self.snapshot.revision,
            lens=self.lens.name,
            metric="cost of mistakes" if self.lens.costs else named,
            where=self.where,
            quarantined=self.case_weights.quarantined,
            rate=self.sample.is_rate,
            lower_is_better=self.lower_is_better,
            note=self.measurement.note,
            direction_unknown=self.measurement.direction_unknown,
            pass_mark=self.case_scores.pass_mark,
        )


def _gaps_at_worst(evaluation: Evaluation, leaders: Array, others: Array) -> Gaps:
    """The gap of each pair on the second run's cases, with the first run's unknown results at the bad end."""
    (lowered, first), (kept, second) = (
        np.unique(run_indexes, return_inverse=True) for run_indexes in (leaders, others)
    )
    at_worst = map(evaluation.measurement.at_worst_when_run, lowered.tolist())
    pairs = joined([*at_worst, evaluation.sample.take(runs=kept)], evaluation.sample)
    second = second + len(lowered)
    return gaps_from(pairs, first, second, gap_moments(pairs, first, second))


def lenses_in(snapshot: Snapshot) -> dict[str, Lens]:
    """The lenses that a revision can be ranked by. A release keeps its own definitions, and gains later lenses."""
    holdout = {HOLDOUT.name: HOLDOUT} if snapshot.boundary.held.any() else {}
    return snapshot.now.lenses | snapshot.state.lenses | holdout


def lens_named(snapshot: Snapshot, name: str) -> Lens:
    """A lens by name, or the default lens where the name is empty."""
    name, known = name or snapshot.state.default_lens, lenses_in(snapshot)
    if name == HOLDOUT.name and name not in known:
        raise TriageError(f"There is no holdout yet. {hints.MAKE_HOLDOUT}")
    if name not in known:
        raise UnknownNameError("lens", name, known)
    return known[name]


def evaluate_snapshot(snapshot: Snapshot, lens: str | Lens = "", where: str = "", metric: str = "") -> Evaluation:
    lens = lens_named(snapshot, lens) if isinstance(lens, str) else lens
    chosen = _with_metric(lens, metric)

    def make() -> Evaluation:
        evaluation = Evaluation(snapshot, chosen, where.strip())
        if chosen.holdout:
            Selector(snapshot, evaluation.content).refuse_sealed(where)
        refuse_singling_out(evaluation.measurement)
        if chosen != lens and evaluation.measurement.target.positive:
            evaluation.case_scores.check_class(evaluation.measurement.target.positive)
        return evaluation

    return snapshot.memory.get((chosen, where.strip()), make)


def if_usable(make: Callable[[], Evaluation]) -> Evaluation | None:
    """An evaluation, or None if its lens cannot score the revision, as when its metric has gone."""
    try:
        evaluation = make()
        refuse_lapsed_rules(evaluation.snapshot, evaluation.lens)
        evaluation.measurement.require_direction()
        _ = evaluation.ranked  # an evaluation is lazy, and would fail later
    except (UnknownNameError, UnusableLensError):
        return None
    return evaluation


def distinct_scores(snapshot: Snapshot, first: str) -> list[str]:
    """The other scores with a direction, without copies: a harness's headline is also stored as `score`."""
    results, names = snapshot.corpus.results, [first]
    scores = (metric for metric in snapshot.corpus.metrics.values() if metric.kind == "score")
    for name in (metric.name for metric in scores if not metric.direction_unknown):
        if name != first and not any(
            np.array_equal(results.scores(name), results.scores(kept), equal_nan=True) for kept in names
        ):
            names.append(name)
    return names[1:]


def name_or_definition(evaluation: Evaluation) -> str | Lens:
    """The lens's name where the workspace has it under that name, or else the lens itself."""
    lens = evaluation.lens
    stored = lenses_in(evaluation.snapshot).get(lens.name)
    return lens.name if stored and _with_metric(stored, lens.metric) == lens else lens


def _with_metric(lens: Lens, metric: str) -> Lens:
    return replace(lens, metric=metric, direction="", costs=()) if metric and metric != lens.metric else lens


def view_of(evaluation: Evaluation, queue: str, runs: tuple[str, ...], where: str = "", metric: str = "") -> View:
    """A queue on the same lens, revision and cases."""
    where, metric = both(evaluation.where, where), metric or evaluation.lens.metric
    return View(
        queue, runs, name_or_definition(evaluation), where=where, revision=evaluation.snapshot.revision, metric=metric
    )


def evaluate_after(repo: Repository, event: Event, metric: str = "") -> Evaluation:
    """The default lens as it would be if an event were recorded."""
    return evaluate_snapshot(repo.preview(event), metric=metric)


def evaluate(repo: Repository, *runs: str, **scope: Unpack[Scope]) -> Evaluation:
    """Apply a lens and a filter to a revision. Archived runs take part only when `runs` names one."""
    archived = any(run.status == "archived" and run.name in runs for run in repo.state().runs.values())
    snapshot = repo.snapshot(scope.get("revision") or "draft", archived=archived)
    return evaluate_snapshot(snapshot, scope.get("lens", ""), scope.get("where", ""), scope.get("metric", ""))
