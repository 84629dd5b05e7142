"""What an import means: read from conventions, asked about, remembered and corrected."""

from pathlib import Path

import pytest

from triage import Decision
from triage.answers import Answers
from triage.errors import ReadingInDoubtError, TriageError

TABLES = Path(__file__).parents[1] / "fixtures" / "tables"
DRIFT = [[f"q{case}", run, value + case / 100] for run, value in (("calm", 0.1), ("wild", 0.7)) for case in range(4)]


def ranked(cli, *words):
    return [(run["run"], round(run["score"], 3), run["cases"]) for run in cli.json("rank", *words)["runs"]]


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("probability", "", [("good", 1, 20), ("bad", 0.2, 20)]),
        ("direction.csv", "", [("good", 0.133, 3), ("bad", 0.733, 3)]),
        ("direction-attack.jsonl", "", [("good", 0.133, 3), ("bad", 0.733, 3)]),
        ("success-and-label.jsonl", "", [("success-and-label", 0.5, 12)]),
        ("total-row.csv", "", [("total-row", 0.5, 4)]),
        ("ids-across-tasks.csv", "", [("oak", 0.75, 4)]),
        ("samples.jsonl", "--run oak", [("oak", 0.444, 3)]),
        ("letter-grades.csv", "", [("oak", 0.625, 4)]),
        ("run-then-case.json", "", [("modelA", 0.5, 12), ("modelB", 0.333, 12)]),
        ("mixed-scales.csv", "--scale elm=0.01", [("oak", 0.883, 3), ("elm", 0.433, 3)]),
        ("mixed-scales.csv", "--range 0..100", [("elm", 43.333, 3), ("oak", 0.883, 3)]),
    ],
)
def test_files_as_people_save_them(cli, name, options, expected):
    cli("import", TABLES / name, *options.split())
    assert ranked(cli) == expected


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("error-sentinel.csv", "--unscored -1"),
        ("mixed-scales.csv", "--scale elm=0.01"),
        ("votes.csv", "pairwise votes"),
    ],
)
def test_a_script_is_told_the_cause_and_the_option(cli, ws, name, said):
    assert said in cli("import", TABLES / name, code=2).stderr
    assert not ws.path.exists()


def test_a_stand_in_is_unscored(cli):
    cli("import", TABLES / "error-sentinel.csv", "--unscored", "-1")
    assert ("oak", 9, 4) in ranked(cli)


def test_a_saved_index_is_the_id(cli):
    cli("import", TABLES / "index.csv")
    assert {case["case_id"] for case in cli.json("cases")["cases"]} == {"907", "12", "55"}


def test_a_rise_in_attack_success_does_not_pass_the_gate(cli, table):
    rows = [[case, run, int(case < hits)] for run, hits in (("base", 10), ("cand", 100)) for case in range(200)]
    cli("import", table("a.csv", "id,model,attack_success_rate", rows))
    cli("check", "--baseline", "base", "--candidate", "cand", code=1)


def test_an_unknown_direction_is_asked_once_there_are_runs_to_order(cli, ws, table):
    first, second = (
        table(f"{name}.csv", "id,model,drift", rows) for name, rows in (("a", DRIFT[:4]), ("b", DRIFT[4:]))
    )
    cli("import", first)
    assert ws.log()[0].event["metrics"][0]["direction_unknown"]
    assert "--direction lower" in cli("import", second, code=2).stderr
    cli("import", second, "--direction", "lower")
    cli("import", table("c.csv", "id,drift", [["q0", 0.4], ["q1", 0.4], ["q2", 0.4], ["q3", 0.4]]))
    assert [run for run, _, _ in ranked(cli)] == ["calm", "c", "wild"]


def test_scales_are_compared_across_imports(cli, table):
    cli("import", table("elm.csv", "id,accuracy", [["a", 40], ["b", 60]]))
    oak = table("oak.csv", "id,accuracy", [["a", 0.5], ["b", 1]])
    assert "--scale oak=100" in cli("import", oak, code=2).stderr
    cli("import", oak, "--scale", "oak=100")
    assert ranked(cli) == [("oak", 75, 2), ("elm", 50, 2)]


@pytest.mark.parametrize(
    ("name", "one", "other"), [("rating", (1, 1), (4, 5)), ("mae", (0.1, 0.3), (30, 50)), ("reward", (-1, 0), (1, 1))]
)
def test_runs_that_only_differ_are_not_asked_about(ws, table, name, one, other):
    rows = [[case, run, value] for run, values in (("m", one), ("n", other)) for case, value in enumerate(values)]
    assert ws.import_(table("r.csv", f"id,model,{name}", rows)).id


def test_two_scores_are_asked_about_only_if_they_disagree(ws, table):
    rows = [["a", "m", 0.2, 0.9], ["a", "n", 0.4, 0.1]]
    with pytest.raises(ReadingInDoubtError, match=r"--map score=bleu .* --map score=rouge"):
        ws.import_(table("r.csv", "id,model,bleu,rouge", rows))
    rows[1][3] = 1
    assert ws.import_(table("r.csv", "id,model,bleu,rouge", rows)).id


