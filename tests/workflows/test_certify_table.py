import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesridge as br
from bayesridge.workflows import certify as recipe
from bayesridge.workflows.certify_split import shuffled

COEF = np.array([0.8, 0.4])


def simulate(task, rng, n=120):
    X = rng.normal(size=(n, 2))
    if task == "regression":
        y = 3 + X @ COEF + rng.normal(size=n)
    else:
        y = rng.choice([-1, 1], n)
        X += (task == "classes") * y[:, None] * COEF
    return pd.DataFrame(X, columns=["a", "b"]).assign(y=y)


def true_loss(task, coef, level):
    intercept, slopes = coef[..., 0], coef[..., 1:]
    if task == "regression":
        sd = np.sqrt(1 + np.sum((slopes - COEF) ** 2, axis=-1))
        errors = intercept[..., None] - 3 + sd[..., None] * stats.norm.ppf(np.r_[0.5:500] / 500)
        return np.minimum(errors**2, level).mean(-1)
    shift, sd = (task == "classes") * slopes @ COEF, np.linalg.norm(slopes, axis=-1)
    return (stats.norm.sf((shift + intercept) / sd) + stats.norm.sf((shift - intercept) / sd)) / 2


@pytest.fixture
def learnt(monkeypatch):
    """What each call of the recipe learnt from its first half."""
    recipes, learn = [], recipe.learn_recipe
    monkeypatch.setattr(recipe, "learn_recipe", lambda *a: recipes.append(learn(*a)) or recipes[-1])
    return recipes


LEARNT = {"classes": 60, "coin flips": 60, "regression": 40}


@pytest.mark.slow
@pytest.mark.parametrize("task", LEARNT)
def test_the_whole_recipe_holds(task, rng, learnt):
    failures, runs, delta = np.zeros(2), 40, 0.05
    for seed in range(runs):
        table = simulate(task, rng)
        result = br.certify_table(table, "y", delta=delta, rng=seed)
        found = result.pac_bayes
        true = true_loss(task, result.posterior.sample(300, rng), found.loss.upper_bound).mean()
        # The first half's predictor is in the first half's standard units.
        first = table.iloc[
            np.random.default_rng(seed).permutation(120)[: LEARNT[task]], :2
        ].to_numpy()
        slopes = learnt[-1].predictor[1:] / first.std(0)
        single = np.r_[learnt[-1].predictor[0] - slopes @ first.mean(0), slopes]
        single_true = true_loss(task, single, found.loss.upper_bound)
        failures += [true > found.bound, single_true > result.certificate.bound]
        assert task != "coin flips" or found.bound >= 0.5
    assert failures.max() <= stats.binom.isf(0.001, runs, delta)


@pytest.mark.parametrize("task", ["classes", "regression"])
def test_the_second_half_changes_nothing_that_is_learnt(task, rng, learnt):
    table = simulate(task, rng).assign(kind=rng.choice(list("uv"), 120), flat=1.0)
    second = np.random.default_rng(3).permutation(120)[LEARNT[task] :]
    n = len(second)
    other = table.copy()
    other.loc[second, ["a", "b", "flat"]] = 1e3 * rng.normal(size=(n, 3))
    other.loc[second, "y"] = rng.integers(-1, 9, n)
    other.loc[second[:20], "kind"] = "new"
    other.loc[second[-5:], "a"] = np.nan
    before, after = (br.certify_table(one, "y", rng=3) for one in (table, other))
    assert (before.encoding, before.positive) == (after.encoding, after.positive)
    assert (before.certificate.n, after.certificate.n) == (n, n - 5)
    assert (learnt[0].loss, learnt[0].priors) == (learnt[1].loss, learnt[1].priors)
    assert np.array_equal(learnt[0].predictor, learnt[1].predictor)

    # The bounds are about the second half, in the table's own units.
    X, y = before.encoding.apply(table).X.iloc[second], table.y[second]
    loss = before.certificate.loss
    observed = br.gibbs_error(before.posterior, X, y, loss=loss).value
    assert observed == pytest.approx(before.pac_bayes.train_loss)
    with pytest.raises(br.InputError, match=f"{n} of these rows"):
        br.certify_held_out(before.posterior, X, y, loss=loss)


@pytest.mark.slow
def test_breast_cancer(reference):
    table = br.read_table(reference / "classification/wdbc.csv.gz")
    bounds = [br.certify_table(table, "label", rng=seed).certificate.bound for seed in range(30)]
    assert np.median(bounds) <= 0.08


def test_sorted_tables_are_not_all_split_alike(rng):
    def share_of_ones_learnt(table):
        split = shuffled(100, table, "y", np.random.default_rng(0))
        return table.y.to_numpy()[split[:50]].mean()

    y = 1 * (np.arange(100) >= 50)
    tables = [pd.DataFrame({"x": rng.normal(size=100), "y": y}) for _ in range(200)]
    shares = list(map(share_of_ones_learnt, tables))
    sd = stats.hypergeom(100, 50, 50).std() / 50
    assert abs(np.mean(shares) - 0.5) < 4 * sd / 200**0.5
    assert abs(np.std(shares) / sd - 1) < 4 / 400**0.5


@pytest.mark.parametrize("name", ["patient_nbr", "pid", "USUBJID", "PatientNo"])
def test_an_identifier_is_known_by_its_usual_names(name, rng):
    table = pd.DataFrame({name: np.arange(120) // 3, "x": rng.normal(size=120)})
    assert br.certify_table(table.assign(y=table.x > 0), "y").group == name


def test_a_series_is_known_by_its_calendar(rng):
    table = pd.DataFrame(rng.normal(size=(120, 2)), columns=["x", "y"])
    for series in (
        table.set_axis(pd.period_range("2001-01", periods=120, freq="M")),
        table.assign(year=2001 + table.index // 12, month=table.index % 12),
        table.assign(timestamp=table.index),
    ):
        with pytest.raises(br.InputError, match="dates or times"):
            br.certify_table(series, "y")
    assert br.certify_table(table.assign(year=2001 + table.index % 12), "y").rows == 120


@pytest.mark.parametrize("unit", ["D", "Q"])
def test_dates_as_text_in_an_unnamed_index_are_noticed(unit, rng):
    index = pd.period_range("1940-01-01", periods=60, freq=unit).astype(str)
    table = pd.DataFrame(rng.normal(size=(60, 2)), index, ["x", "y"])
    with pytest.raises(br.InputError, match="dates or times"):
        br.certify_table(table, "y")
