"""Small logs in each harness's layout, for the other `test_harness` modules, and a check of what holds for any log."""

import json
import sys
from pathlib import Path

import pytest

from triage.formats.harness import harvest

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

FIXTURES = Path(__file__).parent.parent / "fixtures" / "harness"
STAMP = "2026-01-02T03-04-05.678"


def read(*paths, **options):
    """Harvest, and check what must hold whatever the logs are."""
    result = harvest(paths, Path("unused"), **options)
    keys = [(row["run"], row["case_id"], row.get("repeat")) for row in result.rows]
    assert len(set(keys)) == len(keys)
    cases = {}
    for row in result.rows:
        shared = {key: value for key, value in row.items() if key in ("input", "group") or key.startswith("field:")}
        assert cases.setdefault(row["case_id"], shared) == shared
    assert {key[7:] for row in result.rows for key in row if key.startswith("metric:")} == {
        metric.name for metric in result.metrics
    }
    json.dumps(result.rows, ensure_ascii=False, allow_nan=False).encode()
    return result


def column(result, name):
    return [row.get(name) for row in result.rows]


def runs(result):
    return sorted(set(column(result, "run")))


def sample(id, value="C", **more):
    scores = {} if value is None else {"scores": {"match": {"value": value}}}
    return {"id": id, "epoch": 1, "input": f"ask {id}", "target": "t", "output": {"completion": "o"}, **scores, **more}


def summary(value, reducer=None, name="match", metric="accuracy"):
    return {"name": name, "scorer": "match", "reducer": reducer, "metrics": {metric: {"value": value}}}


def inspect_log(path, samples, summaries=(), reductions=(), status="success", **spec):
    spec = {"task": "qa", "model": "m", "run_id": "r", "created": "2026", "eval_id": str(path), **spec}
    header = {"version": 2, "status": status, "eval": spec, "results": {"scores": list(summaries)}}
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".json":
        path.write_text(json.dumps(header | {"samples": samples, "reductions": list(reductions)}))
        return path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("reductions.json", json.dumps(list(reductions)))
        for each in samples:
            archive.writestr(f"samples/{each['id']}_epoch_{each['epoch']}.json", json.dumps(each))
    return path


def choice_row(doc_id, doc, target, options, likelihoods, **values):
    return {
        "doc_id": doc_id,
        "doc": doc,
        "target": target,
        "arguments": {f"gen_args_{i}": {"arg_0": "Q:", "arg_1": f" {text}"} for i, text in enumerate(options)},
        "resps": [[[str(value), "False"]] for value in likelihoods],
        **values,
    }


def written_row(doc_id, doc, target="t", output="o", **values):
    arguments = {"gen_args_0": {"arg_0": "Examples, then the question", "arg_1": {"until": []}}}
    return {"doc_id": doc_id, "doc": doc, "target": target, "arguments": arguments, "resps": [[output]], **values}


def lm_eval_log(folder, tasks, model_args="pretrained=org/m", **more):
    """`tasks` maps a name to its rows, its figures and its configuration."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, (rows, _, _) in tasks.items():
        text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
        (folder / f"samples_{name}_{STAMP}.jsonl").write_text(text, encoding="utf-8")
    results = {
        "results": {name: {"alias": name, **figures} for name, (_, figures, _) in tasks.items()},
        "configs": {name: config for name, (_, _, config) in tasks.items()},
        "config": {"model": "hf", "model_args": model_args},
    }
    path = folder / f"results_{STAMP}.json"
    path.write_text(json.dumps(results | more))
    return path


@pytest.mark.parametrize("path", sorted(FIXTURES.iterdir()), ids=lambda path: path.name)
def test_a_log_is_known_by_its_content(tmp_path, path):
    renamed = tmp_path / "data.txt"
    renamed.write_bytes(path.read_bytes())
    if path.name.startswith("my_"):  # lm-eval's results find their samples by name
        assert harvest([renamed, Path("table.csv")], tmp_path).others == [Path("table.csv")]
    else:
        assert column(read(renamed), "output") == column(read(path), "output") != []
