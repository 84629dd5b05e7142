"""The actions that work on every page."""

from msgspec.structs import replace

from triage.records.decisions import Receipt
from triage.tui.keymap import EVERYWHERE, spelled
from triage.tui.screens.help import HelpPage
from triage.tui.screens.page import Page
from triage.tui.screens.tables import TagsPage
from triage.tui.screens.text_page import TextPage
from triage.tui.widgets.prompt import Option

FAR = 10**9  # rows


async def move(page: Page, rows: int) -> None:
    page.move(rows)


async def turn_page(page: Page, direction: int) -> None:
    height = page.cursor_rows.size.height or page.size.height
    page.move(direction * max(height - 1, 1))


async def open_item(page: Page) -> None:
    await page.open_item()


async def go_back(page: Page) -> None:
    await page.go_back()


async def go_to_tab(page: Page, tab: str) -> None:
    await page.ui.pages.go(tab)


async def undo(page: Page) -> None:
    await page.undone(await page.record(lambda: _discreetly(page, page.ws.undo(), "undid"), undoable=False))


async def redo(page: Page) -> None:
    await page.record(lambda: _discreetly(page, page.ws.redo(), "redid"))


def _discreetly(page: Page, receipt: Receipt, verb: str) -> Receipt:
    """Leave out a summary that names a run, where the page is blind."""
    names_run = page.is_blind and any(run.run in receipt.summary for run in page.ws.runs())
    return replace(receipt, summary=f"{verb} your decision on that answer") if names_run else receipt


async def tags(page: Page) -> None:
    await page.push(TagsPage())


async def switch_theme(page: Page) -> None:
    page.ui.theme = "light" if page.ui.theme == "dark" else "dark"


async def palette(page: Page) -> None:
    actions = {action.help: action for action in page.ui.keys.actions(page.SCOPE, EVERYWHERE)}
    options = [Option(words, spelled(action.keys)) for words, action in actions.items()]
    # A report is about the whole workspace, so it can be asked for anywhere.
    for action in page.ui.keys.actions("History"):
        if action.id.startswith("report") and action.help not in actions:
            actions[action.help] = action
            options.append(Option(action.help))
    chosen = await page.choose("Command", options)
    await actions[chosen].run(page)


async def show_help(page: Page) -> None:
    if isinstance(page, TextPage):
        await page.go_back()
    else:
        await page.push(HelpPage(page))


async def quit_app(page: Page) -> None:
    if isinstance(page, TextPage):  # as in a pager, it leaves only the text
        await page.go_back()
    else:
        page.ui.exit()
