"""The options with which a command takes its cases from a queue or filter, in place of ids."""

from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option

from triage.cli.base import Call, at_a_terminal, goes_on, warn
from triage.errors import NeedsConfirmationError, TriageError

Cases = Annotated[list[str] | None, Argument(metavar="CASE", help="Case ids; or give --where or --queue.")]
PANEL = "Many at once"


@dataclass
class Selecting(Call):
    where: Annotated[str, Option(help="Every case that matches this filter.", rich_help_panel=PANEL)] = ""
    queue: Annotated[str, Option(help="Every case in this queue or saved view.", rich_help_panel=PANEL)] = ""
    run: Annotated[
        list[str] | None,
        Option("--run", metavar="RUN", help="The run that this is about. For a queue of two, the last one."),
    ] = None
    reviewed: Annotated[
        bool, Option("--reviewed", help="Keep the queue's reviewed cases too.", rich_help_panel=PANEL)
    ] = False
    yes: Annotated[bool, Option("--yes", "-y", help="Go ahead without asking.")] = False

    @property
    def subject_run(self) -> str:
        """The run whose outputs a decision is about, if one is named."""
        return self.run[-1] if self.run else ""

    @property
    def sweeps(self) -> bool:
        """Whether the cases come from a queue or filter."""
        return bool(self.where.strip() or self.queue)

    def chosen(self, cases: list[str] | None, action: str, ask: bool = True) -> list[str]:
        """The ids that were typed; or else those selected, once their count is shown and a terminal has agreed."""
        from msgspec.structs import replace

        from triage.views.selection import nothing_selected, selection_sentence

        if bool(cases) == self.sweeps:
            raise TriageError("Give either case ids, or --where FILTER or --queue NAME.")
        if cases:
            if len(self.run or ()) > 1:
                raise TriageError("With case ids, --run names one run. Give it once.")
            return list(dict.fromkeys(cases))
        view = self.ws.view(self.queue or "all", tuple(self.run or ()), where=self.where)
        selection = self.ws.select(replace(view, reviewed=self.reviewed or view.reviewed), action)
        if not selection.cases:
            raise TriageError(nothing_selected(selection))
        warn(selection_sentence(selection))
        if ask and at_a_terminal():
            self.agree()
        return selection.cases

    def agree(self, warning: str = "") -> None:
        """Go on only with --yes, or once the user at a terminal has said so."""
        if self.yes:
            return
        if not at_a_terminal():
            raise NeedsConfirmationError(warning, "Go on with --yes.")
        if warning:
            warn(warning)
        if not goes_on():
            raise TriageError("Nothing was recorded.")
