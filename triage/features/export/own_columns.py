"""Cases under the column names, and in the column order, of the table that they were imported from."""

from msgspec.structs import replace

from triage.answers import FileReading
from triage.features.export.tables import ExportedTable, field_names
from triage.formats.names import CASE_ROLES, SUBSET
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.label_columns import side_and_label
from triage.formats.staging.mapping import parse_mapping
from triage.formats.writers import BLANK_HEADER
from triage.revisions.snapshot import Snapshot
from triage.store.engine import ident, literal
from triage.store.scorers.lists import reference_labels
from triage.text import listed

_LABELS = ident("all labels")
NO_TABLE = "These cases did not come from a table whose columns are on record, so the columns have triage's names."


def in_own_columns(table: ExportedTable, snapshot: Snapshot) -> tuple[ExportedTable, list[str]]:
    """The table with the user's headers, and notes on what it lacks. Ids and new fields are added to them."""
    reading = _first_reading(snapshot)
    if not reading:
        return table, [NO_TABLE]
    fields = field_names(snapshot.content, ["weight"] if table.weighted else [])
    cells = {header: _cell(reading, header, fields) for header in reading.columns}
    own = {header: cell for header, cell in cells.items() if cell}
    roles, taken = set(reading.columns.values()), {_name(header) for header in own}
    edited = {field for field, _ in snapshot.state.fields}
    gained: list[str] = [name for name in ("reference", "group", "role") if name in table.columns and name not in roles]
    gained += [name for field, name in fields.items() if field in edited]
    gained += ["weight"] if table.weighted else []
    added = {name: ident(name) for name in gained if name not in taken}
    ids = {} if "case_id" in roles else {"case_id": "case_id"}
    lost = [header for header, role in reading.columns.items() if role == "ignored" and header != SUBSET]
    results = [header for header in reading.columns if header not in (*own, *lost, SUBSET)]
    lost = ["the unnamed first column" if header == BLANK_HEADER else header for header in lost]
    notes = [f"Left out {listed(lost)}, which the import ignored."] if lost else []
    if list(reading.columns.values()).count("reference") > 1:
        table, unwritten = _with_labels(table, snapshot, reading)
        notes += [f"Left out {listed(unwritten)}: the table has no column for such a label."] if unwritten else []
    notes += [f"Left out the columns of results: {listed(results)}."] if results else []
    return replace(table, own=ids | own | added), notes


def _with_labels(table: ExportedTable, snapshot: Snapshot, reading: FileReading) -> tuple[ExportedTable, list[str]]:
    """The table with each case's labels as a list, since a correction is one text, and the labels without a column."""
    known = [side_and_label(_name(header))[1] for header, role in reading.columns.items() if role == "reference"]
    are_known = f'list_has_all([{", ".join(map(literal, known))}], "references")'
    labels = f"""if({are_known}, "references", {reference_labels(ident("references"))})"""
    query = replace(table.query, sql=f"SELECT *, {labels} AS {_LABELS} FROM ({table.query.sql})")
    used = snapshot.cases.database.rows(f"SELECT DISTINCT unnest({_LABELS}) FROM ({query.sql})", tables=query.tables)
    return replace(table, query=query), sorted({label for (label,) in used}.difference(known))


def _first_reading(snapshot: Snapshot) -> FileReading | None:
    """That of the first table of cases, or else of results. An update comes last: it is often an edited export."""
    events = sorted((item.event for item in snapshot.state.imports), key=lambda event: (event.update, not event.listed))
    return next((reading for event in events for reading in event.readings if reading.columns), None)


def _name(header: str) -> str:
    return SourceColumn(header, "").name


def _cell(reading: FileReading, header: str, fields: dict[str, str]) -> str:
    """The SQL for one of the user's columns, or "" for one that is not about the case."""
    role, name = reading.columns[header], _name(header)
    if role in ("field", "group", "case_id") and name in fields:
        return ident(fields[name])
    if role not in ("case_id", "suite", *CASE_ROLES):
        return ""
    parts = [_name(other) for other, its_role in reading.columns.items() if its_role == role]
    if len(parts) == 1:
        return ident(role)
    parts = parse_mapping(reading.answers.mapping).get(role) or sorted(parts, key=lambda part: (len(part), part))
    if role == "choices":
        return f"choices[{parts.index(name) + 1}]"
    if role == "reference":  # a column of 0 and 1 for each label
        return f"coalesce(list_contains({_LABELS}, {literal(side_and_label(name)[1])}), false)::INTEGER"
    scopes = " + ".join(f"coalesce(length({ident(fields[part])}) + 1, 0)" for part in parts if part in fields)
    return f"substr(case_id, 1 + {scopes or 0})"
