"""Real sampling, of two coefficients, so that PyMC compiles few models."""

import json
import runpy
import signal
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesridge as br
from bayesridge._base import progress
from bayesridge.draws.containers import import_arviz
from bayesridge.inference import (
    backend,
    compact,
    compilation,
    nuts,
    nuts_libraries,
    precompiled,
    textbook,
    translation,
)
from bayesridge.inference.whitening import Whitening

KNOWN = br.KnownNoiseModel(br.Prior(sd=[0.5, 2.0], mean=0.3), 0.7)
UNKNOWN = br.UnknownNoiseModel(2.0, 2.0, 1.0)
each_model = pytest.mark.parametrize("model", [KNOWN, UNKNOWN], ids=["known", "unknown"])


@pytest.fixture
def data(rng):
    X = pd.DataFrame(rng.normal(1, 1, (30, 2)), columns=["age", "dose"])
    return X, X.to_numpy() @ [1.0, -2.0] + 0.7 * rng.normal(size=30)


def assert_agrees(draws, exact):
    result = br.agreement(draws, exact, level=0.001)
    assert result.verdict == "agree", result


@each_model
def test_the_default_sampler(model, data, capfd):
    draws = br.NUTS(model, rng=0).fit(*data)
    assert_agrees(draws, model.fit(*data))
    assert br.diagnose(draws).ok
    assert br.diagnose(draws).divergences == 0
    assert draws.idata["posterior"]["w"].sel(coef="dose").shape == (4, 1000)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "model",
    [
        br.KnownNoiseModel(br.Prior(sd=1e-9), 1e-3, intercept=True, tempering=0.2),
        br.UnknownNoiseModel(0.0, intercept=True, tempering=3.0),
        br.EmpiricalBayes(standardize=True, intercept=True),
    ],
    ids=["known", "flat", "empirical"],
)
def test_weights_tempering_and_awkward_units(model, rng):
    x, weights = rng.normal(size=(20, 1)), rng.integers(4, size=20)
    rows = 1e6 * x + 1e9, 1e-3 * (2 * x[:, 0] + rng.normal(size=20)), weights
    assert_agrees(br.NUTS(model, rng=0).fit(*rows), model.fit(*rows))


@each_model
def test_a_wrong_whitening_still_recovers_the_posterior(model, data, monkeypatch):
    exact = model.fit(*data)
    right = Whitening.of(exact)
    wrong = replace(right, shift=right.shift + 3 * exact.sd, root=right.root @ [[2, 1], [0, 0.5]])
    if model is UNKNOWN:
        wrong = replace(wrong, noise_centre=2 * right.noise_centre, noise_spread=1.0)
    used = []
    monkeypatch.setattr(Whitening, "of", lambda exact: used.append(1) or wrong)
    assert_agrees(br.NUTS(model, draws=2000, rng=0).fit(*data), exact)
    assert used


@each_model
def test_the_default_sampler_compiles_no_pymc_model(model, data, monkeypatch):
    monkeypatch.setattr(translation, "compact_model", lambda *_: pytest.fail("the model was built"))
    assert br.NUTS(model, draws=20, rng=0).fit(*data).coef.shape == (4, 20, 2)


def test_without_the_machine_code_the_compiled_model_gives_the_same_draws(data, monkeypatch):
    def refuse(data):
        raise EOFError("the cache is damaged")

    learner = br.NUTS(UNKNOWN, draws=20, tune=50, rng=0)
    fast = learner.fit(*data)
    monkeypatch.setattr(precompiled, "precompiled", refuse)
    with pytest.warns(br.BayesRidgeWarning, match="stored machine code .*cache is damaged"):
        assert learner.fit(*data).coef == pytest.approx(fast.coef, abs=1e-6)


@pytest.mark.parametrize(("sampler", "draws"), [("nutpie", 20_000), ("pymc", 300)])
def test_a_long_fit_counts_its_steps_and_gives_the_same_draws(sampler, draws, data, monkeypatch):
    def bar():
        return nullcontext(lambda *report: reports.append(report) if report[0] == "Sampling" else 0)

    learner, reports = br.NUTS(KNOWN, sampler=sampler, draws=draws, chains=2, rng=0), []
    monkeypatch.setattr(progress, "progress_bar", bar)
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setattr(nuts_libraries, "_GLANCE", 0.001)
    monkeypatch.setattr(progress, "_console", lambda: None)
    unseen = learner.fit(*data)
    assert not reports
    monkeypatch.setattr(progress, "_console", lambda: "a terminal")
    assert np.array_equal(learner.fit(*data).coef, unseen.coef)
    _, done, totals = zip(*reports, strict=True)
    assert set(totals) == {2 * (500 + draws)}
    assert list(done) == sorted(done)
    assert 0 < done[-1] <= totals[0]


