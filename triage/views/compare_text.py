"""The gap between two runs, in words."""

from collections.abc import Sequence

from msgspec.structs import replace

from triage.analysis.comparison import PairGap
from triage.records.compare import WorseSlice
from triage.records.scores import Doubt, ScoreContext
from triage.text import count, format_p, listed, one_line
from triage.views.gap_text import standing
from triage.views.metrics import no_direction


def verdict(context: ScoreContext, metric: str, names: tuple[str, str], gap: PairGap, doubt: Doubt) -> str:
    """Which run is better, if either."""
    (a, b), cases = names, count(gap.shared, "case")
    if gap.gap is None:
        return f"{a} and {b} have no scored case in common, so they cannot be compared."
    test = _test(context, gap)
    if context.direction_unknown:
        return f"{a} less {b} {context.phrase} is {context.signed(gap.gap)} ({test}) on {cases}. {no_direction(metric)}"
    stands = f"{a} {standing(context, gap.gap, doubt, b, context.phrase, test)}"
    if not doubt:
        return f"{stands} on {cases}."
    if doubt != "noise":
        return f"Undecided: {stands} on the {cases} that both have scored."
    reach = f"can detect a gap of {context.size(gap.detectable)} or more" if gap.detectable else "cannot settle it"
    return f"Undecided: {stands}, and {cases} {reach}."


def _test(context: ScoreContext, gap: PairGap) -> str:
    return f"{context.interval(gap.low, gap.high, signed=True)}, {format_p(gap.p)}"


def without_one_sided_grades(context: ScoreContext, names: tuple[str, str], gap: PairGap, doubt: Doubt) -> str:
    stands = standing(context, gap.gap or 0, doubt, names[1], "", _test(context, gap))
    return f"Without the grades that only one of them has, {names[0]} {stands}."


def still_to_grade(favoured: str, passes: int, other: str, failures: int) -> str:
    outputs = [f"{count(failures, 'failure')} of {other}"] if failures else []
    outputs += [f"{count(passes, 'pass', 'passes')} of {favoured}"] if passes else []
    return f"To compare like with like, also grade {' and '.join(outputs)}."


def added_after(run: str, cases: int) -> str:
    return f"Left out: {count(cases, 'case')} added after {run}."


def with_sentence(found: WorseSlice, context: ScoreContext, other: str, doubt: Doubt) -> WorseSlice:
    p = format_p(found.adjusted_p) + ("" if doubt else ", corrected for the search")
    detail = f"{count(found.cases, 'case')} that both have scored; {p}"
    stands = standing(context, found.gap, doubt, other, f"on {one_line(found.where)}", detail)
    rest = "" if found.elsewhere is None else f" Elsewhere the gap is {context.signed(found.elsewhere)}."
    return replace(found, sentence=f"{found.run} {stands}.{rest}")


def picked_out(groups: int) -> str:
    were = count(groups, "group was", "groups were")
    return f"{were} picked out of this holdout before one of these runs came, so the rest may flatter either run."


def breaks_limits(run: str, limits: Sequence[str]) -> str:
    return f"{run} breaks {listed(limits)}."


def no_slices_by(fields: Sequence[str]) -> str:
    return f"There are no slices by {listed(fields)}: a redaction has erased some of that text."


def score_with_caveat(context: ScoreContext, run: str, score: float | None, caveat: str) -> str:
    return f"{run} scores {context.figure(score)} ({caveat})."
