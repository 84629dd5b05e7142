"""Words that many sealed cases share would make a pattern, and still come out of no summary."""

import pytest

from tests.workspace.lifecycle import jsonl
from triage import TriageError, View, Workspace

pytestmark = pytest.mark.usefixtures("shared_cache")

MARKER = "kumquat"
IDS = [f"q{number}" for number in range(120)]


def result(case, run, is_marked):
    """The run `new` fails just the marked cases."""
    word = MARKER if is_marked else "plain"
    fails = is_marked and run == "new"
    call = {"role": "assistant", "tool_calls": [{"function": {"name": word, "arguments": "{}"}}]}
    reply = {"role": "tool", "content": f"Error: no {word}" if fails else "ok"}
    return {
        "case_id": case,
        "run": run,
        "input": f"A {word} question about {case}",
        "reference": f"{word} yes",
        "output": f"{word} no" if fails else f"{word} yes",
        "topic": word,
        "score": int(not fails),
        "transcript": [{"role": "user", "content": word}, call, reply],
    }


def summaries(ws, example, **scope):
    like = View(runs=("new",), like=(example,), where="role=holdout,diagnostic", **scope)
    return {
        "patterns": lambda: ws.patterns("new", **scope),
        "what got worse": lambda: ws.patterns("new", "old", **scope),
        "since": lambda: [ws.since(**scope), ws.listing(View("newly-failing", **scope))],
        "slices": lambda: ws.slices("new", **scope),
        "confusion": lambda: ws.confusion("new", **scope),
        "more like this": lambda: ws.more_like(like, limit=len(IDS)),
        "typical": lambda: ws.listing(View("typical", ("new",), **scope)),
    }


@pytest.fixture
def held(tmp_path):
    """The cases that the split will take."""
    trial = Workspace(tmp_path / "trial" / ".triage")
    trial.import_(jsonl({"case_id": case, "score": 1} for case in IDS))
    trial.split("1/2", "why", salt="fixed")
    return set(trial.queue(View("holdout")).ids())


def test_what_sealed_cases_have_in_common_is_in_no_summary(ws, held):
    for run in ("old", "new"):
        ws.import_(jsonl(result(case, run, case in held) for case in IDS))
    example = min(set(IDS) - held)
    ws.release("all of them can be read")
    assert [name for name, ask in summaries(ws, example).items() if MARKER not in repr(ask())] == []

    ws.split("1/2", "why", salt="fixed")
    assert set(ws.queue(View("holdout")).ids()) == held
    for scope in ({}, {"revision": "r1"}, {"revision": "original"}, {"lens": "holdout"}):
        for name, ask in summaries(ws, example, **scope).items():
            try:
                answer = repr(ask())
            except TriageError as error:
                answer = str(error)
            assert MARKER not in answer, (name, scope)
