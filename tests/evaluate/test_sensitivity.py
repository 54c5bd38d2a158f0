"""Shifts match finite differences of refits, and the conflict's p-value is uniform."""

from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesridge as br
from bayesridge.evaluate.sensitivity import path_of
from bayesridge.inference.backend import import_pymc

matplotlib.use("Agg")
RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.normal(2, 1, size=(12, 3)), RNG.normal(1, 2, size=12), RNG.random(12)
COV = np.array([[1, 0.5, 0], [0.5, 2, 0], [0, 0, 0.3]]) / 9
MEAN = [1.0, 0.0, -1.0]
BERNOULLI = br.likelihoods.Bernoulli()
MODELS = {
    "known": lambda a: br.KnownNoiseModel(br.Prior.from_cov(COV / a, MEAN), 0.7, intercept=True),
    "tempered": lambda a: br.KnownNoiseModel(br.Prior(0.3 / a**0.5), 2.0, tempering=0.5),
    "unknown": lambda a: br.UnknownNoiseModel(9 * a, 2.0, 1.0, intercept=True, tempering=0.7),
    "improper": lambda a: br.UnknownNoiseModel(a, unit_prior=br.Prior.from_cov(COV, MEAN)),
}


def slope(fit_at, step=1e-4):
    return (fit_at(np.exp(step)).mean - fit_at(np.exp(-step)).mean) / (2 * step) / fit_at(1).sd


def test_the_toy():
    found = br.prior_sensitivity(br.KnownNoiseModel(br.Prior(), 1.0).fit([[1], [2]], [1, 3]))
    assert found.shift == pytest.approx([-7 / 36 * 6**0.5])
    assert found.conflict == pytest.approx(2 * stats.norm.sf(1.4 / 1.2**0.5))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("rows", [12, 3])
def test_exact_shifts_and_paths_match_refits(name, rows):
    def fit_at(power):
        return MODELS[name](power).fit(X[:rows], Y[:rows], WEIGHTS[:rows])

    found = br.prior_sensitivity(fit_at(1))
    np.testing.assert_allclose(found.shift, slope(fit_at), atol=1e-7)
    path = path_of(found)
    for place in (0, 33, -1):
        refit = fit_at(path.scales[place] ** -2)
        np.testing.assert_allclose(path.coef[place], refit.mean, rtol=1e-7)
        assert path.log_evidence[place] == pytest.approx(refit.log_evidence)
        errors = WEIGHTS[:rows] * refit.loo_residuals() ** 2
        assert path.loo_rmse[place] == pytest.approx(errors.mean() ** 0.5)


@pytest.mark.parametrize("name", MODELS)
def test_draws_give_the_exact_shift_within_their_error(name, tmp_path):
    fit = MODELS[name](1).fit(X, Y, WEIGHTS)
    exact, draws = br.prior_sensitivity(fit), fit.to_draws(rng=0)
    found = br.prior_sensitivity(draws)
    assert np.all(abs(found.shift - exact.shift) < 4 * found.se)
    assert found.conflict == exact.conflict
    br.save(draws, tmp_path / "draws.nc")
    for copy in br.load(tmp_path / "draws.nc"), br.from_draws(draws.to_arviz(log_prior=True)):
        np.testing.assert_allclose(br.prior_sensitivity(copy).shift, found.shift)


def test_the_error_of_a_shift_is_its_spread_for_weighted_draws_too(rng):
    prior, found = br.Prior(), []
    for _ in range(200):
        w = rng.normal(7 / 6, 0.6, (1, 400, 1))
        ratio = stats.norm.logpdf(w, 7 / 6, 6**-0.5) - stats.norm.logpdf(w, 7 / 6, 0.6)
        one = br.prior_sensitivity(br.from_draws(w, log_weights=ratio[..., 0]), prior)
        found.append((one.shift[0] + 7 / 36 * 6**0.5) / one.se[0])
    assert abs(np.mean(found)) < 4 / 200**0.5
    assert abs(np.std(found) - 1) < 4 / 400**0.5


