"""The Rankings tab: the leaderboard, a second one beside it, and the conflicts."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from rich.text import Text
from textual.app import ComposeResult

from triage.errors import CancelledError, DamagedError, TriageError, UnknownNameError
from triage.model import OVERALL, View
from triage.records.conflicts import Conflict, Conflicts
from triage.records.grades import Grading
from triage.records.rankings import Ranking, RunSlices
from triage.records.scores import Scope
from triage.records.since import Since
from triage.text import count, one_line
from triage.tui.screens.audit_part import AuditPart
from triage.tui.screens.case_views import view_in
from triage.tui.screens.findings import conflict_items, grading_items, slice_items
from triage.tui.screens.page import Page
from triage.tui.screens.topics import topic_under_cursor
from triage.tui.widgets.bars import split_line
from triage.tui.widgets.lines import ListItem, RowClicked, TextBlock, VirtualList, clickable
from triage.views.boards import pair_rows, pair_titles
from triage.views.layout import ACCENT, QUIET, Lines, fitted, heading
from triage.views.names import in_sentence
from triage.views.since import since_summary

LOWER_HEIGHT = 5  # lines that the runs leave for the list below, with its heading
EMPTY = (
    "There are no results here yet.\n\n"
    "Press {import} to import a table of results or a folder of harness logs, or quit and try `triage demo`."
)


def _row_key(item: ListItem | None) -> object:
    """What tells a row of the lower list from the others, though its figures change."""
    if item and isinstance(item.value, Conflict):
        return item.value.kind, item.value.lens, item.value.runs
    return item and getattr(item.value, "where", item.lines[0].plain.lstrip("0123456789,"))


def _cut_to(ranking: Ranking, rows: int, followed: Sequence[str]) -> Ranking:
    """The followed runs, and as many of the best as there are rows left for."""
    kept = {run.run for run in sorted(ranking.runs, key=lambda run: run.run not in followed)[:rows]}
    return replace(ranking, runs=[run for run in ranking.runs if run.run in kept])


class RankingsPage(Page):
    SCOPE = "Rankings"
    OPENS = "cases"

    def __init__(self) -> None:
        super().__init__()
        self.scope = Scope()
        self.ranking: Ranking | None = None
        self.other: Ranking | None = None  # the ranking beside it
        self.pinned: Scope | None = None  # the scope of `other`; empty for none, and None to follow the cursor
        self.user_pinned = False  # else it stays only until the cursor is on a conflict
        self.found: Conflicts | RunSlices | None = None
        self.grading: Grading | None = None
        self.since: Since | None = None  # of the newest run
        self.middle = TextBlock(self._lower_heading)
        self.lower = VirtualList(self._lower_items, self.cursor_moved, id="lower")
        self.lower.active = False
        self._untouched = True  # the cursor goes to the first conflict when that is found
        self._loaded = self._searching = False
        self._outdated = False  # the second board is from before the latest change
        self._ranking_audit = AuditPart(self, self._ranking_audited)
        self._other_audit = AuditPart[Ranking](self, lambda _: self._load_beside_later())
        self._conflicts_audit = AuditPart(self, self._conflicts_audited)

    def compose(self) -> ComposeResult:
        yield from (self.top, self.rows, self.middle, self.lower, self.case_preview)

    async def load(self) -> None:
        before = self.ranking
        if await self.read(self.ws.is_empty):
            self.ranking = self.other = self.found = self.since = self.grading = None
            self._ranking_audit.forget()
            self._drop_audited()
        else:
            self.ranking = await self._rank()
            if self._ranking_audit.is_awaited or self.ranking != before:
                self._drop_audited()
            is_graded = self._unscored or any(run.graded for run in self.ranking.runs)
            self.grading = await self.read(self.ws.grading, **self.scope) if is_graded else None
            self._searching, self._outdated = True, self._outdated or self.ranking != before
            self.ui.jobs.later((self, "search"), self._search)
        self._loaded = True

    async def _rank(self) -> Ranking:
        """The ranking in this scope; or if its lens, run or field has gone, in the nearest scope that has one."""
        overall = Scope(lens=OVERALL.name)
        while True:
            try:
                return await self._ranking_audit.read(self.ws.rank, **self.scope)
            except (CancelledError, DamagedError):
                raise
            except TriageError as error:
                if self.scope == overall:
                    raise
                if not self.scope:  # the default lens gives no ranking, and the user must know why
                    self.ui.fail(error)
                self.scope = Scope() if self.scope else overall
                self.pinned = None

    def _drop_audited(self) -> None:
        """The audit's figures are from before a change, and would contradict those that are on their way."""
        self._other_audit.forget()
        self._conflicts_audit.forget()
        if self.other:
            runs = [replace(run, audited=None, audit_remark="") for run in self.other.runs]
            self.other = replace(self.other, runs=runs)
        if isinstance(self.found, Conflicts):
            self.found = replace(self.found, conflicts=[one for one in self.found.conflicts if one.kind != "audit"])

    def _ranking_audited(self, ranking: Ranking) -> None:
        self.ranking = ranking
        self.redraw()
        self._load_beside_later()

    def _conflicts_audited(self, found: Conflicts) -> None:
        self._show_found(found)
        if self._untouched and found.conflicts:
            self.lower.cursor = 0
            self._focus(self.lower)
        self.ui.jobs.later((self, "topics"), partial(self._search_topics, found))
        self._load_beside_later()

    @property
    def _unscored(self) -> list[str]:
        """The runs whose only scores, if any, are grades."""
        return [run.run for run in self.ranking.runs if run.cases == run.graded] if self.ranking else []

    @property
    def waits_for_grades(self) -> bool:
        """Whether no judge has scored anything, and some outputs are still to be graded."""
        runs = self.grading.runs if self.grading else []
        return len(self._unscored) == len(runs) and any(run.graded < run.results for run in runs)

    @property
    def shown(self) -> Ranking:
        """The ranking on show. Refuses if there is none."""
        if not self.ranking or not self.ranking.runs:
            raise self.refusal("There are no runs yet. {import} imports some.")
        return self.ranking

    async def see(self, change: Scope) -> None:
        """Change the lens, metric, revision or filter, if that gives a ranking."""
        await self.read(self.ws.rank, audit=False, **self.scope | change)
        self.scope = self.scope | change
        await self.load()
        self.redraw()

    async def _search(self) -> None:
        """Find the conflicts, or a lone run's worst slices."""
        scope, ranking = self.scope, self.ranking
        found: Conflicts | RunSlices | None
        try:
            await self.ui.drawn()  # the search would slow the drawing of the ranking
            if self.other:
                await self._load_beside()
            await self._load_since(scope)
            if not ranking or not ranking.runs or await self.read(self.ws.on_holdout, **scope):
                found = None
            elif len(ranking.runs) == 1:
                found = await self.read(self.ws.slices, topics=False, **scope)
            else:
                found = await self._conflicts_audit.read(self.ws.conflicts, topics=False, **scope)
        finally:
            self._searching = False
        if scope != self.scope or not isinstance(found, Conflicts):
            self._conflicts_audit.forget()
        if scope == self.scope:
            self.found = found
            self.lower.redraw()
            if not self.lower.current:
                self._focus(self.rows)
            elif self._untouched and (isinstance(found, RunSlices) or (found and found.conflicts)):
                self._focus(self.lower)
            if found and not self._conflicts_audit.is_awaited:
                self.ui.jobs.later((self, "topics"), partial(self._search_topics, found))
            await self._load_beside()

    async def _search_topics(self, before: Conflicts | RunSlices) -> None:
        """Search again with the topics of the inputs. No key waits for this."""
        await self.ui.drawn()
        scope, is_one_run = self.scope, isinstance(before, RunSlices)
        if self.found is not before:
            return
        found = await self.read(lambda: self.ws.slices(**scope) if is_one_run else self.ws.conflicts(**scope))
        if self.found is before and scope == self.scope and found != before:
            self._show_found(found)
            await self._load_beside()

    def _show_found(self, found: Conflicts | RunSlices) -> None:
        """Show a fuller list. The cursor stays on its row."""
        row = _row_key(self.lower.current)
        self.found = found
        self.lower.redraw()
        items = self.lower.items
        self.lower.cursor = next((at for at in range(len(items)) if _row_key(items[at]) == row), self.lower.cursor)
        self.lower.top = 0  # so that a new first row is seen
        self.lower.redraw()

    async def _load_since(self, scope: Scope) -> None:
        since = None
        with suppress(TriageError):  # no run came before, or nothing says what passes
            since = await self.read(self.ws.since, slices=False, **scope)
        if scope == self.scope:
            self.since = since if since and (since.in_sequence or since.pinned) else None
            self.middle.show()

    def _beside(self) -> Scope | None:
        """The scope of the second ranking: what the user pinned, or else where the conflict under the cursor lies."""
        item = self.lower.current
        if (
            self.pinned is not None
            or not item
            or not isinstance(conflict := item.value, Conflict)
            or conflict.kind in ("preference", "coverage", "audit")
        ):
            return self.pinned
        changes = {
            "revision": Scope(revision=conflict.lens),
            "metric": Scope(metric=conflict.lens),
            "slice": Scope(where=conflict.view.where),
        }
        return self.scope | changes.get(conflict.kind, Scope(lens=conflict.lens, metric=""))

    async def _load_beside(self) -> None:
        beside, ranking, other = self._beside(), self.ranking, None
        with suppress(UnknownNameError):  # its lens or field has gone
            other = await self._other_audit.read(self.ws.rank, **beside) if beside else None
        if beside == self._beside() and ranking is self.ranking:
            self.other, self._outdated = other, False
            self.redraw()

    def _load_beside_later(self) -> None:
        self.ui.jobs.later((self, "beside"), self._load_beside)

    def moved(self) -> None:
        self._untouched = False
        self.rows.redraw()
        self.middle.show()
        if self.lower.active:
            self.pinned = self.pinned if self.user_pinned else None
            self._load_beside_later()

    @property
    def _room_for_runs(self) -> int:
        return max(3, (self.size.height or self.ui.size.height - 4) - 1 - LOWER_HEIGHT)

    def redraw(self) -> None:
        runs, room = len(self.ranking.runs) if self.ranking else 0, self._room_for_runs
        # A blank line follows the runs, unless the list below needs it.
        self.rows.styles.height = min(runs + (runs + 2 < room), room) if runs else 6
        self.middle.show()
        self.lower.redraw()
        super().redraw()

    @property
    def last_list(self) -> VirtualList:
        return self.lower

    def previewed(self) -> View | None:
        """The cases behind the conflict, slice or run under the cursor, once the search is over."""
        if not self.found or not self.ranking or not self.ranking.runs:
            return None
        view = super().previewed()
        return view if view and view.runs else view_in(self.scope, "failures", self.pair_in_focus[0])

    def on_resize(self) -> None:
        self.redraw()

    def heading(self, width: int) -> Lines:
        return [pair_titles(self.ranking, self.other, width - 1, self._outdated)] if self.ranking else [Text()]

    def items(self, width: int) -> list[ListItem]:
        if not self.ranking or not self.ranking.runs:
            return self.advice(EMPTY, width) if self._loaded else []
        marked = self.pair_in_focus if self.lower.active else self.pair_in_focus[:1]
        left, right = self.ranking, self.other
        if self.lower.active:  # nothing scrolls the runs now, so those that matter must be in view
            left = _cut_to(left, self._room_for_runs, marked)
            right = right and _cut_to(right, self._room_for_runs, marked)
        lines = pair_rows(left, right, width, marked)
        return [
            ListItem([line], self.opener(view_in(self.scope, "failures", run.run)), run.run)
            for line, run in zip(lines, left.runs, strict=True)
        ]

    @property
    def pair_in_focus(self) -> tuple[str, str]:
        """The runs of the conflict under the cursor; or the run under it, and the best of the others."""
        names = [run.run for run in self.ranking.runs] if self.ranking else []
        if self.lower.active and (item := self.lower.current) and isinstance(item.value, Conflict):
            return item.value.runs
        here = names[min(self.rows.cursor, len(names) - 1)] if names else ""
        return here, next((name for name in names if name != here), "")

    def _lower_heading(self, width: int) -> Lines:
        if not self.ranking or not self.ranking.runs:
            return []
        title = heading("Failures and worst slices" if len(self.ranking.runs) == 1 else "Conflicts", self._place())
        room = width - title.cell_len
        detail = in_sentence(self._detail(), [run.run for run in self.ranking.runs], width // 4)
        line = Text.assemble(title, fitted(Text(one_line(detail, room - 2), QUIET), room, right=True))
        if not self.since:
            return [line]
        key = Text.assemble((self.ui.keys.key("since"), f"bold {ACCENT}"), " opens")
        return [clickable(split_line(since_summary(self.since, width - key.cell_len), key, width), "since"), line]

    def _place(self) -> str:
        """Which conflict the cursor is on, as the others may be out of view."""
        items = self.lower.items
        rows = [at for at in range(len(items)) if isinstance(items[at].value, Conflict)]
        is_on_one = self.lower.active and len(rows) > 1 and self.lower.cursor in rows
        return f"{rows.index(self.lower.cursor) + 1} of {len(rows):,}" if is_on_one else ""

    def _detail(self) -> str:
        """What the boards have no room for: the run under the cursor, or how many runs are out of view."""
        if self._searching:
            return "searching…"
        if self._ranking_audit.is_awaited or self._conflicts_audit.is_awaited:
            return "working out the audit…"
        pair, beside = self.pair_in_focus, self.other.runs if self.other else []
        if self.lower.active:
            runs, room = len(self.shown.runs), self._room_for_runs
            return f"{room} of {runs:,} runs shown · {self.ui.keys.key('switch')} for all" if runs > room else ""
        run = next(run for run in self.shown.runs if run.run == pair[0])
        remarks = dict.fromkeys(
            [*run.remarks, *(remark for one in beside if one.run == run.run for remark in one.remarks)]
        )
        return " · ".join([run.run, *remarks, self.shown.interval(run.low, run.high), count(run.cases, "case")])

    def _lower_items(self, width: int) -> list[ListItem]:
        if not self.ranking or not self.ranking.runs:
            return []
        grading = grading_items(self, self.scope, self.grading, self._unscored) if self.grading else []
        if grading and not any(run.cases for run in self.ranking.runs):
            return grading
        findings = self._findings(width)
        return [*grading, *findings] if self._unscored else [*findings, *grading]

    def _findings(self, width: int) -> list[ListItem]:
        assert self.ranking
        if isinstance(self.found, RunSlices):
            return slice_items(self, self.ranking, self.scope, self.found, width)
        if self.found:
            return conflict_items(self, self.ranking, self.scope, self.found, width, self.lower.size.height)
        return [] if self._searching else self.advice("Holdout cases take no part in the search for conflicts.", width)

    @property
    def cursor_rows(self) -> VirtualList:
        return self.lower if self.lower.active else self.rows

    def _focus(self, rows: VirtualList) -> None:
        self.rows.active, self.lower.active = rows is self.rows, rows is self.lower
        self.redraw()

    def move(self, steps: int) -> None:
        self._untouched = False
        moved = self.cursor_rows.move(steps)
        towards_other_list = steps == (1 if self.rows.active else -1)
        if not moved and towards_other_list and self.lower.current:
            self._focus(self.lower if self.rows.active else self.rows)
            self.cursor_rows.go(0 if self.lower.active else len(self.rows.items) - 1)
        self.middle.show()

    def hints(self) -> list[tuple[str, str]]:
        if not self.ranking:
            return [("import", "import")] if self._loaded else []
        hints = dict(super().hints())
        if self.lower.active and len(self.ranking.runs) == 1:
            hints.pop("switch", None)
        elif self.rows.active and "switch" in hints:
            hints["switch"] = "list"
        if not (self.ui.overview and self.ui.overview.has_probabilities):
            hints.pop("trade_off", None)
        if hints.pop("topic_field", "") and topic_under_cursor(self):
            hints = {"open": self.OPENS, "topic_field": "make a field"} | hints
        return list(hints.items())

    async def cursor_placed(self) -> None:
        """Wait until the cursor is on the first conflict, so that a key typed ahead acts on that."""
        if self._untouched:
            await self.ui.jobs.finished((self, "search"))

    async def open_item(self) -> None:
        await self.cursor_placed()
        await super().open_item()

    @property
    def can_go_back(self) -> bool:
        return any(value not in ("", "draft") for value in self.scope.values())

    async def go_back(self) -> None:
        await self.see(Scope(where="") if self.scope.get("where") else Scope(lens="", metric="", revision="draft"))

    async def clicked(self, click: RowClicked) -> None:
        if click.rows.active:
            await super().clicked(click)
        else:
            run = click.rows.items[click.index].value  # the runs on show may be only some
            self._focus(click.rows)
            names = [one.run for one in self.shown.runs]
            click.rows.go(names.index(run) if click.rows is self.rows else click.index)
        self.middle.show()

    async def switch_list(self) -> None:
        self._untouched = False
        if self.lower.current:
            self._focus(self.lower if self.rows.active else self.rows)
