"""Inputs that other readers get wrong, in each format where they can occur."""

import gzip

import pytest

from tests.formats.staging_support import FORMATS, TEXT_FORMATS
from triage.errors import InputError

each_format = pytest.mark.parametrize("kind", FORMATS)
LONG_ID = "12345678901234567890123"


@each_format
def test_text_stays_as_typed(desk, kind):
    ids = ["1.1", "1.10", LONG_ID, "#1", "#2", "3", "03"]
    labels = ["yes", "2.50", "03-04-2025", "None", "NA", "null", "007"]
    rows = [[case, label, label, "1"] for case, label in zip(ids, labels, strict=True)] + [["blank", "x", "", "0"]]
    got = desk.stage(desk.table(f"r.{kind}", "id,label,output,score", rows))
    assert got.of_cases("case_id") == [*ids, "blank"]
    assert got.of_cases("reference") == [[label] for label in [*labels, "x"]]
    assert got.of_results("output") == [*labels, ""]


@pytest.mark.parametrize("template", ["{}\n{}\n{}\n", "[{},{},{}]"])
def test_json_numbers_stay_as_typed(desk, template):
    rows = [f'{{"id": {case}, "label": 2.50, "output": 1e3, "score": 1}}' for case in ("1.1", "1.10", LONG_ID)]
    got = desk.stage(desk.file("r.json", template.format(*rows)))
    assert got.of_cases("case_id") == ["1.1", "1.10", LONG_ID]
    assert (got.cases[0]["reference"], got.results[0]["output"]) == (["2.50"], "1e3")


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet", "xlsx"])
def test_a_late_fraction_is_not_rounded(desk, kind):
    size = 1_100 if kind == "xlsx" else 21_000
    rows = [[f"q{index}", index % 2] for index in range(size)] + [["last", 0.4]]
    assert desk.stage(desk.table(f"r.{kind}", "id,score", rows)).scores["r", "last"] == 0.4


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet", "xlsx", "duckdb"])
def test_a_file_name_is_no_pattern(desk, kind):
    desk.table(f"run1.{kind}", "id,score", [["other", "0"]])
    assert desk.stage(desk.table(f"run[1].{kind}", "id,score", [["mine", "1"]])).scores == {("run[1]", "mine"): 1}


@each_format
def test_missing_scores_are_not_numbers(desk, kind):
    rows = [["a", "1"], ["b", "0"], ["c", "NaN"], ["d", None], ["e", "TRUE"], ["f", "pass"], ["g", "n/a"]]
    assert desk.stage(desk.table(f"r.{kind}", "id,score", rows)).of_results("metric:score") == [
        1,
        0,
        None,
        None,
        1,
        1,
        None,
    ]


def test_bare_nan_is_missing(desk):
    for path in (
        desk.lines("r.jsonl", {"id": "a", "score": 1}, {"id": "b", "score": float("nan")}),
        desk.file("r.csv", "id,score\na,1\nb,nan"),
    ):
        assert desk.stage(path).of_results("metric:score") == [1, None]


@each_format
@pytest.mark.parametrize(("value", "cause"), [("Infinity", "is infinite"), ("maybe", "is not a number")])
def test_a_bad_score_is_refused_with_its_line(desk, kind, value, cause):
    place = {
        "json": "record 2",
        "jsonl": "line 2",
        "jsonl.gz": "line 2",
        "parquet": "row 2",
        "duckdb": "row 2",
        "xlsx": "row 3",
    }
    with pytest.raises(InputError, match=f"{place.get(kind, 'line 3')}: The value of score {cause}") as refusal:
        desk.stage(desk.table(f"r.{kind}", "id,score", [["a", "1"], ["b", value]]))
    assert value not in str(refusal.value)


@each_format
def test_repeats_are_all_kept(desk, kind):
    rows = [["a", "1", "1"], ["b", "1", "NaN"], ["a", "2", "1"], ["b", "2", "0"], ["a", "3", "1"]]
    got = desk.stage(desk.table(f"r.{kind}", "id,epoch,score", rows))
    found = [(result["case_id"], result["repeat"], result["metric:score"]) for result in got.results]
    assert found == [("a", "1", 1), ("b", "1", None), ("a", "2", 1), ("b", "2", 0), ("a", "3", 1)]


@each_format
def test_a_case_twice_in_a_run_names_both_lines(desk, kind):
    first = 2 if kind in ("csv", "tsv", "csv.gz", "xlsx") else 1
    with pytest.raises(InputError, match=rf"{first + 2}: Run m has case q1 twice: also at \w+ {first}\."):
        desk.stage(desk.table(f"r.{kind}", "id,model,score", [["q1", "m", "1"], ["q2", "m", "1"], ["q1", "m", "0"]]))


