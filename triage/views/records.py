"""Imports, runs, the log, issues, the holdout and leaks."""

from collections.abc import Sequence
from math import isclose

from rich.text import Text

from triage.records.decisions import WAITING, Issue, LogLine, Receipt
from triage.records.export import SqlAnswer
from triage.records.holdout import HoldoutStatus, Leaks, Replenished
from triage.records.imports import ImportReport
from triage.records.review import FaultRate, TagRow, Tags
from triage.records.runs import RunInfo
from triage.text import count, listed, one_line
from triage.views import hints
from triage.views.boards import effect_lines
from triage.views.layout import ACCENT, BAD, GOOD, QUIET, WARN, Cell, Lines, cell, grid, moment, paragraph, sentence
from triage.views.names import short_names

SHORT_ID = 8
WIDE_LOG = 100  # columns from which a row of the log has its id and year


def receipt_lines(receipt: Receipt, width: int) -> Lines:
    summary = sentence(one_line(receipt.summary, 2000))
    text = Text.assemble((f"{receipt.id[:SHORT_ID]}  " if receipt.id else "", QUIET), summary)
    is_waiting = receipt.proposed and receipt.id
    hint = paragraph(f"It takes effect with {hints.accept(receipt.id)}.", width, QUIET) if is_waiting else []
    return [*paragraph(text, width), *effect_lines(receipt.effect, width), *hint]


def import_lines(report: ImportReport, width: int) -> Lines:
    lines: Lines = []
    alike: dict[str, list[str]] = {}
    for source, columns in report.columns.items():
        taken = ", ".join(header if header == role else f"{header} → {role}" for header, role in columns.items())
        alike.setdefault(taken, []).append(source)
    for taken, sources in list(alike.items())[:12]:
        lines += paragraph(Text.assemble((one_line(listed(sources, 4)), "bold"), "  ", one_line(taken, 4000)), width)
    if report.headlines:
        rows: list[list[Cell]] = [
            [
                one.run,
                one.task,
                one.metric,
                *("–" if value is None else f"{value:.6g}" for value in (one.theirs, one.ours)),
                cell("✓ same", GOOD) if same else cell("differs", WARN),
            ]
            for one in report.headlines
            for same in [
                one.ours is not None and one.theirs is not None and isclose(one.ours, one.theirs, abs_tol=1e-9)
            ]
        ]
        table = grid(rows, "<<<>><", width, ["run", "task", "metric", "harness", "triage", ""])
        lines.append(table[0])
        for line, one in zip(table[1:], report.headlines, strict=True):
            lines += [line, *(paragraph(one.note, width, QUIET, "  ") if one.note else ())]
    for note in report.notes:
        lines += paragraph(note, width, WARN)
    lines += grid(
        [
            [f"{change.count:,}", kind, cell(listed(change.cases[:3]) + ("…" if change.count > 3 else ""), QUIET)]
            for kind, change in report.changes.items()
        ],
        "><<",
        width,
    )
    return [*lines, *effect_lines(report.effect, width)]


def imported_line(report: ImportReport) -> Text:
    what = count(report.cases, "case")
    what = f"{count(report.results, 'result')} of {count(len(report.runs), 'run')} on {what}" if report.runs else what
    if report.repeat:
        if report.lens_entry:
            return cell(f"Already in {report.workspace}; only the lens is new (entry {report.lens_entry[:SHORT_ID]}).")
        return cell(f"Already in {report.workspace}; nothing changed.")
    if report.proposed:
        return sentence(f"Proposed to import {what}. It takes effect with {hints.accept(report.id)}.")
    return cell(
        f"Imported {what} into {report.workspace} (entry {report.id[:SHORT_ID]})."
        if report.id
        else f"Would import {what} into {report.workspace}."
    )


def run_rows(runs: Sequence[RunInfo], width: int, name_width: int = 400) -> Lines:
    names = short_names([run.run for run in runs], name_width)
    rows: list[list[Cell]] = [
        [
            names[run.run],
            cell(f"{run.status}, baseline" if run.baseline else run.status, "" if run.status == "active" else QUIET),
            "" if run.cases is None else f"{run.cases:,}",
            cell(moment(run.time), QUIET),
            cell(listed(run.sources, 2), QUIET),
        ]
        for run in runs
    ]
    return grid(rows, "<>>><", width, ["run", "status", "cases", "time (UTC)", "from"])


