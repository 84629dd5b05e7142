"""A lens applied to a revision: the weights and scores that the statistics take."""

from typing import TypedDict, Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.classification import CostRule, mistake_costs
from triage.analysis.estimates import estimate_runs
from triage.analysis.population import Mix, equal_group_weights, mix_weights
from triage.analysis.ranking import FULL_COVERAGE, Standings, standings
from triage.analysis.sample import ClassMetric, Quantile, Sample
from triage.errors import TriageError, UnknownNameError
from triage.log.events import Event
from triage.memo import lazy
from triage.model import HOLDOUT, Lens, View
from triage.store.database import Array
from triage.text import count
from triage.workspace.basis import Basis
from triage.workspace.classes import Classes
from triage.workspace.core import Core
from triage.workspace.rules import parse_amount, parse_cost, parse_limit, parse_target
from triage.workspace.selection import Selector
from triage.workspace.snapshot import Snapshot

PASS_MARK = 0.5


class Scope(TypedDict, total=False):
    """What every call that scores takes. Each defaults to the workspace's own: the default lens, on the draft."""

    lens: str | Lens
    revision: str
    where: str
    metric: str


class Aim:
    def __init__(self, snapshot: Snapshot, lens: Lens, where: str) -> None:
        self.snapshot, self.lens, self.where = snapshot, lens, where
        stored = snapshot.state.lenses.get(lens.name)
        own = lens == HOLDOUT or (stored is not None and replace(stored, metric=lens.metric) == lens)
        self._content = snapshot.content_then if own else snapshot.content
        self._select = Selector(snapshot, self._content, strict=False).matches
        self.target = parse_target(lens.metric, set(snapshot.corpus.metrics))
        self.metric = snapshot.corpus.metric(self.target.metric)
        natural = self.metric.lower_is_better and not self.target.kind
        self.lower_is_better = lens.direction == "lower" if lens.direction else bool(lens.costs) or natural

    @lazy
    def _reach(self) -> Array:
        """The population, before quarantine."""
        snapshot = self.snapshot
        if self.lens.holdout:
            reach = snapshot.boundary.held & snapshot.present
        else:
            inclusion = Selector(snapshot, snapshot.content_then, strict=False).matches(snapshot.state.policy.inclusion)
            reach = snapshot.diagnostic & inclusion
        if self.lens.where:
            reach &= self._matching(self.lens.where)
        if self.where:
            reach &= (
                Selector(snapshot).matches(self.where) if not self.lens.holdout else self._matching(self.where, True)
            )
        return reach

    def _matching(self, where: str, strict: bool = False) -> Array:
        if not self.lens.holdout:
            return self._select(where)
        # Reading a case must not move it into or out of a slice of the holdout.
        return Selector(self.snapshot, self.snapshot.content_unread, strict).matches(where)

    @lazy
    def population(self) -> Array:
        population: Array = self._reach if self.lens.holdout else self._reach & ~self.snapshot.quarantined
        return population

    @lazy
    def groups(self) -> Array | None:
        groups = self.snapshot.groups
        return None if groups.max(initial=-1) == len(groups) - 1 else groups

    @lazy
    def _weights_before_mix(self) -> Array:
        weights = self.population.astype(float)
        if self.lens.per_group:
            weights = equal_group_weights(self.groups, weights)
        for rule in self.lens.weights:
            where, factor = parse_amount(rule, "risk=high:10")
            weights[self._matching(where)] *= factor
        content = self.snapshot.content_unread if self.lens.holdout else self._content
        if self.lens.weight_field in content.fields:
            column = np.where(self.population, content.numbers(self.lens.weight_field), 1)
            if (column < 0).any() or np.isinf(column).any():
                raise TriageError(
                    f"The field {self.lens.weight_field} holds a negative or infinite weight. Correct it."
                )
            weights *= np.nan_to_num(column, nan=1)
        return weights

    @lazy
    def mix(self) -> Mix | None:
        if not self.lens.mix:
            return None
        rules = [parse_amount(rule, "source=mobile:70%") for rule in self.lens.mix]
        strata, shares = np.full(self.snapshot.size, -1, np.int32), [share for _, share in rules]
        for stratum, (where, _) in reversed(list(enumerate(rules))):
            strata[self._matching(where)] = stratum
        # Shares that add up to less than one leave the rest to every other case.
        strata[strata < 0] = len(rules)
        rest = 1 - sum(shares)
        return mix_weights(strata, self._weights_before_mix, np.array([*shares, rest if rest > 0.005 else 0]))

    @lazy
    def weights(self) -> Array:
        return self.mix.weights if self.mix else self._weights_before_mix

    @lazy
    def raw(self) -> Array:
        """The metric's own scores."""
        name = self.metric.name
        return self.snapshot.holdout_scores(name) if self.lens.holdout else self.snapshot.scores(name)

    @lazy
    def eligible(self) -> Array:
        """The cases that each run should have: runs by cases on the holdout, else one row for all."""
        inside: Array = (self.weights > 0)[None]
        return inside & self.snapshot.imported_unseen if self.lens.holdout else inside

    @lazy
    def stale(self) -> Array:
        """The stale cells in the population."""
        cells = self.snapshot.stale(self.metric.name)
        stale: Array = cells[(self.weights[cells % self.snapshot.size] > 0) & np.isnan(self.raw.reshape(-1)[cells])]
        return stale

    @lazy
    def classes(self) -> Classes:
        outputs = tuple(output for _, output, _ in map(parse_cost, self.lens.costs) if output != "*")
        return Classes(self.snapshot, self.raw, outputs, imported=self.lens.holdout)

    @lazy
    def sample(self) -> Sample:
        scores, target = self.raw, self.target
        statistic: Quantile | ClassMetric | None = None if target.quantile is None else Quantile(target.quantile)
        if self.lens.missing_fails and not np.isnan(scores).all():
            worst = max(1.0, np.nanmax(scores)) if self.metric.lower_is_better else min(0.0, np.nanmin(scores))
            scores = np.where(np.isnan(scores) & self.eligible, worst, scores)
            scores.reshape(-1)[self.stale] = np.nan
        if target.kind or self.lens.costs:
            classes = self.classes
            scores = np.where(classes.known, scores, np.nan)
            if target.kind:
                positive = classes.code(target.positive) if target.positive else None
                statistic = ClassMetric(target.kind, classes.truth, classes.predicted, positive)
            else:
                scores = np.where(
                    np.isnan(scores), np.nan, mistake_costs(classes.truth, classes.predicted, self._costs())
                )
        bounded = self.metric.kind == "score" and not self.lens.costs
        return Sample(scores, self.weights, self.groups, self.lower_is_better, statistic, bounded=bounded)

    def _costs(self) -> list[CostRule]:
        def code(label: str) -> int | None:
            return None if label == "*" else self.classes.code(label)

        rules = [CostRule(code(truth), code(output), cost) for truth, output, cost in map(parse_cost, self.lens.costs)]
        return [rule for rule in rules if rule.truth != -1]

    @lazy
    def failed(self) -> Array:
        """Runs by cases. Off the scale of 0 to 1, a failure is a score in the worse half of the range."""
        return self.fails(self.raw)

    @lazy
    def pass_mark(self) -> float:
        low, high = (
            np.fmin.reduce(self.raw, axis=None, initial=np.inf),
            np.fmax.reduce(self.raw, axis=None, initial=-np.inf),
        )
        return (
            PASS_MARK
            if low > high or (low >= 0 and high <= 1 and self.metric.kind == "score")
            else float(low + high) / 2
        )

    def fails(self, scores: Array) -> Array:
        worse_if_higher = self.metric.lower_is_better if self.lens.costs else self.lower_is_better
        failed: Array = scores > self.pass_mark if worse_if_higher else scores < self.pass_mark
        return failed

    @lazy
    def broken(self) -> list[list[str]]:
        """For each run, the limits that it breaks. One that it has no results for is not shown to be kept."""
        broken: list[list[str]] = [[] for _ in self.snapshot.runs]
        for rule in self.lens.limits:
            limit, counting = parse_limit(rule), parse_limit(rule).subject.lower() == "failures"
            where = " ".join(filter(None, [self.lens.where, limit.where]))
            lens = Lens(self.lens.name, "" if counting else limit.subject, where=where, holdout=self.lens.holdout)
            aim = Aim(self.snapshot, lens, self.where)
            aim._select = self._select
            if counting:
                values = [float(number) for number in (aim.failed & aim.eligible).sum(axis=1)]
                unknown = (np.isnan(aim.raw) & aim.eligible).sum(axis=1)
            for line, estimate in enumerate(estimate_runs(aim.sample)):
                value = values[line] if counting else estimate.score
                if value is None:
                    broken[line].append(f"{rule} (no results for it)")
                elif not limit.allows(value):
                    broken[line].append(f"{rule} (has {value:,.6g})")
                elif counting and not limit.allows(value + unknown[line]):
                    broken[line].append(f"{rule} ({count(int(unknown[line]), 'result')} missing)")
        return broken

    @lazy
    def covered(self) -> Array:
        covered: Array = np.array([np.count_nonzero(row) for row in self.sample.scored])
        return covered

    @lazy
    def partial(self) -> Array:
        share = self.covered / np.maximum(self.eligible.sum(axis=1), 1)
        partial: Array = (share < FULL_COVERAGE * share.max(initial=0)) | (self.covered == 0)
        return partial

    @lazy
    def ranked(self) -> Array:
        ranked: Array = ~self.partial & np.array([not limits for limits in self.broken], bool)
        return ranked

    @lazy
    def standings(self) -> Standings:
        return standings(self.sample, self.ranked)

    @lazy
    def scores(self) -> list[float | None]:
        """Each run's score, for when its interval and rank range are not needed."""
        estimates = self.standings.estimates if "standings" in vars(self) else estimate_runs(self.sample)
        return [estimate.score for estimate in estimates]

    @lazy
    def order(self) -> list[int]:
        """Lines, best first: ranked runs, then disqualified ones, then partial ones."""
        merit = [np.inf if score is None else round(-score * self.sample.direction, 12) for score in self.scores]
        names = self.snapshot.names
        return sorted(
            range(len(names)), key=lambda line: (self.partial[line], not self.ranked[line], merit[line], names[line])
        )

    @lazy
    def basis(self) -> Basis:
        return Basis(
            revision=self.snapshot.revision,
            lens=self.lens.name,
            metric="cost of mistakes"
            if self.lens.costs
            else self.metric.name
            if self.lens.metric in ("", "score")
            else self.lens.metric,
            where=self.where,
            quarantined=int(np.count_nonzero(self._reach & ~self.population)),
            rate=self.sample.is_rate,
            lower_is_better=self.lower_is_better,
        )


