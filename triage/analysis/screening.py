"""The first pass of the slice search: count every reversal, and shortlist those worth an exact test."""

from collections.abc import Iterator

import numpy as np

from triage.analysis.partitions import Cube, Partition, Piles
from triage.analysis.sample import ROUNDING, Floats, Ints, Sample, blocks, ratio
from triage.arrays import unique
from triage.memo import remembered

WIDEST_TILE = 2048


class Screen:
    """Rough z-scores that ignore groups, for every slice and pair, from matrix products over tiles of cases."""

    def __init__(self, sample: Sample, leaders: Ints, challengers: Ints) -> None:
        self._leaders, self._challengers, self._runs = leaders, challengers, sample.runs
        cases = len(sample.weights)
        # Case by case, so that gathering a slice reads whole rows. The last row is blank, to pad tiles with.
        self._merit = np.zeros((cases + 1, sample.runs))
        for some in blocks(cases, sample.runs):
            scores = sample.scores[:, some]
            above = np.fmax(scores - np.fmin.reduce(scores, axis=0), 0)
            np.multiply(above, sample.direction * sample.weights[some], out=self._merit[:-1][some].T)
        complete = (sample.scored == sample.scored[0]).all()
        self._scored = None if complete else np.ascontiguousarray(np.pad(sample.scored, [(0, 0), (0, 1)]).T)

    def reversals(self, partition: Partition) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Batches of the slices, pairs and z-scores where the challenger is ahead."""
        cube, shared = partition.cube, partition.cube.facets != partition.facets
        for some in blocks(len(partition), self._runs**2):
            cells, counts = partition.slices.members(some), partition.slices.sizes[some]
            by_cell = self._all_sums(cube)[cells] if shared else self._sums(cube.cells.only(cells))
            sums, squares = np.add.reduceat(by_cell, counts.cumsum() - counts).swapaxes(0, 1)
            ahead, behind = sums[:, self._challengers, self._leaders], sums[:, self._leaders, self._challengers]
            slices, pairs = np.nonzero(ahead - behind > ROUNDING * np.abs(ahead + behind))
            leaders, challengers = self._leaders[pairs], self._challengers[pairs]
            spread = squares[slices, leaders, challengers] + squares[slices, challengers, leaders]
            yield some.start + slices, pairs, ratio((ahead - behind)[slices, pairs], np.sqrt(spread.clip(0)), np.inf)

    @remembered(1)
    def _all_sums(self, cube: Cube) -> Floats:
        return self._sums(cube.cells)

    def _sums(self, cells: Piles) -> Floats:
        """For each cell, `_products` of all its cases."""
        runs, sizes = self._runs, cells.sizes
        found = np.zeros((len(sizes), 2, runs, runs))
        tiles = -(-sizes // WIDEST_TILE)
        # Rounded up to a few widths, so that many cells go into one product.
        grain = 2 ** np.maximum(np.log2(sizes / tiles).astype(int) - 1, 0)
        widths = -(-sizes // (tiles * grain)) * grain
        for width in unique(widths).tolist():
            alike = np.flatnonzero(widths == width)
            for some in blocks(len(alike), runs * max(runs, width)):
                for offset in range(0, int(sizes[alike[some]].max()), width):
                    active, places = alike[some][sizes[alike[some]] > offset], offset + np.arange(width)
                    rows = cells.order.take(cells.starts[active, None] + places, mode="clip")
                    sums, squares = self._products(np.where(places < sizes[active, None], rows, -1))
                    found[active, 0] += sums
                    found[active, 1] += squares
        return found

    def _products(self, rows: Ints) -> tuple[Floats, Floats]:
        """For each tile and runs (a, b), the sums of a and of a² - ab over the cases both scored."""
        merit = self._merit.take(rows, axis=0)
        across = merit.transpose(0, 2, 1)
        products = across @ merit
        if self._scored is None:
            return across @ np.ones((rows.shape[1], 1)), products.diagonal(axis1=1, axis2=2)[:, :, None] - products
        scored = self._scored.take(rows, axis=0).astype(float)
        return across @ scored, np.square(across) @ scored - products
