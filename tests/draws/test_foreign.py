"""Other samplers' traces: their labels, their groups and their likelihoods."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import bayesridge as br

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 2)), columns=["age", "rooms"])
Y = 10 + X @ [-1, 0.5] + RNG.normal(size=40)
MODEL = br.KnownNoiseModel(br.Prior(), 1.0, intercept=True)
EXACT = MODEL.fit(X, Y)
W = EXACT.to_draws(500, rng=0).coef
DIMS = ("chain", "draw")


def dataset(labels=None, **variables):
    coords = {"chain": range(4), "draw": range(500)} | ({"k": labels} if labels else {})
    return xr.Dataset({k: ((*DIMS, "k")[: v.ndim], v) for k, v in variables.items()}, coords)


def tree(**groups):
    return xr.DataTree.from_dict(groups)


def verdicts(draws):
    compared = br.compare(X, Y, model=MODEL, mcmc=draws, same_model=True, rng=0)
    assert_allclose(compared.methods["mcmc"].posterior.mean, W.mean(axis=(0, 1)))
    return compared.agreement.verdict, br.agreement(draws, EXACT).verdict


@pytest.mark.parametrize(
    "options", [{}, {"intercept": True}, {"intercept": True, "names": list(X)}]
)
@pytest.mark.parametrize("name", ["Intercept", "const", "(Intercept)"])
def test_an_intercept_that_comes_last_is_matched(name, options):
    trace = dataset(["rooms", "age", name], w=W[..., ::-1])
    assert verdicts(br.from_draws(trace, **options)) == ("agree", "agree")
    assert br.agreement(br.from_draws(trace, **options), MODEL.fit(X[list(X)], Y.to_numpy()))


def test_a_named_intercept_is_found_beside_unnamed_columns():
    draws = br.from_draws(dataset(["a", "b", "Intercept"], w=np.roll(W, -1, axis=-1)))
    assert br.agreement(draws, MODEL.fit(X.to_numpy(), Y.to_numpy()))


def test_a_feature_is_never_taken_for_the_intercept():
    draws = br.from_draws(dataset(["size", "age", "rooms"], w=W))
    for entry in (lambda: br.agreement(draws, EXACT), lambda: verdicts(draws)):
        with pytest.raises(br.InputError, match="same names"):
            entry()


@pytest.mark.filterwarnings("ignore:The draws have a variable 'alpha'")
@pytest.mark.parametrize("name", ["alpha", "level"])
def test_an_intercept_in_a_variable_of_its_own_is_not_lost(name):
    trace = dataset(w=W[..., 1:], **{name: W[..., 0]})
    for entry in (lambda draws: br.agreement(draws, EXACT), verdicts):
        with pytest.raises(br.InputError, match=f"intercept='{name}'"):
            entry(br.from_draws(trace))
    assert verdicts(br.from_draws(trace, intercept=name)) == ("agree", "agree")


def test_a_group_or_a_variable_stands_for_the_trace():
    idata = EXACT.to_draws(500, rng=0).idata
    w = idata["posterior"]["w"].transpose("coef", "draw", "chain")
    for part in (idata["posterior"], tree(posterior=w.to_dataset())["posterior"], w):
        assert_array_equal(br.from_draws(part, intercept=True).coef, W)


def test_groups_are_matched_by_their_chain_and_draw_labels():
    diverging, sd = np.zeros((4, 500), bool), RNG.uniform(1, 2, (4, 500))
    diverging[3, 10] = diverging[0, 400] = True
    kept = dataset(w=W).sel(chain=[1, 0], draw=slice(100, None))
    trace = tree(posterior=kept, sample_stats=dataset(diverging=diverging))
    draws = br.from_draws(trace, noise_sd=dataset(sd=sd)["sd"].T)
    assert np.argwhere(draws.sample_stats["diverging"]).tolist() == [[1, 300]]
    assert_array_equal(draws.noise_sd, sd[[1, 0], 100:])


def with_likelihood(y, logs=None, **variables):
    groups = {"posterior": dataset(w=W, **variables), "observed_data": xr.Dataset({"y": ("i", y)})}
    if logs is not None:
        groups["log_likelihood"] = xr.Dataset({"y": ((*DIMS, "i"), logs)})
    return tree(**groups)


SCORES, SD = W[..., :1] + W[..., 1:] @ X.T.to_numpy(), RNG.uniform(0.8, 1.2, (4, 500))
COUNTS, NOISE = np.round(Y.to_numpy()), {"noise_sd": "sigma"}
GAUSSIAN = stats.norm.logpdf(Y.to_numpy(), SCORES, SD[..., None])
WEIGHTED = stats.norm.logpdf(Y.to_numpy(), SCORES, SD[..., None] * RNG.uniform(0.5, 2, 40))


def student(dof):
    return with_likelihood(Y, stats.t.logpdf(Y.to_numpy(), dof, SCORES, SD[..., None]), sigma=SD)


@pytest.mark.parametrize(
    ("trace", "options"),
    [
        (with_likelihood(COUNTS), {}),
        (
            with_likelihood(COUNTS, stats.poisson.logpmf(COUNTS, np.exp(SCORES / 4))),
            {"noise_sd": 1},
        ),
        (student(4), {}),
        (student(4), NOISE),
        (student(30), NOISE),
        (with_likelihood(Y, stats.laplace.logpdf(Y.to_numpy(), SCORES, 0.5)), {"noise_sd": 0.5}),
    ],
)
def test_another_likelihood_is_not_scored_as_a_gaussian(trace, options, tmp_path):
    br.save(br.from_draws(trace, intercept=True, **options), tmp_path / "fit.nc")
    draws = br.load(tmp_path / "fit.nc")
    assert br.diagnose(draws)
    for evaluator in (br.gibbs_error, br.bayes_error, br.waic):
        with pytest.raises(br.InputError, match="do not seem to come from y ~ Normal"):
            evaluator(draws, X, Y)
    with pytest.raises(br.InputError, match="do not seem"):
        br.kl_risk(draws, br.Truth([1.0, 1.0], 1.0), X, moment_matched=True)


@pytest.mark.parametrize(
    ("trace", "options"),
    [
        (with_likelihood(COUNTS, sigma=SD), {}),
        (with_likelihood(COUNTS), {"noise_sd": 1}),
        (with_likelihood(Y, GAUSSIAN, sigma=SD), NOISE),
        (with_likelihood(Y, GAUSSIAN.round(4), tau=SD**-2), {}),
        (with_likelihood(Y, stats.norm.logpdf(Y.to_numpy(), SCORES, 0.3)), {}),
        (with_likelihood(Y, WEIGHTED, sigma=SD), NOISE),
        (with_likelihood(Y, GAUSSIAN + np.log(7), sigma=SD), NOISE),
    ],
)
def test_gaussian_traces_are_still_scored(trace, options):
    found = br.gibbs_error(br.from_draws(trace, intercept=True, **options), X, Y)
    assert_allclose(found.value, np.square(SCORES - Y.to_numpy()).mean())


def test_a_logistic_trace_keeps_its_own_losses():
    labels = (Y > 10).to_numpy()
    draws = br.from_draws(with_likelihood(labels.astype(int)), intercept=True)
    found = br.gibbs_error(draws, X, 2 * labels - 1, loss=br.losses.Logistic())
    assert_allclose(found.value, -special.log_expit((2 * labels - 1) * SCORES).mean())
