"""Every loss under every kind of predictive, against quadrature or a loop over the draws."""

from dataclasses import dataclass
from itertools import pairwise

import mpmath
import numpy as np
import pytest
from scipy import integrate, special, stats

import bayesridge as br
from bayesridge.learners.exact.student import StudentPredictive
from bayesridge.losses import Absolute, ClippedSquared, Log, Logistic, Squared, ZeroOne

POINTWISE = {
    Squared(): lambda y, score: (y - score) ** 2,
    Absolute(): lambda y, score: abs(y - score),
    ClippedSquared(4.0): lambda y, score: np.minimum((y - score) ** 2, 4.0),
    Logistic(): lambda y, score: np.logaddexp(0, -y * score),
    ZeroOne(): lambda y, score: 1.0 * (y * score <= 0),
}
each_loss = pytest.mark.parametrize("loss", POINTWISE, ids=repr)


@dataclass
class Fixed:
    predictive: br.Predictive

    def predict(self, X):
        return self.predictive


def errors(predictive, y, loss):
    return tuple(
        error(Fixed(predictive), [[1.0]], [y], loss=loss).value
        for error in (br.gibbs_error, br.bayes_error)
    )


def student(dof, centre=0.7, leverage=0.8, s2=1.3):
    parts = [centre], [leverage], dof / 2, s2 * dof / 2
    return StudentPredictive(*map(np.array, parts))


def integral(function, centre, scale, dof=None):
    """Under a Gaussian or a Student-t, cut wherever a loss has a kink."""

    def density(z):
        if dof is None:
            return np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
        return (1 + z * z / dof) ** (-(dof + 1) / 2) / np.sqrt(dof) / special.beta(dof / 2, 0.5)

    kinks = (np.array([-30, -3, -1, 0, 1, 3, 30]) - centre) / scale
    cuts = sorted({-np.inf, -8.0, 0.0, 8.0, np.inf, *kinks[np.abs(kinks) < 40]})
    return sum(
        integrate.quad(lambda z: function(centre + scale * z) * density(z), a, b, epsabs=1e-12)[0]
        for a, b in pairwise(cuts)
    )


def averaged_loss(loss, y, centre, *law):
    if loss == Logistic():
        return -np.log(integral(lambda score: special.expit(y * score), centre, *law))
    return POINTWISE[loss](y, centre)


@each_loss
@pytest.mark.parametrize("y", [-1.0, 1.0])
@pytest.mark.parametrize(
    ("mean", "sd"), [(0.3, 1e-6), (0.3, 0.99), (-2.0, 1.01), (9.0, 3.0), (5.0, 41.0), (2.0, 1e5)]
)
def test_gaussian(loss, y, mean, sd):
    gibbs = integral(lambda score: POINTWISE[loss](y, score), mean, sd)
    expected = gibbs, averaged_loss(loss, y, mean, sd)
    found = errors(br.GaussianPredictive([mean], sd**2), y, loss)
    assert found == pytest.approx(expected, rel=1e-7, abs=1e-10)


@each_loss
@pytest.mark.parametrize("dof", [0.5, 1.0, 1.5, 2.0, 3.0, 30.0, 1e5])
def test_student(loss, dof):
    law = 0.7, np.sqrt(0.8 * 1.3), dof
    diverges = dof <= {Squared(): 2, Absolute(): 1, Logistic(): 1}.get(loss, 0)
    gibbs = np.inf if diverges else integral(lambda score: POINTWISE[loss](-1, score), *law)
    expected = gibbs, averaged_loss(loss, -1, *law)
    assert errors(student(dof), -1.0, loss) == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("dof", [2.001, 2.02, 2.5])
def test_squared_loss_when_the_variance_barely_exists(dof):
    variance = stats.t(dof, scale=np.sqrt(0.8 * 1.3)).var()
    assert errors(student(dof), 1.7, Squared())[0] == pytest.approx(1 + variance)


@each_loss
def test_a_point_has_the_plain_loss_also_among_rows_with_spread(loss):
    plain = POINTWISE[loss](-1, 0.7)
    for point in (br.GaussianPredictive([0.7]), student(1.0, leverage=0.0)):
        assert errors(point, -1.0, loss) == pytest.approx((plain, plain))
    mixed = Fixed(br.GaussianPredictive([0.7, 0.7], [0.0, 4.0]))
    spread = integral(lambda score: POINTWISE[loss](-1, score), 0.7, 2.0)
    found = br.gibbs_error(mixed, [[1], [1]], [-1, -1], loss=loss).per_row
    assert found == pytest.approx([plain, spread])


