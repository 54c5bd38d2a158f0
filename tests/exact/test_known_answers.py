"""Exact beside published values, Stan's draws and dense calculations."""

from functools import cache

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
import real_models  # noqa: E402 (it imports PyMC, which must first be imported quietly)

SCHOOLS = {
    "y": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    "sigma": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
}


@cache
def schools(centred):
    model = real_models.eight_schools(SCHOOLS, centred)
    return model, br.Exact(model, rng=0).fit()


@pytest.mark.parametrize("centred", [False, True])
def test_eight_schools(centred):
    _, fit = schools(centred)
    table = fit.summary(level=1 - 2 * 0.19990085)
    found = [fit.log_evidence, *table.loc[["mu", "tau"], ["mean", "sd"]].to_numpy().ravel()]
    assert_allclose(
        found, [-31.3113473523, 4.39682071, 3.31770446, 3.59770548, 3.21995841], 0, 1e-6
    )
    assert table.loc["theta[0]", "mean"] == pytest.approx(6.21188420, abs=1e-6)
    assert table.loc["tau", "lower"] == pytest.approx(1, abs=1e-4)
    assert fit.on_lattice == ["tau"]
    assert abs(fit.log_evidence + 31.3113473523) < fit.accuracy < 1e-6


def test_the_draws_are_those_of_the_posterior_and_have_the_deterministics():
    model, fit = schools(False)
    draws = fit.variables
    assert_allclose(draws["theta"], draws["mu"][..., None] + draws["tau"][..., None] * draws["eta"])
    assert len(np.unique(draws["tau"])) == 4000
    assert br.agreement(fit, model).verdict == "agree"


RADON = {
    "radon_mn": [-1061.3104296, 1.4923407, -0.6628517, 0.3212039, 0.7267791, 1.2257326, 0.0447299],
    "radon_all": [-17249.331078, 0.9668471, -0.0761229, 0.5481428, 0.9252822, 1.3778174, 0.0249857],
}


@pytest.mark.parametrize("name", RADON)
def test_radon(name, reference):
    fit = br.Exact(real_models.radon_all(real_models.data_of(reference, name))).fit()
    table = fit.summary()
    means = table.loc[["mu", "b", "tau", "sigma", "a[0]"], "mean"]
    assert_allclose([fit.log_evidence, *means, table.loc["tau", "sd"]], RADON[name], 0, 1e-6)


@pytest.mark.parametrize("name", ["kidiq", "mesquite", "nes2000", "sblrc"])
def test_the_summary_is_that_of_stans_draws(name, reference):
    stan = real_models.stan_draws(reference, name)
    fit = br.Exact(real_models.model_of(reference, name)).fit()
    mean, sd, lower, upper = fit.summary(level=0.9).to_numpy().T
    draws = np.dstack([stan["beta"], stan["sigma"]])
    white = (draws - mean) / sd
    for errors in (white, white**2 - 1, (draws < lower) - 0.05, (draws > upper) - 0.05):
        # Stan's draws were thinned until they were nearly independent.
        assert np.abs(stats.ttest_1samp(errors.reshape(-1, len(mean)), 0).statistic).max() < 4


def test_stans_draws_agree(reference):
    fit = br.Exact(real_models.model_of(reference, "kidiq")).fit()
    assert br.agreement(real_models.stan_draws(reference, "kidiq"), fit).verdict == "agree"


def densely(y, covariances, log_priors, crosses, variances):
    """Return the evidence, the nodes' weights, and an effect's mean and sd, from y's covariance."""
    solved = np.linalg.solve(
        covariances, np.stack([np.broadcast_to(y, crosses.shape), crosses], -1)
    )
    logs = log_priors - (np.linalg.slogdet(2 * np.pi * covariances)[1] + solved[..., 0] @ y) / 2
    weights, means = special.softmax(logs), solved[..., 1] @ y
    second = variances - np.sum(crosses * solved[..., 1], axis=-1) + means**2
    mean = weights @ means
    return special.logsumexp(logs), weights, [mean, np.sqrt(weights @ second - mean**2)]


