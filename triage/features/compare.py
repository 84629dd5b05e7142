"""Two runs side by side."""

from collections.abc import Iterator
from typing import Unpack

import numpy as np
from msgspec.structs import asdict, replace

from triage.analysis.attribution import contributions, deciding_cases
from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.ranking import holm
from triage.analysis.sample import ALPHA, ROUNDING, known
from triage.analysis.slices import gaps_by_slice
from triage.errors import TriageError, UnknownNameError
from triage.features.audit.uses import audit_sentences
from triage.model import Lens
from triage.records.compare import Comparison, Contribution, GapElsewhere, SliceGap
from triage.records.scores import Doubt, Scope, fields_of
from triage.repository import Repository
from triage.revisions.facets import erased_facets, filter_for, intact_facets
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.concealment import concealed
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot, gaps_at_worst, lenses_in
from triage.store.database import Array
from triage.views import compare_text

MAX_SLICES = 200


def compare(
    repo: Repository,
    a: str,
    b: str,
    against: str | Lens = "",
    limit: int | None = None,
    audit: bool = True,
    **scope: Unpack[Scope],
) -> Comparison:
    """Test the gap between two runs, and find the slices and cases behind it.

    `against` names a second lens or a revision. `limit` bounds the lists of contributions.
    """
    evaluation = evaluate(repo, a, b, **scope)
    refuse_lapsed_rules(evaluation.snapshot, evaluation.lens)
    first, second = run_indexes = run_pair(evaluation, a, b)
    names = evaluation.snapshot.names[first], evaluation.snapshot.names[second]
    shared, parts = compare_pair(evaluation.sample, first, second), contributions(evaluation.sample, first, second)
    gap = allowing_for_unknowns(evaluation, first, second, shared)
    sentences = gap_sentences(evaluation, names, gap, shaky=gap is not shared)
    sentences += audit_sentences(evaluation, names) if audit else ()
    for name, run_index in zip(names, run_indexes, strict=True):
        if evaluation.broken[run_index]:
            sentences.append(compare_text.breaks_limits(name, evaluation.broken[run_index]))
    if erased := erased_facets(evaluation.snapshot, with_reference=True):
        sentences.append(compare_text.no_slices_by(erased))
    sentences += caveat_sentences(evaluation, run_indexes)
    elsewhere = None
    if against:
        elsewhere = _against(evaluation, evaluate_against(repo, evaluation, against, a, b), names, gap.gap, limit)
    return Comparison(
        **fields_of(evaluation.context),
        **asdict(gap),
        runs=names,
        winner=winner_of(evaluation, names, gap),
        sentence=" ".join(sentences),
        deciding=len(deciding_cases(parts)),
        exact=evaluation.sample.exact,
        pass_or_fail=bool(evaluation.sample.is_rate and evaluation.sample.binary[list(run_indexes)].all()),
        contributions=heaviest_cases(evaluation, parts, limit),
        slices=_gaps_by_slice(evaluation, first, second) if gap.shared else [],
        errors={names[0]: evaluation.errors[first], names[1]: evaluation.errors[second]},
        worst={names[0]: evaluation.worst[first], names[1]: evaluation.worst[second]},
        picked_out=picked_out(evaluation, *run_indexes),
        erased=tuple(erased),
        against=elsewhere,
    )


def evaluate_against(repo: Repository, evaluation: Evaluation, against: str | Lens, *runs: str) -> Evaluation:
    """The same cases under another lens, or the same lens on another revision."""
    lenses = lenses_in(evaluation.snapshot)
    if isinstance(against, Lens) or against in lenses:
        return evaluate_snapshot(evaluation.snapshot, against, evaluation.where)
    if against not in repo.revisions() and not repo.releases_named(against):
        raise UnknownNameError("lens or revision", against, [*lenses, *repo.revisions()])
    return evaluate(repo, *runs, revision=against, lens=evaluation.lens, where=evaluation.where)


def _gaps_by_slice(evaluation: Evaluation, a: int, b: int) -> list[SliceGap]:
    """The clearest slices, from the lowest gap to the highest."""
    facets = intact_facets(evaluation.snapshot, with_reference=True)
    found = [(facet, item) for facet in facets for item in gaps_by_slice(evaluation.sample, a, b, facet)]
    adjusted = holm(np.array([item.p for _, item in found], float))
    clearest = sorted(zip(found, adjusted, strict=True), key=lambda one: 1 if one[0][1].p is None else one[0][1].p)
    errors = np.array([evaluation.unknowns.errors(a), evaluation.unknowns.errors(b)])
    errored = np.flatnonzero(errors.any(axis=0))
    slices = []
    for (facet, item), p in clearest[:MAX_SLICES]:
        of_a, of_b = errors[:, errored[facet.codes[errored] == item.code]].sum(axis=1).tolist()
        where = filter_for(facet, item.code)
        slices.append(SliceGap(where, item.gap, item.low, item.high, item.p, item.shared, (of_a, of_b), known(p)))
    return sorted(slices, key=lambda one: one.gap or 0)


def _against(
    here: Evaluation, there: Evaluation, names: tuple[str, str], first_gap: float | None, limit: int | None
) -> GapElsewhere:
    refuse_lapsed_rules(there.snapshot, there.lens)
    run_indexes, one, other = run_pair(there, *names), here.context, there.context
    found = allowing_for_unknowns(there, *run_indexes, compare_pair(there.sample, *run_indexes))
    same_units = one.metric == other.metric or (
        one.rate and other.rate and one.lower_is_better == other.lower_is_better
    )
    if same_units and first_gap is not None and found.gap is not None:
        ours, theirs = swing(here, there, names)
        change = found.gap - first_gap
        parts = [*heaviest_cases(here, ours, limit), *heaviest_cases(there, theirs, limit)]
    else:
        change, parts = None, heaviest_cases(there, contributions(there.sample, *run_indexes), limit)
    parts = sorted(parts, key=lambda part: -abs(part.contribution))[:limit]
    return GapElsewhere(
        **fields_of(other), gap=found.gap, low=found.low, high=found.high, p=found.p, swing=change, contributions=parts
    )


