"""The gap between two runs, in words."""

from collections.abc import Sequence

from triage.analysis.comparison import PairGap
from triage.analysis.sample import ALPHA
from triage.records.compare import Comparison
from triage.records.scores import Doubt, ScoreContext
from triage.text import count, format_p, listed, one_line
from triage.views.gap_text import standing
from triage.views.metrics import no_direction


def verdict(
    context: ScoreContext, metric: str, names: tuple[str, str], gap: PairGap, winner: str | None, shaky: bool
) -> str:
    """Which run is better, if either. `shaky` is for a lead that rests on unknown results."""
    (a, b), cases = names, count(gap.shared, "case")
    if gap.gap is None:
        return f"{a} and {b} have no scored case in common, so they cannot be compared."
    test = f"{context.interval(gap.low, gap.high, signed=True)}, {format_p(gap.p)}"
    if context.direction_unknown:
        return f"{a} less {b} {context.phrase} is {context.signed(gap.gap)} ({test}) on {cases}. {no_direction(metric)}"
    doubt: Doubt = "" if winner else "unknowns" if shaky else "noise"
    stands = f"{a} {standing(context, gap.gap, doubt, b, context.phrase, test)}"
    if winner:
        return f"{stands} on {cases}."
    if shaky:
        return f"Undecided: {stands} on the {cases} that both have scored."
    reach = f"can detect a gap of {context.size(gap.detectable)} or more" if gap.detectable else "cannot settle it"
    return f"Undecided: {stands}, and {cases} {reach}."


def worse_slice(found: Comparison, run: str) -> str:
    """The slice on which a run most clearly trails beyond chance, unless it trails overall anyway."""
    sign, other = (1, found.runs[1]) if run == found.runs[0] else (-1, found.runs[0])
    if found.direction_unknown or found.winner == other:
        return ""
    sure = [one for one in found.slices if one.adjusted_p is not None and one.adjusted_p <= ALPHA]
    worse = [one for one in sure if one.gap and (sign * one.gap > 0) == found.lower_is_better]
    if not worse:
        return ""
    worst = min(worse, key=lambda one: (one.p, -abs(one.gap or 0)))
    detail = (
        f"{count(worst.cases, 'case')} that both have scored; {format_p(worst.adjusted_p)}, corrected for the search"
    )
    return f"{run} {standing(found, sign * (worst.gap or 0), '', other, f'on {one_line(worst.where)}', detail)}."


def picked_out(groups: int) -> str:
    were = count(groups, "group was", "groups were")
    return f"{were} picked out of this holdout before one of these runs came, so the rest may flatter either run."


def breaks_limits(run: str, limits: Sequence[str]) -> str:
    return f"{run} breaks {listed(limits)}."


def no_slices_by(fields: Sequence[str]) -> str:
    return f"There are no slices by {listed(fields)}: a redaction has erased some of that text."


def score_with_caveat(context: ScoreContext, run: str, score: float | None, caveat: str) -> str:
    return f"{run} scores {context.figure(score)} ({caveat})."
