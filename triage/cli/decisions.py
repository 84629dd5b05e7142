"""Commands that decide about cases, and the log that holds them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from triage.cli.base import (
    Call,
    DryRun,
    Reading,
    Reason,
    at_a_terminal,
    command,
    goes_on,
    group,
    print_lines,
    warn,
)
from triage.cli.selection import Cases, Selecting
from triage.errors import NewClassError, TriageError
from triage.text import listed

if TYPE_CHECKING:
    from triage.model import Action
    from triage.records.decisions import Receipt

ISSUE_KINDS = (
    "wrong-reference, several-right-answers, no-right-answer, unclear-input, outdated, scorer-fault, duplicate "
    "or infrastructure."
)
Propose = Annotated[bool, Option("--propose", help="Leave it open for someone to accept.")]
Id = Annotated[str, Argument(metavar="ID", help="An id from `triage issues`, or its first characters.")]
AtStep = Annotated[int, Option(help="Point to this step of the transcript.", show_default=False)]
NewClass = Annotated[bool, Option("--yes", "-y", help="Go ahead even if no case has that class yet.")]


def _confirmed(attempt: "Callable[[bool], Receipt]", yes: bool) -> "Receipt":
    """Make a decision, and at a terminal ask before it adds a class."""
    try:
        return attempt(yes)
    except NewClassError as doubt:
        if not at_a_terminal():
            raise
        warn(f"{doubt.question} Going on adds a new class.")
        if not goes_on():
            raise TriageError("Nothing was recorded.") from None
    return attempt(True)


@dataclass
class Filing(Selecting):
    reason: Reason = ""
    kind: Annotated[str, Option(help=ISSUE_KINDS)] = ""
    repeat: Annotated[str, Option(help="Only this repeat of the run.")] = ""
    propose: Propose = False
    dry_run: DryRun = False

    def decide(self, action: "Action", cases: list[str] | None, value: str = "", name: str = "", step: int = 0) -> None:
        from triage.decision_kinds import KINDS
        from triage.model import Decision, issue_kind

        kind, ids = issue_kind(self.kind), self.chosen(cases, action, ask=not self.dry_run)
        if action == "link" and self.sweeps:
            ids = [case for case in ids if case != value]
        run = "" if self.sweeps and KINDS[action].run == "never" else self.subject_run  # it only chose the queue
        decisions = [
            Decision(action, case, value, kind=kind, run=run, name=name, repeat=self.repeat, step=step) for case in ids
        ]

        def attempt(yes: bool) -> "Receipt":
            return self.ws.decide(
                decisions, self.reason, propose=self.propose, with_effect=True, yes=yes, dry_run=self.dry_run
            )

        self.done(_confirmed(attempt, self.yes))


@command("Decide", example="issue q17 --kind unclear-input --reason 'two readings'")
def issue(call: Filing, cases: Cases = None) -> None:
    """File a doubt about cases. It changes no score."""
    call.decide("issue", cases)


@command("Decide", example="quarantine q17 q18 -r 'no answer'   ·   triage quarantine --where source=old -r outdated")
def quarantine(call: Filing, cases: Cases = None) -> None:
    """Hold cases out of the scores while they are looked into."""
    call.decide("quarantine", cases)


@command("Decide")
def restore(call: Filing, cases: Cases = None) -> None:
    """Bring quarantined cases back."""
    call.decide("restore", cases)


@command(
    "Decide",
    example="correct q04 --to Canberra --reason 'not Sydney'   ·   triage correct q04 --run atlas --score pass -r ok",
)
def correct(
    call: Filing,
    cases: Cases = None,
    to: Annotated[str | None, Option(help="Replace the reference.")] = None,
    add: Annotated[str | None, Option(help="Accept this answer as well.")] = None,
    score: Annotated[str | None, Option(help="Grade the output of --run, as a fault of the scorer.")] = None,
    metric: Annotated[str, Option(help="The metric, for --score.")] = "",
    field: Annotated[str | None, Option(metavar="NAME=VALUE", help="Set a field.")] = None,
) -> None:
    """Correct a reference, a score or a field."""
    given = sum(value is not None for value in (to, add, score, field))
    if given != 1 or (metric and score is None) or (field is not None and "=" not in field):
        raise TriageError("Give one of --to VALUE, --add VALUE, --run RUN --score SCORE, or --field NAME=VALUE.")
    if field is not None:
        name, _, value = field.partition("=")
        call.decide("field", cases, value, name=name)
    elif score is not None:
        call.decide("override", cases, score, name=metric)
    else:
        call.decide("add" if to is None else "correct", cases, to or add or "")


@command("Decide", example="grade q04 q09 --run atlas --as fail")
def grade(
    call: Filing,
    cases: Cases = None,
    value: Annotated[str, Option("--as", metavar="pass|fail|NUMBER", help="It counts in place of the score.")] = "",
    metric: Annotated[str, Option(help="The score; else the main one.")] = "",
) -> None:
    """Grade a run's outputs. Without cases, show what is graded and how reviewers agree."""
    from triage.views.grades import grading_lines

    if value:
        call.decide("grade", cases, value, metric)
    elif cases or call.queue or call.run:
        raise TriageError("Give the grade with --as pass, --as fail or --as NUMBER.")
    else:
        call.show(call.ws.grading(where=call.where, metric=metric), grading_lines)


@command("Decide")
def confirm(call: Filing, cases: Cases = None) -> None:
    """Record that the label is right, and that you have read the outputs."""
    call.decide("confirm", cases)


