"""Case ids for tables that have none, or whose own are not to be trusted."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from triage.errors import Choice, InputError, ReadingInDoubtError
from triage.formats import names
from triage.formats.ids import WHOLE_NUMBER, content_id_sql, respelled_ids_sql, respelled_note
from triage.formats.staged import Ids
from triage.formats.staging import cells
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.numbers import looks_numeric
from triage.formats.staging.probability_columns import has_fractions
from triage.formats.staging.repeats import names_samples
from triage.formats.staging.rows import Rows, repeat_cell
from triage.formats.staging.sql import first_row, keep, union
from triage.metric_names import convention
from triage.store.engine import literal, stripped
from triage.text import count, listed

_MOST_RUNS = 50
_SLIP_SHARE = 0.05  # of the rows
_DERIVED = SourceColumn("", "derived_id")


def settle_ids(
    layouts: list[Layout], mapping: ColumnMapping, by_content: bool, known: Collection[str], notes: list[str]
) -> Ids:
    """Give each table a `case_id` role, and say where the ids come from. The table of cases comes first.

    `known` names the columns that held the ids in earlier imports.
    """
    tables = [layout for layout in layouts if not layout.is_log]
    if not by_content:
        _take_lone_ids(tables, mapping, known)
        _spell_ids_alike([layout for layout in tables if "case_id" in layout.roles], notes)
        if len(tables) == len(layouts) and _take_indexes(tables):
            # Like an id made from the input, an index gives way to the ids that the workspace has for these inputs.
            return "content" if all("input" in layout.roles for layout in tables) else "given"
    lacking = [layout for layout in tables if by_content or "case_id" not in layout.roles]
    for layout in lacking:
        _ask_if_stacked(layout, mapping)
    if not lacking:
        return "given"
    if not by_content and len(lacking) == len(layouts) and not all("input" in layout.roles for layout in lacking):
        if len(lacking) == 1 and _take_shared_key(lacking[0], mapping, notes):
            return "given"
        _by_position(lacking, notes)
        return "position"
    for layout in lacking:
        if "input" not in layout.roles:
            problem = "--by-content needs an input column." if by_content else "It has neither case ids nor inputs."
            raise InputError(layout.table.name, problem, "Name one with --map input=COLUMN or --map case_id=COLUMN.")
    with_choices = all("choices" in layout.roles for layout in tables if "input" in layout.roles)
    # Results without ids take those of a table of cases that has them.
    named = layouts[0] if layouts[0].is_cases and layouts[0] not in lacking and "input" in layouts[0].roles else None
    lookup = named and _content_ids(named, with_choices)
    for layout in lacking:
        _take_sample_numbers(layout, mapping)
        ids = _content_ids(layout, with_choices)
        if twins := first_row(layout.table.connection, f"SELECT count(DISTINCT id) FROM {ids} WHERE contains(id, '-')")[
            0
        ]:
            notes.append(
                f"{layout.table.name}: {count(twins, 'case')} with the same input as an earlier one, kept apart by ids "
                "that end in -2, -3... If they are repeats, number them in a column called repeat."
            )
        if lookup:
            joined = f"{ids} AS own LEFT JOIN {lookup} AS named USING (id)"
            ids = keep(
                layout.table.connection, f"SELECT coalesce(named.given, id) AS id FROM {joined} ORDER BY own.rowid"
            )
        elif "case_id" in layout.roles and "parents" in layout.roles:
            problem = "Its parents column refers to case ids, and --by-content would replace those ids."
            raise InputError(layout.table.name, problem, "Use a group column instead, with --map ignore=parents.")
        _attach(layout, ids)
    return "content" if len(lacking) == len(tables) else "given"


def join_tasks(rows: Rows, mapping: ColumnMapping, rename: str | None, notes: list[str]) -> None:
    """Where ids restart for each task, and just one column tells them apart, put its value before the id."""
    layouts = rows.layouts
    if any(layout.is_log or "parents" in layout.roles or not layout.roles["case_id"].header for layout in layouts):
        return
    tasks = [name for name in layouts[0].extras if names.TASK.fullmatch(name)]
    tasks = [name for name in tasks if all(name in own.extras for own in layouts) and _tells_apart(rows, name, rename)]
    if not tasks:
        return
    task, own_id = tasks[0], layouts[0].roles["case_id"].name
    # A category may be that of the outcome, and so differ between the repeats of one case.
    if len(tasks) > 1 or (task == "category" and "input" not in layouts[0].roles and rows.roles(["repeat"])):
        choices = [Choice(f"ids restart for each {name}", ("--map", f"case_id={name},{own_id}")) for name in tasks]
        choices.append(Choice("an id is always one case", ("--map", f"ignore={','.join(tasks)}")))
        raise ReadingInDoubtError(
            layouts[0].table.name, f"The same case id appears with more than one {listed(tasks)}.", choices
        )
    for layout in layouts:
        layout.join("case_id", [layout.extras[task], layout.roles["case_id"]])
    mapping.setdefault("field", []).append(task)
    notes.append(f"Ids repeat from one {task} to the next, so each case's id is {task}/{own_id}.")


def _tells_apart(rows: Rows, name: str, rename: str | None) -> bool:
    """Whether some run has one id under two values of the column, and not for the same input."""

    def keys(layout: Layout, extras: dict[str, SourceColumn]) -> dict[str, str]:
        run = literal(",".join(layout.runs) or (layout.run and (rename or layout.run)))
        run = layout.roles["run"].sql if "run" in layout.roles else run
        return {"task": extras[name].sql, "run": run, "repeat": repeat_cell(layout.roles)}

    def any_group(grouping: str) -> bool:
        return bool(first_row(rows.connection, f"SELECT 1 FROM {rows.cases(keys)} GROUP BY {grouping} LIMIT 1"))

    is_another_case = "min(input) <> max(input) OR count(*) > count(DISTINCT coalesce(repeat, ''))"
    is_another_case = is_another_case if rows.roles(["input"]) else "true"
    return (
        any_group("typed_id HAVING min(task) <> max(task)")  # cheap, and nearly always false
        and any_group(f"case_id, run HAVING min(task) <> max(task) AND ({is_another_case})")
    )


def _take_indexes(tables: list[Layout]) -> bool:
    """Take a data frame's index for the id. One that only counts the rows must also agree with any inputs."""
    lacking = [layout for layout in tables if "case_id" not in layout.roles]
    indexed = [(one, one.index) for one in lacking if one.index and _identifies(one, one.index.sql)]
    if not indexed or len(indexed) < len(lacking):
        return False
    has_inputs = all("input" in layout.roles for layout in tables)
    if has_inputs and len(lacking) < len(tables):
        return False
    if has_inputs and all(_counts_rows(*pair) for pair in indexed) and not _rows_match_inputs(tables):
        return False
    for layout, index in indexed:
        layout.roles["case_id"] = index
        layout.extras.pop(index.name, None)
        layout.ignored = [column for column in layout.ignored if column != index]
    return True


