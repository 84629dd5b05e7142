"""Reversals, and their grouping into findings."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce
from statistics import median

import numpy as np

from triage.analysis.pairs import gap_moments, gaps_from
from triage.analysis.sample import Ints, Sample, zeroed
from triage.analysis.slices import Facet

Slice = tuple[tuple[int, int], ...]
"""The cases that have each (facet index, code)."""

STANDS_ALONE = 0.01
"""The p-value that a finding must keep, without the cases of stronger ones, to be more than their echo."""


@dataclass(frozen=True)
class Reversal:
    """`leader` is ahead on the base sample and behind here. Gaps are leader minus challenger, in metric units."""

    leader: int
    challenger: int
    where: Slice | int
    """A slice of the base sample, or the index of another sample."""
    base_gap: float
    gap: float
    low: float | None
    high: float | None
    p: float | None
    adjusted_p: float | None
    cases: int
    supported: bool


@dataclass(frozen=True)
class Finding:
    """Supported reversals on one slice that share a run, strongest first."""

    run: int
    sinks: bool
    """True if the run falls behind others there, False if it overtakes them."""
    where: Slice
    reversals: tuple[Reversal, ...]


def slice_rows(base: Sample, facets: Sequence[Facet], where: Slice) -> Ints:
    """The rows of the population that are in the slice."""
    rows = np.flatnonzero(reduce(np.logical_and, (facets[facet].codes == code for facet, code in where)))
    return rows[base.weights[rows] > 0]


def group_findings(base: Sample, facets: Sequence[Facet], supported: Sequence[Reversal]) -> list[Finding]:
    """Takes slice reversals, and gives findings, both strongest first."""
    by_slice: dict[Slice, list[Reversal]] = defaultdict(list)
    for reversal in supported:
        if not isinstance(reversal.where, int):
            by_slice[reversal.where].append(reversal)
    rows = {where: slice_rows(base, facets, where) for where in by_slice}
    findings, ungrouped = [], replace(base, groups=None)
    for where, reversals in by_slice.items():
        shifts = ungrouped.take(rows[where]).means - base.means
        # A slice is harder or easier for every run. The one to name is the one that moves unlike the rest.
        finite = shifts[np.isfinite(shifts)].tolist()
        oddness = np.abs(shifts - (median(finite) if len(finite) > 2 else 0))
        findings += _split_by_run(where, reversals, oddness.tolist())
    place = {id(reversal): index for index, reversal in enumerate(supported)}
    findings.sort(key=lambda finding: place[id(finding.reversals[0])])
    return _without_echoes(base, findings, rows)


def _split_by_run(where: Slice, reversals: list[Reversal], oddness: list[float]) -> list[Finding]:
    findings = []
    while reversals:
        parts = Counter(part for one in reversals for part in ((one.leader, True), (one.challenger, False)))
        run, sinks = max(parts, key=lambda part: (parts[part], oddness[part[0]]))
        shared = tuple(one for one in reversals if (one.leader if sinks else one.challenger) == run)
        findings.append(Finding(run, sinks, where, shared))
        reversals = [one for one in reversals if (one.leader if sinks else one.challenger) != run]
    return findings


def _without_echoes(base: Sample, findings: list[Finding], rows: dict[Slice, Ints]) -> list[Finding]:
    kept = []
    by_run: dict[tuple[int, bool], set[Slice]] = defaultdict(set)
    by_pair: dict[tuple[int, int], set[Slice]] = defaultdict(set)
    for finding in findings:
        strongest = finding.reversals[0]
        explained = np.zeros(len(base.weights), bool)
        for where in by_run[finding.run, finding.sinks] | by_pair[strongest.leader, strongest.challenger]:
            explained[rows[where]] = True
        own = rows[finding.where]
        rest = own[~explained[own]]
        if not len(rest) or (len(rest) < len(own) and not _holds_on(base, strongest, rest)):
            continue
        kept.append(finding)
        by_run[finding.run, finding.sinks].add(finding.where)
        for reversal in finding.reversals:
            by_pair[reversal.leader, reversal.challenger].add(finding.where)
    return kept


def _holds_on(base: Sample, reversal: Reversal, rows: Ints) -> bool:
    rest = base.take(rows, np.array([reversal.leader, reversal.challenger]))
    if rest.exact and zeroed(rest.scores[0] - rest.scores[1]) @ rest.weights * base.direction >= 0:
        return False  # Most echoes end here, without a test.
    first, second = np.array([0]), np.array([1])
    gaps = gaps_from(rest, first, second, gap_moments(rest, first, second))
    return bool(gaps.gap[0] * base.direction < 0 and gaps.p[0] <= STANDS_ALONE)
