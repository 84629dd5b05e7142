"""Rows that hold several samples of a case, in a list or in numbered columns, made into a row for each."""

import re
from statistics import median

from msgspec.structs import replace

from triage.errors import Choice, ReadingInDoubtError
from triage.formats.readers.table import Table
from triage.formats.staging import cells
from triage.formats.staging.columns import SourceColumn, sampled_columns
from triage.formats.staging.layout import Layout
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.numbers import WORDS, is_number, looks_like_share
from triage.formats.staging.repeats import names_samples
from triage.formats.staging.sql import arrays
from triage.metric_names import convention
from triage.text import listed

_ROWS = 50
_PROSE = 3  # words


def spread_samples(layout: Layout, mapping: ColumnMapping) -> None:
    """Spread the columns that --map names or whose values show it. Ask where they could be something else."""
    if layout.is_cases or layout.probabilities or "repeat" in layout.roles:
        return
    by_name = {column.name: column for column in layout.columns}
    columns = [by_name[name] for name in mapping.get("samples", ()) if name in by_name]
    if not columns and not mapping.keys() & {"output", "score"}:
        _ask_about_columns(layout)
        columns = _lists_of_samples(layout)
    if columns:
        _spread(layout, columns)


def _ask_about_columns(layout: Layout) -> None:
    own = [column for run in layout.runs.values() for column in run.roles.values()]
    columns = own or ([] if layout.has_results else list(layout.extras.values()))
    if len(layout.runs) < 3 or not all(map(str.isdecimal, layout.runs)):  # two may be the sides of a comparison
        columns = [column for column in columns if names_samples(column) and re.search(r"\d", column.name)]
    if len(columns) < max(len(own), 2):
        return
    choices = [Choice("they are samples of one run", ("--map", f"samples={_joined(columns)}"))]
    by_role = {role: [run.roles.get(role) for run in layout.runs.values()] for role in ("output", "score")}
    if options := [("--map", f"{role}={_joined(found)}") for role, found in by_role.items() if own and all(found)]:
        choices.append(Choice("each number is a run", *options))
    question = f"{listed([column.name for column in columns], 4)} could be samples of each case."
    raise ReadingInDoubtError(layout.table.name, question, choices)


def _joined(columns: list[SourceColumn] | list[SourceColumn | None]) -> str:
    return ",".join(column.name for column in columns if column)


def _lists_of_samples(layout: Layout) -> list[SourceColumn]:
    """A ranking or a set has short items that differ. Samples are prose, or repeat each other."""
    output, score, reference = (layout.roles.get(role) for role in ("output", "score", "reference"))
    texts = [output] if output else list(layout.extras.values())
    if score and (verdicts := _lists(layout, score)):
        sizes = list(map(len, verdicts))
        beside = [column for column in texts if list(map(len, _lists(layout, column))) == sizes]
        if output and beside:
            return [output, score]
        raise _samples_or_not(layout, [*(one for one in beside if not convention(one.header)), score][-2:], [])
    if score or (reference and any(value[0] in "[{(" for value in reference.sample)):
        return []
    for column in texts if output or not layout.has_results else ():
        lists = _lists(layout, column)
        if len(set(map(len, lists))) != 1 or len(lists[0]) < 2:
            continue
        items = [item for one in lists for item in one]
        is_prose = median(len(item.split()) for item in items) >= _PROSE
        if is_prose and output and reference and set(reference.sample).isdisjoint(item[:80] for item in items):
            return [column]
        has_repeats = sum(len(set(one)) < len(one) for one in lists) > max(1, len(lists) / 10)
        if (has_repeats and reference and not set(reference.sample).isdisjoint(items)) or (is_prose and not output):
            whole = Choice("each list is one answer, such as a ranking", ("--map", f"output={column.name}"))
            raise _samples_or_not(layout, [column], [whole])
    return []


