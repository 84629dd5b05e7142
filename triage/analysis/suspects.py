"""Which cases are probably faulty, and what their answer probably is. docs/suspects.md explains the method."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from triage.analysis.slice_rates import learned_offsets, suspected_offsets
from triage.analysis.votes import Codes, Floats, Panel, Rivals, first_largest, profile_runs, tally_rivals

_PRIOR_LOG_ODDS = -3.0  # About one case in twenty is faulty, and one of two clashing duplicates.
_UNANSWERABLE = 0.3  # Cases with no true answer, for each case with a wrong reference.
_FORMAT_CHANCE = 0.8
# Scores that correlate more than this are taken to do so because of the faults themselves.
_MOST_CORRELATION = 0.25
_MOST_ALIKE = 0.6
_TELLING_OFFSET = 1.0


class Signal(IntEnum):
    """The main reason to suspect a case."""

    NONE = 0  # Nothing speaks against it; it does not belong in the queue.
    AGREEMENT = 1  # Several runs agree on another answer.
    CONFIDENT = 2  # A run is unusually sure of another answer.
    STRONG_FAIL = 3  # The strongest run that answered fails, and a weaker one passes.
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
    total = panel.weights.sum(axis=0, dtype=np.float64)
    support = np.zeros(count)
    for row, weights in zip(scores, panel.weights, strict=True):
        support += np.fmax(row, 0) * weights
    against = np.maximum(total - support, 0)

    backer, agreeing = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    if answers is None:
        rivalry, strongest = _pull(against, total, panel), against
    else:
        rivals = tally_rivals(scores, answers, panel.weights)
        rivalry = np.bincount(rivals.case, _pull(rivals.weight, total[rivals.case], panel), count).astype(np.float64)
        best = first_largest(rivals.weight, np.flatnonzero(np.diff(rivals.case, prepend=-1)))
        strongest = np.zeros(count)
        strongest[rivals.case[best]] = rivals.weight[best]
        offered = best[_worth_offering(rivals, best, support, against, evidence.format_only)]
        backer[rivals.case[offered]], agreeing[rivals.case[offered]] = rivals.backer[offered], rivals.runs[offered]

    unanswerable = _UNANSWERABLE / _chance_all_miss(total, panel)
    ratio = (unanswerable + rivalry * _alike(panel) / 2) / _pull(support, total, panel)
    log_odds = _PRIOR_LOG_ODDS + np.log(ratio)
    # The share of votes outside the largest camp; rounded, as weights are summed in more than one order.
    discord = np.round((total - np.maximum(support, strongest)) / np.maximum(total, 1e-9), 5)
    # Squared, so that a slice stands out by a few strong suspects and not by many faint ones.
    log_odds += suspected_offsets(_chance(log_odds) ** 2, discord, evidence.slices)
    chance = _chance(log_odds - _PRIOR_LOG_ODDS * evidence.clashing)
    # However many runs pass, one that fails on format alone shows a fault.
    chance += (1 - chance) * _FORMAT_CHANCE * evidence.format_only
    return Suspects(chance, backer, agreeing, _signals(evidence, panel, backer, agreeing))


def learn_from_verdicts(cold: Suspects, slices: Sequence[Codes], verdicts: NDArray[np.int8]) -> Suspects:
    """The cheap part, to repeat after each verdict on the result of `weigh_evidence`. Reviewed cases get 1 or 0."""
    log_odds = np.log(cold.chance / (1 - cold.chance))
    # Format mismatches and clashes are slices too: the user may not count them as faults.
    kinds = (cold.signal == Signal.FORMAT) + (cold.signal == Signal.CLASH) * np.int32(2)
    level, offsets = learned_offsets(log_odds, [*slices, kinds] if kinds.any() else slices, verdicts)
    chance = np.where(verdicts == 0, _chance(log_odds + level + offsets), verdicts > 0)
    by_slice = (offsets > _TELLING_OFFSET) & ((cold.signal == Signal.NONE) | (cold.signal == Signal.FAILING))
    return Suspects(chance, cold.backer, cold.agreeing, np.where(by_slice, np.int8(Signal.SLICE), cold.signal))


def _pull(weight: Floats, total: Floats, panel: Panel) -> Floats:
    """How much likelier a case's votes are if the answer with this much of them is true than if all are false.

    Votes for the truth are beta-binomial, as cases vary in difficulty; the others are drawn from a Pólya urn, as some
    wrong answers tempt many runs. Both make a tenth agreeing run say less than a second.
    """
    from scipy.special import gammaln

    right, wrong = _beta(panel)
    # An urn with 2/alike wrong answers of this mass each gives two failing runs the same one at the rate `alike`.
    lure = 1 - _alike(panel)
    lures = lure * 2 / _alike(panel)
    rest = np.maximum(total - weight, 0)
    as_truth = gammaln(right + weight) - gammaln(right) + gammaln(wrong + rest) - gammaln(wrong + total)
    as_lure = gammaln(lure + weight) - gammaln(lure) + gammaln(lures + rest) - gammaln(lures + total)
    return np.asarray(np.exp(np.clip(as_truth - as_lure, -200, 200)))


def _chance_all_miss(total: Floats, panel: Panel) -> Floats:
    """How often no run finds the true answer of a case that has one."""
    from scipy.special import betaln

    right, wrong = _beta(panel)
    return np.asarray(np.exp(betaln(right, wrong + total) - betaln(right, wrong)))


def _beta(panel: Panel) -> tuple[float, float]:
    """The beta distribution, over cases, of the chance that a run is right."""
    mass = 1 / float(np.clip(panel.correlation, 0.02, _MOST_CORRELATION)) - 1
    return mass * panel.pass_rate, mass * (1 - panel.pass_rate)


def _alike(panel: Panel) -> float:
    return float(np.clip(panel.alike, 0.05, _MOST_ALIKE))


def _chance(log_odds: Floats) -> Floats:
    """Never quite 0 or 1, so that the log odds can be recovered."""
    return np.asarray(1 / (1 + np.exp(-np.clip(log_odds, -30, 30))))


def _worth_offering(
    rivals: Rivals, best: NDArray[np.int64], support: Floats, against: Floats, format_only: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """A case's best rival is offered when it outweighs both the reference and the other rivals together."""
    cases, weight = rivals.case[best], rivals.weight[best]
    # Where one failed output is known to be right but for format, and only one answer failed, that is the one.
    reformatted = format_only[cases] & (np.bincount(rivals.case)[cases] == 1)
    return np.asarray(reformatted | (weight > np.maximum(support[cases], against[cases] - weight)))


def _signals(evidence: Evidence, panel: Panel, backer: Codes, agreeing: Codes) -> NDArray[np.int8]:
    failed = (evidence.scores < 0.5) & (panel.weights > 0)
    passed = evidence.scores >= 0.5
    accuracy = panel.accuracy.astype(np.float32)[:, None]
    best_failing = (failed * accuracy).max(axis=0, initial=0)
    best_passing = (passed * accuracy).max(axis=0, initial=0)

    backed = np.flatnonzero(backer >= 0)
    confident = np.zeros(len(backer), np.bool_)
    confident[backed] = panel.weights[backer[backed], backed] > 1.1 * panel.usual_weights[backer[backed]]
    reasons = {
        Signal.FORMAT: evidence.format_only,
        Signal.CLASH: evidence.clashing,
        Signal.AGREEMENT: agreeing > 1,
        Signal.CONFIDENT: confident,
        Signal.STRONG_FAIL: (best_failing > best_passing) & (best_passing > 0),
        Signal.FAILING: best_failing > 0,
    }
    return np.select(list(reasons.values()), list(reasons), Signal.NONE).astype(np.int8)
