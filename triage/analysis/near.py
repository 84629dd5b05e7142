"""Near-duplicate texts: MinHash proposes pairs, and their exact similarity decides."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from triage.analysis.shingles import MIX, batches, jaccard, shingles
from triage.errors import TriageError
from triage.threads import in_threads

DEFAULT_THRESHOLD = 0.8
# A text seeks this many partners, so a crowd of alike texts costs no more per text than a handful does.
PARTNERS = 4
_BINS = 128
_RECALL_AT_THRESHOLD = 0.98
_EMPTY = np.uint32(0xFFFFFFFF)
_ROW = 0xFFFFFFFF  # The low half of a packed integer holds a row number.

Rows = NDArray[np.int64]
Signatures = NDArray[np.uint16]


class NearPairs(Struct, frozen=True):
    """Pairs, most similar first. `first` indexes `texts`; `second` indexes `others`, or else a later text."""

    first: Rows
    second: Rows
    similarity: NDArray[np.float64]


def near_duplicates(
    texts: Sequence[str], others: Sequence[str] | None = None, threshold: float = DEFAULT_THRESHOLD
) -> NearPairs:
    """Pairs whose five-character windows have a Jaccard similarity of at least `threshold`.

    Each text is paired with up to PARTNERS earlier ones, so a larger family comes back connected through
    representatives, not as all its pairs. With `others`, each text of either list seeks its partners in the other.
    """
    if not 0 < threshold <= 1:
        raise TriageError(f"A similarity threshold of {threshold} is out of range. Give one above 0 and at most 1.")
    pool = [*texts, *(() if others is None else others)]
    lengths = np.fromiter(map(len, pool), np.int64, len(pool))
    signatures = np.empty((len(pool), _BINS), np.uint16)
    has_text = np.empty(len(pool), np.bool_)

    def sign(batch: slice) -> None:
        signatures[batch], has_text[batch] = _sign(pool[batch])

    in_threads(sign, batches(lengths))

    rows = np.flatnonzero(has_text)
    ours, theirs = rows[rows < len(texts)], rows[rows >= len(texts)]
    first, second = _candidates(signatures, [ours] if others is None else [ours, theirs], threshold)

    similarity = np.empty(len(first))
    for batch in batches(lengths[first] + lengths[second]):
        similarity[batch] = jaccard([pool[i] for i in first[batch].tolist()], [pool[i] for i in second[batch].tolist()])
    kept = np.argsort(-similarity, kind="stable")[: np.count_nonzero(similarity >= threshold)]
    return NearPairs(first[kept], second[kept] - (0 if others is None else len(texts)), similarity[kept])


def _sign(texts: Sequence[str]) -> tuple[Signatures, NDArray[np.bool_]]:
    """One-permutation MinHash: each window is hashed once, into one bin, and every bin keeps its smallest."""
    owners, hashes = shingles(texts)
    smallest = np.full((_BINS, len(texts)), _EMPTY)
    np.minimum.at(smallest.reshape(-1), (hashes & (_BINS - 1)).astype(np.int64) * len(texts) + owners, hashes >> 8)
    has_text = smallest.min(axis=0) != _EMPTY
    smallest[:, ~has_text] = 0

    # Short texts leave bins empty. Each borrows from the first full bin in an order of its own that all texts share;
    # the attempt goes in the top byte, so that the minimum is the earliest success.
    filled = smallest.copy()
    for attempt, lenders in enumerate(_LENDERS, start=1):
        if attempt % 4 == 1 and filled.max() != _EMPTY:
            break
        np.minimum(filled, smallest[lenders] | np.uint32(attempt << 24), out=filled)
    return filled.T.astype(np.uint16), has_text


def _lending_order() -> Rows:
    """Attempts x bins: every column is a fixed shuffle of the bins."""
    noise = np.arange(1, _BINS * _BINS + 1, dtype=np.uint64) * MIX
    noise = (noise ^ noise >> np.uint64(29)) * MIX
    return np.argsort(noise.reshape(_BINS, _BINS), axis=0)


_LENDERS = _lending_order()


def _candidates(signatures: Signatures, sides: list[Rows], threshold: float) -> tuple[Rows, Rows]:
    """Distinct pairs of rows, lower row first, that share a band and whose signatures mostly agree."""
    width = _band_width(threshold)
    # An estimate three standard errors short of the threshold is still worth checking.
    least = max(1, int(_BINS * threshold - 3 * (_BINS * threshold * (1 - threshold)) ** 0.5))
    shortlist = np.zeros((len(signatures), PARTNERS), np.int64)
    for start in range(0, _BINS - width + 1, width):
        keys = np.zeros(len(signatures), np.uint64)
        for column in np.ascontiguousarray(signatures[:, start : start + width]).T:
            keys += column
            keys *= MIX
        buckets = keys.view(np.int64) & ~_ROW
        listed = [np.sort(buckets[rows] | rows) for rows in sides]
        for seekers, targets in zip(listed, reversed(listed), strict=True):
            for rows, partners in _representatives(seekers, targets):
                _offer(shortlist, rows, partners, _agreement(signatures, rows, partners), least)

    rows, places = np.nonzero(shortlist)
    partners = _ROW - (shortlist[rows, places] & _ROW)
    pairs = np.sort(np.minimum(rows, partners) << 32 | np.maximum(rows, partners))
    pairs = pairs[np.flatnonzero(np.diff(pairs, prepend=-1))]
    return pairs >> 32, pairs & _ROW


def _band_width(threshold: float) -> int:
    """The widest band, hence the fewest false candidates, that still finds a pair right at the threshold."""
    widths = range(1, _BINS + 1)
    return max((w for w in widths if 1 - (1 - threshold**w) ** (_BINS // w) >= _RECALL_AT_THRESHOLD), default=1)


def _representatives(seekers: Rows, targets: Rows) -> list[tuple[Rows, Rows]]:
    """Each seeker with the first, the second... target of its bucket. Both hold bucket and row, packed and sorted."""
    places = np.searchsorted(targets, seekers & ~_ROW)
    # Within one list, a text looks only at those before it.
    ends = np.arange(len(seekers)) if seekers is targets else np.searchsorted(targets, seekers | _ROW)
    found = []
    for _ in range(PARTNERS):
        inside = places < ends
        seekers, places, ends = seekers[inside], places[inside], ends[inside]
        found.append((seekers & _ROW, targets[places] & _ROW))
        places = places + 1
    return found


def _agreement(signatures: Signatures, rows: Rows, partners: Rows) -> Rows:
    equal_bins = np.empty(len(rows), np.int64)
    for start in range(0, len(rows), 2048):
        part = slice(start, start + 2048)
        equal = signatures.take(rows[part], axis=0) == signatures.take(partners[part], axis=0)
        equal_bins[part] = np.einsum("ij->i", equal.view(np.uint8))
    return equal_bins


def _offer(shortlist: Rows, rows: Rows, partners: Rows, agreement: Rows, least: int) -> None:
    """Keep each row's best partners, weakest first: by agreement, and of equals the earlier."""
    offers = agreement << 32 | (_ROW - partners)
    better = (agreement >= least) & (offers > shortlist[rows, 0])
    rows, offers = rows[better], offers[better]
    held = shortlist[rows]
    new = (held != offers[:, None]).all(axis=1)
    held[:, 0] = offers
    shortlist[rows[new]] = np.sort(held[new], axis=1)
