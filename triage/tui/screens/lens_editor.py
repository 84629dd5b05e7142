"""A lens as a form, with the ranking that it gives."""

from collections.abc import Callable
from functools import partial
from typing import Any

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult

from triage.errors import TriageError
from triage.filter_syntax import equality
from triage.model import Lens
from triage.records.decisions import Receipt
from triage.records.lenses import LensReport
from triage.text import count
from triage.tui.screens.case_views import view_of_lacking
from triage.tui.screens.page import Page, path_completions
from triage.tui.widgets.lines import Draw, ListItem, VirtualList, plain
from triage.views.analyses import mix_lines
from triage.views.boards import pair_rows, pair_titles
from triage.views.layout import QUIET, WARN, Cell, Lines, cell, grid, heading

SAMPLE = "sample"
# Each part of the form: its label, and an example.
PARTS = {
    "metric": ("Metric", "e.g. p95:{measure}, macro_f1, recall:CLASS"),
    "where": ("Only cases", "e.g. {slice}"),
    "weights": ("Weights", "e.g. {slice}:10"),
    "direction": ("Better is", "higher or lower"),
    "weight_field": ("Weights from", "a field of numbers"),
    "per_group": ("Equal groups", "each group weighs the same"),
    "costs": ("Costs", "e.g. {label}->*:20; *->{label}:2"),
    "threshold": ("Threshold", "e.g. 0.3, or {label}:0.3"),
    "mix": ("Target mix", "e.g. {slice}:70%"),
    SAMPLE: ("Mix from file", "a sample of production rows"),
    "limits": ("Limits", "e.g. p95:{measure}<=800; failures<=0 {slice}"),
    "missing_fails": ("Missing fails", "missing results count as failures"),
}
USUAL = ("metric", "where", "weights")  # the form starts with these, and those that are set
FORM_HEIGHT = 4  # at least, where the preview wants the room


