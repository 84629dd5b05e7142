"""A table with one row for each metric, as in `id, model, metric, value`, gathered into one row for each result."""

from triage.formats import names
from triage.formats.readers.table import Table, load_query
from triage.formats.staging.mapping import ColumnMapping
from triage.formats.staging.sql import arrays, first_row
from triage.formats.staging.totals import leave_out_bare_totals
from triage.metric_names import conventional_metric
from triage.store.engine import literal

_NAMES = ("metric", "metric_name", "measure", "scorer", "evaluator", "criterion")
_VALUES = ("value", "metric_value", "score")
_KEY_ROLES = ("case_id", "input", "run", "repeat")
_MOST_METRICS = 100
_HOLDER = "metrics"  # an object whose keys become columns, and are never taken for runs


def as_results(table: Table, mapping: ColumnMapping) -> Table:
    """The table with a column for each metric, if its rows are metrics; else the table itself."""
    cells = {name: f"c{index}" for index, name in enumerate(table.columns)}
    mapped = {name for wanted in mapping.values() for name in wanted}
    metric, value = (next((name for name in usual if name in cells), "") for usual in (_NAMES, _VALUES))
    if not (metric and value) or mapped & {metric, value} or _HOLDER in cells:
        return table
    others = [name for name in cells if name not in (metric, value)]
    if not (key := _key(table, cells, others, mapping, metric, value)):
        return table
    leave_out_bare_totals(table, cells[metric])
    (unnamed,) = first_row(
        table.connection, f"SELECT min(rowid) FROM {table.stored} WHERE {_name(cells[metric])} ISNULL"
    )
    if unnamed is not None:
        raise table.fault(unnamed, f"This row has no {metric}, as the others have.", "Complete or remove it.")

    grouped = f"FROM {table.stored} GROUP BY {key}"
    spreads = ", ".join(f"min({cells[name]}) <> max({cells[name]})" for name in others)
    varies = first_row(table.connection, f"SELECT bool_or(COLUMNS(*)) FROM (SELECT {spreads} {grouped})")
    columns = {}
    for name, differs in zip(others, varies, strict=True):
        header = table.headers[table.columns.index(name)]
        if differs:  # such as a judge's reason
            each = f"{cells[metric]} || ': ' || {cells[name]}"
            columns[f"{header} by metric"] = f"string_agg({each}, chr(10) ORDER BY rowid)"
        else:
            columns[header] = f"max({cells[name]})"
    name = _usual_spelling(table, _name(cells[metric]))
    columns[_HOLDER] = f"to_json(map_from_entries(list(({name}, {cells[value]}) ORDER BY rowid)))"
    query = f"SELECT {', '.join(f'{sql}::VARCHAR' for sql in columns.values())} {grouped} ORDER BY min(rowid)"
    gathered = load_query(table.connection, table.name, list(columns), query)
    (firsts,) = arrays(table.connection, f"SELECT min(rowid) {grouped} ORDER BY 1")
    gathered.line, gathered.unit = lambda position: table.line(int(firsts[position])), table.unit
    gathered.decimal, gathered.has_nulls = table.decimal, table.has_nulls
    gathered.notes = [*table.notes, f"{table.name}: made a column of each {metric}, which holds its {value}."]
    table.drop()
    return gathered


def _name(cell: str) -> str:
    return f"nullif(trim({cell}), '')"


def _usual_spelling(table: Table, name: str) -> str:
    """The SQL for a metric's name, in which `Accuracy` and `accuracy` are both the one that comes first."""
    query = f"SELECT lower({name}), arg_min({name}, rowid) FROM {table.stored} GROUP BY 1"
    spellings = table.connection.execute(query).fetchall()
    return f"CASE lower({name}) {' '.join(f'WHEN {literal(key)} THEN {literal(one)}' for key, one in spellings)} END"


def _key(
    table: Table, cells: dict[str, str], others: list[str], mapping: ColumnMapping, metric: str, value: str
) -> str:
    """The cells that tell results apart, in SQL. Empty unless each result has several metrics, each of them once."""
    usual = {role: mapping.get(role) or names.ROLES[role] for role in _KEY_ROLES}
    if {*usual["case_id"], *usual["input"]}.isdisjoint(others):
        return ""
    name = _name(cells[metric])
    named, metrics, first = first_row(
        table.connection, f"SELECT count({name}), count(DISTINCT {name}), min({name}) FROM {table.stored}"
    )
    if named <= len(table) / 2 or metrics > _MOST_METRICS:
        return ""
    # A lone metric's name matters where `score` would say the opposite, or `value` nothing.
    needs_name = metrics == 1 and (value != "score" or conventional_metric(first).lower_is_better)
    by_role = [one for one in others if names.TASK.fullmatch(one) or any(one in own for own in usual.values())]
    for keys in (by_role, [one for one in others if not names.has("outcome", one)]):
        key = ", ".join(cells[one] for one in dict.fromkeys(by_role + keys))
        query = f"""SELECT count(DISTINCT row({key})), count(DISTINCT row({key}, lower({name})))
            FROM {table.stored} WHERE {name} NOTNULL"""
        results, values = first_row(table.connection, query)
        if values == named:
            return key if results < values or needs_name else ""
    return ""
