"""Conflicts that are no reversal of two scores: a limit, uneven coverage or a person overrules the leaderboard."""

from collections.abc import Iterator
from itertools import combinations

from triage.analysis.comparison import compare_pair
from triage.analysis.sample import ALPHA, known
from triage.features.compare import agrees
from triage.features.gaps import doubt_about
from triage.records.conflicts import Conflict
from triage.scoring.evaluation import Evaluation, view_of
from triage.scoring.lens_rules import parse_limit
from triage.views import cause_text, conflict_text
from triage.views.cause_text import cause_fields


def disqualifications(evaluation: Evaluation, lenses: list[Evaluation]) -> Iterator[Conflict]:
    """Each run that another lens's limits put out, against the best run below it that they leave in."""
    names = evaluation.snapshot.names
    order = [run_index for run_index in evaluation.order if evaluation.ranked[run_index]]
    for other in lenses:
        for place, run_index in enumerate(order):
            below = next((lower for lower in order[place + 1 :] if other.ranked[lower]), None)
            if not other.broken[run_index] or below is None:
                continue
            limit = parse_limit(next(iter(other.breaches[run_index])))
            metric = "score" if limit.counts_failures else limit.subject
            runs = names[run_index], names[below]
            yield Conflict(
                runs=runs,
                reversals=[runs],
                lens=other.lens.name,
                kind="limit",
                supported=True,
                sentence=conflict_text.disqualification_sentence(runs, evaluation.context, other.lens.name),
                base_gap=known(evaluation.standings.gaps.gap[run_index, below]),
                view=view_of(other, "failures", (names[run_index],), limit.where, metric),
                **cause_fields([cause_text.breaks_limits(other.broken[run_index])]),
            )


def uneven_coverage(evaluation: Evaluation) -> Iterator[Conflict]:
    """A run that has a better score only because it lacks hard cases, or the other lacks easy ones."""
    names, context = evaluation.snapshot.names, evaluation.context
    ranked = (run_index for run_index in evaluation.order if evaluation.ranked[run_index])
    best_first = sorted(
        ranked, key=lambda run_index: -(evaluation.scores[run_index] or 0) * evaluation.sample.direction
    )
    pairs = list(combinations(best_first, 2))
    for above, below in pairs:
        gaps = evaluation.standings.gaps
        apart = int(evaluation.covered[above] + evaluation.covered[below] - 2 * gaps.shared[above, below])
        turned = apart and gaps.gap[above, below] * evaluation.sample.direction < 0
        if not turned or not gaps.p[above, below] * len(pairs) <= ALPHA:
            continue
        gap, runs = compare_pair(evaluation.sample, above, below), (names[above], names[below])
        doubt = doubt_about(evaluation, above, below)
        yield Conflict(
            runs=runs,
            reversals=[runs],
            lens="shared cases",
            kind="coverage",
            supported=True,
            sentence=conflict_text.coverage_sentence(runs, context, gap.gap or 0, doubt, gap.shared),
            doubts=("", doubt),
            base_gap=(evaluation.scores[above] or 0) - (evaluation.scores[below] or 0),
            cases=gap.shared,
            view=view_of(evaluation, "deciding", runs),
            **{figure: getattr(gap, figure) for figure in ("gap", "low", "high", "p")},
            **cause_fields([cause_text.scored_by_one(apart)]),
        )


def violations(evaluation: Evaluation, preferred: list[tuple[str, str]], found: list[Conflict]) -> Iterator[Conflict]:
    """The preferences, each a winner's and a loser's key, that the lens does not agree with."""
    run_indexes, names, context = evaluation.snapshot.run_indexes, evaluation.snapshot.names, evaluation.context
    pairs = [
        (run_indexes[winner], run_indexes[loser])
        for winner, loser in preferred
        if winner in run_indexes and loser in run_indexes
    ]
    for winner, loser in pairs:
        if agrees(evaluation, winner, loser):
            continue
        runs, gap = (names[loser], names[winner]), compare_pair(evaluation.sample, loser, winner)
        doubt = doubt_about(evaluation, loser, winner)
        unsure = cause_text.too_close(gap.p) if doubt == "noise" else cause_text.no_sure_lead(runs[0], doubt)
        reasons = [unsure] if doubt else []
        disqualified = bool(evaluation.broken[winner] and not evaluation.broken[loser])
        if disqualified:
            reasons = [cause_text.breaks_limits(evaluation.broken[winner])]
        elif not gap.shared:
            reasons = [cause_text.NO_SHARED_CASE]
        elif agreeing := next((one for one in found if one.supported and runs in one.reversals), None):
            reasons.append(cause_text.as_preferred_on(agreeing.lens, agreeing.cause))
        yield Conflict(
            runs=runs,
            reversals=[runs],
            lens="preference",
            kind="preference",
            supported=not doubt or disqualified,
            sentence=conflict_text.preference_sentence(runs, context, gap.gap, doubt, disqualified),
            base_gap=gap.gap,
            base_in_noise=doubt == "noise",
            doubts=(doubt, ""),
            cases=gap.shared,
            view=view_of(evaluation, "deciding", runs),
            **cause_fields(reasons or [cause_text.real_lead(gap.p)], conflict_text.FIND_AGREEING_LENS),
        )
