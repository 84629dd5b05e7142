"""The first screen: the leaderboard, a second one beside it, and the conflicts."""

from typing import TYPE_CHECKING

from rich.text import Text
from textual.app import ComposeResult

from triage.errors import TriageError
from triage.text import count, one_line
from triage.tui.screens.ranking_actions import RankingActions, lacking_view
from triage.tui.widgets.lines import Clicked, Item, Note, Rows, plain
from triage.views.analyses import cause_label, noise_sentence
from triage.views.boards import pair_rows, pair_titles, slice_rows
from triage.views.layout import QUIET, WARN, Lines, fitted, heading, paragraph, with_plain_names
from triage.workspace.aim import Scope
from triage.workspace.conflicts import Conflict, Conflicts
from triage.workspace.rankings import RunSlices

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

NARROW = 130
LOWER_HEIGHT = 7  # lines that the runs leave for the list below
EMPTY = (
    "There are no results here yet.\n\n"
    "Press {import} to import a table of results or a folder of harness logs, or quit and try `triage demo`."
)


def first_page(ui: "TriageApp") -> "RankingsPage":
    return RankingsPage(ui)


def conflict_item(page: "RankingActions", conflict: Conflict, width: int, roomy: bool = False) -> Item:
    label = cause_label(conflict)
    names = [run.run for run in page.shown.runs] if width < NARROW else []
    sentence = Text(one_line(with_plain_names(conflict.sentence, names), 2_000), "" if conflict.supported else QUIET)

    def opened() -> Lines:
        first, *rest = paragraph(sentence, width - label.cell_len - 2)
        explained = paragraph(with_plain_names(f"{conflict.evidence} {conflict.next_step}", names), width, QUIET, "  ")
        return [Text.assemble(fitted(first, width - label.cell_len), label), *rest, *explained]

    line = Text.assemble(fitted(sentence, width - label.cell_len - 2), "  ", label)
    return Item(opened() if roomy else [line], page.opener(conflict.view), conflict, opened)


