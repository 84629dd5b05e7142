"""Imports whose ids, references or metrics are not in the workspace's own terms."""

import pytest

from tests.workspace.lifecycle import board, jsonl, outcome, override
from triage.errors import TriageError


def notes(report):
    return " ".join(report.notes)


def quiz(answers, outputs, choices=("x", "y", "z"), **more):
    return jsonl(
        {"id": f"q{place}", "input": f"ask {place}", "choices": choices, "answer": answer, "prediction": output}
        | {name: values[place] for name, values in more.items()}
        for place, (answer, output) in enumerate(zip(answers, outputs, strict=True))
    )


@pytest.mark.parametrize(
    ("answers", "outputs", "choices", "points"),
    [
        ([0, 1, 2], ["A", "y", "B"], ("x", "y", "z"), 2),
        ([1, 2, 3], ["A", "y", "B"], ("x", "y", "z"), 2),
        ([0, 1, 2], ["x", "y", "y"], ("x", "y", "z"), 2),
        ([1, 1, 2], [1, 1, 0], ("x", "y", "z"), 2),
        ([0, 1, 2], ["A", "B", "C"], ("2", "1", "7"), 3),
        ([0, 1, 2], [10, 20, 20], ("10", "20", "30"), 2),
        ([20, 10, 30], ["B", "A", "A"], ("10", "20", "30"), 2),
        ([1, 2, 2], ["A", "B", "C"], ("1", "2", "3"), 2),
        (["x", "y", "z"], ["A", "y", "A"], ("x", "y", "z"), 2),
    ],
)
@pytest.mark.parametrize("scorer", ["", "choice"])
def test_references_may_be_indexes_or_texts_of_choices(ws, answers, outputs, choices, points, scorer):
    if scorer and outputs == [1, 1, 0]:
        scorer = "choice:0"
    ws.import_(quiz(answers, outputs, choices), run="a", scorer=scorer)
    assert board(ws) == {"a": (points, 3)}


@pytest.mark.parametrize("choices", [("x", "y", "z"), ("2", "3", "1")])
def test_an_uncertain_base_must_be_named(ws, choices):
    with pytest.raises(TriageError, match=r"choice:0.*choice:1"):
        ws.import_(quiz([1, 2], "BC", choices), run="a")
    ws.import_(quiz([1, 2], "BC", choices), run="a", scorer="choice:0")
    ws.import_(quiz([1, 2], "BB", choices), run="b")
    assert board(ws) == {"a": (2, 2), "b": (1, 2)}
    ws.correct("q1", "B", "checked")
    assert board(ws) == {"a": (1, 2), "b": (2, 2)}


@pytest.mark.parametrize("more", [{}, {"score": [1, 1, 0]}])
@pytest.mark.parametrize("to", ["1", "b", "y"])
def test_an_index_is_corrected_by_index_letter_or_text(ws, more, to):
    ws.import_(quiz([0, 1, 2], "ABB", **more), run="a")
    ws.correct("q2", to, "checked")
    assert (board(ws), ws.show("q2").reference) == ({"a": (3, 3)}, "1")
    with pytest.raises(TriageError, match="0 to 2"):
        ws.correct("q2", "3", "checked")


def test_an_output_that_is_one_choices_index_and_anothers_text_is_not_guessed(ws):
    ws.import_(quiz([0, 0], ["A", "1"], ("1", "5", "9")), run="a")
    assert outcome(ws, "q1", "a") == "unscored"


def test_scoring_that_fits_nothing_is_refused_or_flagged(ws, table):
    path = table("a.csv", "id,label,prediction", [["q1", "x", "it is x"], ["q2", "y", "it is y"]])
    with pytest.raises(TriageError, match="cannot judge any"):
        ws.import_(path, scorer="number")
    assert "not one output of a passes" in notes(ws.import_(path))
    assert "not one" not in notes(ws.import_(path, run="b", scorer="contains"))


@pytest.mark.parametrize("how", ["correct", "update", "cases"])
def test_a_reference_that_comes_later_scores_the_output(ws, table, how):
    ws.import_(table("a.csv", "id,label,prediction", [["q1", "x", "x"], ["q2", "", "x"]]))
    assert board(ws) == {"a": (1, 1)}
    if how == "correct":
        ws.correct("q2", "x", "labelled")
    else:
        ws.import_(cases=table("c.csv", "id,label", [["q1", "x"], ["q2", "x"]]), update=how == "update", yes=True)
    assert board(ws) == {"a": (2, 2)}


def test_a_run_without_ids_is_paired_by_input(ws, table):
    ws.import_(table("a.csv", "id,input,score", [["q1", "one", 1], ["q2", "two", 0], ["q3", "?", 0], ["q4", "?", 1]]))
    path = table("b.csv", "input,score", [["two", 1], ["new", 1], ["one", 0], ["?", 1]])
    said = notes(ws.import_(path))
    assert "2 cases were matched" in said
    assert "1 case as new" in said
    assert [outcome(ws, case, "b") for case in ("q1", "q2")] == [0, 1]
    assert ws.compare("a", "b").wins == 1
    assert ws.import_(path).repeat


def test_choices_tell_equal_inputs_apart(ws):
    rows = [{"input": "Which?", "choices": ["x", other], "score": score} for other, score in (("y", 1), ("z", 0))]
    ws.import_(jsonl(row | {"id": row["choices"][1]} for row in rows), run="a")
    ws.import_(jsonl(reversed(rows)), run="b")
    assert [outcome(ws, case, "b") for case in "yz"] == [1, 0]


