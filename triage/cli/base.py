"""What every command shares: its common options, its output, and how it fails."""

import inspect
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, is_dataclass
from functools import cached_property, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TextIO, TypeVar

import typer
from typer import Option
from typer.core import TyperCommand, TyperGroup

from triage.cli.progress import progress
from triage.errors import TriageError, explained, is_ctrl_c
from triage.text import visible

if TYPE_CHECKING:
    from rich.text import Text

    from triage.model import ReadOptions
    from triage.records.scores import Scope
    from triage.workspace import Workspace

Record = TypeVar("Record")
LEADING = ("demo", "open", "import", "rank", "compare", "report")  # the panel Start, in order
PANELS = ("Start", "Look", "Aim", "Decide", "Release", "Holdout", "Data")
LINES_AT_ONCE = 200  # so that a long list starts to show at once
UNBOUNDED = 10_000  # the width of a pipe
# JSON leaves these as they are, and a terminal would obey them.
_CONTROLS = re.compile("[\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")


def _with_bare_flags(parameters: list[Any]) -> list[Any]:
    """Typer's help puts <bool> after a flag, as if it took a value."""
    for parameter in parameters:
        if getattr(parameter, "is_flag", False):
            parameter.metavar = ""
    return parameters


class Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_bare_flags(super().get_params(ctx))


class InPanelOrder(Group):
    def list_commands(self, ctx: Any) -> list[str]:
        others = [name for name in self.commands if name not in LEADING]
        return [*LEADING, *sorted(others, key=lambda name: PANELS.index(vars(self.commands[name])["rich_help_panel"]))]


app = typer.Typer(
    cls=InPanelOrder,
    help="See where model rankings conflict, review the cases behind them, and keep a trail of every correction.\n\n"
    "Most work needs only `triage open FILE`, and the other commands under Start.",
    epilog="Try `triage demo`, or `triage open results.csv`. `triage COMMAND --help` has examples.",
    pretty_exceptions_enable=False,  # they could print a case's text
    context_settings={"help_option_names": ["-h", "--help"]},
)
# `triage --workspace DIR rank` means the same as `triage rank --workspace DIR`.
before_command: dict[str, Path | None] = {}

WorkspaceOption = Annotated[
    Path | None, Option("--workspace", "-w", help="The workspace; else TRIAGE_WORKSPACE, or the nearest .triage.")
]
Reason = Annotated[str, Option("--reason", "-r", help="Why; it goes into the log.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Go ahead without asking.")]
DryRun = Annotated[bool, Option("--dry-run", help="Show what would happen, and stop.")]
Force = Annotated[bool, Option("--force", help="Overwrite a file that triage did not write.")]
Runs = Annotated[list[str] | None, Option("--run", metavar="RUN", help="A run; give it twice for a pair.")]


@contextmanager
def _writing_to(stream: TextIO) -> Iterator[None]:
    """A reader that has had enough changes neither what a command does nor its exit code."""
    progress.stop()
    try:
        yield
        stream.flush()
    except OSError as error:
        # Or Python would complain once more, on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise TriageError(
                f"The output cannot be written: {error.strerror}. Anything that was recorded is kept."
            ) from None


def _pasteable(message: str) -> str:
    """A message whose commands name the workspace, if this one did."""
    given = before_command.get("workspace")
    return message.replace("`triage", f"`triage -w {shlex.quote(str(given))}") if given else message


def _with_pasteable_commands(line: "Text") -> "Text":
    from triage.views.layout import COMMAND

    if before_command.get("workspace"):
        for start in sorted((span.start for span in line.spans if span.style == COMMAND), reverse=True):
            head, program, rest = line.divide([start, start + len("`triage")])
            line = head + _pasteable(program.plain) + rest
    return line


def warn(message: str) -> None:
    with suppress(TriageError), _writing_to(sys.stderr):
        print(visible(_pasteable(message)), file=sys.stderr)


def goes_on() -> bool:
    """Ask the user."""
    progress.stop()
    if yes := typer.confirm("Go on?", err=True):
        progress.start()
    return yes


def print_text(text: str) -> None:
    with _writing_to(sys.stdout):
        sys.stdout.write(text)


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_lines(view: "Callable[[int], list[Text]]", to_stderr: bool = False) -> None:
    stream = sys.stderr if to_stderr else sys.stdout
    if stream.isatty():
        from rich.console import Console

        console = Console(file=stream, markup=False, emoji=False, highlight=False)
        lines = list(map(_with_pasteable_commands, view(console.width)))
        progress.stop()
        for start in range(0, len(lines), LINES_AT_ONCE):
            console.print(*lines[start : start + LINES_AT_ONCE], sep="\n", soft_wrap=True)
    else:
        lines = list(map(_with_pasteable_commands, view(UNBOUNDED)))
        with _writing_to(stream):
            stream.writelines(f"{line.plain.rstrip()}\n" for line in lines)


