"""A proposed change to a lens, and the evidence for it, in words."""

from triage.analysis.comparison import PairGap
from triage.records.scores import Doubt, ScoreContext
from triage.text import format_p
from triage.views.gap_text import standing

DROP_LIMITS = "drop the limits"
MISSING_FAILS = "count missing results as failures"


def use_lens(name: str) -> str:
    return f"use the lens {name}"


def rank_by(metric: str) -> str:
    return f"rank by {metric}"


def weigh(where: str, factor: float) -> str:
    return f"count cases with {where} {factor:g} times"


def break_even(factor: float, only_wins_tagged: bool) -> str:
    note = f"the two are level at {factor:.3g} times"
    if only_wins_tagged:
        note += "; only cases that it wins have this tag so far, which flatters it"
    return note


def mix(where: str, percent: int) -> str:
    return f"make {where} {percent}% of the mix"


def share_now(share: float) -> str:
    return f"it is {share * 100:.2g}% of the cases"


def disqualified(run: str) -> str:
    return f"{run} is then disqualified"


def outcome(run: str, other: str, context: ScoreContext, gap: PairGap, doubt: Doubt) -> str:
    return f"then {run} {standing(context, gap.gap or 0, doubt, other, '', format_p(gap.p))}"