def test_a_long_run_of_short_fits_counts_its_replicates(data, monkeypatch):
    reports = []
    monkeypatch.setattr(progress, "progress_bar", lambda: nullcontext(lambda *r: reports.append(r)))
    monkeypatch.setattr(progress, "_PATIENCE", 0.0)
    monkeypatch.setattr(progress, "_console", lambda: "a terminal")
    br.NUTS(KNOWN, draws=20, rng=0).fit(data[0], [data[1]] * 3)
    assert ("Replicates", 2, 3) in reports


def test_the_textbook_model(data):
    assert_agrees(br.NUTS(UNKNOWN, textbook=True, rng=0).fit(*data), UNKNOWN.fit(*data))


def test_pymcs_own_sampler(data):
    draws = br.NUTS(KNOWN, sampler="pymc", chains=2, tune=300, rng=0).fit(*data)
    assert_agrees(draws, KNOWN.fit(*data))
    assert "tree_depth" in draws.sample_stats


def test_each_replicate_has_its_own_data_penalty_and_seed(rng):
    X, y = rng.normal(size=(15, 2)), rng.normal(size=(3, 15))
    y[1], penalties = y[0], np.array([1.0, 1.0, 30.0])
    draws = br.NUTS(replace(UNKNOWN, penalty=penalties), rng=0).fit(X, y)
    assert br.diagnose(draws).divergences.shape == (3,)
    assert not np.allclose(draws.coef[0], draws.coef[1])
    for i, penalty in enumerate(penalties):
        one = br.from_draws(draws.coef[i], noise_sd=draws.noise_sd[i])
        assert_agrees(one, replace(UNKNOWN, penalty=penalty).fit(X, y[i]))


def test_seeds(data, rng):
    def fit(seed):
        return br.NUTS(KNOWN, draws=20, rng=seed).fit(*data).coef

    assert np.array_equal(fit(1), fit(1))
    assert not np.allclose(fit(1), fit(2))
    assert not np.allclose(fit(None), fit(None))
    learner = br.NUTS(KNOWN, draws=20, rng=rng)
    assert np.array_equal(learner.fit(*data).coef, learner.fit(*data).coef)


@each_model
def test_arviz_loo_matches_the_exact_one(model, data):
    idata = br.NUTS(model, draws=2000, rng=0).fit(*data).to_arviz(log_likelihood=True)
    loo = import_arviz().loo(idata, pointwise=True)
    found = np.asarray(loo.elpd_i if hasattr(loo, "elpd_i") else loo.loo_i)
    ratios = np.exp(found - idata["log_likelihood"]["y"])
    se = ratios.std(("chain", "draw")) / np.sqrt(
        import_arviz().ess(ratios.to_dataset(), method="mean")["y"]
    )
    assert np.all(np.abs(found - model.fit(*data).loo()) < 4 * se)


def test_the_posteriordb_earnings_reference(reference):
    case = json.loads((reference / "posteriordb/earnings-logearn_height.json").read_text())
    model = br.UnknownNoiseModel(0.0, noise_shape=-0.5)
    exact = model.fit(case["X"], case["y"])
    assert np.all(np.abs(exact.mean - case["mean"][:2]) < 4 * np.array(case["mcse_mean"][:2]))
    assert exact.sd == pytest.approx(case["sd"][:2], rel=0.03)
    sampled = br.NUTS(model, draws=10_000, rng=0).fit(case["X"], case["y"])
    for draws in (sampled, exact.to_draws(10_000, rng=0)):
        values = np.dstack([draws.coef, draws.noise_sd]).reshape(-1, 3)
        se = np.hypot(case["mcse_mean"], br.diagnose(draws).mcse)
        assert np.all(np.abs(values.mean(axis=0) - case["mean"]) < 4 * se)
        assert values.std(axis=0) == pytest.approx(case["sd"], rel=0.03)


@pytest.mark.parametrize("name", ["known_noise", "unknown_noise"])
def test_the_hand_written_models_run_by_themselves(name, capsys):
    backend.import_pymc()
    with backend.quiet():
        script = runpy.run_path(
            Path(__file__).parents[2] / "models" / f"{name}.py", run_name="__main__"
        )
    assert "healthy" in capsys.readouterr().out
    assert_agrees(br.from_draws(script["idata"]), script["exact"])
    assert br.from_draws(script["idata"]).noise_sd is not None


