"""Fits and priors remember their rows as fingerprints, in memory and in files."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesridge as br

LOSS = br.losses.ClippedSquared(4.0)
TRUTH = br.Truth([1.0, -0.5, 0.2], noise_sd=0.5)
MODEL = br.KnownNoiseModel(br.Prior(), 0.5)
FITS = {
    "exact": lambda prior, X, y: br.KnownNoiseModel(prior, 0.5).fit(X, y),
    "gaussian": lambda prior, X, y: FITS["exact"](prior, X, y).gaussian(),
    "plug-in": lambda prior, X, y: FITS["exact"](prior, X, y).plug_in(),
    "draws": lambda prior, X, y: FITS["exact"](prior, X, y).to_draws(50, rng=0),
    "minimiser": lambda prior, X, y: br.BoundMinimizer(prior, LOSS).fit(X, y),
}


def test_a_prior_holds_no_rows():
    X, y = br.Truth([1.0] * 20, 0.5).simulate(100_000, rng=0)
    assert len(pickle.dumps(MODEL.fit(X, y).as_prior())) < X.nbytes / 9


@pytest.mark.parametrize("learner", [MODEL, br.Ridge(1.0), br.TunedRidge()])
def test_overwriting_the_callers_arrays_changes_nothing(learner):
    X, y = TRUTH.simulate(50, rng=0)
    trained_on, fit = (X.copy(), y.copy()), learner.fit(X, y)
    X[:], y[:] = TRUTH.simulate(50, rng=1)
    assert br.certify_held_out(fit, X, y, loss=LOSS).n == 50
    with pytest.raises(br.InputError, match="voids"):
        br.certify_held_out(fit, *trained_on, loss=LOSS)


@pytest.mark.slow
@pytest.mark.parametrize("kind", FITS)
def test_a_file_remembers_the_rows_behind_the_prior(kind, tmp_path):
    first, second, fresh = (TRUTH.simulate(50, rng) for rng in range(3))
    br.save(FITS[kind](MODEL.fit(*first).as_prior(), *second), tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    assert br.certify_held_out(loaded, *fresh, loss=LOSS).n == 50
    for rows in (first, second):
        with pytest.raises(br.InputError, match="voids"):
            br.certify_held_out(loaded, *rows, loss=LOSS)


@pytest.mark.parametrize("name", ["gaussian_1", "unknown_noise_1", "gaussian_2", "point_2"])
def test_stored_files_know_their_rows(name):
    X, y = [[0, 1], [1, -1], [2, 2], [3, 0], [5, 3], [8, 1]], [0.3, 0.4, 3.1, 2.8, 6.9, 8.2]
    loaded = br.load(Path(__file__).parents[1] / "io" / "saved" / f"{name}.nc")
    with pytest.raises(br.InputError, match="include 6 of these rows"):
        br.certify_held_out(loaded, X, y, loss=LOSS)


def test_a_prior_that_rests_on_the_inputs_certifies_nothing_about_new_ones():
    truth = br.Truth(br.Prior(0.1), 0.1, n_features=200).draw(0)
    X, y = truth.simulate(100, rng=1)
    model = br.KnownNoiseModel(br.Prior(0.1), 0.1)
    many = truth.mean(X) + np.random.default_rng(2).normal(0, 0.1, (2, 30, 100))
    for prior in (br.fixed_design_prior(model, truth, X), br.best_prior(model.fit(X, many[0]))):
        with pytest.raises(br.InputError, match="the inputs of 100 of these rows"):
            br.certify(model.fit(X, y), X, y, prior=prior, loss=LOSS)
        settings = {"prior": prior, "loss": LOSS}
        assert br.training_variance_bound(
            model.fit(X, many[1]), X, many[1], **settings
        ).fixed_design
        designs = np.stack([X, truth.inputs(100, rng=3)])
        with pytest.raises(br.InputError, match="the inputs of"):
            br.training_variance_bound(model.fit(designs, y), designs, y, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("values", [1, 2, 10, 1000])
def test_inputs_that_match_by_chance_are_accepted(values, rng):
    X = rng.integers(values, size=(40, 2, 100, 1)) + 1.0
    for (seen, new), (y, y_new) in zip(X, rng.normal(size=(40, 2, 100)), strict=True):
        assert br.certify_held_out(MODEL.fit(seen, y), new, y_new, loss=LOSS).n == 100


def test_arviz_data_carries_the_record():
    first, second = (br.GaussianClasses([[0.0, 0], [1, 1]]).simulate(50, rng) for rng in range(2))
    idata = FITS["draws"](MODEL.fit(*first).as_prior(), *second).idata
    for rows in (first, second):
        with pytest.raises(br.InputError, match="voids"):
            br.certify_held_out(br.from_draws(idata), *rows, loss=br.losses.ZeroOne())


def test_another_samplers_trace_knows_its_observations():
    (X, y), fresh = TRUTH.simulate(50, rng=0), TRUTH.simulate(50, rng=1)
    w = xr.Dataset({"w": (("chain", "draw", "k"), MODEL.fit(X, y).to_draws(rng=0).coef)})
    trace = xr.DataTree.from_dict({"posterior": w, "observed_data": xr.Dataset({"y": ("i", y)})})
    assert br.certify_held_out(br.from_draws(trace), *fresh, loss=LOSS).n == 50
    with pytest.raises(br.InputError, match="voids"):
        br.certify_held_out(br.from_draws(trace), X, y, loss=LOSS)


@pytest.mark.parametrize("name", ["point_1", "draws_1", "gaussian_1"])
def test_an_old_file_says_that_its_record_may_have_gaps(name, tmp_path):
    br.save(br.load(Path(__file__).parents[1] / "io" / "saved" / f"{name}.nc"), tmp_path / "new.nc")
    rows = br.Truth([1.0, 1.0], 1.0).simulate(20, rng=0)
    with pytest.warns(br.BayesRidgeWarning, match="no full record"):
        br.certify_held_out(br.load(tmp_path / "new.nc"), *rows, loss=LOSS)


def test_one_end_of_a_sorted_table_draws_a_warning():
    X, labels = br.GaussianClasses([[-1.0], [1.0]]).simulate(200, rng=0)
    end, loss = np.argsort(labels)[:50], br.losses.ZeroOne()
    with pytest.warns(br.BayesRidgeWarning, match="All 50 rows have the same target"):
        br.certify(MODEL.fit(X, labels), X[end], labels[end], loss=loss)
    with pytest.warns(br.BayesRidgeWarning, match="shuffle it"):
        br.certify_held_out(np.sign, X[end], labels[end], loss=loss)


def test_a_formula_that_scales_by_the_certified_rows_draws_a_warning(rng):
    def certified(formula, rows):
        fit = br.fit_table(table[:60], formula)
        X = fit.encoding.apply(table[rows]).X
        return br.certify(fit, X, table.y[rows], prior=br.Prior(), loss=LOSS)

    table = pd.DataFrame(rng.normal(size=(120, 2)), columns=["x", "y"]).assign(k=["a", "b"] * 60)
    with pytest.raises(br.InputError, match="formula was fitted on these rows"):
        certified("y ~ 0 + scale(x)", slice(60))
    assert certified("y ~ 0 + scale(x)", slice(60, None)).n == 60
    assert certified("y ~ 0 + I(x / 2) + C(k)", slice(60)).n == 60
