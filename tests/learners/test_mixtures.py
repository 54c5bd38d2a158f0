"""The hierarchical and sparse posteriors, against dense formulas on the rows' joint density."""

import json
from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import logsumexp

import bayesridge as br

EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
PRECISIONS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18]) ** -2
SCHOOLS = np.column_stack([np.ones(8), np.eye(8)])
MODEL = br.HierarchicalModel(br.Prior([5] + [1] * 8), stats.halfcauchy(scale=5), 1.0, range(1, 9))
FIT = MODEL.fit(SCHOOLS, EFFECTS, PRECISIONS)
# So wide that it is flat to 1e-7, and its density is then taken out of the evidence.
FLAT = 1e4


class Dense:
    """A mixture of priors N(mean, cov) with their noise sds and log masses."""

    def __init__(self, X, y, weights, intercept, mean, parts):
        covs, self.sds, logs = map(np.array, zip(*parts, strict=True))
        if intercept:
            X, mean = np.column_stack([np.ones(len(y)), X]), np.r_[0, mean]
            covs = np.pad(covs, ((0, 0), (1, 0), (1, 0)))
            covs[:, 0, 0] = FLAT**2
        self.X, self.y, self.weights, r = X, y, weights, y - X @ mean
        gram = X.T @ (weights[:, None] * X) / self.sds[:, None, None] ** 2
        lifted = np.eye(len(mean)) + covs @ gram
        self.covs = np.linalg.solve(lifted, covs)
        pull = X.T @ (weights * r) / self.sds[:, None] ** 2
        self.means = mean + np.einsum("kij,kj->ki", self.covs, pull)
        logs = logs + stats.norm.logpdf(r, 0, self.sds[:, None] / weights**0.5).sum(axis=1)
        logs += ((pull * (self.means - mean)).sum(axis=1) - np.linalg.slogdet(lifted)[1]) / 2
        self.shares = np.exp(logs - logsumexp(logs))
        self.log_evidence = logsumexp(logs) - intercept * stats.norm.logpdf(0, 0, FLAT)
        self.mean = self.shares @ self.means
        self.cov = np.tensordot(self.shares, self.covs, 1)
        self.cov += np.cov(self.means.T, aweights=self.shares, bias=True)

    def law(self, x, noise):
        variances = self.covs @ x @ x + noise * self.sds**2
        return stats.norm(self.means @ x, np.sqrt(variances + 1e-300))


def nodes(law, low, high):
    """Gauss-Legendre nodes in the log, with their log masses."""
    if np.isscalar(law):
        return [(law, 0.0)]
    low, high = np.log([max(low, law.support()[0]), min(high, law.support()[1])])
    points, weights = np.polynomial.legendre.leggauss(130)
    values = np.exp(low + (high - low) * (points + 1) / 2)
    return zip(
        values, np.log(weights * (high - low) / 2 * values) + law.logpdf(values), strict=True
    )


def hierarchical(scale, noise_sd, pooled, intercept):
    cov, mean = np.diag([1.0, 4.0, 0.5, 2.0]), np.array([0.5, 0.0, -1.0, 0.2])
    cov[0, 2] = cov[2, 0] = 0.4
    mask = np.isin(range(4), range(4) if pooled is None else pooled)
    parts = [
        (cov * np.outer(*[np.where(mask, a, 1.0)] * 2), b, p + q)
        for (a, p), (b, q) in product(nodes(scale, 1e-5, 200), nodes(noise_sd, 0.02, 60))
    ]
    prior = br.Prior.from_cov(cov, mean)
    return br.HierarchicalModel(prior, scale, noise_sd, pooled, intercept=intercept), mean, parts


def sparse(intercept):
    masks = [np.isin(range(4), support) for support in combinations(range(4), 2)]
    parts = [(np.diag(2.25 * mask), 0.8, -np.log(6)) for mask in masks]
    return br.SparseModel(br.SparseCoefficients(2, 1.5), 0.8, intercept=intercept), [0] * 4, parts


