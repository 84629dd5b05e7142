"""The queues for grading: what is left, what is graded, and where reviewers differ."""

import numpy as np

from triage.arrays import unique
from triage.features.review.grades import Opinions, opinions_of
from triage.features.review.queue_contents import QueueContents, QueueRequest, ordered
from triage.revisions.act_table import text_code
from triage.store.database import Array
from triage.views import queue_text


def ungraded(request: QueueRequest) -> QueueContents:
    """Cases with an output that nobody has graded. Those that no judge has scored come first."""
    evaluation, runs = request.evaluation, np.array(request.run_indexes, int)
    snapshot = evaluation.snapshot
    present = snapshot.corpus.results.source[runs] >= 0
    left = present & ~_of_runs(request, snapshot.grades(evaluation.metric.name).complete)
    is_unscored = (left & np.isnan(evaluation.raw[runs])).any(axis=0)
    rows = ordered(present.any(axis=0) & _gradable(request), is_unscored.astype(int))
    return QueueContents(
        rows, lambda row: queue_text.ungraded(request.names(runs[left[:, row]])), done=~left.any(axis=0)
    )


def _of_runs(request: QueueRequest, cells: Array) -> Array:
    """The runs asked for by cases, marked at some cells."""
    marked = np.zeros(request.evaluation.snapshot.corpus.results.shape, bool)
    marked.reshape(-1)[cells] = True
    return marked[request.run_indexes]


def _gradable(request: QueueRequest) -> Array:
    snapshot = request.evaluation.snapshot
    return snapshot.content.readable((request.evaluation.weights > 0) & ~snapshot.marked(snapshot.state.redacted))


def graded(request: QueueRequest) -> QueueContents:
    """Cases with a graded output, the failures first."""
    evaluation = request.evaluation
    grades = evaluation.snapshot.grades(evaluation.metric.name)
    fails = evaluation.fails(grades.scores)
    failed, passed = (_of_runs(request, grades.cells[marked]).sum(axis=0) for marked in (fails, ~fails))
    rows = ordered((failed + passed > 0) & _gradable(request), failed)
    return QueueContents(rows, lambda row: queue_text.graded(passed[row], failed[row]), keeps_reviewed=True)


def second_opinion(request: QueueRequest) -> QueueContents:
    """Cases with an output that someone else has graded. They are done once you have too."""
    opinions, asked = _opinions(request)
    is_mine, size = opinions.authors == text_code(request.author()), request.evaluation.snapshot.size
    theirs = asked & ~is_mine
    waiting = opinions.rows[theirs & ~np.isin(opinions.outputs, opinions.outputs[is_mine])]
    done = np.bincount(waiting, minlength=size) == 0
    return QueueContents(unique(opinions.rows[theirs]), lambda row: queue_text.SECOND_OPINION, done=done)


def _opinions(request: QueueRequest) -> tuple[Opinions, Array]:
    """With a mark on those about an output of the runs asked for."""
    evaluation, snapshot = request.evaluation, request.evaluation.snapshot
    opinions, grades = opinions_of(evaluation, _gradable(request)), snapshot.grades(evaluation.metric.name)
    positions = grades.positions[np.isin(grades.cells // snapshot.size, request.run_indexes)]
    return opinions, np.isin(opinions.outputs, snapshot.outputs.index.outputs.ids[positions])


def disagreements(request: QueueRequest) -> QueueContents:
    """Cases with an output whose reviewers' latest grades differ, the widest apart first."""
    (opinions, asked), snapshot = _opinions(request), request.evaluation.snapshot
    spread, widest = opinions.spread * asked, np.zeros(snapshot.size)
    np.maximum.at(widest, opinions.rows, spread)
    differing = np.flatnonzero(spread > 0)
    differing = differing[np.lexsort((opinions.acts[differing], opinions.rows[differing]))]
    rows = opinions.rows[differing]

    def why(row: int) -> str:
        places = differing[slice(*np.searchsorted(rows, [row, row + 1]))]
        places = places[opinions.outputs[places] == opinions.outputs[places[spread[places].argmax()]]]
        authors = [snapshot.state.grades[act].entry.author for act in opinions.acts[places]]
        return queue_text.differing_grades(dict(zip(authors, opinions.values[places].tolist(), strict=True)))

    return QueueContents(ordered(widest > 0, widest), why, keeps_reviewed=True)