@pytest.mark.parametrize(
    "enter", [br.to_pymc, lambda model, X, y: br.NUTS(model).fit(X, y)], ids=["to_pymc", "NUTS"]
)
def test_bad_input_is_refused_before_pymc_sees_it(enter, monkeypatch):
    for module, name in [(textbook, "import_pymc"), (compact, "import_pymc"), (nuts, "run_nutpie")]:
        monkeypatch.setattr(module, name, lambda *_: pytest.fail("PyMC was reached"))
    X, y = np.array([[1.0, 2], [2, 4], [3, 6]]), np.array([1.0, 3, 2])
    several_priors = KNOWN.fit(X, [y, -y]).as_prior()
    for message, *arguments in [
        ("NaN at row 1", KNOWN, X, [1, np.nan, 2]),
        ("inf at row 0, column 1", KNOWN, X * [1, np.inf], y),
        ("empty", KNOWN, X[:0], y[:0]),
        ("3 rows", KNOWN, X, y[:2]),
        ("2 coefficients", KNOWN, X[:, :1], y),
        ("improper", br.UnknownNoiseModel(0.0), X, y),
        ("one prior", br.KnownNoiseModel(several_priors, 1.0), X, y),
        ("got Ridge", br.Ridge(1.0), X, y),
    ]:
        with pytest.raises(br.InputError, match=message):
            enter(*arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [("draws", 0), ("chains", 1.5), ("target_accept", 1), ("sampler", "stan"), ("rng", -1)],
)
def test_bad_settings_are_refused(name, value):
    with pytest.raises(br.InputError, match=name):
        br.NUTS(KNOWN, **{name: value})


def test_divergences_are_warned_about(data):
    with pytest.warns(br.BayesRidgeWarning, match="diverged"):
        draws = br.NUTS(UNKNOWN, draws=200, target_accept=0.01, rng=0).fit(*data)
    assert not br.diagnose(draws).ok


@pytest.mark.parametrize("holder", ["array", "shared"])
def test_a_changed_prior_is_not_served_from_the_cache(holder, data):
    pm, sd = backend.import_pymc(), np.ones(2)
    import pytensor

    held = sd if holder == "array" else pytensor.shared(sd, name="sd")

    def build(X, y):
        with pm.Model() as model:
            pm.Normal("y", X @ pm.Normal("w", 0, held, shape=2), 0.7, observed=y)
        return model

    br.NUTS(build, draws=20, rng=0).fit(*data)
    sd *= 0.03
    if holder == "shared":
        held.set_value(sd)
    exact = br.KnownNoiseModel(br.Prior(0.03), 0.7).fit(*data)
    assert_agrees(br.NUTS(build, rng=0).fit(*data), exact)


def test_a_compiled_model_is_lent_without_changing_its_owners_data(monkeypatch):
    class Compiled:
        def with_data(self, **_):
            return self

    def model(value, start=None):
        with pm.Model() as built:
            pm.Normal("w", pm.Data("centre", value), initval=start)
        return built

    pm = backend.import_pymc()
    monkeypatch.setattr(compilation, "_compile", lambda _: Compiled())
    monkeypatch.setattr(compilation, "_RECENT", compilation.deque())
    models, found = [model(1.0), model(2.0), model(1.0, start=5.0)], []
    for one in models:
        with compilation.compiled_for(one) as compiled:
            found.append(compiled)
    assert found[0] is found[1] is not found[2]
    assert models[0]["centre"].get_value() == 1


def test_ctrl_c_after_nutpie_has_drawn_is_an_interrupt(data, monkeypatch):
    from nutpie.sample import _BackgroundSampler

    def interrupted(self, timeout):
        # Every chain has its full length by now, so the trace's shape would reveal nothing.
        self._sampler.wait(None)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(_BackgroundSampler, "wait", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.NUTS(KNOWN, draws=20, rng=0).fit(*data)


@pytest.mark.parametrize("step", [1, 30, 50, 125, 150])
def test_ctrl_c_stops_pymcs_sampler_at_once(step, data, monkeypatch):
    pm, steps = backend.import_pymc(), []

    def interrupted(self, point, original=pm.NUTS.step):
        steps.append(point)
        if len(steps) == step:
            signal.raise_signal(signal.SIGINT)
        return original(self, point)

    monkeypatch.setattr(pm.NUTS, "step", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.NUTS(KNOWN, sampler="pymc", tune=20, draws=20, rng=0).fit(*data)
    assert len(steps) <= step + 1


def test_a_model_that_differs_in_its_labels_alone_keeps_them():
    pm = backend.import_pymc()
    for heat in ({"Oslo": 5.0, "Rome": 20.0}, {"Rome": 20.0, "Oslo": 5.0}):
        with pm.Model(coords={"city": list(heat)}) as model:
            y = pm.Data("y", np.array(list(heat.values())), dims="city")
            pm.Normal("seen", pm.Normal("mu", 0, 100, dims="city"), 1, observed=y, dims="city")
        trace = br.NUTS(model, sampler="nutpie", chains=1, rng=0).sample()
        means = trace["posterior"]["mu"].mean(["chain", "draw"]).to_series()
        # The 1,000 draws are worth more than 400.
        assert means.to_dict() == pytest.approx(heat, abs=4 / 400**0.5)
