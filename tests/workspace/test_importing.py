import pytest

from tests.workspace.lifecycle import LABELS, board, cases, jsonl, judged, lasting_files, outcome, quiz, results
from triage import Workspace
from triage.errors import NeedsConfirmationError, TriageError


def test_results_for_new_cases_extend_a_run(ws):
    quiz(ws).import_(results({"atlas": "XY"}, {"q5": "X", "q6": "Z"}, with_reference=True))
    assert board(ws) == {"atlas": (4, 6), "birch": (1, 4)}
    assert [(one.run, one.missing, one.partial) for one in ws.rank().runs] == [("atlas", 0, False), ("birch", 2, True)]


def test_a_perfect_smoke_test_is_listed_last_and_unranked(ws):
    quiz(ws).import_(results({"smoke": "A"}))
    last = ws.rank().runs[-1]
    assert (last.run, last.score, last.partial, last.rank) == ("smoke", 1, True, None)


def test_replace_overwrites_only_the_given_cases_and_can_be_undone(ws):
    report = quiz(ws).import_(results({"birch": "AC"}), replace=True)
    assert [outcome(ws, case, "birch") for case in LABELS] == [1, 0, 0, 0]
    assert "birch (2 cases)" in " ".join(report.notes)
    ws.undo(report.id)
    assert [outcome(ws, case, "birch") for case in LABELS] == [0, 1, 0, 0]


def test_a_replaced_score_does_not_show_through_an_unscored_result(ws):
    quiz(ws).import_(judged({"q1": None, "q2": 1}, "atlas"), replace=True)
    assert outcome(ws, "q1", "atlas") == "unscored"


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: results({"birch": "AC"}), {}, "--run.*--replace"),
        (lambda: jsonl([{"id": "q1", "run": "c", "input": "SECRET", "score": 1}]), {}, "q1.*--by-content.*--update"),
        (lambda: jsonl([{"id": "q1", "run": "c", "score": score} for score in (0, 1)]), {}, "q1"),
        (lambda: jsonl([{"id": "q1", "run": "c", "score": 1}]), {"scorer": "exact"}, "scorer set"),
        (lambda: jsonl([{"id": "q1", "run": "c", "output": "A"}]), {"scorer": "exakt"}, "exact"),
        (lambda: jsonl([{"id": "q9", "run": "c", "output": "A"}]), {"scorer": "exact"}, "no reference"),
    ],
)
def test_a_refusal_leaves_the_workspace_as_it_was(ws, make, options, message):
    before = lasting_files(quiz(ws))
    with pytest.raises(TriageError, match=message) as refusal:
        ws.import_(make(), **options)
    assert "SECRET" not in str(refusal.value)
    assert lasting_files(ws) == before


def test_neither_a_refusal_nor_a_dry_run_starts_a_workspace(ws):
    with pytest.raises(TriageError):
        ws.import_(jsonl([{"id": "q1", "run": "c", "output": "A"}]), scorer="exact")
    assert ws.import_(results(), dry_run=True).results == 8
    assert not ws.path.exists()


def test_repeating_an_import_changes_nothing_while_it_is_in_effect(ws):
    file = results()
    first = ws.import_(file)
    ws.rename_run("atlas", "alder")
    before = lasting_files(ws)
    assert ws.import_(file).repeat
    assert lasting_files(ws) == before
    ws.undo(first.id)
    assert not ws.import_(file).repeat
    assert sorted(board(ws).values()) == [(1, 4), (3, 4)]


def test_a_script_that_always_says_replace_can_be_run_twice(ws):
    shards = [judged({"q1": 1}), judged({"q2": 0})]
    assert [ws.import_(shard, replace=True).repeat for shard in shards * 2] == [False, False, True, True]


def test_an_import_that_was_replaced_can_come_back(ws):
    old, new = judged({"q1": 1}), judged({"q1": 0})
    for file in (old, new, old):
        assert not ws.import_(file, replace=True).repeat
    assert board(ws) == {"judge": (1, 1)}


