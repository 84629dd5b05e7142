"""The steps that undo cannot take back: revealing, promoting and redacting."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from triage.errors import TriageError
from triage.text import count, listed
from triage.tui.screens.review import ReviewPage
from triage.views.layout import WARN, paragraph
from triage.views.redaction import mention_lines


async def _confirm_exposure(
    page: ReviewPage, verb: str, fate: str, quick: Sequence[str] = (), only_sealed: bool = False
) -> tuple[list[str], str]:
    """Show which cases would leave the seal, and ask why. Returns the targets' ids and the reason."""
    ids = list(page.cursor.targets(await page.cursor.case()))
    moves = await page.read(page.ws.preview_promotion, ids)
    if only_sealed and not moves.sealed_groups:
        raise TriageError("This case is not sealed.")
    what = f"{count(len(moves.cases), 'case')} will {fate}: {listed(moves.cases, 8)}."
    warning = ""
    if moves.sealed_groups:
        budget = "" if moves.budget_left is None else f"; the budget has {moves.budget_left:,} left"
        warning = f"This exposes {count(moves.sealed_groups, 'sealed group')} for good{budget}."
    reason = await page.reason(
        f"{verb} {listed(ids, 2)}",
        quick,
        note=lambda width: [*paragraph(what, width), *paragraph(warning, width, WARN)],
    )
    page.cursor.marks = {}
    return ids, reason


async def reveal(page: ReviewPage) -> None:
    ids, reason = await _confirm_exposure(page, "Reveal", "be shown", only_sealed=True)
    await page.record(lambda: page.ws.reveal(ids, reason), undoable=False)
    await page.cursor.reread_page()


async def promote(page: ReviewPage) -> None:
    ids, reason = await _confirm_exposure(page, "Promote", "become diagnostic fixtures", ["must not regress"])
    receipt = await page.record(lambda: page.ws.promote(ids, reason))
    advice = page.ui.keys.with_keys("; {holdout} then {export_fixtures} exports the fixtures")
    page.acknowledge(replace(receipt, summary=receipt.summary + advice))
    await page.cursor.reread_page()


async def redact(page: ReviewPage) -> None:
    ids = list(page.cursor.targets(await page.cursor.case()))
    reason = await page.reason(f"Why must the text of {listed(ids, 2)} go?")
    question = f"Erase the text of {count(len(ids), 'case')}? This cannot be undone."
    mentions = await page.read(page.ws.mentions, ids)
    note = partial(mention_lines, mentions) if mentions else None
    if await page.agrees(question, yes="erase it", no="keep it", note=note):
        page.cursor.marks = {}
        await page.record(lambda: page.ws.redact(ids, reason, yes=True), undoable=False)
