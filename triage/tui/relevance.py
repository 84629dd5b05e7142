"""Which actions and tabs are worth offering for the data at hand. The others still work, by key and in the palette."""

from collections.abc import Callable

from triage.records.overview import Overview

_NEEDS: dict[str, Callable[[Overview], object]] = {
    # Tabs
    "issues": lambda data: data.open_issues or data.quarantined,
    "holdout": lambda data: data.has_holdout,
    # Rankings
    "compare": lambda data: len(data.runs) > 1,
    "prefer": lambda data: len(data.runs) > 1,
    "since": lambda data: len(data.runs) > 1,
    "beside": lambda data: len(data.runs) > 1,
    "lens": lambda data: len(data.lenses) > 1,
    "revision": lambda data: data.new_decisions or len(data.revisions) > 2,
    "trade_off": lambda data: data.has_probabilities,
    "confusion": lambda data: data.has_classes,
    "slices": lambda data: data.fields,
    "audit": lambda data: data.audits or data.needs_grades,
    "write_back": lambda data: data.has_corrections,
    # Slices
    "grid": lambda data: len(data.runs) > 1,
    # Review
    "confirm": lambda data: data.has_references,
    "correct": lambda data: data.has_references,
    # Issues and Holdout
    "accept": lambda data: data.open_issues,
    "reject": lambda data: data.open_issues,
    "restore_issue": lambda data: data.quarantined,
    "replenish": lambda data: data.has_holdout,
    "export_holdout": lambda data: data.has_holdout,
    "export_fixtures": lambda data: data.has_holdout,
}


def applies(action: str, data: Overview | None) -> bool:
    """Whether to offer an action, or the tab of that name."""
    return action not in _NEEDS or bool(data and _NEEDS[action](data))
