"""Texts as vectors: their words weighed by TF-IDF, and a dense vector for what each is about."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import scipy
from msgspec import Struct
from numpy.typing import NDArray

from triage.analysis.sample import Floats, Ints
from triage.analysis.words import STEM, Hashes, forms, mixed, pieces, split_words
from triage.threads import in_threads

Dense = NDArray[np.float32]
Sparse = Any  # scipy.sparse.csr_array

BITS = 21  # of a word's hash that pick its column
BATCH = 5_000  # texts that are cut into words at once
PART = 20  # batches that are weighed at once, since each time costs a pass over the vocabulary
RARITY = 1.5  # the power of IDF: short texts share so few rare words that common ones would drown them
FORM_SHARE = 0.13  # of the likeness of two texts' words that their form has
DIMENSIONS = 64
FITTED, FITTED_WORDS = 8_000, 1_200_000  # the most texts, and words in them, that the dimensions are found from
LATENT_SHARE, MODEL_SHARE = 0.2, 0.5  # of likeness that meanings have: little, where they come from the same words


class Vectors(Struct, frozen=True):
    """One row for each text, of length 1, or 0 for an empty text. What lies above does not know where they are from."""

    words: Sparse
    meanings: Dense  # from the words that occur together, or from a sentence model
    meaning_share: float = LATENT_SHARE

    def __len__(self) -> int:
        return len(self.meanings)

    def take(self, places: Ints) -> "Vectors":
        return Vectors(self.words[places], self.meanings[places], self.meaning_share)


def unit(rows: Dense) -> Dense:
    return np.asarray(rows / np.sqrt(np.einsum("ij,ij->i", rows, rows)).clip(1e-6)[:, None], np.float32)


def word_counts(texts: Sequence[str], with_wording: bool = False, with_pieces: bool = False) -> Sparse:
    """A text's words, the stems of the longer ones, and in scripts without spaces each pair of characters.

    `with_wording` adds what tells how a thing is put: pairs of words, and punctuation.
    `with_pieces` adds parts of words, which join rare words that have a root in common.
    """
    words = split_words(texts)
    is_long = words.ends - words.starts >= STEM
    pairs = np.flatnonzero(words.follows[1:] if with_wording else words.starts[1:] == words.ends[:-1])
    marked = np.flatnonzero(with_wording & (words.marks > ord(" ")))
    marks = mixed(words.marks[marked], words.marks[marked])
    paired = mixed(words.hashes[pairs], words.hashes[pairs + 1])
    hashes = np.concatenate([words.hashes, words.stems[is_long], paired, marks])
    owners = np.concatenate([words.owners, words.owners[is_long], words.owners[pairs], words.owners[marked]])
    if with_pieces:
        owners, hashes = map(np.concatenate, zip((owners, hashes), pieces(words), strict=True))
    return _counted(owners, hashes, len(texts))


def with_forms(words: Sparse, batches: Iterable[Sequence[str]]) -> Sparse:
    """Adds the form of the same texts: sums, lists, code and prose each look alike, whatever their words."""
    shapes = tf_idf([_counted(*forms(texts), len(texts)) for texts in batches])
    return scipy.sparse.hstack([words * (1 - FORM_SHARE) ** 0.5, shapes * FORM_SHARE**0.5], format="csr")


def _counted(owners: Ints, hashes: Hashes, text_count: int) -> Sparse:
    cells, counts = np.unique(owners << BITS | (hashes >> np.uint64(64 - BITS)).astype(np.int64), return_counts=True)
    starts = np.searchsorted(cells, np.arange(text_count + 1) << BITS).astype(np.int32)
    columns = (cells & (1 << BITS) - 1).astype(np.int32)
    return scipy.sparse.csr_array((counts.astype(np.float32), columns, starts), shape=(text_count, 1 << BITS))


def tf_idf(counts: Sequence[Sparse]) -> Sparse:
    """Batches of `word_counts` as one matrix."""
    parts = in_threads(_stacked, (counts[first : first + PART] for first in range(0, len(counts), PART)))
    shared = shared_words(*parts)
    return _stacked(in_threads(lambda part: weighed(part, *shared), parts))


def _stacked(matrices: Sequence[Sparse]) -> Sparse:
    return scipy.sparse.vstack(matrices, format="csr")


def shared_words(*counts: Sparse) -> tuple[Ints, Dense]:
    """The columns that count, and their rarity. A word that only one text has makes no two alike, and is left out."""
    texts_with = np.sum(in_threads(lambda part: np.bincount(part.indices, minlength=part.shape[1]), counts), axis=0)
    text_count = sum(part.shape[0] for part in counts)
    columns = np.flatnonzero(texts_with > 1)
    return columns, np.log((1 + text_count) / texts_with[columns]).astype(np.float32) ** RARITY


def weighed(counts: Sparse, columns: Ints, rarity: Dense) -> Sparse:
    matrix = counts[:, columns]
    matrix.data = (1 + np.log(matrix.data)) * rarity[matrix.indices]
    matrix.data /= np.sqrt(matrix.power(2).sum(axis=1)).repeat(np.diff(matrix.indptr))
    return matrix


def latent_meanings(words: Sparse) -> Dense:
    """Vectors in which texts with related words come out alike."""
    axes, starts = latent_axes(words), range(0, max(words.shape[0], 1), BATCH)
    return np.vstack(in_threads(lambda start: unit(words[start : start + BATCH] @ axes), starts))


def latent_axes(words: Sparse) -> Dense:
    """Latent semantic analysis by a randomised SVD: for each word, its place in a few dimensions."""
    rng = np.random.default_rng(0)
    drawn = rng.permutation(words.shape[0])[:FITTED]
    fitted = words[np.sort(drawn[np.diff(words.indptr)[drawn].cumsum() <= FITTED_WORDS])]
    used = np.flatnonzero(np.bincount(fitted.indices))  # of a large vocabulary, the sample has a small part
    fitted = fitted[:, used]
    basis = rng.standard_normal((fitted.shape[0], DIMENSIONS + 16), np.float32)
    for _ in range(3):
        basis = _principal(fitted @ (fitted.T @ basis), DIMENSIONS + 16)
    # The axes are the leading directions of `by_word`. It is tall, so its products are taken through the texts.
    by_word = fitted.T @ basis
    by_text = (fitted @ by_word).astype(np.float64)
    turns = _leading(basis.T @ by_text, DIMENSIONS)
    # The broad dimensions count for more. With a small vocabulary, all of them together would only repeat the words.
    turns *= np.linalg.norm(by_text @ turns, axis=0)
    axes = np.zeros((words.shape[1], turns.shape[1]), np.float32)
    axes[used] = by_word @ turns
    return axes


def _principal(columns: Dense, most: int) -> Dense:
    """A tall matrix's leading left singular vectors."""
    wide = columns.astype(np.float64)
    return np.asarray(columns @ _leading(wide.T @ wide, most))


def _leading(products: Floats, most: int) -> Dense:
    """What turns a matrix into its leading left singular vectors, given the products of its columns."""
    squares, turns = np.linalg.eigh(products)
    kept = np.flatnonzero(squares > 1e-10 * squares.max(initial=0))[::-1][:most]
    return np.asarray(turns[:, kept] / np.sqrt(squares[kept]), np.float32)
