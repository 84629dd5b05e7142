"""What an audit has found so far."""

from math import ceil, floor, log10
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.audit.agreement import correlation
from triage.analysis.audit.estimates import Figures, estimate
from triage.analysis.audit.settling import growth_to_settle, p_values
from triage.analysis.sample import ALPHA, known, ratio
from triage.arrays import difference, unique
from triage.errors import TriageError
from triage.features.audit import judges
from triage.features.audit.draw import Draw, audit_named, comparable, draw_of
from triage.features.audit.frozen import thawed
from triage.features.audit.pools import pool_of
from triage.log.events import AuditStarted
from triage.records.audit import Audit, AuditedGap, AuditedRun
from triage.records.scores import Scope, ScoreContext, fields_of
from triage.repository import Repository
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array
from triage.views import audit_text


def read_audit(repo: Repository, **scope: Unpack[Scope]) -> Audit:
    """A metric's audit, or the latest."""
    return require_audit(_evaluation_of_audit(repo, scope), in_full=True)


def audit_context(repo: Repository, **scope: Unpack[Scope]) -> ScoreContext:
    return _evaluation_of_audit(repo, scope).context


def _evaluation_of_audit(repo: Repository, scope: Scope) -> Evaluation:
    """By default an audit is seen through the lens that it was drawn by."""
    snapshot = repo.snapshot(scope.get("revision") or "draft")
    audit = audit_named(snapshot, scope.get("metric", ""))
    lens = scope.get("lens") or (audit.lens if audit.lens in snapshot.state.lenses else "")
    return evaluate(repo, **scope | Scope(lens=lens, metric=audit.metric))


def require_audit(evaluation: Evaluation, in_full: bool = False) -> Audit:
    """The audit of an evaluation's metric. `in_full` adds where the judge errs, and how other metrics do."""
    audit = audit_named(evaluation.snapshot, evaluation.metric.name)
    if found := audit_of(evaluation, in_full):
        return found
    raise TriageError(audit_text.out_of_reach(audit.metric, evaluation.context, evaluation.snapshot.is_release))


def audit_of(evaluation: Evaluation, in_full: bool = False) -> Audit | None:
    """The audit of an evaluation's metric; None if there is none, or its sample cannot speak for the evaluation."""
    snapshot, lens = evaluation.snapshot, evaluation.lens
    audit = snapshot.state.audits.get(evaluation.metric.name)
    if not audit or not is_plain_mean(evaluation):
        return None
    if snapshot.is_release:
        return thawed(evaluation, audit)
    key = "audit", lens, evaluation.where, in_full
    return snapshot.memory.get(key, lambda: _estimated(evaluation, audit, in_full))


def is_plain_mean(evaluation: Evaluation) -> bool:
    """Whether a score is the mean of the outputs' own, as the mean of their grades would be."""
    lens = evaluation.lens
    return evaluation.context.metric == evaluation.metric.name and not (lens.holdout or lens.threshold)


def _estimated(evaluation: Evaluation, audit: AuditStarted, in_full: bool) -> Audit | None:
    draw = draw_of(evaluation.snapshot, audit)
    population = draw.population
    if ((evaluation.weights > 0) & population.readable & (population.rates == 0)).any() or not len(draw.ids):
        return None
    first, second = np.triu_indices(draw.shape[0], 1)
    if draw.counted.any():
        scores, gaps = estimate(pool_of(draw, evaluation), first, second)
    else:
        scores, gaps = _unknown(draw.shape[0]), _unknown(len(first))
    judged, p = judges.judged_means(draw, evaluation, audit.metric), p_values(gaps)
    names = [draw.snapshot.names[run_index] for run_index in draw.run_indexes]
    merit = judged if np.isnan(scores.value).all() else scores.value
    order = np.argsort(-merit * evaluation.sample.direction, kind="stable")
    places, more = np.argsort(order), _more_grades(draw, first, second, gaps)

    def gap(pair: int) -> AuditedGap:
        a, b = sorted((first[pair], second[pair]), key=places.__getitem__)
        sign, is_settled = (1 if a == first[pair] else -1), bool(p[pair] <= ALPHA)
        low, high = (known(sign * end[pair]) for end in (gaps.low, gaps.high)[::sign])
        needed = 0 if is_settled else more[pair]
        size = known(np.round(sign * gaps.value[pair], 14))  # so that a tie is no lead
        figures = size, low, high, is_settled, known(judged[a] - judged[b])
        return AuditedGap((names[a], names[b]), *figures, float(p[pair]), int(gaps.cases[pair]), needed)

    def run(line: int) -> AuditedRun:
        figures = (known(column[line]) for column in (judged, scores.value, scores.low, scores.high))
        return AuditedRun(names[line], next(figures), next(figures), next(figures), next(figures))

    outputs = judges.graded_outputs(draw, evaluation)
    found = Audit(
        **fields_of(evaluation.context),
        seed=audit.seed,
        grades=len(outputs),
        runs=[run(line) for line in order.tolist()],
        gaps=[gap(pair) for pair in np.lexsort(np.sort([places[first], places[second]], axis=0)[::-1]).tolist()],
    )
    found = _with_progress(_with_agreement(found, draw, evaluation, outputs), draw, outputs)
    if not in_full or not len(outputs):
        return found
    metrics = judges.score_judges(draw, evaluation, (first, second), gaps, p <= ALPHA)
    own = next(one for one in metrics if one.metric == audit.metric)
    better = (one for one in metrics[: metrics.index(own)] if one.reversed < own.reversed or one.closer)
    proposed = next((one.metric for one in better), None)
    return replace(found, biases=judges.find_biases(draw, evaluation), metrics=metrics, proposed=proposed)


