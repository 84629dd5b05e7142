"""From the files and folders that were given to tables with their layouts."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from triage.answers import Answers, FileReading
from triage.errors import InputError, NoResultsError, TriageError, typed_options
from triage.formats import names
from triage.formats.harness import harvest
from triage.formats.harness.discovery import discover
from triage.formats.harness.records import LoggedEvaluation
from triage.formats.harness.table_tools import tool_of
from triage.formats.readers.table import Table, load_records
from triage.formats.readers.typed import parquet_parts, visible_files
from triage.formats.staged import Harvest
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout, lay_out
from triage.formats.staging.logits import take_logits
from triage.formats.staging.mapping import ColumnMapping, parse_mapping
from triage.formats.staging.message_rows import as_conversations
from triage.formats.staging.metric_rows import as_results
from triage.formats.staging.readings import LOGS, has_same_roles, shape_of
from triage.formats.staging.samples import spread_samples
from triage.formats.staging.sql import first_row
from triage.formats.staging.totals import leave_out_headers, leave_out_totals
from triage.formats.staging.unnamed_results import no_results
from triage.formats.tables import TableSource, on_disk, read_file, read_table, source_name
from triage.model import Progress, ReadOptions, Source
from triage.store import schema
from triage.store.engine import Connection, watching
from triage.text import listed, plain_name

_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx")
_LOGS = (".eval", ".json", ".jsonl", ".ndjson", ".csv", ".xml")


@dataclass
class SourceReader:
    """Reads the sources of one import, and remembers what it read."""

    connection: Connection
    scratch: Path
    options: ReadOptions
    answers: Answers
    remembered: Mapping[str, Answers]  # by shape
    readings: Sequence[FileReading]  # of earlier imports, the latest last
    hashing: ThreadPoolExecutor  # hashes a file while DuckDB reads it
    skip: Collection[Path] = ()  # absolute paths of files in folders, to leave unread
    notes: list[str] = field(default_factory=list)
    harvest: Harvest = field(default_factory=Harvest)
    seen: list[Layout] = field(default_factory=list)  # each table so far, even one that is still in doubt
    tool_columns: set[str] = field(default_factory=set)  # of the tables that were read as a tool's output
    _digests: list[tuple[str, Future[str]]] = field(default_factory=list)

    @property
    def mapping(self) -> ColumnMapping:
        return parse_mapping(self.answers.mapping)

    def sources(self) -> list[Source]:
        return [Source(name, digest.result()) for name, digest in self._digests]

    def all(
        self,
        results: Sequence[TableSource],
        cases: TableSource | None,
        run: str | None,
        by_content: bool,
        progress: Progress,
    ) -> list[Layout]:
        """The layouts of the table of cases, of harness logs, then of the tables of results."""
        layouts = self._results(results, cases is not None, run, by_content, progress)
        if cases is not None:
            layouts = [layout for layout in layouts if not layout.is_cases]
            layouts.append(self._laid_out(self._table(cases), "", is_cases=True))
        return sorted(layouts, key=lambda layout: not layout.is_cases)

    def _results(
        self, sources: Sequence[TableSource], has_cases: bool, run: str | None, by_content: bool, progress: Progress
    ) -> list[Layout]:
        """A file named `cases` in a folder is taken as the table of cases."""
        paths = list(dict.fromkeys(source for source in sources if isinstance(source, Path)))
        candidates = [path for path in paths if _may_hold_logs(path)]
        without_logs = discover(candidates).others
        others = [path for path in paths if path in without_logs or path not in candidates]
        files = [file for path in others for file in _tables_in(path)]
        frames: list[TableSource] = [source for source in sources if not isinstance(source, Path)]
        run_names = _run_names(files) + [f"run-{number}" for number in range(1, len(frames) + 1)]
        tables: list[TableSource] = [*files, *frames]
        layouts, skipped = [], []
        evaluations: list[LoggedEvaluation] = []

        def report(source: TableSource, done: int, share: float) -> None:
            progress(f"Reading {source_name(source)}", 0.5 * (done + share) / len(tables))

        for index, (source, name) in enumerate(zip(tables, run_names, strict=True)):
            found = isinstance(source, Path) and source not in paths
            if isinstance(source, Path) and found and name != "cases" and source.absolute() in self.skip:
                continue
            with watching(self.connection, partial(report, source, index)):
                table = self._table(source)
            if from_tool := self._from_tool(table, name):
                evaluations += from_tool
                continue
            is_cases = found and name == "cases"
            if not is_cases:
                table = as_results(as_conversations(table, self.mapping, self.scratch), self.mapping)
            layout = self._laid_out(table, name, is_cases=is_cases)
            if not layout.has_results and not layout.is_cases and (has_cases or "run" in layout.roles):
                layout.take_answer_as_output(self.mapping)
            if layout.is_cases or layout.has_results or self.mapping.get("metric"):
                layouts.append(layout)
            elif found:
                skipped.append(self._digests.pop()[0])
            else:
                spread_samples(layout, self.mapping)  # only to ask
                raise no_results(layout)
        if evaluations or without_logs != candidates:
            layouts[:0] = self._logs(candidates, evaluations, run, by_content)
        if skipped:
            self.notes.append(f"Left out {listed(skipped)}: no column is a score or an output.")
        if sources and all(layout.is_cases for layout in layouts):
            problem = "It holds no table of results and no harness log."
            if self.skip:
                raise NoResultsError("No new file holds results.")
            if evaluations:
                raise TriageError(f"{evaluations[0].label}: {evaluations[0].problem}")
            raise InputError(source_name(sources[0]), problem, "Name a file, to see what it lacks.")
        return layouts

    def _from_tool(self, table: Table, run: str) -> list[LoggedEvaluation]:
        """The results in a table that an evaluation tool wrote, unless the user says what its columns are."""
        self._recall(self._known_shape(table))
        if not (tool := tool_of(table)):
            return []
        if self.mapping.keys() - {"score"} or len(self.mapping.get("score", [])) > 1:
            self.notes.append(f"{table.name} looks like {tool.name} output, but --map makes it a plain table.")
            return []
        from triage.formats.staging.tool_tables import read_tool_table

        self._recall(LOGS)
        self.tool_columns |= {SourceColumn(header, "").name for header in table.headers}
        evaluations = read_tool_table(table, tool, run, "".join(self.mapping.get("score", [])), self.options.decimal)
        self.notes += table.notes
        return evaluations

    def _laid_out(self, table: Table, run: str, *, is_cases: bool) -> Layout:
        """`run` names the run of a table that does not."""
        self._recall(self._known_shape(table))
        layout = Layout(table, {}, {}, run, is_cases=is_cases)
        self.seen.append(layout)
        lay_out(layout, self.mapping)
        if leave_out_totals(layout):  # their values may have disguised a column
            self.seen[-1] = layout = Layout(table, {}, {}, run, is_cases=is_cases)
            lay_out(layout, self.mapping)
        take_logits(layout, self.mapping)
        if layout.has_results or "samples" in self.mapping:
            spread_samples(layout, self.mapping)
        self.notes += dict.fromkeys(table.notes)
        return layout

    def _known_shape(self, table: Table) -> str:
        """The table's shape; or if that is new, the latest one that differs only in columns without a role."""
        if (shape := shape_of(table)) in self.remembered:
            return shape
        return next((one.shape for one in reversed(self.readings) if has_same_roles(table, one)), shape)

    def _recall(self, shape: str) -> None:
        """Add the answers that were given for earlier files of a shape."""
        given, self.answers = self.answers, self.answers.over(self.remembered.get(shape, Answers()))
        if added := [option for option in self.answers.options if option not in given.options]:
            self.notes.append(f"Read with {typed_options(added)}, like the last files of this shape.")

    def _table(self, source: TableSource) -> Table:
        name = source_name(source)
        if isinstance(source, Path):
            path = on_disk(source, self.scratch)
            self._digests.append((name, self.hashing.submit(_digest, path)))
            table = read_file(self.connection, name, path, self.options, self.scratch)
        else:
            table = read_table(self.connection, source, self.options, self.scratch)
            self._digests.append((name, self.hashing.submit(str, _content_digest(table))))
        if isinstance(source, Path) and sum(name == other for other, _ in self._digests) > 1:
            table.name = f"{source.absolute().parent.name}/{name}"
        if not len(table):
            raise InputError(name, "There are no rows below the header.", "Check that this is the right file.")
        leave_out_headers(table)
        return table

    def _logs(
        self, paths: list[Path], tables: list[LoggedEvaluation], run: str | None, by_content: bool
    ) -> list[Layout]:
        main = "".join(self.mapping.get("score", []))
        passing = self.answers.over(self.remembered.get(LOGS, Answers())).passing
        self.harvest = harvest(
            paths,
            self.scratch,
            run=run,
            by_content=by_content,
            tables=tables,
            main=main,
            passing=passing,
            skip=self.skip,
        )
        self.tool_columns |= {SourceColumn(metric.name, "").name for metric in self.harvest.metrics}
        self.notes += self.harvest.notes
        if not self.harvest.rows:
            return []
        self._recall(LOGS)
        hashed = {file for each in tables for file in each.files}
        logs = [path for path in self.harvest.read if path not in hashed]
        self._digests += [(source_name(path), self.hashing.submit(_digest, path)) for path in logs]
        name = listed([source_name(path) for path in self.harvest.read], 2)
        table = load_records(self.connection, name, enumerate(self.harvest.rows, 1), self.scratch, "result")
        self.harvest.rows = []
        layout = Layout(table, {}, {}, is_log=True)
        for index, header in enumerate(table.columns):
            if header in schema.CASE_COLUMNS or header in schema.RESULT_COLUMNS:
                layout.roles[header] = SourceColumn(header, f"c{index}")
            else:
                layout.extras[header] = SourceColumn(header, f"c{index}")
        return [layout]


