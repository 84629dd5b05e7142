"""What an import takes each column to be, and what it checks."""

import hashlib
import os
import random
from collections import Counter
from pathlib import Path

import pytest

from triage import limits
from triage.errors import InputError, TriageError
from triage.formats.ids import content_id
from triage.formats.stage import stage
from triage.model import Metric, Source
from triage.store.engine import connect, literal

BOTH = {("GPT-4.1", "a"): 1, ("GPT-4.1", "b"): 0, ("small", "a"): 0, ("small", "b"): 1}


@pytest.mark.parametrize(
    "text",
    [
        "id,model,score\na,GPT-4.1,1\nb,GPT-4.1,0\na,small,0\nb,small,1\n",
        "id,difficulty,GPT-4.1,small,mean\na,3,1,0,0.5\nb,1,0,1,0.5\n",
        "id,GPT-4.1_score,GPT-4.1_output,small_score,small_output\na,1,x,0,y\nb,0,x,1,y\n",
        "id,correct GPT-4.1,correct small\na,True,False\nb,False,True\n",
    ],
)
def test_long_and_wide_tables(desk, text):
    got = desk.csv(text)
    assert got.scores == BOTH
    assert "mean" not in got.fields


@pytest.mark.parametrize(
    "shape",
    [
        lambda big, small: {"GPT-4.1": {"score": big}, "small": {"score": small}},
        lambda big, small: {"GPT-4.1": {"f1": big}, "small": {"f1": small}},
        lambda big, small: {"models": {"GPT-4.1": {"passed": big}, "small": {"passed": small}}},
        lambda big, small: {"scores": {"GPT-4.1": big, "small": small}, "outputs": {"GPT-4.1": "x", "small": "y"}},
    ],
)
def test_an_object_for_each_run(desk, shape):
    assert desk.stage(desk.lines("r.jsonl", {"id": "a"} | shape(1, 0), {"id": "b"} | shape(0, 1))).scores == BOTH


@pytest.mark.parametrize("names", [("GPT-4.1.csv", "small.jsonl"), ("GPT-4.1/results.csv", "small/results.csv")])
def test_a_folder_with_a_file_for_each_run(desk, names):
    desk.table(f"out/{names[0]}", "id,score", [["a", 1], ["b", 0]])
    desk.table(f"out/{names[1]}", "id,is_correct", [["b", True], ["a", False]])
    desk.file("out/cases.csv", "id,topic\nb,x\na,y\n")
    desk.file("out/notes.csv", "id,remark\na,hm\n")
    got = desk.stage(desk.folder / "out")
    assert got.scores == BOTH
    assert got.of_cases("field:topic") == ["x", "y"]
    assert any("notes.csv" in note for note in got.staged.notes)


def test_wide_outputs_and_gaps(desk):
    got = desk.csv("id,label,topic,big,small\na,cat,x,cat,dog\nb,dog,y,dog,\n")
    assert (got.of_results("output"), got.fields, got.staged.metrics) == (["cat", "dog", "dog", ""], ["topic"], [])
    assert desk.csv("id,big,small\na,,1\nb,0,\nc,,\n").scores == {("big", "b"): 0, ("small", "a"): 1}


def test_binary_columns_beside_a_binary_label_need_a_word(desk):
    text = "id,label,big,small\na,1,1,0\nb,0,0,0\n"
    with pytest.raises(InputError, match=r"--map score=big,small if .* --map output=big,small"):
        desk.csv(text)
    assert desk.csv(text, mapping={"output": "big,small"}).of_results("output") == ["1", "0", "0", "0"]


@pytest.mark.parametrize(
    "columns", ["bleu_score,rouge_score", "f1,coverage", "judge_score,human_score", "pass@1,pass@5"]
)
def test_metrics_of_one_run_are_not_runs(desk, columns):
    staged = desk.csv(f"id,{columns}\na,0.1,0.2\nb,0.3,0.4\n").staged
    assert (staged.runs, [metric.name for metric in staged.metrics]) == (["results"], columns.split(","))


def test_other_columns_by_whether_runs_agree(desk):
    got = desk.csv(
        "id,model,latency_ms,toxicity,novelty,size,is_correct,topic,year,remark,split\n"
        "a,m,12,0,0.5,7,1,x,2020,,test\na,n,15,0,0.6,9,0,x,2020,slow,test\n"
    )
    assert got.fields == ["topic", "year", "split"]
    assert got.staged.metrics == [
        Metric("is_correct", low=0, high=1),
        Metric("toxicity", lower_is_better=True),
        Metric("novelty", direction_unknown=True),
        Metric("size", "measure", direction_unknown=True),
        Metric("latency_ms", "measure", lower_is_better=True, low=0),
    ]
    assert got.of_results("detail:remark") == [None, "slow"]
    assert "remark" in got.staged.per_result
    assert "role" not in got.cases[0]