WEAK, NOISE = stats.gamma(2), stats.invgamma(4, scale=3)
CASES = {
    "both scales": (hierarchical(WEAK, NOISE, None, False), 12),
    "unpooled and an intercept": (hierarchical(WEAK, NOISE, [0, 2], True), 12),
    "wide": (hierarchical(WEAK, NOISE, [0, 1, 2], False), 2),
    "bounded": (hierarchical(stats.loguniform(0.1, 3), stats.uniform(0.5, 1), [1], True), 9),
    "scale only": (hierarchical(WEAK, 0.8, None, True), 3),
    "noise only": (hierarchical(2.0, NOISE, [3], False), 12),
    "neither": (hierarchical(2.0, 0.8, [1, 3], True), 12),
    "sparse": (sparse(False), 6),
    "sparse and wide, with an intercept": (sparse(True), 3),
}


@pytest.fixture(params=CASES, scope="module")
def case(request):
    (model, mean, parts), n = CASES[request.param]
    rng = np.random.default_rng(1)
    X, weights = rng.normal(1, 1, (n, 4)), rng.uniform(0.5, 2, n)
    y = X @ [1, 0, -1, 0.5] + rng.normal(size=n)

    def dense(rows=slice(None)):
        return Dense(X[rows], y[rows], weights[rows], model.intercept, np.array(mean), parts)

    return model.fit(X, y, weights), dense


def test_moments_and_evidence(case):
    fit, dense = case[0], case[1]()
    assert_allclose(fit.log_evidence, dense.log_evidence, atol=1e-6)
    assert_allclose(fit.mean, dense.mean, atol=1e-6)
    assert_allclose(fit.cov, dense.cov, rtol=1e-5, atol=1e-6)
    assert_allclose(fit.sd**2, dense.cov.diagonal(), rtol=1e-5)


def test_predictions_and_intervals(case):
    fit, dense = case[0], case[1]()
    x = np.array([0.3, -1, 2, 0.5])
    found, row = fit.predict([x]), np.r_[[1.0] * fit.model.intercept, x]
    assert_allclose(np.exp(found.log_prob([1.0])), dense.shares @ dense.law(row, 1).pdf(1), 1e-5)
    assert_allclose(found.variance, row @ dense.cov @ row + dense.shares @ dense.sds**2, 1e-5)
    for noise in (True, False):
        ends = np.array(found.interval(0.8, noise=noise))
        assert_allclose(dense.law(row, noise).cdf(ends) @ dense.shares, [0.1, 0.9], atol=1e-6)
    for axis, lower in zip(np.eye(len(row)), fit.interval(0.8)[0], strict=True):
        below, above = dense.law(axis, 0).cdf([[lower - 1e-9], [lower + 1e-9]]) @ dense.shares
        assert below - 1e-6 < 0.1 < above + 1e-6


def test_leave_one_out_is_a_ratio_of_evidences(case):
    fit, dense = case
    whole = dense()
    rest = [dense(np.arange(len(whole.y)) != row).log_evidence for row in range(2)]
    assert_allclose(fit.loo()[:2], whole.log_evidence - np.array(rest), atol=1e-5)


@pytest.mark.slow
def test_draws_have_the_exact_moments(case):
    fit, dense = case[0], case[1]()
    centred = fit.sample(100_000, rng=0) - dense.mean
    products = (centred[:, :, None] * centred[:, None] - dense.cov).reshape(len(centred), -1)
    series = np.hstack([centred, products])
    assert np.all(np.abs(series.mean(axis=0)) < 4.5 * stats.sem(series))


