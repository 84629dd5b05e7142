from collections import Counter
from hashlib import sha256

import pytest

from triage.errors import TriageError

pytestmark = pytest.mark.usefixtures("shared_cache")

HEADER = "case_id,input,group,parents,risk"


def text(seed):
    return sha256(str(seed).encode()).hexdigest()


def fresh(risk, number):
    return [(f"{risk}-{n}", text((risk, n)), "", "", risk) for n in range(number)]


@pytest.fixture
def ws(ws, table):
    """Twelve held-out cases, of which three high-risk ones and one low-risk one are exposed."""
    rows = [(f"h{n}", text(n), f"g{n}", "", "high" if n < 3 else "low", "holdout") for n in range(12)]
    rows += [("seen", text("seen"), "old", "doc-1", "low", ""), ("taught", text("taught"), "", "", "low", "train")]
    results = table("results.csv", "case_id,run,score", [(row[0], "atlas", n % 2) for n, row in enumerate(rows)])
    ws.import_(results, cases=table("cases.csv", HEADER + ",role", rows))
    ws.reveal(["h0", "h1", "h3"], "why")
    ws.promote("h2", "why")
    return ws


@pytest.fixture
def offer(ws, table):
    return lambda rows, **options: ws.replenish(table("new.csv", HEADER, rows), **options)


def mix(done):
    return Counter(case.partition("-")[0] for case in done.cases)


def test_it_fills_the_debt_in_the_mix_that_was_lost_and_seals_it(ws, offer):
    score = ws.rank(lens="holdout").runs[0].score
    done = offer(fresh("mid", 9) + fresh("low", 30) + fresh("high", 5))
    assert (mix(done), done.spare, done.owed) == ({"high": 3, "low": 1}, 40, 0)
    assert all(ws.show(case).sealed for case in done.cases)
    assert ws.sql("SELECT count(*) FROM cases").rows == [(18,)]
    atlas = ws.rank(lens="holdout").runs[0]
    assert (atlas.score, atlas.missing, ws.holdout().groups) == (score, 4, 12)
    with pytest.raises(TriageError, match="No exposed holdout group"):
        offer(fresh("other", 1))


def test_a_second_batch_makes_up_what_the_first_lacked(offer):
    assert offer(fresh("low", 1)).owed == 3
    assert mix(offer(fresh("low", 9) + fresh("high", 9))) == {"high": 3}


def test_groups_beyond_the_debt_follow_the_holdouts_mix(offer):
    assert mix(offer(fresh("mid", 20) + fresh("high", 20) + fresh("low", 20), groups=16)) == {"high": 6, "low": 10}


def test_it_turns_away_what_is_not_independent_and_says_why(offer):
    done = offer(
        [
            ("h7", text("a"), "", "", "high"),
            ("copy", text(0), "", "", "high"),
            ("near", text("taught") + "?", "", "", "high"),
            ("near-sealed", text(9) + "!", "pair", "", "high"),
            ("its-sibling", text("b"), "pair", "", "high"),
            ("grouped", text("c"), "g5", "", "high"),
            ("child", text("d"), "", "h1", "high"),
            ("cousin", text("e"), "", "doc-1", "high"),
            ("blank", "", "", "", "high"),
            ("good", text("f"), "", "doc-2", "high"),
        ]
    )
    assert {tuple(one.cases): one.why.partition(" (")[0] for one in done.turned_away} == {
        ("h7",): "its id is taken by h7",
        ("copy",): "the same input as h0",
        ("near",): "nearly the same as taught",
        ("near-sealed", "its-sibling"): "nearly the same as h9",
        ("grouped",): "linked by group or parents to h5",
        ("child",): "linked by group or parents to h1",
        ("cousin",): "linked by group or parents to seen",
        ("blank",): "blank has no input to check",
    }
    assert (done.cases, done.owed) == (["good"], 3)


def test_a_crowd_of_alike_candidates_gives_one_group(offer):
    done = offer([(f"n{n}", f"{text('crowd')} {n}", "", "", "high") for n in range(30)])
    assert (done.cases, len(done.turned_away)) == (["n0"], 29)


def test_a_dry_run_and_an_undo_leave_the_debt(ws, offer):
    assert offer(fresh("high", 9), dry_run=True).groups == ws.holdout().owed == 4
    ws.undo(offer(fresh("high", 9)).id)
    assert (ws.holdout().owed, ws.holdout().groups) == (4, 8)


def test_candidates_need_an_input(ws, table):
    with pytest.raises(TriageError, match="input"):
        ws.replenish(table("new.csv", "case_id,risk", [("a", "high")]))
