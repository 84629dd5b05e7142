"""Reading a column of text as numbers, the way people and spreadsheets write them."""

import re
from collections.abc import Collection

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from triage.formats import names
from triage.formats.readers.table import Table
from triage.formats.staging.columns import SourceColumn
from triage.formats.staging.groups import grouped, spread
from triage.formats.staging.sql import arrays, drop, first_row, keep
from triage.store.engine import literal, select

_TRUE = "true t yes y pass passed correct right success ok ✓ ✔ ✅ wahr vrai verdadero"
_FALSE = "false f no n fail failed incorrect wrong failure ✗ ✘ ❌ falsch faux falso"
WORDS = dict.fromkeys(_TRUE.split(), 1.0) | dict.fromkeys(_FALSE.split(), 0.0)
MISSING: tuple[str, ...] = ("", "nan", "-nan", "na", "n/a", "#n/a", "<na>", "null", "none", "nil", "-", "–", "—", "\\n")
MISSING += ("#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!")

# What a spreadsheet puts around and between digits.
_DRESSING = r"[\s\pZ$€£¥'’%]"
_LOOKS_NUMERIC = re.compile(r"[-+−(]?[$€£¥]?\s?[-+]?(?=[.,]?\d)[\d.,'’\s]+(e[-+]?\d+)?\s?[%$€£¥]?\)?|[-+]?inf(inity)?")
_SHARE = re.compile(r"0?[.,]\d+|[01]([.,]0*)?|\d([.,]\d+)?e-\d+|.*\d ?%")
_MARK = r"(\d+(?:\.\d+)?) ?(?:/|out of) ?([1-9]\d*)"  # 4/5
_FORMS = {
    ".": r"[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[-+]?\d+)?",
    ",": r"[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[-+]?\d+)?",
}


class Numbers(Struct, frozen=True):
    values: NDArray[np.float64]  # one for each row, NaN where missing
    problem: tuple[int, str, str] | None = None  # the position of the first value that is no number, why, and a remedy

    @property
    def filled(self) -> bool:
        return not np.isnan(self.values).all()

    @property
    def in_unit_range(self) -> bool:
        return not ((self.values < 0) | (self.values > 1)).any()


def is_number(value: str) -> bool:
    return bool(_LOOKS_NUMERIC.fullmatch(value))


def are_marks(values: Collection[str]) -> bool:
    """Whether all are marks out of some total, as `4/5` is."""
    return all(re.fullmatch(_MARK, value) for value in values)


def looks_numeric(column: SourceColumn) -> bool:
    """Whether most of the first values are numbers or verdicts. True for a column that starts blank."""
    values = [value for value in map(str.lower, column.sample) if value not in MISSING]
    are_numbers = 2 * sum(value in WORDS or is_number(value) for value in values) >= len(values)
    return are_numbers or (are_marks(values) and names.is_score(column.header))


def looks_like_share(column: SourceColumn) -> bool:
    """Whether the first values are all verdicts, or numbers from 0 to 1."""
    return all(map(_SHARE.fullmatch, set(map(str.lower, column.sample)).difference(MISSING, WORDS)))


def read_numbers(table: Table, column: SourceColumn, decimal: str | None) -> Numbers:
    """`decimal` is the user's word on the mark. Without it the column's own values decide, then the kind of file."""
    connection, is_typed = table.connection, table.decimal is None
    if numbers := plain_numbers(table, [column], decimal).get(column.sql):
        return numbers
    # The rules are slow, so they are tried on each distinct value once.
    cells = f"(SELECT rowid::INTEGER AS position, {column.sql} AS cell FROM {table.stored} WHERE cell IS NOT NULL)"
    distinct = grouped(connection, ["cell"], cells)
    mark, unclear = (decimal, None) if decimal else _find_mark(table, distinct)
    parsed = keep(connection, f"SELECT position, cell, {_number('cell', mark, is_typed)} AS number FROM {distinct}")
    (found,) = arrays(connection, f"SELECT coalesce(number, 'nan') FROM {parsed}")
    values = np.full(len(table), np.nan)
    spread(connection, distinct, found, values)
    problem = None if np.isfinite(found).all() else _first_problem(table, parsed)
    drop(connection, distinct, parsed)
    if problem is None and unclear is not None:
        remedy = "Name the decimal mark: --decimal . or --decimal ,"
        problem = unclear, "has a mark that may stand for decimals or for thousands", remedy
    return Numbers(values, problem)


def plain_numbers(table: Table, columns: list[SourceColumn], decimal: str | None) -> dict[str, Numbers]:
    """By their SQL, the columns that hold numbers as a program writes them. Nearly all do, as one cheap pass shows."""
    cells = [column.sql for column in columns if WORDS.keys().isdisjoint(map(str.lower, column.sample))]
    if not cells or not (table.decimal is None or (decimal or table.decimal) == "."):
        return {}
    # Infinity is refused anyway, so it can stand for text that is no plain number.
    number = "coalesce(try_cast({0} AS DOUBLE), CASE WHEN {0} IS NULL THEN 'nan' ELSE 'inf' END::DOUBLE) AS {0}"
    named = {f"cell_{place}": cell for place, cell in enumerate(cells)}
    query = f"SELECT {', '.join(map(number.format, named))} FROM ({select(named, table.stored)})"
    found = zip(cells, arrays(table.connection, query), strict=True)
    return {cell: Numbers(values) for cell, values in found if not np.isinf(values).any()}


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
    earned, total = (f"try_cast(regexp_extract({_text(cell)}, '^{_MARK}$', {part}) AS DOUBLE)" for part in (1, 2))
    return f"""CASE WHEN isfinite({plain}) THEN {plain} WHEN {_fits(cell, mark)} THEN {dressed}
        WHEN {earned} <= {total} THEN {earned} / {total}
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
