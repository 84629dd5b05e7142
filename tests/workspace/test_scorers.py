import sys

import pytest

from tests.workspace.lifecycle import board, cases, jsonl, outcome, quiz
from triage import Workspace
from triage.errors import TriageError


@pytest.mark.parametrize("name", ["number:x", "number:-1", "number:inf", "regex:(", "regex:(?=a)", "exact:1", "os"])
def test_a_bad_scorer_is_refused_and_not_recorded(ws, name):
    quiz(ws)
    with pytest.raises(TriageError):
        ws.set_scorer(name, "try")
    assert len(ws.log()) == 1


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed distribution that offers scorers."""
    site = tmp_path / "site"
    (info := site / "team_scorers-1.2.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: team-scorers\nVersion: 1.2\n")
    points = "".join(f"{name} = team_scorers:{name}\n" for name in ("overlap", "broken", "endless", "absent"))
    (info / "entry_points.txt").write_text(f"[triage.scorers]\n{points}")
    (site / "team_scorers.py").write_text(
        "def overlap(output, references, choices):\n"
        "    return len(set(output) & set(references[0])) / len(references[0]) if output else None\n"
        "def broken(output, references, choices):\n"
        "    raise KeyError(output)\n"
        "def endless(output, references, choices):\n"
        "    return float('inf')\n"
    )
    monkeypatch.syspath_prepend(site)
    yield site
    sys.modules.pop("team_scorers", None)


def outputs(ws, **options):
    rows = ({"id": case, "run": "one", "output": text} for case, text in {"q1": "abx", "q2": ""}.items())
    ws.import_(jsonl(rows), cases=cases({"q1": "abcd", "q2": "ab"}), **options)


def test_an_installed_scorer_scores_and_rescores(ws, package):
    outputs(ws, scorer="overlap")
    assert [outcome(ws, case, "one") for case in ("q1", "q2")] == [0.5, "unscored"]
    ws.correct("q1", "xa", "checked")
    assert board(ws) == {"one": (1, 1)}


def test_a_release_outlives_the_package_that_scored_it(ws, package):
    outputs(ws)
    ws.set_scorer("overlap", "partial credit")
    assert ws.release("now").manifest["scorers"]["accuracy"]["version"] == "team-scorers 1.2"
    sys.path.remove(str(package))
    reopened = Workspace(ws.path)
    assert board(reopened, revision="r1") == {"one": (0.5, 1)}
    with pytest.raises(TriageError, match="installed"):
        reopened.rank()
    reopened.set_scorer("", "the package is gone")
    assert board(reopened) == {"one": (0, 2)}


@pytest.mark.parametrize(("name", "message"), [("broken", "KeyError"), ("endless", "finite"), ("absent", "loaded")])
def test_a_faulty_scorer_is_named_without_the_text_it_read(ws, package, name, message):
    outputs(ws)
    with pytest.raises(TriageError, match=message) as refusal:
        ws.set_scorer(name, "try")
    assert "abx" not in str(refusal.value)
    assert len(ws.log()) == 1


def test_scorers_found_night_by_night_are_those_of_a_workspace_that_saw_all_nights_at_once(ws, table, tmp_path):
    truths = [f"word{n}" for n in range(60)]
    nights = {
        "strict": [(truth if n % 2 else truth.upper(), n % 2) for n, truth in enumerate(truths)],
        "loose": [(truth.upper() if n % 2 else "other", n % 2) for n, truth in enumerate(truths)],
        "judged": [("no idea", n % 2) for n in range(60)],
    }
    at_once = Workspace(tmp_path / "at-once" / ".triage")
    for run, answers in nights.items():
        rows = [[f"q{n}", run, truths[n], *answer] for n, answer in enumerate(answers)]
        path = table(f"{run}.csv", "id,run,reference,output,score", rows)
        ws.import_(path, yes=True)
        ws.scorers()
        at_once.import_(path, yes=True)
    assert ws.scorers() == at_once.scorers()
    ws.correct("q1", "elsewhere", "wrong label")
    results = {result.run: (result.state, result.score) for result in ws.show("q1").results}
    assert results == {"strict": ("scored", 0), "loose": ("scored", 0), "judged": ("stale", None)}
