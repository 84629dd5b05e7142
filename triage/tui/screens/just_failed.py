"""A grade moves on, but a note or tag that comes straight after a failure is about the answer that failed."""

from typing import NamedTuple

from msgspec.structs import replace

from triage.model import Decision
from triage.tui.screens.page import Page


class JustFailed(NamedTuple):
    turn: int  # of the key that failed it
    grade: Decision


def remember_failure(page: Page, grade: Decision) -> None:
    page.ui.just_failed = JustFailed(page.ui.turn, grade)
    page.ui.say_more(page.ui.keys.with_keys("{note} notes why"))


async def annotate_failure(page: Page, as_tag: bool) -> bool:
    """Ask for a note or tag on the answer that the previous key failed. False if it failed none."""
    if not (failed := page.ui.just_failed) or failed.turn != page.ui.turn - 1:
        return False
    grade = failed.grade
    title, reason = f"the answer that you just failed, on {grade.case_id}", ""
    if as_tag:
        tags = await page.read(page.ws.tag_names)
        tag = await page.ask(f"Tag {title}", tags, placeholder="a failure mode")
        decision = replace(grade, action="tag", value=tag, name="")
    else:
        reason = await page.ask(f"Note on {title}")
        decision = replace(grade, action="note", value="", name="")
    receipt = await page.write(page.ws.decide, [decision], reason)
    # Its own summary names the run, which may be hidden.
    await page.recorded(replace(receipt, summary=f"{'tagged' if as_tag else 'noted'} that answer on {grade.case_id}"))
    return True
