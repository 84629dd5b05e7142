"""The command line, one module a topic. Heavy imports happen inside the commands, so that help starts at once."""

import atexit
import gc
import os

from triage.cli import audit, data, decisions, holdout, lenses, looking, metrics, releases, starting
from triage.cli.base import app

__all__ = [
    "app",
    "audit",
    "data",
    "decisions",
    "holdout",
    "lenses",
    "looking",
    "main",
    "metrics",
    "releases",
    "starting",
]


def tune_process() -> None:
    """Settings for a process that is all ours. The API leaves these to its caller."""
    # Imports and the log make many objects that last. Looking for cycles among them often only costs time.
    gc.set_threshold(200_000)
    # Python would look through them all several times more as it exits, for a fifth of a short command's time.
    atexit.register(gc.freeze)
    # After each matrix product, idle OpenBLAS threads would spin on the cores that DuckDB needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Most large arrays are used a few times and freed, which does not repay what huge pages cost in a virtual machine.
    os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")


def main() -> None:
    tune_process()
    app(prog_name="triage")
