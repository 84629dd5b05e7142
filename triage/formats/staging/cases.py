"""The cases of an import: each id once, in the order first seen, then any further versions."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from triage.formats import names
from triage.formats.staging import cells
from triage.formats.staging.extras import Extras
from triage.formats.staging.rows import TABLE_SPAN, Rows
from triage.formats.staging.sql import first_row, keep, row_bytes, select
from triage.store.engine import ident, write_parquet
from triage.store.schema import FIELD
from triage.text import count, one_line

_VERSIONED = ("choices", "reference")
_READERS: dict[str, Callable[[str], str]] = {
    "input": lambda cell: f"nullif({cell}, '')",
    "choices": lambda cell: f"nullif({cells.choices(cell)}, [])",
    "reference": cells.reference,
    "group": cells.stripped,
    "parents": cells.parents,
    "role": cells.role,
}
_UNREADABLE = {
    "choices": (
        "The choices are not a list.",
        'Write them as ["a", "b"], or keep them as text with --map field=COLUMN.',
    ),
    "role": (
        "The role is not diagnostic, holdout or train.",
        "Use one of those, or keep the column as text with --map field=COLUMN.",
    ),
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
    fields = [name for layout in rows.layouts for name in extras.field_cells(layout, layout.extras)]
    fields = list(dict.fromkeys(fields))
    raw = "".join(f", {ident(name)}" for name in (*roles, *fields))
    seen = keep(
        connection,
        f"SELECT min(position) AS position, case_id{raw} FROM {rows.cases(extras.field_cells)} GROUP BY ALL",
    )
    _check_cells(rows, seen, roles)
    read = {"position": "position", "case_id": "case_id"} | {role: _READERS[role](ident(role)) for role in roles}
    read |= {
        name: f"CASE WHEN {ident(name)} IS NOT NULL THEN coalesce({cells.stripped(ident(name))}, '') END"
        for name in fields
    }
    versioned = [role for role in roles if role in _VERSIONED]
    total, distinct = first_row(connection, f"SELECT count(*), count(DISTINCT case_id) FROM {seen}")
    merged, versions = f"({select(read, seen)})", None
    if total > distinct:
        sightings = keep(connection, select(read | {"key": _version_key(versioned)}, seen))
        fields = _check_agreement(rows, extras, sightings, roles, fields, notes)
        firsts = {name: f"arg_min({ident(name)}, position)" for name in (*roles, *fields)}
        merged = f"({select({'position': 'min(position)', 'case_id': 'case_id'} | firsts, sightings)} GROUP BY case_id)"
    final = {name: ident(name) for name in ("case_id", *roles)} | {
        name: f"nullif({ident(name)}, '')" for name in fields
    }
    cases = keep(connection, f"{select({'position': 'position'} | final, merged)} ORDER BY position")
    connection.execute(f"DROP TABLE {seen}")
    _check_coverage(rows, cases, notes)
    query = f'SELECT rowid::INTEGER AS "row", * EXCLUDE (position) FROM {cases}'
    if total > distinct and versioned and (versions := _further_versions(rows, sightings, cases, versioned, distinct)):
        replaced = ", ".join(f"further.{role} AS {role}" for role in versioned)
        query += f""" UNION ALL (SELECT further.row, first.* EXCLUDE (position) REPLACE ({replaced})
            FROM {versions} further JOIN {cases} first ON first.rowid = first_row ORDER BY further.row)"""
        (changed,) = first_row(connection, f"SELECT count(DISTINCT first_row) FROM {versions}")
        notes.append(
            f"{count(changed, 'case')} came with more than one reference or order of choices. "
            "Each result stays bound to the one it was scored against."
        )
    write_parquet(connection, query, path, row_bytes(connection, cases))
    return Cases(distinct, _are_positions(rows, cases, distinct), cases, versions, _version_key(versioned))


def _check_cells(rows: Rows, seen: str, roles: list[str]) -> None:
    faults = {"case_id IS NULL": ("The case id is empty.", "Fill it in, or remove the row.")}
    for role in (role for role in roles if role in _UNREADABLE):
        parsed = cells.choices(role) if role == "choices" else cells.role(role)
        faults[f"trim({role}) <> '' AND {parsed} IS NULL"] = _UNREADABLE[role]
    for test, (problem, remedy) in faults.items():
        if (position := first_row(rows.connection, f"SELECT min(position) FROM {seen} WHERE {test}")[0]) is not None:
            raise rows.fault(position, problem, remedy)
    if rows.layouts[0].is_cases:
        twice = first_row(
            rows.connection,
            f"""SELECT min(position, 2), case_id FROM {rows.cases(lambda *_: {})} WHERE position < {TABLE_SPAN}
            GROUP BY case_id HAVING count(*) > 1 ORDER BY 1 LIMIT 1""",
        )
        if twice:
            (first, second), case = twice
            problem = f"Case {one_line(case, 80)} is also at {rows.place(first, second)}."
            raise rows.fault(second, problem, "Give each case one row, with an id of its own.")


def _check_agreement(
    rows: Rows, extras: Extras, sightings: str, roles: list[str], fields: list[str], notes: list[str]
) -> list[str]:
    """Refuse an id that stands for two things, and return the fields that still are fields."""
    for role in (role for role in roles if role not in _VERSIONED):
        # Line endings and outer spaces change as a file is passed around.
        value = "trim(replace(input, chr(13), ''), ' \t\n')" if role == "input" else ident(role)
        if clash := _first_clash(rows, sightings, value):
            case, first, second = clash
            remedy = f"Make them agree, or leave the column out with --map ignore={_header(rows, role, second)}."
            if role == "input":
                remedy = (
                    "If the ids are only positions, match cases with --by-content. "
                    "If the dataset changed, import the newer run on its own, with --update."
                )
            problem = f"Case {one_line(case, 80)} has a different {role} at {rows.place(first, second)}."
            raise rows.fault(second, problem, remedy)
    given = rows.layouts[0].extras if rows.layouts[0].is_cases else {}
    in_results = f"(FROM {sightings} WHERE position >= {TABLE_SPAN})" if given else sightings
    kept = []
    for column in fields:
        name = column.removeprefix(FIELD)
        extra = extras.by_name.get(name)
        if extra and extra.kind == FIELD:
            if clash := _first_clash(rows, in_results, ident(column)):
                case, first, second = clash
                if extra.fixed:
                    problem = f"Case {one_line(case, 80)} has a different {name} at {rows.place(first, second)}."
                    raise rows.fault(second, problem, "A field has one value for each case. Take it out of --map.")
                extra.differs = True
                extra.keep_with_results()
            elif name in given and _first_clash(rows, sightings, f"nullif({ident(column)}, '')"):
                notes.append(f"The results and {rows.layouts[0].table.name} disagree on {name}. Kept the latter's.")
        if name in given or (extra and extra.kind == FIELD):
            kept.append(column)
    return kept


def _header(rows: Rows, role: str, position: int) -> str:
    return rows.layouts[position // TABLE_SPAN].roles[role].name


def _first_clash(rows: Rows, sightings: str, value: str) -> tuple[str, int, int] | None:
    """The first case with two values, and where each is."""
    found = first_row(
        rows.connection,
        f"""SELECT case_id, min(position, 2) FROM (
            SELECT case_id, min(position) AS position FROM {sightings} WHERE {value} IS NOT NULL GROUP BY case_id, {value})
        GROUP BY case_id HAVING count(*) > 1 ORDER BY 2 LIMIT 1""",
    )
    return (found[0], found[1][0], found[1][1]) if found else None


def _check_coverage(rows: Rows, cases: str, notes: list[str]) -> None:
    """Compare the results' ids with those in the table of cases."""
    if not (rows.layouts[0].is_cases and rows.of_results):
        return
    name = rows.layouts[0].table.name
    unlisted, position, case = first_row(
        rows.connection,
        f"SELECT count(*), min(position), arg_min(case_id, position) FROM {cases} WHERE position >= {TABLE_SPAN}",
    )
    if not unlisted:
        return
    listed = f"SELECT case_id FROM {cases} WHERE position < {TABLE_SPAN}"
    if not first_row(rows.connection, f"SELECT 1 FROM {rows.results()} WHERE case_id IN ({listed}) LIMIT 1"):
        problem = f"Neither {one_line(case, 80)} nor any other case id is in {name}."
        raise rows.fault(position, problem, "Name the id column with --map case_id=COLUMN, or match with --by-content.")
    notes.append(f"Kept {count(unlisted, 'case')} with results that {name} lacks, such as {one_line(case, 80)}.")


