"""Many runs on a small terminal: the rankings, their first conflict, and the grid of runs by slices."""

import re

import numpy as np
import pytest


@pytest.fixture
def crowd(request, ws, table):
    """Runs from `run-00`, the best, down. `run-01` fails all of lang=de."""
    random, runs = np.random.default_rng(0), getattr(request, "param", 14)
    rows = [
        [f"q{n}", f"run-{run:02}", lang, int(random.random() < 0.98 - 0.02 * run and (run, lang) != (1, "de"))]
        for run in range(runs)
        for n, lang in enumerate(["de"] * 40 + ["en", "fr"] * 130)
    ]
    ws.import_(table("results.csv", "id,model,lang,score", rows))
    return ws


@pytest.mark.parametrize("crowd", [14, 20], indirect=True)
async def test_the_run_that_the_first_conflict_sinks_is_in_view_on_both_sides(using, crowd):
    async with using(crowd) as user:
        assert sum(len(re.findall(r"run-\d\d ", line)) == 2 for line in user.lines[3:17]) == 14
        assert re.search(r"▼ .*run-01 +0\.0", user.lines[16]) and "▌run-01" in user.screen
        assert ("14 of 20 runs shown" in user.words) == (len(crowd.runs()) == 20)
        await user.press("j", "enter")
        assert "within noise" in user.lines[2]
        await user.press("enter")
        assert "Review ›" in user.lines[2]


async def test_a_cell_of_the_grid_opens_its_cases(using, crowd):
    async with using(crowd) as user:
        await user.press("s")
        assert "Worst slices of run-01" in user.words
        await user.press("tab")
        assert re.search(r"▌lang=de .*\[▼\d\d\]", user.screen) and "run-01 on lang=de 0.0 · 40 cases" in user.words
        assert all(f"run-{run:02}" in user.screen for run in range(14))
        await user.press("enter")
        assert "run-01 › failures 1 of 40" in user.words
        await user.press("escape", "h", "tab")
        names = [run.run for run in crowd.rank().runs]
        assert f"Worst slices of {names[names.index('run-01') - 1]}" in user.words


@pytest.mark.parametrize("crowd", [2], indirect=True)
async def test_where_one_of_two_runs_gains_its_wins_are_previewed_and_opened(using, crowd):
    async with using(crowd, (160, 45)) as user:
        await user.click("See every run on every slice")
        await user.press("enter")
        assert "run-00 on lang=de" in user.words and "above its usual standing" in user.words
        assert "case run-00 run-01 q0 · lang de ✓ ✗" in user.words
        await user.press("enter")
        assert "run-00" in user.lines[2] and "run-01" in user.lines[2] and "lang=de" in user.lines[3]
