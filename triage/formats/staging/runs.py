"""The runs of an import, and which of them each row belongs to."""

from unicodedata import normalize

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from triage import limits
from triage.errors import InputError
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import arrays
from triage.store.engine import literal
from triage.text import listed, one_line

_FEW_RUNS = 20  # comparing a name with each of so many is quicker than looking it up


class RunNumbers(Struct, frozen=True):
    names: list[str]  # in the order first seen
    by_spelling: dict[str, int]
    by_table: dict[str, NDArray[np.int16]]  # each row's run, for the stored tables that have a column of them

    def of_rows(self, layout: Layout, run: str) -> NDArray[np.int16]:
        """The run's number for each row of one of a table's parts."""
        if "run" in layout.roles:
            return self.by_table[layout.table.stored]
        return np.full(len(layout.table), self.by_spelling[run], np.int16)


def find_runs(rows: Rows, rename: str | None, notes: list[str]) -> RunNumbers:
    numbers: dict[str, int] = {}
    by_spelling: dict[str, int] = {}
    by_table = {}
    for layout in rows.of_results:
        table = layout.table
        found = [(run, 0) for run, _, _ in layout.parts()]
        if column := layout.roles.get("run"):
            query = f"SELECT {column.sql}, min(rowid) FROM {table.stored} GROUP BY 1 ORDER BY 2 LIMIT {limits.RUNS + 1}"
            found = rows.connection.execute(query).fetchall()
        for run, position in found:
            if not (run or "").strip() or "\0" in run:
                raise table.fault(position, "The run has no name.", "Fill it in on every row.")
            name = normalize("NFC", run.strip()) if rename is None or layout.is_log else rename
            by_spelling[run] = numbers.setdefault(name, len(numbers))
        if len(by_spelling) > limits.RUNS:
            problem = f"There are over {limits.RUNS:,} runs."
            raise InputError(table.name, problem, "Check which column names the run, and say so with --map run=COLUMN.")
        if rename is not None and not layout.is_log and len(names := {run.strip() for run, _ in found}) > 1:
            problem = f"--run names one run, and this holds {listed(sorted(one_line(name, 60) for name in names))}."
            raise InputError(table.name, problem, "Leave --run out.")
        if column:
            by_table[table.stored] = _coded(table, column, {run: by_spelling[run] for run, _ in found})
    alike: dict[str, str] = {}
    for name in numbers:
        if (first := alike.setdefault(normalize("NFKC", name).casefold().rstrip("."), name)) != name:
            notes.append(f"Kept {first} and {name} as two runs. If they are one, spell them alike.")
    return RunNumbers(list(numbers), by_spelling, by_table)


def _coded(table: Table, column: SourceColumn, numbers: dict[str, int]) -> NDArray[np.int16]:
    if len(numbers) <= _FEW_RUNS:
        choices = " ".join(f"WHEN {literal(run)} THEN {number}::SMALLINT" for run, number in numbers.items())
        query = f"SELECT CASE run {choices} END FROM (SELECT {column.sql} AS run FROM {table.stored})"
        return arrays(table.connection, query)[0]
    spellings = f"ENUM({', '.join(map(literal, numbers))})"
    (codes,) = arrays(table.connection, f"SELECT enum_code({column.sql}::{spellings}) FROM {table.stored}")
    return np.asarray(np.array(list(numbers.values()), np.int16)[codes])
