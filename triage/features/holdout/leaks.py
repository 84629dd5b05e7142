"""Groups that cross roles, and cases that repeat each other or the training data."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec import Struct

from triage.analysis.near import DEFAULT_THRESHOLD, near_duplicates
from triage.errors import InputError, TriageError, UnknownNameError
from triage.features.holdout.copies import distinct_rows
from triage.features.holdout.quotations import quotations_in
from triage.features.suspects import clashing_twins
from triage.model import ReadOptions, TableSource
from triage.records.holdout import Kind, Leak, Leaks
from triage.repository import Repository
from triage.revisions.boundary import ROLES, TRAIN
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array
from triage.store.database import texts as as_column
from triage.store.engine import ident, write_parquet
from triage.text import listed, plain_name
from triage.views import hints, leak_text

if TYPE_CHECKING:
    from triage.formats.tables import Table

QUOTED_WORDS = 10  # with punctuation. A shorter input, such as a stock question, turns up in a long text by chance.
_CHAT_COLUMNS = ("conversation", "chat")


class FoundLeak(Struct, frozen=True):
    """A `Leak` by rows, before its ids are looked up."""

    kind: Kind
    rows: list[int]
    note: str
    similarity: float | None = None
    conflicting: bool = False


def list_leaks(
    repo: Repository,
    training: TableSource | str | None = None,
    threshold: float = DEFAULT_THRESHOLD,
    options: ReadOptions | None = None,
    column: str = "",
) -> Leaks:
    """Find leaks, and name their cases by id only, so that sealed ones can take part.

    `training` is a table of texts that models were trained on.
    """
    snapshot = repo.snapshot()
    if column and training is None:
        raise TriageError(f"There is no training file to take that column from. {hints.NAME_TRAINING_FILE}")
    found = find_leaks(snapshot, threshold)
    if training is not None:
        found = [*found, *_in_training(repo, snapshot, training, threshold, options or ReadOptions(), column)]
    ids = iter(snapshot.cases.ids_of(np.array([row for leak in found for row in leak.rows], np.int32)))

    def named(leak: FoundLeak) -> Leak:
        cases, roles = [next(ids) for _ in leak.rows], _roles(snapshot, leak.rows)
        return Leak(leak.kind, cases, roles, leak.note, leak.similarity, leak.conflicting)

    return Leaks([named(leak) for leak in found])


def _in_training(
    repo: Repository,
    snapshot: Snapshot,
    source: TableSource | str,
    threshold: float,
    options: ReadOptions,
    column: str,
) -> Iterator[FoundLeak]:
    from triage.formats.tables import as_source, read_table

    if "input" not in snapshot.cases.columns:
        raise TriageError(f"The cases have no input to compare with a training file. {hints.IMPORT_CASES}")
    rows = np.flatnonzero(snapshot.present & (snapshot.boundary.role != TRAIN))
    with repo.folder.scratch() as scratch, repo.database.apart(scratch) as cursor:
        table = read_table(cursor, as_source(source), options, scratch)
        positions, texts = _training_texts(table, column)
        best: dict[int, tuple[float, int]] = {}
        # Training text may hold the question alone, or its choices too.
        for with_choices in {False, "choices" in snapshot.cases.columns}:
            owners, ours = _with_turns(rows.tolist(), snapshot.content.unsealed_texts(rows, with_choices))
            pairs = near_duplicates(ours, texts, threshold)
            for one, other, similarity in zip(pairs.first, pairs.second, pairs.similarity.tolist(), strict=True):
                if similarity > best.get(owners[one], (0.0, 0))[0]:
                    best[owners[one]] = similarity, positions[other]
        quoted = _quoted(snapshot, rows, texts, scratch / "training.parquet")
        inside = {row: positions[place] for row, place in quoted.items() if row not in best}
        for row, (similarity, position) in sorted(best.items(), key=lambda item: (-item[1][0], item[0])):
            line = table.line(position) if position >= 0 else None
            note = leak_text.like_training(similarity, table.name, table.unit, line)
            yield FoundLeak("training", [row], note, similarity)
        for row, position in sorted(inside.items()):
            line = table.line(position) if position >= 0 else None
            yield FoundLeak("training", [row], leak_text.inside_training(table.name, table.unit, line), 1.0)


def _quoted(snapshot: Snapshot, rows: Array, training: list[str], path: Path) -> dict[int, int]:
    """For those of `rows` whose input stands inside a training text, the place of the first such text."""
    places = np.arange(len(training), dtype=np.int32)
    with snapshot.cases.database.cursor({"training": {"row": places, "text": as_column(training)}}) as cursor:
        write_parquet(cursor, "SELECT row, NULL::VARCHAR AS case_id, text::VARCHAR AS input FROM training", path)
    found = quotations_in(snapshot, path, places, np.bincount(rows, minlength=snapshot.size) > 0)
    found.sort(key=lambda one: -one.source_row)
    return {one.row: one.source_row for one in found if one.words >= QUOTED_WORDS}


def _training_texts(table: "Table", column: str) -> tuple[list[int], list[str]]:
    """Each text with its row's position. Every column named like an input counts, since `input` is often empty."""
    from triage.formats.names import ROLES as USUAL_NAMES

    if column and plain_name(column) not in table.columns:
        raise UnknownNameError(f"column in {table.name} called", column, table.headers)
    usual = [name for name in table.columns if name in (*USUAL_NAMES["input"], *_CHAT_COLUMNS)]
    if not (column or usual) and len(table.columns) > 1:
        raise InputError(table.name, "No column is named like an input.", hints.NAME_TEXT_COLUMN)
    names = [plain_name(column)] if column else usual or table.columns
    cells = table.connection.execute(f"SELECT {', '.join(map(ident, names))} FROM {table.sql}").fetchall()
    filled = [(position, text) for position, row in enumerate(cells) for text in row if text]
    if not (column or usual):  # a bare list of texts, whose first line was taken for a header
        filled.append((-1, table.headers[0]))
    if not filled:
        raise InputError(table.name, f"There is no text in {listed(names)}.", hints.NAME_OTHER_COLUMN)
    return _with_turns([position for position, _ in filled], [text for _, text in filled])


