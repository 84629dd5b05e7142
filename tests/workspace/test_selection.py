"""One decision about every case in a queue or filter."""

import pytest

from triage import TriageError, View

pytestmark = pytest.mark.usefixtures("shared_cache")

IDS = [f"q{n}" for n in range(20)]
OLD_FAILS, NEW_FAILS = set(IDS[:4]), set(IDS[2:10])


@pytest.fixture
def filled(ws, table):
    rows = [
        [case, run, f"question {case}", "a", f"{run} says {case}", int(case not in fails), "odd" if n % 2 else "even"]
        for run, fails in (("old", OLD_FAILS), ("new", NEW_FAILS))
        for n, case in enumerate(IDS)
    ]
    ws.import_(table("results.csv", "case_id,run,input,label,output,score,kind", rows))
    return ws


@pytest.mark.parametrize(
    "command",
    [
        "issue",
        "quarantine",
        "correct --to b --yes",
        "correct --field risk=high",
        "correct --score pass --run new",
        "confirm",
        "defer",
        "note",
        "tag slow",
        "link q0",
        "promote",
    ],
)
def test_a_command_covers_a_filter_as_one_entry_and_says_how_many_first(filled, cli, command):
    done = cli(*command.split(), "--where", "kind=odd", "-r", "why")
    assert done.stderr.startswith("10 cases ")
    _, entry = filled.log()
    assert set(entry.cases) - {"q0"} == set(IDS[1::2])
    cli("undo")
    assert filled.log()[1].undone


def test_a_queue_takes_its_runs_and_a_filter(filled, cli):
    cli("quarantine", "--queue", "regressions", "--run", "old", "--run", "new", "--where", "kind=even", "-r", "x")
    assert filled.select(View("quarantined")).cases == ["q4", "q6", "q8"]
    cli("restore", "--queue", "quarantined", "-r", "x")
    assert filled.overview().quarantined == 0


def test_reviewed_cases_are_left_out_as_in_the_listing_unless_asked_for(filled, cli):
    filled.issue("q0", "why")
    words = ["note", "--queue", "failures", "--run", "old", "-r", "x"]
    assert "3 cases in the queue failures for old: q1, q2 and q3. Left out: 1 reviewed" in cli(*words).stderr
    assert "4 cases" in cli(*words, "--reviewed").stderr


@pytest.mark.parametrize("words", [[], ["--where", " "], ["q1", "--where", "kind=odd"], ["--where", "nowhere"]])
def test_nothing_is_recorded_without_one_clear_choice_of_cases(filled, cli, words):
    cli("confirm", *words, code=2)
    assert len(filled.log()) == 1


def test_a_terminal_is_asked_first(filled, cli, monkeypatch):
    monkeypatch.setattr("triage.cli.selection.at_a_terminal", lambda: True)
    monkeypatch.setattr("triage.cli.selection.goes_on", lambda: False)
    assert "Nothing was recorded" in cli("confirm", "--where", "kind=odd", code=2).stderr
    cli("confirm", "--where", "kind=odd", "--yes")
    assert len(filled.log()) == 2


def test_the_api_takes_a_view_for_cases(filled):
    filled.redact("q3", "personal", yes=True)
    filled.issue(View("failures", ("old",)), "why")
    assert filled.log()[-1].cases == ["q0", "q1", "q2"]
    with pytest.raises(TriageError, match="no case in the queue failures"):
        filled.issue(View("failures", ("old",)), "why")


def test_sealed_cases_are_swept_in_only_when_asked_for(filled, cli):
    filled.split(0.5, "holdout")
    sealed = set(filled.select(View("holdout")).cases)
    assert 0 < len(sealed) < len(IDS)
    for view in (View(), View(where="id~q"), View(where="role!=train"), View("failures", lens="holdout")):
        assert sealed.isdisjoint(filled.select(view).cases)
    cli("promote", "--where", "id~q", "-r", "x")
    cli("redact", "--where", "id~q", "-r", "x", "--yes")
    assert "--yes" in cli("reveal", "--queue", "holdout", "-r", "x", code=2).stderr
    assert filled.holdout().cases == len(sealed)
    assert not any("redacted" in filled.show(case).status for case in sealed)
    cli("reveal", "--where", "role=holdout", "-r", "x", "--yes")
    assert filled.holdout().cases == 0


def test_promoting_a_filter_spares_groups_that_reach_into_the_holdout(filled, cli):
    filled.split(0.5, "holdout")
    sealed, shown = filled.select(View("holdout")).cases, filled.select(View()).cases
    cli("link", shown[0], sealed[0])
    before = filled.holdout().cases
    filled.promote(View(), "why")
    assert filled.holdout().cases == before
    assert len(filled.fixtures()) == len(shown) - 1
