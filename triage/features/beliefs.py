"""What the runs' class probabilities say about each case's reference, as evidence for the suspects."""

from collections.abc import Iterator

import numpy as np

from triage.analysis.suspects import Beliefs
from triage.arrays import unique
from triage.revisions.snapshot import Snapshot
from triage.scoring.classes import codes_of
from triage.scoring.probabilities import each_class, probability_metrics
from triage.store.database import Array, texts
from triage.store.scorers import normalised


def beliefs_of(snapshot: Snapshot, counted: Array) -> Beliefs | None:
    """The mean probability of each reference as imported, and of its likeliest rival, over the `counted` results."""
    results = snapshot.corpus.results
    if not (stored := list(probability_metrics(snapshot.corpus))):
        return None
    references = snapshot.content.unsealed_classes(imported=True)
    # Labels come from the counted cases alone, so that a class which only sealed cases have is never named.
    used = unique(references.codes[counted.any(axis=0) & (references.codes >= 0)])
    classes, code_of = _distinct_classes(snapshot, [*references.labels[used], *stored])
    truth = np.array([*(code_of.get(label, -1) for label in references.labels), -1], np.int32)[references.codes]
    # Where several answers are accepted, the probability of the first says little.
    counted = counted & (truth >= 0) & (snapshot.cases.numbers("len(reference)") == 1)

    given_by = np.zeros(results.shape, bool)
    of_reference, of_rival = np.zeros((2, snapshot.size))
    rival_class = np.full(snapshot.size, -1, np.int32)
    for code, probabilities in _by_class(snapshot, stored, code_of):
        known = counted & ~np.isnan(probabilities)
        given_by |= known
        total = np.sum(probabilities.clip(0, 1), axis=0, where=known)
        of_reference += np.where(truth == code, total, 0)
        leads = (truth != code) & (total > of_rival)
        of_rival[leads], rival_class[leads] = total[leads], code
    runs = np.where(given_by.any(axis=0), given_by.sum(axis=0), np.nan)
    return Beliefs(np.minimum(of_reference / runs, 1), of_rival / runs, truth, rival_class, classes, given_by)


def _distinct_classes(snapshot: Snapshot, labels: list[str]) -> tuple[list[str], dict[str, int]]:
    """The first spelling of each class, and the place of every spelling among them."""
    _, first, places = np.unique(codes_of(snapshot, texts(labels), normalised), return_index=True, return_inverse=True)
    return [labels[place] for place in first], dict(zip(labels, places.tolist(), strict=True))


def _by_class(snapshot: Snapshot, stored: list[str], code_of: dict[str, int]) -> Iterator[tuple[int, Array]]:
    """Each class's probabilities, runs by cases. Of two classes, a file may give only one."""
    is_binary = max(code_of.values()) == 1
    spellings: dict[int, list[str]] = {0: [], 1: []} if is_binary else {}
    for label in stored:
        spellings.setdefault(code_of[label], []).append(label)
    if len(spellings) > 1:  # one class of many says nothing about the others
        yield from zip(spellings, each_class(snapshot, list(spellings.values())), strict=True)