@pytest.mark.parametrize(
    "design", [X, X[:2], np.c_[X[:, :2], X[:, 0] - X[:, 1]]], ids=["tall", "wide", "collinear"]
)
@pytest.mark.parametrize("noise", ["known", "proper", "improper"])
def test_the_conflict_is_uniform_under_the_prior(design, noise, rng):
    size, n, prior = 4000, len(design), br.Prior.from_cov(COV, MEAN)
    sd = {"known": 1.0, "improper": 7.0}.get(noise) or rng.gamma(3, 1 / 2, (size, 1)) ** -0.5
    w = MEAN + sd * rng.multivariate_normal(np.zeros(3), COV, size)
    y = 5 + w @ design.T + sd * rng.normal(size=(size, n)) / WEIGHTS[:n] ** 0.5
    model = br.KnownNoiseModel(prior, 1.0, intercept=True, tempering=0.5)
    if noise != "known":
        law = (3.0, 2.0) if noise == "proper" else (1.0, 0.0)
        model = br.UnknownNoiseModel(1.0, *law, unit_prior=prior, intercept=True)
    found = br.prior_sensitivity(model.fit(design, y, WEIGHTS[:n]))
    if (noise, n) == ("improper", 2):
        assert np.isnan(found.conflict).all()
        assert "Too few rows" in found.note
    else:
        assert stats.kstest(found.conflict, "uniform").pvalue > 1e-3


def test_a_wrong_prior_conflicts_and_a_flat_one_cannot():
    assert br.prior_sensitivity(MODELS["known"](1).fit(X, X @ [9, 9, 9])).conflict < 1e-10
    flat = br.prior_sensitivity(br.UnknownNoiseModel(0.0).fit(X, Y))
    assert not flat.shift.any()
    assert "The prior is flat" in repr(flat)


def test_a_gaussian_with_its_prior_by_name_gives_the_conjugate_answer():
    frame, sd = pd.DataFrame(X, columns=list("abc")), pd.Series({"c": 0.2, "a": 1.0, "b": 0.5})
    model = br.KnownNoiseModel(br.Prior(sd), 0.7, intercept=True)
    fit = model.fit(frame, Y)
    exact, found = br.prior_sensitivity(fit), br.prior_sensitivity(fit.gaussian(), model.prior)
    np.testing.assert_allclose(found.shift, exact.shift)
    assert found.conflict == pytest.approx(exact.conflict)
    stronger = replace(model, prior=br.Prior(sd / 2**0.5)).fit(frame, Y)
    np.testing.assert_allclose(path_of(found).coef[0], stronger.mean)


def test_a_laplace_approximation_shifts_as_its_mode_does():
    def fit_at(power):
        model = br.GLM(br.Prior.from_cov(COV / power, MEAN), BERNOULLI, intercept=True)
        return br.LaplaceApproximation(model).fit(X, Y > 1)

    np.testing.assert_allclose(
        br.prior_sensitivity(fit_at(1)).shift, slope(fit_at, 1e-3), atol=1e-5
    )


def test_a_logistic_conflict_raises_false_alarms_at_about_its_level():
    truth = br.Truth(br.Prior(1.0), n_features=3, likelihood=BERNOULLI).draw(0, 2000)
    fits = br.LaplaceApproximation(br.GLM(br.Prior(1.0), BERNOULLI)).fit(
        *truth.simulate(100, rng=1)
    )
    rate = np.mean(br.prior_sensitivity(fits).conflict < 0.05)
    assert abs(rate - 0.05) < 4 * (0.05 * 0.95 / 2000) ** 0.5


def test_a_hierarchy_is_raised_at_its_top_level():
    def fit_at(power):
        # A half-normal density to a power is a narrower half-normal.
        prior, scale = br.Prior([0.4 / power**0.5, 1, 1]), stats.halfnorm(scale=0.2 / power**0.5)
        return br.HierarchicalModel(prior, scale, 1.0, pooled=[1, 2]).fit(X, Y)

    found = br.prior_sensitivity(fit_at(1))
    assert np.all(abs(found.shift - slope(fit_at, 1e-2)) < 4 * found.se)
    assert np.abs(found.shift / found.se).max() > 10


def test_a_users_own_model_knows_its_log_prior():
    pm = import_pymc()

    def build(X, y):
        with pm.Model() as model:
            sd = pm.HalfNormal("noise_sd", 2.0)
            pm.Normal("y", X @ pm.Laplace("w", 0, sd, shape=3), sd, observed=y)
        return model

    w, sd = RNG.normal(size=(2, 50, 3)), RNG.random((2, 50)) + 0.5
    draws = br.Sampler(build, lambda model, seed: {"w": w, "noise_sd": sd}).fit(X, Y)
    expected = stats.laplace.logpdf(w, 0, sd[..., None]).sum(-1) + stats.halfnorm.logpdf(sd, 0, 2)
    np.testing.assert_allclose(draws.sample_stats["log_prior"], expected, atol=1e-6)
    assert np.isnan(br.prior_sensitivity(draws).conflict)


