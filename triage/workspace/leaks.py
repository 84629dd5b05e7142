"""Groups that cross roles, and cases that repeat each other or the training data."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec import Struct

from triage.analysis.near import DEFAULT_THRESHOLD, near_duplicates
from triage.errors import InputError
from triage.model import ReadOptions
from triage.store.database import Array
from triage.store.engine import ident
from triage.text import listed
from triage.workspace.boundary import ROLES
from triage.workspace.core import Core
from triage.workspace.snapshot import Snapshot
from triage.workspace.suspicion import clashing_twins

if TYPE_CHECKING:
    from triage.formats.tables import TableSource

Kind = Literal["crossing", "duplicate", "near", "training"]
CAVEAT = "Near-duplicate search cannot prove independence: a reworded case can pass it. Record parents when you derive cases."


class Found(Struct, frozen=True):
    kind: Kind
    rows: list[int]
    note: str
    similarity: float | None = None
    conflicting: bool = False


class Leak(Struct, frozen=True):
    kind: Kind
    cases: list[str]
    roles: list[str]
    note: str
    similarity: float | None
    conflicting: bool  # exact duplicates with different references


class Leaks(Struct, frozen=True):
    leaks: list[Leak]
    caveat: str = CAVEAT


class Leaking(Core):
    def leaks(
        self,
        training: "TableSource | str | None" = None,
        threshold: float = DEFAULT_THRESHOLD,
        options: ReadOptions | None = None,
    ) -> Leaks:
        """Ids only, so that sealed cases can take part. `training` is a table of texts that models were trained on."""
        snapshot = self._snapshot()
        found = find_leaks(snapshot, threshold)
        if training is not None:
            found = [
                *found,
                *self._in_training(
                    snapshot, Path(training) if isinstance(training, str) else training, threshold, options
                ),
            ]
        ids = iter(snapshot.cases.ids_of(np.array([row for leak in found for row in leak.rows], np.int32)))
        return Leaks(
            [
                Leak(
                    leak.kind,
                    [next(ids) for _ in leak.rows],
                    _roles(snapshot, leak.rows),
                    leak.note,
                    leak.similarity,
                    leak.conflicting,
                )
                for leak in found
            ]
        )

    def _in_training(
        self, snapshot: Snapshot, source: "TableSource", threshold: float, options: ReadOptions | None
    ) -> Iterator[Found]:
        from triage.formats.names import ROLES as USUAL_NAMES
        from triage.formats.tables import read_table

        with self._folder.scratch() as scratch, self._corpora.database.cursor() as cursor:
            table = read_table(cursor, source, options or ReadOptions(), scratch)
            usual = [name for name in USUAL_NAMES["input"] if name in table.columns]
            if not usual and len(table.columns) > 1:
                raise InputError(table.name, "No column is named like an input.", "Call the one with the text `input`.")
            texts = [
                text or ""
                for (text,) in cursor.execute(
                    f"SELECT {ident((usual or table.columns)[0])} FROM {table.sql}"
                ).fetchall()
            ]
            rows = np.flatnonzero(snapshot.present & (snapshot.boundary.role != ROLES.index("train")))
            best: dict[int, tuple[float, int]] = {}
            # Training text may hold the question alone, or its choices too.
            for with_choices in {False, "choices" in snapshot.cases.columns}:
                pairs = near_duplicates(snapshot.content.unsealed_texts(rows, with_choices), texts, threshold)
                for row, other, similarity in zip(
                    rows[pairs.first].tolist(), pairs.second.tolist(), pairs.similarity.tolist(), strict=True
                ):
                    best[row] = max(best.get(row, (0.0, 0)), (similarity, other))
            for row, (similarity, other) in sorted(best.items(), key=lambda item: -item[1][0]):
                yield Found(
                    "training",
                    [row],
                    f"{similarity:.0%} like {table.name}, {table.unit} {table.line(other)}",
                    similarity,
                )


def find_leaks(snapshot: Snapshot, threshold: float = DEFAULT_THRESHOLD) -> list[Found]:
    """Those that touch two roles come first."""

    def search() -> list[Found]:
        found = [*crossing_groups(snapshot), *_duplicates(snapshot), *_near(snapshot, threshold)]
        return sorted(found, key=lambda leak: (len(_roles(snapshot, leak.rows)) == 1, not leak.conflicting))

    return snapshot.memory.get(("leaks", threshold), search)


def _roles(snapshot: Snapshot, rows: list[int]) -> list[str]:
    return [ROLES[role] for role in sorted(set(snapshot.boundary.role[rows].tolist()))]


def _sets(codes: Array, chosen: Array) -> list[list[int]]:
    """The chosen rows, gathered by code."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return [some.tolist() for some in np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1) if len(some)]


def crossing_groups(snapshot: Snapshot) -> list[Found]:
    groups, present = snapshot.groups, snapshot.present
    roles = sum(np.bincount(groups, present & (snapshot.boundary.role == role)) > 0 for role in range(len(ROLES)))
    crossing = _sets(groups, present & (np.asarray(roles) > 1)[groups])
    return [Found("crossing", rows, f"one group is in {listed(_roles(snapshot, rows))}") for rows in crossing]


def _duplicates(snapshot: Snapshot) -> Iterator[Found]:
    twins, clashing = snapshot.cases.twins, clashing_twins(snapshot)
    for rows in _sets(twins, snapshot.present & (np.bincount(twins, snapshot.present) > 1)[twins]):
        conflicting = bool(clashing[rows].any())
        yield Found("duplicate", rows, "the same input" + ", with different references" * conflicting, 1.0, conflicting)


def _near(snapshot: Snapshot, threshold: float) -> Iterator[Found]:
    rows = np.flatnonzero(snapshot.present)
    rows = np.sort(rows[np.unique(snapshot.cases.twins[rows], return_index=True)[1]])
    memory = snapshot.corpus.memory
    pairs = memory.get(
        ("near", threshold, rows.tobytes()),
        lambda: near_duplicates(snapshot.content.unsealed_texts(rows), None, threshold),
    )
    first, second = rows[pairs.first], rows[pairs.second]
    apart = snapshot.groups[first] != snapshot.groups[second]
    for one, other, similarity in zip(
        first[apart].tolist(), second[apart].tolist(), pairs.similarity[apart].tolist(), strict=True
    ):
        yield Found("near", [one, other], f"{similarity:.0%} alike, in different groups", similarity)
