"""Changing values in a staged file of cases."""

from pathlib import Path

from triage.revisions.snapshot import Snapshot
from triage.store.database import Arrays, texts
from triage.store.engine import ident, parquet, write_parquet


def rewritten(snapshot: Snapshot, path: Path, target: Path, values: dict[str, str], join: str, tables: Arrays) -> Path:
    """A copy of the file `own` with new values, or the file itself where they change nothing."""
    source = f"{parquet(path)} own LEFT JOIN {join}"
    changes = " OR ".join(f"own.{ident(name)} IS DISTINCT FROM {value}" for name, value in values.items())
    columns = ", ".join(f"{value} AS {ident(name)}" for name, value in values.items())
    with snapshot.cases.database.cursor(tables) as cursor:
        ((changed,),) = cursor.execute(f"SELECT count_if({changes}) FROM {source}").fetchall()
        if not changed:
            return path
        query = f"SELECT own.* REPLACE ({columns}) FROM {source} ORDER BY own.row"
        write_parquet(cursor, query, target)
    return target


def with_ids(snapshot: Snapshot, path: Path, target: Path, ids: dict[str, str]) -> Path:
    """A copy of a file of cases in which some ids are replaced by others."""
    if not ids:
        return path
    tables = {"moves": {"given": texts(list(ids)), "known": texts(list(ids.values()))}}
    join = "(SELECT given::VARCHAR AS given, known::VARCHAR AS known FROM moves) ON given = own.case_id"
    return rewritten(snapshot, path, target, {"case_id": "coalesce(known, own.case_id)"}, join, tables)
