"""What waits for a decision."""

from typing import TYPE_CHECKING

from msgspec.structs import asdict

from triage.errors import TriageError
from triage.model import View
from triage.text import listed
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import Draw, Item, Items, Virtual
from triage.tui.widgets.prompt import Option
from triage.views.boards import effect_lines
from triage.views.layout import QUIET, Lines, fitted, heading, moment, paragraph
from triage.views.records import issue_row
from triage.workspace.basis import Receipt
from triage.workspace.decisions.issues import WAITING, Issue
from triage.workspace.revisions.filters import equality
from triage.workspace.wording import setting

if TYPE_CHECKING:
    from triage.tui.app import TriageApp

EFFECT_LINES = 6
RULES = {
    "second-author": "yes if a teammate must accept each correction",
    "label-policy": "the version of your labelling guide",
    "inclusion": "a filter that a case must match to count",
    "reveal-budget": "how many holdout groups may be exposed",
    "visible-fields": "fields shown even on sealed cases",
}


def first_page(ui: "TriageApp") -> "IssuesPage":
    return IssuesPage(ui)


def view_of_cases(ids: list[str]) -> View:
    return View("all", where=equality("id", *ids))


def receipt_preview(receipt: Receipt) -> Draw:
    return lambda width: [
        *paragraph(receipt.summary.removeprefix("would have ").removeprefix("accepted: "), width),
        *effect_lines(receipt.effect, width, EFFECT_LINES),
    ]


class IssuesPage(Page):
    SCOPE = "Issues"
    OPENS = "cases"
    closed = False

    async def load(self) -> None:
        self.found = await self.read(self.ws.issues, self.closed)

    def heading(self, width: int) -> Lines:
        counts = {
            "waiting": sum(one.status in WAITING for one in self.found),
            "in quarantine": sum(one.status == "quarantined" for one in self.found),
        }
        return [heading("Issues", " · ".join(f"{number:,} {words}" for words, number in counts.items()))]

    def items(self, width: int) -> Items:
        if not self.found:
            return self.advice(
                "\nNothing is open. In Review, {issue} files an issue and {quarantine} quarantines a case; "
                "{closed} here shows those that are decided.",
                width,
            )

        def item(index: int) -> Item:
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

            return Item([line], lambda: self.review(view_of_cases(issue.cases)), issue, opened)

        return Virtual(len(self.found), item)

    def _waiting(self) -> Issue:
        issue: Issue = self.selected
        if issue.status not in WAITING:
            raise TriageError(f"This one is {issue.status}, and waits for no decision.")
        return issue

    async def do_accept(self) -> None:
        issue = self._waiting()
        preview = receipt_preview(await self.read(self.ws.accept, issue.id, dry_run=True))
        reason = await self.ask(
            "Accept?" if issue.status != "open" else "Close it as a real fault? No score changes.",
            optional=True,
            placeholder="a reason, if you like",
            note=preview if issue.status != "open" else None,
        )
        await self.record(lambda: self.ws.accept(issue.id, reason))

    async def do_reject(self) -> None:
        issue = self._waiting()
        reason = await self.ask("Reject?", optional=True, placeholder="a reason, if you like")
        await self.record(lambda: self.ws.reject(issue.id, reason))

    async def do_restore_issue(self) -> None:
        issue: Issue = self.selected
        if issue.status != "quarantined":
            raise TriageError("This one holds no case in quarantine.")
        reason = await self.reason(f"Restore {listed(issue.cases, 2)}", ["hard but valid", "resolved"])
        await self.record(lambda: self.ws.restore(issue.cases, reason))

    async def do_closed(self) -> None:
        self.closed = not self.closed
        await self.load()
        self.redraw()

    async def do_apply(self) -> None:
        path = await self.ask_path("A table with case_id, action, value and reason")
        preview = receipt_preview(await self.read(self.ws.apply, path, dry_run=True))
        reason = await self.ask("Apply them all?", optional=True, placeholder="a reason, if you like", note=preview)
        await self.record(lambda: self.ws.apply(path, reason))

    async def do_policy(self) -> None:
        rules = {
            name.replace("_", "-"): setting(value) for name, value in asdict(await self.read(self.ws.policy)).items()
        }
        name = await self.choose(
            "Policy", (Option(name, f"{value or 'none'}: {RULES[name]}") for name, value in rules.items())
        )
        value = await self.ask(f"Set {name} to", text=rules[name], optional=True)
        await self.record(lambda: self.ws.set_policy({name: value}))
