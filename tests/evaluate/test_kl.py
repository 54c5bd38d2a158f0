"""KL risk against its definition, integrated on a fine grid."""

import warnings

import numpy as np
import pytest
from scipy import special, stats

import bayesridge as br

X, Y, NEW = [[1.0], [2.0]], [1.0, 3.0], np.array([[0.5], [-3.0]])
CENTRE, LEVERAGE = 7 / 6 * NEW[:, 0], NEW[:, 0] ** 2 / 6
KNOWN = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
TRUTHS = {
    "right noise": br.Truth([0.6], 1.0),
    "tiny noise": br.Truth([0.6], 0.01),
    "wide noise": br.Truth([0.6], 8.0),
    "student noise": br.Truth([0.6], 1.5, likelihood=br.likelihoods.StudentT(3)),
    "input-dependent": br.Truth(
        [0.6], lambda X: np.abs(X[..., 0]), nonlinear=lambda X: X[:, 0] ** 2
    ),
}


def by_definition(truth, log_density):
    mean, sd, dof = truth.mean(NEW), truth.sd(NEW), getattr(truth.likelihood, "dof", None)
    law = stats.norm(mean, sd) if dof is None else stats.t(dof, mean, sd * np.sqrt(1 - 2 / dof))
    u, step = np.linspace(-30, 30, 6001, retstep=True)
    y = mean + sd * np.sinh(u[:, None])
    mass = law.pdf(y) * sd * np.cosh(u[:, None]) * step
    return np.sum(mass * (law.logpdf(y) - log_density(y)), axis=0)


@pytest.mark.parametrize("truth", TRUTHS.values(), ids=TRUTHS)
def test_exact_predictives(truth):
    cases = [
        (KNOWN, stats.norm(CENTRE, np.sqrt(1 + LEVERAGE))),
        (br.Ridge(1.0, noise_sd=0.7), stats.norm(CENTRE, 0.7)),
    ]
    for dof in (1, 4, 60):
        scale = np.sqrt((dof + 11 / 6) / dof * (1 + LEVERAGE))
        cases.append((br.UnknownNoiseModel(1.0, dof / 2 - 1, dof / 2), stats.t(dof, CENTRE, scale)))
    for learner, law in cases:
        risk = br.kl_risk(learner.fit(X, Y), truth, NEW)
        assert risk.per_row == pytest.approx(by_definition(truth, law.logpdf), rel=1e-8)
        assert (risk.se, risk.reliable) == (0, True)


@pytest.mark.parametrize("name", TRUTHS)
def test_draws_are_scored_as_the_mixture_that_they_are(name, rng, monkeypatch):
    # The integral is tested even where these few draws do not reach.
    monkeypatch.setattr("bayesridge.evaluate.reach._FEWEST_DRAWS", 0)
    coef, sd = rng.normal(1, 0.3, (2, 40, 1)), rng.uniform(0.9, 1.1, (2, 40))
    parts = stats.norm(coef.reshape(-1, 1, 1) * NEW[:, 0], sd.reshape(-1, 1, 1))
    expected = by_definition(TRUTHS[name], lambda y: special.logsumexp(parts.logpdf(y), 0, 1 / 80))
    risk = br.kl_risk(br.from_draws(coef, noise_sd=sd), TRUTHS[name], NEW)
    assert abs(risk.value - expected.mean()) < risk.se / 20


def test_the_two_terms_and_the_optimal_variance():
    truth, p = br.Truth([0.6], 0.5), 1 + LEVERAGE
    risk = br.kl_risk(KNOWN.fit(X, Y), truth, NEW)
    # With the mean right only the second term is left.
    penalty = by_definition(truth, stats.norm(truth.mean(NEW), np.sqrt(p)).logpdf).mean()
    assert risk.uncertainty_penalty == pytest.approx(penalty)
    assert risk.discounted_error == pytest.approx(risk.value - penalty)
    lower, best, higher = (
        by_definition(truth, stats.norm(CENTRE, np.sqrt(factor * risk.optimal_variance)).logpdf)
        for factor in (0.999, 1, 1.001)
    )
    assert np.all(best < np.minimum(lower, higher))


def test_moment_matching_a_student():
    fit, truth = br.UnknownNoiseModel(1.0, 1.0, 1.0).fit(X, Y), TRUTHS["right noise"]
    sd = stats.t(4, scale=np.sqrt((2 + 11 / 6) / 4 * (1 + LEVERAGE))).std()
    expected = by_definition(truth, stats.norm(CENTRE, sd).logpdf)
    assert br.kl_risk(fit, truth, NEW, moment_matched=True).per_row == pytest.approx(expected)
    no_variance = br.UnknownNoiseModel(1.0).fit(X, Y)
    assert br.kl_risk(no_variance, truth, NEW, moment_matched=True).value == np.inf


@pytest.mark.parametrize("repeats", [1, 20], ids=["independent", "each draw repeated"])
@pytest.mark.parametrize("x", [2.0, 6.0, 20.0])
def test_beyond_the_draws_the_risk_is_right_or_comes_with_a_warning(repeats, x, rng):
    exact = KNOWN.fit(X, Y)
    coef = exact.to_draws(1000 // repeats, rng=rng).coef.repeat(repeats, axis=1)
    draws, reliable = br.from_draws(coef, noise_sd=1.0), []
    for distance in (0, 1, 2, 3, 4, 5, 7, 20):
        truth = br.Truth(exact.mean + distance * exact.sd, 1.0)
        expected = br.kl_risk(exact, truth, [[x]]).value
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", br.BayesRidgeWarning)
            risk = br.kl_risk(draws, truth, [[x]])
        ours = [str(w.message) for w in caught if w.category is br.BayesRidgeWarning]
        assert ["moment_matched" in message for message in ours] == [True] * (not risk.reliable)
        assert not risk.reliable or abs(risk.value - expected) < 4 * risk.se
        matched = br.kl_risk(draws, truth, [[x]], moment_matched=True)
        assert abs(matched.value - expected) < 4 * matched.se
        reliable.append(risk.reliable)
    assert reliable[0]
    assert not reliable[-1]


@pytest.mark.parametrize("model", [KNOWN, br.UnknownNoiseModel(1.0, 2.0, 1.0)])
def test_each_replicate_is_scored_against_its_own_truth(model, rng):
    truth = br.Truth(br.Prior(), 1.0, n_features=2).draw(rng, replicates=3)
    Xs, ys = truth.simulate(30, rng)
    new, exact = rng.normal(size=(20, 2)), model.fit(Xs, ys)
    together = br.kl_risk(exact, truth, new)
    for i in range(3):
        alone = br.kl_risk(model.fit(Xs[i], ys[i]), br.Truth(truth.coef[i], 1.0), new)
        assert together.per_row[i] == pytest.approx(alone.per_row)
        assert together.discounted_error[i] == pytest.approx(alone.discounted_error)
    sampled = br.kl_risk(exact.to_draws(rng=rng), truth, new)
    assert np.all(np.abs(sampled.value - together.value) < 4 * sampled.se)


def test_bad_arguments_are_refused():
    for message, learner, truth in [
        ("must be a Truth", KNOWN, [1.0]),
        (r"truth\.draw", KNOWN, br.Truth(br.Prior(), 1.0, n_features=1)),
        ("2 features", KNOWN, br.Truth([1.0, 2.0], 1.0)),
        ("sd is 0", KNOWN, br.Truth([1.0], lambda X: 0 * X[:, 0])),
        ("noise_sd=", br.Ridge(1.0), br.Truth([1.0], 1.0)),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.kl_risk(learner.fit(X, Y), truth, NEW)
