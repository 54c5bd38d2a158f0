"""Posteriors that defeat NUTS or a test by gradients, each with a way to draw from it exactly.

Each function returns a PyMC model, and ``draw(rng, shape)``, which gives its variables by name.
"""

import numpy as np
import pymc as pm
from real_models import eight_schools
from scipy import stats
from scipy.special import gammaln, softmax

# Rubin (1981), "Estimation in parallel randomized experiments".
SCHOOLS = {
    "y": np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    "sigma": np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
}


def centred_schools(mu_sd=5.0):
    """The draws are right only if ``mu_sd`` is that of the model's prior, which is 5."""
    y, noise = SCHOOLS["y"], SCHOOLS["sigma"] ** 2

    def given(tau):
        variance = noise + tau[..., None] ** 2
        precision = (1 / variance).sum(axis=-1) + mu_sd**-2.0
        return variance, precision, (y / variance).sum(axis=-1) / precision

    logs = np.linspace(-14, 7, 40_001)
    variance, precision, mean = given(np.exp(logs))
    deviance = (np.log(variance) + y**2 / variance).sum(axis=-1)
    deviance += np.log(precision) - precision * mean**2
    cdf = np.cumsum(softmax(logs - np.log1p(np.exp(2 * logs) / 25) - deviance / 2))

    def draw(rng, shape):
        tau = np.exp(np.interp(rng.random(shape), cdf, logs))
        _, precision, mean = given(tau)
        mu = rng.normal(mean, precision**-0.5)
        own = 1 / noise + tau[..., None] ** -2.0
        theta = rng.normal((y / noise + (mu / tau**2)[..., None]) / own, own**-0.5)
        return {"mu": mu, "tau": tau, "theta": theta}

    return eight_schools(SCHOOLS, centred=True), draw


def change_point(discrete=False, power=1.0):
    """The draws of the change are right at ``power`` 1, and are the prior's at 0."""
    years = np.arange(100)
    counts = np.random.default_rng(0).poisson(np.where(years < 40, 3, 1))
    with pm.Model() as model:
        switch = pm.DiscreteUniform("switch", 1, 99) if discrete else pm.Uniform("switch", 0, 99)
        rate = pm.math.switch(years < switch, pm.Exponential("early", 1), pm.Exponential("late", 1))
        pm.Poisson("y", rate, observed=counts)
    shapes = 1 + np.stack([counts.cumsum()[:-1], counts.sum() - counts.cumsum()[:-1]])
    rates = 1 + np.stack([years[1:], 100 - years[1:]])
    chances = softmax(power * (gammaln(shapes) - shapes * np.log(rates)).sum(axis=0))

    def draw(rng, shape):
        index = rng.choice(99, shape, p=chances)
        early, late = rng.gamma(shapes[:, index], 1 / rates[:, index])
        switch = index + 1 if discrete else index + rng.random(shape)
        return {"switch": switch, "early": early, "late": late}

    return model, draw


def hard_edge():
    y = np.random.default_rng(0).normal(0.1, 1, 20)
    with pm.Model() as model:
        b = pm.Normal("b", 0, 1, initval=1.0)
        pm.Potential("positive", pm.math.switch(b > 0, 0, -np.inf))
        pm.Normal("y", b, 1, observed=y)
    mean, sd = y.sum() / 21, 21**-0.5
    exact = stats.truncnorm(-mean / sd, np.inf, mean, sd)
    return model, lambda rng, shape: {"b": exact.rvs(shape, rng)}


def uniform_top():
    y = np.random.default_rng(0).uniform(0, 10, 15)
    with pm.Model() as model:
        pm.Uniform("y", 0, pm.Pareto("top", 2, 1, initval=20.0), observed=y)
    return model, lambda rng, shape: {"top": stats.pareto(17, scale=y.max()).rvs(shape, rng)}


def angle():
    with pm.Model() as model:
        pm.VonMises("angle", 3.0, 2.0)
    return model, lambda rng, shape: {"angle": rng.vonmises(3.0, 2.0, shape)}


def u_shaped():
    with pm.Model() as model:
        pm.Beta("p", 0.1, 0.1)
    return model, lambda rng, shape: {"p": rng.beta(0.1, 0.1, shape)}


def two_modes(upper=0.8):
    """The draws are right if the ``upper`` mode has 0.8 of them."""
    with pm.Model() as model:
        pm.NormalMixture("x", w=[0.2, 0.8], mu=[-6.0, 6.0], sigma=1.0)

    def draw(rng, shape):
        return {"x": rng.normal(np.where(rng.random(shape) < upper, 6.0, -6.0))}

    return model, draw


def latent_classes(rows=12):
    """Each row is from one of three classes, whose means are an unknown ``mu`` plus -2, 0 or 2."""
    offsets, shares = np.array([-2.0, 0.0, 2.0]), np.array([0.3, 0.4, 0.3])
    rng = np.random.default_rng(0)
    y = rng.normal(rng.choice(offsets, rows, p=shares))
    with pm.Model() as model:
        z = pm.Categorical("z", shares, shape=rows)
        pm.Normal("y", pm.Normal("mu") + pm.math.constant(offsets)[z], 1, observed=y)

    def joint(mu):
        return shares * stats.norm.pdf(y[:, None] - offsets - mu[..., None, None])

    grid = np.linspace(-5, 5, 20_001)
    cdf = np.cumsum(softmax(np.log(joint(grid).sum(axis=-1)).sum(axis=-1) - grid**2 / 2))

    def draw(rng, shape):
        mu = np.interp(rng.random(shape), cdf, grid)
        chances = joint(mu).cumsum(axis=-1)
        z = np.sum(chances < rng.random((*shape, rows, 1)) * chances[..., -1:], axis=-1)
        return {"mu": mu, "z": z}

    return model, draw
