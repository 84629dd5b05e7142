"""Predictions as people save them: each gives the right figures, at once or after one question."""

import json

import numpy as np
import pandas as pd
import pytest

from triage import Decision
from triage.answers import Answers
from triage.errors import InputError, ReadingInDoubtError, TriageError

RANDOM = np.random.default_rng(0)
SIZE = 60
BITS = RANDOM.integers(2, size=SIZE)
MARGINS = {run: 2 * BITS - 1 + RANDOM.normal(0, noise, SIZE) for run, noise in (("oak", 1), ("elm", 3))}
CHANCES = {run: 1 / (1 + np.exp(-margins)) for run, margins in MARGINS.items()}
GUESSES = {run: (margins > 0).astype(int) for run, margins in MARGINS.items()}
ACCURACY = {run: np.mean(guesses == BITS) for run, guesses in GUESSES.items()}
NAMED = {"forest": ACCURACY["oak"], "knn": ACCURACY["elm"]}
PRICES = RANDOM.normal(300, 50, SIZE)
ESTIMATES = {run: PRICES + RANDOM.normal(bias, 10, SIZE) for run, bias in (("oak", 0), ("elm", 15))}
MAE = {run: np.abs(estimates - PRICES).mean() for run, estimates in ESTIMATES.items()}
WORDS = np.array(["ham", "spam"])


def figures(ws, metric=""):
    return pytest.approx({run.run: run.score for run in ws.rank(metric=metric).runs})


def answer(ws, *sources, choices, **options):
    """Import, taking the given choice at each question."""
    answers = Answers()
    for choice in choices:
        with pytest.raises(ReadingInDoubtError) as raised:
            ws.import_(*sources, answers=answers, **options)
        assert raised.value.preview
        answers = Answers().with_options(raised.value.choices[choice].options).over(answers)
    ws.import_(*sources, answers=answers, **options)


def saved(tmp_path, name, columns, index=False):
    pd.DataFrame(columns).to_csv(path := tmp_path / f"{name}.csv", index=index)
    return path


def suffixed(columns, suffix):
    return {run + suffix: values for run, values in columns.items()}


@pytest.mark.parametrize(
    ("columns", "choices", "expected"),
    [
        ({"y": BITS, **GUESSES}, [1], ACCURACY),
        ({"y_true": BITS, "forest": GUESSES["oak"], "knn": GUESSES["elm"]}, [], NAMED),
        ({"churned": BITS, "forest": GUESSES["oak"], "knn": GUESSES["elm"]}, [0], NAMED),
        ({"forest": GUESSES["oak"] > 0, "knn": GUESSES["elm"] > 0, "default": BITS > 0}, [0], NAMED),
        ({"toxic": BITS, "forest": CHANCES["oak"], "knn": CHANCES["elm"]}, [0], NAMED),
        ({"is_fraud": BITS, "oak": GUESSES["oak"], "elm": BITS}, [0], {"oak": ACCURACY["oak"], "elm": 1}),
        ({"is_fraud": BITS, "score": CHANCES["oak"]}, [0], {"models": ACCURACY["oak"]}),
        ({"passed": BITS, "predicted": GUESSES["oak"]}, [0], {"models": ACCURACY["oak"]}),
        ({"correct": BITS, "predicted": GUESSES["oak"]}, [], {"models": BITS.mean()}),
        ({"passed": BITS, "output": GUESSES["oak"]}, [], {"models": BITS.mean()}),
        ({"sex": np.arange(SIZE) % 2, "churned": BITS, **suffixed(GUESSES, "_pred")}, [], ACCURACY),
        ({"sold_for": PRICES, ".pred": ESTIMATES["oak"]}, [0], {"models": MAE["oak"]}),
        ({"status": WORDS[BITS], "predicted": WORDS[GUESSES["oak"]]}, [0], {"models": ACCURACY["oak"]}),
        ({"severity": WORDS[BITS], "predicted": WORDS[GUESSES["oak"]]}, [], {"models": ACCURACY["oak"]}),
        ({"label": BITS, "toxicity": CHANCES["oak"]}, [1], {"models": ACCURACY["oak"]}),
        ({"target": PRICES, "oak": ESTIMATES["oak"]}, [1], {"models": MAE["oak"]}),
        ({"gpt4": BITS, "claude": 1, "n_correct": BITS + 1}, [], {"gpt4": BITS.mean(), "claude": 1}),
        ({"grade": PRICES, "predicted_grade": ESTIMATES["oak"]}, [], {"models": MAE["oak"]}),
        (
            {"Observed": PRICES, "Predicted": ESTIMATES["oak"], "Error": PRICES - ESTIMATES["oak"]},
            [],
            {"models": MAE["oak"]},
        ),
        ({"y": PRICES, **ESTIMATES, "x1": BITS / 7}, [], MAE),
        ({"sold_for": PRICES, **ESTIMATES}, [0], MAE),
        ({"y_true": PRICES, **ESTIMATES, "dummy": 300}, [], MAE | {"dummy": np.abs(PRICES - 300).mean()}),
        ({"y_true": PRICES, "oak": ESTIMATES["oak"], "far": PRICES + 99}, [1], {"oak": MAE["oak"], "far": 99}),
        ({"y_true": BITS, **suffixed(CHANCES, "_score")}, [1], suffixed(ACCURACY, "_score")),
        ({"y_true": BITS, **MARGINS}, [1], ACCURACY),
        ({"label": WORDS[BITS], **CHANCES}, [1, 1], ACCURACY),
        ({"label": WORDS[BITS], **suffixed(CHANCES, "_proba")}, [1], ACCURACY),
        ({"kind": WORDS[BITS], **{run: WORDS[own] for run, own in GUESSES.items()}}, [0], ACCURACY),
        (
            {"gold": WORDS[BITS], **{run: [f"Answer: {w}" for w in WORDS[own]] for run, own in GUESSES.items()}},
            [0],
            ACCURACY,
        ),
        (
            {"label": BITS, **{f"{run}_prob_{k}": abs(1 - k - p) for run, p in CHANCES.items() for k in (0, 1)}},
            [],
            ACCURACY,
        ),
    ],
)
def test_a_column_for_each_model(ws, tmp_path, columns, choices, expected):
    answer(ws, saved(tmp_path, "models", columns), choices=choices)
    assert expected == figures(ws)