@dataclass
class Call:
    workspace: WorkspaceOption = None
    json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False

    @cached_property
    def ws(self) -> "Workspace":
        from triage.workspace import Workspace

        return Workspace(self.workspace or before_command.get("workspace"), warn=warn)

    def show(self, record: Record, view: "Callable[[Record, int], list[Text]]", key: str = "") -> None:
        """As text, or as JSON; a list goes under `key`, so that the output is always one object."""
        if not self.json:
            print_lines(lambda width: view(record, width))
            return
        import msgspec

        text = msgspec.json.encode({key: record} if key else record, enc_hook=str).decode()
        safe = _CONTROLS.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
        with _writing_to(sys.stdout):
            sys.stdout.flush()
            sys.stdout.buffer.write(safe.encode() + b"\n")

    def say(self, record: object, text: str) -> None:
        from triage.views.layout import paragraph

        self.show(record, lambda _, width: paragraph(text, width))

    def done(self, receipt: Any) -> None:
        from triage.views.records import receipt_lines

        self.show(receipt, receipt_lines)


@dataclass
class Scoped(Call):
    lens: Annotated[str, Option(help="The lens; else the default one.")] = ""
    revision: Annotated[str, Option(help="draft, original, or a release such as r1.")] = "draft"
    where: Annotated[str, Option(help="A filter, such as 'subject=virology risk!=low'.")] = ""
    metric: Annotated[str, Option(help="A metric or measure: score, p95:latency, macro_f1.")] = ""

    @property
    def scope(self) -> "Scope":
        return {"lens": self.lens, "revision": self.revision, "where": self.where, "metric": self.metric}


@dataclass
class Reading:
    encoding: Annotated[str, Option(help="The encoding of text files.", rich_help_panel="Reading")] = "utf-8"
    separator: Annotated[str | None, Option(help="What parts the columns.", rich_help_panel="Reading")] = None
    decimal: Annotated[Literal[".", ","] | None, Option(help="The decimal mark.", rich_help_panel="Reading")] = None
    table: Annotated[str | None, Option(help="The sheet or table to read.", rich_help_panel="Reading")] = None

    @property
    def options(self) -> "ReadOptions":
        from triage.model import ReadOptions

        return ReadOptions(self.encoding, self.separator, self.decimal, self.table)


def with_shared_options(function: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter into its fields, for Typer, and each expected failure into a message and exit 2."""
    own = inspect.signature(function).parameters.values()
    shared: dict[str, Any] = {one.name: one.annotation for one in own if is_dataclass(one.annotation)}

    @wraps(function)
    def run(**values: Any) -> None:
        before_command["workspace"] = values.get("workspace") or before_command.get("workspace")
        for name, kind in shared.items():
            values[name] = kind(**{field.name: values.pop(field.name) for field in fields(kind)})
        with _failing_cleanly():
            progress.start()
            try:
                function(**values)
            finally:
                progress.stop()
            with _writing_to(sys.stdout):
                sys.stdout.flush()

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in own if parameter.name not in shared
    ]
    options = [field for kind in shared.values() for field in fields(kind)]
    parameters += [
        inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=field.type)
        for field in sorted(options, key=lambda field: field in fields(Call))  # help ends with what every command has
    ]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


@contextmanager
def _failing_cleanly() -> Iterator[None]:
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    try:
        yield
    except BrokenPipeError:
        with _writing_to(sys.stdout):
            raise
    except (KeyboardInterrupt, Exception) as error:
        if is_ctrl_c(error):
            warn("Interrupted. The workspace is intact.")
            raise typer.Exit(130) from None
        if (message := explained(error)) is None:
            raise
        warn(f"Error: {message}")
        raise typer.Exit(2) from None


def command(
    panel: str | typer.Typer, name: str | None = None, example: str = ""
) -> Callable[[Callable[..., None]], None]:
    """Register a command in a panel of the help, or in a group of commands."""

    def register(function: Callable[..., None]) -> None:
        group, title = (app, panel) if isinstance(panel, str) else (panel, None)
        epilog = f"Example: triage {example}" if example else None
        add = group.command(name or function.__name__, cls=Command, epilog=epilog, rich_help_panel=title)
        add(with_shared_options(function))

    return register


def group(panel: str, name: str, example: str = "") -> Callable[[Callable[..., None]], typer.Typer]:
    """Register a command that has subcommands, and runs by itself when none is named."""

    def register(function: Callable[..., None]) -> typer.Typer:
        alone, commands = with_shared_options(function), typer.Typer(cls=Group)

        def start(context: typer.Context, **values: Any) -> None:
            before_command["workspace"] = values["workspace"] or before_command.get("workspace")
            if context.invoked_subcommand is None:
                alone(**values)

        context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=typer.Context)
        vars(start)["__signature__"] = inspect.Signature([context, *inspect.signature(alone).parameters.values()])
        start.__annotations__ = {"context": typer.Context, **alone.__annotations__}
        commands.callback(invoke_without_command=True)(start)
        app.add_typer(
            commands,
            name=name,
            help=function.__doc__,
            rich_help_panel=panel,
            epilog=f"Example: triage {example}" if example else None,
        )
        return commands

    return register
