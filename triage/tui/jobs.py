"""Work off the UI thread."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from threading import Thread
from typing import Any, ParamSpec, TypeVar

from triage.errors import CancelledError
from triage.workspace import Workspace

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Jobs:
    def __init__(self, workspace: Workspace, failed: Callable[[Exception], None]) -> None:
        self._workspace, self._failed = workspace, failed
        self._reads: dict[asyncio.Task[object] | None, tuple[Thread, asyncio.Future[object]]] = {}
        self._running: dict[object, asyncio.Task[None]] = {}
        self._waiting: dict[object, Callable[[], Awaitable[object]]] = {}

    def _start(self, work: Callable[[], Result]) -> tuple[Thread, "asyncio.Future[Result]"]:
        outcome: Future[Result] = Future()
        outcome.set_running_or_notify_cancel()

        def run() -> None:
            try:
                outcome.set_result(work())
            except BaseException as error:
                outcome.set_exception(error)

        # A daemon, so that quitting never waits for a search that nobody wants any more.
        thread = Thread(target=run, daemon=True)
        thread.start()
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
        task, (thread, outcome) = asyncio.current_task(), self._start(lambda: work(*arguments, **named))
        abandoned: asyncio.Future[Any] = asyncio.Future()
        self._reads[task] = thread, abandoned
        try:
            await asyncio.wait([outcome, abandoned], return_when=asyncio.FIRST_COMPLETED)
        finally:
            del self._reads[task]
            outcome.cancel()
        if abandoned.done():
            raise CancelledError("Cancelled.")
        return outcome.result()

    def cancel(self, task: "asyncio.Task[object] | None") -> bool:
        """Stop the read that a task is waiting for, if there is one. DuckDB must be told too."""
        if task not in self._reads or self._reads[task][1].done():
            return False
        thread, abandoned = self._reads[task]
        self._workspace.cancel(thread.ident)
        abandoned.set_result(None)
        return True

    def later(self, group: object, job: Callable[[], Awaitable[object]]) -> None:
        """Run a job in the background. Within a group one runs at a time, and only the newest waits for its turn."""
        self._waiting[group] = job
        if group not in self._running:
            self._running[group] = asyncio.create_task(self._work_off(group))

    async def _work_off(self, group: object) -> None:
        try:
            while job := self._waiting.pop(group, None):
                try:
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
        with suppress(Exception):
            self._workspace.cancel()
