"""Ward's hierarchical clustering. SciPy's holds the interpreter's lock throughout, so keys would wait for it."""

from collections.abc import Sequence

import numpy as np
import scipy

from triage.analysis.sample import Ints
from triage.analysis.vectors import Dense, unit

BLOCK = 200  # rows of costs that are held at once
JITTER = 0.003  # parts equal points, which would otherwise join one pair a round


def ward_groups(points: Dense, counts: Sequence[int]) -> list[Ints]:
    """For each count, the group of each point when there are that many groups. Points have a length of about 1."""
    jitter = JITTER * unit(np.random.default_rng(0).standard_normal(points.shape, np.float32))
    joins, size = _joins(points + jitter), len(points)
    links = (joins[:, : size - count] for count in counts)
    graphs = (scipy.sparse.coo_array((np.ones(len(one[0])), tuple(one)), shape=(size, size)) for one in links)
    return [scipy.sparse.csgraph.connected_components(graph, directed=False)[1] for graph in graphs]


def _joins(points: Dense) -> Ints:
    """A column for each join, cheapest first: a point of each side. Each round joins all mutually nearest groups."""
    sums, sizes, members = points.copy(), np.ones(len(points), np.float32), np.arange(len(points))
    joins, paid = [], []
    while len(members) > 1:
        nearest, costs = _cheapest(sums / sizes[:, None], sizes)
        best, places = np.argmin(costs), np.arange(len(members))
        nearest[nearest[best]] = best  # whatever the rounding, one pair is joined
        kept = np.flatnonzero((nearest[nearest] == places) & (places < nearest))
        gone = nearest[kept]
        joins.append([members[kept], members[gone]])
        paid.append(costs[kept])
        sums[kept] += sums[gone]
        sizes[kept] += sizes[gone]
        left = np.delete(places, gone)
        sums, sizes, members = sums[left], sizes[left], members[left]
    return np.hstack(joins)[:, np.argsort(np.concatenate(paid), kind="stable")]


def _cheapest(centres: Dense, sizes: Dense) -> tuple[Ints, Dense]:
    """For each group, the one whose joining it adds least to the sum of squares, and how much that is."""
    squares, ones = np.einsum("ij,ij->i", centres, centres), np.ones_like(sizes)
    # The product of these two is the squared distance.
    left, right = np.column_stack([centres, squares, ones]), np.vstack([-2 * centres.T, ones, squares])
    nearest, least = [], []
    for start in range(0, len(centres), BLOCK):
        costs = left[start : start + BLOCK] @ right
        costs /= 1 / sizes[start : start + BLOCK, None] + 1 / sizes
        np.fill_diagonal(costs[:, start:], np.inf)
        nearest.append(costs.argmin(axis=1))
        least.append(costs[np.arange(len(costs)), nearest[-1]])
    return np.concatenate(nearest), np.concatenate(least)