def gauss_rule(*sizes):
    """Return the nodes and the log weights of a product rule for standard normal variables."""
    nodes, weights = zip(*map(special.roots_hermitenorm, sizes), strict=True)
    logs = sum(np.meshgrid(*(np.log(w / w.sum()) for w in weights)))
    return [axis.ravel() for axis in np.meshgrid(*nodes)], logs.ravel()


def test_crossed_factors(rng):
    subject, item = rng.integers(7, size=24), rng.integers(4, size=24)
    y = rng.normal(size=7)[subject] + rng.normal(size=4)[item] + rng.normal(size=24)
    with pm.Model(coords={"item": list("abcd")}) as model:
        sds = pm.LogNormal("sds", 0, 0.3, shape=3)
        subjects = pm.Normal("subjects", 0, sds[0], shape=7)
        items = pm.Deterministic("items", sds[1] * pm.Normal("z", dims="item"), dims="item")
        pm.Normal("y", subjects[subject] + items[item], sds[2], observed=y)
    fit = br.Exact(model).fit()

    z, log_priors = gauss_rule(20, 20, 30)
    squares = np.exp(0.6 * np.array(z))
    same = np.array([np.equal.outer(own, own) for own in (subject, item, np.arange(24))])
    crosses = np.outer(squares[1], item == 1)
    covariances = np.tensordot(squares.T, same, 1)
    evidence, weights, effect = densely(y, covariances, log_priors, crosses, squares[1])
    table = fit.summary()
    assert fit.log_evidence == pytest.approx(evidence, abs=1e-5)
    assert_allclose(table["mean"][:3], np.sqrt(squares) @ weights, atol=1e-5)
    assert_allclose(table.loc["items[b]", ["mean", "sd"]], effect, atol=1e-5)


@pytest.mark.slow
def test_correlated_slopes(rng):
    group, X = np.arange(12) % 3, np.c_[np.ones(12), rng.normal(size=12)]
    y = np.sum(rng.normal(size=(3, 2))[group] * X, axis=1) + rng.normal(size=12)
    with pm.Model() as model:
        sd_dist = pm.LogNormal.dist(0, 0.25, shape=2)
        root, _, _ = pm.LKJCholeskyCov("L", n=2, eta=3, sd_dist=sd_dist)
        effects = pm.Deterministic("effects", pm.Normal("z", shape=(3, 2)) @ root.T)
        noise = pm.LogNormal("sigma", 0, 0.25)
        pm.Normal("y", (effects[group] * X).sum(axis=1), noise, observed=y)
    fit = br.Exact(model).fit()

    (*z, u), log_priors = gauss_rule(10, 10, 14, 24)
    (first, second, sigma), rho = (
        np.exp(0.25 * np.array(z)),
        stats.beta(3, 3, -1, 2).ppf(stats.norm.cdf(u)),
    )
    among = np.moveaxis(
        [[first**2, rho * first * second], [rho * first * second, second**2]], -1, 0
    )
    covariances = X @ among @ X.T * np.equal.outer(group, group)
    covariances += np.multiply.outer(sigma**2, np.eye(12))
    crosses = among[:, 1] @ X.T * (group == 0)
    evidence, weights, effect = densely(y, covariances, log_priors, crosses, second**2)
    table = fit.summary()
    # PyMC 5 divides by the constant of the correlation's density, 15 / 16, and the fit must say so.
    is_off = "arbitrary" in fit.message
    assert fit.log_evidence == pytest.approx(evidence - is_off * 2 * np.log(15 / 16), abs=1e-4)
    means = table.loc[["L_stds[1]", "L_corr[0, 1]", "sigma"], "mean"]
    assert_allclose(means, np.array([second, rho, sigma]) @ weights, atol=1e-4)
    assert_allclose(table.loc["effects[0, 1]", ["mean", "sd"]], effect, atol=1e-4)


