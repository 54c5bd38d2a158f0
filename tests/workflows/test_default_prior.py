"""The default prior's intervals, and what a fit says where the rows cannot decide."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import bayesridge as br


def assert_near_least_squares(table, formula):
    found = br.fit_table(table, formula).posterior.summary(0.9).rename({"intercept": "Intercept"})
    right = smf.ols(formula, table).fit()
    gaps = found.loc[right.params.index, ["lower", "upper"]].to_numpy() - right.conf_int(0.1)
    assert_allclose(gaps.div(right.bse, axis=0), 0, atol=0.02)


def test_one_effect_among_null_columns_is_not_shrunk(rng):
    table = pd.DataFrame(rng.normal(size=(200, 20))).add_prefix("x")
    table["y"] = 0.3 * table.x0 + rng.normal(size=200)
    assert_near_least_squares(table, "y ~ " + " + ".join(table.columns[:20]))


@pytest.mark.parametrize("noise", [1.0, 0.001])
def test_an_uncentred_interaction_and_a_close_fit(noise, rng):
    a, b = rng.normal(1000, 1, 100), rng.normal(50, 1, 100)
    y = (a - 1000) * (b - 50) + rng.normal(0, noise, 100)
    assert_near_least_squares(pd.DataFrame({"a": a, "b": b, "y": y}), "y ~ a * b")


def test_the_floor_of_radon_beside_85_counties(reference):
    radon = pd.read_json(reference / "real-models" / "radon_mn.json")
    with pytest.warns(br.BayesRidgeWarning, match="leverage is near 1"):
        assert_near_least_squares(radon, "log_radon ~ floor_measure + C(county_idx)")


def test_a_fit_states_its_formula_and_its_prior(rng):
    table = pd.DataFrame(rng.normal(size=(30, 3)), columns=["a", "b c", "y"])
    fit = br.fit_table(table.assign(y=table.y + table.a), "y")
    assert str(fit).startswith("Model: y ~ a + `b c`; Gaussian noise.\nPrior: weakly informative")
    assert "Model: y ~ a + `b c`; Gaussian noise. Prior: weakly informative" in fit._repr_html_()
    named = br.fit_table(table, "y ~ a + `b c`", priors={"a": (1, 0.5)})
    assert "a is N(1, sd 0.5); for any other, weakly" in named.prior


def test_more_columns_than_rows_are_shrunk_and_that_is_said_first(rng):
    X = rng.normal(size=(40, 1)) + 0.1 * rng.normal(size=(40, 60))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X.mean(axis=1) + rng.normal(0, 0.3, 40))
    fit = br.fit_table(table, "y")
    assert str(fit).startswith("The 40 rows cannot determine 60 slopes")
    contrasts = np.linalg.svd(np.ones((40, 1)))[0][:, 1:].T
    Z, y = contrasts @ stats.zscore(X), contrasts @ table.y

    def log_posterior(penalty):
        cov, share = np.eye(39) + Z @ Z.T / penalty, 60 / (60 + penalty)
        evidence = -np.linalg.slogdet(cov)[1] / 2 - 39 / 2 * np.log(y @ np.linalg.solve(cov, y))
        return evidence + np.log(share * (1 - share))

    penalty = fit.posterior.model.penalty
    assert log_posterior(penalty) > max(map(log_posterior, [penalty / 1.3, penalty * 1.3]))
    expected = np.linalg.solve(Z.T @ Z + penalty * np.eye(60), Z.T @ y) / X.std(axis=0)
    assert_allclose(fit.posterior.mean[1:], expected)


def test_columns_that_repeat_each_other_are_named_first(rng):
    table = pd.DataFrame(rng.normal(size=(50, 4)), columns=["a", "b", "c", "y"])
    fit = br.fit_table(table.assign(total=table.a + table.b), "y")
    assert str(fit).startswith("The rows cannot determine a, b, total,")
    right = smf.ols("y ~ a + b + c", table).fit()
    assert fit.posterior.summary().loc["c", "mean"] == pytest.approx(right.params["c"], rel=1e-3)


@pytest.mark.filterwarnings("ignore:The leverage is near 1")
def test_a_category_of_one_row_lacks_only_its_own_leave_one_out_value(rng, tmp_path):
    table = pd.DataFrame({"g": ["a", "b"] * 20 + ["c"], "x": rng.normal(size=41)})
    table["y"] = table.x + rng.normal(size=41)
    fit = br.fit_table(table, "y ~ x + g", priors="flat")
    right = smf.ols("y ~ x + g", table).fit()
    assert_allclose(
        fit.posterior.summary()["mean"].iloc[1:], right.params[list(fit.posterior.features)]
    )
    assert np.flatnonzero(np.isnan(fit.posterior.loo())).tolist() == [40]
    press = smf.ols("y ~ x + g", table[:40]).fit().get_influence().resid_press
    assert fit.loo_rmse == pytest.approx(np.sqrt(np.mean(press**2)))
    br.report(fit, tmp_path / "fit.html")


def test_an_unseen_category_gets_no_prediction_and_no_update(rng):
    table = pd.DataFrame({"g": list("ab") * 20 + ["c"] * 5, "y": rng.normal(size=45)})
    light = br.fit_table(table[:40], "y ~ g").without_rows()
    with pytest.warns(br.BayesRidgeWarning, match="get no prediction"):
        found = br.predict_table(light, table[39:41])
    assert (found["mean"].isna().tolist(), found["note"][40]) == ([False, True], "unseen category")
    with pytest.raises(br.InputError, match=r"NaN|missing"):
        light.update(light.encoding.apply(table[40:]).X, table.y[40:])


def test_fits_that_dropped_different_rows_are_not_paired(rng):
    table = pd.DataFrame(rng.normal(size=(30, 3)), columns=["a", "b", "y"])
    table.loc[4, "a"] = table.loc[5, "b"] = np.nan
    table.loc[[4, 5], "y"] = 1.0
    with pytest.raises(br.InputError, match="different rows"):
        br.compare_models({name: br.fit_table(table, f"y ~ {name}") for name in "ab"})


@pytest.mark.parametrize(("direction", "end"), [(0, "smallest"), (-2, "largest")])
def test_a_wide_table_keeps_some_signal_and_some_noise(direction, end, rng):
    X = stats.zscore(rng.normal(size=(20, 60)))
    # Targets along the strongest direction look like pure signal, and along the weakest like noise.
    y = np.linalg.svd(X)[0][:, direction]
    with pytest.warns(br.BayesRidgeWarning, match=f"greatest at the {end} penalty"):
        br.EmpiricalBayes(intercept=True).fit(X, y)
    fit = br.fit_table(pd.DataFrame(X).add_prefix("x").assign(y=y), "y")
    assert 1 < fit.posterior.model.penalty < 1000


def test_a_far_target_gets_its_exact_density(rng):
    table = pd.DataFrame(rng.normal(size=(30, 2)), columns=["x", "y"])
    fit = br.fit_table(table, "y").posterior
    X, y, model = np.c_[np.ones(30), table.x], table.y.to_numpy(), fit.model
    sds = np.geomspace(0.1, 1e4, 3000)

    def log_evidence(X, y):
        logs = []
        for sd in sds:
            precision = X.T @ X / sd**2 + np.diag([0, model.prior.sd**-2])
            pull = X.T @ y / sd**2
            misfit = y @ y / sd**2 - pull @ np.linalg.solve(precision, pull)
            volume = len(y) * np.log(2 * np.pi * sd**2) + np.linalg.slogdet(precision)[1]
            logs.append(-(misfit + volume) / 2)
        return special.logsumexp(logs + stats.norm.logpdf(np.log(sds / y_sd), 0, 3))

    y_sd = y.std()
    expected = log_evidence(np.r_[X, [[1, 0.5]]], np.r_[y, 1000]) - log_evidence(X, y)
    found = br.bayes_error(fit, [[0.5], [0.5]], [1000, 0], loss=br.losses.Log())
    assert found.per_row[0] == pytest.approx(-expected)
    assert fit.predict([[0.5]]).log_prob([1000]) == pytest.approx(expected)


@pytest.mark.parametrize("change", ["a repeated row", "a named prior"])
def test_a_wide_table_stays_shrunk(change, rng):
    table = pd.DataFrame(rng.normal(size=(30, 51))).add_prefix("x").rename(columns={"x50": "y"})
    if change == "a repeated row":
        fit = br.fit_table(pd.concat([table, table[:1]], ignore_index=True), "y")
    else:
        fit = br.fit_table(table, "y", priors={"x0": (0, 1)})
    assert "the slopes are shrunk" in fit.caveat
    assert np.median(fit.posterior.sd[1:]) < table.y.std() / 50**0.5 * 2


def test_an_exact_line_is_refused_in_a_tables_words():
    celsius = np.arange(20.0)
    with pytest.raises(br.ImproperPosteriorError, match="The columns give f exactly"):
        br.fit_table(pd.DataFrame({"c": celsius, "f": 1.8 * celsius + 32}), "f")


@pytest.mark.filterwarnings("ignore:The leverage is near 1")
def test_a_wide_table_keeps_its_noise_beside_a_named_prior(rng):
    X = rng.normal(size=(440, 1)) + 0.1 * rng.normal(size=(440, 60))
    table = pd.DataFrame(X).add_prefix("x").assign(y=X.mean(axis=1) + rng.normal(0, 0.5, 440))
    old, new = table[:40], table[40:]
    found = br.predict_table(br.fit_table(old, "y", priors={"x0": (0, 1)}), new)
    # One training set of 40 rows moves the coverage by about 0.04.
    assert new.y.between(found.lower, found.upper).mean() > 0.9 - 3 * 0.045


def test_either_sd_may_be_given_alone(rng):
    table = pd.DataFrame({"x": rng.normal(size=50)})
    table["y"] = 2 * table.x + rng.normal(size=50)
    squares = np.sum(np.square(table.x - table.x.mean()))
    known = br.fit_table(table, "y", noise_sd=3.0)
    assert known.sd[1] == pytest.approx(3 / np.sqrt(squares), rel=1e-3)
    narrow = br.fit_table(table, "y", prior_sd=1e-4)
    assert narrow.sd[1] == pytest.approx(1e-4 / table.x.std(ddof=0), rel=1e-3)


@pytest.mark.filterwarnings("ignore:The evidence is greatest")
@pytest.mark.parametrize("priors", [None, "shrink", {"x0": (0, 1)}])
@pytest.mark.parametrize(("copies", "digits"), [(3, 15), (30, 3), (32, 15)])
def test_copied_rows_change_nothing_in_a_wide_table(copies, digits, priors, rng):
    table = pd.DataFrame(rng.normal(size=(30, 61))).add_prefix("x").rename(columns={"x60": "y"})
    again = table.iloc[np.arange(copies) % 30].round(digits)
    found = br.fit_table(pd.concat([table, again], ignore_index=True), "y", priors=priors)
    clean = br.fit_table(table, "y", priors=priors)
    assert_allclose([found.loo_rmse, *found.sd], [clean.loo_rmse, *clean.sd])
    assert (found.dropped_rows, found.notices[0][:17]) == (copies, "Dropped as copies")
