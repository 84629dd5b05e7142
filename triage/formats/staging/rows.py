"""All the tables of an import as two long relations: one of cases as they were seen, and one of results."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from triage.errors import InputError
from triage.formats import names
from triage.formats.staging import cells
from triage.formats.staging.columns import Column
from triage.formats.staging.layout import Layout
from triage.formats.staging.sql import union
from triage.store.engine import Connection, literal

# A row's `position` is its table's place in the import times this, plus its own place in the table.
TABLE_SPAN = 2**40

# From a table and one of its runs' extras, the further cells to select.
MoreCells = Callable[[Layout, dict[str, Column]], dict[str, str]]


@dataclass(frozen=True)
class Rows:
    connection: Connection
    layouts: list[Layout]  # a table of cases comes first

    @property
    def of_results(self) -> list[Layout]:
        return [layout for layout in self.layouts if not layout.is_cases]

    def roles(self, among: Iterable[str]) -> list[str]:
        """Those of the roles that some table has."""
        found = {role for layout in self.layouts for _, roles, _ in layout.parts() for role in roles}
        return [role for role in among if role in found]

    def cases(self, more: MoreCells) -> str:
        return union(
            (self._case_cells(index) | more(layout, layout.extras), layout.table.stored)
            for index, layout in enumerate(self.layouts)
        )

    def results(self, more: MoreCells = lambda layout, extras: {}) -> str:
        """Each result has a `slot`, which counts up in their order, with gaps where a wide table has none."""
        selects, start = [], 0
        nothing = dict.fromkeys(self.roles(names.CASE_ROLES), "NULL::VARCHAR")
        for index, layout in enumerate(self.layouts):
            for run, roles, extras in [] if layout.is_cases else layout.parts():
                found = {"slot": f"rowid + {start}"} | nothing | self._case_cells(index)
                found |= _result_cells(layout, run, roles) | more(layout, extras)
                selects.append((found, layout.table.stored + _where_present(layout, run)))
                start += len(layout.table)
        return union(selects)

    @property
    def slots(self) -> int:
        return sum(len(layout.table) * len(layout.parts()) for layout in self.of_results)

    def _case_cells(self, index: int) -> dict[str, str]:
        roles = self.layouts[index].roles
        found = {"position": f"rowid + {index * TABLE_SPAN}::BIGINT", "case_id": roles["case_id"].sql}
        return found | {role: roles[role].sql for role in names.CASE_ROLES if role in roles}

    def fault(self, position: int, problem: str, remedy: str) -> InputError:
        return self.layouts[position // TABLE_SPAN].table.fault(position % TABLE_SPAN, problem, remedy)

    def place(self, position: int, beside: int) -> str:
        """Where a row is, for a message about the row at `beside`."""
        table = self.layouts[position // TABLE_SPAN].table
        line = f"{table.unit} {table.line(position % TABLE_SPAN)}"
        return line if position // TABLE_SPAN == beside // TABLE_SPAN else f"{line} of {table.name}"


def _result_cells(layout: Layout, run: str, roles: dict[str, Column]) -> dict[str, str]:
    found = {"run": roles["run"].sql if "run" in roles else literal(run)}
    if "repeat" in roles:
        found["repeat"] = cells.stripped(roles["repeat"].sql)
    if "output" in roles:
        found["output"] = roles["output"].sql if layout.table.has_nulls else f"coalesce({roles['output'].sql}, '')"
    if "error" in roles:
        found["error"] = roles["error"].sql if layout.is_log else cells.error(roles["error"].sql)
    return found


def _where_present(layout: Layout, run: str) -> str:
    """In a wide table, a run has no result where all its cells are blank, unless a blank is an empty output."""
    own = layout.runs.get(run)
    if own is None or ("score" not in own.roles and "output" in own.roles and not layout.table.has_nulls):
        return ""
    return f" WHERE coalesce({', '.join(c.sql for c in (*own.roles.values(), *own.extras.values()))}) IS NOT NULL"
