"""Bambi, NumPyro and CmdStan, as they come."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from other_libraries import by_bambi, by_numpyro, table
from scipy import stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.hierarchy import top_level_of_program

pm = import_pymc()
ERRORS = np.linspace(1, 3, 40)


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


def measured(y):
    from numpyro import distributions, sample

    sample("y", distributions.Normal(sample("mu", distributions.Normal(1, 0.5)), ERRORS), obs=y)


@pytest.mark.slow
def test_all_four_questions_of_a_numpyro_model_that_reads_a_global_array(rng):
    import jax

    # While this function lives, JAX knows the array in single precision.
    in_single_precision = jax.jit(lambda x: x / ERRORS)
    in_single_precision(1.0)
    y, weights = rng.normal(0, ERRORS), ERRORS**-2
    precision = 4 + weights.sum()
    mean = (4 + weights @ y) / precision
    draws = {"mu": rng.normal(mean, precision**-0.5, (4, 1000))}
    found = br.check(draws, br.Target.from_numpyro(measured, y))
    assert (found.verdict, found.fits[0].misfit) == ("agree", False)

    others = precision - weights
    left_out = stats.norm((mean * precision - weights * y) / others, np.hypot(ERRORS, others**-0.5))
    error = stats.norm.logpdf(y, draws["mu"][0, :, None], ERRORS).sum(axis=1).std() / 1000**0.5
    assert abs(found.fits[0].elpd - left_out.logpdf(y).sum()) < 4 * error
    shift = 4 * (1 - mean) / precision**0.5
    assert abs(found.sensitivity.shift[0] - shift) < 4 * found.sensitivity.se[0]


@pytest.mark.slow
def test_the_top_level_of_a_numpyro_model_in_either_form(rng):
    from numpyro import distributions, sample

    scales = ["noise", "tau", "variance"]

    def program(X, y):
        def vector(name, sd=1.0):
            return sample(name, distributions.Normal(0, sd).expand([3]))

        noise, tau, variance = (sample(name, distributions.HalfNormal(1)) for name in scales)
        effects = vector("centred", noise) + tau * vector("z") + variance**0.5 * vector("u")
        sample("y", distributions.Normal(X @ (effects + vector("w")), noise), obs=y)

    target = br.Target.from_numpyro(program, rng.normal(size=(9, 3)), rng.normal(size=9))
    draws = {name: rng.uniform(1, 2, 4) for name in scales}
    draws |= {name: rng.normal(size=(4, 3)) for name in ("centred", "z", "u", "w")}
    assert top_level_of_program(target._program, draws) == [*scales, "w"]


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
    assert br.agreement(files, model(0.01)).verdict == "disagree"


@pytest.mark.slow
def test_draws_that_single_precision_moved_off_their_support_keep_their_prior(rng):
    from numpyro import distributions, sample

    def program():
        sample("L", distributions.LKJCholesky(2, 2.0))

    r = 2 * rng.beta(2, 2, (4, 1000)) - 1
    L = np.stack([np.stack([1 + 0 * r, 0 * r], -1), np.stack([r, np.sqrt(1 - r**2)], -1)], -2)
    found = br.check({"L": L.astype("f4")}, br.Target.from_numpyro(program))
    assert found.verdict == "agree"
    assert list(found.sensitivity.by_prior) == ["L"]