def log_row(line: LogLine, brief: bool = False) -> Text:
    return Text.assemble(
        (f"{moment(line.time)[5:]}  " if brief else f"{line.id[:SHORT_ID]}  {moment(line.time)}  ", QUIET),
        (f"{one_line(line.author, 10 if brief else 24)}  ", ACCENT),
        ("(undone) " if line.undone else "", WARN),
        (one_line(line.summary, 400), QUIET if line.undone else ""),
        (f" · {one_line(line.reason, 400)}" if line.reason else "", QUIET),
    )


def entry_details(line: LogLine, width: int) -> Lines:
    cut_short = log_row(line, width < WIDE_LOG).cell_len > width
    texts = [line.summary[:600], line.reason and f"Why: {line.reason[:600]}"] if cut_short else []
    for side in ("before", "after"):
        if places := line.event.get(side):
            texts.append(f"Ranking {side}: {', '.join(place['run'] for place in places[:12])}")
    texts.append(f"{line.id[:SHORT_ID]} · {line.author} · {line.time}")
    return [shown for text in texts if text for shown in paragraph(text, width, QUIET, "  ")][:12]


def issue_row(issue: Issue, brief: bool = False) -> Text:
    """`brief` leaves out what a screen shows beneath it."""
    facts = () if brief else filter(None, (issue.evidence or issue.kind, issue.author))
    return Text.assemble(
        (f"{issue.id[:SHORT_ID]}  ", QUIET),
        (f"{issue.status:<11}  ", BAD if issue.status == "disputed" else WARN if issue.status in WAITING else QUIET),
        one_line(listed(issue.cases, 3) if issue.status in ("open", "quarantined") else issue.resolution, 400),
        (" · ".join(["", *(one_line(fact, 400) for fact in facts)]), QUIET),
    )


def holdout_lines(status: HoldoutStatus, width: int) -> Lines:
    budget = f"{status.spent:,} of {status.budget:,} spent" if status.budget is not None else "none set"
    facts: list[list[Cell]] = [
        ["Sealed", f"{count(status.groups, 'independent group')}, {count(status.cases, 'case')}"],
        [
            "Can detect",
            "cannot estimate"
            if status.detectable is None
            else f"a gap of {status.detectable * (100 if status.rate else 1):.3g} or more",
        ],
        ["Scored on it", count(status.runs, "run")],
        ["Exposed", f"{count(status.exposed_groups, 'group')}; reveal budget: {budget}"],
        [
            "To replace",
            cell(
                count(status.owed, "exposed group"),
                WARN if status.owed else "",
            ),
        ],
    ]
    if status.crossing:
        facts.append(["Leaking", cell(f"{count(status.crossing, 'group')} with a case outside the holdout", WARN)])
    return grid([[cell(label, QUIET), value] for label, value in facts], "<<", width)


def exposure_rows(status: HoldoutStatus, width: int) -> Lines:
    rows: list[list[Cell]] = [
        [cell(moment(one.time), QUIET), cell(one.author, ACCENT), one.how, count(one.groups, "group"), one.reason]
        for one in status.exposures
    ]
    return grid(rows, "><<><", width)


def replenished_sentence(done: Replenished) -> str:
    verb = "Added" if done.id or not done.groups else "Would add"
    added = f"{verb} {count(done.groups, 'group')} ({count(len(done.cases), 'case')}) to the holdout"
    rest = {"turned away": len(done.turned_away), "suitable and not needed": done.spare, "still to replace": done.owed}
    return "; ".join([added, *(f"{number:,} {words}" for words, number in rest.items() if number)]) + "."


def replenished_lines(done: Replenished, width: int) -> Lines:
    refusals = (paragraph(f"Turned away {listed(one.cases, 2)}: {one.why}.", width, WARN) for one in done.turned_away)
    return [*paragraph(replenished_sentence(done), width), *(line for lines in refusals for line in lines)]


