"""Pages that only show what they are given: a text, or a list."""

from collections.abc import Callable

from triage.tui.screens.page import Page
from triage.tui.widgets.lines import Draw, ListItem, plain
from triage.views.layout import Lines, heading


class TextPage(Page):
    """A text to scroll through. `read` runs on a thread, and again when the log changes."""

    def __init__(self, title: str, read: Callable[[], Draw]) -> None:
        super().__init__()
        self._title, self._read_text = title, read

    async def load(self) -> None:
        self._draw = await self.read(self._read_text)

    def heading(self, width: int) -> Lines:
        return [heading(self._title)]

    def items(self, width: int) -> list[ListItem]:
        return plain(self._draw(width))

    def hints(self) -> list[tuple[str, str]]:
        return [("down", "scroll")] if len(self.rows.items) > self.rows.size.height else []


class ListPage(Page):
    """A list whose rows open their cases."""

    OPENS = "cases"

    def __init__(self, title: Lines, items: Callable[[int], list[ListItem]]) -> None:
        super().__init__()
        self._title, self._make = title, items

    def heading(self, width: int) -> Lines:
        return self._title

    def items(self, width: int) -> list[ListItem]:
        return self._make(width)
