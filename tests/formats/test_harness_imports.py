"""Runs, case ids and the main score over several logs, and what is left to the table reader."""

import json
import os

import pytest

from tests.formats.test_harness_logs import column, inspect_log, read, runs, sample, zipfile
from triage.answers import Answers


def scored(id, scorer, value):
    return sample(id, scores={scorer: {"value": value}})


def test_a_models_tasks_make_one_run_with_one_main_score(tmp_path):
    inspect_log(tmp_path / "a.eval", [scored("a", "choice", "C")], task="pkg/one")
    inspect_log(tmp_path / "b.eval", [scored("b", "f1", 0.5)], task="two", task_args={"split": "dev"})
    inspect_log(tmp_path / "c.eval", [scored("c", "stars", 7)], task="three")
    result = read(tmp_path)
    assert (runs(result), column(result, "case_id")) == (["m"], ["a", "b", "c"])
    assert column(result, "field:task") == ["one", "two", "three"]
    assert result.metrics[0].name == "score" and column(result, "metric:score") == [1, 0.5, None]
    assert any("another scale: three" in note for note in result.notes)


def test_runs_of_one_task_are_judged_by_the_same_scorer(tmp_path):
    both = {"lenient": {"value": "C"}, "strict": {"value": "I"}}
    inspect_log(tmp_path / "a.eval", [sample("a", scores=both)], model="x")
    inspect_log(tmp_path / "b.eval", [scored("a", "strict", "I")], model="y")
    assert column(read(tmp_path), "metric:score") == [0, 0]


def test_settings_keep_their_tasks_together(tmp_path):
    for name, task, cot in [("a", "one", True), ("b", "two", False), ("c", "two", True), ("d", "one", False)]:
        inspect_log(tmp_path / f"{name}.eval", [sample(task, cot)], task=task, task_args={"cot": cot})
    got = set(zip(column(read(tmp_path), "run"), column(read(tmp_path), "metric:score"), strict=True))
    assert got == {("m@cot=true", 1), ("m@cot=false", 0)}


def test_reruns_are_named_after_their_files_and_a_chosen_name_replaces_the_model(tmp_path):
    first, _ = (inspect_log(tmp_path / f"{name}.eval", [sample("a")]) for name in ("monday", "tuesday"))
    assert runs(read(tmp_path)) == ["m@monday", "m@tuesday"]
    assert runs(read(first, run="new")) == ["new"]
    assert runs(read(tmp_path, run="new")) == ["new@monday", "new@tuesday"]


def test_positions_give_way_to_content(tmp_path):
    def ids(name, *texts):
        samples = [sample(position, input=text) for position, text in enumerate(texts, 1)]
        result = read(inspect_log(tmp_path / f"{name}.eval", samples, task=name))
        assert result.ids == "content"
        return column(result, "case_id")

    x, y, again = ids("plain", "x", "y", "x")
    assert ids("shuffled", "y", "x") == [y, x] and again not in (x, y)


def test_ids_get_their_task_only_where_needed(tmp_path):
    inspect_log(tmp_path / "a.eval", [sample("q1"), sample("q2")], task="one")
    inspect_log(tmp_path / "b.eval", [sample(4001), sample("z")], task="two")
    inspect_log(tmp_path / "c.eval", [sample("q1")], task="renamed", model="other")
    assert column(read(tmp_path), "case_id") == ["q1", "q2", "z", "two/4001", "q1"]
    inspect_log(tmp_path / "c.eval", [sample("q1", input="else")], task="three", model="other")
    assert column(read(tmp_path), "case_id") == ["one/q1", "one/q2", "z", "two/4001", "three/q1"]


def test_one_id_never_pairs_two_inputs(tmp_path):
    inspect_log(tmp_path / "a.eval", [sample("s1", input="x"), sample("s2", input="y")], model="a")
    inspect_log(tmp_path / "b.eval", [sample("s1", input="y"), sample("s2", input="x")], model="b")
    result = read(tmp_path)
    assert len(set(column(result, "case_id"))) == 4 and any("by content" in note for note in result.notes)
    assert len(set(column(read(tmp_path, by_content=True), "case_id"))) == 2


@pytest.mark.parametrize(("own", "exported"), [(4001, "qa/4001"), ("q1", "q1"), ("q1", "qa/q1")])
def test_an_exported_id_survives_beside_the_log_that_it_came_from(tmp_path, own, exported):
    inspect_log(tmp_path / "a.eval", [sample(own)])
    mark = json.dumps({"id": exported, "fields": {"task": "qa"}})
    inspect_log(tmp_path / "b.eval", [sample(own, metadata={"triage": mark})], task="fixed")
    result = read(tmp_path)
    assert (column(result, "case_id"), runs(result)) == ([exported] * 2, ["m@a", "m@b"])


def test_metadata_that_differs_between_runs_is_no_field(tmp_path):
    for model in "ab":
        inspect_log(tmp_path / f"{model}.eval", [sample("q", metadata={"mood": model})], model=model)
    result = read(tmp_path)
    assert (column(result, "field:mood"), column(result, "detail:mood")) == ([None, None], ["a", "b"])