@pytest.mark.parametrize(
    ("columns", "choices"),
    [
        ({"y_true": BITS, "y_score": MARGINS["oak"]}, []),
        ({"label": BITS, "score": MARGINS["oak"]}, [1]),
        ({"label": BITS, "pred": GUESSES["oak"], "Probability (%)": 100 * CHANCES["oak"]}, []),
        ({"label": BITS > 0, "pred": GUESSES["oak"] * 1.0, "prob_0": 1 - CHANCES["oak"], "prob_1": CHANCES["oak"]}, []),
        ({"churned": BITS, "churn_probability": CHANCES["oak"]}, [0]),
    ],
)
def test_probabilities_on_any_scale(ws, tmp_path, columns, choices):
    answer(ws, saved(tmp_path, "oak", columns), choices=choices)
    assert {"oak": ACCURACY["oak"]} == figures(ws)
    assert {"oak": np.mean((CHANCES["oak"] - BITS) ** 2)} == figures(ws, "brier")


@pytest.mark.parametrize(
    ("truth", "output", "other"), [("price", "predicted_price", "residual"), ("y", "yhat", "yhat_lower")]
)
def test_a_file_for_each_regressor(ws, tmp_path, truth, output, other):
    ws.import_(
        *(saved(tmp_path, run, {truth: PRICES, output: own, other: own - PRICES}) for run, own in ESTIMATES.items())
    )
    assert figures(ws) == MAE


def test_a_metric_that_runs_share_keeps_its_direction(ws, tmp_path):
    answer(ws, saved(tmp_path, "speech", {"oak_wer": [0.5, 0.7], "elm_wer": [0.1, 0.3]}), choices=[0])
    assert [run.run for run in ws.rank().runs] == ["elm_wer", "oak_wer"]


@pytest.mark.parametrize("metric", ["hallucination_rate", "toxicity_score", "loss"])
@pytest.mark.parametrize("is_mapped", [True, False])
def test_runs_columns_never_turn_a_bad_thing_good(ws, tmp_path, metric, is_mapped):
    columns = {f"gpt4_{metric}": [0.5, 0.7], f"llama_3_8b_chat_{metric}": [0.1, 0.3]}
    ws.import_(saved(tmp_path, "judged", columns), mapping={"score": ",".join(columns)} if is_mapped else {})
    assert [run.score for run in ws.rank().runs] == pytest.approx([0.2, 0.6])


@pytest.mark.parametrize("runs", ["atlas birch cedar", "baseline rag", "gpt-4o claude", "ckpt1 ckpt2", "A B C"])
@pytest.mark.parametrize("skill", [0.7, 0.5])
def test_scores_that_rise_and_fall_together_ask_nothing(ws, tmp_path, runs, skill):
    random = np.random.default_rng(1)
    difficulty = random.random(300)
    columns = {run: difficulty + random.normal(0, 0.2, 300) < skill + 0.1 for run in runs.split()}
    ws.import_(saved(tmp_path, "wide", columns))
    assert figures(ws) == {run: passes.mean() for run, passes in columns.items()}


