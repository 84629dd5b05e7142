"""The action that shows what each metric means, and changes it."""

from functools import partial

from triage.answers import pass_mark_or_none, range_or_none
from triage.tui.screens.page import Page
from triage.tui.widgets.prompt import Option
from triage.views.metrics import describe_metric

HIGHER, LOWER = "higher is better", "lower is better"
RANGE, PASS_MARK, MAIN = "its range…", "its pass mark…", "make it the main metric"


async def define_metric(page: Page) -> None:
    metrics = await page.read(page.ws.metrics)
    options = [
        Option(one.name, f"main, {describe_metric(one)}" if one.main else describe_metric(one)) for one in metrics
    ]
    name = await page.choose("Which metric", options)
    change = partial(page.ws.set_metric, name)
    part = await page.choose(f"Set for {name}", [PASS_MARK, RANGE, HIGHER, LOWER, MAIN])
    if part == PASS_MARK:
        text = await page.ask(f"{name} passes at", placeholder="a number, or none", check=pass_mark_or_none)
        change = partial(change, pass_mark=pass_mark_or_none(text))
    elif part == RANGE:
        text = await page.ask(f"The range of {name}", placeholder="LOW..HIGH, as in 1..5, or none", check=range_or_none)
        change = partial(change, range=range_or_none(text))
    elif part == MAIN:
        change = partial(change, main=True)
    else:
        change = partial(change, direction="higher" if part == HIGHER else "lower")
    await page.record(change)


async def ask_direction(page: Page, metric: str) -> None:
    better = await page.choose(f"Which {metric} is better", ["higher", "lower"])
    await page.record(partial(page.ws.set_metric, metric, direction="higher" if better == "higher" else "lower"))
