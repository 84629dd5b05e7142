"""The one wording of a gap between two runs. Every sentence that says which run is better takes it from here."""

from triage.records.scores import Doubt, ScoreContext

_WHY_UNSURE = {
    "search": "which could be chance among so many comparisons",
    "unknowns": "which errors or missing results could undo",
    "grades": "which more grades could undo",
    "one-sided": "which rests on grades that only one of them has",
}


def standing(
    context: ScoreContext, gap: float, doubt: Doubt, other: str, place: str, detail: str = "", unit: bool = True
) -> str:
    """What follows a run's name, as in `leads birch overall by 2.0 points`. `gap` is its score less the other's.

    `other` may be empty where the sentence has named that run. `detail`, such as an interval, goes in brackets.
    """
    verb = "lead" if (gap < 0) == context.lower_is_better else "trail"
    size = context.amount(gap) if unit else context.size(gap)
    signed = context.signed(gap) + (" points" if unit and context.rate else "")
    if not gap:
        words = [f"is level with {other}" if other else "is level", place, _bracketed(detail)]
    elif doubt == "noise":
        words = [f"is within noise of {other}" if other else "is within noise", place, _bracketed(signed, detail)]
    elif doubt:
        words = [f"may {verb}", other, place, _bracketed(f"{signed}, {_WHY_UNSURE[doubt]}", detail)]
    else:
        words = [f"{verb}s", other, place, f"by {size}", _bracketed(detail)]
    return " ".join(filter(None, words))


def _bracketed(*parts: str) -> str:
    return f"({'; '.join(filter(None, parts))})" if any(parts) else ""
