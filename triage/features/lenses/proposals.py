"""Small changes to a lens that would make it agree with a preference."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count as numbers
from math import ceil, floor, inf, log10, sqrt
from statistics import NormalDist

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.attribution import break_even_weight, contributions
from triage.analysis.comparison import compare_pair
from triage.analysis.sample import ALPHA
from triage.analysis.slices import Facet
from triage.features.compare import agrees
from triage.features.gaps import doubt_about
from triage.filter_syntax import equality
from triage.model import Lens
from triage.records.lenses import Proposal
from triage.revisions.facets import facets_of, filter_for
from triage.revisions.filters import Selector
from triage.revisions.snapshot import Snapshot
from triage.scoring.evaluation import Evaluation, distinct_scores, evaluate_snapshot, if_usable, lenses_in
from triage.scoring.statistics import offered
from triage.store.database import Array
from triage.views import proposal_text

Pair = tuple[int, int]  # the preferred run's index, then the other's
SLICES_TRIED = 4
MIXES_TRIED = 2
PROPOSALS = 6
FEWEST_GROUPS = 5  # on which two runs differ: winning all of fewer is not significant
HEADROOM = 1.5  # past the break-even weight, so that the next correction does not turn the order back


class _Idea(Struct, frozen=True):
    lens: Lens
    change: str
    note: str = ""
    rivals: int = 0  # for another metric: how many were tried, among which its lead must stand out


def proposals_for(base: Evaluation, wanted: Pair, pairs: list[Pair]) -> list[Proposal]:
    """Lenses that would agree with the preference `wanted`.

    Those that agree with most preferences first; among equals, lenses that exist and then the clearest slices.
    """
    snapshot, names, found = base.snapshot, base.snapshot.names, []
    lenses = lenses_in(snapshot)
    existing = [_Idea(lens, proposal_text.use_lens(name)) for name, lens in lenses.items() if not lens.holdout]
    taken = {replace(idea.lens, name="") for idea in existing}
    fresh = [
        replace(idea, lens=replace(idea.lens, name=_free_name(idea.lens.name, lenses)))
        for idea in (*_reweightings(base, wanted, pairs), *_other_rules(base))
        if replace(idea.lens, name="") not in taken
    ]
    for idea in (*existing, *fresh):
        evaluation = if_usable(partial(evaluate_snapshot, snapshot, idea.lens))
        if evaluation and agrees(evaluation, *wanted) and not evaluation.partial[list(wanted)].any():
            if idea.rivals and (compare_pair(evaluation.sample, *wanted).p or 0) * idea.rivals > ALPHA:
                continue
            breaks = [(names[a], names[b]) for a, b in pairs if not agrees(evaluation, a, b)]
            evidence = "; ".join(filter(None, [_outcome(evaluation, wanted), idea.note]))
            found.append(Proposal(idea.lens, idea.change, evidence, len(pairs) - len(breaks), breaks, idea in existing))
    return sorted(found, key=lambda proposal: -proposal.agrees)[:PROPOSALS]


def _outcome(evaluation: Evaluation, pair: Pair) -> str:
    winner, loser = (evaluation.snapshot.names[run_index] for run_index in pair)
    if evaluation.broken[pair[1]] and not evaluation.broken[pair[0]]:
        return proposal_text.disqualified(loser)
    gap = compare_pair(evaluation.sample, *pair)
    return proposal_text.outcome(winner, loser, evaluation.context, gap, doubt_about(evaluation, *pair))


def _free_name(name: str, lenses: dict[str, Lens]) -> str:
    spellings = (name[:56] + (f"-{number}" if number > 1 else "") for number in numbers(1))
    return next(spelling for spelling in spellings if spelling not in lenses)


def _reweightings(base: Evaluation, wanted: Pair, pairs: list[Pair]) -> Iterator[_Idea]:
    lens, cases = base.lens, base.case_weights.unweighted
    for place, (where, inside) in enumerate(_clearest_slices(base, wanted)):
        even = break_even_weight(base.sample, *wanted, inside) or 1.0
        factor, name = _factor(base, inside, even, pairs), re.sub(r"\W+", "-", where).strip("-")[:40]
        weighted = replace(lens, name=f"{name}-x{factor:g}", weights=(*lens.weights, f"{where}:{factor:g}"))
        only_wins = where.startswith("tag=") and bool(
            (contributions(base.sample, *wanted)[inside] * base.sample.direction > 0).all()
        )
        yield _Idea(weighted, proposal_text.weigh(where, factor), proposal_text.break_even(even, only_wins))
        if place < MIXES_TRIED and not lens.mix:
            share = float(cases[inside].sum() / cases.sum())
            target = min(99, ceil(100 * share * factor / (share * factor + 1 - share)))
            mixed = replace(lens, name=f"{name}-{target}pct", mix=(f"{where}:{target}%",))
            yield _Idea(mixed, proposal_text.mix(where, target), proposal_text.share_now(share))


def _factor(base: Evaluation, inside: Array, even: float, pairs: list[Pair]) -> float:
    """A round weight past the break-even one, and short of where it would break a preference that holds."""
    turns = (break_even_weight(base.sample, *pair, inside) for pair in pairs if agrees(base, *pair))
    ceiling = min((turn for turn in turns if turn and turn > even), default=inf)
    step = 10.0 ** floor(log10(even * HEADROOM))
    rounded = ceil(even * HEADROOM / step) * step
    return rounded if rounded < ceiling else float(f"{sqrt(even * ceiling):.3g}")


def _tag_facets(snapshot: Snapshot) -> Iterator[Facet]:
    selector = Selector(snapshot)
    for tag in () if "tag" in snapshot.content.fields else selector.values("tag"):
        yield Facet("tag", selector.matches(equality("tag", tag)).astype(np.int32) - 1, [tag])


def _clearest_slices(base: Evaluation, pair: Pair) -> list[tuple[str, Array]]:
    """Where the preferred run is ahead by more than chance would make it on any of the slices."""
    parts = contributions(base.sample, *pair) * base.sample.direction
    rows, snapshot = np.flatnonzero(parts), base.snapshot
    found, tried = [], 0
    for facet in (*_tag_facets(snapshot), *facets_of(snapshot, with_reference=True)):
        # Related cases count as one.
        cells = (facet.codes[rows].astype(np.int64) + 1) * snapshot.size + snapshot.groups[rows]
        cells, places = np.unique(cells, return_inverse=True)
        sums, codes = np.bincount(places, parts[rows]), cells // snapshot.size
        lead, spread, groups = (np.bincount(codes, weights)[1:] for weights in (sums, sums**2, None))
        clarity = lead / np.sqrt(np.maximum(spread, 1e-300))
        tried += int(np.count_nonzero(groups >= FEWEST_GROUPS))
        clarity[groups < FEWEST_GROUPS] = 0
        found += [(clarity[code], facet, code) for code in np.argsort(-clarity)[:SLICES_TRIED].tolist()]
    needed = -NormalDist().inv_cdf(ALPHA / max(tried, 1))
    kept = sorted((item for item in found if item[0] >= needed), key=lambda item: -item[0])[:SLICES_TRIED]
    kept.sort(key=lambda item: item[1].name == "reference")  # a field says more about why a case matters
    return [(filter_for(facet, code), facet.codes == code) for _, facet, code in kept]


def _other_rules(base: Evaluation) -> Iterator[_Idea]:
    lens, metrics = base.lens, base.snapshot.corpus.metrics.values()
    if lens.limits:
        yield _Idea(replace(lens, name=f"{lens.name}-no-limits", limits=()), proposal_text.DROP_LIMITS)
    if not lens.missing_fails and (np.isnan(base.raw) & base.case_weights.eligible).any():
        yield _Idea(replace(lens, name="missing-fails", missing_fails=True), proposal_text.MISSING_FAILS)
    scores = distinct_scores(base.snapshot, base.metric.name)
    # A measure with no known direction, such as confidence, says nothing about which run is better.
    measures = [metric.name for metric in metrics if metric.kind != "score" and metric.lower_is_better]
    statistics = offered(base.snapshot, lambda statistic: statistic.proposed)
    others = [name for name in (*scores, *statistics, *measures) if name != base.context.metric]
    for name in others:
        by_metric = replace(lens, name=f"by-{name}", metric=name, direction="", costs=())
        yield _Idea(by_metric, proposal_text.rank_by(name), rivals=len(others))
