"""The queue under review and the user's place in it, kept in step with the workspace."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from triage.errors import TriageError
from triage.model import View
from triage.records.audit import Audit
from triage.records.cases import Case
from triage.records.grades import Grading
from triage.records.scores import scope_of
from triage.tui.pager import Pager
from triage.tui.widgets.lines import VirtualList
from triage.views.grading import GRADING_QUEUES, by_repeat
from triage.views.records import fault_rate_sentence
from triage.workspace import Queue

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

STEADY = 2  # suspects after the one on show that keep their places


class QueueCursor:
    """Cases keep their places while one works, so that `k` leads back. Those with a verdict are gone next time."""

    def __init__(
        self, ui: "TriageApp", rows: VirtualList, opened: Callable[[Queue], None], redraw: Callable[[], None]
    ) -> None:
        self._ui, self._ws, self._read = ui, ui.ws, ui.jobs.read
        self._rows, self._opened, self._redraw = rows, opened, redraw
        self.view = View()
        self.queue: Queue | None = None
        self.pager = self._empty_pager()
        self.gap: float | None = None  # between the view's two runs, as it stands
        self.grading: Grading | None = None  # how much is graded, as it stands
        self.audit: Audit | None = None  # in its queue, as it stands
        self.remark = ""
        self.marks: dict[str, str] = {}  # each case's version when it was marked
        self.decided: set[str] = set()
        self._furthest = 0  # that the cursor has been
        self._has_learned = False  # from a verdict, since the queue was last put in order

    def _empty_pager(self) -> Pager[Case]:
        return Pager(self._ui.jobs, 0, lambda start, stop: [], self._redraw)

    def close(self) -> None:
        """Let go of the queue, which holds a revision's matrices."""
        self.queue, self.pager = None, self._empty_pager()

    @property
    def size(self) -> int:
        return self.pager.size

    @property
    def loaded_case(self) -> Case | None:
        """The case under the cursor, if it has been read yet."""
        return self.pager.get(self._rows.cursor)

    async def case(self) -> Case:
        """The case under the cursor, as the user saw it."""
        case = self.loaded_case
        if not case and self.size:
            case = await self.pager.fresh(self._rows.cursor)
        if not case:
            raise TriageError(self._ui.keys.with_keys("There is no case here. {queue} opens another queue."))
        return case

    def targets(self, case: Case) -> dict[str, str]:
        """The ids and versions of the cases that a decision is for: those marked, or else this one."""
        return self.marks or {case.case_id: case.version}

    def moved(self) -> None:
        self._furthest = max(self._furthest, self._rows.cursor)
        self.pager.look_at(self._rows.cursor)

    def move_on(self) -> None:
        """Go to the next case without a verdict."""
        index = self._rows.cursor + 1
        while (case := self.pager.get(index)) and case.case_id in self.decided:
            index += 1
        if index < self.size:
            self._rows.go(index)
        self._has_learned = self.view.queue == "suspects" and not self.view.sort

    async def go_to(self, case_id: str) -> bool:
        """Move to a case, and tell whether it is in the queue."""
        if self.queue is None or (place := await self._read(self.queue.place_of, case_id)) is None:
            return False
        self._rows.go(place)
        return True

    async def open(self, view: View, case_id: str = "") -> None:
        """Change to a view's queue, at a given case if it is there."""
        await self._adopt(*await self._read_queue(view, case_id))

    async def update(self) -> None:
        """Follow a change in the log."""
        if (queue := self.queue) is None:
            return
        if await self._read(queue.outlived):
            await self._reopen(queue)
            return
        if not (self._has_learned and await self._reorder(queue)):
            await self.reread_page()
        self.pager.look_at(self._rows.cursor)
        await self._measure()

    async def reread_case(self) -> None:
        await self.pager.reread(self._rows.cursor)

    async def reread_page(self) -> None:
        self.pager.expire()
        await self.pager.fresh(self._rows.cursor)

    async def _read_queue(self, view: View, case_id: str) -> tuple[Queue, Pager[Case], int]:
        queue = await self._read(self._ws.queue, view)
        place = await self._read(queue.place_of, case_id) if case_id else None
        return queue, await self._pager_at(queue, place or 0), place or 0

    async def _pager_at(self, queue: Queue, place: int) -> Pager[Case]:
        def page(start: int, stop: int) -> list[Case]:
            cases = queue.page(start, stop)
            return [by_repeat(case) for case in cases] if queue.view.queue in GRADING_QUEUES else cases

        pager = Pager(self._ui.jobs, len(queue), page, self._redraw)
        if len(queue):
            await pager.fresh(place)
        return pager

    async def _adopt(self, queue: Queue, pager: Pager[Case], place: int) -> None:
        self.queue, self.view, self.pager = queue, queue.view, pager
        self.gap, self.remark, self.grading = queue.gap, queue.context.caption, None
        self.audit = None
        self.decided, self._furthest, self._has_learned = set(), 0, False
        self._opened(queue)
        self._rows.go(place)
        self._redraw()
        self._ui.jobs.later("warm", self._prepare_corrections)
        await (self._measure() if queue.view.queue == "random" else self._count_grades())
        self._redraw()

    async def _prepare_corrections(self) -> None:
        """Do the reading that the first correction needs, so that it need not wait."""
        await self._read(self._ws.labels)
        await self._read(self._ws.scorers)

    async def _measure(self) -> None:
        if self.view.queue == "random":
            self.remark = fault_rate_sentence(await self._read(self._ws.fault_rate, self.view))
        else:
            self.remark = (await self._read(self._ws.score_context, self.view)).caption
        self.gap = await self._read(self._ws.gap, self.view)
        await self._count_grades()

    async def _count_grades(self) -> None:
        if self.view.queue == "audit":
            self._ui.jobs.later((self, "audit"), self._follow_audit)
        elif self.view.queue in GRADING_QUEUES or await self._read(self._ws.has_grades):
            self.grading = await self._read(self._ws.grading, **scope_of(self.view))
        else:
            self.grading = None

    async def _follow_audit(self) -> None:
        """Bring the estimates up to date. No key waits for them."""
        if (view := self.view).queue != "audit":
            return
        found = await self._read(self._ws.audit, metric=view.metric)
        graded = {result.review.grade is not None for result in self.loaded_case.results} if self.loaded_case else set()
        if view is not self.view:
            return
        # In the middle of a case, the score that has moved would tell whose the other answers are.
        self.audit = replace(self.audit, grades=found.grades) if self.audit and len(graded) > 1 else found
        self._redraw()

    async def _reopen(self, outlived: Queue) -> None:
        """Make an outlived queue anew. Keys go on meanwhile, and may move the cursor or change the queue."""
        while self.queue is outlived:
            index, before = self._rows.cursor, self.loaded_case
            queue, pager, place = await self._read_queue(self.view, before.case_id if before else "")
            if self.queue is outlived and self._rows.cursor == index:
                after = pager.get(place)
                if not (before and after) or after.case_id != before.case_id or "redacted" in after.status:
                    self._ui.withdraw_question("A redaction has changed the case on show.")
                await self._adopt(queue, pager, place)

    async def _reorder(self, queue: Queue) -> bool:
        """Put the suspects in the order that the verdicts so far suggest, and tell whether that was safe.

        Keys go on meanwhile, and no case moves that the user may have seen.
        """
        self._has_learned = False
        kept = max(self._furthest, self._rows.cursor + STEADY) + 1
        reordered = await self._read(queue.reordered, kept)
        pager = await self._pager_at(reordered, self._rows.cursor)
        # A key that is being dealt with may hold a place in the old order.
        between_keys = self._ui.key_queue.waiting.is_set()
        if not between_keys or self.queue is not queue or max(self._furthest, self._rows.cursor) >= kept:
            return False
        self.queue, self.pager = reordered, pager
        return True
