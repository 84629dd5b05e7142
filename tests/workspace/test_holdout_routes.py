"""The ways in which a sealed case was once given away, or a holdout score raised."""

import json
import re
import shutil
from pathlib import Path

import pytest

import triage
from tests.workspace.lifecycle import jsonl
from triage import Workspace
from triage.errors import TriageError
from triage.model import Decision, Lens, View

pytestmark = pytest.mark.usefixtures("shared_cache")

CLASSES = ["cat", "dog", "fox"]
CASES = range(30)
HELD = range(0, 30, 2)


def label(n):
    return {0: "lynx", 2: "lynx", 4: "okapi"}.get(n, CLASSES[n % 3])


def text(n):
    return f'{"CANARY" if n in HELD else "plain"} question "{n}"\nabout an animal'


def output(run, n):
    wrong = {"a": n % 5 == 0, "b": n % 3 == 0}[run]
    return "okapi" if n == 6 else CLASSES[(n + 1) % 3] if wrong else label(n)


def case_rows(**changed):
    return [
        {"id": f"q{n}", "input": text(n), "label": label(n), "topic": "xy"[n % 4 // 2]}
        | {"role": "holdout" if n in HELD else "dev"}
        | changed.get(f"q{n}", {})
        for n in CASES
    ]


def result_rows(*runs):
    said = {(run, n): output(run, n) for run in runs for n in CASES}
    return [
        {"id": f"q{n}", "run": run, "output": answer, "score": int(answer == label(n)), "latency_ms": ord(run) + n}
        for (run, n), answer in said.items()
    ]


@pytest.fixture
def ws(ws):
    ws.import_(jsonl(result_rows("a", "b")), cases=jsonl(case_rows()))
    return ws


def board(ws, **scope):
    return {one.run: (pytest.approx(one.score), one.cases) for one in ws.rank(**{"lens": "holdout"} | scope).runs}


def boards(ws):
    return [board(ws, metric=metric) for metric in ("", "macro_f1", "precision:cat")]


def readable_text(ws):
    return repr(ws.sql("SELECT input FROM cases"))


@pytest.mark.parametrize("where", ["id=q6", "id!=q6", "id=q6,q8 topic=y", "q6", "latency_ms=103", "a.score=0"])
def test_a_class_metric_cannot_be_narrowed_to_single_cases(ws, where):
    ws.set_policy({"visible-fields": "topic"})
    with pytest.raises(TriageError, match="case by case"):
        ws.rank(lens="holdout", where=where, metric="recall:cat")
    assert ws.rank(lens="holdout", where="topic=y", metric="recall:cat").cases == 7


def test_costs_name_no_sealed_case(ws):
    ws.save_lens(Lens("costly", holdout=True, costs=("cat->*:3", "dog->*:2")), "why")
    ws.reveal("q12", "why")
    found = ws.compare("a", "b", lens="costly")
    assert found.gap and [one.case_id for one in found.contributions] == ["q12"]
    assert ws.queue(View("regressions", ("a", "b"), "costly")).ids() == ["q12"]
    against = ws.compare("a", "b", "costly", lens="holdout")
    assert len(against.contributions) > 1
    assert {one.case_id for one in against.against.contributions} == {"q12"}


@pytest.mark.parametrize("update", [False, True])
@pytest.mark.parametrize(("column", "right", "wrong"), [("label", "cat", "dog"), ("topic", "y", "x")])
def test_an_import_says_the_same_of_a_right_guess_and_a_wrong_one(ws, update, column, right, wrong):
    def report(guess):
        found = ws.import_(cases=jsonl([{"id": "q6", column: guess}]), update=update, dry_run=True)
        return found.notes, found.changes, found.effect

    assert report(right) == report(wrong)


@pytest.mark.parametrize("lens", [Lens("classes", "macro_f1"), Lens("costly", costs=("*->okapi:5",))])
def test_the_effect_of_an_update_confirms_no_sealed_label(ws, lens):
    ws.import_(jsonl([{"id": f"q{n}", "run": "c", "output": "okapi" if n == 1 else label(n)} for n in CASES]))
    ws.set_scorer("exact", "why")
    ws.save_lens(lens, "why", default=True)

    def report(guess):
        return ws.import_(cases=jsonl(case_rows(q4={"label": guess})), update=True, dry_run=True).effect

    assert report("okapi") == report("cat")
    assert report("cat").lens == "overall"


def test_a_dry_run_that_would_unseal_a_case_confirms_no_label(ws):
    def report(guess):
        found = ws.import_(cases=jsonl(case_rows(q8={"label": guess, "role": "dev"})), update=True, dry_run=True)
        return found.notes, found.changes, found.effect

    assert report("fox") == report("cat")


def test_only_content_and_concealment_apply_the_seal():
    package = Path(triage.__file__).parent
    found = {
        path.relative_to(package).as_posix()
        for path in package.rglob("*.py")
        if re.search(r"\bcontent(_then|_unread)?\.sealed\b|\bresults\.blank\b", path.read_text(encoding="utf-8"))
    }
    assert {name for name in found if not name.startswith("revisions/")} == {"scoring/concealment.py"}


def test_numbers_that_describe_a_case_are_sealed_with_it(tmp_path):
    ws = Workspace(tmp_path / "one-run")
    rows = [
        {"id": f"q{n}", "input": text(n), "correct": n % 2, "patient_age": 7040 + n, "latency_ms": 100 + n}
        | {"role": "holdout" if n in HELD else "dev"}
        for n in CASES
    ]
    ws.import_(jsonl(rows))
    assert "7042" not in repr([ws.show("q2"), ws.sql("FROM results"), ws.sql("FROM repeats"), ws.sql("FROM cases")])
    assert "7041" in repr(ws.show("q1")) and ws.show("q2").results[0].metrics == {"latency_ms": 102}
    assert ws.cases("holdout", where="patient_age>0") == []
    assert ws.queue(View("holdout", sort="-patient_age")).ids() == ws.queue(View("holdout")).ids()
    with pytest.raises(TriageError, match="sealed"):
        ws.rank(lens="holdout", where="patient_age>7050")


WRAPPERS = {
    "prefix": "Classify: {}".format,
    "both sides": lambda asked: f"Q: {asked.replace(chr(10), '  ')}\nA:",
    "chat": lambda asked: [{"role": "system", "content": "Be brief."}, {"role": "user", "content": f"Say: {asked}"}],
    "json": lambda asked: json.dumps({"task": "classify", "text": asked}),
    "examples first": lambda asked: f"{text(11)} fox\n{text(13)} dog\n{asked}",
}


@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=list(WRAPPERS))
@pytest.mark.parametrize("ids", ["ours", "theirs", "none"])
def test_results_with_a_wrapped_prompt_join_their_sealed_cases(ws, wrap, ids):
    named = {"ours": "q{}", "theirs": "row-{}"}.get(ids)
    rows = [{"prompt": wrap(text(n)), "output": "cat"} | ({"id": named.format(n)} if named else {}) for n in HELD]
    ws.import_(jsonl(rows), run="new")
    assert board(ws)["new"] == (sum(label(n) == "cat" for n in HELD) / 15, 15)
    assert "CANARY" not in readable_text(ws) and ws.holdout().cases == 15


@pytest.mark.parametrize("role", [{}, {"role": "dev"}, {"role": "train"}])
def test_a_new_case_that_holds_sealed_text_is_sealed(ws, role):
    rows = [{"id": "copy", "input": f"Please: {text(6)}"} | role, {"id": "other", "input": "an animal"}]
    ws.import_(cases=jsonl(rows))
    assert ws.show("copy").sealed and not ws.show("other").sealed


SECRETS = [
    "A baker in Lyon sells forty loaves each morning and gives the unsold ones to a shelter. How many remain by noon?",
    "Which treaty ended the long war between the northern provinces and the Spanish crown?",
    "我的信用卡昨天在机场被偷了请问应该怎样挂失并且申请补发",
    "Please book a flight from Tromsø to Valparaíso for me",
]
FLIGHTS = [f"Please book a flight from Town{n} to Port{n} for me" for n in range(12)]


@pytest.fixture
def worded(tmp_path):
    ws = Workspace(tmp_path / "worded", author="ada")
    inputs = enumerate([*SECRETS, *FLIGHTS])
    ws.import_(cases=jsonl([{"id": f"q{n}", "input": one, "role": "holdout" if n < 8 else "dev"} for n, one in inputs]))
    return ws


def test_an_excerpt_or_a_rewording_is_sealed_with_its_original(worded):
    copies = {
        "sells forty loaves each morning and gives the unsold ones": "q0",
        "You are a careful tutor. Think step by step about this fragment and reply with a short summary of it: "
        "baker in Lyon sells forty loaves each morning and gives": "q0",
        "A baker from Lyon sells 40 loaves every morning, and hands the unsold ones to a shelter. How many left?": "q0",
        "What treaty finished the long war between the Spanish crown and the northern provinces?": "q1",
        "信用卡昨天在机场被偷了应该怎样挂失": "q2",
    }
    others = ["Please book a flight from Tromsø to Lisbon for me", "Which treaty created the European Union?"]
    worded.import_(jsonl([{"prompt": one, "output": "x", "score": 1} for one in [*copies, *others]]), run="new")
    readable = "SELECT input FROM cases JOIN results USING (case_id) WHERE input IS NOT NULL"
    assert sorted(one for (one,) in worded.sql(readable).rows) == others
    assert (worded.holdout().cases, worded.holdout().groups) == (13, 8)
    worded.reveal(["q0", "q1"], "to read")
    assert {one for (one,) in worded.sql(readable).rows} == {*others, *(one for one in copies if copies[one] != "q2")}


@pytest.mark.parametrize("column", ["messages", "rendered"])
def test_sealed_text_is_found_in_a_case_that_has_no_input(worded, column):
    def row(case_id, asked):
        chat = [{"role": "user", "content": asked}, {"role": "assistant", "content": "Done."}]
        return {"id": case_id, "score": 1, column: chat if column == "messages" else asked}

    asked = {"same": SECRETS[2], "reworded": SECRETS[1].replace("ended", "closed"), "other": "Who won the long war?"}
    worded.import_(jsonl([row(*item) for item in asked.items()]), run="new")
    assert [worded.show(case_id).sealed for case_id in asked] == [True, True, False]


def test_an_update_cannot_reword_a_readable_case_into_a_sealed_one(worded):
    with pytest.raises(TriageError, match="anyone can read"):
        worded.import_(
            cases=jsonl([{"id": "q9", "input": SECRETS[1].replace("ended", "closed")}]), update=True, yes=True
        )


def test_an_update_cannot_move_sealed_text_into_a_readable_case(ws):
    with pytest.raises(TriageError, match="anyone can read"):
        ws.import_(cases=jsonl(case_rows(q1={"input": text(6)})), update=True, yes=True)


def test_an_input_that_is_not_the_sealed_one_gets_no_advice_that_would_show_it(ws):
    with pytest.raises(TriageError, match="without their input") as refusal:
        ws.import_(jsonl([{"id": "q6", "prompt": "a translation", "output": "cat"}]), run="new")
    assert "--" not in str(refusal.value).replace("--holdout", "")


@pytest.mark.parametrize("way", ["replace", "replace with passes", "remove", "undo", "relabel"])
def test_importing_again_after_reading_the_failures_moves_no_score(ws, way):
    first = ws.import_(jsonl(result_rows("b")), run="b", replace=True).id
    before = boards(ws)
    ws.reveal([f"q{n}" for n in HELD if n % 3 == 0], "b's failures")
    rows = result_rows("b")[::-1]
    if way == "relabel":
        ws.import_(cases=jsonl(case_rows(q12={"label": "dog"})), update=True, yes=True)
    elif way == "replace with passes":
        ws.import_(jsonl([{"id": "q12", "run": "b", "output": "cat", "score": 1}]), replace=True)
    else:
        if way == "remove":
            ws.change_runs("remove", ["b"])
        if way == "undo":
            ws.undo(first)
        ws.import_(jsonl(rows), replace=True)
    assert boards(ws) == before


@pytest.mark.parametrize("order", [["q0", "q2", "q4", "q6"], ["q6", "q4", "q2", "q0"]])
def test_redacting_moves_no_holdout_score(ws, order):
    before = boards(ws)
    for case in order:
        ws.redact(case, "asked", yes=True)
        assert boards(ws) == before
    assert "lynx" not in (ws.path / "decisions.jsonl").read_text()


def test_unscored_outputs_that_come_again_after_a_redaction_move_no_holdout_score(ws):
    def bring(said, **extra):
        rows = [{"id": f"q{n}", "run": "c", "output": output(said, n)} | extra for n in CASES]
        ws.import_(jsonl(rows), replace=True)

    bring("a")
    before = boards(ws)
    ws.redact("q4", "asked", yes=True)
    bring("a", latency_ms=5)
    assert boards(ws) == before
    bring("b")
    assert board(ws)["c"][1] == len(HELD) - 1  # other outputs do not inherit the score


def test_redacting_keeps_a_named_scorers_holdout_scores_and_not_a_correction(ws):
    ws.import_(jsonl([{"id": f"q{n}", "run": "c", "output": f"It is {output('a', n)}", "score": 0} for n in CASES]))
    ws.set_scorer("contains", "why")
    before = boards(ws)
    ws.reveal("q10", "why")
    ws.correct("q10", "fox", "why")
    ws.redact(["q8", "q10"], "asked", yes=True)
    assert before[0]["c"] == before[0]["a"] and boards(ws) == before


def test_a_comparison_says_that_the_holdout_was_picked_over(ws):
    ws.reveal(["q6", "q12"], "why")
    assert "picked" not in ws.compare("a", "b", lens="holdout").sentence
    ws.import_(jsonl([{"id": f"q{n}", "run": "late", "score": 1} for n in CASES]))
    for found in (ws.compare("late", "b", lens="holdout"), ws.check("b", "late", lens="holdout")):
        assert found.picked_out == 2 and "2 groups were picked out" in found.sentence


@pytest.mark.parametrize("ahead", [0, 3])
def test_a_merged_split_counts_a_group_that_a_teammate_read_as_exposed(tmp_path, ahead):
    ada = Workspace(tmp_path / "a" / ".triage", author="ada")
    ada.import_(jsonl([{"id": f"q{n}", "group": f"g{n // 2}", "label": "cat", "score": 1} for n in CASES]))
    shutil.copytree(ada.path, tmp_path / "b" / ".triage")
    bo = Workspace(tmp_path / "b" / ".triage", author="bo")
    for n in range(ahead):  # so that either entry comes first in the merged log
        ada.describe({"uses": str(n)})
    ada.split(0.5, "why")
    held = sorted(int(case.case_id[1:]) for case in ada.cases("holdout"))
    bo.describe({"limits": "none"})
    bo.decide([Decision("correct", f"q{held[0]}", "dog")], "read it")
    with (ada.path / "decisions.jsonl").open("ab") as log:
        log.writelines((bo.path / "decisions.jsonl").read_bytes().splitlines(keepends=True)[1:])
    status = ada.holdout()
    assert [(one.how, one.author, one.cases) for one in status.exposures] == [("merge", "bo", 2)]
    assert (status.cases, status.owed, ada.show(f"q{held[0]}").reference) == (len(held) - 2, 1, "dog")


def test_redacting_a_long_output_leaves_the_way_that_answers_are_read(tmp_path):
    ws = Workspace(tmp_path / "letters")
    rows = [
        {"id": f"q{n}", "input": text(n), "label": "ABC"[n % 3], "role": "holdout" if n in HELD else "dev"}
        | {"output": f"Case {n}. The answer is ({'ABC'[(n + (n % 5 == 0)) % 3]})", "score": int(n % 5 > 0)}
        for n in CASES
    ]
    ws.import_(jsonl(rows))
    ws.release("why")
    before = board(ws, metric="macro_f1"), board(ws, metric="macro_f1", lens="overall", revision="r1")
    ws.redact(["q1", "q2", "q10"], "asked", yes=True)
    assert (board(ws, metric="macro_f1"), board(ws, metric="macro_f1", lens="overall", revision="r1")) == before