class RankingsPage(RankingActions):
    SCOPE = "Rankings"
    OPENS = "cases"

    def __init__(self, ui: "TriageApp") -> None:
        super().__init__(ui)
        self.found: Conflicts | RunSlices | None = None
        self.middle = Note(self._lower_heading)
        self.lower = Rows(self._lower_items, self.moved, id="lower")
        self.lower.active = False
        self._untouched = True  # the cursor goes to the first conflict when that is found
        self._loaded = self._searching = False

    def compose(self) -> ComposeResult:
        yield from (self.top, self.rows, self.middle, self.lower)

    async def load(self) -> None:
        if await self.read(self.ws.is_empty):
            self.ranking = self.other = self.found = None
        else:
            try:
                self.ranking = await self.read(self.ws.rank, **self.scope)
            except TriageError:
                if not self.scope:
                    raise
                # Its lens, run or field has been undone or removed.
                self.scope, self.pinned = Scope(), None
                self.ranking = await self.read(self.ws.rank)
            self._searching = True
            self.ui.jobs.later((self, "search"), self._search)
        self._loaded = True

    async def _search(self) -> None:
        scope, ranking = self.scope, self.ranking
        found: Conflicts | RunSlices | None
        try:
            if not ranking or not ranking.runs or await self.read(self.ws.on_holdout, **scope):
                found = None
            elif len(ranking.runs) == 1:
                found = await self.read(self.ws.slices, **scope)
            else:
                found = await self.read(lambda: self.ws.conflicts(**scope))
        finally:
            self._searching = False
        if scope == self.scope:
            self.found = found
            self.lower.redraw()
            if not self.lower.current or (
                self._untouched and (isinstance(found, RunSlices) or (found and found.conflicts))
            ):
                self._focus(self.lower if self.lower.current else self.rows)
            await self._load_beside()

    def _beside(self) -> Scope | None:
        """What the user pinned, or else where the conflict under the cursor lies."""
        item = self.lower.current
        if (
            self.pinned is not None
            or not item
            or not isinstance(conflict := item.value, Conflict)
            or conflict.kind == "preference"
        ):
            return self.pinned
        changes = {
            "revision": Scope(revision=conflict.lens),
            "metric": Scope(metric=conflict.lens),
            "slice": Scope(where=conflict.view.where),
        }
        return self.scope | changes.get(conflict.kind, Scope(lens=conflict.lens, metric=""))

    async def _load_beside(self) -> None:
        beside = self._beside()
        self.other = await self.read(self.ws.rank, **beside) if beside else None
        self.redraw()

    def moved(self) -> None:
        self._untouched = False
        self.rows.redraw()
        if self.lower.active:
            self.ui.jobs.later((self, "beside"), self._load_beside)

    def redraw(self) -> None:
        runs = len(self.ranking.runs) if self.ranking else 0
        room = max(3, (self.size.height or self.ui.size.height - 4) - LOWER_HEIGHT - 1)
        self.rows.styles.height = min(runs + (runs < room), room) if runs else 6
        super().redraw()
        self.middle.show()
        self.lower.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def heading(self, width: int) -> Lines:
        return [pair_titles(self.ranking, self.other, width - 1)] if self.ranking else [Text()]

    def items(self, width: int) -> list[Item]:
        if not self.ranking or not self.ranking.runs:
            return self.advice(EMPTY, width) if self._loaded else []
        lines = pair_rows(self.ranking, self.other, width, self.pair_in_focus[: 1 + self.lower.active])
        return [
            Item([line], self.opener(self.view("failures", run.run)), run.run)
            for line, run in zip(lines, self.ranking.runs, strict=True)
        ]

    @property
    def pair_in_focus(self) -> tuple[str, str]:
        names = [run.run for run in self.ranking.runs] if self.ranking else []
        if self.lower.active and (item := self.lower.current) and isinstance(item.value, Conflict):
            return item.value.runs
        here = names[min(self.rows.cursor, len(names) - 1)] if names else ""
        return here, next((name for name in names if name != here), "")

    def _lower_heading(self, width: int) -> Lines:
        if not self.ranking or not self.ranking.runs:
            return []
        run = self.ranking.runs[min(self.rows.cursor, len(self.ranking.runs) - 1)]
        detail = "searching…" if self._searching else ""
        if self.rows.active and not detail:
            detail = " · ".join(
                [run.run, self.ranking.interval(run.low, run.high), count(run.cases, "case"), *run.remarks]
            )
        title = heading("Failures and worst slices" if len(self.ranking.runs) == 1 else "Conflicts")
        return [
            Text.assemble(
                title,
                fitted(Text(one_line(detail, width - title.cell_len - 2), QUIET), width - title.cell_len, right=True),
            )
        ]

    def _lower_items(self, width: int) -> list[Item]:
        found, items = self.found, list[Item]()
        if isinstance(found, RunSlices):
            items.append(
                Item(
                    [Text(count(found.failures, "failure"), "bold")],
                    self.opener(self.view("failures", found.run)),
                )
            )
            lines = slice_rows(found, min(width, 110))
            items += [
                Item([line], self.opener(self.view("failures", found.run, where=one.where)))
                for line, one in zip(lines, found.slices, strict=True)
            ]
        elif found:
            roomy = len(found.conflicts) * 4 < self.lower.size.height
            items += [conflict_item(self, conflict, width, roomy) for conflict in found.conflicts]
            if not found.conflicts:
                searched = f"None holds up in {count(found.comparisons, 'comparison')}."
                items += self.advice(searched + " {open} on a run opens its failures.", width)
            if found.noise:
                items.append(Item([Text(noise_sentence(found), QUIET)], lambda: self._open_noise(found)))
        elif self.ranking and self.ranking.runs and not self._searching:
            items += plain(paragraph("Holdout cases take no part in the search for conflicts.", width, QUIET))
        return items + self._chores()

    def _chores(self) -> list[Item]:
        if not self.ranking:
            return []
        stale = sum(run.stale for run in self.ranking.runs)
        chores = [(f"{count(stale, 'stale result')} left out: give verdicts", self.view("stale"))] * bool(stale)
        for field, number in self.ranking.lacking.items():
            chores.append(
                (f"{count(number, 'case')} without {field}, which this lens reads: fill it in", lacking_view(field))
            )
        items = [Item([Text(one_line(words), WARN)], self.opener(view)) for words, view in chores]
        if len(self.ranking.runs) > 1 and isinstance(self.found, Conflicts):
            items.append(Item([Text("Look for wrong labels", QUIET)], self.opener(self.view("suspects"))))
        return items

    async def _open_noise(self, found: Conflicts) -> None:
        from triage.tui.screens.tables import ListPage

        title = heading(noise_sentence(found), f"the strongest {len(found.within_noise):,}")
        await self.push(
            ListPage(self.ui, [title], lambda width: [conflict_item(self, one, width) for one in found.within_noise])
        )

    @property
    def cursor_rows(self) -> Rows:
        return self.lower if self.lower.active else self.rows

    def _focus(self, rows: Rows) -> None:
        self.rows.active, self.lower.active = rows is self.rows, rows is self.lower
        self.redraw()

    def move(self, steps: int) -> None:
        self._untouched = False
        if (
            not self.cursor_rows.move(steps)
            and abs(steps) == 1
            and (steps > 0) == self.rows.active
            and self.lower.current
        ):
            self._focus(self.lower if self.rows.active else self.rows)
            self.cursor_rows.go(0 if self.lower.active else len(self.rows.items) - 1)
        self.middle.show()

    def hints(self) -> list[tuple[str, str]]:
        if not self.ranking:
            return [("import", "import")]
        return [
            (action, "list" if action == "switch" and self.rows.active else words) for action, words in super().hints()
        ]

    async def do(self, action: str) -> None:
        if self._untouched and action in ("open", "prefer", "compare"):
            await self.ui.jobs.finished((self, "search"))
        await super().do(action)

    async def clicked(self, click: Clicked) -> None:
        if click.rows.active:
            await super().clicked(click)
        else:
            self._focus(click.rows)
            click.rows.go(click.index)
        self.middle.show()

    async def do_switch(self) -> None:
        self._untouched = False
        if self.lower.current:
            self._focus(self.lower if self.rows.active else self.rows)

    async def do_copy_conflict(self) -> None:
        item = self.lower.current
        if not item or not isinstance(conflict := item.value, Conflict) or not self.ranking:
            raise TriageError("There is no conflict under the cursor.")
        self.ui.copy_to_clipboard(f"{conflict.sentence} {conflict.evidence} ({self.ranking.caption})")
        self.ui.say("Copied the conflict.")
