"""Simulation-based calibration, mostly of methods that are written in closed form."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.compilation import compiled_for
from bayesridge.verify import ranks

matplotlib.use("Agg")
X = np.random.default_rng(0).normal(size=(20, 2))


@pytest.fixture(scope="module")
def model():
    pm = import_pymc()
    with pm.Model() as built:
        pm.Normal("y", X @ pm.Normal("w", shape=2), 1.0, observed=np.zeros(20))
    return built


def closed_form(rows=20, factor=1.0):
    def method(model, seed):
        y = model.rvs_to_values[model["y"]].get_value()[:rows]
        cov = np.linalg.inv(np.eye(2) + X[:rows].T @ X[:rows])
        draws = np.random.default_rng(seed).multivariate_normal
        return {"w": draws(cov @ X[:rows].T @ y, factor**2 * cov, (1, 100))}

    return method


def test_the_right_posterior_is_calibrated_and_the_model_is_left_alone(model):
    steps = []
    found = br.calibrate(model, 100, closed_form(), progress=lambda *step: steps.append(step[1:]))
    assert found
    assert list(found.ranks) == ["w[0]", "w[1]", "log likelihood"]
    assert steps[-1] == (100, 100)
    assert not model.data_vars
    assert not model.rvs_to_values[model["y"]].data.any()


@pytest.mark.parametrize(
    ("method", "words"),
    [
        (closed_form(rows=0), "log likelihood"),
        (closed_form(rows=10), "log likelihood"),
        (closed_form(factor=0.7), "not calibrated"),
        (closed_form(factor=0.4), "not calibrated"),
    ],
)
def test_a_wrong_method_is_caught(model, method, words):
    found = br.calibrate(model, 200, method)
    assert found.verdict == "disagree"
    assert words in found.message


def test_nuts_is_calibrated_and_compiled_once_without_a_data_container(model, monkeypatch):
    import nutpie

    calls, compile_ = [], nutpie.compile_pymc_model
    monkeypatch.setattr(nutpie, "compile_pymc_model", lambda one: calls.append(1) or compile_(one))
    assert br.calibrate(model, 40, br.NUTS(model, chains=1, draws=200, tune=200))
    assert calls == [1]


def test_failures_and_divergences_are_counted(model):
    seeds = []

    def flaky(model, seed):
        seeds.append(seed)
        if seed % 5 == 0:
            raise FloatingPointError("overflow in step 3")
        w = closed_form()(model, seed)["w"][0] * (np.nan if seed % 5 == 1 else 1)
        return pd.DataFrame(w).assign(diverging=seed % 5 == 2)

    found, kinds = br.calibrate(model, 80, flaky), np.array(seeds) % 5
    assert (found.failed, found.divergent) == (sum(kinds < 2), sum(kinds == 2))
    assert found.verdict == "inconclusive"
    assert list(found.ranks["w[0]"].isna()) == list(kinds < 2)
    with pytest.raises(br.InputError, match=r"every simulation.*ZeroDivisionError"):
        br.calibrate(model, 3, lambda model, seed: 1 / 0)


def test_ties_of_a_discrete_parameter_are_broken_at_random():
    pm = import_pymc()
    with pm.Model() as coin:
        pm.Normal("y", pm.Bernoulli("heads", 0.3), 1.0, observed=0.0)

    def bayes_rule(model, seed):
        odds = 0.3 / 0.7 * np.exp(model.rvs_to_values[model["y"]].get_value() - 0.5)
        return {"heads": np.random.default_rng(seed).binomial(1, odds / (1 + odds), (1, 100))}

    assert br.calibrate(coin, 150, bayes_rule)


def test_a_prior_that_cannot_be_drawn_from_is_an_error():
    pm = import_pymc()
    with pm.Model() as flat:
        pm.Normal("y", pm.Flat("level"), observed=0.0)
    with pm.Model() as penalised:
        level = pm.Normal("level")
        pm.Normal("y", level, observed=0.0)
        pm.Potential("penalty", -(level**2))
    for model, words in ((flat, "level is improper"), (penalised, "potential penalty")):
        with pytest.raises(br.InputError, match=words):
            br.calibrate(model)


def test_every_engine_gives_the_same_ranks(model):
    from distributed import LocalCluster

    def method(model, seed):
        y = model.rvs_to_values[model["y"]].get_value()
        return {"w": np.random.default_rng(seed).normal(y[:2], 1, (1, 20, 2))}

    alone = br.calibrate(model, 4, method).ranks
    pd.testing.assert_frame_equal(br.calibrate(model, 4, method, jobs=2).ranks, alone)
    with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
        found = br.calibrate(model, 4, method, scheduler=cluster.scheduler_address)
    pd.testing.assert_frame_equal(found.ranks, alone)


def test_the_band_holds_uniform_ranks_as_often_as_it_says(rng):
    runs, n, level = 20_000, 60, 0.1
    counts, (low, high) = ranks.counts_below(rng.random((n, runs))), ranks.band(level, n)
    left = np.mean(((counts < low) | (counts > high)).any(axis=1))
    assert level / 2 < left < level + 4 * stats.bernoulli.std(level) / runs**0.5
    small = np.mean(ranks.tails(counts, n).min(axis=1) <= 0.01)
    assert abs(ranks.chance_of(0.01, n) - small) < 4 * stats.bernoulli.std(small) / runs**0.5


def test_the_rank_plot_shows_the_worst_quantity_first(model):
    from matplotlib import pyplot

    found = br.calibrate(model, 40, closed_form(rows=0))
    first = br.plots.distribution_gaps(found).lines[0]
    pyplot.close("all")
    assert first.get_label() == "log likelihood"
    below = [(found.ranks["log likelihood"] <= x).mean() - x for x in first.get_xdata()]
    assert np.allclose(first.get_ydata(), below)


def test_the_short_way_from_nutpie_gives_the_ranks_of_its_arviz_data(monkeypatch):
    pm = import_pymc()
    with pm.Model(coords={"side": ["left", "right"]}) as funnel:
        scale = pm.HalfCauchy("scale", 1)
        effects = pm.Normal("effects", 0, scale, shape=(2, 3))
        level = pm.Normal("level", dims="side")
        pm.Normal("y", effects + level[:, None], 5, observed=np.zeros((2, 3)))
    settings = {"draws": 200, "tune": 100, "chains": 2}

    def through_arviz(model, seed):
        import nutpie

        with compiled_for(model) as compiled:
            return nutpie.sample(
                compiled, seed=seed, target_accept=0.8, progress_bar=False, **settings
            )

    long = br.calibrate(funnel, 12, through_arviz)
    short = br.calibrate(funnel, 12, br.NUTS(funnel, **settings))
    assert short.ranks.equals(long.ranks)
    assert short.divergent == long.divergent > 0


def test_a_chain_that_swings_from_side_to_side_is_thinned_by_its_squares():
    pm = import_pymc()
    with pm.Model() as model:
        pm.Normal("y", pm.Normal("mu"), 1, observed=np.zeros(4))

    def antithetic(copy, seed):
        news = np.random.default_rng(seed).normal(size=(1, 1000))
        news[:, 1:] *= np.sqrt(1 - 0.99**2)
        mean = copy.rvs_to_values[copy["y"]].get_value().sum() / 5
        return {"mu": mean + signal.lfilter([1], [1, 0.99], news) / 5**0.5}

    found = br.calibrate(model, 400, antithetic)
    assert found, found


@pytest.mark.parametrize("use", ["predictor", "shape"])
def test_a_container_that_is_observed_cannot_be_a_predictor_too(use):
    pm = import_pymc()
    with pm.Model() as model:
        data = pm.Data("data", np.ones(3))
        pm.Normal("first", 0, 1, observed=data, shape=data.shape)
        mean = data if use == "predictor" else pm.math.zeros_like(data)
        pm.Normal("second", mean, 1, observed=np.zeros(3))
        pm.Normal("free")

    def prior(copy, seed):
        return {"free": np.random.default_rng(seed).normal(size=(1, 100))}

    if use == "shape":
        assert br.calibrate(model, 40, prior)
    else:
        with pytest.raises(br.InputError, match="first observes the container 'data'"):
            br.calibrate(model, 40, prior)


def test_imputed_cells_are_parameters_like_any_other():
    pm, cov = import_pymc(), np.array([[1, 0.8], [0.8, 1]])
    with pm.Model() as model, pytest.warns(pm.exceptions.ImputationWarning):
        pm.MvNormal("y", np.zeros(2), cov, observed=np.array([[0.1, np.nan], [np.nan, 1.0]]))

    def conditional(slope):
        def method(copy, seed):
            seen = copy.rvs_to_values[copy["y_observed"]].get_value()
            drawn = np.random.default_rng(seed).normal(slope * seen, 0.6, (1, 100, 2))
            return {"y_unobserved": drawn}

        return method

    assert br.calibrate(model, 100, conditional(0.8))
    assert br.calibrate(model, 100, conditional(0.0)).verdict == "disagree"
