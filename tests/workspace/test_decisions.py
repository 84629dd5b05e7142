import pytest

from tests.workspace.lifecycle import board, cases, jsonl, judged, lasting_files, outcome, override, quiz, results
from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision

pytestmark = pytest.mark.usefixtures("shared_cache")

IMPORTED = {"atlas": (3, 4), "birch": (1, 4)}


@pytest.fixture(autouse=True)
def imported(ws):
    quiz(ws)


@pytest.fixture
def bob(ws):
    return Workspace(ws.path, author="bob")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["correct", "q1", "--to", "B"], {"atlas": (2, 4), "birch": (2, 4)}),
        (["correct", "q1", "--add", "B"], {"atlas": (3, 4), "birch": (2, 4)}),
        (["correct", "q4", "--run", "birch", "--score", "0,5"], {"atlas": (3.5, 4), "birch": (1.5, 4)}),
        (["correct", "q1", "--run", "atlas", "--score", "fail"], {"atlas": (2, 4), "birch": (1, 4)}),
        (["quarantine", "q1", "q4"], {"atlas": (2, 2), "birch": (1, 2)}),
        (["issue", "q1", "--kind", "unclear-input"], IMPORTED),
    ],
)
def test_each_decision_needs_a_reason_moves_the_draft_and_is_undone(ws, cli, words, expected):
    assert "reason" in cli(*words, code=2).output
    cli(*words, "-r", "checked")
    assert (board(ws), board(ws, revision="original")) == (expected, IMPORTED)
    cli("undo")
    assert board(ws) == IMPORTED
    cli("redo")
    assert board(ws) == expected


def test_a_field_that_is_set_can_be_filtered_on(ws, cli):
    cli("correct", "q1", "q3", "--field", "risk=a=b", "-r", "checked")
    assert board(ws, where='risk="a=b"') == {"atlas": (2, 2), "birch": (0, 2)}
    cli("correct", "q3", "--field", "risk=", "-r", "not after all")
    assert ws.show("q3").fields == {}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["q9", "--to", "B"], "no case 'q9'"),
        (["q1", "--to", " "], "right reference"),
        (["q1", "--to", "B", "--add", "C"], "Give one of"),
        (["q1", "--score", "1"], "name the run"),
        (["q1", "--run", "atlas", "--score", "nan"], "pass, fail or a number"),
        (["q1", "--run", "atlas", "--score", "80"], "from 0 to 1"),
        (["q1", "--field", "role=train"], "cannot be set"),
        (["q1", "--field", ""], "Give one of"),
        (["q1", "--to", "B", "--kind", "odd"], "kind of issue"),
    ],
)
def test_a_bad_correction_is_refused(ws, cli, words, message):
    assert message in cli("correct", *words, "-r", "checked", code=2).output
    assert len(ws.log()) == 1


def test_a_choice_is_named_by_its_letter_or_its_text(ws):
    ws.import_(cases=cases({"m": "A"}, choices={"m": ["Lyon", "Paris", "Nice", "Nice"]}))
    for given, letter in [("paris", "B"), ("c", "C")]:
        ws.correct("m", given, "checked")
        assert ws.show("m").references == [letter]
    for given, message in [("E", "A to D"), ("Nice", "Give the letter")]:
        with pytest.raises(TriageError, match=message):
            ws.correct("m", given, "checked")


def test_what_is_already_so_is_not_recorded(ws):
    assert [ws.correct("q1", "A", "same").id, ws.restore("q1", "same").id] == ["", ""]
    assert len(ws.log()) == 1


def test_a_dry_run_shows_scores_and_places(ws):
    before = lasting_files(ws)
    receipt = ws.decide([Decision("correct", "q1", "B"), Decision("correct", "q3", "A")], "why", dry_run=True)
    shifts = [(one.run, one.before, one.after, one.place_before, one.place_after) for one in receipt.effect.runs]
    assert shifts == [("birch", 0.25, 0.75, 2, 1), ("atlas", 0.75, 0.25, 1, 2)]
    assert lasting_files(ws) == before


def test_an_issue_goes_from_open_through_quarantine_to_resolved(ws):
    def states():
        return sorted(one.status for one in ws.issues(closed=True))

    ws.issue("q1", "two readings", "unclear-input")
    assert [(one.status, one.kind, one.evidence) for one in ws.issues()] == [("open", "unclear-input", "two readings")]
    ws.quarantine("q1", "looking")
    assert states() == ["quarantined", "resolved"]
    assert "stays quarantined" in ws.correct("q1", "B", "checked").summary
    ws.restore("q1", "mended")
    assert (ws.issues(), states()) == ([], ["accepted", "accepted", "resolved", "resolved"])
    assert board(ws) == {"atlas": (2, 4), "birch": (2, 4)}


def test_a_proposal_counts_only_once_accepted(ws):
    wrong, right = (ws.correct("q1", label, "I think", propose=True).id for label in "CB")
    preview = ws.accept(right[:8], dry_run=True)
    assert preview.summary.startswith("would have")
    assert [one.after for one in preview.effect.runs] == [0.5, 0.5]
    ws.reject(wrong)
    assert board(ws) == IMPORTED
    ws.accept(right)
    assert board(ws) == {"atlas": (2, 4), "birch": (2, 4)}
    with pytest.raises(TriageError, match="no open issue"):
        ws.accept(wrong)
    ws.undo()
    assert (board(ws), [one.id for one in ws.issues()]) == (IMPORTED, [right])


