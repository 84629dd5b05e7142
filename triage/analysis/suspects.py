"""Which cases are probably faulty, and what their answer probably is. docs/suspects.md explains the method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from triage.analysis.slice_rates import learned_offsets
from triage.analysis.votes import RIVALS, Codes, Floats, Panel, first_largest, profile_runs, tally_rivals

_PRIOR_LOG_ODDS = -3.0
UNANSWERED = 0.3


class Signal(IntEnum):
    """The main reason to suspect a case."""

    NONE = 0  # Nothing speaks against it; it does not belong in the queue.
    AGREEMENT = 1  # Several runs agree on another answer.
    CONFIDENT = 2  # A run is unusually sure of another answer.
    STRONG_FAIL = 3  # Stronger runs fail where weaker ones pass.
    FAILING = 4  # Runs fail it, with no telling pattern.
    FORMAT = 5  # A failed output equals the reference but for format.
    CLASH = 6  # A duplicate has another reference.
    SLICE = 7  # The user has found faults in its slice.


@dataclass(frozen=True)
class Evidence:
    """What is known about the cases. Scores and answers are as imported, before corrections."""

    scores: Floats  # runs x cases, from 0 to 1; NaN where unscored
    answers: Codes | None  # runs x cases; codes comparable within a case, -1 for blank, errored or absent
    confidence: Floats | None  # runs x cases, on any scale where higher is surer; NaN where unknown
    format_only: NDArray[np.bool_]
    clashing: NDArray[np.bool_]
    slices: Sequence[Codes]  # per field, a code per case; -1 for none
    verdicts: NDArray[np.int8]  # 1 found faulty, -1 confirmed, 0 not reviewed


@dataclass(frozen=True)
class Suspects:
    """Per case. `chance` orders the queue; it is no estimate of how many labels are wrong."""

    chance: Floats
    backer: Codes  # a run whose output is the likely right answer, or -1
    agreeing: Codes  # how many runs give that answer
    signal: NDArray[np.int8]


def rank_suspects(evidence: Evidence) -> Suspects:
    return learn_from_verdicts(weigh_evidence(evidence), evidence.slices, evidence.verdicts)


def weigh_evidence(evidence: Evidence) -> Suspects:
    """The costly part, which reads no verdicts: keep its result until the runs change."""
    scores, answers = evidence.scores, evidence.answers
    count = scores.shape[1]
    panel = profile_runs(scores, answers, evidence.confidence)
    support, total = np.zeros(count), panel.weights.sum(axis=0, dtype=np.float64)
    for row, weights in zip(scores, panel.weights, strict=True):
        support += np.fmax(row, 0) * weights
    backer, agreeing = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    if answers is None:
        rivalry = _pull(total - support, panel)
    else:
        rivals = tally_rivals(scores, answers, panel.weights)
        pull = _pull(rivals.weight, panel)
        rivalry = np.bincount(rivals.case, pull, count)
        best = first_largest(rivals.weight, np.flatnonzero(np.diff(rivals.case, prepend=-1)))
        best = best[rivals.weight[best] > support[rivals.case[best]]]
        backer[rivals.case[best]], agreeing[rivals.case[best]] = rivals.backer[best], rivals.runs[best]
    log_odds = _PRIOR_LOG_ODDS + np.log((UNANSWERED + rivalry / RIVALS) / _pull(support, panel))
    log_odds += 4 * evidence.format_only + 3 * evidence.clashing
    signal = np.select(
        [evidence.format_only, evidence.clashing, agreeing > 1, total - support > support],
        [Signal.FORMAT, Signal.CLASH, Signal.AGREEMENT, Signal.FAILING],
    )
    return Suspects(1 / (1 + np.exp(-log_odds)), backer, agreeing, signal.astype(np.int8))


def learn_from_verdicts(cold: Suspects, slices: Sequence[Codes], verdicts: NDArray[np.int8]) -> Suspects:
    """The cheap part, to repeat after each verdict on the result of `weigh_evidence`."""
    log_odds = np.log(cold.chance / (1 - cold.chance))
    log_odds += learned_offsets(log_odds, slices, verdicts)
    return replace(cold, chance=1 / (1 + np.exp(-log_odds)))


def _pull(weight: Floats, panel: Panel) -> Floats:
    """How much likelier an answer is to draw this weight of votes when it is true than when it is false."""
    from scipy.special import gammaln

    false = min(panel.wrong / RIVALS, panel.right / 2)
    return np.asarray(
        np.exp(gammaln(panel.right + weight) - gammaln(panel.right) - gammaln(false + weight) + gammaln(false))
    )
