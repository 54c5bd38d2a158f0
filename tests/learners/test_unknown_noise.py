import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors, dense_posterior, with_ones
from scipy import integrate, optimize, stats

import bayesridge as br


@pytest.mark.parametrize("n", [3, 20])
def test_evidence_and_predictive_are_those_of_a_multivariate_t(n, rng):
    X, y, weights = rng.normal(size=(n, 4)), rng.normal(size=n), rng.uniform(0.5, 2, n)
    weights[-1] = 1
    sd, mean = np.array([1, 2, 0.5, 1]), rng.normal(size=4)
    model = br.UnknownNoiseModel(0.7, 2.5, 1.5, unit_prior=br.Prior(sd, mean))

    def marginal(rows):
        shape = np.diag(1 / weights[rows]) + X[rows] * sd**2 @ X[rows].T / 0.7
        return stats.multivariate_t(X[rows] @ mean, shape * 1.5 / 2.5, df=5).logpdf(y[rows])

    rows = np.arange(n)
    posterior = model.fit(X, y, weights)
    assert posterior.log_evidence == pytest.approx(marginal(rows))
    assert_allclose(posterior.loo(), [marginal(rows) - marginal(rows != i) for i in rows])
    earlier = model.fit(X[:-1], y[:-1], weights[:-1])
    assert_allclose(earlier.predict(X[-1:]).log_prob(y[-1:]), marginal(rows) - marginal(rows[:-1]))


@pytest.mark.slow
@pytest.mark.parametrize("penalty", [0.0, 0.7])
@pytest.mark.parametrize("tempering", [1.0, 0.6])
def test_intercept_and_tempering_by_integrating_over_the_noise(penalty, tempering, rng):
    X, y = rng.normal(size=(12, 2)) + 3, rng.normal(size=12)
    unit_sd = np.array([2.0, 0.3])
    model = br.UnknownNoiseModel(
        penalty, 2.0, 1.0, unit_prior=br.Prior(unit_sd), intercept=True, tempering=tempering
    )
    unit_cov = np.diag(unit_sd**2) / (penalty or 1e-30)
    mean, unit = dense_posterior(X, y, np.zeros(2), unit_cov, 1, np.full(12, tempering), True)

    def joint(s2):
        log = tempering * stats.norm(with_ones(X) @ mean, s2**0.5).logpdf(y).sum()
        log += stats.multivariate_normal(cov=s2 * unit_cov).logpdf(mean[1:]) if penalty else 0
        log -= stats.multivariate_normal(cov=s2 * unit).logpdf(np.zeros(3))
        return np.exp(log) * stats.invgamma(2.0, scale=1.0).pdf(s2)

    evidence, moment = (
        integrate.quad(lambda s2, k=k: s2**k * joint(s2), 0, np.inf, epsabs=0)[0] for k in (0, 1)
    )
    posterior = model.fit(X, y)
    assert posterior.log_evidence == pytest.approx(np.log(evidence))
    assert_allclose(posterior.cov, unit * moment / evidence, rtol=1e-6)
    refits = [model.fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(12)]
    expected = [fit.predict(X[[i]]).log_prob(y[[i]])[0] for i, fit in enumerate(refits)]
    assert_allclose(posterior.loo(), expected)


def test_flat_priors_give_classical_intervals(rng):
    x, y = rng.normal(size=15), rng.normal(size=15)
    posterior = br.UnknownNoiseModel(0.0, intercept=True).fit(x[:, None], y)
    line = stats.linregress(x, y)
    half = stats.t(13).ppf(0.975) * np.array([line.intercept_stderr, line.stderr])
    assert_allclose(posterior.interval(0.95)[1], np.array([line.intercept, line.slope]) + half)
    assert posterior.dof == 13
    assert br.UnknownNoiseModel(0.0, -0.5, intercept=True).fit(x[:, None], y).dof == 12


def test_loo_of_a_row_that_carries_all_the_misfit(rng):
    X = rng.normal(size=(10, 2))
    y = X @ [1, 2] + rng.normal(size=10) * 1e-3 + 1e7 * (np.arange(10) == 4)
    model = br.UnknownNoiseModel(0.0)
    expected = model.fit(np.delete(X, 4, 0), np.delete(y, 4)).predict(X[[4]]).log_prob(y[[4]])
    assert model.fit(X, y).loo()[4] == pytest.approx(expected[0], rel=1e-6)


def test_samples_have_the_posterior_moments(rng):
    posterior = br.UnknownNoiseModel(1.0, 3.0, 2.0).fit(rng.normal(size=(6, 2)), rng.normal(size=6))
    deviations = posterior.sample(40_000, rng) - posterior.mean
    assert_within_errors(deviations[:, :, None] * deviations[:, None, :], posterior.cov)


