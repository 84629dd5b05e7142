"""The screens. They draw records from `views`, and reach the workspace only from worker threads."""

from collections.abc import Sequence

from triage.workspace import Workspace


def run(workspace: Workspace, notes: Sequence[str] = ()) -> None:
    from triage.tui.app import TriageApp
    from triage.tui.images import prepare

    prepare()
    app = TriageApp(workspace, notes)
    app.run()
    if app.return_code:
        raise SystemExit(app.return_code)
