"""The results of an import, one row for each run, case and repeat."""

from pathlib import Path

import numpy as np

from triage import limits
from triage.errors import InputError, TriageError
from triage.formats.staging.cases import Cases, row_bytes
from triage.formats.staging.extras import Extras
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row, numbering, select
from triage.store.engine import ident, literal, parquet, write_parquet
from triage.store.schema import DETAIL, METRIC
from triage.text import listed, one_line


def find_runs(rows: Rows, rename: str | None) -> dict[str, str]:
    """From each run as it is spelled to its name, in the order first seen."""
    runs: dict[str, str] = {}
    for layout in rows.of_results:
        table = layout.table
        found = [(run, 0) for run, _, _ in layout.parts()]
        if column := layout.roles.get("run"):
            query = f"SELECT {column.sql}, min(rowid) FROM {table.stored} GROUP BY 1 ORDER BY 2 LIMIT {limits.RUNS + 1}"
            found = rows.connection.execute(query).fetchall()
        for run, position in found:
            if not (run or "").strip() or "\0" in run:
                raise table.fault(position, "The run has no name.", "Fill it in on every row.")
            runs[run] = run.strip() if rename is None or layout.is_log else rename
        if len(runs) > limits.RUNS:
            problem = f"There are over {limits.RUNS:,} runs."
            raise InputError(table.name, problem, "Check which column names the run, and say so with --map run=COLUMN.")
        if rename is not None and not layout.is_log and len(names := {run.strip() for run, _ in found}) > 1:
            problem = f"--run names one run, and this holds {listed(sorted(one_line(name, 60) for name in names))}."
            raise InputError(table.name, problem, "Leave --run out.")
    return runs


def write_results(rows: Rows, extras: Extras, cases: Cases, runs: dict[str, str], path: Path) -> int:
    """Write the file, and count its rows."""
    connection = rows.connection
    numbers = {name: number for number, name in enumerate(dict.fromkeys(runs.values()))}
    if len(numbers) * cases.count > limits.CELLS:
        raise TriageError(
            f"{len(numbers):,} runs by {cases.count:,} cases is over the limit of {limits.CELLS:,}. "
            "Check that runs share their case ids, or use a workspace for each suite."
        )
    run_sql = numbering(connection, ", ".join(map(literal, runs)))("run")
    if len(numbers) < len(runs):
        run_sql = f"{[numbers[name] for name in runs.values()]}[{run_sql} + 1]"
    with_data = {name for name, extra in extras.by_name.items() if extra.columns}
    others = rows.roles(("repeat", "output", "error"))
    others += [METRIC + metric.name for metric in extras.metrics() if metric.name in with_data]
    others += [DETAIL + name for name, extra in extras.by_name.items() if extra.kind == DETAIL]
    source = rows.results(extras.result_cells)
    size = row_bytes(rows, f"({select({name: ident(name) for name in ('run', *others)}, source)})")
    query = select({"row": cases.row_sql, "run": run_sql} | {name: ident(name) for name in others}, source)
    write_parquet(connection, query, path, size)
    keys = _keys(rows, cases, path, len(numbers))
    keys.sort()
    if (keys[1:] == keys[:-1]).any():
        raise _duplicate(rows, run_sql, list(numbers))
    return len(keys)


def _keys(rows: Rows, cases: Cases, path: Path, runs: int) -> np.ndarray:
    """A number for each result, the same for those of one run, case and repeat."""
    row = '"row"'
    if cases.first_rows:
        rows.connection.execute("SET VARIABLE first_rows = ?", [cases.first_rows])
        row = (
            f"CASE WHEN {row} < {cases.count} THEN {row} ELSE getvariable('first_rows')[{row} - {cases.count} + 1] END"
        )
    key = f"run * {cases.count} + {row}"
    if rows.roles(["repeat"]):
        repeat = "coalesce(repeat, '')"
        number = numbering(rows.connection, f"SELECT DISTINCT {repeat} FROM {parquet(path)}")(repeat)
        key = f"{number} * {runs * cases.count}::BIGINT + {key}"
    return np.asarray(rows.connection.execute(f"SELECT {key} AS key FROM {parquet(path)}").fetchnumpy()["key"])


def _duplicate(rows: Rows, run_sql: str, runs: list[str]) -> InputError:
    repeats = bool(rows.roles(["repeat"]))
    (first, second), case, run, *_ = first_row(
        rows.connection,
        f"""SELECT min(position, 2), case_id, {run_sql}{", repeat" if repeats else ""} FROM {rows.results()}
        GROUP BY ALL HAVING count(*) > 1 ORDER BY 1 LIMIT 1""",
    )
    problem = f"Run {one_line(runs[run], 80)} has case {one_line(case, 80)} twice: also at {rows.place(first, second)}."
    remedy = "Remove one, or give each its own repeat."
    if not repeats:
        remedy = "Remove one, or name the column that tells them apart with --map repeat=COLUMN or --map run=COLUMN."
    return rows.fault(second, problem, remedy)
