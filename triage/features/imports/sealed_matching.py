"""Tying the incoming cases that hold sealed text to the holdout's own."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from triage.arrays import difference
from triage.features.holdout.quotations import Quotation
from triage.features.imports.rewriting import rewritten
from triage.features.imports.sealed_text import held_inputs_in, texts_for_inputs, unknown_inputs
from triage.features.imports.sealed_wording import sealed_originals
from triage.formats.staged import Staged
from triage.revisions.snapshot import Snapshot
from triage.store.cases import padded
from triage.store.database import Array, Arrays, texts
from triage.store.engine import parquet, write_parquet
from triage.store.schema import CASE_COLUMNS
from triage.views import import_text


def match_sealed_text(
    snapshot: Snapshot, staged: Staged, may_join: bool, scratch: Path, notes: list[str]
) -> tuple[Staged, list[str]]:
    """Join results whose input wraps a holdout case's to that case. Also the other ids that hold sealed text.

    Each of those that is new gets the sealed case for a parent, so that neither is exposed without the other.
    """
    cases, boundary = snapshot.cases, snapshot.boundary
    if not boundary.held.any() or "input" not in cases.columns:
        return staged, []
    unknown = unknown_inputs(snapshot, staged.cases)
    others = texts_for_inputs(snapshot, staged, scratch / "other-texts.parquet")
    if not len(unknown) and not others:
        return staged, []
    found = held_inputs_in(snapshot, staged.cases, unknown)
    query = f"""SELECT own.row, case_id, coalesce(cases.row, -1)
                FROM {parquet(staged.cases)} own LEFT JOIN {cases.sql} cases USING (case_id)"""
    source_rows, ids, rows = cases.database.arrays(query)
    given, order = set(rows.tolist()), np.argsort(source_rows)
    ids, rows = ids[order], rows[order]
    targets = {place: _wrapped_case(quoted, rows[place], given) for place, quoted in found.items()}
    claims = Counter(row for _, row in {(ids[place], row) for place, row in targets.items()})
    joined = {
        ids[place]: row
        for place, row in targets.items()
        if may_join and row >= 0 and boundary.held[row]
        if claims[row] == 1
    }
    is_held = (rows >= 0) & boundary.held[rows]
    originals = _originals(snapshot, staged.cases, unknown[~is_held[unknown]], found)
    originals = {place: row for place, row in originals.items() if ids[place] not in joined}
    if others:
        without_input = unknown_inputs(snapshot, others)
        originals |= _originals(snapshot, others, without_input, held_inputs_in(snapshot, others, without_input))
    if new := {ids[place]: row for place, row in originals.items() if rows[place] < 0}:
        notes.append(import_text.sealed_with_originals(len(new)))
        staged = replace(staged, cases=_with_parents(snapshot, staged.cases, new, scratch / "linked.parquet"))
    if joined:
        staged = _unwrapped(snapshot, staged, joined, scratch, notes)
    return staged, [ids[place] for place in originals]


def _originals(snapshot: Snapshot, path: Path, source_rows: Array, found: dict[int, list[Quotation]]) -> dict[int, int]:
    """By row of a file, the sealed case that it quotes last, or else (of `source_rows`) the one that it rewords."""
    sealed = snapshot.boundary.sealed
    quoted = {place: one.row for place, some in found.items() for one in reversed(some) if sealed[one.row]}
    return quoted | sealed_originals(snapshot, path, difference(source_rows, list(found)))


def _with_parents(snapshot: Snapshot, path: Path, parents: dict[str, int], target: Path) -> Path:
    """A copy of a file of cases in which some ids have one more parent, given by its row in the workspace."""
    database = snapshot.cases.database
    own = padded(path, database.columns(path), {"parents": CASE_COLUMNS["parents"]})
    with database.cursor(_pairs(parents)) as cursor:
        query = f"""SELECT own.* REPLACE (if(parent IS NULL, parents, list_append(parents, parent)) AS parents)
                    FROM {own} own LEFT JOIN (SELECT given::VARCHAR AS given, case_id AS parent
                        FROM pairs JOIN {snapshot.cases.sql} USING (row)) ON given = own.case_id
                    ORDER BY own.row"""
        write_parquet(cursor, query, target)
    return target


def _pairs(rows: dict[str, int]) -> Arrays:
    return {"pairs": {"given": texts(list(rows)), "row": np.fromiter(rows.values(), np.int32)}}


def _unwrapped(snapshot: Snapshot, staged: Staged, joined: dict[str, int], scratch: Path, notes: list[str]) -> Staged:
    notes.append(import_text.paired_with_holdout(len(joined)))
    join = f"""(SELECT given::VARCHAR AS given, case_id AS known, input AS plain
                FROM pairs JOIN {snapshot.cases.sql} USING (row)) ON given = own.case_id"""
    values = {"case_id": "coalesce(known, own.case_id)", "input": "coalesce(plain, own.input)"}
    path = rewritten(snapshot, staged.cases, scratch / "unwrapped.parquet", values, join, _pairs(joined))
    return replace(staged, cases=path)


def _wrapped_case(quoted: list[Quotation], by_id: int, given: set[int]) -> int:
    """The case that a prompt asks, or -1. Without a known id it is the last one, since examples come first."""
    if by_id >= 0:
        return int(by_id) if any(one.row == by_id for one in quoted) else -1
    last, *rest = quoted
    is_ambiguous = any(one.stop == last.stop for one in rest)
    return -1 if is_ambiguous or last.row in given else last.row
