"""Cases as a reviewer sees them."""

from collections import defaultdict
from collections.abc import Sequence
from math import isnan
from statistics import fmean
from typing import Any, Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.sample import known
from triage.features.decisions.cases import version_of
from triage.features.decisions.history import cases_in
from triage.features.imports.default_scores import index_bases
from triage.features.review.output_reviews import OutputReviews
from triage.features.since import with_histories
from triage.log.state import State
from triage.records.cases import Case, CaseDecision, Piece, Repeat, Result, standing_for
from triage.records.scores import Scope
from triage.repository import Repository
from triage.revisions.boundary import ROLES
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array
from triage.store.rescoring import Cells
from triage.store.schema import DETAIL, FIELD, METRIC
from triage.store.scorers import built_in
from triage.store.scorers.comparison import LONGEST, compare
from triage.views.log_text import change_value

MEMBERS_LISTED = 12


def read_cases(evaluation: Evaluation, state: State, rows: Array, run_indexes: Sequence[int]) -> list[Case]:
    """Read the cases at `rows`, each with its decisions and the results of some runs."""
    snapshot, content = evaluation.snapshot, evaluation.snapshot.content
    records = content.read(content.cases(rows), "place")
    snapshot.cases.note((record["case_id"], record["row"]) for record in records)
    outputs: dict[tuple[int, int], list[dict[str, Any]]] = defaultdict(list)
    if snapshot.corpus.results.files:
        for result in content.read(content.results(rows), "length(repeat), repeat"):
            outputs[result["run"], result["row"]].append(result)
    members, adjusted = _members(evaluation, rows), _adjusted(evaluation, rows)
    tags: dict[str, list[str]] = defaultdict(list)
    for tag, case_id, _ in state.tags:
        tags[case_id].append(tag)

    reviews = OutputReviews(evaluation, state, [record["case_id"] for record in records])
    proposed = {case for entry in state.proposals.values() for case in cases_in(entry)}

    bases = index_bases(snapshot) if any(record["choices"] for record in records) else []

    def case(record: dict[str, Any]) -> Case:
        row, case_id, sealed = record["row"], record["case_id"], record["sealed"]
        acts = [act for act in state.acts.get(case_id, ()) if not sealed or act.change.unread]
        references = list(dict.fromkeys(record["reference"] or ()))
        size, ids = members.get(int(snapshot.groups[row]), (1, {}))
        return Case(
            case_id=case_id,
            role="holdout" if sealed else ROLES[snapshot.boundary.role[row]],
            sealed=sealed,
            input=record["input"],
            choices=record["choices"] or [],
            reference=references[0] if references else None,
            references=references,
            imported_references=record["imported_reference"] or [],
            fields=_prefixed(record, FIELD),
            group=record["group"],
            group_size=size,
            members=[other for other in ids if other != case_id],
            sealed_members=[other for other, hidden in ids.items() if hidden and other != case_id],
            parents=record["parents"] or [],
            status=_status(evaluation, row, case_id) + (["proposal waiting"] if case_id in proposed else []),
            tags=[] if sealed else list(dict.fromkeys(tags[case_id])),
            verdict=state.verdicts[case_id].change.action if case_id in state.verdicts else "",
            results=[
                _result(
                    evaluation,
                    run_index,
                    row,
                    outputs[run_index, row],
                    adjusted[run_index * snapshot.size + row],
                    reviews,
                )
                for run_index in run_indexes
            ],
            decisions=[
                CaseDecision(
                    act.entry.id,
                    act.entry.author,
                    act.entry.time,
                    act.change.action,
                    change_value(act.change, state),
                    act.why,
                )
                for act in acts
            ],
            version=version_of(state, case_id),
            revision=snapshot.revision,
            metric=evaluation.metric.name,
            first_choice=bases[0] if len(bases) == 1 else None,
        )

    cases = with_histories(evaluation, [case(record) for record in records], rows, run_indexes)
    return _with_comparisons(evaluation, cases)


def _with_comparisons(evaluation: Evaluation, cases: list[Case]) -> list[Case]:
    """Compare outputs with references in the way of the scorer that gives the metric, if it has a way."""
    metric, snapshot = evaluation.metric.name, evaluation.snapshot
    names = (*snapshot.named_scorers(metric), *snapshot.corpus.rescorer.made_by(metric), metric)
    scorer = built_in(next(filter(None, names)))
    if not scorer or not scorer.pieces:
        return cases
    results = {
        (case.case_id, result.output): (result.output, case.references, case.choices)
        for case in cases
        for result in case.results
        if case.references and result.output and len(result.output) <= LONGEST and not result.errored
    }
    pieces: dict[tuple[str, str | None], list[Piece]] = {}
    pieces.update(zip(results, compare(snapshot.cases.database, scorer, list(results.values())), strict=True))
    return [
        replace(
            case,
            results=[replace(one, comparison=pieces.get((case.case_id, one.output), [])) for one in case.results],
            layout=scorer.layout,
            joins_references=scorer.joins_references,
        )
        for case in cases
    ]


