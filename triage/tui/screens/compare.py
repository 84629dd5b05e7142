"""Two runs side by side. Each number opens its cases."""

from msgspec.structs import replace
from rich.text import Text

from triage.filter_syntax import both
from triage.model import View
from triage.records.compare import Comparison
from triage.records.scores import scope_of
from triage.tui.screens.audit_part import AuditPart
from triage.tui.screens.page import Page
from triage.tui.widgets.lines import ListItem, plain
from triage.views.analyses import gap_rows, outcome_rows, worse_slice_lines
from triage.views.layout import QUIET, Lines, cell, grid, heading, paragraph


class ComparePage(Page):
    OPENS = "cases"

    def __init__(self, runs: tuple[str, str], view: View) -> None:
        super().__init__()
        self.runs, self.view = runs, replace(view, runs=runs)
        self._audit = AuditPart(self, self._audited)

    async def load(self) -> None:
        self.found = await self._audit.read(self.ws.compare, *self.runs, limit=0, **scope_of(self.view))

    def _audited(self, found: Comparison) -> None:
        self.found = found
        self.redraw()

    def heading(self, width: int) -> Lines:
        verdict = [*paragraph(self.found.sentence, width), *worse_slice_lines(self.found, width)]
        return [heading("Compare", self.found.caption), *verdict, Text()]

    def items(self, width: int) -> list[ListItem]:
        found, view = self.found, self.view
        views = [replace(view, queue="regressions"), replace(view, queue="regressions", runs=view.runs[::-1])]
        views += [replace(view, queue=queue) for queue in ("both", "neither", "deciding")]
        deciding = "decide the order" if found.exact else "decide the order, approximately"
        rows = [*outcome_rows(found), (deciding, found.deciding)]
        lines = grid([[cell(f"{cases:,}", "bold"), label] for label, cases in rows], "><", width)
        items = [
            ListItem([line], self.opener(replace(target, reviewed=True)))
            for line, target in zip(lines, views, strict=True)
        ]
        if found.winner and found.detectable:  # else the sentence has said it
            items += plain([Text(f"These cases can detect a gap of {found.size(found.detectable)} or more.", QUIET)])
        items += plain([Text()])
        if found.slices:
            items.append(ListItem([heading("Gap by slice", "p is not corrected for the number of slices")]))
        pairs = zip(gap_rows(found, min(width, 110)), found.slices, strict=True)
        return items + [
            ListItem([line], self.opener(replace(view, queue="deciding", where=both(view.where, one.where))))
            for line, one in pairs
        ]
