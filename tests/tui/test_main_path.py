import json
import re

import pytest

from triage import TriageError, Workspace

SIZES = [(80, 24), (160, 45)]


def scores(workspace, **scope):
    return {run.run: (round(run.score * run.cases), run.cases) for run in workspace.rank(**scope).runs}


@pytest.mark.parametrize("size", SIZES)
async def test_from_a_conflict_to_decisions_that_outlive_the_app(using, demo, size):
    async with using(demo, size) as user:
        assert re.search(r"atlas +97\.0", user.screen) and re.search(r"birch +95\.0", user.screen)
        assert "atlas is within noise of birch overall (+2.0 points) and trails" in user.words
        await user.press("enter")
        first = re.search(r"(t-\d+-\w) · risk high", user.screen)[1]
        case = demo.show(first)
        wrong = next(result.output for result in case.results if result.run == "atlas")
        assert case.input in user.words and f"✗ {wrong}" in user.words and f"Reference {case.reference}" in user.words
        await user.press("c", wrong, "enter", "enter", "x", "enter", "i", "two readings", "enter")
        assert "3 done" in user.screen and "1 quarantined" in user.lines[0] and "Issues (1)" in user.lines[1]
        await user.press("escape")
        assert re.search(r"atlas +97\.2", user.screen)

    reopened = Workspace(demo.path)
    assert scores(reopened)["atlas"] == (971, 999)
    async with using(reopened, size) as user:
        await user.press("u", "u")
        assert scores(reopened)["atlas"] == (971, 1000)
        await user.press("u")
        assert re.search(r"atlas +97\.0", user.screen)
        await user.press("U", "5")
        assert "redid: corrected" in user.screen and "(undone) quarantined" in user.screen
    assert reopened.show(first).reference == wrong


async def test_mmlu_opens_on_the_blank_outputs(using, mmlu):
    async with using(mmlu) as user:
        assert re.search(r"claude-3-5-sonnet +86\.1", user.screen)
        assert all(words in user.words for words in ("gemini-1.5-pro-001", "human_sexuality", "54", "coverage"))
        await user.press("enter")
        assert "✗ (blank) gemini-1.5-pro-001" in user.words and "11 runs" in user.words


async def test_reveal_promote_export_and_replenish(using, demo, tmp_path):
    from triage.demo import SAMPLE_DATA

    before = scores(demo, lens="holdout")
    async with using(demo) as user:
        await user.press("4", "enter")
        case_id = re.search(r"t-\d+-\w", user.screen)[0]
        await user.press("c")
        assert "Sealed" in user.screen and "cannot read it" in user.words
        await user.press("v", "to understand it", "enter")
        assert demo.show(case_id).input in user.words
        await user.press("p")
        assert "5 cases will become diagnostic fixtures" in user.words
        await user.press("enter", "4")
        assert "to understand it" in user.screen and "To replace 1 exposed group" in user.words
        await user.press("f", "enter", "r", str(SAMPLE_DATA / "candidates.csv"), "enter", "enter")
        assert "To replace 0 exposed groups" in user.words
    for path in (demo.path / "fixtures.jsonl", tmp_path / "fixtures/fixtures.jsonl"):
        fixtures = [json.loads(line) for line in path.read_text().splitlines()]
        assert len(fixtures) == 5 and case_id in [fixture["case_id"] for fixture in fixtures]
    assert scores(demo, lens="holdout") == before


async def test_one_run_opens_on_its_failures_and_worst_slices(using, ws, table):
    rows = [[f"q{n}", f"text {n}", "yes", "no" if n < 8 else "yes", "de" if n < 10 else "en"] for n in range(40)]
    ws.import_(table("mine.csv", "id,input,label,prediction,lang", rows))
    async with using(ws) as user:
        assert "▌8 failures" in user.screen and re.search(r"lang=de +20\.0", user.screen)
        await user.press("enter")
        assert "text 0" in user.screen and "1 of 8" in user.screen
        await user.press("c", "enter", "enter", "escape")
        assert "7 failures" in user.screen


