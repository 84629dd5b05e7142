"""The first cases of a queue, in the room that a page's list leaves on a large terminal."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from triage.errors import TriageError
from triage.model import View
from triage.records.cases import Case
from triage.tui.jobs import Jobs
from triage.tui.widgets.lines import TextBlock
from triage.views.layout import Lines
from triage.views.queues import preview_lines
from triage.workspace import Queue, Workspace

MOST_CASES = 30
FRAME = 3  # lines: a gap, a title and the columns' names
UNSHOWN = ("audit", "holdout", "suspects")  # they are blind, sealed, or slow to make


class CasePreview(TextBlock):
    def __init__(self, jobs: Jobs, workspace: Workspace) -> None:
        super().__init__()
        self._jobs, self._workspace = jobs, workspace
        self._wanted: object = None
        self.display = False

    def follow(self, view: View | None, log_version: object) -> None:
        """Show a view's cases once they are read."""
        wanted = view, log_version
        if wanted == self._wanted:
            return
        self._wanted = wanted
        self.show(lambda width: [])  # what it showed may have been redacted since
        if view and view.queue not in UNSHOWN:
            self._jobs.later((self, "cases"), partial(self._load, view, wanted))

    async def _load(self, view: View, wanted: object) -> None:
        with suppress(TriageError):  # opening the queue will say why
            queue = await self._jobs.read(self._workspace.queue, view)
            cases = await self._jobs.read(queue.page, 0, MOST_CASES)
            if wanted == self._wanted:
                self.show(partial(self._table, queue, cases))

    def _table(self, queue: Queue, cases: Sequence[Case], width: int) -> Lines:
        shown = cases[: max(1, self.size.height - FRAME)]
        return preview_lines(queue.view, shown, len(queue), width)

    def on_resize(self) -> None:
        self.show()
