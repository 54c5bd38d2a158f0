import json

import numpy as np
import pytest
from accuracy import nist_regression
from numpy.testing import assert_allclose
from oracles import precise_ridge
from scipy import optimize
from sklearn import linear_model
from sklearn.metrics.pairwise import rbf_kernel

import bayesridge as br


@pytest.mark.parametrize("shape", [(30, 5), (5, 30)])
@pytest.mark.parametrize("intercept", [False, True])
def test_several_targets_against_scikit_learn(shape, intercept, rng):
    X, y = rng.normal(size=shape) + 2, rng.normal(size=(3, shape[0]))
    weights = rng.uniform(0.5, 2, shape[0])
    theirs = linear_model.Ridge(0.3, fit_intercept=intercept).fit(X, y.T, weights)
    ours = br.Ridge(0.3, intercept=intercept).fit(X, y, weights)
    assert_allclose(ours.mean[:, -shape[1] :], theirs.coef_)
    assert_allclose(ours.predict(X + 1).mean, theirs.predict(X + 1).T)


@pytest.mark.parametrize("shape", [(30, 5), (5, 30), (6, 6)])
def test_penalty_zero_is_the_minimum_norm_solution(shape, rng):
    X = (
        rng.normal(size=(shape[0], 3))
        @ rng.normal(size=(3, shape[1]))
        * rng.uniform(1, 999, shape[1])
    )
    y = rng.normal(size=shape[0])
    assert_allclose(br.Ridge(0.0).fit(X, y).mean, np.linalg.pinv(X, rtol=1e-11) @ y, rtol=1e-8)


def test_a_design_of_zeros_gives_the_mean():
    assert_allclose(
        br.Ridge(0.0, intercept=True).fit(np.zeros((4, 2)), [1, 2, 3, 6]).mean, [3, 0, 0]
    )


# Correct digits of the worst coefficient: of a column-scaled QR, and the limit of float64 input.
NIST = {
    "Norris": (12.2, 14.1),
    "NoInt1": (14.7, 14.7),
    "Longley": (10.8, 14.6),
    "Filip": (7.3, 7.6),
    "Wampler1": (9.4, 15),
    "Wampler2": (12.5, 13.2),
}


@pytest.mark.parametrize("name", NIST)
@pytest.mark.parametrize("as_column", [False, True])
def test_nist_certified_values(name, as_column, reference):
    X, y, certified = nist_regression(reference, name)
    intercept = certified["intercept"] and not as_column
    if certified["intercept"] and as_column:
        X = np.column_stack([np.ones(len(y)), X])
    qr_digits, limit = NIST[name]
    extended = np.finfo(np.longdouble).eps < 1e-18
    digits = limit - 0.5 if extended else qr_digits - 1
    coef = br.Ridge(0.0, intercept=intercept).fit(X, y).mean
    assert_allclose(coef, certified["estimate"], rtol=10**-digits)

    # The Wampler sets have no noise, which only a proper prior on it allows.
    exact_fit = certified["residual_sd"] == 0
    posterior = br.UnknownNoiseModel(0.0, 0.0, 1e-100 * exact_fit, intercept=intercept).fit(X, y)
    close = {"rtol": 10 ** (1 - qr_digits), "atol": 1e-14 * np.abs(y).max() * exact_fit}
    assert_allclose(posterior.scale, certified["sd"], **close)
    assert_allclose(posterior.noise_sd, certified["residual_sd"], **close)


def test_prostate_table(reference):
    table = br.read_table(reference / "prostate" / "prostate.data")
    book = json.loads((reference / "prostate" / "table_3_3.json").read_text())
    features, y, train = table.iloc[:, :8], table["lpsa"].to_numpy(), table["train"] == "T"
    X, train = ((features - features.mean()) / features.std()).to_numpy(), train.to_numpy()
    centre = y[train].mean()
    penalty = optimize.brentq(lambda p: br.ridge_path(X[train], y[train], [p]).dof[0] - 5, 1, 99)
    assert penalty == pytest.approx(24.1764, abs=1e-4)
    for name, fit, shift in (
        ("ls", br.Ridge(0.0, intercept=True).fit(X[train], y[train]), 0.0),
        ("ridge", br.Ridge(penalty).fit(X[train], y[train] - centre), centre),
    ):
        assert_allclose(np.r_[shift, fit.mean][-9:], book[name]["coef"], atol=5e-4)
        error = br.bayes_error(fit, X[~train], y[~train] - shift)
        assert error.value == pytest.approx(book[name]["test_error"], abs=5e-4)
        assert error.row_se == pytest.approx(book[name]["std_error"], abs=5e-4)


def test_an_ill_conditioned_polynomial(rng):
    X, y = br.polynomial_features(rng.uniform(0, 10, 30), 8), rng.normal(size=30)
    assert_allclose(br.Ridge(1e-8).fit(X, y).mean, precise_ridge(X, y, 1e-8)[0], rtol=1e-8)


def test_features(rng):
    X, centres = rng.normal(size=(5, 2)), rng.normal(size=(3, 2))
    assert_allclose(br.rbf_features(X, centres, 0.5), rbf_kernel(X, centres, gamma=2))
    assert br.polynomial_features(np.array([100]), 10)[0, -1] == 1e20
    with pytest.raises(br.InputError, match="centres has shape"):
        br.rbf_features(X, [0.0, 1.0], 1.0)
