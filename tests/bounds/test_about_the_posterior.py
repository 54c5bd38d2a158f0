"""PAC-Bayes on all the rows: Gaussian processes, a fit's own prior, tandem and split-kl."""

import numpy as np
import pytest
from scipy import optimize, stats

import bayesridge as br

ZERO_ONE, CLIPPED = br.losses.ZeroOne(), br.losses.ClippedSquared(16.0)
X, Y = br.Truth([1.0, -1.0], 1.0).simulate(400, rng=0)
MODEL = br.KnownNoiseModel(br.Prior(1.0), 1.0)


def inverse(q, kl, n, delta):
    budget = (kl + np.log(br.pac_bayes.maurer_constant(n) / delta)) / n
    return optimize.brentq(lambda p: stats.entropy([q, 1 - q], [p, 1 - p]) - budget, q, 1 - 1e-15)


def test_a_process_pays_the_kl_at_its_training_inputs():
    kernel, inputs, y = br.kernels.Matern(0.5, sd=2.0), X[:25], Y[:25]
    fit, prior = br.GaussianProcess(kernel, 0.7).fit(inputs, y), kernel(inputs, inputs)
    cov = np.linalg.inv(np.linalg.inv(prior) + np.eye(25) / 0.49)
    at_inputs = br.GaussianPosterior(cov @ y / 0.49, (cov + cov.T) / 2)
    same = br.certify(at_inputs, np.eye(25), y, prior=br.Prior.from_cov(prior), loss=CLIPPED)
    found = br.certify(fit, inputs, y, loss=CLIPPED)
    assert (found.kl, found.bound) == pytest.approx((same.kl, same.bound))
    picked = br.certify(fit, inputs, y, prior=[br.kernels.RBF(), kernel], loss=CLIPPED)
    assert picked.bound == pytest.approx(
        br.certify(fit, inputs, y, loss=CLIPPED, delta=0.025).bound
    )


def test_processes_of_many_data_sets_and_in_a_study():
    model, targets = br.GaussianProcess(br.kernels.RBF(), 1.0), np.stack([Y[:30], -2 * Y[:30]])
    each = [br.certify(model.fit(X[:30], y), X[:30], y, loss=CLIPPED).bound for y in targets]
    assert br.certify(
        model.fit(X[:30], targets), X[:30], targets, loss=CLIPPED
    ).bound == pytest.approx(each)
    truth, metrics = {"t": br.Truth([1.0], 1.0)}, ["certificate_coverage"]
    assert br.run_study(truth, {"m": model}, [30], metrics, loss=CLIPPED, replicates=5)["mean"] == 1


def test_the_prior_is_the_fits_own_by_default():
    logistic = br.GLM(br.Prior(2.0), br.likelihoods.Bernoulli())
    exact, signs = MODEL.fit(X, np.sign(Y)), np.sign(Y)
    for fit, y, prior in [
        (exact, signs, MODEL.prior),
        (exact.to_draws(rng=0), signs, MODEL.prior),
        (logistic.fit(X, Y > 0), Y > 0, logistic.prior),
    ]:
        stated = br.certify(fit, X, y, prior=prior, loss=ZERO_ONE).bound
        assert br.certify(fit, X, y, loss=ZERO_ONE).bound == stated < 0.4


@pytest.mark.parametrize(
    ("fit", "settings", "words"),
    [
        (br.EmpiricalBayes().fit(X, Y), {}, "no Gaussian prior of its own"),
        (br.Ridge(1.0).fit(X, Y), {}, "infinite KL"),
        (br.GaussianProcess(br.kernels.RBF(), 1.0, intercept=True).fit(X, Y), {}, "flat"),
        (br.GaussianProcess(br.kernels.RBF(), 1.0).fit(X, Y), {"prior": br.Prior()}, "its kernel"),
        (MODEL.fit(X, Y), {"method": "tandem"}, "needs ZeroOne"),
        (MODEL.fit(X, Y), {"method": "split-kl", "loss": ZERO_ONE}, "needs ClippedSquared"),
    ],
)
def test_what_has_no_such_bound_is_refused(fit, settings, words):
    with pytest.raises(br.InputError, match=words):
        br.certify(fit, X, Y, **{"loss": CLIPPED} | settings)


def test_the_tandem_bound_from_pairs_of_draws(rng):
    inputs, signs = br.GaussianClasses([[-3.0, 0], [3.0, 0]]).simulate(5000, rng)
    fit = br.GaussianPosterior([1.0, 0], np.diag([0.3, 4.0]), prior=br.Prior(2.0))
    wrong = fit.sample(2000, rng) @ inputs.T * signs <= 0
    both = (wrong[::2] & wrong[1::2]).mean(axis=1)
    low, high = (
        4 * inverse(both.mean() + z * stats.sem(both), 2 * fit.kl(fit.prior), 5000, 0.05)
        for z in (-4, 4)
    )
    found = br.certify(fit, inputs, signs, loss=ZERO_ONE, method="tandem")
    assert low < found.bound < high
    assert found.bound < br.certify(fit, inputs, signs, loss=ZERO_ONE).majority_vote().bound
    assert found.about == "the majority vote of the posterior"


def test_the_split_kl_bound_by_quadrature():
    inputs, y = br.Truth([1.0, -1.0], 0.5).simulate(3000, rng=1)
    fit = MODEL.fit(inputs, y)
    at, z = fit.predict(inputs), stats.norm.ppf((np.arange(500) + 0.5) / 500)
    losses = np.minimum(((at.mean - y)[:, None] + at.score_variance[:, None] ** 0.5 * z) ** 2, 16)
    terms = fit.gaussian().kl(MODEL.prior), 3000, 0.05 / 8
    expected = min(
        cut * inverse(np.minimum(losses, cut).mean() / cut, *terms)
        + (16 - cut) * inverse(np.maximum(losses - cut, 0).mean() / (16 - cut), *terms)
        for cut in (4, 1, 1 / 4, 1 / 16)
    )
    found = br.certify(fit, inputs, y, loss=CLIPPED, method="split-kl")
    assert found.bound == pytest.approx(expected, rel=1e-4)
    assert found.bound < br.certify(fit, inputs, y, loss=CLIPPED).bound
