"""What a queue or filter picked out for a decision, in words."""

from triage.records.review import Selection
from triage.text import count, listed


def selection_sentence(selection: Selection) -> str:
    cases = f"{count(len(selection.cases), 'case')} {_source(selection)}: {listed(selection.cases, 5)}."
    return cases + _left_out(selection)


def nothing_selected(selection: Selection) -> str:
    return f"There is no case {_source(selection)}, so nothing was recorded.{_left_out(selection)}"


def _source(selection: Selection) -> str:
    view = selection.view
    parts = []
    if view.queue != "all" or not view.where:
        parts.append(f"in the queue {view.queue}")
    if view.runs:
        parts.append(f"for {listed(view.runs)}")
    if view.where:
        parts.append(f"where {view.where}")
    return " ".join(parts)


def _left_out(selection: Selection) -> str:
    reasons = {
        "reviewed (--reviewed takes them too)": selection.reviewed,
        "sealed or in a sealed group (--where role=holdout takes those)": selection.sealed,
        "redacted": selection.redacted,
    }
    parts = [f"{number:,} {reason}" for reason, number in reasons.items() if number]
    return f" Left out: {listed(parts)}." if parts else ""
