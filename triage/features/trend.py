"""The newest run of a series: how it stands to its baseline, and when the series last got worse."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Unpack

import numpy as np

from triage.analysis.pairs import gap_moments, gaps_from
from triage.analysis.ranking import holm
from triage.analysis.sample import ALPHA
from triage.features.gaps import Verdict, caveat_sentences, gap_sentences, leader_of, verdict_on
from triage.features.run_order import baseline_and_run, newest_of_series
from triage.features.slice_gaps import SliceGaps
from triage.log.run_order import series_of
from triage.records.report import Drop, Trend
from triage.records.scores import Scope
from triage.repository import Repository
from triage.scoring.evaluation import Evaluation, distinct_scores, evaluate, evaluate_snapshot, if_usable
from triage.views import report_text

RUNS_LISTED = 8
RUNS_SEARCHED = 30
MOST_METRICS = 8
LEAST_CHANGE = 0.1  # of a measure: hundreds of cases make even the usual swings of latency significant

Step = tuple[int, int]  # a run's index, and that of an earlier run


def trend_of(repo: Repository, **scope: Unpack[Scope]) -> Trend | None:
    """None for rival models."""
    if newest_of_series(evaluate(repo, **scope).snapshot) is None:
        return None
    baseline, run = baseline_and_run(repo, revision=scope.get("revision", "draft"))
    evaluation = evaluate(repo, baseline, run, **scope)
    snapshot = evaluation.snapshot
    newest = snapshot.run_index(run), snapshot.run_index(baseline)
    series, steps = _series_of(evaluation, newest[0]), _steps(evaluation, newest)
    others = list(_other_metrics(evaluation))
    drops = _of_main_metric(evaluation, steps, newest)
    for other in others:
        lasting = (step for step in _drops(other, steps, len(others)) if _lasts(other, newest[0], step))
        if step := next(lasting, None):
            drops.append(_described(other, step, newest[0]))
    verdict = verdict_on(evaluation, *newest)
    recent = [snapshot.names[run_index] for run_index in dict.fromkeys([*series[:RUNS_LISTED], newest[1]])]
    return Trend(run, baseline, _in_words(evaluation, verdict), recent, drops)


def lasting_drop(evaluation: Evaluation, run: int, baseline: int) -> str:
    """A sentence on the latest drop before a run that it has not made up, if there is one."""
    if evaluation.measurement.direction_unknown or evaluation.lens.holdout:
        return ""
    names = evaluation.snapshot.names
    for after, before in _drops(evaluation, _steps(evaluation, (run, baseline)), 1):
        if after != run and _lasts(evaluation, run, (after, before)):
            return report_text.still_worse(names[run], names[before], names[after])
    return ""


def _series_of(evaluation: Evaluation, run: int) -> list[int]:
    """Newest first."""
    snapshot = evaluation.snapshot
    return [snapshot.run_indexes[key] for key in reversed(series_of(snapshot.state, snapshot.runs[run].key))]


def _steps(evaluation: Evaluation, newest: Step) -> list[Step]:
    """Newest first. The last two find a decline that no single step shows."""
    series = _series_of(evaluation, newest[0])
    searched = series[series.index(newest[0]) :][:RUNS_SEARCHED]
    steps = dict.fromkeys([*pairwise(searched), newest, (newest[0], searched[-1])])
    return [(after, before) for after, before in steps if after != before]


def _other_metrics(evaluation: Evaluation) -> Iterator[Evaluation]:
    snapshot, own = evaluation.snapshot, evaluation.metric.name
    measures = [one.name for one in snapshot.corpus.metrics.values() if one.kind == "measure" and one.name != own]
    for name in [*measures, *distinct_scores(snapshot, own)][:MOST_METRICS]:
        if found := if_usable(partial(evaluate_snapshot, snapshot, evaluation.lens, evaluation.where, name)):
            yield found


def _of_main_metric(evaluation: Evaluation, steps: list[Step], newest: Step) -> list[Drop]:
    """The latest drop, and the latest that has not been made up; but not the newest run's, which has been told."""
    if evaluation.measurement.direction_unknown:
        return []
    drops = _drops(evaluation, steps, 1)
    lasting = [step for step in drops if _lasts(evaluation, newest[0], step)]
    chosen = dict.fromkeys([*drops[:1], *lasting[:1]])
    return [_described(evaluation, step, newest[0]) for step in chosen if step != newest]


def _drops(evaluation: Evaluation, steps: list[Step], metrics: int) -> list[Step]:
    """The steps that went the wrong way, beyond chance among all the steps of so many metrics."""
    sample, (after, before) = evaluation.sample, np.array(steps).T
    gaps = gaps_from(sample, after, before, gap_moments(sample, after, before))
    is_drop = (gaps.gap * sample.direction < 0) & (holm(gaps.p) * metrics <= ALPHA)
    return [steps[place] for place in np.flatnonzero(is_drop) if _matters(evaluation, gaps.gap[place], before[place])]


def _matters(evaluation: Evaluation, gap: float | None, before: int) -> bool:
    least = LEAST_CHANGE * abs(evaluation.scores[before] or 0) if evaluation.metric.kind == "measure" else 0
    return abs(gap or 0) >= least


def _lasts(evaluation: Evaluation, newest: int, step: Step) -> bool:
    gap = verdict_on(evaluation, newest, step[1]).shared
    return leader_of(evaluation, (newest, step[1]), gap) == step[1] and _matters(evaluation, gap.gap, step[1])


def _described(evaluation: Evaluation, step: Step, newest: int) -> Drop:
    names, scores, context = evaluation.snapshot.names, evaluation.scores, evaluation.context
    (after, before), verdict = step, verdict_on(evaluation, *step)
    since = ""
    if after != newest:
        now = verdict_on(evaluation, newest, before)
        since = report_text.since_then(context, names[newest], names[before], now.gap.gap, now.doubt)
    return Drop(
        metric=context.metric,
        run=names[after],
        baseline=names[before],
        gap=verdict.gap.gap or 0,
        lasting=_lasts(evaluation, newest, step),
        sentence=f"{report_text.moved(context, scores[before], scores[after])} {_in_words(evaluation, verdict)}",
        worse_slice=SliceGaps(evaluation, verdict).worse(after),
        since_then=since,
    )


def _in_words(evaluation: Evaluation, verdict: Verdict) -> str:
    return " ".join([*gap_sentences(evaluation, verdict), *caveat_sentences(evaluation, verdict.runs)])