def test_a_saved_fit_is_the_same(case, tmp_path):
    br.save(case[0], tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert loaded.model == case[0].model
    assert_allclose(loaded.loo(), case[0].loo())


def test_eight_schools():
    found = [FIT.log_evidence, FIT.mean[0], FIT.sd[0], FIT.predict(SCHOOLS).mean[0]]
    assert_allclose(found, [-31.3113473523, 4.39682071, 3.31770446, 6.21188420], atol=1e-7, rtol=0)
    scale = FIT.hyperparameters.loc["scale"]
    assert_allclose(scale[["mean", "sd"]], [3.59770548, 3.21995841], atol=1e-7, rtol=0)
    assert_allclose(FIT.hyperparameter_cdf("scale", [-1, 1]), [0, 0.19990085], atol=1e-7)

    def density(tau):
        cov = 25 + np.diag(tau**2 + 1 / PRECISIONS)
        return stats.halfcauchy.pdf(tau, 0, 5) * stats.multivariate_normal.pdf(EFFECTS, cov=cov)

    masses = [integrate.quad(density, 0, end, epsabs=0)[0] for end in scale[["lower", "upper"]]]
    assert_allclose(np.array(masses) / np.exp(-31.3113473523), [0.05, 0.95], atol=1e-7)
    draws = FIT.to_draws(10_000, rng=0).idata["posterior"]["scale"].to_numpy().ravel()
    assert len(np.unique(draws)) == draws.size
    assert stats.kstest(draws, lambda x: FIT.hyperparameter_cdf("scale", x)).pvalue > 0.001


@pytest.mark.parametrize(
    ("name", "sd", "noise_sd"),
    [
        ("sblri-blr", 10, stats.halfnorm(scale=10)),
        ("kidiq-kidscore_momhsiq", 1e6, stats.halfcauchy(scale=2.5)),
    ],
)
def test_posteriordb(reference, name, sd, noise_sd):
    data = json.loads((reference / "posteriordb" / f"{name}.json").read_text())
    fit = br.HierarchicalModel(br.Prior(sd), 1.0, noise_sd).fit(data["X"], data["y"])
    noise = fit.hyperparameters.loc["noise_sd"]
    assert np.all(
        np.abs(np.r_[fit.mean, noise["mean"]] - data["mean"]) < 4 * np.r_[data["mcse_mean"]]
    )
    # The reference has 10,000 nearly independent draws.
    assert_allclose(np.r_[fit.sd, noise["sd"]], data["sd"], rtol=4 / np.sqrt(2 * 10_000))


@pytest.mark.parametrize(("n", "unit"), [(20, 1e-12), (20, 1e12), (200_000, 1.0)])
def test_the_grid_finds_any_unit_and_any_sharpness(n, unit, rng):
    X, y = br.Truth([1.0, 2.0], 0.5).simulate(n, rng)
    vague = stats.loguniform(1e-30, 1e30)
    fit = br.HierarchicalModel(br.Prior(1e8 * unit), 1.0, vague).fit(X, unit * y)
    rss = np.linalg.lstsq(X, unit * y)[1][0]
    ends = np.sqrt(rss / stats.chi2.ppf([0.95, 0.05], n - 2))
    assert_allclose(fit.hyperparameters.loc["noise_sd", ["lower", "upper"]], ends, rtol=1e-6)


def test_both_modes_count_when_prior_and_data_conflict():
    model = br.HierarchicalModel(br.Prior(), stats.halfcauchy(scale=1e-7), 1.0)
    taus = np.exp(np.linspace(-45, 25, 20_001))
    density = taus * stats.halfcauchy.pdf(taus, 0, 1e-7) * stats.norm.pdf(6.3, 0, np.hypot(1, taus))
    mean = 6.3 * np.average(taus**2 / (1 + taus**2), weights=density)
    assert 1 < mean < 5
    fit = model.fit([[1.0]], [6.3])
    assert_allclose(fit.mean, mean, rtol=1e-6)
    # The density of the scale falls like its -3rd power.
    assert np.isinf(fit.hyperparameters.loc["scale", "sd"])


def test_a_variance_that_does_not_exist_is_infinite():
    fit = br.HierarchicalModel(br.Prior(), stats.halfcauchy(), 1.0).fit([[1.0, 0.0]], [1.0])
    assert np.isinf(fit.sd).tolist() == np.isinf(fit.cov.diagonal()).tolist() == [False, True]
    assert np.isinf(br.gibbs_error(fit, [[0.0, 1.0]], [0.0]).value)
    with pytest.raises(br.InputError, match="no Gaussian matches"):
        fit.gaussian()


def test_an_outlier_is_left_out_and_predicted_exactly(rng):
    X, y = br.Truth([1.0, 2.0], 0.5).simulate(60, rng)
    model, y[0] = br.HierarchicalModel(br.Prior(1e6), 1.0, stats.loguniform(1e-9, 1e9)), 500.0
    coef, rss = np.linalg.lstsq(X[1:], y[1:])[:2]
    spread = rss[0] / 57 * (1 + X[0] @ np.linalg.solve(X[1:].T @ X[1:], X[0]))
    expected = stats.t.logpdf(500, 57, X[0] @ coef, spread**0.5)
    assert_allclose(model.fit(X, y).loo()[0], expected, rtol=1e-7)
    assert_allclose(model.fit(X[1:], y[1:]).predict(X[:1]).log_prob(y[:1]), expected, rtol=1e-7)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["unpooled and an intercept", "sparse"])
