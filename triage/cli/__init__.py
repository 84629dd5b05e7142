"""The command line, one module a topic. Heavy imports happen inside the commands, so that help starts at once."""

import atexit
import gc
import os
import sys
from copy import copy

import typer

from triage.cli import data, decisions, holdout, lenses, looking, releases, starting
from triage.cli.base import app

__all__ = ["app", "data", "decisions", "holdout", "lenses", "looking", "main", "releases", "starting"]


def tune_process() -> None:
    """Settings for a process that is all ours. The API leaves these to its caller."""
    # Imports and the log make many objects that last. Collecting among them, now and at exit, only costs time.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # A thread that has waited for DuckDB or a key should not wait Python's usual 5 ms for its turn as well.
    sys.setswitchinterval(0.0005)
    # After each matrix product, idle OpenBLAS threads would spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")


def main() -> None:
    tune_process()
    completing = "_TRIAGE_COMPLETE" in os.environ
    (app if completing else _only(set(sys.argv[1:])))(prog_name="triage")


def _only(words: set[str]) -> typer.Typer:
    """Typer builds every option of every command at each start. Those not named need only their name and help."""
    lean = copy(app)
    lean.registered_commands = [copy(info) for info in app.registered_commands]
    lean.registered_groups = [copy(info) for info in app.registered_groups]
    for command in lean.registered_commands:
        if command.name not in words:
            command.help, command.callback = command.callback.__doc__, lambda: None
    for group in lean.registered_groups:
        if group.name not in words:
            group.typer_instance = typer.Typer()
    return lean