async def test_from_a_preference_to_a_lens_that_agrees(using, demo):
    demo.remove_lens("risk-weighted", "start without it")
    async with using(demo) as user:
        await user.press("p", "birch", "enter", "atlas", "enter", "never misses fraud", "enter")
        assert "disagrees" in user.screen and "risk=high" in user.screen
        await user.press("enter")
        assert "Rank by this from now on" in user.screen and demo.lens().name == "overall"
        await user.press("enter")
        assert "birch" in user.lines[3]
    assert demo.rank().runs[0].run == "birch" and not demo.preferences().preferences[0].violated
    against_overall = [one for one in demo.conflicts().conflicts if one.lens == "overall"]
    assert against_overall and all(one.settled and "nothing left" in one.next_step for one in against_overall)
    adopted = demo.lens()
    demo.undo()
    assert demo.lens().name == "overall" and adopted not in demo.lenses()


async def test_a_lens_is_previewed_while_it_is_typed(using, small):
    async with using(small, (160, 45)) as user:
        await user.press("n", "tough", "enter", "jj", "enter", "level=hadr:4")
        assert "Did you mean hard?" in user.words
        await user.press("enter", *["backspace"] * 4, "rd:4")
        assert re.search(r"strong +73\.3", user.screen)  # (2*4 + 3) / (3*4 + 3)
        assert [lens.name for lens in small.lenses()] == ["overall"]
        await user.press("enter", "D", "hard cases matter", "enter")
        assert re.search(r"tough.*overall", user.lines[2])
    assert small.lens().weights == ("level=hard:4",)


async def test_numbers_open_their_cases(using, small):
    async with using(small) as user:
        await user.press("c", "strong", "enter", "weak", "enter")
        assert "Undecided" in user.screen and "2 only strong" in user.words
        await user.press("enter")
        assert "1 of 2" in user.screen and "question 2" in user.screen
        await user.press("escape", "escape", "G", "C", "l", "enter")
        assert "1 of 3" in user.screen and "weak says" in user.screen


async def test_proposals_are_settled_and_released(using, small):
    async with using(small) as user:
        await user.press("enter", "P", "x", "enter", "3")
        assert "proposed" in user.screen and scores(small)["weak"] == (3, 6)
        await user.press("a")
        assert "50.00 → 60.00" in user.screen
        await user.press("enter", "5", "r", "first", "enter", "d", "original", "enter", "r1", "enter")
        assert "6 → 5 cases" in user.screen
        await user.press("escape", "v")
        assert "All is as it was written" in user.screen
    assert scores(small, revision="r1")["weak"] == (3, 5)


async def test_an_empty_workspace_says_what_to_do_and_imports(using, ws, table):
    path = table("new.csv", "id,model,score", [["a", "m", 1], ["b", "m", 0]])
    async with using(ws) as user:
        for tab, words in {
            "2": "nothing to review",
            "3": "Nothing is open",
            "4": "no holdout",
            "5": "log is empty",
        }.items():
            await user.press(tab)
            assert words in user.words
        await user.press("1")
        assert "Press I to import" in user.words
        await user.press("I", str(path), "enter", "escape")
        assert re.search(r"m +50\.0", user.screen)


async def test_an_import_asks_about_a_reading_in_doubt(using, ws, table):
    rows = [[case, run, value] for case in "abc" for run, value in (("steady", 0.2), ("shaky", 0.7))]
    path = table("new.csv", "id,model,drift_score", rows)
    async with using(ws) as user:
        await user.press("I", str(path), "enter")
        assert "drift_score" in user.screen and "esc cancel" in user.lines[-1] and ws.is_empty()
        await user.press("lower", "enter")
    assert [run.run for run in ws.rank().runs] == ["steady", "shaky"]


async def test_a_default_lens_that_gives_no_ranking_says_why_and_leaves_the_overall_one(using, small, monkeypatch):
    def rank(lens="", **scope):
        if lens != "overall":
            raise TriageError("The lens careful gives no ranking.")
        return Workspace.rank(small, lens=lens, **scope)

    monkeypatch.setattr(small, "rank", rank)
    async with using(small) as user:
        assert "careful gives no ranking" in user.words and re.search(r"strong +83\.3", user.screen)
