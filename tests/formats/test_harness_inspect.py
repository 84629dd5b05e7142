import json
import math

import pytest

from tests.formats.test_harness_logs import FIXTURES, column, inspect_log, read, runs, sample, summary
from triage.errors import TriageError


@pytest.fixture(params=["log.eval", "log.json"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_chat_with_an_image_and_reasoning():
    result = read(FIXTURES / "chat_attachments.eval")
    row = next(row for row in result.rows if row["case_id"] == "chat/7")
    (message,) = json.loads(row["input"])
    assert message["role"] == "user" and "日本の首都は?)\n![image](data:image/png;base64,iVBOR" in message["content"]
    assert row["reference"] == ["Tokyo", "東京"]
    assert "Let me think" in json.loads(row["detail:transcript"])[-1]["content"] and "think" not in row["output"]
    assert sorted(column(result, "case_id")) == ["a/b é", "chat/7", "long", "x_epoch_2"]


def test_a_chunked_log_gives_the_same_rows():
    assert read(FIXTURES / "chat_chunked.eval").rows == read(FIXTURES / "chat_attachments.eval").rows


def test_an_old_deflated_log_with_odd_values():
    result = read(FIXTURES / "old_odd_values.eval")
    assert column(result, "metric:odd") == [1, 0, 0.25, 1, 0.75, 0, 0, None, None, 1]
    assert all(column(result, "output"))
    (headline,) = result.headlines
    assert (headline.theirs, headline.ours) == (None, 0.5) and "NaN" in headline.note


def test_epochs_are_averaged_per_case_and_errors_are_unscored(path):
    samples = [sample("a", "C", epoch=epoch) for epoch in (1, 2, 3)]
    samples += [sample("b", math.nan), sample("b", "I", epoch=2), sample("c", None, error={"message": "down"})]
    samples += [sample("d", None, error={"message": "CancelledError()"})]
    result = read(inspect_log(path, samples, [summary(0.5)], status="cancelled"))
    assert column(result, "metric:score") == [1, 1, 1, None, 0, None]
    assert column(result, "error") == [None] * 5 + ["down"]
    assert [(each.ours, each.note) for each in result.headlines] == [(0.5, "")]
    assert any("cancelled" in note for note in result.notes)


@pytest.mark.parametrize(
    ("reducer", "expected"),
    [("max", 1), ("median", 0.25), ("mode", 0), ("at_least_2", 0), ("pass_at_2", 0.5), ("pass_k_2", 0)],
)
def test_a_reducer_is_a_metric_of_its_own(path, reducer, expected):
    samples = [sample("a", value, epoch=epoch) for epoch, value in enumerate("ICPI", 1)]
    result = read(inspect_log(path, samples, [summary(expected, reducer)]))
    assert column(result, "metric:score") == column(result, f"metric:match.{reducer}") == [expected] * 4
    assert column(result, "metric:match") == [0, 1, 0.5, 0]


def test_a_custom_reducer_comes_from_the_log(path):
    reductions = [{"scorer": "match", "reducer": "mine", "samples": [{"sample_id": "a", "value": 0.7}]}]
    result = read(inspect_log(path, [sample("a"), sample("a", epoch=2)], [summary(0.7, "mine")], reductions))
    assert column(result, "metric:score") == [0.7, 0.7]


def test_a_dictionary_score_gives_a_metric_for_each_key(path):
    samples = [sample("a", {"chars": 14, "right": "C", "tone": "calm"})]
    result = read(inspect_log(path, samples, [summary(1, name="right")]))
    kinds = [(metric.name, metric.kind) for metric in result.metrics]
    assert kinds == [("score", "score"), ("match.right", "score"), ("match.chars", "measure")]
    assert column(result, "detail:match.tone") == ["calm"]


def test_a_stale_header_and_a_custom_figure_are_explained(path):
    edited = sample("a", scores={"match": {"value": "C", "history": [{"value": "I"}]}})
    assert "edited" in read(inspect_log(path, [edited], [summary(0)])).headlines[0].note
    assert "macro_f1" in read(inspect_log(path, [sample("a")], [summary(0.3, metric="macro_f1")])).headlines[0].note


def test_fields_hold_neither_the_answer_nor_what_a_solver_wrote(path):
    def planned(id, target):
        metadata = {"Sub Topic": id, "goldAnswer": "x", "intent": target, "answer_type": "word", "group": "g"}
        events = [{"event": "sample_init", "sample": {"metadata": metadata}}]
        return sample(id, target=target, metadata=metadata | {"turns": 3}, events=events)

    row = read(inspect_log(path, [planned("a", "pay"), planned("b", "ask")])).rows[0]
    assert {key for key in row if key.startswith("field:")} == {"field:sub_topic", "field:answer_type", "field:task"}
    assert row["group"] == "g"


def test_the_cluster_key_is_the_group(path):
    clustered = summary(1) | {"metrics": {"stderr2": {"value": 0, "params": {"cluster": "family"}}}}
    assert column(read(inspect_log(path, [sample("a", metadata={"family": 3})], [clustered])), "group") == ["3"]


def test_measures_and_tool_calls(path):
    call = {"role": "assistant", "content": "", "tool_calls": [{"function": "ls", "arguments": {"path": "."}}]}
    usage = {"judge": {"total_tokens": 900}, "m": {"total_tokens": 12, "total_cost": 0.5}}
    plain = [{"role": "user", "content": "ask b"}, {"role": "assistant", "content": "o"}]
    samples = [sample("a", messages=[call], model_usage=usage, working_time=1.5), sample("b", messages=plain)]
    first, second = read(inspect_log(path, samples)).rows
    assert [first[f"metric:{name}"] for name in ("tokens", "cost", "latency")] == [12, 0.5, 1.5]
    assert json.loads(first["detail:transcript"])[0]["tool_calls"] == [{"name": "ls", "arguments": {"path": "."}}]
    assert "detail:transcript" not in second


def test_nan_and_half_a_surrogate_pair(path):
    text = 'NaN "Infinity" \\ud83d 😀 '
    odd = sample("a", output={"completion": text + "\ud83d"}, events=[{"x": math.nan, "y": -math.inf}])
    assert column(read(inspect_log(path, [odd])), "output") == [text + "\ufffd"]


@pytest.mark.parametrize(
    ("samples", "message"),
    [([], "no samples"), ([sample("a", None)], "inspect score"), ([sample("a", [1, 0])], "labels or lists")],
)
def test_a_log_without_scores_is_an_error_alone_and_a_note_among_others(path, samples, message):
    with pytest.raises(TriageError, match=f"{path.name}: .*{message}"):
        read(inspect_log(path, samples))
    inspect_log(path.with_name("good.eval"), [sample("a")])
    result = read(path.parent)
    assert len(result.rows) == 1 and any(message in note for note in result.notes)


def test_retries_copies_and_shards_count_once(tmp_path):
    inspect_log(tmp_path / "first.eval", [sample("a")], task_id="t", created="2026-01", status="error")
    for name in ("retry.eval", "retry.json"):
        inspect_log(tmp_path / name, [sample("a"), sample("b")], task_id="t", created="2026-02", eval_id="e")
    inspect_log(tmp_path / "retry.shards" / "0" / "part.eval", [sample("b")])
    result = read(tmp_path)
    assert (runs(result), column(result, "case_id")) == (["m"], ["a", "b"])
