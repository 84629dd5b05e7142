"""A job that writes one file a night, with the accidents that befall such files. pandas gives the right answers."""

import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from tests.test_docs import blocks
from triage.answers import Answers
from triage.errors import InputError, NeedsConfirmationError, ReadingInDoubtError

LABELS = ["billing", "refund", "login", "shipping"]
SIZE = 60
SCORED_OR_JUDGED = pytest.mark.parametrize("judged", [False, True], ids=["outputs", "judged"])


def tickets(fixed=0):
    """The dataset, after the first few labels were fixed."""
    labels = [LABELS[(number + (number < fixed)) % 4] for number in range(SIZE)]
    ids = [f"{7 * number + 3:05}" for number in range(SIZE)]
    texts = [f"ticket number {number}\nsecond line" for number in range(SIZE)]
    return pd.DataFrame({"ticket_id": ids, "input": texts, "expected": labels, "channel": ["mail", "chat"] * 30})


def night(number, cases=None, judged=False, **columns):
    cases, random = tickets() if cases is None else cases, np.random.default_rng(number)
    outputs = cases.expected.where(random.random(len(cases)) < 0.8, "other")
    rows = cases.assign(output=outputs, latency_ms=random.integers(200, 900, len(cases)), error=None)
    if judged:
        rows = rows.assign(score=(outputs == cases.expected).astype(int), output=f"A reply of night {number}")
    return rows.assign(**{"git_sha": f"a{number}f3c9e", "prompt_version": f"v{number // 2}"} | columns)


def saved(rows, name):
    path = Path(name)
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".jsonl":
        rows.to_json(path, orient="records", lines=True)
    else:
        rows.to_csv(path, index=False)
    return path


def accuracy(rows, cases=None):
    if "score" in rows:
        return pytest.approx(rows.score.mean())
    return pytest.approx((rows.output == (rows if cases is None else cases).expected).mean())


def scores(ws):
    return {run.run: run.score for run in ws.rank().runs}


def case_ids(ws):
    return [case for (case,) in ws.sql("SELECT case_id FROM cases ORDER BY 1").rows]


def by_run(ws, column):
    return dict(ws.sql(f"SELECT DISTINCT run, {column} FROM results").rows)


@SCORED_OR_JUDGED
def test_a_fixed_reference_is_asked_about_and_taken_with_update(ws, cli, judged):
    first, second, third = night(1, judged=judged), night(2, tickets(9), judged), night(3, tickets(9), judged)
    ws.import_(saved(first, "n1.csv"))
    refusal = " ".join(cli("import", saved(second, "n2.csv"), "--yes", code=2).output.split())
    assert "9 cases (00003, 00010 and 7 more)" in refusal
    assert "Use --update if" in refusal
    assert list(cli.json("import", "n2.csv", "--update")["changes"]) == ["relabelled"]
    ws.import_(saved(third, "n3.jsonl"))
    earlier = accuracy(first[9:]) if judged else accuracy(first, tickets(9))
    assert scores(ws) == {"n1": earlier, "n2": accuracy(second), "n3": accuracy(third)}
    with pytest.raises(ReadingInDoubtError):  # the fix may have been taken back
        ws.import_(saved(night(4, judged=judged), "n4.csv"))


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(("choice", "right"), [(0, tickets(9)), (1, tickets())], ids=["update", "keep"])
def test_each_choice_of_reference_counts_for_all_runs(ws, together, choice, right):
    nights = {"n9": night(9), "n10": night(10, tickets(9))}
    for name, rows in nights.items():
        saved(rows, f"nights/{name}.csv")
        if name == "n9" and not together:
            ws.import_("nights")
    with pytest.raises(ReadingInDoubtError) as asked:
        ws.import_("nights")
    answers = Answers().with_options(asked.value.choices[choice].options)
    ws.import_("nights", answers=answers)
    assert scores(ws) == {name: accuracy(rows, right) for name, rows in nights.items()}
    assert [run.run for run in ws.runs()] == ["n9", "n10"]
    assert ws.import_("nights", answers=answers).repeat
    with pytest.raises(ReadingInDoubtError):  # the answer was about those files
        ws.import_(saved(night(11, tickets(20)), "n11.csv"))


