"""The gaps of chosen pairs of runs on chosen slices, many at once."""

from collections.abc import Sequence

import numpy as np

from triage.analysis.clustered import Design, Moments
from triage.analysis.pairs import gap_moments
from triage.analysis.partitions import Partition
from triage.analysis.sample import Ints, Sample
from triage.arrays import unique

BATCH = 1 << 14
"""Results in the slices that are tested together."""

Place = tuple[Partition, int]
"""A slice, by its index in a partition."""


def slice_gap_moments(sample: Sample, places: Sequence[Place], starts: Ints, first: Ints, second: Ints) -> Moments:
    """For each of the pairs, which are listed slice by slice. `starts` says where each slice's pairs begin."""
    counts = np.diff(starts, append=len(first))
    sizes = np.array([partition.sizes[index] for partition, index in places], int)
    found = Moments(*np.empty((len(Moments._fields), len(first))))
    for count in unique(counts).tolist():
        alike = np.flatnonzero(counts == count)
        alike = alike[np.argsort(-sizes[alike])]
        # Small slices go together. A score that is no mean needs a bootstrap for each.
        cells = sizes[alike] * count
        batch = (cells.cumsum() - cells) // BATCH if sample.exact else alike
        for chosen in np.split(alike, np.flatnonzero(np.diff(batch)) + 1):
            rows = [partition.rows(index) for partition, index in map(places.__getitem__, chosen)]
            tests = starts[chosen] + np.arange(count)[:, None]
            found.put(tests.ravel(), _on_slices(sample, rows, first[tests], second[tests]))
    return found


def _on_slices(sample: Sample, slices: list[Ints], first: Ints, second: Ints) -> Moments:
    """`first` and `second` have a column for each slice."""
    if len(slices) == 1:
        runs, local = np.unique([first, second], return_inverse=True)
        return gap_moments(sample.take(slices[0], runs), *local.reshape(2, -1))
    rows, sizes = np.concatenate(slices), [len(rows) for rows in slices]
    groups = None if sample.groups is None else sample.groups[rows]
    design = Design(Sample(sample.scores[:0], sample.weights[rows], groups), np.arange(len(sizes)).repeat(sizes))
    one, other = (sample.scores[runs.repeat(sizes, axis=1), rows] for runs in (first, second))
    return Moments.joined([design.moments(one - other)])
