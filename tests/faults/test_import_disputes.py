"""Two clones that import the same results or cases differently."""

import pytest

from tests.faults.support import CASES, accuracy, case, output, reference, scores, secret, write_csv
from tests.faults.test_clones import clones, disputes, merge_both_ways, pull  # noqa: F401
from triage import Workspace
from triage.errors import TriageError

# ruff: noqa: F811


def results(ws, numbers, score, run="atlas", **options):
    rows = [[case(n), run, f"answer {score}", score] for n in numbers]
    return ws.import_(write_csv(ws.path.parent / "again.csv", "case_id,run,output,score", rows), **options)


def table(ws, labels=(), numbers=range(CASES), update=True):
    rows = [[case(n), f"My account {secret(n)} is locked", dict(labels).get(n, reference(n))] for n in numbers]
    path = write_csv(ws.path.parent / "cases.csv", "case_id,input,reference", rows)
    return ws.import_(cases=path, update=update, yes=True)


def atlas_with(new):
    return sum(new.get(n, output("atlas", n) == reference(n)) for n in range(CASES)) / CASES


@pytest.fixture
def disputed(clones):
    ada, bob = clones
    results(ada, range(10), 1, replace=True)
    results(bob, range(5, 20), 0, replace=True)
    frozen = {ws.release("second").hash: scores(ws) for ws in clones}
    merge_both_ways(ada, bob)
    yield ada, bob
    assert {name: scores(Workspace(ada.path), revision=name) for name in frozen} == frozen


ADAS = atlas_with(dict.fromkeys(range(10), 1))
BOBS = atlas_with(dict.fromkeys(range(5), 1) | dict.fromkeys(range(5, 20), 0))


@pytest.mark.parametrize(("verdict", "score"), [("accept", BOBS), ("reject", ADAS)])
def test_two_replacements_are_a_dispute_until_someone_settles_it(disputed, verdict, score):
    ada, bob = disputed
    (dispute,) = disputes(ada)
    assert disputes(bob) == [dispute] and "differ on 5 cases. Accept takes: bob" in dispute.evidence
    assert ada.overview().open_issues == 2 and scores(ada)["atlas"] == pytest.approx(BOBS)
    with pytest.raises(TriageError, match=dispute.id[:8]):
        ada.check("birch", "atlas")
    getattr(ada, verdict)(dispute.id[:6], "we talked")
    pull(bob, ada)
    assert disputes(bob) == [] and scores(bob)["atlas"] == pytest.approx(score)
    bob.check("birch", "atlas")
    ada.undo()
    assert disputes(ada) == [dispute] and scores(ada)["atlas"] == pytest.approx(BOBS)


def test_a_grade_after_a_rejection_is_on_the_output_that_stayed(disputed):
    ada, _ = disputed
    ada.reject(disputes(ada)[0].id)
    ada.grade(case(7), "fail", run="atlas")
    assert scores(ada)["atlas"] == pytest.approx(ADAS - 1 / CASES)


@pytest.mark.parametrize(("verdict", "score"), [("accept", BOBS), ("reject", ADAS)])
def test_a_dispute_that_was_settled_both_ways_opens_again(disputed, verdict, score):
    ada, bob = disputed
    (dispute,) = disputes(ada)
    ada.reject(dispute.id)
    bob.accept(dispute.id)
    merge_both_ways(ada, bob)
    assert [one.id for one in disputes(ada)] == [dispute.id]
    getattr(ada, verdict)(dispute.id)
    assert disputes(ada) == [] and scores(ada)["atlas"] == pytest.approx(score)


def test_a_rejection_waits_for_a_second_author(disputed):
    ada, bob = disputed
    ada.set_policy({"second_author": True})
    proposal = ada.reject(disputes(ada)[0].id)
    assert proposal.proposed and scores(ada)["atlas"] == pytest.approx(BOBS)
    pull(bob, ada)
    bob.accept(proposal.id)
    assert disputes(bob) == [] and scores(bob)["atlas"] == pytest.approx(ADAS)


def test_a_later_import_of_all_that_differs_ends_it(disputed):
    ada, _ = disputed
    results(ada, range(5, 8), 0.5, replace=True)
    assert "differ on 2 cases" in disputes(ada)[0].evidence
    results(ada, range(8, 10), 0.5, replace=True)
    assert disputes(ada) == []


