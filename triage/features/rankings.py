"""Leaderboards, and a run's worst slices."""

from typing import Unpack

import numpy as np
from msgspec.structs import asdict

from triage.analysis.estimates import estimate_runs, run_scores
from triage.analysis.slices import Facet, ScoreOnSlice, scores_by_slice
from triage.arrays import unique
from triage.errors import TriageError
from triage.features.audit.uses import audited_scores
from triage.features.run_order import newest_of_series
from triage.features.weak_topics import weak_topics
from triage.filter_syntax import parse
from triage.records.rankings import Ranking, RunSlices, SliceScore, Standing, Suite
from triage.records.scores import Chosen, Scope, fields_of
from triage.repository import Repository
from triage.revisions.facets import column_for_totals, facets_of, filter_for
from triage.revisions.filters import Selector
from triage.scoring.applicability import filters_in, refuse_lapsed_rules
from triage.scoring.evaluation import Evaluation, evaluate
from triage.scoring.harness_figures import differences
from triage.scoring.statistics.of_values import MEAN
from triage.views import audit_text, hints

NO_SUITE = "(none)"
MOST_SUITES = 20
FEWEST_IN_SLICE = 5


def rank(repo: Repository, audit: bool = True, **scope: Unpack[Scope]) -> Ranking:
    return ranking_of(evaluate(repo, **scope), audit)


def worst_slices(
    repo: Repository, run: str = "", limit: int = 50, topics: bool = True, **scope: Unpack[Scope]
) -> RunSlices:
    evaluation = evaluate(repo, run, **scope)
    refuse_lapsed_rules(evaluation.snapshot, evaluation.lens)
    run_index, chosen = run_or_default(evaluation, run)
    slices = _worst_slices(evaluation, run_index, limit, weak_topics(evaluation, run_index) if topics else [])
    failures = int(np.count_nonzero(evaluation.fails(evaluation.raw[run_index]) & (evaluation.weights > 0)))
    return RunSlices(
        **fields_of(evaluation.context),
        run=evaluation.snapshot.names[run_index],
        failures=failures,
        slices=slices,
        chosen=chosen,
    )


def _worst_slices(evaluation: Evaluation, run_index: int, limit: int, topics: list[Facet]) -> list[SliceScore]:
    """In order of the score at worst, so that a slice on which the run only crashed comes first."""
    facets = [*facets_of(evaluation.snapshot, with_reference=True), *topics]
    found = known = scores_by_slice(evaluation.sample, run_index, facets)
    if evaluation.unknowns.lacking[run_index] and evaluation.worst[run_index] is not None:
        found = scores_by_slice(evaluation.measurement.at_worst(run_index), 0, facets)
    estimates = {(item.facet, item.code): item.estimate for item in known}
    errors = evaluation.unknowns.errors(run_index)
    errored = np.flatnonzero(errors)
    sizeable = [item for item in found if item.estimate.cases >= FEWEST_IN_SLICE] or found

    def described(item: ScoreOnSlice) -> SliceScore:
        facet = facets[item.facet]
        inside = facet.codes == item.code
        # `known` leaves out a slice that holds all or none of the run's scored cases.
        if not (estimate := estimates.get((item.facet, item.code))):
            (estimate,) = estimate_runs(evaluation.sample.take(runs=np.array([run_index])).within(inside))
        failed = int(errors[errored] @ inside[errored])
        return SliceScore(filter_for(facet, item.code), **asdict(estimate), errors=failed, worst=item.estimate.score)

    return list(map(described, sizeable[:limit]))


def run_or_default(evaluation: Evaluation, run: str) -> tuple[int, Chosen]:
    """The named run's index; or with no name, that of the newest of a series or the best of rivals, and which."""
    snapshot = evaluation.snapshot
    if not snapshot.runs:
        raise TriageError(f"There are no runs yet. {hints.IMPORT_RUNS}")
    if run or len(snapshot.runs) == 1:
        return snapshot.run_index(run) if run else 0, ""
    newest = newest_of_series(snapshot)
    return (evaluation.order[0], "best") if newest is None or evaluation.worst[newest] is None else (newest, "newest")


