"""The screens. They draw records from `views`, and reach the workspace only from worker threads."""

import os
from collections.abc import Sequence

from triage.workspace import Workspace


def run(workspace: Workspace, notes: Sequence[str] = ()) -> None:
    # Milliseconds that Textual waits to tell Escape from the start of another key. Its default can be felt.
    os.environ.setdefault("ESCDELAY", "25")
    from triage.tui.app import TriageApp
    from triage.tui.images import prepare

    workspace.version()  # a damaged log is a plain error, before the screen changes
    prepare()
    app = TriageApp(workspace, notes)
    try:
        app.run()
    finally:
        app.jobs.join()
    if app.return_code:
        raise SystemExit(app.return_code)