def test_lines_count_titles_blank_rows_and_line_breaks(desk):
    with pytest.raises(InputError, match=r"line 8: Run results has case q1 twice: also at line 4\."):
        desk.csv('My results\n\nid,output,score\nq1,"two\nlines",1\n\n,,\nq1,x,0\n')


@pytest.mark.parametrize("kind", ["json", "jsonl", "xlsx"])
def test_an_id_is_the_same_as_number_and_as_text(desk, kind):
    got = desk.stage(desk.table(f"r.{kind}", "id,model,score", [[1, "a", 1], ["1", "b", 0], ["01", "b", 1]]))
    assert got.of_cases("case_id") == ["1", "01"]


@each_format
def test_shuffled_positions_are_refused_until_matched_by_content(desk, kind):
    rows = [
        ["0", "a", "secret one", "1"],
        ["1", "a", "secret two", "0"],
        ["0", "b", "secret two", "1"],
        ["1", "b", "secret one", "0"],
    ]
    path = desk.table(f"r.{kind}", "id,model,input,score", rows)
    with pytest.raises(InputError, match=r"Case 0 has a different input.*--by-content.*--update") as refusal:
        desk.stage(path)
    assert "secret" not in str(refusal.value)
    got = desk.stage(path, by_content=True)
    assert (got.of_results("row"), got.staged.ids) == ([0, 1, 1, 0], "content")


CLEAN = "case_id,model,output,score\nq1,a,x y,1\nq2,a,é,0.5\n"
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "mixed line endings": CLEAN.replace("\n", "\r\n", 2),
    "semicolons": CLEAN.replace(",", ";").replace("0.5", "0,5"),
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", ", "),
    "title": "Results, spring\n\n" + CLEAN,
    "padded title": "Results,,,\n,,,\n" + CLEAN,
    "title of two lines": '"Results\nof spring"\n' + CLEAN,
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "rows of spaces": CLEAN.replace("\n", "\n  \n"),
    "header": CLEAN.replace("case_id", "Case ID ").replace("score", "SCORE"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "index": ",case_id,model,output,score\n0,q1,a,x y,1\n1,q2,a,é,0.5\n",
    "padded names": CLEAN.replace("q2,a", "q2 , a"),
    "percentages": CLEAN.replace("0.5", "50%"),
}


@pytest.mark.parametrize("change", SAVED)
def test_a_file_as_people_save_it_gives_the_same_bytes(desk, change):
    clean, saved = desk.csv(CLEAN).staged, desk.csv(SAVED[change]).staged
    assert saved.runs == ["a"]
    assert saved.cases.read_bytes() == clean.cases.read_bytes()
    assert saved.results.read_bytes() == clean.results.read_bytes()


def test_a_sheet_with_a_title_and_blank_rows(desk):
    rows = [[None, None], ["Case ID ", "Score"], [7, True], [None, None], ["q2", 0.5]]
    assert desk.stage(desk.table("r.xlsx", "Results,", rows)).scores == {("r", "7"): 1, ("r", "q2"): 0.5}


def test_json_lines_as_windows_saves_them(desk):
    path = desk.file("r.jsonl", '\ufeff{"Case ID ": "a", "score": 1}\r\n\r\n{"case_id": "b", "Score": 0}\r\n')
    assert desk.stage(path).scores == {("r", "a"): 1, ("r", "b"): 0}


@pytest.mark.parametrize("kind", TEXT_FORMATS)
@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_named_as_the_cause(desk, kind, encoding):
    path = desk.table(f"r.{kind}", "id,output", [[f"q{index}", "tea"] for index in range(99)] + [["last", "cafe"]])
    zipped = kind.endswith(".gz")
    data = (gzip.decompress if zipped else bytes)(path.read_bytes()).decode().replace("cafe", "café").encode(encoding)
    path.write_bytes(gzip.compress(data) if zipped else data)
    with pytest.raises(InputError, match=r"encoding is not UTF-8.*--encoding"):
        desk.stage(path)
    assert desk.stage(path, encoding=encoding).results[-1]["output"] == "café"


@pytest.mark.parametrize("kind", ["json", "jsonl"])
def test_half_a_surrogate_pair_is_replaced(desk, kind):
    got = desk.stage(desk.table(f"r.{kind}", "id,output", [["a", "x\ud83d"], ["b", "😀"]]))
    assert got.of_results("output") == ["x\ufffd", "😀"]


@pytest.mark.parametrize("kind", ["csv", "json", "jsonl", "parquet"])
def test_long_outputs_arrive_whole(desk, kind):
    outputs = ['a "b",\n' * 30_000, "x" * 3_000_000]
    outputs += ["y" * 9_000_000] if kind == "csv" else []  # over a whole buffer
    got = desk.stage(desk.table(f"r.{kind}", "id,output", [[f"q{len(text)}", text] for text in outputs]))
    assert got.of_results("output") == outputs
