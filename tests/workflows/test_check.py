"""The four questions, on a model whose posterior and leave-one-out densities are known."""

import json
import re
import runpy

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br
from bayesridge.draws.containers import assemble, dataset
from bayesridge.draws.mixing import left_out_weights
from bayesridge.draws.reader import read_draws
from bayesridge.evaluate.model_fit import model_fit
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.replication import replications

MODEL = """
import numpy as np
import pymc as pm

print("This must not reach standard output.")
y = np.random.default_rng(0).{}
with pm.Model() as model:
    prior = pm.Data("prior", np.array({}))
    pm.Poisson("counts", pm.Gamma("rate", prior[0], prior[1]), observed=pm.Data("y", y))
"""
RIGHT, OVERDISPERSED = "poisson(5, 150)", "negative_binomial(2, 0.3, 150)"


def posed(folder, counts, prior=(2.0, 0.5), spread=1.0):
    """Write the model and exact draws, and return them with the counts and the posterior."""
    (folder / "model.py").write_text(MODEL.format(counts, list(prior)))
    import_pymc()
    found = runpy.run_path(folder / "model.py")
    posterior = stats.gamma(prior[0] + found["y"].sum(), scale=1 / (prior[1] + 150))
    rate = posterior.mean() + spread * (posterior.rvs((4, 1000), random_state=0) - posterior.mean())
    trace = assemble({"posterior": dataset({"rate": rate})})
    trace.to_netcdf(str(folder / "trace.nc"), engine="h5netcdf")
    return trace, found["model"], found["y"], posterior


def test_overdispersed_counts_have_right_draws_and_a_wrong_model(cli, tmp_path):
    posed(tmp_path, OVERDISPERSED)
    printed = json.loads(cli("check", "model.py", "trace.nc", "--json", "--report=a.html").stdout)
    assert (printed["verdict"], printed["reference"]) == ("agree", "exact")
    assert printed["fit"]["counts"]["misfit"] is True
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "The draws are right, but the model does not fit the data." in page
    assert page.count("<img") == 4


def test_wrong_draws_fail_and_the_model_is_then_judged_by_its_exact_posterior(cli, tmp_path):
    posed(tmp_path, RIGHT, spread=6.0)
    printed = " ".join(cli("check", "model.py", "trace.nc", status=1).stdout.split())
    assert "The draws are wrong. No clear misfit" in printed
    assert "This is from the exact posterior." in printed
    (tmp_path / "model.py").write_text("")
    assert "must define model" in cli("check", "model.py", "trace.nc", status=2).stderr


def test_leave_one_out_and_the_priors_shift_match_their_closed_forms(tmp_path):
    shape, rate = 400.0, 100.0
    trace, model, y, posterior = posed(tmp_path, RIGHT, prior=(shape, rate))
    found = br.check(trace, model)
    [fit] = found.fits
    left_out = stats.nbinom(shape + y.sum() - y, (rate + 149) / (rate + 150))
    # The sum has a Monte Carlo error of about that of the mean log likelihood of 1,000 draws.
    error = stats.poisson.logpmf(y[:, None], posterior.rvs(1000, 1)).sum(axis=0).std() / 1000**0.5
    assert abs(fit.elpd - left_out.logpmf(y).sum()) < 4 * error
    slack = 4 * np.sqrt(0.25 / 1000)
    assert np.all((left_out.cdf(y - 1) - slack < fit.pit) & (fit.pit < left_out.cdf(y) + slack))

    # Under the power t the mean is (t (shape - 1) + 1 + sum) / (t rate + 150).
    slope = (shape - 1 - rate * posterior.mean()) / (rate + 150) / posterior.std()
    assert abs(found.sensitivity.shift[0] - slope) < 4 * found.sensitivity.se[0]
    assert found.to_dict()["sensitivity"]["resting"] == {"rate": ["rate"]}
    in_a_notebook = found._repr_html_()
    assert "rate rests on the prior of rate." in in_a_notebook
    assert in_a_notebook.count("<img") == 4


def test_a_model_out_of_reach_is_judged_by_its_density(rng):
    pm = import_pymc()
    y = np.arange(6)
    with pm.Model() as model:
        pm.Poisson("counts", pm.Gamma("rates", 2, 1, shape=6), observed=y)
    found = br.check({"rates": rng.gamma(2 + y, 1 / 2, (4, 1000, 6))}, model)
    assert (found.verdict, found.exact) == ("agree", None)
    assert "rates (6 values)" in found.notices[0]


