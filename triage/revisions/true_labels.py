"""References as sets of labels."""

from collections.abc import Sequence

import numpy as np

from triage.errors import UnknownNameError
from triage.revisions.content import Content
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, texts
from triage.store.scorers.lists import are_flags, raised, reference_labels


def labels_in(snapshot: Snapshot, answers: Sequence[str]) -> list[list[str]]:
    """The labels that each of some typed answers has, as a reference."""
    query = f"SELECT {reference_labels()} FROM (SELECT [answer::VARCHAR] AS reference FROM typed)"
    return [labels for (labels,) in snapshot.cases.database.rows(query, tables={"typed": {"answer": texts(answers)}})]


class TrueLabels:
    """The readable cases' references. `truth` is each case's set, or -1. `sets` gives the set of each of `items`."""

    def __init__(self, snapshot: Snapshot, content: Content) -> None:
        self._snapshot = snapshot
        database, cases = snapshot.cases.database, content.cases(np.arange(snapshot.size))
        known = f"(FROM ({cases.sql}) WHERE len(reference) > 0)"
        rows, hashes = database.arrays(f"SELECT row, hash(reference) FROM {known}", tables=cases.tables)
        distinct, codes = np.unique(hashes, return_inverse=True)
        self.count, self.truth = len(distinct), np.full(snapshot.size, -1, np.int32)
        self.truth[rows] = codes
        parsed = f"""SELECT hash(reference) AS key, {reference_labels()} AS side
            FROM (SELECT DISTINCT reference FROM {known})"""
        query = f"""WITH parsed AS MATERIALIZED ({parsed}),
                form AS (SELECT bool_and({are_flags("side")}) AND min(len(side)) = max(len(side)) AS flags FROM parsed)
            SELECT key, unnest(list_distinct(if(flags, {raised("side")}, side))), flags FROM parsed, form"""
        keys, self.items, flags = database.arrays(query, tables=cases.tables)
        self.sets, self.are_flags = np.searchsorted(distinct, keys), bool(flags.any())
        self.labels: list[str] = sorted(set(self.items.tolist()))

    def spelled(self, label: str) -> str:
        """The label that a user named, as `labels` spells it."""
        found = [label] if label in self.labels else labels_in(self._snapshot, [label])[0]
        if len(found) != 1 or found[0] not in self.labels:
            raise UnknownNameError("label", label, self.labels)
        return found[0]

    def having(self, label: str) -> Array:
        """The cases whose reference has one of `labels`."""
        return np.isin(self.truth, self.sets[self.items == label])