def _unknown(size: int) -> Figures:
    return Figures(*np.full((len(Figures._fields), size), np.nan))._replace(cases=np.zeros(size))


def _with_agreement(found: Audit, draw: Draw, evaluation: Evaluation, outputs: Array) -> Audit:
    scores = draw.scores_of(draw.audit.metric)
    if not len(outputs := outputs[~np.isnan(scores[outputs])]):
        return found
    table = judges.verdicts_of(draw, evaluation, draw.audit.metric, scores, outputs)
    definition, judged, grades = evaluation.case_scores.definition, scores[outputs], draw.grades[outputs]
    return replace(
        found,
        verdicts=table,
        agreement=table.agreement if table else None,
        kappa=judges.kappa_of(table),
        correlation=correlation(judged, grades),
        offset=float(np.mean(judged - grades)),
        on_scale=not np.isin(np.append(judged, grades), np.array([definition.low, definition.high], float)).all(),
    )


def _with_progress(found: Audit, draw: Draw, outputs: Array) -> Audit:
    places = {run.run: place for place, run in enumerate(found.runs)}
    neighbours = [gap for gap in found.gaps if places[gap.runs[1]] == places[gap.runs[0]] + 1]
    needed = [gap.more_grades for gap in neighbours]
    graded, borrowed = ~np.isnan(draw.grades), int(np.count_nonzero(draw.is_borrowed[outputs]))
    unread = draw.late & (draw.waiting.any(axis=0)) & (draw.counted[:, draw.late].any(axis=0).sum() < 2)
    return replace(
        found,
        settled=bool(neighbours) and all(gap.settled for gap in neighbours),
        more_grades=None if None in needed or not needed else max(number or 0 for number in needed),
        complete=draw.is_whole and bool(graded.all()),
        uncounted=len(difference(draw.ids[graded], draw.ids[draw.is_counted])),
        borrowed=borrowed,
        borrowed_from=comparable(draw.snapshot, draw.audit.metric, draw.audit.also) if borrowed else [],
        put_off=float(unread.mean()),
    )


def _more_grades(draw: Draw, first: Array, second: Array, gaps: Figures) -> list[int | None]:
    """For each pair, about how many more grades from the queue would settle it."""
    early = ~draw.late
    done = np.count_nonzero(draw.counted & early, axis=1)
    done = np.minimum(done[first], done[second])
    pooled = max(int(np.count_nonzero(early)), 1)
    everything = pooled * len(draw.population.rows) / len(draw.rows)
    growth = growth_to_settle(gaps, done / pooled, ratio(everything, done, otherwise=1.0))
    more = (growth - 1) * done * len(unique(draw.ids[early[draw.columns]])) / pooled
    return [_about(number) if number > 0 else None for number in more.tolist()]


def _about(number: float) -> int:
    """Rounded up to two digits at most, and to a multiple of 5."""
    step = max(5, 10 ** (floor(log10(max(number, 1))) - 1))
    return int(ceil(number / step) * step)