def _prefixed(record: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {
        name.removeprefix(prefix): value
        for name, value in record.items()
        if name.startswith(prefix) and value is not None
    }


def _members(evaluation: Evaluation, rows: Array) -> dict[int, tuple[int, dict[str, bool]]]:
    """For the groups of `rows`: the size, and the first few ids, each with whether it is sealed."""
    snapshot, groups = evaluation.snapshot, evaluation.case_weights.groups
    if groups is None:
        return {}
    order, starts = snapshot.by_group
    spans = {group: order[starts[group] : starts[group + 1]] for group in groups[rows].tolist()}
    listed_rows = np.concatenate([rows[:0], *(span[:MEMBERS_LISTED] for span in spans.values())])
    ids, content = iter(snapshot.cases.ids_of(listed_rows)), snapshot.content
    return {
        group: (len(span), {next(ids): not content.shows(row) for row in span[:MEMBERS_LISTED]})
        for group, span in spans.items()
    }


def _adjusted(evaluation: Evaluation, rows: Array) -> dict[int, dict[str, float]]:
    """By cell, the scores that differ from the imported ones."""
    found: dict[int, dict[str, float]] = defaultdict(dict)
    for name in dict.fromkeys([*evaluation.snapshot.corpus.metrics, evaluation.metric.name]):
        changes = Cells.join(evaluation.snapshot.adjustments(name))
        changes = changes.only(np.isin(changes.cells % evaluation.snapshot.size, rows))
        for cell, score in zip(changes.cells.tolist(), changes.scores.tolist(), strict=True):
            found[cell][name] = score
    return found


def _status(evaluation: Evaluation, row: int, case_id: str) -> list[str]:
    snapshot, state = evaluation.snapshot, evaluation.snapshot.state
    flags = {
        "quarantined": case_id in state.quarantined,
        "disputed": case_id in state.disputes,
        "corrected": case_id in state.corrections,
        "exposed": snapshot.boundary.exposed[row] and case_id not in state.fixtures,
        "fixture": case_id in state.fixtures,
        "redacted": case_id in state.redacted,
        "removed": not snapshot.present[row],
    }
    return [name for name, holds in flags.items() if holds]


def _result(
    evaluation: Evaluation,
    run_index: int,
    row: int,
    repeats: list[dict[str, Any]],
    adjusted: dict[str, float],
    reviews: OutputReviews,
) -> Result:
    name, metric = evaluation.snapshot.names[run_index], evaluation.metric.name
    if not repeats:
        return Result(name, None, None, "absent", None)
    numbers = [_prefixed(repeat, METRIC) for repeat in repeats]
    metrics = {
        key: fmean(some[key] for some in numbers if key in some)
        for key in evaluation.snapshot.corpus.metrics
        if any(key in some for some in numbers)
    }
    metrics = {key: value for key, value in (metrics | adjusted).items() if not isnan(value)}
    cell = run_index * evaluation.snapshot.size + row
    attempts = [_repeat(evaluation, repeat, cell, reviews) for repeat in repeats]
    score = metrics.pop(metric, None)
    first = standing_for(attempts, score, _passed(evaluation, score))
    output = first.output
    # At a threshold of 0 a pass would give a sealed case's class away, so it keeps its own result.
    if evaluation.case_scores.is_thresholded and evaluation.snapshot.content.shows(row):
        score, code = known(evaluation.raw[run_index, row]), evaluation.classes.predicted[run_index, row]
        output = evaluation.classes.shown_labels[code] if code >= 0 else output
    return Result(
        name,
        output,
        score,
        "scored" if score is not None else "stale" if metric in adjusted else "unscored",
        _passed(evaluation, score),
        any(repeat["errored"] for repeat in repeats),
        next((repeat["error"] for repeat in repeats if repeat["error"]), None),
        metrics,
        first.details,
        attempts if len(attempts) > 1 else [],
        review=reviews.of(cell, [one.name for one in attempts], score),
    )


def _repeat(evaluation: Evaluation, record: dict[str, Any], cell: int, reviews: OutputReviews) -> Repeat:
    score, name = record.get(METRIC + evaluation.metric.name), record["repeat"] or ""
    review = reviews.of(cell, [name], score)
    passed = _passed(evaluation, score if review.grade is None else review.grade)
    return Repeat(record["output"], score, record["error"], name, passed, _prefixed(record, DETAIL), review)


def _passed(evaluation: Evaluation, score: float | None) -> bool | None:
    return None if score is None or evaluation.case_scores.pass_mark is None else not evaluation.fails(np.array(score))


def show_case(repo: Repository, case_id: str, **scope: Unpack[Scope]) -> Case:
    evaluation = evaluate(repo, **scope)
    return read_cases(evaluation, repo.state(), evaluation.snapshot.rows([case_id]), evaluation.order)[0]


def group_of(repo: Repository, case_id: str) -> dict[str, str]:
    snapshot, state = repo.snapshot(), repo.state()
    together = snapshot.present & (snapshot.groups == snapshot.groups[snapshot.rows([case_id])[0]])
    return {case: version_of(state, case) for case in snapshot.cases.ids_of(np.flatnonzero(together))}
