"""The graded outputs as a table, to test a judge on."""

from pathlib import Path

import numpy as np

from triage.arrays import unique
from triage.errors import TriageError
from triage.features.audit.draw import comparable, draw_of
from triage.features.export.files import write_table
from triage.features.export.safe_write import writing_safely
from triage.features.export.tables import ExportedTable
from triage.formats import writers
from triage.records.export import Exported
from triage.repository import Repository
from triage.revisions.content import Query
from triage.revisions.snapshot import Snapshot
from triage.store.database import Array, texts
from triage.store.engine import ident
from triage.store.outputs import repeat_code_sql
from triage.store.schema import DETAIL, METRIC


def export_grades(
    repo: Repository, to: str | Path, format: str = "", metric: str = "", force: bool = False
) -> Exported:
    """One row for each distinct output with a grade. `audited` marks those that an audit drew at random."""
    snapshot, target = repo.snapshot(), Path(to).expanduser()
    kind = writers.format_of(format, target, tables_only=True)
    name = snapshot.corpus.metric(metric or next(reversed(snapshot.state.audits), "")).name
    graded = _graded(snapshot, name)
    if not len(rows := unique(graded["row"])):
        raise TriageError(f"No readable output has a grade on {name}, so there is nothing to export.")
    paths = writers.paths_of(kind, target)
    with writing_safely(repo, paths, force):
        notes = write_table(repo, _table(snapshot, name, rows, graded), kind, target)
    return Exported([str(path) for path in paths], len(rows), snapshot.revision, notes)


def _graded(snapshot: Snapshot, metric: str) -> dict[str, Array]:
    audit, drawn = snapshot.state.audits.get(metric), np.empty(0, int)
    if audit:
        draw = draw_of(snapshot, audit)
        drawn = draw.ids[draw.is_counted]
    sources = [snapshot.grades(name) for name in (metric, *comparable(snapshot, metric, audit.also if audit else ()))]
    positions, cells, grades = (
        np.concatenate([getattr(source, part) for source in sources]) for part in ("positions", "cells", "scores")
    )
    known = snapshot.outputs.index.outputs
    firsts = np.unique(known.ids[positions], return_index=True)[1]
    usable = snapshot.content.readable(
        snapshot.present & ~snapshot.quarantined & ~snapshot.marked(snapshot.state.redacted)
    )
    firsts = firsts[usable[cells[firsts] % snapshot.size]]
    run_indexes, rows = np.divmod(cells[firsts], snapshot.size)
    return {
        "row": rows,
        "run": run_indexes,
        "code": known.repeats[positions[firsts]],
        "grade": grades[firsts],
        "audited": np.isin(known.ids[positions[firsts]], drawn),
    }


def _table(snapshot: Snapshot, metric: str, rows: Array, graded: dict[str, Array]) -> ExportedTable:
    cases, results, stored = snapshot.content.cases(rows), snapshot.content.results(rows), snapshot.corpus.results
    of_results = {
        "repeat": "repeat",
        "transcript": DETAIL + "transcript",
        "judged": METRIC + metric,
        "explanation": DETAIL + "explanation",
    }
    optional = {"choices": "choices"} if "choices" in snapshot.cases.columns else {}
    optional |= {name: column for name, column in of_results.items() if stored.having(column)}
    others = "".join(f", {ident(column)} AS {name}" for name, column in optional.items())
    sql = f"""SELECT row_number() OVER (ORDER BY row, results.run, repeat) AS place, case_id, name::VARCHAR AS run,
                  input, if(len(reference) > 1, to_json(reference)::VARCHAR, reference[1]) AS reference,
                  reference AS "references", output, grade, audited{others}
              FROM ({results.sql}) results JOIN graded USING (row, run) JOIN run_names USING (run)
              JOIN ({cases.sql}) USING (row) WHERE code = {repeat_code_sql(stored)}"""
    names = {"run": np.arange(len(snapshot.runs)), "name": texts(snapshot.names)}
    query = Query(sql, cases.tables | results.tables | {"graded": graded, "run_names": names})
    return ExportedTable(query, ["case_id", "run", "input", "reference", "output", "grade", "audited", *optional])