def _counts_rows(layout: Layout, index: SourceColumn) -> bool:
    query = f"SELECT 1 FROM {layout.table.stored} WHERE {index.sql} <> rowid::VARCHAR LIMIT 1"
    return not first_row(layout.table.connection, query)


def _rows_match_inputs(tables: list[Layout]) -> bool:
    """Whether each input has one place in all the tables, and each place one input."""
    rows = union(({"place": "rowid", "text": f"hash({one.roles['input'].sql})"}, one.table.stored) for one in tables)
    query = f"""SELECT count(DISTINCT (place, text)) = least(count(DISTINCT place), count(DISTINCT text)) FROM {rows}"""
    return bool(first_row(tables[0].table.connection, query)[0])


def _identifies(layout: Layout, cell: str) -> bool:
    """Whether every row has a value, no run has one twice, and runs share them."""
    run = layout.roles["run"].sql if "run" in layout.roles else "''"
    query = f"""SELECT count(nullif({cell}, '')) = count(*)
        AND count(DISTINCT ({cell}, {run}, {repeat_cell(layout.roles)})) = count(*)
        AND (min({run}) = max({run}) OR count(DISTINCT {cell}) < count(*)) FROM {layout.table.stored}"""
    return bool(first_row(layout.table.connection, query)[0])


