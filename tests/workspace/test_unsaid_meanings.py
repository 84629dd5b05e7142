"""Files whose meaning lies outside their headers: in the file's name, in their rows, or in a table of cases."""

import json

import numpy as np
import pytest

from tests.workspace.test_prediction_files import (
    ACCURACY,
    BITS,
    CHANCES,
    ESTIMATES,
    FAR,
    GUESSES,
    MAE,
    NEAR,
    PRICES,
    SIZE,
    STARS,
    answer,
    figures,
    saved,
)
from triage.errors import InputError, TriageError

IDS = np.arange(SIZE)
FAULTS = {"elm": CHANCES["elm"], "oak": CHANCES["elm"] / 2}


def order(ws):
    return [run.run for run in ws.rank().runs]


@pytest.mark.parametrize(
    ("name", "choices", "leader"),
    [("wer", [], "oak"), ("latency", [], "oak"), ("toxicity", [1], "oak"), ("memory", [0], "elm"), ("f1", [], "elm")],
)
def test_a_file_named_for_a_fault_is_not_ranked_highest_first_unasked(ws, tmp_path, name, choices, leader):
    answer(ws, saved(tmp_path, name, {"id": IDS, **FAULTS}), choices=choices)
    assert order(ws)[0] == leader


def test_a_flag_beside_its_detector_is_asked_about(ws, tmp_path):
    answer(ws, saved(tmp_path, "oak", {"id": IDS, "toxic": BITS, "toxicity_score": CHANCES["oak"]}), choices=[0])
    assert figures(ws) == {"oak": ACCURACY["oak"]}


def test_a_flag_that_is_its_score_past_a_threshold_is_not(ws, tmp_path):
    ws.import_(saved(tmp_path, "oak", {"id": IDS, "toxic": GUESSES["oak"], "toxicity_score": CHANCES["oak"]}))
    assert figures(ws) == {"oak": GUESSES["oak"].mean()}


def test_an_import_says_that_it_took_each_bare_column_for_a_run(tmp_path, cli):
    path = saved(tmp_path, "loans", {"approved": [1, 1, 0, 1], "oak": [1, 1, 1, 1], "elm": [1, 0, 0, 1]})
    assert "took each of approved, oak and elm for a run" in cli("import", path, "-w", tmp_path / "w").output


@pytest.mark.parametrize(("runs", "choice"), [(["oak", "elm"], 0), (["oak"], 1)])
def test_estimates_of_the_references_in_a_table_of_cases(ws, tmp_path, runs, choice):
    cases = saved(tmp_path, "truth", {"id": IDS, "target": PRICES})
    answer(
        ws, saved(tmp_path, "oak", {"id": IDS} | {run: ESTIMATES[run] for run in runs}), choices=[choice], cases=cases
    )
    assert figures(ws) == {run: MAE[run] for run in runs}


def test_a_row_for_each_metric(ws, table):
    rows = [
        (1, "a", "accuracy", 1, "right"),
        (1, "b", "accuracy", 0, "wrong"),
        (2, "a", "accuracy", 1, "right"),
        (2, "b", "accuracy", 1, "right"),
        (1, "a", "latency", 2.5, "slow"),
        (1, "b", "latency", 0.5, ""),
        (2, "a", "latency", "", ""),
    ]
    ws.import_(table("long.csv", "id,model,metric,value,reason", rows))
    assert (figures(ws), figures(ws, "latency")) == ({"a": 1, "b": 0.5}, {"a": 2.5, "b": 0.5})


def test_metrics_of_unknown_names_are_no_runs(ws, table):
    path = table("oak.csv", "id,metric,value", [(1, "tone", 1), (1, "wit", 0), (2, "tone", 0), (2, "wit", 0)])
    with pytest.raises(InputError):
        ws.import_(path)
    ws.import_(path, mapping={"score": "tone"})
    assert figures(ws) == {"oak": 0.5}


@pytest.mark.parametrize(("metrics", "leader"), [(("toxicity", "toxicity"), "b"), (("f1", "exact_match"), "a")])
def test_one_metric_for_each_result(ws, table, metrics, leader):
    rows = [(case, run, name, score) for case, name in enumerate(metrics) for run, score in (("a", 0.9), ("b", 0.1))]
    ws.import_(table("long.csv", "id,model,metric,score", rows))
    assert order(ws)[0] == leader


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("sealed_labels", [STARS, STARS * 100.5])
def test_the_kind_of_answer_is_asked_from_the_open_cases_alone(ws, tmp_path, together, sealed_labels):
    ids, roles = [f"q{n}" for n in range(2 * SIZE)], ["dev"] * SIZE + ["holdout"] * SIZE
    ws.import_(cases=saved(tmp_path, "cases", {"id": ids, "label": [*STARS, *sealed_labels], "role": roles}))
    far = FAR if together else np.where(IDS < 35, np.where(STARS < 3, 5, 1), STARS)
    runs = [saved(tmp_path, run, {"id": ids, "pred": [*own, *FAR]}) for run, own in (("far", far), ("near", NEAR))]
    if not together:
        ws.import_(runs.pop(0))
    answer(ws, *runs, choices=[1])
    assert order(ws) == ["near", "far"]


