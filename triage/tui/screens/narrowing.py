"""Choosing a queue, and changing which cases it holds and in what order."""

from msgspec.structs import replace as changed

from triage.model import View
from triage.text import count
from triage.tui.screens.page import Page
from triage.tui.screens.queue_page import QueuePage
from triage.tui.widgets.prompt import Option
from triage.workspace.revisions.filters import both, equality, quoted

PAIRED = ("deciding", "regressions", "both", "neither")


async def choose_queue(page: Page) -> View:
    queues, overview = await page.read(page.ws.queues), await page.read(page.ws.overview)
    name = await page.choose(
        "Queue", (Option(*pair) for pair in queues.items() if pair[0] not in ("swing", "confusion"))
    )
    runs: tuple[str, ...] = ()
    if name in PAIRED:
        first = await page.choose("The baseline" if name == "regressions" else "First run", overview.runs)
        runs = first, await page.choose("The other run", (run for run in overview.runs if run != first))
    elif name == "failures" and len(overview.runs) > 1:
        runs = tuple({await page.choose("Failures of", ["any run", *overview.runs])}.intersection(overview.runs))
    return await page.read(page.ws.view, name, runs)


class Narrowing(QueuePage):
    _searched = ""  # the latest search, which the next one replaces

    async def do_filter(self) -> None:
        where = await self.ask_filter(self.view.where, lambda text: len(self.ws.queue(changed(self.view, where=text))))
        await self.open_view(changed(self.view, where=where))

    async def do_search(self) -> None:
        text = await self.ask("Search inputs, references and outputs")
        kept = self.view.where.removesuffix(self._searched).strip()
        await self.open_view(changed(self.view, where=both(kept, quoted(text))))
        self._searched = quoted(text)

    async def do_sort(self) -> None:
        overview = await self.read(self.ws.overview)
        names = [*overview.fields, *overview.scores, *overview.measures, "length", "id"]
        options = [
            Option(f"{sign}{name}", words) for name in names for sign, words in (("", "rising"), ("-", "falling"))
        ]
        sort = await self.choose("Sort by", [Option("none", "the queue's own order"), *options], self.view.sort)
        await self.open_view(changed(self.view, sort="" if sort == "none" else sort))

    async def do_jump(self) -> None:
        case_id = await self.ask("Jump to the case", check=self.ws.show)
        if self.queue and (place := await self.read(self.ws.place_of, self.queue, case_id)) is not None:
            self.rows.go(place)
        else:
            await self.open_view(View("all", where=equality("id", case_id)))
            self.ui.say(f"{case_id} is not in that queue, so it is shown alone.")

    async def do_show_reviewed(self) -> None:
        await self.open_view(changed(self.view, reviewed=not self.view.reviewed))

    async def do_save_view(self) -> None:
        name = await self.ask("Save this view as")
        await self.record(lambda: self.ws.save_view(name, self.view))

    async def do_export_queue(self) -> None:
        path = await self.ask_path("Export these cases to (.csv, .jsonl or .parquet)", f"{self.view.queue}.csv")
        done = await self.ui.jobs.attempt(lambda: self.ws.export(path, queue=self.view))
        self.ui.say(f"Wrote {count(done.cases, 'case')} to {done.files[0]}")
