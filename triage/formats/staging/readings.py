"""What each column was taken to be, for the log and for the user."""

import hashlib

from triage.answers import FileReading
from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.extras import Extras
from triage.formats.staging.layout import Layout
from triage.store.schema import FIELD, METRIC

LOGS = "logs"  # the shape of all harness logs
PREVIEW_ROWS = 3


def shape_of(table: Table) -> str:
    """A name that tables with the same columns share."""
    return hashlib.sha256(repr(sorted(table.columns)).encode()).hexdigest()[:16]


def has_same_roles(table: Table, earlier: FileReading) -> bool:
    """Whether a table has each column that had a role in an earlier one, and no new column that could take one."""
    own = {SourceColumn(header, "").name for header in table.headers}
    roles = {SourceColumn(header, "").name: role for header, role in earlier.columns.items()}
    if not roles or any(" of " in role for role in roles.values()):  # in a wide table, a new column may be a run
        return False
    if any(role not in ("field", "detail", "measure", "ignored") and name not in own for name, role in roles.items()):
        return False
    return not any(name in names.KNOWN or names.is_score(name) or names.may_be_output(name) for name in own - {*roles})


def described(layout: Layout, extras: Extras | None) -> dict[str, str]:
    """What each column was taken to be, by its header. Without `extras`, those with no role are undecided."""
    main = next((metric.name for metric in extras.metrics()), None) if extras else None

    def kind(name: str) -> str:
        extra = extras.by_name[name] if extras and not layout.is_cases else None
        if layout.is_cases or (extra and extra.kind == FIELD):
            return "field"
        if not extras or not extra:
            return "?"
        if extra.kind != METRIC or extra.metric is None:
            return "detail"
        return "measure" if extra.metric.kind != "score" else "score" if name == main else "metric"

    roles = {column.header: role for role, column in layout.roles.items()}
    roles |= {column.header: role for role, columns in layout.sources.items() for column in columns}
    roles |= {column.header: "probability" for column in layout.probabilities.values()}
    taken = roles | {column.header: kind(name) for name, column in layout.extras.items()} | roles
    for run, own in layout.runs.items():
        taken |= {column.header: f"{role} of {run}" for role, column in own.roles.items()}
        taken |= {column.header: f"{kind(name)} of {run}" for name, column in own.extras.items()}
        taken |= {column.header: f"probability of {run}" for column in own.probabilities.values()}
    taken |= {column.header: "ignored" for column in layout.ignored}
    return {column.header: taken.get(column.header, "?") for column in layout.columns}


def preview(layouts: list[Layout], source: str, extras: Extras | None) -> list[list[str]]:
    """For each column of a table, its header, what it was taken to be, and its first cells unless any may be sealed."""
    tables = [layout for layout in layouts if not layout.is_log]
    layout = next((one for one in tables if one.table.name == source), None)
    if layout is None:
        return []
    size = 0 if any("role" in one.roles for one in layouts) else PREVIEW_ROWS
    roles = described(layout, extras)
    return [[column.header, roles[column.header], *column.head[:size]] for column in layout.columns]