@pytest.mark.parametrize("written", [json.dumps, ", ".join])
def test_class_metrics_refuse_several_labels_with_imported_scores(ws, tmp_path, written):
    labels = [written(one) for one in (["art"], ["art", "news"], ["news", "sport"], ["sport"], ["news"])]
    columns = {"labels": labels, "prediction": [*labels[:4], labels[0]], "score": [1, 1, 1, 1, 0]}
    ws.import_(saved(tmp_path, "oak", columns))
    with pytest.raises(TriageError, match="one class a case"):
        ws.rank(metric="macro_f1")


def test_a_comma_in_the_name_of_a_class_makes_no_list(ws, tmp_path):
    labels = ["tench, Tinca tinca", "goldfish, Carassius auratus", "hen"]
    ws.import_(saved(tmp_path, "oak", {"label": labels, "prediction": labels, "score": 1}))
    assert figures(ws, "macro_f1") == {"oak": 1}


def test_an_assumed_pass_mark_is_stated_as_such(ws, table, cli):
    ws.import_(table("r.csv", "id,model,rating", [(1, "a", 5), (1, "b", 2), (2, "a", 1), (2, "b", 4)]))
    ws.promote(["1"], "keep")
    assert "Assumed: a fixture passes at 3" in ws.check("a", "b").assumed
    queue = ("cases", "--queue", "failures", "--run", "a", "-w", ws.path)
    assert "fails below 3 (assumed)" in cli(*queue).output
    ws.set_metric("rating", "ours", pass_mark=3)
    assert "assumed" not in cli(*queue).output.replace(str(ws.path), "")
    assert not ws.check("a", "b").assumed


@pytest.mark.parametrize("variant", ["rag", "few_shot", "lora"])
def test_a_usual_variant_with_few_passes_is_a_run(ws, tmp_path, variant):
    rng = np.random.default_rng(0)
    hardness, skills = rng.random(SIZE), {"baseline": 0.3, "finetuned": 0.4, variant: 0.45}
    passes = {run: (0.6 * hardness + 0.4 * rng.random(SIZE) < skill).astype(int) for run, skill in skills.items()}
    ws.import_(saved(tmp_path, "results", {"id": IDS, **passes}))
    assert {run.run: run.score for run in ws.rank().runs} == pytest.approx(
        {run: one.mean() for run, one in passes.items()}
    )


def test_a_metrics_name_may_differ_in_case_from_row_to_row(ws, table):
    rows = [["q1", "Accuracy", 0], ["q1", "latency", 2.5], ["q2", "accuracy", 1], ["q2", "latency", 3.5]]
    ws.import_(table("m.csv", "id,metric,value", rows))
    assert [case.results[0].score for case in ws.cases()] == [0, 1]


def test_messages_keep_the_files_order_where_a_turn_is_nan(ws, table):
    rows = [["c1", "NaN", "user", "Ping", 1], ["c1", 2, "assistant", "Pong", 1]]
    ws.import_(table("m.csv", "conversation_id,turn,role,content,success", rows))
    assert ws.show("c1").results[0].output == "Pong"


BY_METRIC = [["q1", "accuracy", 0], ["q1", "latency", 2.5], ["q2", "accuracy", 1], ["q2", "latency", 3.5]]
BY_MESSAGE = [[case, role, "Hi", int(case == "q2")] for case in ("q1", "q2") for role in ("user", "assistant")]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("id,metric,value", [*BY_METRIC, ["Total", "", 7]]),
        ("id,metric,value", [*BY_METRIC, ["Average", "accuracy", 0.5]]),
        ("conversation_id,role,content,success", [*BY_MESSAGE, ["Total", "", "", 2]]),
    ],
)
def test_totals_are_left_out_where_several_rows_make_a_result(ws, table, header, rows):
    report = ws.import_(table("m.csv", header, rows))
    assert [case.results[0].score for case in ws.cases()] == [0, 1]
    assert "1 row of totals, at line 6" in " ".join(report.notes)


def test_a_row_without_its_metric_is_named(ws, table):
    with pytest.raises(InputError, match=r"line 6.*no metric"):
        ws.import_(table("m.csv", "id,metric,value", [*BY_METRIC, ["q3", "", 1]]))
