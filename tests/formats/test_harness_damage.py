"""A damaged or oversized log gives rows or one TriageError, never anything else."""

import contextlib
import copy
import json
import os
import random

import pytest

from tests.formats.test_harness_logs import FIXTURES, inspect_log, read, sample, written_row, zipfile
from triage import limits
from triage.errors import TriageError

ROUNDS = int(os.environ.get("TRIAGE_FUZZ_ROUNDS", "60"))
ODD = [None, True, 0, -1, 1e308, 10**400, float("nan"), "", "\ud83d", "[1]", "x", [], [[]], [None], {}, {"a": {}}]


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list) and key not in ("events", "events_data"):
            yield from places(item)


def mutated(value, chance):
    value = copy.deepcopy(value)
    for parent, key in chance.sample(list(places(value)), 2):
        if chance.random() < 0.2 and isinstance(parent, dict):
            del parent[key]
        else:
            parent[key] = copy.deepcopy(chance.choice(ODD))
    return value


def documents(harness):
    if harness == "inspect":
        with zipfile.ZipFile(FIXTURES / "chat_attachments.eval") as archive:
            samples = [json.loads(archive.read("samples/7_epoch_1.json"))]
            return {"log.json": json.loads(archive.read("header.json")) | {"samples": samples}}
    if harness == "promptfoo":
        output = json.loads((FIXTURES / "awkward.json").read_bytes())
        output["results"]["results"] = output["results"]["results"][8:11]
        return {"out.json": output}
    results, samples = next(FIXTURES.glob("my_*")), next(FIXTURES.glob("samples_*"))
    rows = [json.loads(samples.read_bytes().split(b"\n")[0]), written_row(1, {"question": "q"}, acc=1)]
    return {results.name: json.loads(results.read_bytes()), samples.name: rows}


@pytest.mark.parametrize("harness", ["inspect", "lm-eval", "promptfoo"])
def test_changed_values(tmp_path, harness):
    chance, original, outcomes = random.Random(1), documents(harness), set()
    for _ in range(ROUNDS):
        for name, value in original.items():
            changed = mutated(value, chance)
            text = "\n".join(map(json.dumps, changed)) if name.endswith(".jsonl") else json.dumps(changed)
            (tmp_path / name).write_text(text)
        try:
            outcomes.add(bool(read(tmp_path).rows))
        except TriageError:
            outcomes.add(False)
    assert outcomes == {True, False}


@pytest.mark.parametrize("name", ["chat_chunked.eval", "old_odd_values.eval", "awkward.json"])
def test_changed_bytes(tmp_path, name):
    chance, original, path = random.Random(2), (FIXTURES / name).read_bytes(), tmp_path / name
    for _ in range(ROUNDS // 2):
        data = bytearray(original)
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.randrange(256)
        path.write_bytes(data)
        with contextlib.suppress(TriageError):
            read(path)
    path.write_bytes(original[: len(original) // 2])
    with pytest.raises(TriageError, match="cut short or damaged"):
        read(path)


def test_a_torn_line_is_named_without_its_text(tmp_path):
    path = tmp_path / "samples_t.jsonl"
    path.write_text(json.dumps(written_row(0, {"question": "q"}, acc=1)) + '\n{"doc_id": 1, "doc": "sealed')
    with pytest.raises(TriageError, match=r"samples_t\.jsonl, line 2") as caught:
        read(path)
    assert "sealed" not in str(caught.value)


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
@pytest.mark.parametrize("limit", ["RECORD_BYTES", "UNZIPPED_BYTES"])
def test_size_limits(tmp_path, monkeypatch, name, limit):
    path = inspect_log(tmp_path / name, [sample("a", input="x" * 5000)])
    monkeypatch.setattr(limits, limit, 4000)
    with pytest.raises(TriageError, match="over the limit"):
        read(path)


@pytest.mark.parametrize("depth", [limits.NESTING + 1, 200_000])
def test_nesting_limit(tmp_path, depth):
    path = inspect_log(tmp_path / "log.json", [sample("a", metadata={"deep": "HERE"})])
    path.write_text(path.read_text().replace('"HERE"', "[" * depth + "]" * depth))
    with pytest.raises(TriageError, match="nested more than"):
        read(path)


def test_a_member_that_understates_its_size(tmp_path):
    path = inspect_log(tmp_path / "log.eval", [])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("samples/a_epoch_1.json", b" " * 2**24)
        archive.getinfo("samples/a_epoch_1.json").file_size = 10
    with pytest.raises(TriageError, match="damaged"):
        read(path)


def test_a_count_too_large_to_divide_by(tmp_path):
    output = documents("promptfoo")["out.json"]
    output["results"]["prompts"][0]["metrics"]["testPassCount"] = 10**400
    (tmp_path / "out.json").write_text(json.dumps(output))
    with pytest.raises(TriageError, match="not what the harness writes"):
        read(tmp_path)
