"""Tags on cases, and each run's failures by tag."""

from collections import defaultdict
from typing import Unpack

import numpy as np

from triage.arrays import unique
from triage.errors import TriageError, UnknownNameError
from triage.features.patterns.tagging import count_rules, covered_by_rules
from triage.features.receipts import record_with_receipt
from triage.features.review.queue_contents import QueueContents, QueueRequest
from triage.log import events
from triage.log.state import State
from triage.records.decisions import Receipt
from triage.records.review import TagRow, Tags
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.revisions.filters import Selector
from triage.revisions.reviews import tagged_results
from triage.scoring.evaluation import Evaluation, evaluate
from triage.store.database import Array
from triage.views import queue_text


def tag_table(repo: Repository, **scope: Unpack[Scope]) -> Tags:
    """Count failures by run and tag. A tag counts for the runs that fail its case, or the one run that it names."""
    evaluation = evaluate(repo, **scope)
    snapshot = evaluation.snapshot
    tags = snapshot.state.tags if snapshot.is_release else repo.state().tags
    counted = snapshot.content.readable(evaluation.weights > 0)

    def by_run(counts: Array) -> dict[str, int]:
        return {snapshot.names[run_index]: int(counts[run_index]) for run_index in evaluation.order}

    failures = by_run((evaluation.failed & counted).sum(axis=1))
    cases: dict[str, set[int]] = defaultdict(set)
    for (tag, _, _), row in zip(tags, snapshot.cases.rows_of(case for _, case, _ in tags).tolist(), strict=True):
        if row >= 0 and counted[row]:
            cases[tag].add(row)
    results, rows = tagged_results(snapshot, tags), []
    for tag in sorted(cases, key=lambda tag: (-len(cases[tag]), tag)):
        cells, is_named = results[tag]
        cells = unique(cells[counted[cells % snapshot.size] & (is_named | evaluation.failed.reshape(-1)[cells])])
        counts = np.bincount(cells // snapshot.size, minlength=len(snapshot.runs))
        failing = by_run(
            np.bincount(cells[evaluation.failed.reshape(-1)[cells]] // snapshot.size, minlength=len(counts))
        )
        shares = {run: failing[run] / total if total else None for run, total in failures.items()}
        rows.append(TagRow(tag, len(cases[tag]), by_run(counts), shares))
    return Tags(
        **fields_of(evaluation.context),
        runs=list(failures),
        tags=rows,
        rules=count_rules(evaluation, repo.state()),
        failures=failures,
        untagged=by_run(_untagged_failures(evaluation, repo.state(), results).sum(axis=1)),
    )


def _untagged_failures(evaluation: Evaluation, state: State, tagged: dict[str, tuple[Array, Array]]) -> Array:
    """Runs by cases: the failures that neither a tag nor a rule accounts for."""
    untagged: Array = evaluation.failed & evaluation.snapshot.content.readable(evaluation.weights > 0)
    untagged &= ~covered_by_rules(evaluation, state)
    for cells, _ in tagged.values():
        untagged.reshape(-1)[cells] = False
    return untagged


def untagged(request: QueueRequest) -> QueueContents:
    """The queue of failures that are still to be grouped."""
    evaluation, runs = request.evaluation, np.array(request.run_indexes, int)
    tagged = tagged_results(evaluation.snapshot, request.state.tags)
    left = _untagged_failures(evaluation, request.state, tagged)[runs]
    return QueueContents(
        np.flatnonzero(left.any(axis=0)),
        lambda row: queue_text.untagged(request.names(runs[left[:, row]])),
        keeps_reviewed=True,
    )


def tag_names(repo: Repository) -> list[str]:
    return Selector(repo.snapshot()).values("tag")


def rename_tag(repo: Repository, old: str, new: str) -> Receipt:
    with repo.transaction():
        if old not in tag_names(repo):
            raise UnknownNameError("tag", old, tag_names(repo))
        if not new.strip():
            raise TriageError("Give the tag's new name.")
        return record_with_receipt(
            repo, events.TagRenamed(events.RedactableText.of(old), events.RedactableText.of(new.strip()))
        )
