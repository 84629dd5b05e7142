"""Groups of cases that are not independent, and which of them a split holds out."""

import hashlib
from collections.abc import Iterable
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.int32]


def merged(codes: Codes, first: Codes, second: Codes) -> Codes:
    """Group codes after joining the groups of each pair of cases."""
    # SciPy's `connected_components` would add up to 0.3 s of imports to most commands.
    roots = np.arange(int(codes.max(initial=-1)) + 1, dtype=np.int32)
    one, other = codes[first], codes[second]
    while (apart := one != other).any():
        one, other = one[apart], other[apart]
        np.minimum.at(roots, np.maximum(one, other), np.minimum(one, other))
        while not np.array_equal(higher := roots[roots], roots):
            roots = higher
        one, other = roots[one], roots[other]
    components: Codes = (np.cumsum(roots == np.arange(len(roots)), dtype=np.int32) - 1)[roots]
    return components[codes]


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
