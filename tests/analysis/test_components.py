import numpy as np
from scipy.sparse import coo_array, csgraph

from triage.analysis.components import merged


def test_joined_groups_share_a_code_and_codes_stay_dense():
    codes = np.array([0, 1, 1, 2, 3, 4], np.int32)
    assert merged(codes, np.array([5, 2]), np.array([3, 0])).tolist() == [0, 0, 0, 1, 2, 1]


def test_without_pairs_the_groups_stay():
    assert merged(np.array([0, 1, 0], np.int32), np.array([], int), np.array([], int)).tolist() == [0, 1, 0]


def test_groups_are_joined_and_numbered_as_scipy_does_it():
    rng, size = np.random.default_rng(0), 300
    for pairs in range(0, 400, 10):
        first, second = rng.integers(size, size=(2, pairs))
        graph = coo_array((np.ones(pairs), (first, second)), shape=(size, size))
        expected = csgraph.connected_components(graph, directed=False)[1]
        assert merged(np.arange(size, dtype=np.int32), first, second).tolist() == expected.tolist()
