"""The actions of the page that shows transcripts."""

from bisect import bisect_right

from triage.errors import TriageError
from triage.model import Action, Decision
from triage.tui.screens.just_failed import annotate_failure, remember_failure
from triage.tui.screens.transcript import PART, TranscriptPage
from triage.tui.widgets.prompt import Option
from triage.views.alignment import calls_in_common
from triage.views.transcripts import Attempt


async def toggle_side_by_side(page: TranscriptPage) -> None:
    """Stand the most telling other attempt beside this one: another outcome, the same run, the longest shared start."""
    own, attempts = page.sides[0], page.attempts
    if page.is_paired:
        before = [step for step, _ in page.pairs[: page.row + 1] if step]
        page.show_attempts(own)
        page.go_to(max(len(before) - 1, 0))
        return
    if len(attempts) < 2:
        raise TriageError("This case has no other transcript to compare with.")

    def merit(side: int) -> tuple[bool, bool, bool, int]:
        one, other = attempts[own], attempts[side]
        is_opposite = {one.passed, other.passed} == {True, False}
        return other.run in page.rivals, is_opposite, other.run == one.run, calls_in_common(one.steps, other.steps)

    page.show_attempts(own, max((side for side in range(len(attempts)) if side != own), key=merit))


async def switch_attempt(page: TranscriptPage, direction: int) -> None:
    """Show the next repeat or run. Side by side, the right one changes."""
    *kept, current = page.sides
    others = [side for side in range(len(page.attempts)) if side not in kept]
    if len(others) < 2:
        raise TriageError("This case has no other transcript.")
    page.show_attempts(*kept, others[(others.index(current) + direction) % len(others)])


async def next_tool_error(page: TranscriptPage) -> None:
    rows = [row for row in range(len(page.pairs)) if any(step.is_error for step in page.steps_at(row))]
    _go_to_next(page, rows, "Tool error", "No tool failed here.")


async def next_difference(page: TranscriptPage) -> None:
    if not page.is_paired:
        await toggle_side_by_side(page)
    else:
        _go_to_next(page, page.differing, "Difference", "They are the same throughout.")


def _go_to_next(page: TranscriptPage, rows: list[int], what: str, if_none: str) -> None:
    if not rows:
        raise TriageError(if_none)
    place = bisect_right(rows, page.row) % len(rows)
    page.go_to(rows[place])
    page.ui.say(f"{what} {place + 1:,} of {len(rows):,}")


async def write_note(page: TranscriptPage) -> None:
    if await annotate_failure(page, as_tag=False):
        return
    attempt, step = _step_in_focus(page)
    await _decide(page, attempt, step, "note", reason=await page.ask(f"Note on step {step}"))


async def toggle_tag(page: TranscriptPage) -> None:
    if await annotate_failure(page, as_tag=True):
        return
    attempt, step = _step_in_focus(page)
    own = [mark.text for mark in attempt.marks if mark.step == step and mark.kind == "tag"]
    known = [Option(tag, "remove" if tag in own else "") for tag in await page.read(page.ws.tag_names)]
    tag = await page.ask(f"Tag step {step}", known, placeholder="a failure mode")
    await _decide(page, attempt, step, "untag" if tag in own else "tag", tag)


async def grade(page: TranscriptPage, value: str) -> None:
    """Grade the transcript on show, and turn to the case's next ungraded one, or else to the next case."""
    if page.is_paired:
        raise page.refusal("A grade is for one transcript. {side_by_side} shows the left one alone.")
    case, attempt = page.case, page.attempts[page.sides[0]]
    decision = Decision("grade", case.case_id, value, run=attempt.run, repeat=attempt.repeat, name=case.metric)
    await page.record(lambda: page.ws.decide([decision], seen={case.case_id: case.version}))
    if value == "fail" and not attempt.marks:
        remember_failure(page, decision)
    if left := page.ungraded():
        page.show_attempts(left[0])
        page.redraw()
        return
    await page.go_back()
    page.ui.page.move(1)


def _step_in_focus(page: TranscriptPage) -> tuple[Attempt, int]:
    """Side by side it is the left step, unless the row has only a right one."""
    sides = zip(page.sides, page.pairs[page.row], strict=False)
    return next((page.attempts[side], step.number) for side, step in sides if step)


async def _decide(
    page: TranscriptPage, attempt: Attempt, step: int, action: Action, tag: str = "", reason: str = ""
) -> None:
    case = page.case
    decision = Decision(action, case.case_id, tag, run=attempt.run, repeat=attempt.repeat, step=step)
    await page.record(lambda: page.ws.decide([decision], reason, seen={case.case_id: case.version}))


async def find(page: TranscriptPage) -> None:
    page.wanted = await page.ask("Find in this transcript", optional=True)
    page.redraw()
    if page.wanted:
        _go_to_match(page, 0)


async def find_next(page: TranscriptPage) -> None:
    if page.wanted:
        _go_to_match(page, PART)
    else:
        await find(page)


def _go_to_match(page: TranscriptPage, lines_on: int) -> None:
    row, line = page.position
    if not page.go_to_match(row, line + lines_on):
        raise TriageError(f"No step here has {page.wanted!r}.")
