"""Verdicts on many parameters or many draws, and on the part of them that is asked about."""

import re

import numpy as np
import pytest
from scipy import signal, stats

import bayesridge as br
from bayesridge.draws import mixing
from bayesridge.draws.containers import import_arviz

SIZE = (4, 1000)
NORMAL = br.Target(lambda u: -u @ u / 2, lambda u: -u)


def chain(rng, correlation, shape):
    """Stationary standard normal chains (chain, draw, ...)."""
    news = rng.normal(size=shape)
    news[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], news, axis=1)


@pytest.fixture(params=["density", "other draws", "exact"])
def judged(request, rng):
    """Judge draws (chain, draw, p) that should be standard normal."""

    def judge(draws, **options):
        p = draws.shape[-1]
        if request.param == "exact":
            reference = br.KnownNoiseModel(br.Prior(), 1.0).fit(np.zeros((1, p)), [0.0])
        else:
            reference = NORMAL if request.param == "density" else rng.normal(size=(*SIZE, p))
        return br.agreement(draws, reference, **options)

    return judge


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, -0.75])
def test_right_draws_of_400_parameters_agree(judged, correlation, rng):
    found = judged(chain(rng, correlation, (*SIZE, 400)))
    assert found, found


@pytest.mark.slow
def test_there_may_be_more_parameters_than_draws(judged, rng):
    draws = rng.normal(size=(4, 200, 900))
    assert judged(draws)
    found = judged(1.02 * draws)
    assert (found.verdict, found.worst) == ("disagree", "the overall spread")


@pytest.mark.slow
def test_the_stated_shift_is_the_slowest_parameters_and_is_caught(judged, rng):
    def draws():
        return np.dstack([rng.normal(size=(*SIZE, 2)), chain(rng, 0.6, SIZE)])

    found = judged(draws())
    shifts = found.table["detectable_shift"].to_numpy()
    assert (shifts.argmax(), shifts.max()) == (2, found.detectable_shift)
    runs, step = 20, np.array([0, 0, found.detectable_shift])
    caught = sum(judged(draws() + step).verdict == "disagree" for _ in range(runs))
    assert caught >= stats.binom.ppf(0.001, runs, 0.8)
    # It is no empty promise either: a third of it is mostly missed.
    missed = sum(judged(draws() + step / 3).verdict != "disagree" for _ in range(runs))
    assert missed >= stats.binom.ppf(0.001, runs, 0.8)


@pytest.mark.slow
def test_var_names_narrow_the_question(judged, rng):
    draws = rng.normal(size=(*SIZE, 3)) + np.array([0, 0, 0.5])
    names = list(judged(draws).table.index)
    found = judged(draws, var_names=names[:2])
    assert (found.verdict, list(found.table.index)) == ("agree", names[:2])
    assert judged(draws, var_names=names[2]).worst == f"the mean of {names[2]}"
    with pytest.raises(br.InputError, match="Unknown variable 'nothing'"):
        judged(draws, var_names=["nothing"])


def test_a_correlation_near_minus_one_has_its_digits(rng):
    def draws(correlation):
        return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], SIZE)

    found = br.agreement(draws(-0.9999), draws(-0.99999))
    exact = br.KnownNoiseModel(br.Prior(), 1.0).fit([[300.0, 300.0]], [0.0])
    right = exact.cov[0, 1] / exact.cov[0, 0]
    also = br.agreement(exact.sd * draws(-0.9999), exact)
    assert found.verdict == also.verdict == "disagree"
    shown = re.search(r"it is (\S+) instead of (\S+?)\. ", also.message)
    assert 1 + float(shown[1]) == pytest.approx(1e-4, rel=0.15)
    assert 1 + float(shown[2]) == pytest.approx(1 + right, rel=0.15)


@pytest.mark.parametrize("correlation", [-0.9, 0.0, 0.5, 0.99])
@pytest.mark.parametrize("shape", [(4, 1000), (1, 101), (2, 30)])
def test_the_effective_sample_size_is_arvizs(correlation, shape, rng):
    series = np.moveaxis(chain(rng, correlation, (*shape, 5)), -1, 0)
    expected = [import_arviz().ess(one, method="mean") for one in series]
    np.testing.assert_allclose(mixing.ess(series), expected, rtol=1e-9)
