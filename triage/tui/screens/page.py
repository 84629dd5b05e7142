"""The base class of every page."""

import glob
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from triage.errors import CancelledError, DamagedError, OutlivedError, TriageError
from triage.model import View
from triage.records.decisions import Receipt
from triage.text import count, one_line
from triage.tui.widgets.case_preview import CasePreview
from triage.tui.widgets.lines import Draw, ListItem, ListItems, RowClicked, TextBlock, VirtualItems, VirtualList, plain
from triage.tui.widgets.prompt import Option, Question
from triage.views.layout import GOOD, QUIET, Lines, cell, paragraph

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

ROOMY = 22  # lines from which a list shares its room with the cases behind its rows
PREVIEW = 12  # lines that those cases get at least
OPENING = 3  # lines that a row may gain under the cursor


@dataclass
class Opener:
    """An item's `open`, for a row that stands for a queue of cases."""

    page: "Page"
    view: View

    def __call__(self) -> Awaitable[None]:
        return self.page.review(self.view)


class Page(Vertical):
    """One screenful: a heading and a list, unless a subclass composes more.

    A subclass reads its data in `load`, and draws it in `heading` and `items`. Its keys are in `actions.SCOPES`.
    """

    SCOPE = ""  # of its actions
    OPENS = "open"  # what the footer calls Enter here

    def __init__(self) -> None:
        super().__init__()
        self.ui = cast("TriageApp", self.app)
        self.ws, self.read, self.write = self.ui.ws, self.ui.jobs.read, self.ui.jobs.write
        self.log_version: tuple[str, ...] | None = None  # at which it was last loaded
        self.top = TextBlock(self.heading)
        self.rows = VirtualList(self.items, self.cursor_moved)
        self.case_preview = CasePreview(self.ui.jobs, self.ws)

    def compose(self) -> ComposeResult:
        yield from (self.top, self.rows, self.case_preview)

    async def load(self) -> None:
        """Read what the page shows. Called on entering it, and when the log changes."""

    async def reload(self) -> None:
        # Read first, so that an entry which is added meanwhile makes the page load again.
        version = await self.read(self.ws.version)
        await self.load()
        self.log_version = version

    async def try_reload(self) -> bool:
        """Reload, and tell whether that worked. It does not if what the page showed was renamed, undone or removed."""
        try:
            await self.reload()
        except (CancelledError, DamagedError, OutlivedError):
            raise
        except TriageError:
            return False
        return True

    def heading(self, width: int) -> Lines:
        return []

    def items(self, width: int) -> ListItems:
        return []

    def advice(self, words: str, width: int) -> list[ListItem]:
        """A paragraph for an empty list, with each `{action}` replaced by its key."""
        return plain(paragraph(self.ui.keys.with_keys(words), width))

    def refusal(self, words: str) -> TriageError:
        """An error to raise, with each `{action}` replaced by its key."""
        return TriageError(self.ui.keys.with_keys(words))

    def moved(self) -> None:
        """Called when the cursor is on another item."""

    def cursor_moved(self) -> None:
        self.moved()
        self._show_preview()

    def on_resize(self) -> None:
        self._show_preview()

    def previewed(self) -> View | None:
        """The cases behind the row under the cursor."""
        item = self.cursor_rows.current
        return item.open.view if item and isinstance(item.open, Opener) else None

    @property
    def last_list(self) -> VirtualList:
        """The list that has the rest of the page's height."""
        return self.rows

    def _show_preview(self) -> None:
        if not self.case_preview.parent or not self.log_version:
            return
        rows, preview = self.last_list, self.case_preview
        room = rows.size.height + (preview.size.height if preview.display else 0)
        view = self.previewed() if room >= ROOMY else None
        # Once it has come it stays, so that the list keeps still.
        preview.display = room >= ROOMY and (preview.display or view is not None)
        if preview.display:
            items = rows.items
            lines = len(items) if isinstance(items, VirtualItems) else sum(len(item.lines) for item in items)
            rows.styles.height = min(lines + OPENING, room - PREVIEW)
        else:
            rows.styles.height = None
        preview.follow(view, self.log_version)

    def redraw(self) -> None:
        self.top.show()
        self.rows.redraw()
        self._show_preview()
        self.call_after_refresh(self.ui.show_hints)  # they depend on what is in view

    @property
    def cursor_rows(self) -> VirtualList:
        """The list that the keys move in."""
        return self.rows

    @property
    def selected(self) -> Any:
        """The value of the item under the cursor."""
        if not (item := self.rows.current) or item.value is None:
            raise TriageError("There is nothing under the cursor to do that to.")
        return item.value

    @property
    def can_go_back(self) -> bool:
        return True

    def hints(self) -> list[tuple[str, str]]:
        """The footer: the id and words of each action that applies, the most useful first."""
        own = [(action.id, action.hint) for action in self.ui.keys.actions(self.SCOPE) if action.hint and action.keys]
        item = self.cursor_rows.current
        return [("open", self.OPENS), *own] if item and item.open else own

    # What the keys that work everywhere do on this page

    def move(self, steps: int) -> None:
        self.cursor_rows.move(steps)

    async def open_item(self) -> None:
        if (item := self.cursor_rows.current) and item.open:
            await item.open()

    async def go_back(self) -> None:
        await self.ui.pages.back()

    @property
    def is_blind(self) -> bool:
        """Whether the page hides which run gave which answer."""
        return False

    async def undone(self, receipt: Receipt) -> None:
        """Called after the user has undone a decision here."""

    async def clicked(self, click: RowClicked) -> None:
        """A click selects, and one on the selected row opens it."""
        if click.rows.active and click.rows.cursor == click.index:
            await self.open_item()
        else:
            click.rows.go(click.index)

    # For actions: asking, recording, and opening other pages

    async def ask(self, title: str, options: Iterable[Option | str] = (), **details: Any) -> str:
        """Ask for any text. `details` are fields of `Question`."""
        offered = [Option(one) if isinstance(one, str) else one for one in options]
        return await self.ui.ask(Question(title, offered, **details))

    async def choose(self, title: str, options: Iterable[Option | str], first: str = "", **details: Any) -> str:
        """Ask for one of the options."""
        if not (options := list(options)):
            raise TriageError(f"{title}: there is none to choose from.")
        return await self.ask(title, options, free=False, first=first, placeholder="type to narrow", **details)

    async def agrees(self, question: str, yes: str, no: str = "stop", **details: Any) -> bool:
        """Ask whether to go ahead. Enter alone says no."""
        return await self.choose(question, [no, yes], **details) == yes

    async def reason(self, title: str, quick: Sequence[str] = (), **details: Any) -> str:
        """Ask why, offering some quick answers."""
        placeholder = "pick a reason or type your own" if quick else "say why"
        return await self.ask(title, quick, placeholder=placeholder, eager=bool(quick), **details)

    async def ask_filter(self, current: str, matching: Callable[[str], int]) -> str:
        def counted(text: str) -> Draw:
            cases = matching(text)
            return lambda width: [cell(count(cases, "case"), QUIET)]

        example = 'risk=high lang!=en cost>0.5 "some text"'
        return await self.ask(
            "Filter",
            text=current,
            optional=True,
            placeholder=example,
            complete=self.ws.completions,
            preview=counted,
            check=counted,
        )

    async def ask_path(self, title: str, text: str = "") -> str:
        return str(Path(await self.ask(title, text=text, complete=path_completions)).expanduser())

    async def record(self, work: Callable[[], Receipt], undoable: bool = True) -> Receipt:
        """Make a decision, say so, and bring the screen up to date."""
        receipt = await self.write(work)
        await self.recorded(receipt, undoable)
        return receipt

    async def recorded(self, receipt: Receipt, undoable: bool = True) -> None:
        """Say that a decision has been made, and bring the screen up to date."""
        self.acknowledge(receipt, undoable)
        await self.ui.catch_up()

    def acknowledge(self, receipt: Receipt, undoable: bool = True) -> None:
        """Say that a decision has been made."""
        message = Text(one_line(receipt.summary, 400))
        if receipt.id:
            message = Text.assemble(("✓ ", GOOD), message)
            if undoable:
                message.append(f" · {self.ui.keys.key('undo')} to undo", QUIET)
        self.ui.say(message)

    async def push(self, page: "Page") -> None:
        await self.ui.pages.push(page)

    async def review(self, view: View) -> None:
        """Open a queue. Escape leads back here."""
        await self.ui.pages.open_queue(view)

    def opener(self, view: View) -> Opener:
        return Opener(self, view)


def path_completions(text: str) -> list[str]:
    matches = sorted(islice(glob.iglob(glob.escape(os.path.expanduser(text)) + "*"), 200))  # noqa: PTH111, PTH207
    return [match + os.sep if Path(match).is_dir() else match for match in matches]
