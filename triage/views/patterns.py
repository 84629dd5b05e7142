"""A run's patterns as a table."""

from rich.text import Text

from triage.records.patterns import Pattern, Patterns
from triage.text import count, format_p, listed, one_line
from triage.views.layout import ACCENT, QUIET, Cell, Lines, cell, grid, heading, paragraph
from triage.views.likeness_text import roughly
from triage.views.metrics import command_to_set
from triage.views.names import as_chosen
from triage.views.pattern_names import failures_and_errors

BAR = 10  # columns, for all of the failures
ROOMY = 100  # columns from which the table has the failure rates too
NO_PATTERN = "no pattern"
_STORED = {"rmse": "mse", "r2": "mse"}  # the metric whose pass mark a statistic goes by


def patterns_title(found: Patterns) -> str:
    run = as_chosen(found.run, found.chosen)
    return f"What got worse in {run} since {found.other}" if found.only_worse else f"How {run} fails"


def patterns_summary(found: Patterns) -> str:
    among = f" where {found.other} passes" if found.only_worse else ""
    return f"{failures_and_errors(found)} in {count(found.outputs, 'output')}{among}"


def pass_mark_advice(found: Patterns, width: int) -> Lines:
    """Where any error at all fails, as in a regression, there are no passes to set the failures against."""
    if found.rate or found.pass_mark != 0 or found.patterns or not 0 < found.outputs == found.failures:
        return []
    command = command_to_set(_STORED.get(found.metric, found.metric), "--pass N")
    advice = f"Every error counts as a failure, so none stands out. Say how large a one may pass with {command}."
    return [*paragraph(advice, width), Text()]


def percent(share: float | None) -> str:
    return "–" if share is None else "<1%" if 0 < share < 0.005 else f"{share:.0%}"


def count_in_other(found: Patterns, pattern: Pattern) -> str:
    return "" if not found.other else "–" if pattern.other_failures is None else f"{pattern.other_failures:,}"


def _share(share: float, style: str) -> Text:
    halves = max(1, round(2 * BAR * share))
    return Text.assemble(f"{percent(share):>4} ", (("█" * (halves // 2) + "▌" * (halves % 2)).ljust(BAR), style))


def _name(pattern: Pattern) -> Text:
    more = f" ({pattern.failures:,} read, about {roughly(pattern.more)} more)" if pattern.more else ""
    return Text.assemble(cell(pattern.name), (more, QUIET))


def pattern_rows(found: Patterns, width: int, title: str = "") -> Lines:
    """A header, a line for each pattern, and one for the failures that none explains, if there are any."""
    has_rates = width >= ROOMY
    rows: list[list[Cell]] = [
        [
            _name(one),
            f"{one.failures:,}",
            cell(count_in_other(found, one), QUIET),
            _share(one.share, ACCENT),
            f"{percent(one.failure_rate)} of {one.outputs:,}" if has_rates else "",
            cell(percent(one.rest_rate) if has_rates else "", QUIET),
        ]
        for one in found.patterns
    ]
    if found.unexplained:
        share = _share(found.unexplained / found.failures, QUIET)
        rows.append([cell(NO_PATTERN, QUIET), f"{found.unexplained:,}", "", share, "", ""])
    other = one_line(found.other, max(8, width // 8)) if found.patterns else ""
    rates = ["fail", "rest"] if has_rates and found.patterns else ["", ""]
    header = [cell(title, "bold"), *(cell(name, QUIET) for name in ("failures", other, "share".ljust(BAR + 5), *rates))]
    return grid([header, *rows], "<>>>>>", width)


def pattern_evidence(pattern: Pattern) -> str:
    rest = "" if pattern.rest_rate is None else f", against {percent(pattern.rest_rate)} of the rest"
    cases = f" on {count(pattern.cases, 'case')}" if pattern.cases < pattern.outputs else ""
    test = f" ({format_p(pattern.adjusted_p)}, corrected for the search)" if pattern.searched else ""
    merged = f" It covers most of: {listed(pattern.merged, 3)}." if pattern.merged else ""
    fail = "fails" if pattern.failures == 1 else "fail"
    return f"{pattern.failures:,} of {count(pattern.outputs, 'output')}{cases} {fail}{rest}{test}.{merged}"


def patterns_lines(found: Patterns, width: int) -> Lines:
    lines = [*paragraph(heading(patterns_title(found), patterns_summary(found)), width)]
    lines += paragraph(found.caption, width, QUIET)
    if not found.failures:
        return lines
    lines += [Text(), *pass_mark_advice(found, width), *pattern_rows(found, width)]
    for pattern in found.patterns:
        lines += [Text(), *paragraph(cell(pattern.name, "bold"), width)]
        lines += paragraph(f"{pattern_evidence(pattern)} Typical: {listed(pattern.typical)}.", width, QUIET, "  ")
        lines += paragraph(pattern.where, width, ACCENT, "  ")
    return lines
