"""Taking in a column of grades that people gave elsewhere, and perhaps making an audit of it."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from triage.errors import InputError, TriageError, UnknownNameError
from triage.features.audit.start import planned_audit
from triage.features.decisions.cases import decide
from triage.features.decisions.checks import RefusedError
from triage.features.receipts import record_with_receipt
from triage.formats.names import ROLES
from triage.model import Decision, ReadOptions, TableSource
from triage.records.decisions import Receipt
from triage.repository import Repository
from triage.revisions.snapshot import Snapshot
from triage.store.engine import ident
from triage.store.schema import METRIC
from triage.text import count, plain_name
from triage.views import audit_text


def import_grades(
    repo: Repository,
    column: str,
    table: TableSource | str | None = None,
    metric: str = "",
    random: bool = False,
    reason: str = "",
    options: ReadOptions | None = None,
) -> Receipt:
    """Record a column as grades: one of a table, or else one that came with the results. Blanks are left out."""
    with repo.transaction():
        snapshot = repo.snapshot()
        audit = planned_audit(snapshot, (), metric, None, "", own_grades=None)
        if table is None:
            source, found = column, _imported_grades(snapshot, column, audit.metric)
        else:
            source, found = _table_grades(repo, snapshot, table, column, options or ReadOptions())
        sealed = ~snapshot.content.shows(rows := snapshot.cases.rows_of(one.case_id for one in found)) & (rows >= 0)
        grades = [replace(one, name=audit.metric) for one, hidden in zip(found, sealed, strict=True) if not hidden]
        if not grades:
            raise TriageError(f"The column {column} has no grade for any case outside the holdout.")
        try:
            receipt = decide(repo, grades, reason or f"imported the grades in {source}")
        except RefusedError as error:
            raise InputError(source, str(error), "No grade was imported.") from None
        summary = receipt.summary + (f"; left out {count(int(sealed.sum()), 'sealed result')}" if sealed.any() else "")
        if not random:
            return replace(receipt, summary=f"{summary}. {audit_text.NOT_SAID_RANDOM}")
        given: dict[str, set[str]] = defaultdict(set)
        for one in grades:
            given[snapshot.runs[snapshot.run_index(one.run)].key].add(one.case_id)
        sample = tuple((key, tuple(sorted(cases))) for key, cases in sorted(given.items()))
        started = record_with_receipt(repo, replace(audit, given=sample), reason)
        return replace(started, summary=f"{summary}; {started.summary}")


def _imported_grades(snapshot: Snapshot, column: str, metric: str) -> list[Decision]:
    corpus = snapshot.corpus
    name = plain_name(column) if plain_name(column) in corpus.metrics else column
    if name not in corpus.metrics or name == metric:
        raise UnknownNameError("column of grades", column, [other for other in corpus.metrics if other != metric])
    rows = np.flatnonzero(snapshot.content.readable(~np.isnan(corpus.results.scores(name)).all(axis=0)))
    ids = dict(zip(rows.tolist(), snapshot.cases.ids_of(rows), strict=True))
    columns = f"row, run, repeat, {ident(METRIC + name)} AS grade"
    return [
        Decision(
            "grade", ids[one["row"]], repr(one["grade"]), run=snapshot.names[one["run"]], repeat=one["repeat"] or ""
        )
        for one in snapshot.content.read(snapshot.content.results(rows), "row, run, repeat", columns)
        if one["grade"] is not None
    ]


def _table_grades(
    repo: Repository, snapshot: Snapshot, table: TableSource | str, column: str, options: ReadOptions
) -> tuple[str, list[Decision]]:
    from triage.formats.tables import as_source, read_table

    with repo.folder.scratch() as scratch, repo.database.apart(scratch) as cursor:
        read = read_table(cursor, as_source(table), options, scratch)
        case, run, repeat = (
            next((name for name in ROLES[role] if name in read.columns), "") for role in ("case_id", "run", "repeat")
        )
        records = [row for _, row in read.records()]
        others = [name for name in read.columns if name not in (case, repeat, plain_name(column))]
        run, runs = _run_column(records, [run] if run else others, snapshot.names) or (run, {})
        wanted = {column: plain_name(column), "case_id": case, **({"run": run} if len(snapshot.runs) > 1 else {})}
        if absent := [label for label, name in wanted.items() if name not in read.columns]:
            raise InputError(read.name, f"It has no column {absent[0]}.", "It needs case_id, run and the grades.")
        rows = [row for row in records if row[wanted[column]].strip()]
    return read.name, [
        Decision(
            "grade",
            row[case].strip(),
            row[wanted[column]],
            run=runs.get(row[run], row[run].strip()) if run else snapshot.names[0],
            repeat=row.get(repeat, "").strip(),
        )
        for row in rows
    ]


def _run_column(
    rows: list[dict[str, str]], columns: list[str], runs: Sequence[str]
) -> tuple[str, dict[str, str]] | None:
    """The one column whose cells all name runs, with the run of each cell. `v2` may stand for `agent_v2`."""

    def run_of(cell: str) -> str:
        ending = [run for run in runs if re.search(rf"[-_/ ]{re.escape(cell)}$", run)]
        return cell if cell in runs else ending[0] if len(ending) == 1 and not cell.isdigit() else ""

    found = []
    for name in columns:
        cells = {row[name] for row in rows if row[name].strip()}
        if 0 < len(cells) <= 2 * len(runs) and all((named := {cell: run_of(cell.strip()) for cell in cells}).values()):
            found.append((name, named))
    return found[0] if len(found) == 1 else None
