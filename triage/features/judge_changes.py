"""Signs that two runs were scored by different judges, under one metric's name."""

import numpy as np

from triage.arrays import difference, unique
from triage.scoring.evaluation import Evaluation
from triage.store.database import Array
from triage.store.schema import DETAIL

COMPARED = 500  # cases, whose outputs have to be read
NOISE = 2.5  # standard errors; a chart has many pairs of neighbours


def judge_changed(evaluation: Evaluation, before: int, after: int) -> bool:
    """Whether only one of two runs was judged again, or the outputs that they share are scored differently."""
    snapshot, metric = evaluation.snapshot, evaluation.metric
    results = snapshot.corpus.results
    has_text = results.having("output") or results.having(DETAIL + "transcript")
    if not has_text or metric.kind != "score" or any(snapshot.named_scorers(metric.name)):
        return False
    rows = np.flatnonzero(snapshot.content.readable(evaluation.weights > 0))[:COMPARED]
    sources = results.source[[before, after]][:, rows].max(axis=1, initial=-1)
    if sources.min() < 0 or sources[0] == sources[1] or any(results.files[part].scorer for part in sources):
        return False
    older, newer = (before, after) if sources[0] < sources[1] else (after, before)

    def was_judged_again(run_index: int) -> bool:
        return snapshot.outputs.was_judged_again(snapshot.runs[run_index].key, rows, metric.name)

    if was_judged_again(newer) and not was_judged_again(older):
        return True
    shared = _with_equal_outputs(evaluation, before, after, rows)
    scores = results.scores(metric.name)
    gaps = np.nan_to_num(scores[after, shared] - scores[before, shared])
    # A judge that only wavers moves scores both ways.
    return bool(abs(gaps.sum()) > NOISE * np.sqrt((gaps**2).sum()))


def _with_equal_outputs(evaluation: Evaluation, before: int, after: int, rows: Array) -> Array:
    """The cases on which each of two runs has every output that the other has."""
    snapshot = evaluation.snapshot
    positions, cells = snapshot.outputs.on(rows)
    ids, (runs, rows) = snapshot.outputs.index.outputs.ids[positions], np.divmod(cells, snapshot.size)
    unshared = np.isin(ids, np.setxor1d(unique(ids[runs == before]), unique(ids[runs == after]), assume_unique=True))
    return difference(rows[runs == before], rows[unshared])
