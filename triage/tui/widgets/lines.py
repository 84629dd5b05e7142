"""Widgets that draw lines of text, and only those that are in view."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from triage.memo import Recent
from triage.views.layout import ACCENT, MEASURER, QUIET, Lines

Draw = Callable[[int], Lines]  # from a width
WHEEL = 3  # lines
KEPT = 400  # items, and lines
BLANK = Text()


class Asked(Message):
    """The mouse asks for an action. It waits its turn behind the keys."""

    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


def strip(line: Text, width: int, style: Style) -> Strip:
    segments = Segment.apply_style(line.render(MEASURER), style + MEASURER.get_style(line.style))
    return Strip(segments).adjust_cell_length(width, style)


def clickable(text: Text, action_id: str) -> Text:
    text.stylize(Style(meta={"action": action_id}))
    return text


class Note(Widget):
    """A few lines, as high as they need."""

    ALLOW_SELECT = False

    def __init__(self, draw: Draw = lambda width: [], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw, self._drawn = draw, (-1, list[Text]())

    def show(self, draw: Draw | None = None) -> None:
        width, before = self._drawn
        self._draw, self._drawn = draw or self._draw, (-1, [])
        lines = self.lines(width) if width >= 0 else None
        if lines != before:
            self.refresh(layout=lines is None or len(lines) != len(before))

    def lines(self, width: int) -> Lines:
        if self._drawn[0] != width:
            self._drawn = width, self._draw(width)
        return self._drawn[1]

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self.lines(width))

    def render_line(self, y: int) -> Strip:
        lines = self.lines(self.size.width)
        return strip(lines[y] if y < len(lines) else Text(), self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        if action := event.style.meta.get("action"):
            self.post_message(Asked(action))


@dataclass
class Item:
    """A row of a list. The cursor skips those with neither `open` nor `value`."""

    lines: Lines
    open: Callable[[], Awaitable[None]] | None = None
    value: Any = None
    opened: Callable[[], Lines] | None = None  # its lines under the cursor, if they differ

    @property
    def selectable(self) -> bool:
        return self.open is not None or self.value is not None


def plain(lines: Lines) -> list[Item]:
    return [Item([line]) for line in lines]


class Virtual:
    """Items that are made when they come into view."""

    def __init__(self, size: int, make: Callable[[int], Item]) -> None:
        self._size, self._make = size, lru_cache(KEPT)(make)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> Item:
        return self._make(index)


Items = Sequence[Item] | Virtual


class Rows(Widget):
    """A scrolling list with a cursor; or with no item to select, a scrolling text."""

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"rows--cursor"}  # noqa: RUF012
    MARGIN = 2  # the cursor's column and the scroll bar's

    def __init__(
        self, source: Callable[[int], Items], moved: Callable[[], None] = lambda: None, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.cursor = self.top = 0
        self.active = True
        self._source, self._moved = source, moved
        self._items: tuple[int, Items] | None = None
        self._frame: tuple[Size, list[tuple[int, Text]]] | None = None
        self._strips = Recent(KEPT)
        self._following = True  # the cursor is kept in view, except after the wheel

    @property
    def items(self) -> Items:
        width = max(20, (self.size.width or self.app.size.width) - self.MARGIN - 1)
        if not self._items or self._items[0] != width:
            self._items = width, self._source(width)
        return self._items[1]

    @property
    def current(self) -> Item | None:
        items = self.items
        if not len(items):
            return None
        self.cursor = min(self.cursor, len(items) - 1)
        if not items[self.cursor].selectable:
            found = self._selectable(self.cursor, 1)
            found = self._selectable(self.cursor, -1) if found is None else found
            if found is None:
                return None
            self.cursor = found
        return items[self.cursor]

    def _selectable(self, start: int, step: int) -> int | None:
        items = self.items
        return next(
            (index for index in range(start, len(items) if step > 0 else -1, step) if items[index].selectable), None
        )

    def redraw(self, rebuild: bool = True) -> None:
        self._items, self._frame = None if rebuild else self._items, None
        self.refresh()

    def move(self, steps: int) -> bool:
        """Whether the cursor had anywhere to go."""
        if not self.current:
            self.scroll(steps)
            return False
        step, target = 1 if steps > 0 else -1, min(max(self.cursor + steps, 0), len(self.items) - 1)
        found = self._selectable(target, step)
        found = self._selectable(target, -step) if found is None else found
        if found is None or found == self.cursor:
            self.scroll(steps)
            return False
        self.go(found)
        return True

    def go(self, index: int) -> None:
        self.cursor, self._following = index, True
        self.redraw(rebuild=False)
        self._moved()

    def scroll(self, steps: int) -> None:
        self.top, self._following = max(0, self.top + steps), False
        self.redraw(rebuild=False)

    def _lines_of(self, items: Items, index: int) -> Lines:
        item = items[index]
        return item.opened() if item.opened and self.active and index == self.cursor else item.lines

    def _top_showing(self, items: Items, last: int, height: int) -> int:
        """The earliest item from which `last` is still wholly in view."""
        top, used = last, len(self._lines_of(items, last))
        while top > 0 and (used := used + len(self._lines_of(items, top - 1))) <= height:
            top -= 1
        return top

    def frame(self) -> list[tuple[int, Text]]:
        """The lines in view, each after its item's index."""
        if self._frame and self._frame[0] == self.size:
            return self._frame[1]
        items = self.items
        height, size, lines = self.size.height, len(items), list[tuple[int, Text]]()
        if self.current and self._following:
            ahead = min(self.cursor + (height > 8), size - 1)
            self.top = min(max(self.top, self._top_showing(items, ahead, height)), max(self.cursor - (height > 8), 0))
        self.top = (
            min(self.top, self._top_showing(items, size - 1, height))
            if size and self.top > size - height
            else self.top * bool(size)
        )
        for index in range(self.top, min(size, self.top + height)):
            lines += [(index, line) for line in self._lines_of(items, index)]
        self._frame = self.size, lines
        return lines

    def render_lines(self, crop: Region) -> list[Strip]:
        """A held key moves every line, so lines are kept ready drawn, and Textual's own cache is passed over."""
        frame, (width, height), style = self.frame(), self.size, self.rich_style
        filters, background = self.get_line_filters(), self.background_colors[1]

        def drawn(index: int, line: Text, bar: str) -> tuple[Text, Strip]:
            here = index == chosen
            row = Text.assemble(("▌" if here else " ", ACCENT), line)
            parts = [strip(row, width - 1, self.get_component_rich_style("rows--cursor") if here else style)]
            whole = Strip.join([*parts, strip(Text(bar, ACCENT if bar == "┃" else QUIET), 1, style)])
            for line_filter in filters:
                whole = whole.apply_filter(line_filter, background)
            return line, whole  # with the line, so that its id stays its own

        chosen, bars, strips = self.cursor if self.active and self.current else None, self._scroll_bar(height), []
        for y in crop.line_range:
            index, line = frame[y] if y < len(frame) else (-1, BLANK)
            key = id(line), index == chosen, bars[y], width, style
            strips.append(self._strips.get(key, partial(drawn, index, line, bars[y]))[1].crop(*crop.column_span))
        return strips

    def _scroll_bar(self, height: int) -> str:
        frame, size = self.frame(), len(self.items)
        if not frame or not height or (not self.top and frame[-1][0] == size - 1 and len(frame) <= height):
            return " " * height
        shown = frame[:height][-1][0] - self.top + 1
        length = max(1, height * shown // size)
        start = round((height - length) * self.top / max(size - shown, 1))
        return ("│" * start + "┃" * length).ljust(height, "│")

    def on_resize(self) -> None:
        self.redraw()

    def on_mouse_scroll_down(self) -> None:
        self.scroll(WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.scroll(-WHEEL)

    def on_click(self, event: events.Click) -> None:
        frame, y = self.frame(), event.y
        if event.x >= self.size.width - 1:
            self.scroll(len(self.items) * y // max(self.size.height, 1) - self.top)
        elif 0 <= y < len(frame) and self.items[index := frame[y][0]].selectable:
            self.post_message(Clicked(self, index, event.style.meta))


class Clicked(Message):
    def __init__(self, rows: Rows, index: int, meta: dict[str, Any]) -> None:
        super().__init__()
        self.rows, self.index, self.meta = rows, index, meta