def test_a_report_takes_every_result(tmp_path, rng):
    X, y = br.Truth([1.0, -1.0], 1.0).simulate(60, rng)
    fit, loss = br.KnownNoiseModel(br.Prior(), 1.0).fit(X[:30], y[:30]), br.losses.ClippedSquared(9)
    draws = fit.to_draws(rng=0)
    held_out = br.certify_held_out(fit, X[30:], y[30:], loss=loss)
    for result, words in [
        (br.agreement(draws, fit), "Verdict: agree"),
        (held_out, repr(held_out).split(".")[0]),
        (br.diagnose(draws), "R-hat"),
        (br.prior_sensitivity(fit), "Shifts by each prior"),
        (br.bayes_error(fit, X, y), "over 60 rows"),
        (fit, "95%"),
    ]:
        br.report(result, tmp_path / "page.html")
        assert words in (tmp_path / "page.html").read_text(encoding="utf-8")
    with pytest.raises(br.InputError, match="but got int"):
        br.report(3, tmp_path / "page.html")


def test_the_calibration_curve_has_each_bins_share():
    chances, labels = np.repeat([0.8, 0.2], 50), np.r_[np.arange(50) < 30, np.arange(50) < 5]
    ax = br.plots.calibration_curve(chances, 1 * labels, ax=Figure().subplots())
    assert_allclose(ax.lines[0].get_xydata(), [[0.2, 0.1], [0.8, 0.6]])


def test_a_coverage_map_is_white_at_its_level():
    truths = br.sweep(lambda true: br.Truth(br.Prior(true), 1.0, n_features=3), true=[0.1, 10])
    models = br.sweep(lambda sd: br.KnownNoiseModel(br.Prior(sd), 1.0), sd=[0.01, 10])
    study = br.run_study(truths, models, [5], ["mean_coverage"], replicates=5, level=0.8)
    ax = br.plots.heat_map(study, "mean_coverage", x="sd", y="true", ax=Figure().subplots())
    [mesh] = ax.collections
    assert min(mesh.to_rgba(0.8)) > 0.95
    assert mesh.norm(0.5) == pytest.approx((mesh.norm(0.3) + mesh.norm(0.7)) / 2)


def test_a_censored_likelihood_is_judged_at_the_draws_and_not_under_the_prior(rng):
    pm = import_pymc()
    limits = rng.uniform(1, 6, 150)
    times = np.minimum(rng.exponential(2, 150), limits)
    events = times < limits
    with pm.Model() as model:
        law = pm.Exponential.dist(pm.Gamma("rate", 2, 1))
        pm.Censored("t", law, lower=None, upper=limits, observed=times)
    rate = rng.gamma(2 + events.sum(), 1 / (1 + times.sum()), (4, 1000))
    [rows] = replications(model, read_draws({"rate": rate}), rng)
    fit = model_fit(rows, 0.01, rng)

    # Given the other rows, a time has a Lomax distribution.
    left_out = stats.lomax(2 + events.sum() - events, scale=1 + times.sum() - times)
    expected = np.where(events, left_out.logpdf(times), left_out.logsf(times)).sum()
    error = np.std(events.sum() * np.log(rate) - rate * times.sum()) / np.sqrt(1000)
    assert abs(fit.elpd - expected) < 4 * error
    assert fit.misfit is False


def test_rows_that_a_potential_censors_are_not_called_a_misfit(rng):
    pm = import_pymc()
    times = rng.exponential(2, 150)
    events = times[times < 2]
    with pm.Model() as model:
        rate = pm.Gamma("rate", 2, 1)
        pm.Exponential("t", rate, observed=events)
        pm.Potential("censored", -2 * rate * (150 - len(events)))
    rate = rng.gamma(2 + len(events), 1 / (1 + np.minimum(times, 2).sum()), (4, 1000))
    [rows] = replications(model, read_draws({"rate": rate}), rng)
    fit = model_fit(rows, 0.01, rng)
    assert fit.misfit is None
    assert "pm.Potential" in fit.message