def test_too_few_degrees_of_freedom_give_infinite_spread_not_nan():
    posterior = br.UnknownNoiseModel(1.0).fit([[1, 0], [2, 0]], [1, 3])
    assert np.isinf(posterior.sd).all()
    assert not np.isnan(posterior.cov).any()
    assert np.isfinite(posterior.interval()).all()
    with pytest.raises(br.InputError, match="no covariance"):
        posterior.gaussian()


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (br.UnknownNoiseModel(0.0), np.eye(2), [1, 2], "0 degrees of freedom"),
        (br.UnknownNoiseModel(0.0, 2, 1), np.eye(2, 3), [1, 2], "rank 2"),
        (br.UnknownNoiseModel(0.0), [[1, 2], [2, 4], [3, 6]], [1, 2, 4], "rank 1"),
        (br.UnknownNoiseModel(0.0, intercept=True), [[0.1]] * 3, [1, 2, 4], "rank 0"),
        (br.UnknownNoiseModel(0.0), [[1], [2], [3]], [0.1, 0.2, 0.3], "fits y exactly"),
        (br.EmpiricalBayes(intercept=True), [[1], [2], [3]], [0.1] * 3, "is y constant"),
    ],
)
def test_an_improper_posterior_is_refused(model, X, y, message):
    with pytest.raises(br.ImproperPosteriorError, match=message):
        model.fit(X, y)


def test_loo_lacks_only_a_row_that_alone_fixes_a_flat_coefficient(rng):
    X, y = np.column_stack([rng.normal(size=8), np.arange(8) == 5]), rng.normal(size=8)
    model, others = br.UnknownNoiseModel(0.0, intercept=True), np.arange(8) != 5
    found = model.fit(X, y).loo()
    assert np.isnan(found[5])
    np.testing.assert_allclose(found[others], model.fit(X[others, :1], y[others]).loo())


@pytest.mark.parametrize("shape", [(30, 4), (40, 60)])
@pytest.mark.parametrize("intercept", [False, True])
def test_empirical_bayes_maximises_the_evidence(shape, intercept, rng):
    X = rng.normal(size=shape)
    y = X @ rng.normal(size=shape[1]) + 4 * rng.normal(size=shape[0])
    # Contrasts that are blind to the intercept, as in restricted maximum likelihood.
    contrasts = np.linalg.svd(np.ones((shape[0], 1)))[0][:, int(intercept) :].T

    def minus_log_evidence(log_penalty):
        Z, t = contrasts @ X, contrasts @ y
        cov = np.eye(len(t)) + Z @ Z.T / np.exp(log_penalty)
        return np.linalg.slogdet(cov)[1] + len(t) * np.log(t @ np.linalg.solve(cov, t))

    best = optimize.minimize_scalar(minus_log_evidence, bounds=(-8, 8), options={"xatol": 1e-9})
    posterior = br.EmpiricalBayes(intercept=intercept).fit(X, y)
    assert posterior.model.penalty == pytest.approx(np.exp(best.x), rel=1e-5)
    assert_allclose(posterior.model.fit(X, y).cov, posterior.cov, atol=1e-10)


@pytest.mark.parametrize("intercept", [False, True])
def test_empirical_bayes_gives_the_same_fit_in_any_units(intercept, rng):
    X, y = br.Truth([1.0, -2.0, 0.0], 1.0).simulate(30, rng)
    for standardize, units in ((False, 1e-7), (True, np.array([1e-8, 1e8, 3]))):
        learner = br.EmpiricalBayes(standardize=standardize, intercept=intercept)
        plain, scaled = learner.fit(X, y).predict(X), learner.fit(X * units, y * 1e6)
        assert_allclose(scaled.predict(X * units).mean, plain.mean * 1e6, rtol=1e-9)
        assert_allclose(scaled.predict(X * units).sd, plain.sd * 1e6, rtol=1e-9)


def test_standardising_leaves_a_constant_column_out_of_the_fit(rng):
    X, y = br.Truth([1.0, -2.0], 1.0).simulate(3001, rng)
    learner = br.EmpiricalBayes(standardize=True, intercept=True)
    padded = np.column_stack([X, np.full(3001, 0.1)])
    assert_allclose(learner.fit(padded, y).predict(padded).sd, learner.fit(X, y).predict(X).sd)


def test_empirical_bayes_at_the_ends_of_its_range(rng):
    X = rng.normal(size=(20, 3))
    with pytest.warns(br.BayesRidgeWarning, match="smallest penalty"):
        noiseless = br.EmpiricalBayes().fit(X, X @ [1, 2, 3])
    assert noiseless.model.penalty > 0
    assert_allclose(noiseless.mean, [1, 2, 3], rtol=1e-9)
    with pytest.warns(br.BayesRidgeWarning, match="largest penalty"):
        no_signal = br.EmpiricalBayes().fit(X, np.linalg.svd(X)[0][:, -1])
    assert np.isfinite(no_signal.model.penalty)
    assert_allclose(no_signal.mean, 0, atol=1e-12)
