"""The Issues tab: what waits for a decision, and what is in quarantine."""

from msgspec.structs import asdict

from triage.errors import NewClassError, TriageError
from triage.records.decisions import WAITING, Issue, Receipt
from triage.text import listed
from triage.tui.screens.case_views import view_of_cases
from triage.tui.screens.dispute import DisputePage
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import Draw, ListItem, ListItems, VirtualItems
from triage.tui.widgets.prompt import Option
from triage.views.boards import effect_lines
from triage.views.layout import QUIET, Lines, fitted, heading, moment, paragraph
from triage.views.log_text import format_setting
from triage.views.records import issue_row

EFFECT_LINES = 6
RULES = {
    "second-author": "yes if a teammate must accept each correction",
    "label-policy": "the version of your labelling guide",
    "inclusion": "a filter that a case must match to count",
    "reveal-budget": "how many holdout groups may be exposed",
    "visible-fields": "fields shown even on sealed cases",
}


def _preview(summary: str, receipt: Receipt) -> Draw:
    return lambda width: [*paragraph(summary, width), *effect_lines(receipt.effect, width, EFFECT_LINES)]


class IssuesPage(Page):
    SCOPE = "Issues"
    OPENS = "cases"
    closed = False  # whether issues that are decided are shown

    async def load(self) -> None:
        self.found = await self.read(self.ws.issues, self.closed)

    def heading(self, width: int) -> Lines:
        counts = {
            "waiting": sum(one.status in WAITING for one in self.found),
            "in quarantine": sum(one.status == "quarantined" for one in self.found),
        }
        return [heading("Issues", " · ".join(f"{number:,} {words}" for words, number in counts.items()))]

    def hints(self) -> list[tuple[str, str]]:
        item = self.rows.current
        return [("open", "choose a side")] if item and item.value and item.value.sides else super().hints()

    def items(self, width: int) -> ListItems:
        if not self.found:
            return self.advice(
                "\nNothing is open. In Review, {issue} files an issue and {quarantine} quarantines a case; "
                "{closed} here shows those that are decided.",
                width,
            )

        def item(index: int) -> ListItem:
            issue = self.found[index]
            line = fitted(issue_row(issue), width)
            facts = [
                issue.kind,
                listed(issue.cases, 4),
                f"by {issue.author}, {moment(issue.time)}",
                issue.decided_by and f"decided by {issue.decided_by}",
            ]

            def opened() -> Lines:
                evidence = paragraph(issue.evidence[:2_000], width, indent="  ")[:8]
                return [
                    fitted(issue_row(issue, brief=True), width),
                    *evidence,
                    *paragraph(" · ".join(filter(None, facts)), width, QUIET, "  "),
                ]

            opens = self.opener(view_of_cases(issue.cases)) if issue.cases else None
            if issue.sides:
                return ListItem([line], lambda: self.push(DisputePage(issue)), issue, opened)
            return ListItem([line], opens, issue, opened)

        return VirtualItems(len(self.found), item)


def _waiting_issue(page: IssuesPage) -> Issue:
    issue: Issue = page.selected
    if issue.status not in WAITING:
        raise TriageError(f"This one is {issue.status}, so there is nothing to accept or reject.")
    return issue


async def accept(page: IssuesPage) -> None:
    issue = _waiting_issue(page)
    receipt = await page.read(page.ws.accept, issue.id, dry_run=True)
    if issue.status == "open":
        title, note = "Close it, agreeing that the case is at fault? No score changes.", None
    else:
        title, note = "Accept?", _preview(issue.resolution, receipt)
    reason = await page.ask(title, optional=True, placeholder="a reason, if you like", note=note)
    await page.record(lambda: page.ws.accept(issue.id, reason))


async def reject(page: IssuesPage) -> None:
    issue = _waiting_issue(page)
    reason = await page.ask("Reject?", optional=True, placeholder="a reason, if you like")
    await page.record(lambda: page.ws.reject(issue.id, reason))


async def restore_issue(page: IssuesPage) -> None:
    issue: Issue = page.selected
    if issue.status != "quarantined":
        raise TriageError("This one holds no case in quarantine.")
    reason = await page.reason(f"Restore {listed(issue.cases, 2)}", ["hard but valid", "resolved"])
    await page.record(lambda: page.ws.restore(issue.cases, reason))


async def toggle_closed(page: IssuesPage) -> None:
    page.closed = not page.closed
    await page.load()
    page.redraw()


async def apply_table(page: IssuesPage) -> None:
    path = await page.ask_path("A table with case_id, action, value and reason")
    receipt = await page.read(page.ws.apply, path, dry_run=True)
    preview = _preview(receipt.summary, receipt)
    reason = await page.ask("Apply them all?", optional=True, placeholder="a reason, if you like", note=preview)
    try:
        await page.record(lambda: page.ws.apply(path, reason))
    except NewClassError as doubt:
        if await page.agrees(doubt.question, yes="apply anyway"):
            await page.record(lambda: page.ws.apply(path, reason, yes=True))


async def change_policy(page: IssuesPage) -> None:
    rules = {
        name.replace("_", "-"): format_setting(value) for name, value in asdict(await page.read(page.ws.policy)).items()
    }
    name = await page.choose(
        "Policy", (Option(name, f"{value or 'none'}: {RULES[name]}") for name, value in rules.items())
    )
    value = await page.ask(f"Set {name} to", text=rules[name], optional=True)
    await page.record(lambda: page.ws.set_policy({name: value}))
