"""Copies of an import's files without the text of some cases."""

import os
from pathlib import Path

from triage.store.database import Database, texts
from triage.store.engine import ident, parquet, write_parquet
from triage.store.schema import DETAIL, FIELD

_ERASED = ("input", "choices", "reference", "output", "error")


def text_columns(database: Database, path: Path) -> list[str]:
    return [name for name in database.columns(path) if name in _ERASED or name.startswith((FIELD, DETAIL))]


def blank_import(
    database: Database, cases: Path, results: Path | None, ids: list[str], kept: set[str], scratch: Path
) -> tuple[Path, Path | None]:
    """The two files, rewritten where they hold one of `ids`. Category labels in `kept` stay."""
    tables = {"erased": {"id": texts(ids)}}
    rows = f"SELECT row FROM {parquet(cases)} WHERE case_id IN (SELECT id::VARCHAR FROM erased)"
    if not database.rows(rows, tables=tables):
        return cases, results

    def rewritten(path: Path) -> Path:
        values = [
            f"CASE WHEN {{0}} THEN {_remainder(name)} ELSE {ident(name)} END AS {ident(name)}"
            for name in text_columns(database, path)
        ]
        if not values:
            return path
        own = [row for (row,) in database.rows(rows, tables=tables)]
        replaced = ", ".join(value.replace("{0}", f"row IN {own}", 1) for value in values)
        target = scratch / f"blanked-{os.urandom(6).hex()}.parquet"
        ((size,),) = database.rows(f"SELECT count(*) FROM {parquet(path)}")
        with database.cursor() as cursor:
            cursor.execute("SET VARIABLE kept = ?::VARCHAR[]", [sorted(kept)])
            write_parquet(
                cursor,
                f"SELECT * REPLACE ({replaced}) FROM {parquet(path)}",
                target,
                4 * path.stat().st_size / max(size, 1),
            )
        return target

    return rewritten(cases), results and rewritten(results)


def _remainder(name: str) -> str:
    if name == "reference":
        return "CASE WHEN list_has_all(getvariable('kept'), reference) THEN reference END"
    if name == "error":
        return "CASE WHEN error IS NOT NULL THEN '[redacted]' END"
    if name == "output" or name.startswith(FIELD):
        return f"CASE WHEN list_contains(getvariable('kept'), {ident(name)}) THEN {ident(name)} END"
    return "NULL"
