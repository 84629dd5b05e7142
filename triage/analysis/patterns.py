"""From many candidates, the few patterns that account for the most failures."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from typing import Literal

import numpy as np
import scipy
from msgspec import Struct

from triage.analysis.sample import ALPHA, Floats, Ints, Mask, ratio

MOST_PATTERNS = 8
FEWEST_FAILURES = 3
ODDS = 2.5  # the least by which a pattern multiplies the odds of failing
NEARLY_ALL = 0.95
NEW_SHARE = 0.5  # of a pattern's failures that no earlier one may have, or it is merged into that one
SMALLEST_SHARE = 0.01  # of the failures, for a pattern found by search
VAGUE = 0.8  # what a vague pattern is worth beside one that names a cause
_TAIL_TERMS = 5_000

Source = Literal["given", "fault", "search"]


class Candidate(Struct, frozen=True):
    """Some outputs. A person has `given` them a name, they show a plain `fault`, or a `search` tried them."""

    members: Mask
    source: Source
    family: str = ""  # the search that tried it
    tried: float = 1  # how many of those that the search tried it stands for
    is_vague: bool = False
    is_fatal: bool = True  # of a fault: one does not expect an output to pass with it
    expected: float = 0  # the share of its failures that is no surprise, where it fails by definition
    least_p: float = 0  # from another test that it must pass too


class Chosen(Struct, frozen=True):
    candidate: int
    p: float | None  # corrected for the whole search; None where there was no search
    merged: list[int]


def importance(failures: Floats, passes: Floats, other_failures: Floats, other_passes: Floats) -> Floats:
    """The failures of a pattern, times the share of its outputs that fail and would have passed without it."""
    passing, passing_elsewhere = (
        ratio(passes, failures + passes, 1.0),
        ratio(other_passes, other_failures + other_passes),
    )
    return failures * (1 - ratio(passing, np.nan_to_num(passing_elsewhere), 0.0))


def is_marked(
    failures: Floats, passes: Floats, other_failures: Floats, other_passes: Floats, *, odds: float = ODDS
) -> Mask:
    """Whether the difference from the rest is large enough to matter, however sure it is."""
    return (failures * other_passes >= odds * passes * other_failures) & (failures * other_passes > 0)


def fisher_p(failures: int, passes: int, other_failures: int, other_passes: int) -> float:
    """The one-sided p-value of Fisher's exact test."""

    def ways(size: int, drawn: Ints | int) -> Floats:
        return np.asarray(-np.log(size + 1) - scipy.special.betaln(size - drawn + 1, drawn + 1))

    size, failing, passing = failures + passes, failures + other_failures, passes + other_passes
    if failures * other_passes <= passes * other_failures:
        return 1.0
    counts = np.arange(failures, min(size, failing, failures + _TAIL_TERMS) + 1)
    return min(
        1.0, float(np.exp(ways(failing, counts) + ways(passing, size - counts) - ways(failing + passing, size)).sum())
    )


class _Outputs:
    """The outputs that are still to be explained, with those that pass beside them."""

    def __init__(self, failed: Mask, among: Mask, groups: Ints | None) -> None:
        self.failing, self.passing, self.among, self._groups = failed & among, ~failed & among, among, groups
        self.failures, self.passes = np.count_nonzero(self.failing), np.count_nonzero(self.passing)

    def table(self, members: Mask) -> Floats:
        failures, passes = np.count_nonzero(members & self.failing), np.count_nonzero(members & self.passing)
        return np.array([failures, passes, self.failures - failures, self.passes - passes], float)

    def p(self, members: Mask) -> float:
        """Repeats and related cases fail together, so the counts are divided by the design effect."""
        table = self.table(members) / self._design_effect(members)
        return fisher_p(*np.round(table).astype(int).tolist())

    def least_p(self, members: Mask) -> float:
        """The p-value that some outputs would have if as many of them failed as could."""
        size = int(np.count_nonzero(members & self.among))
        failures = min(size, int(self.failures))
        return fisher_p(failures, size - failures, int(self.failures) - failures, int(self.passes) - size + failures)

    def _design_effect(self, members: Mask) -> float:
        if self._groups is None or not self.among.any():
            return 1.0
        inside, failed = members[self.among], self.failing[self.among]
        parts = (inside - inside.mean()) * (failed - failed.mean())
        sums = np.bincount(self._groups[self.among], parts)
        return max(1.0, float(sums @ sums / (parts @ parts))) if parts.any() else 1.0


