import random
from hashlib import sha256

import pytest

from triage.errors import TriageError

HEADER = "case_id,input,group,parents,role"


def drawn(name, n=1, d=5, salt="split-v1"):
    return int(sha256(f"{salt}:{name}".encode()).hexdigest(), 16) % d < n


IN = [f"task-{n}" for n in range(200) if drawn(f"task-{n}")]
OUT = [f"task-{n}" for n in range(200) if not drawn(f"task-{n}")]


def families(role=lambda: ""):
    return [(f"{n}/{k}", f"{n} {k}", f"task-{n}", "", role()) for n in range(200) for k in range(5)]


def held(ws, column="case_id"):
    return {value for (value,) in ws.sql(f"SELECT \"{column}\" FROM cases WHERE role = 'holdout' AND sealed").rows}


def crossing(ws):
    return [leak.cases for leak in ws.leaks().leaks if leak.kind == "crossing"]


@pytest.fixture
def load(ws, table):
    return lambda rows, **options: ws.import_(cases=table("cases.csv", HEADER, rows), **options)


@pytest.mark.parametrize("share", ["0.2", "2/10", "20%"])
def test_36_of_200_groups_are_held_out_whole(ws, load, cli, share):
    load(families())
    cli("split", "--holdout", share, "--reason", "why")
    assert held(ws, "group") == set(IN)
    assert (ws.holdout().groups, len(held(ws))) == (36, 180)


def test_the_fraction_is_taken_in_lowest_terms_with_the_salt(ws, load):
    load(families())
    ws.split(0.35, "why", salt="é")
    assert held(ws, "group") == {f"task-{n}" for n in range(200) if drawn(f"task-{n}", 7, 20, "é")}


@pytest.mark.parametrize("share", ["0", "1", "20", "-0.2", "nan", "1/0", "a fifth", "1e-999999999"])
def test_a_share_out_of_range_is_refused(ws, share):
    with pytest.raises(TriageError, match="above 0 and below 1"):
        ws.split(share, "why")


def test_components_match_a_plain_search(ws, load):
    """Parents are cases, groups and things outside the dataset, and some inputs repeat."""
    rng, rows, sets = random.Random(1), [], []
    for n in range(300):
        parents = [rng.choice([f"c{rng.randrange(300)}", f"g{rng.randrange(300)}", f"doc{rng.randrange(40)}"])
                   for _ in range(rng.choice([0, 0, 0, 0, 1, 2]))]  # fmt: skip
        rows.append((f"c{n}", f"text {rng.randrange(2000)}", f"g{rng.randrange(300)}", ";".join(parents), ""))
        keys = {*rows[-1][:3], *parents}
        sets = [one for one in sets if not one & keys] + [keys.union(*(one for one in sets if one & keys))]
    load(rows)
    ws.split(0.5, "why")
    groups = {row[2] for row in rows}
    expected = {key for one in sets if drawn(min(one & groups), 1, 2) for key in one if key[0] == "c"}
    assert held(ws) == expected
    assert 20 < len(expected) < 280


def test_a_row_wise_split_crosses_about_134_groups_and_split_leaves_none(ws, load):
    rng = random.Random(0)
    rows = families(lambda: "test" if rng.random() < 0.2 else "train")
    load(rows)
    mixed = sum(len({row[4] for row in rows[start : start + 5]}) == 2 for start in range(0, 1000, 5))
    assert len(crossing(ws)) == ws.holdout().crossing == mixed == pytest.approx(134.4, abs=15)
    assert "do not train on them" in ws.split(0.2, "why").summary
    assert crossing(ws) == []


def test_mmlu_has_31_duplicate_pairs_and_a_split_separates_none(mmlu):
    mmlu.split(0.5, "why")
    pairs = [leak for leak in mmlu.leaks().leaks if leak.kind == "duplicate"]
    assert [len(leak.cases) for leak in pairs] == [2] * 31
    assert {tuple(leak.roles) for leak in pairs} == {("holdout",), ("diagnostic",)}


def test_neither_new_cases_nor_a_later_split_release_one(ws, load):
    load(families())
    ws.split(0.2, "why")
    first = held(ws)
    assert not ws.split(0.2, "again").id
    smaller = next(name for n in range(99) if not drawn(name := f"a{n}"))
    load([("late", "new words", smaller, IN[0], ""), ("twin", IN[1].removeprefix("task-") + " 0", "", "", "")])
    assert held(ws) == first | {"late", "twin"}
    ws.split(0.1, "why", salt="other")
    assert held(ws) > first | {"late", "twin"}


def test_a_later_link_to_the_holdout_is_a_leak(ws, load):
    load([(IN[0], "a", "", "", ""), (OUT[0], "b", "", "", ""), (IN[1], "c", "", "", "")])
    ws.split(0.2, "why")
    load([("bridge", "d", "", f"{IN[0]};{OUT[0]}", ""), ("taught", "e", "", IN[1], "train")])
    assert sorted(map(set, crossing(ws)), key=len) == [{IN[1], "taught"}, {IN[0], OUT[0], "bridge"}]
    assert "bridge" in held(ws)


def test_reviewed_groups_cannot_become_unseen_even_after_undo(ws, load):
    load([(f"{name}/{k}", f"{name} {k}", name, "", "") for name in IN[:3] for k in range(2)])
    ws.quarantine(f"{IN[0]}/0", "read it")
    ws.undo()
    assert "1 group stayed out because someone has read them" in ws.split(0.2, "why").summary
    load([(f"{IN[0]}/1", f"{IN[0]} 1", IN[0], "", "holdout")], update=True, yes=True)
    assert held(ws, "group") == set(IN[1:3])


def test_a_split_says_what_it_left(ws, load):
    load([("a", "a", IN[0], "", "train"), ("b", "b", IN[0], "", ""), ("c", "c", IN[1], "", "")])
    summary = ws.split(0.2, "why").summary
    assert held(ws) == {"c"}
    assert "1 group stayed out because they have a training case" in summary
    assert "1 group still split" in summary


def sentence(seed, words=25):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(words))


@pytest.mark.parametrize("retype", [str.upper, "{}?!".format, "Hi, {}".format, lambda text: text[:40] + text[41:]])
def test_a_retyped_copy_stays_on_the_side_of_its_first(ws, load, retype):
    firsts = [(f"a{n}", sentence(n), "", "", "") for n in range(60)]
    load([*firsts, *((f"b{n}", retype(sentence(n)), "", "", "") for n in range(60))])
    ws.split(0.2, "why")
    assert held(ws) == {f"{side}{n}" for n in range(60) if drawn(f"a{n}") for side in "ab"}


def test_the_copy_of_a_case_that_was_read_stays_out(ws, load, cli):
    load([(IN[0], sentence(0), "", "", ""), (IN[1], sentence(0).upper(), "", "", ""), (IN[2], sentence(1), "", "", "")])
    cli("confirm", IN[1])
    ws.split(0.2, "why")
    assert held(ws) == {IN[2]}


@pytest.mark.parametrize("ending", [str, lambda n: sentence(n + 1, words=1)], ids=["other numbers", "a template"])
def test_questions_in_one_frame_are_drawn_one_by_one(ws, load, ending):
    load([(f"task-{n}", f"{sentence(0, words=80)} {ending(n)}", "", "", "") for n in range(200)])
    ws.split(0.2, "why")
    assert held(ws) == set(IN)
