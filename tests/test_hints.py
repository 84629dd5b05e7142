"""A command that a message names works when it is pasted."""

import ast
import re
import shlex
from pathlib import Path

import pytest
import typer

import triage
from tests.conftest import PROGRAM
from triage.views.layout import paragraph

HINT = re.compile(r"`(triage\b[^`]*)`")
OLD, NEW, LATEST = "bob's old run", 'the "new" run', "the latest"
METRIC, FIELD, LENS, PLACE = "judge's score", "user's tier", "ann's $lens", "my team's evals"


def written_hints():
    """Every command in the source's strings, with X for each value."""
    for path in Path(triage.__file__).parent.rglob("*.py"):
        tree = ast.parse(path.read_text(encoding="utf-8"))
        skipped = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
        for node in ast.walk(tree):
            if isinstance(node, ast.JoinedStr):
                skipped.update(node.values)
                parts = (part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
                yield from HINT.findall("".join(parts))
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in skipped:
                yield from HINT.findall(node.value) if "[^" not in node.value else ()


def test_every_hint_names_a_command_and_options_that_exist():
    hints = set(written_hints()) - {"triage COMMAND --help"}
    assert len(hints) > 30
    for hint in hints:
        command, words = PROGRAM, shlex.split(hint)[1:]
        while words and isinstance(command, typer.core.TyperGroup) and words[0] in command.commands:
            command = command.commands[words.pop(0)]
        assert command is not PROGRAM, hint
        options = {option for parameter in command.params for option in parameter.opts}
        assert {word for word in words if word.startswith("-")} <= options, hint


@pytest.fixture
def awkward(cli, table):
    """Runs commands on a workspace that only an option finds, where every name needs quotes."""
    passes = {OLD: lambda n: n >= 3, NEW: lambda n: n < 30, LATEST: lambda n: True}
    for run, right in passes.items():
        rows = [[f"it's {n}", f"ask {n}", f"{run} {n}", int(right(n)), "gold" if n % 4 else ""] for n in range(40)]
        path = table("r.csv", f"id,input,output,{METRIC},{FIELD}", rows)
        cli("import", path, "--run", run, "--map", f"score={METRIC}", "--map", f"field={FIELD}", "-w", PLACE)

    def hints(*words, code=0):
        found = HINT.findall(cli(*words, "-w", PLACE, code=code).output)
        assert found, words
        return [shlex.split(hint)[1:] for hint in found]

    return hints


def test_hints_run_with_awkward_names_and_a_workspace_given_by_option(awkward, cli):
    fills = {"CASE": "it's 1", "RUN": OLD, "GRADE": "pass", "TEXT": "why", "NAME": "mine", "A": OLD, "B": NEW}
    fills |= {"N": "1", "NUMBER": "1"}

    def paste(*words, code=0):
        filled = ([fills.get(word, word) for word in hint] for hint in awkward(*words, code=code))
        return [cli(*hint).output for hint in filled]

    assert "10 of 10 cases" in paste("compare", NEW, "--since", OLD)[0]
    assert "ungraded" in paste("grade")[0]
    paste("show", "no such case", code=2)
    paste("audit", code=2)
    assert "to grade" in paste("audit")[0]
    paste("prefer")
    paste("prefer", NEW, "--over", OLD, "-r", "reads better")
    paste("quarantine", "it's 2", "--propose", "-r", "odd")
    assert "10 of 10" in paste("lens", "add", LENS, "--weight", f'"{FIELD}"=gold:2', "-r", "why")[0]
    paste("grade", "it's 3", "--run", OLD, "--repeat", "9", "--as", "pass", code=2)
    paste("rank", "--lens", "holdout", code=2)
    paste("conflicts", "--lens", "holdout", code=2)
    paste("export", "--fixtures", "--to", "fixtures", code=2)
    assert Path("fixtures").is_dir() or paste("promote", "it's 5", "-r", "keep")
    assert not Path(".triage").exists()


def test_a_command_is_not_broken_across_lines():
    hint = "`triage metric set 'a b' --direction higher`"
    for width in range(len(hint) + 2, 100):
        lines = [line.plain for line in paragraph(f"Nothing says which way it runs. Settle it with {hint}.", width)]
        assert any(hint in line for line in lines)


def test_a_cases_own_text_is_printed_as_it_is(cli, table):
    cli("import", table("r.csv", "id,input,score", [["q", "Run `triage rank` now", 1]]), "-w", PLACE)
    assert "Run `triage rank` now" in cli("show", "q", "-w", PLACE).stdout
