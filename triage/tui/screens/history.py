"""The log, newest first, and the releases made from it."""

from functools import partial

from rich.text import Text

from triage.errors import TriageError
from triage.records.decisions import LogLine, Receipt
from triage.text import count
from triage.tui.pager import Pager
from triage.tui.screens.case_views import view_of_cases
from triage.tui.screens.page import Page
from triage.tui.screens.text_page import TextPage
from triage.tui.widgets.lines import ListItem, ListItems, VirtualItems
from triage.tui.widgets.prompt import Option
from triage.views.analyses import check_lines, diff_lines
from triage.views.layout import QUIET, Lines, fitted, heading
from triage.views.records import WIDE_LOG, entry_details, log_row


class HistoryPage(Page):
    SCOPE = "History"
    OPENS = "cases"

    async def load(self) -> None:
        length = await self.read(self.ws.log_length)

        def fetch(start: int, stop: int) -> list[LogLine]:
            return self.ws.log(start=max(0, length - stop), stop=length - start)[::-1]

        pager = Pager(self.ui.jobs, length, fetch, self.redraw)
        if length:
            await pager.fresh(min(self.rows.cursor, length - 1))
        self.pager = pager
        self.moved()

    def moved(self) -> None:
        self.pager.look_at(self.rows.cursor)

    def hints(self) -> list[tuple[str, str]]:
        hints = super().hints()
        return [*hints[:4], ("write_back", "write back"), *hints[4:]]

    def heading(self, width: int) -> Lines:
        return [heading("History", f"{count(self.pager.size, 'entry', 'entries')}, newest first, in UTC")]

    def items(self, width: int) -> ListItems:
        def item(index: int) -> ListItem:
            if not (entry := self.pager.get(index)):
                return ListItem([Text("…", QUIET)], value=False)
            opens = (lambda: self.review(view_of_cases(entry.cases))) if entry.cases else None
            line = fitted(log_row(entry, brief=width < WIDE_LOG), width)
            return ListItem([line], opens, entry, lambda: [line, *entry_details(entry, width)])

        if not self.pager.size:
            return self.advice("\nThe log is empty. Import results from Rankings.", width)
        return VirtualItems(self.pager.size, item)


async def undo_entry(page: HistoryPage) -> None:
    if not (entry := page.selected):
        raise TriageError("That entry is still loading.")
    if await page.choose(f"Undo {entry.author}'s entry: {entry.summary}?", ["undo it", "leave it"]) == "undo it":
        await page.record(lambda: page.ws.undo(entry.id), undoable=False)


async def release(page: HistoryPage) -> None:
    """A release keeps the audits' estimates, so they are worked out while the reason is typed."""
    has_audits = await page.read(page.ws.has_audits)
    if has_audits:
        page.ui.jobs.later("release", partial(page.read, page.ws.prepare_release))
    reason = await page.reason("Why freeze the draft now?")
    if has_audits:
        await page.read(page.ws.prepare_release)  # Escape can abandon this wait, as no lock is held yet
    made = await page.ui.jobs.attempt(lambda: page.ws.release(reason))
    await page.recorded(Receipt(made.hash, f"released {made.release} ({made.hash[:8]})"), undoable=False)


async def diff(page: HistoryPage) -> None:
    revisions = await page.read(page.ws.revisions)
    overview = await page.read(page.ws.overview)
    # A draft that is the same as the latest release has nothing to show.
    earlier, later = revisions[-3:-1] if len(revisions) > 2 and not overview.new_decisions else revisions[-2:]
    before = await page.choose("From", revisions, earlier)
    after = await page.choose("To", (name for name in revisions if name != before), later)
    await page.push(TextPage(f"Diff {before} → {after}", lambda: partial(diff_lines, page.ws.diff(before, after))))


async def write_report(page: HistoryPage, case_text: bool = True) -> None:
    from triage.views.report import as_html, as_markdown, names_html

    path = await page.ask_path("Write a report to (.html or .md)", "report.html")
    write = as_html if names_html(path) else as_markdown
    text = await page.read(lambda: write(page.ws.report(case_text=case_text)))
    await page.write(page.ws.write_text, path, text)
    page.ui.say(f"Wrote {path}")


async def write_report_without_text(page: HistoryPage) -> None:
    await write_report(page, case_text=False)


async def verify(page: HistoryPage) -> None:
    verdict = await page.read(page.ws.verify)
    if not verdict.ok:
        raise TriageError(verdict.fault)
    checked = f"{count(verdict.entries, 'entry', 'entries')} and {count(verdict.files, 'data file')}"
    page.ui.say(f"All is as it was written: {checked}.")


async def edit_datasheet(page: HistoryPage) -> None:
    from triage.views.editor import edit_sections

    sections = page.ui.edit(await page.read(page.ws.datasheet_sections), edit_sections)
    await page.record(lambda: page.ws.describe(sections))


async def change_scorer(page: HistoryPage) -> None:
    names = await page.read(page.ws.scorer_names)
    options = [*(Option(name, what) for name, what in names.items()), Option("imported", "the scores in the files")]
    scorer = await page.ask(
        "Score with", options, placeholder="or number:TOLERANCE, regex:PATTERN, or an installed one"
    )
    runs = (await page.read(page.ws.overview)).runs
    chosen = await page.choose("For", ["every run", *runs])
    reason = await page.reason("Why change the scorer?")
    name = "" if scorer == "imported" else scorer
    only = [chosen] if chosen in runs else []
    receipt = await page.ui.jobs.attempt(lambda: page.ws.set_scorer(name, reason, only))
    await page.recorded(receipt)


async def gate(page: HistoryPage) -> None:
    runs = (await page.read(page.ws.overview)).runs
    baseline = await page.choose("The baseline", runs)
    candidate = await page.choose("The candidate", (run for run in runs if run != baseline))
    await page.push(TextPage("Check", lambda: partial(check_lines, page.ws.check(baseline, candidate))))
