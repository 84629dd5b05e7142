"""What is left of the holdout, and the ways across its boundary."""

from rich.text import Text

from triage.model import View
from triage.records.decisions import Receipt
from triage.records.holdout import CAVEAT, HoldoutStatus
from triage.records.rankings import Ranking
from triage.text import count, listed
from triage.tui.screens.audit_part import AuditPart
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import ListItem, plain
from triage.views.boards import pair_rows, pair_titles
from triage.views.layout import QUIET, WARN, Lines, heading, paragraph
from triage.views.records import exposure_rows, holdout_lines, replenished_lines, replenished_sentence

NONE_YET = (
    "\nThere is no holdout. Cases that people have read can no longer show whether a change generalises, "
    "so {split} seals a share of the groups before anyone reads them.\n\n{leaks} looks for duplicates."
)


class HoldoutPage(Page):
    SCOPE = "Holdout"
    OPENS = "sealed ids"

    def __init__(self) -> None:
        super().__init__()
        self._audit = AuditPart(self, self._audited)

    async def load(self) -> None:
        self.status: HoldoutStatus | None = None
        self.boards: tuple[Ranking, Ranking] | None = None
        if not await self.read(self.ws.is_empty):
            status = await self.read(self.ws.holdout)
            if "holdout" in (await self.read(self.ws.overview)).lenses:
                self.boards = (
                    await self.read(self.ws.rank, lens="holdout"),
                    await self._audit.read(self.ws.rank, lens="overall"),
                )
            self.status = status if self.boards or status.exposures else None

    def _audited(self, overall: Ranking) -> None:
        if self.boards:
            self.boards = self.boards[0], overall
            self.redraw()

    def heading(self, width: int) -> Lines:
        return [heading("Holdout")]

    def items(self, width: int) -> list[ListItem]:
        if not self.status:
            return self.advice(NONE_YET, width)
        items = plain([*holdout_lines(self.status, width), Text()])
        if self.boards:
            pairs = zip(pair_rows(*self.boards, width), self.boards[0].runs, strict=True)
            items.append(ListItem([pair_titles(*self.boards, width)]))
            items += [ListItem([line], self.opener(View("holdout", (run.run,)))) for line, run in pairs]
            remarks = dict.fromkeys(remark for run in self.boards[0].runs for remark in run.remarks)
            if remarks:
                items += plain(paragraph(f"! {'; '.join(remarks)}", width, WARN))
        rows = exposure_rows(self.status, width)
        exposures = [ListItem([line], self.opener(View("all", where="status=exposed"))) for line in reversed(rows)]
        return [
            *items,
            *plain([Text(), heading("Exposures")]),
            *(exposures or plain([Text("Nobody has seen any of it.", QUIET)])),
        ]


async def split(page: HoldoutPage) -> None:
    share = await page.ask("The share of groups to hold out", ["0.2", "0.1", "0.3"])
    reason = await page.reason("What is this holdout for?", ["release holdout"])
    await page.record(lambda: page.ws.split(share, reason), undoable=False)


async def replenish(page: HoldoutPage) -> None:
    path = await page.ask_path("A table of new cases")
    plan = await page.read(page.ws.replenish, path, dry_run=True)
    reason = await page.ask(
        "Replenish?",
        optional=True,
        placeholder="a reason, if you like",
        note=lambda width: replenished_lines(plan, width),
    )
    done = await page.ui.jobs.attempt(lambda: page.ws.replenish(path, reason))
    await page.recorded(Receipt(done.id, replenished_sentence(done)), undoable=False)


async def leaks(page: HoldoutPage) -> None:
    await page.review(View("leaks"))
    page.ui.say(CAVEAT)


async def export_holdout(page: HoldoutPage) -> None:
    path = await page.ask_path("Write the sealed cases to", "holdout.jsonl")
    reason = await page.reason("What is the export for?", ["to run models on"])
    done = await page.ui.jobs.attempt(lambda: page.ws.export_holdout(path, reason))
    page.ui.say(f"Wrote {count(done.cases, 'sealed case')} to {done.files[0]}. Run models on it, and do not read it.")


async def export_fixtures(page: HoldoutPage) -> None:
    path = await page.ask_path("Write the fixtures and their tests to", "fixtures")
    done = await page.write(page.ws.export_fixtures, path)
    page.ui.say(
        f"Wrote {count(done.cases, 'fixture')} to {listed(done.files)}. "
        "Run them with TRIAGE_FUNCTION=module:function pytest."
    )
