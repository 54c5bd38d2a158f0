"""The certificate of any model, which is about an ensemble of independent draws."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

import bayesridge as br
from bayesridge.bounds.ensemble import Density
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.built_model import BuiltModel
from bayesridge.inference.vector import Vector

pm = import_pymc()
ZERO_ONE = br.losses.ZeroOne()


def classifier(prior=lambda X, y: pm.HalfNormal("a", 3), centre=lambda X: 0):
    def build(X, y):
        with pm.Model() as model:
            slope = prior(X, y).ravel()[0]
            x = pm.Data("X", X)[:, 0] - centre(X)
            pm.Bernoulli("obs", logit_p=4 * pm.math.tanh(slope * x), observed=pm.Data("y", y))
        return model

    return build


@pytest.fixture
def rows(rng):
    X = rng.normal(size=(200, 1))
    return X, rng.binomial(1, special.expit(4 * np.tanh(X[:, 0])))


def fitted(build, rows, rng):
    layout = BuiltModel(build, *rows).graph.layout
    variables = {k: np.sort(rng.lognormal(0, 0.2, (2, 200, *v.shape))) for k, v in layout.items()}
    return br.from_draws(variables, model=build, X=rows[0], y=rows[1])


def test_the_bound_follows_from_the_ensemble_that_is_handed_over(rows, rng):
    (X, y), n = rows, 200
    found = br.certify(fitted(classifier(), rows, rng), X, y, loss=ZERO_ONE, rng=1)
    a = found.predictor.variables["a"].ravel()
    assert found.train_loss == pytest.approx(np.mean((X * a > 0) != y[:, None]))
    assert br.gibbs_error(found.predictor, X, y, loss=ZERO_ONE).value == found.train_loss

    # The density of the ensemble is known only from its draws, to within 1 / their number.
    ratios = stats.lognorm(np.log(a).std(), scale=stats.gmean(a)).logpdf(a)
    ratios -= stats.halfnorm(scale=3).logpdf(a)
    assert found.kl == pytest.approx(ratios.mean(), abs=0.01)
    k, q = np.arange(n + 1), found.train_loss
    budget = (found.kl + np.log(stats.binom.pmf(k, n, k / n).sum() / 0.05)) / n
    bound = optimize.brentq(lambda p: stats.entropy([q, 1 - q], [p, 1 - p]) - budget, q, 0.99)
    assert found.bound == pytest.approx(bound)


def test_one_seed_gives_one_ensemble(rows, rng):
    fit = fitted(classifier(), rows, rng)
    first, again = (br.certify(fit, *rows, loss=ZERO_ONE).predictor for _ in range(2))
    assert_array_equal(first.variables["a"], again.variables["a"])


PROPER = {
    "interval": lambda X, y: pm.Uniform("a", -1, 3),
    "hierarchy": lambda X, y: pm.Gamma("a", 4, pm.Gamma("rate", 9, 3)),
    "simplex": lambda X, y: pm.Dirichlet("a", np.array([2.0, 3, 4])),
    "zero sum": lambda X, y: pm.ZeroSumNormal("a", 0.7, shape=3),
    "truncated": lambda X, y: pm.TruncatedNormal("a", 0, 1, lower=1),
}


@pytest.mark.parametrize("name", PROPER)
def test_the_prior_of_the_unconstrained_vector_integrates_to_1(name, rows):
    vector = Vector(BuiltModel(classifier(PROPER[name]), *rows))
    axis = np.arange(-20, 20, 0.1)
    grid = np.stack(np.meshgrid(*[axis] * len(vector.whole)), -1).reshape(-1, len(vector.whole))
    assert np.exp(vector.log_prior(grid)).sum() * 0.1 ** len(vector.whole) == pytest.approx(1, 1e-6)


def test_the_density_of_an_ensemble_is_that_of_its_draws(rng):
    real = rng.normal(size=(5000, 3)) @ rng.normal(size=(3, 3))
    vectors = np.column_stack([rng.choice(2, 5000, p=[0.8, 0.2]), real])
    drawn, log_density = Density.of(vectors, np.arange(4) == 0).shrunk(0.5).draw(50, rng)
    normal = stats.multivariate_normal(real.mean(axis=0), np.cov(real.T, ddof=0) / 4)
    coin = stats.bernoulli(vectors[:, 0].mean())
    assert_allclose(log_density, normal.logpdf(drawn[:, 1:]) + coin.logpmf(drawn[:, 0]), 1e-6)


def with_potential(X, y):
    a = pm.HalfNormal("a")
    pm.Potential("more", -a)
    return a


def ordered(X, y):
    return pm.Normal("a", np.array([0.0, 1]), transform=pm.distributions.transforms.ordered)


VOID = {
    "scale from y": (classifier(lambda X, y: pm.HalfNormal("a", y.std())), "prior of a"),
    "scale from X": (classifier(lambda X, y: pm.HalfNormal("a", 1 / X.std())), "prior of a"),
    "in a container": (
        classifier(lambda X, y: pm.HalfNormal("a", pm.Data("sd", np.abs(X).max()))),
        "prior of a",
    ),
    "centre": (classifier(centre=np.median), "such as a centre"),
    "flat": (classifier(lambda X, y: pm.HalfFlat("a")), "improper"),
    "potential": (classifier(with_potential), "that of more"),
    "sign from y": (
        classifier(lambda X, y: np.sign(X[:, 0] @ (y - 0.5)) * pm.HalfNormal("a")),
        "constant",
    ),
    "CAR": (
        classifier(lambda X, y: pm.CAR("a", np.zeros(2), 1 - np.eye(2), alpha=0.5, tau=1)),
        "that of a is improper, or may lack",
    ),
    "by hand": (
        classifier(
            lambda X, y: pm.CustomDist(
                "a", logp=lambda v: -(v**2) / 2, random=lambda rng, size: rng.normal(size=size)
            )
        ),
        "that of a is improper, or may lack",
    ),
    "ordered": (classifier(ordered), "ordered"),
}


@pytest.mark.parametrize("name", VOID)
def test_a_prior_that_voids_the_bound_is_refused(name, rows, rng):
    build, message = VOID[name]
    fit = fitted(build, rows, rng)
    with pytest.raises(br.InputError, match=message):
        br.certify(fit, *rows, loss=ZERO_ONE)


def test_the_training_variance_bound_has_the_gaussians_kl_and_holds(rng):
    def build(X, y):
        with pm.Model() as model:
            mean = pm.math.tanh(pm.Normal("a", 0, 2) * pm.Data("X", X)[:, 0])
            pm.Normal("obs", mean, 0.5, observed=pm.Data("y", y))
        return model

    def on_a_grid(model, seed):
        a, x, y = np.linspace(-6, 6, 3000), model["X"].get_value(), model["y"].get_value()
        logs = stats.norm(np.tanh(x * a), 0.5).logpdf(y[:, None]).sum(axis=0) - a**2 / 8
        return {"a": np.random.default_rng(seed).choice(a, (2, 300), p=special.softmax(logs))}

    truth, loss = (
        br.Truth.from_model(build, n_features=1, parameters={"a": 0.5}),
        br.losses.ClippedSquared(1.0),
    )
    X, y = truth.simulate(50, rng, replicates=10)
    fit = br.Sampler(build, on_a_grid, rng=0).fit(X, y)
    found = br.training_variance_bound(fit, X, y, loss=loss)
    a = fit.variables["a"].reshape(10, -1)
    kls = (a.var(axis=1) + a.mean(axis=1) ** 2) / 8 - np.log(a.std(axis=1) / 2) - 0.5
    # Each of the 2,000 draws of log Q - log P has a variance of about 1/2.
    assert abs(found.kl - kls.mean()) < 4 * np.sqrt(0.5 / 2000)
    assert found.bound > br.gibbs_error(fit, *truth.simulate(500, rng), loss=loss).value.mean()
