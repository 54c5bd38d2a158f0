import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import dense_posterior

import bayesridge as br


@pytest.fixture
def table(tmp_path, rng):
    X = rng.normal(size=(60, 3)) * [1, 100, 0.01] + [0, 500, 0]
    frame = pd.DataFrame(X, columns=["[red]a", "$b^$", "c"])
    frame["y"] = X @ [1, 0.02, -50] + rng.normal(size=60)
    frame.to_csv(tmp_path / "data.csv", index=False)
    return frame


def test_the_polynomial_problem(cli, tmp_path):
    options = ("compare", "--degree", 3, "--replicates", 6, "--seed", 3)
    result = json.loads(cli(*options, "--json", "--check").stdout)
    X, y = br.polynomial_problem(3).simulate(100, rng=3)
    mean, _ = dense_posterior(X, y, np.zeros(4), np.eye(4), 1.0)
    exact, mcmc, plug_in = (result["methods"][name] for name in ("exact", "mcmc", "plug_in"))
    assert list(exact["coef"]) == ["1", "x", "x^2", "x^3"]
    assert_allclose([coef["mean"] for coef in exact["coef"].values()], mean)
    assert plug_in["coef"]["x"]["sd"] == 0
    assert plug_in["gibbs_error"]["value"] == pytest.approx(exact["bayes_error"]["value"])
    assert "training_variance_bound" not in plug_in
    for name in ("kl_risk", "gibbs_error", "bayes_error"):
        assert mcmc[name]["value"] == pytest.approx(exact[name]["value"], abs=4 * mcmc[name]["se"])
    assert mcmc["true_gibbs_error"]["value"] < mcmc["training_variance_bound"]["bound"] < 9
    assert (tmp_path / "compare.png").exists()
    assert "Verdict: agree" in cli(*options).stdout


def test_check_fails_on_chains_too_short_to_judge(cli):
    result = cli(
        "compare", "--degree=3", "--replicates=0", "--chain-length=20", "--check", status=1
    )
    assert "inconclusive" in result.stdout


def test_a_table_in_its_own_units(cli, table):
    known = ("--prior-sd", 2, "--noise-sd", 1)
    result = json.loads(cli("compare", "data.csv", "--target", "Y", *known, "--json").stdout)
    X, y = table.to_numpy()[:, :3], table["y"].to_numpy()
    mean, _ = dense_posterior(X, y, np.zeros(3), np.diag(4 / X.var(0)), 1.0, intercept=True)
    assert_allclose([coef["mean"] for coef in result["methods"]["exact"]["coef"].values()], mean)
    assert result["data"] == {"rows": 60, "dropped_rows": 0, "features": list(table)[:3]}
    assert "kl_risk" not in result["methods"]["exact"]
    text = cli("compare", "data.csv", "--target", "y").stdout
    assert "15 held-out rows" in text
    assert "[red]a" in text


def test_the_prostate_file(cli, reference):
    file = reference / "prostate" / "prostate.data"
    result = json.loads(cli("compare", file, "--target=lpsa", "--drop=train", "--json").stdout)
    assert result["agreement"]["verdict"] == "agree"
    assert (result["data"]["rows"], len(result["data"]["features"])) == (97, 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["data.csv"], "--target"),
        (["absent.csv", "--target", "y"], "absent.csv"),
        (["data.csv", "--target", "y", "--prior", "flat", "--noise-sd", "1"], "--noise-sd"),
        (["data.csv", "--target", "y", "--degree", "2"], "--degree applies only"),
        (["--target", "y"], "--target applies only"),
        (["--noise-sd", "0"], "--noise-sd must be positive"),
        (["--level", "5"], "between 0 and 1"),
        (["--sampler", "nutpi"], "Did you mean 'nutpie'"),
        (["--figure", "absent/figure.png"], "folder does not exist"),
    ],
)
def test_bad_input_gives_one_message(cli, table, arguments, message):
    result = cli("compare", *arguments, status=2)
    assert message in result.stderr
    assert result.stdout == ""


def test_a_figure_that_nobody_asked_for_does_not_fail_the_run(cli, tmp_path):
    (tmp_path / "compare.png").mkdir()
    assert "Cannot write compare.png" in cli("compare", "--degree=3", "--replicates=0").stderr


def test_a_read_only_folder_is_refused_before_the_work(cli, monkeypatch):
    def refuse(*_, **__):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "touch", refuse)  # permissions do not stop root, who runs CI
    result = cli("compare", "--report=out.html", status=2)
    assert (result.stdout, "Permission denied" in result.stderr) == ("", True)


def test_eight_schools_is_judged_in_both_forms(cli):
    result = json.loads(cli("compare", "--problem", "eight_schools", "--json").stdout)["methods"]
    assert_allclose(result["exact"]["coef"]["mean"]["mean"], 4.39682071)
    assert result["centred nuts"]["agreement"]["verdict"] != "agree"
    assert result["non-centred nuts"]["agreement"]["verdict"] == "agree"
    assert (
        "other problems" in cli("compare", "--problem", "eight_schools", "--n", 9, status=2).output
    )


@pytest.mark.parametrize("likelihood", ["bernoulli", "poisson"])
def test_a_table_of_classes_or_counts(cli, tmp_path, rng, likelihood):
    from sklearn.linear_model import LogisticRegression, PoissonRegressor

    x = rng.normal(size=(80, 1))
    prior_sd = 2.5 / x.std()
    if likelihood == "bernoulli":
        y = np.where(x[:, 0] > rng.logistic(size=80), "yes", "no")
        peer = LogisticRegression(tol=1e-10).fit(x * prior_sd, y)
    else:
        y = rng.poisson(np.exp(x[:, 0]))
        peer = PoissonRegressor(alpha=1 / 80, tol=1e-10).fit(x * prior_sd, y)
    pd.DataFrame({"x": x[:, 0], "y": y}).to_csv(tmp_path / "data.csv", index=False)
    options = ("compare", "data.csv", "--target", "y", "--likelihood", likelihood)
    result = json.loads(cli(*options, "--json", "--check").stdout)["methods"]
    found = [coef["mean"] for coef in result["laplace"]["coef"].values()]
    assert_allclose(found, np.r_[peer.intercept_, peer.coef_.ravel() * prior_sd], atol=1e-5)
    assert "Gaussian noise" in cli(*options, "--noise-sd", 1, status=2).output
