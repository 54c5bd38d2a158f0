"""A model predicts new rows as the fitted one would, or is refused before any sampling."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from own_models import GROUPS, grouped_rows, varying_intercepts
from scipy import stats

import bayesridge as br
from bayesridge.draws.containers import assemble, dataset
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
SAVED = Path(__file__).parents[1] / "io" / "saved"


def with_mean(mean_of, size=lambda X: ()):
    def build(X, y):
        with pm.Model() as model:
            pm.Normal("obs", mean_of(X, pm.Normal("a", shape=size(X))), observed=pm.Data("y", y))
        return model

    return build


def bent(a, X):
    return pm.math.tanh(a * X[:, 0])


def never(model, seed):
    raise AssertionError("It was sampled.")


@pytest.fixture
def rows(rng):
    return rng.normal(3, 1, size=(20, 1)), rng.normal(size=20)


centred_after = with_mean(lambda X, a: bent(a, pm.Data("X", X) - X.mean(axis=0)))


def test_a_centre_from_numpy_stays_that_of_the_training_rows(rows, rng):
    (X, y), a = rows, rng.normal(size=(2, 50))
    X_new = rng.normal(5, 2, size=(7, 1))
    expected = np.tanh((X_new - X.mean()) * a.ravel()).mean(axis=1)
    draws = br.from_draws({"a": a}, model=centred_after, X=X, y=y)
    assert_allclose(draws.predict(X_new).mean, expected)
    assert_allclose(draws.predict(X_new[:1]).mean, expected[:1])
    with pytest.raises(br.InputError, match="such as a centre"):
        br.from_draws({"a": a}, model=centred_after).predict(X_new)


def centred_in_the_graph(X, a):
    X = pm.Data("X", X)
    return bent(a, X - X.mean(axis=0))


def from_the_least(X, a):
    X = pm.Data("X", np.round(X / 2))
    return bent(a, X - X.min())


def with_a_potential(X, a):
    mean = a * pm.Data("X", X)[:, 0]
    pm.Potential("truncation", -pm.logcdf(pm.Normal.dist(mean), 9).sum())
    return mean


def with_only_a_density(X, y):
    with pm.Model() as model:
        mean = bent(pm.Normal("a"), pm.Data("X", X))
        pm.CustomDist("obs", mean, logp=lambda y, m: -abs(y - m), observed=pm.Data("y", y))
    return model


REFUSED = {
    "not from the container": with_mean(from_the_least),
    "has a part for each row": with_mean(with_a_potential),
    "cannot be simulated": with_only_a_density,
    "centred or recoded before pm.Data": with_mean(
        lambda X, a: bent(a, pm.Data("X", X - X.mean(axis=0)))
    ),
    "container 'X' for one row": with_mean(lambda X, a: bent(a, pm.Data("X", X / np.ptp(X)))),
    "depends on the other rows, or": with_mean(centred_in_the_graph),
    "in pm.Data": with_mean(lambda X, a: bent(a, X)),
    r"latent variable for each row \(a\)": with_mean(
        lambda X, a: bent(a, pm.Data("X", X)), size=len
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_predict_is_refused_before_sampling(message, rows):
    with pytest.raises(br.InputError, match=message):
        br.Sampler(REFUSED[message], never).fit(*rows)


def test_a_linear_model_that_scales_its_rows_inside_still_has_coefficients(rows, rng):
    (X, y), a = rows, rng.normal(size=(2, 50))
    build = with_mean(lambda X, a: a * pm.Data("X", (X - X.mean()) / X.std())[:, 0])
    draws = br.from_draws({"a": a}, model=build, X=X, y=y)
    assert_allclose(draws.mean, np.array([-X.mean(), 1]) * a.mean() / X.std())


def test_a_cap_that_no_training_row_reaches_still_holds(rows, rng):
    (X, y), a = rows, rng.normal(size=(2, 50))
    build = with_mean(lambda X, a: a * pm.math.minimum(pm.Data("X", X)[:, 0], 50))
    assert_allclose(
        br.from_draws({"a": a}, model=build, X=X, y=y).predict([[99]]).mean, 50 * a.mean()
    )


def test_a_scaled_vector_with_a_centre_of_its_own_is_a_top_level_prior(rows, rng):
    def amplitudes(X, a):
        sizes = pm.Normal("sizes", 5, 2, shape=2) * pm.HalfNormal("tau")
        return bent(a * sizes.sum(), pm.Data("X", X))

    variables = {name: rng.uniform(size=(2, 50)) for name in ("a", "tau")}
    variables["sizes"] = rng.normal(size=(2, 50, 2))
    draws = br.from_draws(variables, model=with_mean(amplitudes), X=rows[0], y=rows[1])
    assert set(br.prior_sensitivity(draws).by_prior) == {"a", "sizes", "tau"}


def test_a_build_that_refills_one_model_is_sampled_on_its_own_rows(rows, rng):
    model, seen = with_mean(lambda X, a: bent(a, pm.Data("X", X)))(*rows), []

    def build(X, y):
        pm.set_data({"X": X, "y": y}, model=model)
        return model

    def run(model, seed):
        seen.append(model["X"].get_value())
        return {"a": rng.normal(size=(2, 10))}

    br.Sampler(build, run).fit(*rows)
    assert_array_equal(seen, [rows[0]])


class Grouped:
    """`varying_intercepts` as three functions."""

    def mean(self, theta, X):
        effects = theta["tau"] * theta["z"].T[X[:, 0].astype(int)]
        return effects + np.outer(X[:, 1], theta["slope"])

    def log_prob(self, theta, X, y):
        return stats.norm(self.mean(theta, X)).logpdf(y[:, None])

    def simulate(self, theta, X, rng):
        return rng.normal(self.mean(theta, X))


def grouped(rng):
    X = grouped_rows(rng, 40)
    variables = {"tau": rng.uniform(0.2, 0.3, (2, 200)), "z": rng.normal(size=(2, 200, GROUPS))}
    return variables | {"slope": rng.normal(0, 0.1, (2, 200))}, X, rng.normal(size=40)


def test_a_model_of_your_own_and_its_pymc_form_score_alike(rng):
    variables, X, y = grouped(rng)
    values = {"tau": 0.3, "z": rng.normal(size=GROUPS), "slope": 0.1}
    found = []
    for model in (Grouped(), varying_intercepts()):
        draws = br.from_draws(variables, model=model)
        truth = br.Truth.from_model(model, n_features=2, design=grouped_rows, parameters=values)
        scores = br.bayes_error(draws, X, y), br.waic(draws, X, y), br.kl_risk(draws, truth, X)
        found.append([[one.value, one.se] for one in scores])
    assert_allclose(*found, rtol=1e-3)


def test_a_trace_is_matched_by_its_labels_and_must_be_of_this_model(rng):
    variables, X, y = grouped(rng)
    draws = br.from_draws(variables, model=varying_intercepts(), X=X, y=y)
    trace = draws.to_arviz(log_likelihood=True)
    posterior = trace["posterior"].isel(z_dim_0=slice(None, None, -1))
    reordered = br.from_draws(posterior, model=varying_intercepts(), X=X, y=y)
    assert_allclose(reordered.predict(X).mean, draws.predict(X).mean)

    stored = {"obs": trace["log_likelihood"]["y"].to_numpy()}
    groups = assemble({"posterior": dataset(variables), "log_likelihood": dataset(stored)})
    br.from_draws(groups, model=varying_intercepts(), X=X, y=y)
    with pytest.raises(br.InputError, match="not the model"):
        br.from_draws(groups, model=varying_intercepts(), X=X, y=y + 1)
    groups = assemble(
        {"posterior": dataset(variables), "observed_data": xr.Dataset({"obs": ("row", y)})}
    )
    with pytest.raises(br.InputError, match="not the rows"):
        br.from_draws(groups, model=varying_intercepts(), X=X[1:], y=y[1:])


def test_a_group_without_a_parameter_is_refused(rng):
    variables, X, y = grouped(rng)
    draws = br.from_draws(variables, model=varying_intercepts(), X=X, y=y)
    for code in (GROUPS, -1):
        with pytest.raises(br.InputError, match="group"):
            br.bayes_error(draws, [[code, 0.0]], [0.0])


def test_saved_draws_need_their_own_model_again(rng, tmp_path):
    variables, X, y = grouped(rng)
    draws = br.from_draws(variables, model=varying_intercepts(), X=X, y=y)
    br.save(draws, tmp_path / "fit.nc")
    again = br.load(tmp_path / "fit.nc", model=varying_intercepts())
    assert_array_equal(again.predict(X).interval(), draws.predict(X).interval())
    assert_array_equal(br.prior_sensitivity(again).shift, br.prior_sensitivity(draws).shift)
    with pytest.raises(br.InputError, match="40 of these rows"):
        br.certify_held_out(again, X, y, loss=br.losses.ClippedSquared(1.0))
    with pytest.raises(br.InputError, match="no model"):
        br.load(tmp_path / "fit.nc").predict(X)

    class Shifted(Grouped):
        def mean(self, theta, X):
            return super().mean(theta, X) + 0.1

    with pytest.raises(br.InputError, match="not the model"):
        br.load(tmp_path / "fit.nc", model=Shifted())


def test_the_sample_of_format_3_opens(tmp_path):
    path = shutil.copy(SAVED / "named_draws_3.nc", tmp_path)
    draws = br.load(path, model=centred_after)
    a = np.arange(8) / 10
    assert_array_equal(draws.variables["a"].ravel(), a)
    assert_allclose(draws.predict([[5.0]]).mean, np.tanh(a * (5 - 2)).mean())
