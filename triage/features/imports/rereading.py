"""Reading files again: with the answers that were given before, or in place of a reading that was wrong."""

from typing import TYPE_CHECKING

from triage.answers import Answers, KnownColumns
from triage.log.events import FilesImported
from triage.log.state import Imported, State

if TYPE_CHECKING:
    from triage.formats.staged import Staged


def remembered_answers(state: State) -> dict[str, Answers]:
    """The latest answers for each shape of file."""
    events = (item.event for item in state.ever_imported.values() if item.entry.id not in state.undone)
    return {reading.shape: reading.answers for event in events for reading in event.readings}


def known_columns(state: State) -> KnownColumns:
    from triage.formats.staging.columns import SourceColumn

    readings = tuple(reading for item in state.imports for reading in item.event.readings)
    ids, texts = set(), set()
    for columns in {reading.shape: reading.columns for reading in readings}.values():
        roles = {SourceColumn(header, "").name: role for header, role in columns.items()}
        texts |= {name for name, role in roles.items() if role in ("field", "detail")}
        if len(parts := [name for name, role in roles.items() if role == "case_id"]) == 1:
            ids.add(parts[0])
    numbers = {metric.name for item in state.imports for metric in item.event.metrics}
    return KnownColumns(frozenset(ids), frozenset(texts - numbers), readings)


def defines_alike(event: FilesImported, staged: "Staged", given: Answers) -> bool:
    """Whether an earlier import of the same numbers took them to mean what the user now says."""
    earlier = {metric.name: metric for metric in event.metrics}
    shared = [(earlier[metric.name], metric) for metric in staged.metrics if metric.name in earlier]
    if given.mapping and any(old.kind != new.kind for old, new in shared):
        return False
    return all(given.applied_to(old) == old for old, _ in shared[:1])


def misread_imports(state: State, staged: "Staged", given: Answers) -> list[Imported]:
    """The earlier imports of these very files, which a new reading replaces whole: cases, runs and metrics.

    None where there is a holdout, since another reading could give a sealed case's text to an open one.
    """

    def is_misread(place: int, event: FilesImported) -> bool:
        keys = {run.key for run in event.runs}
        later = (item.event for item in state.imports[place + 1 :])
        is_overtaken = any(one.replace and not keys.isdisjoint(run.key for run in one.runs) for one in later)
        is_removed = any(state.runs[key].status == "removed" for key in keys)
        has_same_runs = any(run.name in staged.runs for run in event.runs)
        return (
            set(event.sources) <= set(staged.sources)
            and (has_same_runs or (bool(given.mapping) and event.readings != tuple(staged.readings)))
            and not (is_overtaken or is_removed or event.update)
        )

    return [item for place, item in enumerate(state.imports) if not state.moves and is_misread(place, item.event)]
