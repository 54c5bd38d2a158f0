"""GLM.fit gives the posterior itself, and says first if the model does not fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesridge as br
from bayesridge.draws import mixing
from bayesridge.evaluate.left_out import left_out
from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT


def assert_mean(series, expected):
    assert abs(series.mean() - expected) < 4 * mixing.mean_error(series)


def test_separated_classes(rng):
    x, w = rng.normal(0, 100, 100), np.linspace(-1, 15, 30001)
    share = special.softmax(special.log_expit(np.outer(w, abs(x))).sum(1) - w**2 / 12.5)
    fit = br.GLM(br.Prior(2.5), Bernoulli()).fit(x[:, None], x > 0)
    assert_mean(fit.coef[..., 0], share @ w)
    assert_mean(fit.coef[..., 0] ** 2, share @ w**2)
    assert fit.predict([[100.0]]).mean > 0.999


def test_a_group_of_zero_counts(rng):
    group = 1.0 * (np.arange(100) < 10)
    y = rng.poisson(3, 100) * (1 - group)
    a, b = np.meshgrid(np.linspace(0.5, 1.7, 200), np.linspace(-60, 5, 1500))
    share = special.softmax(y.sum() * a - 90 * np.exp(a) - 10 * np.exp(a + b) - b**2 / 200)
    fit = br.GLM(br.Prior(10.0), Poisson(), intercept=True).fit(group[:, None], y)
    assert_mean(np.exp(fit.coef.sum(axis=-1)), np.sum(share * np.exp(a + b)))
    assert_mean(fit.coef[..., 1], np.sum(share * b))


@pytest.mark.parametrize("total", [1, 30, 10**6], ids=["chains", "weights", "gaussian"])
def test_a_rate_with_an_offset_has_its_gamma_posterior(total):
    days = np.array([1.0, 3.0])
    y = np.array([total // 4, total - total // 4])
    model = br.GLM(br.Prior(), Poisson(), intercept=True, offset=True)
    fit, exact = model.fit(np.log(days)[:, None], y), stats.gamma(total, scale=1 / days.sum())
    assert fit.names == ("intercept",)
    uniform = exact.cdf(np.exp(fit.coef[..., 0]))
    for probability in (0.05, 0.5, 0.95):
        assert_mean(1.0 * (uniform < probability), probability)
    predictive = fit.predict([[np.log(2.0)]])
    assert_allclose(predictive.mean, 2 * np.exp(fit.coef).mean())
    counts = stats.nbinom(total, days.sum() / (days.sum() + 2))
    error = 4 * (0.05 * 0.95 / 1200) ** 0.5
    for end, chance in zip(predictive.interval(0.9), (0.05, 0.95), strict=True):
        assert counts.cdf(end - 1) - error < chance < counts.cdf(end) + error


def test_every_route_takes_the_offset(rng, tmp_path):
    x, offset = rng.normal(size=(2, 30))
    X, y = np.c_[x, offset], rng.poisson(np.exp(x + offset))
    model = br.GLM(br.Prior(2.0), Poisson(), offset=True)
    points = np.array([[0.5], [1.2]])
    logs = stats.poisson.logpmf(y, np.exp(points * x + offset)).sum(1) - points[:, 0] ** 2 / 8
    assert_allclose(np.diff(model.target(X, y).log_prob(points)), np.diff(logs))
    built = br.to_pymc(model, X, y).compile_logp(mode="FAST_COMPILE")
    assert_allclose(np.diff([built({"w": w}) for w in points]), np.diff(logs))
    for fit in (model.fit(X, y), br.LaplaceApproximation(model).fit(X, y)):
        br.save(fit, tmp_path / "fit.nc")
        predictive = br.load(tmp_path / "fit.nc").predict(X)
        assert_allclose(predictive.score_mean, fit.mean * x + offset)
        totals = predictive.sample(2000, rng=0).sum(axis=1)
        assert abs(totals.mean() - predictive.mean.sum()) < 4 * totals.std() / 2000**0.5
    narrow = br.GLM(br.Prior(1e-9), Poisson(), offset=True)
    totals = br.prior_predictive(narrow, X, 2000, rng=0).sum(axis=1)
    assert abs(totals.mean() - np.exp(offset).sum()) < 4 * totals.std() / 2000**0.5
    with pytest.raises(br.InputError, match="have no offset"):
        br.run_study({"t": br.Truth([1, 1], likelihood=Poisson())}, {"m": model}, [9], ["waic"])


@pytest.mark.slow
def test_distant_modes_get_their_weights():
    y, w = np.array([-8.0] * 6 + [0] * 3 + [8] * 6), np.linspace(-12, 12, 24001)
    logs = stats.t.logpdf(y[:, None], 1, w, 0.3).sum(0) + stats.norm.logpdf(w, 1, 4)
    fit = br.GLM(br.Prior(4.0, 1.0), StudentT(1, 0.3)).fit(np.ones((15, 1)), y)
    assert_mean(1.0 * (fit.coef[..., 0] > 4), special.softmax(logs)[w > 4].sum())


def test_replicates_and_seeds():
    X, y = br.Truth([1.0], likelihood=Bernoulli()).simulate(30, 0, 3)
    model, w = br.GLM(br.Prior(), Bernoulli()), np.linspace(-5, 5, 2001)
    fits = model.fit(X, y)
    for index in range(3):
        margins = np.outer(w, X[index, :, 0] * (2 * y[index] - 1))
        share = special.softmax(special.log_expit(margins).sum(1) - w**2 / 2)
        assert_mean(fits.coef[index, ..., 0], share @ w)
    assert np.array_equal(model.fit(X, y).coef, fits.coef)
    assert not np.array_equal(br.GLM(br.Prior(), Bernoulli(), rng=1).fit(X, y).coef, fits.coef)


def test_overdispersed_counts_are_said_first(rng, tmp_path):
    X = rng.normal(size=(400, 1))
    y = rng.poisson(np.exp(2 + 0.3 * X[:, 0]) * rng.gamma(0.5, 2, 400))
    model = br.GLM(br.Prior(2.5), Poisson(), intercept=True)
    with pytest.warns(br.BayesRidgeWarning, match="does not fit"):
        fit = model.fit(X, y)
    lower, upper = fit.predict(X).interval(0.9)
    held = np.mean((lower <= y) & (y <= upper))
    assert repr(fit).startswith(
        f"The model does not fit: its 90% predictive intervals hold {held:.0%}"
    )
    with pytest.warns(br.BayesRidgeWarning, match="times as much as a Poisson's"):
        model.fit(X[:12], y[:12])


@pytest.mark.slow
@pytest.mark.parametrize("level", [-3, 0, 6])
def test_poisson_counts_are_not_said_to_misfit(level, rng):
    X = rng.normal(size=(300, 3))
    y = rng.poisson(np.exp(level + X[:, 0]))
    assert not br.GLM(br.Prior(2.5), Poisson(), intercept=True).fit(X, y).misfit


@pytest.mark.filterwarnings("ignore:The model does not fit")
@pytest.mark.parametrize("y", [[0, 1, 2, 1, 0, 3], [900, 1000, 1400, 700, 1100, 1000]])
def test_left_out_counts_are_negative_binomial(y):
    y, model = np.array(y), br.GLM(br.Prior(), Poisson(), intercept=True, offset=True)
    found = left_out(model.fit(np.zeros((6, 1)), y))
    exact = stats.nbinom.logpmf(y, y.sum() - y, 5 / 6)
    # Far rows are scored by a Gaussian that is fitted to the draws, to a share of their loss.
    assert_allclose(found.log_density, exact, rtol=0.03, atol=0.05)
    assert_allclose(found.predicted, np.exp(special.digamma(y.sum() - y)) / 5, rtol=0.05)
