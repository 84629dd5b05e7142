"""Reading a column of text as numbers, the way people and spreadsheets write them."""

import re
from dataclasses import dataclass

from triage.formats.reading.table import Table
from triage.formats.staging.columns import Column
from triage.formats.staging.sql import first_row
from triage.store.engine import literal

_TRUE = "true t yes y pass passed correct right success ok ✓ ✔ ✅ wahr vrai verdadero"
_FALSE = "false f no n fail failed incorrect wrong failure ✗ ✘ ❌ falsch faux falso"
WORDS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
MISSING = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nil", "-", "–", "—", "\\n")

# What a spreadsheet puts around and between digits.
_DRESSING = r"[\s\pZ$€£¥'’%]"
_LOOKS_NUMERIC = re.compile(r"[-+−(]?[$€£¥]?\s?[-+]?(?=[.,]?\d)[\d.,'’\s]+(e[-+]?\d+)?\s?[%$€£¥]?\)?|[-+]?inf(inity)?")
_FORMS = {
    ".": r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[-+]?\d+)?",
    ",": r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?",
}


@dataclass(frozen=True)
class Numbers:
    sql: str  # a DOUBLE: NULL where missing, never NaN
    filled: int
    in_unit_range: bool
    problem: tuple[int, str, str] | None = None  # the position of the first value that is no number, why, and a remedy


def looks_numeric(column: Column) -> bool:
    """Whether most of the first values are numbers or verdicts. True for a column that starts blank."""
    values = [value for value in map(str.lower, column.sample) if value not in MISSING]
    return 2 * sum(value in WORDS or bool(_LOOKS_NUMERIC.fullmatch(value)) for value in values) >= len(values)


def looks_like_share(column: Column) -> bool:
    """Whether the first values are all verdicts, or numbers from 0 to 1."""
    values = [value for value in map(str.lower, column.sample) if value not in MISSING]
    return all(
        value in WORDS or re.fullmatch(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+|.*\d ?%", value) for value in values
    )


def read_numbers(table: Table, column: Column, decimal: str | None) -> Numbers:
    cell = column.sql
    if (decimal or table.decimal) == ".":
        # Nearly every column is plain, which one cheap pass shows.
        plain = f"try_cast({cell} AS DOUBLE)"
        cells, filled, low, high = _survey(table, cell, plain)
        if cells == filled and (not filled or -float("inf") < low <= high < float("inf")):
            return Numbers(plain, filled, not filled or (low >= 0 and high <= 1))
    text = f"lower(trim({cell}, ' \t\r\n\u00a0'))"
    digits = f"replace(regexp_replace({text}, {literal(_DRESSING)}, '', 'g'), '−', '-')"
    digits = f"regexp_replace({digits}, '^\\((.*)\\)$', '-\\1')"
    fits = {mark: f"regexp_full_match({digits}, {literal(form)})" for mark, form in _FORMS.items()}
    only_point, only_comma, either = first_row(
        table.connection,
        f"""SELECT min(rowid) FILTER ({fits["."]} AND NOT {fits[","]}), min(rowid) FILTER ({fits[","]} AND NOT {fits["."]}),
            min(rowid) FILTER ({fits["."]} AND {fits[","]} AND regexp_matches({cell}, '[.,]')) FROM {table.stored}""",
    )
    proven = "." if only_comma is None else "," if only_point is None or only_comma < only_point else "."
    unproven = only_point is None and only_comma is None
    mark = decimal or (table.decimal if unproven else proven)
    bare = f"replace({digits}, ',', '')" if mark == "." else f"replace(replace({digits}, '.', ''), ',', '.')"
    words = " ".join(f"WHEN {literal(word)} THEN {value}" for word, value in WORDS.items())
    # Moving the exponent reads 7% as exactly 0.07, which dividing by 100 does not.
    number = f"try_cast({bare} || CASE WHEN contains({cell}, '%') THEN 'e-2' ELSE '' END AS DOUBLE)"
    sql = f"(CASE WHEN {fits[mark]} THEN {number} ELSE CASE {text} {words} END END)::DOUBLE"
    if decimal is None and unproven and either is not None and _is_ambiguous(table, cell, mark):
        remedy = "Name the decimal mark with --decimal . or --decimal ,"
        return Numbers(sql, 1, False, (either, "could have a decimal mark or a thousands mark", remedy))
    _, filled, low, high = _survey(table, cell, sql)
    return Numbers(sql, filled, not filled or (low >= 0 and high <= 1), _first_problem(table, text, sql, fits))


def _survey(table: Table, cell: str, number: str) -> tuple[int, int, float, float]:
    query = f"""SELECT count(cell), count(number), min(number), max(number)
        FROM (SELECT {cell} AS cell, {number} AS number FROM {table.stored})"""
    return first_row(table.connection, query)


def _is_ambiguous(table: Table, cell: str, mark: str) -> bool:
    """Whether a column whose marks all stand before three digits has one that this kind of file does not expect."""
    other = "," if mark == "." else "."
    return bool(first_row(table.connection, f"SELECT 1 FROM {table.stored} WHERE contains({cell}, '{other}') LIMIT 1"))


def _first_problem(table: Table, text: str, number: str, fits: dict[str, str]) -> tuple[int, str, str] | None:
    missing = ", ".join(map(literal, MISSING))
    found = first_row(
        table.connection,
        f"""SELECT rowid, isinf(try_cast({text} AS DOUBLE)), {" OR ".join(fits.values())} FROM {table.stored}
        WHERE {text} NOT IN ({missing}) AND NOT coalesce(isfinite({number}), false) ORDER BY rowid LIMIT 1""",
    )
    if not found:
        return None
    position, infinite, other_mark = found
    if infinite:
        return position, "is infinite", "Write a finite number, or leave it empty."
    if other_mark:
        return position, "has the other decimal mark", "Use one mark throughout, and name it with --decimal."
    remedy = "Write a number, true or false, or pass or fail, or leave it empty. If this column is something else, say so with --map."
    return position, "is not a number", remedy