def files_to_read(folder: Path) -> list[Path]:
    """The absolute paths of a folder's harness logs; or if it has none, of its tables."""
    logs = list(discover([folder]).logs) if _may_hold_logs(folder) else []
    return logs or [path.absolute() for path in _tables_in(folder) if path != folder]


def source_of(path: Path) -> Source:
    return Source(source_name(path), _digest(path))


def _may_hold_logs(path: Path) -> bool:
    return (path.is_dir() and not parquet_parts(path)) or (path.suffix.lower() in _LOGS and path.is_file())


def _tables_in(path: Path) -> list[Path]:
    if not path.is_dir() or parquet_parts(path):
        return [path]
    files = [file for file in visible_files(path) if file.name.lower().removesuffix(".gz").endswith(_TABLES)]
    files.sort(key=_in_counting_order)
    # Each folder directly inside may be one table in parts.
    tops = dict.fromkeys(path / file.relative_to(path).parts[0] for file in files)
    parted = {top for top in tops if top.is_dir() and parquet_parts(top)}
    return list(
        dict.fromkeys(top if (top := path / file.relative_to(path).parts[0]) in parted else file for file in files)
    )


def _in_counting_order(path: Path) -> list[list[str | int]]:
    """A sort key that puts `night-9` before `night-10`, since runs without a time are in the order of import."""
    pieces = (enumerate(re.split(r"([0-9]+)", part)) for part in path.parts)
    return [[int(piece) if place % 2 else piece for place, piece in part] for part in pieces]


