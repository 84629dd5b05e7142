"""What an update changes in the workspace's cases, and which corrections it disputes."""

from collections.abc import Collection

import numpy as np
from msgspec.structs import replace

from triage.features.imports import omissions
from triage.features.imports.case_updates import Overlap
from triage.features.imports.intake import Intake
from triage.log.events import FilesImported
from triage.store.database import Array
from triage.store.schema import FIELD
from triage.views import import_text


def is_update(intake: Intake, per_result: Collection[str]) -> bool:
    """Whether an import is to override the workspace's cases. Results that change none are only results."""
    before, shared = intake.before, intake.overlap
    if not intake.request.update or not before or not shared:
        return False
    if intake.request.listed or "role" in intake.corpora.database.columns(intake.staged.cases):
        return True
    if before.boundary.sealed[shared.rows].any():  # whether these change must not show
        return True
    changes = shared.relabelled | shared.reworded | _edited(intake, shared, per_result)
    return bool(changes[shared.source_rows < intake.staged.case_count].any())


def _edited(intake: Intake, shared: Overlap, per_result: Collection[str]) -> Array:
    """Where a field, a group or the order of the choices differs."""
    assert intake.before
    before, declared = intake.before, intake.request.declared
    of_results = {FIELD + name for name in (*before.corpus.per_result, *per_result) if name not in declared}
    differing = (differs for column, differs in shared.differing.items() if column not in of_results)
    edited: Array = np.logical_or.reduce([shared.other_choices & ~shared.reworded, *differing])
    return edited


def with_update(intake: Intake, event: FilesImported) -> FilesImported:
    """The event with the cases that an update changes, spares and disputes."""
    before, shared = intake.before, intake.overlap
    if not event.update or not before or not shared:
        return event
    subset = intake.staged.subset
    if event.listed and (spared := omissions.left_out_by_export(intake.folder, before, shared.rows, subset)).any():
        event = replace(event, spared=intake.lend(before.cases.write_ids(spared, intake.scratch / "spared.parquet")))
        intake.notes.append(import_text.left_out_by_export(int(spared.sum()), bool(before.boundary.held[spared].all())))
    after, first, shown = intake.after(event, True), shared.source_rows < intake.staged.case_count, shared.shown(before)
    mapping = after.rows_from(before)
    was_present = np.zeros(after.size, bool)
    was_present[mapping[before.present]] = True
    intake.note_change("added", after, np.flatnonzero(after.present & ~was_present))
    intake.note_change("removed", after, np.flatnonzero(was_present & ~after.present))
    edited = _edited(intake, shown, event.per_result)
    kinds = {"relabelled": shown.relabelled, "reworded": shown.reworded, "edited": edited}
    for kind, marked in kinds.items():
        intake.note_change(kind, before, np.sort(shared.rows[marked & first]))
    # A corrected letter means something else among other choices, whatever the new label is.
    unsettling = (shared.relabelled & ~shared.as_corrected) | shared.other_choices
    clashing = shared.rows[first & unsettling & before.marked(intake.state.corrections)[shared.rows]]
    intake.note_change("disputed", before, clashing)
    changed = np.zeros(before.size, bool)
    changed[shared.rows[first & (shared.relabelled | shared.reworded)]] = True
    name = intake.lend(before.cases.write_ids(changed, intake.scratch / "changed.parquet")) if changed.any() else None
    return replace(event, changed=name, clashes=tuple(before.cases.ids_of(clashing)))
