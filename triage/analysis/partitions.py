"""Cutting the cases into slices by one field or two.

Cases are sorted by several fields at once, into the cells of a cube. Every slice of those fields is then a list of
cells, so that eight fields and their 28 pairs take a handful of passes over the cases.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.findings import Slice
from triage.analysis.sample import Ints, Mask, Sample
from triage.analysis.slices import Facet

FEWEST_CASES = 6
"""Winning every one of fewer cases than this is not significant even before any correction."""
CASES_A_CELL = 32
MOST_SUMS = 1 << 20
"""Cells times pairs of runs, in a cube that takes in further fields."""


class Piles(Struct, frozen=True, eq=False):
    """Positions sorted by a key, and for each distinct key where its positions start and how many they are."""

    order: Ints
    keys: Ints
    starts: Ints
    sizes: Ints

    @classmethod
    def of(cls, digits: Sequence[Ints], shape: Sequence[int]) -> "Piles":
        kind = np.min_scalar_type(math.prod(shape))  # NumPy sorts keys of up to 16 bits in linear time.
        keys = digits[0].astype(kind)
        for digit, width in zip(digits[1:], shape[1:], strict=True):
            keys *= width
            keys += digit.astype(kind, copy=False)
        order = np.argsort(keys, kind="stable")
        keys = keys.take(order)
        starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1])[: len(keys)])
        return cls(order.astype(np.int32), keys[starts].astype(np.intp), starts, np.diff(starts, append=len(keys)))

    def only(self, kept: Ints | Mask) -> "Piles":
        return Piles(self.order, self.keys[kept], self.starts[kept], self.sizes[kept])

    def members(self, chosen: Ints | slice) -> Ints:
        """The positions in some piles, one pile after another."""
        sizes = self.sizes[chosen]
        places = np.arange(sizes.sum()) + (self.starts[chosen] - sizes.cumsum() + sizes).repeat(sizes)
        return np.asarray(self.order[places])


class Cube(Struct, frozen=True, eq=False):
    facets: tuple[int, ...]
    cells: Piles
    """Of rows."""


class Partition(Struct, frozen=True, eq=False):
    """The slices of one facet, or of two facets crossed. A slice's key has one digit for each facet's code."""

    facets: tuple[int, ...]
    shape: tuple[int, ...]
    cube: Cube
    slices: Piles
    """Of the cube's cells."""
    sizes: Ints
    """In cases."""

    def __len__(self) -> int:
        return len(self.sizes)

    def where(self, index: int) -> Slice:
        codes = np.unravel_index(self.slices.keys[index], self.shape)
        return tuple((facet, int(code) - 1) for facet, code in zip(self.facets, codes, strict=True))

    def rows(self, index: int) -> Ints:
        start = self.slices.starts[index]
        return np.sort(self.cube.cells.members(self.slices.order[start : start + self.slices.sizes[index]]))

    def only(self, kept: Ints | Mask) -> "Partition":
        return replace(self, slices=self.slices.only(kept), sizes=self.sizes[kept])


class Slicer:
    """Cuts a sample's population by facets."""

    def __init__(self, sample: Sample, facets: Sequence[Facet]) -> None:
        inside = sample.weights > 0
        self._population = int(np.count_nonzero(inside))
        self._most_cells = min(len(inside) // CASES_A_CELL, MOST_SUMS // sample.runs**2)
        self._cubes: list[Cube] = []
        self._digits: list[Ints] = []
        self._sizes: list[Ints] = []
        for facet in facets:
            # Digit 0 is no slice. Rare values get it too, which keeps cells few.
            digits = (facet.codes + 1).astype(np.min_scalar_type(int(facet.codes.max(initial=0)) + 1)) * inside
            sizes = np.bincount(digits, minlength=1)
            if (rare := sizes < FEWEST_CASES)[1:].any():
                digits[rare[digits]] = 0
                sizes = np.bincount(digits, minlength=1)
            self._digits.append(digits)
            self._sizes.append(sizes)
        self._used = [int(np.count_nonzero(sizes)) for sizes in self._sizes]
        self._usable = [facet for facet, sizes in enumerate(self._sizes) if self._telling(sizes[1:]).any()]

    def _telling(self, sizes: Ints) -> Mask:
        return (sizes >= FEWEST_CASES) & (sizes < self._population)

    def singles(self) -> list[Partition]:
        return [self._partition((facet,)) for facet in self._usable]

    def crossed(self, singles: Sequence[Partition]) -> Iterator[Partition]:
        """Pairs of the usable facets, those with the fewest cells first."""
        for one, other in sorted(combinations(filter(len, singles), 2), key=lambda pair: len(pair[0]) * len(pair[1])):
            yield self._partition(one.facets + other.facets)

    def _shape(self, facets: Sequence[int]) -> tuple[int, ...]:
        return tuple(len(self._sizes[facet]) for facet in facets)

    def _cube_with(self, facets: tuple[int, ...]) -> Cube:
        """One that exists, or a new one that takes in further facets: first those that have not met its own."""
        if found := next((cube for cube in self._cubes if set(facets) <= set(cube.facets)), None):
            return found
        met = {one for cube in self._cubes if not set(facets).isdisjoint(cube.facets) for one in cube.facets}
        for other in sorted(self._usable, key=lambda one: (one in met, self._used[one])):
            if other not in facets and math.prod(self._used[one] for one in (*facets, other)) <= self._most_cells:
                facets = (*facets, other)
        self._cubes.append(Cube(facets, Piles.of([self._digits[facet] for facet in facets], self._shape(facets))))
        return self._cubes[-1]

    def _partition(self, facets: tuple[int, ...]) -> Partition:
        cube, shape = self._cube_with(facets), self._shape(facets)
        digits = dict(zip(cube.facets, np.unravel_index(cube.cells.keys, self._shape(cube.facets)), strict=True))
        slices = Piles.of([digits[facet] for facet in facets], shape)
        sizes = np.add.reduceat(cube.cells.sizes[slices.order], slices.starts)
        kept = self._telling(sizes)
        for facet, codes in zip(facets, np.unravel_index(slices.keys, shape), strict=True):
            kept &= codes > 0
            if len(facets) > 1:
                kept &= sizes < self._sizes[facet][codes]  # Else it is that one-field slice over again.
        return Partition(facets, shape, cube, slices, sizes).only(kept)
