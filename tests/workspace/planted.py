"""Workspaces from plain lists, so that a test can work out its answers from the same lists."""

import csv
import random
from pathlib import Path


def write(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return Path(path)


def plant(ws, cases, runs, **options):
    """`runs` maps a name to each case's result: a score, a dict of columns, or None for no result."""
    results = [
        {"case_id": case["case_id"], "run": run, **(result if isinstance(result, dict) else {"score": result})}
        for run, column in runs.items()
        for case, result in zip(cases, column, strict=True)
        if result is not None
    ]
    ws.import_(write("results.csv", results), cases=write("cases.csv", cases), yes=True, **options)
    return ws


def numbered(size, start=0, **fields):
    """Cases whose fields are functions of their number."""
    return [
        {"case_id": f"c{n:04}", **{name: field(n) for name, field in fields.items()}}
        for n in range(start, start + size)
    ]


def failing(size, *ranges):
    """Scores of 1, but 0 in the ranges."""
    return [int(not any(n in span for span in ranges)) for n in range(size)]


def answers(cases, outputs):
    return [
        {"output": output, "score": int(output == case["reference"])}
        for case, output in zip(cases, outputs, strict=True)
    ]


def classifiers(seed=0, size=240):
    """Three classes, and three runs that are less and less accurate and more and more quick."""
    rng, labels = random.Random(seed), ["fraud", "billing", "ok"]
    cases = numbered(
        size,
        input=lambda n: f"question {n}",
        reference=lambda n: rng.choices(labels, [1, 3, 6])[0],
        risk=lambda n: "high" if n % 8 == 0 else "low",
        source=lambda n: rng.choice(["web", "web", "web", "mobile"]),
        value=lambda n: rng.randint(1, 40),
    )
    runs = {}
    for run, accuracy, slowest in [("ash", 0.9, 900), ("beech", 0.75, 500), ("cherry", 0.5, 100)]:
        outputs = [case["reference"] if rng.random() < accuracy else rng.choice([*labels, "eh"]) for case in cases]
        runs[run] = [result | {"latency": rng.randint(10, slowest)} for result in answers(cases, outputs)]
    return cases, runs


def column(rows, name):
    return [row[name] for row in rows]


def mean(values, weights):
    return sum(value * weight for value, weight in zip(values, weights, strict=True)) / sum(weights)


def scores(ranking):
    return {run.run: run.score for run in ranking.runs}