def test_replicates_updates_and_rows_of_weight_0(name, rng):
    model, truth = CASES[name][0][0], br.Truth([1, 0, -1, 0.5], 1.0)
    X, y = truth.simulate(10, rng, replicates=3)
    together, last = model.fit(X, y), model.fit(X[2], y[2])
    assert_allclose(together.summary().loc[2], last.summary())
    assert_allclose(br.kl_risk(together, truth, X).value[2], br.kl_risk(last, truth, X[2]).value)
    assert together.to_draws(5, 2, rng).coef.shape[:3] == (3, 2, 5)
    rest = model.fit(X[2, 1:], y[2, 1:])
    assert_allclose(rest.update(X[2, :1], y[2, :1]).mean, last.mean, atol=1e-7)
    without = model.fit(X[2], y[2], np.arange(10) > 0)
    assert_allclose(without.loo(), [last.loo()[0], *rest.loo()], atol=1e-5)


@pytest.mark.slow
def test_inclusion_is_calibrated_and_the_true_prior_has_the_least_risk():
    prior = br.SparseCoefficients(2, 2.0)
    truth = br.Truth(prior, 1.0, n_features=6).draw(0, 200)
    fit = br.SparseModel(prior, 1.0).fit(*truth.simulate(5, 1))
    assert_allclose(fit.inclusion.sum(axis=-1), 2)
    surprise = (((truth.coef != 0) - fit.inclusion) * fit.inclusion).sum(axis=-1)
    assert abs(surprise.mean()) < 4 * stats.sem(surprise)
    gaussian = br.KnownNoiseModel(br.Prior(2 / 3**0.5), 1.0).fit(*truth.simulate(5, 1))
    risks = [br.kl_risk(own, truth, truth.inputs(20, 2)).value for own in (gaussian, fit)]
    assert np.mean(risks[0] - risks[1]) > 4 * stats.sem(risks[0] - risks[1])


def test_pooled_columns_by_name():
    frame = pd.DataFrame(SCHOOLS, columns=list("mabcdefgh"))
    prior = br.Prior(pd.Series(MODEL.prior.sd, frame.columns))
    model = replace(MODEL, prior=prior, pooled=list("hgfedcba"))
    assert_allclose(model.fit(frame.iloc[:, ::-1], EFFECTS, PRECISIONS).mean[::-1], FIT.mean)


def test_a_study_file_names_both_and_a_changed_hyperprior_is_another_study(tmp_path):
    text = """
        sizes = [8]
        replicates = 3
        test_rows = 5
        metrics = ["kl_risk", "mean_coverage", "gibbs_test"]
        truths.one = {coef = [1.0, 0.0], noise_sd = 1.0}
        learners.sparse = {kind = "sparse", prior = {kind = "sparse", nonzero = 1}, noise_sd = 1}
        [learners.pooled]
        kind = "hierarchical"
        prior = {sd = 1}
        scale = {kind = "gamma", a = 2}
        noise_sd = {kind = "halfnorm", scale = 3}
    """
    (tmp_path / "study.toml").write_text(text)
    plan = br.read_study(tmp_path / "study.toml")
    typed = br.HierarchicalModel(br.Prior(), stats.gamma(2), stats.halfnorm(0, 3))
    assert plan["learners"]["pooled"] == typed
    assert np.isfinite(br.run_study(**plan, out=tmp_path / "out")["mean"]).all()
    plan["learners"]["pooled"] = replace(typed, scale=stats.gamma(3))
    with pytest.raises(br.InputError, match="learners"):
        br.run_study(**plan, out=tmp_path / "out")


