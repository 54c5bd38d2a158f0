import numpy as np
import pytest
from scipy import stats

import bayesridge as br
from bayesridge._base.data import Rows
from bayesridge.bounds.independence import shared_rows

ZERO_ONE, CLIPPED = br.losses.ZeroOne(), br.losses.ClippedSquared(4.0)
MODEL = br.KnownNoiseModel(br.Prior(), noise_sd=1.0)
METHODS = ["kl", "catoni", "mcallester", "quadratic", "linear"]
CENTRE = np.array([0.8, 0.4, 0.0])
TRUTH = br.Truth(CENTRE, noise_sd=1.0)


def certify(posterior, X, y, **changes):
    return br.certify(posterior, X, y, **{"prior": MODEL.prior, "loss": CLIPPED} | changes)


def assert_rare(failed, delta):
    assert failed.mean() <= delta + 3 * np.sqrt(delta * (1 - delta) / failed.size)


def error_rate(coef, centre):
    return stats.norm.cdf(-coef @ centre / np.linalg.norm(coef, axis=-1))


def clipped_risk(coef):
    variance = 1 + np.sum((coef - CENTRE) ** 2, axis=-1)
    return variance * stats.chi2.cdf(4 / variance, 3) + 4 * stats.chi2.sf(4 / variance, 1)


@pytest.mark.parametrize("centre", [CENTRE, 0 * CENTRE], ids=["signal", "coin flips"])
def test_classification_certificates_hold(centre):
    X, y = br.GaussianClasses([-centre, centre]).simulate(300, rng=0, replicates=400)
    fit = MODEL.fit(X, y)
    gibbs, vote = error_rate(fit.sample(200, 1), centre).mean(-1), error_rate(fit.mean, centre)
    for method in METHODS:
        found = certify(fit, X, y, loss=ZERO_ONE, method=method)
        assert_rare(found.bound < gibbs, 0.05)
        assert_rare(found.majority_vote().bound < vote, 0.05)
        assert found.majority_vote().bound == pytest.approx(np.minimum(2 * found.bound, 1))
        assert centre.any() or found.bound.min() >= 0.5
    half = MODEL.fit(X[:, :100], y[:, :100])
    held_out = br.certify_held_out(half, X[:, 100:], y[:, 100:], loss=ZERO_ONE, delta=0.2)
    assert_rare(held_out.bound < error_rate(half.mean, centre), 0.2)


@pytest.mark.slow
def test_regression_certificates_hold():
    X, y = TRUTH.simulate(300, rng=0, replicates=300)
    fit = MODEL.fit(X, y)
    gibbs = clipped_risk(fit.sample(100, 1)).mean(-1)
    for method in METHODS:
        found = certify(fit, X, y, method=method)
        assert_rare(found.bound < gibbs, 0.05)
        assert not found.vacuous.any()
    half = MODEL.fit(X[:, :100], y[:, :100])
    held_out = br.certify_held_out(half, X[:, 100:], y[:, 100:], loss=CLIPPED, delta=0.2)
    assert_rare(held_out.bound < clipped_risk(half.mean), 0.2)
    assert "held-out loss" in repr(held_out)


def test_a_list_of_priors_pays_its_union_bound():
    X, y = TRUTH.simulate(100, rng=0)
    fit, priors = MODEL.fit(X, y), [br.Prior(sd) for sd in (0.1, 1, 10)]
    each = [certify(fit, X, y, prior=prior, delta=0.05 / 3).bound for prior in priors]
    assert certify(fit, X, y, prior=priors).bound == pytest.approx(min(each))
    picked = br.BoundMinimizer(priors, CLIPPED).fit(X, y)
    assert certify(picked, X, y, prior=picked.prior).candidates == 3
    assert certify(picked, X, y, prior=priors[0]).candidates == 1


def test_both_terms_come_from_the_gaussian_fitted_to_draws(rng):
    X, y = TRUTH.simulate(100, rng=0)
    draws = rng.choice([-1, 1], (2, 2000, 1)) * CENTRE + 0.05 * rng.normal(size=(2, 2000, 3))
    found = certify(br.from_draws(draws, noise_sd=1.0), X, y)
    pooled = draws.reshape(-1, 3)
    fresh = rng.multivariate_normal(pooled.mean(0), np.cov(pooled.T), 20_000)
    log_ratio = stats.multivariate_normal(pooled.mean(0), np.cov(pooled.T)).logpdf(fresh)
    log_ratio -= stats.norm.logpdf(fresh).sum(1)
    losses = np.minimum((fresh @ X.T - y) ** 2, 4).mean(1)
    for value, sample in ((found.kl, log_ratio), (found.train_loss, losses)):
        assert value == pytest.approx(sample.mean(), abs=4 * stats.sem(sample))
    assert found.about == "a random draw from the Gaussian fitted to the draws"


