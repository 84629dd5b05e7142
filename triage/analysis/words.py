"""Texts cut into words, as arrays. In a script without spaces, each character stands for a word."""

import unicodedata
from collections.abc import Sequence
from functools import cache

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from triage.analysis.sample import Ints, Mask

Hashes = NDArray[np.uint64]

STEM = 5  # characters that the forms of one word are taken to share
FORM_SIZES = (2, 4, 6)  # of the stretches of a text's form that are compared
# English words that say nothing of a subject. In other languages their frequency alone counts against them.
FILLERS = frozenset(
    """a about after all also am an and any are as at be because been being both but by can could did do does each for
    following from had has have he her his how i i'm if in into is it it's its just may me more most much my no not of
    on one only or other our out please she should so some such than that the their them then there these they this
    those to up us was we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)
_GAP, _LETTER, _UNSPACED = range(3)
# Thai and Lao, Myanmar, Khmer, kana, and Han
_UNSPACED_BLOCKS = ((0x0E00, 0x0F00), (0x1000, 0x10A0), (0x1780, 0x1800), (0x3040, 0x3100), (0x3400, 0xA000))
_FIRST_BYTES = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)


class Words(Struct, frozen=True):
    """Each array has one place for each word, in reading order."""

    text: str  # all the texts in lower case, a line break after each
    text_count: int
    owners: Ints  # the text that it is in
    starts: Ints
    ends: Ints
    hashes: Hashes
    stems: Hashes
    marks: Hashes  # the first two characters after it that are in no word
    is_number: Mask
    follows: Mask  # at most one space parts it from the word before

    def spelling(self, first: int, words: int = 1) -> str:
        return self.text[self.starts[first] : self.ends[first + words - 1]]


def split_words(texts: Sequence[str]) -> Words:
    lowered = [text.lower() for text in texts]
    text = "\n".join(["", *lowered, " " * 8])
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    kinds = _kinds().take(points, mode="clip")
    marks = np.flatnonzero((points == ord("'")) | (points == ord("’")))
    kinds[marks[(kinds[marks - 1] == _LETTER) & (kinds[marks + 1] == _LETTER)]] = _LETTER
    breaks = np.flatnonzero((kinds[1:] != kinds[:-1]) | (kinds[1:] == _UNSPACED)) + 1
    opening = np.flatnonzero(kinds[breaks])
    starts, ends = breaks[opening], breaks[opening + 1]

    # Within a script, a character's low byte tells it apart. So eight of them are read at once, as one number.
    eights = np.ndarray(len(points) - 7, "<u8", points.astype(np.uint8), strides=(1,))
    sizes, first = ends - starts, points[starts].astype(np.uint64)
    kept = _FIRST_BYTES[sizes.clip(max=8)]
    head, tail = eights[starts] & kept, eights[np.maximum(ends - 8, starts)] & kept
    before = np.append(0, ends)[:-1]
    text_ends = np.cumsum(np.fromiter(map(len, lowered), np.int64, len(lowered)) + 1)
    return Words(
        text=text,
        text_count=len(texts),
        owners=np.arange(len(lowered)).repeat(np.diff(np.searchsorted(starts, text_ends), prepend=0)),
        starts=starts,
        ends=ends,
        hashes=mixed(mixed(head, first + (sizes.astype(np.uint64) << np.uint64(32))), tail),
        stems=mixed(head & _FIRST_BYTES[STEM], first),
        marks=eights[ends] & _FIRST_BYTES[(np.append(starts[1:], len(points))[: len(ends)] - ends).clip(max=2)],
        is_number=(first >= ord("0")) & (first <= ord("9")),
        follows=(starts == before) | ((starts == before + 1) & (points[before] == ord(" "))),
    )


def pieces(words: Words) -> tuple[Ints, Hashes]:
    """Each run of four characters in a word, counting the gaps round it: the text that it is in, and its hash."""
    long = np.flatnonzero((words.ends - words.starts > 2) & ~words.is_number)
    starts, ends = words.starts[long], words.ends[long]
    points = np.frombuffer(words.text.encode("utf-32-le", "surrogatepass"), np.uint32).astype(np.uint16)
    points[starts - 1] = points[ends] = 0
    counts = ends - starts - 1
    firsts = np.arange(counts.sum()) + (starts - 1 - (np.cumsum(counts) - counts)).repeat(counts)
    fours = np.ndarray(len(points) - 3, "<u8", points, strides=(2,))[firsts]
    return words.owners[long].repeat(counts), mixed(fours, fours)


def forms(texts: Sequence[str]) -> tuple[Ints, Hashes]:
    """Short stretches of each text's form ("Add 12.5%" has "Aa 0.0%"): the text that each is in, and its hash."""
    framed = [f"\2{text}\3" if text.strip() else "" for text in texts]
    points = np.frombuffer("".join(framed).encode("utf-32-le", "surrogatepass"), np.uint32)
    every_sign = _signs().take(points, mode="clip")
    kept = np.flatnonzero(np.diff(every_sign, prepend=0))
    owners = np.arange(len(texts)).repeat(list(map(len, framed)))[kept]
    stretches = signs = every_sign[kept].astype(np.uint64)
    found_in, hashes = [], []
    for size in range(2, max(FORM_SIZES) + 1):
        stretches = mixed(stretches[:-1], signs[size - 1 :])
        if size in FORM_SIZES:
            in_one_text = np.flatnonzero(owners[: len(stretches)] == owners[size - 1 :])
            found_in.append(owners[in_one_text])
            hashes.append(stretches[in_one_text])
    return np.concatenate(found_in), np.concatenate(hashes)


def mixed(first: Hashes, second: Hashes) -> Hashes:
    """One hash of two, in which their order counts."""
    value = first * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(32)) ^ second) * np.uint64(0xD6E8FEB86659FD93)
    return np.asarray(value ^ (value >> np.uint64(29)))


@cache
def _kinds() -> NDArray[np.uint8]:
    """For each character of the basic plane; the last stands for all beyond it."""
    kinds = np.array([unicodedata.category(chr(point))[0] in "LMN" for point in range(0x10000)], np.uint8)
    kinds[ord("_")] = _LETTER
    for start, stop in _UNSPACED_BLOCKS:
        kinds[start:stop] *= _UNSPACED
    return kinds


@cache
def _signs() -> NDArray[np.uint16]:
    """For each character of the basic plane, what stands for it in a text's form."""
    signs = {"Lu": ord("A"), "Nd": ord("0")} | dict.fromkeys(("Ll", "Lo", "Lm", "Mn", "Mc"), ord("a"))
    return np.array([signs.get(unicodedata.category(chr(point)), point) for point in range(0x10000)], np.uint16)
