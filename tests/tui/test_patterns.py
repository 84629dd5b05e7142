import csv

import pytest

from tests.workspace.test_likeness import subjects  # noqa: F401
from triage.demo import SAMPLE_DATA


@pytest.fixture
def blanks(ws, table):
    def result(n, run):
        is_blank = run == "new" and n < 12
        return [f"q{n}", run, f"question {n}", "" if is_blank else "fine", int(not is_blank and n < 55)]

    for run in ("old", "new"):
        ws.import_(table(f"{run}.csv", "case_id,run,input,output,score", [result(n, run) for n in range(60)]))
    return ws


async def test_a_pattern_is_read_and_tagged(using, blanks):
    async with using(blanks) as user:
        await user.press("1", "g", "j", "f")
        assert "How new fails 17 failures in 60 outputs" in user.words
        assert "output is blank 12 0 71%" in user.words
        assert "no pattern 5" in user.words
        await user.press("enter")
        assert "1 of 12" in user.words
        await user.press("escape", "t", "empty", "enter", "enter")
        assert 'your tag "empty" 12' in user.words
    assert blanks.tags().tags[0].failures == {"old": 0, "new": 12}


async def test_patterns_stand_under_the_changes_since_the_last_run(using, blanks):
    async with using(blanks) as user:
        await user.press("1", "S")
        assert "How new fails" in user.words
        await user.press("G", "k", "t", "empty", "enter", "down", "enter")
        assert 'your rule "empty" 12' in user.words
        await user.press("T")
        assert "empty (by rule: output_is=blank)" in user.words


async def test_from_a_preference_to_a_weighted_lens_without_any_field(using, ws, table):
    with (SAMPLE_DATA / "cases.csv").open(encoding="utf-8") as file:
        cases = [[row[name] for name in ("case_id", "input", "label", "group", "role")] for row in csv.DictReader(file)]
    ws.import_(SAMPLE_DATA / "results.csv", cases=table("cases.csv", "case_id,input,label,group,role", cases))
    async with using(ws) as user:
        await user.press("p", "birch", "enter", "enter", "safer", "enter", "G", "enter")
        assert "Only birch gets these right" in user.words
        await user.press("enter", "risky", "enter", "enter")
        assert "More like risky" in user.words
        await user.press("enter", "escape")
        assert "count cases with tag=risky" in user.words
        await user.press("enter", "enter")
    assert ws.lens().weights[0].startswith("tag=risky") and ws.rank().runs[0].run == "birch"


async def test_more_like_this_labels_the_example_and_the_ticked_cases(using, demo):
    async with using(demo) as user:
        await user.press("2", "~", "space", "enter", "kind=odd", "enter")
        assert "13 yes · 1 no" in user.words
    assert demo.count(where="kind=odd") == 13


async def test_more_like_this_compares_outputs_where_there_is_no_input(using, ws, table):
    ws.import_(table("agent.csv", "case_id,output,score", [[n, f"order {n} not found", 0] for n in range(6)]))
    async with using(ws) as user:
        await user.press("o", "all", "enter", "~")
        assert "outputs compared by words" in user.words


async def test_a_topic_conflict_becomes_a_field(using, subjects):  # noqa: F811
    async with using(subjects) as user:
        await user.click("input_topic=")
        await user.press("F", "enter")
        assert "input_topic=" not in user.words and "topic=" in user.words
    assert subjects.count(where="topic!=") == 80