def _take_lone_ids(tables: list[Layout], mapping: ColumnMapping, known: Collection[str]) -> None:
    """Take a column such as `review_id`, unless the inputs are the only thing that all the tables share."""
    found = [
        layout.roles["case_id"].name if "case_id" in layout.roles else _lone_id(layout, mapping, known)
        for layout in tables
    ]
    for layout, name in zip(tables, found, strict=True):
        if name and "case_id" not in layout.roles and (len(set(found)) == 1 or "input" not in layout.roles):
            layout.roles["case_id"] = layout.extras.pop(name)


def _lone_id(layout: Layout, mapping: ColumnMapping, known: Collection[str]) -> str | None:
    """The column that was the id before; or else the one `*_id` column that no run has twice, and that runs share."""
    free = {name: column for name, column in layout.extras.items() if name not in mapping.get("field", ())}
    named = [name for name in free if name.endswith("_id") and not names.has("other id", name)]
    found = (
        [name for name in free if name in known and _nearly_identifies(layout, free[name].sql, is_known=True)]
        or [name for name in named if _identifies(layout, free[name].sql)]
        or [name for name in named if _nearly_identifies(layout, free[name].sql)]
    )
    return found[0] if len(found) == 1 else None


def _nearly_identifies(layout: Layout, cell: str, is_known: bool = False) -> bool:
    """Whether a column is the id but for rows that came again or lack it, which later checks then point out."""
    roles = layout.roles
    run = roles["run"].sql if "run" in roles else "''"
    content = ", ".join(["''", *(roles[role].sql for role in ("input", "choices", "reference") if role in roles)])
    rows, filled, ids, versions, results, runs = first_row(
        layout.table.connection,
        f"""SELECT count(*), count(id), count(DISTINCT id), count(DISTINCT (id, content)) FILTER (id IS NOT NULL),
                count(DISTINCT (id, attempt)), count(DISTINCT run)
            FROM (SELECT nullif({cell}, '') AS id, hash({content}) AS content, {run} AS run,
                    ({run}, {repeat_cell(roles)}) AS attempt FROM {layout.table.stored})""",
    )
    slips = _SLIP_SHARE * rows
    if rows - filled > slips or (runs > 1 and ids == filled and not is_known):
        return False
    if is_known and versions - ids <= slips and "input" in roles:
        return True
    is_rarely_twice = rows - results <= slips
    return bool((is_known and is_rarely_twice) or (versions == ids and ("input" in roles or is_rarely_twice)))


def _spell_ids_alike(tables: list[Layout], notes: list[str]) -> None:
    """Give ids such as 123 and 123.0 the spelling that an earlier table has, such as 00123."""

    def spelling(layout: Layout) -> tuple[bool, bool]:
        numbers = [one for one in layout.roles["case_id"].sample if re.fullmatch(WHOLE_NUMBER, one)]
        return any(re.match("0[0-9]", one) for one in numbers), any("." in one for one in numbers)

    def cases(some: list[Layout]) -> str:
        def own(layout: Layout) -> dict[str, str]:
            texts = {role: layout.roles.get(role) for role in ("case_id", "input", "reference")}
            return {role: stripped(one.sql) if one else "NULL::VARCHAR" for role, one in texts.items()}

        return union((own(layout), layout.table.stored) for layout in some)

    if len(tables) < 2 or len(set(map(spelling, tables))) < 2:
        return
    for place, layout in enumerate(tables[1:], 1):
        table, column = layout.table, layout.roles["case_id"]
        pairs = keep(table.connection, f"FROM {respelled_ids_sql(cases([layout]), cases(tables[:place]))}")
        if found := first_row(table.connection, f"SELECT count(*) OVER (), * FROM {pairs} ORDER BY given LIMIT 1"):
            notes.append(f"{table.name}: {respelled_note(*found)}")
            table.replace_rows(
                f"""SELECT own.*, coalesce(known, {column.sql}) AS respelled_id
                    FROM {table.stored} own LEFT JOIN {pairs} ON given = {stripped(column.sql)} ORDER BY own.rowid"""
            )
            layout.roles["case_id"] = replace(column, sql="respelled_id")


