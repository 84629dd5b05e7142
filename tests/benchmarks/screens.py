"""Drive the real screens, and time each key until the first frame that shows its effect."""

import asyncio
import json
import os
import re
import sys
from importlib.resources import files
from itertools import count
from statistics import mean

import msgspec
from textual import events

from tests.benchmarks.measure import COLUMNS, LINES
from tests.benchmarks.peers.clock import IS_CPU, now
from tests.benchmarks.tour import tour
from triage import Workspace
from triage.cli import tune_process
from triage.tui.app import TriageApp

SCORES = r"run\d+ +\d+\.\d+ +\d+\.\d+ to"
CASE = r" c(\d{7}) · "
REPEAT_SECONDS = 1 / 30  # of a held key
PAUSE_SECONDS = 0.15  # between separate presses
PATIENCE_SECONDS = 60  # for any new frame


class Watched(TriageApp):
    CSS_PATH = files("triage.tui") / TriageApp.CSS_PATH

    def __init__(self, path):
        self.launched = now()
        workspace = Workspace(path)
        workspace.version()
        super().__init__(workspace)
        self.frames = asyncio.Queue()
        self.typing_clock = count(-1_000_000)

    def typed_key(self, key):
        """A key that was typed ahead at a person's pace, and so is no paste."""
        event = events.Key(key, key if len(key) == 1 else None)
        event.time = next(self.typing_clock)
        return event

    def post_display_hook(self):
        if self.screen_stack and not self._batch_count:
            drawn = now()
            text = "\n".join(strip.text for strip in self.screen._compositor.render_strips())
            self.frames.put_nowait((drawn, text))

    def fail(self, error):
        if str(error):  # else a question was left with Escape
            self.frames.put_nowait(error)

    def say(self, message):
        if "does nothing here" in str(message):
            self.fail(ValueError(message))
        super().say(message)

    async def first_screen(self):
        drawn, _ = await self.until(showing(SCORES))
        return drawn - self.launched

    async def typed(self, keys):
        """Returns when the keys are dealt with. Raises if one failed, or left a question open."""
        for key in keys:
            await self.on_event(self.typed_key(key))
        await self.key_queue.waiting.wait()
        while not self.frames.empty():
            if isinstance(frame := self.frames.get_nowait(), Exception):
                raise ValueError(f"{keys}: {frame}")
        if self.question:
            raise ValueError(f"{keys} left open: {self.question.title}")

    def press(self, *keys):
        for key in keys:
            self.post_message(self.typed_key(key))

    async def until(self, wanted):
        """The time and text of the next frame that passes the test."""
        while not isinstance(frame := await asyncio.wait_for(self.frames.get(), PATIENCE_SECONDS), Exception):
            if wanted(frame[1]):
                return frame
        raise frame

    async def timed(self, keys, wanted):
        while not self.frames.empty():
            await self.until(lambda text: True)
        start = now()
        self.press(*keys)
        drawn, text = await self.until(wanted)
        return drawn - start, text

    async def open_all_cases(self):
        await self.settled()
        await self.timed(["o", *"all", "enter"], lambda text: case_in(text) == 0)
        await self.settled()


def case_in(text):
    return int(found[1]) if (found := re.search(CASE, text)) else -1


def showing(pattern):
    return re.compile(pattern).search


async def keys(app):
    await app.open_all_cases()
    seconds, visited = {}, [0]
    for name, key, presses in (("Next case", "j", 20), ("Page down", "pagedown", 10)):
        seconds[name] = mean([await step(app, key, visited) for _ in range(presses)])
    if not IS_CPU:
        seconds["Longest lag of a held key"] = await hold(app, visited)
    seconds["Jump to the end"] = await step(app, "G", visited)
    return seconds, visited


async def step(app, key, visited):
    await asyncio.sleep(PAUSE_SECONDS)
    seconds, text = await app.timed([key], lambda text: case_in(text) > visited[-1])
    visited.append(case_in(text))
    return seconds


async def hold(app, visited, presses=150):
    """Keys fall due on a fixed schedule, so that a blocked event loop counts as lag."""
    start, first, drawn, text, lags = now(), visited[-1], 0, "", []
    for number in range(1, presses + 1):
        asyncio.get_running_loop().call_later(number * REPEAT_SECONDS, app.press, "j")
    for number in range(1, presses + 1):
        while case_in(text) < first + number:
            drawn, text = await app.until(lambda text: True)
        lags.append(drawn - start - number * REPEAT_SECONDS)
    visited.append(case_in(text))
    return max(lags)


async def decide(app):
    """All of a decision's keys are typed ahead, so the time holds its prompts and its preview too."""
    await app.open_all_cases()
    seconds, rankings = {}, {}
    for name, typed in (("quarantine", ["x", "enter"]), ("correction", ["c", "A", "enter", "enter"])):
        seconds[name], _ = await app.timed(
            [*typed, "1"], lambda text: app.pages.tab == "rankings" and re.search(SCORES, text)
        )
        rankings[name] = msgspec.to_builtins(app.page.ranking)
        await app.timed(["2"], showing(CASE))
        await app.settled()
    return seconds, rankings


async def main(task, path, *arguments):
    app = Watched(path)
    async with app.run_test(size=(COLUMNS, LINES)):
        seconds, answer = await {"keys": keys, "decide": decide, "tour": tour}[task](app, *arguments)
        print(json.dumps({"seconds": seconds, "answer": answer}), flush=True)
        os._exit(0)  # neither background work nor quitting is part of the measure


if __name__ == "__main__":
    tune_process()
    asyncio.run(main(*sys.argv[1:]))
