"""The results of all imports as matrices of runs by cases."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from triage.memo import lazy, remembered
from triage.store.cases import CaseTable, padded
from triage.store.database import Array
from triage.store.engine import ident
from triage.store.folder import Folder
from triage.store.schema import METRIC, RESULT_COLUMNS

SHORT_OUTPUT = 40  # bytes


class ResultFile(Struct, frozen=True):
    name: str
    cases: str  # the cases file whose rows it names
    runs: tuple[int, ...]  # each of its runs' line in the matrices, or -1 for one that is left out
    scorer: str = ""


class ResultTable:
    """Where two imports hold a result for the same run and case, the later one counts."""

    def __init__(self, folder: Folder, cases: CaseTable, files: Sequence[ResultFile], runs: int) -> None:
        self.folder, self.cases, self.files = folder, cases, tuple(files)
        self.database = cases.database
        self.shape = (runs, cases.size)
        self.columns = [self.database.columns(folder.checked(file.name)) for file in files]

    def sql(self, part: int) -> str:
        """Unsealed: only the workspace's `Content` may hand its text on."""
        return padded(self.folder.checked(self.files[part].name), self.columns[part], RESULT_COLUMNS)

    def having(self, column: str) -> list[int]:
        return [part for part, columns in enumerate(self.columns) if column in columns]

    def cells(self, part: int, runs: Array, rows: Array) -> Array:
        """Positions in a flattened matrix for a file's own run and row numbers; negative for a run left out."""
        file = self.files[part]
        cells: Array = (np.array(file.runs, np.int32) * np.int32(self.shape[1]))[runs]
        cells += rows if self.cases.single else self.cases.rows_of_file(file.cases)[rows]
        return cells

    @remembered(4096)
    def _all_cells(self, part: int) -> Array:
        size = len(self.cases.rows_of_file(self.files[part].cases))
        if self.cases.single and self.files[part].runs == tuple(range(len(self.files[part].runs))):
            return self.database.arrays(f"SELECT run * {size} + row FROM {self.sql(part)}")[0]
        return self.cells(part, *self.database.arrays(f"SELECT run::SMALLINT, row FROM {self.sql(part)}"))

    @lazy
    def source(self) -> Array:
        """Which file each result comes from, or -1 where there is none."""
        source = np.full(self.shape, -1, np.int16)
        for part in range(len(self.files)):
            self._put(source, part, self._all_cells(part), np.int16(part))
        return source

    def _put(self, matrix: Array, part: int, cells: Array, values: Array | np.generic) -> None:
        if -1 in self.files[part].runs:
            kept = cells >= 0
            cells, values = cells[kept], np.broadcast_to(values, kept.shape)[kept]
        matrix.reshape(-1)[cells] = values

    def _each_file(
        self, column: str, value: str, reduce: str, empty: str, once: str
    ) -> Iterator[tuple[int, Array, Array | None]]:
        """For each file its cells and their values, with a case's repeats reduced to one."""
        for part, columns in enumerate(self.columns):
            if column not in columns:
                if part:  # it may still replace earlier results
                    yield part, self._all_cells(part), None
            elif "repeat" in columns:
                query = f"SELECT run, row, coalesce({reduce.format(value)}, {empty}) FROM {self.sql(part)} GROUP BY ALL"
                runs, rows, values = self.database.arrays(query)
                yield part, self.cells(part, runs, rows), values
            else:
                query = f"SELECT coalesce({once or value}, {empty}) FROM {self.sql(part)}"
                yield part, self._all_cells(part), self.database.arrays(query)[0]

    def _matrix(self, column: str, value: str, reduce: str, empty: str, fill: np.generic, once: str = "") -> Array:
        """`once` stands for `value` in a file without repeats."""
        matrix = np.full(self.shape, fill)
        for part, cells, values in self._each_file(column, value, reduce, empty, once):
            self._put(matrix, part, cells, fill if values is None else values)
        matrix.flags.writeable = False
        return matrix

    @remembered(8)
    def scores(self, metric: str) -> Array:
        """As imported, with repeats averaged; NaN where there is none."""
        column = METRIC + metric
        return self._matrix(column, ident(column), "avg({})", "'NaN'::DOUBLE", np.float64("nan"))

    @remembered(8)
    def is_rate(self, metric: str) -> bool:
        scores = self.scores(metric)
        return not ((scores < 0).any() or (scores > 1).any())

    def unsteady(self, metric: str) -> Array:
        """Where a case's repeats do not all have the same score."""
        column = METRIC + metric
        return self._matrix(column, ident(column), "min({0}) < max({0})", "false", np.False_, once="false")

    @lazy
    def errored(self) -> Array:
        return self._matrix("error", "error IS NOT NULL", "bool_or({})", "false", np.False_)

    @lazy
    def blank(self) -> Array:
        return self._matrix("output", r"regexp_full_match(output, '\s*')", "bool_or({})", "false", np.False_)

    @remembered(4)
    def answers(self, expression: str) -> Array:
        """`answer_code` of an expression over `output`. Among repeats the commonest counts."""
        matrix, code = np.full(self.shape, -1, np.int64), answer_code(expression)
        for part, columns in enumerate(self.columns):
            # Short outputs are labels that come again and again, so each is read only once.
            short = f"SELECT DISTINCT output FROM {self.sql(part)} WHERE strlen(output) <= {SHORT_OUTPUT}"
            query = f"""SELECT run, row, coalesce(CASE WHEN known THEN code ELSE {code} END, -1) AS answer
                FROM {self.sql(part)} LEFT JOIN (SELECT output, true AS known, {code} AS code FROM ({short}))
                USING (output)"""
            if "repeat" in columns:
                commonest = "list_mode(list_sort(list(answer) FILTER (answer >= 0)))"
                query = f"SELECT run, row, coalesce({commonest}, -1) FROM ({query}) GROUP BY run, row"
            runs, rows, answers = self.database.arrays(query)
            self._put(matrix, part, self.cells(part, runs, rows), answers)
        return matrix

    def matching(self, column: str, condition: str, values: Sequence[object]) -> Array:
        """Which results meet a condition on a column."""
        matches = np.zeros(self.shape, bool)
        for part in self.having(column):
            query = f"SELECT run, row FROM {self.sql(part)} WHERE {condition}"
            cells = self.cells(part, *self.database.arrays(query, values))
            matches.reshape(-1)[cells[self.supplies(part, cells)]] = True
        return matches

    def replaced(self, part: int, rows: Array) -> Array:
        """The cells of a file, on the cases that `rows` marks, for which a later import has results."""
        runs = [run for run in self.files[part].runs if run >= 0]
        if not any(run in later.runs for later in self.files[part + 1 :] for run in runs):
            return np.empty(0, np.int64)
        columns = np.flatnonzero(rows)
        run, column = np.nonzero(self.source[np.ix_(np.array(runs), columns)] > part)
        cells: Array = np.array(runs)[run] * self.shape[1] + columns[column]
        return cells

    def supplies(self, part: int, cells: Array) -> Array:
        """Which of a file's cells are still its own."""
        own: Array = cells >= 0
        if part < len(self.files) - 1:
            own &= self.source.reshape(-1)[cells] == part
        return own


def answer_code(expression: str) -> str:
    """SQL for a number that stands for an answer and fits a float; NULL for a blank one."""
    return f"CASE WHEN {expression} <> '' THEN (md5_number_lower({expression}) >> 11)::BIGINT END"
