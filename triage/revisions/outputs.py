"""Which outputs a decision was about, and where those outputs are now.

The log names no output and holds no digest of one. A decision names a case, perhaps a run and a repeat, and is about
the results that its author's imports had there. Their text is compared when the workspace is read.
"""

from collections.abc import Iterable, Sequence
from operator import is_
from threading import Lock

import numpy as np

from triage.arrays import unique
from triage.log.events import CasesRedacted, SameOutput
from triage.log.packed import raw_items
from triage.log.state import Act, Imported, State
from triage.revisions.act_table import ACT, ANY, ActTable, act_table, joined, text_code
from triage.revisions.corpus import Corpus
from triage.store.cases import CaseFile, CaseTable
from triage.store.database import Array
from triage.store.outputs import OutputIndex
from triage.store.results import ResultFile, ResultTable
from triage.store.schema import METRIC

UNKNOWN = -2


def outputs_of(corpus: Corpus, state: State, redactions: Iterable[CasesRedacted]) -> "OutputHistory":
    """The `OutputHistory` of a state, shared by the revisions that have the same imports."""
    imports = state.ever_imported | {item.entry.id: item for item in state.imports}
    alike = tuple(same for redaction in redactions for same in redaction.alike)
    key = tuple(imports), len(state.rewrites), len(state.redacted), alike
    return corpus.output_histories.get(key, lambda: OutputHistory(corpus, state, imports, alike))


