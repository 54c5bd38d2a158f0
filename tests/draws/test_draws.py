"""Draws from arrays and from ArviZ data, and back."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import stats

import bayesridge as br
from bayesridge.draws.containers import import_arviz

SAMPLED = ("chain", "draw")


def container(**groups):
    arviz = import_arviz()
    old = arviz.__version__.startswith("0.")
    return arviz.InferenceData(**groups) if old else xr.DataTree.from_dict(groups)


@pytest.fixture
def posterior(rng):
    return xr.Dataset(
        {
            "beta": (("feature", "draw", "chain"), rng.normal(size=(2, 30, 3))),
            "a": (SAMPLED, rng.normal(5, 1, (3, 30))),
            "sigma": (SAMPLED, rng.uniform(1, 2, (3, 30))),
        },
        {"feature": ["age", "dose"]},
    )


def test_an_array_gives_its_own_moments_and_is_copied(rng):
    coef = rng.normal(size=(2, 40, 3)) @ rng.normal(size=(3, 3)) + 1e6
    pooled, draws = coef.reshape(-1, 3).copy(), br.from_draws(coef, intercept=True)
    coef[:] = 0
    assert draws.names == ("intercept", "x0", "x1")
    assert draws.cov == pytest.approx(np.cov(pooled.T, ddof=0))
    assert draws.gaussian().cov == pytest.approx(draws.cov)
    assert draws.predict([[2.0, -3.0]]).mean == pytest.approx((pooled @ [1, 2, -3]).mean())
    assert np.allclose(draws.interval(0.8), np.quantile(pooled, [0.1, 0.9], axis=0), rtol=1e-12)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda dataset: dataset,
        lambda dataset: container(posterior=dataset),
        lambda dataset: xr.DataTree.from_dict({"posterior": dataset}),
    ],
    ids=["dataset", "this generation", "tree"],
)
def test_arviz_data_is_read_by_dimension_name(posterior, wrap):
    draws = br.from_draws(wrap(posterior), coef="beta", noise_sd="sigma", intercept="a")
    assert draws.names == ("intercept", "age", "dose")
    assert np.array_equal(draws.coef[..., 0], posterior["a"])
    assert np.array_equal(draws.coef[..., 2], posterior["beta"].sel(feature="dose").T)
    assert np.array_equal(draws.noise_sd, posterior["sigma"])
    with pytest.raises(br.InputError, match="order"):
        draws.predict(pd.DataFrame({"dose": [1.0], "age": [2.0]}))


def test_a_forgotten_intercept_is_pointed_out(posterior):
    with pytest.warns(br.BayesRidgeWarning, match="intercept='Intercept'"):
        br.from_draws(posterior.rename(a="Intercept"), coef="beta")


def test_a_scalar_coefficient_and_other_variables_survive_conversion(posterior):
    draws = br.from_draws(posterior.rename(sigma="y"), coef="a")
    assert draws.coef.shape == (3, 30, 1)
    assert np.array_equal(draws.idata["posterior"]["y"], posterior["sigma"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Unknown variable 'w'.*'beta'"),
        ({"coef": "beta", "noise_sd": "sigm"}, "Did you mean 'sigma'"),
        ({"coef": "beta", "intercept": "b"}, "Unknown variable 'b'"),
        ({"coef": "a", "intercept": "beta"}, "beta has shape"),
    ],
)
def test_wrong_variables_are_refused(posterior, options, message):
    with pytest.raises(br.InputError, match=message):
        br.from_draws(container(posterior=posterior), **options)


def test_prior_draws_are_refused(posterior):
    with pytest.raises(br.InputError, match="no posterior group"):
        br.from_draws(container(prior=posterior), coef="beta")


@pytest.mark.parametrize(
    ("coef", "options", "message"),
    [
        (np.ones((5, 2)), {}, r"draws\[None\]"),
        (np.ones((2, 0, 2)), {}, "empty"),
        (np.full((2, 5, 2), np.nan), {}, "NaN"),
        (np.ones((2, 5, 2)), {"noise_sd": 0.0}, "noise_sd must be positive"),
        (np.ones((2, 5, 2)), {"noise_sd": np.ones((5, 2))}, "one value for each draw"),
        (np.ones((2, 5, 2)), {"noise_sd": "sigma"}, "no named variables"),
        (np.ones((2, 5, 2)), {"names": ["a"]}, "1 entries for 2 columns"),
    ],
)
def test_bad_arrays_are_refused(coef, options, message):
    with pytest.raises(br.InputError, match=message):
        br.from_draws(coef, **options)


def test_no_gaussian_is_fitted_to_draws_on_a_line(rng):
    with pytest.raises(br.InputError, match="do not spread"):
        br.from_draws(rng.normal(size=(2, 50, 1)) * [1.0, 2.0]).gaussian()


@pytest.mark.parametrize("model", [br.KnownNoiseModel(br.Prior(), 0.5), br.UnknownNoiseModel(1.0)])
def test_an_exact_posterior_goes_to_arviz_and_back(model, rng):
    X = pd.DataFrame(rng.normal(size=(9, 2)), columns=["age", "dose"])
    draws = model.fit(X, rng.normal(size=9)).to_draws(draws=50, rng=rng)
    summary = import_arviz().summary(draws.idata, var_names=["w"], kind="stats", round_to="none")
    assert list(summary.index) == ["w[age]", "w[dose]"]
    assert summary["mean"].to_numpy() == pytest.approx(draws.mean)
    back = br.from_draws(draws.idata)
    assert back.names == draws.names
    assert np.array_equal(back.coef, draws.coef)
    assert np.array_equal(back.noise_sd, draws.noise_sd)


def test_the_larger_groups_follow_the_row_weights(rng):
    X, y, weights = rng.normal(size=(6, 1)), rng.normal(size=6), np.array([0, 1, 4, 0.2, 1, 9])
    exact = br.UnknownNoiseModel(1.0, 3.0, 1.0, intercept=True).fit(X, y, weights)
    draws = exact.to_draws(rng=rng)
    idata = draws.to_arviz(log_likelihood=True, posterior_predictive=True, rng=rng)
    mean = draws.coef[..., :1] + draws.coef[..., 1:] * X[1:, 0]
    sd = draws.noise_sd[..., None] / np.sqrt(weights[1:])
    assert np.array_equal(idata["observed_data"]["y"], y[1:])
    assert np.allclose(idata["log_likelihood"]["y"], stats.norm.logpdf(y[1:], mean, sd))
    standard = (idata["posterior_predictive"]["y"].to_numpy() - mean) / sd
    assert stats.kstest(standard.ravel(), "norm").pvalue > 1e-4


def test_replicates_become_a_dimension_but_have_no_log_likelihood(rng):
    exact = br.UnknownNoiseModel(1.0).fit(rng.normal(size=(9, 2)), rng.normal(size=(3, 9)))
    draws = exact.to_draws(draws=5, rng=rng)
    assert np.array_equal(draws.idata["posterior"]["w"].sel(replicate=2), draws.coef[2])
    with pytest.raises(br.InputError, match="single data set"):
        draws.to_arviz(log_likelihood=True)
