"""Which results are the same output: the same text, transcript and error, on the same wording of one case."""

import hashlib
from collections.abc import Mapping, Sequence
from threading import Lock

import numpy as np
from msgspec import Struct

from triage.store.database import Array, texts
from triage.store.engine import ident
from triage.store.provenance import Provenance
from triage.store.results import ResultTable
from triage.store.schema import DETAIL, METRIC

BLOCK = 2048  # cases; whole blocks of them are kept on disk
REPEAT_BITS = 28


class Outputs(Struct, frozen=True, eq=False):
    """Arrays with one element for each result and repeat. Equal `ids` are the same output."""

    rows: Array
    file_runs: Array
    repeats: Array  # `repeat_code`s
    ids: Array  # 0, 1, 2..., which mean something in this process only
    scores: Array  # as imported, a row for each of `OutputIndex.metrics`


def repeat_code(name: str) -> int:
    """A number that stands for a repeat's name."""
    return int(hashlib.md5(name.encode(), usedforsecurity=False).hexdigest()[: REPEAT_BITS // 4], 16)


def repeat_code_sql(results: ResultTable) -> str:
    """SQL for the `repeat_code` of the column `repeat`."""
    digits = f"md5(coalesce(repeat, ''))[:{REPEAT_BITS // 4}]"
    return f"('0x' || {digits})::INTEGER" if results.having("repeat") else str(repeat_code(""))


class OutputIndex:
    """Reads the outputs of the cases that it is asked about, and remembers them. Positions never change.

    `file_run_names` has each one's import and run. A result without text is the same only as one of its own run and
    repeat that has the same numbers and error. One on an `erased` case is the same as no other import's, unless `alike`
    puts it in a set: by row, `file_run` and repeat, the set's number.
    """

    def __init__(
        self,
        results: ResultTable,
        file_run_names: Sequence[tuple[str, str]],
        erased: Array,
        alike: Mapping[tuple[int, int, str], int],
    ) -> None:
        self.results = results
        stored = dict.fromkeys(name for names in results.columns for name in names if name.startswith(METRIC))
        self.metrics = [name.removeprefix(METRIC) for name in stored] if results.having("repeat") else []
        nothing = np.empty(0, np.int32)
        self.outputs = Outputs(nothing, nothing, nothing, nothing, np.empty((len(self.metrics), 0)))
        self._file_run_names, self._erased, self._alike = list(file_run_names), erased, dict(alike)
        self._provenance = Provenance(results)
        self._starts = np.zeros(results.cases.size, np.int64)
        self._counts = np.full(results.cases.size, -1, np.int32)
        self._lock = Lock()

    def on(self, rows: Array) -> tuple[Array, Array]:
        """Every result on some cases: its case's place in `rows`, and its position in `outputs`."""
        with self._lock:
            self._load(rows[self._counts[rows] < 0])
        counts = self._counts[rows]
        places = np.arange(len(rows), dtype=np.int32).repeat(counts)
        return places, np.arange(len(places)) + (self._starts[rows] - (counts.cumsum() - counts)).repeat(counts)

    def sets_alike(self, rows: Array) -> list[tuple[int, list[int], list[str]]]:
        """The outputs on some cases that several results share: the row, with each one's `file_run` and repeat."""
        query = f"""SELECT row, list(file_run ORDER BY file_run, repeat), list(repeat ORDER BY file_run, repeat)
                    FROM {self._sql} GROUP BY row, content HAVING count(*) > 1 ORDER BY ALL"""
        return self.results.database.rows(query, tables=self._tables(rows)) if self.results.files else []

    def _load(self, rows: Array) -> None:
        # In the order in which they were first asked for, so that a longer list starts with the same blocks.
        rows = rows[np.sort(np.unique(rows, return_index=True)[1])].astype(np.int32)
        if not self.results.files:
            self._counts[rows] = 0
            return
        blocks, rest = np.split(rows, [len(rows) // BLOCK * BLOCK])
        if len(blocks):
            wanted = hashlib.sha256(blocks.tobytes() + self._erased.tobytes()).hexdigest()
            key = self.results.files, self.results.cases.files, self._file_run_names, self._alike, wanted
            self._add(blocks, *self.results.folder.cached_arrays("outputs", key, lambda: self._read(blocks)))
        if len(rest):
            self._add(rest, *self._read(rest))

    def _read(self, wanted: Array) -> list[Array]:
        scores = "".join(f", coalesce({ident(METRIC + name)}, 'NaN')" for name in self.metrics)
        code = repeat_code_sql(self.results)
        query = f"SELECT content, row, file_run::INTEGER, {code}{scores} FROM {self._sql} ORDER BY row, content"
        content, rows, *others = self.results.database.arrays(query, tables=self._tables(wanted))
        is_first = np.ones(len(rows), bool)
        is_first[1:] = (content[1:] != content[:-1]) | (rows[1:] != rows[:-1])
        return [is_first, rows, *others]

    def _add(
        self, wanted: Array, is_first: Array, rows: Array, file_runs: Array, repeats: Array, *scores: Array
    ) -> None:
        old = self.outputs
        ids = is_first.cumsum(dtype=np.int32) + (old.ids[-1] if len(old.ids) else -1)
        self.outputs = Outputs(
            np.concatenate([old.rows, rows]),
            np.concatenate([old.file_runs, file_runs]),
            np.concatenate([old.repeats, repeats]),
            np.concatenate([old.ids, ids]),
            np.concatenate([old.scores, np.reshape(scores, (len(scores), len(rows)))], axis=1),
        )
        starts = np.searchsorted(rows, wanted)
        self._starts[wanted] = starts + len(old.rows)
        self._counts[wanted] = np.searchsorted(rows, wanted, side="right") - starts

    def _tables(self, rows: Array) -> dict[str, dict[str, Array]]:
        wanted = np.zeros(len(self._counts), bool)
        wanted[rows] = True
        alike = list(self._alike)
        return {
            "link": self.results.link(wanted),
            "named": {
                "file_run": np.arange(len(self._file_run_names)),
                "name": texts([" ".join(name) for name in self._file_run_names]),
                "run_key": texts([run for _, run in self._file_run_names]),
            },
            "erased": {"row": self._erased},
            "alike": {
                "row": np.array([row for row, _, _ in alike], int),
                "file_run": np.array([file_run for _, file_run, _ in alike], int),
                "repeat": texts([repeat for _, _, repeat in alike]),
                "number": np.fromiter(self._alike.values(), int),
            },
        }

    @property
    def _sql(self) -> str:
        """The results on the cases in `link`, with a digest of what each said as `content`."""
        transcript = ident(DETAIL + "transcript") if self.results.having(DETAIL + "transcript") else "NULL::VARCHAR"
        # An answer to a wording that has since changed is like none from another import.
        wording = "CASE WHEN reworded THEN origin END, ':', to_json(choices_then)"
        said = f"{wording}, ':', strlen(output), ':', strlen(error), ':', output, error, {transcript}"
        scores = "".join(f", {ident(METRIC + name)}" for name in self.metrics)
        metrics = sorted({name for names in self.results.columns for name in names if name.startswith(METRIC)})
        numbers = "".join(f", {ident(name)}, ':'" for name in metrics)
        known = f"concat('own ', run_key::VARCHAR, ':', results.repeat, ':'{numbers}, {wording}, ':', error)"
        if len(set(self._file_run_names)) < len(
            self._file_run_names
        ):  # a file was read again, perhaps to other numbers
            known = f"arg_max({known}, results.file_run) OVER (PARTITION BY bound.row, named.name, results.repeat)"
        return f"""(
            SELECT bound.row, results.file_run, coalesce(results.repeat, '') AS repeat, md5_number_lower(CASE
                    WHEN alike.number IS NOT NULL THEN concat('alike ', alike.number)
                    WHEN erased.row IS NOT NULL THEN concat('own ', named.name::VARCHAR, ':', results.repeat)
                    WHEN coalesce(output, {transcript}) IS NULL THEN {known}
                    ELSE concat({said}) END) AS content{scores}
            FROM {self.results.sql} results JOIN {self._provenance.sql} bound USING (origin, source_row)
            JOIN named ON named.file_run = results.file_run LEFT JOIN erased ON erased.row = bound.row
            LEFT JOIN alike ON alike.row = bound.row AND alike.file_run = results.file_run
                AND alike.repeat::VARCHAR = coalesce(results.repeat, ''))"""
