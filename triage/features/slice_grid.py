"""Every run on every slice."""

from typing import Unpack

import numpy as np

from triage.analysis.sample import ALPHA, Floats, Sample, known
from triage.analysis.slice_shifts import slice_scores, slice_shifts
from triage.errors import TriageError
from triage.memo import remembered
from triage.records.rankings import GridCell, SliceGrid
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.revisions.facets import facets_of, filter_for
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.evaluation import Evaluation, evaluate
from triage.scoring.unknowns import joined


def slice_grid(repo: Repository, limit: int = 50, **scope: Unpack[Scope]) -> SliceGrid:
    evaluation = evaluate(repo, **scope)
    refuse_lapsed_rules(evaluation.snapshot, evaluation.lens)
    return _grid_of(evaluation, limit)


@remembered(1)
def _grid_of(evaluation: Evaluation, limit: int) -> SliceGrid:
    runs = [run_index for run_index in evaluation.order if evaluation.scores[run_index] is not None]
    if len(runs) < 2:
        raise TriageError("The grid sets runs against each other, so it takes two that have scores.")
    lowered = [run for run in runs if evaluation.unknowns.lacking[run] and evaluation.worst[run] is not None]
    sample = _at_worst(evaluation, runs, lowered)
    # Within one class, a score such as ROC AUC has no meaning.
    facets = facets_of(evaluation.snapshot, with_reference=sample.exact)
    found = slice_shifts(sample, facets, ~evaluation.partial[runs])
    strength = np.fmin.reduce(found.p, axis=1), -np.fmax.reduce(np.abs(found.shift), axis=1)
    names = [evaluation.snapshot.names[run_index] for run_index in runs]
    rows = np.lexsort(strength[::-1])[:limit]
    slices = [(facets[found.facets[row]], int(found.codes[row])) for row in rows]
    worst = slice_scores(sample, slices)
    scores = slice_scores(evaluation.sample, slices)[:, runs] if lowered else worst
    figures = np.stack([scores, worst, found.shift[rows], found.p[rows], found.adjusted_p[rows]], axis=2)
    cells = [
        _cell(filter_for(*place), name, cases, own)
        for place, cases, row in zip(slices, found.cases[rows].tolist(), figures, strict=True)
        for name, own in zip(names, row, strict=True)
    ]
    return SliceGrid(
        **fields_of(evaluation.context),
        runs=names,
        slices=len(found.codes),
        supported=int(np.count_nonzero(found.adjusted_p <= ALPHA)),
        cells=cells,
    )


def _cell(where: str, run: str, cases: int, figures: Floats) -> GridCell:
    score, worst, shift, p, adjusted_p = map(known, figures)
    return GridCell(where, run, cases, score, worst, shift, p, adjusted_p, supported=bool(figures[-1] <= ALPHA))


def _at_worst(evaluation: Evaluation, runs: list[int], lowered: list[int]) -> Sample:
    """Some runs, with the unknown results of those in `lowered` at the bad end, so that crashing never helps."""
    sample = evaluation.sample
    if not lowered:
        return sample.take(runs=np.array(runs))
    at_worst = evaluation.measurement.at_worst
    return joined([at_worst(run) if run in lowered else sample.take(runs=np.array([run])) for run in runs], sample)
