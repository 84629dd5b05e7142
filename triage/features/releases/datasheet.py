"""Counting the cases for a revision's datasheet."""

from collections.abc import Mapping

import numpy as np

from triage.arrays import unique
from triage.errors import UnknownNameError
from triage.revisions.boundary import ROLES
from triage.revisions.snapshot import Snapshot
from triage.views.datasheet import SECTIONS, Composition, FieldCounts, datasheet_markdown

VALUES_LISTED = 40
FEWEST_LISTED = 6  # a rarer value could be a case's own content


def section_key(name: str) -> str:
    """The key of a datasheet section, from its key or its title."""
    keys = {spelling.lower(): key for key, title in SECTIONS.items() for spelling in (key, title)} | {"use": "uses"}
    if name.strip().lower() not in keys:
        raise UnknownNameError("section", name, SECTIONS)
    return keys[name.strip().lower()]


def datasheet(name: str, snapshot: Snapshot, sections: Mapping[str, object], facts: Mapping[str, str]) -> str:
    """A revision's datasheet, as Markdown."""
    counted = snapshot.present & ~snapshot.quarantined
    roles: list[tuple[str, int, int]] = []
    for code, role in enumerate(ROLES):
        if (inside := counted & (snapshot.boundary.role == code)).any():
            roles.append((role, int(inside.sum()), len(unique(snapshot.groups[inside]))))
    quarantined = int((snapshot.present & snapshot.quarantined).sum())
    fields = [counts for field in snapshot.content.fields if (counts := _count_values(snapshot, field))]
    cases = Composition(snapshot.revision, roles, quarantined, len(snapshot.state.corrections), fields)
    return datasheet_markdown(name, cases, sections, facts)


def _count_values(snapshot: Snapshot, field: str) -> FieldCounts | None:
    if snapshot.content.shape_of(field)[0] > 10 * VALUES_LISTED:
        return None
    column = snapshot.content.column(field)
    codes = column.codes[snapshot.diagnostic & ~snapshot.quarantined]
    sizes = np.bincount(codes[codes >= 0], minlength=len(column.labels))
    shown = [code for code in np.argsort(-sizes, kind="stable")[:VALUES_LISTED] if sizes[code] >= FEWEST_LISTED]
    values = [(column.labels[code], int(sizes[code])) for code in shown]
    return FieldCounts(field, values, len(codes) - int(sizes[shown].sum())) if shown else None
