"""The actions that choose a queue, and change which cases it holds and in what order."""

from msgspec.structs import replace

from triage.filter_syntax import both, equality, quoted
from triage.model import View
from triage.text import count
from triage.tui.screens.likeness import LikePage
from triage.tui.screens.page import Page
from triage.tui.screens.queue_offers import PAIRED, offered_queues
from triage.tui.screens.review import ReviewPage
from triage.tui.widgets.prompt import Option

OF_ONE_RUN = {"failures": "Failures of", "untagged": "Failures of", "ungraded": "Outputs of", "graded": "Outputs of"}


async def choose_queue(page: Page) -> None:
    queues, overview = await page.read(page.ws.queues), await page.read(page.ws.overview)
    offered = await page.read(offered_queues, page.ws)
    options = [Option(*pair) for pair in queues.items() if pair[0] not in ("swing", "confusion")]
    name = await page.choose(
        "Queue",
        [option for option in options if option.value in offered],
        unlisted=[option for option in options if option.value not in offered],
    )
    runs: tuple[str, ...] = ()
    if name in PAIRED:
        first = await page.choose("The baseline" if name == "regressions" else "First run", overview.runs)
        runs = first, await page.choose("The other run", (run for run in overview.runs if run != first))
    elif name in OF_ONE_RUN and len(overview.runs) > 1:
        chosen = await page.choose(OF_ONE_RUN[name], ["any run", *overview.runs])
        runs = (chosen,) if chosen in overview.runs else ()
    elif name in ("typical", "unexplained"):
        runs = (await page.choose("Failures of", overview.runs),) if len(overview.runs) > 1 else tuple(overview.runs)
    await page.review(await page.read(page.ws.view, name, runs))


async def filter_queue(page: ReviewPage) -> None:
    where = await page.ask_filter(
        page.cursor.view.where, lambda text: len(page.ws.queue(replace(page.cursor.view, where=text)))
    )
    await page.cursor.open(replace(page.cursor.view, where=where))


async def search(page: ReviewPage) -> None:
    text = await page.ask("Search inputs, references and outputs")
    kept = page.cursor.view.where.removesuffix(page.last_search).strip()
    await page.cursor.open(replace(page.cursor.view, where=both(kept, quoted(text))))
    page.last_search = quoted(text)


async def more_like(page: ReviewPage) -> None:
    case = await page.cursor.case()
    runs = page.cursor.view.runs[-1:] or tuple((await page.read(page.ws.overview)).runs)
    runs = runs if len(runs) == 1 and not page.look.blind else ()
    like_outputs = bool(runs) and not (case.input or case.choices)
    await page.push(LikePage(View(runs=runs, like=tuple(page.cursor.targets(case)), like_outputs=like_outputs)))
    page.cursor.marks = {}


async def sort_queue(page: ReviewPage) -> None:
    overview = await page.read(page.ws.overview)
    names = [*overview.fields, *overview.scores, *overview.measures, "length", "id"]
    options = [Option(f"{sign}{name}", words) for name in names for sign, words in (("", "rising"), ("-", "falling"))]
    sort = await page.choose("Sort by", [Option("none", "the queue's own order"), *options], page.cursor.view.sort)
    await page.cursor.open(replace(page.cursor.view, sort="" if sort == "none" else sort))


async def jump(page: ReviewPage) -> None:
    case_id = await page.ask("Jump to the case", check=page.ws.show)
    if not await page.cursor.go_to(case_id):
        await page.cursor.open(View("all", where=equality("id", case_id)))
        page.ui.say(f"{case_id} is not in that queue, so it is shown alone.")


async def toggle_reviewed(page: ReviewPage) -> None:
    await page.cursor.open(replace(page.cursor.view, reviewed=not page.cursor.view.reviewed))


async def save_view(page: ReviewPage) -> None:
    name = await page.ask("Save this view as")
    await page.record(lambda: page.ws.save_view(name, page.cursor.view))


async def export_queue(page: ReviewPage) -> None:
    path = await page.ask_path("Export these cases to (.csv, .jsonl or .parquet)", f"{page.cursor.view.queue}.csv")
    done = await page.ui.jobs.attempt(lambda: page.ws.export(path, queue=page.cursor.view))
    page.ui.say(f"Wrote {count(done.cases, 'case')} to {done.files[0]}")


async def write_back(page: Page) -> None:
    path = await page.ask_path("Write the corrected cases, in your own columns, to", "corrected.csv")
    done = await page.ui.jobs.attempt(lambda: page.ws.export(path, own_columns=True))
    page.ui.say(" ".join([f"Wrote {count(done.cases, 'case')} to {done.files[0]}.", *done.notes]))
