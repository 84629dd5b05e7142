"""What verdicts say about the rate of faults in each slice, shrunk as far as the verdicts warrant."""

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
_KERNEL_LEVELS = np.repeat(_LEVELS, len(_SPREADS))


def learned_offsets(log_odds: Floats, fields: Sequence[Codes], verdicts: NDArray[np.int8]) -> Floats:
    """What to add to each case's log odds.

    Fields enter one at a time, the most telling first, each explaining only what is left: two fields that say the
    same thing count once.
    """
    offsets = np.zeros(len(log_odds))
    reviewed = np.flatnonzero(verdicts)
    if not len(reviewed):
        return offsets
    signs = verdicts[reviewed]
    # The more fields there are, the likelier that one fits by luck.
    matters = 1 / (1 + len(fields) ** 0.5)
    prior = np.outer(_LEVEL_PRIOR, [1 - matters, *[matters / (len(_SPREADS) - 1)] * (len(_SPREADS) - 1)]).ravel()

    def fit(field: Codes, likelihood: Floats) -> tuple[float, Floats, float]:
        return _fit_field(field[reviewed], likelihood, prior)

    likelihood = _log_likelihood(log_odds[reviewed], signs)
    for field in sorted(fields, key=lambda field: -fit(field, likelihood)[0]):
        _, effects, level = fit(field, _log_likelihood(log_odds[reviewed] + offsets[reviewed], signs))
        by_code = np.full(int(field.max()) + 2, level)
        by_code[field[reviewed]] = effects
        by_code[-1] = level
        offsets += by_code[field]
    return offsets


def _log_likelihood(log_odds: Floats, signs: NDArray[np.int8]) -> Floats:
    """Reviewed cases x offsets."""
    return -np.log1p(np.exp(-signs[:, None] * (log_odds[:, None] + _OFFSETS)))


def _fit_field(codes: Codes, log_likelihood: Floats, prior: Floats) -> tuple[float, Floats, float]:
    """The field's log evidence, the expected offset of each reviewed case's slice, and that of an unseen slice."""
    _, member = np.unique(codes, return_inverse=True)
    totals = np.stack([np.bincount(member, column) for column in log_likelihood.T], axis=1)
    peaks = totals.max(axis=1, keepdims=True)
    likelihood = np.exp(totals - peaks)
    marginal = likelihood @ _KERNELS.T + 1e-300
    log_posterior = np.log(marginal).sum(axis=0) + np.log(prior)
    log_total = np.logaddexp.reduce(log_posterior)
    posterior = np.exp(log_posterior - log_total)
    effects = ((likelihood * _OFFSETS) @ _KERNELS.T / marginal) @ posterior
    return float(log_total + peaks.sum()), effects[member], float(posterior @ _KERNEL_LEVELS)
