import json

import pytest

from tests.formats.test_harness_logs import FIXTURES, column, read, runs
from triage.errors import TriageError


def row(position, question, success=True, index=0, prompt="terse", test=(), **more):
    checks = [{"type": "contains", "value": "{{city}}"}, {"type": "llm-rubric", "value": "answers {{question}}"}]
    return {
        "promptIdx": index,
        "testIdx": position,
        "provider": {"id": "p", "label": "alpha"},
        "prompt": {"raw": f"Say: {question}", "label": prompt},
        "testCase": {"vars": {"question": question, "city": "Paris"}, "assert": checks, **dict(test)},
        "response": {"output": "o"},
        "success": success,
        **more,
    }


def log(path, *rows):
    path.write_text("".join(json.dumps(each) + "\n" for each in rows))
    return path


def test_awkward_tests_and_providers_that_differ_only_in_their_settings():
    result = read(FIXTURES / "awkward.json")
    assert len(runs(result)) == 2
    first = result.rows[:8]
    assert [each.get("metric:score") for each in first] == [None, 1, 1, 1, 1, 0, 1, 0]
    assert [each["metric:assertion_score"] for each in first[4:7]] == [0.75, 0, 0.3]
    assert json.loads(first[1]["output"]) == {"answer": "Tokyo"}
    assert first[2]["reference"] == ["Nile", "Rhine"] and first[2]["case_id"] != first[3]["case_id"]
    assert (first[7]["input"], first[7].get("error")) == ("What is 100 + 23?", None)
    notes = {each.metric: each.note for each in result.headlines}
    assert "no assertions" in notes["pass"] and "derives" in notes["double"] and "weighs" in notes["m"]


def test_the_case_is_its_variables_without_the_answer(tmp_path):
    one = read(log(tmp_path / "a.jsonl", row(0, "Capital?", latencyMs=1500))).rows[0]
    assert (one["input"], one["reference"], one["metric:latency"]) == ("Capital?", ["Paris"], 1.5)
    corrected = row(9, "Capital?", test={"vars": {"question": "Capital?", "city": "Nice"}})
    assert column(read(log(tmp_path / "b.jsonl", corrected)), "case_id") == [one["case_id"]]


def test_only_a_failed_call_is_an_error(tmp_path):
    rows = [row(0, "a", False, error="differs", failureReason=1), row(1, "b", False, error="down", failureReason=2)]
    result = read(log(tmp_path / "out.jsonl", *rows))
    assert (column(result, "error"), column(result, "metric:score")) == ([None, "down"], [0, 0])


