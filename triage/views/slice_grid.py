"""The grid of runs by slices. Signs and marks say all that its colours do."""

from math import ceil, floor, log10

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from triage.records.rankings import GridCell, SliceGrid
from triage.records.scores import MINUS
from triage.text import count, format_p, one_line
from triage.views.layout import ACCENT, BAD, GOOD, QUIET, Lines, fitted, heading, paragraph
from triage.views.names import LONG_NAME, in_sentence, middle_cut, short_names

NO_SLICES = "The cases have no field to slice by. Import some with --cases."
TINTED = 0.05  # the uncorrected p-value from which a cell has a colour
NAME_ROOM, MOST_HEADER_LINES = 15, 4
NARROWEST_LABEL, WIDEST_LABEL = 20, 44


class Grid:
    """A line for each slice and a column for each run. Where the columns do not all fit, it shows some at a time."""

    def __init__(self, found: SliceGrid, width: int) -> None:
        self._found, self._rows = found, found.rows
        self._scale = 100 if found.rate else 1
        largest = max((abs(one.shift or 0) * self._scale for one in found.cells), default=0)
        self._decimals = min(6, max(0, 1 - floor(log10(largest)))) if largest else 0
        self._shift_width = max((len(self._shift(one)) for one in found.cells), default=1)
        self._score_width = max(len(found.figure(one.score)) for one in found.cells)
        longest = min(WIDEST_LABEL, max(cell_len(one_line(row[0].where)) for row in self._rows) + 1)
        room = width - 1 - min(longest, NARROWEST_LABEL)  # less the cursor's last bracket
        runs, with_score = len(found.runs), self._shift_width + self._score_width + 3
        if runs * with_score > width - 1 - min(longest, 2 * NARROWEST_LABEL - 8):
            self._score_width = 0
        self._cell_width = with_score if self._score_width else self._shift_width + 1
        self._fit = max(1, min(runs, room // self._cell_width))
        self._label_width = min(max(longest, NAME_ROOM), width - 1 - self._fit * self._cell_width)
        named = min(LONG_NAME, max(map(cell_len, found.runs))) + 2
        airy = max(named, self._cell_width + 2)
        self._cell_width = max(self._cell_width, min(airy, (width - 1 - self._label_width) // self._fit))
        self._levels = min(MOST_HEADER_LINES, ceil(min(named, NAME_ROOM + 1) / self._cell_width))

    @property
    def is_whole(self) -> bool:
        return self._fit == len(self._found.runs)

    def columns_around(self, column: int) -> range:
        start = min(max(0, column - self._fit // 2), len(self._found.runs) - self._fit)
        return range(start, start + self._fit)

    def header(self, columns: range, cursor: int | None = None) -> Lines:
        """Each name ends above its column. Names that are wider than a column take turns on several lines."""
        first_end = self._label_width + self._cell_width
        pointer = "┐" if self._levels > 1 else ""
        names = short_names(self._found.runs, min(self._levels * self._cell_width, first_end) - 1 - len(pointer))
        lines = [Text() for _ in range(self._levels)]
        for place, column in enumerate(columns):
            line, name = lines[place % self._levels], names[self._found.runs[column]] + pointer
            line.pad_right(first_end + place * self._cell_width - cell_len(name) - line.cell_len)
            line.append(name, f"bold {ACCENT}" if column == cursor else "")
        return lines

    def line(self, row: int, columns: range, cursor: int | None = None) -> Text:
        cells = self._rows[row]
        line = fitted(self._label(cells[0].where), self._label_width)
        for column in columns:
            one = cells[column]
            score = f"{self._found.figure(one.score):>{self._score_width}} " if self._score_width else ""
            drawn = Text.assemble(score, (f"{self._shift(one):>{self._shift_width}}", self._shade(one)))
            drawn.stylize(Style(meta={"column": column}))
            before = "]" if column - 1 == cursor else ""
            before += ("[" if column == cursor else "").rjust(self._cell_width - drawn.cell_len - len(before))
            line.append(before, f"bold {ACCENT}").append(drawn)
        return line.append("]" if columns[-1] == cursor else "", f"bold {ACCENT}")

    def _label(self, where: str) -> str:
        """The field's name gives way before its value."""
        room, label = self._label_width - 1, one_line(where, 400)
        field, _, value = label.partition("=")
        if cell_len(label) <= room or not value or " " in field or field.endswith(">"):
            return middle_cut(label, room)
        kept = room - cell_len(value) - 2
        return f"{field[:kept]}…={value}" if kept > 2 else middle_cut(value, room)

    def _shift(self, one: GridCell) -> str:
        if one.shift is None:
            return ""
        size = f"{abs(one.shift) * self._scale:.{self._decimals}f}"
        if one.supported:
            return ("▲" if one.shift > 0 else "▼") + size
        return ("+" if one.shift > 0 else MINUS) + size if float(size) else "·"

    def _shade(self, one: GridCell) -> str:
        if one.p is None or one.p > TINTED:
            return QUIET
        colour = "" if self._found.direction_unknown else BAD if self._found.is_worse(one) else GOOD
        return f"bold reverse {colour}" if one.supported else colour


def legend(found: SliceGrid) -> str:
    amount = "Points" if found.rate else "How far"
    marked = f"▲▼ beyond chance: {found.supported:,}" if found.supported else "Beyond chance: none"
    return f"{amount} above or below a run's usual standing. {marked} of {found.slices * len(found.runs):,}"


def cell_lines(found: SliceGrid, one: GridCell, width: int) -> Lines:
    """A cell in two lines of words, with the names that the grid may have cut."""
    run, caveat = in_sentence(one.run, found.runs, width // 4), found.caveat(0, one.score, one.worst)
    score = " · ".join(filter(None, [found.figure(one.score), caveat, count(one.cases, "case")]))
    said = "" if one.shift is None else "It stands here as it usually does."
    if one.shift:
        side = "above" if one.shift > 0 else "below"
        verdict = f"beyond chance ({format_p(one.adjusted_p)})" if one.supported else "which may be chance"
        said = f"{found.amount(one.shift)} {side} its usual standing, {verdict}."
    place = fitted(f"{run} on {one.where}", min(width - len(score) - 2, cell_len(f"{run} on {one.where}")))
    return [Text.assemble(place, "  ", (score, "bold")), fitted(said, width)]


def grid_lines(found: SliceGrid, width: int) -> Lines:
    shown = f"the clearest {len(found.rows):,} of " if len(found.rows) < found.slices else ""
    lines = [*paragraph(found.caption, width, QUIET), heading("Runs by slices", shown + count(found.slices, "slice"))]
    if not found.cells:
        return lines if found.slices else [*lines, Text(NO_SLICES)]
    grid, runs = Grid(found, width), len(found.runs)
    step = len(grid.columns_around(0))
    for columns in (range(start, min(runs, start + step)) for start in range(0, runs, step)):
        lines += [*grid.header(columns), *(grid.line(row, columns) for row in range(len(found.rows))), Text()]
    return [*lines, *paragraph(legend(found), width, QUIET)]
