"""The screens. They draw records from `views`, and reach the workspace only from worker threads."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from threading import Thread

from triage.tui.crashes import crash_report
from triage.tui.folder_watch import FolderWatch
from triage.workspace import Workspace

# Milliseconds that Textual waits to tell Escape from the start of another key. Its default can be felt.
os.environ.setdefault("ESCDELAY", "25")


def load_meanwhile() -> None:
    """Load Textual and SciPy on a thread while a file is imported, during which DuckDB leaves Python idle."""

    def load() -> None:
        import_module("triage.tui.app")
        import_module("scipy.special")

    Thread(target=load).start()


def run(workspace: Workspace, notes: Sequence[str] = (), folders: FolderWatch | None = None) -> None:
    from triage.tui.app import TriageApp

    workspace.version()  # a damaged log is a plain error, before the screen changes
    app = TriageApp(workspace, notes, folders)
    try:
        app.run()
    finally:
        app.jobs.join()
    if app.return_code:
        print(crash_report(app.crash), file=sys.stderr)
        raise SystemExit(app.return_code)
