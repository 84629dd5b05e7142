"""A long list that is read a page at a time, ahead of the cursor."""

from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from triage.errors import OutlivedError
from triage.tui.jobs import Jobs

Row = TypeVar("Row")
PAGE = 32
KEPT = 24  # pages


class Pager(Generic[Row]):
    """Keeps the pages near the cursor. After `expire`, old pages stay on show until the new ones are in."""

    def __init__(
        self, jobs: Jobs, size: int, fetch: Callable[[int, int], list[Row]], loaded: Callable[[], None]
    ) -> None:
        self.size, self.fetch = size, fetch
        self._jobs, self._loaded = jobs, loaded
        self._pages: dict[int, list[Row]] = {}
        self._fresh: set[int] = set()
        self._coming: set[tuple[int, int]] = set()  # the page and age of each read that is under way
        self._age = self._around = 0

    def get(self, index: int) -> Row | None:
        page = self._pages.get(index // PAGE, [])
        return page[index % PAGE] if index % PAGE < len(page) else None

    async def fresh(self, index: int) -> Row | None:
        while index // PAGE not in self._fresh:
            await self._read(index // PAGE)
        return self.get(index)

    async def reread(self, index: int) -> None:
        """Expire every page, and read one row ahead of the rest: a page of long rows is too slow to wait for."""
        self.expire()
        page, place = divmod(index, PAGE)
        rows = await self._jobs.read(self.fetch, index, index + 1)
        if self.get(index) is None:
            await self.fresh(index)
        elif page not in self._fresh:
            self._pages[page][place] = rows[0]
            self._loaded()

    def expire(self) -> None:
        self._age += 1
        self._fresh.clear()

    def look_at(self, index: int) -> None:
        self._around = index // PAGE
        if self._next_wanted() is not None:
            self._jobs.later(self, self._read_ahead)

    def _next_wanted(self) -> int | None:
        last = (self.size - 1) // PAGE
        near, further = ([self._around + step for step in steps] for steps in ((0, 1, -1), (2, -2, 3)))
        # The further pages and the two ends are a key or two away. They are read once, and again when they come near.
        wanted = [
            *(page for page in near if page not in self._fresh),
            *(page for page in (*further, last, last - 1, 0) if page not in self._pages),
        ]
        return next((page for page in wanted if 0 <= page <= last and (page, self._age) not in self._coming), None)

    async def _read_ahead(self) -> None:
        with suppress(OutlivedError):  # its screen is about to open a new one
            while (page := self._next_wanted()) is not None:
                await self._read(page)

    async def _read(self, page: int) -> None:
        age = self._age
        self._coming.add((page, age))
        try:
            rows = await self._jobs.read(self.fetch, page * PAGE, (page + 1) * PAGE)
        finally:
            self._coming.discard((page, age))
        if age != self._age:
            return
        self._pages[page] = rows
        self._fresh.add(page)
        middle = [number for number in self._pages if 0 < number < (self.size - 1) // PAGE - 1]
        for far in sorted(middle, key=lambda number: abs(number - self._around))[KEPT:]:
            del self._pages[far]
            self._fresh.discard(far)
        if abs(page - self._around) <= 2:
            self._loaded()
