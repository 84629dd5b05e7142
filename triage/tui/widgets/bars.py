"""The lines above and below every screen."""

from collections.abc import Sequence

from rich.text import Text

from triage.text import count, one_line
from triage.tui.widgets.lines import clickable
from triage.views.layout import ACCENT, QUIET, WARN, Lines, fitted
from triage.workspace.overview import Overview

TABS = ("rankings", "review", "issues", "holdout", "history")
ESSENTIAL = 6  # hints
Hint = tuple[str, str, str]  # key, words, action


def header(overview: Overview | None, name: str, tab: str, keys: Sequence[str], width: int) -> Lines:
    facts = [Text(one_line(name, 24), "bold")]
    if overview:
        facts += [Text(overview.draft), Text(count(overview.cases, "case"))]
        counts = {"quarantined": overview.quarantined, "stale": overview.stale, "sealed": overview.sealed}
        facts += [
            Text(f"{number:,} {word}", WARN if word == "stale" else "") for word, number in counts.items() if number
        ]
    dot = Text(" · ", QUIET)
    while len(facts) > 1 and Text.assemble(dot).join(facts).cell_len > width:
        facts.pop(-1 if facts[-1].plain.endswith("sealed") else 0)
    tabs = []
    for title, key in zip(TABS, keys, strict=True):
        waiting = f" ({overview.open_issues:,})" if title == "issues" and overview and overview.open_issues else ""
        label = Text.assemble(
            (f"{key} ", QUIET), (title.capitalize() + waiting, f"bold underline {ACCENT}" if title == tab else "")
        )
        tabs.append(clickable(label, title))
    return [Text.assemble(*(part for fact in facts for part in (dot, fact)))[3:], Text("   ").join(tabs)]


def footer(hints: Sequence[Hint], lasting: Sequence[Hint], width: int) -> Lines:
    """As many hints as fit, in order, and always the first lasting one."""

    def drawn(some: Sequence[Hint]) -> Text:
        return Text("  ").join(
            clickable(Text.assemble((key, f"bold {ACCENT}"), " ", words), action) for key, words, action in some
        )

    end, shown = drawn(lasting), list(hints)
    if drawn(hints[:ESSENTIAL]).cell_len + end.cell_len + 2 > width:
        end = drawn(lasting[:1])
    while shown and drawn(shown).cell_len + end.cell_len + 2 > width:
        shown.pop()
    return [Text.assemble(fitted(drawn(shown), width - end.cell_len), end)]


def split_line(left: Text, right: Text, width: int) -> Text:
    """Two texts at the ends of a line. The left one gives way."""
    return Text.assemble(fitted(left, width - right.cell_len - 2), "  ", right)
