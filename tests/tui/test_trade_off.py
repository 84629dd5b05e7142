import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics


@pytest.fixture
def turning(ws, table):
    """Two equally good classifiers, of which one is eager and one is wary. Returns the truth and the wary one."""
    random = np.random.default_rng(0)
    truth = (random.random(800) < 0.4).astype(int)
    runs = {run: expit(2 * truth - 1 + shift + random.normal(size=800)) for run, shift in (("eager", 1), ("wary", -1))}
    rows = [[n, run, truth[n], int(p >= 0.5), p] for run, column in runs.items() for n, p in enumerate(column)]
    ws.import_(table("results.csv", "id,run,y_true,y_pred,y_proba", rows))
    return truth, runs["wary"]


async def test_a_point_of_the_trade_off_becomes_a_lens(ws, turning, using):
    truth, wary = turning
    async with using(ws) as user:
        assert "t thresholds" in user.screen
        await user.press("t", "HH", "left")
        assert "at threshold 0.29" in user.screen
        assert "The order turns. The best F1: wary at" in user.words
        assert f"{100 * metrics.f1_score(truth, wary >= 0.29):.1f}" in user.screen
        assert "AAA" in user.screen and "BBB" in user.screen
        await user.press("m", "enter", "enter")
        assert "Threshold 1:0.29" in user.words
        await user.press("s", "misses are dear", "enter")
    lens = ws.lens("at-0.29")
    assert (lens.threshold, lens.costs) == ("1:0.29", ("1->*:2.45",))


async def test_one_key_finds_a_runs_best_threshold(ws, turning, using):
    found = ws.trade_off()
    place = max(range(len(found.thresholds)), key=lambda place: found.runs[0].points[place].f1)
    async with using(ws) as user:
        await user.press("t", "b")
        assert f"{100 * found.runs[0].points[place].f1:.1f}" in next(line for line in user.lines if "▌" in line)


@pytest.mark.parametrize("size", [(40, 12), (200, 60)])
async def test_the_trade_off_fits_other_sizes(ws, turning, using, size):
    async with using(ws, size) as user:
        await user.press("t", "LLLLLL", "j")
        assert "threshold 0.999" in user.screen


async def test_thresholds_are_offered_only_with_probabilities(small, using):
    async with using(small) as user:
        assert "t thresholds" not in user.lines[-1]
        await user.press("t")
        assert "No run has class probabilities" in user.words
        await user.press("n", "new", "enter", "G", "enter")
        assert "Costs" in user.screen and "Threshold" not in user.screen
