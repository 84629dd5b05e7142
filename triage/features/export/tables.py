"""A revision as plain tables, for `sql` and for exports. docs/sql.md lists the columns."""

from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.arrays import unique
from triage.formats.names import SUBSET
from triage.formats.writers import PLACE, SPREADSHEETS, Format
from triage.revisions.boundary import ROLES
from triage.revisions.content import Content, Query
from triage.revisions.list_answers import are_label_sets
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, texts
from triage.store.engine import ident, literal
from triage.store.rescoring import Cells
from triage.store.schema import DETAIL, FIELD, METRIC
from triage.store.scorers.lists import written_labels

CASE_COLUMNS = ("case_id", "input", "choices", "reference", "references", "group", "parents", "role")
FLAGS = ("sealed", "quarantined", "corrected")
RESULT_COLUMNS = ("case_id", "run", "output", "error", "stale", "repeats", "repeat")
# Several answers, or one that would be read back as several.
_AS_LIST = """len("references") > 1 OR regexp_matches(reference, '^\\[\\s*"')"""


def free_names(names: Iterable[str], taken: Iterable[str], suffix: str) -> dict[str, str]:
    """A column name for each of the user's `names`: the same, or with a suffix where it is `taken`."""
    ours, free = {"place", *taken}, {name: name for name in names}
    for name in [name for name in free if name in ours]:
        while free[name] in ours or free[name] in free:
            free[name] += f"_{suffix}"
    return free


def field_names(content: Content, also_taken: Iterable[str] = ()) -> dict[str, str]:
    """The column name of each field in the table of cases."""
    return free_names(content.fields, (*CASE_COLUMNS, *FLAGS, *also_taken), "field")


def cases_table(snapshot: Snapshot, content: Content, rows: Array, also_taken: Iterable[str] = ()) -> Query:
    """The query for the cases at `rows`, with their roles, groups and flags."""
    query, groups = content.cases(rows), snapshot.groups
    joined = snapshot.state.links or "parents" in snapshot.cases.columns  # else `group` names each component already
    shared = np.flatnonzero(np.bincount(groups) > 1) if joined else groups[:0]
    tables = query.tables | {
        "status": {
            "place": np.arange(len(rows)),
            "code": groups[rows],
            "role": snapshot.boundary.role[rows],
            "quarantined": snapshot.quarantined[rows],
            "corrected": snapshot.marked(snapshot.state.corrections)[rows],
        },
        "components": {"code": shared, "name": snapshot.names_of(groups)[shared] if len(shared) else texts([])},
    }
    fields = "".join(
        f", {ident(FIELD + field)} AS {ident(name)}" for field, name in field_names(content, also_taken).items()
    )
    sql = f"""SELECT place, case_id, input, choices, reference[1] AS reference, reference AS "references",
                  coalesce(name::VARCHAR, "group") AS "group", parents, {list(ROLES)}[role + 1] AS role,
                  sealed, quarantined, corrected{fields}
              FROM ({query.sql}) JOIN status USING (place) LEFT JOIN components USING (code)"""
    return Query(sql, tables)


class ExportedTable(Struct, frozen=True):
    """What an export writes."""

    query: Query
    columns: list[str]  # of cases, those that the imports had
    fields: list[str] = []
    weighted: bool = False
    as_lists: bool = False  # every reference, where a column has one type
    subset: str = ""  # the export's name, where it holds only some of the cases
    beside: list[str] = []  # the columns of a queue's results
    own: dict[str, str] = {}  # in place of all those, the user's headers with the SQL for each
    labels: str = ""  # the SQL for a list that is written in place of each reference

    def for_table(self, kind: Format) -> str:
        """In a form that imports again, beside each row's place."""
        if self.labels:
            reference = self.labels
        elif kind in SPREADSHEETS:
            reference = f"""CASE WHEN {_AS_LIST} THEN to_json("references")::VARCHAR ELSE reference END"""
        else:
            reference = '"references"' if self.as_lists else "reference"
        names = [*self.columns, *self.fields, *(["weight"] if self.weighted else []), *self.beside]
        cells = self.own or {name: ident(name) for name in names}
        columns = [
            f"{reference if cell == ident('reference') else cell} AS {ident(name)}" for name, cell in cells.items()
        ]
        if self.subset:
            columns.append(f"{literal(self.subset)} AS {SUBSET}")
        return f"SELECT place AS {PLACE}, {', '.join(columns)} FROM ({self.query.sql})"

    def for_harness(self) -> str:
        columns = ["case_id, input, choices", '"references", "group"', "weight" if self.weighted else "NULL"]
        return f"SELECT {', '.join([*columns, *map(ident, self.fields)])} FROM ({self.query.sql}) ORDER BY place"


