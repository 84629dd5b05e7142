"""Statistics of the confusion matrix: precision, recall, F1, balanced accuracy and the cost of mistakes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from msgspec.structs import replace

from triage.analysis.classification import ClassKind, ClassMetric, cost_ends, mistake_costs
from triage.analysis.label_sets import LabelMetric
from triage.revisions.list_answers import are_label_sets, are_lists
from triage.revisions.snapshot import Snapshot
from triage.scoring.lens_rules import UnusableLensError
from triage.scoring.metrics import CaseScores
from triage.scoring.statistics.statistic import Measured, Statistic, Target
from triage.store.database import Array

MOST_OFFERED = 200  # distinct references that still look like classes
_OF_ONE_CLASS = {"macro_f1": "f1", "precision": "precision", "recall": "recall"}


def _positive_class(snapshot: Snapshot) -> str:
    """Of two classes, the one with a name such as `1` or `true`. Else ""."""
    from triage.formats.staging.probability_columns import POSITIVE, label_key

    labels = snapshot.content.column("reference").labels
    return next((label for label in labels if label_key(label) in POSITIVE), "") if len(labels) == 2 else ""


def _measure(
    of_predictions: Callable[[Array], Measured], results: CaseScores, unanswered: Array | None = None
) -> Measured:
    """`unanswered` marks the results that count, as answers of no class."""
    classes = results.classes
    counted, predicted = ~np.isnan(results.raw), classes.predicted
    if unanswered is not None:
        counted, predicted = counted | unanswered, np.where(unanswered, -1, predicted)
    found = of_predictions(predicted)
    return replace(
        found,
        scores=np.where(counted & classes.known, found.scores, np.nan),
        applies=classes.truth >= 0,
        unanswered=partial(_measure, of_predictions, results),
    )


def _label_metric(
    kind: ClassKind, pooled: bool, results: CaseScores, target: Target, unanswered: Array | None = None
) -> Measured:
    """The same for sets of labels. `unanswered` marks the results that count, as answers without a label."""
    if not are_label_sets(results.snapshot):
        instead = "Try set_f1." if are_lists(results.snapshot) else "With one class a case it equals accuracy."
        raise UnusableLensError(f"{results.lens.metric} is for sets of labels. {instead}")
    sets = results.label_sets
    counted, predicted = ~np.isnan(results.raw), sets.predicted
    if unanswered is not None:
        counted, predicted = counted | unanswered, np.where(unanswered, -1, predicted)
    positive = sets.code(target.positive) if target.positive else None
    says_so = pooled or positive is not None or "macro" in results.lens.metric
    return Measured(
        np.where(counted & (sets.truth >= 0), results.raw == 1, np.nan),
        (0.0, 1.0),
        True,
        LabelMetric(sets.truth, predicted, sets.members, kind, positive, pooled),
        "" if says_so else "macro average",
        applies=sets.truth >= 0,
        unanswered=partial(_label_metric, kind, pooled, results, target),
    )


def _class_metric(kind: ClassKind, results: CaseScores, target: Target) -> Measured:
    if kind in _OF_ONE_CLASS and are_label_sets(results.snapshot):
        return _label_metric(kind, False, results, target)
    if are_lists(results.snapshot):
        raise UnusableLensError(f"{results.lens.metric} is for one class a case, and these have lists. Try set_f1.")
    truth = results.classes.truth
    positive = results.classes.code(target.positive) if target.positive else None
    says_so = kind == "balanced_accuracy" or "macro" in results.lens.metric
    note = "macro average" if positive is None and not says_so else ""
    if note and (usual := _positive_class(results.snapshot)):
        note += f" (scikit-learn's is {_OF_ONE_CLASS[kind]}:{usual})"

    def of_predictions(predicted: Array) -> Measured:
        return Measured(predicted == truth, (0.0, 1.0), True, ClassMetric(truth, predicted, kind, positive), note)

    return _measure(of_predictions, results)


def _costs(results: CaseScores, target: Target) -> Measured:
    classes = results.classes
    rules = classes.cost_rules(results.lens.costs)
    ends = cost_ends(classes.truth, len(classes.labels), rules)
    return _measure(lambda predicted: Measured(mistake_costs(classes.truth, predicted, rules), ends, False), results)


def _has_few_classes(snapshot: Snapshot) -> bool:
    content = snapshot.content
    return content.shape_of("reference")[0] <= MOST_OFFERED and bool(len(content.column("reference").labels))


def _row(kind: ClassKind, pattern: str = "", proposed: bool = False) -> Statistic:
    def offers(snapshot: Snapshot) -> list[str]:
        if not _has_few_classes(snapshot):
            return []
        if are_lists(snapshot):
            return [kind] if kind in _OF_ONE_CLASS and are_label_sets(snapshot) else []
        usual = _positive_class(snapshot) if kind in _OF_ONE_CLASS else ""
        return [kind, f"{_OF_ONE_CLASS[kind]}:{usual}"] if usual else [kind]

    measure = partial(_class_metric, kind)
    return Statistic(
        kind, pattern or kind, measure, offers, of="class", better="higher", reads_references=True, proposed=proposed
    )


# Chosen by a lens's costs, and not by name.
COSTS = Statistic("cost of mistakes", "", _costs, lambda snapshot: [], better="lower", reads_references=True)
STATISTICS = (
    _row("balanced_accuracy", proposed=True),
    _row("macro_f1", "macro_f1|f1", proposed=True),
    Statistic(
        "micro_f1",
        "micro_f1",
        partial(_label_metric, "macro_f1", True),
        lambda snapshot: ["micro_f1"] if are_label_sets(snapshot) and _has_few_classes(snapshot) else [],
        better="higher",
        reads_references=True,
    ),
    _row("precision"),
    _row("recall"),
)
