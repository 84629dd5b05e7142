"""Work off the UI thread."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, ParamSpec, TypeVar

from triage.errors import CancelledError, DamagedError
from triage.workspace import Workspace

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Jobs:
    def __init__(self, workspace: Workspace, failed: Callable[[Exception], None]) -> None:
        self._workspace, self._failed = workspace, failed
        self._stops: dict[asyncio.Task[Any] | None, asyncio.Future[Any]] = {}
        self._running: dict[object, asyncio.Task[None]] = {}
        self._threads: list[Thread] = []
        self._waiting: dict[object, Callable[[], Awaitable[object]]] = {}

    def _start(self, work: Callable[[], Result]) -> tuple[Thread, "asyncio.Future[Result]"]:
        outcome: Future[Result] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        thread = Thread(target=run, daemon=True)
        thread.start()
        self._threads = [thread, *(other for other in self._threads if other.is_alive())]
        return thread, asyncio.wrap_future(outcome)

    async def write(
        self, work: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        """Work that records something, and so is always seen through."""
        return await self._start(lambda: work(*arguments, **named))[1]

    async def read(
        self, work: Callable[Arguments, Result], *arguments: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        """Work that `cancel` can abandon."""
        return await self._stoppable(lambda: work(*arguments, **named), abandon=True)

    async def attempt(self, work: Callable[[], Result]) -> Result:
        """Long work that ends by recording something. `cancel` stops its queries, and waits to see how it ended."""
        return await self._stoppable(work, abandon=False)

    async def _stoppable(self, work: Callable[[], Result], abandon: bool) -> Result:
        task, (thread, outcome) = asyncio.current_task(), self._start(work)
        stop = self._stops[task] = asyncio.Future[Any]()
        try:
            await asyncio.wait([outcome, stop], return_when=asyncio.FIRST_COMPLETED)
            while not outcome.done():
                self._workspace.cancel(thread.ident)  # DuckDB knows nothing of tasks
                if abandon:
                    raise CancelledError("Cancelled.")
                await asyncio.wait([outcome], timeout=0.02)
            return outcome.result()
        finally:
            del self._stops[task]
            outcome.cancel()

    def can_cancel(self, task: "asyncio.Task[Any] | None") -> bool:
        return task in self._stops and not self._stops[task].done()

    def cancel(self, task: "asyncio.Task[Any] | None") -> bool:
        """Stop the work that a task is waiting for, if it can be stopped."""
        if possible := self.can_cancel(task):
            self._stops[task].set_result(None)
        return possible

    def later(self, group: object, job: Callable[[], Awaitable[object]]) -> None:
        """Run a job in the background. Within a group one runs at a time, and only the newest waits for its turn."""
        self._waiting[group] = job
        if group not in self._running:
            self._running[group] = asyncio.create_task(self._work_off(group))

    async def _work_off(self, group: object) -> None:
        try:
            while job := self._waiting.pop(group, None):
                try:
                    # A redaction can take a file away in mid-read. The second try sees the workspace as it is now.
                    with suppress(OSError, DamagedError):
                        await job()
                        continue
                    await job()
                except Exception as error:
                    self._failed(error)
        finally:
            del self._running[group]

    async def finished(self, group: object = None) -> None:
        """Wait for one group, or for all."""
        while tasks := [task for name, task in self._running.items() if group in (None, name)]:
            await asyncio.wait(tasks)

    @property
    def idle(self) -> bool:
        return not self._running

    def stop(self) -> None:
        self._waiting.clear()
        for task in self._running.values():
            task.cancel()

    def join(self) -> None:
        """Python aborts if it exits while a thread is inside DuckDB, so stop their queries until all have ended."""
        for thread in self._threads:
            while thread.is_alive():
                self._workspace.cancel()
                thread.join(0.02)