def _take_sample_numbers(layout: Layout, mapping: ColumnMapping) -> None:
    """Where most inputs come several times in a run, a column such as `sample_idx` that parts them is the repeat."""
    roles, spoken_for = layout.roles, {name for wanted in mapping.values() for name in wanted}
    if "repeat" in roles or layout.is_cases:
        return
    key = ", ".join(roles[role].sql for role in ("input", "run", "choices", "reference") if role in roles)
    for name, column in layout.extras.items():
        query = f"""SELECT count(DISTINCT row({key}, {column.sql})) = count(*) AND count({column.sql}) = count(*)
            AND 2 * count(DISTINCT row({key})) <= count(*) FROM {layout.table.stored}"""
        is_numbering = (
            names_samples(column) and not convention(column.header) and all(map(str.isdecimal, column.sample))
        )
        if is_numbering and name not in spoken_for and first_row(layout.table.connection, query)[0]:
            roles["repeat"] = layout.extras.pop(name)
            return


def _ask_if_stacked(layout: Layout, mapping: ColumnMapping) -> None:
    """Without ids, runs in a column of an unknown name would pass for one run. Each case comes once for each."""
    if layout.is_cases or layout.runs or layout.roles.keys() & {"run", "repeat"} or not layout.extras:
        return
    table, key = layout.table, layout.roles.get("input") or layout.columns[0]
    free = [one for name, one in layout.extras.items() if one is not key and name not in mapping.get("field", ())]
    for column in [one for one in free if len(set(one.sample)) <= _MOST_RUNS and not looks_numeric(one)][:_MOST_RUNS]:
        query = f"SELECT count(DISTINCT hash({key.sql})), count(DISTINCT {column.sql}) FROM {table.stored}"
        cases, runs = first_row(table.connection, query)
        if cases == len(table):
            return
        query = f"SELECT count(DISTINCT hash({key.sql}, {column.sql})) FROM {table.stored}"
        if 1 < runs < cases and runs * cases == len(table) == first_row(table.connection, query)[0]:
            ids = [] if "input" in layout.roles else [("--map", f"case_id={key.name}")]
            choices = [
                Choice("it names the run", ("--map", f"run={column.name}"), *ids),
                Choice("each row is a case of its own", ("--map", f"field={column.name}")),
            ]
            raise ReadingInDoubtError(table.name, f"Each {key.name} comes once for each {column.name}.", choices)


def _take_shared_key(layout: Layout, mapping: ColumnMapping, notes: list[str]) -> bool:
    """Where rows cannot be matched by place, take a column such as `patient`, whose values every run has once."""
    if "run" not in layout.roles or _positions_in_runs(layout, layout.roles.get("reference")):
        return False
    table, spoken_for = layout.table, {name for wanted in mapping.values() for name in wanted}
    attempt = f"({layout.roles['run'].sql}, {repeat_cell(layout.roles)})"

    def is_key(column: SourceColumn) -> bool:
        query = f"SELECT count(DISTINCT {column.sql}) * count(DISTINCT {attempt}) = count(*) FROM {table.stored}"
        return _identifies(layout, column.sql) and first_row(table.connection, query)[0]

    free = [one for name, one in layout.extras.items() if name not in spoken_for and not names.side(name)]
    keys = [one for one in free if not has_fractions(one) and is_key(one)]
    if len(keys) > 1:
        choices = [Choice(f"{one.name} names the case", ("--map", f"case_id={one.name}")) for one in keys]
        raise ReadingInDoubtError(table.name, "No column is called id, and several could be one.", choices)
    for key in keys:
        layout.roles["case_id"] = layout.extras.pop(key.name)
        notes.append(f"Every run has each {key.name} once, so that is the case id.")
    return bool(keys)


