"""Leaving out the rows that are no results: a spreadsheet's `Total`, or the header where a job appended."""

import numpy as np

from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.layout import Layout
from triage.formats.staging.sql import first_row
from triage.formats.writers import BLANK_HEADER
from triage.store.engine import literal
from triage.text import count, listed

_TOTALS = ("total", "totals", "grand total", "subtotal", "overall", "macro avg", "micro avg", "weighted avg")
# A case may be called `sum`, so a row with one of these names must also hold what it says.
_SUMMARIES = ("sum", "mean", "average", "avg", "median", "all", "summary", "accuracy", "gesamt", "summe", "moyenne")
_SPELLINGS = ", ".join(
    literal(spelled + end)
    for word in (*_TOTALS, *_SUMMARIES)
    for spelled in (word, word.title(), word.upper(), word.capitalize())
    for end in ("", ":", " ")
)
_ROUNDING = 0.011
_HEADERS_TRIED = 20


def leave_out_headers(table: Table) -> None:
    """Drop the rows that repeat the header, as where files were joined or a job went on writing."""
    if table.has_nulls or len(table.headers) < 2:
        return
    named = ((index, literal(header)) for index, header in enumerate(table.headers) if header != BLANK_HEADER)
    cells = [f"c{index} IN ({header}, chr(65279) || {header})" for index, header in named]  # after a byte order mark
    query = f"SELECT rowid FROM {table.stored} WHERE {' AND '.join(cells[:_HEADERS_TRIED])} ORDER BY rowid"
    _leave_out(table, [position for (position,) in table.connection.execute(query).fetchall()], "with the header")


def leave_out_totals(layout: Layout) -> bool:
    """Drop the rows of totals from a table, and say whether there were any."""
    if "case_id" in layout.roles:
        return _leave_out_by(layout, layout.roles["case_id"])
    # A column such as `ticket_id` becomes the id only later.
    ids = [column for name, column in layout.extras.items() if name.endswith("_id")]
    return any(_leave_out_by(layout, key) for key in (layout.index or layout.roles.get("input"), *ids) if key)


def _leave_out_by(layout: Layout, key: SourceColumn) -> bool:
    """Drop the rows that `key` calls totals."""
    table = layout.table
    texts = [layout.roles[role] for role in ("input", "reference", "output") if role in layout.roles]
    is_total = " AND ".join([f"{key.sql} IN ({_SPELLINGS})", *(f"{text.sql} IS NULL" for text in texts if text != key)])
    query = f"SELECT {key.sql}, list(rowid ORDER BY rowid) FROM {table.stored} WHERE {is_total} GROUP BY 1"
    positions = sorted(
        position
        for label, found in table.connection.execute(query).fetchall()
        if label.lower().rstrip(": ") in _TOTALS or _sums_up(layout, is_total, f"{key.sql} = {literal(label)}")
        for position in found
    )
    return _leave_out(table, positions)


def leave_out_bare_totals(table: Table, cell: str) -> None:
    """The same where several rows make one result. A row of totals then lacks the `cell` that every other row has."""
    cells = ", ".join(f"c{index}" for index in range(len(table.headers)))
    query = f"""SELECT rowid FROM {table.stored}
        WHERE nullif(trim({cell}), '') IS NULL AND list_has_any([{cells}], [{_SPELLINGS}]) ORDER BY rowid"""
    _leave_out(table, [position for (position,) in table.connection.execute(query).fetchall()])


def _leave_out(table: Table, positions: list[int], kind: str = "of totals") -> bool:
    if not positions or len(positions) == len(table):
        return False
    lines = [str(table.line(position)) for position in positions]
    kept, line = np.delete(np.arange(len(table)), positions), table.line
    table.replace_rows(f"FROM {table.stored} WHERE rowid NOT IN ({', '.join(map(str, positions))})")
    table.line = lambda position: line(int(kept[position]))
    place = f"{table.unit} {listed(lines, 4)}"
    table.notes.append(f"{table.name}: left out {count(len(lines), 'row')} {kind}, at {place}.")
    return True


def _sums_up(layout: Layout, is_total: str, is_row: str) -> bool:
    """Whether rows hold the sum or mean of their runs' other scores, or a fraction where those are whole."""
    _, roles, _ = layout.parts()[0]
    if "score" not in roles:
        return False
    cell, run = f"lower({roles['score'].sql})", roles["run"].sql if "run" in roles else "''"
    number = f"coalesce(try_cast(replace(rtrim({cell}, '% '), ',', '.') AS DOUBLE), try_cast({cell} AS BOOLEAN)::INT)"
    (holds,) = first_row(
        layout.table.connection,
        f"""WITH scores AS (SELECT {run} AS run, {number} AS score, coalesce({is_total}, false) AS is_total,
                {is_row} AS is_row FROM {layout.table.stored}),
            others AS (SELECT run, [sum(score), avg(score), 100 * avg(score)] AS figures,
                bool_and(score = round(score)) AS are_whole FROM scores WHERE NOT is_total GROUP BY run)
        SELECT bool_and(coalesce(
            list_min([abs(score - figure) / greatest(abs(figure), 1) FOR figure IN figures]) <= {_ROUNDING}
            OR (are_whole AND score <> round(score)), false))
        FROM scores LEFT JOIN others USING (run) WHERE is_total AND is_row""",
    )
    return bool(holds)
