"""The verdict on a gap between two runs. Every command that says which run is better takes it from here."""

from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.estimates import run_scores
from triage.analysis.sample import ALPHA
from triage.arrays import unique
from triage.records.scores import Doubt
from triage.scoring.evaluation import Evaluation
from triage.scoring.one_sided_grades import Imbalance
from triage.scoring.unknowns import joined
from triage.store.database import Array
from triage.views import compare_text


class Verdict(Struct, frozen=True):
    """`gap` is `shared`, unless that is a lead in doubt. Then it has the p-value of the case against the lead, and an
    interval that takes that case in."""

    runs: tuple[int, int]
    gap: PairGap
    shared: PairGap  # on the cases that both have scored, as they stand
    doubt: Doubt = ""
    imbalance: Imbalance | None = None


def verdict_on(evaluation: Evaluation, a: int, b: int, inside: Array | None = None) -> Verdict:
    """Test `a` less `b`, on the cases that `inside` marks or else on all.

    A lead must hold with the leader's unknown results as failures, and without grades that only one run has.
    """
    sample = evaluation.sample
    shared = compare_pair(sample if inside is None else sample.within(inside), a, b)
    leader = leader_of(evaluation, (a, b), shared)
    if leader is not None and evaluation.unknowns.lacking[leader]:
        sides = [
            evaluation.measurement.at_worst_when_run(run) if run == leader else sample.take(runs=np.array([run]))
            for run in (a, b)
        ]
        pair = joined(sides, sample)
        worst = compare_pair(pair if inside is None else pair.within(inside), 0, 1)
        if leader_of(evaluation, (a, b), worst) != leader:
            return Verdict((a, b), _widened(shared, worst), shared, "unknowns")
    imbalance = evaluation.one_sided_grades.imbalance(a, b, inside)
    if imbalance and imbalance.favoured == leader:
        return Verdict((a, b), _widened(shared, imbalance.without), shared, "one-sided", imbalance)
    return Verdict((a, b), shared, shared, "noise" if leader is None else "", imbalance)


def _widened(gap: PairGap, against: PairGap) -> PairGap:
    ends = [end for end in (gap.low, gap.high, 0.0, against.low, against.high) if end is not None]
    p = against.p if (against.gap or 0) * (gap.gap or 0) > 0 else 1.0
    return replace(gap, low=min(ends), high=max(ends), p=p)


def leader_of(evaluation: Evaluation, runs: tuple[int, int], gap: PairGap) -> int | None:
    """The run that leads beyond noise, if either does."""
    if not gap.gap or gap.p is None or gap.p > ALPHA or evaluation.measurement.direction_unknown:
        return None
    return runs[gap.gap * evaluation.sample.direction < 0]


def winner_of(evaluation: Evaluation, verdict: Verdict) -> str | None:
    leader = leader_of(evaluation, verdict.runs, verdict.gap)
    return None if leader is None else evaluation.snapshot.names[leader]


def doubt_about(evaluation: Evaluation, a: int, b: int) -> Doubt:
    """`Verdict.doubt` from the standings, which is quicker for many pairs."""
    gaps = evaluation.standings.gaps
    if not gaps.p[a, b] <= ALPHA:
        return "noise"
    lead = np.array([[a], [b]] if gaps.gap[a, b] * evaluation.sample.direction > 0 else [[b], [a]])
    if evaluation.p_at_worst(gaps, *lead)[0] > ALPHA:
        return "unknowns"
    return "one-sided" if evaluation.one_sided_grades.p_without(gaps, *lead)[0] else ""


def gap_sentences(evaluation: Evaluation, verdict: Verdict) -> list[str]:
    """The verdict in words, with what it rests on."""
    (a, b), context, found = verdict.runs, evaluation.context, verdict.imbalance
    names = evaluation.snapshot.names[a], evaluation.snapshot.names[b]
    sentences = [compare_text.verdict(context, evaluation.metric.name, names, verdict.gap, verdict.doubt)]
    if found and not context.direction_unknown:
        doubt: Doubt = "noise" if leader_of(evaluation, verdict.runs, found.without) is None else ""
        sentences.append(compare_text.without_one_sided_grades(context, names, found.without, doubt))
        favoured, other = names if found.favoured == a else names[::-1]
        sentences.append(compare_text.still_to_grade(favoured, found.passes, other, found.failures))
    if groups := picked_out(evaluation, a, b):
        sentences.append(compare_text.picked_out(groups))
    return sentences


def caveat_sentences(evaluation: Evaluation, runs: tuple[int, int]) -> Iterator[str]:
    """A sentence for each of two runs that has errors, could score worse than it does, or lacks later cases."""
    context, measurement = evaluation.context, evaluation.measurement
    for run_index, other in (runs, runs[::-1]):
        name, score = evaluation.snapshot.names[run_index], evaluation.scores[run_index]
        added = measurement.added_after(run_index)
        if later := int(np.count_nonzero(added & evaluation.sample.scored[other])):
            yield compare_text.added_after(name, later)
        worst = evaluation.worst[run_index]
        if added.any() and worst is not None and not context.direction_unknown:
            (worst,) = run_scores(measurement.at_worst_when_run(run_index))
        if caveat := context.caveat(evaluation.errors[run_index], score, worst):
            yield compare_text.score_with_caveat(context, name, score, caveat)


def picked_out(evaluation: Evaluation, *run_indexes: int) -> int:
    """How many holdout groups were exposed before one of some runs came, and so do not count for it."""
    if not evaluation.lens.holdout:
        return 0
    left_out = (evaluation.weights > 0) & ~evaluation.case_weights.eligible[list(run_indexes)].all(axis=0)
    return len(unique(evaluation.snapshot.groups[left_out]))
