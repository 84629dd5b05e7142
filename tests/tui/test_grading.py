"""Grading at one key each, and turning notes into tags."""

import json
from pathlib import Path

import pytest

from triage import Decision, Lens, TriageError


def write(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def unscored(ws):
    ws.import_(write("v1.jsonl", [{"id": f"q{n}", "input": f"ask {n}", "output": f"say {n}"} for n in range(4)]))
    return ws


def grades(ws):
    return {
        (case.case_id, result.run): result.review.passed
        for case in ws.cases()
        for result in case.results
        if result.review.grade is not None
    }


async def test_unscored_outputs_open_ready_to_grade_at_one_key_each(using, unscored):
    async with using(unscored, size=(140, 30)) as user:
        assert user.lines[-1].split()[:4] == ["+", "pass", "-", "fail"]
        await user.press("+", "-", "+", "u", "-")
        assert "3 of 4 graded ✓1 ✗2" in user.words
        assert all(row in user.words for row in ("✓ ask 0", "✗ ask 1", "✗ ask 2"))
        await user.press("=")
        assert "All are graded" in user.words
        await user.press("escape", "enter")
        assert "failures 1 of 2" in user.words
    assert list(grades(unscored).values()) == [True, False, False, True]


async def test_each_different_output_of_a_case_takes_one_key(using, unscored):
    said = ["say 0", "other", "say 2", "say 3"]
    unscored.import_(write("v2.jsonl", [{"id": f"q{n}", "input": f"ask {n}", "output": said[n]} for n in range(4)]))
    async with using(unscored) as user:
        await user.press("+", "+", "-", "-")
        assert "case 4" in user.words
        await user.press("escape")
        assert "Grade 2 unscored outputs 3 graded failures" in user.words
    both = {("q0", "v1"): True, ("q0", "v2"): True, ("q2", "v1"): False, ("q2", "v2"): False}
    assert grades(unscored) == both | {("q1", "v1"): True, ("q1", "v2"): False}


async def test_repeats_are_graded_one_by_one(using, ws):
    rows = [{"id": case, "input": case, "trial": n, "output": f"try {n}"} for case in "ab" for n in range(3)]
    ws.import_(write("v1.jsonl", rows))
    async with using(ws) as user:
        await user.press("+", "-", "+")
        assert "case 2" in user.words
    assert [repeat.passed for repeat in ws.show("a").results[0].repeats] == [True, False, True]


async def test_a_judged_queue_grades_its_own_runs_output_and_moves_on(using, small):
    async with using(small) as user:
        await user.press("o", "regressions", "enter", "strong", "enter", "weak", "enter", "+")
        assert "2 of 2" in user.words
        assert "graded ✓1 ✗0" in user.words
        await user.press("*", "-")
    assert {key: passed for key, passed in grades(small).items() if key[1] != "middle"} == {
        ("q2", "weak"): False,
        ("q3", "weak"): False,
    }


async def test_notes_become_a_tag_and_the_table_shows_what_is_left(using, unscored):
    async with using(unscored) as user:
        for note in ("wrong Refund sum", "rude", "refund refused", "no refund"):
            await user.press("n", note, "enter", "-")
        await user.press("N")
        assert "4 notes" in user.words
        await user.press("F", "refund", "enter", "*", "t", "refunds", "enter")
        assert user.words.count("#refunds") == 3
        await user.press("escape", "H")
        assert "1 untagged note q1 rude" in user.words
        await user.press("T")
        assert "refunds 3 3 75% (untagged) 1 25% all failures 4" in user.words
        await user.press("j", "enter")
        assert "no tag on the failure of v1" in user.words
        assert "ask 1" in user.words
    unscored.undo()
    assert unscored.tag_names() == []


def test_notes_are_searched_and_filtered_from_the_command_line(unscored, cli):
    assert cli.json("cases", "--where", "note~refund")["cases"] == []
    notes = {"q0": "Refund refused", "q1": "rude", "q2": "no refund"}
    unscored.decide([Decision("note", case, reason=text) for case, text in notes.items()])
    assert [note["case_id"] for note in cli.json("notes", "refund", "--where", "id!=q0")["notes"]] == ["q2"]
    assert [case["case_id"] for case in cli.json("cases", "--where", "note!~")["cases"]] == ["q3"]
    cli("tag", "refunds", "--where", "note~refund")
    assert cli("notes").stdout.count("#refunds") == 2
    with pytest.raises(TriageError, match="cannot be part of a lens"):
        unscored.save_lens(Lens("noted", where="note~refund"), "why")


async def test_a_transcript_is_graded_where_it_is_read(using, ws):
    def chat(case, trial):
        turns = [f"help {case}", "which one?", "that one", f"done {trial}"]
        return [{"role": "assistant" if n % 2 else "user", "content": text} for n, text in enumerate(turns)]

    ws.import_(write("v1.jsonl", [{"id": q, "trial": n, "messages": chat(q, n)} for q in "ab" for n in range(2)]))
    async with using(ws) as user:
        await user.press("enter", "-")
        assert "done 1" in user.words
        await user.press("+")
        assert "case 2 · 1 of 2 graded ✓1 ✗1" in user.words
    assert [repeat.passed for repeat in ws.show("a").results[0].repeats] == [False, True]


async def test_a_narrow_screen_shows_the_neighbours_grades_in_a_strip(using, unscored):
    async with using(unscored, size=(80, 24)) as user:
        await user.press("+", "-")
        assert "✓✗[·]·" in user.words
        await user.press("k")
        assert "✓[✗]··" in user.words
        assert "no grade yet" not in user.words


def test_the_tag_table_adds_up_when_a_tagged_output_passes(unscored, cli):
    unscored.grade(["q0", "q1"], "fail", run="v1")
    unscored.grade(["q2"], "pass", run="v1")
    unscored.decide([Decision("tag", case, "vague", run="v1") for case in ("q0", "q2")])
    words = " ".join(cli("tags").stdout.split())
    assert "vague 2 1 50% (untagged) 1 50% all failures 2" in words
    assert "pass or have no grade: vague (1)" in words


async def test_a_note_straight_after_a_failure_goes_on_the_answer_that_failed(using, unscored):
    async with using(unscored) as user:
        await user.press("-", "n")
        assert "you just failed, on q0" in user.words
        await user.press("rude", "enter", "n", "curt", "enter", "-", "n", "vague", "enter", "+", "n", "odd", "enter")
    assert [(note.case_id, note.text) for note in unscored.notes()] == [
        ("q0", "rude"),
        ("q1", "curt"),
        ("q2", "vague"),
        ("q3", "odd"),
    ]
