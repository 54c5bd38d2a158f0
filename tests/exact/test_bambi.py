"""Bambi's models, as they come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesridge as br
from bayesridge.inference.backend import import_pymc

import_pymc()
bambi = pytest.importorskip("bambi")


@pytest.mark.slow
def test_a_default_fit_with_centred_predictors_and_a_group_term(rng):
    table = pd.DataFrame({"x": rng.normal(3, 1, 120), "g": np.arange(120) % 12})
    table["y"] = table.x + rng.normal(size=12)[table.g] + rng.normal(size=120)
    model = bambi.Model("y ~ x + (1 | g)", table.astype({"g": str}))
    trace = model.fit(chains=4, random_seed=0, inference_method="nutpie", progressbar=False)
    fit = br.Exact(model).fit()
    means = fit.summary()["mean"]
    assert_allclose(means["Intercept"], means["Intercept_centered"] - table.x.mean() * means["x"])
    assert br.agreement(trace, fit).verdict == "agree"
    assert br.agreement(trace, model).verdict == "agree"

    priors = {"x": bambi.Prior("Normal", mu=0, sigma=0.2)}
    other = bambi.Model("y ~ x + (1 | g)", table.astype({"g": str}), priors=priors)
    assert br.agreement(trace, other).verdict == "disagree"
