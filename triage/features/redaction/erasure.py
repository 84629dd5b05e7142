"""Redaction in the data files: finding the text of some cases, and writing copies without it."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import compress
from pathlib import Path

import numpy as np

from triage.store.database import Array, Database, texts
from triage.store.engine import ident, parquet, write_parquet
from triage.store.schema import DETAIL, FIELD

CATEGORY = 5  # a label that this many other cases have is a category, not one case's content
_LONGEST_LABEL = 200
_ERASED = ("input", "choices", "reference", "output", "error")


def rows_of(database: Database, cases: Path, ids: Collection[str]) -> dict[int, str]:
    """The rows of a cases file that hold one of `ids`."""
    query = f"SELECT row, case_id FROM {parquet(cases)} WHERE case_id IN (SELECT text::VARCHAR FROM ids)"
    return dict(database.rows(query, tables=_listed("ids", ids)))


def _listed(name: str, values: Iterable[str]) -> dict[str, dict[str, Array]]:
    return {name: {"text": texts(list(values))}}


def texts_in(database: Database, path: Path, rows: Collection[int]) -> set[str]:
    """Every text in some rows of a file of cases or results."""
    columns = ", ".join(map(ident, _text_columns(database, path)))
    if not columns or not rows:
        return set()
    query = f"SELECT {columns} FROM {parquet(path)} WHERE row IN (SELECT row FROM picked)"
    found = database.rows(query, tables={"picked": {"row": np.fromiter(rows, np.int64)}})
    cells = (cell if isinstance(cell, list) else [cell] for row in found for cell in row)
    return {text for cell in cells for text in cell if text}


def _text_columns(database: Database, path: Path) -> list[str]:
    return [name for name in database.columns(path) if name in _ERASED or name.startswith((FIELD, DETAIL))]


def labels_to_keep(database: Database, cases: Path, ids: Collection[str], content: set[str], rules: str) -> set[str]:
    """The references and field values in `content` that weights, filters and classes still need."""
    tables = _listed("ids", ids) | _listed("labels", (text for text in content if len(text) <= _LONGEST_LABEL))
    # A cost may name an output that is no case's label.
    kept = {text for text in content if f"->{text}:".casefold() in rules.casefold()}
    names = [name for name in _text_columns(database, cases) if name == "reference" or name.startswith(FIELD)]
    if not names:
        return kept
    cells = " UNION ALL ".join(
        f"SELECT {place} AS place, case_id, {'unnest(reference)' if name == 'reference' else ident(name)} AS label"
        f" FROM {parquet(cases)}"
        for place, name in enumerate(names)
    )
    query = f"""SELECT place, label, count(DISTINCT case_id) FILTER (case_id NOT IN (SELECT text::VARCHAR FROM ids))
                FROM ({cells}) WHERE label IN (SELECT text::VARCHAR FROM labels) GROUP BY place, label"""
    counts = database.rows(query, tables=tables)
    return kept | {
        label for place, label, others in counts if is_needed(names[place].removeprefix(FIELD), label, others, rules)
    }


def is_needed(field: str, label: str, others: int, rules: str) -> bool:
    """Whether a label is a category, is spelt out by a rule anyway, or is a number that a rule weighs or compares."""
    is_number = re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?", label.strip(), re.IGNORECASE)
    named = field if is_number and field != "reference" else label
    return others >= CATEGORY or bool(re.search(rf"(?<!\w){re.escape(named)}(?!\w)", rules, re.IGNORECASE))


def columns_erased(
    database: Database, cases: Path, results: Path | None, ids: Collection[str], kept: set[str]
) -> dict[str, set[str]]:
    """For each of `ids`, the columns of an import that `blank_import` would change."""
    rows = rows_of(database, cases, ids)
    found: dict[str, set[str]] = defaultdict(set)
    with database.cursor({"picked": {"row": np.fromiter(rows, np.int64)}}) as cursor:
        cursor.execute("SET VARIABLE kept = ?::VARCHAR[]", [sorted(kept)])
        for path in filter(None, (cases, results)):
            names = _text_columns(database, path)
            tests = "".join(f", bool_or({ident(name)} IS DISTINCT FROM {_remainder(name)})" for name in names)
            query = f"SELECT row{tests} FROM {parquet(path)} SEMI JOIN picked USING (row) GROUP BY row"
            for row, *changed in cursor.execute(query).fetchall():
                found[rows[row]].update(compress(names, changed))
    return found


def blank_import(
    database: Database, cases: Path, results: Path | None, ids: Collection[str], kept: set[str], scratch: Path
) -> tuple[Path, Path | None]:
    """The two files, or copies where they hold text of `ids`. The labels in `kept` stay."""
    if not (rows := list(rows_of(database, cases, ids))):
        return cases, results
    return _blanked(database, cases, rows, kept, scratch), results and _blanked(database, results, rows, kept, scratch)


def _blanked(database: Database, path: Path, rows: list[int], kept: set[str], scratch: Path) -> Path:
    # A string of bits, since a join would not keep the rows in their order.
    bits = np.full(max(rows) + 2, ord("0"), np.uint8)
    bits[rows] = ord("1")
    erased = f"get_bit(getvariable('erased'), least(row, {len(bits) - 1})) = 1"
    remainders = {ident(name): _remainder(name) for name in _text_columns(database, path)}
    changes = " OR ".join(f"{column} IS DISTINCT FROM {rest}" for column, rest in remainders.items()) or "false"
    with database.cursor() as cursor:
        cursor.execute("SET VARIABLE erased = ?::BIT", [bits.tobytes().decode()])
        cursor.execute("SET VARIABLE kept = ?::VARCHAR[]", [sorted(kept)])
        counts = f"SELECT count_if(CASE WHEN {erased} THEN {changes} END) FROM {parquet(path)}"
        ((changed,),) = cursor.execute(counts).fetchall()
        if not changed:
            return path
        replaced = ", ".join(
            f"CASE WHEN {erased} THEN {rest} ELSE {column} END AS {column}" for column, rest in remainders.items()
        )
        target = scratch / f"blanked-{os.urandom(6).hex()}.parquet"
        query = f"SELECT * REPLACE ({replaced}) FROM {parquet(path)}"
        write_parquet(cursor, query, target)
    return target


def _remainder(name: str) -> str:
    if name == "reference":
        return "CASE WHEN list_has_all(getvariable('kept'), reference) THEN reference END"
    if name == "error":
        return "CASE WHEN error IS NOT NULL THEN '[redacted]' END"
    if name == "output":
        return "CASE WHEN trim(output) = '' OR list_contains(getvariable('kept'), output) THEN output END"
    if name.startswith(FIELD):
        return f"CASE WHEN list_contains(getvariable('kept'), {ident(name)}) THEN {ident(name)} END"
    return "NULL"
