"""Logits, several samples in a row, and marks such as 4/5, as people save them."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import softmax
from sklearn import metrics

from triage import Workspace
from triage.errors import ReadingInDoubtError

RANDOM = np.random.default_rng(0)
SIZE = 60
TRUTH = np.arange(SIZE) % 3
LOGITS = RANDOM.normal(size=(SIZE, 3)) + 2 * np.eye(3)[TRUTH]
ANSWERS = RANDOM.integers(10, 99, SIZE)
SAMPLES = np.where(RANDOM.random((SIZE, 4)) < 0.4, ANSWERS[:, None], 100 + RANDOM.integers(3, size=(SIZE, 4)))
RIGHT = ANSWERS[:, None] == SAMPLES
QUESTIONS = {"question": [f"What is item {row}?" for row in range(SIZE)], "reference": ANSWERS}


def imported(tmp_path, columns, **mapping):
    pd.DataFrame(columns).to_csv(tmp_path / "oak.csv", index=False)
    ws = Workspace(tmp_path / ".triage", author="ada")
    ws.import_(tmp_path / "oak.csv", mapping=mapping, yes=True)
    return ws


def figure(ws, metric=""):
    (run,) = ws.rank(metric=metric).runs
    return run.score


def numbered(stem, values):
    return {f"{stem}_{place}": column for place, column in enumerate(values.T)}


@pytest.mark.parametrize(
    "columns",
    [
        {"label": TRUTH, "logits": LOGITS.tolist()},
        {"label": TRUTH, "pred": LOGITS.argmax(axis=1), "raw": list(LOGITS)},
        {"labels": TRUTH, "predictions": LOGITS.tolist()},
        {"label": np.array(["ant", "bee", "cat"])[TRUTH], "log_probs": np.log(softmax(LOGITS, axis=1)).tolist()},
        {"label": TRUTH, **numbered("logit", LOGITS)},
    ],
)
def test_logits_give_scikit_learns_figures(tmp_path, columns):
    ws = imported(tmp_path, columns)
    assert figure(ws) == approx(metrics.accuracy_score(TRUTH, LOGITS.argmax(axis=1)))
    assert figure(ws, "log_loss") == approx(metrics.log_loss(TRUTH, softmax(LOGITS, axis=1)))


def test_a_margin_whose_sign_is_the_output_orders_the_cases(tmp_path):
    truth, margin = (TRUTH == 1) * 1, LOGITS[:, 1] - 1
    ws = imported(tmp_path, {"actual": truth, "predicted": (margin > 0) * 1, "decision_function": margin})
    assert figure(ws, "roc_auc") == approx(metrics.roc_auc_score(truth, margin))


def test_features_and_embeddings_are_no_logits(tmp_path):
    noise = RANDOM.normal(size=(SIZE, 3))
    ws = imported(tmp_path, {"label": TRUTH, "pred": TRUTH, "embedding": noise.tolist(), **numbered("x", noise)})
    assert not any(metric.name.startswith("probability") for metric in ws.metrics())


@pytest.mark.parametrize(
    ("columns", "asks"),
    [
        ({**QUESTIONS, "responses": [[f"It's easy.\nAnswer: {one}" for one in row] for row in SAMPLES]}, False),
        ({"reference": ANSWERS, "responses": SAMPLES.tolist(), "correct": RIGHT.tolist()}, False),
        ({**QUESTIONS, "generations": [[f"The answer is {one}" for one in row] for row in SAMPLES]}, True),
        ({**QUESTIONS, "outputs": SAMPLES.tolist()}, True),
        ({"id": range(SIZE), "scores": (RIGHT * 1).tolist()}, True),
        ({**QUESTIONS, **numbered("sample", SAMPLES)}, True),
        ({**QUESTIONS, "model": "oak", **numbered("sample", SAMPLES)}, True),
        ({**QUESTIONS, **numbered("response", SAMPLES), **numbered("correct", RIGHT)}, True),
        ({"id": range(SIZE), **numbered("sample", RIGHT * 1)}, True),
    ],
)
def test_samples_in_one_row_are_repeats(tmp_path, columns, asks):
    mapping = {}
    if asks:
        with pytest.raises(ReadingInDoubtError) as doubt:
            imported(tmp_path, columns)
        mapping = {"samples": str(doubt.value).partition("--map samples=")[2].split()[0]}
    ws = imported(tmp_path, columns, **mapping)
    assert (figure(ws), figure(ws, "pass@4")) == approx((RIGHT.mean(), RIGHT.any(axis=1).mean()))


@pytest.mark.parametrize("name", ["score", "rating", "passed"])
def test_a_mark_out_of_a_total_is_its_share(tmp_path, name):
    ws = imported(tmp_path, {"id": list("abc"), name: ["4/5", "3 / 10", "1 out of 4"]})
    assert figure(ws) == approx((0.8 + 0.3 + 0.25) / 3)


@pytest.mark.parametrize("name", ["output", "output_json", "extracted"])
def test_objects_with_the_expected_keys_are_answers(tmp_path, name):
    wanted, given = ([json.dumps({"name": "Ada", "age": age}) for age in ages] for ages in ([1, 2], [1, 3]))
    ws = imported(tmp_path, {"text": ["one", "two"], "expected_json": wanted, name: given})
    assert (figure(ws), figure(ws, "set_f1")) == (0.5, 0.75)


def test_a_new_combination_of_labels_is_no_new_class(tmp_path):
    labels = [("art", "tax"), ("art",)] * 10
    ws = imported(tmp_path, {"id": range(20), "y_true": labels, "y_pred": [("art", "tax")] * 20})
    ws.correct("1", "['tax', 'art']", "checked")
    assert figure(ws) == 11 / 20