def test_positions_alone_need_a_yes(ws, cli):
    first, second = (judged(dict(enumerate([1, 0, 1])), run) for run in ("one", "two"))
    ws.import_(first)
    with pytest.raises(NeedsConfirmationError, match="positions"):
        ws.import_(second)
    with pytest.raises(TriageError, match="Nothing was imported"):
        ws.import_(second, confirm=lambda report: False)
    assert str(ws.path) in cli("import", second, code=2).output
    assert list(board(ws)) == ["one"]
    cli("import", second, "--yes")
    assert list(board(ws)) == ["one", "two"]


def test_positions_with_the_same_inputs_need_none(ws):
    for run in ("one", "two"):
        ws.import_(jsonl({"id": number, "run": run, "input": f"q{number}", "score": 1} for number in range(3)))
    assert board(ws) == {"one": (3, 3), "two": (3, 3)}


def test_a_field_that_runs_disagree_on_moves_to_the_results(ws):
    def run(name, style):
        return jsonl({"id": case, "run": name, "score": 1, "topic": "maths", "style": style} for case in LABELS)

    ws.import_(run("one", "terse"))
    assert ws.show("q1").fields == {"topic": "maths", "style": "terse"}
    report = ws.import_(run("two", "wordy"))
    case = ws.show("q1")
    assert "different values of style" in " ".join(report.notes)
    assert case.fields == {"topic": "maths"}
    assert {one.run: one.details["style"] for one in case.results} == {"one": "terse", "two": "wordy"}


def test_a_field_from_the_table_of_cases_stays_one(ws):
    ws.import_(results(), cases=cases(topic=dict.fromkeys(LABELS, "maths")))
    report = ws.import_(jsonl([{"id": "q1", "run": "c", "score": 1, "topic": "art"}]))
    assert ws.show("q1").fields == {"topic": "maths"}
    assert "--update" in " ".join(report.notes)


@pytest.mark.parametrize("step", [1, -1])
def test_repeats_are_averaged_per_case_first(ws, table, step):
    rows = [["a", 1, 1], ["a", 2, 1], ["a", 3, 1], ["b", 1, "NaN"], ["b", 2, 0]]
    ws.import_(table("run.csv", "id,epoch,score", rows[::step]))
    assert board(ws) == {"run": (1, 2)}


def test_a_numeric_id_is_the_same_case_as_its_text(ws):
    ws.import_(jsonl([{"id": 7, "run": "one", "score": 1}]))
    ws.import_(jsonl({"id": case, "run": "two", "score": 0} for case in ("7", "07")), yes=True)
    assert [outcome(ws, case, "one") for case in ("7", "07")] == [1, "absent"]


@pytest.mark.parametrize(
    ("case", "right", "wrong", "scorer"),
    [
        ({"reference": "Paris"}, " paris.", "Lyon", "auto"),
        ({"reference": "1200"}, "That makes $1,200.", "1,200 less 1 is 1,199", "number"),
        ({"reference": "B", "choices": ["Lyon", "Paris"]}, "The answer is (B)", "Lyon", "choice"),
    ],
)
def test_outputs_without_scores_are_scored_as_the_references_call_for(ws, case, right, wrong, scorer):
    outputs = {"right": right, "wrong": wrong, "blank": ""}
    report = ws.import_(jsonl({"id": "q1", "run": run, "output": text} | case for run, text in outputs.items()))
    assert board(ws) == {"right": (1, 1), "wrong": (0, 1), "blank": (0, 1)}
    assert f"the {scorer} scorer" in " ".join(report.notes)


def test_later_outputs_are_scored_like_the_earlier_ones_and_on_corrected_references(ws):
    def run(name):
        return jsonl([{"id": "q1", "run": name, "output": "It is Lyon, surely"}])

    ws.import_(run("one"), cases=cases({"q1": "Paris"}), scorer="contains")
    ws.correct("q1", "Lyon", "checked")
    ws.import_(run("two"))
    assert board(ws) == {"one": (1, 1), "two": (1, 1)}
    assert board(ws, revision="original") == {"one": (0, 1), "two": (0, 1)}


def test_an_import_that_is_overtaken_is_checked_again(ws):
    def meanwhile(report):
        Workspace(ws.path).import_(judged({0: 0, 1: 0}, "two"), yes=True)
        return True

    ws.import_(judged({0: 1, 1: 1}, "one"))
    with pytest.raises(TriageError, match="results already for two"):
        ws.import_(judged({0: 1, 1: 1}, "two"), confirm=meanwhile)
    assert board(ws)["two"] == (0, 2)
