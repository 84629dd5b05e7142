"""The Review tab: a queue of cases, and the case under the cursor."""

from dataclasses import replace
from typing import Any

import msgspec
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical

from triage.model import Decision, View
from triage.records.cases import Case
from triage.records.decisions import Receipt
from triage.records.review import ReviewPlace
from triage.text import one_line
from triage.tui import images
from triage.tui.screens.page import Page
from triage.tui.screens.queue_cursor import QueueCursor
from triage.tui.screens.transcript import TranscriptPage
from triage.tui.widgets.bars import split_line
from triage.tui.widgets.lines import ListItem, RowClicked, TextBlock, VirtualItems, VirtualList, plain
from triage.views import audit_text
from triage.views.answers import FOCUS_POINTER, Answer, Look, answers_of
from triage.views.audit import scores_line
from triage.views.case import case_gist, case_lines
from triage.views.grading import GRADING_QUEUES, grading_progress, is_asked_about, with_current_reason
from triage.views.layout import ACCENT, QUIET, WARN, Lines, fitted, paragraph
from triage.views.names import short_names
from triage.views.queues import case_row, case_sign, queue_title, sign_strip
from triage.views.transcripts import has_transcript
from triage.workspace import Queue

ALL_GRADED = "All are graded. {tags} lists the failures by tag, and {notes} your notes."
CHROME = 6  # lines above and below the case
WIDE = 120  # columns from which the queue stands beside the case
STRIP = 17  # cases whose signs stand in for the queue on a narrower screen
LONGEST = 60_000  # characters that zoom shows; more would be slow to wrap, and the editor has them


