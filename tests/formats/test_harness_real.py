"""Logs that the harnesses wrote, against the harnesses' own figures."""

import json
import os
from pathlib import Path

import pytest

from tests.formats.test_harness_logs import read, runs
from triage.errors import TriageError

DATA = Path(os.environ.get("TRIAGE_REAL_DATA", "missing"))
LOGS = DATA / "harness_logs"
pytestmark = pytest.mark.skipif(not LOGS.is_dir(), reason="set TRIAGE_REAL_DATA")

REFUSED = ("no_samples", "no-samples", "no_scores", "popularity_dPiJ", "predict_only")
NOT_MEANS = ("bleu", "chrf", "perplexity", "word_perplexity", "byte_perplexity", "bits_per_byte", "brier_score")


def expected(harness):
    path = LOGS / harness / "expected.json"
    entries = json.loads(path.read_text()) if path.exists() else {}
    kept = [name for name in entries if (LOGS / harness / name).exists() and not any(map(name.count, REFUSED))]
    return [pytest.param(LOGS / harness / name, entries[name], id=name) for name in kept]


def score(rows, metric):
    cases = {}
    for row in rows:
        if f"metric:{metric}" in row:
            cases.setdefault(row["case_id"], []).append(row[f"metric:{metric}"])
    return sum(sum(values) / len(values) for values in cases.values()) / len(cases)


def close(value):
    return pytest.approx(value, abs=1e-9)


@pytest.mark.parametrize(("path", "figures"), expected("inspect"))
def test_inspect(path, figures):
    result = read(path)
    for each in figures.get("scores") or []:
        parts = [each["scorer"], each["name"], each["reducer"] if each["reducer"] != "mean" else None]
        name = ".".join(dict.fromkeys(filter(None, parts)))
        theirs = next(iter(each["metrics"].values()))
        if path.stem in ("edited_stale_header", "old_odd_values"):
            assert result.headlines[0].note
        else:
            assert score(result.rows, name) == close(theirs)
    assert result.headlines[0].ours == close(score(result.rows, "score"))


@pytest.mark.parametrize(("path", "figures"), expected("lm-eval"))
def test_lm_eval(path, figures):
    result = read(path)
    for task in figures["n-samples"]:
        rows = [row for row in result.rows if row["field:task"] == task]
        for key, theirs in figures["results"][task].items():
            metric, comma, _ = key.partition(",")
            if comma and not metric.endswith("_stderr") and metric not in NOT_MEANS:
                assert score(rows, key.removesuffix(",none").replace(",", ".").replace("-", "_")) == close(theirs)
    picked = [row for row in result.rows if "choices" in row]
    assert picked and all(row["metric:acc"] == (row["output"] in row["reference"]) for row in picked)


@pytest.mark.parametrize(("path", "figures"), expected("promptfoo"))
def test_promptfoo(path, figures):
    result = read(path)
    for run, totals in zip(dict.fromkeys(row["run"] for row in result.rows), figures["columns"], strict=True):
        rows = [row for row in result.rows if row["run"] == run]
        unjudged = path.stem == "awkward"
        judged = totals["testPassCount"] + totals["testFailCount"] + totals["testErrorCount"] - unjudged
        assert score(rows, "score") == close((totals["testPassCount"] - unjudged) / judged)
        assert score(rows, "assertion_score") == close((totals["score"] - unjudged) / judged)
        assert sum("error" in row for row in rows) == totals["testErrorCount"]


@pytest.mark.parametrize("path", sorted(DATA.glob("public_logs/*/*.*")), ids=lambda path: path.name)
def test_public_logs(path):
    if any(map(path.name.count, REFUSED)):
        with pytest.raises(TriageError, match=r"no samples|no scores"):
            read(path)
    else:
        first = read(path).headlines[0]
        assert first.ours == close(first.theirs)


@pytest.mark.parametrize("folder", ["harness_logs/inspect", "harness_logs/lm-eval", "public_logs", "harness_logs"])
def test_whole_folders(folder):
    result = read(DATA / folder)
    assert result.rows and not result.others
    assert all(each.note or each.ours == close(each.theirs) for each in result.headlines)


def test_two_models_over_many_tasks_are_two_runs_on_the_same_cases():
    result = read(LOGS / "lm-eval" / "runs")
    assert runs(result) == ["HuggingFaceTB/SmolLM2-135M-Instruct", "distilbert/distilgpt2"]
    assert len(result.rows) == 2 * len({row["case_id"] for row in result.rows}) == 180
    assert all("metric:score" in row for row in result.rows)
