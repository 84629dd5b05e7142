"""Which texts are like some examples, learned from each yes and no."""

import numpy as np
import scipy
from msgspec import Struct

from triage.analysis.sample import Floats, Ints
from triage.analysis.vectors import Vectors
from triage.arrays import difference

MOST_ANSWERS = 400  # of yeses, and of noes; the latest count
BACKGROUND = 300  # texts drawn at random, which count as faint noes
RIDGE, FAINT_RIDGE = 0.5, 8.0  # how far the fit may stray from an answer, and from a guess
GUESSES, ROUNDS = 10, 2  # the nearest texts count as faint yeses, this many more in each round
GUESS_RIDGE = 2.0
NO = -0.3  # what a no is fitted to, where a yes is 1 and any other text 0
FEWEST_YES, FEWEST_NO = 5, 3  # answers from which it can be told how many remain
MOST_MISTAKEN = 0.05  # the share of other texts that may pass for alike, in a count of those that are


class Likeness(Struct, frozen=True):
    scores: Floats  # for each text; higher is more alike
    chances: Floats | None  # that each would get a yes; None with too few answers to tell


def likeness(vectors: Vectors, yes: Ints, no: Ints) -> Likeness:
    """Kernel ridge regression on the answers. With few of them, its own best guesses widen the examples."""
    is_open = np.ones(len(vectors), bool)
    is_open[yes] = is_open[no] = False
    yes, no, unanswered = yes[-MOST_ANSWERS:], no[-MOST_ANSWERS:], np.flatnonzero(is_open)
    background = np.random.default_rng(0).permutation(unanswered)[:BACKGROUND]
    scores, left_out = _fitted(vectors, yes, no, background, background[:0])
    chances = _chances(scores, unanswered, left_out[: len(yes)], left_out[len(yes) : len(yes) + len(no)])
    for turn in range(1, ROUNDS + 1) if len(yes) + len(no) < GUESSES else ():
        guesses = unanswered[
            np.argsort(-scores[unanswered], kind="stable")[: min(turn * GUESSES, len(unanswered) // 20)]
        ]
        scores = _fitted(vectors, yes, no, difference(background, guesses), guesses)[0]
    return Likeness(scores, chances)


def share_alike(vectors: Vectors, yes: Ints, unread: Ints, others: Ints) -> float | None:
    """The share of the `unread` texts that are like the yeses. None unless those can be told from the `others`.

    It counts the texts above a bar, adjusted for the yeses that miss the bar and the others that clear it.
    """
    if len(yes) < FEWEST_YES or not len(unread):
        return None
    scores = _fitted(vectors, yes, yes[:0], np.concatenate([unread, others]), yes[:0])[1]
    of_yes, of_unread, of_others = np.split(scores, [len(yes), len(yes) + len(unread)])
    bar = np.median(of_yes) / 2  # halfway from a text unlike them to a usual one
    found, mistaken = np.mean(of_yes >= bar), np.mean(of_others >= bar) if len(others) else 0.0
    if bar <= 0 or mistaken > MOST_MISTAKEN:
        return None
    return float(np.clip((np.mean(of_unread >= bar) - mistaken) / (found - mistaken), 0, 1))


def _fitted(vectors: Vectors, yes: Ints, no: Ints, background: Ints, guesses: Ints) -> tuple[Floats, Floats]:
    """Every text's score, and the score that each answer would have had without itself."""
    parts, share = (yes, no, background, guesses), vectors.meaning_share
    known, sizes = vectors.take(np.concatenate(parts)), list(map(len, parts))
    targets, ridges = np.repeat([1, NO, 0, 1], sizes), np.repeat([RIDGE, RIDGE, FAINT_RIDGE, GUESS_RIDGE], sizes)
    kernel = (1 - share) * (known.words @ known.words.T).toarray() + share * known.meanings @ known.meanings.T
    inverse = np.linalg.inv(kernel + np.diag(ridges))
    weights = (inverse @ targets).astype(np.float32)
    by_words, by_meaning = vectors.words @ (known.words.T @ weights), vectors.meanings @ (known.meanings.T @ weights)
    scores = (1 - share) * by_words + share * by_meaning
    return scores, targets - weights / inverse.diagonal()


def _chances(scores: Floats, unanswered: Ints, yes: Floats, no: Floats) -> Floats | None:
    """A logistic curve through the answers' scores. The less alike half of the rest is taken to hold no yes."""
    if len(yes) < FEWEST_YES or len(no) < FEWEST_NO or not len(unanswered):
        return None
    middle = np.median(scores[unanswered])
    spread = max(float(np.median(np.abs(scores[unanswered] - middle))), 1e-3)

    def design(values: Floats) -> Floats:
        # Answers come from the far tail, which is drawn in so that the curve also holds below them.
        return np.column_stack([np.ones(len(values)), np.arcsinh((values - middle) / spread)])

    unlike = np.quantile(scores[unanswered], np.linspace(0.05, 0.5, 10))
    known, fit = design(np.concatenate([yes, no, unlike])), np.zeros(2)
    said = np.arange(len(known)) < len(yes)
    weights = np.repeat([1, len(unanswered) / 2 / len(unlike)], [len(yes) + len(no), len(unlike)])
    for _ in range(25):
        chances = scipy.special.expit(known @ fit)
        curvature = known.T * (weights * chances * (1 - chances)) @ known + 1e-3 * np.eye(2)
        fit += np.linalg.solve(curvature, known.T @ (weights * (said - chances)) - 1e-3 * fit)
    return np.asarray(scipy.special.expit(design(scores) @ fit))
