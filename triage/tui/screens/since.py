"""A run since its baseline: what broke, what was fixed, and the score over time. Each count opens its cases."""

from msgspec.structs import replace
from rich.text import Text

from triage.model import View
from triage.records.scores import scope_of
from triage.tui.screens.compare import ComparePage
from triage.tui.screens.page import Page
from triage.tui.screens.patterns import PatternList, pattern_under_cursor
from triage.tui.widgets.lines import ListItem, plain
from triage.tui.widgets.prompt import Option
from triage.views.layout import QUIET, WARN, Lines, heading, moment, paragraph
from triage.views.since import change_rows, chart_lines, since_title

RUN_BEFORE = "the run before"


class SincePage(Page):
    """Without a run, it follows the newest one."""

    SCOPE = "Since"
    OPENS = "cases"

    def __init__(self, view: View, run: str = "") -> None:
        super().__init__()
        self.view, self.run_name, self.baseline = view, run, ""
        self.patterns = PatternList(self)
        self._warnings: dict[tuple[str, str], str] = {}  # of a worse slice and an earlier drop, by run and baseline

    async def load(self) -> None:
        self.found = await self.read(self.ws.since, self.run_name, self.baseline, slices=False, **scope_of(self.view))
        self._look_for_causes()

    def _look_for_causes(self) -> None:
        """In the background, so that no key waits."""
        self.ui.jobs.later((self, "slices"), self._find_warnings)
        self.patterns.look_for(self.found.run, self.found.baseline, False, scope_of(self.view))

    async def _find_warnings(self) -> None:
        await self.ui.drawn()
        runs = self.found.run, self.found.baseline
        found = await self.read(self.ws.since, *runs, **scope_of(self.view))
        by_slice = found.worse_slice.sentence if found.worse_slice else ""
        self._warnings = {runs: f"{by_slice} {found.earlier_drop}".strip()}
        if self.is_attached:
            self.redraw()

    def hints(self) -> list[tuple[str, str]]:
        return [hint for hint in super().hints() if hint[0] != "tag_since" or pattern_under_cursor(self)]

    async def see(self, run: str, baseline: str = "") -> None:
        """Change to other runs, if they can be compared."""
        self.found = await self.read(self.ws.since, run, baseline, slices=False, **scope_of(self.view))
        self.run_name, self.baseline = run, baseline
        self._look_for_causes()
        self.redraw()

    def heading(self, width: int) -> Lines:
        title = heading(since_title(self.found, width // 3), self.found.caption)
        return [title, *paragraph(self.found.sentence, width), Text()]

    def items(self, width: int) -> list[ListItem]:
        found = self.found
        view = replace(self.view, runs=(found.baseline, found.run), reviewed=True)
        counts = [
            ListItem([line], self.opener(replace(view, queue=change.queue)))
            for line, change in zip(change_rows(found, width), found.changes, strict=True)
        ]
        warning = self._warnings.get((found.run, found.baseline))
        by_slice = ListItem(
            [*(paragraph(warning, width, WARN) if warning else ()), Text("See the gap on each slice", QUIET)],
            lambda: self.push(ComparePage((found.run, found.baseline), self.view)),
        )
        patterns = [*plain([Text()]), *self.patterns.items(width, titled=True)]
        return [*counts, by_slice, *patterns, *plain([Text(), *chart_lines(found, min(width, 120))])]


async def _run_options(page: SincePage, but: str = "") -> list[Option]:
    """Newest first."""
    runs = reversed(await page.read(page.ws.runs))
    return [Option(run.run, moment(run.time)) for run in runs if run.status != "removed" and run.run != but]


async def step(page: SincePage, runs: int) -> None:
    """Go to an earlier or a later run."""
    names = [one.run for one in page.found.scores]
    place = names.index(page.found.run) + runs
    if not 0 <= place < len(names):
        raise page.refusal(f"There is no {'later' if runs > 0 else 'earlier'} run.")
    await page.see(names[place])


async def choose_run(page: SincePage) -> None:
    await page.see(await page.choose("Run", await _run_options(page), page.found.run))


async def choose_baseline(page: SincePage) -> None:
    options = await _run_options(page, but=page.found.run)
    await page.see(page.found.run, await page.choose("Since", options, page.found.baseline))


async def pin_baseline(page: SincePage) -> None:
    options = [Option(RUN_BEFORE, "pin none"), *await _run_options(page)]
    chosen = await page.choose("Measure every run against", options, page.found.baseline)
    page.baseline = ""
    await page.record(lambda: page.ws.pin_baseline("" if chosen == RUN_BEFORE else chosen))
