"""What an sd owes to the prior, a finite change, and which priors of a hierarchy are raised."""

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(30, 3)) * [1, 0.2, 1e-3], RNG.normal(size=30)
MODEL = br.KnownNoiseModel(br.Prior(), 1.0)


def test_the_share_and_the_weaker_fit_follow_the_normal_equations():
    cov, weaker = (np.linalg.inv(X.T @ X + power * np.eye(3)) for power in (1, 0.5))
    fit = MODEL.fit(X, Y)
    for found in br.prior_sensitivity(fit), br.prior_sensitivity(fit.gaussian(), MODEL.prior):
        assert_allclose(found.prior_share, np.diag(cov @ cov) / np.diag(cov), rtol=1e-5)
        assert_allclose(found.mean_if_weaker, weaker @ X.T @ Y)
        assert_allclose(found.sd_if_weaker, np.diag(weaker) ** 0.5)
        assert abs(found.shift[2]) < 0.02
        assert repr(found).startswith(
            "These rest on the prior, which supplies most of their precision: x2"
        )


def test_draws_give_the_same_within_their_spread():
    fit = MODEL.fit(X[:, :2], Y)
    exact = br.prior_sensitivity(fit).summary()
    runs = np.array([br.prior_sensitivity(fit.to_draws(rng=k)).summary() for k in range(20)])
    errors = (runs.mean(axis=0) - exact) / runs.std(axis=0, ddof=1) * 20**0.5
    assert np.abs(errors[["prior_share", "mean_if_weaker", "sd_if_weaker"]].to_numpy()).max() < 4


@pytest.mark.parametrize("form", ["centred", "non-centred", "non-centred, with z stored"])
def test_only_the_top_level_of_a_trace_is_raised(form, rng):
    mu, tau = rng.normal(size=(4, 500)), rng.gamma(5, 0.3, (4, 500))
    z = rng.normal(0.3, 0.7, (4, 500, 6))
    w = mu[..., None] + tau[..., None] * z
    variables = {"mu": mu, "tau": tau, "w": w} | ({"z": z} if "stored" in form else {})
    terms = {"mu": stats.norm.logpdf(mu), "tau": stats.halfcauchy.logpdf(tau)}
    top = sum(terms.values())
    if form == "centred":
        terms["w"] = stats.norm.logpdf(w, mu[..., None], tau[..., None])
    else:
        terms["z"] = stats.norm.logpdf(z)
    groups = {
        group: xr.Dataset({k: (("chain", "draw", "j")[: v.ndim], v) for k, v in arrays.items()})
        for group, arrays in {"posterior": variables, "log_prior": terms}.items()
    }
    draws = br.from_draws(xr.DataTree.from_dict(groups))
    found = br.prior_sensitivity(draws)
    assert_allclose(found.shift, br.prior_sensitivity(draws, top).shift)
    assert "those of mu, tau." in found.note
