"""How an import's cases and results relate to those that the workspace already has."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.formats.staged import Staged
from triage.log.state import Imported
from triage.revisions.list_answers import are_label_sets
from triage.revisions.snapshot import Snapshot
from triage.store.cases import BOUND, FIRST, padded
from triage.store.database import Array, Database
from triage.store.engine import ident, parquet, write_parquet
from triage.store.references import CORRECTED, fixes, same_reference, to_score_by
from triage.store.schema import CASE_COLUMNS, FIELD
from triage.store.scorers.lists import written_labels


class Overlap(Struct, frozen=True, eq=False):
    """Arrays with one element for each incoming version of a case that the workspace has too."""

    source_rows: Array  # its row in the incoming file
    rows: Array
    reworded: Array
    never_seen_input: Array
    relabelled: Array
    never_seen_label: Array  # neither an earlier label nor the local correction
    as_corrected: Array
    other_choices: Array  # in wording or in order
    tied: Array  # by an input or reference that both sides give
    differing: dict[str, Array]  # by other column

    def shown(self, snapshot: Snapshot) -> "Overlap":
        """What may be reported: sealed cases seem to agree, or a message would confirm a guess at one."""
        readable = snapshot.content.shows(self.rows)
        tests = ("reworded", "never_seen_input", "relabelled", "never_seen_label", "other_choices")
        return replace(
            self,
            **{name: getattr(self, name) & readable for name in tests},
            as_corrected=self.as_corrected | ~readable,
            differing={name: differs & readable for name, differs in self.differing.items()},
        )


def staged_sql(database: Database, path: Path) -> str:
    """A staged file of cases as a relation that has every column."""
    return padded(path, database.columns(path), CASE_COLUMNS)


def overlap(snapshot: Snapshot, path: Path) -> Overlap:
    """Compare a staged file of cases with the workspace's cases of the same ids."""
    cases = snapshot.cases
    given = cases.database.columns(path)
    others = [
        name for name in given if name in cases.columns and (name.startswith(FIELD) or name in ("group", "parents"))
    ]

    first = {name: f"coalesce(cases.{ident(FIRST + name)}, cases.{name})" for name in BOUND}

    def reworded(text: str, choices: str) -> str:
        return f"(own.input <> {text} OR list_sort(own.choices) <> list_sort({choices}))"

    def relabelled(reference: str, choices: str = "cases.choices") -> str:
        ours, theirs = f"coalesce({choices}, own.choices)", f"coalesce(own.choices, {choices})"
        return f"NOT {same_reference('own.reference', theirs, reference, ours)}"

    tests = {
        "reworded": reworded("cases.input", "cases.choices"),
        "not_first_input": reworded(first["input"], first["choices"]),
        "relabelled": relabelled("cases.reference"),
        "not_first_label": relabelled(first["reference"], first["choices"]),
        "not_corrected": relabelled(CORRECTED),
        "other_choices": "own.choices <> cases.choices",
        "tied": "coalesce(own.input = cases.input, own.reference = cases.reference)",
        **{name: f"own.{ident(name)} <> cases.{ident(name)}" for name in others},
    }
    if snapshot.state.corrections and are_label_sets(snapshot):  # an export lists the labels of a typed `a,b`
        tests["not_corrected"] += f" AND own.reference IS DISTINCT FROM {written_labels(CORRECTED, ())}"
    if set(BOUND).isdisjoint(given):  # ids alone, which spares reading the text
        tests = {name: test if name in others else "false" for name, test in tests.items()}
    columns = ", ".join(f"coalesce({test}, false) AS test_{place}" for place, test in enumerate(tests.values()))
    query = (
        f"SELECT own.row AS source_row, cases.row, {columns} FROM {_joined(snapshot, path)} WHERE cases.row IS NOT NULL"
    )
    source_rows, rows, *outcomes = cases.database.arrays(query, tables={"fix": fixes(snapshot.content.references)})
    in_use = snapshot.corpus.mentioned[rows]
    found = {name: outcome[in_use] for name, outcome in zip(tests, outcomes, strict=True)}
    return Overlap(
        source_rows=source_rows[in_use],
        rows=rows[in_use],
        reworded=found["reworded"],
        never_seen_input=found["reworded"] & found["not_first_input"],
        relabelled=found["relabelled"],
        never_seen_label=found["relabelled"] & found["not_first_label"] & found["not_corrected"],
        as_corrected=~found["not_corrected"],
        other_choices=found["other_choices"],
        tied=found["tied"],
        differing={name: found[name] for name in others},
    )


