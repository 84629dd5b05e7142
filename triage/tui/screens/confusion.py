"""One run's classes: the scores on each, the most confused pairs, and the confusion matrix. Rows open their cases."""

from functools import partial

from msgspec.structs import replace
from rich.text import Text

from triage.errors import TriageError
from triage.model import View
from triage.records.scores import scope_of
from triage.text import count
from triage.tui.screens.page import Opener, Page
from triage.tui.widgets.lines import ListItem, ListItems, RowClicked, VirtualItems, clickable
from triage.views.confusion import NO_CASES, Matrix, class_table, macro_line, names_are_long, pair_table
from triage.views.layout import ACCENT, QUIET, Lines, cell, fitted, heading, paragraph

TABLES = CLASSES, PAIRS, MATRIX = "By class", "Most confused", "Matrix"
MOST_PAIRS = 500
_CHROME = 3  # columns that a list keeps for its cursor and scroll bar


class ConfusionPage(Page):
    SCOPE = "Confusion matrix"
    OPENS = "cases"

    def __init__(self, view: View) -> None:
        super().__init__()
        self.view, self.table, self.column = view, "", 0
        self._tables: dict[tuple[str, int], Lines] = {}
        self._matrices: dict[int, Matrix] = {}

    async def load(self) -> None:
        self.found = await self.read(self.ws.confusion, self.view.runs[0], **scope_of(self.view))
        self.column = max(0, min(self.column, len(self.found.outputs) - 1))
        self._tables, self._matrices = {}, {}
        if not self.found.references:  # sets of labels have no matrix
            self.table = CLASSES
        # With a few classes the matrix has room for their scores too, and says it all.
        if not self.table:
            self.table = MATRIX if self._matrix(self.ui.size.width - _CHROME).shows_scores else CLASSES
            if self.table == MATRIX and self.found.pairs:
                worst = self.found.pairs[0]
                self.rows.cursor, self.column = self._place_of(worst.reference, worst.output)

    def _place_of(self, reference: str, output: str) -> tuple[int, int]:
        return self.found.references.index(reference), self.found.outputs.index(output)

    def moved(self) -> None:
        if self.table == MATRIX:
            self.redraw()
        else:
            self.top.show()

    def hints(self) -> list[tuple[str, str]]:
        applies = {"next_cell": self.table == MATRIX, "next_table": bool(self.found.references)}
        return [hint for hint in super().hints() if applies.get(hint[0], True)]

    def _matrix(self, width: int) -> Matrix:
        if width not in self._matrices:
            self._matrices[width] = Matrix(self.found, width)
        return self._matrices[width]

    def _lines(self, width: int) -> Lines:
        """The header and rows of the table of classes or of pairs."""
        found, key = self.found, (self.table, width)
        if key not in self._tables:
            is_classes = self.table == CLASSES
            lines = class_table(found, width) if is_classes else pair_table(found, found.pairs[:MOST_PAIRS], width)
            self._tables[key] = lines
        return self._tables[key]

    def heading(self, width: int) -> Lines:
        found, room = self.found, max(20, self.ui.size.width - _CHROME)
        title = fitted(heading(f"Classes of {found.run}", found.caption), width)
        if not found.classes:
            return [title, cell(NO_CASES)]
        names = (Text(name, f"bold underline {ACCENT}" if name == self.table else QUIET) for name in TABLES)
        tabs = clickable(Text("   ").join(names), "next_table") if found.references else Text()
        if self.table == MATRIX:
            matrix = self._matrix(room)
            columns = matrix.columns_around(self.column)
            header = matrix.header(columns)
            if not matrix.is_whole:
                tabs.append(f"   columns {columns.start + 1} to {columns.stop} of {len(found.outputs)}", QUIET)
        else:
            header = self._lines(room)[0]
        # Of one height for every row, so that the table below stays still.
        said = [*paragraph(cell(self._under_cursor(), QUIET), width), Text()][: 1 + names_are_long(found, width)]
        return [title, macro_line(found), tabs, *said, header]

    def _under_cursor(self) -> str:
        """The selected row or cell in words, with names that the table may have cut."""
        found, row = self.found, self.rows.cursor
        if self.table == CLASSES:
            one = found.classes[min(row, len(found.classes) - 1)]
            mistakes = (f", most taken for {pair.output}" for pair in found.pairs if pair.reference == one.name)
            return f"{one.name}: given {count(one.given, 'time')}{next(mistakes, '')}"
        if self.table == MATRIX:
            row = min(row, len(found.references) - 1)
            reference, output, cases = found.references[row], found.outputs[self.column], found.counts[row][self.column]
        elif found.pairs:
            pair = found.pairs[min(row, len(found.pairs) - 1)]
            reference, output, cases = pair.reference, pair.output, pair.cases
        else:
            return ""
        return f"{count(cases, 'case')}: {reference} → {output}"

    def items(self, width: int) -> ListItems:
        found = self.found
        if not found.classes:
            return []
        if self.table == MATRIX:
            return VirtualItems(len(found.references), partial(self._matrix_row, self._matrix(width)))
        if self.table == PAIRS and not found.pairs:
            return self.advice("This run confuses no classes.", width)
        cells: list[tuple[str, ...]] = [(one.name,) for one in found.classes]
        if self.table == PAIRS:
            cells = [(pair.reference, pair.output) for pair in found.pairs[:MOST_PAIRS]]
        lines = self._lines(width)[1:]
        return [ListItem([line], self._opener(*one)) for line, one in zip(lines, cells, strict=True)]

    def _matrix_row(self, matrix: Matrix, row: int) -> ListItem:
        line = matrix.line(row, matrix.columns_around(self.column), self.column if row == self.rows.cursor else None)
        return ListItem([line], self._opener(self.found.references[row], self.found.outputs[self.column]))

    def _opener(self, *classes: str) -> Opener:
        return self.opener(replace(self.view, cell=classes))

    def show_table(self, table: str) -> None:
        """Turn to another table. The matrix opens on the pair under the cursor, or on that class's worst confusion."""
        found, row = self.found, 0
        if not found.references:
            raise TriageError("There is no matrix where a case can have several labels, or none has one.")
        if table == MATRIX and self.rows.current:
            if self.table == CLASSES:
                reference = found.classes[self.rows.cursor].name
                output = next((pair.output for pair in found.pairs if pair.reference == reference), reference)
            else:
                reference, output = found.pairs[self.rows.cursor].reference, found.pairs[self.rows.cursor].output
            row, self.column = self._place_of(reference, output)
        self.table = table
        self.rows.go(row)
        self.redraw()

    async def clicked(self, click: RowClicked) -> None:
        column, self.column = self.column, click.meta.get("column", self.column)
        if column == self.column:
            await super().clicked(click)
        else:
            self.rows.go(click.index)


async def next_table(page: ConfusionPage) -> None:
    page.show_table(TABLES[(TABLES.index(page.table) + 1) % len(TABLES)])


async def move_across(page: ConfusionPage, columns: int) -> None:
    if page.table != MATRIX:
        page.show_table(MATRIX)
    page.column = max(0, min(page.column + columns, len(page.found.outputs) - 1))
    page.redraw()
