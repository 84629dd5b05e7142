"""A workspace whose log is read from a checkpoint answers as one that replays all of it."""

import random

import pytest

from tests.faults.support import case, files_holding, results_file, scores, secret
from tests.faults.test_clones import commit, git
from triage import Decision, Workspace
from triage.log import replay


@pytest.fixture(autouse=True)
def short_steps(monkeypatch):
    monkeypatch.setattr(replay, "UNDO_REACH", 1)
    monkeypatch.setattr(replay, "BASE_STEP", 2)


def answers(ws):
    return [ws.overview(), ws.grading(), ws.cases("failures", ("atlas",)), scores(ws), scores(ws, revision="r1")]


@pytest.mark.parametrize("seed", range(2))
def test_each_command_gives_what_it_gives_without_a_checkpoint(root, tmp_path, monkeypatch, seed):
    rng = random.Random(seed)

    def decision(number):
        action, run = rng.choice(["grade", "grade", "override", "read", "confirm", "quarantine"]), ""
        if action in ("grade", "override", "read"):
            run = rng.choice(["atlas", "birch"])
        value = rng.choice(["pass", "fail"]) if action in ("grade", "override") else ""
        return Decision(action, case(number), value, run=run)

    for step in range(8):
        ws = Workspace(root, author=rng.choice(["ada", "bob"]))
        receipt = ws.decide([decision(number) for number in rng.sample(range(12), rng.choice([1, 3]))], "why")
        if step == 0:
            ws.release("first")
        elif step == 4:
            ws.import_(results_file(tmp_path, "cedar"))
        elif receipt.id and rng.random() < 0.3:
            Workspace(root).undo(receipt.id)
        cached = answers(Workspace(root))
        with monkeypatch.context() as patch:
            patch.setattr("triage.log.file.LogFile.cached", lambda *_: b"")
            patch.setattr("triage.log.file.LogFile.can_make_checkpoint", False)
            assert cached == answers(Workspace(root))
    assert list(root.glob("cache/log-*")) and list(root.glob("cache/acts-*"))


def test_redaction_reaches_the_text_in_the_cache(ws, root):
    ws.correct(case(0), secret(0), "why", yes=True)
    ws.release("first")
    for number in range(1, 5):
        ws.quarantine(case(number), "why")
    before = scores(Workspace(root), revision="r1")
    assert {"cache/log", "cache/state"} <= {name.split("-")[0] for name in files_holding(root, secret(0))}
    Workspace(root).redact(case(0), "personal data", yes=True)
    assert scores(Workspace(root), revision="r1") == before
    assert not files_holding(root, secret(0))


def test_a_look_at_a_commit_from_before_a_redaction_leaves_no_text_in_the_cache(ws, root):
    ws.correct(case(0), secret(0), "why", yes=True)
    ws.release("first")
    git(root.parent, "init", "-b", "main")
    before = commit(root.parent)
    ws.redact(case(0), "personal data", yes=True)
    commit(root.parent)
    for name, has_text in ((before, True), ("main", False)):
        git(root.parent, "checkout", name)
        answers(Workspace(root))
        assert bool(files_holding(root / "cache", secret(0))) == has_text


def test_a_number_that_is_too_long_for_the_cache_keeps_its_value(ws, root):
    ws.set_policy({"reveal_budget": 10**20})
    for number in range(5):
        ws.quarantine(case(number), "why")
    assert [Workspace(root).policy().reveal_budget for _ in range(2)] == [10**20] * 2
