"""Phrases that are commoner in the texts of failures than in the others."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import scipy

from triage.analysis.patterns import FEWEST_FAILURES, importance, is_marked
from triage.analysis.sample import Floats, Ints, Mask
from triage.analysis.words import FILLERS, Words, mixed, split_words

LONGEST = 6  # words
PROPOSED = 12
DEVIATIONS = 3.5  # standard ones, by which a phrase stands out in the sample
PER_WORD = 1.01  # of phrases that do about as well, the longest says most


def sample_of(failed: Mask, among: Mask, size: int) -> tuple[Ints, Floats]:
    """Up to `size` failures and as many others, of the marked texts, and how many each stands for."""
    weights, rng = np.zeros(len(failed)), np.random.default_rng(0)
    for side in (np.flatnonzero(among & failed), np.flatnonzero(among & ~failed)):
        drawn = rng.permutation(side)[:size]
        weights[drawn] = len(side) / max(len(drawn), 1)
    return np.flatnonzero(weights), weights[weights > 0]


def telling_phrases(
    texts: Sequence[str],
    failed: Mask,
    weights: Floats,
    empty_words: Collection[str] = FILLERS,
    most_share: float = np.inf,
) -> tuple[list[str], int]:
    """A few phrases that mark different failures, and the number of phrases that they were picked from.

    One made of `empty_words` alone is passed over, as is one that `most_share` of the failures have.
    """
    words = split_words(texts)
    parts = list(_recurring(words))
    if not parts:
        return [], 0
    holds = scipy.sparse.vstack([part for part, _, _ in parts], format="csr")
    firsts, sizes = (np.concatenate([part[side] for part in parts]) for side in (1, 2))
    bonus = PER_WORD**sizes * (holds @ failed < most_share * np.count_nonzero(failed))
    left, found = weights.copy(), list[str]()
    while len(found) < PROPOSED and left[failed].any() and left[~failed].any():
        # One more pass is assumed, since a phrase that few texts have can miss them all by luck.
        failures, passes = holds @ (left * failed), holds @ (left * ~failed) + weights[~failed][0]
        table = failures, passes, left @ failed - failures, (left @ ~failed - passes).clip(0)
        merit = importance(*table) * bonus * is_marked(*table) * (holds @ (left * failed > 0) >= FEWEST_FAILURES)
        # One that most passes have too would take nearly all the failures, and hide the phrases that tell.
        merit *= passes <= left @ ~failed / 2 + weights[~failed][0]
        if found:  # each costs a pass over all the texts; the first is kept so that the search counts as tried
            merit *= _stands_out(holds, failed & (left > 0), ~failed & (left > 0))
        best = np.flatnonzero(merit > 0)
        best = best[np.argsort(-merit[best], kind="stable")]
        spelled = ((place, words.spelling(firsts[place], sizes[place])) for place in best)
        place, phrase = next((one for one in spelled if _says_something(one[1], empty_words)), (0, ""))
        if not phrase:
            break
        found.append(phrase)
        left[holds[[place]].indices] = 0
    return found, holds.shape[0]


def _stands_out(holds: "scipy.sparse.csr_array", failing: Mask, passing: Mask) -> Mask:
    """Whether each phrase is in more of the sampled failures than chance readily gives."""
    share = np.count_nonzero(failing) / np.count_nonzero(failing | passing)
    failures, texts = holds @ failing, holds @ (failing | passing)
    spread = np.sqrt(texts * share * (1 - share) * (1 - texts / np.count_nonzero(failing | passing)))
    return np.asarray(failures - texts * share >= DEVIATIONS * spread)


def _says_something(phrase: str, empty_words: Collection[str]) -> bool:
    return any(word not in empty_words and (len(word) > 2 or not word.isascii()) for word in phrase.split())


def _recurring(words: Words) -> Iterator[tuple["scipy.sparse.csr_array", Ints, Ints]]:
    """For each length, the phrases that several texts have: which texts, and where each first occurs, and the length.

    A number ends a phrase, since it is the part that varies.
    """
    goes_on = np.append(words.follows & ~words.is_number, False)
    firsts = np.flatnonzero(~words.is_number)
    hashes = words.hashes[firsts]
    for size in range(1, LONGEST + 1):
        if not len(firsts):
            return
        distinct, phrases = np.unique(hashes, return_inverse=True)
        examples = np.empty(len(distinct), np.intp)
        examples[phrases] = firsts
        cells = np.ones(len(firsts), bool), (phrases, words.owners[firsts])
        holds = scipy.sparse.csr_array(cells, shape=(len(distinct), words.text_count))
        recurs = np.diff(holds.indptr) >= FEWEST_FAILURES
        if recurs.any():
            yield holds[recurs].astype(np.float64), examples[recurs], np.full(np.count_nonzero(recurs), size)
        kept = recurs[phrases] & goes_on[firsts + size]
        firsts = firsts[kept]
        hashes = mixed(hashes[kept], words.hashes[firsts + size])