@pytest.mark.parametrize("key", ["question", "vraagnummer"])
def test_stacked_runs_without_ids_are_not_taken_for_one(ws, tmp_path, key):
    columns = {key: [*"abcabc"], "systeem": ["oak"] * 3 + ["elm"] * 3, "score": [1, 1, 0, 1, 0, 0]}
    answer(ws, saved(tmp_path, "long", columns), choices=[0])
    assert figures(ws) == {"oak": 2 / 3, "elm": 1 / 3}


def test_a_graded_score_of_an_unknown_name_needs_a_direction(ws, tmp_path):
    columns = {
        "id": [*"abab"],
        "model": ["oak", "oak", "elm", "elm"],
        "drift": [0.5, 0.7, 0.1, 0.3],
        "fine": [1, 1, 0, 1],
    }
    with pytest.raises(ReadingInDoubtError, match="--direction lower"):
        ws.import_(saved(tmp_path, "long", columns), mapping={"score": "drift"})
    ws.import_(saved(tmp_path, "long", columns), mapping={"score": "fine"})
    assert [run.run for run in ws.rank().runs] == ["oak", "elm"]


@pytest.mark.parametrize("runs", [GUESSES, CHANCES])
def test_predictions_of_the_references_in_a_table_of_cases(ws, tmp_path, runs):
    cases = saved(tmp_path, "truth", {"id": range(SIZE), "label": BITS})
    answer(ws, saved(tmp_path, "models", {"id": range(SIZE), **runs}), choices=[1], cases=cases)
    assert figures(ws) == ACCURACY


def test_two_columns_for_each_label(ws, tmp_path):
    columns = {"true_art": [1, 0, 1, 0], "true_news": [1, 1, 0, 0], "pred_art": [1, 1, 1, 0], "pred_news": [1, 1, 0, 0]}
    ws.import_(saved(tmp_path, "oak", columns))
    assert (figures(ws), figures(ws, "set_f1")) == ({"oak": 3 / 4}, {"oak": (3 + 2 / 3) / 4})


def test_objects_are_each_runs_output(ws, tmp_path):
    objects = [json.dumps({"total": total}) for total in (1, 2)]
    ws.import_(saved(tmp_path, "bills", {"expected": objects, "oak_output": objects, "elm_output": objects[0]}))
    assert figures(ws) == {"oak": 1, "elm": 0.5}


def test_a_table_of_nothing_but_scores(ws, tmp_path):
    ws.import_(saved(tmp_path, "oak", {"score": [1, 0], "latency": [3, 4]}))
    assert figures(ws) == {"oak": 0.5}


def test_files_of_unequal_length_say_so(ws, tmp_path):
    with pytest.raises(InputError, match=r"1 row with values, and oak\.csv 2"):
        ws.import_(saved(tmp_path, "oak", {"score": [1, 0]}), saved(tmp_path, "elm", {"score": [1]}))


def test_numbered_samples_of_an_input_are_repeats(ws, tmp_path):
    ws.import_(saved(tmp_path, "oak", {"problem": [*"aabb"], "sample_idx": [0, 1, 0, 1], "correct": [1, 0, 0, 0]}))
    assert figures(ws, "pass@2") == {"oak": 0.5}


@pytest.mark.parametrize("together", [True, False])
def test_an_index_that_counts_the_rows_is_the_id_until_they_are_shuffled(ws, tmp_path, together):
    oak = saved(tmp_path, "oak", {"question": [*"abc"], "score": [1, 0, 0]}, index=True)
    elm = saved(tmp_path, "elm", {"question": [*"cad"], "score": [0, 1, 1]}, index=True)
    if not together:
        ws.import_(oak)
        assert [(case.case_id, case.input) for case in ws.cases()] == [("0", "a"), ("1", "b"), ("2", "c")]
    ws.import_(*([oak, elm] if together else [elm]))
    assert [case.input for case in ws.cases("both", ("oak", "elm"))] == ["a"]
    assert ws.count() == 4


STARS = np.arange(SIZE) % 5 + 1
NEAR = np.where(np.arange(SIZE) < 40, STARS + np.where(STARS < 5, 1, -1), STARS)
FAR = np.where(np.arange(SIZE) < 25, (STARS + 2) % 5 + 1, STARS)


@pytest.mark.parametrize(("choice", "order"), [(0, ["far", "near"]), (1, ["near", "far"])])
def test_two_kinds_of_answer_that_order_runs_differently_are_asked_about(ws, tmp_path, choice, order):
    answer(ws, saved(tmp_path, "stars", {"label": STARS, "near_pred": NEAR, "far_pred": FAR}), choices=[choice])
    assert [run.run for run in ws.rank().runs] == order


def test_two_kinds_of_answer_that_agree_are_not(ws, tmp_path):
    ws.import_(saved(tmp_path, "stars", {"label": STARS, "near_pred": NEAR, "best_pred": STARS}))
    assert figures(ws) == {"best": 1, "near": 1 / 3}


