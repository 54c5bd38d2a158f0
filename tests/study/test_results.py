import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors
from scipy import stats
from sklearn import linear_model, tree

import bayesridge as br

TRUTH = br.Truth(br.Prior(1.0), 0.5, n_features=3)
MATCHED = br.KnownNoiseModel(br.Prior(1.0), 0.5)
BATCH_PRIOR = MATCHED.fit(np.eye(3), np.ones((2, 3))).as_prior()
NARROW = br.KnownNoiseModel(br.Prior(0.2), 0.5)


def values(results, metric, learner=0):
    return (
        results["per_replicate"].sel(metric=metric).isel(truth=0, n=0, learner=learner).to_numpy()
    )


@pytest.mark.filterwarnings("ignore:.*WAIC is unreliable")
def test_simulation_agrees_with_the_closed_forms():
    metrics = ["kl_risk", "bayes_risk", "excess_risk", "coverage", "mean_coverage", "mean_width"]
    metrics += ["width", "waic", "bayes_test"]
    learners = {"matched": MATCHED, "narrow": NARROW}
    results = br.run_study(
        {"t": TRUTH}, learners, [60], metrics, replicates=1500, test_rows=30, loss=br.losses.Log()
    )
    for learner in (0, 1):
        assert_within_errors(
            values(results, "kl_risk", learner) - values(results, "bayes_risk", learner), 0
        )
    assert_allclose(values(results, "excess_risk"), 0, atol=1e-12)
    assert_within_errors(values(results, "coverage"), 0.9)
    assert_within_errors(values(results, "mean_coverage"), 0.9)
    assert_within_errors(values(results, "waic") - values(results, "bayes_test"), 0)
    noise_only = 2 * stats.norm.ppf(0.95) * 0.5
    assert np.all(values(results, "width") > np.hypot(values(results, "mean_width"), noise_only))

    row = br.study_summary(results).query("learner == 'narrow' and metric == 'kl_risk'").iloc[0]
    own, paired = (
        values(results, "kl_risk", 1),
        values(results, "kl_risk", 1) - values(results, "kl_risk"),
    )
    expected = [own.mean(), stats.sem(own), np.sort(own)[749], paired.mean(), stats.sem(paired)]
    assert_allclose(
        row[["mean", "se", "q50", "difference", "difference_se"]].astype(float), expected
    )


def test_watanabes_limits():
    metrics = [
        "bayes_test",
        "gibbs_test",
        "bayes_train",
        "gibbs_train",
        "oracle_test",
        "oracle_train",
    ]
    truths = {"t": br.Truth([0.5, -0.5, 0.2, 0.0], 0.5)}
    results = br.run_study(
        truths,
        {"bayes": MATCHED},
        [400],
        metrics,
        replicates=1500,
        test_rows=400,
        loss=br.losses.Log(),
    )
    for metric, limit in zip(metrics, [2, 4, -2, 0], strict=False):
        oracle = values(results, "oracle_" + metric.split("_")[1])
        assert_within_errors(400 * (values(results, metric) - oracle), limit)


@pytest.mark.parametrize(
    ("n", "d", "ridgeless", "optimal"),
    [(200, 100, 1.0, 0.41421), (150, 150, None, 0.61803), (100, 200, 1.5, 0.78078)],
)
def test_the_proportional_limits(n, d, ridgeless, optimal):
    # With x ~ N(0, I) the excess risk is the estimation error. At these sizes it lies above its
    # limit by about 1%, which is inside one standard error.
    truth = br.Truth(br.Prior(d**-0.5), 1.0, n_features=d)
    learners = {"optimal": br.Ridge(float(d)), "ridgeless": br.Ridge(1e-8)}
    results = br.run_study(
        {"t": truth}, learners, [n], ["estimation_error"], replicates=60, test_rows=1
    )
    assert_within_errors(values(results, "estimation_error"), optimal)
    if ridgeless:
        assert_within_errors(values(results, "estimation_error", 1), ridgeless)


