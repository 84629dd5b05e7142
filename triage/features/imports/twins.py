"""Telling apart a harness's cases that share an input and have no ids, when runs hold only some of them."""

from collections.abc import Mapping
from itertools import groupby
from pathlib import Path

import numpy as np

from triage.features.imports.rewriting import with_ids
from triage.formats.staged import Staged
from triage.revisions.snapshot import Snapshot
from triage.store.engine import ident, parquet
from triage.store.schema import FIELD

Positions = Mapping[str, tuple[str, int]]  # by id: a task, and a position in its dataset


def match_twins(snapshot: Snapshot, staged: Staged, scratch: Path) -> Path:
    """The import's file of cases, with the id for each twin that the workspace knows it by, or with a new one."""
    path = with_ids(snapshot, staged.cases, scratch / "twins.parquet", _known_twins(snapshot, staged))
    both = [name for name in snapshot.cases.database.columns(path) if name in snapshot.cases.columns]
    answer = [ident(name) for name in both if name == "reference" or name.startswith(FIELD)]
    if not answer or not (staged.positions or (staged.ids == "content" and staged.scored_by)):
        return path
    path = with_ids(snapshot, path, scratch / "answers.parquet", _twins_by_answer(snapshot, path, answer))
    return with_ids(snapshot, path, scratch / "new.parquet", _new_twins(snapshot, path, answer, staged.positions))


def samples_to_keep(positions: Positions) -> tuple[tuple[str, int, int], ...]:
    """Positions as unbroken stretches, each with its task."""
    numbered = enumerate(sorted(set(positions.values())))
    stretches = groupby(numbered, lambda item: (item[1][0], item[1][1] - item[0]))
    lists = ((task, [position for _, (_, position) in stretch]) for (task, _), stretch in stretches)
    return tuple((task, inside[0], inside[-1]) for task, inside in lists)


def _known_twins(snapshot: Snapshot, staged: Staged) -> dict[str, str]:
    """A run of part of a dataset cannot show that two cases share an input, but the workspace's ids do."""
    if not staged.positions:
        return {}
    query = f"SELECT case_id FROM {snapshot.cases.sql} WHERE contains(case_id, '#')"
    known = {case_id for (case_id,) in snapshot.cases.database.rows(query)}.difference(staged.positions)
    suffixed = ((case_id, f"{case_id}#{position}") for case_id, (_, position) in staged.positions.items())
    return {case_id: twin for case_id, twin in suffixed if twin in known}


def _new_twins(snapshot: Snapshot, path: Path, answer: list[str], positions: Positions) -> dict[str, str]:
    """New ids for cases that have a known input and another answer, at a position which its earlier runs skipped.

    A case that was corrected would be where it was.
    """
    cases = snapshot.cases
    differs = " OR ".join(f"own.{column} <> ours.{column}" for column in answer)
    query = f"SELECT case_id, ours.row FROM {parquet(path)} own JOIN {cases.sql} ours USING (case_id) WHERE {differs}"
    in_use = snapshot.corpus.mentioned
    rows = {case_id: row for case_id, row in cases.database.rows(query) if case_id in positions and in_use[row]}
    files = {file.name for file in cases.files}
    for event in (item.event for item in snapshot.state.imports):
        if not rows or (file := snapshot.state.file(event.cases)) not in files:
            continue
        had = np.isin(list(rows.values()), cases.rows_of_file(file))
        rows = {
            case_id: row
            for (case_id, row), was_there in zip(rows.items(), had, strict=True)
            if not was_there or _skipped(event.samples, *positions[case_id])
        }
    return {case_id: f"{case_id}#{positions[case_id][1]}" for case_id in rows}


def _skipped(samples: tuple[tuple[str, int, int], ...], task: str, position: int) -> bool:
    own = [(first, last) for name, first, last in samples if name == task]
    return bool(own) and not any(first <= position <= last for first, last in own)


def _twins_by_answer(snapshot: Snapshot, path: Path, answer: list[str]) -> dict[str, str]:
    """Pair a log's cases that share an input by their reference and fields, where those contradict their ids.

    A run of only the later one could not tell that it had a twin, so it took the id of the first.
    """
    cases, own = snapshot.cases, parquet(path)
    stem = "split_part(case_id, '#', 1)"
    ids = f"SELECT case_id FROM {own} UNION ALL SELECT case_id FROM {cases.sql}"
    shared = f"SELECT {stem} FROM ({ids}) WHERE contains(case_id, '#')"
    query = f"SELECT case_id, hash({stem}, {', '.join(answer)})"
    given, known = (
        dict(cases.database.rows(f"{query} FROM {source} WHERE {stem} IN ({shared}) ORDER BY row"))
        for source in (own, cases.sql)
    )
    return _exchanges(given, known)


def _exchanges(given: dict[str, int], known: dict[str, int]) -> dict[str, str]:
    """New ids for the given cases, from a hash of each given and known case's content, by id."""
    free: dict[int, list[str]] = {}
    for case_id, content in known.items():
        if given.get(case_id) != content:
            free.setdefault(content, []).append(case_id)
    moves = {
        case_id: free[content].pop(0)
        for case_id, content in given.items()
        if known.get(case_id) != content and free.get(content)
    }
    # A case whose id was taken gets the one that is left over.
    takers = {taken: case_id for case_id, taken in moves.items()}
    for displaced in [case_id for case_id in given if case_id in takers and case_id not in moves]:
        left = displaced
        while left in takers:
            left = takers[left]
        moves[displaced] = left
    return moves