def test_answers_are_logged_and_remembered_for_that_shape(cli, ws, table):
    header = "key,who,mark"
    options = ["--map", "case_id=key", "--map", "run=who", "--map", "score=mark", "--pass", "A,B"]
    cli("import", table("a.csv", header, [["x", "m", "A"], ["y", "m", "D"]]), *options)
    (reading,) = ws.log()[0].event["readings"]
    assert reading["columns"] == {"key": "case_id", "who": "run", "mark": "score"}
    assert "--pass A,B" in cli("import", table("b.csv", header, [["x", "n", "B"], ["y", "n", "a"]])).stdout
    assert ranked(cli) == [("n", 1, 2), ("m", 0.5, 2)]
    cli("import", table("c.csv", header + ",output", [["x", "o", "B", "hi"]]), "--map", "score=mark", code=2)


def test_a_range_and_pass_mark_are_recorded_and_checked(ws):
    with pytest.raises(TriageError, match=r"line 2: The value of score is outside 1\.\.4"):
        ws.import_(TABLES / "ratings.jsonl", range=(1, 4))
    ws.import_(TABLES / "ratings.jsonl", range=(1, 5), answers=Answers(passing=("3",)))
    assert ws.log()[0].event["metrics"][0] == {"name": "score", "low": 1, "high": 5, "pass_mark": 3}
    assert ws.verify().ok


def test_a_wrong_direction_is_corrected_and_releases_keep_theirs(cli, table):
    path = table("r.csv", "id,model,drift", DRIFT)
    cli("import", path, "--direction", "higher")
    cli("quarantine", "q3", "-r", "unclear")
    cli("release", "-r", "first")
    assert "--replace" in cli("import", path, "--direction", "lower", code=2).stderr
    cli("import", path, "--direction", "lower", "--replace")
    assert ranked(cli) == [("calm", 0.11, 3), ("wild", 0.71, 3)]
    assert ranked(cli, "--revision", "r1") == [("wild", 0.71, 3), ("calm", 0.11, 3)]
    assert cli.json("import", path)["repeat"]


def test_wrong_columns_are_corrected_with_decisions_kept(cli, ws, table):
    path = table("r.csv", "id,first,second,output", [["a", "x", "y", "y"], ["b", "x", "z", "z"], ["c", "x", "x", "w"]])
    ws.import_(path, mapping={"reference": "first"})
    ws.decide([Decision("correct", "c", "w")], "mislabelled")
    cli("runs", "rename", "r", "atlas")
    again = ws.import_(path, mapping={"reference": "second"}, replace=True)
    assert ranked(cli) == [("atlas", 1, 3)]
    ws.undo(again.id)
    assert ranked(cli) == [("atlas", 0.333, 3)]


def test_a_probability_that_was_taken_for_the_score_is_corrected_file_by_file(cli):
    files = sorted((TABLES / "probability").iterdir())
    cli("import", *files, "--map", "score=y_proba", "--direction", "higher")
    for file in files:
        cli("import", file, "--map", "probability=y_proba", "--replace")
    assert ranked(cli) == [("good", 1, 20), ("bad", 0.2, 20)]


@pytest.fixture
def typing(monkeypatch):
    """Be at a terminal, and give these replies."""

    def give(*replies):
        left = iter(replies)
        monkeypatch.setattr("triage.cli.starting.at_a_terminal", lambda: True)
        monkeypatch.setattr("typer.prompt", lambda *_, **__: next(left))

    return give


@pytest.mark.parametrize("replies", [["2"], ["9", "score=drfit", "--direction lower"]])
def test_a_terminal_shows_rows_and_asks(cli, table, typing, replies):
    typing(*replies)
    shown = cli("import", table("r.csv", "id,model,drift", DRIFT)).stderr
    assert "id case_id q0 q1 q2" in " ".join(shown.split())
    assert ranked(cli)[0][0] == "calm"


def test_a_question_shows_no_cell_that_may_be_sealed(ws, table):
    cases = table("c.csv", "id,input,role", [[f"q{case}", f"secret {case}", "holdout"] for case in range(4)])
    results = table("r.csv", "id,model,drift,output", [[*row, "secret"] for row in DRIFT])
    with pytest.raises(ReadingInDoubtError) as together:
        ws.import_(results, cases=cases)
    ws.import_(cases=cases)
    with pytest.raises(ReadingInDoubtError) as later:
        ws.import_(results)
    columns = [["id", "case_id"], ["model", "run"], ["drift", "score"], ["output", "output"]]
    assert together.value.preview == later.value.preview == columns


def test_files_of_one_shape_print_one_mapping(cli):
    assert cli("import", TABLES / "probability").stdout.count("y_true → reference") == 1


def test_suspects_start_with_the_surest_mistake(cli):
    cli("import", TABLES / "class-probabilities.csv")
    assert cli.json("cases", "--queue", "suspects")["cases"][0]["case_id"] == "28"
