"""Each evaluator against brute force, for each likelihood, with SciPy's own distributions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats

import bayesridge as br
from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT

LAWS = {
    Bernoulli(): lambda score: stats.bernoulli(special.expit(score)),
    Poisson(): lambda score: stats.poisson(np.exp(score)),
    StudentT(4, 0.5): lambda score: stats.t(4, score, 0.5),
}
X = np.array([[0.1], [1.0], [-2.0]])
TARGETS = dict(zip(LAWS, np.array([[1.0, 0, 0], [0, 7, 1], [0.2, 9, -1.3]]), strict=True))
every_likelihood = pytest.mark.parametrize("likelihood", LAWS, ids=repr)
pytestmark = pytest.mark.filterwarnings("ignore:WAIC is unreliable")


def log_chance(law, y):
    return law.logpmf(y) if hasattr(law.dist, "logpmf") else law.logpdf(y)


@pytest.fixture(params=["gaussian", "draws"])
def case(request, likelihood, rng):
    """A posterior of one coefficient, and the same as many points with weights."""
    if request.param == "draws":
        w = rng.normal(0.4, 0.7, 2000)
        return br.from_draws(w.reshape(4, -1, 1), likelihood=likelihood), w, np.full(2000, 1 / 2000)
    z = np.linspace(-10, 10, 20001)
    posterior = br.GaussianPosterior([0.4], [[0.49]], likelihood=likelihood)
    return posterior, 0.4 + 0.7 * z, special.softmax(-(z**2) / 2)


@every_likelihood
def test_errors_and_waic(likelihood, case):
    (posterior, w, share), y = case, TARGETS[likelihood]
    law = LAWS[likelihood](X * w)
    logs, means = log_chance(law, y[:, None]), law.mean()
    log_loss = -np.log(np.exp(logs) @ share)
    for loss, of in {
        br.losses.Squared(): np.square,
        br.losses.Absolute(): np.abs,
        br.losses.ClippedSquared(0.3): lambda r: np.minimum(r**2, 0.3),
    }.items():
        gibbs, bayes = of(means - y[:, None]) @ share, of(means @ share - y)
        assert_allclose(br.gibbs_error(posterior, X, y, loss=loss).per_row, gibbs, rtol=1e-6)
        assert_allclose(br.bayes_error(posterior, X, y, loss=loss).per_row, bayes, rtol=1e-6)
    assert_allclose(br.gibbs_error(posterior, X, y, loss=br.losses.Log()).per_row, -logs @ share)
    assert_allclose(br.bayes_error(posterior, X, y, loss=br.losses.Log()).per_row, log_loss)
    assert_allclose(posterior.predict(X).log_prob(y), -log_loss)
    spread = logs**2 @ share - (logs @ share) ** 2
    assert_allclose(br.waic(posterior, X, y).per_row, log_loss + spread, rtol=1e-6)


@every_likelihood
def test_moments_and_intervals(likelihood, case):
    posterior, w, share = case
    law, predictive = LAWS[likelihood](X * w), posterior.predict(X)
    mean = law.mean() @ share
    assert_allclose(predictive.mean, mean)
    assert_allclose(predictive.score_mean, X[:, 0] * (w @ share))
    assert_allclose(predictive.variance, (law.var() + law.mean() ** 2) @ share - mean**2)
    for chance, end, of_mean in zip(
        (0.05, 0.95), predictive.interval(), predictive.interval(noise=False), strict=True
    ):
        assert_allclose((law.mean() <= of_mean[:, None]) @ share, chance, atol=1e-3)
        below = law.cdf(end[:, None]) @ share
        if isinstance(likelihood, StudentT):
            assert_allclose(below, chance)
        else:
            assert np.all((law.cdf(end[:, None] - 1) @ share < chance) & (chance <= below))


@pytest.mark.slow
@every_likelihood
def test_kl_risk(likelihood, case):
    posterior, w, share = case
    expected = []
    for x in X[:, 0]:
        true, law = LAWS[likelihood](0.7 * x), LAWS[likelihood](x * w)

        def term(y, true=true, law=law):
            own = log_chance(true, y)
            return np.exp(own) * (own - special.logsumexp(log_chance(law, y), b=share))

        if isinstance(likelihood, StudentT):
            expected.append(integrate.quad(term, -np.inf, np.inf)[0])
        else:
            expected.append(sum(map(term, range(int(true.ppf(1 - 1e-14)) + 1))))
    found = br.kl_risk(posterior, br.Truth([0.7], likelihood=likelihood), X)
    assert_allclose(found.per_row, expected, rtol=1e-4 if found.se else 1e-6)


@pytest.mark.slow
@every_likelihood
def test_the_monte_carlo_error_is_the_spread_of_repeats(likelihood, rng):
    draws = [br.from_draws(w, likelihood=likelihood) for w in rng.normal(0.4, 0.3, (60, 2, 250, 1))]
    truth, y = br.Truth([0.5], likelihood=likelihood), TARGETS[likelihood]
    for score in (lambda q: br.kl_risk(q, truth, X), lambda q: br.bayes_error(q, X, y)):
        values, errors = np.transpose([(found.value, found.se) for found in map(score, draws)])
        assert abs(np.log(values.std(ddof=1) / errors.mean())) < 4 / np.sqrt(2 * 59)


@pytest.mark.parametrize(
    ("likelihood", "mean", "sd", "y"),
    [
        (Poisson(), 1.6, 0.3, 500),
        (Poisson(), 12, 2.0, 0),
        (Poisson(), -30, 8.0, 3),
        (Poisson(), 13, 1.0, 10**6),
        (Poisson(), 1, 1e-7, 3),
        (StudentT(1, 0.01), 0, 10.0, 3),
        (StudentT(30, 1.0), 0, 3.0, 100),
        (StudentT(1000, 1.0), 0, 1.0, 60),
    ],
)
def test_an_unlikely_or_sharp_observation_keeps_its_density(likelihood, mean, sd, y):
    counts = isinstance(likelihood, Poisson)
    ends = mean - 12 * sd, mean + 12 * sd, *([np.log(y + 0.01) + 3] * (counts and sd > 1e-3))
    score = np.linspace(min(ends), max(*ends, 0 if counts else y + 9), 400001)
    law = (
        stats.poisson(np.exp(score)) if counts else stats.t(likelihood.dof, score, likelihood.scale)
    )
    logs = log_chance(law, y) + stats.norm.logpdf(score, mean, sd)
    expected = special.logsumexp(logs) + np.log(np.ptp(score) / 400000)
    predictive = br.GaussianPosterior([mean], [[sd**2]], likelihood=likelihood).predict([[1]])
    assert_allclose(predictive.log_prob([y]), expected, atol=1e-7)


def test_large_counts_have_the_kl_of_two_poissons():
    posterior = br.GaussianPosterior([1.0001], [[1e-30]], likelihood=Poisson())
    x = np.array([3.0, 8, 14])
    true, own = np.exp(x), np.exp(1.0001 * x)
    found = br.kl_risk(posterior, br.Truth([1.0], likelihood=Poisson()), x[:, None])
    assert_allclose(found.per_row, special.kl_div(true, own), rtol=1e-6)


def test_a_sampled_scale_is_each_draws_own(rng):
    w, scale = rng.normal(size=(2, 50, 1)), rng.uniform(0.5, 2, (2, 50))
    draws = br.from_draws(w, noise_sd=scale, likelihood=StudentT(5))
    y = TARGETS[StudentT(4, 0.5)]
    expected = stats.t.pdf(y[:, None], 5, X * w.ravel(), scale.ravel()).mean(axis=1)
    assert_allclose(draws.predict(X).log_prob(y), np.log(expected))
    assert_allclose(draws.predict(X).noise_variance, stats.t.var(5, 0, scale).mean())


def test_both_codings_of_the_labels_score_alike():
    posterior, y = br.GaussianPosterior([0.4], [[1]], likelihood=Bernoulli()), np.array([1, 0, 0])
    for loss in (br.losses.ZeroOne(), br.losses.Logistic(), br.losses.Squared(), br.losses.Log()):
        for error in (br.gibbs_error, br.bayes_error):
            values = [error(posterior, X, coded, loss=loss).per_row for coded in (y, 2 * y - 1)]
            assert_allclose(*values)
    assert br.bayes_error(posterior, X, y, loss=br.losses.ZeroOne()).per_row.tolist() == [0, 1, 0]


def test_what_cannot_be_scored_is_refused():
    classes, counts = (
        br.GaussianPosterior([1], [[1]], likelihood=k) for k in (Bernoulli(), Poisson())
    )
    two, line = br.Truth([1], likelihood=Bernoulli()), br.KnownNoiseModel(br.Prior(), 1.0)
    for message, call in {
        "labels 0 and 1": lambda: br.bayes_error(classes, X, [1, 2, 1]),
        "or -1 and": lambda: br.waic(classes, X, [1, 0, -1]),
        "counts 0, 1": lambda: counts.predict(X).log_prob([1, 0.5, 2]),
        "makes two classes": lambda: br.kl_risk(line.fit(X, [1, 0, 1]), two, X),
        "posterior.gaussian": lambda: br.kl_risk(classes, two, X, moment_matched=True),
        "closed form needs": lambda: br.bayes_risk(line, two, X, X),
        "Simulate instead": lambda: br.ridge_law(br.Ridge(1.0), two, X),
        "run_study": lambda: br.mutual_information(line, two, X),
        "Leave out noise_sd.": lambda: br.from_draws([[[1]]], noise_sd=1, likelihood=Poisson()),
        "fixes the noise": lambda: br.Truth([1], 1.0, likelihood=Poisson()),
        "needs noise_sd": lambda: br.Truth([1]),
        "above 2": lambda: br.Truth([1], likelihood=StudentT(2, 1)),
        "gives the scale": lambda: br.GLM(br.Prior(), StudentT(4)),
        "must be br.likelihoods": lambda: br.GLM(br.Prior(), Poisson),
        "log rate reaches": lambda: br.Truth([100], likelihood=Poisson()).simulate(9, rng=0),
    }.items():
        with pytest.raises(br.InputError, match=message):
            call()


@every_likelihood
def test_a_truth_simulates_from_its_likelihood(likelihood):
    truth = br.Truth([0.7], likelihood=likelihood, design=X)
    law, y = LAWS[likelihood](0.7 * X[:, 0]), truth.simulate(3, rng=0, replicates=4000)[1]
    assert_allclose([truth.mean(X), truth.sd(X)], [law.mean(), law.std()])
    for cut in (0, 0.6, 2):
        chance = law.cdf(cut)
        assert np.all(abs((y <= cut).mean(0) - chance) <= 4 * np.sqrt(chance * (1 - chance) / 4000))


@every_likelihood
def test_saving_keeps_the_likelihood(likelihood, case, tmp_path):
    br.save(case[0], tmp_path / "fit.nc")
    loaded, y = br.load(tmp_path / "fit.nc"), TARGETS[likelihood]
    assert loaded.likelihood == loaded.gaussian().likelihood == likelihood
    assert_allclose(loaded.predict(X).log_prob(y), case[0].predict(X).log_prob(y))
