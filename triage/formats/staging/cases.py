"""The cases of an import: each id once, in the order first seen, then any further versions."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from msgspec import Struct

from triage.arrays import unique
from triage.files import sha256_of_draft, sync_file
from triage.formats import names
from triage.formats.staging import cells
from triage.formats.staging.checks import (
    check_cells,
    check_coverage,
    check_fields_agree,
    check_readable,
    check_roles_agree,
)
from triage.formats.staging.extras import Extras
from triage.formats.staging.groups import Codes, grouped, numbered, spread
from triage.formats.staging.layout import Layout
from triage.formats.staging.rows import Rows, with_ids
from triage.formats.staging.sql import arrays, beside, drop, first_row, keep, union
from triage.store.engine import Connection, ident, literal, select, stripped, write_parquet
from triage.store.schema import FIELD
from triage.text import count

_VERSIONED = ("choices", "reference")
_QUICK_FIELDS = 50
_MANY_CASES = 200_000  # from which a query for each run costs less than looking up every id
_READERS: dict[str, Callable[[str], str]] = {
    "input": lambda cell: f"nullif({cell}, '')",
    "choices": lambda cell: f"nullif({cells.choices(cell)}, [])",
    "reference": cells.reference,
    "group": stripped,
    "parents": cells.parents,
    "role": cells.role,
}


class Cases(Struct, frozen=True):
    count: int
    are_positions: bool
    firsts: Codes  # for each position in the import, the row of its case
    versions: Codes  # and that of the version that was seen there
    table: str  # a stored table with a row for each version
    size: int  # of that table
    query: Callable[[str], str]  # from that table, with `row` beside it, to the rows of the file


def write_cases(connection: Connection, cases: Cases, path: Path) -> None:
    query = cases.query(beside(connection, {"row": np.arange(cases.size, dtype=np.int32)}, cases.table))
    write_parquet(connection, query, path)
    # Keeping the file takes these two steps, which cost no time now, while the results are still being written.
    sha256_of_draft(path)
    sync_file(path)


def match_cases(rows: Rows, extras: Extras, update: bool, notes: list[str]) -> Cases:
    """Find the case of every row. Fields that turn out to differ between runs go back to the results, in `extras`."""
    connection = rows.connection
    roles = rows.roles(names.CASE_ROLES)
    fields = list(dict.fromkeys(name for layout in rows.layouts for name in extras.field_cells(layout, layout.extras)))

    # What only a table of cases has takes no part in the matching, and is put beside the ids afterwards.
    in_results = {name for one in rows.of_results for name in (*one.roles, *extras.field_cells(one, one.extras))}
    shared_roles, shared_fields = ([name for name in some if name in in_results] for some in (roles, fields))
    own_roles, own_fields = ([name for name in some if name not in in_results] for some in (roles, fields))
    listed = Rows(connection, rows.layouts[:1]).cases(extras.field_cells)
    check_readable(rows, listed, own_roles)
    if rows.layouts[0].is_cases and not (shared_roles or shared_fields) and (firsts := _looked_up(rows)) is not None:
        return _as_listed(rows, extras, firsts, roles, fields)

    # One pass over the results leaves each way that a case was seen. Usually that is one way for each.
    keys = map(ident, ("typed_id", *shared_roles, *shared_fields))
    groups = seen = grouped(connection, keys, rows.cases(extras.field_cells))
    is_seen_one_way = check_cells(rows, with_ids(seen), shared_roles)
    merged = sightings = _read(with_ids(seen), ["position", "positions", "case_id"], shared_roles, shared_fields)
    contested: list[str] = []
    if not is_seen_one_way:
        latest = _VERSIONED if update and not rows.layouts[0].is_cases else ()
        merged = groups = _merge(rows, sightings, [*shared_roles, *shared_fields], latest)
        contested = _contested(rows, merged)
        fixed = [role for role in roles if role in contested and role not in _VERSIONED]
        check_roles_agree(rows, sightings, fixed)
        moved = check_fields_agree(rows, extras, sightings, [name for name in fields if name in contested], notes)
        fields = [name for name in fields if name not in moved]
    final = _final(["case_id", *roles], fields)
    matched = {name: ident(name) for name in final if name not in (*own_roles, *own_fields)}
    source = f"({select(matched, merged)} ORDER BY position)"
    if own_roles or own_fields:
        source += f" POSITIONAL JOIN {_read(listed, [], own_roles, own_fields)}"
    written = cases = keep(connection, select(final, source))
    check_coverage(rows, cases, notes)

    versions = firsts = numbered(connection, groups, rows.starts[-1])
    size = total = int(firsts.max()) + 1
    if versioned := [role for role in _VERSIONED if role in contested]:
        further = _further_versions(rows, sightings, cases, versioned)
        (changed,) = arrays(connection, f"SELECT first_row FROM {further}")
        if len(changed):
            size, versions = total + len(changed), firsts.copy()
            spread(connection, further, np.arange(total, size), versions)
            written = _with_versions(rows, cases, further, versioned)
            notes.append(
                f"{count(len(unique(changed)), 'case')} came with more than one reference or order of choices. "
                "Each result stays bound to the one it was scored against."
            )
    are_positions = _are_positions(rows, cases, total)
    drop(connection, *{seen, groups, cases} - {written})
    return Cases(total, are_positions, firsts, versions, written, size, "FROM {}".format)


def _looked_up(rows: Rows) -> Codes | None:
    """Each position's row in the table of cases; or None, unless that has every id, and each only once."""
    listed, size = Rows(rows.connection, rows.layouts[:1]).cases(), rows.starts[1]
    if first_row(rows.connection, f"SELECT count(DISTINCT case_id) FROM {listed}") != (size,):
        return None
    if size >= _MANY_CASES and _follow_the_list(rows, size):
        return np.tile(np.arange(size, dtype=np.int32), rows.starts[-1] // size)
    firsts = np.full(rows.starts[-1], -1, np.int32)
    firsts[:size] = np.arange(size)
    if rows.of_results:
        results = Rows(rows.connection, rows.of_results).cases()
        positions, found = arrays(
            rows.connection,
            f"""SELECT result.position, listed.position AS row
            FROM {results} result JOIN {listed} listed ON result.typed_id = listed.case_id""",
        )
        firsts[size:][positions] = found
    return firsts if firsts.min() >= 0 else None


def _follow_the_list(rows: Rows, size: int) -> bool:
    """Whether the results go through all the cases in order, run after run, as a loop over a dataset writes them."""
    if not rows.of_results or any(len(layout.table) % size for layout in rows.of_results):
        return False

    def ids(layout: Layout, start: int, name: str) -> str:
        cell = {name: layout.roles["case_id"].sql}
        return f"({select(cell, layout.table.stored)} WHERE rowid >= {start} AND rowid < {start + size})"

    listed = ids(rows.layouts[0], 0, "listed")
    rounds = union(
        ({"matches": "count_if(typed = listed)"}, f"{ids(layout, start, 'typed')} POSITIONAL JOIN {listed}")
        for layout in rows.of_results
        for start in range(0, len(layout.table), size)
    )
    return not first_row(rows.connection, f"FROM {rounds} WHERE matches IS DISTINCT FROM {size} LIMIT 1")


def _as_listed(rows: Rows, extras: Extras, firsts: Codes, roles: list[str], fields: list[str]) -> Cases:
    """The cases where the results add nothing to the table of cases, which is then written without a copy."""
    layout, size = rows.layouts[0], rows.starts[1]
    typed = {"row": "row", "case_id": stripped(layout.roles["case_id"].sql)}
    typed |= {role: layout.roles[role].sql for role in roles} | extras.field_cells(layout, layout.extras)

    def read(source: str, *kept: str) -> str:
        return select(_final([*kept, *roles], fields), _read(source, [*kept], roles, fields))

    def query(numbered_table: str) -> str:
        return read(f"({select(typed, numbered_table)})", "row", "case_id")

    listed = Rows(rows.connection, [layout]).cases(extras.field_cells)
    return Cases(size, _are_positions(rows, listed, size), firsts, firsts, layout.table.stored, size, query)


def _final(kept: list[str], fields: list[str]) -> dict[str, str]:
    return {name: ident(name) for name in kept} | {name: f"nullif({ident(name)}, '')" for name in fields}


def _read(seen: str, kept: list[str], roles: list[str], fields: list[str]) -> str:
    """Each way that a case was seen, with its text read as lists, roles and so on."""
    read = {name: name for name in kept}
    read |= {role: _READERS[role](ident(role)) for role in roles}
    # Both trim. The first is quicker for each row, but the time to plan it grows with the square of the fields.
    read |= {name: f"coalesce({stripped(ident(name))}, left({ident(name)}, 0))" for name in fields[:_QUICK_FIELDS]}
    read |= {name: f"trim({ident(name)})" for name in fields[_QUICK_FIELDS:]}
    return f"({select(read, seen)})"


def _merge(rows: Rows, sightings: str, columns: list[str], latest: Sequence[str]) -> str:
    """A table with each case's first value in each column, and the names of the columns where it has `several`.

    The columns `latest` have its last value.
    """
    several = (f"CASE WHEN count({ident(name)}) > 1 THEN {literal(name)} END" for name in columns)
    merged = {"position": "min(position)", "positions": "flatten(list(positions))", "case_id": "case_id"}
    merged |= {"several": f"[{', '.join(several)}]::VARCHAR[]"}
    merged |= {name: f"arg_min({ident(name)}, position)" for name in columns}
    merged |= {name: f"arg_max({name}, list_max(positions))" for name in columns if name in latest}
    merged |= {name: f"arg_min(nullif({ident(name)}, ''), position)" for name in columns if name.startswith(FIELD)}
    return keep(rows.connection, f"{select(merged, sightings)} GROUP BY case_id")


def _contested(rows: Rows, merged: str) -> list[str]:
    """The only columns that can hold a disagreement."""
    found = rows.connection.execute(f"SELECT DISTINCT unnest(several) FROM {merged}").fetchall()
    return [name for (name,) in found if name]


def _further_versions(rows: Rows, sightings: str, cases: str, versioned: list[str]) -> str:
    """A table of the versions after each case's first, in the order seen, with the `positions` where each was."""
    return keep(
        rows.connection,
        f"""SELECT min(position) AS position, flatten(list(positions)) AS positions, first.rowid AS first_row,
            {", ".join(f"coalesce(seen.{role}, first.{role}) AS {role}" for role in versioned)}
        FROM {sightings} seen JOIN {cases} first USING (case_id)
        WHERE {" OR ".join(f"seen.{role} <> first.{role}" for role in versioned)} GROUP BY ALL ORDER BY 1""",
    )


def _with_versions(rows: Rows, cases: str, further: str, versioned: list[str]) -> str:
    replaced = ", ".join(f"further.{role} AS {role}" for role in versioned)
    later = f"SELECT first.* REPLACE ({replaced}) FROM {further} further JOIN {cases} first ON first.rowid = first_row"
    return keep(rows.connection, f"FROM {cases} UNION ALL ({later} ORDER BY position)")


def _are_positions(rows: Rows, cases: str, total: int) -> bool:
    """Whether the ids are just 0 to n-1, or 1 to n."""
    query = f"SELECT 1 FROM {cases} WHERE NOT regexp_full_match(case_id, '0|[1-9][0-9]{{0,11}}') LIMIT 1"
    if first_row(rows.connection, query):
        return False
    low, high = first_row(rows.connection, f"SELECT min(case_id::BIGINT), max(case_id::BIGINT) FROM {cases}")
    return bool(low <= 1 and high - low + 1 == total)
