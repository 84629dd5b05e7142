"""Grades in words: how far grading has got, and how reviewers agree."""

from rich.text import Text

from triage.records.grades import Agreement, Grading
from triage.text import count, one_line
from triage.views import hints
from triage.views.layout import QUIET, Cell, Lines, grid, paragraph


def grading_lines(grading: Grading, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [run.run, f"{run.graded:,} of {run.results:,}", f"{run.passed:,}", f"{run.failed:,}"] for run in grading.runs
    ]
    lines = [*paragraph(grading.caption, width, QUIET), *grid(rows, "<>>>", width, ["run", "graded", "pass", "fail"])]
    if grading.agreements:
        lines.append(Text())
    for pair in grading.agreements:
        lines += paragraph(agreement_sentence(pair), width)
    if grading.disagreements:
        lines += paragraph(f"{hints.list_queue('grade-disagreements', grading)} lists where they differ.", width, QUIET)
    elif not grading.reviewers:
        lines += paragraph(
            f"Nothing is graded yet. {hints.list_queue('ungraded', grading)} lists the cases.", width, QUIET
        )
    return lines


def agreement_sentence(pair: Agreement) -> str:
    one, other = map(one_line, pair.authors)
    kappa = "" if pair.kappa is None else f" (κ {pair.kappa:.2f})"
    outputs = count(pair.outputs, "output")
    return f"{one} and {other} agree on {pair.agreement:.0%} of the {outputs} that both graded{kappa}."
