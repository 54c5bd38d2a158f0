import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors
from scipy import stats

import bayesridge as br


def test_designs(rng):
    design = br.designs.Gaussian(sd=2.0, mean=1.0, correlation=0.5)
    truth = br.Truth(np.ones(3), 1.0, design=design, test_design=lambda rng, n: np.ones((n, 3)))
    X = truth.inputs(20_000, rng) - 1
    assert_within_errors(X[:, :, None] * X[:, None, :], [[4, 2, 1], [2, 4, 2], [1, 2, 4]])
    assert_allclose(truth.inputs(2, rng, replicates=4, test=True), np.ones((4, 2, 3)), strict=True)


def test_coefficient_laws_and_noise_shapes(rng):
    sparse = br.Truth(br.SparseCoefficients(2, sd=3.0), 1.0, n_features=5).draw(rng, 4000).coef
    assert np.all(np.count_nonzero(sparse, axis=1) == 2)
    assert_within_errors(sparse**2, 9 * 2 / 5)
    heavy = br.Truth(
        br.HeavyTailedCoefficients(3, sd=2.0),
        2.0,
        n_features=1,
        likelihood=br.likelihoods.StudentT(3),
    )
    drawn = heavy.draw(rng, 4000)
    X, y = drawn.simulate(1, rng)
    for values in (drawn.coef, y - drawn.mean(X)):
        assert stats.kstest(values.ravel(), stats.t(3, scale=2 / 3**0.5).cdf).pvalue > 1e-3


@pytest.mark.parametrize("degree", [1, 2, 3, 5])
def test_the_polynomial_problem_is_the_same_curve_at_every_degree(degree):
    x = np.linspace(-2, 2, 5)
    assert_allclose(br.polynomial_problem(degree).mean(br.polynomial_features(x, degree)), x**3 - x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: br.Truth(br.Prior(), 1.0), "n_features"),
        (lambda: br.Truth(br.Prior(), 1.0, n_features=2).simulate(5), "truth.draw"),
        (lambda: br.Truth([1, 2], 1.0, design=np.eye(3)), "coef has 2, design has 3"),
        (lambda: br.Truth([1, 2], 1.0, design=np.eye(2)).simulate(3), "has 2 rows"),
        (lambda: br.Truth([1], 0.0), "noise_sd must be positive"),
        (lambda: br.Truth([1], 1.0, likelihood=br.likelihoods.StudentT(2)), "above 2"),
        (lambda: br.Truth(br.SparseCoefficients(3), 1.0, n_features=2), "only 2"),
        (lambda: br.Truth([1], lambda X: -np.ones(len(X))).simulate(3), "noise_sd"),
    ],
)
def test_bad_truths(call, message):
    with pytest.raises(br.InputError, match=message):
        call()


def test_a_function_of_x_sees_one_data_set_at_a_time():
    truth = br.Truth(np.zeros(4), lambda X: 1 + X[:, 1] ** 2, nonlinear=lambda X: X[:, 0] ** 2)
    X = truth.inputs(4, rng=0, replicates=4)
    np.testing.assert_array_equal(truth.mean(X), X[..., 0] ** 2)
    np.testing.assert_array_equal(truth.sd(X), 1 + X[..., 1] ** 2)
