"""One run's worst slices, and the grid of every run on every slice. Rows and cells open their cases."""

from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult

from triage.filter_syntax import both
from triage.model import View
from triage.records.rankings import SliceGrid
from triage.records.scores import scope_of
from triage.text import count
from triage.tui.screens.page import Opener, Page
from triage.tui.screens.topics import topic_under_cursor
from triage.tui.widgets.lines import ListItem, ListItems, RowClicked, TextBlock, VirtualItems, plain
from triage.views.boards import slice_rows
from triage.views.layout import QUIET, Lines, cell, fitted, heading, paragraph
from triage.views.slice_grid import NO_SLICES, Grid, cell_lines, legend

MOST_ROWS = 500
_CHROME = 3  # columns that a list keeps for its cursor and scroll bar


class SlicesPage(Page):
    """The worst slices are those of the run in the grid's current column. A view of no run opens the grid."""

    SCOPE = "Slices"
    OPENS = "cases"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.in_grid, self.run_name = view, not view.runs, "".join(view.runs)
        self.table: SliceGrid | None = None  # while the grid is on show
        self._grids: dict[int, Grid] = {}
        self.detail = TextBlock(self._detail, "gist")

    def compose(self) -> ComposeResult:
        yield from (self.top, self.rows, self.detail, self.case_preview)

    async def load(self) -> None:
        await self.show_table(self.in_grid)

    async def show_table(self, in_grid: bool) -> None:
        scope = scope_of(self.view)
        if in_grid:
            table = await self.read(self.ws.slice_grid, MOST_ROWS, **scope)
            self.table, self._grids = table, {}
            if self.run_name not in table.runs:
                clearest = max(table.cells[: len(table.runs)], key=lambda one: abs(one.shift or 0), default=None)
                self.run_name = clearest.run if clearest else table.runs[0]
        else:
            self.found, self.table = await self.read(self.ws.slices, self.run_name, topics=False, **scope), None
            self.ui.jobs.later((self, "topics"), self._add_topics)
        if in_grid != self.in_grid:
            self.in_grid, self.rows.cursor = in_grid, 0

    async def _add_topics(self) -> None:
        before = self.found
        found = await self.read(self.ws.slices, before.run, **scope_of(self.view))
        if self.found is before and found != before and self.is_attached and not self.in_grid:
            if self.rows.cursor and self.selected in found.slices:
                self.rows.cursor = found.slices.index(self.selected)
            self.found = found
            self.redraw()

    def hints(self) -> list[tuple[str, str]]:
        hints = dict(super().hints())
        if not topic_under_cursor(self):
            hints.pop("slice_field", None)
        if self.in_grid:
            hints["grid"] = "this run's worst slices"
        else:
            hints.pop("next_run", None)
        return list(hints.items())

    def moved(self) -> None:
        if self.in_grid:
            self.redraw()

    def redraw(self) -> None:
        super().redraw()
        self.detail.show()

    @property
    def column(self) -> int:
        return self.table.runs.index(self.run_name) if self.table else 0

    def _grid(self, table: SliceGrid) -> Grid:
        width = max(20, self.ui.size.width - _CHROME)
        if width not in self._grids:
            self._grids[width] = Grid(table, width)
        return self._grids[width]

    def heading(self, width: int) -> Lines:
        if not (table := self.table):
            title = heading(f"Worst slices of {self.found.run}", count(self.found.failures, "failure"))
            return [title, cell(self.found.caption, QUIET)]
        if not table.cells:
            return [heading("Runs by slices", table.caption)]
        grid = self._grid(table)
        columns = grid.columns_around(self.column)
        some = "" if grid.is_whole else f"runs {columns.start + 1} to {columns.stop} of {len(table.runs)} · "
        title = fitted(heading("Runs by slices", some + table.caption), width)
        return [title, *paragraph(legend(table), width, QUIET), *grid.header(columns, self.column)]

    def _detail(self, width: int) -> Lines:
        if not self.table or not self.table.cells:
            return []
        one = self.table.rows[min(self.rows.cursor, len(self.table.rows) - 1)][self.column]
        return cell_lines(self.table, one, width)

    def items(self, width: int) -> ListItems:
        if not (self.table.cells if self.table else self.found.slices):
            return plain(paragraph(NO_SLICES, width))
        if self.table:
            return VirtualItems(len(self.table.rows), partial(self._grid_row, self.table))
        pairs = zip(slice_rows(self.found, min(width, 110)), self.found.slices, strict=True)
        return [ListItem([line], self._opener(one.where, "failures", self.found.run), one) for line, one in pairs]

    def _grid_row(self, table: SliceGrid, row: int) -> ListItem:
        grid, column = self._grid(table), self.column
        line = grid.line(row, grid.columns_around(column), column if row == self.rows.cursor else None)
        return ListItem([line], self._cell_opener(table, row))

    def _cell_opener(self, table: SliceGrid, row: int) -> Opener:
        """Where a run slips, its failures; where it gains, the cases that it wins from the run that slips most."""
        cells = table.rows[row]
        one = cells[self.column]
        slipping = [other for other in cells if table.is_worse(other)]
        if table.direction_unknown:
            return self._opener(one.where, "all", one.run)
        if not one.shift or table.is_worse(one) or not slipping:
            return self._opener(one.where, "failures", one.run)
        return self._opener(
            one.where, "regressions", one.run, max(slipping, key=lambda other: abs(other.shift or 0)).run
        )

    def _opener(self, where: str, queue: str, *runs: str) -> Opener:
        return self.opener(replace(self.view, queue=queue, runs=runs, where=both(self.view.where, where)))

    async def clicked(self, click: RowClicked) -> None:
        column = click.meta.get("column", self.column)
        if self.table and column != self.column:
            self.run_name = self.table.runs[column]
            self.rows.go(click.index)
        else:
            await super().clicked(click)


async def switch_table(page: SlicesPage) -> None:
    await page.show_table(not page.in_grid)
    page.redraw()


async def move_across(page: SlicesPage, columns: int) -> None:
    if not page.table:
        await switch_table(page)
        return
    page.run_name = page.table.runs[max(0, min(page.column + columns, len(page.table.runs) - 1))]
    page.redraw()