def dataset_of(snapshot: Snapshot, content: Content, rows: Array, weights: Array | None = None) -> ExportedTable:
    """The cases at `rows` as an export, with only the columns that the dataset has."""
    taken = [] if weights is None else ["weight"]
    query = cases_table(snapshot, content, rows, taken)
    if weights is not None:
        tables = query.tables | {"weights": {"place": np.arange(len(rows)), "weight": weights}}
        query = Query(f"FROM ({query.sql}) JOIN weights USING (place)", tables)
    gained = {
        "reference": bool(snapshot.state.corrections),
        "group": snapshot.groups.max() + 1 < snapshot.size,
        "role": snapshot.boundary.role.any(),
    }
    columns = [name for name in CASE_COLUMNS if name in snapshot.cases.columns or gained.get(name)]
    as_lists = bool(content.read(query, "1", f"bool_or({_AS_LIST}) AS found")[0]["found"])
    return ExportedTable(query, columns, list(field_names(content, taken).values()), weights is not None, as_lists)


def with_label_lists(table: ExportedTable, snapshot: Snapshot) -> ExportedTable:
    """The table with every set of labels as a list, be it one label or a typed `a,b`, if lists were imported.

    Sets that were imported as text stay so, or an update from the export would change every case.
    """
    cases = snapshot.cases
    if table.own or "reference" not in cases.columns or not are_label_sets(snapshot):
        return table
    if not cases.database.rows(f"SELECT 1 FROM {cases.sql} WHERE len(reference) > 1 LIMIT 1"):
        return table
    labels = f"SELECT unnest(reference) AS label FROM {cases.sql}"
    whole = cases.database.rows(f"SELECT DISTINCT label FROM ({labels}) WHERE regexp_matches(label, '[,;|]')")
    return replace(table, labels=written_labels(ident("references"), [label for (label,) in whole]))


def repeats_table(snapshot: Snapshot, rows: Array) -> Query:
    """The query for every attempt on the cases at `rows`, as imported."""
    query, (metrics, details) = _named(snapshot, rows), _own_columns(snapshot)
    own = _renamed(METRIC, metrics) + _renamed(DETAIL, details)
    return Query(f"SELECT case_id, run_name AS run, repeat, output, error{own} FROM ({query.sql})", query.tables)


def result_names(snapshot: Snapshot) -> list[str]:
    """The columns of `results_table`, with the grade last. It gives way to a user's column of that name."""
    metrics, details = _own_columns(snapshot)
    names = ["case_id", "run", "output", "error", *metrics, "stale", "repeats", *details]
    return [*names, *free_names(["grade"], [*names, *snapshot.content.fields], "review").values()]


def _own_columns(snapshot: Snapshot) -> tuple[dict[str, str], dict[str, str]]:
    """By column name: the metrics, with `score` for the main one, and the details."""
    corpus = snapshot.corpus
    metrics = {name: metric for metric, name in free_names(corpus.metrics, RESULT_COLUMNS, "metric").items()}
    metrics = ({"score": corpus.main_metric.name} if corpus.metrics else {}) | metrics
    details = free_names(_details(snapshot), (*RESULT_COLUMNS, *metrics), "detail")
    return metrics, {name: detail for detail, name in details.items()}


def _renamed(prefix: str, columns: dict[str, str]) -> str:
    return "".join(f", {ident(prefix + stored)} AS {ident(name)}" for name, stored in columns.items())


def _details(snapshot: Snapshot) -> list[str]:
    columns = (
        name.removeprefix(DETAIL)
        for names in snapshot.corpus.results.columns
        for name in names
        if name.startswith(DETAIL)
    )
    former_fields = snapshot.corpus.per_result.intersection(snapshot.cases.fields)
    return list(dict.fromkeys([*columns, *sorted(former_fields)]))


