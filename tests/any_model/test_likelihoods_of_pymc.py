"""Each kind of likelihood that PyMC has, as a posterior's and as a truth's, beside SciPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
exp, pt = pm.math.exp, pm.math.pt


class Mixed:
    """SciPy's distributions with shares. A number stands for a point of its own."""

    def __init__(self, *parts):
        self.parts = parts

    def log_prob(self, y):
        points = [(share, own) for share, own in self.parts if isinstance(own, float)]
        laws = [(share, own) for share, own in self.parts if not isinstance(own, float)]
        if hasattr(laws[0][1].dist, "pmf"):
            total = sum(share * own.pmf(y) for share, own in laws)
            return np.log(total + sum(share * (y == own) for share, own in points))
        total = sum(share * own.pdf(y) for share, own in laws)
        for share, own in points:
            total = np.where(y == own, share, total)
        return np.log(total)

    def mean(self):
        return sum(s * (own if isinstance(own, float) else own.mean()) for s, own in self.parts)


def above_zero(m):
    return stats.truncnorm(-m, np.inf, loc=m)


def ordered(m):
    chances = np.diff(special.expit(np.array([-np.inf, -1, 1, np.inf])[:, None] - m), axis=0)
    return Mixed(*((share, stats.binom(k, 1.0)) for k, share in enumerate(chances)))


