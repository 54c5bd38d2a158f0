"""Verdicts on densities with jumps, edges, angles, funnels, modes and whole numbers."""

import pickle
import re

import numpy as np
import pytensor.tensor as pt
import pytest
import xarray as xr
from scipy import stats
from scipy.special import softmax

import bayesridge as br
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
import hard_models  # noqa: E402

SIZE = (4, 1000)


def verdict_on(case, rng, **options):
    model, draw = case
    return br.agreement(draw(rng, SIZE), model, **options)


@pytest.mark.parametrize(
    "name", ["hard_edge", "uniform_top", "angle", "u_shaped", "two_modes", "latent_classes"]
)
def test_exact_draws_agree(name, rng):
    found = verdict_on(getattr(hard_models, name)(), rng)
    assert found, found
    assert found.detectable_shift < 0.25


def test_a_fault_is_still_seen_at_an_edge_and_on_a_circle(rng):
    model, draw = hard_models.hard_edge()
    assert br.agreement({"b": 1.25 * draw(rng, SIZE)["b"]}, model).verdict == "disagree"
    model, draw = hard_models.angle()
    turn = draw(rng, SIZE)["angle"]
    assert br.agreement({"angle": turn % (2 * np.pi)}, model)
    assert br.agreement({"angle": turn + 0.2}, model).verdict == "disagree"


def test_draws_beyond_an_edge_are_wrong(rng):
    model, draw = hard_models.hard_edge()
    found = br.agreement({"b": draw(rng, SIZE)["b"] - 0.02}, model)
    assert (found.verdict, found.worst) == ("disagree", "the support")


@pytest.mark.parametrize("discrete", [False, True])
def test_a_change_point_is_judged_by_its_likelihood(discrete, rng):
    assert verdict_on(hard_models.change_point(discrete), rng)
    found = verdict_on(hard_models.change_point(discrete, power=0.0), rng)
    assert found.verdict == "disagree"
    assert found.worst.endswith(" of switch") or "Furthest off is switch" in found.message


def test_labels_counted_from_one_are_wrong_and_crash_nothing(rng):
    model, draw = hard_models.latent_classes()
    draws = draw(rng, SIZE)
    with pytest.raises(br.InputError, match="not whole"):
        br.agreement(draws | {"z": draws["z"] + 0.5}, model)
    draws["z"][:, ::2] += 1
    assert br.agreement(draws, model).worst == "the support"


@pytest.mark.parametrize("mu_sd", [2.0, 1.0])
def test_a_wrong_prior_in_a_funnel_is_caught_and_measured(mu_sd, rng):
    model, draw = hard_models.centred_schools()
    right, wrong = draw(rng, (1, 100_000))["mu"], hard_models.centred_schools(mu_sd)[1](rng, SIZE)
    found = br.agreement(wrong, model)
    assert found.verdict == "disagree"
    assert found.worst.endswith(" of mu")
    error = (wrong["mu"].mean() - right.mean()) / right.std()
    # The sizes are measured by 256 walkers.
    assert found.table.loc["mu", "mean_error"] == pytest.approx(error, abs=4 / 256**0.5)


def test_the_stated_shift_is_caught_in_a_funnel(rng):
    model, draw = hard_models.centred_schools()
    found = br.agreement(draw(rng, SIZE), model)
    assert found, found
    shifts = found.table["detectable_shift"]
    assert found.detectable_shift == shifts.max()
    # Tilting the density moves everything else along with mu, which hides most of the fault.
    pool = draw(rng, (1, 60_000))
    z = stats.zscore(pool["mu"][0])
    kept = np.flatnonzero(np.log(rng.random(z.size)) < 1.5 * shifts["mu"] * (z - 4))
    tilted = {name: values[0, kept[:4000].reshape(SIZE)] for name, values in pool.items()}
    assert br.agreement(tilted, model).verdict == "disagree"


def test_a_test_that_is_nearly_blind_does_not_agree(rng):
    # No move of one count keeps their total.
    with pm.Model() as model:
        pm.Multinomial("counts", 20, [0.5, 0.3, 0.2])
    found = br.agreement({"counts": rng.multinomial(20, [0.2, 0.3, 0.5], SIZE)}, model)
    assert found.verdict != "agree"
    assert "counts" in found.message


