"""How an import's cases and results relate to those that the workspace already has."""

from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.errors import TriageError
from triage.formats.staged import Staged
from triage.store.cases import FIRST, padded
from triage.store.database import Array, Database
from triage.store.engine import ident, parquet, write_parquet
from triage.store.rescoring import CORRECTED, fixes, gold
from triage.store.schema import CASE_COLUMNS, FIELD, METRIC
from triage.store.scorers import Scorer, scorer_named
from triage.workspace.snapshot import Snapshot


class Overlap(Struct, frozen=True, eq=False):
    """Arrays with one element for each incoming version of a case that the workspace has too."""

    own: Array  # its row in the incoming file
    rows: Array
    reworded: Array
    never_seen_input: Array
    relabelled: Array
    never_seen_label: Array  # neither an earlier label nor the local correction
    as_corrected: Array
    tied: Array  # by an input or reference that both sides give
    differing: dict[str, Array]  # by other column


def staged_sql(database: Database, path: Path) -> str:
    return padded(path, database.columns(path), CASE_COLUMNS)


def _joined(snapshot: Snapshot, path: Path) -> str:
    """Both sides' cases, with corrections in `fix`."""
    own = staged_sql(snapshot.cases.database, path)
    return f"{own} own LEFT JOIN {snapshot.cases.sql} cases USING (case_id) LEFT JOIN fix ON fix.row = cases.row"


def overlap(snapshot: Snapshot, path: Path) -> Overlap:
    cases = snapshot.cases
    others = [
        name
        for name in cases.database.columns(path)
        if name in cases.columns and (name.startswith(FIELD) or name in ("group", "parents"))
    ]

    def reworded(input: str, choices: str) -> str:
        return (
            f"coalesce(own.input <> {input}, false) OR coalesce(list_sort(own.choices) <> list_sort({choices}), false)"
        )

    def relabelled(reference: str) -> str:
        theirs = gold("own.reference", "coalesce(own.choices, cases.choices)")
        return f"CASE WHEN own.reference <> {reference} OR own.choices <> cases.choices THEN coalesce({theirs} <> {gold(reference, 'coalesce(cases.choices, own.choices)')}, false) ELSE false END"

    def first(name: str) -> str:
        return f"coalesce(cases.{ident(FIRST + name)}, cases.{name})"

    tests = [
        reworded("cases.input", "cases.choices"),
        reworded(first("input"), first("choices")),
        relabelled("cases.reference"),
        relabelled(first("reference")),
        relabelled(CORRECTED),
        "coalesce(own.input = cases.input, own.reference = cases.reference, false)",
        *(f"coalesce(own.{ident(name)} <> cases.{ident(name)}, false)" for name in others),
    ]
    columns = ", ".join(f"{test} AS test_{place}" for place, test in enumerate(tests))
    query = f"SELECT own.row AS own, cases.row, {columns} FROM {_joined(snapshot, path)} WHERE cases.row IS NOT NULL"
    found = cases.database.arrays(query, tables={"fix": fixes(snapshot.content.references)})
    in_use = snapshot.corpus.mentioned[found[1]]
    own, rows, new_input, not_first_input, new_label, not_first_label, not_corrected, tied, *differing = (
        column[in_use] for column in found
    )
    unseen_label = new_label & not_first_label & not_corrected
    return Overlap(
        own,
        rows,
        new_input,
        new_input & not_first_input,
        new_label,
        unseen_label,
        ~not_corrected,
        tied,
        dict(zip(others, differing, strict=True)),
    )


def taken_results(snapshot: Snapshot, staged: Staged, shared: Overlap, keys: list[str]) -> dict[str, int]:
    """For each incoming run, how many of its cases already have a result."""
    lines = np.array([snapshot.lines.get(key, -1) for key in keys], int)
    if not staged.results or not (lines >= 0).any() or not len(shared.own):
        return {}
    runs, own = snapshot.cases.database.arrays(f"SELECT DISTINCT run, row FROM {parquet(staged.results)}")
    rows = np.full(max(own.max(), shared.own.max()) + 1, -1)
    rows[shared.own] = shared.rows
    taken = (lines[runs] >= 0) & (rows[own] >= 0) & (snapshot.corpus.results.source[lines[runs], rows[own]] >= 0)
    return {staged.runs[run]: number for run, number in enumerate(np.bincount(runs[taken]).tolist()) if number}


def bind(snapshot: Snapshot, path: Path, target: Path, changed: Array, with_references: bool) -> Path:
    """Write down what results that do not say so were scored against, for the cases that have changed.

    A changed input is taken to be the present one. A changed reference is unknown, which is an empty list.
    `with_references` gives every case its present reference instead, for results that are about to be scored.
    """
    database = snapshot.cases.database
    present = (
        f"WHEN true THEN {CORRECTED}" if with_references else "WHEN cases.row IN (SELECT row FROM changed) THEN []"
    )
    values = {name: f"own.{ident(name)}" for name in database.columns(path)}
    values["reference"] = f"coalesce(own.reference, CASE {present} END)"
    values["input"] = f"coalesce(own.input, CASE WHEN cases.{ident(FIRST + 'input')} IS NOT NULL THEN cases.input END)"
    values["choices"] = (
        f"coalesce(own.choices, CASE WHEN cases.{ident(FIRST + 'choices')} IS NOT NULL OR {with_references} THEN cases.choices END)"
    )
    query = f"SELECT {', '.join(f'{value} AS {ident(name)}' for name, value in values.items())} FROM {_joined(snapshot, path)} ORDER BY own.row"
    with database.cursor(
        {"fix": fixes(snapshot.content.references), "changed": {"row": np.flatnonzero(changed)}}
    ) as cursor:
        write_parquet(cursor, query, target)
    return target


def fitting_scorer(database: Database, cases: Path) -> Scorer:
    """The scorer that the references call for."""
    query = f"""SELECT count(reference[1]), bool_and(choices IS NOT NULL AND regexp_full_match(reference[1], '[A-Z]')),
                    bool_and(TRY_CAST(replace(reference[1], ',', '') AS DOUBLE) IS NOT NULL)
                FROM {staged_sql(database, cases)} WHERE reference[1] IS NOT NULL"""
    ((references, letters, numbers),) = database.rows(query)
    if not references:
        raise TriageError(
            "The results have no score, and their cases no reference to score the outputs against. "
            "Name the column with --map score=COLUMN or --map reference=COLUMN, or give --cases FILE."
        )
    return scorer_named("choice" if letters else "number" if numbers else "normalised")


def add_scores(database: Database, staged: Staged, cases: Path, scorer: Scorer, target: Path) -> Path:
    assert staged.results
    columns = database.columns(staged.results)
    scorable = "output IS NOT NULL" + " AND error IS NULL" * ("error" in columns)
    query = f"""SELECT results.*, CASE WHEN {scorable} THEN {scorer.sql} END AS {ident(METRIC + "score")}
                FROM {parquet(staged.results)} results JOIN {staged_sql(database, cases)} USING (row)
                ORDER BY row, run{", repeat" * ("repeat" in columns)}"""
    with database.cursor() as cursor:
        scorer.prepare(cursor)
        write_parquet(cursor, query, target, 4 * staged.results.stat().st_size / max(staged.result_count, 1))
    return target
