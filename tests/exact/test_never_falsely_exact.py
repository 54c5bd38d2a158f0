"""Models that look Gaussian, have several modes, or have no posterior."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.exact import solution

pm = import_pymc()
normal = stats.norm.logpdf


def model_of(write):
    with pm.Model() as model:
        write()
    return model


def bend():
    pm.Normal("y", pm.math.minimum(pm.Normal("m", 0, 10), 25), 5, observed=24.0)


def two_signs():
    pm.Normal("y", pm.Normal("m", 0.3, 3) ** 2, 0.05, observed=9.0)


def narrow_bump():
    m = pm.Normal("m", 0, 10)
    pm.Potential("bump", 9 * pm.math.exp(-((m - 20) ** 2)))


ON_A_LINE = {
    bend: lambda m: normal(m, 0, 10) + normal(24, np.minimum(m, 25), 5),
    two_signs: lambda m: normal(m, 0.3, 3) + normal(9, m**2, 0.05),
    narrow_bump: lambda m: normal(m, 0, 10) + 9 * np.exp(-((m - 20) ** 2)),
}


@pytest.mark.parametrize("write", ON_A_LINE)
def test_a_bend_or_a_second_mode_is_integrated(write):
    fit, m = br.Exact(model_of(write), rng=0).fit(), np.arange(-80, 80, 2e-4)
    logs = ON_A_LINE[write](m)
    weights = special.softmax(logs)
    mean = weights @ m
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(2e-4), abs=1e-6)
    assert_allclose(fit.summary().iloc[0, :2], [mean, np.sqrt(weights @ (m - mean) ** 2)], 0, 1e-5)
    levels = np.interp(fit.variables["m"].ravel(), m, np.cumsum(weights))
    assert stats.kstest(levels, "uniform").pvalue > 1e-3


def test_a_bend_that_the_formula_and_the_probes_both_miss_is_caught_where_the_mass_is(monkeypatch):
    monkeypatch.setattr(solution, "bent_parameters", lambda model: set())
    monkeypatch.setattr(solution, "gaussian_parameters", lambda *_: ["m"])
    with pytest.raises(br.InputError, match="not Gaussian in m where its mass is"):
        br.Exact(model_of(bend)).fit()


def many_bends():
    pm.Normal("y", pm.math.minimum(pm.Normal("m", shape=20), 1e4), observed=np.ones(20))


def discrete():
    pm.Normal("y", pm.Poisson("k", 2), observed=1.0)


@pytest.mark.parametrize(
    ("write", "message"), [(many_bends, r"m \(20 values\)"), (discrete, "discrete parameters k")]
)
def test_what_is_out_of_reach_is_refused_before_anything_is_compiled(write, message, monkeypatch):
    monkeypatch.delattr(solution, "unconstrained")
    with pytest.raises(br.InputError, match=message):
        br.Exact(model_of(write)).fit()


def collinear():
    pm.Normal("y", pm.Flat("a") + pm.Flat("b"), observed=[1.0, 2.0])


def flat_scale(y=(1.0, 2.0)):
    groups = pm.Normal("a", pm.Flat("mu"), pm.HalfFlat("tau"), shape=len(y))
    pm.Normal("y", groups, observed=np.array(y))


def plateau_far_below_the_peak():
    tau = pm.HalfFlat("tau")
    pm.Potential("one over tau", -pm.math.log(tau))
    pm.Normal("y", pm.Normal("a", 0, tau, shape=8), observed=5 * np.arange(8.0))


def perfect_fit():
    pm.Normal("y", pm.Normal("a") * np.arange(9.0), pm.HalfNormal("s"), observed=0.3 * np.arange(9))


def flat_log_scale():
    pm.Normal(
        "y", pm.Normal("a", 0, pm.math.exp(pm.Flat("s")), shape=4), observed=4 * np.arange(4.0)
    )


def shares_that_sum_to_1():
    x = np.random.default_rng(0).random(30) / 10
    pm.Normal(
        "y", np.c_[np.ones(30), x, 1 - x] @ pm.Flat("b", shape=3), pm.HalfNormal("s"), observed=x**2
    )


IMPROPER = {
    flat_log_scale: "s shrinks",
    shares_that_sum_to_1: "combination of b",
    collinear: "combination of a, b",
    flat_scale: "tau grows",
    plateau_far_below_the_peak: "tau shrinks",
    perfect_fit: "s shrinks",
}


@pytest.mark.parametrize("write", IMPROPER)
def test_an_improper_posterior_is_an_error(write):
    with pytest.raises(br.ImproperPosteriorError, match=IMPROPER[write]):
        br.Exact(model_of(write)).fit()


def test_a_moment_that_does_not_exist_is_not_given_a_number():
    # With three groups the density of tau falls as its inverse square.
    table = br.Exact(model_of(lambda: flat_scale((1.0, 2.0, 5.0)))).fit().summary()
    assert np.isnan(table.loc["tau", "mean"])
    assert table.loc["tau", "sd"] == table.loc["mu", "sd"] == np.inf
    assert np.isfinite(table.loc["a[0]"]).all()


def test_a_deterministic_with_a_step_or_a_pole_is_left_to_the_draws():
    def write():
        p = pm.Beta("p", 8, 4)
        for name, value in {"odds": p / (1 - p), "above": p > 0.6, "pole": 1 / (p - 0.5)}.items():
            pm.Deterministic(name, value)

    fit = br.Exact(model_of(write)).fit()
    assert_allclose(fit.summary()["mean"], [8 / 12, 8 / 3], rtol=1e-6)
    assert "Only in the draws: above, pole." in repr(fit)


def test_data_far_from_0_are_still_gaussian(rng):
    y = 1.7e9 + 0.02 * rng.normal(size=20)
    fit = br.Exact(model_of(lambda: pm.Normal("y", pm.Flat("a"), 0.02, observed=y))).fit()
    assert_allclose(fit.summary().loc["a", ["mean", "sd"]], [y.mean(), 0.02 / 20**0.5], 0, 1e-6)


def test_the_highest_of_many_narrow_modes_is_found_or_the_model_is_refused(rng):
    t = np.sort(rng.uniform(0, 1000, 100))
    y = np.sin(6.3 * t) + 0.8 * np.sin(1.1 * t) + rng.normal(0, 0.2, 100)

    def wave(limit):
        pm.Normal("y", pm.math.sin(pm.Uniform("w", 0, limit) * t), 0.6, observed=y)

    w = np.arange(6.29, 6.31, 1e-5)
    logs = normal(y, np.sin(np.outer(w, t)), 0.6).sum(axis=1) - np.log(10)
    fit = br.Exact(model_of(lambda: wave(10))).fit()
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(1e-5), abs=1e-6)
    with pytest.raises(br.InputError, match="many narrow modes"):
        br.Exact(model_of(lambda: wave(1000))).fit()


def test_a_transform_that_cuts_off_a_prior_leaves_it_without_its_constant():
    def confined():
        pm.Normal("cut", transform=pm.distributions.transforms.log, initval=1.0)
        pm.HalfNormal("whole", default_transform=pm.distributions.transforms.log)
        pm.ZeroSumNormal("balanced", shape=3)

    assert solution.unnormalised_priors(model_of(confined)) == ["cut"]


def test_a_regression_on_raw_columns_has_one_mode():
    # Far out, climbs stall on the walls of the exponential, where the density is below -1e100.
    from statsmodels.datasets import engel

    income, food = engel.load_pandas().data[["income", "foodexp"]].to_numpy().T

    def write():
        shape = pm.Exponential("k", 0.05)
        mean = pm.math.exp(pm.Normal("a", 0, 10) + income * pm.Normal("b", 0, 0.1))
        pm.Gamma("y", alpha=shape, beta=shape / mean, observed=food)

    axes = np.linspace(13, 45, 41), np.linspace(5.45, 5.9, 61), np.linspace(5e-4, 9.5e-4, 61)
    k, a, b = (axis[..., None] for axis in np.ix_(*axes))
    logs = stats.expon.logpdf(k, scale=20) + normal(a, 0, 10) + normal(b, 0, 0.1)
    log_mean = a + income * b
    # The gamma's log density, summed over the rows before it meets the axis of its shape.
    misfit = np.sum(np.log(food) - log_mean - food / np.exp(log_mean), axis=-1, keepdims=True)
    logs += len(food) * (k * np.log(k) - special.gammaln(k)) + k * misfit - np.log(food).sum()
    cell = np.prod([axis[1] - axis[0] for axis in axes])

    fit = br.Exact(model_of(write)).fit()
    assert fit.log_evidence == pytest.approx(special.logsumexp(logs) + np.log(cell), abs=1e-5)