def _joined(snapshot: Snapshot, path: Path) -> str:
    """Both sides' cases, with corrections in `fix`."""
    own = staged_sql(snapshot.cases.database, path)
    return f"{own} own LEFT JOIN {snapshot.cases.sql} cases USING (case_id) LEFT JOIN fix ON fix.row = cases.row"


def changed_rows(snapshot: Snapshot, imports: Iterable[Imported]) -> Array:
    """Marks the cases that were ever corrected, or that one of some imports relabelled or reworded."""
    changed = snapshot.marked(snapshot.state.ever_corrected)
    for item in imports:
        if item.event.changed:
            changed[snapshot.cases.rows_listed_in(item.event.changed)] = True
    return changed


def with_several_references(database: Database, staged: Staged, known_rows: Array) -> list[str]:
    """The ids whose versions in an import accept different answers, but for the cases at `known_rows` of its file."""
    cases = staged_sql(database, staged.cases)
    same = same_reference("main.reference", "main.choices", "other.reference", "other.choices")
    query = f"""SELECT case_id FROM (FROM {cases} WHERE row >= {staged.case_count}) other
                JOIN (FROM {cases} ANTI JOIN known USING (row) WHERE row < {staged.case_count}) main USING (case_id)
                WHERE NOT {same} GROUP BY case_id ORDER BY min(main.row)"""
    return list(database.arrays(query, tables={"known": {"row": known_rows}})[0])


def taken_results(snapshot: Snapshot, staged: Staged, shared: Overlap, keys: list[str]) -> dict[str, int]:
    """For each incoming run, how many of its cases already have a result."""
    run_indexes = np.array([snapshot.run_indexes.get(key, -1) for key in keys], int)
    if not staged.results or not (run_indexes >= 0).any() or not len(shared.source_rows):
        return {}
    runs, source_rows = snapshot.cases.database.arrays(f"SELECT DISTINCT run, row FROM {parquet(staged.results)}")
    rows = np.full(max(source_rows.max(), shared.source_rows.max()) + 1, -1)
    rows[shared.source_rows] = shared.rows
    taken = (
        (run_indexes[runs] >= 0)
        & (rows[source_rows] >= 0)
        & (snapshot.corpus.results.source[run_indexes[runs], rows[source_rows]] >= 0)
    )
    return {staged.runs[run]: number for run, number in enumerate(np.bincount(runs[taken]).tolist()) if number}


def write_provenance(snapshot: Snapshot, path: Path, target: Path, changed: Array, with_references: bool) -> Path:
    """Write down what results that do not say so were scored against, for the cases that have changed.

    A changed input is taken to be the present one. A changed reference is unknown, which is an empty list.
    `with_references` gives every case its present reference instead, for results that are about to be scored.
    """
    database = snapshot.cases.database

    def if_updated(name: str) -> str:
        return f"CASE WHEN cases.{ident(FIRST + name)} IS NOT NULL THEN cases.{name} END"

    reference = "CASE WHEN cases.row IN (SELECT row FROM changed) THEN [] END"
    if with_references:
        reference = to_score_by(CORRECTED, "cases.choices", "own.choices")
    assumed = {
        "reference": reference,
        "input": if_updated("input"),
        "choices": "cases.choices" if with_references else if_updated("choices"),
    }
    values = {name: f"own.{ident(name)}" for name in database.columns(path)}
    values |= {name: f"coalesce(own.{name}, {value})" for name, value in assumed.items()}
    columns = ", ".join(f"{value} AS {ident(name)}" for name, value in values.items())
    query = f"SELECT {columns} FROM {_joined(snapshot, path)} ORDER BY own.row"
    tables = {"fix": fixes(snapshot.content.references), "changed": {"row": np.flatnonzero(changed)}}
    with database.cursor(tables) as cursor:
        write_parquet(cursor, query, target)
    return target
