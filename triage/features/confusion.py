"""One run's confusion matrix, its scores on each class, and the cases behind them."""

from collections.abc import Sequence
from statistics import fmean
from typing import Unpack

import numpy as np
from msgspec.structs import replace

from triage.analysis.classification import confusion
from triage.analysis.label_sets import LabelMetric, LabelTally
from triage.analysis.sample import ratio
from triage.features.rankings import run_or_default
from triage.records.confusion import OTHER, ClassScore, ConfusedPair, Confusion
from triage.records.scores import Chosen, Scope, fields_of
from triage.repository import Repository
from triage.revisions.list_answers import are_label_sets, are_lists
from triage.scoring.evaluation import Evaluation, evaluate
from triage.scoring.lens_rules import UnusableLensError
from triage.store.database import Array
from triage.views import hints


class RunAnswers:
    """A run's answers as classes, on the cases that may be read. Code -1, the last label, is no class."""

    def __init__(self, evaluation: Evaluation, run_index: int) -> None:
        self._classes = classes = evaluation.classes
        readable = evaluation.snapshot.content_then.readable
        scored = ~np.isnan(evaluation.raw[run_index]) & classes.known[run_index]
        self.counted: Array = readable((evaluation.weights > 0) & scored)
        self.labels, self.truth = [*classes.shown_labels, OTHER], classes.truth
        # Naming a class that only sealed cases have would give it away.
        is_named = np.zeros(len(self.labels), bool)
        is_named[classes.truth[readable(classes.truth >= 0)]] = True
        predicted = classes.predicted[run_index]
        self.predicted: Array = np.where(is_named[predicted], predicted, -1)

    def rows(self, cell: Sequence[str]) -> Array:
        """The cases with a reference and an output. For one class: those missed, those wrongly given it, the rest."""
        is_true = self.counted & (self.truth == self._classes.code(cell[0]))
        code = -1 if cell[-1] == OTHER else self._classes.code(cell[-1])
        is_given = self.counted & (self.predicted == code) & (code >= 0 or cell[-1] == OTHER)
        if len(cell) == 2:
            return np.flatnonzero(is_true & is_given)
        return _mistakes_first(is_true, is_given)

    def said(self, row: int) -> tuple[str, str]:
        """A case's output and its reference, as classes."""
        return self.labels[self.predicted[row]], self.labels[self.truth[row]]


class RunLabels:
    """A run's answers as sets of labels, on the cases that may be read."""

    def __init__(self, evaluation: Evaluation, run_index: int) -> None:
        self._sets, self._run_index = evaluation.case_scores.label_sets, run_index
        self._predicted = self._sets.predicted[run_index]
        self.counted: Array = (evaluation.weights > 0) & ~np.isnan(evaluation.raw[run_index]) & (self._sets.truth >= 0)

    def rows(self, cell: Sequence[str]) -> Array:
        """For one label: the cases where it was missed, those wrongly given it, and the rest."""
        is_true, is_given = (self._sets.having(cell[0], codes) for codes in (self._sets.truth, self._predicted))
        return _mistakes_first(self.counted & is_true, self.counted & is_given)

    def said(self, row: int) -> tuple[str, str]:
        return self._sets.text(self._predicted[row]), self._sets.text(self._sets.truth[row])

    def scores(self, weights: Array) -> list[ClassScore]:
        sets = self._sets
        tally = LabelTally(LabelMetric(sets.truth, sets.predicted, sets.members, "macro_f1"), self._run_index)
        counts, weighted = (tally.counts(self.counted * each)[:, 0] for each in (1.0, weights))
        truths = sorted(np.flatnonzero(counts[1]).tolist(), key=lambda code: _reading_order(sets.labels[code]))
        return _class_scores(sets.labels, truths, counts.astype(int), weighted)


def run_answers(evaluation: Evaluation, run_index: int) -> RunAnswers | RunLabels:
    if are_label_sets(evaluation.snapshot):
        return RunLabels(evaluation, run_index)
    if are_lists(evaluation.snapshot):
        raise UnusableLensError(f"These answers are lists. {hints.SCORE_AS_SETS}")
    return RunAnswers(evaluation, run_index)


def _mistakes_first(is_true: Array, is_given: Array) -> Array:
    parts = is_true & ~is_given, is_given & ~is_true, is_true & is_given
    return np.concatenate([np.flatnonzero(part) for part in parts])


def confusion_matrix(repo: Repository, run: str = "", **scope: Unpack[Scope]) -> Confusion:
    """Count one run's outputs against the references by class, and score each class. Sets have no matrix."""
    evaluation = evaluate(repo, run, **scope)
    run_index, chosen = run_or_default(evaluation, run)
    answers = run_answers(evaluation, run_index)
    if isinstance(answers, RunLabels):
        return _scored(evaluation, run_index, chosen, answers.counted, answers.scores(evaluation.weights))
    labels = answers.labels
    cells = confusion(answers.truth, answers.predicted, evaluation.weights * answers.counted)
    counts, weights = np.zeros((len(labels), len(labels)), int), np.zeros((len(labels), len(labels)))
    for cell in cells:
        counts[cell.truth, cell.predicted], weights[cell.truth, cell.predicted] = cell.cases, cell.weight

    truths = sorted({cell.truth for cell in cells}, key=lambda code: _reading_order(labels[code]))
    outputs = [*truths, *sorted({cell.predicted for cell in cells}.difference(truths), reverse=True)]
    classes = _class_scores(labels, truths, _margins(counts), _margins(weights))
    sizes = counts.sum(axis=1).tolist()
    pairs = [
        ConfusedPair(labels[cell.truth], labels[cell.predicted], cell.cases, cell.cases / sizes[cell.truth])
        for cell in cells
        if cell.truth != cell.predicted
    ]
    return replace(
        _scored(evaluation, run_index, chosen, answers.counted, classes),
        references=[labels[code] for code in truths],
        outputs=[labels[code] for code in outputs],
        counts=counts[np.ix_(truths, outputs)].tolist(),
        pairs=sorted(pairs, key=lambda pair: (-pair.cases, -pair.share, pair.reference, pair.output)),
    )


def _scored(
    evaluation: Evaluation, run_index: int, chosen: Chosen, counted: Array, classes: list[ClassScore]
) -> Confusion:
    """The classes' scores and their averages, without a matrix."""
    return Confusion(
        **fields_of(evaluation.context),
        run=evaluation.snapshot.names[run_index],
        chosen=chosen,
        references=[],
        outputs=[],
        counts=[],
        classes=sorted(classes, key=lambda one: round(one.f1, 12)),
        pairs=[],
        weighted=bool(classes and np.ptp(evaluation.weights[counted]) > 0),
        macro_precision=fmean(one.precision for one in classes) if classes else None,
        macro_recall=fmean(one.recall for one in classes) if classes else None,
        macro_f1=fmean(one.f1 for one in classes) if classes else None,
    )


def _margins(matrix: Array) -> Array:
    """For each class: the hits, the true cases and the predictions."""
    return np.array([matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0)])


def _class_scores(labels: list[str], truths: list[int], counts: Array, weights: Array) -> list[ClassScore]:
    hits, true, given = weights
    precision, recall, f1 = (ratio(hits, total, otherwise=0.0).tolist() for total in (given, true, (given + true) / 2))
    _, cases, times = counts.tolist()
    return [ClassScore(labels[one], precision[one], recall[one], f1[one], cases[one], times[one]) for one in truths]


def _reading_order(label: str) -> tuple[int, str]:
    """Class 2 comes before class 10."""
    return len(label) if label.isdecimal() else 0, label
