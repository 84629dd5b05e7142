"""How much each run's answer counts, and the weighted tally of answers on each case."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from triage.arrays import unique

Floats = NDArray[np.float64]
Codes = NDArray[np.int32]

# Runs are profiled on this many cases at most: more would cost time and change nothing.
_PROFILE_CASES = 5_000
# Likeness to this power is the part of a vote that two runs share: near-copies share all of it, peers little.
_LIKENESS_POWER = 4
# Faulty references flatten the fitted link between confidence and passing; this steepens it again.
_CONFIDENCE_GAIN = 1.5
# An answer's record counts for half once it rests on this many cases.
_RECORD_CASES = 30
# An answer loses credit only once it is right less often than this, relative to the average answer.
_POOR_RECORD = 0.9


class Panel(Struct, frozen=True):
    """The runs as voters. A weight of 1 is an average run that has no near-copy."""

    weights: NDArray[np.float32]  # runs x cases; 0 where a run has no say
    usual_weights: Floats  # per run, at middling confidence
    accuracy: Floats  # per run


class Rivals(Struct, frozen=True):
    """One entry per distinct failing answer, ordered by case."""

    case: NDArray[np.int64]
    answer: Codes
    weight: Floats
    runs: NDArray[np.int64]
    backer: NDArray[np.int64]  # the weightiest run that gives it


def profile_runs(scores: Floats, answers: Codes | None, confidence: Floats | None) -> Panel:
    """Weigh each result by its run's skill and confidence, and share one vote among runs that err alike."""
    voting = ~np.isnan(scores)
    if answers is not None:
        voting &= (answers >= 0) | (scores > 0)  # A blank or a crash says nothing about the reference.
    counts = np.array([np.count_nonzero(row) for row in voting])
    accuracy = (np.array([np.fmax(row, 0).sum() for row in scores]) + 1) / (counts + 2)
    skill = np.log(accuracy / (1 - accuracy))

    sample = _spread(scores.shape[1])
    voted = voting[:, sample].astype(np.float64)
    passed = np.fmax(scores[:, sample], 0)
    failed = voted - passed
    same_mistake = failed @ failed.T if answers is None else _same_mistakes(failed, answers[:, sample])
    failures = failed**2 @ voted.T
    overlap = (same_mistake / (np.sqrt(failures * failures.T) + 1)) ** _LIKENESS_POWER
    np.fill_diagonal(overlap, 1)
    share = 1 / overlap.sum(axis=1)
    share *= (share @ counts + 1) / (share * _worth(skill) @ counts + 1)

    weights = np.empty(scores.shape, np.float32)
    for run in range(len(scores)):
        shift = 0.0 if confidence is None else _confidence_shift(confidence[run], scores[run], voting[run])
        weights[run] = voting[run] * (share[run] * _worth(skill[run] + shift))
    return Panel(weights, share * _worth(skill), accuracy)


def tally_rivals(scores: Floats, answers: Codes, weights: NDArray[np.float32]) -> Rivals:
    cases, runs = np.nonzero(((scores < 0.5) & (answers >= 0)).T)
    cells = runs * scores.shape[1] + cases
    keys = cases << 32 | answers.take(cells)
    order = np.argsort(keys, kind="stable")  # Already in order of case, which a merge sort exploits.
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    votes = (weights.take(cells) * (1 - scores.take(cells)))[order]
    return Rivals(
        case=cases[starts],
        answer=keys[order[starts]].astype(np.int32),
        weight=np.add.reduceat(votes, starts),
        runs=np.diff(starts, append=len(order)),
        backer=runs[order[first_largest(votes, starts)]],
    )


def credibility(asked: Codes, scores: Floats, answers: Codes) -> Floats:
    """A factor for the votes behind each asked answer: below 1 for one that runs mostly give by mistake, as a refusal.

    Only cases that some run passes count towards an answer's record. The others may be faulty, and a class that is
    often mislabelled would then discredit its own witnesses.
    """
    sample = _spread(scores.shape[1])
    scores, answers = scores[:, sample], answers[:, sample]
    counted = (answers >= 0) & ~np.isnan(scores) & (scores >= 0.5).any(axis=0)
    if not scores[counted].any():
        return np.ones(len(asked))
    known, answer = np.unique(answers[counted], return_inverse=True)
    prior = _RECORD_CASES * np.count_nonzero(counted.any(axis=1))
    record = (np.bincount(answer, scores[counted]) / scores[counted].mean() + prior) / (np.bincount(answer) + prior)
    place = np.searchsorted(known[:-1], asked)
    return np.where(known[place] == asked, np.sqrt(np.minimum(record / _POOR_RECORD, 1))[place], 1)


def first_largest(values: Floats, starts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The position of the largest value in each segment."""
    largest = np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(values)))
    positions = np.flatnonzero(values == largest)
    return positions[np.searchsorted(positions, starts)]


def fit_logistic(design: Floats, outcomes: Floats, prior: Floats, spread: Floats) -> Floats:
    """The likeliest weight for each row of the design, under independent normal priors."""
    fit, precision = np.zeros(len(prior)), spread**-2  # Newton's method can overshoot from anywhere but zero.
    for _ in range(10):
        expected = chance_of(fit @ design)
        curvature = (design * expected * (1 - expected)) @ design.T + np.diag(precision)
        fit += np.linalg.solve(curvature, design @ (outcomes - expected) - precision * (fit - prior))
    return fit


def chance_of(log_odds: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(log_odds, -500))))


def _worth(log_odds: Floats) -> Floats:
    """An independent voter's best weight is its log odds against one wrong answer; this is that, kept positive."""
    return np.asarray(np.log1p(2 * np.exp(log_odds)))


def _spread(count: int) -> NDArray[np.int64]:
    """A fixed sample of positions. Golden-ratio steps fall in with no period that the data may have."""
    if count <= _PROFILE_CASES:
        return np.arange(count)
    return np.sort((np.arange(_PROFILE_CASES) * 0.6180339887498949 % 1 * count).astype(np.int64))


def _same_mistakes(failed: Floats, answers: Codes) -> Floats:
    same = np.empty((len(failed), len(failed)))
    for run, row in enumerate(failed):
        cases = np.flatnonzero(row)
        same[run] = (failed[:, cases] * (answers[:, cases] == answers[run, cases])) @ row[cases]
    return same


def _confidence_shift(confidence: Floats, scores: Floats, voting: NDArray[np.bool_]) -> Floats | float:
    """What confidence adds to the log odds of a pass. Only its order is used, so any scale will do."""
    known = voting & np.isfinite(confidence)
    sample = np.flatnonzero(known)
    sample = sample[_spread(len(sample))]
    levels, level, counts = np.unique(confidence[sample], return_inverse=True, return_counts=True)
    if len(levels) < 2:
        return 0.0
    quantile = (np.cumsum(counts) - counts / 2) / len(sample)
    standing = np.log(quantile / (1 - quantile))

    design = np.stack([np.ones(len(sample)), standing[level]])
    # Confidence is presumed to mean something until the scores say otherwise.
    _, slope = fit_logistic(design, scores[sample], prior=np.array([0.0, 0.5]), spread=np.ones(2))
    knots = unique(np.linspace(0, len(levels) - 1, 64).astype(np.int64))
    return np.where(known, _CONFIDENCE_GAIN * max(slope, 0) * np.interp(confidence, levels[knots], standing[knots]), 0)
