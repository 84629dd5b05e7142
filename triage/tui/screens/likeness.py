"""More like this: a screenful of similar cases at a time, to give them a tag or a field's value."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace
from rich.text import Text

from triage.model import View
from triage.records.likeness import Alike, Suggested
from triage.text import one_line
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import ListItem, RowClicked
from triage.views.layout import GOOD, QUIET, Lines, cell, fitted, heading, paragraph
from triage.views.likeness_text import progress

CHROME = 11  # lines that are not rows, with those of the case under the cursor
MOST_ROWS = 30
OPENED_LINES = 3


class LikePage(Page):
    """`view` holds the answers so far. The cases in `first` are offered before any others, under `title`."""

    SCOPE = "More like this"
    found: Alike

    def __init__(self, view: View, first: Sequence[str] = (), title: str = "") -> None:
        super().__init__()
        self.view, self.first, self.title = view, first, title
        self.label = ""
        self.ticked: set[str] = set()
        self._expects_yes = True
        self._offered: list[str] = []

    async def load(self) -> None:
        """Others' entries change no screenful that is being answered, unless they take one of its cases away."""
        ask = partial(self.ws.more_like, self.view, self.label)
        if self._offered:
            kept = await self.read(ask, len(self._offered), self._offered)
            if kept.from_first:
                self.found = replace(self.found, cases=kept.cases)
                return
        self.found = await self.read(ask, max(3, min(MOST_ROWS, self.ui.size.height - CHROME)), self.first)
        self._offered = [case.case_id for case in self.found.cases]
        self.ticked = {case.case_id for case in self.found.cases if self._is_likely(case)}

    def _is_likely(self, case: Suggested) -> bool:
        """Until chances can be told, a screenful is expected to go as most of the last one did."""
        return self._expects_yes if case.chance is None else case.chance >= 0.5

    async def see(self, view: View) -> None:
        """Offer a new screenful, if that view gives one."""
        await self.read(self.ws.more_like, view, self.label, 0, self.first)
        self.view, self._offered = view, []
        await self.reload()
        self.rows.go(0)
        self.redraw()

    def heading(self, width: int) -> Lines:
        found = self.found
        compared = f"{self.view.runs[-1]}'s outputs" if self.view.like_outputs else "inputs"
        title = self.title if found.from_first else f"More like {self.label or 'this'}"
        question = f"Tick those that are {self.label}" if self.label else "Tick those that belong together"
        detail = f" · {compared} compared by {found.compared_by}" if found.compared_by else ""
        return [fitted(heading(title, progress(found)), width), fitted(cell(question + detail, QUIET), width), Text()]

    def items(self, width: int) -> list[ListItem]:
        rows = [
            ListItem(self._lines(case, width)[:1], value=case.case_id, opened=partial(self._lines, case, width, True))
            for case in self.found.cases
        ]
        return rows or self.advice("There are no more cases to offer. {back} leads back.", width)

    def _lines(self, case: Suggested, width: int, is_opened: bool = False) -> Lines:
        box = Text("[x] ", GOOD) if case.case_id in self.ticked else Text("[ ] ", QUIET)
        text = one_line(" ".join(case.text.split()), 1_000)
        if not is_opened:
            return [Text.assemble(box, fitted(Text(text), width - 4))]
        first, *rest = paragraph(text, width - 4)[:OPENED_LINES]
        about = cell(" · ".join(filter(None, [case.case_id, case.reference])), QUIET)
        return [Text.assemble(box, first), *(Text.assemble("    ", fitted(line, width - 4)) for line in (*rest, about))]

    def hints(self) -> list[tuple[str, str]]:
        can_switch = self.view.runs and not self.found.from_first
        own = [hint for hint in super().hints() if hint[0] != "like_outputs" or can_switch]
        return [("open", "confirm these"), *own] if self.found.cases else []

    async def clicked(self, click: RowClicked) -> None:
        self.rows.go(click.index)
        self.ticked ^= {self.selected}
        self.redraw()

    async def open_item(self) -> None:
        """Label the ticked cases, learn from all of them, and offer the next."""
        shown = [case.case_id for case in self.found.cases]
        yes = [case for case in shown if case in self.ticked]
        unlabelled = yes if self.label else [*self.view.like, *yes]
        if unlabelled:
            label = self.label or await self.ask(
                "What do they share?", await self.read(self.ws.tag_names), placeholder="a tag, or field=value"
            )
            run = self.view.runs[-1] if self.view.like_outputs else ""
            self.acknowledge(await self.write(self.ws.label, unlabelled, label, run))
            self.label = label
        self._expects_yes = 2 * len(yes) >= len(shown)
        no = (case for case in shown if case not in self.ticked)
        # The yeses are in the log from here on, so that an undo takes them back.
        await self.see(replace(self.view, like=(), unlike=(*self.view.unlike, *no)))
        self.ui.catch_up_later()


async def tick(page: LikePage) -> None:
    page.ticked ^= {page.selected}
    page.move(1)
    page.redraw()


async def tick_all(page: LikePage) -> None:
    page.ticked = set() if page.ticked else {case.case_id for case in page.found.cases}
    page.redraw()


async def switch_texts(page: LikePage) -> None:
    if not page.view.runs:
        raise page.refusal("To compare outputs, start from a queue of one run's failures.")
    await page.see(replace(page.view, like_outputs=not page.view.like_outputs))
