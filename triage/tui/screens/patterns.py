"""How a run fails: its patterns, each of which opens its cases or tags them."""

from collections.abc import Callable
from functools import partial

from rich.text import Text

from triage.errors import CancelledError, TriageError
from triage.records.patterns import Pattern, Patterns
from triage.records.scores import Scope
from triage.text import count, one_line
from triage.tui.screens.page import Page
from triage.tui.screens.topics import topic_under_cursor
from triage.tui.widgets.lines import ListItem, plain
from triage.tui.widgets.prompt import Option
from triage.views.layout import ACCENT, QUIET, Lines, cell, heading, paragraph
from triage.views.patterns import pass_mark_advice, pattern_evidence, pattern_rows, patterns_summary, patterns_title

WIDEST = 130  # columns of the table
AS_RULE = "a rule for every run"


class PatternList:
    """A page's rows of patterns. They are found in the background, so that no key waits for them."""

    def __init__(self, page: Page) -> None:
        self._page = page
        self._asked: tuple[object, ...] = ()
        self.found: Patterns | None = None
        self._problem = ""

    def look_for(self, run: str, against: str, only_worse: bool, scope: Scope) -> None:
        asked = run, against, only_worse, scope
        if asked != self._asked:
            self._asked, self.found, self._problem = asked, None, ""
        work = partial(self._page.ws.patterns, run, against, only_worse=only_worse, **scope)
        self._page.ui.jobs.later((self, "patterns"), partial(self._find, asked, work))

    async def _find(self, asked: tuple[object, ...], work: Callable[[], Patterns]) -> None:
        await self._page.ui.drawn()
        try:
            found, problem = await self._page.read(work), ""
        except CancelledError:
            raise
        except TriageError as error:
            found, problem = None, str(error)
        if asked == self._asked and self._page.is_attached:
            self.found, self._problem = found, problem
            self._page.redraw()

    def items(self, width: int, titled: bool = False) -> list[ListItem]:
        if not (found := self.found):
            return plain(paragraph(self._problem or "Looking for patterns…", width, QUIET))
        if not found.failures:
            return [] if titled else plain([Text("There are no failures here.")])
        header, *lines = pattern_rows(found, min(width, WIDEST), patterns_title(found) if titled else "")
        items = [
            ListItem([line], self._page.opener(one.view), one, partial(_opened, line, one, width))
            for line, one in zip(lines, found.patterns, strict=False)
        ]
        rest = [ListItem([line], self._page.opener(found.unexplained_view)) for line in lines[len(items) :]]
        return [ListItem([header]), *items, *rest]


def _opened(line: Text, pattern: Pattern, width: int) -> Lines:
    evidence = paragraph(pattern_evidence(pattern), width, QUIET, "  ")
    return [line, *evidence, *paragraph(cell(pattern.where, ACCENT), width, indent="  ")]


def pattern_under_cursor(page: Page) -> Pattern | None:
    item = page.cursor_rows.current
    return item.value if item and isinstance(item.value, Pattern) else None


class PatternsPage(Page):
    SCOPE = "Patterns"
    OPENS = "read"

    def __init__(self, run: str, scope: Scope) -> None:
        super().__init__()
        self.run_name, self.against, self.scope = run, "", scope
        self.patterns = PatternList(self)

    async def load(self) -> None:
        self.patterns.look_for(self.run_name, self.against, True, self.scope)

    def heading(self, width: int) -> Lines:
        if not (found := self.patterns.found):
            return [heading(f"How {self.run_name} fails"), Text(), Text()]
        title = heading(patterns_title(found), patterns_summary(found))
        return [title, cell(found.caption, QUIET), Text(), *pass_mark_advice(found, width)]

    def items(self, width: int) -> list[ListItem]:
        return self.patterns.items(width)

    def hints(self) -> list[tuple[str, str]]:
        has_other = self.patterns.found and self.patterns.found.other
        applies: dict[str, object] = {"tag_pattern": pattern_under_cursor(self), "worse_since": has_other}
        applies["pattern_field"] = topic_under_cursor(self)
        return [hint for hint in super().hints() if applies.get(hint[0], True)]


async def choose_earlier(page: PatternsPage) -> None:
    everything = "every failure"
    others = [run for run in (await page.read(page.ws.overview)).runs if run != page.run_name]
    chosen = await page.choose("Only what got worse since", [*others, everything], page.against)
    page.against = chosen if chosen in others else ""
    await page.load()
    page.redraw()


async def tag_all(page: Page) -> None:
    if not (pattern := pattern_under_cursor(page)):
        raise TriageError("There is no pattern under the cursor.")
    known = await page.read(page.ws.tag_names)
    tag = await page.ask(f"Tag {one_line(pattern.name, 50)}", known, placeholder="a failure mode")
    these = Option(f"these {count(pattern.failures, 'failure')}")
    rule = Option(AS_RULE, "later ones too; counted apart from tags given by reading")
    if pattern.kind not in ("tag", "note", "topic") and await page.choose(f"Tag {tag}", [these, rule]) == AS_RULE:
        await page.record(lambda: page.ws.add_tag_rule(tag, pattern.rule))
    else:
        await page.record(lambda: page.ws.tag_pattern(pattern, tag))
