"""Run the commands in a page's `console` blocks, and put what they print below each."""

import re
import shlex
import sys
import textwrap
from pathlib import Path

from typer.main import get_command
from typer.testing import CliRunner

from triage.cli import app

PROGRAM = get_command(app)
TERMINAL = textwrap.TextWrapper(116, subsequent_indent="  ", break_on_hyphens=False)
BLOCK = re.compile(r"(?<=```console\n).*?(?=```)", re.S)
VARYING = re.compile(r"\b[0-9a-f]{8}(?:[0-9a-f]{24})?\b|\d{4}-\d\d-\d\d \d\d:\d\d")  # ids and times


def printed_by(command: str) -> list[str]:
    """The lines that a command prints, run in the current folder. It may end in `| head -N`."""
    command, _, head = command.partition(" | head -")
    with CliRunner().isolation() as (_, _, both):
        try:
            PROGRAM.main(shlex.split(command)[1:], prog_name="triage")
        except SystemExit as ending:
            code = ending.code
        sys.stdout.flush()
        sys.stderr.flush()
        text = both.getvalue().decode().replace(str(Path.cwd()), "~/evals")
    if code and not (code == 1 and command.startswith("triage check")):
        raise RuntimeError(f"{command} exited {code}:\n{text}")
    lines = text.splitlines()[: int(head) if head else None]
    return [part for line in lines for part in TERMINAL.wrap(line) or [""]]


def rerun(block: re.Match[str]) -> str:
    commands = re.findall(r"^\$ (.*)", block[0], re.M)
    fresh = "\n".join("\n".join([f"$ {command}", *printed_by(command), ""]) for command in commands)
    return block[0] if VARYING.sub("", fresh) == VARYING.sub("", block[0]) else fresh


def with_real_output(page: str) -> str:
    """The page as it should be. The current folder must hold `sample_data` and no workspace."""
    return BLOCK.sub(rerun, page)