class OutputHistory:
    """The results of every import there has been, replaced and undone ones too. A position is a place in `index`."""

    def __init__(self, corpus: Corpus, state: State, imports: dict[str, Imported], alike: Sequence[SameOutput]) -> None:
        self._cases, self._in_use = corpus.cases, corpus.results
        firsts = {name: _first_reading(item, imports) for name, item in imports.items() if item.event.results}
        ordered = sorted(
            (imports[name] for name in firsts), key=lambda item: (firsts[item.entry.id].position, item.position)
        )
        self._imports = [item.entry.id for item in ordered]
        self._file_runs = [(item.entry.id, run.key) for item in ordered for run in item.event.runs]
        self._runs = {key: code for code, key in enumerate(dict.fromkeys(key for _, key in self._file_runs))}
        parts = {name: part for part, name in enumerate(corpus.import_ids)}
        run_indexes = {key: run_index for run_index, key in enumerate(corpus.run_keys)}
        self._run_of = np.array([self._runs[key] for _, key in self._file_runs], np.int32)
        self._run_code_of = np.array([text_code(key) for _, key in self._file_runs], np.int64)
        self._source_of = np.array([parts.get(name, UNKNOWN) for name, _ in self._file_runs], np.int16)
        self._run_index_of = np.array([run_indexes.get(key, -1) for _, key in self._file_runs], np.int64)
        self.is_format_1 = np.array([imports[name].entry.format == 1 for name, _ in self._file_runs], bool)
        erased = self._cases.rows_of(state.redacted)
        self.index = OutputIndex(
            _table_of(corpus, state, ordered),
            [(firsts[name].entry.id, key) for name, key in self._file_runs],
            erased[erased >= 0],
            self._numbered(alike),
        )
        self.views: list[tuple[str, ...]] = []  # the sets of imports that authors have had
        self._view_codes: dict[tuple[str, ...], int] = {}
        self._grades: tuple[Sequence[Act], Array] = ([], np.empty(0, ACT))
        self._lock = Lock()

    def _numbered(self, alike: Sequence[SameOutput]) -> dict[tuple[int, int, str], int]:
        file_runs = {name: file_run for file_run, name in enumerate(self._file_runs)}
        rows = self._cases.rows_of(same.case for same in alike).tolist()
        return {
            (row, file_runs[entry, run], repeat): number
            for number, (row, same) in enumerate(zip(rows, alike, strict=True))
            for entry, run, repeat in same.results
            if (entry, run) in file_runs
        }

    def alike_on(self, cases: Sequence[str]) -> list[SameOutput]:
        """What a redaction must write down, since outputs cannot be compared without their text."""
        ids = dict(zip(self._cases.rows_of(cases).tolist(), cases, strict=True))
        return [
            SameOutput(
                ids[row],
                tuple((*self._file_runs[file_run], name) for file_run, name in zip(file_runs, repeats, strict=True)),
            )
            for row, file_runs, repeats in self.index.sets_alike(np.array([row for row in ids if row >= 0], int))
        ]

    def in_use(self, positions: Array) -> tuple[Array, Array]:
        """Marks the results that count now, and gives their cells."""
        outputs = self.index.outputs
        file_runs = outputs.file_runs[positions]
        cells = self._run_index_of[file_runs] * self._cases.size + outputs.rows[positions]
        counts = cells >= 0
        counts[counts] = self._in_use.source.reshape(-1)[cells[counts]] == self._source_of[file_runs[counts]]
        return counts, cells[counts]

    def on(self, rows: Array) -> tuple[Array, Array]:
        """The results that count now on some cases, one for each repeat: their positions and their cells."""
        positions = self.index.on(rows)[1]
        counts, cells = self.in_use(positions)
        return positions[counts], cells

    def was_judged_again(self, run: str, rows: Array, metric: str) -> bool:
        """Whether a run's results on some cases replaced scored ones that had the same outputs."""
        positions = self.index.on(rows)[1]
        outputs = self.index.outputs
        positions = positions[self._run_of[outputs.file_runs[positions]] == self._runs.get(run, UNKNOWN)]
        counts, file_runs = self.in_use(positions)[0], outputs.file_runs[positions]
        was_scored = np.isin(self.index.results.part_of[file_runs], self.index.results.having(METRIC + metric))
        earlier = positions[~counts & was_scored & (self._source_of[file_runs] != UNKNOWN)]
        return bool(len(earlier)) and bool(np.isin(outputs.ids[positions[counts]], outputs.ids[earlier]).all())

    def read_by(self, acts: Sequence[Act]) -> tuple[Array, Array]:
        """The results that decisions were made on, as pairs: a place in `acts`, and a position."""
        return self.read_in(act_table(self._cases, acts))

    def read_in(self, table: ActTable) -> tuple[Array, Array]:
        """`read_by`, for decisions that are in a table already."""
        rows, runs, views, repeats = (table.records[name].copy() for name in ("row", "run", "view", "repeat"))
        known = np.flatnonzero(rows >= 0)
        places, positions = self.index.on(rows[known])
        places, outputs = known[places], self.index.outputs
        named = runs[places]
        kept = (named == text_code("")) | (named == self._run_code_of[outputs.file_runs[positions]])
        places, positions = places[kept], positions[kept]

        file_runs = outputs.file_runs[positions]
        saw = np.array([np.isin(self._imports, view) for view in table.views], bool)
        parts = self.index.results.part_of[file_runs]
        kept = saw.reshape(len(saw), len(self._imports))[views[places], parts]
        if len(self._file_runs) > len(
            self._runs
        ):  # of a run's results on a case, its latest import's were the ones shown
            results, group = np.unique(places * len(self._runs) + self._run_of[file_runs], return_inverse=True)
            latest = np.full(len(results), -1, parts.dtype)
            np.maximum.at(latest, group[kept], parts[kept])
            kept &= parts == latest[group]
        kept &= (repeats[places] == ANY) | (repeats[places] == outputs.repeats[positions])
        return places[kept], positions[kept]

    def reached_by(self, acts: Sequence[Act]) -> tuple[Array, Array, Array]:
        """The results in use with an output that decisions were made on: places in `acts`, positions and cells."""
        places, read = self.read_by(acts)
        positions, cells = self.on(unique(self.index.outputs.rows[read]))
        ids = self.index.outputs.ids
        outputs, places = np.divmod(unique(ids[read].astype(np.int64) * len(acts) + places), max(len(acts), 1))
        starts, stops = (np.searchsorted(outputs, ids[positions], side) for side in ("left", "right"))
        counts = stops - starts
        pairs = np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)
        return places[pairs], positions.repeat(counts), cells.repeat(counts)

    def _places_of(self, views: list[tuple[str, ...]]) -> Array:
        with self._lock:
            for view in views:
                if view not in self._view_codes:
                    self._view_codes[view] = len(self.views)
                    self.views.append(view)
        return np.array([self._view_codes[view] for view in views], np.int64)

    def graded_by(self, acts: Sequence[Act]) -> Array:
        """An `ACT` for each grade and each result that it was made on. Only grades since the last call are read."""
        known, records = self._grades
        same = np.fromiter(map(is_, raw_items(known), raw_items(acts)), bool)
        start = len(same) if same.all() else int(same.argmin())
        records = records[: np.searchsorted(records["act"], start)]
        if start < len(acts):
            table = act_table(self._cases, acts, start)
            places, positions = self.read_in(table)
            added = table.records.take(places)
            added["position"] = positions
            added["view"] = self._places_of(table.views)[added["view"]]
            records = joined(records, added)
            self._grades = (acts, records)
        return records


def _first_reading(item: Imported, imports: dict[str, Imported]) -> Imported:
    """The import that an import reads again, or else the import itself."""
    earlier = [imports[name] for name in item.event.supersedes if name in imports and name != item.entry.id]
    return _first_reading(earlier[0], imports) if earlier else item


def _table_of(corpus: Corpus, state: State, imports: list[Imported]) -> ResultTable:
    """The results of some imports, on cases that are numbered as the corpus's are."""
    cases, folder = corpus.cases, corpus.results.folder
    known = {file.name for file in cases.files}
    others = dict.fromkeys(CaseFile(state.file(item.event.cases), item.event.case_count) for item in imports)
    if undone := [file for file in others if file.name not in known]:
        cases = CaseTable(cases.database, folder, [*cases.files, *undone])
    files = [
        ResultFile(state.file(event.results or ""), state.file(event.cases), (0,) * len(event.runs), event.scorer)
        for event in (item.event for item in imports)
    ]
    return ResultTable(folder, cases, files, 1)
