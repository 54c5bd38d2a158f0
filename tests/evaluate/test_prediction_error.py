"""Gibbs and Bayes error: their order, replicates, standard errors and memory."""

import tracemalloc
from functools import partial

import numpy as np
import pytest
from scipy import signal, stats

import bayesridge as br
from bayesridge.draws.linear import LinearDraws
from bayesridge.losses import Absolute, ClippedSquared, Log, Logistic, Squared, ZeroOne

LOSSES = [Squared(), Absolute(), ClippedSquared(1.0), Log(), Logistic(), ZeroOne()]
UNKNOWN = br.UnknownNoiseModel(1.0, 1.0, 1.0, intercept=True)
FITS = {
    "gaussian": br.KnownNoiseModel(br.Prior(), 0.7).fit,
    "student": UNKNOWN.fit,
    "draws": lambda X, y: UNKNOWN.fit(X, y).to_draws(draws=50, rng=0),
}


@pytest.mark.parametrize("fit", FITS)
def test_bayes_is_below_gibbs_for_convex_losses_and_the_vote_below_twice_it(fit, rng):
    X, y = rng.normal(size=(60, 3)), rng.choice([-1, 1], 60)
    posterior = FITS[fit](X[:6], y[:6])
    for loss in LOSSES:
        gibbs = br.gibbs_error(posterior, X, y, loss=loss).per_row
        bayes = br.bayes_error(posterior, X, y, loss=loss).per_row
        assert np.all(bayes <= gibbs + 1e-12) == loss.convex
        assert max(gibbs.max(), bayes.max()) <= loss.upper_bound + 1e-12
        if loss == ZeroOne():
            assert np.all(bayes <= 2 * gibbs)


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize("error", [br.gibbs_error, br.bayes_error])
def test_replicates_score_as_they_would_alone(fit, error, rng):
    X, y = rng.normal(size=(3, 130, 2)), rng.choice([-1, 1], (3, 130))
    together = FITS[fit](X[:, :9], y[:, :9])
    if fit == "draws":
        alone = br.from_draws(together.coef[1], noise_sd=together.noise_sd[1], intercept=True)
    else:
        alone = FITS[fit](X[1, :9], y[1, :9])
    for loss in LOSSES:
        expected = error(alone, X[1], y[1], loss=loss)
        for found in (error(together, X, y, loss=loss), error(alone, X[1], y, loss=loss)):
            assert found.per_row[1] == pytest.approx(expected.per_row)
            assert found.se[1] == pytest.approx(expected.se)
        assert (expected.se > 0) == (fit == "draws")
        assert expected.row_se == pytest.approx(stats.sem(expected.per_row))


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.8])
def test_standard_errors_match_the_spread_over_repeated_chains(correlation, rng):
    repeats = 120
    white = rng.normal(size=(repeats, 2, 650, 3)) * np.sqrt(1 - correlation**2)
    z = signal.lfilter([1], [1, -correlation], white, axis=2)[:, :, 50:]
    coef, sd = [0.4, -0.3] + 0.3 * z[..., :2], np.exp(0.1 * z[..., 2])
    draws = LinearDraws({"w": coef, "noise_sd": sd}, model=br.from_draws(coef[0])._model)
    X, y = rng.normal(size=(6, 2)), np.array([1, 1, -1, 1, -1, -1])
    truth = br.Truth(coef=[0.9, 0.1], noise_sd=1.3)
    evaluators = [
        *(partial(br.gibbs_error, draws, X, y, loss=loss) for loss in LOSSES),
        *(partial(br.bayes_error, draws, X, y, loss=loss) for loss in LOSSES[:-1]),
        *(partial(br.kl_risk, draws, truth, X, moment_matched=flag) for flag in (False, True)),
    ]
    for evaluator in evaluators:
        estimate = evaluator()
        ratio = estimate.value.std(ddof=1) / np.sqrt(np.mean(estimate.se**2))
        assert abs(np.log(ratio)) < 4 / np.sqrt(2 * repeats), (evaluator.func, evaluator.keywords)


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.9])
@pytest.mark.parametrize("rows", [1, 300])
def test_the_standard_error_of_a_close_vote(correlation, rows, rng):
    """The vote is a step, so its error is approximate: right to a factor of 1.5."""
    white = rng.normal(size=(120, 2, 650, 5)) * np.sqrt(1 - correlation**2)
    coef = signal.lfilter([1], [1, -correlation], white, axis=2)[:, :, 50:]
    draws = LinearDraws({"w": coef + (rows > 1)}, model=br.from_draws(coef[0])._model)
    X, y = rng.normal(size=(rows, 5)), rng.choice([-1, 1], rows)
    estimate = br.bayes_error(draws, X, y, loss=ZeroOne())
    assert 1 / 1.5 < np.sqrt(np.mean(estimate.se**2)) / estimate.value.std() < 1.5


def test_standard_errors_do_not_depend_on_units(rng):
    coef = rng.normal(size=(4, 50, 1)).repeat(10, axis=1)
    small, usual = (br.gibbs_error(br.from_draws(coef * unit), [[1]], [0]) for unit in (1e-12, 1))
    assert small.se * 1e24 == pytest.approx(usual.se)


@pytest.mark.slow
def test_ten_thousand_rows_by_four_thousand_draws_are_never_held_whole(rng):
    truth = br.Truth(coef=[1.0, -2.0, 0.0], noise_sd=1.0)
    X, y = truth.simulate(10_000, rng)
    draws = br.KnownNoiseModel(br.Prior(), 1.0).fit(X, y).to_draws(rng=rng)
    br.diagnose(draws)  # so that importing ArviZ is not traced
    tracemalloc.start()
    try:
        br.gibbs_error(draws, X, y, loss=ClippedSquared(9.0))
        br.bayes_error(draws, X, y, loss=Log())
        br.kl_risk(draws, truth, X)
        draws.predict(X).log_prob(y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50e6  # one rows x draws array would take 320 MB


def test_bad_arguments_are_refused():
    model, X = br.Ridge(1.0), [[1.0], [2.0]]
    fit = model.fit(X, [1, 3])
    for message, call in {
        "learner.fit": lambda: br.gibbs_error(model, X, [1, 3]),
        "loss object": lambda: br.gibbs_error(fit, X, [1, 3], loss="squared"),
        "2 rows": lambda: br.bayes_error(fit, X, [1, 3, 4]),
        "NaN at row 1": lambda: br.bayes_error(fit, X, [1, np.nan]),
        "noise_sd=": lambda: br.gibbs_error(fit, X, [1, 3], loss=Log()),
    }.items():
        with pytest.raises(br.InputError, match=message):
            call()
