"""Logistic and Poisson fits of a table, beside statsmodels and beside refits."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import bayesridge as br

COUNTS = "count ~ x + kind + offset(log(days))"


def visits(n, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "x": rng.normal(50, 10, n),
            "kind": rng.choice(list("abc"), n),
            "days": rng.uniform(1, 30, n),
        }
    )
    score = 0.05 * (table.x - 50) + 0.5 * (table.kind == "b")
    table["count"] = rng.poisson(table.days * np.exp(score - 2))
    table["ill"] = 1 * (score + np.log(table.days) - 2 + rng.logistic(size=n) > 0)
    return table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "likelihood", "family"),
    [("count", "poisson", sm.families.Poisson()), ("ill", None, sm.families.Binomial())],
)
def test_a_large_table_matches_statsmodels(target, likelihood, family):
    table = visits(20_000)
    fit = br.fit_table(table, f"{target} ~ kind + offset(log(days)) + x", likelihood=likelihood)
    peer = smf.glm(f"{target} ~ kind + x", table, family=family, offset=np.log(table.days)).fit()
    assert fit.posterior.names == ("intercept", "kind[T.b]", "kind[T.c]", "x")
    # A posterior mean lies O(1 / sqrt(n)) sds from the mode.
    assert np.all(np.abs(fit.posterior.mean - peer.params) < 0.05 * peer.bse)
    assert_allclose(fit.posterior.sd, peer.bse, rtol=0.01)
    predicted = br.predict_table(fit.posterior, table[:50])
    assert_allclose(predicted["mean"], peer.fittedvalues[:50], rtol=1e-3)
    assert fit.loo_log_loss == pytest.approx(peer.aic / 2 / len(table), abs=0.5 / len(table))
    assert not fit.caveat


@pytest.mark.slow
@pytest.mark.parametrize("classes", [(0, 1), (-1, 1), (False, True), ("no", "yes")])
def test_two_classes_are_logistic_unless_told_otherwise(classes):
    table = visits(80)[["x", "ill"]]
    expected = br.fit_table(table, "ill", likelihood=br.likelihoods.Bernoulli()).posterior
    fit = br.fit_table(table.assign(ill=np.array(classes)[table.ill]), "ill")
    assert_allclose(fit.posterior.mean, expected.mean)
    assert "logistic regression" in repr(fit)
    assert 0.5 < br.predict_table(fit.posterior, pd.DataFrame({"x": [150]}))["mean"].item() < 1
    line = br.fit_table(table, "ill", likelihood="gaussian", priors="flat")
    assert_allclose(line.posterior.mean[::-1], np.polyfit(table.x, table.ill, 1))


def test_leave_one_out_matches_refits():
    table = visits(15)
    fits = {
        name: br.fit_table(table, text, likelihood="poisson", priors={"x": (0, 0.1)})
        for name, text in {
            "days": "count ~ x + offset(log(days))",
            "root": "count ~ x + offset(log(days) / 2)",
        }.items()
    }
    X, y = np.c_[table.x, np.log(table.days)], table["count"].to_numpy()
    model = br.GLM(br.Prior(0.1), br.likelihoods.Poisson(), intercept=True, offset=True)
    losses = [
        br.bayes_error(model.fit(X[kept], y[kept]), X[~kept], y[~kept], loss=br.losses.Log())
        for kept in ~np.eye(15, dtype=bool)
    ]
    # Reweighted draws have a few times the error of a refit's.
    error = 3 * np.linalg.norm([loss.se for loss in losses])
    elpd = br.compare_models(fits).loc["days", "elpd"]
    assert abs(elpd + sum(loss.value for loss in losses)) < 4 * error
    with pytest.raises(br.InputError, match="predicts real numbers"):
        br.compare_models(fits | {"line": br.fit_table(table, "count ~ x")})


@pytest.mark.slow
def test_the_commands_save_predict_and_report(cli, tmp_path):
    table = visits(200)
    table.to_csv("t.csv", index=False)
    options = "--likelihood", "poisson", "--out", "fit.nc", "--report", "fit.html", "--json"
    printed = json.loads(cli("fit", "t.csv", "--formula", COUNTS, *options).stdout)
    assert printed["likelihood"] == "poisson"
    assert "Poisson regression" in (tmp_path / "fit.html").read_text(encoding="utf-8")
    saved = br.load("fit.nc")
    assert "observed_data" not in saved.to_arviz()
    assert "constant_data" not in saved.to_arviz()
    table.assign(days=2 * table.days).to_csv("longer.csv", index=False)
    cli("predict", "fit.nc", "longer.csv", "--out", "p.csv")
    once = br.predict_table(br.fit_table(table, COUNTS, likelihood="poisson").posterior, table)
    assert_allclose(pd.read_csv("p.csv")["mean"], 2 * once["mean"])


@pytest.mark.slow
def test_a_misfit_is_said_first_and_is_saved(cli, rng):
    table = visits(300)
    table["count"] = rng.poisson(20 * rng.gamma(0.5, 2, 300))
    table.to_csv("t.csv", index=False)
    for options in (["--likelihood", "poisson"], ["--prior-sd", 5, "--noise-sd", 5]):
        printed = cli("fit", "t.csv", "--formula", "count ~ x", *options, "--out", "fit.nc").stdout
        assert printed.split("\n\n")[1].startswith("The model does not fit")
        assert "does not fit" in cli("predict", "fit.nc", "t.csv").stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The leverage is near 1")
def test_intervals_that_only_the_prior_ends_are_named():
    table = visits(90)
    table.loc[table.kind == "c", "count"] = 0
    fit = br.fit_table(table, COUNTS, likelihood="poisson")
    assert repr(fit).startswith("The prior holds back the size of kind[T.c], as it")


@pytest.mark.parametrize(
    ("formula", "likelihood", "words"),
    [
        (COUNTS, None, "An offset is for counts or classes"),
        ("count ~ x * offset(days)", "poisson", "a term of its own"),
        ("count ~ log(offset(days))", "poisson", "a term of its own"),
        ("count ~ x + offset(kind)", "poisson", "one column of numbers"),
        ("count ~ x + offset(days, x)", "poisson", "takes one column"),
        ("count ~ 0 + offset(days)", "poisson", "no term to predict from"),
        ("count ~ poly(ill, 2)", None, "degree must be lower"),
        ("count ~ 2:x", None, "crossed with a number"),
        ("count ~ ", None, "nothing after"),
        ("x ~ days", "poisson", "needs the counts"),
        ("count ~ x", "binomial", "Unknown likelihood"),
    ],
)
def test_what_cannot_be_meant_is_refused(formula, likelihood, words):
    with pytest.raises(br.InputError, match=words):
        br.fit_table(visits(40), formula, likelihood=likelihood)


@pytest.mark.filterwarnings("ignore:The model does not fit")
def test_offsets_add_up_and_may_stand_alone():
    table = visits(60).assign(two=2.0)
    fit = br.fit_table(table, "count ~ offset(log(days)) + offset(log(two))", likelihood="poisson")
    rates = np.exp(fit.posterior.coef)
    expected = table["count"].sum() / (2 * table.days.sum())
    assert abs(rates.mean() - expected) < 4 * rates.std() / 1200**0.5


@pytest.mark.slow
@pytest.mark.parametrize("rare", ["a", "z"], ids=["baseline", "other"])
def test_a_few_rows_without_events_are_no_effect(rare):
    table = pd.DataFrame({"g": ["m", "n"] * 500 + [rare] * 3, "y": [1] * 100 + [0] * 903})
    predicted = br.predict_table(br.fit_table(table, "y").posterior, table[-1:])
    assert predicted["mean_upper"].item() > 0.1


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The leverage is near 1")
def test_leave_one_out_sees_beyond_separated_classes(rng):
    table = pd.DataFrame(rng.normal(size=(8, 6))).add_prefix("x").assign(y=[0, 1] * 4)
    fit = br.fit_table(table, "y", prior_sd=30)
    X, y = table.iloc[:, :-1].to_numpy(), table.y.to_numpy()
    model = br.GLM(br.Prior(30 / X.std(axis=0)), fit.posterior.likelihood, intercept=True, rng=1)
    chances = [model.fit(X[k], y[k]).predict(X[~k]).mean[0] for k in ~np.eye(8, dtype=bool)]
    # Each side's chances have an error of at most 0.5 / sqrt(1200).
    assert (
        abs(fit.loo_rmse - np.sqrt(np.mean((y - chances) ** 2))) < 4 * 0.5 * (2 / 1200 / 8) ** 0.5
    )
    assert fit.posterior.predict(100 * X).mean.max() <= 1


def test_the_declared_order_of_two_classes_counts():
    table = visits(80)[["x", "ill"]]
    declared = pd.Categorical.from_codes(table.ill, ["healthy", "diseased"])
    fit = br.fit_table(table.assign(ill=declared), "ill")
    assert_allclose(fit.posterior.mean, br.fit_table(table, "ill").posterior.mean)
    assert "being diseased" in fit.notices[0]


def test_an_intercept_alone_is_left_out_by_refits():
    # Given the other three rows, a row's own class has the chance Beta(1, 2), whose mean is 1 / 3.
    fit = br.fit_table(pd.DataFrame({"y": [1, 1, 0, 0]}), "y ~ 1")
    assert abs(fit.loo_rmse - 2 / 3) < 4 * (1 / 18 / 1200) ** 0.5


@pytest.mark.parametrize("far", [100.0, 1e6])
def test_the_tail_of_a_skewed_column_does_not_shrink_its_slope(far, rng):
    dose = rng.choice([0, 0.1, 0.3, 1, 3, far], 500)
    table = pd.DataFrame({"dose": dose, "dead": 1 * (2 * dose - 2 > rng.logistic(size=500))})
    # The far rows all die under any such slope, so they add nothing to the likelihood.
    expected = smf.logit("dead ~ dose", table[dose < far]).fit(disp=False)
    fit = br.fit_table(table, "dead ~ dose")
    assert abs(fit.posterior.mean[1] - expected.params["dose"]) < 0.3 * expected.bse["dose"]
    assert "widened to the size of the effect for dose" in fit.prior
