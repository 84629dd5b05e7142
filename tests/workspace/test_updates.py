import pytest

from tests.workspace.lifecycle import (
    LABELS,
    board,
    cases,
    jsonl,
    judged,
    lasting_files,
    outcome,
    override,
    quiz,
    results,
)
from triage import Workspace
from triage.errors import TriageError

IMPORTED = {"atlas": (3, 4), "birch": (1, 4)}


@pytest.fixture(autouse=True)
def imported(ws):
    quiz(ws)


def update(ws, labels, **columns):
    return ws.import_(cases=cases(labels, **columns), update=True)


def test_changed_cases_need_update(ws):
    for file in (cases(LABELS | {"q1": "B"}), cases(input={"q1": "other words"})):
        with pytest.raises(TriageError, match=r"q1.*--update"):
            ws.import_(cases=file)


def test_an_update_is_previewed_applied_once_and_undone(ws, cli):
    file = cases({"q1": "B", "q2": "B", "q3": "C", "q5": "A"}, input={"q2": "other words"})
    before = lasting_files(ws)
    preview = cli.json("import", "--cases", file, "--update", "--dry-run")
    changes = {kind: found["cases"] for kind, found in preview["changes"].items()}
    assert changes == {"added": ["q5"], "removed": ["q4"], "relabelled": ["q1"], "reworded": ["q2"]}
    with pytest.raises(TriageError, match="Nothing was imported"):
        ws.import_(cases=file, update=True, confirm=lambda report: False)
    assert lasting_files(ws) == before

    report = ws.import_(cases=file, update=True)
    assert board(ws) == board(ws, revision="original") == {"atlas": (1, 2), "birch": (1, 2)}
    assert [one["after"] for one in preview["effect"]["runs"]] == [0.5, 0.5]
    assert [outcome(ws, case, "atlas") for case in ("q1", "q2", "q5")] == [0, "stale", "absent"]
    assert ws.import_(cases=file, update=True).repeat
    ws.undo(report.id)
    assert board(ws) == IMPORTED


def test_results_after_a_rewording_are_taken_to_be_on_the_new_words(ws):
    report = update(ws, LABELS, input={"q2": "other words"})
    ws.import_(results({"cedar": "ABCD"}))
    assert [outcome(ws, "q2", run) for run in ("atlas", "cedar")] == ["stale", 1]
    ws.undo(report.id)
    assert [outcome(ws, "q2", run) for run in ("atlas", "cedar")] == [1, "stale"]


def test_no_scorer_revives_a_reworded_case(ws):
    update(ws, LABELS, input={"q2": "other words"})
    ws.set_scorer("exact", "named")
    ws.correct("q2", "C", "checked")
    assert outcome(ws, "q2", "atlas") == "stale"


def test_results_do_not_bring_a_removed_case_back(ws):
    update(ws, {"q1": "A", "q2": "B"})
    ws.import_(results({"cedar": "ABCD"}))
    assert board(ws)["cedar"] == (2, 2)
    update(ws, LABELS)
    assert board(ws) == IMPORTED | {"cedar": (4, 4)}


def test_a_judged_run_is_stale_only_where_the_label_has_moved(ws):
    ws.import_(judged({"q1": 1, "q2": 1}))
    override(ws, "q1", "judge", "0.5")
    update(ws, LABELS | {"q1": "B"})
    assert [outcome(ws, case, "judge") for case in ("q1", "q2")] == ["stale", 1]


@pytest.mark.parametrize(("settle", "label"), [("accept", "C"), ("reject", "B")])
def test_a_new_label_that_clashes_with_a_correction_is_a_dispute(ws, settle, label):
    ws.correct("q1", "B", "checked")
    assert update(ws, LABELS | {"q1": "C"}).changes["disputed"].cases == ["q1"]
    (dispute,) = ws.issues()
    assert (dispute.status, ws.show("q1").reference, outcome(ws, "q1", "birch")) == ("disputed", "B", 1)
    getattr(ws, settle)(dispute.id)
    assert (ws.issues(), ws.show("q1").reference, outcome(ws, "q1", "birch")) == ([], label, label == "B")
    ws.undo()
    assert [one.id for one in ws.issues()] == [dispute.id]
    ws.correct("q1", "D", "neither")
    assert ws.issues() == []


def test_upstream_may_adopt_a_correction_or_leave_it_alone(ws):
    ws.import_(judged({"q1": 1, "q2": 0}))
    ws.correct(["q1", "q3"], "B", "checked")
    override(ws, "q1", "judge", "fail")
    before = board(ws)
    update(ws, LABELS | {"q1": "B"})
    assert (ws.issues(), board(ws)) == ([], before)
    update(ws, LABELS | {"q1": "B"}, input={"q1": "other words"})
    assert outcome(ws, "q1", "judge") == "stale"


def test_reordered_choices_hold_a_corrected_letter_out_until_it_is_settled(ws):
    labels = LABELS | {"m": "A"}
    ws.import_(results({"atlas": "B"}, {"m": "A"}), cases=cases(labels, choices={"m": ["x", "y", "z"]}))
    ws.correct("m", "B", "y is right")
    assert board(ws)["atlas"] == (4, 5)
    update(ws, labels | {"m": "C"}, choices={"m": ["y", "z", "x"]})
    assert ([one.status for one in ws.issues()], board(ws)["atlas"]) == (["disputed"], (3, 4))
    ws.correct("m", "y", "y is still right")
    assert (ws.issues(), board(ws)["atlas"]) == ([], (4, 5))


def test_writing_a_correction_back_does_not_raise_the_holdout_score(ws):
    labels = {"h1": "A", "h2": "A"}
    ws.import_(results({"atlas": "AB"}, labels), cases=cases(labels, role=dict.fromkeys(labels, "holdout")))
    ws.promote("h2", "a failure")
    ws.correct("h2", "B", "checked")
    update(ws, LABELS | {"h2": "B"})
    assert outcome(ws, "h2", "atlas") == 1
    assert board(ws, lens="holdout")["atlas"] == (1, 2)


@pytest.mark.parametrize(
    ("later", "added"),
    [
        ({"case_id": "q2", "topic": "art"}, [("q2", "art", None)]),
        ({"case_id": "q2", "reference": "B"}, [("q2", None, "B")]),
        ({"case_id": "q3"}, [("q3", None, None)]),
        ({"case_id": "q1", "topic": "law", "reference": "A"}, []),
    ],
)
def test_a_later_import_adds_what_the_first_lacked(tmp_path, later, added):
    ws = Workspace(tmp_path / "other")
    first = [{"case_id": "q1", "topic": "law", "reference": "A"}, {"case_id": "q2", "topic": None, "reference": None}]
    ws.import_(judged({"q1": 1, "q2": 0}), cases=jsonl(first))
    ws.import_(judged({later["case_id"]: 1}, "second"), cases=jsonl([later]), yes=True)
    expected = {row[0]: row for row in [("q1", "law", "A"), ("q2", None, None), *added]}
    for reader in (ws, Workspace(ws.path)):
        assert reader.sql("SELECT case_id, topic, reference FROM cases ORDER BY case_id").rows == [*expected.values()]
