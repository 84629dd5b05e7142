"""Commands that test a judge against people's grades."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from triage.cli.base import Call, Force, Reading, Reason, Scoped, command, group, warn
from triage.text import count, listed

Audited = Annotated[str, Option(help="The score to test; else the main one.")]


@group("Aim", "audit", example="audit start   ·   triage cases --queue audit   ·   triage audit")
def audit(call: Scoped) -> None:
    """The scores and the order that reviewers would give, from a random sample of grades, beside the judge's."""
    from triage.views.audit import audit_lines

    call.show(call.ws.audit(**call.scope), audit_lines)


@command(audit, example="audit start --run v3 --run v4")
def start(
    call: Call,
    run: Annotated[
        list[str] | None,
        Option(metavar="RUN", help="A run to audit; else all, later ones too. With two, their gap comes first."),
    ] = None,
    metric: Audited = "",
    seed: Annotated[int | None, Option(min=0, help="Fixes the sample; else the last audit's, or 0.")] = None,
    lens: Annotated[str, Option(help="The lens whose cases and weights to draw by; else the default one.")] = "",
    own_grades: Annotated[
        bool | None,
        Option(
            "--own-grades/--shared-grades",
            help="Count only this score's grades, or the main score's too; else as the scores' names suggest.",
        ),
    ] = None,
    reason: Reason = "",
) -> None:
    """Draw the sample, which the queue `audit` then holds. It takes the place of the metric's last audit."""
    call.done(call.ws.start_audit(tuple(run or ()), metric, seed, lens=lens, own_grades=own_grades, reason=reason))


@command(audit, "import", example="audit import labels.csv --column human --random")
def import_grades(
    call: Call,
    reading: Reading,
    column: Annotated[str, Option(help="The column of grades. Blanks are left out.")],
    file: Annotated[
        Path | None, Argument(help="A table with case_id, run and that column; else the imported results.")
    ] = None,
    random: Annotated[
        bool, Option("--random", help="State that they were a random sample, so that they count as an audit.")
    ] = False,
    metric: Audited = "",
    reason: Reason = "",
) -> None:
    """Record grades that people gave elsewhere."""
    call.done(call.ws.import_grades(column, file, metric=metric, random=random, reason=reason, options=reading.options))


@command(audit, "export", example="audit export --to judge-tests.jsonl")
def export_grades(
    call: Call,
    to: Annotated[Path, Option(help="The file to write.")],
    format: Annotated[str, Option(help="csv, tsv, jsonl or parquet; else as the name says.")] = "",
    metric: Annotated[str, Option(help="The score that was graded; else the audited one, or the main one.")] = "",
    force: Force = False,
) -> None:
    """Write the graded outputs, as a test set for the judge."""
    done = call.ws.export_grades(to, format, metric=metric, force=force)
    call.say(done, f"Wrote the graded outputs on {count(done.cases, 'case')} to {listed(done.files)}")
    for note in done.notes:
        warn(note)