@pytest.mark.parametrize(("upper", "drawn"), [(0.0, 0), (0.2, 20)])
def test_missing_mass_is_found_with_its_place_and_share(upper, drawn, rng):
    found = verdict_on(hard_models.two_modes(upper), rng)
    assert (found.verdict, found.worst) == ("disagree", "the weight of the mode near x = 6")
    mass, share = map(
        float, re.search(r"(\d+)% of the posterior and (\d+)%", found.message).groups()
    )
    assert mass == 80
    assert share == pytest.approx(drawn, abs=400 * (0.16 / 4000) ** 0.5)


def test_a_mode_is_found_in_many_dimensions_without_a_prior(rng):
    far = np.r_[12.0, np.zeros(20)]

    def terms(u):
        return np.array([np.log(0.27) - u @ u / 2, np.log(0.73) - (u - far) @ (u - far) / 2])

    def slope(u):
        return np.exp(terms(u)[1] - np.logaddexp(*terms(u))) * far - u

    target = br.Target(lambda u: np.logaddexp(*terms(u)), slope)
    found = br.agreement(rng.normal(size=(*SIZE, 21)), target)
    assert "73% of the posterior and 0% of the draws" in found.message


def test_a_relabelled_mode_is_no_fault_of_what_it_leaves_alone(rng):
    with pm.Model() as model:
        root = pm.NormalMixture("root", w=[0.5, 0.5], mu=[-8.0, 8.0], sigma=1.0)
        pm.Deterministic("square", root**2)
    draws = {"root": rng.normal(8, 1, SIZE)}
    found = br.agreement(draws, model)
    assert (found.verdict, "relabelled" in found.message) == ("disagree", True)
    assert br.agreement(draws, model, var_names=["square"])
    assert (
        br.agreement({"root": draws["root"] + 0.3}, model, var_names="square").verdict == "disagree"
    )


def test_a_target_needs_no_gradient(rng):
    target = br.Target(lambda u: -np.abs(u).sum() if u[0] > 0 else -np.inf)
    draws = rng.laplace(size=(*SIZE, 2))
    draws[..., 0] = np.abs(draws[..., 0])
    found = br.agreement(draws, target)
    assert found, found
    assert pickle.loads(pickle.dumps(found)).table.equals(found.table)
    assert br.agreement(draws * [1, 1.3], target).worst == "the spread of theta[1]"


def test_a_black_box_likelihood_is_judged_by_its_values(rng):
    class Box(pt.Op):
        itypes = otypes = (pt.dscalar,)

        def perform(self, node, inputs, outputs):
            outputs[0][0] = np.asarray(-((inputs[0] - 2) ** 2) / 2)

    with pm.Model() as model:
        pm.Potential("box", Box()(pm.Normal("x")))
    assert br.agreement({"x": rng.normal(1, 0.5**0.5, SIZE)}, model)
    assert br.agreement({"x": rng.normal(size=SIZE)}, model).worst == "the mean of x"


@pytest.fixture(scope="module")
def doubled():
    with pm.Model() as model:
        pm.Deterministic("twice", 2 * pm.Normal("x"))
    return model


def test_a_deterministic_that_is_stored_wrongly_is_named(doubled, rng):
    x = rng.normal(size=SIZE)
    assert br.agreement({"x": x, "twice": (2 * x).round(5)}, doubled)
    found = br.agreement({"x": x, "twice": 100 + 0 * x}, doubled)
    assert (found.verdict, found.worst) == ("disagree", "the stored twice")


def test_a_trace_of_derived_variables_alone_is_told_what_to_store(doubled, rng):
    with pytest.raises(br.InputError, match="Store x in the trace"):
        br.agreement({"twice": rng.normal(0, 2, SIZE)}, doubled)


