"""Every run on two revisions, with each change split by its source."""

from itertools import pairwise

import numpy as np

from triage.analysis.reversals import search_reversals
from triage.features.compare import swing
from triage.features.conflicts.causes import revision_causes
from triage.features.conflicts.reversals import doubt_of_turn
from triage.features.diff.hybrid_snapshot import HybridSnapshot
from triage.features.gaps import doubt_about
from triage.features.metrics import definitions_in
from triage.features.rankings import NO_SUITE, suite_scores
from triage.log.state import MAIN_METRIC
from triage.model import Lens
from triage.records.diff import Diff, DiffReversal, RunDiff, SuiteDiff
from triage.records.rankings import Suite
from triage.records.scores import ScoreContext
from triage.repository import Repository
from triage.revisions.facets import column_for_totals
from triage.revisions.snapshot import Snapshot
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.effects import places
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot, name_or_definition
from triage.store.database import Array
from triage.views import diff_text
from triage.views.cause_text import CAUSES_OF_DOUBT
from triage.views.metrics import definition_changes

ONE_SIDED = 2  # times the next run's failures
FEWEST_TO_FLAG = 3


def diff_revisions(
    repo: Repository, before: str, after: str = "draft", lens: str | Lens = "", where: str = "", metric: str = ""
) -> Diff:
    """Score every run on two revisions, and split each change by its source."""
    last = evaluate(repo, revision=after, lens=lens, where=where, metric=metric)
    metric = metric if metric not in ("", "score") else _chosen_since(repo.snapshot(before), last) or metric
    first = evaluate(repo, revision=before, lens=name_or_definition(last), where=where, metric=metric)
    return _diff(repo, first.snapshot, first, last)


def diff_since_import(repo: Repository, release: Evaluation) -> Diff:
    """A release against the original as it stood then, so that nothing imported or sealed later plays a part."""
    new = release.snapshot
    return _diff(repo, Snapshot("original", new.state.as_imported(), new.now, repo.corpora, False), None, release)


def _diff(repo: Repository, old: Snapshot, first: Evaluation | None, last: Evaluation) -> Diff:
    """Go from one revision to the other in steps (labels, scorer, quarantine, cases), scoring every run at each.

    `first` holds the figures that `old` is known by. Without it they are those of the first step.
    """
    new, where = last.snapshot, last.where
    refuse_lapsed_rules(new, last.lens)

    def step(labels: Snapshot, scorer: Snapshot, quarantine: Snapshot, cases: Snapshot) -> Evaluation:
        hybrid = HybridSnapshot((old, new), labels, scorer, quarantine, cases, repo.corpora, last.metric.name)
        return evaluate_snapshot(hybrid, last.lens, where)

    # The steps between are not kept, as each holds a matrix of scores.
    start, end = step(old, old, old, old), step(new, new, new, new)
    path = [_scores(start), _scores(step(new, old, old, old)), _scores(step(new, new, old, old))]
    decided = step(new, new, new, old)
    path += [_scores(decided), _scores(end)]
    removed = _failures_removed(start, decided)
    # Only the revisions themselves show results that were replaced.
    same_runs = first is not None and old.run_indexes == new.run_indexes
    sides = (evaluate_snapshot(old, last.lens, where), last) if same_runs else (start, end)
    first = first or start
    published = path[0] | _scores(first), path[-1] | _scores(last)
    runs = []
    for key in path[-1]:
        was, now = (scores[key] for scores in published)
        labels, scorer, quarantined, added = (_change(*pair) for pair in pairwise(scores[key] for scores in path))
        other = 0.0 if was is None or now is None else round(now - was - labels - scorer - quarantined - added, 14)
        run_index = end.snapshot.run_indexes[key]
        helped = (labels + quarantined) * end.sample.direction > 1e-12
        absent = next((side.revision for side in (old, new) if key not in side.run_indexes), "")
        parts = labels, scorer, quarantined, added, other
        final, place = (last, new.run_indexes[key]) if key in new.run_indexes else (end, run_index)
        unknown = final.errors[place], final.worst[place]
        name = end.snapshot.names[run_index]
        runs.append(RunDiff(name, was, now, *parts, helped, int(removed[run_index]), absent, *unknown))
    moved = (start.weights > 0) != (end.weights > 0)
    return Diff(
        first.context,
        last.context,
        _suites(_suite_scores(start, first), _suite_scores(end, last), _suites_of(start, end, moved)),
        runs,
        _reversals(*sides, last.context),
        int(np.count_nonzero(start.weights)),
        int(np.count_nonzero(end.weights)),
        bool(moved.any()),
        [
            *_redefinitions(old, new),
            *_one_sided(runs),
            *diff_text.absence_notes(runs),
            *diff_text.stale_notes(len(start.measurement.stale), len(end.measurement.stale)),
            *diff_text.incomplete_notes(runs, last.context),
        ],
    )