def test_repeats_are_not_cases_and_prompts_are_runs(tmp_path):
    rows = [row(n, "ab"[n // 2], index=i, prompt=name) for n in (3, 0, 2, 1) for i, name in enumerate(["x", "y"])]
    result = read(log(tmp_path / "out.jsonl", *rows))
    assert runs(result) == ["alpha@x", "alpha@y"]
    assert (column(result, "input")[:4], column(result, "repeat")[:4]) == (list("aabb"), list("1212"))


def test_tests_that_share_an_id_stay_apart(tmp_path):
    rows = [row(n, question, test={"metadata": {"id": id}}) for n, (id, question) in enumerate(["qa", "qb", "rc"])]
    ids = column(read(log(tmp_path / "out.jsonl", *rows)), "case_id")
    assert len(set(ids)) == 3 and ids[2] == "r"


def test_csv_gets_a_request_for_json(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("question,[alpha] terse,Status,Score,Named Scores,Grader Reason\nWhy?,So,PASS,1.00,,\n")
    with pytest.raises(TriageError, match="Write JSON instead"):
        read(path)


def check(kind, value, **more):
    return {"type": kind, "value": value, **more}


@pytest.mark.parametrize(
    ("assertions", "reference"),
    [
        ([check("contains", "red"), check("contains", "green")], None),
        ([check("contains", "red"), check("equals", "red green")], ["red green"]),
        ([{"type": "assert-set", "assert": [check("contains", "a"), check("contains", "b")]}], None),
        (
            [{"type": "assert-set", "threshold": 0.5, "assert": [check("equals", "a"), check("equals", "b")]}],
            ["a", "b"],
        ),
        ([check("contains-any", "a, b")], ["a", "b"]),
        ([check("equals", "{{ place.name }}")], ["Nice"]),
        ([check("equals", "{{ place.name | upper }}")], None),
        ([check("equals", "a", transform="output[0]")], None),
    ],
)
def test_only_accepted_answers_are_references(tmp_path, assertions, reference):
    test = {"vars": {"question": "Where?", "place": {"name": "Nice"}}, "assert": assertions}
    assert column(read(log(tmp_path / "out.jsonl", row(0, "Where?", test=test))), "reference") == [reference]


def test_a_variable_that_the_prompt_shows_is_input_whatever_its_name(tmp_path):
    test = {"vars": {"question": "2+2?", "response": "5", "expected": "no"}}
    rows = [row(0, "2+2?", prompt="{{question}} {{ response | trim }}", test=test)]
    assert column(read(log(tmp_path / "out.jsonl", *rows)), "input") == ["question: 2+2?\nresponse: 5"]


def test_redacted_inputs_come_from_the_prompt_or_stay_apart(tmp_path):
    test = {"vars": {"question": "[REDACTED]"}}
    rows = [row(n, f"Basic sum {n}", prompt="Say: {{question}}", test=test) for n in range(2)]
    assert column(read(log(tmp_path / "a.jsonl", *rows)), "input") == ["Basic sum 0", "Basic sum 1"]
    lost = read(log(tmp_path / "b.jsonl", *(each | {"prompt": {"raw": "[REDACTED]"}} for each in rows)))
    assert len(set(column(lost, "case_id"))) == 2 and any("for a credential" in note for note in lost.notes)


@pytest.mark.parametrize("prompt", ["Say: {{doc}}", "a function"])
def test_file_variables_give_the_same_cases_in_any_checkout(tmp_path, prompt):
    def ids(checkout):
        tests = [{"vars": {"doc": f"file:///{checkout}/docs/{n}.txt"}} for n in range(2)]
        rows = [row(n, f"text {n}", prompt=prompt, test=test) for n, test in enumerate(tests)]
        return column(read(log(tmp_path / "out.jsonl", *rows)), "case_id")

    assert ids("home") == ids("ci/work") and len(set(ids("home"))) == 2


def test_the_rows_own_copy_of_an_exports_mark_is_the_whole_one(tmp_path):
    whole, cut = (json.dumps({"id": "q", "input": text}) for text in ("Basic sums", "[REDACTED]"))
    rows = [row(0, "x", test={"metadata": {"triage": cut}}, metadata={"triage": whole})]
    assert column(read(log(tmp_path / "out.jsonl", *rows)), "input") == ["Basic sums"]


def test_a_providers_metadata_and_a_redacted_token_do_not_merge_tests(tmp_path):
    test = {"vars": {"token": "[REDACTED]"}}
    assert (
        len(set(column(read(log(tmp_path / "a.jsonl", row(0, "a", test=test), row(1, "b", test=test))), "case_id")))
        == 2
    )
    named = row(0, "a", test={"metadata": {"id": "q1"}}, metadata={"id": "request-7"})
    assert column(read(log(tmp_path / "b.jsonl", named)), "case_id") == ["q1"]


def test_only_the_numbers_that_an_assertion_adds_mean_what_their_names_say(tmp_path):
    parts = [{"assertion": {"type": "python", "metric": "toxicity"}, "namedScores": {"toxicity": 1, "wer": 0.2}}]
    graded = row(0, "a", namedScores={"toxicity": 1, "wer": 0.2}, gradingResult={"componentResults": parts})
    metrics = {one.name: one.lower_is_better for one in read(log(tmp_path / "a.jsonl", graded)).metrics}
    assert (metrics["toxicity"], metrics["wer"]) == (False, True)
