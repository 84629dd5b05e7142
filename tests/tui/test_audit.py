"""Finding the demo's planted bias at the keyboard."""

import re

import pytest

from triage import View
from triage.demo import build_judged_demo
from triage.views.answers import Look, answers_of


@pytest.fixture
def replies(tmp_path):
    return build_judged_demo(tmp_path)


def keys_for(ws, cases):
    """What a careful reader would press on the next cases."""
    return [
        "+" if case.reference in answer.first.output else "-"
        for case in ws.queue(View("audit")).page(0, cases)
        for answer in answers_of(case, Look(blind=True))
    ]


async def test_grading_is_blind_and_takes_a_key_an_output(using, replies):
    async with using(replies) as user:
        await user.press("A", "enter", "enter")
        assert "blind" in user.words and not any(word in user.words for word in ("v1-plain", "v2-warm", "Thorough"))
        await user.press("b")
        assert "always blind" in user.words
        await user.press(*(keys := keys_for(replies, 3)))
        assert f"{len(keys)} graded" in user.words and "v1-plain" in user.lines[3]
        await user.press("escape", "escape", "enter")
        assert "blind ·" not in user.words
    assert replies.audit().grades == len(keys)


async def test_sixty_grades_show_the_bias_and_each_cell_opens_the_judges_reasons(using, replies):
    replies.start_audit()
    for case in replies.queue(View("audit")).page(0, 30):
        for result in case.results:
            replies.grade(case.case_id, case.reference in result.output, run=result.run)
    found = replies.audit()
    assert "length" in [bias.kind for bias in found.biases] and found.runs[0].run == "v1-plain"
    async with using(replies) as user:
        assert all(re.search(r"audited [\d.]+ \([\d.]+ to [\d.]+\)", line) for line in user.lines[3:5])
        await user.pilot.resize_terminal(120, 40)
        await user.press("A")
        assert "The judge is kinder to outputs over" in user.words
        await user.click("graded fail")
        await user.press("enter")
        assert f"of {found.verdicts.too_generous}" in user.words and "Thorough, empathetic" in user.words
        assert "the judge says pass, and the grade is fail" in user.words
        await user.press("escape", "E", "enter")
        assert "Wrote" in user.words


async def test_undo_names_no_run_and_undoing_the_audit_closes_its_queue(using, replies):
    async with using(replies) as user:
        await user.press("A", "enter", "enter", "+", "u")
        assert "undid" in user.words and not any(run.run in user.words for run in replies.runs())
        await user.press("u")
        await user.settle()
        assert "Review › audit" not in user.words


async def test_the_palette_offers_the_report_on_any_page(using, replies, tmp_path):
    async with using(replies) as user:
        await user.press(":", "write a report", "enter", "ctrl+u", str(tmp_path / "found.md"), "enter")
    assert "v1-plain" in (tmp_path / "found.md").read_text()


async def test_an_audit_can_be_narrowed_to_two_runs(using, small):
    small.start_audit()
    async with using(small) as user:
        await user.press("A", "r", "down", "enter", "middle", "enter", "weak", "enter")
    assert {run.run for run in small.audit().runs} == {"middle", "weak"}
