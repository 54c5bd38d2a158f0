import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import differentiate, optimize, special, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc
from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT

pm = import_pymc()
LOGS = {
    Bernoulli(): lambda y, score: stats.bernoulli.logpmf(y, special.expit(score)),
    Poisson(): lambda y, score: stats.poisson.logpmf(y, np.exp(score)),
    StudentT(4, 0.5): lambda y, score: stats.t.logpdf(y, 4, score, 0.5),
}
COV = np.array([[2.0, 0.5], [0.5, 1.0]])
PRIOR = br.Prior.from_cov(COV, [0.3, -0.2])
every_likelihood = pytest.mark.parametrize("likelihood", LOGS, ids=repr)


def laplace(*arguments, **options):
    return br.LaplaceApproximation(br.GLM(*arguments, **options))


def data(likelihood, n=40, replicates=None):
    return br.Truth([1.0, -0.5], likelihood=likelihood).simulate(n, 0, replicates)


@every_likelihood
def test_laplace_is_the_mode_and_curvature_of_the_density(likelihood):
    X, y = data(likelihood)
    model = br.GLM(PRIOR, likelihood, intercept=True)

    def log_density(theta):
        w = np.moveaxis(theta, 0, -1)
        prior = stats.multivariate_normal.logpdf(w[..., 1:], [0.3, -0.2], COV)
        logs = LOGS[likelihood](y, w[..., :1] + w[..., 1:] @ X.T).sum(-1)
        return logs + np.reshape(prior, logs.shape)

    mode = optimize.minimize(lambda w: -log_density(w), np.zeros(3)).x
    fit, target = br.LaplaceApproximation(model).fit(X, y), model.target(X, y)
    assert_allclose(fit.mean, mode, atol=1e-5)
    curvature = differentiate.hessian(log_density, fit.mean, initial_step=0.05).ddf
    assert_allclose(np.linalg.inv(fit.cov), -curvature, rtol=1e-5, atol=1e-5)
    points = np.array([[0.1, 0.2, 0.3], [0.5, -1, 0]])
    assert_allclose(np.diff(target.log_prob(points)), np.diff(log_density(points.T)))
    assert_allclose(target.grad(points), differentiate.jacobian(log_density, points.T).df.T, 1e-6)
    built = br.to_pymc(model, X, y).compile_logp(mode="FAST_COMPILE")
    assert_allclose([built({"w": w}) for w in points], log_density(points.T))


@every_likelihood
def test_replicates_are_fitted_as_each_alone(likelihood):
    X, y = data(likelihood, 30, 5)
    model = laplace(PRIOR, likelihood)
    for design in (X, X[0]):
        fits = model.fit(design, y)
        alone = model.fit(np.broadcast_to(design, X.shape)[3], y[3])
        assert_allclose(fits.mean[3], alone.mean)
        assert_allclose(fits.cov[3], alone.cov)
        assert_allclose(
            br.bayes_error(fits, X, y).value[3], br.bayes_error(alone, X[3], y[3]).value
        )


@pytest.mark.parametrize("likelihood", [Bernoulli(), Poisson()], ids=repr)
def test_units_change_nothing(likelihood):
    (X, y), units = data(likelihood), np.array([1e8, 1e-8])
    plain = laplace(br.Prior(2.0), likelihood, intercept=True).fit(X, y)
    moved = laplace(br.Prior(2 / units), likelihood, intercept=True).fit((X + 1e4) * units, y)
    assert_allclose(moved.mean[1:] * units, plain.mean[1:], rtol=1e-6)
    assert_allclose(moved.sd[1:] * units, plain.sd[1:], rtol=1e-6)


def test_separated_classes_under_a_wide_prior():
    fit = laplace(br.Prior(1e6), Bernoulli()).fit([[-1], [1]], [-1, 1])
    assert_allclose(fit.mean, optimize.brentq(lambda w: 2e12 * special.expit(-w) - w, 1, 99))


