import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from triage.analysis.components import merged


@pytest.mark.parametrize("edges", [0, 10, 300, 600, 5000])
@pytest.mark.parametrize("seed", range(4))
def test_groups_merge_as_scipy_finds_them_connected(seed, edges):
    random = np.random.default_rng(seed)
    codes = random.permutation(np.arange(1000, dtype=np.int32) % 700)
    first, second = random.integers(1000, size=(2, edges))
    graph = coo_array((np.ones(edges), (codes[first], codes[second])), shape=(700, 700))
    assert merged(codes, first, second).tolist() == connected_components(graph, directed=False)[1][codes].tolist()


@pytest.mark.parametrize("chain", [np.arange(100_000), np.random.default_rng(0).permutation(100_000)])
def test_a_long_chain_is_one_group(chain):
    assert not merged(np.arange(len(chain), dtype=np.int32), chain[:-1], chain[1:]).any()