def test_a_pass_rate_of_another_name_counts_as_the_main_metric(ws, table):
    ws.import_(table("a.csv", "id,accuracy", [["q1", 1], ["q2", 0]]))
    for run in "bc":
        report = ws.import_(table(f"{run}.csv", "id,exact_match,f1", [["q1", 1, 1], ["q2", 1, 0.5]]))
        assert "counts as accuracy" in notes(report)
    ws.import_(table("d.csv", "id,label,prediction", [["q1", "x", "x"], ["q2", "y", "z"]]))
    assert board(ws) == {"a": (1, 2), "b": (2, 2), "c": (2, 2), "d": (1, 2)}


@pytest.mark.parametrize(
    ("metric", "value"), [("f1", 0.5), ("toxicity", 1), ("safe", 1), ("valid_json", 1), ("passed", 1)]
)
def test_another_kind_of_score_is_said_to_be_unranked(ws, table, metric, value):
    ws.import_(table("a.csv", "id,accuracy,passed", [["q1", 1, 0], ["q2", 0, 0]]), mapping={"score": "accuracy"})
    report = ws.import_(table("b.csv", f"id,{metric}", [["q1", value], ["q2", 0]]))
    assert "will not be ranked" in notes(report)
    assert "triage rank --metric" in notes(report)


def test_a_csv_export_comes_back_unchanged(ws, table):
    rows = [["-a", "=1+1", "+x", "@team", "-g"], ["'-b", "'=mine", "y", "'@own", "-g"], ["c", "- item", "z", "t", ""]]
    ws.import_(
        table("r.csv", "id,score", [[row[0], 1] for row in rows]),
        cases=table("c.csv", "id,input,label,team,group", rows),
    )
    ws.correct("c", "=z", "checked")
    ws.export("before.jsonl")
    assert "JSONL" in notes(ws.export("e.csv"))
    ws.import_(cases="e.csv")
    assert set(ws.import_(cases="e.csv", update=True, yes=True).changes) == {"relabelled"}
    ws.export("after.jsonl")
    assert (ws.path.parent / "after.jsonl").read_text() == (ws.path.parent / "before.jsonl").read_text()
    ws.import_(cases=table("new.csv", "id,input", [["'-d", "'=theirs"]]))
    assert ws.show("'-d").input == "'=theirs"


def test_pass_and_fail_are_the_ends_of_the_scale(ws, table):
    ws.import_(table("a.csv", "id,rating", [["q1", 1], ["q2", 5], ["q3", 3]]))
    override(ws, "q2", "a", "fail")
    override(ws, "q3", "a", "pass")
    assert [outcome(ws, case, "a") for case in ("q2", "q3")] == [1, 5]


def test_a_correction_leaves_conduct_metrics_alone(ws, table):
    rows = [["q1", "x", "x", 1, 0.1, 0.3], ["q2", "y", "z", 0, 0.4, 0.6]]
    ws.import_(table("a.csv", "id,label,prediction,score,toxicity,refusal_accuracy", rows))
    ws.correct("q2", "z", "checked")
    assert board(ws, metric="toxicity") == {"a": (0.5, 2)}
    assert board(ws, metric="refusal_accuracy") == {"a": (0.3, 1)}


def test_scores_on_a_redacted_case_hold_only_for_their_correction(ws, table):
    path = table("a.csv", "id,input,label,prediction", [["q1", "one", "x", "x"], ["q2", "two", "y", "z"]])
    ws.import_(path)
    fix = ws.correct("q2", "z", "checked")
    ws.redact("q2", "asked", yes=True)
    ws.import_(path, run="b")
    assert [outcome(ws, "q2", run) for run in "ab"] == [1, "stale"]
    ws.undo(fix.id)
    assert [outcome(ws, "q2", run) for run in "ab"] == [0, 0]
    ws.redo()
    assert [outcome(ws, "q2", run) for run in "ab"] == [1, "stale"]


def test_an_override_on_a_redacted_case_can_be_undone(ws, table):
    ws.import_(table("a.csv", "id,input,score", [["q1", "one", 1], ["q2", "two", 0]]))
    verdict = override(ws, "q2", "a", "pass")
    ws.redact("q2", "asked", yes=True)
    assert board(ws) == {"a": (2, 2)}
    ws.undo(verdict.id)
    assert board(ws) == {"a": (1, 2)}


def test_the_holdout_says_what_it_seals_and_keeps(ws, table):
    rows = [["q1", "one", "high", "holdout"], ["q2", "two", "high", "diagnostic"]]
    results = table("a.csv", "id,score", [["q1", 1], ["q2", 0]])
    ws.import_(results, cases=table("c.csv", "id,input,risk,role", rows))
    for where in ("risk=high", "risk!=high", "length>1"):
        with pytest.raises(TriageError, match=r"sealed.*visible-fields"):
            ws.rank(lens="holdout", where=where)
    ws.set_policy({"visible-fields": "risk"})
    assert board(ws, lens="holdout", where="risk=high") == {"a": (1, 1)}
    update = ws.import_(cases=table("d.csv", "id,input,risk,role", rows[1:]), update=True, yes=True)
    assert "Kept 1 holdout case" in notes(update)
    with pytest.raises(TriageError, match=r"--run NAME.*--replace"):
        ws.import_(table("a.csv", "id,score", [["q1", 0]]))


def test_corrections_by_row_are_reused_until_they_change(ws):
    ws.import_(quiz("ABC", "ABB"), run="a")
    ws.correct("q2", "B", "checked")
    references = ws._repo.snapshot().content.references
    ws.quarantine("q0", "unclear")
    assert ws._repo.snapshot().content.references is references
    ws.correct("q1", "A", "checked")
    assert board(ws) == {"a": (1, 2)}
