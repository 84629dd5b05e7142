"""Widgets that draw lines of text, and only those that are in view."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.cache import LRUCache
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

from triage.views.layout import ACCENT, MEASURER, Lines

Draw = Callable[[int], Lines]  # from a width
KEPT = 400  # items, and lines
BLANK = Text()


class ActionClicked(Message):
    """A tab or a hint in the footer was clicked. It waits its turn behind the keys."""

    def __init__(self, action: str) -> None:
        super().__init__()
        self.action = action


def strip(line: Text, width: int, style: Style) -> Strip:
    segments = Segment.apply_style(line.render(MEASURER), style + MEASURER.get_style(line.style))
    return Strip(segments).adjust_cell_length(width, style)


def clickable(text: Text, action_id: str) -> Text:
    text.stylize(Style(meta={"action": action_id}))
    return text


class TextBlock(Widget):
    """A few lines of text, drawn for the width that there is, and as high as they need."""

    ALLOW_SELECT = False

    def __init__(self, draw: Draw = lambda width: [], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw, self._drawn = draw, (-1, list[Text]())

    def show(self, draw: Draw | None = None) -> None:
        """Draw the lines again, or others in their place."""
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
            self.post_message(ActionClicked(action))


@dataclass
class ListItem:
    """A row of a list. The cursor skips those with neither `open` nor `value`."""

    lines: Lines
    open: Callable[[], Awaitable[None]] | None = None
    value: Any = None
    opened: Callable[[], Lines] | None = None  # its lines under the cursor, if they differ

    @property
    def selectable(self) -> bool:
        return self.open is not None or self.value is not None


def plain(lines: Lines) -> list[ListItem]:
    return [ListItem([line]) for line in lines]


class VirtualItems:
    """A long list's items, which are made when they come into view."""

    def __init__(self, size: int, make: Callable[[int], ListItem]) -> None:
        self._size, self._make = size, lru_cache(KEPT)(make)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> ListItem:
        return self._make(index)


ListItems = Sequence[ListItem] | VirtualItems


class VirtualList(ScrollView, can_focus=False):
    """A scrolling list with a cursor; or with no item to select, a scrolling text.

    ListItems differ in height and may be millions, so it scrolls by items: `scroll_y` is the index of the top one.
    """

    ALLOW_SELECT = False
    COMPONENT_CLASSES = {"rows--cursor"}  # noqa: RUF012
    MARGIN = 2  # the cursor's column and the scroll bar's

    def __init__(
        self, source: Callable[[int], ListItems], moved: Callable[[], None] = lambda: None, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.cursor = self.top = 0
        self.active = True
        self._source, self._moved = source, moved
        self._items: tuple[int, ListItems] | None = None
        self._frame: tuple[Size, list[tuple[int, Text]]] | None = None
        self._strips: LRUCache[object, tuple[Text, Strip]] = LRUCache(KEPT)
        self._following = True  # the cursor is kept in view, except after the wheel

    @property
    def items(self) -> ListItems:
        width = max(20, (self.size.width or self.app.size.width) - self.MARGIN - 1)
        if not self._items or self._items[0] != width:
            self._items = width, self._source(width)
        return self._items[1]

    @property
    def current(self) -> ListItem | None:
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
        """Move the cursor, or else scroll. Tells whether the cursor had anywhere to go."""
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

    def scroll_half_page(self, direction: int) -> None:
        self.scroll(direction * (self.size.height // 2))

    def _lines_of(self, items: ListItems, index: int) -> Lines:
        item = items[index]
        return item.opened() if item.opened and self.active and index == self.cursor else item.lines

    def _top_showing(self, items: ListItems, last: int, height: int) -> int:
        """The earliest item from which `last` is still wholly in view."""
        top, used = last, len(self._lines_of(items, last))
        while top > 0 and (used := used + len(self._lines_of(items, top - 1))) <= height:
            top -= 1
        return top

    def frame(self) -> list[tuple[int, Text]]:
        """The lines in view, each after its item's index."""
        if self._frame and self._frame[0] == self.size:
            return self._frame[1]
        items, height = self.items, self.size.height
        if self.current and self._following:
            margin = 1 if height > 8 else 0  # items kept in view on each side of the cursor
            earliest = self._top_showing(items, min(self.cursor + margin, len(items) - 1), height)
            self.top = min(max(self.top, earliest), max(self.cursor - margin, 0))
        last_top = max(0, len(items) - height)
        if len(items) and self.top + 2 * height > len(items):  # near the end, where the items' heights matter
            last_top = self._top_showing(items, len(items) - 1, height)
        self.top = min(self.top, last_top)
        in_view = range(self.top, min(len(items), self.top + height))
        lines = [(index, line) for index in in_view for line in self._lines_of(items, index)]
        self._frame = self.size, lines
        self._place_scrollbar(last_top + height)
        return lines

    def _place_scrollbar(self, length: int) -> None:
        self.virtual_size = Size(0, length if length > self.size.height else 0)
        if round(self.scroll_y) != self.top:  # the keys have scrolled, and not the mouse
            self.set_scroll(None, self.top)
            self.set_reactive(Widget.scroll_target_y, self.top)
        # Moving the bar costs a frame, so it waits until that would show.
        bar = self.vertical_scrollbar
        half_a_line = length / max(2 * self.size.height, 1)
        if abs(bar.position - self.top) >= half_a_line or self.top in (0, length - self.size.height):
            bar.position = self.top

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        """Follow the wheel and the scrollbar."""
        self.vertical_scrollbar.position = new_value
        self.scroll(round(new_value) - self.top)

    def render_lines(self, crop: Region) -> list[Strip]:
        """Draw the lines in view. A held key moves every line, so they are cached by content and not by position."""
        frame, width, style = self.frame(), self.size.width, self.rich_style
        chosen = self.cursor if self.active and self.current else None
        strips = []
        for y in crop.line_range:
            index, line = frame[y] if y < len(frame) else (-1, BLANK)
            key = id(line), index == chosen, width, style
            if key not in self._strips:
                # The line is kept too, so that its id stays its own.
                self._strips[key] = line, self._strip(line, index == chosen)
            strips.append(self._strips[key][1].crop(*crop.column_span))
        return strips

    def _strip(self, line: Text, under_cursor: bool) -> Strip:
        row = Text.assemble(("▌" if under_cursor else " ", ACCENT), line)
        style = self.get_component_rich_style("rows--cursor") if under_cursor else self.rich_style
        drawn = strip(row, self.size.width - 1, style).extend_cell_length(self.size.width, self.rich_style)
        for line_filter in self.get_line_filters():
            drawn = drawn.apply_filter(line_filter, self.background_colors[1])
        return drawn

    def on_resize(self) -> None:
        self.redraw()

    def on_click(self, event: events.Click) -> None:
        frame = self.frame()
        if 0 <= event.y < len(frame) and self.items[index := frame[event.y][0]].selectable:
            self.post_message(RowClicked(self, index, event.style.meta))


class RowClicked(Message):
    """An item of a list was clicked. It waits its turn behind the keys."""

    def __init__(self, rows: VirtualList, index: int, meta: dict[str, Any]) -> None:
        super().__init__()
        self.rows, self.index, self.meta = rows, index, meta
