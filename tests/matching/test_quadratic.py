import itertools

import numpy as np
import pytest
from scipy import optimize, sparse

import mgn


def cost(flow, distance, places):
    return (flow * distance[np.ix_(places, places)]).sum()


@pytest.mark.parametrize("symmetric", [(), (0,), (1,), (0, 1)])
@pytest.mark.parametrize("maximize", [False, True])
def test_it_finds_what_brute_force_does(symmetric, maximize):
    rng = np.random.default_rng(0)
    for size in (1, 2, 5, 7):
        matrices = list(rng.integers(-5, 20, (2, size, size)))
        for side in symmetric:
            matrices[side] = matrices[side] + matrices[side].T
        costs = [cost(*matrices, places) for places in itertools.permutations(range(size))]
        result = mgn.quadratic_assignment(*matrices, maximize=maximize)
        assert result.fun == cost(*matrices, result.col_ind) == (max if maximize else min)(costs)


def test_it_beats_scipy_at_any_scale():
    rng = np.random.default_rng(0)
    flow, distance = rng.random((2, 30, 30))
    result = mgn.quadratic_assignment(flow, distance)
    assert result.fun < optimize.quadratic_assignment(flow, distance).fun
    scaled = mgn.quadratic_assignment(sparse.csr_array(flow * 2.0**-40), (distance * 2.0**10).tolist())
    assert scaled.col_ind.tolist() == result.col_ind.tolist()


def test_problems_with_nothing_to_choose():
    assert mgn.quadratic_assignment(np.zeros((0, 0)), np.zeros((0, 0))).fun == 0
    assert sorted(mgn.quadratic_assignment(np.ones((4, 4)), np.ones((4, 4))).col_ind) == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("flow", "options", "cause"),
    [
        (np.ones((2, 3)), {}, "square"),
        (np.ones((3, 3)), {}, "one size"),
        ([[0, np.nan], [1, 0]], {}, "NaN"),
        ([["a", "b"], ["c", "d"]], {}, "real numbers"),
        (sparse.eye_array(3000), {}, "at most 2,000"),
        (np.ones((2, 2)), {"effort": 0}, "positive"),
        (np.ones((2, 2)), {"effort": None}, "positive"),
        (np.ones((2, 2)), {"effort": 1e30}, "up to 100,000"),
        (np.ones((2, 2)), {"seed": -1}, "whole number from 0"),
        (np.ones((2, 2)), {"seed": 0.5}, "whole number from 0"),
    ],
)
def test_bad_input_names_its_cause(flow, options, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.quadratic_assignment(flow, np.ones((2, 2)), **options)