@pytest.mark.parametrize("update", [False, True])
def test_a_correction_explains_both_the_old_reference_and_the_new(ws, update):
    nights = {"n1": night(1), "n2": night(2), "n3": night(3, tickets(1))}
    ws.import_(saved(nights["n1"], "n1.csv"))
    ws.correct("00003", tickets(1).expected[0], "checked")
    for name in ("n2", "n3"):
        ws.import_(saved(nights[name], f"{name}.csv"), update=update)
        assert scores(ws)[name] == accuracy(nights[name], tickets(1))
    assert ws.issues() == []


def test_an_update_that_changes_no_case_is_a_plain_import(ws):
    ws.import_(saved(night(1), "n1.csv"), update=True)
    ws.set_policy({"second-author": "yes"})
    for number in (2, 3, 4):
        rows = night(number, request=[f"r{number}-{row}" for row in range(SIZE)])
        report = ws.import_(saved(rows, f"n{number}.csv"), update=True)
        assert (report.changes, report.proposed) == ({}, False)
    assert all(ws.import_(f"n{number}.csv", update=True).repeat for number in (1, 2, 3, 4))
    assert by_run(ws, "prompt_version") == {"n1": "v0", "n2": "v1", "n3": "v1", "n4": "v2"}


def test_the_same_file_again_with_update_gives_its_fields(ws):
    ws.import_(saved(night(1), "n1.csv"))
    rows = night(2)
    rows.loc[0, "channel"] = "phone"
    ws.import_(saved(rows, "n2.csv"))
    assert ws.import_("n2.csv", update=True).changes["edited"].cases == ["00003"]
    renamed = night(3).replace({"channel": {"mail": "email", "chat": "web"}})
    assert ws.import_(saved(renamed, "n3.csv"), update=True).changes["edited"].count == SIZE
    assert ws.import_("n2.csv", update=True).repeat
    assert ws.show("00003").fields == {"channel": "email"}


@pytest.mark.parametrize("update", [False, True])
def test_a_half_finished_night_keeps_its_own_version(ws, update):
    ws.import_(saved(night(1), "n1.csv"))
    ws.import_(saved(night(2)[:10], "n2.csv"), update=update)
    assert by_run(ws, "prompt_version") == {"n1": "v0", "n2": "v1"}


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("dropped", [[], ["input"]])
def test_a_retried_row_is_refused_or_a_repeat(ws, is_first, dropped):
    rows = night(2).drop(columns=dropped)
    if not is_first:
        ws.import_(saved(night(1), "n1.csv"))
    retried = pd.concat([rows, rows[5:6].assign(output="other")])
    with pytest.raises(InputError, match="case 00038 twice"):
        ws.import_(saved(retried, "n2.csv"))
    ws.import_("n2.csv", mapping={"repeat": "order"})
    assert case_ids(ws) == list(rows.ticket_id)
    expected = (retried.output == retried.expected).groupby(retried.ticket_id).mean().mean()
    assert scores(ws)["n2"] == pytest.approx(expected)


def test_a_row_without_its_id_is_refused(ws):
    rows = night(1)
    rows.loc[3, "ticket_id"] = None
    with pytest.raises(InputError, match="id is empty"):
        ws.import_(saved(rows, "n1.csv"))


def test_the_id_column_stays_the_id_beside_a_new_one(ws):
    ws.import_(saved(night(1), "n1.csv"))
    report = ws.import_(saved(night(2, order_id=range(500, 500 + SIZE)), "n2.csv"))
    assert report.columns["n2.csv"]["ticket_id"] == "case_id"


def test_an_id_that_several_cases_share_is_not_theirs(ws):
    rows = night(1).rename(columns={"ticket_id": "customer_id"})
    rows.loc[1, "customer_id"] = rows.customer_id[0]
    assert ws.import_(saved(rows, "n1.csv")).cases == SIZE