@pytest.mark.slow
def test_the_verdict_covers_the_scale():
    right = FIT.to_draws(rng=0).idata["posterior"]
    assert br.agreement(right, FIT)
    found = br.agreement(right.assign(scale=1.2 * right["scale"]), FIT)
    assert (found.verdict, "scale" in found.worst) == ("disagree", True)
    assert "no variable 'scale'" in br.agreement(right["w"].to_dataset(), FIT).message
    assert br.agreement(br.from_draws(right, noise_sd=2.0), FIT).worst == "the noise sd"


@pytest.mark.parametrize(("centred", "intercept"), [(False, True), (True, False)])
def test_the_pymc_models_have_the_density_of_the_exact_draws(centred, intercept, rng):
    model = replace(CASES["unpooled and an intercept"][0][0], centred=centred, intercept=intercept)
    X, y = br.Truth([3, 0, -3, 0.5], 1.0).simulate(30, rng)
    weights = rng.uniform(0.5, 2, 30)
    draws = model.fit(X, y, weights).to_draws(3000, rng=0).idata["posterior"]
    z, spread = draws["w"].to_numpy().copy(), np.ones((4, 3000, 4))
    spread[..., [0, 2]] = draws["scale"].to_numpy()[..., None]
    root = np.linalg.cholesky(model.prior.cov)
    z[..., -4:] = (z[..., -4:] - model.prior.mean) / spread @ np.linalg.inv(root).T
    assert br.agreement(draws.assign(z=draws["w"].copy(data=z)), br.to_pymc(model, X, y, weights))


@pytest.mark.parametrize(
    "law",
    [
        *(stats.halfcauchy(0, 2), stats.halfnorm(0, 2), stats.expon(0, 2), stats.uniform(0.5, 2)),
        *(stats.lognorm(3, 0, 2), stats.gamma(3, 0, 2), stats.invgamma(3, 0, 2)),
        stats.weibull_min(3, 0, 2),
    ],
    ids=lambda law: law.dist.name,
)
def test_each_hyperprior_has_its_pymc_model(law):
    import pymc as pm

    built = br.to_pymc(replace(MODEL, scale=law), SCHOOLS, EFFECTS)
    assert_allclose(pm.logp(built["scale"], 1.3).eval(mode="FAST_COMPILE"), law.logpdf(1.3), 1e-6)


def test_nuts_passes_in_one_form_and_not_in_the_other():
    rows = SCHOOLS, EFFECTS, PRECISIONS
    assert br.agreement(br.NUTS(MODEL, target_accept=0.95, rng=0).fit(*rows), FIT)
    # Chains of the default length sometimes never come near enough to the neck to diverge.
    centred = br.NUTS(replace(MODEL, centred=True), draws=5000, rng=0)
    with pytest.warns(br.BayesRidgeWarning, match="diverged"):
        assert not br.agreement(centred.fit(*rows), FIT)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": stats.norm(1, 1)}, "positive values"),
        ({"scale": stats.halfnorm}, "frozen"),
        ({"scale": stats.poisson(2)}, "continuous"),
        ({"noise_sd": 0}, "noise_sd"),
        ({"pooled": [True] * 9}, "flatnonzero"),
        ({"pooled": [9]}, "columns 0 to 8"),
        ({"pooled": ["x9"]}, "Unknown pooled column"),
        ({"prior": br.Prior.from_cov(np.eye(9) + 1)}, "correlates"),
        ({"scale": stats.gamma(0.001)}, "too vague"),
        ({"scale": stats.rv_histogram(([1, 5], [0, 2, 4]))()}, "not converged"),
    ],
)
def test_bad_models_are_refused(settings, message):
    with pytest.raises(br.InputError, match=message):
        replace(MODEL, **settings).fit(SCHOOLS, EFFECTS, PRECISIONS)


def test_an_exact_fit_and_too_many_supports_are_refused(rng):
    X = rng.normal(size=(9, 40))
    with pytest.raises(br.ImproperPosteriorError, match="fits y exactly"):
        br.HierarchicalModel(br.Prior(), 1.0, stats.halfnorm()).fit(X[:, :2], X[:, :2] @ [1, 2])
    with pytest.raises(br.InputError, match="100,000 supports"):
        br.SparseModel(br.SparseCoefficients(5), 1.0).fit(X, X[:, 0])