class _Turn(Struct):
    role: str
    content: object = None


def _with_turns(owners: list[int], texts: list[str]) -> tuple[list[int], list[str]]:
    """The texts, and after them what the user said in any that is a chat, each with its owner."""
    turns: list[tuple[int, str]] = []
    for owner, text in zip(owners, texts, strict=True):
        if text.startswith("["):
            with suppress(msgspec.DecodeError, RecursionError):
                chat = msgspec.json.decode(text, type=list[_Turn])
                turns += [(owner, one.content) for one in chat if one.role == "user" and isinstance(one.content, str)]
    return [*owners, *(owner for owner, _ in turns)], [*texts, *(text for _, text in turns)]


def find_leaks(snapshot: Snapshot, threshold: float = DEFAULT_THRESHOLD) -> list[FoundLeak]:
    """Groups that cross roles, duplicates and near duplicates. Those that touch two roles come first."""

    def search() -> list[FoundLeak]:
        found = [*crossing_groups(snapshot), *_duplicates(snapshot), *_near(snapshot, threshold)]
        return sorted(found, key=lambda leak: (len(_roles(snapshot, leak.rows)) == 1, not leak.conflicting))

    return snapshot.memory.get(("leaks", threshold), search)


def _roles(snapshot: Snapshot, rows: list[int]) -> list[str]:
    return [ROLES[role] for role in sorted(set(snapshot.boundary.role[rows].tolist()))]


def crossing_groups(snapshot: Snapshot) -> list[FoundLeak]:
    """The groups that have cases in more than one role."""
    groups, present = snapshot.groups, snapshot.present
    roles = sum(np.bincount(groups, present & (snapshot.boundary.role == role)) > 0 for role in range(len(ROLES)))
    crossing = _sets(groups, present & (np.asarray(roles) > 1)[groups])
    return [FoundLeak("crossing", rows, leak_text.crossing(_roles(snapshot, rows))) for rows in crossing]


def _sets(codes: Array, chosen: Array) -> list[list[int]]:
    """The chosen rows, gathered by code."""
    rows = np.flatnonzero(chosen)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return [some.tolist() for some in np.split(rows, np.flatnonzero(np.diff(codes[rows])) + 1) if len(some)]


def _duplicates(snapshot: Snapshot) -> Iterator[FoundLeak]:
    twins, clashing = snapshot.cases.twins, clashing_twins(snapshot)
    for rows in _sets(twins, snapshot.present & (np.bincount(twins, snapshot.present) > 1)[twins]):
        conflicting = bool(clashing[rows].any())
        yield FoundLeak("duplicate", rows, leak_text.duplicate(conflicting), 1.0, conflicting)


def _near(snapshot: Snapshot, threshold: float) -> Iterator[FoundLeak]:
    rows = distinct_rows(snapshot)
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
        yield FoundLeak("near", [one, other], leak_text.near(similarity), similarity)
