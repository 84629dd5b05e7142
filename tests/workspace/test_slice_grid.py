"""The grid of runs by slices."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from triage import TriageError
from triage.analysis.sample import Sample
from triage.analysis.slice_shifts import slice_shifts
from triage.analysis.slices import Facet


def marked(grid):
    return {(cell.run, cell.where): cell for cell in grid.cells if cell.supported}


def test_a_shift_is_a_runs_move_less_that_of_the_median_run(ws, table, cli):
    random = np.random.default_rng(0)
    lang = np.arange(600) % 6
    scores = (random.random((4, 600)) < [[0.9], [0.85], [0.8], [0.7]]).astype(int)
    scores[1, lang == 2] = random.random(100) < 0.4
    rows = [[n, "abcd"[run], f"l{lang[n]}", scores[run, n]] for run in range(4) for n in range(600)]
    ws.import_(table("results.csv", "id,model,lang,score", rows))
    grid = ws.slice_grid()
    assert grid.runs == [run.run for run in ws.rank().runs] and len(grid.cells) == 24
    for cell in grid.cells:
        run, inside = "abcd".index(cell.run), lang == int(cell.where[-1])
        moves = scores[:, inside].mean(axis=1) - scores.mean(axis=1)
        assert cell.score == pytest.approx(scores[run, inside].mean())
        assert cell.shift == pytest.approx(moves[run] - np.median(moves))
    assert {run for run, _ in marked(grid)} == {"b"} and grid.cells[0].where == "lang=l2"
    assert cli.json("slices", "--grid")["supported"] == len(marked(grid))
    assert f"▼{-100 * marked(grid)['b', 'lang=l2'].shift:.0f}" in cli("slices", "--grid").stdout


@pytest.mark.parametrize("group_size", [1, 5])
def test_slices_that_mean_nothing_are_seldom_marked(group_size):
    random, groups, alarms = np.random.default_rng(0), np.arange(600) // group_size, 0
    for _ in range(100):
        scores = (random.random((3, 600)) < [[0.98], [0.9], [0.5]])[:, groups].astype(float)
        facet = Facet("noise", random.integers(0, 20, 600)[groups], [])
        found = slice_shifts(Sample(scores, random.lognormal(0, 0.5, 600), groups), [facet], np.ones(3, bool))
        alarms += (found.adjusted_p <= 0.05).any()
    assert alarms <= 5


def test_crashing_on_a_slice_sinks_a_run_there(ws, table):
    rows = [[n, "steady", "xy"[n < 30], int(n % 5 > 0), ""] for n in range(300)]
    rows += [[n, "shaky", "xy"[n < 30], *(("", "timeout") if 1 < n < 30 else (1, ""))] for n in range(300)]
    ws.import_(table("results.csv", "id,model,kind,score,error", rows))
    cell = marked(ws.slice_grid())["shaky", "kind=y"]
    assert cell.shift < 0 and cell.score == 1 and cell.worst == pytest.approx(2 / 30)


def test_a_score_that_is_no_mean_is_worked_out_on_each_slice(ws, table):
    random = np.random.default_rng(0)
    truth, west = random.integers(0, 2, 600), np.arange(600) < 200
    skills = {"even": 0.3, "patchy": np.where(west, 0, 0.4)}
    said = {run: (skill * truth + 0.6 * random.random(600)).round(4) for run, skill in skills.items()}
    rows = [
        [n, run, "ew"[int(west[n])], truth[n], int(p[n] > 0.5), p[n]] for run, p in said.items() for n in range(600)
    ]
    ws.import_(table("results.csv", "id,model,region,y_true,y_pred,y_proba", rows))
    cell = marked(ws.slice_grid(metric="roc_auc"))["patchy", "region=w"]
    here, usual = ({run: roc_auc_score(truth[at], p[at]) for run, p in said.items()} for at in (west, slice(None)))
    assert cell.score == pytest.approx(here["patchy"])
    assert cell.shift == pytest.approx(here["patchy"] - here["even"] - usual["patchy"] + usual["even"])


def test_one_run_has_no_grid_and_cases_without_fields_an_empty_one(ws, table, cli):
    ws.import_(table("a.csv", "id,score", [[f"q{n}x", n % 2] for n in range(20)]))
    with pytest.raises(TriageError, match="takes two"):
        ws.slice_grid()
    ws.import_(table("b.csv", "id,score", [[f"q{n}x", 1] for n in range(20)]), yes=True)
    assert "no field to slice by" in cli("slices", "--grid").stdout


def test_mmlu_leads_with_the_blank_outputs(mmlu):
    cell = min(mmlu.slice_grid().rows[0], key=lambda cell: cell.shift)
    assert (cell.run, cell.where, cell.score) == ("google_gemini-1.5-pro-001", "subject=human_sexuality", 0.39)
    assert cell.supported
