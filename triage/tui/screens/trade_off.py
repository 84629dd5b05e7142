"""The trade-off between misses and false alarms, with a cursor on the threshold that can become a lens."""

from collections.abc import Callable

from rich.text import Text

from triage.records.scores import Scope
from triage.records.trade_offs import Figure
from triage.tui.screens.lens_editor import LensEditor
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import ListItem
from triage.views.layout import Lines
from triage.views.trade_offs import FRAME, plot_lines, point_rows, title_line, turn_lines

PLOT_HEIGHTS = 3, 23  # the least and the most
ROWS_IN_VIEW = 6


class TradeOffPage(Page):
    SCOPE = "Trade-off"
    OPENS = "make a lens"

    def __init__(self, scope: Scope, saved: Callable[[str], None]) -> None:
        super().__init__()
        self.scope, self._saved, self.positive = scope, saved, ""
        self.figure: Figure = "f1"
        self.threshold: float | None = None

    async def load(self) -> None:
        self.found = await self.read(self.ws.trade_off, self.positive, **self.scope)
        self.threshold = self.threshold or self.found.start

    @property
    def place(self) -> int:
        return self.found.thresholds.index(self.threshold or self.found.start)

    def moved(self) -> None:
        self.top.show()

    def on_resize(self) -> None:
        self.top.show()

    def hints(self) -> list[tuple[str, str]]:
        words = {"trade_figure": "by cost" if self.figure == "f1" else "by F1"}
        hints = [(action, words.get(action, hint)) for action, hint in super().hints()]
        return [hint for hint in hints if hint[0] != "trade_class" or len(self.found.classes) > 1]

    def heading(self, width: int) -> Lines:
        found, figure, place = self.found, self.figure, self.place
        header = point_rows(found, figure, place, width - self.rows.MARGIN)[0]
        below = [*turn_lines(found, figure, width), Text(), header]
        spare = self.size.height - 1 - FRAME - len(below) - min(len(found.runs), ROWS_IN_VIEW)
        height = max(PLOT_HEIGHTS[0], min(spare, PLOT_HEIGHTS[1]))
        focus = min(self.rows.cursor, len(found.runs) - 1)
        return [
            title_line(found, figure, place, width),
            *plot_lines(found, figure, place, focus, width, height),
            *below,
        ]

    def items(self, width: int) -> list[ListItem]:
        return [
            ListItem([line], self._make_lens) for line in point_rows(self.found, self.figure, self.place, width)[1:]
        ]

    async def _make_lens(self) -> None:
        threshold = self.found.thresholds[self.place]
        name = await self.ask("Name of the new lens", text=f"at-{threshold:g}")
        await self.push(LensEditor(self.found.lens_at(name, threshold, self.figure), False, self._saved))


async def move_threshold(page: TradeOffPage, steps: int) -> None:
    thresholds = page.found.thresholds
    page.threshold = thresholds[max(0, min(page.place + steps, len(thresholds) - 1))]
    page.redraw()


async def go_to_best(page: TradeOffPage) -> None:
    """Move to the selected run's highest F1 or saving; among equals, to the nearest."""
    run, here = page.found.runs[min(page.rows.cursor, len(page.found.runs) - 1)], page.place
    figures = [point.f1 if page.figure == "f1" else point.saved for point in run.points]
    best = max(range(len(figures)), key=lambda place: (figures[place], -abs(place - here)))
    await move_threshold(page, best - here)
    page.ui.say("It was picked on these cases, so expect a little less on new ones.")


async def switch_figure(page: TradeOffPage) -> None:
    page.figure = "cost" if page.figure == "f1" else "f1"
    page.redraw()


async def choose_class(page: TradeOffPage) -> None:
    positive = await page.choose("Class to flag", page.found.classes, page.found.positive)
    page.found, page.positive = await page.read(page.ws.trade_off, positive, **page.scope), positive
    page.redraw()
