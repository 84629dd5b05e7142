"""The steps that undo cannot take back: revealing, promoting and redacting."""

from collections.abc import Sequence

from msgspec.structs import replace
from rich.text import Text

from triage.errors import TriageError
from triage.text import count, listed
from triage.tui.screens.queue_page import QueuePage
from triage.views.layout import WARN, paragraph


class Lasting(QueuePage):
    async def _cross(self, verb: str, quick: Sequence[str]) -> tuple[list[str], str]:
        ids = list(self.targets(await self.case()))
        moves = await self.read(self.ws.preview_promotion, ids)
        if verb == "Reveal" and not moves.sealed_groups:
            raise TriageError("This case is not sealed.")
        budget = "" if moves.budget_left is None else f"; the budget has {moves.budget_left:,} left"
        lasting = Text(
            f"This exposes {count(moves.sealed_groups, 'sealed group')} for good{budget}." * bool(moves.sealed_groups),
            WARN,
        )
        fate = "be shown" if verb == "Reveal" else "become diagnostic fixtures"
        what = f"{count(len(moves.cases), 'case')} will {fate}: {listed(moves.cases, 8)}."
        reason = await self.reason(
            f"{verb} {listed(ids, 2)}",
            quick,
            note=lambda width: [*paragraph(what, width), *paragraph(lasting, width)],
        )
        self.marks = {}
        return ids, reason

    async def do_reveal(self) -> None:
        ids, reason = await self._cross("Reveal", [])
        await self.record(lambda: self.ws.reveal(ids, reason), undoable=False)
        await self.refresh_case()

    async def do_promote(self) -> None:
        ids, reason = await self._cross("Promote", ["must not regress"])
        receipt = await self.record(lambda: self.ws.promote(ids, reason))
        advice = self.ui.keys.told("; {holdout} then {export_fixtures} exports the fixtures")
        self.acknowledge(replace(receipt, summary=receipt.summary + advice))
        await self.refresh_case()

    async def do_redact(self) -> None:
        ids = list(self.targets(await self.case()))
        reason = await self.reason(f"Why must the text of {listed(ids, 2)} go?")
        if (
            await self.choose(
                f"Erase the text of {count(len(ids), 'case')}? This cannot be undone.", ["keep it", "erase it"]
            )
            == "erase it"
        ):
            self.marks = {}
            await self.record(lambda: self.ws.redact(ids, reason, yes=True), undoable=False)
