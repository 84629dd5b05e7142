"""Multi-label results: the figures are scikit-learn's, and corrections come back in the user's columns."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import f1_score, precision_recall_fscore_support, precision_score, recall_score

from triage import Workspace
from triage.analysis.label_sets import LabelMetric
from triage.errors import NewClassError, TriageError, UnknownNameError
from triage.model import View
from triage.views.queues import preview_lines

LABELS = ["health", "politics", "sport", "tech"]
random = np.random.default_rng(0)
TRUTH = (random.random((80, 4)) < [0.2, 0.3, 0.5, 0.4]).astype(int)
TRUTH[0] = 0, 1, 1, 0
GIVEN = TRUTH ^ (random.random(TRUTH.shape) < 0.2)


def named(flags):
    return [label for label, flag in zip(LABELS, flags, strict=True) if flag]


@pytest.fixture
def columns(ws, table):
    header = ",".join(["doc_id", *(f"{side}_{label}" for side in ("true", "pred") for label in LABELS)])
    ws.import_(table("m.csv", header, [[n, *TRUTH[n], *GIVEN[n]] for n in range(len(TRUTH))]))
    return ws


def score(ws, metric):
    return ws.rank(metric=metric).runs[0].score


@pytest.mark.parametrize("written", [lambda flags: json.dumps(named(flags)), lambda flags: str(flags.tolist()), str])
def test_averages_are_scikit_learns(ws, table, written):
    rows = [[n, written(TRUTH[n]), written(GIVEN[n])] for n in range(len(TRUTH))]
    ws.import_(table("m.csv", "id,y_true,y_pred", rows))
    assert score(ws, "micro_f1") == pytest.approx(f1_score(TRUTH, GIVEN, average="micro"))
    assert score(ws, "macro_f1") == pytest.approx(f1_score(TRUTH, GIVEN, average="macro"))
    assert score(ws, "precision") == pytest.approx(precision_score(TRUTH, GIVEN, average="macro"))


def test_each_label_is_scored_on_all_its_cases(columns):
    found = {one.name: (one.precision, one.recall, one.f1, one.cases) for one in columns.confusion().classes}
    assert (
        pytest.approx(np.array(precision_recall_fscore_support(TRUTH, GIVEN)))
        == np.array([found[label] for label in LABELS]).T
    )
    assert score(columns, "recall:Tech") == pytest.approx(recall_score(TRUTH[:, 3], GIVEN[:, 3]))
    assert len(columns.queue(View("confusion", runs=("m",), cell=("tech",)))) == (TRUTH | GIVEN)[:, 3].sum()
    with pytest.raises(UnknownNameError):
        score(columns, "f1:teck")


@pytest.mark.parametrize("pooled", [False, True])
def test_influence_is_the_slope_of_the_score(pooled):
    members, codes = csr_array(np.vstack([TRUTH, GIVEN, np.zeros(4)])), np.arange(len(TRUTH))
    tally = LabelMetric(codes, codes[None] + len(TRUTH), members, "macro_f1", None, pooled).estimator(0, codes)
    weights = np.ones(len(TRUTH))
    slopes = [(tally.score(weights + 1e-6 * (codes == case)) - tally.score(weights)) / 1e-6 for case in range(8)]
    assert tally.influence(weights)[:8] == pytest.approx(slopes, abs=1e-6)


@pytest.mark.parametrize("typed", ["sport,tech", "Tech, sport", '["sport", "tech"]'])
def test_a_correction_is_written_back_and_scored(columns, tmp_path, typed):
    columns.correct("0", to=typed, reason="read it again")
    columns.export("back.csv", own_columns=True)
    truth = np.vstack([[0, 0, 1, 1], TRUTH[1:]])
    _, *rows = csv.reader((tmp_path / "back.csv").read_text().splitlines())
    assert np.array(rows, int)[:, 1:].tolist() == truth.tolist()
    assert score(columns, "micro_f1") == pytest.approx(f1_score(truth, GIVEN, average="micro"))


def test_a_mistyped_label_is_asked_about(columns):
    with pytest.raises(NewClassError, match="Did you mean sport, tech"):
        columns.correct("0", to="sprot, tech", reason="slip")
    columns.correct("0", to="art, tech", reason="a new topic", yes=True)
    assert "Left out art" in columns.export("back.csv", own_columns=True).notes[0]


def test_lists_of_cases_show_every_label(columns):
    assert "politics, sport" in preview_lines(View("all"), [columns.show("0")], 1, 120)[-1].plain


def test_a_first_label_is_no_slice(columns):
    assert "reference=" not in str(columns.slices("m"))


def test_missing_results_are_bounded_by_the_worst_answer():
    members, codes = csr_array(np.vstack([TRUTH, GIVEN, np.zeros(4)])), np.arange(len(TRUTH))
    metric = LabelMetric(codes, codes[None] + len(TRUTH), members, "macro_f1")
    metric.settle(codes < 10, high=False)
    worst = f1_score(TRUTH, np.vstack([1 - TRUTH[:10], GIVEN[10:]]), average="macro")
    assert metric.estimator(0, codes).score(np.ones(len(TRUTH))) == pytest.approx(worst)


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_an_export_writes_every_set_as_a_list(columns, tmp_path, kind):
    columns.correct("0", to="sport,tech", reason="read it again")
    columns.export(f"all.{kind}", results=True)
    columns.export(f"cases.{kind}")
    if kind == "csv":
        written = [json.loads(row["reference"]) for row in csv.DictReader(Path("cases.csv").read_text().splitlines())]
        assert written == [["sport", "tech"], *map(named, TRUTH[1:])]
    rows = [{"case_id": n, "output": json.dumps(named(flags))} for n, flags in enumerate(GIVEN)]
    Path("m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    again = Workspace(tmp_path / "again")
    again.import_("m.jsonl", cases=f"cases.{kind}")
    truth = np.vstack([[0, 0, 1, 1], TRUTH[1:]])
    assert score(again, "micro_f1") == pytest.approx(f1_score(truth, GIVEN, average="micro"))
    assert score(again, "exact_match") == pytest.approx((truth == GIVEN).all(axis=1).mean())
    columns.import_(cases=f"cases.{kind}", update=True)
    assert "disputed" not in columns.show("0").status


def test_a_label_with_a_comma_is_exported_whole(ws):
    sets = [["Arts, crafts"], ["Arts, crafts", "Tech"], ["Tech"]]
    rows = [{"id": n, "y_true": labels, "y_pred": labels} for n, labels in enumerate(sets)]
    Path("m.jsonl").write_text("\n".join(map(json.dumps, rows)))
    ws.import_("m.jsonl", scorer="set")
    ws.export("out.jsonl")
    assert [json.loads(line)["reference"] for line in Path("out.jsonl").read_text().splitlines()] == sets


@pytest.mark.parametrize("written", [lambda flags: json.dumps(named(flags)), lambda flags: str(named(flags))])
def test_a_filter_finds_a_label_anywhere_in_the_set(ws, table, written):
    ws.import_(table("m.csv", "id,y_true,y_pred", [[n, written(TRUTH[n]), written(GIVEN[n])] for n in range(80)]))
    ws.correct("0", "health,tech", "read again")
    truth = np.vstack([[1, 0, 0, 1], TRUTH[1:]]).astype(bool)
    expected = {
        "reference=Tech": truth[:, 3],
        "reference=sport,tech": truth[:, 2] | truth[:, 3],
        "reference=sport reference!=tech": truth[:, 2] & ~truth[:, 3],
        "reference=": ~truth.any(axis=1),
    }
    for where, wanted in expected.items():
        assert {int(case.case_id) for case in ws.cases(where=where, limit=100)} == set(np.flatnonzero(wanted))
    with pytest.raises(TriageError, match="Did you mean tech"):
        ws.cases(where="reference=teck")