@pytest.mark.parametrize("kind", [int, float])
@pytest.mark.parametrize("way", ["later", "first", "together", "beside cases", "without text"])
def test_ids_that_lost_their_zeros_are_the_same_cases(ws, kind, way):
    whole, damaged = night(1, judged=True), night(2, judged=True).astype({"ticket_id": int}).astype({"ticket_id": kind})
    damaged = damaged[["ticket_id", "score"]] if way == "without text" else damaged
    files = [saved(whole, "n1.csv"), saved(damaged[::-1], "n2.csv")]
    if way == "together":
        ws.import_(*files)
    elif way == "beside cases":
        ws.import_(*files[::-1], cases=saved(tickets(), "tickets.csv"))
    else:
        for file in files[::-1] if way == "first" else files:
            ws.import_(file)
    paired = ws.sql("SELECT list(score ORDER BY run) FROM results GROUP BY case_id ORDER BY case_id::DOUBLE").rows
    assert [pair for (pair,) in paired] == [list(pair) for pair in zip(whole.score, damaged.score, strict=True)]


def test_the_same_numbers_for_other_inputs_are_other_cases(ws):
    ws.import_(saved(night(1), "n1.csv"))
    others = night(2).astype({"ticket_id": int})
    ws.import_(saved(others.assign(input="another " + others.input), "n2.csv"))
    assert len(case_ids(ws)) == 2 * SIZE


def test_known_inputs_under_new_ids_are_asked_about(ws):
    ws.import_(saved(night(1), "n1.csv"))
    with pytest.raises(NeedsConfirmationError, match=r"T-00003 is 00003.*--by-content"):
        ws.import_(saved(night(2, ticket_id="T-" + tickets().ticket_id), "n2.csv"))
    ws.import_("n2.csv", by_content=True)
    assert case_ids(ws) == list(tickets().ticket_id)


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("git_sha", ["1234567", "a1f3c9e", "1234e56", "0123456"]),
        ("prompt_version", ["1.1", "1.10", "2"]),
        ("code", ["1234e56", "0123456", "a1f3c9e", "1234567"]),
    ],
)
def test_a_name_made_of_digits_stays_as_written(ws, column, values, together):
    files = [saved(night(number, **{column: value}), f"n{number}.csv") for number, value in enumerate(values)]
    for some in [files] if together else [[file] for file in files]:
        ws.import_(*some)
    assert by_run(ws, column) == {f"n{number}": value for number, value in enumerate(values)}


@pytest.mark.parametrize("update", [False, True])
def test_what_a_spreadsheet_respells_changes_no_case(ws, update):
    cases = tickets().assign(expected=["True", "False"] * 30, urgent=[True, False, False] * 20)
    first, second = night(1, cases, judged=True), night(2, cases, judged=True)
    ws.import_(saved(first, "n1.csv"))
    respelled = {"input": second.input.str.replace("\n", "\r\n") + " ", "ticket_id": second.ticket_id.astype(int)}
    respelled |= {name: second[name].astype(str).str.upper() for name in ("expected", "urgent")}
    second.assign(**respelled).iloc[::-1, ::-1].to_csv("n2.csv", sep=";", encoding="utf-8-sig", index=False)
    assert ws.import_("n2.csv", update=update).changes == {}
    assert scores(ws) == {"n1": accuracy(first), "n2": accuracy(second)}
    assert ws.show("00003").fields == {"channel": "mail", "urgent": "True"}


def test_a_table_of_cases_may_change_spaces_but_not_line_endings(ws):
    ws.import_(saved(night(1), "n1.csv"))
    edited = tickets().assign(input=tickets().input.str.replace("\n", "\r\n"))
    edited.loc[0, "input"] += " "
    changes = ws.import_(cases=saved(edited, "tickets.csv"), update=True).changes
    assert {kind: found.cases for kind, found in changes.items()} == {"reworded": ["00003"]}


