"""Studies of real data split them honestly, and say what their errors cover."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bayesridge as br

X, Y = br.Truth([1.0, -2.0, 0.5], 1.0).simulate(60, rng=0)
OLS = {"ols": br.Ridge(0.0)}


def run(data, learners=OLS, metrics=("bayes_test",), sizes=(20,), **settings):
    return br.run_study({"data": data}, learners, sizes, metrics, **{"replicates": 5} | settings)


def test_a_split_is_of_whole_rows_and_never_tests_on_its_training_rows():
    seen = []

    def error(fit, data):
        rows = [np.flatnonzero(np.isin(Y, y)) for y in (data.y, data.y_test)]
        seen.append(tuple(rows[0]))
        assert sorted([*rows[0], *rows[1]]) == list(range(60))
        coef = np.linalg.lstsq(X[rows[0]], Y[rows[0]])[0]
        return np.mean((X[rows[1]] @ coef - Y[rows[1]]) ** 2)

    found = run(br.Resampled(X, Y), metrics=["bayes_test", error])["per_replicate"][0, 0, 0]
    np.testing.assert_allclose(found[0], found[1])
    assert len(set(seen)) == 5


def test_scaling_is_learnt_on_each_training_part():
    raw = np.c_[X * [1, 100, 1e-3] + 50, np.arange(60) == 7]
    ours = run(br.Resampled(raw, Y, standardize=True), {"m": br.Ridge(5.0, intercept=True)})
    theirs = run(br.Resampled(raw, Y), {"m": make_pipeline(StandardScaler(), Ridge(5.0))})
    np.testing.assert_allclose(ours["per_replicate"], theirs["per_replicate"], rtol=1e-8)
    with pytest.warns(br.BayesRidgeWarning, match="no intercept"):
        assert "no intercept" in run(br.Resampled(X, Y, standardize=True)).attrs["notes"]


def test_the_error_is_that_about_the_population():
    scores = []
    for seed in range(60):
        data = br.Resampled(*br.Truth([1.0], 1.0).simulate(150, rng=seed))
        found = run(data, sizes=[100], replicates=60)
        # Least squares on one Gaussian column has the risk 1 + 1 / (n - 2).
        scores.append((found["mean"].item() - 1 - 1 / 98) / found["se"].item())
    spread = np.sqrt(np.mean(np.square(scores)))
    assert abs(spread - 1) < 4 / np.sqrt(2 * 60)


@pytest.mark.parametrize("labels", [Y > 0, np.sign(Y), pd.Series(np.where(Y > 0, "yes", "no"))])
def test_two_classes_however_written(labels):
    def wrong(fit, data):
        return np.mean(fit.predict(data.X_test) != data.y_test)

    found = run(br.Resampled(X, labels), {"m": LogisticRegression()}, ["bayes_test", wrong])
    np.testing.assert_allclose(*found["per_replicate"][0, 0, 0])
    assert 0 < found["mean"].max() < 0.3


def test_what_real_data_cannot_give_is_refused():
    with pytest.raises(br.InputError, match="no known truth, so they give no kl_risk, variance"):
        run(br.Resampled(X, Y), metrics=["kl_risk", "bayes_test", "variance"])
    with pytest.raises(br.InputError, match="none of the 60 to test on"):
        run(br.Resampled(X, Y), sizes=[60])
    with pytest.raises(br.InputError, match="void a certificate"):
        run(br.Resampled(X, Y, standardize=True), metrics=["certificate"])
    with pytest.raises(br.InputError, match="order"):
        br.Resampled(pd.DataFrame(X), pd.Series(Y).sample(frac=1, random_state=0))


def test_a_table_in_a_file(tmp_path, cli):
    kinds = np.where(X[:, 2] > 0, "b", "a")
    table = pd.DataFrame({"u": X[:, 0], "kind": kinds, "v": X[:, 1], "y": Y})
    table.loc[60] = [0.0, "a", 0.0, -200.0]
    table.to_csv("data.csv", sep=";", decimal=",", index=False)
    (tmp_path / "s.toml").write_text(
        'sizes = [20]\nmetrics = ["bayes_test"]\nreplicates = 5\n'
        'truths.t = { kind = "table", file = "data.csv", target = "y", drop = ["v"], '
        "missing = [-200] }\n"
        'learners.m = { kind = "ridge", penalty = 2.0, intercept = true }'
    )
    cli("study", "s.toml", "--out", "o")
    data = br.Resampled(np.c_[X[:, 0], kinds == "b"], Y, standardize=True)
    expected = run(data, {"m": br.Ridge(2.0, intercept=True)})["mean"].item()
    assert pd.read_csv("o/summary.csv")["mean"].item() == pytest.approx(expected)


def test_errors_stored_in_format_1_are_labelled_as_being_about_their_rows():
    results = run(br.Resampled(X, Y), sizes=(10, 20))
    assert "these rows" not in br.plots.study(results, "bayes_test").get_ylabel()
    stored = results.assign_attrs(format_version=1)
    assert "for these rows" in br.plots.study(stored, "bayes_test").get_ylabel()
