"""From users' files to the two checked Parquet files of an import."""

from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import MappingProxyType

from msgspec.structs import replace

from triage.answers import Answers, FileReading, KnownColumns
from triage.errors import ReadingInDoubtError, TriageError
from triage.formats.readers.table import scratch_file
from triage.formats.staged import Staged
from triage.formats.staging.cases import match_cases, write_cases
from triage.formats.staging.conversations import drop_opening
from triage.formats.staging.extras import free_numbered_text, set_scores_aside, settle_answers, sort_extras
from triage.formats.staging.identity import join_tasks, settle_ids
from triage.formats.staging.labels import check_confidence, find_reference
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import BY_ORDER, check_mapping, parse_mapping
from triage.formats.staging.probabilities import read_probabilities
from triage.formats.staging.readings import LOGS, described, preview, shape_of
from triage.formats.staging.results import write_results
from triage.formats.staging.rows import Rows
from triage.formats.staging.runs import find_runs
from triage.formats.staging.scores import rival_scores, settle_main_score
from triage.formats.staging.sources import SourceReader
from triage.formats.staging.truth import beside_cases
from triage.formats.tables import TableSource
from triage.model import Progress, ReadOptions, no_progress
from triage.store.engine import Connection, meanwhile


def stage(
    connection: Connection,
    results: Sequence[TableSource],
    cases: TableSource | None,
    scratch: Path,
    *,
    run: str | None = None,
    answers: Answers = Answers(),  # noqa: B008 (frozen)
    remembered: Mapping[str, Answers] = MappingProxyType({}),
    known: KnownColumns = KnownColumns(),  # noqa: B008 (frozen)
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    by_content: bool = False,
    update: bool = False,
    skip: Collection[Path] = (),
    progress: Progress = no_progress,
) -> Staged:
    """Read and check everything, and write the files into `scratch`. The same input gives the same bytes.

    `remembered` holds the answers that were given for earlier files, by their shape.
    With `update`, a case that comes with several references has the last one, and otherwise the first.
    `skip` holds the absolute paths of files, in the folders given, that are not to be read.
    Give a `Database.apart`: the tables that are read stay in memory until it closes.
    """
    if not results and cases is None:
        raise TriageError("There is nothing to import. Give a file of results, or one of cases with --cases.")
    if run is not None and not (run := run.strip()):
        raise TriageError("--run needs a name.")
    given, extras = parse_mapping(answers.mapping), None
    with ThreadPoolExecutor(1) as hashing:
        reader = SourceReader(connection, scratch, options, answers, remembered, known.readings, hashing, skip)
        try:
            layouts = reader.all(results, cases, run, by_content, progress)
            notes, answers, mapping = reader.notes, reader.answers, reader.mapping
            check_mapping(given, reader.tool_columns | {name for layout in layouts for name in layout.column_names})
            progress("Matching cases", 0.5)
            ids = settle_ids(layouts, mapping, by_content, known.ids, notes)
            for layout in layouts:
                drop_opening(layout.roles)
            rows = Rows(connection, layouts)
            join_tasks(rows, mapping, run, notes)
            settle_answers(rows, mapping)
            find_reference(rows, mapping, notes)
            check_confidence(rows, mapping, notes)
            read_probabilities(layouts, notes)
            runs = find_runs(rows, run, notes)
            if answers.scorer and rows.roles(["output"]):
                set_scores_aside(rows, mapping)
            extras = sort_extras(
                rows, mapping, reader.harvest.metrics, answers.passing, options.decimal, known.texts, notes
            )
            settle_main_score(extras, runs, mapping, answers, notes)
            free_numbered_text(rows, extras)
            cases_path, results_path = scratch_file(scratch, ".parquet"), scratch_file(scratch, ".parquet")
            matched = match_cases(rows, extras, update, notes)
            progress("Writing results", 0.75)
            by_order = mapping.get("repeat") == [BY_ORDER]
            result_count = 0
            # For its bytes to be the same anywhere, a file is written by one thread. So both are written at once.
            with (
                connection.cursor() as cursor,
                meanwhile(cursor, partial(write_cases, cursor, matched, cases_path)) as writing,
            ):
                if runs.names:
                    result_count = write_results(rows, extras, matched, runs, results_path, by_order, notes, writing)
        except ReadingInDoubtError as doubt:
            asked = beside_cases(doubt) if cases else doubt
            asked.preview = preview(reader.seen, doubt.source, extras)
            raise asked from None
        sources = reader.sources()
    columns = {layout.table.name: described(layout, extras) for layout in layouts if not layout.is_log}
    if len(runs.names) > 1 and result_count == matched.count:
        notes.append("No two runs share a case, so they cannot be compared. If ids differ by run, use --by-content.")
    if ids == "given":
        ids = reader.harvest.ids if any(layout.is_log for layout in layouts) else ids
        ids = "position" if ids == "given" and matched.are_positions else ids
    progress("Writing results", 1.0)
    return Staged(
        cases=cases_path,
        results=results_path if runs.names else None,
        runs=runs.names,
        metrics=extras.metrics(),
        case_count=matched.count,
        result_count=result_count,
        ids=ids,
        sources=sources,
        columns=columns,
        per_result=[name for name, extra in extras.by_name.items() if extra.differs],
        notes=notes,
        headlines=reader.harvest.headlines,
        systems=reader.harvest.systems,
        made=reader.harvest.made,
        scored_by=reader.harvest.scored_by,
        positions=reader.harvest.positions,
        answers=answers,
        readings=_readings(layouts, columns, answers),
        rivals=reader.harvest.rivals or rival_scores(extras, mapping),
        subset=next((layout.subset for layout in layouts if layout.is_cases), None),
        preview=preview(layouts, rows.of_results[0].table.name, extras) if rows.of_results else [],
    )


def _readings(layouts: list[Layout], columns: dict[str, dict[str, str]], answers: Answers) -> list[FileReading]:
    """One reading for each shape. A factor belongs to one run's file, so later files do not inherit it."""
    readings = {}
    for layout in layouts:
        if layout.is_log:
            categories = answers.passing if answers.pass_mark is None else ()
            main = {role: name for role, name in answers.mapping.items() if role == "score"}
            readings[LOGS] = FileReading(LOGS, {}, Answers(main, passing=categories))
            continue
        known = {column.name for column in layout.columns} | {BY_ORDER}
        mapping = {
            role: ",".join(own)
            for role, names in parse_mapping(answers.mapping).items()
            if (own := [name for name in names if name in known])
        }
        kept = Answers(mapping) if layout.is_cases or answers.scorer else replace(answers, mapping=mapping, scale={})
        shape = shape_of(layout.table)
        readings[shape] = FileReading(shape, columns[layout.table.name], kept)
    return list(readings.values())
