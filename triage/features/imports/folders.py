"""Importing a folder again: only its new files are read, and a model that ran again becomes another run."""

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from triage.features.imports.run_times import as_logged
from triage.formats.staged import Staged
from triage.log.run_order import run_times
from triage.log.state import State
from triage.model import Source, TableSource
from triage.views import import_text


class FolderFiles(Struct, frozen=True):
    """The files of some folders that an import would read."""

    new: list[Path] = []
    known: list[Path] = []  # an import still in effect read them or passed them over, and they have not changed
    changed: list[Path] = []  # those of `new` that have the name of a known one

    @property
    def seen_before(self) -> bool:
        return bool(self.known or self.changed)


def folder_files(state: State, folders: Iterable[Path], leave_out: Collection[Path] = ()) -> FolderFiles:
    """Sort the files in some folders into those that an import has read, and those that are new or changed."""
    from triage.formats.staging.sources import files_to_read, source_of
    from triage.formats.tables import source_name

    seen = {source for item in state.imports for source in (*item.event.sources, *item.event.passed_over)}
    names = {source.name for source in seen}
    files = FolderFiles([], [], [])
    for path in (path for folder in folders for path in files_to_read(folder) if path not in leave_out):
        has_known_name = source_name(path) in names
        if has_known_name and source_of(path) in seen:
            files.known.append(path)
            continue
        files.new.append(path)
        if has_known_name:
            files.changed.append(path)
    return files


def new_files(state: State, folders: Iterable[Path]) -> list[Path]:
    return folder_files(state, folders).new


def came_as_one_import(state: State, files: Sequence[Path]) -> bool:
    """Whether one import had all these files, so that reading them again is repeating it."""
    from triage.formats.staging.sources import source_of

    sources = set(map(source_of, files))
    events = (item.event for item in state.imports)
    return any(sources <= {*event.sources, *event.passed_over} for event in events)


def is_known(state: State, cases: TableSource | None) -> bool:
    """Whether a table of cases, if one is given, is a file that an import has read."""
    from triage.formats.staging.sources import source_of

    if not isinstance(cases, Path) or not cases.is_file():
        return cases is None
    return source_of(cases) in {source for item in state.imports for source in item.event.sources}


def passed_over(files: FolderFiles, staged: Staged) -> tuple[Source, ...]:
    """The new files that gave no results, such as a second copy of a log. They are not new next time."""
    from triage.formats.staging.sources import source_of
    from triage.formats.tables import source_name

    read = {source.name for source in staged.sources}
    return tuple(source_of(path) for path in files.new if source_name(path) not in read)


def as_reruns(state: State, staged: Staged, taken: Sequence[str], files: FolderFiles) -> tuple[Staged, bool]:
    """Give the runs `taken` names of their own, and tell whether any replaces the results of a known run.

    One does if its log has been written to since it was imported, as the log of an unfinished evaluation is.
    """
    times = run_times(state)
    known = {run.name: times.get(run.key) for run in state.runs.values() if run.status != "removed"}
    changed = {path.name for path in files.changed}
    rewritten = [item.event for item in state.imports if any(one.name in changed for one in item.event.sources)]
    in_rewritten = {state.runs[run.key].name for event in rewritten for run in event.runs}
    names, replaces = {}, False
    for name in taken:
        made, model = staged.made.get(name), name.partition("@")[0]
        reruns = (other for other in sorted(in_rewritten) if other.partition("@")[0] == model)
        if same := made and next((other for other in reruns if known.get(other) == as_logged(made)), None):
            names[name], replaces = same, True
            continue
        names[name] = f"{name}{',' if '@' in name else '@'}{made or datetime.now(UTC):%Y-%m-%dT%H%M}"
        while names[name] in (*known, *staged.runs):
            names[name] += "+"
    return _renamed(staged, names), replaces


def _renamed(staged: Staged, names: dict[str, str]) -> Staged:
    def new(name: str) -> str:
        return names.get(name, name)

    notes = [import_text.rerun(old, name) for old, name in names.items() if old != name]
    return dataclasses.replace(
        staged,
        runs=[new(run) for run in staged.runs],
        headlines=[replace(headline, run=new(headline.run)) for headline in staged.headlines],
        systems={new(run): parts for run, parts in staged.systems.items()},
        made={new(run): time for run, time in staged.made.items()},
        scored_by={new(run): metrics for run, metrics in staged.scored_by.items()},
        notes=[*staged.notes, *notes],
    )