def _named(snapshot: Snapshot, rows: Array) -> Query:
    """Each repeat as imported, with its case's id, its run's name, and every column that any import has."""
    query, corpus = snapshot.content.results(rows), snapshot.corpus
    columns = ["repeat", "output", "error", *(DETAIL + name for name in _details(snapshot))]
    padding = [f"NULL::VARCHAR AS {ident(name)}" for name in columns] + [
        f"NULL::DOUBLE AS {ident(METRIC + name)}" for name in corpus.metrics
    ]
    sql = f"""SELECT results.*, case_id, run_names.name::VARCHAR AS run_name
              FROM ({query.sql} UNION ALL BY NAME (SELECT {", ".join(padding)} WHERE false)) results
              JOIN {snapshot.cases.sql} USING (row) JOIN run_names USING (run)"""
    return Query(
        sql, query.tables | {"run_names": {"run": np.arange(len(snapshot.runs)), "name": texts(snapshot.names)}}
    )


def results_table(snapshot: Snapshot, rows: Array, run_indexes: Sequence[int] = ()) -> Query:
    """The query for each run's result on the cases at `rows`, with the revision's scores. By default all runs."""
    query, (metrics, details) = _one_per_case(snapshot, rows), _own_columns(snapshot)
    tables: dict[str, dict[str, Array]] = {
        **query.tables,
        "stale_cells": {"cell": snapshot.stale(snapshot.corpus.main_metric.name)},
        "places": {"row": rows.astype(np.int32), "case_place": np.arange(len(rows))},
        "grades": _grades(snapshot),
    }
    cell, values, joins = f"run * {snapshot.size} + row", {}, ""
    for number, metric in enumerate(snapshot.corpus.metrics):
        cells, new = unique(Cells.join(snapshot.adjustments(metric)).cells), f"new_{number}"
        values[metric] = imported = ident(METRIC + metric)
        if len(cells):
            tables[new] = {"cell": cells, "value": snapshot.scores(metric).reshape(-1)[cells]}
            joins += f" LEFT JOIN {new} ON {new}.cell = {cell}"
            values[metric] = f"if({new}.cell IS NULL, {imported}, nullif({new}.value, 'NaN'::DOUBLE))"
    numbers = "".join(f", {values[metric]} AS {ident(name)}" for name, metric in metrics.items())
    of_runs = f"WHERE run IN {list(run_indexes)}" if run_indexes else ""
    sql = f"""SELECT case_place * {len(snapshot.runs)} + run AS place, case_id, run_name AS run, output, error{numbers},
                  {cell} IN (FROM stale_cells) AS stale, repeats{_renamed(DETAIL, details)},
                  grades.value AS {ident(result_names(snapshot)[-1])}
              FROM ({query.sql}) JOIN places USING (row){joins} LEFT JOIN grades ON grades.cell = {cell} {of_runs}"""
    return Query(sql, tables)


def _grades(snapshot: Snapshot) -> dict[str, Array]:
    """Those on the main metric, by cell."""
    cells = snapshot.graded(metric := snapshot.corpus.main_metric.name)
    values = snapshot.grades(metric).alone.scores if len(cells) else np.empty(0)
    shown = snapshot.content.shows(cells % max(snapshot.size, 1))
    return {"cell": cells[shown], "value": values[shown]}


def _one_per_case(snapshot: Snapshot, rows: Array) -> Query:
    """The first repeat's text, with the mean of each metric and any repeat's error."""
    query = _named(snapshot, rows)
    if not snapshot.corpus.results.having("repeat"):
        return Query(f"SELECT *, 1 AS repeats FROM ({query.sql})", query.tables)
    metrics = [ident(METRIC + name) for name in snapshot.corpus.metrics]
    merged = ["min(error) OVER one AS error", *(f"avg({metric}) OVER one AS {metric}" for metric in metrics)]
    sql = f"""SELECT * REPLACE ({", ".join(merged)}), count(*) OVER one AS repeats FROM ({query.sql})
              WINDOW one AS (PARTITION BY run, row)
              QUALIFY row_number() OVER (one ORDER BY length(repeat), repeat) = 1"""
    return Query(sql, query.tables)
