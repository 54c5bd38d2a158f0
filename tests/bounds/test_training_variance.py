import numpy as np
import pytest
from oracles import assert_within_errors
from scipy import optimize, stats

import bayesridge as br

LOSS = br.losses.ClippedSquared(9.0)
MODEL = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
TRUTH = br.polynomial_problem()


@pytest.fixture(scope="module")
def fitted():
    X, y = TRUTH.simulate(100, rng=0, replicates=500)
    return MODEL.fit(X, y), X, y


def test_the_formula_by_hand(fitted):
    posterior, X, y = fitted
    mean, cov = posterior.mean, posterior.cov
    kl = (np.trace(cov, axis1=1, axis2=2) + (mean**2).sum(1) - 6 - np.linalg.slogdet(cov)[1]) / 2
    terms = (br.gibbs_error(posterior, X, y, loss=LOSS).value + 10 * 9 * kl / 100) / 0.95
    result = br.training_variance_bound(*fitted, prior=MODEL.prior, loss=LOSS, tradeoff=10)
    assert result.bound == pytest.approx(terms.mean())
    assert result.se == pytest.approx(terms.std(ddof=1) / 500**0.5)
    assert (result.kind, result.n, result.vacuous) == ("in-expectation", 100, True)


@pytest.mark.slow
def test_published_figures_and_the_optimal_tradeoff(fitted):
    best = br.best_prior(MODEL.fit(*TRUTH.simulate(100, rng=1, replicates=2000)))

    def bound(prior, tradeoff):
        return br.training_variance_bound(*fitted, prior=prior, loss=LOSS, tradeoff=tradeoff)

    for prior, tradeoff, expected in (
        (MODEL.prior, 10, 1.67),
        (best, 10, 0.53),
        (best, None, 0.25),
    ):
        result = bound(prior, tradeoff)
        assert result.bound / 9 == pytest.approx(expected, abs=0.005 + 4 * result.se / 9)
    search = optimize.minimize_scalar(lambda t: bound(best, t).bound, bounds=(0.6, 30))
    assert result.bound == pytest.approx(search.fun)
    true = br.gibbs_error(fitted[0], *TRUTH.simulate(500, rng=2, replicates=500), loss=LOSS)
    assert true.value.mean() < result.bound


def test_draws_are_bounded_through_their_gaussian(fitted):
    X, y = fitted[1][:20], fitted[2][:20]
    exact = MODEL.fit(X, y)
    bounds = [
        br.training_variance_bound(posterior, X, y, prior=MODEL.prior, loss=LOSS)
        for posterior in (exact, exact.to_draws(rng=0))
    ]
    assert bounds[1].about == "the Gaussian fitted to the draws"
    assert bounds[1].bound == pytest.approx(bounds[0].bound, abs=bounds[0].se)


def test_refusals(fitted):
    posterior, X, y = fitted
    with_intercept = br.KnownNoiseModel(br.Prior(), 1.0, intercept=True)
    for arguments, changes, message in (
        (fitted, {"loss": br.losses.Squared()}, "unbounded"),
        (fitted, {"tradeoff": 0.5}, "above 1/2"),
        ((MODEL.fit(X[0], y[0]), X[0], y[0]), {}, "single data set"),
        ((posterior, X[0], y[0]), {}, "replicates that it was fitted on"),
        ((br.Ridge(1.0).fit(X, y), X, y), {}, "infinite KL"),
        ((with_intercept.fit(X, y), X, y), {}, "constant column"),
    ):
        with pytest.raises(br.InputError, match=message):
            br.training_variance_bound(*arguments, **{"prior": MODEL.prior, "loss": LOSS} | changes)


def test_the_kl_form_and_the_split_of_the_kl(fitted):
    posterior = fitted[0]
    prior = br.Prior(sd=0.3, mean=TRUTH.coef)
    linear, result = (
        br.training_variance_bound(*fitted, prior=prior, loss=LOSS, method=method)
        for method in ("linear", "kl")
    )
    q, p = result.train_loss / 9, result.bound / 9
    assert stats.entropy([q, 1 - q], [p, 1 - p]) == pytest.approx(result.kl / 100)
    true = br.gibbs_error(posterior, *TRUTH.simulate(500, rng=2, replicates=500), loss=LOSS)
    assert true.value.mean() < result.bound < linear.bound
    cov = posterior.cov.mean(0) + np.cov(posterior.mean.T, ddof=0)
    shift = posterior.mean.mean(0) - TRUTH.coef
    distance = ((np.trace(cov) + shift @ shift) / 0.09 - 6 - np.linalg.slogdet(cov / 0.09)[1]) / 2
    assert result.prior_distance == pytest.approx(distance)
    assert not result.fixed_design
    with pytest.raises(br.InputError, match="separate replicates"):
        br.training_variance_bound(*fitted, prior=br.best_prior(posterior), loss=LOSS)


def test_the_standard_error_of_the_kl_form():
    X, y = br.Truth([1.0], 1.0).simulate(30, rng=0, replicates=100 * 40)
    results = [
        br.training_variance_bound(
            MODEL.fit(*part), *part, prior=br.Prior(), loss=LOSS, method="kl"
        )
        for part in zip(np.split(X, 100), np.split(y, 100), strict=True)
    ]
    ratio = np.std([one.bound for one in results], ddof=1) / np.mean([one.se for one in results])
    assert ratio == pytest.approx(1, abs=4 / np.sqrt(2 * 99))


@pytest.mark.parametrize(
    "model",
    [MODEL, br.KnownNoiseModel(br.Prior([2.0, 0.3], 0.5), 0.7, intercept=True, tempering=0.5)],
)
def test_the_fixed_design_closed_forms_against_simulation(model, rng):
    truth, size = br.Truth([1.0, -2.0], noise_sd=1.5), 4000
    X = truth.inputs(25, rng) + 1
    y, new_y = truth.mean(X) + 1.5 * rng.normal(size=(2, size, 25))
    fit, prior = model.fit(X, y), br.fixed_design_prior(model, truth, X)
    white = np.linalg.solve(
        np.linalg.cholesky(prior.cov), (fit.sample(1, rng)[:, 0] - prior.mean).T
    )
    assert white.mean(1) == pytest.approx(0, abs=4 / size**0.5)
    assert np.cov(white) == pytest.approx(np.eye(len(white)), abs=4 * (2 / size) ** 0.5)
    result = br.training_variance_bound(fit, X, y, prior=prior, loss=LOSS, method="kl")
    error = stats.sem(fit.gaussian().kl(prior))
    assert br.mutual_information(model, truth, X) == pytest.approx(result.kl, abs=4 * error)
    assert br.gibbs_error(fit, X, new_y, loss=LOSS).value.mean() < result.bound
    assert "at these same inputs" in repr(result)


@pytest.mark.parametrize("copied", [False, True])
def test_the_error_counts_replicates_that_share_a_design_once(copied, rng):
    model, loss = br.KnownNoiseModel(br.Prior(), 0.3), br.losses.ClippedSquared(9.0)
    found = []
    for _ in range(150):
        X = rng.normal(size=(12, 1, 6, 3))
        y = X.sum(axis=-1) + rng.normal(0, 0.3, (12, 20, 6))
        if copied:
            X, y = np.repeat(X[:, 0], 20, axis=0), y.reshape(-1, 6)
        settings = {"prior": model.prior, "loss": loss, "tradeoff": 1.0}
        bound = br.training_variance_bound(model.fit(X, y), X, y, **settings)
        found.append((bound.bound, bound.se))
    bounds, errors = np.transpose(found)
    assert_within_errors(np.square(bounds - bounds.mean()) - errors**2, 0)
