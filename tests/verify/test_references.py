"""Draws judged by a log density or by other draws. SciPy makes the right ones."""

import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()

matplotlib.use("Agg")
SIZE = (4, 1000)
MEAN, SD = np.array([1e3, -2.0, 0.0]), np.array([50.0, 1e-3, 1.0])
COV = np.array([[1, 0.7, 0], [0.7, 1, -0.3], [0, -0.3, 1]]) * np.outer(SD, SD)
PRECISION = np.linalg.inv(COV)
GAUSSIAN = br.Target(
    lambda w: -(w - MEAN) @ PRECISION @ (w - MEAN) / 2,
    lambda w: PRECISION @ (MEAN - w),
    ["a", "b", "c"],
)
COUNTS = np.array([3, 0, 7])


def gaussian(rng, size=SIZE):
    return rng.multivariate_normal(MEAN, COV, size)


def named(w):
    return dict(zip("abc", np.moveaxis(w, -1, 0), strict=True))


@pytest.fixture(params=["density", "other draws"])
def judged(request):
    other = named(gaussian(np.random.default_rng(1), (4, 4000)))
    reference = GAUSSIAN if request.param == "density" else other
    return lambda w, **options: br.agreement(named(w), reference, **options)


@pytest.fixture(scope="module")
def model():
    """Three conjugate parts, with a log, a logit and a simplex transform."""
    with pm.Model(coords={"site": ["north", "east", "west"]}) as built:
        pm.Poisson("events", pm.Gamma("rate", 2, 1, dims="site"), observed=COUNTS)
        pm.Binomial("wins", 10, pm.Beta("chance", 1, 1), observed=2)
        pm.Multinomial("votes", 10, pm.Dirichlet("shares", np.ones(3)), observed=COUNTS)
    return built


def conjugate(rng):
    return {
        "rate": rng.gamma(2 + COUNTS, 1 / 2, (*SIZE, 3)),
        "chance": rng.beta(3, 9, SIZE),
        "shares": rng.dirichlet(1 + COUNTS, SIZE),
    }


def test_right_draws_agree_and_the_verdict_says_what_it_cannot_see(judged, rng):
    found = judged(gaussian(rng))
    assert found
    assert "cannot" in found.message


@pytest.mark.parametrize(
    ("spoil", "worst"),
    [
        (lambda w, rng: w + np.array([0, 0.2 * SD[1], 0]), "the mean of b"),
        (lambda w, rng: MEAN + 1.1 * (w - MEAN), "spread"),
        (lambda w, rng: w * [1, 1, 0.8], "the spread of c"),
        (lambda w, rng: rng.permuted(w, axis=1), "the correlation of a and b"),
    ],
)
def test_a_fault_is_caught_and_named(judged, spoil, worst, rng):
    found = judged(spoil(gaussian(rng), rng))
    assert found.verdict == "disagree"
    assert worst in found.worst


def test_a_wrong_shape_with_the_right_moments_is_caught(judged, rng):
    flat = rng.uniform(-(3**0.5), 3**0.5, (*SIZE, 3))
    assert judged(MEAN + flat @ np.linalg.cholesky(COV).T).verdict == "disagree"


def test_the_table_gives_each_error_its_size(judged, rng):
    table = judged(MEAN + (gaussian(rng) - MEAN) * [1, 1.5, 1] + [0.5 * SD[0], 0, 0]).table
    assert list(table.index) == ["a", "b", "c"]
    error = 1.5 * (1 / 4000 + 1 / 16000) ** 0.5
    assert_allclose(table["mean_error"], [0.5, 0, 0], atol=4 * error)
    assert_allclose(table["sd_ratio"], [1, 1.5, 1], atol=4 * error / 2**0.5)


def test_a_tolerance_excuses_only_what_is_below_it(judged, rng):
    w = gaussian(rng, (4, 4000))
    assert judged(w + 0.08 * SD).verdict == "disagree"
    assert judged(w + 0.08 * SD, tolerance=0.1).verdict == "agree"
    assert judged(w + 0.2 * SD, tolerance=0.1).verdict == "disagree"
    assert judged(MEAN + 1.25 * (w - MEAN), tolerance=0.1).verdict == "disagree"
    assert judged(w[:, :300], tolerance=0.02).verdict == "inconclusive"


def test_a_tolerance_against_the_exact_posterior(rng):
    exact = br.KnownNoiseModel(br.Prior(), 1.0).fit(rng.normal(size=(9, 2)), rng.normal(size=9))
    white = rng.multivariate_normal([0, 0], exact.cov, (4, 10_000))
    verdicts = [
        br.agreement(exact.mean + factor * white, exact, tolerance=tolerance).verdict
        for factor, tolerance in ((1.03, 0), (1.03, 0.05), (1.1, 0.05))
    ]
    assert verdicts == ["disagree", "agree", "disagree"]


