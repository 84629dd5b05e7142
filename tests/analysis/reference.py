"""Slow textbook versions of the statistics, and seeded samples to try them on."""

import numpy as np
from scipy import linalg, stats

from triage.analysis.sample import Sample


def sample_of(*runs, weights=None, groups=None, **options):
    scores = np.array(runs, dtype=float)
    weights = np.ones(scores.shape[1]) if weights is None else np.array(weights, dtype=float)
    return Sample(scores, weights, None if groups is None else np.array(groups, dtype=np.int32), **options)


def awkward_sample(seed, runs=4, cases=300):
    """Continuous scores with any mix of weights, groups, one huge group, holes and a smoke-test run."""
    random = np.random.default_rng(seed)
    scores = random.normal(5, 2, (runs, cases)) + random.normal(0, 3, cases)
    weights = [np.ones(cases), random.choice([0, 1, 10.0], cases), random.lognormal(0, 1, cases)][seed % 3]
    spread = random.integers(cases // 3, size=cases)
    groups = [None, spread, spread * (random.random(cases) < 0.4), spread % 6][seed % 4]
    scores[random.random(scores.shape) < [0, 0.01, 0.3, 0, 0.05][seed % 5]] = np.nan
    if seed % 7 < 2:
        scores[1, 25:] = np.nan
    return sample_of(*scores, weights=weights, groups=groups)


def cr2(values, weights, groups):
    """Mean, standard error and degrees of freedom from the hat matrix, as Imbens and Kolesár (2016) define them."""
    kept = ~np.isnan(values) & (weights > 0)
    groups = (np.arange(len(values)) if groups is None else groups)[kept]
    x = np.sqrt(weights[kept])
    y, bread = x * values[kept], 1 / (x @ x)
    annihilator = np.eye(len(x)) - np.outer(x, x) * bread
    columns = []
    for group in np.unique(groups):
        rows = groups == group
        roots, vectors = linalg.eigh(annihilator[np.ix_(rows, rows)])
        columns.append(annihilator[:, rows] @ (vectors / np.sqrt(roots)) @ vectors.T @ x[rows] * bread)
    loadings = np.array(columns)
    gram = loadings @ loadings.T
    return x @ y * bread, np.sqrt(np.sum((loadings @ y) ** 2)), np.trace(gram) ** 2 / np.sum(gram**2)


def t_test(values, weights, groups):
    """Mean, low, high and p."""
    mean, error, freedom = cr2(values, weights, groups)
    return mean, *stats.t.interval(0.95, freedom, mean, error), 2 * stats.t.sf(abs(mean) / error, freedom)
