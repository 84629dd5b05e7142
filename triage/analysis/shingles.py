"""Texts as sets of hashed character windows, blind to case, spacing and punctuation."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

WINDOW = 5
# Batches this small keep every intermediate array in the processor's cache.
BATCH_CHARACTERS = 1 << 18
MIX = np.uint64(0x9E3779B97F4A7C15)
_PADDING = 0x110000  # One past the last code point.


def batches(lengths: NDArray[np.int64]) -> Iterator[slice]:
    """Consecutive ranges of texts, each of about BATCH_CHARACTERS. Even an empty text costs something."""
    batch = np.cumsum(lengths + 64) // BATCH_CHARACTERS
    starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
    return (slice(start, stop) for start, stop in pairwise([*starts, len(lengths)]))


def shingles(texts: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.uint32]]:
    """The position in `texts` and the hash of every window. A text shorter than a window is one; a blank has none."""
    points, lengths = _letters(texts)
    counts = np.where(lengths > 0, np.maximum(lengths - WINDOW + 1, 1), 0)
    short = np.maximum(WINDOW - lengths, 0)
    points = np.insert(points, np.repeat(np.cumsum(lengths), short), _PADDING)
    starts = np.cumsum(lengths + short) - (lengths + short)

    hashes = np.zeros(len(points) - WINDOW + 1, np.uint64)
    for offset in range(WINDOW):
        hashes += points[offset : offset + len(hashes)]
        hashes *= MIX
    hashes ^= hashes >> np.uint64(29)
    hashes *= MIX
    windows = np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return np.repeat(np.arange(len(texts)), counts), (hashes >> np.uint64(32)).astype(np.uint32)[windows]


def jaccard(left: Sequence[str], right: Sequence[str]) -> NDArray[np.float64]:
    """For each pair of texts, the windows that both have over the windows that either has."""
    ours, theirs = _distinct_windows(left), _distinct_windows(right)
    merged = np.sort(np.concatenate([ours, theirs]))
    shared = merged[1:][merged[1:] == merged[:-1]]
    bounds = np.arange(len(left) + 1) << 32
    both, total = np.diff(np.searchsorted(shared, bounds)), np.diff(np.searchsorted(merged, bounds))
    return np.asarray(both / np.maximum(total - both, 1))


def _distinct_windows(texts: Sequence[str]) -> NDArray[np.int64]:
    owners, hashes = shingles(texts)
    keys = np.sort(owners << 32 | hashes)
    return keys[np.flatnonzero(np.diff(keys, prepend=-1))]


def _letters(texts: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    """The code points that count, end to end, and how many each text has."""
    folded = [unicodedata.normalize("NFKC", text).casefold() + " " for text in texts]
    points = np.frombuffer("".join(folded).encode("utf-32-le", "surrogatepass"), "<u4")
    widths = np.bincount(points)
    present = np.flatnonzero(widths)
    widths[present] = [_width(point) for point in present.tolist()]
    copies = widths[points]
    sizes = np.fromiter(map(len, folded), np.int64, len(folded))
    return np.repeat(points, copies), np.add.reduceat(copies, np.cumsum(sizes) - sizes)


@cache
def _width(point: int) -> int:
    """Places that a character takes in a window. An ideograph says as much as several letters, so it takes two."""
    character = chr(point)
    category = unicodedata.category(character)
    if category[0] in "PZ" or category in ("Cc", "Cf") or character == "`":
        return 0
    return 2 if unicodedata.east_asian_width(character) == "W" else 1
