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