def test_numbered_classes_that_pandas_wrote_as_floats_are_the_same_classes(ws):
    random = np.random.default_rng(0)
    truth = random.integers(0, 3, SIZE)
    outputs = np.where(random.random(SIZE) < 0.7, truth, (truth + 1) % 3)
    rows = tickets().assign(expected=truth, output=outputs, score=(truth == outputs).astype(int))
    ws.import_(saved(rows, "n1.csv"))
    ws.import_(saved(rows.astype({"output": float}), "n2.csv"))
    ws.import_(saved(rows.astype({"output": float, "expected": float}), "n3.csv"))
    expected = f1_score(truth, outputs, average="macro")
    assert [run.score for run in ws.rank(metric="macro_f1").runs] == pytest.approx([expected] * 3)


@pytest.mark.parametrize("index", [False, True])
def test_a_job_that_appends_may_write_its_header_again(ws, index):
    rows = night(1).drop(columns="latency_ms")
    Path("n1.csv").write_text(rows[:20].to_csv(index=index) + rows[20:].to_csv(index=index), newline="")
    assert ws.import_("n1.csv").cases == SIZE
    assert scores(ws) == {"n1": accuracy(rows)}


def test_answers_hold_for_a_file_with_one_more_column(ws):
    checked = tickets(9).expected
    ws.import_(saved(night(1, verified=checked), "n1.csv"), mapping={"reference": "verified"})
    rows = night(2, verified=checked, cost_usd=0.01).drop(columns="latency_ms")
    assert ws.import_(saved(rows, "n2.csv"), update=True).changes == {}
    assert scores(ws)["n2"] == accuracy(rows, tickets(9))


def test_a_file_whose_id_and_input_were_renamed_is_asked_about(ws):
    ws.import_(saved(night(1), "n1.csv"))
    with pytest.raises(NeedsConfirmationError, match="--map case_id"):
        ws.import_(saved(night(2).rename(columns={"ticket_id": "ticket", "input": "body"}), "n2.csv"))
    ws.import_("n2.csv", mapping={"case_id": "ticket"})
    assert case_ids(ws) == list(tickets().ticket_id)


@SCORED_OR_JUDGED
def test_the_documented_job_gates_nights_while_the_dataset_changes(ws, cli, judged):
    (job,) = (block for block in blocks("docs/runs.md", "sh") if "$night" in block)
    datasets = [tickets()[:50], tickets(9)[:50], tickets(9), tickets(9)[10:]]

    def run_job(name, rows, cases):
        saved(cases, "tickets.csv")
        saved(rows, f"nights/{name}.csv")
        lines = job.replace("$night", name).replace("$baseline", "n0").splitlines()[1:]
        *steps, gate = (shlex.split(line, comments=True)[1:] for line in lines)
        for words in steps:
            cli(*words)
        return cli(*gate, code=None).exit_code

    outputs = night(0, tickets(9)).output
    for number, cases in enumerate(datasets):
        rows = night(number, cases, output=outputs)
        if judged:
            rows = rows.assign(score=(rows.output == rows.expected).astype(int), output="A reply")
        if number == 0:
            ws.import_(saved(rows, "nights/n0.csv"))
            continue
        assert run_job(f"n{number}", rows[:20], cases) == 1
        if judged and number == 1:  # the baseline is stale on the fixed labels, until it is run again
            assert run_job("n1", rows, cases) == 1
            ws.import_(saved(rows, "nights/n0.csv"), replace=True)
        assert run_job(f"n{number}", rows, cases) == 0
        assert scores(ws)[f"n{number}"] == accuracy(rows)
    broken = rows.assign(output="other", **({"score": 0} if judged else {}))
    assert run_job("n4", broken, cases) == 1


@SCORED_OR_JUDGED
def test_a_total_below_the_ticket_ids_is_no_case(ws, judged):
    rows = night(1, judged=judged)
    total = pd.DataFrame([{"ticket_id": "Total", **rows.sum(numeric_only=True)}])
    assert ws.import_(saved(pd.concat([rows, total]), "n1.csv")).cases == SIZE
    assert scores(ws) == {"n1": accuracy(rows)}
