"""Two runs side by side."""

from dataclasses import asdict
from typing import Unpack

import numpy as np
from msgspec import Struct

from triage.analysis.attribution import contributions, deciding_cases
from triage.analysis.comparison import PairGap, compare_pair
from triage.analysis.sample import ALPHA, ROUNDING
from triage.analysis.slices import gaps_by_slice
from triage.errors import TriageError
from triage.store.database import Array
from triage.text import count
from triage.workspace.aim import Aim, Aiming, Scope, aim_at, lenses_of
from triage.workspace.basis import Basis, chance, fields_of
from triage.workspace.facets import facets_of, filter_for

MOST_SLICES = 200


class Contribution(Struct, frozen=True):
    case_id: str
    contribution: float


class SliceGap(Struct, frozen=True):
    where: str
    gap: float | None
    low: float | None
    high: float | None
    p: float | None  # not corrected for the number of slices
    cases: int


class Against(Basis, frozen=True, kw_only=True):
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    swing: float | None  # this gap less the first
    contributions: list[Contribution]  # to the swing


class Comparison(Basis, frozen=True, kw_only=True):
    """A gap is the first run's score less the second's, on the cases that both have scored."""

    runs: tuple[str, str]
    gap: float | None
    low: float | None
    high: float | None
    p: float | None
    shared: int
    wins: int
    losses: int
    both: int
    neither: int
    detectable: float | None
    winner: str | None  # None while undecided
    sentence: str
    deciding: int  # the fewest cases whose removal erases the lead
    exact: bool  # whether contributions are exact, as they are for means
    contributions: list[Contribution]
    slices: list[SliceGap]
    against: Against | None = None


class Comparing(Aiming):
    def compare(
        self, a: str, b: str, against: str = "", limit: int | None = None, **scope: Unpack[Scope]
    ) -> Comparison:
        """`against` names a second lens or a revision. `limit` bounds the lists of contributions."""
        aim = self._aim(a, b, **scope)
        first, second = two_lines(aim, a, b)
        names = aim.snapshot.names[first], aim.snapshot.names[second]
        gap, parts = compare_pair(aim.sample, first, second), contributions(aim.sample, first, second)
        facets = facets_of(aim.snapshot, with_reference=True) if gap.shared else []
        slices = [(facet, item) for facet in facets for item in gaps_by_slice(aim.sample, first, second, facet)]
        slices = sorted(slices, key=lambda pair: 1 if pair[1].p is None else pair[1].p)[:MOST_SLICES]
        other = None
        if against:
            there = self._other_aim(aim, against, a, b)
            elsewhere = compare_pair(there.sample, *two_lines(there, *names))
            other = Against(
                **fields_of(there.basis),
                **{name: getattr(elsewhere, name) for name in ("gap", "low", "high", "p")},
                swing=None if gap.gap is None or elsewhere.gap is None else elsewhere.gap - gap.gap,
                contributions=_swing_listing(aim, there, names, limit),
            )
        return Comparison(
            **fields_of(aim.basis),
            **asdict(gap),
            runs=names,
            winner=winner_of(aim, names, gap),
            sentence=verdict(aim, names, gap),
            deciding=len(deciding_cases(parts)),
            exact=aim.sample.exact,
            contributions=heaviest(aim, parts, limit),
            slices=[
                SliceGap(filter_for(facet, item.code), item.gap, item.low, item.high, item.p, item.shared)
                for facet, item in sorted(slices, key=lambda pair: pair[1].gap or 0)
            ],
            against=other,
        )

    def _other_aim(self, aim: Aim, against: str, *runs: str) -> Aim:
        if against not in lenses_of(aim.snapshot) and against in self.revisions():
            return self._aim(*runs, revision=against, lens=aim.lens, where=aim.where)
        return aim_at(aim.snapshot, against, aim.where)


def two_lines(aim: Aim, a: str, b: str) -> tuple[int, int]:
    first, second = aim.snapshot.line(a), aim.snapshot.line(b)
    if first == second:
        raise TriageError(f"Both names mean {aim.snapshot.names[first]}. Give two different runs.")
    return first, second


def agrees(aim: Aim, winner: int, loser: int) -> bool:
    """Whether a lens puts one run above another, by however little."""
    if aim.broken[winner] or aim.broken[loser]:
        return not aim.broken[winner]
    return bool(contributions(aim.sample, winner, loser).sum() * aim.sample.direction > ROUNDING)


def winner_of(aim: Aim, names: tuple[str, str], gap: PairGap) -> str | None:
    if not gap.gap or gap.p is None or gap.p > ALPHA:
        return None
    return names[gap.gap * aim.sample.direction < 0]


def verdict(aim: Aim, names: tuple[str, str], gap: PairGap) -> str:
    basis = aim.basis
    if gap.gap is None:
        return f"{names[0]} and {names[1]} have no scored case in common, so they cannot be compared."
    figures = f"{basis.signed(gap.gap)} ({basis.interval(gap.low, gap.high, signed=True)}, {chance(gap.p)})"
    if winner := winner_of(aim, names, gap):
        return f"{names[0]} {'beats' if winner == names[0] else 'loses to'} {names[1]}: {figures} on {count(gap.shared, 'case')}."
    reach = f"can detect a gap of {basis.figure(gap.detectable)} or more" if gap.detectable else "cannot settle it"
    return f"Undecided: {names[0]} less {names[1]} is {figures}. These {count(gap.shared, 'case')} {reach}."


def by_weight(parts: Array) -> Array:
    """The rows that contribute, heaviest first."""
    rows = np.flatnonzero(parts)
    return rows[np.argsort(-np.abs(parts[rows]), kind="stable")]


def heaviest(aim: Aim, parts: Array, limit: int | None) -> list[Contribution]:
    rows = by_weight(parts)[:limit]
    return [Contribution(*pair) for pair in zip(aim.snapshot.cases.ids_of(rows), parts[rows].tolist(), strict=True)]


def swing(here: Aim, there: Aim, names: tuple[str, str]) -> tuple[Array, Array]:
    """Each case's part of the gap there less the gap here: on the rows here, and on cases that only `there` has."""
    parts = -contributions(here.sample, *two_lines(here, *names))
    theirs, rows = contributions(there.sample, *two_lines(there, *names)), here.snapshot.rows_from(there.snapshot)
    parts[rows[rows >= 0]] += theirs[rows >= 0]
    return parts, np.where(rows < 0, theirs, 0)


def _swing_listing(here: Aim, there: Aim, names: tuple[str, str], limit: int | None) -> list[Contribution]:
    ours, theirs = swing(here, there, names)
    both = [*heaviest(here, ours, limit), *heaviest(there, theirs, limit)]
    return sorted(both, key=lambda part: -abs(part.contribution))[:limit]
