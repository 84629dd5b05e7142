"""Groups of cases that are not independent, and which of them a split holds out."""

import hashlib
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]


def merged(codes: Codes, first: Codes, second: Codes) -> Codes:
    """Group codes after joining the groups of each pair of cases. They keep the order of their lowest old code.

    SciPy's `csgraph` does the same, but takes a fifth of a second to load.
    """
    own = np.arange(int(codes.max(initial=-1)) + 1, dtype=np.int32)
    lowest = own.copy()  # for each group, the lowest one that it is known to be joined to
    ends = np.stack([codes[first], codes[second]])
    while ends.size:
        np.minimum.at(lowest, ends.max(axis=0), ends.min(axis=0))
        while (lowest[lowest] != lowest).any():
            lowest = lowest[lowest]
        ends = lowest[ends]
        ends = ends[:, ends[0] != ends[1]]
    return (np.cumsum(lowest == own, dtype=np.int32) - 1)[lowest][codes]


def with_their_groups(codes: Codes, marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The marked cases and every case in a group with one."""
    touched = np.zeros(len(codes), bool)
    touched[codes[marked]] = True
    return touched[codes]


def group_count(codes: Codes, marked: NDArray[np.bool_]) -> int:
    return int(np.count_nonzero(np.bincount(codes[marked])))


def is_held_out(names: Iterable[str], salt: str, fraction: Fraction) -> NDArray[np.bool_]:
    digests = (hashlib.sha256(f"{salt}:{name}".encode()).digest() for name in names)
    return np.array([int.from_bytes(digest) % fraction.denominator < fraction.numerator for digest in digests], bool)
