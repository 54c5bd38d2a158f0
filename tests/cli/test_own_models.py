import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesridge as br
from bayesridge.inference import backend, compilation, nuts, nuts_libraries

MODELS = Path(__file__).parents[2] / "models"
HEAD = """
import pymc as pm

def build(X, y):
    with pm.Model() as model:
        d, X, y = X.shape[1], pm.Data("X", X), pm.Data("y", y)
        {}
    return model
"""
POSTERIORDB = {
    "sblri-blr": """beta = pm.Normal("beta", 0, 10, shape=d)
        pm.Normal("obs", X @ beta, pm.HalfNormal("sigma", 10), observed=y)""",
    "kidiq-kidscore_momhsiq": """mean = pm.Flat("a") + X @ pm.Flat("b", shape=d)
        pm.Normal("obs", mean, pm.HalfCauchy("sigma", 2.5), observed=y)""",
}


@pytest.mark.parametrize("name", POSTERIORDB)
def test_posteriordb_references(name, cli, reference, tmp_path, monkeypatch):
    known = json.loads((reference / "posteriordb" / f"{name}.json").read_text())
    table = pd.DataFrame(known["X"]).add_prefix("x").assign(y=known["y"])
    table.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "model.py").write_text(HEAD.format(POSTERIORDB[name]))
    results = []
    compare = br.compare
    monkeypatch.setattr(
        br, "compare", lambda *a, **k: results.append(compare(*a, **k)) or results[0]
    )
    run = cli(
        "compare", "data.csv", "--target=y", "--model=model.py", "--chain-length=4000", "--json"
    )
    printed, draws = json.loads(run.stdout), results[0].methods["mcmc"].posterior
    assert printed["agreement"]["verdict"] is None
    coef = pd.DataFrame(printed["methods"]["mcmc"]["coef"])
    errors = np.hypot(known["mcse_mean"], results[0].diagnosis.mcse[-len(known["mean"]) :])
    assert np.all(
        np.abs(np.r_[coef.loc["mean"], draws.noise_sd.mean()] - known["mean"]) < 4 * errors
    )
    assert_allclose(np.r_[coef.loc["sd"], draws.noise_sd.std()], known["sd"], rtol=0.03)


def test_a_model_said_to_be_the_same_is_judged_and_compiled_once(cli, monkeypatch, tmp_path):
    compiled, original = [], compilation._compile
    monkeypatch.setattr(compilation, "_compile", lambda m: compiled.append(m) or original(m))
    options = ("compare", "--degree=3", "--model", MODELS / "known_noise.py", "--check")
    assert "Verdict: agree" in cli(*options, "--same-model", "--report=out.html").stdout
    assert (tmp_path / "out.html").read_text(encoding="utf-8").count("<img") == 4
    assert "Verdict: agree" in cli(*options, "--same-model", "--seed=1").stdout
    assert "Verdict: disagree" in cli(*options, "--same-model", "--prior-sd=0.2", status=1).stdout
    assert "No verdict" in cli(*options, status=1).stdout
    assert len(compiled) <= 1


def test_models_that_differ_in_a_constant_are_not_confused():
    pm = backend.import_pymc()

    def graph(sd, data):
        with pm.Model() as model:
            pm.Normal("y", pm.Normal("w", 0, sd), 1, observed=pm.Data("data", data))
        return compilation._Graph.of(model)

    assert graph(1.0, [1.0]).matches(graph(1.0, [2.0]))
    assert not graph(1.0, [1.0]).matches(graph(1.5, [1.0]))
    assert not graph(1.0, [1.0]).matches(graph(1.0, [1.0, 2.0]))


W = 'pm.Normal("w", shape=d)'


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f'pm.Normal("o", X @ {W}, 1, observed=2 * y.get_value())', "observes something other"),
        (f'pm.Potential("o", -((X @ {W} - y) ** 2).sum())', "0 observed variables"),
        ("1 / 0", "model.py, line 7: ZeroDivisionError"),
        ("model = None", "must return a pm.Model"),
        ("def (", "SyntaxError"),
    ],
)
def test_a_model_that_would_be_mis_scored_is_refused(
    line, message, cli, tmp_path, monkeypatch, rng
):
    # Any draws will do to show the likelihood's form, and compiling a sampler takes seconds.
    fake = br.from_draws(rng.normal(size=(2, 5, 6))).idata
    monkeypatch.setattr(nuts, "run_nutpie", lambda *arguments: [fake])
    (tmp_path / "model.py").write_text(HEAD.format(line))
    assert message in cli("compare", "--model=model.py", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        f'pm.Laplace("o", X @ {W}, 1, observed=y)',
        f'pm.Normal("o", pm.math.tanh(X @ {W}), 1, observed=y)',
        f'pm.Normal("o", X @ {W}, 1 + X[:, 1] ** 2, observed=y)',
    ],
)
def test_a_model_of_any_other_form_is_scored(line, cli, tmp_path, monkeypatch, rng):
    fake = br.from_draws(rng.normal(0, 1e-3, size=(2, 50, 2))).idata
    monkeypatch.setattr(nuts, "run_nutpie", lambda *arguments: [fake])
    (tmp_path / "model.py").write_text(HEAD.format(line))
    printed = json.loads(cli("compare", "--model=model.py", "--degree=1", "--json").stdout)
    assert list(printed["methods"]["mcmc"]["coef"]) == ["w[x0]", "w[x1]"]
    # Every draw predicts about 0, so the draws' errors are nearly those of their mean.
    scores = printed["methods"]["mcmc"]
    assert scores["gibbs_error"]["value"] == pytest.approx(scores["bayes_error"]["value"], 1e-4)


def test_draws_from_a_file_are_matched_by_name(cli, tmp_path, rng):
    table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["a", "b"])
    table["y"] = table @ [1, -2] + rng.normal(size=30)
    table.to_csv(tmp_path / "data.csv", index=False)
    exact = br.UnknownNoiseModel(0.0, intercept=True).fit(table[["b", "a"]], table["y"])
    exact.to_draws(rng=rng).idata.to_netcdf(str(tmp_path / "draws.nc"), engine="h5netcdf")
    options = ("compare", "data.csv", "--target=y", "--draws=draws.nc", "--same-model")
    assert "training rows" in cli(*options, "--check").stdout
    assert "Choose from: 'w'" in cli(*options, "--coef-variable=beta", status=2).stderr
    assert "the data have the columns ['b']" in cli(*options, "--drop=a", status=2).stderr


def test_an_interrupt_is_not_blamed_on_the_model(cli, monkeypatch):
    def fail_to_abort(*arguments):
        try:
            raise KeyboardInterrupt
        finally:
            raise ValueError("Sampler has no results")

    monkeypatch.setattr(nuts_libraries, "_wait_for", fail_to_abort)
    run = cli("compare", "--degree=3", "--model", MODELS / "known_noise.py", status=130)
    assert "Interrupted" in run.stderr


def test_a_coverage_study_opens_with_its_finding(cli, tmp_path):
    (tmp_path / "study.toml").write_text("""
        sizes = [5]
        metrics = ["mean_coverage"]
        replicates = 3
        truths.line = { coef = [1.0], noise_sd = 1.0 }
        learners.point = { kind = "ridge", penalty = 1.0 }
    """)
    printed = " ".join(cli("study", "study.toml", "--out=out").stdout.split())
    assert "the 90% interval holds the true mean this often: point 0.0%." in printed
