"""Two versions of an agent that are level overall, where the later one loops on refunds."""

import json
from pathlib import Path

import pytest

from triage import View


def result(number, passes, calls):
    messages = [{"role": "user", "content": f"task {number}"}]
    for call, returned in enumerate(calls):
        function = {"name": "lookup", "arguments": "{}"}
        messages.append({"role": "assistant", "tool_calls": [{"id": f"c{call}", "function": function}]})
        messages.append({"role": "tool", "tool_call_id": f"c{call}", "content": returned})
    output = "All done." if passes else "I gave up."
    messages.append({"role": "assistant", "content": output})
    case = {"id": f"q{number}", "input": f"task {number:02}", "kind": "refund" if number < 20 else f"other{number % 4}"}
    return case | {"messages": messages, "output": output, "score": int(passes)}


@pytest.fixture
def agents(ws):
    """v2 fails 12 of 20 refunds and crashes twice. v1 fails 12 others. Polling until a job is ready is no loop."""
    polling = ["10%", "50%", "90%", "ready"]
    old = [result(n, not 20 <= n < 32, polling) for n in range(60)]
    new = [result(n, n >= 12, polling if n >= 12 else ["nothing"] * 4) for n in range(60)]
    new[-2:] = [row | {"score": None, "output": None, "error": "timeout"} for row in new[-2:]]
    for name, rows in (("v1.jsonl", old), ("v2.jsonl", new)):
        Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        ws.import_(name)
    return ws


def said(printed):
    return " ".join(printed.stdout.split())


def test_counts_that_include_errors_say_so(agents, cli):
    assert len(agents.queue(View("failures", runs=("v2",)))) == agents.slices("v2").failures == 12
    assert "12 failures and 2 errors in 60 outputs" in said(cli("patterns", "v2"))
    assert "14 newly failing 0 read, 14 unread includes 2 errors" in said(cli("compare"))


def test_a_slice_that_fell_is_named_only_if_it_survives_the_correction(agents, cli):
    for runs in ((), ("v1", "v2"), ("v2", "v1")):
        assert "v2 trails v1 on kind=refund by 60.0 points" in said(cli("compare", *runs))
    slices = agents.compare("v2", "v1").slices
    assert slices[0].adjusted_p == pytest.approx(slices[0].p * len(slices))
    assert "trails" not in said(cli("compare", "v1", "--since", "v2"))


def test_a_repeated_tool_call_is_a_pattern(agents):
    loop = agents.patterns("v2").patterns[0]
    assert (loop.name, loop.rule, loop.cases) == ("repeats the same tool call", "output_is=repeating", 12)


async def test_the_screens_name_the_slice_and_show_the_failing_answer_first(using, agents):
    async with using(agents) as user:
        await user.press("S")
        assert "v2 trails v1 on kind=refund" in user.words
        await user.press("enter")
        assert "Runs ✗v2 ✓v1" in user.words
        assert "I gave up." in user.words