def test_with_one_run_only_text_about_the_case_is_a_field(desk):
    got = desk.csv("id,score,topic,year,explanation,check,urgent\na,1,x,2020,fine,pass,yes\nb,0,y,2021,poor,fail,no\n")
    assert got.fields == ["topic", "urgent"]
    assert got.of_results("metric:year") == [2020, 2021]


@pytest.mark.parametrize(("place", "slip"), [(1, "low"), (-1, "low"), (0, "")])
def test_a_field_survives_a_cell_on_which_runs_disagree(desk, place, slip):
    rows = [[f"q{index}", model, 1, "high"] for index in range(700) for model in "mn"]
    rows[place][-1] = slip
    got = desk.stage(desk.table("r.csv", "id,model,score,risk", rows))
    assert {case["field:risk"] for case in got.cases} == {"high"}
    assert "disagree about the risk of 1 case" in " ".join(got.staged.notes)


def test_a_late_disagreement_keeps_a_column_with_the_results(desk):
    rows = [[f"q{index}", model, 1, "same"] for index in range(700) for model in "mn"]
    for row in rows[1201::2]:
        row[-1] = "other"
    path = desk.table("r.csv", "id,model,score,tag", rows)
    got = desk.stage(path)
    assert (got.fields, got.staged.per_result, got.results[-1]["detail:tag"]) == ([], ["tag"], "other")
    with pytest.raises(InputError, match="line 1203: Case q600 has a different tag"):
        desk.stage(path, mapping={"field": "tag"})


def test_metadata_becomes_fields(desk):
    records = [
        {"id": "a", "score": 1, "metadata": {"Topic": "x", "a/b": "y"}, "usage": {"tokens": 5}},
        {"id": "b", "score": 0, "metadata": {"lang": "de"}, "usage": None},
    ]
    got = desk.stage(desk.lines("r.jsonl", *records))
    assert [[case[f"field:{name}"] for name in ("topic", "a/b", "lang")] for case in got.cases] == [
        ["x", "y", None],
        [None, None, "de"],
    ]
    assert got.of_results("metric:usage_tokens") == [5, None]


def test_mapping(desk):
    text = "Key,who,mark,split,subject,x,y\na,m,1,Held-out,s,1,2\nb,m,0,DEV,s,3,4\n"
    mapping = {"case_id": "key", "run": "Who", "score": "mark", "role": "split", "group": "subject", "ignore": "x, y"}
    got = desk.csv(text, mapping=mapping)
    assert (got.of_cases("role"), got.of_cases("group"), got.fields) == (
        ["holdout", "diagnostic"],
        ["s", "s"],
        ["subject"],
    )
    assert got.staged.metrics == [Metric("mark")]
    assert got.staged.columns["results.csv"] == {
        **{"Key": "case_id", "who": "run", "mark": "score", "split": "role", "subject": "group"},
        **{"x": "ignored", "y": "ignored"},
    }
    with pytest.raises(TriageError, match="Did you mean subject"):
        desk.csv(text, mapping=mapping | {"group": "subjet"})


@pytest.mark.parametrize(
    ("values", "separator", "decimal", "expected"),
    [
        (["0,5", "1,234", "1.234,5"], ";", None, [0.5, 1.234, 1234.5]),
        (["0.5", "1.234"], ";", None, [0.5, 1.234]),
        (["1,234.5", "$2", "7%", "(3)", "−1e-3"], "\t", None, [1234.5, 2, 0.07, -3, -0.001]),
        (["1,234", "5"], "\t", ".", [1234, 5]),
        (["1,234", "5"], "\t", ",", [1.234, 5]),
        (["1,234", "5"], "\t", None, "--decimal"),
        (["1.234", "5"], ";", None, "--decimal"),
        (["0,5", "0.5"], ";", None, "line 3: The value of score has the other decimal mark"),
        ([f"0,{digit}" for digit in range(10)], ";", None, [digit / 10 for digit in range(10)]),
    ],
)
def test_numbers_as_people_write_them(desk, values, separator, decimal, expected):
    text = f"id{separator}score\n" + "".join(f"q{index}{separator}{value}\n" for index, value in enumerate(values))
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            desk.csv(text, decimal=decimal)
    else:
        assert desk.csv(text, decimal=decimal).of_results("metric:score") == expected