def test_false_alarms_keep_to_the_level(judged, rng):
    runs, level = 40, 0.2
    alarms = sum(judged(gaussian(rng, (2, 400)), level=level).p_value < level for _ in range(runs))
    assert alarms <= stats.binom.isf(0.001, runs, level)


def test_chains_that_have_not_mixed_never_agree(judged, rng):
    assert not judged(np.sort(gaussian(rng).reshape(-1, 3), axis=0).reshape(*SIZE, 3))


def test_the_plot_dips_only_for_the_wrong_quantity(judged, rng):
    from matplotlib import pyplot

    ax = br.plots.distribution_gaps(judged(gaussian(rng) + np.array([0, 0, 0.3])))
    curves = [line for line in ax.lines if line.get_label() in ("a", "b", "c")]
    pyplot.close("all")
    assert curves[0].get_label() == "c"
    lowest = [min(line.get_ydata()) for line in curves]
    # A shift of 0.3 sd lowers the distribution function most at the median.
    assert lowest[0] == pytest.approx(1 - 2 * stats.norm.cdf(0.15), abs=4 * 0.5 / 3200**0.5)
    assert min(lowest[1:]) > -4 * 0.5 / 3200**0.5


def test_a_model_judges_transformed_parameters(model, rng):
    assert br.agreement(conjugate(rng), model)
    # This is what a sampler that forgot the Jacobian would give.
    forgot = conjugate(rng) | {"chance": rng.beta(2, 8, SIZE)}
    assert "chance" in br.agreement(forgot, model).worst
    assert not br.agreement(conjugate(rng) | {"shares": rng.dirichlet(2 + COUNTS, SIZE)}, model)


def test_labelled_entries_meet_by_name(model, rng):
    def labelled(draws):
        axes = {"rate": ["site"], "chance": [], "shares": ["party"]}
        variables = {k: (("chain", "draw", *axes[k]), v) for k, v in draws.items()}
        return xr.Dataset(variables, {"site": ["north", "east", "west"]})

    trace = labelled(conjugate(rng))
    for reference in (model, labelled(conjugate(rng))):
        found, turned = (br.agreement(t, reference) for t in (trace, trace.sortby("site")))
        assert found
        pd.testing.assert_frame_equal(found.table, turned.table)


def test_divergences_forbid_agree(model, rng):
    trace = {"posterior": xr.Dataset(), "sample_stats": xr.Dataset()}
    for name, values in conjugate(rng).items():
        trace["posterior"][name] = ("chain", "draw", f"{name}_entry")[: values.ndim], values
    trace["sample_stats"]["diverging"] = ("chain", "draw"), rng.random(SIZE) < 0.02
    found = br.agreement(trace, model)
    assert found.verdict == "inconclusive"
    assert "diverged" in found.message


def test_draws_that_a_model_cannot_judge_are_refused(model, rng):
    draws = conjugate(rng)
    with pytest.raises(br.InputError, match=r"lack the model's parameters \['chance'"):
        br.agreement({"rate": draws["rate"]}, model)
    with pytest.raises(br.InputError, match="outside its support"):
        br.agreement(draws | {"rate": np.log(draws["rate"])}, model)
    with pytest.raises(br.InputError, match="share no variable"):
        br.agreement(draws, named(gaussian(rng)))


def test_a_gradient_that_is_not_the_densitys_is_refused(rng):
    with pytest.raises(br.InputError, match="not the gradient"):
        br.agreement(gaussian(rng), br.Target(GAUSSIAN.log_prob, lambda w: 2 * GAUSSIAN.grad(w)))


def test_a_failed_assertion_explains(rng):
    with pytest.raises(AssertionError, match="disagree"):
        assert br.agreement(gaussian(rng) + SD, GAUSSIAN)


@pytest.mark.parametrize("tempering", [1.0, 0.5])
def test_a_models_target_is_prior_times_likelihood(tempering, rng):
    X, y, weights = rng.normal(size=(12, 2)), rng.normal(size=12), rng.uniform(0.5, 2, 12)
    model = br.UnknownNoiseModel(3.0, 2.0, 1.5, intercept=True, tempering=tempering)
    target = model.target(X, y, weights)

    def by_hand(theta):
        sd, mean = np.exp(theta[-1]), theta[0] + X @ theta[1:-1]
        prior = stats.norm.logpdf(theta[1:-1], 0, sd / 3**0.5).sum()
        prior += stats.invgamma.logpdf(sd**2, 2.0, scale=1.5) + 2 * theta[-1]
        return prior + tempering * stats.norm.logpdf(y, mean, sd / weights**0.5).sum()

    first, second = rng.normal(size=(2, 4))
    assert target.names == ("intercept", "x0", "x1", "log_noise_sd")
    assert_allclose(
        target.log_prob(first) - target.log_prob(second), by_hand(first) - by_hand(second)
    )
    slopes = [(by_hand(first + h) - by_hand(first - h)) / 2e-6 for h in 1e-6 * np.eye(4)]
    assert_allclose(target.grad(first), slopes, rtol=1e-5)
    exact = model.fit(X, y, weights)
    draws = exact.to_draws(rng=rng)
    samples = np.dstack([draws.coef, np.log(draws.noise_sd)])
    assert br.agreement(samples, target)
    assert br.agreement(target.to_draws(samples), exact)


