"""What stakeholders judge, which lenses agree with them, and small changes that would."""

import re
from collections.abc import Iterator
from math import ceil, floor, log10

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.attribution import break_even_weight, contributions
from triage.analysis.comparison import compare_pair
from triage.log.events import Prefer
from triage.model import Lens
from triage.workspace.aim import Aim, aim_at, lenses_of
from triage.workspace.basis import Receipt, chance
from triage.workspace.comparing import agrees, two_lines
from triage.workspace.core import need_reason
from triage.workspace.facets import facets_of, filter_for
from triage.workspace.lenses import Lenses, LensReport

SLICES_TRIED = 4
PROPOSALS = 6
HEADROOM = 1.5  # past the break-even weight, so that the next correction does not turn the order back


class Preference(Struct, frozen=True):
    id: str
    winner: str
    loser: str
    author: str
    reason: str
    agreeing: list[str]  # lenses
    violated: bool  # by the default lens


class Proposal(Struct, frozen=True):
    lens: Lens
    change: str
    evidence: str
    agrees: int  # with this many preferences
    breaks: list[tuple[str, str]]  # those that it does not agree with
    exists: bool = False  # it is a lens already, and only has to become the default


class Preferences(Struct, frozen=True):
    preferences: list[Preference]
    lenses: dict[str, int]  # how many preferences each agrees with
    proposals: list[Proposal]


class Preferring(Lenses):
    def prefer(self, winner: str, over: str, reason: str) -> Receipt:
        """Record that people would rather have `winner`. It replaces an earlier preference about the same two."""
        with self._writing():
            aim = self._aim(winner, over)
            first, second = (aim.snapshot.runs[line].key for line in two_lines(aim, winner, over))
            return self._receipt(Prefer(first, second), need_reason(reason, "A preference"))

    def adopt(self, proposal: Proposal, reason: str = "") -> LensReport:
        """Make a proposal the default lens."""
        reason = reason or f"{proposal.change}, to agree with stated preferences"
        if not proposal.exists:
            return self.save_lens(proposal.lens, reason, default=True)
        entry_id = self.use_lens(proposal.lens.name, reason).id
        return replace(self.preview_lens(proposal.lens.name), id=entry_id)

    def preferences(self) -> Preferences:
        """Every preference, and proposals for the latest one that the default lens violates."""
        base, state = self._aim(), self._state()
        lines, names = base.snapshot.lines, base.snapshot.names
        wishes = [wish for wish in state.preferences.values() if wish.winner in lines and wish.loser in lines]
        pairs = [(lines[wish.winner], lines[wish.loser]) for wish in wishes]
        aims = {
            name: aim_at(base.snapshot, lens) for name, lens in lenses_of(base.snapshot).items() if not lens.holdout
        }
        agreeing = [[name for name, aim in aims.items() if agrees(aim, *pair)] for pair in pairs]
        listing = [
            Preference(
                wish.entry.id,
                names[a],
                names[b],
                wish.entry.author,
                wish.entry.why,
                lenses,
                base.lens.name not in lenses,
            )
            for wish, (a, b), lenses in zip(wishes, pairs, agreeing, strict=True)
        ]
        violated = [pair for pair, wish in zip(pairs, listing, strict=True) if wish.violated]
        proposals = _proposals(base, aims, violated[-1], pairs) if violated else []
        return Preferences(listing, {name: sum(name in lenses for lenses in agreeing) for name in aims}, proposals)


def _proposals(
    base: Aim, aims: dict[str, Aim], wanted: tuple[int, int], pairs: list[tuple[int, int]]
) -> list[Proposal]:
    names, found = base.snapshot.names, []
    existing = [(aim.lens, f"use the lens {name}", "") for name, aim in aims.items()]
    for lens, change, note in [*existing, *_reweightings(base, *wanted), *_other_metrics(base)]:
        exists = lens in (aim.lens for aim in aims.values())
        taken = [name for name in aims if name.startswith(lens.name)]
        lens = lens if exists or lens.name not in aims else replace(lens, name=f"{lens.name}-{len(taken) + 1}")
        aim = aim_at(base.snapshot, lens)
        if agrees(aim, *wanted) and not aim.partial[list(wanted)].any():
            gap, breaks = compare_pair(aim.sample, *wanted), [pair for pair in pairs if not agrees(aim, *pair)]
            evidence = f"{names[wanted[0]]} then leads by {aim.basis.signed(gap.gap)} ({chance(gap.p)}){note}"
            broken = [(names[a], names[b]) for a, b in breaks]
            found.append(Proposal(lens, change, evidence, len(pairs) - len(breaks), broken, exists))
    return sorted(found, key=lambda proposal: -proposal.agrees)[:PROPOSALS]


def _reweightings(base: Aim, winner: int, loser: int) -> Iterator[tuple[Lens, str, str]]:
    """The slices on which the preferred run is most clearly ahead, weighted up or given a larger share."""
    parts = contributions(base.sample, winner, loser) * base.sample.direction
    clearest = []
    for facet in facets_of(base.snapshot, with_reference=True):
        lead, spread = (np.bincount(facet.codes + 1, weights)[1:] for weights in (parts, parts**2))
        clarity = lead / np.sqrt(np.maximum(spread, 1e-300))
        clearest += [
            (clarity[code], facet, code) for code in np.argsort(-clarity)[:SLICES_TRIED].tolist() if lead[code] > 0
        ]
    for place, (_, facet, code) in enumerate(sorted(clearest, key=lambda item: -item[0])[:SLICES_TRIED]):
        inside, where = facet.codes == code, filter_for(facet, code)
        even = break_even_weight(base.sample, winner, loser, inside) or 1.0
        step = 10 ** floor(log10(even * HEADROOM))
        factor, name = ceil(even * HEADROOM / step) * step, re.sub(r"\W+", "-", where).strip("-")[:40]
        lens = replace(base.lens, name=f"{name}-x{factor:g}", weights=(*base.lens.weights, f"{where}:{factor:g}"))
        yield lens, f"weigh {where} {factor:g} times", f"; they break even at {even:.3g}"
        if place < 2 and not base.lens.mix:
            share = float(base.weights[inside].sum() / base.weights.sum())
            target = min(95, ceil(20 * share * factor / (share * factor + 1 - share)) * 5)
            lens = replace(base.lens, name=f"{name}-{target}pct", mix=(f"{where}:{target}%",))
            yield lens, f"make {where} {target}% of the mix", f"; it is {share:.0%} of the cases"


def _other_metrics(base: Aim) -> Iterator[tuple[Lens, str, str]]:
    others = [metric for metric in base.snapshot.corpus.metrics.values() if metric != base.metric]
    for metric in sorted(others, key=lambda metric: metric.kind != "score"):
        if metric.kind == "score" or metric.lower_is_better:
            lens = replace(base.lens, name=f"by-{metric.name}"[:50], metric=metric.name, direction="", costs=())
            yield lens, f"rank by {metric.name}", ""