class ReviewPage(Page):
    """Without a view, it resumes where the user left off. Escape leads to the tab `origin`."""

    SCOPE = "Review"

    def __init__(self, view: View | None = None, case_id: str = "", origin: str = "rankings") -> None:
        super().__init__()
        self._first_view, self._first_case, self.origin = view, case_id, origin
        self.cursor = QueueCursor(self.ui, self.rows, self._queue_opened, self.redraw)
        self.look = Look(longest=LONGEST)
        self._followed: tuple[str, ...] | None = None  # the log's version; unlike `log_version`, only if it loaded
        self.raw = False
        self.is_audit = False  # and so blind for as long as that queue is open
        self.image_files = False  # whether images may be read from the project's folder
        self.image_source = ""  # of the image on show
        self.proposing = False
        self.last_decision: tuple[list[Decision], str] | None = None  # with its reason, to be repeated
        self.last_reasons: dict[str, str] = {}  # for each action, to be offered first next time
        self.last_search = ""  # which the next one replaces

        self.rows.id = "queue"
        self.text = VirtualList(self._case_items)
        self.gist = TextBlock(self._gist, "gist")
        self.pane = Vertical(self.text, self.gist)

    def take_over_from(self, previous: "ReviewPage") -> None:
        """Keep the modes of the queue that this one replaces."""
        self.look = replace(previous.look, whole=False, blind=previous.look.blind and not previous.is_audit)
        self.proposing, self.last_decision = previous.proposing, previous.last_decision
        if self.origin == "review":
            self.origin = previous.origin

    @property
    def is_blind(self) -> bool:
        return self.look.blind

    async def load(self) -> None:
        version = await self.read(self.ws.version)
        if self.cursor.queue is not None:
            if self._followed != version:  # a page of long transcripts is slow to read
                await self.cursor.update()
        elif self._first_view:
            await self.cursor.open(self._first_view, self._first_case)
        elif not await self.read(self.ws.is_empty):
            place = await self.read(self.ws.resume)
            await self.cursor.open(place.view, place.case_id)
        self._followed = version

    def _queue_opened(self, queue: Queue) -> None:
        was_audit, self.is_audit = self.is_audit, queue.view.queue == "audit"
        blind = self.is_audit or (self.look.blind and not was_audit)
        self.look = replace(self.look, context=queue.context, apart=queue.view.runs, view=queue.view, blind=blind)
        self.raw &= not blind

    def on_unmount(self) -> None:
        self.cursor.close()  # a widget is freed late

    def _asked_about(self, case: Case) -> dict[int, Answer]:
        """The answers that the queue is about, by their index. Blind, that would tell the runs apart."""
        view = self.cursor.view
        if self.look.blind and view.queue != "stale":
            view = View(view.queue if view.queue in GRADING_QUEUES else "all")
        answers = enumerate(answers_of(case, self.look))
        return {index: one for index, one in answers if any(is_asked_about(result, view) for result in one.results)}

    def focus_in(self, case: Case) -> int:
        """The index of the answer in focus: the one chosen, or else the first that waits for a grade."""
        if self.look.focus is not None:
            return min(self.look.focus, len(answers_of(case, self.look)) - 1)
        asked = self._asked_about(case)

        def urgency(index: int) -> tuple[bool, bool]:
            result = asked[index].first
            return result.state == "stale", result.review.grade is None and self.cursor.view.queue != "graded"

        return max(asked, key=urgency, default=0)

    def next_to_grade(self, case: Case) -> Answer | None:
        """The answer to turn to once the one in focus is graded, if the case has any left."""
        asked, focus = self._asked_about(case), self.focus_in(case)
        later = [answer for index, answer in asked.items() if index > focus]
        if self.cursor.view.queue in ("second-opinion", "grade-disagreements"):
            return next(iter(later), None)
        earlier = [answer for index, answer in asked.items() if index < focus]
        return next((answer for answer in later + earlier if answer.first.review.grade is None), None)

    def focus_on(self, answer: int) -> None:
        """Point at an answer, and scroll it into view."""
        self.change_look(focus=answer)
        text = self.text
        for index in range(len(text.items)):
            if any(span.style is FOCUS_POINTER for span in text.items[index].lines[0].spans):
                if not text.top <= index < text.top + text.size.height - 3:
                    text.scroll(index - text.top)
                break

    def compose(self) -> ComposeResult:
        yield self.top
        yield Horizontal(self.rows, self.pane)

    def on_resize(self) -> None:
        self.rows.display = self.ui.size.width >= WIDE and not self.look.whole and bool(self.cursor.size)
        self.gist.show()

    def moved(self) -> None:
        self.look, self.text.top = replace(self.look, focus=None), 0
        self.cursor.moved()
        self._redraw_case()

    def redraw(self) -> None:
        super().redraw()
        self._redraw_case()
        self.on_resize()

    def _redraw_case(self) -> None:
        if case := self.cursor.loaded_case:
            self.ui.place = ReviewPlace(self.cursor.view, case.case_id)
        self.top.show()
        self.text.redraw()
        self.gist.show()
        if images.AVAILABLE and self.is_mounted and (self.image_source or (case and images.image_of(case))):
            self.ui.jobs.later((self, "image"), self._show_image)

    def heading(self, width: int) -> Lines:
        if (queue := self.cursor.queue) is None:
            return [Text()]
        progress = self._progress(queue)
        runs = self._run_names(width - progress.cell_len)
        title = queue_title(queue.view.queue, runs)
        path = " vs ".join(runs) + " › " if runs and not title else ""
        crumbs = Text.assemble(("Review › ", QUIET), path, (title or queue.view.queue, "bold"))
        estimate = [scores_line(self.cursor.audit, width) if self.cursor.audit else Text()] if self.is_audit else []
        return [split_line(crumbs, progress, width), *estimate, self._rule(width)]

    def _progress(self, queue: Queue) -> Text:
        cursor, parts = self.cursor, []
        if self.is_audit:
            return Text(audit_text.progress(cursor.audit) if cursor.audit else "")
        if len(queue):
            place = f"{self.rows.cursor + 1:,}"
            # The long tail of the suspects comes and goes as the queue learns. Grading has a count of its own.
            parts.append(
                f"case {place}" if queue.view.queue in ("suspects", "ungraded") else f"{place} of {len(queue):,}"
            )
        graded = grading_progress(cursor.grading, queue.view) if cursor.grading else Text()
        if (done := queue.reviewed + len(cursor.decided)) and queue.view.queue not in ("ungraded", "graded"):
            parts.append(f"{done:,} done")
        if queue.gap is not None and not self.look.blind:
            gaps = [queue.gap] if cursor.gap == queue.gap else [queue.gap, cursor.gap]
            parts.append("gap " + " → ".join(map(queue.context.signed, gaps)))
        marked = f"{len(cursor.marks):,} marked · " if cursor.marks else ""
        return Text.assemble((marked, ACCENT), Text(" · ").join([*map(Text, parts), *filter(None, [graded])]))

    def _rule(self, width: int) -> Text:
        """The line under the heading: the modes that are on, and what the numbers rest on."""
        modes = {"blind": self.look.blind, "proposing": self.proposing, "zoomed": self.look.whole, "raw": self.raw}
        remark = audit_text.state_in_brief(self.cursor.audit) if self.cursor.audit else self.cursor.remark
        if self.cursor.view.sort:
            remark += f" · sorted by {self.cursor.view.sort}"
        rule = Text.assemble(
            *((f"{name} · ", WARN) for name, on in modes.items() if on), (one_line(remark, 400), QUIET)
        )
        strip = self._strip(min(STRIP, width - rule.cell_len - 4))
        gap = " " if strip else ""
        room = width - strip.cell_len - len(gap)
        if rule.cell_len < room:
            rule.append(" " + "─" * (room - rule.cell_len - 1), QUIET)
        return Text.assemble(fitted(rule, room), gap, strip)

    def _strip(self, length: int) -> Text:
        """The signs of the cases round this one, while the screen is too narrow for the queue."""
        cursor, here = self.cursor, self.rows.cursor
        if self.ui.size.width >= WIDE or not cursor.size:
            return Text()
        length = max(length, STRIP // 2)
        start = max(0, min(here - length * 2 // 3, cursor.size - length))
        cases = map(cursor.pager.get, range(start, min(start + length, cursor.size)))
        signs = [case_sign(case, cursor.view, case.case_id in cursor.marks) if case else None for case in cases]
        return sign_strip(signs, here - start)

    def _run_names(self, width: int) -> list[str]:
        """The queue's runs, shortened to fit the heading; or none, if they cannot be named."""
        view, case = self.cursor.view, self.cursor.loaded_case
        if self.look.blind or not view.runs or not case:
            return []
        words = queue_title(view.queue, [""] * len(view.runs)) or view.queue + " vs " * len(view.runs)
        room = (width - len(words) - 11) // len(view.runs)
        if room < min(10, max(map(len, view.runs))):
            return []
        names = short_names([result.run for result in case.results], room)
        return [names.get(run, run) for run in view.runs]

    def items(self, width: int) -> VirtualItems:
        def item(index: int) -> ListItem:
            case = self.cursor.pager.get(index)
            return ListItem(
                [
                    case_row(case, self.cursor.view, width, case.case_id in self.cursor.marks, self.look.blind)
                    if case
                    else Text(" …", QUIET)
                ],
                value=index,
            )

        return VirtualItems(self.cursor.size, item)

    def _case_items(self, width: int) -> list[ListItem]:
        if not self.cursor.size:
            return self.advice(self._nothing_here(), width)
        if not (case := self.cursor.loaded_case):
            return plain([Text("…", QUIET)])
        if self.raw:
            record = msgspec.json.format(msgspec.json.encode(case)).decode()
            return plain(paragraph(replace(self.look, whole=True).read(record), width))
        case = with_current_reason(case, self.cursor.view)
        return plain(
            case_lines(case, width, replace(self.look, focus=self.focus_in(case), height=self.ui.size.height - CHROME))
        )

    def _gist(self, width: int) -> Lines:
        """One line with the reference and the answers, for a case that does not fit on the screen."""
        case = self.cursor.loaded_case
        fits = len(self.text.items) <= self.size.height - self.top.size.height
        return [] if fits or not case or self.raw else [case_gist(case, width, self.look)]

    def _nothing_here(self) -> str:
        if self.cursor.queue is None:
            return "\nThere is nothing to review yet. Import results from Rankings ({rankings})."
        if self.cursor.view.queue in ("ungraded", "audit") and self.cursor.queue.reviewed:
            why = ALL_GRADED + " {show_reviewed} shows them here."
        elif self.cursor.queue.reviewed:
            why = "Every case here has a verdict; {show_reviewed} shows them."
        else:
            why = f"This queue ({self.cursor.queue.description}) is empty."
        if self.cursor.view.where:
            why += " {filter} changes the filter."
        return "\n" + why + "\n\n{queue} opens another queue."

    async def _show_image(self) -> None:
        case = self.cursor.loaded_case
        source = images.image_of(case) if case else ""
        if source == self.image_source:
            return
        self.image_source = source
        image = source and await self.read(images.load_image, source, self.ws.path.parent if self.image_files else None)
        await self.pane.remove_children("#image")
        if not self.pane.is_attached:  # another queue has taken its place
            return
        if image:
            images.load_library(self.ui)
            await self.pane.mount(images.image_widget(image), before=self.text)
        elif source and not self.image_files:
            self.ui.say(f"{self.ui.keys.key('image_files')} shows image files from the project's folder.")

    def hints(self) -> list[tuple[str, str]]:
        """Only what applies to the case on show."""
        if not (case := self.cursor.loaded_case):
            return [("queue", "queues"), ("filter", "filter")]
        asked = [answer.first for answer in self._asked_about(case).values()]
        is_stale = any(result.state == "stale" for result in case.results)
        # Without a reference, the output is all that there is to judge.
        is_for_grading = self.cursor.view.queue in GRADING_QUEUES or (not case.references and bool(asked))
        grades = not case.sealed and (is_stale or is_for_grading)
        # These apply to few cases, and come first where they do.
        occasional = {
            "accept_likely": case.suggestion,
            "reveal": case.sealed,
            "promote": case.role == "holdout" or case.sealed_members,
            "passes": grades,
            "fails": grades,
            "link": case.partner,
            "restore": "quarantined" in case.status,
        }
        words = dict(super().hints())
        words["accept_likely"] = f"take {one_line(case.suggestion, self.ui.size.width // 6)}"
        first = [action for action in words if occasional.get(action)]
        usual = [action for action in words if action not in occasional]
        if is_for_grading:
            usual = ["note", "tag", *(action for action in usual if action not in ("note", "tag", "correct"))]
        if case.sealed:
            usual = [action for action in usual if action in ("issue", "filter")]
        moves = [("down", "next"), *([("open", "transcript")] if has_transcript(case) else [])]
        if len(self.text.items) > self.text.size.height > 0:
            moves.append(("scroll_down", "scroll"))
        if grades and len(asked) > 1:
            moves.append(("next_answer", "answer"))
        urgent, others = ([(action, words[action]) for action in some] for some in (first, usual))
        return [*(urgent + moves if grades else moves + urgent), *others, ("queue", "queues")]

    async def clicked(self, click: RowClicked) -> None:
        self.rows.go(click.index)

    async def open_item(self) -> None:
        case = await self.cursor.case() if self.cursor.size else None
        if case and has_transcript(case):
            run = answers_of(case, self.look)[self.focus_in(case)].first.run
            await self.push(TranscriptPage(case, self.cursor.view, self.look, run))
        else:
            self.change_look(whole=not self.look.whole)

    async def go_back(self) -> None:
        if self.cursor.marks or self.look.whole or self.raw:
            self.cursor.marks, self.raw = {}, False
            self.change_look(whole=False)
        else:
            await self.ui.pages.go(self.origin)

    async def undone(self, receipt: Receipt) -> None:
        """Go back to the case, to decide again."""
        cases = await self.read(self.ws.cases_of, receipt.id)
        self.cursor.decided.difference_update(cases)
        if not cases or self.cursor.queue is None:
            return
        if await self.cursor.go_to(cases[0]):
            await self.cursor.reread_page()
        else:
            await self.cursor.open(self.cursor.view, cases[0])

    def change_look(self, **changes: Any) -> None:
        self.look = replace(self.look, **changes)
        self.redraw()
