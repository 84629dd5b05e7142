import json
from pathlib import Path

import pytest

from triage.errors import TriageError

RIVER = "Which river runs through the old town of Basel, and in which sea does it end?"
METAL = "Name the metal that is liquid at room temperature and once filled thermometers."


@pytest.fixture
def ws(ws, table):
    rows = [
        ("river", RIVER, "", "Rhine", "holdout"),
        ("reworded", RIVER.replace("?", "!").upper(), "", "Rhine", "dev"),
        ("metal", METAL, "", "mercury", "dev"),
        ("pick", "Pick one.", "red|blue", "red", "dev"),
        ("shuffled", "Pick one.", "blue|red", "red", "dev"),
        ("other-choices", "Pick one.", "a wholly different|set of options", "set of options", "dev"),
        ("sum", "2+2", "", "4", "dev"),
        ("clash", "2+2", "", "5", "train"),
    ]
    ws.import_(cases=table("cases.csv", "case_id,input,choices,reference,role", rows))
    return ws


def training(ws, rows, **options):
    Path("train.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return {leak.cases[0]: leak.note for leak in ws.leaks("train.jsonl", **options).leaks if leak.kind == "training"}


def test_duplicates_take_input_and_choices_together_and_mark_conflicts(ws, cli):
    found = [(leak["kind"], leak["cases"], leak["conflicting"]) for leak in cli.json("leaks")["leaks"]]
    assert found == [
        ("duplicate", ["sum", "clash"], True),
        ("near", ["river", "reworded"], False),
        ("duplicate", ["pick", "shuffled"], False),
    ]
    assert "cannot prove independence" in cli("leaks").stdout


def test_linking_a_near_pair_makes_it_one_group(ws, cli):
    cli("link", "river", "reworded", "--reason", "the same question")
    assert list(ws.group_of("river")) == ["river", "reworded"]
    assert [leak.kind for leak in ws.leaks().leaks if "river" in leak.cases] == ["crossing"]


def test_the_queue_lists_them(ws):
    assert {"reworded", "shuffled"} <= {case.case_id for case in ws.cases("leaks")}


def test_an_input_is_found_inside_a_long_training_text(ws):
    page = "Welcome to our weekly quiz, which has questions on every subject. " * 20
    rows = [{"text": f"{page} Pick one. What is 2+2?"}, {"text": f"{page}\n{METAL.upper()}\n{page}"}]
    assert training(ws, rows) == {"metal": "word for word in train.jsonl, line 2"}


def test_a_training_file_is_searched_in_every_column_named_like_an_input(ws):
    rows = [{"instruction": "Say hello.", "input": "politely"}, {"instruction": METAL, "input": "", "output": RIVER}]
    assert training(ws, rows) == {"metal": "100% like train.jsonl, line 2"}
    assert training(ws, rows, column="Output").keys() == {"river", "reworded"}


def test_a_chat_is_searched_by_what_the_user_said(ws):
    turns = [("system", "You are a helpful tutor. " * 9), ("user", METAL), ("assistant", "Mercury.")]
    assert training(ws, [{"messages": [{"role": role, "content": text} for role, text in turns]}]).keys() == {"metal"}


def test_a_bare_list_of_texts_is_searched_from_its_first_line(ws):
    Path("train.txt").write_text(f"{METAL}\nsomething else\n")
    assert [leak.note for leak in ws.leaks("train.txt").leaks[3:]] == ["100% like train.txt, its first line"]


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ({"a": METAL, "b": "x"}, {}, "--column"),
        ({"input": "", "b": METAL}, {}, "no text in input"),
        ({"input": METAL}, {"column": "imput"}, "Did you mean input"),
        ({"input": METAL}, {"threshold": 80}, "out of range"),
    ],
)
def test_a_search_that_could_find_nothing_is_refused(ws, row, options, message):
    with pytest.raises(TriageError, match=message):
        training(ws, [row], **options)
