"""Two-parameter models that are not linear, whose posterior a grid gives with SciPy alone."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
pytestmark = pytest.mark.filterwarnings("ignore:WAIC is unreliable")
TRUE = {"a": 1.5, "b": 0.4}


def saturating_counts(X, y):
    with pm.Model() as model:
        x, a, b = pm.Data("X", X)[:, 0], pm.Normal("a", 1, 0.5), pm.Normal("b", 0, 0.5)
        mean = pm.math.exp(a) * pm.math.sigmoid(3 * b * x)
        pm.NegativeBinomial("obs", mu=mean, alpha=4, observed=pm.Data("y", y))
    return model


def growing_noise(X, y):
    with pm.Model() as model:
        x, a, b = pm.Data("X", X)[:, 0], pm.Normal("a", 1, 0.5), pm.Normal("b", 0, 0.5)
        pm.Normal("obs", 2 * pm.math.tanh(a * x), pm.math.exp(b * x) / 2, observed=pm.Data("y", y))
    return model


def law(build, a, b, x):
    if build is growing_noise:
        return stats.norm(2 * np.tanh(a * x), np.exp(b * x) / 2)
    return stats.nbinom(4, 4 / (4 + np.exp(a) / (1 + np.exp(-3 * b * x))))


def log_density(frozen, y):
    return frozen.logpdf(y) if hasattr(frozen.dist, "pdf") else frozen.logpmf(y)


@cache
def case_of(build):
    rng = np.random.default_rng(0)
    X, X_new = rng.uniform(-1.5, 1.5, (30, 1)), rng.uniform(-1.5, 1.5, (12, 1))
    y, y_new = (law(build, *TRUE.values(), x[:, 0]).rvs(random_state=rng) for x in (X, X_new))
    a, b = (v.ravel() for v in np.meshgrid(np.linspace(-1, 3.5, 90), np.linspace(-2, 2, 80)))
    log_priors = {"a": stats.norm(1, 0.5).logpdf(a), "b": stats.norm(0, 0.5).logpdf(b)}
    pointwise = log_density(law(build, a, b, X), y[:, None])
    weights = np.exp(pointwise.sum(axis=0) + sum(log_priors.values()))
    return SimpleNamespace(
        build=build,
        fit=br.NUTS(build, rng=0).fit(X, y),
        rows=(X, y),
        new_rows=(X_new, y_new),
        grid={"a": a, "b": b},
        weights=weights / weights.sum(),
        log_priors=log_priors,
        pointwise=pointwise,
        at_new=law(build, a, b, X_new),
    )


@pytest.fixture(params=[saturating_counts, growing_noise])
def case(request):
    return case_of(request.param)


def assert_within_its_error(estimate, expected):
    assert 0 < estimate.se < 0.05 * abs(expected)
    assert abs(estimate.value - expected) < 4 * estimate.se


def test_gibbs_and_bayes_errors(case):
    X, y = case.new_rows
    means, logs, weights = case.at_new.mean(), log_density(case.at_new, y[:, None]), case.weights
    expected = {
        (br.gibbs_error, br.losses.Squared): np.square(means - y[:, None]) @ weights,
        (br.bayes_error, br.losses.Squared): np.square(means @ weights - y),
        (br.gibbs_error, br.losses.Absolute): np.abs(means - y[:, None]) @ weights,
        (br.gibbs_error, br.losses.Log): -logs @ weights,
        (br.bayes_error, br.losses.Log): -np.log(np.exp(logs) @ weights),
    }
    for (evaluator, loss), per_row in expected.items():
        assert_within_its_error(evaluator(case.fit, X, y, loss=loss()), per_row.mean())


def test_waic(case):
    logs, weights = case.pointwise, case.weights
    penalty = np.square(logs) @ weights - np.square(logs @ weights)
    expected = penalty - np.log(np.exp(logs) @ weights)
    assert_within_its_error(br.waic(case.fit, *case.rows), expected.mean())


def test_kl_risk(case):
    X, is_real = case.new_rows[0], case.build is growing_noise
    values, step = (np.arange(-8, 8, 0.05), 0.05) if is_real else (np.arange(120), 1)
    true, expected = law(case.build, *TRUE.values(), X[:, 0]), 0
    for y in values:
        log_true = log_density(true, y)
        predicted = np.exp(log_density(case.at_new, y)) @ case.weights
        expected += step * np.exp(log_true) * (log_true - np.log(predicted))
    truth = br.Truth.from_model(case.build, n_features=1, parameters=TRUE)
    assert_within_its_error(br.kl_risk(case.fit, truth, X), expected.mean())
    assert_allclose(truth.mean(X), true.mean())
    assert_allclose(truth.sd(X), true.std(), rtol=1e-4)


def test_intervals_hold_their_share(case):
    predictive = case.fit.predict(case.new_rows[0])
    error = np.sqrt(0.05 * 0.95 / br.diagnose(case.fit).ess_bulk.min())
    gap = 1e-9 if case.build is growing_noise else 1
    for end, level in zip(predictive.interval(0.9), (0.05, 0.95), strict=True):
        assert np.all(case.at_new.cdf(end[:, None]) @ case.weights > level - 4 * error)
        assert np.all(case.at_new.cdf(end[:, None] - gap) @ case.weights < level + 4 * error)
    for end, level in zip(predictive.interval(0.9, noise=False), (0.05, 0.95), strict=True):
        below = (case.at_new.mean() < end[:, None]) @ case.weights
        # The grid's own cells hold up to a hundredth each.
        assert_allclose(below, level, atol=4 * error + case.weights.max())


@pytest.mark.parametrize("names", [["a"], ["b"], ["a", "b"]])
def test_sensitivity_to_each_prior_is_the_derivative_on_the_grid(case, names):
    X = case.new_rows[0][:3]
    quantities = np.vstack([*case.grid.values(), case.at_new.mean()[:3]])

    def means_at(power):
        weights = case.weights * np.exp((power - 1) * sum(case.log_priors[k] for k in names))
        return quantities @ weights / weights.sum()

    sds = np.sqrt(np.square(quantities) @ case.weights - means_at(1) ** 2)
    expected = (means_at(1.001) - means_at(0.999)) / 0.002 / sds
    found = br.prior_sensitivity(case.fit, names, X=X)
    assert list(found.summary().index) == ["a", "b", *(f"prediction[{i}]" for i in range(3))]
    assert np.all(np.abs(found.shift - expected) < 4 * found.se)
    assert_allclose(br.prior_sensitivity(case.fit, X=X).by_prior[names].sum(axis=1), found.shift)


def test_the_stated_errors_are_the_spread_over_sets_of_draws(case, rng):
    X, y = case.new_rows
    truth = br.Truth.from_model(case.build, n_features=1, parameters=TRUE)
    found = []
    for _ in range(40):
        # Each draw comes twice, as from a chain that sticks.
        picks = rng.choice(len(case.weights), (2, 250), p=case.weights).repeat(2, axis=1)
        draws = case.fit._replace(
            variables={name: values[picks] for name, values in case.grid.items()}, sample_stats={}
        )
        estimates = [br.kl_risk(draws, truth, X), br.waic(draws, *case.rows)]
        estimates += [br.gibbs_error(draws, X, y), br.bayes_error(draws, X, y)]
        found.append([[one.value, one.se] for one in estimates])
    values, errors = np.moveaxis(found, -1, 0)
    ratio = values.std(axis=0, ddof=1) / errors.mean(axis=0)
    assert_allclose(np.log(ratio), 0, atol=4 / np.sqrt(2 * 39))
