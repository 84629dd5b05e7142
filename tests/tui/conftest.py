import asyncio
import re
from contextlib import asynccontextmanager

import pytest
from textual import events

from triage.tui.app import TriageApp

NAMED = {"enter", "escape", "tab", "space", "up", "down", "left", "right", "backspace", "pagedown", "pageup", "end"}


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot
        self.clock = -1e6  # keys carry times of our own, long past, so that the machine's load plays no part

    async def settle(self):
        """Wait until all that was sent is dealt with and drawn. Drawing can start more work, such as a resize."""
        async with asyncio.timeout(60):  # an app that has crashed never settles
            for _ in range(2):
                await self.pilot.pause(0)
                await self.app.settled()
                await self.app.drawn()

    def send(self, *words, gap=0.1):
        """Named keys, and any other word letter by letter, arriving `gap` seconds apart."""
        self.clock += 2
        for word in words:
            keys = [(word, None)] if word in NAMED or word.startswith("ctrl+") else [(char, char) for char in word]
            for key, character in keys:
                event = events.Key("space" if key == " " else key, character)
                event.time = self.clock = self.clock + gap
                self.app.post_message(event)

    async def press(self, *words, gap=0.1):
        """Type the keys ahead of the app, and wait for it."""
        self.send(*words, gap=gap)
        await self.settle()

    async def click(self, text):
        row = next(number for number, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(self.lines[row].index(text), row))
        await self.settle()

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def screen(self):
        return "\n".join(self.lines)

    @property
    def words(self):
        """The screen without its line breaks, cursor and scrollbars."""
        return " ".join(re.sub("[▌│▁-█]", " ", self.screen).split())


@pytest.fixture
def using(monkeypatch, shared_cache):
    # On a busy machine any work could come to be announced, and then Escape would cancel it.
    monkeypatch.setattr("triage.tui.app.PATIENCE_SECONDS", 600)

    @asynccontextmanager
    async def start(workspace, size=(80, 24), settled=True):
        app = TriageApp(workspace)
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            if settled:
                await user.settle()
            yield user

    return start


@pytest.fixture
def small(ws, table):
    """Three runs on six cases. Every run says b on q1, whose label is a; `weak` fails q2 and q3 too."""
    answers = {"strong": "baaaaa", "middle": "bbaaaa", "weak": "bbbaaa"}
    cases = [[f"q{n}", f"question {n}", "a", "hard" if n < 4 else "easy", f"g{(n + 1) // 2}"] for n in range(1, 7)]
    results = [[f"q{n}", run, said, int(said == "a")] for run, row in answers.items() for n, said in enumerate(row, 1)]
    ws.import_(
        table("results.csv", "case_id,run,output,score", results),
        cases=table("cases.csv", "case_id,input,label,level,group", cases),
    )
    return ws
