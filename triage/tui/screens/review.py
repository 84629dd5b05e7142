"""Stepping through a queue: the list, the case, and the ways to read it."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from triage.errors import TriageError
from triage.model import View
from triage.text import one_line
from triage.tui import images
from triage.tui.screens.lasting import Lasting
from triage.tui.screens.narrowing import Narrowing
from triage.tui.screens.verdicts import Verdicts
from triage.tui.widgets.bars import split_line
from triage.tui.widgets.lines import Clicked, Item, Note, Rows, Virtual, plain
from triage.views.answers import answers_of
from triage.views.case import case_gist, case_lines, case_text
from triage.views.layout import ACCENT, QUIET, WARN, Lines, fitted, paragraph
from triage.views.names import short_names
from triage.views.queues import case_row
from triage.workspace.review.organising import Place
from triage.workspace.review.picks import QUEUES

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

CHROME = 6  # lines above and below the case
WIDE = 120  # columns from which the queue stands beside the case


def first_page(ui: "TriageApp") -> "ReviewPage":
    return ReviewPage(ui, None, "", "rankings")


async def open_queue(ui: "TriageApp", view: View, case_id: str) -> None:
    """The Review tab holds one queue. The new one takes over the old one's modes."""
    old = list(ui.stacks["review"])
    previous = old[0] if old and isinstance(old[0], ReviewPage) else None
    page = ReviewPage(ui, view, case_id, previous.origin if previous and ui.tab == "review" else ui.tab)
    if previous:
        page.look, page.proposing, page.last = replace(previous.look, whole=False), previous.proposing, previous.last
    await ui.go("review", page)
    for stale in old:
        ui.stacks["review"].remove(stale)
        await stale.remove()


