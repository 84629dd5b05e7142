"""The results of all imports as matrices of runs by cases."""

from collections.abc import Callable, Sequence
from itertools import accumulate

import numpy as np
from msgspec import Struct

from triage.memo import lazy, remembered
from triage.store.cases import CaseTable, padded, padding
from triage.store.database import Array
from triage.store.engine import ident, once, parquets
from triage.store.folder import Folder, read_arrays
from triage.store.schema import METRIC, RESULT_COLUMNS

SHORT_OUTPUT = 40  # bytes
_TALLY_STEP = 1 << 16  # attempts, so that their copies as floats stay in the processor's cache


class Origin(Struct, frozen=True):
    """What some results were scored against."""

    cases: str
    scored_here: bool


class ResultFile(Struct, frozen=True):
    """One import's file of results."""

    name: str
    cases: str  # the cases file whose rows it names
    runs: tuple[int, ...]  # the `run_index` of each of its runs, or -1 for one that is left out
    scorer: str = ""

    @property
    def origin(self) -> Origin:
        return Origin(self.cases, bool(self.scorer))


class ResultTable:
    """The results of all imports. Where two hold a result for the same run and case, the later one counts."""

    def __init__(self, folder: Folder, cases: CaseTable, files: Sequence[ResultFile], runs: int) -> None:
        self.folder, self.cases, self.files = folder, cases, tuple(files)
        self.database = cases.database
        self.shape = (runs, cases.size)
        self.columns = [folder.columns(file.name, self.database.columns) for file in files]
        self.origins = list(dict.fromkeys(file.origin for file in files))
        places = {origin: place for place, origin in enumerate(self.origins)}
        self._origin_of = [places[file.origin] for file in files]
        # A `file_run` numbers the runs of all files in turn. These give its run in the matrices, and its file.
        self.run_index_of = np.array([run_index for file in files for run_index in file.runs], np.int32)
        self.part_of = np.arange(len(files), dtype=np.int16).repeat([len(file.runs) for file in files])

    @property
    def sql(self) -> str:
        """The results of all files. Unsealed: only the workspace's `Content` may hand its text on.

        `file_run` names the run. `origin` and `source_row` name the case, by its file and its row there: see `link`.
        """
        starts = [0, *accumulate(len(file.runs) for file in self.files)]
        absent = padding({column for columns in self.columns for column in columns}, RESULT_COLUMNS)
        return f"""(SELECT * EXCLUDE (row, run), row AS source_row,
                        {self._origin_of}[file_index::INTEGER + 1] AS origin,
                        {starts}[file_index::INTEGER + 1] + run AS file_run{absent}
                    FROM {parquets(self.folder.checked(file.name) for file in self.files)})"""

    def link(self, wanted: Array) -> dict[str, Array]:
        """A table that gives the `row` for each `origin` and `source_row`, on the cases that `wanted` marks."""
        mappings = [self.cases.rows_of_file(origin.cases) for origin in self.origins]
        source_rows = [np.flatnonzero(wanted[mapping]).astype(np.int32) for mapping in mappings]
        return {
            "origin": np.arange(len(source_rows), dtype=np.int32).repeat([len(some) for some in source_rows]),
            "source_row": np.concatenate(source_rows),
            "row": np.concatenate([mapping[some] for mapping, some in zip(mappings, source_rows, strict=True)]),
        }

    def file_sql(self, part: int) -> str:
        return padded(self.folder.checked(self.files[part].name), self.columns[part], RESULT_COLUMNS)

    def having(self, column: str) -> list[int]:
        return [part for part, columns in enumerate(self.columns) if column in columns]

    def cells(self, part: int, runs: Array, rows: Array) -> Array:
        """Positions in a flattened matrix for a file's own run and row numbers; negative for a run left out."""
        file = self.files[part]
        cells: Array = (np.array(file.runs, np.int32) * np.int32(self.shape[1]))[runs]
        cells += rows if self.cases.single else self.cases.rows_of_file(file.cases)[rows]
        return cells

    @lazy
    def _all_cells(self) -> Array:
        """`cells` for every result, in the order of `sql`."""
        if self.cases.single and len(self.files) == 1 and self.files[0].runs == tuple(range(len(self.files[0].runs))):
            size = self.shape[1]
            return self.database.arrays(f"SELECT run * {size} + row FROM {self.file_sql(0)}")[0]
        file_runs, source_rows = self.database.arrays(f"SELECT file_run, source_row FROM {self.sql}")
        return self._cells_of(file_runs, self._rows(file_runs, source_rows))

    def _cells_of(self, file_runs: Array, rows: Array) -> Array:
        cells: Array = (self.run_index_of * np.int32(self.shape[1]))[file_runs]
        cells += rows
        return cells

    @lazy
    def source(self) -> Array:
        """Which file each result comes from, or -1 where there is none."""
        source = np.full(self.shape, -1, np.int16)
        if len(self.files) == 1:
            self._put(source, np.int16(0))
        elif self.files:
            self._put(source, self.part_of[self._each("file_run")])
        return source

    def _each(self, value: str) -> Array:
        """A value for every result, in the order of `_all_cells`."""
        return self.database.arrays(f"SELECT {value} FROM {self.sql}")[0]

    def _put(self, matrix: Array, values: Array | np.generic) -> None:
        """Fill in a value for every result. NumPy keeps the last one for a cell, which is the latest import's."""
        cells = self._all_cells
        if (self.run_index_of < 0).any():
            kept = cells >= 0
            cells, values = cells[kept], np.broadcast_to(values, kept.shape)[kept]
        matrix.reshape(-1)[cells] = values

    @remembered(8)
    def scores(self, metric: str) -> Array:
        """A metric's matrix as imported, with repeats averaged; NaN where there is no score."""
        matrix = np.full(self.shape, np.nan)
        if self.having(METRIC + metric) and self.having("repeat"):
            scores = self.attempt_scores(metric)
            is_scored = ~np.isnan(scores)
            scores[~is_scored] = 0
            scored = self.tally(is_scored)
            np.divide(self.tally(scores), scored, out=matrix, where=scored > 0)
        elif self.having(METRIC + metric):
            self._put(matrix, self.attempt_scores(metric))
        return _frozen(matrix)

    @remembered(32)
    def span(self, metric: str) -> tuple[float, float]:
        """The `span` of `scores`. A new run's file widens the last one, so that its import reads no other run."""

        def find() -> list[Array]:
            earlier = self.folder.if_cached("span", (self.files[:-1], metric))
            if not (self.files and earlier) or self.having("repeat") or self._overlapping or -1 in self.files[-1].runs:
                return [np.array(span(self.scores(metric)))]
            score = ident(METRIC + metric) if METRIC + metric in self.columns[-1] else "NULL::DOUBLE"
            query = f"SELECT coalesce({score}, 'NaN') FROM {self.file_sql(len(self.files) - 1)}"
            return [np.array(span(np.append(read_arrays(earlier)[0], self.database.arrays(query)[0])))]

        low, high = self.folder.cached_arrays("span", (self.files, metric), find)[0].tolist()
        return low, high

    def attempt_scores(self, metric: str) -> Array:
        """The score of every attempt in the files, or NaN."""
        score = ident(METRIC + metric) if self.having(METRIC + metric) else "NULL::DOUBLE"
        return self._each(f"coalesce({score}, 'NaN')")

    def attempt_errors(self) -> Array:
        """Whether each attempt in the files has an error."""
        return self._each("error IS NOT NULL") if self.having("error") else np.zeros(len(self._all_cells), bool)

    def tally(self, values: Array | bool) -> Array:
        """Runs by cases: the sum of a value of every attempt, over those that count."""
        cells, kept = self._all_cells, self._all_counting
        sums = np.zeros(self.shape)
        if np.any(values):
            cells, values = cells[kept], np.broadcast_to(values, cells.shape)[kept]
            for start in range(0, len(cells), _TALLY_STEP):
                some = slice(start, start + _TALLY_STEP)
                np.add.at(sums.reshape(-1), cells[some], values[some].astype(float))
        return sums

    def unsteady(self, metric: str) -> Array:
        """Where a case's repeats do not all have the same score."""
        if not (self.having(METRIC + metric) and self.having("repeat")):
            return np.zeros(self.shape, bool)
        return self._marks("GROUP BY ALL HAVING min({0}) < max({0})".format(ident(METRIC + metric)))

    @lazy
    def errored(self) -> Array:
        return _frozen(self.matching("error", "error IS NOT NULL", []))

    @lazy
    def blank(self) -> Array:
        return _frozen(self.matching("output", r"regexp_full_match(output, '\s*')", []))

    @remembered(4)
    def answers(self, expression: str) -> Array:
        """`answer_code` of an expression over `output`. Among repeats the commonest counts."""
        matrix, code = np.full(self.shape, -1, np.int64), answer_code(expression)
        # Short outputs are labels that come again and again, so each is read only once.
        short = f"SELECT DISTINCT output FROM {self.sql} WHERE strlen(output) <= {SHORT_OUTPUT}"
        query = f"""SELECT file_run, source_row, coalesce(CASE WHEN known THEN code ELSE {code} END, -1) AS answer
            FROM {self.sql} LEFT JOIN (SELECT output, true AS known, {code} AS code FROM ({short})) USING (output)"""
        if self.having("repeat"):
            commonest = "list_mode(list_sort(list(answer) FILTER (answer >= 0)))"
            query = (
                f"SELECT file_run, source_row, coalesce({commonest}, -1) FROM ({query}) GROUP BY file_run, source_row"
            )
        if self.having("output"):
            file_runs, source_rows, answers = self.database.arrays(query)
            cells, kept = self.standing(file_runs, self._rows(file_runs, source_rows))
            matrix.reshape(-1)[cells[kept]] = answers[kept]
        return matrix

    def matching(self, column: str, condition: str, values: Sequence[object]) -> Array:
        """Which results meet a condition on a column, in any attempt."""
        return self._marks(f"WHERE {condition}", values) if self.having(column) else np.zeros(self.shape, bool)

    def _marks(self, clause: str, values: Sequence[object] = ()) -> Array:
        """Runs by cases: the results that the end of a query selects."""
        marks = np.zeros(self.shape, bool)
        file_runs, source_rows = self.database.arrays(f"SELECT file_run, source_row FROM {self.sql} {clause}", values)
        cells, kept = self.standing(file_runs, self._rows(file_runs, source_rows))
        marks.reshape(-1)[cells[kept]] = True
        return marks

    def _rows(self, file_runs: Array, source_rows: Array) -> Array:
        if self.cases.single:
            return source_rows
        mappings = [self.cases.rows_of_file(origin.cases) for origin in self.origins]
        if len(mappings) == 1:
            return mappings[0][source_rows]
        starts = np.cumsum([0, *map(len, mappings)])[self._origin_of]
        rows: Array = np.concatenate(mappings)[starts[self.part_of][file_runs] + source_rows]
        return rows

    def standing(self, file_runs: Array, rows: Array) -> tuple[Array, Array | slice]:
        """Results' positions in a flattened matrix, and which of them count: not left out, and not replaced."""
        cells = self._cells_of(file_runs, rows)
        return cells, self._counting(cells, lambda: file_runs)

    @lazy
    def _all_counting(self) -> Array | slice:
        return self._counting(self._all_cells, lambda: self._each("file_run"))

    def _counting(self, cells: Array, file_runs: Callable[[], Array]) -> Array | slice:
        if self._overlapping:
            kept: Array = (cells >= 0) & (self.source.reshape(-1)[cells] == self.part_of[file_runs()])
            return kept
        return cells >= 0 if (self.run_index_of < 0).any() else slice(None)

    @lazy
    def _overlapping(self) -> bool:
        """Whether a run has results in more than one file."""
        return bool((np.bincount(self.run_index_of + 1)[1:] > 1).any())

    def supplies(self, part: int, run_index: int) -> bool:
        """Whether any of a file's results for a run still counts."""
        return not self._overlapping or bool((self.source[run_index] == part).any())

    def replaced(self, wanted: Array) -> dict[str, Array]:
        """A table of `file_run` and `row`: where a later import has results, on the cases that `wanted` marks."""
        file_runs, rows = np.flatnonzero((self.run_index_of >= 0) & self._overlapping), np.flatnonzero(wanted)
        if not len(file_runs):
            return {"file_run": file_runs, "row": file_runs}
        file_run, row = np.nonzero(
            self.source[np.ix_(self.run_index_of[file_runs], rows)] > self.part_of[file_runs, None]
        )
        return {"file_run": file_runs[file_run], "row": rows[row]}


def _frozen(matrix: Array) -> Array:
    matrix.flags.writeable = False
    return matrix


def span(scores: Array) -> tuple[float, float]:
    """The lowest and highest of some scores; NaN where there are none."""
    low, high = (float(end.reduce(scores, axis=None, initial=np.nan)) for end in (np.fmin, np.fmax))
    return low, high


def answer_code(expression: str) -> str:
    """SQL for a number that stands for an answer and fits a float; NULL for a blank one."""
    return once(expression, "said", "CASE WHEN said <> '' THEN (md5_number_lower(said) >> 11)::BIGINT END")
