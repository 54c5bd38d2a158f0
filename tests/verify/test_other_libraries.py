"""Bambi, NumPyro and CmdStan, as they come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from other_libraries import by_bambi, by_numpyro, table

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()


@pytest.mark.slow
def test_a_default_bambi_fit_with_centred_predictors_and_a_group_term():
    pytest.importorskip("bambi")
    trace, model, other = by_bambi("Varying intercepts")
    found = br.check(trace, model)
    means = found.exact.summary()["mean"]
    assert_allclose(means["Intercept"], means["Intercept_centered"] - table().x.mean() * means["x"])
    assert (found.verdict, found.fits[0].misfit) == ("agree", False)
    assert br.agreement(trace, model).verdict == "agree"
    assert br.agreement(trace, other).verdict == "disagree"


@pytest.mark.slow
def test_a_numpyro_run_in_single_precision_on_a_simplex():
    mcmc, target, other = by_numpyro("A simplex")
    assert br.agreement(mcmc, target).verdict == "agree"
    found = br.agreement(mcmc.get_samples(group_by_chain=True), other)
    assert found.verdict == "disagree"
    assert "p[" in found.message
    assert br.diagnose(mcmc).divergences == 0


@pytest.mark.slow
def test_cmdstans_files_beside_a_pymc_model(reference):
    files = sorted((reference / "cmdstan").glob("logistic_output_*.csv"))
    rows = pd.read_csv(reference / "cmdstan" / "logistic.csv")

    def model(scale):
        with pm.Model() as model:
            beta = pm.Cauchy("beta", 0, scale, shape=2)
            pm.Bernoulli("y", logit_p=np.c_[np.ones(len(rows)), rows.x] @ beta, observed=rows.y)
        return model

    found = br.check(files, model(2.5))
    # Four chains of 100 are too few for "agree". The moments were found on a fine grid.
    assert found.verdict == "inconclusive"
    assert found.agreement.p_value > 0.01
    moments = [[1.33481, 0.22484], [-0.52161, 0.24664]]
    assert_allclose(found.exact.summary()[["mean", "sd"]], moments, atol=1e-5)
    assert br.check(files, model(0.01)).verdict == "disagree"