class LensEditor(Page):
    SCOPE = "Lens editor"
    OPENS = "change"

    def __init__(self, lens: Lens, replacing: bool, saved: Callable[[str], None]) -> None:
        super().__init__()
        self.lens, self._replacing, self._saved = lens, replacing, saved
        self._start, self._parts = lens, PARTS
        self._is_whole = False
        self.rows.id = "form"
        self.preview = VirtualList(self._preview_items)

    def compose(self) -> ComposeResult:
        yield from (self.top, self.rows, self.preview)

    def on_resize(self) -> None:
        spare = self.size.height - len(self.preview.items) - 2
        self.rows.styles.height = min(
            len(self._shown) + (not self._is_whole), max(spare, FORM_HEIGHT if self.size.height > 16 else 1)
        )

    @property
    def _shown(self) -> list[str]:
        return [part for part in self._parts if self._is_whole or part in USUAL or self._text(part)]

    async def _show_whole(self) -> None:
        self._is_whole = True
        self.redraw()

    async def load(self) -> None:
        if not (self.lens.threshold or (await self.read(self.ws.overview)).has_probabilities):
            self._parts = {part: words for part, words in PARTS.items() if part != "threshold"}
        self._words = await self.read(self._example_words)
        self.before = await self.read(self.ws.rank, audit=False, lens=self.lens.name if self._replacing else "")
        self.report = await self.read(self.ws.preview_lens, self.lens)

    def redraw(self) -> None:
        super().redraw()
        self.preview.redraw()
        self.on_resize()

    def hints(self) -> list[tuple[str, str]]:
        hints = [hint for hint in super().hints() if hint[0] != "fill_in" or self.report.ranking.lacking]
        if len(self.preview.items) > self.preview.size.height:
            hints.append(("preview_down", "scroll"))
        return hints

    def heading(self, width: int) -> Lines:
        is_saved = self._replacing and self.lens == self._start
        return [heading(f"Lens {self.lens.name}", "" if is_saved else "not saved yet")]

    def _example(self, part: str) -> str:
        return PARTS[part][1].format_map(self._words)

    def _example_words(self) -> dict[str, str]:
        """A measure, a label and a slice of this workspace, so that the examples work as they stand."""
        overview = self.ws.overview()
        slices = (equality(field, labels[0]) for field in overview.fields if (labels := self.ws.labels(field)))
        words = {"measure": overview.measures, "label": self.ws.labels(), "slice": slices}
        return {name: next(iter(found), name.upper()) for name, found in words.items()}

    def _text(self, part: str) -> str:
        value = getattr(self.lens, part, "")
        if isinstance(value, bool):
            return "yes" if value else ""
        return "; ".join(value) if isinstance(value, tuple) else str(value)

    def items(self, width: int) -> list[ListItem]:
        rows: list[list[Cell]] = [
            [PARTS[part][0], cell(text, "bold") if text else cell(f"–  ({self._example(part)})", QUIET)]
            for part, text in zip(self._shown, map(self._text, self._shown), strict=True)
        ]
        opens = [partial(self._change, part) for part in self._shown]
        if not self._is_whole:
            rows.append(["More…", cell("costs of mistakes, a target mix, limits", QUIET)])
            opens.append(partial(self._show_whole))
        return [ListItem([line], action) for line, action in zip(grid(rows, "<<", width), opens, strict=True)]

    def _preview_items(self, width: int) -> list[ListItem]:
        after = self.report.ranking
        lacking = [
            Text(f"{count(number, 'case')} without {field}: {self.ui.keys.key('fill_in')} fills it in", WARN)
            for field, number in after.lacking.items()
        ]
        broken = [cell(f"{run.run} breaks {limit}", WARN) for run in after.runs for limit in run.disqualified]
        boards = [
            pair_titles(self.before, replace(after, lens="as edited") if self._replacing else after, width),
            *pair_rows(self.before, after, width),
        ]
        return plain([*lacking, *boards, *broken, *mix_lines(self.report, width)])

    def _with(self, part: str, text: str) -> Lens:
        if part == SAMPLE:
            path, _, fields = text.partition(" by ")
            return replace(self.lens, mix=self.ws.mix_of(path.strip(), tuple(fields.replace(",", " ").split())))
        if part == "direction" and text not in ("", "higher", "lower"):
            raise TriageError("Give higher or lower, or nothing for the metric's own direction.")
        is_list = isinstance(getattr(self.lens, part), tuple)
        return replace(self.lens, **{part: tuple(filter(None, map(str.strip, text.split(";")))) if is_list else text})

    async def _change(self, part: str) -> None:
        if isinstance(value := getattr(self.lens, part, ""), bool):
            self.report = await self.read(self.ws.preview_lens, replace(self.lens, **{part: not value}))
        else:
            kept = self.report
            try:
                label = PARTS[part][0]
                title = f"{label}, as FILE or FILE by FIELD" if part == SAMPLE else label
                text = await self.ask(title, **await self._question(part))
                kept = await self.read(self._try, part, text)
            finally:
                self.report = kept
                self.redraw()
        self.lens = self.report.lens
        self.redraw()

    def _try(self, part: str, text: str) -> LensReport:
        return self.ws.preview_lens(self._with(part, text))

    async def _question(self, part: str) -> dict[str, Any]:
        def live(text: str) -> Draw:
            report = self._try(part, text)

            def shown(width: int) -> Lines:
                # Drawn only while the question is open, so a late answer cannot undo Escape.
                self.report = report
                self.preview.redraw()
                return []

            return shown

        offers = {"direction": ["higher", "lower"], "metric": await self.read(self.ws.metric_names)}
        completes = {
            "weights": self.ws.completions,
            "where": self.ws.completions,
            "mix": self.ws.completions,
            SAMPLE: path_completions,
        }
        return {
            "options": offers.get(part, ()),
            "eager": part in offers,
            "text": self._text(part),
            "placeholder": self._example(part),
            "optional": part != SAMPLE,
            "complete": completes.get(part),
            "preview": live,
            "check": partial(self._try, part),
        }

    async def save(self, default: bool) -> None:
        reason = await self.reason(
            "Why change how runs are ranked?" if default or self._replacing else "What is this lens for?"
        )
        before = (await self.read(self.ws.lens)).name
        report = await self.write(self.ws.save_lens, self.lens, reason, replace=self._replacing, default=default)
        self._saved(before if default else self.lens.name)
        summary = f"saved the lens {self.lens.name}"
        self.acknowledge(Receipt(report.id, f"{summary} as the default" if default else summary))
        await self.ui.pages.back()

    async def go_back(self) -> None:
        choice = "throw it away"
        if self.lens != self._start:
            choice = await self.choose("This lens is not saved.", ["save it", "keep editing", "throw it away"])
        if choice == "save it":
            await self.save(default=False)
        elif choice == "throw it away":
            await super().go_back()


async def fill_in(page: LensEditor) -> None:
    if not (lacking := page.report.ranking.lacking):
        raise TriageError("Every case has the fields that this lens reads.")
    await page.review(view_of_lacking(next(iter(lacking))))


async def scroll_preview(page: LensEditor, direction: int) -> None:
    page.preview.scroll_half_page(direction)