def test_a_model_with_named_dimensions(rng):
    import pymc.dims as pmd
    from pytensor.xtensor import as_xtensor

    with pm.Model(coords={"g": ["a", "b"]}) as model:
        observed = as_xtensor(np.array([1.0, 2.0]), dims=("g",))
        scale = pmd.HalfNormal("scale", 1, dims="g")
        pmd.Normal("y", pmd.Normal("mu", 0, 1, dims="g"), 1, observed=observed)
        pmd.Deterministic("twice", 2 * scale)

    def exact(y, rng, size):
        return {
            "mu": rng.normal(y / 2, 0.5**0.5, (*size, 2)),
            "scale": np.abs(rng.normal(size=(*size, 2))),
        }

    found = br.agreement(exact(np.array([1.0, 2.0]), rng, SIZE), model)
    assert found, found
    assert list(found.table.index) == ["scale[a]", "scale[b]", "mu[a]", "mu[b]"]

    def method(copy, seed):
        return exact(copy["y_observed"].get_value(), np.random.default_rng(seed), (1, 100))

    assert br.calibrate(model, 40, method)


@pytest.mark.parametrize(
    ("share", "where", "verdict"),
    [(0.005, "anywhere", "agree"), (0.005, "tail", "inconclusive"), (0.02, "tail", "inconclusive")],
)
def test_divergences_are_placed_and_matter_if_they_gather(share, where, verdict, doubled, rng):
    x = rng.normal(size=SIZE)
    diverging = x < stats.norm.ppf(share) if where == "tail" else rng.random(SIZE) < share
    axes = ("chain", "draw")
    trace = {
        "posterior": xr.Dataset({"x": (axes, x)}),
        "sample_stats": xr.Dataset({"diverging": (axes, diverging)}),
    }
    found = br.agreement(trace, doubled)
    assert found.verdict == verdict
    assert f"{diverging.sum()} transitions" in found.message
    if where == "tail":
        assert re.search(r"where x is below -2\.\d+, .* reparameterise", found.message)


def test_one_impossible_draw_is_a_fault_unless_rounding_explains_it(rng):
    model, draw = hard_models.hard_edge()
    draws = draw(rng, SIZE)
    draws["b"][0, 0] = 0.0
    assert br.agreement(draws, model)
    draws["b"][0, 0] = -0.5
    assert "at 1 of the 4000 draws" in br.agreement(draws, model).message


def test_missing_tails_are_seen(rng):
    target = br.Target(lambda u: -np.log1p(u @ u), lambda u: -2 * u / (1 + u @ u))
    cut = stats.cauchy.ppf(rng.uniform(0.03, 0.97, (*SIZE, 1)))
    assert br.agreement(cut, target).verdict == "disagree"


def test_quartiles_measure_what_has_no_sd(rng):
    shifted, right = rng.standard_cauchy((2, *SIZE, 1)) + np.reshape([0.5, 0], (2, 1, 1, 1))
    error, ratio, _ = br.agreement(shifted, right).table.iloc[0]
    # A Cauchy's quartiles are 2 apart, and its median has a standard error of pi / 2 sqrt(n).
    unit, noise = 2 / stats.norm.isf(0.25) / 2, 2**0.5 * np.pi / 2 / 4000**0.5
    assert (error * unit, ratio) == pytest.approx((0.5, 1), abs=4 * noise)


def test_the_two_labellings_of_a_mixture_hold_half_each(rng):
    y = np.r_[rng.normal(-2, 1, 40), rng.normal(2, 1, 70)]

    def terms(mu):
        return np.exp(-np.square(y[:, None] - mu) / 2)

    def slope(mu):
        return (
            np.sum(softmax(-np.square(y[:, None] - mu) / 2, 1) * (y[:, None] - mu), axis=0)
            - mu / 25
        )

    target = br.Target(lambda mu: np.log(terms(mu).sum(axis=1)).sum() - mu @ mu / 50, slope)
    one = rng.normal([y[:40].mean(), y[40:].mean()], [40**-0.5, 70**-0.5], (*SIZE, 2))
    assert "50% of the posterior and 0% of the draws" in br.agreement(one, target).message


@pytest.mark.parametrize("sd", [1e4, 1e6])
def test_a_smooth_cliff_is_an_edge(sd, rng):
    target = br.GLM(br.Prior(sd), br.likelihoods.Bernoulli()).target([[1]], [1])
    w = rng.normal(0, sd, 10_000)
    assert br.agreement(w[w > rng.logistic(size=w.size)][:4000].reshape(4, -1, 1), target)
