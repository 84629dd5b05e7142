from pathlib import Path

import pytest

from tests.workspace.lifecycle import LABELS, board, cases, jsonl, judged, outcome, override, quiz, results
from triage.answers import Answers
from triage.model import Decision

JUDGE = {"q1": 1, "q2": 0, "q3": 1, "q4": 1}
FIXED = LABELS | {"q1": "B"}


@pytest.fixture
def corrected(ws):
    """q1 is now B, which leaves the judge's result on it stale."""
    quiz(ws).import_(judged(JUDGE))
    ws.correct("q1", "B", "checked")
    return ws


def one_run(run, rows, **shared):
    return jsonl({"id": case, "run": run} | shared | row for case, row in rows.items())


def test_a_result_that_no_scorer_explains_is_left_out_counted_and_listed(corrected, cli):
    judge = next(one for one in corrected.rank().runs if one.run == "judge")
    assert (judge.cases, judge.missing, judge.stale) == (3, 1, 1)
    assert board(corrected) == {"atlas": (2, 4), "birch": (2, 4), "judge": (2, 3)}
    cli("export", "--queue", "stale", "--to", "rerun.jsonl")
    assert ['"q1"' in line for line in Path("rerun.jsonl").read_text().splitlines()] == [True]
    corrected.undo()
    assert board(corrected)["judge"] == (3, 4)


def test_scorers_that_all_fit_must_all_agree(ws):
    rows = {"q1": ("yes", 1), "q2": ("rome", 0), "q3": ("Rome", 0), "q4": ("in Rome", 0)}
    labels = dict.fromkeys(rows, "yes")
    given = {case: {"output": output, "score": score} for case, (output, score) in rows.items()}
    ws.import_(one_run("one", given), cases=cases(labels))
    ws.correct(rows, "Rome", "checked")
    assert [outcome(ws, case, "one") for case in rows] == [0, "stale", 1, "stale"]
    ws.set_scorer("normalised", "case does not matter")
    assert [outcome(ws, case, "one") for case in rows] == [0, 1, 1, 0]


def test_one_score_far_down_the_file_rules_a_scorer_out(ws):
    rows = {f"q{number}": {"output": "A", "reference": "A", "score": int(number != 899)} for number in range(900)}
    ws.import_(one_run("one", rows))
    ws.correct("q0", "B", "checked")
    assert outcome(ws, "q0", "one") == "stale"


def test_each_metric_is_rescored_by_itself_and_measures_stay(ws):
    rows = {"q1": {"accuracy": 0, "helpful": 1}, "q2": {"accuracy": 1, "helpful": 0}}
    file = one_run("one", rows, output="B", latency_ms=30)
    ws.import_(file, cases=cases({"q1": "A", "q2": "B"}), mapping={"score": "accuracy", "metric": "helpful"})
    ws.correct("q1", "B", "checked")
    found = [board(ws, metric=name)["one"] for name in ("accuracy", "helpful", "latency_ms")]
    assert found == [(2, 2), (0, 1), (60, 2)]


def test_each_repeat_is_rescored(ws):
    rows = [{"epoch": number, "output": text, "score": int(text == "A")} for number, text in enumerate("ABBB")]
    ws.import_(jsonl({"id": "q1", "run": "one", "reference": "A"} | row for row in rows))
    ws.correct("q1", "B", "checked")
    assert outcome(ws, "q1", "one") == 0.75


def test_results_without_an_output_or_a_score_gain_none(ws):
    rows = {
        "q1": {"output": "A", "score": 1},
        "q2": {"output": "X", "score": None},
        "q3": {"score": 0, "error": "timeout"},
        "q4": {"output": "D", "score": 1, "error": "cut off"},
    }
    ws.import_(one_run("one", rows), cases=cases())
    ws.import_(one_run("bare", {"q1": {"score": 1}}))
    ws.correct(rows, "X", "checked")
    assert [outcome(ws, case, "one") for case in rows] == [0, "unscored", 0, "stale"]
    assert [outcome(ws, case, "bare") for case in ("q1", "q2")] == ["stale", "absent"]


def test_correcting_back_to_the_imported_reference_brings_the_score_back(corrected):
    corrected.correct("q1", "A", "it was right")
    assert outcome(corrected, "q1", "judge") == 1


def test_a_verdict_settles_a_stale_result_until_the_reference_changes_again(corrected):
    override(corrected, "q1", "judge", "fail")
    assert board(corrected)["judge"] == (2, 4)
    corrected.correct("q1", "C", "checked twice")
    assert outcome(corrected, "q1", "judge") == "stale"
    corrected.undo()
    assert outcome(corrected, "q1", "judge") == 0


