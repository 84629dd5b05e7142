"""The cases of an import: each id once, in the order first seen, then any further versions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from triage.formats import names
from triage.formats.staging import cells
from triage.formats.staging.checks import check_agreement, check_cells, check_coverage
from triage.formats.staging.extras import Extras
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row, keep, select, write_numbered
from triage.store.engine import ident
from triage.text import count

_VERSIONED = ("choices", "reference")
_READERS: dict[str, Callable[[str], str]] = {
    "input": lambda cell: f"nullif({cell}, '')",
    "choices": lambda cell: f"nullif({cells.choices(cell)}, [])",
    "reference": cells.reference,
    "group": cells.stripped,
    "parents": cells.parents,
    "role": cells.role,
}


@dataclass(frozen=True)
class Cases:
    count: int
    are_positions: bool
    table: str  # has each `case_id`, at its row
    versions: str | None  # has the `row` of each further version, and the `keys` of its results
    version_key: str  # the SQL of a result's key, over `Rows.results`


def write_cases(rows: Rows, extras: Extras, path: Path, notes: list[str]) -> Cases:
    """Fields that turn out to differ between runs go back to the results, in `extras`."""
    connection = rows.connection
    roles = rows.roles(names.CASE_ROLES)
    fields = list(dict.fromkeys(name for layout in rows.layouts for name in extras.field_cells(layout, layout.extras)))
    versioned = [role for role in roles if role in _VERSIONED]
    key = f"to_json([{', '.join(['case_id', *versioned])}])::VARCHAR"

    # One pass over the results leaves each way that a case was seen. Usually that is one way for each.
    typed = ", ".join(map(ident, ("case_id", *roles, *fields)))
    seen = keep(
        connection, f"SELECT min(position) AS position, {typed} FROM {rows.cases(extras.field_cells)} GROUP BY ALL"
    )
    check_cells(rows, seen, roles)
    ways, total = first_row(connection, f"SELECT count(*), count(DISTINCT case_id) FROM {seen}")
    read = {"position": "position", "case_id": "case_id", "key": key}
    read |= {role: _READERS[role](ident(role)) for role in roles}
    read |= {name: f"coalesce({cells.stripped(ident(name))}, left({ident(name)}, 0))" for name in fields}
    merged = sightings = f"({select(read, seen)})"
    if ways > total:
        fields = check_agreement(
            rows, extras, sightings, [role for role in roles if role not in versioned], fields, notes
        )
        firsts = {name: f"arg_min({ident(name)}, position)" for name in (*roles, *fields)}
        merged = f"({select({'position': 'min(position)', 'case_id': 'case_id'} | firsts, sightings)} GROUP BY case_id)"
    final = {name: ident(name) for name in ("case_id", *roles)} | {
        name: f"nullif({ident(name)}, '')" for name in fields
    }
    cases = keep(connection, f"{select(final, merged)} ORDER BY position")
    check_coverage(rows, cases, notes)
    are_positions = _are_positions(rows, cases, total)

    versions, further = None, 0
    if ways > total and versioned:
        versions = _further_versions(rows, sightings, cases, versioned, total)
        further, changed = first_row(connection, f"SELECT count(*), count(DISTINCT first_row) FROM {versions}")
    written = cases
    if further:
        replaced = ", ".join(f"further.{role} AS {role}" for role in versioned)
        later = (
            f"SELECT first.* REPLACE ({replaced}) FROM {versions} further JOIN {cases} first ON first.rowid = first_row"
        )
        written = keep(connection, f"FROM {cases} UNION ALL ({later} ORDER BY further.row)")
        notes.append(
            f"{count(changed, 'case')} came with more than one reference or order of choices. "
            "Each result stays bound to the one it was scored against."
        )
    connection.execute(f"DROP TABLE {seen}")
    write_numbered(connection, {"row": np.arange(total + further, dtype=np.int32)}, written, path)
    return Cases(total, are_positions, cases, versions if further else None, key)


def _further_versions(rows: Rows, sightings: str, cases: str, versioned: list[str], start: int) -> str:
    """A table of the versions after each case's first, with the `keys` of the results that were scored against each."""
    return keep(
        rows.connection,
        f"""SELECT ({start} - 1 + row_number() OVER (ORDER BY position))::INTEGER AS "row", * FROM (
            SELECT min(seen.position) AS position, first.rowid AS first_row, list(key) AS keys,
                {", ".join(f"coalesce(seen.{role}, first.{role}) AS {role}" for role in versioned)}
            FROM {sightings} seen JOIN {cases} first USING (case_id)
            WHERE {" OR ".join(f"seen.{role} <> first.{role}" for role in versioned)} GROUP BY ALL)
        ORDER BY position""",
    )


def _are_positions(rows: Rows, cases: str, total: int) -> bool:
    """Whether the ids are just 0 to n-1, or 1 to n."""
    query = f"SELECT 1 FROM {cases} WHERE NOT regexp_full_match(case_id, '0|[1-9][0-9]{{0,11}}') LIMIT 1"
    if first_row(rows.connection, query):
        return False
    low, high = first_row(rows.connection, f"SELECT min(case_id::BIGINT), max(case_id::BIGINT) FROM {cases}")
    return bool(low <= 1 and high - low + 1 == total)
