"""What has changed since a baseline: the counts, and the score over time."""

from rich.text import Text

from triage.records.cases import Case
from triage.records.since import ChangeCount, ScoreInTime, Since
from triage.text import count, one_line
from triage.views import hints
from triage.views.layout import ACCENT, BAD, GOOD, QUIET, WARN, Cell, Lines, cell, fitted, grid, heading, paragraph
from triage.views.names import middle_cut, short_names

CHART_HEIGHT = 4
NARROWEST, WIDEST = 2, 14  # columns for one run
_STYLES = {"newly-failing": BAD, "fixed": GOOD, "first-failing": BAD, "no-longer-scored": WARN}
_MARKS = {True: ("✓", GOOD), False: ("✗", BAD), None: ("·", QUIET)}
_LABELS = {"first-failing": "failing, not scored before"}


def change_label(change: ChangeCount) -> str:
    return _LABELS.get(change.queue, change.queue.replace("-", " "))


def errors_in(change: ChangeCount) -> str:
    if change.errors and change.queue == "fixed":
        return count(change.errors, "was an error", "were errors")
    return f"includes {count(change.errors, 'error')}" if change.errors else ""


def _number(change: ChangeCount) -> Text:
    return Text(f"{change.cases:,}", f"bold {_STYLES.get(change.queue, '') if change.cases else ''}")


def _counted(change: ChangeCount) -> Text:
    errors = f" ({count(change.errors, 'error')})" if change.errors else ""
    return Text.assemble(_number(change), " ", change_label(change), (errors, WARN))


def since_title(found: Since, name_width: int = 400) -> str:
    names = short_names([found.run, found.baseline], name_width)
    return f"{names[found.run]} since {names[found.baseline]}" + (" (pinned)" if found.pinned else "")


def since_summary(found: Since, width: int) -> Text:
    """The two runs and the counts, on one line."""
    counts = Text(" · ").join(map(_counted, found.changes))
    title = since_title(found, max(10, (width - counts.cell_len - 10) // 2))
    return Text.assemble((one_line(title), "bold"), "  ", counts)


def change_rows(found: Since, width: int) -> Lines:
    """One line for each of `found.changes`."""
    rows: list[list[Cell]] = []
    for change in found.changes:
        has_outputs = change.cases and change.queue != "no-longer-scored"
        read = f"{change.read:,} read, {change.cases - change.read:,} unread" if has_outputs else ""
        flaky = f"{change.flaky:,} flaky" if change.flaky else ""
        remarks = " · ".join(filter(None, [errors_in(change), flaky]))
        rows.append([_number(change), change_label(change), cell(read, QUIET), cell(remarks, WARN)])
    return grid(rows, "><<<", width)


def chart_lines(found: Since, width: int) -> Lines:
    """The score of each run that fits, with a dotted line before one whose dataset or metric is another."""
    figures = [one.score for one in found.scores if one.score is not None]
    if len(figures) < 2 or not found.in_sequence:
        return []
    margin = max(len(found.figure(figure)) for figure in figures) + 2
    step = min(WIDEST, max(NARROWEST, (width - margin) // len(found.scores)))
    end = max(place for place, one in enumerate(found.scores, 1) if one.run in (found.run, found.baseline))
    room = max(2, (width - margin) // step)
    shown = found.scores[max(0, end - room) :][:room]
    figures = [one.score for one in shown if one.score is not None] or figures
    low, high = min(figures), max(figures)
    height = CHART_HEIGHT if high > low else 1

    lines = [heading("Score over time", f"{len(shown)} of {len(found.scores)} runs" if shown != found.scores else "")]
    for level in reversed(range(height)):
        axis = found.figure(high) if level == height - 1 else "" if level else found.figure(low)
        line = Text.assemble((f"{axis:>{margin - 2}} {'┤' if axis else '│'}", QUIET))
        for one in shown:
            is_here = one.score is not None and level == round((one.score - low) / (high - low or 1) * (height - 1))
            style = ACCENT if one.run in (found.run, found.baseline) else ""
            point = Text("●" if is_here else " ", style)
            if is_here and len(figure := found.figure(one.score)) + 3 < step:
                point.append(f" {figure}", QUIET)
            line.append_text(Text.assemble(("┊" if one.changed else " ", WARN), fitted(point, step - 1)))
        lines.append(line)
    lines.append(Text.assemble(" " * (margin + 1), (_axis_labels(shown, step), QUIET)))
    if changes := [f"{' and '.join(one.changed)} changed at {one.run}" for one in shown if one.changed]:
        lines += paragraph("┊ " + "; ".join(changes[-3:]), width, WARN)
    return lines


def _axis_labels(shown: list[ScoreInTime], step: int) -> str:
    """Each run's name where there is room, and else the first and the last."""
    names = [one_line(one.run) for one in shown]
    if all("@" in name for name in names[1:]):
        names = [name.partition("@")[2] or name for name in names]
    if step >= 8 or max(map(len, names)) < step:
        return "".join(fitted(middle_cut(name, step - 1), step).plain for name in names)
    half = step * len(shown) // 2
    first, last = (middle_cut(name, half - 2) for name in (names[0], names[-1]))
    return fitted(first, half).plain + fitted(last, half - step + 1, right=True).plain


def history_lines(case: Case, width: int) -> Lines:
    """A case's passes and failures, from the earliest run that fits to the latest."""
    if len(case.history) < 3:  # two runs are plain from their answers
        return []
    history = case.history[-max(3, width - 50) :]
    names = short_names([past.run for past in case.history], 16)
    marks = [_MARKS[past.passed] for past in history]
    first, last = (names[history[end].run] for end in (0, -1))
    flaky = ("  flaky", f"bold {WARN}") if case.flaky else ""
    return [Text.assemble((f"History  {first} ", QUIET), *marks, (f" {last}", QUIET), flaky)]


def since_lines(found: Since, width: int) -> Lines:
    chart = chart_lines(found, min(width, 100))
    listing = hints.list_queue("newly-failing", found, found.baseline, found.run)
    return [
        heading(since_title(found), found.caption),
        *paragraph(found.sentence, width),
        *(paragraph(found.worse_slice.sentence, width, WARN) if found.worse_slice else ()),
        *(paragraph(found.earlier_drop, width, WARN) if found.earlier_drop else ()),
        Text(),
        *change_rows(found, width),
        *([Text(), *chart] if chart else ()),
        Text(),
        *paragraph(f"{listing} lists the first. The other queues are fixed and still-failing.", width, QUIET),
    ]