def test_the_policy_can_require_a_second_author(ws, bob, cli):
    cli("policy", "set", "second-author", "yes")
    assert not ws.issue("q2", "a doubt changes no score").proposed
    receipt = ws.quarantine("q1", "unclear")
    assert receipt.proposed
    assert "second author" in cli("accept", receipt.id, code=2).output
    assert board(ws) == IMPORTED
    bob.accept(receipt.id)
    assert board(ws) == {"atlas": (2, 3), "birch": (1, 3)}
    assert next(one.decided_by for one in ws.issues() if one.id == receipt.id) == "bob"


@pytest.mark.parametrize("change", ["result", "reference"])
def test_a_proposed_score_cannot_be_accepted_once_its_result_has_changed(ws, change):
    proposal = override(ws, "q4", "birch", "pass", propose=True)
    if change == "result":
        ws.import_(judged({"q4": 0}, "birch", output="on second thoughts"), replace=True)
    else:
        ws.correct("q4", "B", "checked")
    with pytest.raises(TriageError, match="changed since"):
        ws.accept(proposal.id)
    ws.reject(proposal.id)
    assert outcome(ws, "q4", "birch") == 0


def test_the_policy_is_logged_checked_and_undone(ws, cli):
    cli("policy", "set", "inclusion=case_id!=q1", "label-policy=v2", "reveal-budget=3")
    assert board(ws) == {"atlas": (2, 3), "birch": (1, 3)}
    for bad in ("second-author=maybe", "reveal-budget=-1", "inclusion=case_id=zz", "visible-fields=zz", "zz=1"):
        cli("policy", "set", bad, code=2)
    assert "label_policy=v2" in ws.log()[-1].summary
    ws.undo()
    assert (board(ws), ws.policy().reveal_budget) == (IMPORTED, None)


def test_undo_after_reopening_goes_back_one_step(ws):
    for label in "BC":
        ws.correct("q1", label, "checked")
    reopened = Workspace(ws.path)
    reopened.undo()
    assert reopened.show("q1").reference == "B"
    assert [(one.kind, one.undone) for one in ws.log()[1:]] == [("correct", False), ("correct", True), ("undo", False)]


def test_undo_without_an_id_spares_imports_releases_and_teammates(ws, bob):
    ws.quarantine("q1", "mine")
    theirs = bob.quarantine("q2", "theirs")
    ws.import_(results({"cedar": "ABCD"}))
    ws.release("now")
    ws.undo()
    assert board(ws) == {"cedar": (3, 3), "atlas": (2, 3), "birch": (0, 3)}
    with pytest.raises(TriageError, match="no decision to undo"):
        ws.undo()
    ws.undo(theirs.id[:8])
    with pytest.raises(TriageError, match="already undone"):
        ws.undo(theirs.id)
    with pytest.raises(TriageError, match="permanent"):
        ws.undo(next(one.id for one in ws.log() if one.kind == "release"))


def test_redo_retraces_undos_until_something_new_is_decided(ws):
    seen = []
    for label in "BC":
        ws.correct("q1", label, "checked")
    for step in (ws.undo, ws.undo, ws.redo, ws.redo, ws.undo):
        step()
        seen.append(ws.show("q1").reference)
    assert seen == ["B", "A", "B", "C", "B"]
    ws.quarantine("q2", "new")
    with pytest.raises(TriageError, match="nothing to redo"):
        ws.redo()


def test_a_decision_on_a_case_that_a_teammate_has_just_decided_is_refused(ws, bob):
    seen = {"q1": ws.show("q1").version}
    bob.correct("q1", "B", "checked")
    with pytest.raises(TriageError, match="bob got there first"):
        ws.decide([Decision("quarantine", "q1")], "unclear", seen=seen)
    seen = {"q1": ws.show("q1").version}
    bob.undo()
    bob.correct("q1", "C", "checked twice")
    with pytest.raises(TriageError, match="bob got there first"):
        ws.decide([Decision("quarantine", "q1")], "unclear", seen=seen)


def test_apply_is_one_entry_and_a_second_time_changes_nothing(ws, table):
    rows = [["q1", "Correct", "B", "x"], ["q2", "quarantine", "", "y"], ["q3", "add", "A", ""]]
    file = table("decisions.csv", "case_id,action,value,reason", [*rows, ["q4", "field", "risk=high", "z"]])
    ws.apply(file)
    assert board(ws) == {"birch": (2, 3), "atlas": (1, 3)}
    assert ws.apply(file).id == ""
    ws.undo()
    assert (board(ws), ws.show("q4").fields) == (IMPORTED, {})


def test_a_score_set_beside_a_correction_stands(ws):
    rows = [{"action": "correct", "value": "B"}, {"action": "override", "value": "pass", "run": "atlas"}]
    ws.apply(jsonl({"case_id": "q1"} | row for row in rows))
    assert (outcome(ws, "q1", "atlas"), outcome(ws, "q1", "birch")) == (1, 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["q9", "quarantine", "", ""], "no case 'q9'"),
        (["q2", "quarentine", "", ""], "Did you mean quarantine"),
        (["q2", "correct", "", ""], "right reference"),
        (["q1", "correct", "C", ""], "contradicts"),
        (["q2", "quarantine", "", "atlas"], "every run"),
    ],
)
def test_apply_takes_all_or_none(ws, table, row, message):
    before = lasting_files(ws)
    with pytest.raises(TriageError, match=f"line 3.*{message}"):
        ws.apply(table("decisions.csv", "case_id,action,value,run", [["q1", "correct", "B", ""], row]))
    assert lasting_files(ws) == before