def test_a_rerun_against_the_corrected_reference_clears_staleness_and_the_verdict(corrected):
    override(corrected, "q1", "judge", "fail")
    corrected.import_(judged({"q1": 0.75}, labels=FIXED, output="another answer"), replace=True)
    assert outcome(corrected, "q1", "judge") == 0.75
    assert outcome(corrected, "q1", "judge", revision="original") == "stale"


@pytest.mark.parametrize("with_reference", [True, False])
@pytest.mark.parametrize("labels", [LABELS, FIXED])
def test_a_later_run_is_right_whichever_reference_it_was_scored_against(corrected, labels, with_reference):
    corrected.import_(results({"cedar": "BBCA"}, labels, with_reference=with_reference))
    assert (board(corrected)["cedar"], board(corrected, revision="original")["cedar"]) == ((3, 4), (2, 4))


@pytest.mark.parametrize(("labels", "expected"), [(FIXED, 1), (LABELS, "stale"), (None, "stale")])
def test_a_later_judged_run_counts_only_against_the_known_present_reference(corrected, labels, expected):
    corrected.import_(judged(JUDGE, "later", labels))
    assert [outcome(corrected, case, "later") for case in ("q1", "q3")] == [expected, 1]


def multiple_choice(ws, run, choices, reference, output, **options):
    rows = {"m": {"choices": choices, "output": output}, "n": {"choices": ["u", "v"], "output": "A", "score": 1}}
    rows["m"] |= {"reference": reference, "score": int(output == reference)}
    ws.import_(one_run(run, rows, reference="A"), **options)


def test_a_correction_follows_shuffled_choices(ws):
    multiple_choice(ws, "plain", ["x", "y", "z"], "A", "B")
    multiple_choice(ws, "says_x", ["y", "x", "z"], "B", "B")
    multiple_choice(ws, "says_y", ["y", "z", "x"], "C", "A")
    runs = ("plain", "says_x", "says_y")
    assert [outcome(ws, "m", run) for run in runs] == [0, 1, 0]
    ws.correct("m", "B", "y is right")
    assert [outcome(ws, "m", run) for run in runs] == [1, 0, 1]
    ws.set_scorer("choice", "the same")
    assert [outcome(ws, "m", run) for run in runs] == [1, 0, 1]


def test_the_same_letter_among_shuffled_choices_is_another_reference(ws):
    multiple_choice(ws, "plain", ["x", "y"], "A", "A")
    multiple_choice(ws, "says_y", ["y", "x"], "A", "A", answers=Answers(references="keep"))
    assert outcome(ws, "m", "says_y") == 0


def test_shuffled_outputs_are_scored_against_the_right_letter(ws):
    ws.import_(cases=cases({"m": "A"}, choices={"m": ["x", "y"]}))
    ws.import_(one_run("says_x", {"m": {"choices": ["y", "x"], "output": "B"}}))
    assert outcome(ws, "m", "says_x") == 1


def test_a_repeated_choice_has_two_letters(ws):
    multiple_choice(ws, "plain", ["x", "x", "z"], "A", "B")
    multiple_choice(ws, "shuffled", ["z", "x", "x"], "B", "C")
    ws.decide([Decision("add", "m", "B")], "the same text twice")
    assert [outcome(ws, "m", run) for run in ("plain", "shuffled")] == [1, "stale"]


def test_a_change_of_scorer_is_a_decision(ws, cli):
    ws.import_(results({"atlas": "abCD", "birch": "aBcx"}), cases=cases())
    assert [one.after for one in ws.set_scorer("normalised", "try", dry_run=True).effect.runs] == [1, 0.75]
    cli("scorer", "set", "normalised", "--run", "atlas", "-r", "case does not matter")
    assert board(ws) == {"atlas": (4, 4), "birch": (1, 4)}
    cli("scorer", "set", "normalised", "-r", "for all")
    assert ws.set_scorer("normalised", "again").id == ""
    ws.import_(results({"cedar": "abcx"}))
    assert board(ws) == {"atlas": (4, 4), "birch": (3, 4), "cedar": (3, 4)}
    cli("scorer", "set", "imported", "-r", "back")
    assert board(ws) == board(ws, revision="original") == {"atlas": (2, 4), "birch": (1, 4), "cedar": (0, 4)}
