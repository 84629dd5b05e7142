"""Rankings, conflicts and comparisons are drawn without an audit's part, which follows in the background."""

from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from triage.tui.screens.page import Page

Result = TypeVar("Result")
Asked = tuple[tuple[str, ...], object]  # the version of the log, and the arguments


class AuditPart(Generic[Result]):
    """One result of a page. `arrived` is given the whole of it, unless the page has asked for another meanwhile."""

    def __init__(self, page: Page, arrived: Callable[[Result], None]) -> None:
        self._page, self._arrived = page, arrived
        self._asked: Asked | None = None
        self._whole: Result | None = None
        self.is_awaited = False

    async def read(self, work: Callable[..., Result], *arguments: Any, **named: Any) -> Result:
        """Call a method of the workspace that takes `audit`. A whole result is kept until the log changes."""
        page, call = self._page, partial(work, *arguments, **named)
        if not await page.read(page.ws.has_audits):
            found = await page.read(call)
            self.forget()
            return found
        asked = await page.read(page.ws.version), (arguments, named)
        if asked == self._asked and self._whole is not None:
            return self._whole
        found = await page.read(call, audit=False)
        self._asked, self._whole, self.is_awaited = asked, None, True
        page.ui.jobs.later(self, partial(self._complete, asked, call))
        return found

    def forget(self) -> None:
        self._asked, self._whole, self.is_awaited = None, None, False

    async def _complete(self, asked: Asked, call: Callable[[], Result]) -> None:
        await self._page.ui.drawn()
        if await self._is_current(asked):
            whole = await self._page.read(call)
            if await self._is_current(asked):
                self._whole, self.is_awaited = whole, False
                self._arrived(whole)

    async def _is_current(self, asked: Asked) -> bool:
        """If the log has moved, the page will load and ask again before it is next seen."""
        version = await self._page.read(self._page.ws.version)
        return asked == self._asked and asked[0] == version and self._page.is_attached