def walking(rng, walkers=32, steps=1000):
    """Right draws of two standard normals from slow walkers that often stay, in emcee's layout."""
    draws = rng.normal(size=(steps, walkers, 2))
    for step in range(1, steps):
        moved = 0.9 * draws[step - 1] + 0.19**0.5 * draws[step]
        draws[step] = np.where(rng.random((walkers, 1)) < 0.3, draws[step - 1], moved)
    return draws


def test_walkers_that_take_turns_in_one_chain_count_as_they_do_apart(rng):
    exact = br.KnownNoiseModel(br.Prior(), 1.0).fit([[0.0, 0.0]], [0.0])
    draws = walking(rng)
    flat, apart = br.from_draws(draws.reshape(1, -1, 2)), br.from_draws(draws.swapaxes(0, 1))
    assert_allclose(br.diagnose(flat).mcse, br.diagnose(apart).mcse)
    found = [br.agreement(own, exact) for own in (flat, apart)]
    assert_allclose(found[0].least_ess, found[1].least_ess)
    assert found[0].verdict == found[1].verdict == "agree"


@pytest.mark.parametrize("continuous", [True, False])
def test_discrete_variables_are_judged_against_other_draws(continuous, rng):
    def draws(chance):
        size = (4, 1000)
        own = {"flag": rng.random(size) < chance, "count": rng.poisson(2, size)}
        return own | ({"x": rng.normal(size=size)} if continuous else {})

    for chance in (0.1, 0.5):
        assert br.agreement(draws(chance), draws(chance))
    found = br.agreement(draws(0.4), draws(0.5))
    assert (found.verdict, "flag" in found.worst) == ("disagree", True)


def test_no_tolerance_is_granted_to_draws_of_another_shape(rng):
    # The best Gaussian for this Student-t has an sd of 1.26, where the right one is 1.73.
    target = br.Target(lambda u: -2 * np.log1p(u @ u / 3), lambda u: -4 * u / (3 + u @ u))
    gaussian, right = rng.normal(0, 1.26, (4, 5000, 1)), rng.standard_t(3, (4, 5000, 1))
    for reference in (target, right):
        assert not br.agreement(gaussian, reference, tolerance=0.1)
    # The sd of a Student-t of 3 degrees of freedom has no standard error, so this is one-sided.
    assert br.agreement(gaussian, target).table["sd_ratio"].item() < 0.9
    assert br.agreement(1.03 * right, target, tolerance=0.1)


def test_a_fault_beyond_the_tolerance_has_its_size_and_weights_meet_a_target(rng):
    target = br.Target(lambda u: -u @ u / 2, lambda u: -u)
    found = br.agreement(rng.normal(0.3, 1, (4, 5000, 1)), target, tolerance=0.05)
    assert re.search(r"0\.(28|29|3)\d* posterior sd too high", found.message)
    wide = rng.normal(0, 1.5, (4000, 1))
    logs = (wide[:, 0] / 1.5) ** 2 / 2 - wide[:, 0] ** 2 / 2
    assert br.agreement(br.from_draws(wide, log_weights=logs), target)
    assert br.agreement(br.from_draws(wide, log_weights=logs / 2), target).verdict == "disagree"


def test_draws_off_a_simplex_are_refused_and_bambi_is_not_blamed(rng):
    with pm.Model() as model:
        pm.Dirichlet("p", [2.0, 3.0, 4.0])
        pm.Normal("Intercept")
    draws = {"p": rng.dirichlet([2, 3, 4], (4, 1000)), "Intercept": rng.normal(size=(4, 1000))}
    assert br.agreement(draws, model)
    with pytest.raises(br.InputError, match="outside its support"):
        br.agreement(draws | {"p": 0.8 * draws["p"]}, model)
    axes = ("chain", "draw")
    moved = xr.Dataset(
        {"p": ((*axes, "k"), draws["p"]), "Intercept": (axes, draws["Intercept"] + 1)}
    )
    assert br.agreement(moved, model).verdict == "disagree"
    found = br.agreement(moved.assign_attrs(modeling_interface="bambi"), model)
    assert (found.verdict, "center_predictors" in found.message) == ("inconclusive", True)
