"""An audit as tables."""

from rich.text import Text

from triage.records.audit import Audit, AuditedGap, Verdicts
from triage.text import one_line
from triage.views import audit_text, hints
from triage.views.boards import WIDEST_BAR, interval_bar, span_of
from triage.views.layout import ACCENT, GOOD, QUIET, WARN, Cell, Lines, cell, fitted, grid, heading, paragraph
from triage.views.names import short_names

MOST_GAPS, MOST_BIASES = 30, 4
VERDICTS = ("pass", "fail")


def _names(found: Audit, width: int) -> dict[str, str]:
    return short_names([run.run for run in found.runs], max(10, width))


def run_table(found: Audit, width: int) -> Lines:
    """A header, and a line for each run. ◇ marks the judge's figure on the bar."""
    names, bar_width = _names(found, width // 3), min(WIDEST_BAR, max(7, width // 4))
    span = span_of(*(value for run in found.runs for value in (run.low, run.high, run.judged)))
    rows: list[list[Cell]] = []
    for run in found.runs:
        bar = interval_bar(run.low, run.score, run.high, span, bar_width)
        at = interval_bar(None, run.judged, None, span, bar_width).plain.find("●")
        if at >= 0 and bar.plain[at] != "●":
            bar = Text.assemble(bar[:at], ("◇", WARN), bar[at + 1 :])
        interval = "" if run.score is None else found.interval(run.low, run.high)
        figures = found.figure(run.judged), cell(found.figure(run.score), "bold"), cell(interval, QUIET)
        rows.append([names[run.run], *figures, bar])
    return grid(rows, "<>>>>", width, ["run", "◇ judge", "● by grades", "95% interval", ""])


def scores_line(found: Audit, width: int) -> Text:
    """The runs' scores so far on one line, with their intervals where there is room."""
    runs, names = [run for run in found.runs if run.score is not None], _names(found, width // 5)
    scores = [Text.assemble(f"{one_line(names[run.run])} ", (found.figure(run.score), "bold")) for run in runs]
    ends = (f" ({found.interval(run.low, run.high)})" for run in runs)
    spelled = Text("   ").join(Text.assemble(score, (end, QUIET)) for score, end in zip(scores, ends, strict=True))
    return fitted(spelled if spelled.cell_len <= width else Text("   ").join(scores), width)


def telling_gaps(found: Audit) -> list[AuditedGap]:
    """Each run against the next, and the settled pairs that the judge has the other way round."""
    near = audit_text.neighbours(found)
    far = [gap for gap in found.gaps if gap.settled and gap.is_reversed and gap not in near]
    return [gap for gap in (*near, *far) if gap.gap is not None][:MOST_GAPS]


def gap_state(gap: AuditedGap) -> str:
    if gap.settled:
        return "overturned" if gap.is_reversed else "settled"
    return f"needs {gap.more_grades:,} more" if gap.more_grades else "open"


def gap_table(found: Audit, width: int) -> Lines:
    names = _names(found, (width - 58) // 2)
    rows: list[list[Cell]] = [
        [
            f"{names[gap.runs[0]]} − {names[gap.runs[1]]}",
            found.signed(gap.judged),
            cell(found.signed(gap.gap), "bold"),
            cell(found.interval(gap.low, gap.high, signed=True), QUIET),
            cell(gap_state(gap), (WARN if gap.is_reversed else GOOD) if gap.settled else QUIET),
        ]
        for gap in telling_gaps(found)
    ]
    return grid(rows, "<>>>>", width, ["gap", "judge", "by grades", "95% interval", ""]) if rows else []


def verdict_table(table: Verdicts, width: int, selected: tuple[int, int] | None = None) -> Lines:
    """A header, and a line for the outputs that were graded as passes and as failures."""
    counts = [[table.both_pass, table.too_harsh], [table.too_generous, table.both_fail]]
    rows: list[list[Cell]] = [
        [
            f"graded {verdict}",
            *(
                Text(
                    f"[{number:,}]" if selected == (row, column) else f"{number:,} ",
                    f"bold {ACCENT}" if selected == (row, column) else WARN if row != column and number else "",
                )
                for column, number in enumerate(counts[row])
            ),
        ]
        for row, verdict in enumerate(VERDICTS)
    ]
    return grid(rows, "<>>", width, ["", "judge passes", "judge fails"])


def metric_table(found: Audit, width: int) -> Lines:
    def figure(value: float | None, form: str) -> str:
        return "–" if value is None else format(value, form)

    rows: list[list[Cell]] = [
        [
            cell(one.metric, "bold" if one.metric == found.proposed else ""),
            f"{one.pairs} of {len(found.gaps)}",
            figure(one.agreement, ".0%"),
            figure(one.kappa, ".2f"),
            figure(one.correlation, ".2f"),
        ]
        for one in found.metrics
    ]
    return (
        grid(rows, "<>>>>", width, ["metric", "pairs in the right order", "agrees", "κ", "r"]) if len(rows) > 1 else []
    )


def audit_lines(found: Audit, width: int) -> Lines:
    findings = [audit_text.bias(found, one) for one in found.biases[:MOST_BIASES]]
    if found.proposed:
        findings.append(f"{audit_text.proposal(found)} {audit_text.make_main(found)}")
    notes = audit_text.caveats(found)
    if not (found.complete or found.settled or found.frozen):
        notes.append(
            f"{hints.list_queue('audit', found)} lists the next outputs. {audit_text.how_to_grade(found.metric)}"
        )
    state = audit_text.state_of_order(found)
    parts = [
        [heading(f"Audit of {found.metric}", audit_text.progress(found)), *paragraph(found.caption, width, QUIET)],
        run_table(found, width),
        [*gap_table(found, width), *(paragraph(state, width) if state else [])],
        verdict_table(found.verdicts, width) if found.verdicts else [],
        metric_table(found, width),
        [line for text in findings for line in paragraph(text, width, WARN)],
        [line for text in notes for line in paragraph(text, width, QUIET)],
    ]
    return [line for part in parts if part for line in (Text(), *part)][1:]
