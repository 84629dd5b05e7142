"""Evaluate, import, split, correct, export, evaluate again: the real harness must give the predicted score."""

import json
import os
import subprocess
from pathlib import Path

import pytest

PEERS = os.environ.get("TRIAGE_PEERS")
pytestmark = pytest.mark.skipif(not PEERS, reason="set TRIAGE_PEERS to the bin folder of inspect-ai and lm-eval")

# Each model's answer depends on the question alone, so that it answers the same way twice.
INSPECT = """
import re, sys
from inspect_ai import Task, eval
from inspect_ai.dataset import json_dataset
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import choice, match
from inspect_ai.solver import generate, multiple_choice

picking = "choices" in open(sys.argv[2]).readline()

def answer(messages, *_):
    odd = int(re.search(r"number (\\d+)", messages[-1].text)[1]) % 2
    output = ModelOutput.from_content("mockllm", f"ANSWER: {'AB'[odd]}" if picking else ["lol", "other"][odd])
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output

solver, scorer = (multiple_choice, choice) if picking else (generate, match)
tasks = [Task(json_dataset(path), solver=solver(), scorer=scorer(), name=path[:-6]) for path in sys.argv[2:]]
logs = eval(tasks, model=get_model("mockllm/model", custom_outputs=answer), log_dir=sys.argv[1], display="none")
print(*(log.results.scores[0].metrics["accuracy"].value for log in logs))
"""
# The dummy model answers "lol" to everything.
FIRST_TASK = """
task: first
dataset_path: json
dataset_kwargs: {data_files: {test: first.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "Q: {{input}}"
doc_to_target: target
generation_kwargs: {until: ["."]}
metric_list: [{metric: exact_match, aggregation: mean, higher_is_better: true}]
"""


def run(*command):
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_OFFLINE": "1", "HF_HOME": "hf", "XDG_DATA_HOME": str(Path.cwd())}
    done = subprocess.run([Path(PEERS, "python"), *command], capture_output=True, text=True, env=os.environ | offline)
    assert done.returncode == 0, done.stderr
    return done.stdout


def inspect(logs, *names):
    printed = run("-c", INSPECT, logs, *(f"{name}.jsonl" for name in names))
    return [float(figure) for figure in printed.splitlines()[-1].split()]


def lm_eval(logs, *names):
    Path("first.yaml").write_text(FIRST_TASK)
    options = ["--model", "dummy", "--include_path", ".", "--log_samples", "--output_path", logs]
    run("-m", "lm_eval", *options, "--tasks", ",".join(names))
    results = json.loads(next(Path(logs).rglob("results_*.json")).read_text())["results"]
    return [results[name]["exact_match,none"] for name in names]


@pytest.mark.parametrize(
    ("harness", "evaluate", "answers", "extra"),
    [
        ("inspect", inspect, ("lol", "other"), {}),
        ("inspect", inspect, ("A", "B"), {"choices": ["even", "odd"]}),
        ("lm-eval", lm_eval, ("lol", "other"), {}),
    ],
    ids=["inspect", "inspect-choices", "lm-eval"],
)
def test_the_harness_gives_the_score_that_was_predicted(ws, cli, harness, evaluate, answers, extra):
    rows = [{"input": f"What is number {n} like?", "target": answers[n % 3 > 0], **extra} for n in range(30)]
    Path("first.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    def scores(name):
        boards = (cli.json("rank", "--lens", lens)["runs"] for lens in ("overall", "holdout"))
        return [(one["score"], one["cases"], one["missing"]) for runs in boards for one in runs if one["run"] == name]

    figures = evaluate("logs-1", "first")
    cli("import", "logs-1", "--run", "first")
    assert [ws.rank().runs[0].score] == pytest.approx(figures, abs=1e-9)

    cli("split", "--holdout", "0.3", "--reason", "why")
    uncorrected, failures = scores("first"), ws.cases("failures")
    for case in failures[:3]:
        cli("correct", case.case_id, "--to", answers[case.reference == answers[0]], "--reason", "why")
    cli("quarantine", failures[3].case_id, "--reason", "why")
    predicted = scores("first")
    assert predicted[0][0] > uncorrected[0][0]
    assert predicted[0][1] + predicted[1][1] == 29

    cli("export", "--to", "fixed.jsonl", "--format", harness)
    cli("export", "--to", "sealed.jsonl", "--format", harness, "--holdout", "--reason", "why")
    figures = evaluate("logs-2", "fixed", "sealed")
    assert figures == pytest.approx([score for score, _, _ in predicted], abs=1e-9)

    cli("import", "logs-2", "--run", "second")
    assert scores("second") == scores("first") == predicted
    assert ws.sql("SELECT count(*), count(input) FROM cases").rows == [(30, 30 - predicted[1][1])]
    assert not ws.holdout().exposures