def test_a_stored_number_ignores_the_decimal_option(desk):
    path = desk.table("r.xlsx", "id,score", [["a", 1.234], ["b", "0,5"]])
    assert desk.stage(path, decimal=",").of_results("metric:score") == [1.234, 0.5]


def test_lists(desk):
    awkward = ["it's", 'say "hi"', "both ' and \"", "a\nb", "back\\slash\\", "a, [b]", "\x07"]
    rows = [
        ["a", '["x", "y"]', repr(awkward), "b; c"],
        ["b", "[1, 2]", "['x' 'y']", '["c"]'],
        ["c", "[x", '{"text": ["x", "y"], "label": ["A", "B"]}', "a|b"],
        ["d", "", "[1, 2.5]", ""],
    ]
    got = desk.stage(cases=desk.table("c.csv", "id,reference,choices,parents", rows))
    assert got.of_cases("reference") == [["x", "y"], ["[1, 2]"], ["[x"], None]
    assert got.of_cases("choices") == [awkward, ["x", "y"], ["x", "y"], ["1", "2.5"]]
    assert got.of_cases("parents") == [["b", "c"], ["c"], ["a", "b"], None]
    assert (got.staged.results, got.staged.runs) == (None, [])


def test_ids_from_content(desk):
    got = desk.csv("model,question,choices,score\nm,q,x|y,1\nm,q,x|y,0\nn,q,y|x,1\n")
    first = content_id("q", ["x", "y"])
    assert got.scores == {("m", first): 1, ("m", f"{first}-2"): 0, ("n", first): 1}


@pytest.mark.parametrize(
    "orders", ["abc abc abc", "abc abc acb", "cba abc abc", "abc ab abcd", "abc abd abc", "abc abc"]
)
@pytest.mark.parametrize("together", [True, False])
def test_results_find_their_cases_whether_or_not_they_follow_the_list(desk, monkeypatch, orders, together):
    monkeypatch.setattr("triage.formats.staging.cases._MANY_CASES", 1)
    runs = [[[case, f"m{run}", f"{run}{case}!"] for case in order] for run, order in enumerate(orders.split())]
    rows = [row for run in runs for row in run]
    files = [desk.table(f"r{n}.csv", "id,model,output", some) for n, some in enumerate([rows] if together else runs)]
    got = desk.stage(*files, cases=desk.file("c.csv", "id,input\na,one\nb,two\nc,three\n"))
    assert [[result["case_id"], result["run"], result["output"]] for result in got.results] == rows


def test_results_without_ids_take_those_of_the_cases(desk):
    got = desk.csv("question,score\ntwo,1\none,0\n", cases=desk.file("c.csv", "id,question\na,one\nb,two\n"))
    assert (got.scores, got.staged.ids) == ({("results", "b"): 1, ("results", "a"): 0}, "given")


@pytest.mark.parametrize(
    ("ids", "kind"), [("1 0 2", "position"), ("1 2 3", "position"), ("1 2 4", "given"), ("01 2", "given")]
)
def test_positional_ids_are_recognised(desk, ids, kind):
    assert desk.csv("id,score\n" + "".join(f"{case},1\n" for case in ids.split())).staged.ids == kind


def test_bare_predictions_are_numbered(desk):
    got = desk.csv("y_true,y_pred\n1,1\n0,1\n")
    assert (got.of_cases("case_id"), got.staged.ids) == (["1", "2"], "position")


def test_each_result_is_bound_to_its_version(desk):
    cases = desk.file("c.csv", "id,input,label,topic\nb,two,B,y\na,one,A,x\n")
    got = desk.csv("id,model,label,score\na,m,C,1\nb,m,B,1\na,n,A,0\nb,n,,1\nc,n,D,1\na,o,C,1\n", cases=cases)
    assert [(case["row"], case["case_id"], case["input"], case["reference"]) for case in got.cases] == [
        (0, "b", "two", ["B"]),
        (1, "a", "one", ["A"]),
        (2, "c", None, ["D"]),
        (3, "a", "one", ["C"]),
    ]
    assert (got.of_results("row"), got.staged.case_count) == ([3, 0, 1, 0, 2, 3], 3)
    assert any("1 case with results that c.csv lacks" in note for note in got.staged.notes)