@each_loss
def test_draws(loss, rng):
    coef, X, y = rng.normal(0.3, 1, (2, 50, 3)), rng.normal(size=(7, 3)), rng.choice([-1, 1], 7)
    scores = coef.reshape(-1, 3) @ X.T
    losses = POINTWISE[loss](y, scores)
    bayes = {
        Logistic(): -np.log(special.expit(y * scores).mean(axis=0)),
        ZeroOne(): 1.0 * (np.sign(scores).sum(axis=0) * y <= 0),
    }.get(loss, POINTWISE[loss](y, scores.mean(axis=0)))
    draws = br.from_draws(coef)
    assert br.gibbs_error(draws, X, y, loss=loss).per_row == pytest.approx(losses.mean(axis=0))
    assert br.bayes_error(draws, X, y, loss=loss).per_row == pytest.approx(bayes)


@pytest.mark.parametrize("variance", [0.0, 2.0])
def test_log_loss_of_a_gaussian(variance):
    gibbs = integral(lambda score: (2 - score) ** 2 / 0.5, 0.7, np.sqrt(variance) or 1e-12)
    expected = gibbs + np.log(np.pi / 2) / 2, -stats.norm.logpdf(2, 0.7, np.sqrt(variance + 0.25))
    assert errors(br.GaussianPredictive([0.7], variance, 0.25), 2.0, Log()) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("dof", [0.2, 1.0, 3.0, 1e5])
def test_log_loss_of_a_student(dof):
    # Under an inverse gamma, E log s2 = log scale - digamma(shape) and E 1/s2 = shape / scale.
    log_variance = np.log(1.3 * dof / 2) - special.digamma(dof / 2)
    gibbs = (np.log(2 * np.pi) + log_variance + 4.3**2 / 1.3 + 0.8) / 2
    bayes = -stats.t.logpdf(5, dof, 0.7, np.sqrt(1.8 * 1.3))
    assert errors(student(dof), 5.0, Log()) == pytest.approx((gibbs, bayes), rel=1e-8)


def test_log_loss_pairs_each_draw_with_its_own_noise(rng):
    coef, sd = rng.normal(size=(2, 50, 1)), rng.uniform(0.1, 3, (2, 50))
    logs = stats.norm.logpdf(2.0, coef[..., 0], sd)
    found = errors(br.from_draws(coef, noise_sd=sd).predict([[1.0]]), 2.0, Log())
    assert found == pytest.approx((-logs.mean(), -np.log(np.exp(logs).mean())))


@pytest.mark.parametrize(
    ("mean", "sd"), [(-800, 0.5), (-800, 5), (-50, 10), (-4000, 100), (-5100, 100), (-1e5, 1000)]
)
def test_a_probability_too_small_for_a_float_keeps_its_logarithm(mean, sd):
    def log_term(margin):
        return -mpmath.log1p(mpmath.exp(-margin)) + mpmath.log(mpmath.npdf(margin, mean, sd))

    peak = min(mean + sd**2, 0)
    cuts = sorted({peak + sign * step for sign in (-1, 1) for step in (0, *2.0 ** np.arange(13))})
    top = log_term(peak)
    expected = -top - mpmath.log(mpmath.quad(lambda m: mpmath.exp(log_term(m) - top), cuts))
    found = errors(br.GaussianPredictive([mean], sd**2), 1.0, Logistic())[1]
    assert found == pytest.approx(float(expected), rel=1e-8)


def test_the_vote_can_be_worse_than_a_random_draw():
    found = errors(br.GaussianPredictive([-0.1], 1.0), 1.0, ZeroOne())
    assert found == pytest.approx((0.540, 1.0), abs=5e-4)


@pytest.mark.parametrize("y", [-1.0, 1.0])
def test_a_tie_is_an_error(y):
    assert errors(br.GaussianPredictive([0.0]), y, ZeroOne()) == (1.0, 1.0)
    assert errors(br.GaussianPredictive([0.0], 1.0), y, ZeroOne()) == (0.5, 1.0)
    for pairs in (1, 3, 7, 500, 2001):
        split = br.from_draws(np.tile([3.0, -1.0], pairs).reshape(1, -1, 1)).predict([[1.0]])
        assert errors(split, y, ZeroOne()) == pytest.approx((0.5, 1.0))


def test_the_clipped_loss_of_the_mean_can_exceed_the_gibbs_error():
    gibbs, bayes = errors(br.GaussianPredictive([2.0], 1.0), 0.0, ClippedSquared(4.0))
    assert gibbs < bayes == 4.0


@pytest.mark.parametrize("loss", [ZeroOne(), Logistic()], ids=repr)
def test_labels_0_and_1_are_refused(loss):
    with pytest.raises(br.InputError, match=r"labels -1 and \+1, but y has 0"):
        errors(br.GaussianPredictive([1.0]), 0.0, loss)


@pytest.mark.parametrize("bound", [0, -1, np.nan, np.inf, "9"])
def test_a_bad_bound_is_refused(bound):
    with pytest.raises(br.InputError, match="bound"):
        ClippedSquared(bound)
