"""Users' functions and certificates as metrics."""

import numpy as np
import pytest

import bayesridge as br

TRUTH = {"t": br.Truth(br.Prior(1.0), 1.0, n_features=2)}
MODEL = br.KnownNoiseModel(br.Prior(1.0), 1.0)
LOSS = br.losses.ClippedSquared(9.0)


def run(metrics, learner=MODEL, **settings):
    return br.run_study(TRUTH, {"m": learner}, [30], metrics, **{"replicates": 6} | settings)


@pytest.mark.slow
def test_a_function_sees_its_own_replicate_and_cannot_spoil_the_others():
    def distance(fit, data):
        data.X[:] = data.y_test[:] = 0
        return np.sum((fit.mean - data.truth.coef) ** 2)

    def error(fit, data):
        return br.bayes_error(fit, data.X_test, data.y_test)

    found = run([distance, {"mine": error}, "estimation_error", "bayes_test"], jobs=2)
    assert found["metric"].to_numpy().tolist()[:2] == ["distance", "mine"]
    values = found["per_replicate"][0, 0, 0].to_numpy()
    np.testing.assert_allclose(values[:2], values[2:])


def test_an_edited_metric_does_not_resume(tmp_path):
    run({"m": lambda fit, data: fit.mean[0]}, out=tmp_path)
    with pytest.raises(br.InputError, match="is stale"):
        run({"m": lambda fit, data: fit.mean[1]}, out=tmp_path)


@pytest.mark.parametrize(
    ("metrics", "words"),
    [
        ([lambda fit, data: 0], "needs a name"),
        ({"coverage": lambda fit, data: 0}, "built-in"),
        ({"m": lambda fit: 0}, r"must take \(fit, data\)"),
        (["certificate"], "bounded loss"),
    ],
)
def test_mistakes_are_named(metrics, words):
    with pytest.raises(br.InputError, match=words):
        run(metrics)


@pytest.mark.parametrize("value", [[1, 2], None, np.nan, "a"])
def test_what_is_no_number_is_missing(value):
    with pytest.warns(br.BayesRidgeWarning, match="must return one number"):
        assert run({"m": lambda fit, data: value})["missing"].item() == 6


def test_the_certificate_is_that_of_each_data_set():
    def by_hand(fit, data):
        return br.certify(fit, data.X, data.y, prior=MODEL.prior, loss=LOSS, delta=0.05).bound

    metrics = ["certificate", by_hand, "certificate_gap", "gibbs_test", "certificate_coverage"]
    values = run(metrics, loss=LOSS, level=0.95)["per_replicate"][0, 0, 0].to_numpy()
    np.testing.assert_allclose(values[0], values[1])
    np.testing.assert_allclose(values[2], values[0] - values[3])
    assert values[4].all()
    with pytest.warns(br.BayesRidgeWarning, match="states no Gaussian prior"):
        run(["certificate"], br.Ridge(1.0), loss=LOSS)


def test_coverage_falls_when_the_test_rows_come_from_elsewhere():
    far = br.Truth([1.0], 0.1, test_design=br.designs.Gaussian(mean=1e3))
    found = br.run_study({"t": far}, {"m": MODEL}, [300], ["certificate_coverage"], loss=LOSS)
    assert found["mean"].item() == 0
