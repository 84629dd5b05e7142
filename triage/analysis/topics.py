"""Texts grouped by what they are about, at several sizes, each group named by its telling words."""

from collections.abc import Iterator, Sequence

import numpy as np
import scipy
from msgspec import Struct
from numpy.typing import NDArray

from triage.analysis.sample import Ints, Mask
from triage.analysis.vectors import Dense, Vectors, unit
from triage.analysis.ward import ward_groups
from triage.analysis.words import FILLERS, mixed, split_words
from triage.arrays import unique

COUNTS = (2, 3, 5, 8, 12, 20, 32, 50, 80)  # of topics; the last few that the texts can fill are used
SIZES = 6
SMALLEST_MEAN = 20  # texts in a topic
NEIGHBOURS, MOVES = 15, 2
COMMON = 200  # texts with a word, beyond which it is no sign that two are neighbours
STEPS = 15
SAME = 0.9  # the overlap at which two topics are one
NAME_WORDS = 3
FEWEST_WITH_WORD, LIFT = 3, 2.0  # a telling word is in this many of a topic's texts, and this much commoner there


class Topics(Struct, frozen=True):
    """`codes` has a row for each size, coarsest first. It gives each text's place in `names`, or -1."""

    codes: Ints
    names: NDArray[np.str_]
    middle: Dense  # of the texts' meanings
    centres: Dense  # of the groups of every size
    centre_sizes: Ints  # each centre's row in `codes`
    centre_codes: Ints

    def nearest(self, meanings: Dense) -> Ints:
        """The `codes` of other texts."""
        codes, centred = np.full((len(self.codes), len(meanings)), -1, np.int16), meanings - self.middle
        for size in range(len(codes)):
            own = self.centre_sizes == size
            codes[size] = self.centre_codes[own][np.argmax(centred @ self.centres[own].T, axis=1)]
        return np.where(meanings.any(axis=1), codes, -1)


def find_topics(vectors: Vectors, texts: Sequence[str]) -> Topics:
    """Ward's clustering of a few thousand texts, refined by k-means. A group with no telling words is no topic."""
    usable = np.flatnonzero(vectors.meanings.any(axis=1))
    counts = [count for count in COUNTS if count * SMALLEST_MEAN <= len(usable)][-SIZES:]
    codes, names = np.full((len(counts), len(vectors)), -1, np.int16), list[str]()
    middle = vectors.meanings.sum(axis=0) / max(len(usable), 1)
    centres, sizes, centre_codes = list[Dense](), list[int](), list[int]()
    if counts:
        vectors, vocabulary = vectors.take(usable), _Vocabulary([texts[place] for place in usable.tolist()])
        own = unit(vectors.meanings - middle)
        drawn_in = _smoothed(Vectors(vectors.words, own, vectors.meaning_share))
        cuts, points = ward_groups(drawn_in, counts), unit(drawn_in + own)
    for size in range(len(counts)):
        groups, settled = _settled(points, cuts[size])
        for group in unique(groups):
            members = groups == group
            is_new = all(overlap(coarser[usable], members) < SAME for coarser in codes[:size])
            if name := vocabulary.name(members, names) if is_new else "":
                codes[size, usable[members]] = len(names)
                names.append(name)
            centres.append(settled[group])
            sizes.append(size)
            centre_codes.append(len(names) - 1 if name else -1)
    return Topics(codes, np.array(names, str), middle, np.array(centres), np.array(sizes), np.array(centre_codes))


def overlap(codes: Ints, members: Mask) -> float:
    """The F1 between some texts and the group, among those that `codes` gives, that is most like them."""
    shared = np.bincount(codes[members] + 1)[1:]
    sizes = np.bincount(codes + 1)[1 : len(shared) + 1]
    return float((2 * shared / (sizes + np.count_nonzero(members))).max(initial=0))


def _smoothed(vectors: Vectors) -> Dense:
    """Each meaning moved twice to the mean of its neighbours', which draws each dense region together."""
    points, nearest = vectors.meanings, _neighbours(vectors)
    cells = np.ones(nearest.size, np.float32), nearest.ravel(), np.arange(len(points) + 1) * NEIGHBOURS
    links = scipy.sparse.csr_array(cells, shape=(len(points), len(points)))
    links = links + links.T
    for _ in range(MOVES):
        points = links @ points / links.sum(axis=1)[:, None]
    return unit(points)


def _neighbours(vectors: Vectors) -> Ints:
    """For each text, the places of those that are most like it in both words and meaning."""
    words = vectors.words[:, np.flatnonzero(np.bincount(vectors.words.indices) <= COMMON)]
    by_word, points = (1 - vectors.meaning_share) / vectors.meaning_share * words.T.tocsr(), vectors.meanings
    blocks = (slice(start, start + 250) for start in range(0, len(points), 250))
    alike = ((words[block] @ by_word).toarray() + points[block] @ points.T for block in blocks)
    return np.concatenate([np.argpartition(block, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:] for block in alike])


def _settled(points: Dense, groups: Ints) -> tuple[Ints, Dense]:
    """Spherical k-means, from some first groups: each point's group, and each group's centre."""
    for _ in range(STEPS):
        cells = np.ones(len(points), np.float32), groups, np.arange(len(points) + 1)
        centres = unit(scipy.sparse.csc_array(cells, shape=(groups.max() + 1, len(points))) @ points)
        before, groups = groups, np.argmax(points @ centres.T, axis=1)
        if np.array_equal(before, groups):
            break
    return groups, centres


class _Vocabulary:
    """The words of some texts. In a script without spaces, pairs of characters stand for them."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._words = words = split_words(texts)
        whole = np.flatnonzero((words.ends - words.starts > 2) & ~words.is_number)
        pairs = np.flatnonzero(words.starts[1:] == words.ends[:-1])
        firsts, sizes = np.concatenate([whole, pairs]), np.repeat([1, 2], [len(whole), len(pairs)])
        hashes = np.concatenate([words.hashes[whole], mixed(words.hashes[pairs], words.hashes[pairs + 1])])
        _, examples, kinds = np.unique(hashes, return_index=True, return_inverse=True)
        self._firsts, self._sizes = firsts[examples], sizes[examples]
        cells = np.ones(len(kinds), bool), (words.owners[firsts], kinds)
        self._holds = scipy.sparse.csr_array(cells, shape=(len(texts), len(examples)))
        self._totals = np.bincount(self._holds.indices, minlength=len(examples))

    def name(self, members: Mask, taken: Sequence[str]) -> str:
        """The most telling words of some texts, and more of them if that name is taken."""
        chosen: list[str] = []
        for word in self._telling(members):
            if not any(word[:4] == other[:4] for other in chosen):
                chosen.append(word)
            if len(chosen) >= NAME_WORDS and "+".join(chosen) not in taken:
                break
        return "" if "+".join(chosen) in taken else "+".join(chosen)

    def _telling(self, members: Mask) -> Iterator[str]:
        inside = np.bincount(self._holds[np.flatnonzero(members)].indices, minlength=len(self._totals))
        kinds, size = np.flatnonzero(inside >= FEWEST_WITH_WORD), np.count_nonzero(members)
        elsewhere = (self._totals[kinds] - inside[kinds] + 1) / (len(members) - size + 1)
        lift = inside[kinds] / size / elsewhere
        order = np.argsort(-inside[kinds] * np.log(lift), kind="stable")
        for place in order[lift[order] >= LIFT]:
            word = self._words.spelling(self._firsts[kinds[place]], self._sizes[kinds[place]])
            if word not in FILLERS and any(map(str.isalpha, word)):
                yield word
