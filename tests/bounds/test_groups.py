"""Certificates for rows that come in groups or in order, and what is shown beside a bound."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesridge as br
from bayesridge.losses import ClippedSquared, ZeroOne


def zero(X):
    return np.zeros(len(X))


def patients(rng, count, start=0):
    """The diagnosis belongs to the patient, whose visits are alike and unequal in number."""
    own, visits = rng.normal(size=(count, 15)), rng.integers(5, 35, count)
    sick = np.where(own[:, 0] + rng.logistic(size=count) > 0, "yes", "no")
    table = pd.DataFrame(np.repeat(own, visits, 0) + rng.normal(0, 0.3, (visits.sum(), 15)))
    ids = np.repeat(np.arange(count) + start, visits)
    return table.add_prefix("x").assign(patient_id=ids, sick=np.repeat(sick, visits))


def test_each_group_counts_once_whatever_its_size():
    groups, y = list("aaaab") + [f"c{k}" for k in range(8)], np.r_[1, 1, 1, 0, 1, np.zeros(8)]
    found = br.certify_held_out(zero, np.zeros((13, 1)), y, loss=ZeroOne(), groups=groups)
    assert (found.n, found.test_loss) == (10, pytest.approx(0.175))
    # The bound is that of the ten group means, in one of their orders.
    orders = np.zeros((90, 10))
    for row, places in zip(orders, permutations(range(10), 2), strict=True):
        row[list(places)] = 0.75, 1.0
    assert found.bound in br.pac_bayes.betting_bound(orders)
    assert "a new group" in str(found)
    for wrong in (groups[1:], [None, *groups[1:]]):
        with pytest.raises(br.InputError, match="groups has"):
            br.certify_held_out(zero, np.zeros((13, 1)), y, loss=ZeroOne(), groups=wrong)


def test_an_identifier_that_repeats_is_the_group(rng):
    new, failures, runs = patients(rng, 300, start=1000), 0, 10
    for _ in range(runs):
        found = br.certify_table(patients(rng, 30), "sick")
        wrong = br.predict_table(found.predictor, new)["class"].to_numpy() != new.sick.to_numpy()
        failures += found.certificate.bound < pd.Series(wrong).groupby(new.patient_id).mean().mean()
    assert failures <= stats.binom.isf(0.001, runs, 0.05)
    assert (found.group, found.certificate.n, found.posterior) == ("patient_id", 15, None)
    assert "of a new patient_id" in found.guarantee


def test_a_group_is_found_as_text_when_dropped_and_in_the_index(rng):
    table = patients(rng, 30)
    worded = table.assign(patient_id="P" + table.patient_id.astype(str))
    bounds = [
        br.certify_table(own, "sick", drop=drop).certificate.bound
        for own, drop in [
            (table, []),
            (worded, []),
            (table, ["patient_id"]),
            (table.set_index("patient_id"), []),
        ]
    ]
    assert len(set(bounds)) == 1
    with pytest.raises(br.InputError, match="Several identifiers repeat"):
        br.certify_table(table.assign(ward_id=table.patient_id // 2), "sick")
    with pytest.raises(br.InputError, match="at least 10 groups"):
        br.certify_table(patients(rng, 9), "sick")


def test_a_table_with_dates_needs_a_word_on_its_rows(cli, rng):
    table = patients(rng, 30)
    table["Date"] = pd.date_range("2020-01-01", periods=len(table)).strftime("%d/%m/%Y")
    table.to_csv("t.csv", index=False)
    command = ["certify", "t.csv", "--target", "sick", "--json"]
    assert "--independent" in cli(*command, "--drop", "Date", status=2).stderr
    assert json.loads(cli(*command, "--independent").stdout)["n"] >= len(table) // 2
    assert json.loads(cli(*command, "--group", "patient_id").stdout)["n"] == 15
    cli(*command, "--group", "patient_id", "--independent", status=2)


def test_sorted_coin_flips_fail_no_more_often_than_delta():
    n, chance, loss = 80, 0.2, ClippedSquared(1.0)
    bounds = [
        br.certify_held_out(zero, np.arange(n)[:, None], y, loss=loss, method="betting").bound
        for y in 1.0 * (np.arange(n) >= n - np.arange(1, 20)[:, None])
    ]
    failing = np.r_[0, np.flatnonzero(np.array(bounds) < chance) + 1]
    assert stats.binom.pmf(failing, n, chance).sum() <= 0.05


def test_a_constant_guess_and_the_clipped_rows_stand_beside_every_bound(rng):
    labels = np.array(["no"] * 94 + ["yes"] * 6)
    found = br.certify_held_out(lambda X: labels[::-1], np.eye(100), labels, loss=ZeroOne())
    assert (found.baseline_error, found.clipped_share) == (pytest.approx(0.06), None)
    assert "A constant guess has a loss of 0.06. The bound is no lower" in str(found)
    right = br.certify_held_out(lambda X: labels, np.eye(100), labels, loss=ZeroOne())
    assert "no lower" not in str(right)

    X, y = br.Truth([1.0], 1.0).simulate(200, rng=rng)
    fit = br.KnownNoiseModel(br.Prior(), 1.0).fit(X, y)
    clipped = ClippedSquared(2.0)
    for found, predicted in [
        (br.certify_held_out(zero, X, y, loss=clipped), 0.0),
        (br.certify(fit, X, y, loss=clipped), X @ fit.mean),
    ]:
        assert found.baseline_error == pytest.approx(np.minimum((y - y.mean()) ** 2, 2).mean())
        assert found.clipped_share == np.mean((y - predicted) ** 2 >= 2)
        assert f"clipped in {found.clipped_share:.1%} of the rows" in str(found)


def test_a_class_that_the_predictor_never_saw_counts_as_an_error():
    fit = br.LogisticRegression(1.0).fit([[-1.0], [1.0]], ["a", "b"])
    found = br.certify_held_out(
        fit, np.arange(2.0, 102)[:, None], ["b"] * 95 + ["c"] * 5, loss=ZeroOne()
    )
    assert found.bound == pytest.approx(stats.beta.ppf(0.95, 6, 95))


def test_a_held_out_frame_with_patients_or_dates_is_refused_until_its_rows_are_described(rng):
    table = patients(rng, 12)
    y, features = 1 * (table.pop("sick") == "yes"), table.drop(columns="patient_id")
    dated = features.assign(seen=pd.date_range("2020", periods=len(y)))
    for X in (table, dated):
        with pytest.raises(br.InputError, match="may depend on each other"):
            br.certify_held_out(zero, X, y, loss=ZeroOne())
        assert br.certify_held_out(zero, X, y, loss=ZeroOne(), independent=True).n == len(y)
    assert br.certify_held_out(zero, table, y, loss=ZeroOne(), groups=table.patient_id).n == 12


def test_row_names_and_dotted_numbers_that_repeat_are_groups(rng, tmp_path):
    table = patients(rng, 30)
    named = table.drop(columns="patient_id").set_axis([f"P{k}" for k in table.patient_id])
    named.to_csv(path := tmp_path / "t.csv")
    for given in (named, path, table.assign(patient_id=101 + table.patient_id / 100)):
        assert br.certify_table(given, "sick").certificate.n == 15


def test_a_tables_fit_names_the_held_out_rows_that_it_cannot_score(rng):
    table = pd.DataFrame({"kind": list("ab") * 20, "y": rng.normal(size=40)})
    fit, new = br.fit_table(table, "y"), pd.DataFrame({"kind": list("abc")})
    with pytest.raises(br.InputError, match="'kind' has unseen categories"):
        br.certify_held_out(fit, new, [0.0, 1.0, 2.0], loss=ClippedSquared(9))
