"""Two git clones that work apart, then merge both ways."""

import os
import subprocess

import pytest

from tests.faults.support import accuracy, case, files_holding, results_file, scores, secret, write_csv
from triage import Decision, Lens, View, Workspace
from triage.errors import TriageError


def git(folder, *words, fails=False):
    settings = ["user.name=Test", "user.email=test@example.org", "core.autocrlf=true"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_SYSTEM": os.devnull}
    options = [word for setting in settings for word in ("-c", setting)]
    result = subprocess.run(["git", *options, *words], cwd=folder, env=environment, capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    return result.stdout.strip()


def commit(folder):
    git(folder, "add", ".triage")
    git(folder, "commit", "--allow-empty", "-m", "Work")
    return git(folder, "rev-parse", "HEAD")


def pull(ws, other):
    commit(ws.path.parent)
    commit(other.path.parent)
    git(ws.path.parent, "pull", "--no-rebase", "--no-edit", str(other.path.parent))


def merge_both_ways(ada, bob):
    """Each merges the other's work as it was before either merge."""
    folders = ada.path.parent, bob.path.parent
    for folder in folders:
        commit(folder)
    for folder, other in (folders, folders[::-1]):
        git(folder, "fetch", str(other))
    for folder in folders:
        git(folder, "merge", "--no-edit", "FETCH_HEAD")


@pytest.fixture
def clones(ws, tmp_path):
    ws.issue(case(0), f"it names {secret(0)}")
    ws.release("first")
    git(tmp_path, "init")
    commit(tmp_path)
    for name in ("ada", "bob"):
        git(tmp_path, "clone", ".", name)
    return [Workspace(tmp_path / name / ".triage", author=name) for name in ("ada", "bob")]


def disputes(ws):
    return [issue for issue in ws.issues() if issue.status == "disputed"]


def test_independent_work_merges_to_one_state(clones, tmp_path):
    ada, bob = clones
    ada.quarantine(case(1), "unclear")
    ada.import_(results_file(tmp_path, "cedar"))
    bob.correct(case(4), "fraud", "a stolen card")
    bob.import_(results_file(tmp_path, "dogwood"))
    frozen = {ws.release("second").hash: scores(ws) for ws in clones}
    ada.split(0.2, "to tune", salt="one")
    bob.split(0.2, "to tune", salt="two")
    held = {n for ws in clones for n in range(40) if ws.show(case(n)).sealed}
    merge_both_ways(ada, bob)

    expected = {run: accuracy(run, {1, *held}, {4: "fraud"}) for run in ("atlas", "birch", "cedar", "dogwood")}
    for ws in (ada, bob, Workspace(ada.path)):
        assert ws.log() == ada.log()
        assert scores(ws) == pytest.approx(expected)
        assert {name: scores(ws, revision=name) for name in frozen} == frozen
        assert disputes(ws) == []
        assert ws.verify().releases == 3
        with pytest.raises(TriageError, match="Give the hash"):
            ws.rank(revision="r2")
    assert ada.release("third").release == "r3"
    assert b"\r" not in (ada.path / "decisions.jsonl").read_bytes()


@pytest.mark.parametrize(("verdict", "reference"), [("accept", "other"), ("reject", "fraud")])
def test_a_disagreement_is_a_dispute_until_someone_settles_it(clones, verdict, reference):
    ada, bob = clones
    ada.correct(case(4), "fraud", "a stolen card")
    bob.correct(case(4), "other", "neither", yes=True)
    merge_both_ways(ada, bob)
    (dispute,) = disputes(ada)
    assert disputes(bob) == [dispute]
    assert scores(bob)["atlas"] == pytest.approx(accuracy("atlas", without=[4]))
    getattr(ada, verdict)(dispute.id, "we talked")
    pull(bob, ada)
    assert disputes(bob) == []
    assert bob.show(case(4)).reference == reference
    assert scores(bob)["atlas"] == pytest.approx(accuracy("atlas", corrected={4: reference}))


def test_a_pulled_redaction_clears_the_files_that_git_ignores(clones):
    ada, bob = clones
    ada.promote(case(0), "must not recur")
    pull(bob, ada)
    bob.promote(case(1), "nor this")
    pull(ada, bob)
    assert "fixtures.jsonl" in files_holding(bob.path, secret(0))
    ada.redact(case(0), "asked", yes=True)
    pull(bob, ada)
    assert bob.log() == ada.log()
    assert files_holding(bob.path, secret(0)) == []


def test_text_that_a_merge_brings_back_is_redacted_again(clones, tmp_path, cli):
    ada, bob = clones
    ada.redact(case(0), "asked", yes=True)
    bob.issue(case(0), f"{secret(0)} again")
    bob.import_(results_file(tmp_path, "cedar"))
    merge_both_ways(ada, bob)
    assert files_holding(ada.path, secret(0))
    cli("import", results_file(tmp_path, "dogwood"), "--workspace", ada.path)
    assert secret(0) not in repr(bob.log())
    for ws in clones:
        assert files_holding(ws.path, secret(0)) == []
        assert scores(ws)["cedar"] == pytest.approx(0.8)
        assert ws.verify().ok


def test_two_redactions_merge_and_come_to_rest(clones):
    ada, bob = clones
    ada.redact(case(0), "asked", yes=True)
    bob.redact(case(1), "asked", yes=True)
    for _ in range(2):
        merge_both_ways(ada, bob)
        for ws in clones:
            assert ws.verify().fault == ""
            assert files_holding(ws.path, secret(0)) == files_holding(ws.path, secret(1)) == []
            assert scores(ws) == scores(ws, revision="r1") == pytest.approx({"atlas": 0.75, "birch": 0.8})
    assert ada.log() == bob.log()
    assert [line.kind for line in ada.log()].count("redact") == 4


@pytest.mark.parametrize(("verdict", "side"), [("reject", 0), ("accept", 1)])
def test_two_edits_of_one_lens_are_a_dispute(clones, verdict, side):
    ada, bob = clones
    lenses = Lens("care", limits=("failures<=0 risk=high",)), Lens("care", weights=("risk=high:5",))
    for ws, lens in zip(clones, lenses, strict=True):
        ws.save_lens(lens, "what matters")
    merge_both_ways(ada, bob)
    (dispute,) = disputes(ada)
    assert disputes(bob) == [dispute]
    assert "limit failures<=0" in dispute.evidence and "weight risk=high:5" in dispute.evidence
    with pytest.raises(TriageError, match="Two edits of the lens care disagree"):
        ada.check("atlas", "birch", lens="care")
    settled = getattr(ada, verdict)(dispute.id, "we talked")
    assert ada.check("atlas", "birch", lens="care").passed == (verdict == "accept")
    pull(bob, ada)
    assert (disputes(bob), bob.lens("care")) == ([], lenses[side])
    bob.undo(settled.id)
    assert disputes(bob) == [dispute]


def test_imports_with_opposite_directions_are_a_dispute(clones, tmp_path):
    for clone, direction in zip(clones, ("higher", "lower"), strict=True):
        (path := tmp_path / f"{direction}.csv").write_text("id,drift\nnew,0.3\n")
        clone.import_(path, direction=direction)
    ada, bob = clones
    pull(ada, bob)
    (dispute,) = disputes(ada)
    ada.reject(dispute.id)
    assert {one.name: one.direction for one in ada.metrics()}["drift"] == "higher"


def scorers(ws):
    return [one.named for one in ws.scorers()]


def run_facts(ws):
    return [(run.run, run.status, run.baseline) for run in ws.runs()]


# What two clones each do, and how to read the setting.
RIVAL_EDITS = {
    "scorer": (lambda ws: ws.set_scorer("exact", "x"), lambda ws: ws.set_scorer("contains", "x"), scorers),
    "datasheet": (
        lambda ws: ws.describe({"uses": "Routing", "limits": "English only"}),
        lambda ws: ws.describe({"uses": "Research", "limits": "English only"}),
        Workspace.datasheet_sections,
    ),
    "baseline": (lambda ws: ws.pin_baseline("atlas"), lambda ws: ws.pin_baseline("birch"), run_facts),
    "name": (lambda ws: ws.rename_run("atlas", "v1"), lambda ws: ws.rename_run("atlas", "old"), run_facts),
    "status": (
        lambda ws: ws.change_runs("archive", ["atlas"]),
        lambda ws: ws.change_runs("remove", ["atlas"], "x"),
        run_facts,
    ),
    "preference": (
        lambda ws: ws.prefer("atlas", "birch", "kinder"),
        lambda ws: ws.prefer("birch", "atlas", "shorter"),
        lambda ws: [(one.winner, one.reason) for one in ws.preferences().preferences],
    ),
    "view": (
        lambda ws: ws.save_view("mine", View("all", where="risk=high")),
        lambda ws: ws.save_view("mine", View("all", where="risk=low")),
        Workspace.views,
    ),
    "audit": (lambda ws: ws.start_audit(seed=1), lambda ws: ws.start_audit(seed=2), lambda ws: ws.audit().seed),
}


@pytest.mark.parametrize("setting", RIVAL_EDITS)
def test_two_edits_of_any_setting_are_a_dispute(clones, setting):
    ada, bob = clones
    older, newer, read = RIVAL_EDITS[setting]
    older(ada)
    newer(bob)
    sides = read(ada), read(bob)
    assert sides[0] != sides[1]
    pull(ada, bob)
    (dispute,) = disputes(ada)
    assert [side.split()[0] for side in dispute.sides] == ["ada", "bob"]
    assert dispute.sides[0][3:] != dispute.sides[1][3:]
    kept = ada.reject(dispute.id)
    assert (disputes(ada), read(ada)) == ([], sides[0])
    ada.undo(kept.id)
    pull(bob, ada)
    bob.accept(dispute.id)
    assert (disputes(bob), read(bob)) == ([], sides[1])


@pytest.mark.parametrize("one_run_first", [True, False])
def test_the_scorer_of_one_run_is_disputed_by_that_of_every_run(clones, one_run_first):
    ada, bob = clones
    edits = [("exact", "x", ["atlas"]), ("contains", "x")]
    for ws, edit in zip(clones, edits if one_run_first else edits[::-1], strict=True):
        ws.set_scorer(*edit)
    pull(ada, bob)
    (dispute,) = disputes(ada)
    with pytest.raises(TriageError, match=r"Two edits of the scorer of .* disagree"):
        ada.check("atlas", "birch")
    ada.reject(dispute.id)
    assert scorers(ada) == ["exact" if one_run_first else "contains", "contains"]


def test_edits_of_different_settings_all_apply(clones):
    ada, bob = clones
    ada.set_scorer("exact", "x", ["atlas"])
    bob.set_scorer("contains", "x", ["birch"])
    ada.describe({"uses": "Routing"})
    bob.describe({"limits": "English only"})
    for ws in clones:
        ws.prefer("atlas", "birch", f"{ws.author} likes it")
    pull(ada, bob)
    assert (disputes(ada), scorers(ada)) == ([], ["exact", "contains"])
    assert "Routing" in ada.datasheet() and "English only" in ada.datasheet()


def test_a_rule_is_not_removed_by_someone_who_never_saw_it(clones):
    ada, bob = clones
    ada.add_tag_rule("slip", "risk=low")
    pull(bob, ada)
    ada.add_tag_rule("slip", "risk=high")
    bob.remove_tag_rules("slip")
    pull(ada, bob)
    (dispute,) = disputes(ada)
    ada.reject(dispute.id)
    assert ada._repo.state().tag_rules == [("slip", "risk=high")]


def test_a_redaction_reaches_both_sides_of_a_dispute(clones):
    ada, bob = clones
    ada.describe({"limits": f"It has {secret(3)}"})
    bob.describe({"limits": "None"})
    pull(ada, bob)
    ada.redact(case(3), "asked to", yes=True)
    (dispute,) = disputes(ada)
    assert secret(3) not in repr(dispute)


def test_only_the_policy_settings_that_differ_are_disputed(clones):
    ada, bob = clones
    ada.set_policy({"reveal-budget": "3", "visible-fields": "risk", "label-policy": "strict"})
    bob.set_policy({"reveal-budget": "9", "visible-fields": "risk"})
    merge_both_ways(ada, bob)
    (dispute,) = disputes(ada)
    assert dispute.resolution == "bob set reveal-budget=9, against ada set reveal-budget=3"

    ada.accept(dispute.id)
    bob.reject(dispute.id)
    merge_both_ways(ada, bob)
    assert len(disputes(ada)) == 1
    ada.set_policy({"reveal-budget": "5"})
    assert (disputes(ada), ada.policy().reveal_budget, ada.policy().label_policy) == ([], 5, "strict")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_conflict_markers_get_a_remedy_that_works(clones, style):
    ada, bob = clones
    (ada.path.parent / ".git/info").mkdir(exist_ok=True)
    (ada.path.parent / ".git/info/attributes").write_text("decisions.jsonl merge=text\n")
    ada.quarantine(case(1), "unclear")
    bob.quarantine(case(2), "unclear")
    for ws in clones:
        commit(ws.path.parent)
    git(ada.path.parent, "-c", f"merge.conflictStyle={style}", "pull", "--no-rebase", bob.path.parent, fails=True)
    with pytest.raises(TriageError, match=r"line \d+ is a git conflict marker. Keep both sides"):
        ada.rank()
    log = ada.path / "decisions.jsonl"
    log.write_bytes(b"".join(line for line in log.read_bytes().splitlines(True) if line[:1] not in b"<|=>"))
    assert scores(ada)["atlas"] == pytest.approx(accuracy("atlas", without=[1, 2]))


@pytest.mark.parametrize("same_files", [True, False])
def test_two_redactions_do_not_conflict_in_git(clones, tmp_path, same_files):
    ada, bob = clones
    other, word = (case(1), secret(1)) if same_files else ("late", "zq9999xk")
    ada.import_(cases=write_csv(tmp_path / "late.csv", "case_id,input", [["late", "Where is card zq9999xk"]]))
    ada.describe({"uses": f"As in {secret(0)}", "limits": f"As in {word}"})
    ada.release(f"after {word}")
    pull(bob, ada)
    for ws, erased in zip(clones, (case(0), other), strict=True):
        ws.redact(erased, "asked", yes=True)
        commit(ws.path.parent)
    # Two rewritten copies of a large file are so alike that git would take them for two renames of it.
    git(ada.path.parent, "pull", "--no-rebase", "--no-edit", "-X", "find-renames=1%", bob.path.parent)
    assert ada.verify().fault == ""
    pull(bob, ada)
    assert bob.verify().fault == ""
    assert files_holding(bob.path, secret(0)) == files_holding(bob.path, word) == []
    assert scores(bob) == pytest.approx({"atlas": 0.75, "birch": 0.8})


@pytest.mark.parametrize("format", [1, 2])
def test_a_release_counts_a_merge_as_an_exposure_only_if_it_did_when_it_was_made(clones, monkeypatch, format):
    ada, bob = clones
    monkeypatch.setattr("triage.log.entries.FORMAT", format)
    monkeypatch.setattr("triage.log.entries._refuse_newer", lambda version: None)
    ada.split(0.3, "to tune")
    held = [n for n in range(40) if ada.show(case(n)).sealed]
    bob.decide([Decision("confirm", case(held[0]))])
    merge_both_ways(ada, bob)
    ada.import_(write_csv(ada.path.parent / "cedar.csv", "case_id,score", [[case(n), n % 2] for n in range(40)]))
    ada.release("second")

    def cases(revision):
        return next(run.cases for run in ada.rank(lens="holdout", revision=revision).runs if run.run == "cedar")

    assert (cases("r2"), cases("draft")) == (len(held) - (format > 1), len(held) - 1)
