"""The default model of a comparison has the intervals of least squares."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

import bayesridge as br


def test_one_effect_among_null_columns_is_not_shrunk(rng):
    X = rng.normal(size=(200, 20))
    y = 0.3 * X[:, 0] + rng.normal(size=200)
    result = br.compare(X, y, rng=0)
    found = result.methods["exact"].posterior.summary(0.9)[["lower", "upper"]]
    assert_allclose(found, sm.OLS(y, sm.add_constant(X)).fit().conf_int(0.1), atol=1e-10)
    assert result.agreement, result.agreement


def test_a_repeated_column_does_not_shrink_the_others(rng):
    X = rng.normal(size=(200, 20))
    y = 0.3 * X[:, 0] + rng.normal(size=200)
    with pytest.warns(br.BayesRidgeWarning, match="cannot determine x1, x20"):
        result = br.compare(np.column_stack([X, X[:, 1]]), y, rng=0)
    right, exact = sm.OLS(y, sm.add_constant(X)).fit(), result.methods["exact"].posterior
    assert_allclose([exact.mean[1], exact.sd[1]], [right.params[1], right.bse[1]], rtol=1e-3)
    assert result.agreement, result.agreement


def test_too_few_rows_are_shrunk_and_that_is_said(rng):
    X = rng.normal(size=(20, 30))
    with pytest.warns(br.BayesRidgeWarning, match="slopes are shrunk"):
        result = br.compare(X, X[:, 0] + rng.normal(size=20), rng=0)
    assert len(result.y_test) == 5


@pytest.mark.parametrize("seed", range(3))
def test_no_category_is_held_out_whole(seed, rng):
    codes = np.r_[np.arange(30), np.arange(15), np.zeros(15, int)]
    X = np.eye(30)[codes][:, 1:]
    result = br.compare(X, rng.normal(size=60), rng=seed)
    assert len(result.y_test) >= 8
    assert np.all(result.X_test.sum(axis=0) < X.sum(axis=0))


def test_the_command_finds_the_floor_of_radon(cli, reference):
    radon = pd.read_json(reference / "real-models" / "radon_mn.json")
    radon.to_csv("radon.csv", index=False)
    formula = "log_radon ~ floor_measure + C(county_idx)"
    found = json.loads(cli("compare", "radon.csv", "--formula", formula, "--json").stdout)
    right = sm.OLS.from_formula(formula, radon).fit()
    exact = found["methods"]["exact"]
    assert exact["coef"]["floor_measure"]["mean"] == pytest.approx(right.params["floor_measure"])
    assert exact["gibbs_error"]["value"] < 2 * right.scale


def test_rows_of_weight_zero_are_not_scored(rng):
    X, y = br.Truth([1.0, -1.0], 1.0).simulate(40, rng)
    weights = np.r_[np.zeros(20), np.ones(20)]
    y[:20] = 1e6
    model = br.KnownNoiseModel(br.Prior(1.0), 1.0)
    draws = model.fit(X, y, weights).to_draws(rng=0)
    found = br.compare(X, y, model=model, mcmc=draws, weights=weights, rng=0)
    assert sorted(found.y_test) == sorted(y[20:])
