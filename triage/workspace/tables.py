"""A revision as plain tables, for `sql` and for exports. docs/sql.md lists the columns."""

from collections.abc import Iterable

import numpy as np

from triage.store.database import Array, texts
from triage.store.engine import ident
from triage.store.rescoring import Cells
from triage.store.schema import DETAIL, FIELD, METRIC
from triage.workspace.boundary import ROLES
from triage.workspace.content import Content, Query
from triage.workspace.snapshot import Snapshot

CASE_COLUMNS = ("case_id", "input", "choices", "reference", "references", "group", "parents", "role")
FLAGS = ("sealed", "quarantined", "corrected")
RESULT_COLUMNS = ("case_id", "run", "output", "error", "stale", "repeats", "repeat")


def free_names(names: Iterable[str], taken: Iterable[str], suffix: str) -> dict[str, str]:
    """Users' own columns keep their names, unless one of ours has it."""
    used = {"place", *taken}
    return {name: f"{name}_{suffix}" if name in used else name for name in names}


def field_names(content: Content, also_taken: Iterable[str] = ()) -> dict[str, str]:
    return free_names(content.fields, (*CASE_COLUMNS, *FLAGS, *also_taken), "field")


def cases_table(snapshot: Snapshot, content: Content, rows: Array, also_taken: Iterable[str] = ()) -> Query:
    query, groups = content.cases(rows), snapshot.groups
    shared = (
        np.flatnonzero(np.bincount(groups) > 1)
        if snapshot.state.links or "parents" in snapshot.cases.columns
        else groups[:0]
    )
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


def _details(snapshot: Snapshot) -> list[str]:
    columns = (
        name.removeprefix(DETAIL)
        for names in snapshot.corpus.results.columns
        for name in names
        if name.startswith(DETAIL)
    )
    return list(dict.fromkeys([*columns, *sorted(snapshot.corpus.per_result)]))


def _own_columns(snapshot: Snapshot) -> tuple[dict[str, str], str]:
    """The metrics' names, with `score` for the main one, and the SQL for the details."""
    corpus = snapshot.corpus
    metrics = {name: metric for metric, name in free_names(corpus.metrics, RESULT_COLUMNS, "metric").items()}
    metrics = ({"score": corpus.main_metric.name} if corpus.metrics else {}) | metrics
    details = free_names(_details(snapshot), (*RESULT_COLUMNS, *metrics), "detail")
    return metrics, "".join(f", {ident(DETAIL + detail)} AS {ident(name)}" for detail, name in details.items())


def repeats_table(snapshot: Snapshot, rows: Array) -> Query:
    query, (metrics, details) = _named(snapshot, rows), _own_columns(snapshot)
    numbers = "".join(f", {ident(METRIC + metric)} AS {ident(name)}" for name, metric in metrics.items())
    return Query(
        f"SELECT case_id, run_name AS run, repeat, output, error{numbers}{details} FROM ({query.sql})", query.tables
    )


def results_table(snapshot: Snapshot, rows: Array) -> Query:
    """One row for each run and case, with the revision's scores and the first repeat's text."""
    query, (metrics, details), tables = _named(snapshot, rows), _own_columns(snapshot), {}
    values, joins = {}, ""
    for place, metric in enumerate(snapshot.corpus.metrics):
        cells = np.unique(Cells.join(snapshot.adjustments(metric)).cells)
        values[metric] = ident(METRIC + metric)
        if len(cells):
            tables[f"new_{place}"] = {"cell": cells, "new": snapshot.scores(metric).reshape(-1)[cells]}
            joins += f" LEFT JOIN new_{place} ON new_{place}.cell = run * {snapshot.size} + row"
            values[metric] = (
                f"CASE WHEN new_{place}.cell IS NULL THEN {values[metric]} ELSE nullif(new_{place}.new, 'NaN'::DOUBLE) END"
            )
    source = f"SELECT *, 1 AS repeats FROM ({query.sql})"
    if snapshot.corpus.results.having("repeat"):
        means = ", ".join(
            f"avg({ident(METRIC + name)}) OVER one AS {ident(METRIC + name)}" for name in snapshot.corpus.metrics
        )
        source = f"""SELECT * REPLACE (min(error) OVER one AS error, {means}), count(*) OVER one AS repeats FROM ({query.sql})
                     WINDOW one AS (PARTITION BY run, row) QUALIFY row_number() OVER (one ORDER BY length(repeat), repeat) = 1"""
    tables["stale_cells"] = {"cell": snapshot.stale(snapshot.corpus.main_metric.name)}
    numbers = "".join(f", {values[metric]} AS {ident(name)}" for name, metric in metrics.items())
    sql = f"""SELECT row * {len(snapshot.runs)}::BIGINT + run AS place, case_id, run_name AS run, output, error{numbers},
                  run * {snapshot.size} + row IN (FROM stale_cells) AS stale, repeats{details}
              FROM ({source}){joins}"""
    return Query(sql, query.tables | tables)
