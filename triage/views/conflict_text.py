"""The sentence that states each kind of conflict. Its causes are in `cause_text`."""

from collections.abc import Sequence

from triage.records.scores import Doubt, ScoreContext
from triage.text import count, listed
from triage.views.gap_text import standing

Pair = tuple[str, str]  # the run that is ahead at first, then the one that overtakes it

FIND_AGREEING_LENS = "Look for a lens that agrees: `triage prefer` proposes some."


def reversal_sentence(
    runs: Pair,
    contexts: tuple[ScoreContext, ScoreContext],
    gaps: tuple[float, float],
    doubts: tuple[Doubt, Doubt],
    places: tuple[str, str],
) -> str:
    """How one run stands to another in two places."""
    first, second = contexts
    same_unit = first.rate == second.rate and (first.rate or first.metric == second.metric)
    here = standing(first, gaps[0], doubts[0], runs[1], places[0])
    return f"{runs[0]} {here} and {standing(second, gaps[1], doubts[1], '', places[1], unit=not same_unit)}."


def naming_further_pairs(sentence: str, pairs: Sequence[Pair], sinks: bool) -> str:
    (_, challenger), *more = pairs
    if not more:
        return sentence
    if sinks:
        return f"{sentence} There it also falls behind {listed([run for _, run in more], 8)}."
    return f"{sentence} There {challenger} also overtakes {listed([run for run, _ in more], 8)}."


def counting_pairs(sentence: str, pairs: Sequence[Pair]) -> str:
    return f"{sentence} In all, {count(len(pairs), 'pair')} of runs change places there."


def counting_deciding_cases(evidence: str, cases: int) -> str:
    return f"{evidence} {count(cases, 'case decides', 'cases decide')} it."


def disqualification_sentence(runs: Pair, context: ScoreContext, other_lens: str) -> str:
    return f"{runs[0]} ranks above {runs[1]} {context.phrase} and is disqualified on {other_lens}."


def coverage_sentence(runs: Pair, context: ScoreContext, gap: float, doubt: Doubt, shared: int) -> str:
    on_shared = standing(context, gap, doubt, "", f"on their {count(shared, 'shared case')}")
    return f"{runs[0]} is scored on other cases than {runs[1]}, which flatters it {context.phrase}: it {on_shared}."


def preference_sentence(runs: Pair, context: ScoreContext, gap: float | None, doubt: Doubt, disqualified: bool) -> str:
    """`gap` is the score of the other run less that of the preferred one, which is the second of `runs`."""
    if disqualified:
        outcome = f"is disqualified {context.phrase}"
    elif gap is None:
        outcome = "cannot be compared with it"
    else:
        outcome = standing(context, -gap, doubt, "it", context.phrase)
    return f"{runs[1]} is preferred to {runs[0]}, yet {outcome}."
