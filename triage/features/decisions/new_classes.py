"""Noticing a correction to a class that does not exist, which is usually a slip and would move every macro average."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np

from triage.decision_kinds import KINDS
from triage.errors import NewClassError
from triage.log.events import Change
from triage.revisions.list_answers import are_label_sets
from triage.revisions.snapshot import Snapshot
from triage.revisions.true_labels import TrueLabels, labels_in
from triage.scoring.classes import MOST_CLASSES, answer_reader, codes_of
from triage.scoring.probabilities import probability_metrics
from triage.store.database import texts
from triage.store.scorers import normalised

_CASES_PER_CLASS = 3
# The share of cases with a reference of their own estimates the chance that one more case brings a new one.
_MOST_UNIQUE = 0.1
_LONGEST_CLASS = 150
_SEPARATOR = re.compile(r"\s*[,;|]\s*")


def new_class_doubt(snapshot: Snapshot, changes: Sequence[Change]) -> NewClassError | None:
    """The question to ask before changes that would add to a closed set of classes."""
    corrections = (change for change in changes if "corrections" in KINDS[change.action].sets)
    values = list(dict.fromkeys(str(change.value) for change in corrections))
    if values and are_label_sets(snapshot):
        return _new_label_doubt(snapshot, values)
    if not values or not (classes := _closed_set(snapshot)):
        return None
    codes = codes_of(snapshot, texts([*values, *classes]), normalised)
    is_known = np.isin(codes[: len(values)], codes[len(values) :])
    parts = {part for label in classes for part in _SEPARATOR.split(label)}
    is_combined = parts != set(classes)  # references such as "A, C" are sets, and any combination may occur
    new = [
        value
        for value, known in zip(values, is_known, strict=True)
        if not known and not (is_combined and parts.issuperset(_SEPARATOR.split(value)))
    ]
    return NewClassError({value: _nearest(value, classes) for value in new}, classes) if new else None


def _new_label_doubt(snapshot: Snapshot, values: list[str]) -> NewClassError | None:
    """The same for sets, where any combination of the known labels may occur."""
    true = TrueLabels(snapshot, snapshot.content_then)
    if true.are_flags or not true.labels or np.count_nonzero(true.truth >= 0) < _CASES_PER_CLASS * len(true.labels):
        return None
    meant: dict[str, str] = {}
    for value, labels in zip(values, labels_in(snapshot, values), strict=True):
        if not set(labels) <= set(true.labels):
            nearest = [_nearest(label, true.labels) for label in labels]
            meant[value] = ", ".join(nearest) if all(nearest) else ""
    return NewClassError(meant, true.labels) if meant else None


def _closed_set(snapshot: Snapshot) -> list[str]:
    """The classes, or none if the references are open answers. Sealed cases tell nothing."""
    content = snapshot.content
    if declared := probability_metrics(snapshot.corpus):
        return list(dict.fromkeys([*content.column("reference").labels, *declared]))
    if content.shape_of("reference")[0] > MOST_CLASSES:
        return []
    references = content.column("reference")
    labels: list[str] = list(references.labels)
    cases = np.bincount(references.codes[references.codes >= 0])
    are_repeated = cases.sum() >= _CASES_PER_CLASS * len(labels) and (cases == 1).sum() <= _MOST_UNIQUE * cases.sum()
    are_names = all(len(label) <= _LONGEST_CLASS and not label.startswith(("[", "{", "('")) for label in labels)
    if len(labels) < 2 or not are_repeated or not are_names or _name_choices(snapshot, labels):
        return []
    if content.shape_of("reference")[1] and not _outputs_keep_to(snapshot, labels):
        return []  # counts and sums repeat too, but runs answer them with other numbers as well
    return labels


def _name_choices(snapshot: Snapshot, labels: list[str]) -> bool:
    """Whether the references are letters or indexes of choices, which are checked against each case's own."""
    if not all(re.fullmatch(r"[A-Z]|\d+", label) for label in labels):
        return False
    has_choices = snapshot.cases.numbers("len(choices)") > 0
    return bool(snapshot.content.readable(has_choices).any())


def _outputs_keep_to(snapshot: Snapshot, labels: list[str]) -> bool:
    reader = answer_reader(snapshot)
    answers = snapshot.corpus.results.answers(reader("output"))
    is_other = (answers >= 0) & ~np.isin(answers, codes_of(snapshot, texts(labels), reader))
    return not snapshot.content.readable(np.asarray(is_other.any(axis=0))).any()


def _nearest(value: str, classes: list[str]) -> str:
    spellings = {label.casefold(): label for label in classes}
    found = get_close_matches(value.casefold(), spellings, n=1)
    return spellings[found[0]] if found else ""
