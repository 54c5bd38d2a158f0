"""A study scores every learner as what it is."""

from dataclasses import dataclass, field

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import bayesridge as br

LINEAR = {"linear": br.Truth(br.Prior(), 1.0, n_features=3)}
CLASSES = {"classes": br.GaussianClasses([[-0.7, 0], [0.7, 0]])}
MODEL = br.KnownNoiseModel(br.Prior(), 1.0)


def study(learners, metrics, truths=LINEAR, replicates=20, **options):
    named = {str(index): learner for index, learner in enumerate(learners)}
    results = br.run_study(truths, named, [100], metrics, replicates=replicates, **options)
    return results.isel(truth=0, n=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(2),
        DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.85),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_0_1_loss_is_the_estimators_own_error(estimator, rng):
    found, truth = study([estimator], ["bayes_test"], CLASSES, 60).squeeze(), CLASSES["classes"]
    fits = (clone(estimator).fit(*truth.simulate(100, rng)) for _ in range(60))
    errors = np.array([1 - fit.score(*truth.simulate(200, rng)) for fit in fits])
    assert abs(found["mean"] - errors.mean()) < 4 * np.hypot(found["se"], errors.std() / 60**0.5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        br.BayesRidgeRegressor(),
        BayesianRidge(),
        make_pipeline(StandardScaler(), br.BayesRidgeRegressor()),
        GridSearchCV(br.BayesRidgeRegressor(), {"penalty": [1.0]}, cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_a_bayesian_estimator_keeps_its_intervals(estimator):
    found = study([estimator], ["mean_coverage", "coverage"], replicates=100).squeeze()
    assert (np.abs(found["mean"] - 0.9) < 4 * found["se"]).all()


def test_a_spread_that_cannot_be_read_is_missing_with_a_note():
    with pytest.warns(br.BayesRidgeWarning, match="no gibbs_test, mean_coverage: the estimator"):
        found = study(
            [GaussianProcessRegressor(optimizer=None)],
            ["mean_coverage", "gibbs_test", "bayes_test"],
        )
    assert found["missing"].to_numpy().tolist() == [[20, 20, 0]]


@dataclass
class Resampler:
    rng: object = None

    def fit(self, X, y):
        rows = np.random.default_rng(self.rng).integers(len(y), size=len(y))
        return MODEL.fit(X[rows], y[rows])


@dataclass(frozen=True)
class FrozenResampler:
    rng: np.random.Generator = field(default_factory=np.random.default_rng)

    def fit(self, X, y):
        rows = self.rng.integers(len(y), size=len(y))
        return MODEL.fit(X[rows], y[rows])


def test_an_undeclared_rng_is_seeded():
    learners = [Resampler(), FrozenResampler()]
    first, second = (study(learners, ["bayes_test"])["per_replicate"] for _ in range(2))
    assert_array_equal(first, second)
    assert_array_equal(*first)
    assert learners[0].rng is None


class Wrapper:
    def fit(self, X, y):
        return MODEL.fit(X, y)


class InPlace:
    """It returns itself, predicts plain arrays, and spoils its arguments."""

    def __init__(self):
        self.state = {}

    def fit(self, X, y):
        self.state["mean"] = MODEL.fit(X, y).mean
        X[:], y[:] = 0, 0
        return self

    def predict(self, X):
        X *= self.state["mean"]
        return X.sum(axis=1)


def test_wrappers_score_as_the_model_that_they_wrap():
    metrics = ["bayes_test", "bayes_train", "variance", "squared_bias"]
    *wrapped, plain = study([InPlace(), Wrapper(), MODEL], metrics)["per_replicate"]
    for values in wrapped:
        assert_allclose(values, plain, atol=1e-12)
    bounds = study(
        [Wrapper(), MODEL], ["training_variance_bound"], loss=br.losses.ClippedSquared(9)
    )
    assert_allclose(*bounds["per_replicate"])


class LogOdds:
    traits = br.Traits(task="classification")

    def fit(self, X, y):
        self.fitted = LogisticRegression().fit(X, y)
        return self

    def predict(self, X):
        return br.GaussianPredictive(self.fitted.decision_function(X))


def test_a_users_log_odds_are_read_as_probabilities():
    found = study([LogOdds(), LogisticRegression()], ["variance", "squared_bias"], CLASSES)
    assert_allclose(*found["per_replicate"], atol=1e-12)


def test_the_excess_over_a_sparse_truth_names_its_baseline():
    truth = br.Truth(br.SparseCoefficients(2, 2.0), 1.0, n_features=8)
    X = truth.inputs(10, rng=0)
    risk = br.bayes_risk(MODEL, truth, X, X + 1)
    assert risk.excess == 0
    assert "over the best Gaussian" in repr(risk)
    assert "Gaussian" not in repr(br.bayes_risk(MODEL, LINEAR["linear"], X[:, :3], X[:, :3]))
    with pytest.warns(br.BayesRidgeWarning, match="over the best Gaussian"):
        study([MODEL], ["excess_risk"], {"sparse": truth})


def test_bayesian_ridge_is_as_sure_wherever_its_columns_are_centred(rng):
    X = rng.normal(size=(120, 3))
    y = X.sum(axis=1) + rng.normal(size=120)
    truths = {"centred": br.Resampled(X, y), "far": br.Resampled(X + 50, y)}
    widths = br.run_study(truths, {"m": BayesianRidge()}, [80], ["mean_width"], replicates=2)[
        "mean"
    ]
    np.testing.assert_allclose(widths[1], widths[0], rtol=1e-6)