def test_the_higher_mode_is_taken_and_a_rival_is_pointed_out():
    model, ones, grid = (
        laplace(br.Prior(1.0), StudentT(3, 0.1)),
        np.ones((3, 1)),
        np.arange(0, 13, 1e-4),
    )

    def mode(y):
        return grid[np.argmax(3 * stats.t.logpdf(y, 3, grid, 0.1) + stats.norm.logpdf(grid))]

    for y in (5.0, 12.0):
        assert_allclose(model.fit(ones, [y] * 3).mean, mode(y), atol=1e-4)
    with pytest.warns(br.BayesRidgeWarning, match="more than one mode"):
        assert_allclose(model.fit(ones, [10.0] * 3).mean, mode(10.0), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_outliers_of_high_leverage_do_not_capture_the_search(seed):
    rng = np.random.default_rng(seed)
    x = np.r_[rng.normal(size=30), 10, 10.5]
    y = np.r_[2 * x[:30] + 0.5 * rng.normal(size=30), 0, 0]
    level, slope = np.ogrid[-1:1:0.01, -1:3:0.01]
    residuals = y - level[..., None] - slope[..., None] * x
    logs = stats.t.logpdf(residuals, 4, scale=0.5).sum(axis=-1) + stats.norm.logpdf(slope, 0, 10)
    fit = laplace(br.Prior(10.0), StudentT(4, 0.5), intercept=True).fit(x[:, None], y)
    assert fit.mean[1] == pytest.approx(slope.flat[logs.max(axis=0).argmax()], abs=0.01)


@pytest.mark.parametrize("y", [[-8] * 6 + [0] * 3 + [8] * 6, [-5] * 5 + [5] * 5])
@pytest.mark.parametrize("intercept", [False, True])
def test_clusters_are_pointed_out(y, intercept):
    model = laplace(br.Prior(10.0), StudentT(1, 0.3), intercept=intercept)
    with pytest.warns(br.BayesRidgeWarning, match="more than one mode"):
        fit = model.fit(np.full((len(y), 1), 1 - intercept), y)
    assert abs(fit.mean[0]) == pytest.approx(max(y), abs=0.05)


@pytest.mark.parametrize("learner", [br.LogisticRegression(0.16), br.LDA(), br.QDA()])
def test_a_classifier_is_scored_by_its_probabilities(learner):
    truth = br.Truth([1.0, -2.0], likelihood=Bernoulli())
    X, y = truth.simulate(200, rng=0)
    fit = learner.fit(X, y)
    chance, true = fit.probabilities(X)[:, 1], special.expit(X @ [1.0, -2.0])
    assert_allclose(br.bayes_error(fit, X, y).value, np.mean((y - chance) ** 2))
    log_loss = br.bayes_error(fit, X, y, loss=br.losses.Log())
    assert_allclose(log_loss.value, -stats.bernoulli.logpmf(y, chance).mean())
    kl = special.rel_entr(true, chance) + special.rel_entr(1 - true, 1 - chance)
    assert_allclose(br.kl_risk(fit, truth, X).value, kl.mean())


def test_a_variable_that_may_be_an_intercept_is_pointed_out(rng):
    draws = {"w": rng.normal(size=(2, 50, 3)), "alpha": rng.normal(size=(2, 50))}
    with pytest.warns(br.BayesRidgeWarning, match="intercept='alpha'"):
        br.from_draws(draws, likelihood=Bernoulli())


def test_an_improper_posterior_and_weights_are_refused():
    X, y = data(Bernoulli())
    for likelihood in (Bernoulli(), Poisson()):
        model = br.GLM(PRIOR, likelihood, intercept=True)
        for learner in (model, br.NUTS(model)):
            with pytest.raises(br.ImproperPosteriorError, match="Every target is the same"):
                learner.fit(X, 0 * y)
    with pytest.raises(br.InputError, match="takes none"):
        br.LaplaceApproximation(model).fit(X, y, np.ones(40))


def test_laplace_loads_no_pymc():
    script = """
import sys, bayesridge as br
model = br.GLM(br.Prior(), br.likelihoods.Poisson())
br.LaplaceApproximation(model).fit([[1], [2]], [[1, 3], [0, 2]]).predict([[1]]).interval()
assert not {"pymc", "pytensor"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def grid_posterior(X, y, log_prior):
    axis = np.linspace(-4, 5, 181)
    w = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    return w, special.softmax(LOGS[Bernoulli()](y, w @ X.T).sum(1) + log_prior(w).sum(1))


def assert_scores_like_the_grid(draws, X, y, w, share):
    for loss, expected in {
        br.losses.Log(): -np.log(share @ np.exp(LOGS[Bernoulli()](y, w @ X.T))).mean(),
        br.losses.Squared(): np.square(share @ special.expit(w @ X.T) - y).mean(),
    }.items():
        found = br.bayes_error(draws, X, y, loss=loss)
        assert abs(found.value - expected) < 4 * found.se
    found = br.gibbs_error(draws, X, y)
    assert abs(found.value - share @ np.square(special.expit(w @ X.T) - y).mean(1)) < 4 * found.se


def test_nuts_matches_a_grid(rng):
    X, y = data(Bernoulli())
    model = br.GLM(br.Prior(2.5), Bernoulli())
    draws = br.NUTS(model, rng=0).fit(X, 2 * y - 1)
    w, share = grid_posterior(X, y, stats.norm(0, 2.5).logpdf)
    exact = rng.choice(w, (4, 4000), p=share) + rng.uniform(-0.025, 0.025, (4, 4000, 2))
    assert br.agreement(draws, br.from_draws(exact))
    assert br.agreement(draws, model.target(X, y))
    assert_scores_like_the_grid(draws, X, y, w, share)
    data_ = draws.to_arviz(log_likelihood=True, posterior_predictive=True, rng=0)
    assert_allclose(data_["log_likelihood"]["y"], LOGS[Bernoulli()](y, draws.coef @ X.T))
    assert set(np.unique(data_["posterior_predictive"]["y"])) == {0, 1}


def test_cmdstans_draws_score_like_ours(reference):
    table = pd.read_csv(reference / "cmdstan/logistic.csv")
    X, y = np.c_[np.ones(len(table)), table["x"]], table["y"].to_numpy()
    files = sorted((reference / "cmdstan").glob("logistic_output_*.csv"))

    def build(X, y):
        with pm.Model() as model:
            pm.Bernoulli("y", logit_p=X @ pm.Cauchy("beta", 0, 2.5, shape=2), observed=y)
        return model

    w, share = grid_posterior(X, y, stats.cauchy(0, 2.5).logpdf)
    assert_allclose(share @ w, [1.33481, -0.52161], atol=1e-5)
    stan = br.from_draws(files, coef="beta", likelihood=Bernoulli())
    for draws in (stan, br.NUTS(build, rng=0).fit(X, y)):
        assert_scores_like_the_grid(draws, X, y, w, share)


OBSERVED = {
    "logit_p": (Bernoulli(), lambda s, y: pm.Bernoulli("y", logit_p=s, observed=y)),
    "named p": (
        Bernoulli(),
        lambda s, y: pm.Bernoulli("y", pm.Deterministic("p", pm.math.sigmoid(s)), observed=y > 0),
    ),
    "poisson": (Poisson(), lambda s, y: pm.Poisson("y", pm.math.exp(s), observed=y)),
    "student": (StudentT(4), lambda s, y: pm.StudentT("y", nu=4, mu=s, sigma=0.5, observed=y)),
}


def own_model(observe, X, y):
    def build(X, y):
        with pm.Model() as model:
            observe(X @ pm.Normal("beta", shape=2), y)
        return model

    beta = np.random.default_rng(0).normal(0, 20, (1, 5, 2))
    return br.Sampler(build, lambda model, seed: {"beta": beta}).fit(X, y), beta


@pytest.mark.parametrize("name", OBSERVED)
def test_a_users_model_is_read_with_its_likelihood(name):
    likelihood, observe = OBSERVED[name]
    X, y = data(likelihood if name != "student" else StudentT(4, 0.5))
    draws, beta = own_model(observe, X, 2 * y - 1 if likelihood == Bernoulli() else y)
    assert draws.likelihood == likelihood
    assert draws.noise_sd == (0.5 if name == "student" else None)
    assert_allclose(draws.coef, beta)


def test_a_users_model_of_another_form_is_not_taken_for_a_linear_one():
    X, y = data(Bernoulli())
    for message, observe in [
        ("in pm.Data", lambda s, y: pm.Bernoulli("y", pm.math.invprobit(s / 30), observed=y)),
        ("in pm.Data", lambda s, y: pm.StudentT("y", pm.Gamma("nu", 2, 0.1), mu=s, observed=y)),
        ("something other", lambda s, y: pm.Bernoulli("y", logit_p=s, observed=1 - y)),
    ]:
        with pytest.raises(br.InputError, match=message):
            own_model(observe, X, y)


def test_a_certificate_holds_and_knows_its_rows_in_either_coding(rng):
    X = rng.integers(3, size=(400, 2)) - 1.0
    y, loss = 1 * (X @ [2, -1] + rng.logistic(size=400) > 0), br.losses.ZeroOne()
    fit = laplace(PRIOR, Bernoulli()).fit(X, y)
    with pytest.warns(br.BayesRidgeWarning, match="repeat another row"):
        found = br.certify(fit, X, y, prior=PRIOR, loss=loss)
    sd = np.sqrt(np.sum(X @ fit.cov * X, axis=1))
    wrong = np.where(sd > 0, stats.norm.cdf((1 - 2 * y) * (X @ fit.mean) / (sd + 1e-300)), 1)
    assert_allclose(found.train_loss, wrong.mean())
    for labels in (y, 2 * y - 1):
        with pytest.raises(br.InputError, match="voids the bound"):
            br.certify_held_out(fit, X, labels, loss=loss)