def run_pair(evaluation: Evaluation, a: str, b: str) -> tuple[int, int]:
    """The indexes of two different runs, from their names."""
    first, second = evaluation.snapshot.run_index(a), evaluation.snapshot.run_index(b)
    if first == second:
        raise TriageError(f"Both names mean {evaluation.snapshot.names[first]}. Give two different runs.")
    return first, second


def agrees(evaluation: Evaluation, winner: int, loser: int) -> bool:
    """Whether a lens puts one run above another, by however little."""
    if bool(evaluation.broken[winner]) != bool(evaluation.broken[loser]):
        return not evaluation.broken[winner]
    return bool(contributions(evaluation.sample, winner, loser).sum() * evaluation.sample.direction > ROUNDING)


def allowing_for_unknowns(evaluation: Evaluation, a: int, b: int, gap: PairGap) -> PairGap:
    """The same gap, unless it is a lead that vanishes when the leader's unknown results count as failures.

    Then the p-value is that of the worst case, and the interval is widened to take that case in.
    """
    if not gap.gap or gap.low is None or gap.high is None or gap.p is None or gap.p > ALPHA:
        return gap
    sign = 1 if gap.gap * evaluation.sample.direction > 0 else -1
    leader, other = (a, b)[::sign]
    if not evaluation.unknowns.lacking[leader]:
        return gap
    worst = gaps_at_worst(evaluation, np.array([leader]), np.array([other]))
    p = known(worst.p[0]) if worst.gap[0] * evaluation.sample.direction > 0 else 1.0
    if p is not None and p <= ALPHA:
        return gap
    ends = [gap.low, gap.high, 0.0, sign * worst.low[0], sign * worst.high[0]]
    return replace(gap, low=float(np.nanmin(ends)), high=float(np.nanmax(ends)), p=p)


def doubt_about(evaluation: Evaluation, a: int, b: int) -> Doubt:
    """Why the gap between two runs is no sure lead. It is empty just where a comparison names a winner."""
    gaps = evaluation.standings.gaps
    if not gaps.p[a, b] <= ALPHA:
        return "noise"
    leader, other = (a, b) if gaps.gap[a, b] * evaluation.sample.direction > 0 else (b, a)
    return "unknowns" if evaluation.p_at_worst(gaps, np.array([leader]), np.array([other]))[0] > ALPHA else ""


def caveat_sentences(evaluation: Evaluation, run_indexes: tuple[int, int]) -> Iterator[str]:
    """A sentence for each of two runs that has errors, or could score worse than it does."""
    context = evaluation.context
    for run_index in run_indexes:
        name, score = evaluation.snapshot.names[run_index], evaluation.scores[run_index]
        if caveat := context.caveat(evaluation.errors[run_index], score, evaluation.worst[run_index]):
            yield compare_text.score_with_caveat(context, name, score, caveat)


def winner_of(evaluation: Evaluation, names: tuple[str, str], gap: PairGap) -> str | None:
    """The run that leads beyond noise, if either does."""
    if not gap.gap or gap.p is None or gap.p > ALPHA or evaluation.measurement.direction_unknown:
        return None
    return names[gap.gap * evaluation.sample.direction < 0]


def picked_out(evaluation: Evaluation, *run_indexes: int) -> int:
    """How many holdout groups were exposed before one of some runs came, and so do not count for it."""
    if not evaluation.lens.holdout:
        return 0
    left_out = (evaluation.weights > 0) & ~evaluation.case_weights.eligible[list(run_indexes)].all(axis=0)
    return len(np.unique(evaluation.snapshot.groups[left_out]))


def gap_sentences(evaluation: Evaluation, names: tuple[str, str], gap: PairGap, shaky: bool) -> list[str]:
    """The verdict on a gap. `shaky` is for one that `allowing_for_unknowns` has widened."""
    winner = winner_of(evaluation, names, gap)
    sentences = [compare_text.verdict(evaluation.context, evaluation.metric.name, names, gap, winner, shaky)]
    if groups := picked_out(evaluation, *run_pair(evaluation, *names)):
        sentences.append(compare_text.picked_out(groups))
    return sentences


def by_weight(parts: Array) -> Array:
    """The rows that contribute, heaviest first."""
    rows = np.flatnonzero(parts)
    return rows[np.argsort(-np.abs(parts[rows]), kind="stable")]


def heaviest_cases(evaluation: Evaluation, parts: Array, limit: int | None) -> list[Contribution]:
    """The cases that contribute most to a gap, without those that the holdout hides."""
    rows = by_weight(np.where(concealed(evaluation), 0, parts))[:limit]
    return list(map(Contribution, evaluation.snapshot.cases.ids_of(rows), parts[rows].tolist()))


def swing(here: Evaluation, there: Evaluation, names: tuple[str, str]) -> tuple[Array, Array]:
    """Each case's part of the gap there less the gap here: on the rows here, and on cases that only `there` has."""
    parts = -contributions(here.sample, *run_pair(here, *names))
    theirs, rows = contributions(there.sample, *run_pair(there, *names)), here.snapshot.rows_from(there.snapshot)
    parts[rows[rows >= 0]] += theirs[rows >= 0]
    hidden = concealed(there)
    parts[concealed(here)] = parts[rows[hidden & (rows >= 0)]] = 0
    return parts, np.where((rows < 0) & ~hidden, theirs, 0)
