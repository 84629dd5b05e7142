"""The actions that change how the case on show is read. None of them records anything."""

from triage.errors import TriageError
from triage.tui import images
from triage.tui.screens.review import ReviewPage
from triage.views.answers import answers_of
from triage.views.case import case_text


async def move_focus(page: ReviewPage, steps: int) -> None:
    case = await page.cursor.case()
    answers = max(len(answers_of(case, page.look)), 1)
    page.focus_on((page.focus_in(case) + steps) % answers)


async def scroll_case(page: ReviewPage, direction: int) -> None:
    page.text.scroll_half_page(direction)


async def toggle_zoom(page: ReviewPage) -> None:
    page.change_look(whole=not page.look.whole)


async def toggle_blind(page: ReviewPage) -> None:
    if page.is_audit:
        raise page.refusal("An audit is always blind. {back} leads to its findings, which name the runs.")
    page.raw = False
    page.change_look(blind=not page.look.blind, focus=None)


async def toggle_differences(page: ReviewPage) -> None:
    page.change_look(differences=not page.look.differences)
    between = "marked between the selected answer and the first"
    page.ui.say(f"Differences are {between if page.look.differences else 'not marked'}.")


async def toggle_raw(page: ReviewPage) -> None:
    if page.look.blind:
        raise page.refusal("The raw record names the runs. {blind} leaves blind mode.")
    page.raw, page.text.top = not page.raw, 0
    page.redraw()


async def copy_case(page: ReviewPage) -> None:
    page.ui.copy_to_clipboard(case_text(await page.cursor.case(), page.look))
    page.ui.say("Copied the case.")


async def read_in_editor(page: ReviewPage) -> None:
    page.ui.edit(case_text(await page.cursor.case(), page.look))


async def show_image_files(page: ReviewPage) -> None:
    if not images.AVAILABLE:
        raise TriageError("Showing images takes the `images` extra: pip install '.[images]' in the checkout.")
    page.image_files, page.image_source = True, ""
    page.redraw()
