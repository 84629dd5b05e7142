"""The command line, one module a topic. Heavy imports happen inside the commands, so that help starts at once."""

from triage.cli import data, decisions, holdout, lenses, looking, releases, starting
from triage.cli.base import app

__all__ = ["app", "data", "decisions", "holdout", "lenses", "looking", "main", "releases", "starting"]


def main() -> None:
    app(prog_name="triage")