def _chosen_since(old: Snapshot, last: Evaluation) -> str:
    """The main metric, where another was chosen between the revisions. Both are then scored on the later one."""
    was, now = (side.state.definitions.get(MAIN_METRIC) for side in (old, last.snapshot))
    follows_main = last.lens.metric in ("", "score") and not (last.lens.costs or last.lens.direction)
    return last.metric.name if was != now and follows_main and last.metric.name in old.corpus.metrics else ""


def _redefinitions(old: Snapshot, new: Snapshot) -> list[str]:
    if old.state.definitions == new.state.definitions:
        return []
    return definition_changes(definitions_in(old), definitions_in(new))


def _scores(evaluation: Evaluation) -> dict[str, float | None]:
    return {key: score for key, (score, _) in places(evaluation).items()}


def _change(before: float | None, after: float | None) -> float:
    return 0.0 if before is None or after is None else after - before


def _failures_removed(start: Evaluation, decided: Evaluation) -> Array:
    removed: Array = (start.failed & (start.weights > 0) & ~(decided.failed & (decided.weights > 0))).sum(axis=1)
    return removed


def _suite_scores(hybrid: Evaluation, published: Evaluation) -> dict[str, Suite]:
    """Scores by suite: the revision's own, and the hybrid's for the runs that the revision lacks."""
    suites = {suite.suite: suite for suite in suite_scores(hybrid)}
    names = {run.name: hybrid.snapshot.names[hybrid.snapshot.run_indexes[run.key]] for run in published.snapshot.runs}
    for suite in suite_scores(published):
        if suite.suite in suites:
            suites[suite.suite].scores.update({names[run]: score for run, score in suite.scores.items()})
    return suites


def _suites_of(start: Evaluation, end: Evaluation, moved: Array) -> set[str]:
    """The suites that a case entered or left."""
    if "suite" not in start.snapshot.content.fields or "suite" not in end.snapshot.content.fields:
        return set()
    columns = [column_for_totals(evaluation.snapshot, "suite") for evaluation in (start, end)]
    old, new = (np.append(column.labels, NO_SUITE)[column.codes] for column in columns)
    moved = moved | (old != new)
    return {*old[moved & (start.weights > 0)], *new[moved & (end.weights > 0)]}


def _suites(before: dict[str, Suite], after: dict[str, Suite], touched: set[str]) -> list[SuiteDiff]:
    found = []
    for name in {**before, **after}:
        old, new = (side.get(name, Suite(name, 0, {})) for side in (before, after))
        changed = name in touched or old.cases != new.cases
        found.append(SuiteDiff(name, old.cases, new.cases, changed, old.scores, new.scores))
    return found


def _reversals(start: Evaluation, end: Evaluation, context: ScoreContext) -> list[DiffReversal]:
    found, names = [], end.snapshot.names
    for turn in search_reversals(start.sample, [], [end.sample], start.ranked & end.ranked).others:
        runs = names[turn.leader], names[turn.challenger]
        pair = turn.leader, turn.challenger
        doubts = doubt_about(start, *pair), doubt_of_turn(turn) or doubt_about(end, *pair)
        supported = not doubts[1]
        cause, evidence = CAUSES_OF_DOUBT.get(doubts[1], "noise"), ""
        if supported:
            reason = revision_causes(end, start, runs, *swing(end, start, runs))[0]
            cause, evidence = reason.cause, reason.evidence
        sentence = diff_text.reversal_sentence((start.context, context), runs, turn, doubts, evidence)
        found.append(DiffReversal(runs, turn.base_gap, turn.gap, turn.p, supported, cause, sentence))
    return found


def _one_sided(runs: list[RunDiff]) -> list[str]:
    if len(runs) < 2:
        return []
    most, *others = sorted(runs, key=lambda run: -run.failures_removed)
    if most.failures_removed < max(FEWEST_TO_FLAG, ONE_SIDED * others[0].failures_removed):
        return []
    return [diff_text.one_sided_note(most, others[0])]
