"""The Textual app: it takes keys in order, follows the log, and shows messages and failures."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from typing import Any, ClassVar

from rich.console import Console
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult, SuspendNotSupported
from textual.message import Message

from triage.errors import CancelledError, TriageError, explained
from triage.model import View
from triage.records.overview import Overview
from triage.records.review import ReviewPlace
from triage.text import count, one_line
from triage.tui import settings
from triage.tui.actions import MOVEMENTS, SCOPES
from triage.tui.crashes import reraise
from triage.tui.folder_watch import WATCH_SECONDS, FolderWatch
from triage.tui.jobs import Jobs
from triage.tui.key_queue import PULSE_SECONDS, KeyQueue
from triage.tui.keymap import EVERYWHERE, Keymap
from triage.tui.navigation import TABS, Navigator
from triage.tui.relevance import applies
from triage.tui.screens.just_failed import JustFailed
from triage.tui.screens.next_step import next_step
from triage.tui.screens.page import Page
from triage.tui.screens.rankings import RankingsPage
from triage.tui.widgets.bars import Hint, busy_line, footer, header, split_line
from triage.tui.widgets.lines import ActionClicked, RowClicked, TextBlock, clickable
from triage.tui.widgets.prompt import Prompt, Question, Withdrawn
from triage.views.layout import ACCENT, BAD, QUIET, Lines, fitted, paragraph
from triage.workspace import Workspace

POLL_SECONDS = 0.5
PATIENCE_SECONDS = 0.3  # before work is announced
PASTE_IGNORED = "That came faster than anyone types, so it was taken for a paste and ignored."


class PageOutdated(Message):
    """The page on show can no longer load. It gives way in its turn, between keys."""


class TriageApp(App[None], inherit_bindings=False):
    """One worker takes keys from a queue and finishes each before the next, so typing ahead is always safe."""

    CSS_PATH = "triage.tcss"
    TITLE = "triage"
    AUTO_FOCUS: ClassVar[str | None] = None
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, workspace: Workspace, notes: Sequence[str] = (), folders: FolderWatch | None = None) -> None:
        own = settings.read_settings()
        self.keys = Keymap(SCOPES, own.get("keys", {}))
        super().__init__()
        # Textual's report of a crash shows local variables, which can hold sealed text. `run` prints ours.
        self.error_console = Console(quiet=True)
        self.crash: BaseException | None = None
        self.ws = workspace
        self.folders = folders or FolderWatch()
        self.jobs = Jobs(self, workspace, self.fail)
        self.key_queue = KeyQueue()
        self.overview: Overview | None = None
        self.place: ReviewPlace | None = None  # in the review, until it is saved
        self.progress = ""  # of the work in hand, set from any thread
        self.question: Question | None = None  # that is open
        self._busy_since: float | None = None
        self._overview_version: tuple[str, ...] | None = None
        self._catching_up = asyncio.Lock()
        self.turn = 0  # counts the keys and clicks
        self.just_failed: JustFailed | None = None
        self.notes = list(notes)  # on the latest import
        self._message, self._shows_notes = Text(), True

        self._header = TextBlock(self._header_lines, "header")
        self.pages = Navigator(self._header.show)
        self._status = TextBlock(self._status_lines, "status")
        self._prompt: Prompt | None = None
        self.footer = TextBlock(self._footer_lines, "footer")

        self.ansi_theme_dark, self.ansi_theme_light = settings.DARK_PALETTE, settings.LIGHT_PALETTE
        for theme in (settings.DARK, settings.LIGHT):
            self.register_theme(theme)
        self.theme = own.get("theme", "dark")

    def compose(self) -> ComposeResult:
        yield from (self._header, self.pages, self._status, self.footer)

    def on_mount(self) -> None:
        self.ws.warn = self._warn
        self.run_worker(self._take_keys(), description="keys")
        self.set_interval(POLL_SECONDS, self._poll)
        self.set_interval(PULSE_SECONDS, self._pulse)
        if self.folders.folders:
            self.set_interval(WATCH_SECONDS, lambda: self.jobs.later("folders", self.look_for_logs))

    def on_unmount(self) -> None:
        if self.place:
            self.ws.remember_place(self.place)

    def _poll(self) -> None:
        self.catch_up_later()
        if self.place:
            self.jobs.later("place", partial(self.jobs.write, self.ws.remember_place, self.place))
            self.place = None

    def _pulse(self) -> None:
        self.key_queue.pulse()
        if self._busy_since:  # turn the spinner
            (self.footer if self.question else self._status).show()

    @property
    def page(self) -> Page:
        return self.pages.page

    # Keys

    async def on_event(self, event: events.Event) -> None:
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded:
            await super().on_event(event)
        elif isinstance(event, events.Key) and event.key in ("escape", "ctrl+c") and self._can_interrupt():
            self.jobs.cancel()
        else:
            self.key_queue.put(event)

    def _can_interrupt(self) -> bool:
        """Escape stops only work that has been announced. Sooner, it is a key typed ahead."""
        return self._seconds_busy() > PATIENCE_SECONDS and self.key_queue.is_empty and self.jobs.can_cancel

    def on_action_clicked(self, click: ActionClicked) -> None:
        self.key_queue.put(click)

    def on_row_clicked(self, click: RowClicked) -> None:
        self.key_queue.put(click)

    async def _take_keys(self) -> None:
        self.jobs.key_task = asyncio.current_task()
        self._busy_since = monotonic()
        await self._showing_failure(self._open_first_page())
        self.catch_up_later()
        while True:
            event = await self._next_event()
            if not self.crash:  # keys that were typed ahead must not act
                await self._showing_failure(self._handle(event))

    async def _open_first_page(self) -> None:
        async with self._catching_up:
            page = await self.pages.start()
            await page.reload()
            page.redraw()
            if isinstance(page, RankingsPage) and page.waits_for_grades:
                await self.pages.open_queue(View("ungraded"))

    async def _next_event(self) -> Message:
        self._busy_since = None
        if self.key_queue.is_empty:
            self.show_hints()
        event = await self.key_queue.get()
        self._busy_since = monotonic()
        return event

    async def _handle(self, event: Message) -> None:
        if isinstance(event, PageOutdated):
            await self.pages.go(self.pages.tab)
            return
        self._message, self._shows_notes, self.progress = Text(), False, ""
        self.turn += 1
        if isinstance(event, RowClicked):
            await self.page.clicked(event)
        elif isinstance(event, ActionClicked):
            for action in self.keys.actions(self.page.SCOPE, EVERYWHERE):
                if action.id == event.action:
                    await action.run(self.page)
        elif isinstance(event, events.Paste):
            self.say("There is nowhere to paste text here.")
        elif isinstance(event, events.Key):
            await self._handle_key(event)

    async def _handle_key(self, event: events.Key) -> None:
        key = event.character if event.is_printable and event.character and event.key != "space" else event.key
        action = self.keys.find(key, self.page.SCOPE, EVERYWHERE)
        if await self.key_queue.was_pasted(wait=action is not None and action.id not in MOVEMENTS):
            self.say(PASTE_IGNORED)
        elif action:
            await action.run(self.page)
        else:
            self.say(self.keys.unbound_message(key))

    async def settled(self) -> None:
        """Wait until every key is dealt with and nothing is loading."""
        while not (self.key_queue.waiting.is_set() and self.jobs.idle):
            await self.key_queue.waiting.wait()
            await self.jobs.finished()

    async def drawn(self) -> None:
        """Wait until what has changed so far is on screen."""
        done = asyncio.Event()
        if self.call_after_refresh(done.set):
            await done.wait()

    # Following the log

    async def catch_up(self) -> None:
        """Bring the page and the header up to date with the log, whoever wrote to it."""
        async with self._catching_up:
            version = await self.jobs.read(self.ws.version)
            page = self.page
            if page.log_version != version:
                if await page.try_reload():
                    page.redraw()
                else:
                    page.log_version = version
                    self.withdraw_question("What this page showed has gone.")
                    self.key_queue.put(PageOutdated())
            if self._overview_version != version:
                is_empty = await self.jobs.read(self.ws.is_empty)
                self.overview = None if is_empty else await self.jobs.read(self.ws.overview)
                self._overview_version = version
                self._header.show()
                self.show_hints()

    def catch_up_later(self) -> None:
        self.jobs.later("catch up", self.catch_up)

    async def look_for_logs(self) -> None:
        """Offer what is new in the folders that the app was opened on."""
        await self.jobs.read(self.folders.look, self.ws)
        self._status.show()

    # Messages and questions

    def say(self, message: str | Text) -> None:
        """Show a message until the next key."""
        self._message = message if isinstance(message, Text) else Text(one_line(message, 600))
        self._status.show()

    def say_more(self, words: str) -> None:
        self.say(Text.assemble(self._message, (f" · {words}", QUIET)))

    def mention_notes(self, notes: Sequence[str]) -> None:
        """Give an import's notes one line until the next key."""
        self.notes, self._shows_notes = list(notes), True
        self._status.show()

    def _warn(self, message: str) -> None:
        self.call_later(self.say, message)  # safe from any thread

    def fail(self, error: Exception) -> None:
        """Show what went wrong; or if it is a bug of ours, end the app."""
        if (message := explained(error)) is None:
            self.crash = self.crash or error
            self.call_later(reraise, error)
        elif isinstance(error, CancelledError):
            self.say(message)
        else:
            self.say(Text.assemble(("! ", f"bold {BAD}"), one_line(message, 600)))

    def bell(self) -> None:
        """Textual rings while it handles an error from a timer, a handler or a widget, and tells of it no other way."""
        self.crash = self.crash or sys.exception()

    async def _showing_failure(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.fail(error)

    async def ask(self, question: Question) -> str:
        """Give the keys to a question until it is answered. Raises `CancelledError` on Escape."""
        if self._prompt is None:
            self._prompt = Prompt(self.jobs, self._next_event, self.key_queue.was_pasted, self.edit)
            await self.screen.mount(self._prompt, after=self._status)
        self.question, self._status.display = question, False
        try:
            return await self._prompt.ask(question)
        finally:
            self.question, self._status.display = None, True

    def withdraw_question(self, why: str) -> None:
        """Close the open question, if there is one, as Escape would."""
        if self.question:
            self.key_queue.put(Withdrawn(self.question, why))

    def edit(self, text: Any, editor: Callable[[Any], Any] | None = None) -> Any:
        """Hand the terminal to the user's editor, and return the text as it was saved."""
        from triage.views.editor import edit_text

        outcome: Any = TriageError("This terminal cannot hand over to an editor.")
        # Textual only takes the terminal back if the block ends without an error.
        with suppress(SuspendNotSupported), self.suspend():
            try:
                outcome = (editor or edit_text)(text)
            except TriageError as error:
                outcome = error
        if isinstance(outcome, TriageError):
            raise outcome
        return outcome

    # The lines above and below the page

    def show_hints(self) -> None:
        self._status.show()
        self.footer.show()

    def _header_lines(self, width: int) -> Lines:
        tabs = {tab: self.keys.key(tab) for tab in TABS if tab == self.pages.tab or applies(tab, self.overview)}
        return header(self.overview, self.ws.name, self.pages.tab, tabs, width)

    def _next_step_lines(self, width: int) -> Lines:
        page = self.page if self.pages.children else None
        if self._message or not isinstance(page, RankingsPage) or not (step := next_step(page)):
            return []
        action, words = step
        line = Text.assemble(("Next: ", QUIET), (self.keys.key(action), f"bold {ACCENT}"), f" {words}")
        return [fitted(clickable(line, action), width)]

    def _status_lines(self, width: int) -> Lines:
        lines = self._busy_lines() or self._next_step_lines(width) or paragraph(self._message, width)
        if self.notes and self._shows_notes:
            notes = Text(one_line(" ".join(self.notes), 2 * width))
            offer = self._offer(notes, "import_notes", f"reads {count(len(self.notes), 'note')}", width)
            # They take the place of the next step, so that the page keeps its room.
            lines = [
                *(lines if self._message or self._busy_lines() else []),
                notes if notes.cell_len <= width else offer,
            ]
        if self.folders.new:
            offer = self._offer(Text(one_line(self.folders.offer), ACCENT), "import_new", "imports", width)
            lines = [offer, *filter(None, lines)]
        return lines

    def _offer(self, text: Text, action: str, words: str, width: int) -> Text:
        key = Text.assemble((self.keys.key(action), f"bold {ACCENT}"), f" {words}")
        return split_line(text, clickable(key, action), width)

    def _seconds_busy(self) -> float:
        return monotonic() - self._busy_since if self._busy_since else 0

    def _busy_lines(self) -> Lines:
        seconds = self._seconds_busy()
        return [busy_line(self.progress, seconds, self.jobs.can_cancel)] if seconds > PATIENCE_SECONDS else []

    def _footer_lines(self, width: int) -> Lines:
        if self.question:  # it hides the status line
            return self._busy_lines() or footer(self.question.hints(), [Hint("esc", "cancel")], width)
        if not self.pages.children:
            return [Text()]
        hints = [(action, words) for action, words in self.page.hints() if applies(action, self.overview)]
        own = [Hint(self.keys.key(action), words, action) for action, words in hints]
        always = ("help", "back" if self.page.can_go_back else "quit")
        return footer(own, [Hint(self.keys.key(action), action, action) for action in always], width)
