"""Small workspaces for the tests of imports, decisions and releases."""

import itertools
import json
from pathlib import Path

from triage.model import Decision

_numbers = itertools.count()

LABELS = {"q1": "A", "q2": "B", "q3": "C", "q4": "D"}
OUTPUTS = {"atlas": "ABCA", "birch": "BBAA"}  # 3 of 4 and 1 of 4


def jsonl(rows):
    """A new file in the test's own folder."""
    path = Path(f"rows-{next(_numbers)}.jsonl")
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def cases(labels=LABELS, **columns):
    """Each further column is given by case, for the cases that have it."""
    return jsonl(
        {"case_id": case, "input": f"question {case}", "reference": label}
        | {name: values[case] for name, values in columns.items() if case in values}
        for case, label in labels.items()
    )


def results(outputs=OUTPUTS, labels=LABELS, *, with_reference=False):
    """Scored by exact match. A run with fewer outputs than cases lacks the last ones."""
    return jsonl(
        {"case_id": case, "run": run, "output": output, "score": int(output == label)}
        | ({"reference": label} if with_reference else {})
        for run, given in outputs.items()
        for (case, label), output in zip(labels.items(), given, strict=False)
    )


def judged(scores, run="judge", labels=None, output="in my view"):
    """Scores that no scorer reproduces."""
    return jsonl(
        {"case_id": case, "run": run, "output": output, "score": score}
        | ({"reference": labels[case]} if labels else {})
        for case, score in scores.items()
    )


def quiz(ws):
    ws.import_(results(), cases=cases())
    return ws


def override(ws, case, run, score, **options):
    return ws.decide([Decision("override", case, score, run=run)], "read it", **options)


def board(ws, **scope):
    """Each run's points and its number of scored cases."""
    return {one.run: (round((one.score or 0) * one.cases, 9), one.cases) for one in ws.rank(**scope).runs}


def outcome(ws, case, run, **scope):
    """A result's score, or else its state."""
    result = next(one for one in ws.show(case, **scope).results if one.run == run)
    return result.score if result.state == "scored" else result.state


def lasting_files(ws):
    files = (path for path in ws.path.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "cache" not in path.parts and path.name != "lock"}
