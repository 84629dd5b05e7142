"""Cases that were typed again with small changes, which a split must keep on one side."""

import re
from collections import Counter

import numpy as np

from triage.analysis.components import merged
from triage.analysis.near import near_duplicates
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array

LEAST_SIMILARITY = 0.9  # below it, most pairs are different questions in the same frame
MOST_COPIES = 20  # more than this are a template, and could take most of the cases to one side
_NOT_DIGITS = re.compile(r"\D+")


def families_with_copies(snapshot: Snapshot) -> Array:
    """The families, joined where two cases have nearly the same words and exactly the same numbers."""
    families = snapshot.families
    if "input" not in snapshot.cases.columns:
        return families
    first, second = _copies(snapshot)
    crowds = merged(np.arange(snapshot.size, dtype=np.int32), first, second)
    are_few = np.bincount(crowds)[crowds[first]] <= MOST_COPIES
    return merged(families, first[are_few], second[are_few])


def _copies(snapshot: Snapshot) -> tuple[Array, Array]:
    rows = distinct_rows(snapshot)
    texts = snapshot.content.unsealed_texts(rows)
    numbers = [_NOT_DIGITS.sub(" ", text).strip() for text in texts]
    uses = Counter(numbers)
    places = np.flatnonzero([uses[own] > 1 for own in numbers])
    pairs = near_duplicates([texts[place] for place in places], None, LEAST_SIMILARITY)
    first, second = places[pairs.first], places[pairs.second]
    alike = np.array([numbers[one] == numbers[other] for one, other in zip(first, second, strict=True)], bool)
    return rows[first[alike]], rows[second[alike]]


def distinct_rows(snapshot: Snapshot) -> Array:
    """The cases that are present, with only the first of any exact duplicates."""
    rows = np.flatnonzero(snapshot.present)
    return np.sort(rows[np.unique(snapshot.cases.twins[rows], return_index=True)[1]])