def _version_key(versioned: list[str]) -> str:
    return f"to_json([{', '.join(['case_id', *versioned])}])::VARCHAR"


def _further_versions(rows: Rows, sightings: str, cases: str, versioned: list[str], start: int) -> str | None:
    """A table of the versions after each case's first, with the `keys` of the results that were scored against each."""
    versions = keep(
        rows.connection,
        f"""SELECT ({start} - 1 + row_number() OVER (ORDER BY position))::INTEGER AS "row", * FROM (
            SELECT min(seen.position) AS position, first.rowid AS first_row, list(key) AS keys,
                {", ".join(f"coalesce(seen.{role}, first.{role}) AS {role}" for role in versioned)}
            FROM {sightings} seen JOIN {cases} first USING (case_id)
            WHERE {" OR ".join(f"seen.{role} <> first.{role}" for role in versioned)} GROUP BY ALL)
        ORDER BY position""",
    )
    return versions if first_row(rows.connection, f"SELECT 1 FROM {versions} LIMIT 1") else None


def _are_positions(rows: Rows, cases: str, total: int) -> bool:
    """Whether the ids are just 0 to n-1, or 1 to n."""
    query = f"SELECT 1 FROM {cases} WHERE NOT regexp_full_match(case_id, '0|[1-9][0-9]{{0,11}}') LIMIT 1"
    if first_row(rows.connection, query):
        return False
    low, high = first_row(rows.connection, f"SELECT min(case_id::BIGINT), max(case_id::BIGINT) FROM {cases}")
    return bool(low <= 1 and high - low + 1 == total)
