"""No key waits for an audit's estimate, for patterns or for topics. Each is held back here while keys are pressed."""

import asyncio
import pkgutil
import threading

import pytest

from triage import Decision, View
from triage.demo import build_judged_demo

ESTIMATE = "triage.features.audit.results.estimate"
PATTERNS = "triage.features.patterns.search.choose_patterns"
TOPICS = "triage.revisions.case_texts.find_topics"
LIKENESS = "triage.features.likeness.likeness"
SIZE = (150, 40)


@pytest.fixture
def hold(monkeypatch):
    """Makes functions wait until the event that it returns is set."""
    release = threading.Event()

    def held(work):
        return lambda *given: release.wait() and work(*given)

    def start(*names):
        for name in names:
            monkeypatch.setattr(name, held(pkgutil.resolve_name(name)))
        return release

    yield start
    release.set()


@pytest.fixture
def audited(tmp_path):
    """An audit that overturns the judge."""
    ws = build_judged_demo(tmp_path)
    ws.start_audit()
    ws.decide(
        [
            Decision("grade", case.case_id, "pass" if case.reference in result.output else "fail", run=result.run)
            for case in ws.queue(View("audit")).page(0, 70)
            for result in case.results
        ]
    )
    return ws


async def type_ahead(user, *words):
    """Returns when the keys are dealt with, though background jobs go on."""
    user.send(*words)
    async with asyncio.timeout(30):
        await user.pilot.pause(0)
        await user.app.key_queue.waiting.wait()
        await user.app.drawn()
    assert not user.app.crash and not any(line.lstrip().startswith("! ") for line in user.lines)


async def until(user, words):
    async with asyncio.timeout(30):
        while words not in user.words:
            await asyncio.sleep(0.02)


def remarks(ws):
    return [run.audit_remark for run in ws.rank().runs]


async def test_pages_open_at_once_and_show_no_audit_figure_from_before_a_grade(using, audited, hold):
    audited.split(0.2, "to have its tab")
    before = remarks(audited)
    (overturned,) = (one.sentence[:60] for one in audited.conflicts().conflicts if one.kind == "audit")
    async with using(audited, SIZE) as user:
        assert overturned in user.words
        await user.press("A")
        assert "by grades" in user.words
        release = hold(ESTIMATE)
        await type_ahead(user, "enter", "+++", "escape")
        assert "Working out the estimates" in user.words and "by grades" not in user.words
        await type_ahead(user, "escape")
        assert "v1-plain" in user.words and "audited" not in user.words and overturned not in user.words
        await until(user, "working out the audit")
        for keys, title in (
            (["c", "enter", "enter"], "Compare"),
            (["escape", "S"], "newly failing"),
            (["escape", "n", "mine", "enter"], "Lens mine"),
            (["s", "why", "enter", "m", "enter", "A", "d"], "Review › audited"),
            (["escape", "escape", "4"], "Exposures"),
        ):
            await type_ahead(user, *keys)
            assert title in user.words and not any(remark in user.words for remark in before)
        release.set()
        await user.settle()
        after = remarks(audited)
        assert after != before and after[0].partition(" (")[0] in user.words
        await user.press("1", "b", "nothing", "enter")
        assert all(remark in user.words for remark in after)
        await user.press("c", "enter", "enter")
        assert audited.compare(*user.app.page.runs).sentence in user.words


async def test_a_release_asks_its_reason_at_once_and_can_be_left_while_it_waits(using, audited, hold, monkeypatch):
    async with using(audited, SIZE) as user:
        release = hold(ESTIMATE)
        await type_ahead(user, "A", "enter", "+", "5", "r")
        assert "Why freeze" in user.words
        monkeypatch.setattr("triage.tui.app.PATIENCE_SECONDS", 0)
        user.send("why", "enter")
        while user.app.question or not user.app.jobs.can_cancel:
            await asyncio.sleep(0.02)
        await type_ahead(user, "escape")
        assert "Cancelled" in user.words
        release.set()
        await user.settle()
        assert not audited.releases()
        await user.press("r", "why", "enter")
    assert audited.audit(revision="r1").runs == audited.audit().runs


async def test_keys_go_on_while_patterns_and_topics_are_found(using, ws, table, hold):
    rows = [
        [
            f"q{n}",
            run,
            f"how do I {['pay', 'log in', 'return'][n % 3]} order {n}",
            "a",
            f"{run} says {n}",
            int(n % 4 > at),
        ]
        for at, run in enumerate(["old", "new"])
        for n in range(90)
    ]
    ws.import_(table("results.csv", "case_id,run,input,reference,output,score", rows))
    release = hold(PATTERNS, TOPICS)
    async with using(ws, SIZE, settled=False) as user:
        for keys, words in (
            (["f"], "Looking for patterns"),
            (["escape", "S"], "Looking for patterns"),
            (["escape", "s"], "Worst slices"),
            (["tab"], "Runs by slices"),
            (["escape", "c", "enter", "enter"], "Compare"),
            (["escape", "/", "input_topic="], "Filter"),
            (["escape", "o", "typical", "enter", "enter"], "› typical"),
            (["x", "enter", "1"], "Conflicts"),
            (["3", "4", "5"], "History"),
        ):
            await type_ahead(user, *keys)
            assert words in user.words
        release.set()
        await user.settle()


async def test_more_like_this_says_that_it_is_working_and_escape_leaves_it(using, small, hold, monkeypatch):
    async with using(small) as user:
        await user.press("o", "all", "enter")
        monkeypatch.setattr("triage.tui.app.PATIENCE_SECONDS", 0)
        hold(LIKENESS)
        user.send("~")
        await until(user, "esc cancels")
        await user.press("escape")
        assert "Cancelled" in user.words and "Review › all" in user.words