@command("Decide")
def defer(call: Filing, cases: Cases = None) -> None:
    """Put cases off, into the deferred queue."""
    call.decide("defer", cases)


@command("Decide", example="note q17 --reason 'ignores the negation'")
def note(call: Filing, cases: Cases = None, step: AtStep = 0) -> None:
    """Keep a free note, given as --reason, with cases or a run's outputs."""
    call.decide("note", cases, step=step)


@command("Decide", example="tag negation q17 q18   ·   triage tag slow --queue failures --run atlas")
def tag(
    call: Filing,
    name: str,
    cases: Cases = None,
    remove: Annotated[bool, Option("--remove", help="Take the tag off.")] = False,
    step: AtStep = 0,
) -> None:
    """Tag cases with a failure mode."""
    call.decide("untag" if remove else "tag", cases, name, step=step)


@command("Decide", example="apply decisions.csv --dry-run")
def apply(
    call: Call,
    reading: Reading,
    file: Path,
    reason: Reason = "",
    propose: Propose = False,
    yes: NewClass = False,
    dry_run: DryRun = False,
) -> None:
    """Take many decisions from a table (case_id, action, value, reason), all or none."""

    def attempt(yes: bool) -> "Receipt":
        return call.ws.apply(file, reason, options=reading.options, propose=propose, yes=yes, dry_run=dry_run)

    call.done(_confirmed(attempt, yes))


@command("Decide")
def issues(call: Call, closed: Annotated[bool, Option("--all", help="Those that are decided too.")] = False) -> None:
    """Issues, proposals and disputes that wait for a decision, and quarantines."""
    from triage.views.layout import cell
    from triage.views.records import issue_row

    call.show(call.ws.issues(closed), lambda found, _: [*map(issue_row, found)] or [cell("Nothing is open.")], "issues")


@command("Decide")
def accept(call: Call, issue_id: Id, reason: Reason = "", dry_run: DryRun = False) -> None:
    """Accept a proposal or an issue, or the newer side of a dispute."""
    call.done(call.ws.accept(issue_id, reason, dry_run=dry_run))


@command("Decide")
def reject(call: Call, issue_id: Id, reason: Reason = "") -> None:
    """Reject a proposal or an issue, or keep the older side of a dispute."""
    call.done(call.ws.reject(issue_id, reason))


@command("Decide")
def undo(call: Call, entry: Annotated[str, Argument(metavar="ID", help="An entry from `triage log`.")] = "") -> None:
    """Take back your latest decision, or any entry by its id."""
    call.done(call.ws.undo(entry))


@command("Decide")
def redo(call: Call) -> None:
    """Take back your latest undo."""
    call.done(call.ws.redo())


@command("Decide", example="log --case q04")
def log(
    call: Call,
    case: Annotated[str, Option(help="Only entries about this case.")] = "",
    limit: Annotated[int | None, Option(min=1, help="Only the latest few.")] = None,
) -> None:
    """Every entry, oldest first."""
    from triage.views.records import log_row

    call.show(call.ws.log(case, -(limit or 0)), lambda lines, _: [*map(log_row, lines)], "entries")


@command("Decide", example="redact q17 --reason 'personal data'")
def redact(
    call: Selecting,
    cases: Cases = None,
    reason: Reason = "",
    keep: Annotated[
        list[str] | None, Option(metavar="ID", help="Spare an entry that only shares a name or number with the case.")
    ] = None,
    dry_run: DryRun = False,
) -> None:
    """Erase cases' text from the workspace for good, keeping ids and scores."""
    from triage.views.redaction import mention_lines, redaction_preview

    cases, yes = call.chosen(cases, "redact", ask=False), call.yes
    spared = tuple(prefix.lower() for prefix in keep or ())
    if dry_run or (reason and not yes):
        mentions = [one for one in call.ws.mentions(cases) if not (one.shares and one.entry.startswith(spared))]
        if dry_run:
            call.show(mentions, redaction_preview, "mentions")
            return
        if mentions:
            print_lines(lambda width: mention_lines(mentions, width), to_stderr=True)
        if at_a_terminal():
            warn(f"This erases the text of {listed(cases, 20)}, and cannot be undone.")
            yes = goes_on()
    call.done(call.ws.redact(cases, reason, yes=yes, keep=spared))


@group("Decide", "policy", example="policy set second-author yes")
def policy(call: Call) -> None:
    """The team's rules: second author, label policy, inclusion, reveal budget, visible fields."""
    from msgspec.structs import asdict

    from triage.views.layout import grid
    from triage.views.log_text import format_setting

    rules = asdict(call.ws.policy())
    call.show(
        rules,
        lambda _, width: grid(
            [[name.replace("_", "-"), format_setting(value)] for name, value in rules.items()], "<<", width
        ),
    )


@command(policy, "set", example="policy set reveal-budget=10 visible-fields=risk,source")
def set_policy(
    call: Call,
    words: Annotated[list[str], Argument(metavar="NAME VALUE", help="Or several NAME=VALUE.")],
    reason: Reason = "",
) -> None:
    """Change the policy."""
    pairs = [words] if len(words) == 2 and "=" not in words[0] else [word.split("=", 1) for word in words]
    if any(len(pair) != 2 for pair in pairs):
        raise TriageError("Give a setting and its value, as in `triage policy set reveal-budget 10`.")
    call.done(call.ws.set_policy({pair[0]: pair[1] for pair in pairs}, reason))
