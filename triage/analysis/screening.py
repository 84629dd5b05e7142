"""The first pass of the slice search: count every reversal, and shortlist those worth an exact test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from triage.analysis.clustered import blocks
from triage.analysis.findings import Slice
from triage.analysis.sample import ROUNDING, Floats, Ints, Mask, Sample, ratio
from triage.analysis.slices import Facet

FEWEST_CASES = 6
"""Winning every one of fewer cases than this is not significant even before any correction."""
WIDEST_TILE = 2048


@dataclass(frozen=True, eq=False)
class Partition:
    """The slices of one facet, or of two facets crossed. A slice's key has one digit for each facet's code."""

    facets: tuple[int, ...]
    shape: tuple[int, ...]
    keys: Ints
    sizes: Ints

    def where(self, index: int) -> Slice:
        codes = np.unravel_index(self.keys[index], self.shape)
        return tuple((facet, int(code) - 1) for facet, code in zip(self.facets, codes, strict=True))

    def only(self, kept: Ints | Mask) -> "Partition":
        return Partition(self.facets, self.shape, self.keys[kept], self.sizes[kept])


class Slicer:
    """Cuts a sample's population by facets."""

    def __init__(self, sample: Sample, facets: Sequence[Facet]) -> None:
        inside = sample.weights > 0
        self._population = int(np.count_nonzero(inside))
        self._codes = [(facet.codes + 1) * inside for facet in facets]
        self._sizes = [np.bincount(codes, minlength=1) for codes in self._codes]
        for codes, sizes in zip(self._codes, self._sizes, strict=True):
            # Digit 0 is no slice. Blanking rare values keeps crossed keys few.
            codes *= ((sizes >= FEWEST_CASES) & (sizes < self._population))[codes]

    def singles(self) -> list[Partition]:
        return [self._partition((facet,)) for facet in range(len(self._codes))]

    def crossed(self, singles: Sequence[Partition]) -> Iterator[Partition]:
        """Pairs of the usable facets, those with the fewest cells first."""
        usable = [single for single in singles if len(single.keys)]
        for one, other in sorted(combinations(usable, 2), key=lambda pair: len(pair[0].keys) * len(pair[1].keys)):
            yield self._partition(one.facets + other.facets)

    def rows(self, partition: Partition) -> tuple[Ints, Ints]:
        """Rows sorted by key, and the place where each slice starts among them."""
        keys = self._keys(partition.facets, partition.shape)
        order = np.argsort(keys, kind="stable")
        return order, np.searchsorted(keys, partition.keys.astype(keys.dtype), sorter=order)

    def _keys(self, facets: tuple[int, ...], shape: tuple[int, ...]) -> Ints:
        # NumPy sorts 16-bit keys in linear time.
        kind = np.promote_types(np.min_scalar_type(int(np.prod(shape))), np.uint16)
        keys = self._codes[facets[0]].astype(kind)
        for facet, width in zip(facets[1:], shape[1:], strict=True):
            keys = keys * width + self._codes[facet].astype(kind)
        return keys

    def _partition(self, facets: tuple[int, ...]) -> Partition:
        shape = tuple(len(self._sizes[facet]) for facet in facets)
        keys = np.sort(self._keys(facets, shape), kind="stable")
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        keys, sizes = keys[starts], np.diff(starts, append=len(keys))
        kept = sizes >= FEWEST_CASES
        for facet, codes in zip(facets, np.unravel_index(keys.astype(np.intp), shape), strict=True):
            kept &= codes > 0
            if len(facets) > 1:
                kept &= sizes < self._sizes[facet][codes]  # Else it is that one-field slice over again.
        return Partition(facets, shape, keys[kept].astype(np.intp), sizes[kept])


class Screen:
    """Rough z-scores that ignore groups, for every slice and pair, from matrix products over tiles of cases."""

    def __init__(self, sample: Sample, leaders: Ints, challengers: Ints) -> None:
        self._leaders, self._challengers = leaders, challengers
        cases = len(sample.weights)
        # Case by case, so that gathering a slice reads whole rows. The last row is blank, to pad tiles with.
        self._merit, self._scored = np.zeros((cases + 1, sample.runs)), np.zeros((cases + 1, sample.runs), bool)
        self._scored[:-1] = sample.scored.T
        for some in blocks(cases, sample.runs):
            scores = sample.scores[:, some]
            merit = (scores - np.fmin.reduce(scores, axis=0)) * (sample.direction * sample.weights[some])
            self._merit[:-1][some] = np.where(sample.scored[:, some], merit, 0.0).T
        self._complete = bool((sample.scored == sample.scored[0]).all())

    def reversals(self, order: Ints, starts: Ints, sizes: Ints) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Batches of the slices, pairs and z-scores where the challenger is ahead."""
        runs = self._merit.shape[1]
        widths = np.minimum(2 ** np.ceil(np.log2(sizes) - 1).astype(int), WIDEST_TILE)
        for width in np.unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for some in blocks(len(alike), runs * max(runs, 2 * width)):
                chosen = alike[some]
                sums, squares = np.zeros((2, len(chosen), runs, runs))
                for offset in range(0, int(sizes[chosen].max()), width):
                    active = np.flatnonzero(sizes[chosen] > offset)
                    places = offset + np.arange(width)
                    rows = order.take(starts[chosen[active], None] + places, mode="clip")
                    tile_sums, tile_squares = self._products(np.where(places < sizes[chosen[active], None], rows, -1))
                    sums[active] += tile_sums
                    squares[active] += tile_squares
                ahead, behind = sums[:, self._challengers, self._leaders], sums[:, self._leaders, self._challengers]
                slices, pairs = np.nonzero(ahead - behind > ROUNDING * np.abs(ahead + behind))
                leaders, challengers = self._leaders[pairs], self._challengers[pairs]
                spread = squares[slices, leaders, challengers] + squares[slices, challengers, leaders]
                yield chosen[slices], pairs, ratio((ahead - behind)[slices, pairs], np.sqrt(spread.clip(0)), np.inf)

    def _products(self, rows: Ints) -> tuple[Floats, Floats]:
        """For each tile and runs (a, b), the sums of a and of a² - ab over the cases both scored."""
        merit = self._merit.take(rows, axis=0)
        across = merit.transpose(0, 2, 1)
        products = across @ merit
        if self._complete:
            return across @ np.ones((rows.shape[1], 1)), products.diagonal(axis1=1, axis2=2)[:, :, None] - products
        scored = self._scored.take(rows, axis=0).astype(float)
        return across @ scored, np.square(across) @ scored - products
