"""Pages that are one table: the tags and the runs."""

from typing import Literal

from triage.filter_syntax import equality
from triage.model import View
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import ListItem, plain
from triage.views.layout import Lines, heading
from triage.views.names import LONG_NAME
from triage.views.records import run_rows, tag_table

EVERY_RUN = "every run"
NO_TAGS = (
    "\nThere are no tags yet. Write notes while you review; when a failure mode keeps coming up, {tag} tags it. "
    "{notes} shows the notes together."
)


class TagsPage(Page):
    """The rows open the cases of every run, or of one."""

    SCOPE = "Tags"
    OPENS = "cases"
    run_name = ""

    async def load(self) -> None:
        self.found = await self.read(self.ws.tags)

    def heading(self, width: int) -> Lines:
        return [heading("Failures by tag", self.found.caption)]

    def items(self, width: int) -> list[ListItem]:
        header, *lines = tag_table(self.found, width)
        tags, runs = self.found.tags, (self.run_name,) if self.run_name else ()
        tag_field = ".".join([*runs, "tag"])
        rows = [
            ListItem([line], self.opener(View("all", runs, where=equality(tag_field, row.tag))), row.tag)
            for line, row in zip(lines, tags, strict=False)
        ]
        rows += [
            ListItem([line], self.opener(View("failures", runs, where=rule.where, reviewed=True)))
            for line, rule in zip(lines[len(tags) :], self.found.rules, strict=False)
        ]
        untagged, failures, *legend = lines[len(rows) :]
        rows += [
            ListItem([untagged], self.opener(View("untagged", runs))),
            ListItem([failures], self.opener(View("failures", runs, reviewed=True))),
        ]
        advice = "" if tags or self.found.rules else NO_TAGS
        return [ListItem([header]), *rows, *plain(legend), *self.advice(advice, width)]

    def hints(self) -> list[tuple[str, str]]:
        words = dict(super().hints()) | {"notes": "notes", "tags_run": f"of {self.run_name or EVERY_RUN}"}
        return [hint for hint in words.items() if hint[0] != "tags_run" or len(self.found.runs) > 1]


class RunsPage(Page):
    SCOPE = "Runs"

    async def load(self) -> None:
        self.found = await self.read(self.ws.runs)

    def heading(self, width: int) -> Lines:
        return [heading("Runs")]

    def items(self, width: int) -> list[ListItem]:
        header, *lines = run_rows(self.found, width, max(LONG_NAME, width - 50))
        return [
            ListItem([header]),
            *(ListItem([line], value=run.run) for line, run in zip(lines, self.found, strict=True)),
        ]


async def rename_tag(page: TagsPage) -> None:
    old = page.selected
    others = [row.tag for row in page.found.tags if row.tag != old]
    new = await page.ask(f"Rename {old} to", others, placeholder="a new name, or pick a tag to merge into")
    await page.record(lambda: page.ws.rename_tag(old, new))


async def choose_run(page: TagsPage) -> None:
    chosen = await page.choose("Open the cases of", [EVERY_RUN, *page.found.runs], page.run_name)
    page.run_name = chosen if chosen in page.found.runs else ""
    page.redraw()


async def rename_run(page: RunsPage) -> None:
    run = page.selected
    name = await page.ask(f"Rename {run} to", text=run)
    await page.record(lambda: page.ws.rename_run(run, name))


async def change_run(page: RunsPage, action: Literal["archive", "remove", "restore"]) -> None:
    run = page.selected
    await page.record(lambda: page.ws.change_runs(action, [run]))
