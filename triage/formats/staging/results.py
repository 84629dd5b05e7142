"""The results of an import, one row for each run, case and repeat."""

from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from triage import limits
from triage.errors import InputError, TriageError
from triage.formats.staging.cases import Cases
from triage.formats.staging.extras import Extras
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row, keep, select, write_numbered
from triage.store.engine import ident, literal
from triage.store.schema import DETAIL, METRIC
from triage.text import listed, one_line


def find_runs(rows: Rows, rename: str | None, notes: list[str]) -> dict[str, str]:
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
            runs[run] = normalize("NFC", run.strip()) if rename is None or layout.is_log else rename
        if len(runs) > limits.RUNS:
            problem = f"There are over {limits.RUNS:,} runs."
            raise InputError(table.name, problem, "Check which column names the run, and say so with --map run=COLUMN.")
        if rename is not None and not layout.is_log and len(names := {run.strip() for run, _ in found}) > 1:
            problem = f"--run names one run, and this holds {listed(sorted(one_line(name, 60) for name in names))}."
            raise InputError(table.name, problem, "Leave --run out.")
    alike: dict[str, str] = {}
    for name in dict.fromkeys(runs.values()):
        if (first := alike.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            notes.append(f"Kept {first} and {name} as two runs. If they are one, spell them alike.")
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
    numbered = ", ".join(f"({literal(run)}, {numbers[name]})" for run, name in runs.items())
    keyed = f"(SELECT *, {cases.version_key} AS key FROM {rows.results()})"
    source = f"{keyed} found JOIN (VALUES {numbered}) runs(run, run_number) USING (run)"
    places = _places(rows, cases, source, list(numbers))
    others = rows.roles(("repeat", "output", "error")) + [METRIC + metric.name for metric in extras.metrics()]
    others += [DETAIL + name for name, extra in extras.by_name.items() if extra.kind == DETAIL]
    # A result may have nothing but its place, and a table needs a column.
    cells = {name: ident(name) for name in others} or {"output": "NULL::VARCHAR"}
    values = keep(connection, select(cells, rows.results(extras.result_cells)))
    for layout in rows.layouts:
        layout.table.drop()
    write_numbered(connection, places, values, path)
    return len(places["row"])


def _places(rows: Rows, cases: Cases, source: str, runs: list[str]) -> dict[str, NDArray[np.int32]]:
    """Each result's row and run, in the results' order.

    A join returns its rows in any order, and sorting them with their text is slow. So only numbers are joined, and
    then put in their slots.
    """
    found = _joined_numbers(rows, cases, source)
    cells, slots = found.pop("packed").astype("<i8", copy=False).view("<i4").reshape(-1, 2).T
    if _has_twins(cells + found["repeat"] * limits.CELLS if "repeat" in found else cells):
        raise _duplicate(rows, source, runs)
    versions = _in_order(found["version"], slots, rows.slots) if "version" in found else None
    cells = _in_order(cells, slots, rows.slots)
    del slots  # frees `packed`, the largest array
    run, row = np.divmod(cells, np.int32(cases.count))
    return {"row": row if versions is None else versions, "run": run}


def _in_order(values: NDArray[Any], slots: NDArray[Any], size: int) -> NDArray[np.int32]:
    placed = np.full(size, -1, np.int32)
    placed[slots] = values
    return placed if len(values) == size else placed[placed >= 0]


def _joined_numbers(rows: Rows, cases: Cases, source: str) -> dict[str, NDArray[Any]]:
    """`packed` holds a result's slot in its upper half, and its cell in the grid of runs by cases in its lower."""
    wanted = {"packed": f"slot * {2**32} + run_number * {cases.count} + cases.rowid"}
    source += f" JOIN {cases.table} cases USING (case_id)"
    if cases.versions:
        wanted["version"] = "coalesce(version, cases.rowid)"
        keys = f'SELECT DISTINCT unnest(keys) AS key, "row" AS version FROM {cases.versions}'
        source += f" LEFT JOIN ({keys}) versions USING (key)"
    if rows.roles(["repeat"]):
        wanted["repeat"] = "repeats.rowid"
        repeats = keep(rows.connection, f"SELECT DISTINCT repeat FROM {rows.results()}")
        source += f" JOIN {repeats} repeats ON found.repeat IS NOT DISTINCT FROM repeats.repeat"
    found = rows.connection.execute(select(wanted, source)).fetchnumpy()
    return {name: np.asarray(values) for name, values in found.items()}


def _has_twins(numbers: NDArray[Any]) -> bool:
    ordered = np.sort(numbers)
    return bool((ordered[1:] == ordered[:-1]).any())


def _duplicate(rows: Rows, source: str, runs: list[str]) -> InputError:
    repeats = bool(rows.roles(["repeat"]))
    (first, second), case, run, *_ = first_row(
        rows.connection,
        f"""SELECT min(position, 2), case_id, run_number{", repeat" if repeats else ""} FROM {source}
        GROUP BY ALL HAVING count(*) > 1 ORDER BY 1 LIMIT 1""",
    )
    problem = f"Run {one_line(runs[run], 80)} has case {one_line(case, 80)} twice: also at {rows.place(first, second)}."
    remedy = "Remove one, or give each its own repeat."
    if not repeats:
        remedy = "Remove one, or name the column that tells them apart with --map repeat=COLUMN or --map run=COLUMN."
    return rows.fault(second, problem, remedy)
