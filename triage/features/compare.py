"""Two runs side by side."""

from typing import Unpack

import numpy as np
from msgspec.structs import asdict

from triage.analysis.attribution import contributions, deciding_cases
from triage.analysis.sample import ROUNDING
from triage.errors import TriageError, UnknownNameError
from triage.features.audit.uses import audit_sentences
from triage.features.gaps import caveat_sentences, gap_sentences, picked_out, verdict_on, winner_of
from triage.features.slice_gaps import SliceGaps
from triage.model import Lens
from triage.records.compare import Comparison, Contribution, GapElsewhere
from triage.records.scores import Scope, fields_of
from triage.repository import Repository
from triage.revisions.facets import erased_facets
from triage.scoring.applicability import refuse_lapsed_rules
from triage.scoring.concealment import concealed
from triage.scoring.evaluation import Evaluation, evaluate, evaluate_snapshot, lenses_in
from triage.store.database import Array
from triage.views import compare_text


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
    verdict, parts = verdict_on(evaluation, first, second), contributions(evaluation.sample, first, second)
    gap, by_slice = verdict.gap, SliceGaps(evaluation, verdict)
    sentences = gap_sentences(evaluation, verdict)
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
        winner=winner_of(evaluation, verdict),
        doubt=verdict.doubt,
        sentence=" ".join(sentences),
        deciding=len(deciding_cases(parts)),
        exact=evaluation.sample.exact,
        pass_or_fail=bool(evaluation.sample.is_rate and evaluation.sample.binary[list(run_indexes)].all()),
        contributions=heaviest_cases(evaluation, parts, limit),
        slices=by_slice.clearest(),
        worse_slices=list(filter(None, map(by_slice.worse, run_indexes))),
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


def _against(
    here: Evaluation, there: Evaluation, names: tuple[str, str], first_gap: float | None, limit: int | None
) -> GapElsewhere:
    refuse_lapsed_rules(there.snapshot, there.lens)
    run_indexes, one, other = run_pair(there, *names), here.context, there.context
    found = verdict_on(there, *run_indexes).gap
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