def test_an_answer_is_the_output_where_it_cannot_be_the_reference(desk):
    cases = desk.file("c.csv", "id,label\na,x\n")
    assert desk.csv("id,model,answer,score\na,m,x,1\na,n,x,0\n").of_cases("reference") == [["x"]]
    assert desk.csv("id,model,answer,score\na,m,x,1\na,n,y,0\n").of_results("output") == ["x", "y"]
    assert desk.csv("id,answer\na,x\n", cases=cases).of_results("output") == ["x"]
    assert desk.csv("id,gold,answer\na,x,y\n").of_results("output") == ["y"]


def test_errors_and_absent_outputs(desk):
    records = [{"id": "a", "output": None, "error": "timeout"}, {"id": "b", "output": "", "error": False}]
    got = desk.stage(desk.lines("r.jsonl", *records))
    assert (got.of_results("output"), got.of_results("error")) == ([None, ""], ["timeout", None])


@pytest.mark.parametrize(
    ("text", "cases", "message"),
    [
        ("id,score\na,1\n", "id,input\nb,secret\n", "Neither a nor any other case id is in c.csv"),
        ("id,score\na,1\n", "id,input\na,secret\na,secret\n", "c.csv, line 3: Case a is also at line 2"),
        ("id,input,score\na,x,1\n", "id,input\na,secret\n", "different input at line 2 of c.csv"),
        ("id,label,score\na,secret,1\na,x,1\n", None, "has case a twice"),
        ("id,epoch,score\na,1,1\na,1,1\n", None, "has case a twice"),
        ("id,score\na,1\n ,0\n", None, "line 3: The case id is empty"),
        ("id,model,score\na,,1\n", None, "line 2: The run has no name"),
        ("id,role,score\na,secret,1\n", None, "line 2: The role is not"),
        ("id,choices,score\na,secret,1\n", None, "line 2: The choices are not a list"),
        ("id,model,role,score\na,m,train,1\na,n,holdout,1\n", None, "Case a has a different role"),
        ("id,input\na,secret\n", None, "--cases"),
        ("secret,word\nsecret,text\n", None, "No column has a usual name"),
        ("model,score\nm,1\n", None, "neither case ids nor inputs"),
        ("id,score\n", None, "no rows"),
    ],
)
def test_refusals(desk, text, cases, message):
    with pytest.raises(InputError, match=message) as refusal:
        desk.csv(text, cases=cases and desk.file("c.csv", cases))
    assert "secret" not in str(refusal.value)


def test_naming_the_run(desk):
    assert desk.csv("id,model,score\na,m,1\n", run="it's").staged.runs == ["it's"]
    with pytest.raises(InputError, match="--run names one run"):
        desk.csv("id,model,score\na,m,1\na,n,1\n", run="x")
    got = desk.csv("id,model,score\na,é,1\nb,e\u0301,1\na,É,1\n").staged
    assert (got.runs, got.notes) == (["é", "É"], ["Kept é and É as two runs. If they are one, spell them alike."])


