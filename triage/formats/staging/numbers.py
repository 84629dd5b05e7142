"""Reading a column of text as numbers, the way people and spreadsheets write them."""

import re
from dataclasses import dataclass
from math import isfinite

from triage.formats.reading.table import Table
from triage.formats.staging.columns import Column
from triage.formats.staging.sql import first_row, keep
from triage.store.engine import literal

_TRUE = "true t yes y pass passed correct right success ok ✓ ✔ ✅ wahr vrai verdadero"
_FALSE = "false f no n fail failed incorrect wrong failure ✗ ✘ ❌ falsch faux falso"
WORDS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
MISSING: tuple[str, ...] = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nil", "-", "–", "—", "\\n")
MISSING += ("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")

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
    filled: bool  # there is at least one number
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
    """`decimal` is the user's word on the mark. Without it the column's own values decide, then the kind of file."""
    cell = column.sql
    is_typed = table.decimal is None
    if (is_typed or (decimal or table.decimal) == ".") and (numbers := _plain(table, column)):
        return numbers
    # The rules are slow, so they are tried on each distinct value once.
    distinct = f"SELECT {cell} AS cell, min(rowid) AS position, count(*) AS uses FROM {table.stored}"
    values = keep(table.connection, f"{distinct} WHERE {cell} IS NOT NULL GROUP BY 1")
    mark, unclear = (decimal, None) if decimal else _find_mark(table, values)
    number = _number("cell", mark, is_typed)
    parsed = keep(table.connection, f"SELECT *, {number} AS number FROM {values}")
    survey = f"SELECT count(*), count(number), min(number), max(number) FROM {parsed}"
    total, filled, low, high = first_row(table.connection, survey)
    commonest = table.connection.execute(
        f"SELECT cell, number FROM {parsed} WHERE NOT contains(cell, chr(0)) ORDER BY uses DESC, position LIMIT 8"
    ).fetchall()
    known = "".join(f"WHEN {cell} = {literal(text)} THEN try_cast('{value}' AS DOUBLE) " for text, value in commonest)
    rest = "NULL::DOUBLE" if len(commonest) == total else _number(cell, mark, is_typed)
    sql = f"CASE WHEN {cell} IS NULL THEN NULL {known}ELSE {rest} END"
    problem = None if filled == total and isfinite(low or 0) and isfinite(high or 0) else _first_problem(table, parsed)
    table.connection.execute(f"DROP TABLE {values}; DROP TABLE {parsed}")
    if problem is None and unclear is not None:
        remedy = "Name the decimal mark: --decimal . or --decimal ,"
        problem = unclear, "has a mark that may stand for decimals or for thousands", remedy
    return Numbers(sql, filled > 0, not filled or (low >= 0 and high <= 1), problem)


def _plain(table: Table, column: Column) -> Numbers | None:
    """Nearly every column holds numbers as a program writes them, which one cheap pass shows."""
    if any(value.lower() in WORDS for value in column.sample):
        return None
    cast = f"try_cast({column.sql} AS DOUBLE)"
    survey = f"""SELECT count(cell) = count(number), bool_or(isnan(number)), min(number),
        max(number) FILTER (NOT isnan(number))
        FROM (SELECT {column.sql} AS cell, {cast} AS number FROM {table.stored})"""
    all_read, has_nan, low, high = first_row(table.connection, survey)
    if not all_read or (high is not None and not (isfinite(low) and isfinite(high))):
        return None
    return Numbers(
        f"nullif({cast}, 'nan')" if has_nan else cast, high is not None, high is None or 0 <= low <= high <= 1
    )


def _text(cell: str) -> str:
    return f"lower(trim({cell}, ' \t\r\n\u00a0'))"


def _digits(cell: str) -> str:
    bare = f"replace(regexp_replace(lower({cell}), {literal(_DRESSING)}, '', 'g'), '−', '-')"
    return rf"regexp_replace({bare}, '^\((.*)\)$', '-\1')"


def _fits(cell: str, mark: str) -> str:
    return f"regexp_full_match({_digits(cell)}, {literal(_FORMS[mark])})"


def _number(cell: str, mark: str, is_typed: bool) -> str:
    thousands = "," if mark == "." else "."
    bare = f"replace(replace({_digits(cell)}, '{thousands}', ''), ',', '.')"
    # Moving the exponent reads 7% as exactly 0.07, which dividing by 100 does not.
    dressed = f"try_cast({bare} || CASE WHEN contains({cell}, '%') THEN 'e-2' ELSE '' END AS DOUBLE)"
    words = " ".join(f"WHEN {literal(word)} THEN {value}" for word, value in WORDS.items())
    plain = f"try_cast({cell} AS DOUBLE)"
    if mark == "," and not is_typed:
        plain = f"try_cast(replace(replace({cell}, '.', '?'), ',', '.') AS DOUBLE)"
    return f"""CASE WHEN isfinite({plain}) THEN {plain} WHEN {_fits(cell, mark)} THEN {dressed}
        ELSE CASE {_text(cell)} {words} END END"""


def _find_mark(table: Table, values: str) -> tuple[str, int | None]:
    """The decimal mark, and if nothing proves it, the position of a value that it may misread."""
    usual = table.decimal or "."
    proof = first_row(
        table.connection,
        f"""SELECT CASE WHEN point THEN '.' ELSE ',' END FROM (
            SELECT position, {_fits("cell", ".")} AS point, {_fits("cell", ",")} AS comma FROM {values}
            WHERE regexp_matches(cell, '[.,]') {"" if table.decimal else "AND try_cast(cell AS DOUBLE) IS NULL"})
        WHERE point <> comma ORDER BY position LIMIT 1""",
    )
    if proof:
        return proof[0], None
    other = "," if usual == "." else "."
    return usual, first_row(table.connection, f"SELECT min(position) FROM {values} WHERE contains(cell, '{other}')")[0]


def _first_problem(table: Table, parsed: str) -> tuple[int, str, str] | None:
    found = first_row(
        table.connection,
        f"""SELECT position, isinf(coalesce(number, try_cast(cell AS DOUBLE))),
            {_fits("cell", ".")} OR {_fits("cell", ",")}
        FROM (FROM {parsed} WHERE NOT coalesce(isfinite(number), false))
        WHERE {_text("cell")} NOT IN ({", ".join(map(literal, MISSING))}) ORDER BY position LIMIT 1""",
    )
    if not found:
        return None
    position, infinite, other_mark = found
    if infinite:
        return position, "is infinite", "Write a finite number, or leave it empty."
    if other_mark:
        return position, "has the other decimal mark", "Use one mark throughout, and name it with --decimal."
    remedy = "Write a number, true, false, pass or fail, or leave it empty. If the column is something else, use --map."
    return position, "is not a number", remedy