def ranking_of(evaluation: Evaluation, audit: bool = True) -> Ranking:
    """An evaluation as the record that the API returns."""
    snapshot = evaluation.snapshot
    refuse_lapsed_rules(snapshot, evaluation.lens)
    cases, lacking = int(np.count_nonzero(evaluation.weights)), lacking_fields(evaluation)
    if not snapshot.runs:
        return Ranking(**fields_of(evaluation.context), runs=[], suites=[], cases=cases, lacking=lacking)
    table, unknowns = evaluation.standings, evaluation.unknowns
    stale = np.bincount(evaluation.measurement.stale // snapshot.size, minlength=len(snapshot.runs))
    eligible = np.broadcast_to(evaluation.case_weights.eligible, evaluation.raw.shape)
    graded = snapshot.graded(evaluation.metric.name)
    # Grades, like all local decisions, leave the holdout's scores alone.
    graded = graded[(evaluation.weights[graded % snapshot.size] > 0) & (not evaluation.lens.holdout)]
    graded = np.bincount(graded // snapshot.size, minlength=len(snapshot.runs))
    audited = audited_scores(evaluation) if audit else {}
    reported = differences(snapshot.state, evaluation.metric.name, evaluation.measurement.target.statistic is MEAN)

    def standing(run_index: int) -> Standing:
        estimate, unseen = table.estimates[run_index], (evaluation.weights > 0) & ~eligible[run_index]
        unscored = np.isnan(evaluation.raw[run_index]) | ~evaluation.sample.scored[run_index]
        errors, worst = evaluation.errors[run_index], evaluation.worst[run_index]
        is_lacking = unknowns.lacking[run_index]
        absent = unknowns.unexplained(run_index, evaluation.measurement.stale_of(run_index)) if is_lacking else 0
        return Standing(
            snapshot.names[run_index],
            estimate.score,
            estimate.low,
            estimate.high,
            estimate.cases,
            missing=int(np.count_nonzero(eligible[run_index] & unscored)),
            partial=bool(evaluation.partial[run_index]),
            stale=int(stale[run_index]),
            rank=table.ranks[run_index],
            disqualified=evaluation.broken[run_index],
            picked_out=len(unique(snapshot.groups[unseen])),
            errors=errors,
            worst=worst if is_lacking else estimate.score,
            coverage=float(evaluation.coverage[run_index]),
            absent=absent,
            caveat=evaluation.context.caveat(errors, evaluation.scores[run_index], worst),
            audited=(by_grades := audited.get(snapshot.names[run_index])),
            audit_remark=audit_text.remark(evaluation.context, by_grades) if by_grades else "",
            graded=int(graded[run_index]),
            harness=reported.get(snapshot.names[run_index], []),
        )

    return Ranking(
        **fields_of(evaluation.context),
        runs=_following_ranks([standing(run_index) for run_index in evaluation.order]),
        suites=suite_scores(evaluation),
        cases=cases,
        lacking=lacking,
    )


def _following_ranks(runs: list[Standing]) -> list[Standing]:
    """The runs in order of rank.

    Pairs are compared on the cases that they share, which on a holdout can go against the order of scores.
    """
    ranks = np.array([run.rank for run in runs if run.rank]).reshape(-1, 2)
    if (np.maximum.accumulate(ranks[:, 0]) <= ranks[:, 1]).all():
        return runs
    return sorted(runs, key=lambda run: run.rank or (np.inf,))


def suite_scores(evaluation: Evaluation) -> list[Suite]:
    """Every run's score on each suite.

    A regression suite and a fresh sample answer different questions, so their total alone can mislead.
    """
    if "suite" not in evaluation.content.fields or evaluation.lens.holdout or evaluation.content.lost("suite").any():
        return []
    if len((column := column_for_totals(evaluation.snapshot, "suite")).labels) > MOST_SUITES:
        return []
    suites, lacking = [], np.flatnonzero(evaluation.unknowns.lacking).tolist()
    lowered = {
        evaluation.snapshot.names[run_index]: evaluation.measurement.at_worst(run_index)
        for run_index in lacking
        if evaluation.worst[run_index] is not None
    }
    for code in unique(column.codes[evaluation.weights > 0]).tolist():
        sample = evaluation.sample.within(column.codes == code)
        scores = dict(zip(evaluation.snapshot.names, run_scores(sample), strict=True))
        worst = {name: run_scores(run.within(column.codes == code))[0] for name, run in lowered.items()}
        name = column.labels[code] if code >= 0 else NO_SUITE
        suites.append(Suite(name, int(np.count_nonzero(sample.weights)), scores, worst))
    return suites


def lacking_fields(evaluation: Evaluation) -> dict[str, int]:
    """For each field that the lens reads, how many cases have no value."""
    snapshot, content = evaluation.snapshot, evaluation.snapshot.content_then
    names = [
        evaluation.lens.weight_field,
        *(term.name for where in filters_in(evaluation.lens) for term in parse(where)),
    ]
    fields = {Selector(snapshot).case_column(name) for name in names if name}
    counted = snapshot.diagnostic & ~snapshot.quarantined
    lacking = {
        name: int(np.count_nonzero(counted & (content.column(name).codes < 0) & ~content.lost(name)))
        for name in content.fields
        if name in fields
    }
    return {name: number for name, number in lacking.items() if number}
