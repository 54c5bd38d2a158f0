"""A fit without its rows is the same posterior, and streams."""

import pickle

import numpy as np
import pytest

import bayesridge as br

RNG = np.random.default_rng(0)
X = np.c_[RNG.normal(size=(600, 3)) * [1, 1e-3, 50] + [0, 0, 1e5], np.full(600, 0.1)]
Y, WEIGHTS = X[:, 0] + 900 * X[:, 1] + RNG.normal(size=600), RNG.integers(3, size=600) * 1.3
MODELS = [
    br.KnownNoiseModel(br.Prior([1, 1e3, 1, 1], 0.2), 1.1, intercept=True, tempering=0.5),
    br.UnknownNoiseModel(0.5, 1.0, 1.0),
    br.EmpiricalBayes(standardize=True, intercept=True),
]


def assert_same(light, full, tolerance=1e-7):
    assert np.abs((light.mean - full.mean) / full.sd).max() < tolerance
    np.testing.assert_allclose(light.sd, full.sd, rtol=tolerance)
    assert light.log_evidence == pytest.approx(full.log_evidence, abs=1e-5)
    np.testing.assert_allclose(light.predict(X[:3]).interval(), full.predict(X[:3]).interval())


@pytest.mark.parametrize("model", MODELS)
def test_a_stream_gives_the_one_shot_fit(model, tmp_path):
    light = model.fit(X[:100], Y[:100], WEIGHTS[:100]).without_rows()
    size = len(pickle.dumps(light))
    for start in range(100, 600, 50):
        light = light.update(*(part[start : start + 50] for part in (X, Y, WEIGHTS)))
    assert len(pickle.dumps(light)) < 1.2 * size
    br.save(light, tmp_path / "light.nc")
    full = model.fit(X, Y, WEIGHTS)
    for found in (light, full.without_rows(), br.load(tmp_path / "light.nc")):
        assert_same(found, full)
    assert_same(br.load(tmp_path / "light.nc").update(X[:9], Y[:9]), full.update(X[:9], Y[:9]))
    assert br.prior_sensitivity(light).conflict == pytest.approx(
        br.prior_sensitivity(full).conflict
    )


@pytest.mark.parametrize("model", MODELS[:2])
def test_fewer_rows_than_columns(model):
    assert_same(
        model.fit(X[:2], Y[:2]).without_rows().update(X[2:3], Y[2:3]), model.fit(X[:3], Y[:3]), 1e-6
    )


def test_a_high_polynomial_loses_no_more_than_the_one_shot_fit():
    x = np.linspace(1, 3, 400)[:, None] ** np.arange(1, 9)
    y, flat = (
        np.sin(x[:, 0]) + 1e-3 * RNG.normal(size=400),
        br.UnknownNoiseModel(0.0, intercept=True),
    )
    light, full = flat.fit(x[::2], y[::2]).without_rows().update(x[1::2], y[1::2]), flat.fit(x, y)
    assert np.abs((light.mean - full.mean) / full.sd).max() < 1e-6


def test_nothing_of_the_rows_is_kept_not_even_their_order():
    model, order = MODELS[2], RNG.permutation(600)
    light = model.fit(X, Y).without_rows()
    assert len(pickle.dumps(light)) < X.nbytes / 3
    assert repr(light.provenance) == "Provenance(0 rows)"
    # The constant column is left out, since it leaves a row of the root undetermined.
    first, second = (model.fit(X[own, :3], Y[own]).without_rows()._rows for own in (order, ...))
    np.testing.assert_allclose(first.X, second.X, atol=1e-9)


def test_what_needs_the_rows_says_so():
    light = MODELS[1].fit(X, Y).without_rows()
    for question in (light.loo, light.leverages, light.loo_residuals):
        with pytest.raises(br.InputError, match="needs the rows"):
            question()
    with pytest.raises(br.InputError, match="training rows"):
        light.to_draws(rng=0).to_arviz(log_likelihood=True)
    with pytest.warns(br.BayesRidgeWarning, match="no full record"):
        assert br.certify_held_out(light, X, Y, loss=br.losses.ClippedSquared(9.0)).assumes_unseen