def _lists(layout: Layout, column: SourceColumn) -> list[list[str]]:
    """A column's first cells, if all are lists of texts or numbers."""
    if not column.sample or not all(re.match(r"\[\s*[^\s{\[]", value) for value in column.sample):
        return []
    head = f"(SELECT {column.sql} AS cell FROM {layout.table.stored} WHERE cell <> '' LIMIT {_ROWS})"
    lists = [one for (one,) in layout.table.connection.execute(f"SELECT {cells.items('cell')} FROM {head}").fetchall()]
    return [] if None in lists else lists


def _samples_or_not(layout: Layout, columns: list[SourceColumn], others: list[Choice]) -> ReadingInDoubtError:
    samples = Choice("its items are samples of the case", ("--map", f"samples={_joined(columns)}"))
    return ReadingInDoubtError(layout.table.name, f"{columns[-1].name} holds a list in each row.", [samples, *others])


def _spread(layout: Layout, columns: list[SourceColumn]) -> None:
    """Columns that differ only in a number are one list."""
    table, roles = layout.table, layout.roles
    families: dict[str, list[SourceColumn]] = {}
    for column in columns:
        families.setdefault(re.sub(r"_?\d+", "", column.name).strip("_") or "sample", []).append(column)
    spread = _row_for_each(table, list(families.values()))

    of_runs = [column for run in layout.runs.values() for column in (*run.roles.values(), *run.extras.values())]
    extras = layout.extras | {column.name: column for column in of_runs}
    layout.runs, layout.extras = {}, {name: column for name, column in extras.items() if column not in columns}
    before = {column: role for role, column in roles.items()}
    for column in sampled_columns(table, dict(zip(families, spread, strict=True))):
        family = families[column.header]
        role = before.get(family[0]) or _role_of(column, roles.get("reference"))
        if role in roles and roles[role] not in columns:
            layout.extras[column.name] = column
        else:
            is_named = role != "score" or convention(column.header)
            roles[role], layout.sources[role] = column if is_named else replace(column, header="score"), family
    roles["repeat"] = SourceColumn("", "sample_place")
    may_have_id = layout.index or any(name.endswith("_id") for name in layout.extras)
    if not (may_have_id or roles.keys() & {"case_id", "input", "run"}):
        roles["case_id"] = SourceColumn("", "(sample_row + 1)::VARCHAR")
    table.notes.append(f"{table.name}: took {listed([one.name for one in columns], 4)} for repeats of each case.")


def _row_for_each(table: Table, families: list[list[SourceColumn]]) -> list[str]:
    """Give each sample a row, with its `sample_row` and `sample_place`. Returns the families' new columns."""
    lists = {}
    for place, family in enumerate(families):
        side_by_side = f"[{', '.join(column.sql for column in family)}]"
        in_one_cell = f"coalesce({cells.items(family[0].sql)}, {side_by_side})"
        lists[f"samples_{place}"] = side_by_side if len(family) > 1 else in_one_cell
    replaced = [*lists, *(column.sql for family in families for column in family if column.sql.isidentifier())]
    longest = f"greatest(1, {', '.join(f'len({name})' for name in lists)})"
    table.replace_rows(
        f"""SELECT * EXCLUDE ({", ".join(replaced)}), {", ".join(f"unnest({name}) AS {name}" for name in lists)},
            unnest(range(1, {longest} + 1))::VARCHAR AS sample_place
        FROM (SELECT *, rowid AS sample_row, {", ".join(f"{sql} AS {name}" for name, sql in lists.items())}
            FROM {table.stored})"""
    )
    (rows,), line = arrays(table.connection, f"SELECT sample_row FROM {table.stored}"), table.line
    table.line = lambda position: line(int(rows[position]))
    return list(lists)


def _role_of(column: SourceColumn, reference: SourceColumn | None) -> str:
    """Numbers and verdicts are scores, unless the references are like them."""
    if convention(column.header):
        return "score"
    if reference:
        return "score" if looks_like_share(column) and not looks_like_share(reference) else "output"
    return "score" if all(is_number(value) or value.lower() in WORDS for value in column.sample) else "output"
