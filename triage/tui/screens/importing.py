"""Importing from the screens: a file that the user names, or what is new in the folders that are watched."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from rich.text import Text

from triage.answers import Answers
from triage.errors import NeedsConfirmationError, ReadingInDoubtError, ScoresExistError, TriageError
from triage.model import View
from triage.records.decisions import Receipt
from triage.records.imports import ImportReport
from triage.text import listed
from triage.tui.screens.page import Page
from triage.tui.screens.since import SincePage
from triage.tui.screens.text_page import TextPage
from triage.tui.widgets.prompt import Option
from triage.views.layout import Lines, paragraph
from triage.views.records import import_lines, imported_line

REPLACE = "use the new scores in their place"


async def _import(page: Page, paths: Sequence[Path | str], **options: Any) -> ImportReport | None:
    """Import, asking whatever is in doubt. None if the user stops."""

    def progress(step: str, share: float) -> None:
        page.ui.progress = f"{step} {'█' * round(share * 20):░<20}"

    answers, yes = Answers(), False
    while True:
        try:
            work = partial(page.ws.import_, *paths, answers=answers, yes=yes, progress=progress, **options)
            return await page.ui.jobs.attempt(work)
        except ReadingInDoubtError as doubt:
            if not doubt.choices:
                raise
            choices = {choice.meaning: choice for choice in doubt.choices}
            chosen = await page.choose(f"{doubt.source}: {doubt.question}", choices)
            answers = Answers().with_options(choices[chosen].options).over(answers)
        except NeedsConfirmationError as doubt:
            if not await page.agrees(doubt.question, yes="import anyway"):
                return None
            yes = True


async def _replace_scores(
    page: Page, clash: ScoresExistError, files: Sequence[Path], **options: Any
) -> ImportReport | None:
    """Ask whether a second judge takes the place of the first."""
    names = listed([path.name for path in files], 2)
    choices = [Option(f"leave out {names}"), Option(REPLACE, "outputs and grades stay")]
    if await page.choose(clash.clash, choices) == REPLACE:
        return await _import(page, files, replace=True, **options)
    page.ui.folders.left_out.update(files)
    return None


async def import_file(page: Page) -> None:
    path = Path(await page.ask_path("A table of results, or harness logs"))
    try:
        report = await _import(page, [path])
    except ScoresExistError as clash:
        if path.is_dir():
            raise
        report = await _replace_scores(page, clash, [path.absolute()])
    if report:
        await page.recorded(Receipt(report.id, imported_line(report).plain), undoable=False)
        await page.push(TextPage("Import", lambda: partial(import_lines, report)))


async def read_notes(page: Page) -> None:
    def lines(width: int) -> Lines:
        return [line for note in notes for line in (Text(), *paragraph(note, width))]

    if not (notes := page.ui.notes):
        raise TriageError("No import has left notes since triage was opened.")
    await page.push(TextPage("Notes on the import", lambda: lines))


async def import_new(page: Page) -> None:
    """Import the files on offer, and show what the newest run has changed."""
    watch = page.ui.folders
    if not watch.folders:
        raise TriageError("No folder is watched. `triage open FOLDER` watches one for new logs.")
    watch.new = []  # a file that is refused is offered again once the folder changes
    try:
        report = await _import(page, watch.folders, leave_out=watch.left_out, **watch.options)
    except ScoresExistError as clash:
        files = [path for path in await page.read(page.ws.new_files, watch.folders) if path not in watch.left_out]
        report = await _replace_scores(page, clash, files, **watch.options)
    if report:
        await page.recorded(Receipt(report.id, imported_line(report).plain), undoable=False)
        page.ui.mention_notes(report.notes)
        if report.id and not report.proposed and not isinstance(page, SincePage):
            await page.ui.pages.go("rankings")
            with suppress(TriageError):  # there is nothing to compare it with
                await page.push(SincePage(View()))