def test_chains_that_cannot_be_judged_still_get_the_sizes_of_their_errors(rng):
    _, fit = schools(True)
    stuck = {k: v[:, :5].repeat(200, axis=1) for k, v in fit.variables.items()}
    stuck["tau"] = stuck["tau"] + 10
    found = br.agreement(stuck, fit)
    assert found.verdict == "inconclusive"
    expected = (stuck["tau"].mean() - 3.59770548) / 3.21995841
    assert found.table.loc["tau", "mean_error"] == pytest.approx(expected, abs=1e-6)
    assert "tau, whose mean is" in found.message
    assert "for the exact 3.598" in found.message
    assert br.agreement(stuck | {"mu": stuck["mu"] + 500}, fit).verdict == "disagree"


def counts(X, y):
    with pm.Model() as model:
        pm.Poisson("obs", pm.Gamma("rate", 2, 1) * pm.Data("X", X)[:, 0], observed=pm.Data("y", y))
    return model


X_COUNTS, Y_COUNTS = np.array([[1.0], [0.5], [0.5]]), np.array([1, 0, 0])


def test_the_divergence_of_an_approximation():
    # The posterior is Gamma(3, 3). In the log of the rate, Laplace's Gaussian is N(0, 1 / 3).
    fit = br.Exact(counts).fit(X_COUNTS, Y_COUNTS)
    laplace = br.LaplaceApproximation(counts, draws=40_000, rng=0).fit(X_COUNTS, Y_COUNTS)
    gaussian, exact = stats.norm(0, 3**-0.5), stats.loggamma(3, loc=-np.log(3))
    terms = [
        gaussian.expect(lambda u, k=k: (gaussian.logpdf(u) - exact.logpdf(u)) ** k, lb=-6, ub=6)
        for k in (1, 2)
    ]
    found = br.agreement(laplace, fit)
    assert abs(found.kl_divergence - terms[0]) < 4 * np.sqrt(terms[1] / 40_000)
    assert "nats" in found.message


def test_a_fit_predicts_and_keeps_its_own_data():
    fit = br.Exact(counts, rng=0).fit(X_COUNTS, Y_COUNTS)
    br.Exact(counts).fit(X_COUNTS, Y_COUNTS + 9)
    assert_allclose(fit.summary().loc["rate", ["mean", "sd"]], [1, 3**-0.5], atol=1e-6)
    assert_allclose(
        fit.summary().loc["rate", ["lower", "upper"]], stats.gamma(3, 0, 1 / 3).interval(0.9), 1e-4
    )
    found = br.bayes_error(fit, [[2.0]], [1], loss=br.losses.Log())
    assert abs(found.value + stats.nbinom(3, 3 / 5).logpmf(1)) < 4 * found.se


def test_compare_judges_the_other_methods_by_it():
    X, y = np.ones((8, 1)), np.array([0, 1, 0, 0, 2, 0, 0, 0])
    methods = [br.Exact(counts), br.LaplaceApproximation(counts)]
    found = br.compare(X, y, model=counts, mcmc=methods, rng=0).methods
    assert found["exact"].agreement.verdict == "agree"
    assert found["laplace"].agreement.kl_divergence > 0


@pytest.mark.slow
def test_calibrate_passes_it():
    method = br.Exact(counts, draws=400)
    assert br.calibrate(counts, 100, method, X=X_COUNTS, y=Y_COUNTS).verdict == "agree"


def test_one_of_our_models_matches_its_closed_form_and_is_compared_by_evidence(rng, cli):
    X, y = br.Truth([1.0, -1.0], 1.0).simulate(12, rng)
    model = br.KnownNoiseModel(br.Prior(2.0), 1.0)
    fit, closed = br.Exact(model).fit(X, y), model.fit(X, y)
    assert_allclose(fit.summary().filter(like="w[", axis=0), closed.summary(), atol=1e-6)
    other = br.KnownNoiseModel(br.Prior(0.01), 1.0).fit(X, y)
    table = br.compare_models({"narrow": other, "integrated": fit})
    assert_allclose(table["log_evidence"], [closed.log_evidence, other.log_evidence], atol=1e-6)
    with pytest.raises(br.InputError, match="other data"):
        br.compare_models({"a": fit, "b": model.fit(X, 2 * y)})
    printed = cli("compare", "--degree=1", "--method=exact", "--replicates=0").stdout
    assert "Verdict: agree" in printed