def _by_position(layouts: list[Layout], notes: list[str]) -> None:
    for layout in layouts:
        actual = next((one for name, one in layout.extras.items() if names.side(name) == "either"), None)
        if len(layouts) == 1 and (ids := _positions_in_runs(layout, layout.roles.get("reference", actual))):
            _attach(layout, ids)
        elif "run" in layout.roles or "repeat" in layout.roles or len(layout.table) != len(layouts[0].table):
            problem = "It has neither case ids nor inputs, so its rows cannot be matched with others."
            if len(layout.table) != len(first := layouts[0].table):
                problem += f" It has {count(len(layout.table), 'row')} with values, and {first.name} {len(first):,}."
            remedy = "Name a column with --map case_id=COLUMN or --map input=COLUMN."
            raise InputError(layout.table.name, problem, remedy)
        else:
            layout.roles["case_id"] = SourceColumn("", "(rowid + 1)::VARCHAR")
    notes.append("There are neither case ids nor inputs, so cases are numbered by row, from 1.")


def _positions_in_runs(layout: Layout, reference: SourceColumn | None) -> str | None:
    """A table of each row's place in its run as `id`, if every run has the same references in the same order."""
    table, roles = layout.table, layout.roles
    if "repeat" in roles or "run" not in roles or not reference:
        return None
    ids = keep(
        table.connection,
        f"""SELECT (row_number() OVER (PARTITION BY {roles["run"].sql} ORDER BY rowid))::VARCHAR AS id,
            {reference.sql} AS reference FROM {table.stored} ORDER BY rowid""",
    )
    (agree,) = first_row(
        table.connection,
        f"""SELECT min(size) = max(size) AND bool_and(agrees) FROM (
            SELECT count(*) AS size, min(reference) = max(reference) AS agrees FROM {ids} GROUP BY id)""",
    )
    return ids if agree else None


def _content_ids(layout: Layout, with_choices: bool) -> str:
    """A table of each row's content `id` and `given` id, in the rows' order."""
    table, roles = layout.table, layout.roles
    text = roles["input"].sql
    if blank := first_row(
        table.connection, f"SELECT rowid FROM {table.stored} WHERE coalesce({text}, '') = '' LIMIT 1"
    ):
        raise table.fault(blank[0], "The input is empty, so no id can be made from it.", "Fill it in, or add case ids.")
    content = content_id_sql(text, cells.choices(roles["choices"].sql)) if with_choices else content_id_sql(text)
    given, run, repeat = (stripped(roles[r].sql) if r in roles else "NULL" for r in ("case_id", "run", "repeat"))
    return keep(
        table.connection,
        f"""SELECT content || coalesce('-' || nullif(
                row_number() OVER (PARTITION BY content, run, repeat ORDER BY position), 1), '') AS id, given
        FROM (SELECT rowid AS position, {content} AS content, {given} AS given, {run} AS run, {repeat} AS repeat
            FROM {table.stored})
        ORDER BY position""",
    )


def _attach(layout: Layout, ids: str) -> None:
    table = layout.table
    table.replace_rows(f"SELECT own.*, ids.id AS {_DERIVED.sql} FROM {table.stored} own POSITIONAL JOIN {ids} ids")
    if given := layout.roles.get("case_id"):
        layout.ignored.append(given)
    layout.roles["case_id"] = _DERIVED