def _run_names(files: list[Path]) -> list[str]:
    """A run is named after its file, or after its folder where files share a name or have one like `results`."""
    bare = [source_name(file).removesuffix(".gz") for file in files]
    stems = [Path(name).stem if name.lower().endswith((*_TABLES, ".txt", ".duckdb", ".db")) else name for name in bare]
    uses = Counter(stems)
    folders = [source_name(file.absolute().parent) for file in files]
    shared = Counter(folder for folder, stem in zip(folders, stems, strict=True) if uses[stem] > 1)
    plain = [
        stem if uses[stem] == 1 else folder if shared[folder] == 1 else f"{folder}/{stem}"
        for folder, stem in zip(folders, stems, strict=True)
    ]
    telling = [_telling_name(file, name) for file, name in zip(files, plain, strict=True)]
    uses = Counter(telling)
    return [name if uses[name] == 1 else fallback for name, fallback in zip(telling, plain, strict=True)]


def _telling_name(file: Path, name: str) -> str:
    """For a name like `results`, that of the nearest folder which says more, short of the current one."""
    if names.GENERIC.fullmatch(plain_name(name)):
        for folder in (file.parent.resolve() / file.name).parents:
            if not folder.name or folder == Path.cwd().resolve():
                break
            if not names.GENERIC.fullmatch(plain_name(folder.name)):
                return source_name(folder)
    return name


def _digest(path: Path) -> str:
    if path.is_dir():
        parts = (f"{part.relative_to(path).as_posix()!r} {_digest(part)}" for part in parquet_parts(path))
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _content_digest(table: Table) -> str:
    """A data frame has no bytes of its own, so its cells stand in for them."""
    cells = ", ".join(f"c{index}" for index in range(len(table.headers)))
    query = f"SELECT bit_xor(md5_number(to_json([rowid::VARCHAR, {cells}]))) FROM {table.stored}"
    return hashlib.sha256(repr((table.headers, first_row(table.connection, query))).encode()).hexdigest()