def _tests_that_count(least_ps: Sequence[float]) -> int:
    """Tarone's correction: Bonferroni's, without the tests that are too small to pass it whatever happens."""
    return next(tests for tests in count(1) if sum(p * tests <= ALPHA for p in least_ps) <= tests)


def choose_patterns(candidates: Sequence[Candidate], failed: Mask, among: Mask, groups: Ints | None) -> list[Chosen]:
    """Most important first. Plain faults take their failures first, and the search explains what is left.

    What a person has named takes no failures from those, but stands for any that is mostly the same and no larger.
    Each family of the search has an equal share of the error rate, which Bonferroni's rule divides among all it tried.
    """
    everything = left = _Outputs(failed, among, groups)
    tried: dict[str, float] = defaultdict(float)
    for candidate in candidates:
        if candidate.source == "search":
            tried[candidate.family] += candidate.tried
    faults = _tests_that_count([everything.least_p(one.members) for one in candidates if one.source == "fault"])
    chosen: dict[int, Chosen] = {}
    worth: dict[int, float] = {}

    def p_of(place: int, outputs: _Outputs) -> float:
        candidate = candidates[place]
        return max(outputs.p(candidate.members) * tried[candidate.family], candidate.least_p) * len(tried)

    def holds(place: int, outputs: _Outputs) -> bool:
        candidate = candidates[place]
        table = outputs.table(candidate.members)
        if candidate.source == "fault":
            always = table[0] >= max(FEWEST_FAILURES, NEARLY_ALL * (table[0] + table[1]))
            if always and (candidate.is_fatal or not outputs.passes):
                return True
            return bool(table[0] > 1 and is_marked(*table) and fisher_p(*table.astype(int).tolist()) * faults <= ALPHA)
        is_large = table[0] >= max(FEWEST_FAILURES, SMALLEST_SHARE * everything.failures)
        return bool(is_large and is_marked(*table) and p_of(place, outputs) <= ALPHA)

    def merit(place: int) -> float:
        candidate = candidates[place]
        discount = (VAGUE if candidate.is_vague else 1) * (1 - candidate.expected)
        return float(importance(*left.table(candidate.members))) * discount

    for source in ("fault", "search"):
        waiting = [place for place, one in enumerate(candidates) if one.source == source and holds(place, everything)]
        room = len(chosen) + MOST_PATTERNS
        while waiting and len(chosen) < room:
            waiting.remove(best := max(waiting, key=merit))
            failures = candidates[best].members & everything.failing
            if np.count_nonzero(failures & left.failing) < NEW_SHARE * np.count_nonzero(failures):
                closest = max(chosen, key=lambda place: np.count_nonzero(failures & candidates[place].members))
                chosen[closest].merged.append(best)
            elif source != "search" or holds(best, left):
                chosen[best] = Chosen(best, p_of(best, everything) if source == "search" else None, [])
                worth[best] = merit(best)
                left = _Outputs(failed, left.among & ~candidates[best].members, groups)

    found = {place: candidates[place].members & everything.failing for place in chosen}
    given = {place: one.members & everything.failing for place, one in enumerate(candidates) if one.source == "given"}
    for place, failures in given.items():
        if failures.any():
            same = [other for other in found if other in chosen and _stands_for(failures, found[other])]
            chosen[place] = Chosen(place, None, [one for other in same for one in (other, *chosen.pop(other).merged)])
            worth[place] = int(np.count_nonzero(failures))
    return [chosen[place] for place in sorted(chosen, key=lambda place: -worth[place])[:MOST_PATTERNS]]


def _stands_for(named: Mask, found: Mask) -> bool:
    """Whether some failures that a person has named are most of a pattern's, and no fewer."""
    size = np.count_nonzero(found)
    return bool(np.count_nonzero(named) >= size and np.count_nonzero(found & ~named) < NEW_SHARE * size)