def test_the_log_prior_is_the_models_own_density():
    draws = br.UnknownNoiseModel(4.0, 2.0, 3.0).fit(X, Y).to_draws(5, 2, rng=0)
    sd = draws.noise_sd
    expected = stats.norm.logpdf(draws.coef, 0, sd[..., None] / 2).sum(-1)
    expected += stats.invgamma.logpdf(sd**2, 2, scale=3) + np.log(2 * sd)
    np.testing.assert_allclose(draws.to_arviz(log_prior=True)["log_prior"]["joint"], expected)


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (br.Ridge(1.0).fit(X, Y), "but got PointEstimate"),
        (br.from_draws(RNG.normal(size=(2, 9, 3))), "do not know their prior"),
        (br.GaussianPosterior([0.0], [[1.0]], prior=br.Prior()), "does not know its prior"),
        (br.UnknownNoiseModel(1.0).fit(X[:2], Y[:2]), "infinite"),
    ],
)
def test_what_cannot_be_examined_is_refused(fit, words):
    with pytest.raises(br.InputError, match=words):
        br.prior_sensitivity(fit)


@pytest.mark.slow
def test_the_plot_and_the_report(cli, tmp_path):
    from matplotlib.figure import Figure

    fit = br.EmpiricalBayes().fit(X, X @ MEAN + Y / 4)
    figure = br.plots.sensitivity(br.prior_sensitivity(fit), figure=Figure())
    assert figure.axes[2].get_title() == "best at 1"
    sampled = br.prior_sensitivity(fit.to_draws(rng=0))
    assert len(br.plots.sensitivity(sampled, figure=Figure()).axes) == 1
    pd.DataFrame(np.c_[X, X @ MEAN + Y / 4], columns=list("abcy")).to_csv("t.csv", index=False)
    cli("fit", "t.csv", "--target", "y", "--prior", "shrink", "--report", "fit.html")
    page = (tmp_path / "fit.html").read_text(encoding="utf-8")
    assert "Sensitivity to the prior" in page
    assert "scale was fitted to these data" in page


def test_draws_show_a_prior_so_narrow_that_the_data_barely_move_it():
    prior, alarms = br.Prior(0.05), []
    for true_sd, seed in [(1.0, 0), *((0.05, seed) for seed in range(100))]:
        rows = br.Truth(br.Prior(true_sd), 1.0, n_features=10).draw(seed).simulate(30, seed + 1)
        draws = br.KnownNoiseModel(prior, 1.0).fit(*rows).to_draws(rng=seed)
        alarms.append(br.prior_sensitivity(br.from_draws(draws.coef), prior).conflict < 0.01)
    assert alarms[0]
    assert sum(alarms[1:]) <= stats.binom.isf(1e-3, 100, 0.01)


def test_weak_directions_do_not_hide_a_logistic_conflict(rng):
    shared = rng.normal(size=(60, 1))
    inputs = shared + 0.5 * rng.normal(size=(60, 30))
    fit = br.GLM(br.Prior(0.05), BERNOULLI, intercept=True).fit(inputs, shared[:, 0] > 0)
    assert br.prior_sensitivity(fit).conflict < 0.01


@pytest.mark.parametrize("noise_sd", [1.0, None])
def test_one_wrong_prior_among_vague_ones_is_named(noise_sd, rng):
    table = pd.DataFrame(rng.normal(size=(400, 20))).add_prefix("x").assign(y=rng.normal(size=400))
    design = np.c_[np.ones(400), table.iloc[:, :20]]
    estimate = np.linalg.lstsq(design, table.y)[0][4]
    spread = np.hypot(np.linalg.inv(design.T @ design)[4, 4] ** 0.5, 0.05)

    def found(sds_off):
        priors = {"x3": (estimate + sds_off * spread, 0.05)}
        return br.prior_sensitivity(br.fit_table(table, "y", priors=priors, noise_sd=noise_sd))

    assert "The estimate" not in found(2.5).note
    assert (wrong := found(4.5)).conflict > 0.01
    assert "The estimate of x3 is farther out" in repr(wrong)
    if noise_sd:
        assert f"p = {40 * stats.norm.sf(4.5):.2g}," in wrong.note
