"""Users' own SQL, over copies of the sealed tables, in a database that can reach nothing else."""

from typing import Any

import duckdb
import numpy as np
from msgspec import Struct

from triage.errors import TriageError
from triage.store.database import texts
from triage.store.engine import connect
from triage.workspace.content import Query
from triage.workspace.tables import cases_table, repeats_table, results_table
from triage.workspace.trail import Trail

_DECISION_COLUMNS = ("id", "time", "author", "action", "case_id", "value", "reason", "summary")


class Answer(Struct, frozen=True):
    revision: str
    columns: list[str]
    rows: list[tuple[Any, ...]]
    truncated: bool


class Querying(Trail):
    def sql(self, query: str, revision: str = "draft", limit: int | None = None) -> Answer:
        """Run one SELECT over the views cases, results, repeats and decisions."""
        snapshot = self._snapshot(revision)
        rows = np.flatnonzero(snapshot.present)
        views = {
            "cases": lambda: cases_table(snapshot, snapshot.content, rows),
            "results": lambda: results_table(snapshot, rows),
            "repeats": lambda: repeats_table(snapshot, rows),
            "decisions": lambda: self._decisions_table(
                snapshot.state.length if revision not in ("draft", "original") else None
            ),
        }
        with connect(self._folder.spill.with_suffix(".sql")) as database:
            try:
                if [statement.type for statement in database.extract_statements(query)] != [
                    duckdb.StatementType.SELECT
                ]:
                    raise TriageError("The views are read-only. Give one SELECT.")
            except duckdb.Error as error:
                raise TriageError(str(error)) from None
            for name in [name for name in views if name in query.lower()] or views:
                view = views[name]()
                for table, columns in view.tables.items():
                    database.register(table, columns)
                database.execute(
                    f"CREATE TABLE {name} AS SELECT COLUMNS(lambda name: name <> 'place') FROM ({view.sql})"
                )
                for table in view.tables:
                    database.unregister(table)
            database.execute("SET enable_external_access = false; SET lock_configuration = true")
            try:
                found = database.execute(query)
                answer = found.fetchall() if limit is None else found.fetchmany(limit + 1)
            except duckdb.PermissionException:
                raise TriageError(
                    "SQL cannot reach files or the network. It has cases, results, repeats and decisions."
                ) from None
            except duckdb.Error as error:
                raise TriageError(str(error)) from None
            return Answer(
                revision, [column[0] for column in found.description], answer[:limit], len(answer[:limit]) < len(answer)
            )

    def _decisions_table(self, length: int | None) -> Query:
        """One row for each case that an entry decides on, and one for any other entry."""
        rows = [
            (
                line.id,
                line.time,
                line.author,
                change.get("action", line.kind),
                change.get("case", ""),
                change.get("value", ""),
                change.get("reason", line.reason),
                line.summary,
                line.undone,
            )
            for line in self.log(stop=length)
            for change in line.event.get("changes") or [{"case": case} for case in line.cases] or [{}]
        ]
        *words, undone = zip(*rows, strict=True)
        table = {name: texts(column) for name, column in zip(_DECISION_COLUMNS, words, strict=True)} | {
            "undone": np.array(undone)
        }
        columns = ", ".join(
            f"nullif({name}::VARCHAR, ''){'::TIMESTAMP' * (name == 'time')} AS {name}" for name in _DECISION_COLUMNS
        )
        return Query(f"SELECT {columns}, undone FROM entries", {"entries": table})