def test_refusals():
    X, y = TRUTH.simulate(60, rng=0)
    fit = MODEL.fit(X, y)
    for posterior, changes, message in (
        (fit, {"loss": br.losses.Squared()}, "unbounded"),
        (fit, {"loss": ZERO_ONE}, "labels -1 and"),
        (fit, {"tradeoff": 2}, "'catoni' and 'linear' only"),
        (fit, {"delta": 1}, "strictly between"),
        (fit, {"prior": fit.as_prior()}, "60 of these rows"),
        (fit, {"prior": [MODEL.prior, fit.to_draws(rng=0).as_prior()]}, "60 of these rows"),
        (br.Ridge(1.0).fit(X, y), {}, "infinite KL"),
        (br.KnownNoiseModel(br.Prior(), 1.0, intercept=True).fit(X, y), {}, "constant column"),
    ):
        with pytest.raises(br.InputError, match=message):
            certify(posterior, X, y, **changes)
    with pytest.raises(br.InputError, match="0-1 loss"):
        certify(fit, X, y).majority_vote()
    later = br.KnownNoiseModel(fit.as_prior(), 1.0).fit(*TRUTH.simulate(9, rng=1))
    for posterior in (fit, later):
        with pytest.raises(br.InputError, match="60 of these rows"):
            br.certify_held_out(posterior, X, y, loss=CLIPPED)


def test_seen_rows_are_recognised_in_disguise(rng):
    X, y = TRUTH.simulate(100, rng=0)
    order, ones, labels = rng.permutation(100), np.ones((100, 1)), np.sign(y)
    bits = np.sign(X)
    for source, rows, shared in (
        (Rows.of(X, y), Rows.of(X[order], y[order]), 100),
        (Rows.of(X[:51], labels[:51]), Rows.of(X[50:], labels[50:]), 1),
        (Rows.of(X, labels, intercept=True), Rows.of(np.hstack([ones, X]), labels), 100),
        (Rows.of(X, y), Rows.of(X / X.std(0), y), 100),
        (Rows.of(bits, labels), Rows.of(bits, labels), 100),
        (Rows.of(X, y, weights=np.arange(100) < 50), Rows.of(X[50:], y[50:]), 0),
    ):
        assert shared_rows(source, rows) == shared
    assert shared_rows(Rows.of(bits[:50], labels[:50]), Rows.of(bits, labels)) >= 50


@pytest.mark.parametrize(("seen", "columns"), [(5, 2), (10, 5), (200, 3), (200, 10), (200, 15)])
def test_independent_discrete_rows_are_not_refused(seen, columns, rng):
    for table in rng.integers(2, size=(100, seen + 200, columns + 1)):
        source, rows = (Rows.of(part[:, 1:], part[:, 0]) for part in np.split(table, [seen]))
        assert shared_rows(source, rows) == 0


def test_copied_rows_draw_a_warning():
    X, y = (np.concatenate([part, part[:20]]) for part in TRUTH.simulate(80, rng=0))
    with pytest.warns(br.BayesRidgeWarning, match="20% of the rows repeat"):
        certify(MODEL.fit(X, y), X, y)


def test_printed_claims_are_rounded_the_safe_way():
    X, y = TRUTH.simulate(5, rng=0)
    assert "With 95% confidence" in repr(certify(MODEL.fit(X, y), X, y))
    text = repr(certify(MODEL.fit(X, y), X, y, delta=1e-30))
    assert "With 99.9999999999% confidence" in text
    assert "vacuous" in text


@pytest.mark.parametrize(
    "learner",
    [
        br.Ridge(1.0),
        br.TunedRidge(),
        br.LDA(),
        br.QDA(),
        br.LogisticRegression(1.0),
        br.RidgeClassifier(1.0),
        br.GaussianProcess(br.kernels.RBF(), 1.0),
    ],
)
def test_no_fit_gets_a_test_set_bound_on_its_own_rows(learner):
    X, y = br.GaussianClasses([[-1, 0], [1, 0]]).simulate(100, rng=0)
    fit, loss = learner.fit(X[:50], y[:50]), br.losses.ZeroOne()
    assert br.certify_held_out(fit, X[50:], y[50:], loss=loss).bound < 0.5
    with pytest.raises(br.InputError, match="voids"):
        br.certify_held_out(fit, X[:50], y[:50], loss=loss)


def test_a_chain_of_priors_remembers_its_first_rows():
    X, y = br.GaussianClasses([[-1, 0], [1, 0]]).simulate(150, rng=0)
    first = br.KnownNoiseModel(br.Prior(), 1.0, intercept=True).fit(X[:50], y[:50])
    X = np.column_stack([np.ones(150), X])
    second = br.KnownNoiseModel(first.as_prior(), 1.0).fit(X[50:100], y[50:100])
    for fit in (second, second.gaussian(), second.to_draws(rng=0)):
        settings = {"prior": fit.as_prior(), "loss": br.losses.ZeroOne()}
        assert br.certify(fit, X[100:], y[100:], **settings).bound < 0.5
        with pytest.raises(br.InputError, match="50 of these rows"):
            br.certify(fit, X[:50], y[:50], **settings)
