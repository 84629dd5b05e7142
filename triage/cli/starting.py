"""Getting data in, and opening the screens."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer import Argument, Option

from triage.cli.base import (
    Call,
    DryRun,
    Reading,
    Reason,
    WorkspaceOption,
    Yes,
    app,
    at_a_terminal,
    before_command,
    command,
    goes_on,
    print_lines,
    warn,
    with_shared_options,
)
from triage.cli.progress import progress
from triage.errors import ScoresExistError

if TYPE_CHECKING:
    from triage.answers import Answers
    from triage.records.imports import ImportReport

Files = Annotated[
    list[Path] | None,
    Argument(metavar="FILE", help="Tables of results, harness logs or folders of them; - is standard input."),
]


def _meaning(text: str, metavar: str | None = None, *names: str) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Meaning")


@dataclass
class Importing:
    cases: Annotated[Path | None, Option(help="A table of cases: ids, inputs, references and fields.")] = None
    run: Annotated[str | None, Option(help="The run's name, for files that hold one run.")] = None
    map: Annotated[list[str] | None, Option(metavar="ROLE=COLUMN", help="Say which column is what.")] = None
    direction: Annotated[Literal["higher", "lower"] | None, _meaning("Which way the score is better.")] = None
    range: Annotated[str | None, _meaning("The ends of the score's scale.", "LOW..HIGH")] = None
    passing: Annotated[str | None, _meaning("The categories that pass, or the pass mark.", "A,B", "--pass")] = None
    unscored: Annotated[list[str] | None, _meaning("A number that stands for no score, such as -1.", "NUMBER")] = None
    scale: Annotated[list[str] | None, _meaning("Multiply a run's scores, to match the others.", "RUN=FACTOR")] = None
    rank_by: Annotated[str | None, _meaning("Make a statistic, such as pass@5, the default lens.", "NAME")] = None
    by_content: Annotated[bool, Option("--by-content", help="Match cases by their input, not their id.")] = False
    scorer: Annotated[str, Option(help="How to score the outputs, in place of any scores that they have.")] = ""
    replace: Annotated[bool, Option("--replace", help="Overwrite results that the run already has.")] = False
    update: Annotated[bool, Option("--update", help="Take changed cases from these files.")] = False
    keep_references: Annotated[
        bool, Option("--keep-references", help="Keep the earlier references, where these files have others.")
    ] = False
    reason: Reason = ""
    yes: Yes = False
    dry_run: DryRun = False

    @property
    def answers(self) -> "Answers":
        from triage.answers import Answers

        several = {"--map": self.map, "--unscored": self.unscored, "--scale": self.scale}
        single = {
            "--direction": self.direction,
            "--range": self.range,
            "--pass": self.passing,
            "--rank-by": self.rank_by,
        }
        typed = [(option, value) for option, values in several.items() for value in values or ()]
        typed += [(option, value) for option, value in single.items() if value]
        return Answers(references="keep" if self.keep_references else "").with_options(typed)


def _has_screens(call: Call) -> bool:
    return at_a_terminal() and not call.json


def _prepare_screens(call: Call) -> None:
    if _has_screens(call):
        from triage.tui import load_meanwhile

        load_meanwhile()


def _import(call: Call, files: list[Path], given: Importing, reading: Reading) -> "ImportReport":
    def confirm(report: "ImportReport") -> bool:
        from triage.views.records import import_lines

        print_lines(lambda width: import_lines(report, width), to_stderr=True)
        warn(report.question)
        return goes_on()

    def attempt(answers: "Answers") -> "ImportReport":
        return call.ws.import_(
            *files,
            cases=given.cases,
            run=given.run,
            answers=answers,
            options=reading.options,
            by_content=given.by_content,
            scorer=given.scorer,
            replace=given.replace,
            update=given.update,
            reason=given.reason,
            yes=given.yes,
            dry_run=given.dry_run,
            confirm=confirm if at_a_terminal() else None,
            progress=progress.report,
        )

    can_read_twice = all(path.is_file() or path.is_dir() for path in (*files, given.cases) if path)
    if _has_screens(call) and can_read_twice and not given.yes:
        from triage.cli.doubts import asking

        return asking(attempt, given.answers)
    return attempt(given.answers)


def _report(call: Call, report: "ImportReport", to_stderr: bool = False) -> None:
    from triage.views.records import import_lines, imported_line

    if to_stderr:
        print_lines(lambda width: [*import_lines(report, width), imported_line(report)], to_stderr)
    else:
        call.show(report, lambda report, width: [*import_lines(report, width), imported_line(report)])


def _open(call: Call, report: "ImportReport | None" = None, folders: Sequence[Path] = (), **options: Any) -> None:
    """The screens, or without a terminal what the first one shows. New files in `folders` are read with `options`."""
    if _has_screens(call):
        from triage.tui import run
        from triage.tui.folder_watch import FolderWatch

        workspace = call.ws
        progress.stop()
        run(workspace, report.notes if report else [], FolderWatch(folders, options))
        return
    from rich.text import Text

    from triage.views.analyses import conflicts_lines
    from triage.views.boards import ranking_lines, slices_lines

    ranking, found = call.ws.rank(), call.ws.conflicts()
    slices = call.ws.slices(limit=10) if len(ranking.runs) == 1 else None
    call.show(
        {"revision": ranking.revision, "lens": ranking.lens, "runs": ranking.runs, "conflicts": found.conflicts},
        lambda _, width: [
            *ranking_lines(ranking, width),
            Text(),
            *(slices_lines(slices, width) if slices else conflicts_lines(found, width)),
        ],
    )


@app.callback(invoke_without_command=True)
def start(
    context: typer.Context,
    workspace: WorkspaceOption = None,
    version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    before_command["workspace"] = workspace
    if version:
        from importlib.metadata import version as installed

        print(f"triage {installed('eval-triage')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        with_shared_options(lambda: _open(Call()))()


@command("Start", example="demo --keep my-demo")
def demo(
    keep: Annotated[
        Path | None, Option(help="Keep the demo's workspace in this folder; else it is thrown away.")
    ] = None,
    judged: Annotated[bool, Option("--judged", help="Replies scored by a biased judge, to try an audit on.")] = False,
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Try triage on synthetic data, in a workspace of its own."""
    from tempfile import TemporaryDirectory

    from triage.demo import JUDGED_NAME, NAME, build_demo, build_judged_demo

    build, name = (build_judged_demo, JUDGED_NAME) if judged else (build_demo, NAME)
    with ExitStack() as stack:
        call = Call(json=json)
        _prepare_screens(call)
        call.ws = build(keep or Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True))) / name)
        _open(call)


@command("Start", "open", example="open results.csv --cases cases.csv")
def open_(call: Call, reading: Reading, given: Importing, files: Files = None) -> None:
    """Import any files, then open the screens. New logs in a folder are offered as they come."""
    _prepare_screens(call)
    folders = [path for path in files or () if path.is_dir()]
    try:
        report = _import(call, files or [], given, reading) if files or given.cases else None
    except ScoresExistError:
        if folders != files or given.dry_run or not _has_screens(call):
            raise
        report = None  # the screens offer the new files, and ask about these scores
    if report:
        _report(call, report, to_stderr=not given.dry_run)
    if not given.dry_run:
        options = {"cases": given.cases, "by_content": given.by_content, "scorer": given.scorer}
        _open(call, report, folders, options=reading.options, **options)


@command("Start", "import", example="import logs/   ·   triage import new.csv --run v2 --map score=accuracy")
def import_(call: Call, reading: Reading, given: Importing, files: Files = None) -> None:
    """Add results and cases to the workspace."""
    _report(call, _import(call, files or [], given, reading))
