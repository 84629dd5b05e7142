"""Commands that manage runs and get data out."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from triage.cli.base import UNBOUNDED, Call, Force, Reason, Runs, Scoped, command, group, warn
from triage.cli.progress import progress
from triage.errors import TriageError
from triage.text import count, listed

Names = Annotated[list[str], Argument(metavar="RUN")]
ROWS_AT_A_TERMINAL = 200


@command("Data", example="embed   ·   triage embed models/multilingual   ·   triage embed words")
def embed(
    call: Call,
    model: Annotated[str, Argument(help="A folder or a name on Hugging Face; `words` for no model.")] = "",
) -> None:
    """Run a sentence model on the inputs, for better topics and likeness. It may download the model."""
    from triage.views.likeness_text import embedded

    done = call.ws.embed(model, progress.report)
    call.say(done, embedded(done))


@group("Data", "runs", example="runs rename results-v2 birch")
def runs(call: Call) -> None:
    """List the runs, earliest first; or rename, pin, archive, remove or restore one."""
    from triage.views.records import run_rows

    call.show(call.ws.runs(), lambda found, _: run_rows(found, UNBOUNDED), "runs")


@command(runs)
def rename(call: Call, run: str, to: str, reason: Reason = "") -> None:
    """Give a run another name."""
    call.done(call.ws.rename_run(run, to, reason))


@command(runs)
def pin(call: Call, run: str, reason: Reason = "") -> None:
    """Make a run the baseline that later ones are measured against."""
    call.done(call.ws.pin_baseline(run, reason))


@command(runs)
def unpin(call: Call, reason: Reason = "") -> None:
    """Measure each run against the one before it again."""
    call.done(call.ws.pin_baseline("", reason))


@command(runs)
def archive(call: Call, names: Names, reason: Reason = "") -> None:
    """Take runs out of the rankings. They can still be compared by name."""
    call.done(call.ws.change_runs("archive", names, reason))


@command(runs)
def remove(call: Call, names: Names, reason: Reason = "") -> None:
    """Take back runs that were imported by mistake, and free their names."""
    call.done(call.ws.change_runs("remove", names, reason))


@command(runs)
def restore(call: Call, names: Names, reason: Reason = "") -> None:
    """Bring back archived or removed runs."""
    call.done(call.ws.change_runs("restore", names, reason))


@command("Data", example="export --to cases.jsonl --format inspect   ·   triage export --queue stale --to rerun.csv")
def export(
    call: Scoped,
    to: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[
        str, Option(help="csv, tsv, jsonl, parquet, inspect, lm-eval or promptfoo; else as the name says.")
    ] = "",
    queue: Annotated[str, Option(help="Only this queue or saved view.")] = "",
    run: Runs = None,
    results: Annotated[bool, Option("--results", help="The runs' results, instead of the cases.")] = False,
    own_columns: Annotated[
        bool, Option("--own-columns", help="The cases in the columns of the table that you imported.")
    ] = False,
    holdout: Annotated[bool, Option("--holdout", help="The sealed cases, to run models on. It is logged.")] = False,
    fixtures: Annotated[bool, Option("--fixtures", help="The promoted cases, with a pytest module.")] = False,
    function: Annotated[str, Option(metavar="MODULE:NAME", help="The function that the fixtures test.")] = "",
    reason: Reason = "",
    force: Force = False,
) -> None:
    """Write the corrected cases, results, holdout or fixtures to a file."""
    narrowed = queue or run or results or own_columns or call.where or call.lens or call.revision != "draft"
    if (holdout or fixtures) and (narrowed or (holdout and fixtures)):
        raise TriageError(
            "--holdout and --fixtures each export their whole set as it is now. "
            "Leave out the options that choose cases, runs or a revision."
        )
    if (function and not fixtures) or (fixtures and format not in ("", "jsonl")):
        raise TriageError(
            "--function works only with --fixtures, and --fixtures takes no --format. Leave one of them out."
        )
    if holdout:
        done = call.ws.export_holdout(to, reason, format, force=force)
    elif fixtures:
        done = call.ws.export_fixtures(to, function, force=force)
    else:
        done = call.ws.export(
            to,
            format,
            queue=queue,
            runs=tuple(run or ()),
            results=results,
            own_columns=own_columns,
            force=force,
            **call.scope,
        )
    verb = "Wrote the results on" if results else "Wrote"
    call.say(done, f"{verb} {count(done.cases, 'case')} of {done.revision} to {listed(done.files)}")
    for note in done.notes:
        warn(note)


@command("Data", example="sql 'select role, count(*) from cases group by role'")
def sql(
    call: Call,
    query: str,
    revision: Annotated[str, Option(help="draft, original, or a release such as r1.")] = "draft",
    limit: Annotated[
        int | None, Option(min=0, help=f"The most rows; at a terminal, {ROWS_AT_A_TERMINAL} by default.")
    ] = None,
) -> None:
    """Query the read-only views cases, results, repeats and decisions."""
    from triage.views.records import answer_lines

    answer = call.ws.sql(
        query, revision, ROWS_AT_A_TERMINAL if limit is None and sys.stdout.isatty() and not call.json else limit
    )
    call.show(answer, answer_lines)
    if answer.truncated:
        warn("There are more rows. Raise --limit to see them.")