def test_the_elpd_of_many_rows_hardly_depends_on_which_are_sampled(rng):
    pm, n = import_pymc(), 3000
    y = rng.normal(size=n)
    with pm.Model() as model:
        pm.Normal("y", pm.Flat("mu"), 1, observed=y)
    mu = rng.normal(y.mean(), n**-0.5, (4, 1000))
    [rows] = replications(model, read_draws({"mu": mu}), rng)

    expected = stats.norm.logpdf(y, (y.sum() - y) / (n - 1), np.sqrt(n / (n - 1))).sum()
    # Each half chi-square has the variance 1/2. Two come from the draws, and one from the rows.
    error = np.sqrt(3 * 0.5 / 1000)
    fit = model_fit(rows, 0.01, rng)
    assert abs(fit.elpd - expected) < 4 * error
    # The sd of 1,000 chi-squares has a relative error of sqrt(14 / 4000).
    assert abs(fit.elpd_se / np.sqrt(n / 2) - 1) < 4 * np.sqrt(14 / 4000)


def test_a_row_that_the_draws_rule_out_is_no_crash(rng):
    logs = np.stack([np.full(1000, -1e10), rng.normal(size=1000)])
    weights, _ = left_out_weights(logs)
    np.testing.assert_allclose(weights.sum(axis=1), 1)


@pytest.mark.parametrize("prior_mean", [5.0, 5.4])
def test_the_stated_effect_of_a_weaker_prior_is_that_of_a_refit(tmp_path, prior_mean):
    y = np.random.default_rng(0).poisson(5, 150)
    shape, rate = 150 * prior_mean, 150.0
    trace, model, _, _ = posed(tmp_path, RIGHT, prior=(shape, rate))
    fit = stats.gamma(shape + y.sum(), scale=1 / (rate + 150))
    refit = stats.gamma((shape + 1) / 2 + y.sum(), scale=1 / (rate / 2 + 150))

    message = br.check(trace, model)._priors.message
    said = re.search(r"move rate most, by (\S+) posterior sd.* by (\S+)%", message)

    assert message.startswith("rate rests on the prior of rate.")
    x = refit.ppf(np.linspace(0, 1, 10_001)[1:-1])
    z, weights = (x - refit.mean()) / refit.std(), refit.pdf(x) / fit.pdf(x)
    growth = refit.std() / fit.std()
    # The errors of a mean and an sd from 4,000 importance-weighted draws.
    errors = growth * np.sqrt(np.mean(weights * np.square([z, (z**2 - 1) / 2]), axis=1) / 4000)
    assert abs(float(said[1]) - (refit.mean() - fit.mean()) / fit.std()) < 4 * errors[0]
    assert abs(1 + float(said[2]) / 100 - growth) < 4 * errors[1]


def test_a_prior_that_is_written_as_a_potential_is_raised_too(rng):
    pm, y = import_pymc(), rng.normal(size=20)
    with pm.Model() as model:
        mu = pm.Flat("mu")
        pm.Potential("pull", -10 * (mu - 1) ** 2)
        pm.Normal("y", mu, 1, observed=y)
    mean = (20 + y.sum()) / 40
    found = br.check({"mu": rng.normal(mean, 40**-0.5, (4, 1000))}, model)
    shift = 20 * (1 - mean) / 40**0.5
    assert abs(found.sensitivity.shift[0] - shift) < 4 * found.sensitivity.se[0]
    assert "mu rests on the potential pull." in found._priors.message


def test_a_bound_a_lower_level_and_an_offset_are_named_and_one_chain_has_a_page(rng, tmp_path):
    pm, y = import_pymc(), rng.normal(1.3, 1, 100)
    with pm.Model() as model:
        mu = pm.Uniform("mu", 0, 0.5)
        pm.Normal("below", mu, 1)
        pm.Uniform("free", -9, 9)
        pm.Normal("y", mu, 1, observed=y)
        pm.Normal("other", model["free"], 1, observed=np.zeros(1))
    law = stats.truncnorm(-10 * y.mean(), 10 * (0.5 - y.mean()), y.mean(), 0.1)
    mu, (noise, free) = law.rvs((1, 2000), random_state=0), rng.normal(size=(2, 1, 2000))
    found = br.check({"mu": mu, "below": mu + noise, "free": free}, model)
    assert found.to_dict()["sensitivity"]["bounded"] == ["mu"]
    assert "The priors of below are below the top level" in found._priors.message
    assert "Most predictions are too low" in found.fits[0].message
    br.report(found, tmp_path / "page.html")
    assert "Ranks of the slowest" in (tmp_path / "page.html").read_text(encoding="utf-8")