LIKELIHOODS = {
    "gamma": (
        lambda m, y: pm.Gamma("obs", alpha=3, beta=3 / exp(m), observed=y),
        lambda m: stats.gamma(3, scale=np.exp(m) / 3),
    ),
    "beta": (
        lambda m, y: pm.Beta("obs", alpha=2 + exp(m), beta=3, observed=y),
        lambda m: stats.beta(2 + np.exp(m), 3),
    ),
    "weibull": (
        lambda m, y: pm.Weibull("obs", 2, exp(m), observed=y),
        lambda m: stats.weibull_min(2, scale=np.exp(m)),
    ),
    "skew normal": (
        lambda m, y: pm.SkewNormal("obs", mu=m, sigma=1, alpha=3, observed=y),
        lambda m: stats.skewnorm(3, m),
    ),
    "binomial": (
        lambda m, y: pm.Binomial("obs", n=10, logit_p=m, observed=y),
        lambda m: stats.binom(10, special.expit(m)),
    ),
    "probit": (
        lambda m, y: pm.Bernoulli("obs", p=pm.math.invprobit(m), observed=y),
        lambda m: stats.bernoulli(special.ndtr(m)),
    ),
    "ordered": (
        lambda m, y: pm.OrderedLogistic("obs", m, np.array([-1, 1.0]), False, observed=y),
        ordered,
    ),
    "zero-inflated": (
        lambda m, y: pm.ZeroInflatedPoisson("obs", psi=0.7, mu=exp(m + 3), observed=y),
        lambda m: Mixed((0.3, 0.0), (0.7, stats.poisson(np.exp(m + 3)))),
    ),
    "hurdle": (
        lambda m, y: pm.HurdleGamma("obs", psi=0.7, alpha=3, beta=exp(-m), observed=y),
        lambda m: Mixed((0.3, 0.0), (0.7, stats.gamma(3, scale=np.exp(m)))),
    ),
    "truncated": (
        lambda m, y: pm.TruncatedNormal("obs", m, 1, lower=0, observed=y),
        above_zero,
    ),
    "censored": (
        lambda m, y: pm.Censored("obs", pm.Normal.dist(m), lower=0, upper=None, observed=y),
        lambda m: Mixed((special.ndtr(-m), 0.0), (special.ndtr(m), above_zero(m))),
    ),
    "mixture": (
        lambda m, y: pm.NormalMixture("obs", [0.3, 0.7], pt.stack([m, -m], -1), 1, observed=y),
        lambda m: Mixed((0.3, stats.norm(m)), (0.7, stats.norm(-m))),
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", LIKELIHOODS)
def test_densities_means_and_kl_risk(name, rng):
    observe, in_scipy = LIKELIHOODS[name]

    def build(X, y):
        with pm.Model() as model:
            observe(pm.math.tanh(pm.Normal("a") * pm.Data("X", X)[:, 0]), pm.Data("y", y))
        return model

    def law(a, X):
        found = in_scipy(np.tanh(a * X[:, 0]))
        return found if isinstance(found, Mixed) else Mixed((1, found))

    truth = br.Truth.from_model(build, n_features=1, parameters={"a": 1.0})
    X, y = truth.simulate(6, rng)
    values = rng.normal(0.3, 0.1, size=20)
    draws = br.from_draws({"a": np.tile(values, (2, 10))}, model=build, X=X, y=y)

    def predicted(X, y):
        return special.logsumexp([law(a, X).log_prob(y) for a in values], axis=0) - np.log(20)

    means = np.mean([law(a, X).mean() for a in values], axis=0)
    assert_allclose(draws.predict(X).log_prob(y), predicted(X, y), rtol=1e-7)
    assert_allclose(draws.predict(X).mean, means, rtol=1e-4)
    assert_allclose(truth.mean(X), law(1.0, X).mean(), rtol=1e-4)

    many = np.tile(X, (1000, 1))
    targets = truth._observe(many, rng)
    assert abs(stats.ttest_1samp(targets - law(1.0, many).mean(), 0).statistic) < 4
    ratios = law(1.0, many).log_prob(targets) - predicted(many, targets)
    assert abs(br.kl_risk(draws, truth, X).value - ratios.mean()) < 4 * stats.sem(ratios)


def test_a_likelihood_without_a_mean_has_only_a_log_loss(rng):
    def build(X, y):
        with pm.Model() as model:
            pm.Cauchy("obs", pm.Normal("a") * pm.Data("X", X)[:, 0], 1, observed=pm.Data("y", y))
        return model

    X, y = rng.normal(size=(9, 1)), rng.normal(size=9)
    a = rng.normal(0, 0.1, (2, 100))
    draws = br.from_draws({"a": a}, model=build, X=X, y=y)
    found = br.gibbs_error(draws, X, y, loss=br.losses.Log())
    assert_allclose(found.value, -stats.cauchy(X * a.ravel()).logpdf(y[:, None]).mean())
    with pytest.raises(br.InputError, match="no mean"):
        br.bayes_error(draws, X, y)


def shifted(observe):
    def build(X, y):
        with pm.Model() as model:
            observe(pm.Normal("a") + pm.Data("X", X)[:, 0], pm.Data("y", y))
        return model

    return build


@pytest.mark.slow
@pytest.mark.parametrize(("gap", "narrow"), [(6.0, 0.3), (2.0, 0.3), (0.0, 0.003)])
def test_the_kl_risk_under_a_truth_whose_quantiles_jump(gap, narrow, rng):
    def observe(m, y):
        pm.NormalMixture("obs", [0.6, 0.4], pt.stack([m, m + gap], -1), [0.3, narrow], observed=y)

    def density(y, a):
        return 0.6 * stats.norm.pdf(y, a, 0.3) + 0.4 * stats.norm.pdf(y, a + gap, narrow)

    truth = br.Truth.from_model(shifted(observe), n_features=1, parameters={"a": 0.0})
    a, (X, y) = rng.normal(0.5 * narrow, 0.5 * narrow, (2, 200)), truth.simulate(9, rng)
    draws = br.from_draws({"a": a}, model=shifted(observe), X=X, y=y)
    grid = np.arange(-2.5, gap + 2.5, narrow / 4)
    p, q = density(grid, 0.0), density(grid[:, None], a.ravel()).mean(axis=1)
    found = br.kl_risk(draws, truth, [[0.0]])
    assert abs(found.value - np.trapezoid(p * np.log(p / q), grid)) < 0.2 * found.se


@pytest.mark.slow
def test_a_mean_follows_a_heavy_tail_or_does_not_exist(rng):
    def log_logistic(m, y):
        def law(m, size):
            return exp(pm.Logistic.dist(m, 0.8, size=size))

        pm.CustomDist("obs", m, dist=law, observed=y)

    def mean_under(observe):
        return br.from_draws({"a": a}, model=shifted(observe), X=X, y=y).predict(X).mean

    a, X, y = rng.normal(0, 0.1, (2, 20)), rng.normal(size=(5, 1)), rng.uniform(1, 2, 5)
    expected = stats.fisk.mean(1 / 0.8, scale=np.exp(X + a.ravel())).mean(axis=1)
    assert_allclose(mean_under(log_logistic), expected, rtol=1e-4)
    with pytest.raises(br.InputError, match="no mean"):
        mean_under(lambda m, y: pm.HalfCauchy("obs", exp(m), observed=y))


@pytest.mark.slow
def test_three_classes_have_an_error_rate_and_a_certificate(rng):
    build = shifted(
        lambda m, y: pm.Categorical("obs", logit_p=pt.stack([m, 0.3 + 0 * m, -m], -1), observed=y)
    )
    X, y = br.Truth.from_model(build, n_features=1, parameters={"a": 0.0}).simulate(300, rng)
    a = rng.normal(0, 0.5, (1, 201))
    draws, m = br.from_draws({"a": a}, model=build, X=X, y=y), X + a
    votes = np.select([m > 0.3, m < -0.3], [0, 2], 1)
    counts = np.stack([np.sum(votes == k, axis=1) for k in range(3)], axis=1)
    wins = np.sum(counts >= counts[np.arange(300), y.astype(int), None], axis=1) == 1

    loss = br.losses.ZeroOne()
    assert_allclose(br.gibbs_error(draws, X, y, loss=loss).per_row, np.mean(y != votes.T, axis=0))
    assert_allclose(br.bayes_error(draws, X, y, loss=loss).per_row, ~wins)
    found = br.certify(draws, X, y, loss=loss, rng=0)
    assert found.train_loss == pytest.approx(br.gibbs_error(found.predictor, X, y, loss=loss).value)
    assert found.baseline_error == pytest.approx(1 - np.bincount(y.astype(int)).max() / 300)