class ReviewPage(Verdicts, Lasting, Narrowing):
    SCOPE = "Review"

    def __init__(self, ui: "TriageApp", view: View | None, case_id: str, origin: str) -> None:
        super().__init__(ui, view, case_id)
        self.origin = origin
        self.rows.id = "queue"
        self.text = Rows(self._case_items)
        self.gist = Note(self._gist, "gist")
        self.pane = Vertical(self.text, self.gist)
        self._raw = self._image_files = False
        self._image = ""

    def compose(self) -> ComposeResult:
        yield self.top
        yield Horizontal(self.rows, self.pane)

    def on_resize(self) -> None:
        self.rows.display = self.ui.size.width >= WIDE and not self.look.whole and bool(self.size_of_queue)
        self.gist.show()

    def moved(self) -> None:
        self.look, self.text.top = replace(self.look, focus=None), 0
        self.furthest = max(self.furthest, self.rows.cursor)
        self.pager.look_at(self.rows.cursor)
        self._redraw_case()

    def redraw(self) -> None:
        super().redraw()
        self._redraw_case()
        self.on_resize()

    def _redraw_case(self) -> None:
        if case := self.pager.get(self.rows.cursor):
            self.ui.place = Place(self.view, case.case_id)
        self.top.show()
        self.text.redraw()
        self.gist.show()
        if images.AVAILABLE:
            self.ui.jobs.later((self, "image"), self._show_image)

    def heading(self, width: int) -> Lines:
        view, queue = self.view, self.queue
        if queue is None:
            return [Text()]
        right = [f"{self.rows.cursor + 1:,} of {len(queue):,}"] * bool(len(queue))
        if view.queue == "suspects":  # its long tail comes and goes as it learns
            right = [f"case {self.rows.cursor + 1:,}"] * bool(len(queue))
        right += [f"{done:,} done"] if (done := queue.reviewed + len(self.decided)) else []
        if queue.gap is not None and not self.look.blind:
            right.append(
                f"gap {queue.basis.signed(queue.gap)}" + f" → {queue.basis.signed(self.gap)}" * (self.gap != queue.gap)
            )
        status = Text.assemble((f"{len(self.marks):,} marked · " * bool(self.marks), ACCENT), " · ".join(right))
        crumbs = Text.assemble(("Review › ", QUIET), self._runs_crumb(width - status.cell_len), (view.queue, "bold"))
        modes = [
            name
            for name, on in {
                "blind": self.look.blind,
                "proposing": self.proposing,
                "zoomed": self.look.whole,
                "raw": self._raw,
            }.items()
            if on
        ]
        basis = Text.assemble(
            (" · ".join([*modes, ""]), WARN),
            (one_line(self.remark + f" · sorted by {view.sort}" * bool(view.sort), 400), QUIET),
        )
        rule = Text.assemble(basis, (" " + "─" * (width - basis.cell_len - 1), QUIET))
        return [split_line(crumbs, status, width), fitted(rule if basis.cell_len < width else basis, width)]

    def _runs_crumb(self, width: int) -> str:
        runs = self.view.runs
        room = (width - len(self.view.queue) - 10) // max(len(runs), 1) - 4
        if (
            self.look.blind
            or not runs
            or room < min(10, max(map(len, runs)))
            or not (case := self.pager.get(self.rows.cursor))
        ):
            return ""
        names = short_names([result.run for result in case.results], room)
        return " vs ".join(names.get(run, run) for run in runs) + " › "

    def items(self, width: int) -> Virtual:
        def item(index: int) -> Item:
            case = self.pager.get(index)
            return Item([case_row(case, width, case.case_id in self.marks) if case else Text(" …", QUIET)], value=index)

        return Virtual(self.size_of_queue, item)

    def _case_items(self, width: int) -> list[Item]:
        if not self.size_of_queue:
            return self.advice(self._nothing_here(), width)
        if not (case := self.pager.get(self.rows.cursor)):
            return plain([Text("…", QUIET)])
        if self._raw:
            record = msgspec.json.format(msgspec.json.encode(case)).decode()
            return plain(paragraph(replace(self.look, whole=True).read(record), width))
        return plain(
            case_lines(case, width, replace(self.look, focus=self.focus_in(case), height=self.ui.size.height - CHROME))
        )

    def _gist(self, width: int) -> Lines:
        """Where the case does not fit, what a verdict rests on stays in view."""
        case = self.pager.get(self.rows.cursor)
        fits = len(self.text.items) <= self.size.height - self.top.size.height
        return [] if fits or not case or self._raw else [case_gist(case, width, self.look)]

    def _nothing_here(self) -> str:
        if self.queue is None:
            return "\nThere is nothing to review yet. Import results from Rankings ({rankings})."
        if self.queue.reviewed:
            why = "Every case here has a verdict; {show_reviewed} shows them."
        else:
            why = f"This queue ({QUEUES[self.view.queue][1]}) is empty."
        return "\n" + why + " {filter} changes the filter." * bool(self.view.where) + "\n\n{queue} opens another queue."

    async def _show_image(self) -> None:
        case = self.pager.get(self.rows.cursor)
        source = images.image_of(case) if case else ""
        if source == self._image:
            return
        self._image = source
        image = source and await self.read(
            images.load_image, source, self.ws.path.parent if self._image_files else None
        )
        await self.pane.remove_children("#image")
        if image:
            images.load_library(self.ui)
            await self.pane.mount(images.image_widget(image), before=self.text)
        elif source and not self._image_files:
            self.ui.say(f"{self.ui.keys.key('image_files')} shows image files from the project's folder.")

    def hints(self) -> list[tuple[str, str]]:
        """Only what applies to the case on show."""
        if not (case := self.pager.get(self.rows.cursor)):
            return [("queue", "queues"), ("filter", "filter")]
        stale = any(result.state == "stale" for result in case.results)
        special = {
            "accept_likely": case.suggestion,
            "reveal": case.sealed,
            "promote": case.role == "holdout" or case.sealed_members,
            "passes": stale,
            "fails": stale,
        }
        special |= {"link": case.partner, "restore": "quarantined" in case.status, "issue": True, "filter": True}
        overflows = len(self.text.items) > self.text.size.height > 0
        own = [(action, words) for action, words in super().hints() if special.get(action, not case.sealed)]
        own = [
            (
                action,
                f"take {one_line(case.suggestion, self.ui.size.width // 6)}" if action == "accept_likely" else words,
            )
            for action, words in own
        ]
        own.sort(key=lambda hint: hint[0] not in special or hint[0] in ("issue", "filter"))
        return [("down", "next"), *[("scroll_down", "scroll")] * overflows, *own, ("queue", "queues")]

    async def clicked(self, click: Clicked) -> None:
        self.rows.go(click.index)

    async def do_open(self) -> None:
        await self.do_zoom()

    async def do_back(self) -> None:
        if self.marks or self.look.whole or self._raw:
            self.marks, self._raw = {}, False
            self._relook(whole=False)
        else:
            await self.ui.go(self.origin)

    def _relook(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.redraw()

    async def do_zoom(self) -> None:
        self._relook(whole=not self.look.whole)

    async def do_blind(self) -> None:
        self._raw = False
        self._relook(blind=not self.look.blind, focus=None)

    async def do_differences(self) -> None:
        self._relook(differences=not self.look.differences)
        between = "marked between the answer in focus and the first"
        self.ui.say(f"Differences are {between if self.look.differences else 'not marked'}.")

    async def do_raw(self) -> None:
        if self.look.blind:
            raise self.refusal("The raw record names the runs. {blind} leaves blind mode.")
        self._raw, self.text.top = not self._raw, 0
        self.redraw()

    async def _shift_focus(self, step: int) -> None:
        case = await self.case()
        self._relook(focus=(self.focus_in(case) + step) % max(len(answers_of(case, self.look)), 1))
        pointed = (
            index
            for index, item in enumerate(self._case_items(self.text.size.width - 3))
            if item.lines[0].plain.lstrip().startswith("▸")
        )
        if not self.text.top <= (line := next(pointed, self.text.top)) < self.text.top + self.text.size.height - 3:
            self.text.scroll(line - self.text.top)

    async def do_next_answer(self) -> None:
        await self._shift_focus(1)

    async def do_previous_answer(self) -> None:
        await self._shift_focus(-1)

    async def do_scroll_down(self) -> None:
        self.text.scroll(self.text.size.height // 2)

    async def do_scroll_up(self) -> None:
        self.text.scroll(-(self.text.size.height // 2))

    async def do_copy(self) -> None:
        self.ui.copy_to_clipboard(case_text(await self.case(), self.look))
        self.ui.say("Copied the case.")

    async def do_editor(self) -> None:
        self.ui.edit(case_text(await self.case(), self.look))

    async def do_image_files(self) -> None:
        if not images.AVAILABLE:
            raise TriageError("Showing images takes the `images` extra: pip install '.[images]' in the checkout.")
        self._image_files, self._image = True, ""
        self.redraw()
