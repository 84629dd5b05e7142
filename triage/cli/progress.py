"""A progress bar on standard error, for any command that takes a while."""

import sys
from threading import RLock, Timer
from typing import TYPE_CHECKING

from triage.text import visible

if TYPE_CHECKING:
    from rich.progress import Progress

PATIENCE_SECONDS = 0.7


class ProgressBar:
    """It moves by itself until the work reports a share. Whatever prints or asks must `stop` it first."""

    def __init__(self) -> None:
        self._guard = RLock()
        self._timer: Timer | None = None
        self._shown: Progress | None = None
        self._step: tuple[str, float | None] = ("Working", None)

    def start(self) -> None:
        if sys.stderr.isatty():
            self._timer = Timer(PATIENCE_SECONDS, self._show)
            self._timer.start()

    def _show(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn(), "Ctrl-C stops"
        with self._guard:
            if self._timer and not self._shown:
                console = Console(stderr=True)
                self._shown = Progress(
                    *columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False
                )
                self._shown.add_task("", total=None)
                self.report(*self._step)
                self._shown.start()

    def report(self, step: str, share: float | None) -> None:
        with self._guard:
            self._step = step, share
            if self._shown:
                total = None if share is None else 1.001  # at its total, the bar's clock would stop
                self._shown.update(self._shown.task_ids[0], description=visible(step), total=total, completed=share)

    def stop(self) -> None:
        with self._guard:
            if self._timer:
                self._timer.cancel()
            if self._shown:
                self._shown.stop()
            self._timer = self._shown = None


progress = ProgressBar()
