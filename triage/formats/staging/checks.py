"""What an import checks about its cases. Messages name a case's id and line, never its content."""

from triage.formats.ids import bare_input_sql
from triage.formats.staging import cells
from triage.formats.staging.extras import Extras
from triage.formats.staging.rows import Rows
from triage.formats.staging.sql import first_row
from triage.store.engine import ident
from triage.store.schema import FIELD
from triage.text import count, one_line

JOIN_IDS = "If ids restart for each task, join the two columns, as in --map case_id=task,id."
SLIP_SHARE = 0.1  # of the cases that have a field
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


def check_readable(rows: Rows, relation: str, roles: list[str]) -> None:
    for role in (role for role in roles if role in _UNREADABLE):
        parsed = cells.choices(role) if role == "choices" else cells.role(role)
        query = f"SELECT min(position) FROM {relation} WHERE trim({role}) <> '' AND {parsed} IS NULL"
        if (position := first_row(rows.connection, query)[0]) is not None:
            raise rows.fault(position, *_UNREADABLE[role])


def check_cells(rows: Rows, seen: str, roles: list[str]) -> bool:
    """Refuse a cell that cannot be read, or a case that is listed twice. Return whether each id was seen one way."""
    query = f"SELECT count(*), count(DISTINCT case_id), min(position) FILTER (case_id IS NULL) FROM {seen}"
    ways, ids, empty = first_row(rows.connection, query)
    if empty is not None:
        raise rows.fault(empty, "The case id is empty.", "Fill it in, or remove the row.")
    check_readable(rows, seen, roles)
    if rows.layouts[0].is_cases:
        _check_listed_once(Rows(rows.connection, rows.layouts[:1]))
    return bool(ways == ids)


def _check_listed_once(rows: Rows) -> None:
    query = f"SELECT min(position, 2), case_id FROM {rows.cases()} GROUP BY case_id HAVING count(*) > 1"
    if twice := first_row(rows.connection, f"{query} ORDER BY 1 LIMIT 1"):
        (first, second), case = twice
        problem = f"Case {one_line(case, 80)} is also at {rows.place(first, second)}."
        raise rows.fault(second, problem, f"Give each case one row, with an id of its own. {JOIN_IDS}")


def check_roles_agree(rows: Rows, sightings: str, roles: list[str]) -> None:
    """Refuse an id that stands for two things."""
    for role in roles:
        value = bare_input_sql("input") if role == "input" else ident(role)
        if clash := _first_clash(rows, sightings, value):
            case, first, second = clash
            remedy = f"Make them agree, or leave the column out with --map ignore={_header(rows, role, second)}."
            if role == "input":
                remedy = (
                    "If the ids are only row numbers, match cases with --by-content. "
                    "If the dataset changed, import the newer run on its own, with --update. "
                    f"If each run has its own wording, add --map ignore={_header(rows, role, second)}. {JOIN_IDS}"
                )
            problem = f"Case {one_line(case, 80)} has a different {role} at {rows.place(first, second)}."
            raise rows.fault(second, problem, remedy)


def check_fields_agree(rows: Rows, extras: Extras, sightings: str, fields: list[str], notes: list[str]) -> list[str]:
    """Hand those that often differ between runs back to the results, and return the ones that are fields no longer."""
    given = rows.layouts[0].extras if rows.layouts[0].is_cases else {}
    in_results = f"(FROM {sightings} WHERE position >= {rows.starts[1]})" if given else sightings
    moved = []
    for column in fields:
        name = column.removeprefix(FIELD)
        extra = extras.by_name.get(name)
        if extra and extra.kind == FIELD:
            if clash := _first_clash(rows, in_results, ident(column)):
                case, first, second = clash
                if extra.fixed:
                    problem = f"Case {one_line(case, 80)} has a different {name} at {rows.place(first, second)}."
                    raise rows.fault(second, problem, "A field has one value for each case. Take it out of --map.")
                if extra.may_describe_case and (slips := _slips(rows, in_results, ident(column))):
                    notes.append(
                        f"Runs disagree about the {name} of {count(slips, 'case')}, such as {one_line(case, 80)} "
                        f"at {rows.place(second, first)}. It stays a field, with the first value given."
                    )
                else:
                    extra.differs = True
                    extra.keep_with_results()
            elif name in given and _first_clash(rows, sightings, f"nullif({ident(column)}, '')"):
                notes.append(f"The results and {rows.layouts[0].table.name} disagree on {name}. Kept the latter's.")
        if name not in given and not (extra and extra.kind == FIELD):
            moved.append(column)
    return moved


def _slips(rows: Rows, sightings: str, value: str) -> int:
    """How many cases have two values, if they are few enough to be slips; otherwise 0."""
    differing, filled = first_row(
        rows.connection,
        f"""SELECT count(*) FILTER (low <> high), count(*) FROM (
            SELECT min({value}) AS low, max({value}) AS high FROM {sightings} GROUP BY case_id) WHERE high <> '' """,
    )
    return int(differing) if differing <= SLIP_SHARE * filled else 0


def _header(rows: Rows, role: str, position: int) -> str:
    return rows.locate(position)[0].roles[role].name


def _first_clash(rows: Rows, sightings: str, value: str) -> tuple[str, int, int] | None:
    """The first case with two values, and where each is."""
    found = first_row(
        rows.connection,
        f"""SELECT case_id, min(position, 2) FROM (
            SELECT case_id, min(position) AS position FROM {sightings}
            WHERE {value} IS NOT NULL GROUP BY case_id, {value})
        GROUP BY case_id HAVING count(*) > 1 ORDER BY 2 LIMIT 1""",
    )
    return (found[0], found[1][0], found[1][1]) if found else None


def check_coverage(rows: Rows, cases: str, notes: list[str]) -> None:
    """Compare the results' ids with those in the table of cases."""
    if not (rows.layouts[0].is_cases and rows.of_results):
        return
    name, size = rows.layouts[0].table.name, len(rows.layouts[0].table)
    query = f"SELECT count(*), arg_min(case_id, rowid) FROM {cases} WHERE rowid >= {size}"
    unlisted, case = first_row(rows.connection, query)
    if not unlisted:
        return
    listed = f"SELECT case_id FROM {cases} WHERE rowid < {size}"
    query = f"SELECT 1 FROM {Rows(rows.connection, rows.of_results).cases()} WHERE case_id IN ({listed}) LIMIT 1"
    if not first_row(rows.connection, query):
        problem = f"Neither {one_line(case, 80)} nor any other case id is in {name}."
        raise rows.fault(size, problem, "Name the id column with --map case_id=COLUMN, or match with --by-content.")
    notes.append(f"Kept {count(unlisted, 'case')} with results that {name} lacks, such as {one_line(case, 80)}.")