@pytest.mark.parametrize(
    ("adas", "bobs", "differing"),
    [
        (lambda ws: results(ws, range(5), 1, replace=True), lambda ws: results(ws, range(5, 9), 0, replace=True), 0),
        (lambda ws: results(ws, range(5), 1, replace=True), lambda ws: results(ws, range(9), 1, replace=True), 0),
        (lambda ws: results(ws, [1], 1, replace=True), lambda ws: results(ws, [1], 0, "birch", replace=True), 0),
        (lambda ws: results(ws, [50, 51], 1), lambda ws: results(ws, [51, 52], 0), 1),
        (
            lambda ws: [results(ws, [1], score, replace=True) for score in (0, 1)],
            lambda ws: results(ws, [1], 1, replace=True),
            0,
        ),
        (lambda ws: table(ws, {4: "fraud"}), lambda ws: table(ws, {6: "fraud"}), 2),
        (lambda ws: table(ws, {4: "fraud"}), lambda ws: table(ws, {4: "fraud"}, range(CASES + 1)), 0),
        (lambda ws: table(ws, {4: "fraud"}), lambda ws: table(ws, numbers=range(CASES - 2), update=False), 0),
        (lambda ws: table(ws, numbers=range(CASES + 3)), lambda ws: table(ws, numbers=range(CASES + 1)), 2),
        (lambda ws: table(ws, numbers=range(CASES - 3)), lambda ws: table(ws, numbers=range(CASES - 1)), 2),
        (
            lambda ws: table(ws, numbers=range(CASES - 3)),
            lambda ws: table(ws, numbers=range(CASES - 1), update=False),
            2,
        ),
        (lambda ws: results(ws, [50], 1, "cedar"), lambda ws: table(ws, {4: "fraud"}), 1),
        (lambda ws: table(ws, (), [50], update=False), lambda ws: table(ws, {50: "fraud"}, [50], update=False), 1),
    ],
    ids=[
        *("other cases", "the same results", "other runs", "both extend a run", "one thought again", "two updates"),
        *("one update holds the other", "an old table", "added cases go", "removed cases return"),
        *("an old table brings them back", "a new run's cases go", "one new id with two labels"),
    ],
)
def test_only_what_one_import_takes_from_the_other_is_disputed(clones, adas, bobs, differing):
    ada, bob = clones
    adas(ada)
    bobs(bob)
    merge_both_ways(ada, bob)
    clashes = [one.evidence.split(" case")[0] for one in disputes(ada)]
    assert clashes == [f"Two imports differ on {differing}"] * bool(differing)


def test_rejecting_an_update_brings_back_the_other(clones):
    ada, bob = clones
    table(ada, {4: "fraud"})
    table(bob, {6: "fraud"})
    merge_both_ways(ada, bob)
    ada.reject(disputes(ada)[0].id)
    assert disputes(ada) == [] and scores(ada)["atlas"] == pytest.approx(accuracy("atlas", corrected={4: "fraud"}))


def test_a_dispute_confirms_no_guess_at_a_sealed_case(clones):
    ada, bob = clones
    ada.split(0.3, "to tune")
    pull(bob, ada)
    held = [n for n in range(CASES) if ada.show(case(n)).sealed]
    table(ada, {held[0]: "other"})
    table(bob, {held[1]: "other"})
    merge_both_ways(ada, bob)
    assert disputes(ada)[0].evidence.startswith(f"Two imports may differ on {len(held)} sealed cases.")


def test_a_later_split_opens_no_dispute(clones):
    ada, bob = clones
    results(ada, range(30), 1, replace=True)
    results(bob, range(CASES), 1, replace=True)
    merge_both_ways(ada, bob)
    ada.split(0.3, "to tune")
    assert disputes(ada) == []


def test_the_same_imports_and_nightly_jobs_are_no_dispute_even_with_a_holdout(clones):
    ada, bob = clones
    ada.split(0.3, "to tune")
    pull(bob, ada)
    for ws in clones:
        results(ws, range(CASES), 1, replace=True)
    for night in range(3):
        results(ada, range(CASES), night % 2, "nightly", replace=True)
        results(bob, range(CASES), 1, f"night-{night}")
    merge_both_ways(ada, bob)
    assert disputes(ada) == []
    results(bob, range(CASES), 1, "nightly", replace=True)
    assert disputes(bob) == []
