"""Every learner works in a study, and gives the numbers that it gives outside one."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors
from scipy import stats
from sklearn import compose, linear_model, neighbors, svm

import bayesridge as br
from bayesridge.learners.kinds import LEARNERS
from bayesridge.study.simulation import simulate

TRUTH = br.Truth(br.Prior(1.0), 1.0, n_features=4)
CLASSES = br.GaussianClasses([[-0.5, 0], [0.5, 0]])
MODEL = br.KnownNoiseModel(br.Prior(0.5), 1.0)
REGRESSIONS = {
    "known_noise": MODEL,
    "unknown_noise": br.UnknownNoiseModel(1.0, intercept=True),
    "empirical_bayes": br.EmpiricalBayes(),
    "hierarchical": br.HierarchicalModel(br.Prior(), stats.halfnorm(), 1.0),
    "sparse": br.SparseModel(br.SparseCoefficients(2), 1.0),
    "glm": br.GLM(br.Prior(), br.likelihoods.StudentT(4, 1.0)),
    "ridge": br.Ridge(1.0),
    "tuned_ridge": br.TunedRidge("loo"),
    "safe_bayes": br.SafeBayes(MODEL),
    "gaussian_process": br.GaussianProcess(br.kernels.RBF(), 1.0),
}
CLASSIFIERS = {
    "ridge_classifier": br.RidgeClassifier(1.0),
    "logistic_regression": br.LogisticRegression(1.0),
    "lda": br.LDA(),
    "qda": br.QDA(),
}


@pytest.mark.filterwarnings("ignore::bayesridge.BayesRidgeWarning")
@pytest.mark.parametrize("kind", sorted(LEARNERS.keys() - {"nuts", "sklearn"}))
def test_a_learner_scores_as_it_does_by_hand(kind):
    truth, learner = CLASSES if kind in CLASSIFIERS else TRUTH, (REGRESSIONS | CLASSIFIERS)[kind]
    results = br.run_study({"t": truth}, {kind: learner}, [30], ["bayes_test"], replicates=3)
    sample = simulate(truth, 30, 200, 0, range(2, 3), second_set=False).replicate(0)
    if kind == "glm":
        learner = replace(learner, rng=int(sample.seeds))
    fit, X, y = learner.fit(sample.X, sample.y), sample.X_test, sample.y_test
    errors = fit.classify(X) != y if truth is CLASSES else (fit.predict(X).mean - y) ** 2
    assert_allclose(results["per_replicate"].squeeze()[2], errors.mean())


def test_nuts_scores_like_the_exact_posterior():
    learners = {"exact": MODEL, "nuts": br.NUTS(MODEL, tune=200)}
    metrics = ["kl_risk", "gibbs_test", "mean_width", "estimation_error"]
    results = br.run_study({"t": TRUTH}, learners, [20], metrics, replicates=12, test_rows=5)
    exact, sampled = results["per_replicate"].squeeze().to_numpy()
    assert np.all(sampled != exact)
    assert_within_errors((sampled - exact).T, 0)
    assert not results["flagged"].any()


def test_short_chains_are_flagged_and_counted_but_kept():
    learners = {"exact": MODEL, "short": br.NUTS(MODEL, draws=20, tune=100, chains=2)}
    with pytest.warns(br.BayesRidgeWarning, match="short: 3 of 3 replicates are flagged"):
        results = br.run_study({"t": TRUTH}, learners, [20], ["bayes_test"], replicates=3)
    table = br.study_summary(results)
    assert table["flagged"].tolist() == [0, 3]
    assert table["missing"].tolist() == [0, 0]
    assert_allclose(table["mean"][1], results["per_replicate"].squeeze()[1].to_numpy().mean())


def test_an_estimator_that_cannot_predict_is_missing():
    learners = {"five": neighbors.KNeighborsRegressor(5)}
    with pytest.warns(br.BayesRidgeWarning, match="refused the data"):
        results = br.run_study({"t": TRUTH}, learners, [3, 9], ["bayes_test"], replicates=2)
    assert results["missing"].squeeze().to_numpy().tolist() == [2, 0]


def test_a_warning_from_every_replicate_is_given_once_for_each_learner():
    learners = {f"lasso {i}": linear_model.Lasso(0.01, max_iter=i, tol=1e-12) for i in (1, 2)}
    with pytest.warns(br.BayesRidgeWarning, match="converge") as caught:
        br.run_study({"t": TRUTH}, learners, [9], ["bayes_test"], replicates=5)
    ours = [str(warning.message) for warning in caught if "converge" in str(warning.message)]
    assert [message[:7] for message in ours] == list(learners)


def test_squared_loss_on_classes_is_for_regressions_on_the_labels():
    settings = {"loss": br.losses.Squared(), "replicates": 50}
    metrics = ["oracle_test", "noise"]
    results = br.run_study({"t": CLASSES}, {"r": br.Ridge(1.0)}, [9], metrics, **settings)
    oracle, noise = results["per_replicate"].squeeze().to_numpy()
    assert_within_errors(oracle - 4 * noise, 0)  # a label of +-1 has variance 4 p (1 - p)
    with pytest.raises(br.InputError, match="log-odds"):
        br.run_study({"t": CLASSES}, {"lda": br.LDA()}, [9], metrics, **settings)


def test_estimators_that_cannot_give_a_score_say_so():
    wrapped = {"wrapped": compose.TransformedTargetRegressor(linear_model.BayesianRidge())}
    with pytest.warns(br.BayesRidgeWarning, match="own uncertainty"):
        found = br.run_study(
            {"t": TRUTH}, wrapped | {"ours": MODEL}, [20], ["mean_coverage"], replicates=2
        )
    assert np.isnan(found["mean"]).squeeze().to_numpy().tolist() == [True, False]
    learners = {"svc": svm.SVC(), "nearest": neighbors.KNeighborsClassifier(1)}
    with pytest.warns(br.BayesRidgeWarning) as caught:
        br.run_study(
            {"t": CLASSES}, learners, [30], ["bayes_test"], replicates=2, loss=br.losses.Logistic()
        )
    said = " ".join(str(own.message) for own in caught)
    assert "no probabilities" in said
    assert "probabilities of 0" in said


def test_a_splitter_that_shuffles_is_seeded_too():
    from sklearn.model_selection import KFold

    learner = linear_model.RidgeCV(np.geomspace(0.1, 30, 9), cv=KFold(3, shuffle=True))
    first, second = (
        br.run_study({"t": TRUTH}, {"cv": learner}, [12], ["bayes_test"], replicates=4)
        for _ in range(2)
    )
    np.testing.assert_array_equal(first["per_replicate"], second["per_replicate"])
    assert learner.cv.random_state is None


def test_absurd_sizes_are_refused_before_any_work():
    with pytest.raises(br.InputError, match="9,999,999 points"):
        br.sweep(br.Ridge, penalty=np.arange(1, 1e7))
    names = list(map(str, range(10_000)))
    with pytest.raises(br.InputError, match="The results would need"):
        br.run_study(dict.fromkeys(names, TRUTH), dict.fromkeys(names, MODEL), [9], ["bayes_test"])
    with pytest.raises(br.InputError, match="at most 2,000 features"):
        br.UnknownNoiseModel(1.0).fit(np.eye(3, 3000), [1, 2, 4]).without_rows()
