"""Commands that freeze, compare, report and check."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from triage.cli.base import Call, Force, Reason, Scoped, at_a_terminal, command, print_text
from triage.cli.progress import progress
from triage.errors import TriageError
from triage.text import listed, visible


@command("Release", example="release --reason 'after the March review'")
def release(call: Call, reason: Reason = "") -> None:
    """Freeze the draft as r1, r2..."""
    made = call.ws.release(reason)
    place = call.ws.path / "releases" / made.hash
    headline = f"Released {made.release} ({made.hash[:8]}). Its scores will never change."
    if len(call.ws.releases()) > 1:
        headline += f" Changed since the release before: {listed(made.changed, 12).replace('_', ' ') or 'nothing'}."
    call.say(made, f"{headline}\nIts manifest and datasheet are in {place}")


@command("Release")
def releases(call: Call) -> None:
    """The releases, and what each changed."""
    from triage.views.layout import grid, moment

    found = call.ws.releases()
    rows = [
        [one.release, one.hash[:8], moment(one.time), one.author, one.reason, ", ".join(one.changed)] for one in found
    ]
    call.show(
        found,
        lambda _, width: grid(rows, "<<<<<<", width, ["", "hash", "date (UTC)", "by", "reason", "changed"]),
        "releases",
    )


@command("Release", example="diff r1 r2   ·   triage diff original draft")
def diff(call: Scoped, before: str, after: Annotated[str, Argument(help="By default, --revision.")] = "") -> None:
    """Score every run on two revisions, and split each change by its source."""
    from triage.views.analyses import diff_lines

    found = call.ws.diff(before, after or call.revision, call.lens, call.where, call.metric)
    call.show(found, diff_lines)


@command("Start", example="report --since r1 --to report.html")
def report(
    call: Scoped,
    to: Annotated[Path | None, Option(help="The file to write; else standard output.")] = None,
    format: Annotated[
        Literal["markdown", "md", "html"] | None, Option(help="By default, as the file's name says.")
    ] = None,
    since: Annotated[str, Option(help="The revision to compare with; by default the one before.")] = "",
    no_case_text: Annotated[
        bool, Option("--no-case-text", help="Leave out inputs, outputs, references and whatever may quote them.")
    ] = False,
    force: Force = False,
) -> None:
    """What was found, with examples: in Markdown for a pull request, or as one HTML file."""
    from triage.views.report import as_html, as_markdown, names_html

    found = call.ws.report(since, case_text=not no_case_text, **call.scope)
    html = format == "html" if format else bool(to and names_html(to))
    text = as_html(found) if html else as_markdown(found)
    if to:
        call.ws.write_text(to, text, force=force)
    if to or call.json:
        call.say(found, f"Wrote {to}")
    else:
        print_text(text)


@command("Release", example="check --baseline main --candidate my-branch --max-drop 0.01")
def check(
    call: Scoped,
    baseline: Annotated[str, Option(help="The run to hold the line at.")],
    candidate: Annotated[str, Option(help="The run to check.")],
    max_drop: Annotated[
        float | None, Option(help="Fail on a larger drop, even within noise; 0.02 is two points.")
    ] = None,
    allow_partial: Annotated[bool, Option("--allow-partial", help="Accept missing results and a few errors.")] = False,
    audited: Annotated[bool, Option("--audited", help="Go by the audit's gap, and not the judge's.")] = False,
) -> None:
    """A gate for CI: exit 1 on a regression, a broken limit or a lost fixture."""
    from triage.views.analyses import check_lines

    found = call.ws.check(baseline, candidate, max_drop, allow_partial, audited=audited, **call.scope)
    call.show(found, check_lines)
    if not found.passed:
        raise typer.Exit(1)


@command("Release")
def verify(call: Call) -> None:
    """Check the log, the data files and the manifests; exit 1 on the first fault."""
    found = call.ws.verify()
    counts = f"Entries: {found.entries:,}; data files: {found.files:,}; releases: {found.releases:,}."
    call.say(found, found.fault or f"All is as it was written. {counts}")
    if not found.ok:
        raise typer.Exit(1)


@command("Release", example="datasheet --motivation 'Routing for support messages'   ·   triage datasheet --edit")
def datasheet(
    call: Call,
    motivation: Annotated[str | None, Option(help="Why the dataset exists.")] = None,
    collection: Annotated[str | None, Option(help="How its cases were gathered.")] = None,
    uses: Annotated[str | None, Option("--uses", "--use", help="What it is good for.")] = None,
    limits: Annotated[str | None, Option(help="What it is not good for.")] = None,
    edit: Annotated[bool, Option("--edit", help="Write the sections in $EDITOR.")] = False,
    revision: Annotated[str, Option(help="Print a release's frozen datasheet.")] = "draft",
) -> None:
    """Print the datasheet, or edit the team's own text in it."""
    given = {"motivation": motivation, "collection": collection, "uses": uses, "limits": limits}
    sections = {name: text for name, text in given.items() if text is not None}
    if edit:
        from triage.views.editor import edit_sections

        if not at_a_terminal():
            raise TriageError(
                "--edit needs a terminal. Give the text with --motivation, --collection, --uses or --limits."
            )
        sections = call.ws.datasheet_sections() | sections
        progress.stop()
        sections = edit_sections(sections)
    if sections:
        call.done(call.ws.describe(sections))
    elif call.json:
        call.say({"datasheet": call.ws.datasheet(revision), "sections": call.ws.datasheet_sections()}, "")
    else:
        print_text(visible(call.ws.datasheet(revision)))