def test_f1_says_that_it_is_a_macro_average(ws, tmp_path):
    ws.import_(saved(tmp_path, "oak", {"label": BITS, "pred": GUESSES["oak"]}))
    assert ws.rank(metric="f1").note == "macro average (scikit-learn's is f1:1)"


def test_a_figure_of_a_whole_run_leads_to_a_lens(cli, tmp_path):
    cli("import", saved(tmp_path, "oak", {"label": BITS, "y_proba": CHANCES["oak"]}))
    assert "lens add NAME --metric roc_auc" in cli("metric", "set", "roc_auc", "--main", code=2).stderr


@pytest.mark.parametrize("style", [{"sep": ";", "decimal": ","}, {"na_rep": "n/a"}, {"na_rep": "NaN"}])
def test_a_table_of_numbers_in_other_styles(ws, tmp_path, style):
    frame = pd.DataFrame({"y": PRICES, **ESTIMATES})
    frame.loc[SIZE] = [np.nan, 300.5, 300.5] if "na_rep" in style else frame.loc[0]
    frame.to_csv(path := tmp_path / "models.csv", **style)
    ws.import_(path)
    assert figures(ws) == {run: (frame[run] - frame.y).abs().mean() for run in ESTIMATES}


def test_a_header_with_an_unnamed_column_above_numbers(ws, tmp_path):
    ws.import_(saved(tmp_path, "models", {"y": PRICES, **ESTIMATES, "": range(SIZE)}))
    assert figures(ws) == MAE


def test_a_label_that_is_unknown_is_not_taken_for_unset(ws, tmp_path):
    ws.import_(saved(tmp_path, "oak", {"true_a": [1, 0, "n/a"], "true_b": 1, "pred_a": [1, 1, 0], "pred_b": 1}))
    assert figures(ws) == {"oak": 0.5}


@pytest.fixture
def checks(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def off(output, reference):\n    return abs(float(output) - float(reference)) / 100\n"
        "def near(output, reference):\n    return off(output, reference) < 0.1\n"
        "def toxicity(output, reference):\n    return off(output, reference)\n"
    )
    return f"{tmp_path}/mine.py"


@pytest.mark.parametrize(("function", "choices"), [("off", [1]), ("near", []), ("toxicity", [])])
def test_a_functions_direction_is_known_or_asked_for(ws, tmp_path, checks, function, choices):
    oak, elm = (saved(tmp_path, run, {"y_true": PRICES, "y_pred": own}) for run, own in ESTIMATES.items())
    answer(ws, elm, oak, choices=choices, scorer=f"{checks}:{function}")
    ws.import_(saved(tmp_path, "fir", {"y_true": PRICES, "y_pred": PRICES + 50}))
    assert [run.run for run in ws.rank().runs] == ["oak", "elm", "fir"]


def test_a_function_that_counts_faults_never_stands_for_a_score(ws, tmp_path, checks):
    columns = {"y_true": PRICES, "y_pred": ESTIMATES["oak"]}
    ws.import_(saved(tmp_path, "oak", columns | {"score": BITS}))
    with pytest.raises(TriageError, match="runs the other way"):
        ws.set_scorer(f"{checks}:toxicity", "stricter")
    ws.import_(saved(tmp_path, "elm", columns), scorer=f"{checks}:toxicity")
    assert {one.name: one.direction for one in ws.metrics()} == {"score": "higher", "toxicity": "lower"}


def test_a_named_scorer_takes_the_place_of_a_files_scores(ws, tmp_path):
    columns = {"id": [*"ab"], "label": ["cat", "dog"], "output": ["A cat", "A cow"], "accuracy": [0, 0]}
    ws.import_(saved(tmp_path, "oak", columns), scorer="contains")
    assert figures(ws) == {"oak": 0.5}
    ws.decide([Decision("correct", "b", value="cow", reason="it moos")])
    assert (figures(ws), figures(ws, "imported_accuracy")) == ({"oak": 1}, {"oak": 0})


@pytest.mark.parametrize(("choice", "leader"), [(0, "far"), (1, "near")])
def test_two_kinds_of_answer_are_asked_about_when_runs_come_one_by_one(ws, tmp_path, choice, leader):
    far = np.where(np.arange(SIZE) < 35, np.where(STARS < 3, 5, 1), STARS)
    ws.import_(saved(tmp_path, "far", {"label": STARS, "pred": far}))
    answer(ws, saved(tmp_path, "near", {"label": STARS, "pred": NEAR}), choices=[choice])
    ws.import_(saved(tmp_path, "same", {"label": STARS, "pred": np.where(np.arange(SIZE) < 45, 3, NEAR)}))
    assert next(run.run for run in ws.rank().runs if run.run != "same") == leader
