import runpy
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
from oracles import assert_within_errors
from scipy import integrate, stats
from sklearn import gaussian_process as reference_gp
from sklearn.kernel_ridge import KernelRidge

import bayesridge as br
from bayesridge.kernels import RBF, Matern

KERNEL = Matern(1.5, length_scale=0.8, sd=1.7)


@pytest.fixture
def data(rng):
    X = rng.normal(size=(15, 2))
    return X, 3 + np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, 15), rng.normal(size=(7, 2))


@pytest.mark.parametrize("v", [0.01, 0.5, 1, 1.5, 2, 2.5, 3, 7.3, 50, 50.5, 400])
def test_matern_against_high_precision(v):
    distances = [1e-155, 1e-9, 1e-3, 0.3, 1, 2.5, 6]
    with mpmath.workdps(40):
        order = mpmath.mpf(v)
        zs = [mpmath.sqrt(2 * order) * r for r in distances]
        exact = [2 * (z / 2) ** order * mpmath.besselk(order, z) / mpmath.gamma(order) for z in zs]
    found = Matern(v)([[0]], np.c_[[0, *distances, 1e100]])[0]
    np.testing.assert_allclose(found, [1, *map(float, exact), 0], rtol=0, atol=1e-13)


def test_a_very_smooth_matern_is_the_rbf(data):
    X, _, Z = data
    np.testing.assert_allclose(Matern(1e12, 0.7, 2)(X, Z), RBF(0.7, 2)(X, Z), rtol=0, atol=1e-10)


@pytest.mark.parametrize("v", [0.5, 1.2, 2.5, np.inf])
def test_against_scikit_learn(data, v):
    X, y, Z = data
    kernel = RBF(0.8, 1.7) if np.isinf(v) else Matern(v, 0.8, 1.7)
    theirs = reference_gp.GaussianProcessRegressor(
        1.7**2 * reference_gp.kernels.Matern(0.8, nu=v), alpha=0.09, optimizer=None
    ).fit(X, y)
    posterior = br.GaussianProcess(kernel, 0.3).fit(X, y)
    mean, sd = theirs.predict(Z, return_std=True)
    np.testing.assert_allclose(posterior.predict(Z).mean, mean, rtol=1e-10)
    np.testing.assert_allclose(posterior.predict(Z).variance, sd**2 + 0.09, rtol=1e-10)
    assert posterior.log_evidence == pytest.approx(theirs.log_marginal_likelihood(), rel=1e-10)


def test_the_mean_is_kernel_ridge(data):
    X, y, Z = data
    expected = KernelRidge(alpha=0.09, kernel="rbf", gamma=0.5).fit(X, y).predict(Z)
    np.testing.assert_allclose(br.GaussianProcess(RBF(), 0.3).fit(X, y).predict(Z).mean, expected)