def test_what_is_no_log_is_handed_back(tmp_path):
    tables = tmp_path / "tables"
    tables.mkdir()
    (tables / "a.csv").write_text("id,Status,Score\n1,ok,1\n")
    (tables / "b.jsonl").write_text('{"doc_id": 1, "doc": "x", "results": {"a": 1}, "prompt": "eval"}\n' * 50_000)
    (tables / "c.json").write_text('[{"eval": {"task": "x"}}, {')
    with zipfile.ZipFile(tables / "d.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "")
    log = inspect_log(tmp_path / "logs" / "a.eval", [sample("a")])
    (log.parent / "task.yaml").write_text("task: qa")
    given = [tables, *tables.iterdir(), tmp_path / "missing.csv"]
    result = read(*given, log.parent, log)
    assert (result.others, result.read, len(result.rows)) == (given, [log], 1)
    assert "task.yaml" in result.notes[-1]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_left_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    assert read(tmp_path / "pipe").others == [tmp_path / "pipe"]


@pytest.mark.parametrize(
    "setting",
    [
        lambda n: {"model_roles": {"target": {"model": f"t{n}"}}},
        lambda n: {"model_roles": {"target": [{"model": "t", "config": {"temperature": n}}]}},
        lambda n: {"config": {"token_limit": n + 1}},
        lambda n: {"task_version": n},
        lambda n: {"task_args": {"timeout": n}},
        lambda n: {"model_args": {"kv_cache_dtype": f"d{n}"}},
        lambda n: {"model_generate_config": {"parallel_tool_calls": bool(n)}},
    ],
    ids=["role", "role's settings", "limit", "version", "task's timeout", "cache type", "parallel calls"],
)
def test_whatever_a_harness_counts_in_a_tasks_identity_tells_runs_apart(tmp_path, setting):
    for order, (task, n) in enumerate([("one", 0), ("one", 1), ("two", 1), ("two", 0), ("three", 1)]):
        inspect_log(tmp_path / f"{order}.eval", [sample(task, n)], task=task, **setting(n))
    result = read(tmp_path)
    assert len(runs(result)) == len(set(zip(column(result, "run"), column(result, "metric:score"), strict=True))) == 2


def test_speed_settings_and_a_tasks_own_judge_do_not(tmp_path):
    for n, task in enumerate(["one", "two"]):
        settings = {"model_generate_config": {"max_connections": n}, "model_roles": {"grader": {"model": task}}}
        inspect_log(tmp_path / f"{task}.eval", [sample(task)], task=task, **settings)
    assert runs(read(tmp_path)) == ["m"]


def test_cases_that_share_an_input_keep_their_ids_in_a_subset_and_a_shuffle(tmp_path):
    def ids(name, targets, shuffled=False):
        samples = [sample(position, input="Fix it.", target=target) for position, target in targets.items()]
        rows = read(inspect_log(tmp_path / f"{name}.eval", samples, dataset={"samples": 3, "shuffled": shuffled})).rows
        return {row["reference"][0]: row["case_id"] for row in rows}

    whole = ids("whole", {1: "a", 2: "b", 3: "c"})
    assert len(set(whole.values())) == 3 and ids("subset", {2: "b", 3: "c"}).items() <= whole.items()
    assert ids("one", {1: "a", 2: "b", 3: "c"}, True) == ids("other", {1: "c", 2: "a", 3: "b"}, True)


@pytest.mark.parametrize(
    ("order", "part"),
    [("2 123 1 23", "target"), ("3 123", "metadata"), ("3 2 1 3 123", "target"), ("1 2 3", "metadata")],
)
def test_cases_that_share_an_input_pair_in_any_order_of_imports(ws, tmp_path, order, part):
    for number, positions in enumerate(order.split()):
        samples = [
            sample(int(n), input="Fix it.", scores={"match": {"value": int(n) / 10}})
            | {part: n if part == "target" else {"file": f"f{n}"}}
            for n in positions
        ]
        ws.import_(inspect_log(tmp_path / f"{number}.eval", samples, model=f"m{number}", dataset={"samples": 3}))
    scores = ws.sql("SELECT min(score), max(score) FROM results GROUP BY case_id ORDER BY 1").rows
    assert scores == [pytest.approx((n / 10, n / 10)) for n in (1, 2, 3)]


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(
    ("later", "cases"), [({3: "Fix it."}, 3), ({2: "Fix it."}, 2), ({1: "Fix it.", 2: "Other"}, 2)]
)
def test_partial_runs_tell_another_sample_from_a_corrected_one(ws, tmp_path, together, later, cases):
    def log(model, inputs, target):
        samples = [sample(n, input=text, target=target if text == "Fix it." else "x") for n, text in inputs.items()]
        return inspect_log(tmp_path / f"{model}.eval", samples, model=model, dataset={"samples": 3})

    logs = [log("a", {1: "Other", 2: "Fix it."}, "old"), log("b", later, "new")]
    for some in [logs] if together else [logs[:1], logs[1:]]:
        ws.import_(*some, answers=Answers(references="keep"))
    assert ws.sql("SELECT count(*) FROM cases").rows[0][0] == cases


def test_a_run_without_its_images_pairs_with_one_that_has_them(tmp_path):
    def pictured(position, image):
        return sample(position, input=[{"role": "user", "content": [{"type": "image", "image": image}]}])

    inspect_log(tmp_path / "a.eval", [pictured(n, f"data:image/png;base64,{n}") for n in (1, 2, 3)], model="a")
    unlogged = [pictured(n, "<base64-data-removed>") for n in (2, 3)]
    inspect_log(tmp_path / "b.eval", unlogged, model="b", dataset={"samples": 3})
    ids = column(read(tmp_path), "case_id")
    assert len(set(ids)) == 3 and ids[3:] == ids[1:3]


def test_a_copy_made_while_a_log_was_written_counts_once(tmp_path):
    inspect_log(tmp_path / "a.eval", [sample("a")], eval_id="e", status="started")
    inspect_log(tmp_path / "b.eval", [sample("a"), sample("b")], eval_id="e")
    assert column(read(tmp_path), "run") == ["m", "m"]