@pytest.mark.slow
def test_the_split_and_scikit_learn_against_the_exact_law(rng):
    X = rng.normal(size=(12, 3))
    truth = br.Truth(br.Prior(1.0), 0.5, design=X)
    learners = {"ours": br.Ridge(4.0), "theirs": linear_model.Ridge(4.0, fit_intercept=False)}
    metrics = ["noise", "squared_bias", "variance", "estimation_error"]
    results = br.run_study({"t": truth}, learners, [12], metrics, replicates=300)
    law = br.ridge_law(br.Ridge(4.0), truth, X)
    assert_allclose(values(results, "noise"), 0.25)
    assert_within_errors(values(results, "squared_bias"), law.error_split(X).squared_bias)
    assert_within_errors(values(results, "variance"), law.error_split(X).variance)
    assert_within_errors(values(results, "estimation_error"), law.estimation_error)
    assert_allclose(results["difference"], 0, atol=1e-12)


@pytest.mark.slow
def test_for_classes_the_split_adds_up_to_the_brier_score():
    truth = br.GaussianClasses([[-0.5, 0], [0.5, 0]])
    learners = {"tree": tree.DecisionTreeClassifier(), "lda": br.LDA(), "ridge": br.Ridge(1.0)}
    metrics = ["noise", "squared_bias", "variance", "bayes_test", "oracle_test"]
    results = br.run_study({"t": truth}, learners, [40], metrics, replicates=100)
    # A full tree predicts probabilities 0 and 1, so its Brier score is its error rate.
    total = sum(values(results, metric) for metric in metrics[:3])
    assert_within_errors(total - values(results, "bayes_test"), 0)
    assert_within_errors(values(results, "oracle_test"), stats.norm.cdf(-0.5))


def test_the_bound_matches_the_evaluator():
    truth, loss = br.polynomial_problem(3), br.losses.ClippedSquared(9.0)
    metrics = ["training_variance_bound", "gibbs_test"]
    results = br.run_study({"t": truth}, {"bayes": MATCHED}, [50], metrics, loss=loss)
    X, y = truth.simulate(50, 1, replicates=200)
    prior = br.best_prior(MATCHED.fit(*truth.simulate(50, 2, replicates=200)))
    direct = br.training_variance_bound(MATCHED.fit(X, y), X, y, prior=prior, loss=loss)
    row = br.study_summary(results).iloc[0]
    assert row["mean"] == pytest.approx(direct.bound, abs=4 * np.hypot(row["se"], direct.se))
    assert values(results, "gibbs_test").mean() < row["mean"]


def test_a_failing_replicate_is_counted_and_spares_the_others():
    truth = br.Truth([1.0], 1.0, design=lambda rng, n: rng.integers(2, size=(n, 1)))
    learners = {"flat": br.UnknownNoiseModel(0.0), "point": br.Ridge(1.0)}
    with pytest.warns(br.BayesRidgeWarning) as caught:
        results = br.run_study({"t": truth}, learners, [3], ["coverage"], replicates=200)
    notes = " ".join(str(warning.message) for warning in caught)
    assert "flat: Some results are missing. The posterior is improper" in notes
    assert "point: There is no coverage" in notes
    assert_within_errors(np.isnan(values(results, "coverage")), 1 / 8)
    table = br.study_summary(results)
    assert table["missing"].tolist() == [np.isnan(values(results, "coverage")).sum()]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metrics": ["kl"]}, "metrics: Unknown metric 'kl'"),
        ({"replicates": 10**10}, "The results would need 74.5 GiB"),
        ({"sizes": [10**10]}, "One replicate would need"),
        ({"sizes": [5, 5]}, "none twice"),
        ({"metrics": ["training_variance_bound"]}, "unbounded"),
        ({"learners": {"a": br.LDA()}}, "needs a two-class truth"),
        ({"learners": {"a": br.KnownNoiseModel(br.Prior([1, 1]), 1)}}, "learners.a .* over 2"),
        ({"learners": [MATCHED]}, "must be a dict"),
        ({"learners": {"a": br.UnknownNoiseModel([1.0, 2.0])}}, "one learner for each value"),
        ({"learners": {"a": br.KnownNoiseModel(BATCH_PRIOR, 1)}}, "one learner"),
        ({"truths": {"t": br.Truth(BATCH_PRIOR, 1)}}, "replicate axis"),
        ({"jobs": 0}, "at least 1"),
    ],
)
def test_mistakes_are_refused_before_any_work(changes, message, tmp_path):
    study = {"truths": {"t": TRUTH}, "learners": {"m": MATCHED}, "sizes": [5], "metrics": ["waic"]}
    with pytest.raises(br.InputError, match=message):
        br.run_study(**study | changes, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