@pytest.mark.parametrize("limit", ["RUNS", "CELLS"])
def test_limits(desk, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(TriageError, match=r"over (2 runs|the limit of 2)"):
        desk.csv("id,model,score\na,m,1\na,n,1\na,o,1\n")


def test_shuffled_sparse_results_match_a_plain_reading(desk):
    chance = random.Random(1)
    rows = [
        [f"q{case}", f"m{run}", chance.random()] for case in range(900) for run in range(7) if chance.random() < 0.8
    ]
    chance.shuffle(rows)
    path = desk.table("r.csv", "id,model,score", rows)
    got = desk.stage(path)
    assert [[result["case_id"], result["run"], result["metric:score"]] for result in got.results] == rows
    assert got.of_cases("case_id") == list(dict.fromkeys(row[0] for row in rows))
    assert got.staged.sources == [Source("r.csv", hashlib.sha256(path.read_bytes()).hexdigest())]


def test_shuffled_files_with_repeats_and_versions_match_a_plain_reading(desk):
    chance = random.Random(2)
    rows = [
        [chance.choice(["q{}", " q{} "]).format(case), f"m{run}", str(repeat), chance.choice("AAAB"), f"{case}%"]
        for case in range(60)
        for run in range(3)
        for repeat in range(chance.randrange(3))
    ]
    chance.shuffle(rows)
    header = "id,model,epoch,label,score"
    got = desk.stage(desk.table("a.csv", header, rows[:70]), desk.table("b.jsonl", header, rows[70:]))
    labels = got.of_cases("reference")
    found = [[r["case_id"], r["run"], r["repeat"], *labels[r["row"]], r["metric:score"]] for r in got.results]
    assert found == [[row[0].strip(), *row[1:4], int(row[4][:-1]) / 100] for row in rows]
    assert len(got.cases) == len({(row[0].strip(), row[3]) for row in rows})


def test_a_column_can_name_the_run_and_be_kept_too(desk):
    got = desk.csv("id,model,score\na,m,1\nb,n,0\n", mapping={"run": "model", "field": "model"})
    assert (got.of_results("run"), got.of_cases("field:model")) == (["m", "n"], ["m", "n"])


def test_json_keys_are_only_names(desk):
    first = {"id": "a", "score": 1, 'it\'s "x".y': "p", "Topic": "t", "$[0]": "u"}
    got = desk.stage(desk.lines("r.jsonl", first, {"ID": "b", "Score": 0, "topic": "v"}))
    assert [list(case.values())[1:] for case in got.cases] == [["a", "p", "t", "u"], ["b", None, "v", None]]


def test_the_bytes_do_not_depend_on_threads(desk):
    path = desk.folder / "r.csv"
    rows = "SELECT md5((i // 2)::VARCHAR) AS id, i % 2 AS model, i % 3 AS score, i AS output FROM range(300000) t(i)"
    desk.connection.execute(f"COPY ({rows}) TO {literal(str(path))}")
    files = set()
    for threads in (1, 4):
        with connect(desk.scratch) as connection:
            connection.execute(f"SET threads = {threads}")
            staged = stage(connection, [path], None, desk.scratch)
        files.add(hashlib.sha256(staged.cases.read_bytes() + staged.results.read_bytes()).hexdigest())
    assert len(files) == 1


@pytest.mark.parametrize("runs", [3, 25])
@pytest.mark.parametrize("padding", ["", " "])  # ids with spaces around them are grouped, not looked up
def test_results_in_any_order_find_their_listed_cases(desk, runs, padding):
    cases = desk.table("cases.csv", "id,input,reference,topic", [[f"q{n}", f"{n}?", n, f" t{n} "] for n in range(9)])
    rows = [[f"q{n}{padding}", f"m{run}", n * run % 2, f"m{run} on q{n}"] for run in range(runs) for n in range(1, 9)]
    rows.sort(key=lambda row: hashlib.sha256(row[3].encode()).digest())
    got = desk.stage(desk.table("r.csv", "id,model,score,output", rows), cases=cases)
    assert [list(case.values()) for case in got.cases] == [[n, f"q{n}", f"{n}?", [str(n)], f"t{n}"] for n in range(9)]
    assert [f"{one['run']} on {one['case_id']}" for one in got.results] == [row[3] for row in rows]


def test_long_outputs_get_small_row_groups(desk):
    path = desk.table("r.csv", "id,output", [[f"q{index}", "x" * 50_000] for index in range(400)])
    results = stage(desk.connection, [path], None, desk.scratch).results
    query = "SELECT max(row_group_num_rows) FROM parquet_metadata(?)"
    assert desk.connection.execute(query, [str(results)]).fetchone()[0] * 50_000 < 10_000_000


@pytest.fixture
def real():
    if "TRIAGE_REAL_DATA" not in os.environ:
        pytest.skip("TRIAGE_REAL_DATA is not set")
    return Path(os.environ["TRIAGE_REAL_DATA"])


def totals(got):
    return Counter(run for (run, _), score in got.scores.items() if score)


def test_gsm8k(desk, real):
    got = desk.stage(real / "gsm8k_solutions/example_model_solutions.jsonl")
    assert totals(got) == {
        "6b_finetuning": 286,
        "6b_verification": 515,
        "175b_finetuning": 458,
        "175b_verification": 742,
    }


def test_mmlu(desk, real):
    got = desk.stage(real / "mmlu_redux/results.csv", cases=real / "mmlu_redux/cases.csv")
    assert (totals(got)["openai_gpt-4o-2024-05-13"], got.staged.case_count, got.fields) == (2_718, 3_200, ["subject"])


@pytest.mark.parametrize("log", ["inspect/basic_alpha.eval", "promptfoo/basic.json"])
def test_harness_logs_keep_their_figures(desk, real, log):
    got = desk.stage(real / "harness_logs" / log)
    headline = next(headline for headline in got.staged.headlines if headline.ours is not None)
    scores = [result[f"metric:{headline.metric}"] for result in got.results if result["run"] == headline.run]
    scores = [score for score in scores if score is not None]
    assert sum(scores) / len(scores) == pytest.approx(headline.ours)
