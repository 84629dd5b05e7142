"""How slices differ: in what the runs show, and in the faults that verdicts find."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from triage.analysis.votes import Codes, Floats

# A slice's offset to the log odds is the level shared by all slices plus its own departure, both on a grid.
_OFFSETS = np.linspace(-6, 6, 25)
_LEVELS = _OFFSETS[4:-4]
_SPREADS = np.array([0.01, 0.7, 1.4, 2.1])  # How far a field's slices may differ. The first is "not at all".
_LEVEL_PRIOR = np.exp(-0.5 * (_LEVELS / 1.5) ** 2)
_KERNELS = np.exp(-0.5 * ((_OFFSETS - _LEVELS[:, None, None]) / _SPREADS[:, None]) ** 2)
_KERNELS = (_KERNELS / _KERNELS.sum(axis=2, keepdims=True)).reshape(-1, len(_OFFSETS))


def slice_excess(observed: Floats, exposure: Floats, fields: Sequence[Codes]) -> Floats:
    """For each case, the log of what the others in its slices observe over their share by exposure.

    The shrinkage is a Poisson-gamma model's, with the spread between slices estimated from the data: none, for a
    useless field. Each field explains only what the earlier ones left.
    """
    lift = np.ones(len(observed))
    if not (observed.any() and exposure.any()):
        return np.log(lift)
    expected = exposure * (observed.sum() / exposure.sum())
    for field in fields:
        codes = field.astype(np.intp) + 1
        excess = observed - expected
        summed_excess, summed_expected = np.bincount(codes, excess), np.bincount(codes, expected)
        noise = excess @ excess
        covariation = summed_excess @ summed_excess - noise
        pairs = summed_expected @ summed_expected - expected @ expected
        if min(covariation, pairs) < 1e-6:
            continue
        shrinkage = noise / expected.sum() * pairs / covariation
        # A case is left out of its own slice, or its evidence would count twice.
        factor = 1 + (summed_excess[codes] - excess) / (summed_expected[codes] - expected + shrinkage)
        lift *= factor
        expected *= factor
    return np.log(lift)


def learned_offsets(log_odds: Floats, fields: Sequence[Codes], verdicts: NDArray[np.int8]) -> tuple[float, Floats]:
    """What the verdicts add to the log odds: of every case, and of each for its slices.

    Fields enter one at a time, the most telling first, each explaining only what the earlier ones left.
    """
    level, offsets = 0.0, np.zeros(len(log_odds))
    reviewed = np.flatnonzero(verdicts)
    if not len(reviewed):
        return level, offsets
    signs = verdicts[reviewed]
    # The more fields there are, the likelier that one fits by luck.
    matters = 1 / (1 + len(fields) ** 0.5)
    prior = np.outer(_LEVEL_PRIOR, [1 - matters, *[matters / (len(_SPREADS) - 1)] * (len(_SPREADS) - 1)]).ravel()

    likelihood = _log_likelihood(log_odds[reviewed], signs)
    for field in sorted(fields, key=lambda field: -_fit_field(field[reviewed], likelihood, prior)[0]):
        remaining = _log_likelihood(log_odds[reviewed] + level + offsets[reviewed], signs)
        _, effects, common = _fit_field(field[reviewed], remaining, prior)
        by_code = np.zeros(int(field.max()) + 2)  # The last place is for code -1.
        by_code[field[reviewed]] = effects - common
        offsets += by_code[field]
        level += common
    return level, offsets


def _log_likelihood(log_odds: Floats, signs: NDArray[np.int8]) -> Floats:
    """Reviewed cases x offsets."""
    return -np.log1p(np.exp(-signs[:, None] * (log_odds[:, None] + _OFFSETS)))


def _fit_field(codes: Codes, log_likelihood: Floats, prior: Floats) -> tuple[float, Floats, float]:
    """The field's log evidence, the expected offset of each reviewed case's slice, and that of an unseen slice."""
    _, member = np.unique(codes, return_inverse=True)
    totals = np.stack([np.bincount(member, column) for column in log_likelihood.T], axis=1)
    totals = np.pad(totals, [(0, 1), (0, 0)])  # One more slice, without verdicts.
    peaks = totals.max(axis=1, keepdims=True)
    likelihood = np.exp(totals - peaks)
    marginal = likelihood @ _KERNELS.T + 1e-300
    log_posterior = np.log(marginal).sum(axis=0) + np.log(prior)
    log_total = np.logaddexp.reduce(log_posterior)
    posterior = np.exp(log_posterior - log_total)
    beliefs = likelihood * (posterior / marginal @ _KERNELS)
    effects = beliefs @ _OFFSETS
    return float(log_total + peaks.sum()), effects[member], float(effects[-1])
