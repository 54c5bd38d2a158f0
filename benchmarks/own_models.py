"""PyMC models that are not linear, as a user would write them. The tests share them."""

import numpy as np

from bayesridge.inference.backend import import_pymc

GROUPS = 8


def varying_intercepts(scale=1.0, groups=GROUPS):
    """Return a builder. X holds a group's code and a covariate, and tau is half-normal(scale)."""

    def build(X, y):
        pm = import_pymc()
        with pm.Model() as model:
            X = pm.Data("X", X)
            tau = pm.HalfNormal("tau", scale)
            effects = tau * pm.Normal("z", shape=groups)
            mean = effects[X[:, 0].astype("int64")] + pm.Normal("slope") * X[:, 1]
            pm.Normal("obs", mean, 1.0, observed=pm.Data("y", y))
        return model

    return build


def grouped_rows(rng, n, groups=GROUPS):
    return np.column_stack([rng.integers(groups, size=n), rng.normal(size=n)])


def network(X, y):
    """A classifier of two inputs, with four tanh units and 17 parameters."""
    pm = import_pymc()
    with pm.Model() as model:
        weights = pm.StudentT("weights", nu=4, sigma=2, shape=(2, 4))
        biases = pm.StudentT("biases", nu=4, sigma=2, shape=4)
        hidden = pm.math.tanh(pm.Data("X", X) @ weights + biases)
        outputs = pm.StudentT("outputs", nu=4, sigma=4, shape=4)
        log_odds = hidden @ outputs + pm.StudentT("level", nu=4, sigma=4)
        pm.Bernoulli("obs", logit_p=log_odds, observed=pm.Data("y", y))
    return model


def disc(n, rng):
    """Points that are 1 inside a circle which holds half of them, with 3% of labels flipped."""
    X = rng.normal(size=(n, 2))
    inside = np.square(X).sum(axis=1) < 2 * np.log(2)
    return X, (inside ^ (rng.random(n) < 0.03)).astype(float)
