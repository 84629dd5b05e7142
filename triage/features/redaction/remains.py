"""What a redaction writes down so that no release and no holdout score moves. None of it is text."""

from collections.abc import Iterator
from math import isnan
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from triage.arrays import difference
from triage.features.redaction.erasure import columns_erased
from triage.log.events import CasesRedacted, ErasedCase, KeptScore, SameClass
from triage.revisions.holdout_scores import holdout_scores
from triage.revisions.snapshot import Snapshot
from triage.scoring.classes import Classes
from triage.scoring.lens_rules import UnusableLensError
from triage.store.cases import padded
from triage.store.database import Array, Database, texts
from triage.store.schema import CASE_COLUMNS

Files = list[tuple[Path, Path | None]]  # each import's cases and results


def with_remains(
    event: CasesRedacted, database: Database, files: Files, kept: set[str], draft: Snapshot | None
) -> CasesRedacted:
    """The event with its records of what the cases lose. `files` and `draft` must still hold their text."""
    event = replace(event, erased=tuple(_erased(database, files, event.cases, kept)))
    if draft and (read := [case for case in event.cases if case in draft.state.ever_read]):
        event = replace(event, alike=tuple(draft.outputs.alike_on(read)))
    if not draft or not draft.runs:
        return event
    held = draft.marked(event.cases) & ~draft.marked(draft.state.redacted) & draft.boundary.held
    if not held.any():
        return event
    rows = np.flatnonzero(held)
    return replace(event, holdout=tuple(_holdout_scores(draft, rows)), classes=tuple(_holdout_classes(draft, held)))


def _erased(database: Database, files: Files, ids: tuple[str, ...], kept: set[str]) -> Iterator[ErasedCase]:
    columns: dict[str, set[str]] = {case: set() for case in ids}
    lengths: dict[str, set[int]] = {case: set() for case in ids}
    for cases, results in files:
        for case, names in columns_erased(database, cases, results, ids, kept).items():
            columns[case] |= names
        query = f"""SELECT case_id, length(input) FROM {padded(cases, database.columns(cases), CASE_COLUMNS)}
                    WHERE case_id IN (SELECT id::VARCHAR FROM ids) AND input IS NOT NULL"""
        for case, length in database.rows(query, tables={"ids": {"id": texts(ids)}}):
            lengths[case].add(length)
    for case in ids:
        # A case that was reworded has no one length that holds for every release.
        yield ErasedCase(case, tuple(sorted(columns[case])), min(lengths[case]) if len(lengths[case]) == 1 else None)


def _holdout_scores(draft: Snapshot, rows: Array) -> Iterator[KeptScore]:
    """The holdout scores on `rows` that may differ from the imported ones."""
    ids = draft.cases.ids_of(rows)
    for metric in (metric.name for metric in draft.corpus.metrics.values() if metric.kind == "score"):
        scores, imported = holdout_scores(draft, metric)[:, rows], draft.corpus.results.scores(metric)[:, rows]
        same = (scores == imported) | (np.isnan(scores) & np.isnan(imported))
        needed = (~same | draft.boundary.exposed[rows]) & draft.imported_unseen[:, rows]
        for run_index, place in np.argwhere(needed).tolist():
            score, scorer = float(scores[run_index, place]), draft.named_scorers(metric)[run_index]
            yield KeptScore(ids[place], draft.runs[run_index].key, metric, None if isnan(score) else score, (scorer,))


def _holdout_classes(draft: Snapshot, erased: Array) -> Iterator[SameClass]:
    """The class of each erased reference and output, told by another case that is in it."""
    try:
        classes = Classes(draft, holdout_scores(draft, draft.corpus.answer_metric.name), (), imported=True)
    except UnusableLensError:
        return
    truth, held = classes.truth, draft.boundary.held
    legible = ~erased & ~draft.marked(draft.state.redacted)
    example = np.full(len(classes.labels) + 1, -1)
    for preferred in (held, erased, legible, legible & held):  # the last that has a case in a class wins
        example[truth[preferred]] = np.flatnonzero(preferred)
    example[-1] = -1
    # Where a class loses its last label in the holdout, other cases' outputs can no longer be matched to it.
    vanishing = difference(truth[erased], truth[legible & held])
    wrong = (classes.predicted != truth) & held & (erased | np.isin(classes.predicted, vanishing))
    cells = [("", row, example[truth[row]]) for row in np.flatnonzero(erased)]
    cells += [
        (draft.runs[run_index].key, row, example[classes.predicted[run_index, row]])
        for run_index, row in np.argwhere(wrong)
    ]
    cells = [cell for cell in cells if cell[2] >= 0]
    ids = iter(draft.cases.ids_of(np.array([row for _, *pair in cells for row in pair], np.int32)))
    for run, _, _ in cells:
        yield SameClass(next(ids), run, next(ids))
