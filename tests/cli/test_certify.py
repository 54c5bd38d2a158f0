import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesridge as br


@pytest.fixture
def table(rng):
    frame = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    return frame.assign(y=2 * frame.a + 0.3 * rng.normal(size=200))


@pytest.fixture
def run(cli):
    def run(table, *options, status=0):
        table.to_csv("data.csv", index=False)
        result = cli("certify", "data.csv", "--target", "y", *options, status=status)
        return json.loads(result.stdout) if "--json" in options else result

    return run


def test_text_labels(run, table):
    table["y"] = np.where(table.y > 0, "sick", "well")
    found = run(table, "--json", "--seed", 4, "--delta", 0.1)
    expected = br.certify_table(br.read_table("data.csv"), "y", delta=0.1, rng=4)
    assert found["bound"] == expected.certificate.bound < 0.3
    assert (found["kind"], found["n"], found["delta"]) == ("certificate", 100, 0.1)
    assert (found["task"], found["positive"]) == ("classification", "well")
    assert float(re.search(r"at most ([\d.]+)%", found["sentence"])[1]) >= 100 * found["bound"]
    assert "Test set" in run(table).stdout
    assert "PAC-Bayes" not in run(table).stdout
    assert "PAC-Bayes bound is about another" in run(table, "--pac-bayes").stdout


@pytest.mark.parametrize("value", ["same", 7.5, 0])
def test_one_class_shows_no_learning(run, table, value):
    assert "does not show that anything" in " ".join(run(table.assign(y=value)).stdout.split())


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class(run, table, seed):
    found = run(table.assign(y=["rare"] + ["usual"] * 199), "--json", "--seed", seed)
    assert found["task"] == "classification"
    assert found["baseline_error"] < found["bound"] < 0.15


def test_missing_cells(run, table):
    table.loc[:9, "a"] = table.loc[5:19, "y"] = np.nan
    found = run(table, "--json")
    assert (found["data"]["rows"], found["data"]["dropped_rows"]) == (180, 20)
    assert "complete rows" in found["sentence"]


@pytest.mark.parametrize("unit", [1e-30, 1e6, 1e50])
def test_the_units_do_not_matter(run, table, unit):
    plain, scaled = run(table, "--json"), run(table * unit, "--json")
    assert scaled["bound"] / unit**2 == pytest.approx(plain["bound"], rel=1e-4)
    other = scaled["pac_bayes"]["bound"] / unit**2
    assert other == pytest.approx(plain["pac_bayes"]["bound"], rel=1e-4)
    level = float(re.search(r"capped at (\S+),", scaled["sentence"])[1])
    assert scaled["loss"] == str(br.losses.ClippedSquared(level))


def test_a_wild_cell_in_either_half(run, table):
    table.loc[0, "a"] = 1e30
    for seed in range(4):
        found = run(table, "--json", "--seed", seed)
        assert found["test_loss"] < found["bound"]


@pytest.mark.parametrize("labels", [True, False])
def test_more_columns_than_rows(run, rng, labels):
    table = pd.DataFrame(rng.normal(size=(30, 80))).add_prefix("x")
    y = rng.normal(size=30)
    found = run(table.assign(y=np.sign(y) if labels else y), "--json")
    assert found["bound"] > (0.5 if labels else found["baseline_error"])


def test_bad_tables(run, table):
    for bad, message in (
        (table[:9], "at least 10 rows"),
        (table.assign(y=[f"id {i}" for i in range(200)]), "100 classes in 100 rows"),
        (table.assign(y=np.nan), "complete rows"),
        (table.assign(y=table.y * 1e100), "Rescale the target"),
    ):
        assert message in " ".join(run(bad, status=2).stderr.split())


def deployed(cli, table):
    table.to_csv("new.csv", index=False)
    result = cli("predict", "saved.nc", "new.csv", "--json")
    assert "this fixed linear predictor" in " ".join(result.stderr.split())
    return pd.DataFrame(json.loads(result.stdout)["predictions"])


def test_the_saved_regression_is_the_one_that_was_bet_on(run, cli, table):
    table = table.assign(a=1e3 * table.a + 5e4, kind=list("pq") * 100)
    found = run(table, "--out", "saved.nc", "--seed", 3, "--json")
    rng, cap = np.random.default_rng(3), br.load("saved.nc").certificate["loss"]
    held = np.sort(rng.permutation(200)[66:])
    errors = (deployed(cli, table)["mean"] - table.y).to_numpy()[held] ** 2
    level = float(re.search(r"=([\d.]+)", cap)[1])
    losses = np.minimum(errors / level, 1)
    assert found["test_loss"] == pytest.approx(level * losses.mean())
    bounds = level * br.pac_bayes.betting_bound([rng.permutation(losses) for _ in range(30)])
    assert found["bound"] == pytest.approx(bounds.mean(), abs=4 * bounds.std())
    assert br.load("saved.nc").certificate["bound"] == found["bound"]
    assert found["bound"] == br.certify_table(table, "y", rng=3).certificate.bound
    assert found["bound"] < found["pac_bayes"]["bound"]


@pytest.mark.slow
@pytest.mark.parametrize("labels", [["=no", "yes"], [-1, 1], ["x", "y", "z"], [10, 2, 7, -3]])
def test_the_saved_classifier_makes_the_certified_errors(run, cli, table, labels):
    table = table.assign(y=np.array(labels)[pd.qcut(table.y, len(labels), labels=False)])
    found = run(table, "--task", "classes", "--out", "saved.nc", "--json")
    held = np.random.default_rng(0).permutation(200)[100:]
    gappy = pd.concat([table, table[:1].assign(a=np.nan)])
    guesses = deployed(cli, gappy)
    errors = np.sum(guesses["class"].to_numpy()[held] != table.y.to_numpy()[held])
    assert found["bound"] == pytest.approx(stats.beta.ppf(0.95, errors + 1, 100 - errors))
    assert errors < 40 < 100 * found["baseline_error"]
    assert (found["task"], sorted(found["classes"])) == ("classification", sorted(labels))
    assert guesses["note"].iloc[-1] == "missing cell"
    assert cli("predict", "saved.nc", "new.csv").stdout.endswith(",,missing cell\n")
    assert found.keys() == run(table.assign(y=table.b), "--json").keys()
    rows, loss = (table[["a", "b"]], table.y), br.losses.ZeroOne()
    with pytest.warns(br.BayesRidgeWarning, match="no full record"):
        assert br.certify_held_out(br.load("saved.nc"), *rows, loss=loss).assumes_unseen
    br.save(br.certify_table(table, "y", task="classes").predictor, "kept.nc")
    with pytest.raises(br.InputError, match="voids the bound"):
        br.certify_held_out(br.load("kept.nc"), *rows, loss=loss)


def test_a_class_that_the_first_half_lacks_is_always_an_error(table):
    table = table.assign(y=np.array(list("abc"))[pd.qcut(table.a, 3, labels=False)])
    held = np.random.default_rng(0).permutation(200)[100:]
    table.loc[held[:50], "y"] = "new"
    found = br.certify_table(table, "y")
    assert found.certificate.test_loss >= 0.5
    assert "count as errors" in " ".join(found.notices)