def leaks_lines(found: Leaks, width: int) -> Lines:
    kinds = {
        "crossing": ("group is split between roles", "groups are split between roles"),
        "duplicate": ("set of exact duplicates", "sets of exact duplicates"),
    }
    kinds |= {
        "near": ("pair of near duplicates", "pairs of near duplicates"),
        "training": ("case is in the training file", "cases are in the training file"),
    }
    totals = [
        count(number, *words)
        for kind, words in kinds.items()
        if (number := sum(leak.kind == kind for leak in found.leaks))
    ]
    rows: list[list[Cell]] = [
        [
            cell(leak.kind, WARN if len(leak.roles) > 1 or leak.conflicting else QUIET),
            listed(leak.cases, 3),
            cell("/".join(leak.roles), QUIET),
            leak.note,
        ]
        for leak in found.leaks
    ]
    return [
        *grid(rows, "<<<<", width),
        *paragraph(f"{listed(totals) or 'No leak found'}.", width, "bold"),
        *paragraph(found.caveat, width, QUIET),
    ]


def tag_table(tags: Tags, width: int) -> Lines:
    """A row for each tag, then the failures without one, then all. Runs are numbered where names would not fit."""
    has_room = len(tags.runs) * 10 <= width - 30
    numbered = sum(max(len(run), 8 if has_room else 4) + 2 for run in tags.runs) > width - 30

    def figure(number: int, share: float | None) -> Cell:
        if not number or share is None:
            return f"{number:,}" if number else "·"
        return Text.assemble(f"{number:,} " if has_room else "", (f"{share:>4.0%}", QUIET if has_room else ""))

    def figures(failures: dict[str, int]) -> list[Cell]:
        return [figure(failures.get(run, 0), failures.get(run, 0) / (tags.failures[run] or 1)) for run in tags.runs]

    def failing(row: TagRow) -> dict[str, int]:
        return {run: round((row.shares[run] or 0) * tags.failures[run]) for run in tags.runs}

    rows: list[list[Cell]] = [[row.tag, f"{row.cases:,}", *figures(failing(row))] for row in tags.tags]
    rows += [[f"{rule.tag} (by rule: {rule.where})", "", *figures(rule.failures)] for rule in tags.rules]
    rows.append([cell("(untagged)", WARN), "", *figures(tags.untagged)])
    padding = " " * 5 if has_room else ""
    totals = (cell(f"{tags.failures[run]:,}{padding}", QUIET) for run in tags.runs)
    rows.append([cell("all failures", QUIET), "", *totals])
    header = ["tag", "cases", *(str(number) if numbered else run for number, run in enumerate(tags.runs, 1))]
    legend = (
        paragraph("  ".join(f"{number}:{run}" for number, run in enumerate(tags.runs, 1)), width, QUIET)
        if numbered
        else []
    )
    others = {row.tag: sum(row.failures.values()) - sum(failing(row).values()) for row in tags.tags}
    if named := [f"{tag} ({number:,})" for tag, number in others.items() if number]:
        legend += paragraph(f"Not counted, as the tagged outputs pass or have no grade: {listed(named)}.", width, QUIET)
    return [*grid(rows, "<" + ">" * (len(header) - 1), width, header), *legend]


def fault_rate_sentence(found: FaultRate) -> str:
    if found.rate is None:
        return "Review from the top to estimate how many labels are wrong"
    reach = "" if found.low is None else f" ({found.low:.0%} to {found.high:.0%})"
    return f"{found.faulty} of {found.reviewed} faulty: about {found.rate:.0%}{reach}"


def answer_lines(answer: SqlAnswer, width: int) -> Lines:
    rows = [
        [cell("NULL", QUIET) if value is None else Text(one_line(str(value), width)) for value in row]
        for row in answer.rows
    ]
    first = answer.rows[0] if answer.rows else tuple(answer.columns)
    aligns = "".join(">" if isinstance(value, int | float) else "<" for value in first)
    return grid(rows, aligns, width, answer.columns)