def lenses_of(snapshot: Snapshot) -> dict[str, Lens]:
    """A release keeps its own definitions, and can be seen through later lenses too."""
    holdout = {HOLDOUT.name: HOLDOUT} if snapshot.boundary.held.any() else {}
    return snapshot.now.lenses | snapshot.state.lenses | holdout


def aim_at(snapshot: Snapshot, lens: str | Lens = "", where: str = "", metric: str = "") -> Aim:
    if isinstance(lens, str):
        name, known = lens or snapshot.state.default_lens, lenses_of(snapshot)
        if name == HOLDOUT.name and name not in known:
            raise TriageError("There is no holdout yet. Make one with `triage split --holdout 0.2`.")
        if name not in known:
            raise UnknownNameError("lens", name, known)
        lens = known[name]
    chosen = replace(lens, metric=metric, direction="", costs=()) if metric and metric != lens.metric else lens

    def make() -> Aim:
        aim = Aim(snapshot, chosen, where.strip())
        if chosen != lens and aim.target.positive:
            aim.classes.checked(aim.target.positive)
        return aim

    return snapshot.memory.get((chosen, where.strip()), make)


def view_of(aim: Aim, queue: str, runs: tuple[str, ...], where: str = "", metric: str = "") -> View:
    """A queue on the same lens, revision and cases."""
    scope = " ".join(filter(None, [aim.where, where]))
    return View(
        queue, runs, aim.lens.name, where=scope, revision=aim.snapshot.revision, metric=metric or aim.lens.metric
    )


class Aiming(Core):
    def _aim_after(self, event: Event, metric: str = "") -> Aim:
        """The default lens as it would be if an event were recorded."""
        return aim_at(self._snapshot_after(event), metric=metric)

    def _aim(self, *runs: str, **scope: Unpack[Scope]) -> Aim:
        """Archived runs take part only when `runs` names one."""
        archived = any(run.status == "archived" and run.name in runs for run in self._state().runs.values())
        snapshot = self._snapshot(scope.get("revision") or "draft", archived=archived)
        return aim_at(snapshot, scope.get("lens", ""), scope.get("where", ""), scope.get("metric", ""))
