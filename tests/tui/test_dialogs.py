"""The main path of each page and question that no longer story passes through."""

import re
from pathlib import Path

from triage import Lens


async def test_the_ranking_follows_the_lens_metric_and_revision_that_are_chosen(using, small):
    small.save_lens(Lens("tough", where="level=hard"), "hard cases matter")
    small.quarantine("q1", "unclear")
    async with using(small) as user:
        await user.press("l", "tough", "enter")
        assert re.search(r"middle +50\.0", user.screen)
        await user.press("escape", "r", "original", "enter", "b", "lens tough", "enter")
        assert re.search(r"strong +83\.3.*strong +66\.7", user.screen)
        await user.press("escape", "m", "macro_f1", "enter")
        assert "macro_f1" in user.lines[2]
        await user.press("escape", "D", "tough", "enter", "better", "enter")
        assert small.lens().name == "tough"
        await user.press("u", "e", "enter")
        assert "Only cases level=hard" in user.words
        await user.press("escape", "X", "enter", "not needed", "enter")
    assert [lens.name for lens in small.lenses()] == ["overall"]


async def test_runs_and_tags_are_renamed_and_runs_put_away(using, small):
    small.label(["q1"], "tpyo")
    async with using(small) as user:
        await user.press("T", "r", "typo", "enter", "escape", "R", "r", "er", "enter", "j", "a", "j", "x")
        assert sorted(run.status for run in small.runs()) == ["active", "archived", "removed"]
        await user.press("R")
    assert small.tag_names() == ["typo"]
    assert [run.run.endswith("er") for run in small.runs()].count(True) == 1 and len(small.rank().runs) == 2


async def test_issues_are_rejected_quarantines_lifted_and_the_policy_changed(using, small):
    small.quarantine("q1", "unclear")
    small.issue("q2", "two readings")
    async with using(small) as user:
        await user.press("3", "r", "enter", "R", "enter")
        assert not small.issues() and small.overview().quarantined == 0
        await user.press("H")
        assert "two readings" in user.words
        await user.press("P", "reveal", "enter", "ctrl+u", "3", "enter")
    assert small.policy().reveal_budget == 3


async def test_history_checks_a_candidate_undoes_an_entry_and_changes_the_scorer(using, small):
    small.quarantine("q1", "unclear")
    async with using(small) as user:
        await user.press("5", "c", "strong", "enter", "weak", "enter")
        assert "weak against strong" in user.words
        await user.press("escape", "z", "enter")
        assert small.overview().quarantined == 0
        await user.press("S", "exact", "enter", "enter", "stricter", "enter")
        assert "exact" in small.log()[-1].summary


async def test_a_holdout_is_split_off_and_exported(using, small):
    async with using(small) as user:
        await user.press("4", "s", "0.3", "enter", "enter")
        assert "2 sealed" in user.lines[0]
        await user.press("e", "enter", "enter", "l")
        assert "leaks" in user.lines[2]
    assert len(Path("holdout.jsonl").read_text().splitlines()) == 2


async def test_corrected_cases_are_written_back_in_the_users_columns(using, small):
    small.correct("q1", "b", "every run says so")
    async with using(small) as user:
        await user.click("Write the corrected cases")
        await user.press("enter", "enter")
        assert "Wrote 6 cases" in user.words
    assert Path("corrected.csv").read_text().splitlines()[:2] == [
        "case_id,input,label,level,group",
        "q1,question 1,b,hard,g1",
    ]


async def test_the_datasheet_is_saved_as_the_editor_leaves_it(using, small, monkeypatch):
    async with using(small) as user:
        monkeypatch.setattr(user.app, "edit", lambda sections, editor: {**sections, "uses": "Routing messages."})
        await user.press("5", "D")
    assert "Routing messages." in small.datasheet()


async def test_the_palette_offers_a_sentence_model_or_words(using, small):
    async with using(small) as user:
        await user.press(":", "sentence model", "enter")
        assert "downloads it" in user.words
        await user.press("words", "enter")
        assert "Topics and likeness go by words." in user.words