def test_the_intercept_is_integrated_out(data):
    X, y, Z = data
    levels = np.linspace(-10, 16, 201)
    given = br.GaussianProcess(KERNEL, 0.3).fit(X, y - levels[:, None])
    density, predictive = np.exp(given.log_evidence), given.predict(Z)
    weights, means = density / density.sum(), predictive.mean + levels[:, None]
    variance = weights @ (predictive.score_variance + (means - weights @ means) ** 2)
    posterior = br.GaussianProcess(KERNEL, 0.3, intercept=True).fit(X, y)
    assert posterior.log_evidence == pytest.approx(np.log(integrate.trapezoid(density, levels)))
    np.testing.assert_allclose(posterior.predict(Z).mean, weights @ means, rtol=1e-10)
    np.testing.assert_allclose(posterior.predict(Z).score_variance, variance, rtol=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
def test_loo_against_refits(data, intercept):
    X, y, _ = data
    model = br.GaussianProcess(KERNEL, 0.3, intercept=intercept)
    fits = [model.fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y))]
    expected = [fit.predict(X[[i]]).log_prob(y[[i]])[0] for i, fit in enumerate(fits)]
    np.testing.assert_allclose(model.fit(X, y).loo(), expected, rtol=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("axes", [((3,), (3,), ()), ((), (2, 3), (3,)), ((2, 1), (3,), (2, 3))])
def test_replicates_match_single_fits(rng, intercept, axes):
    X, y, Z = (rng.normal(size=a + b) for a, b in zip(axes, [(6, 2), (6,), (4, 2)], strict=True))
    model, batch = br.GaussianProcess(KERNEL, 0.3, intercept=intercept), np.broadcast_shapes(*axes)

    def results(X, y, Z):
        fit = model.fit(X, y)
        return fit.predict(Z).mean, fit.predict(Z).sd, fit.log_evidence, fit.loo()

    together = results(X, y, Z)
    X, y, Z = (np.broadcast_to(a, batch + a.shape[-k:]) for a, k in [(X, 2), (y, 1), (Z, 2)])
    for i in np.ndindex(batch):
        for many, one in zip(together, results(X[i], y[i], Z[i]), strict=True):
            np.testing.assert_allclose(many[i], one, rtol=1e-10)


def test_many_new_rows_are_predicted_in_order(rng, data):
    fit, Z = br.GaussianProcess(KERNEL, 0.3).fit(*data[:2]), rng.normal(size=(150_000, 2))
    np.testing.assert_allclose(fit.predict(Z).sd[::999], fit.predict(Z[::999]).sd)


def test_the_evaluators_accept_it(rng):
    truth = br.Truth([0.5], 0.3, nonlinear=lambda X: np.sin(3 * X[..., 0]))
    posterior = br.GaussianProcess(KERNEL, 0.3).fit(*truth.simulate(30, rng))
    X, y = truth.simulate(20_000, rng)
    predictive = posterior.predict(X)
    log_ratio = stats.norm.logpdf(y, truth.mean(X), 0.3) - predictive.log_prob(y)
    assert_within_errors(log_ratio, br.kl_risk(posterior, truth, X).value)
    drawn = rng.normal(predictive.mean, np.sqrt(predictive.score_variance))
    assert_within_errors((y - drawn) ** 2 - br.gibbs_error(posterior, X, y).per_row, 0)
    assert br.bayes_error(posterior, X, y).value == pytest.approx(
        np.mean((y - predictive.mean) ** 2)
    )


def test_little_noise_is_accurate_or_refused():
    X = np.linspace(0, 1, 12)[:, None]
    y = np.sin(3 * X[:, 0])
    with mpmath.workdps(50):
        points = [*map(mpmath.mpf, X[:, 0]), mpmath.mpf(0.5)]
        K = mpmath.matrix([[mpmath.exp(-((a - b) ** 2) / 2) for a in points] for b in points])
        weights = mpmath.lu_solve(K[:12, :12] + 1e-10 * mpmath.eye(12), K[:12, 12])
        mean, variance = (
            mpmath.fdot(weights, y),
            1 + mpmath.mpf(1e-10) - mpmath.fdot(weights, K[:12, 12]),
        )
    found = br.GaussianProcess(RBF(), 1e-5).fit(X, y).predict([[0.5]])
    np.testing.assert_allclose(
        [found.mean[0], found.variance[0]], np.array([mean, variance], float), 1e-4
    )
    for noise_sd in (1e-7, 1e-12):
        with pytest.raises(br.InputError, match="larger noise_sd"):
            br.GaussianProcess(RBF(), noise_sd).fit(X, y)


def test_the_fit_keeps_its_own_rows_and_column_names(data):
    X, y, Z = data
    model = br.GaussianProcess(KERNEL, 0.3)
    fit, named = model.fit(X, y), model.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    before = fit.predict(Z).mean
    X[:] = 0
    np.testing.assert_array_equal(fit.predict(Z).mean, before)
    with pytest.raises(br.InputError, match="in that order"):
        named.predict(pd.DataFrame(Z, columns=["b", "a"]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Matern(0), "smoothness must be positive"),
        (lambda: Matern(1, sd=-1), "sd must be positive"),
        (lambda: RBF(0), "length_scale must be positive"),
        (lambda: RBF()([[1]], [[1, 2]]), "Z has 2"),
        (lambda: br.GaussianProcess(RBF, 1), "kernel must be"),
        (lambda: br.GaussianProcess(RBF(), 0), "noise_sd must be positive"),
        (lambda: br.GaussianProcess(RBF(), 1, intercept=True).fit([[0]], [1]).loo(), "two rows"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(br.InputError, match=message):
        call()


@pytest.mark.parametrize(("smoothness", "true_smoothness"), [(1.5, 1.0), (1.5, 1.5), (1.5, 3.0)])
def test_the_rate_is_that_of_the_squared_error(smoothness, true_smoothness):
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples/gaussian_process_rate.py"))
    model, errors = br.GaussianProcess(Matern(smoothness), 0.1), []
    for n in (64, 512):
        # The fit is linear in y, so unit targets give the exact mean over the noise.
        X = (np.arange(n)[:, None] + 0.5) / n
        smoother = model.fit(X, np.eye(n)).predict(X).mean
        f = example["cosine_series"](X, true_smoothness)
        errors.append(np.mean((f @ smoother - f) ** 2) + 0.1**2 * np.sum(smoother**2) / n)
    measured = np.log(errors[0] / errors[1]) / np.log(8)
    # Finite n blurs the exponent, but far less than the factor 2 between a norm and its square.
    assert measured == pytest.approx(br.gaussian_process_rate(smoothness, true_smoothness), rel=0.2)


def test_the_rate_in_more_dimensions():
    assert br.gaussian_process_rate(2, 2, n_features=3) == pytest.approx(4 / 7)
    with pytest.warns(br.BayesRidgeWarning, match="not assured"):
        br.gaussian_process_rate(2, 1, n_features=2)


def test_too_many_rows_are_refused_before_the_kernel_is_computed(monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(RBF, "__call__", exhausted)
    for n, message in ((50_000, "18.6 GiB. The limit is 32,768 rows"), (30_000, "memory ran out")):
        with pytest.raises(br.InputError, match=message):
            br.GaussianProcess(RBF(), 1.0).fit(np.zeros((n, 1)), np.zeros(n))


@pytest.mark.parametrize("intercept", [False, True])
def test_the_rows_of_a_sample_share_one_function(data, intercept):
    X, y, new = data
    kernels = reference_gp.kernels
    kernel = 1.7**2 * kernels.Matern(0.8, nu=1.5) + (1e6 if intercept else 1e-12)
    theirs = reference_gp.GaussianProcessRegressor(kernel, alpha=0.09, optimizer=None).fit(X, y)
    mean, cov = theirs.predict(new, return_cov=True)
    fit = br.GaussianProcess(KERNEL, 0.3, intercept=intercept).fit(X, y)
    errors = fit.predict(new).sample(40_000, rng=0) - mean
    products = errors[:, :, None] * errors[:, None, :]
    gaps = products.mean(axis=0) - cov - 0.09 * np.eye(7)
    assert np.all(np.abs(gaps) < 4 * products.std(axis=0) / 200)
