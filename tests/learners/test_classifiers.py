import runpy
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats
from sklearn import datasets, discriminant_analysis, linear_model, metrics

import bayesridge as br

WITH_PROBABILITIES = [br.LogisticRegression(1.0, intercept=True), br.LDA(), br.QDA()]
LEARNERS = [br.RidgeClassifier(1.0, intercept=True), *WITH_PROBABILITIES]


def simulate(rng, count, n=120, d=4):
    labels = rng.permutation(np.arange(n) % (count + 1) % count)
    X = rng.normal(size=(count, d))[labels] + rng.normal(size=(n, d)) * (1 + labels[:, None])
    return X + 2, labels


def coefficients(theirs):
    coef = np.atleast_2d(theirs.coef_)
    intercept = getattr(theirs, "fit_intercept", True)
    return np.squeeze(np.c_[np.ravel(theirs.intercept_), coef] if intercept else coef)


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(Path(__file__).parents[2] / "examples/accuracy_against_size.py"))


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(("count", "d"), [(2, 4), (4, 4), (2, 60), (3, 60)])
class TestAgainstScikitLearn:
    def test_ridge(self, rng, count, d, intercept):
        (X, labels), Z = simulate(rng, count, 40, d), rng.normal(2, 2, (200, d))
        fit = br.RidgeClassifier(3.0, intercept=intercept).fit(X, labels)
        targets = 2.0 * labels - 1 if count == 2 else np.eye(count)[labels]
        regression = linear_model.Ridge(3.0, fit_intercept=intercept).fit(X, targets)
        np.testing.assert_allclose(fit.mean, coefficients(regression), atol=1e-11)
        theirs = linear_model.RidgeClassifier(3.0, fit_intercept=intercept).fit(X, labels)
        np.testing.assert_array_equal(fit.classify(Z), theirs.predict(Z))

    @pytest.mark.filterwarnings("ignore:'C' was deprecated:FutureWarning")
    def test_logistic(self, rng, count, d, intercept):
        X, labels = simulate(rng, count, 40, d)
        fit = br.LogisticRegression(3.0, intercept=intercept).fit(X, labels)
        theirs = linear_model.LogisticRegression(
            C=1 / 3, fit_intercept=intercept, solver="newton-cholesky", tol=1e-12
        ).fit(X, labels)
        np.testing.assert_allclose(fit.mean, coefficients(theirs), atol=1e-8)
        np.testing.assert_allclose(fit.probabilities(X), theirs.predict_proba(X), atol=1e-8)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize(("shrinkage", "d"), [(0.0, 4), (0.3, 4), (0.1, 130), (1.0, 4)])
def test_lda_against_scikit_learn(rng, count, shrinkage, d):
    X, labels = simulate(rng, count, d=d)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis("lsqr", shrinkage).fit(X, labels)
    fit = br.LDA(shrinkage).fit(X, labels)
    np.testing.assert_allclose(fit.probabilities(X), theirs.predict_proba(X), atol=1e-10)
    if count == 2:
        np.testing.assert_allclose(fit.mean, coefficients(theirs), rtol=1e-8)


@pytest.mark.parametrize(("shrinkage", "d"), [(0.0, 4), (0.3, 4), (0.1, 50)])
def test_qda_against_gaussian_densities(rng, shrinkage, d):
    X, labels = simulate(rng, 3, d=d)
    logs = []
    for rows in (X[labels == k] for k in range(3)):
        cov = np.cov(rows.T, ddof=0)
        cov = (1 - shrinkage) * cov + shrinkage * np.trace(cov) / d * np.eye(d)
        logs.append(np.log(len(rows)) + stats.multivariate_normal(rows.mean(0), cov).logpdf(X))
    found = br.QDA(shrinkage).fit(X, labels).probabilities(X)
    np.testing.assert_allclose(found, special.softmax(logs, axis=0).T, rtol=1e-9)


def test_qda_against_scikit_learn(rng):
    X, labels = simulate(rng, 3)
    theirs = discriminant_analysis.QuadraticDiscriminantAnalysis().fit(X, labels)
    # Older releases divide a class's scatter by one row fewer; bring those to maximum likelihood.
    for k, scalings in enumerate(theirs.scalings_):
        rows = X[labels == k]
        if np.isclose(scalings.sum(), rows.var(axis=0, ddof=1).sum()):
            scalings *= 1 - 1 / len(rows)
    np.testing.assert_allclose(br.QDA().fit(X, labels).probabilities(X), theirs.predict_proba(X))


@pytest.mark.parametrize(
    "learner", [br.LogisticRegression(0.0, intercept=True), br.LDA(), br.QDA()]
)
def test_units_and_origin_do_not_matter_without_a_penalty(rng, learner):
    X, labels = simulate(rng, 3)
    moved = (X + np.array([0, 1e6, 0, -1e5])) * [1e-9, 1, 1e9, 1e3]
    expected = learner.fit(X, labels).probabilities(X)
    np.testing.assert_allclose(learner.fit(moved, labels).probabilities(moved), expected, atol=1e-8)


@pytest.mark.parametrize("learner", [br.LDA, br.QDA])
@pytest.mark.parametrize("flaw", ["constant", "redundant", "far and redundant", "few rows"])
def test_a_singular_covariance_is_refused_and_the_remedy_works(rng, learner, flaw):
    X, labels = simulate(rng, 2, d=119 if flaw == "few rows" else 4)
    X += 1e6 * (flaw == "far and redundant")
    if flaw != "few rows":
        X[:, 0] = 0.1 if flaw == "constant" else X[:, 1] / 3 + X[:, 2]
    with pytest.raises(br.InputError, match=r"singular.*shrinkage"):
        learner().fit(X, labels)
    assert np.mean(learner(0.1).fit(X, labels).classify(X) == labels) > np.mean(labels == 0)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize(
    ("X", "labels"),
    [
        (np.c_[[-2, -1, 1, 2]], [0, 0, 1, 1]),
        (np.c_[[-1, 0, 0, 1]], [0, 0, 1, 1]),
        (np.c_[[1, 2, 1, 2, 3, 3], [0, 0, 0, 0, 0, 1]], [0, 0, 1, 1, 0, 1]),
        (np.c_[[-2, -1, 1, 2, 1, 2]], [0, 0, 1, 1, 2, 2]),
    ],
)
def test_separated_classes_are_refused_without_a_penalty(X, labels, intercept):
    with pytest.raises(br.InputError, match=r"separates.*larger penalty"):
        br.LogisticRegression(0.0, intercept=intercept).fit(X, labels)


@pytest.mark.parametrize("penalty", [1.0, 1e-6, 1e-30])
def test_any_penalty_settles_separated_classes(penalty):
    expected = optimize.brentq(lambda w: 2 * special.expit(-w) - penalty * w, 0, 100)
    fit = br.LogisticRegression(penalty).fit([[-1], [1]], [0, 1])
    assert fit.mean[0] == pytest.approx(expected, rel=1e-10)


def test_logistic_gradient_vanishes_on_unscaled_real_data():
    X, labels = datasets.load_breast_cancer(return_X_y=True)
    for penalty in (1.0, 1e-6):
        fit = br.LogisticRegression(penalty, intercept=True).fit(X, labels)
        residual = labels - fit.probabilities(X)[:, 1]
        np.testing.assert_allclose(residual @ X, penalty * fit.mean[1:], rtol=0, atol=1e-8)


def test_logistic_ignores_a_far_row_on_its_own_side(rng):
    X, y = br.GaussianClasses([[0, 0], [1, 0]]).simulate(200, rng)
    model = br.LogisticRegression(1.0, intercept=True)
    with_outlier = model.fit(np.vstack([[1e8, 0], X]), np.r_[1, y])
    np.testing.assert_allclose(with_outlier.mean, model.fit(X, y).mean, atol=1e-6)


def test_maximum_likelihood_splits_a_repeated_column(rng):
    X, labels = simulate(rng, 2, d=1)
    model = br.LogisticRegression(0.0, intercept=True)
    level, slope = model.fit(X, labels).mean
    np.testing.assert_allclose(model.fit(np.c_[X, X], labels).mean, [level, slope / 2, slope / 2])


@pytest.mark.parametrize("intercept", [False, True])
def test_logistic_without_any_information(intercept):
    fit = br.LogisticRegression(1.0, intercept=intercept).fit(np.zeros((4, 2)), [0, 1, 1, 1])
    assert fit.probabilities([[1, 2]])[0, 1] == pytest.approx(0.75 if intercept else 0.5)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("names", [["yes", "no"], [True, False], [2.5, -7.0]])
@pytest.mark.parametrize("wrap", [list, pd.Series, pd.Categorical, pd.DataFrame])
def test_labels_of_any_type(rng, learner, names, wrap):
    X, index = simulate(rng, 2, n=30)
    plain, fit = learner.fit(X, index), learner.fit(X, wrap([names[k] for k in index]))
    assert fit.classes.tolist() == names[::-1]
    assert fit.classify(X).tolist() == [names[k] for k in plain.classify(X)]
    np.testing.assert_allclose(fit.predict(X).mean, -plain.predict(X).mean)


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("evaluate", [br.gibbs_error, br.bayes_error])
def test_the_evaluators_accept_two_classes(rng, learner, evaluate):
    X, y = br.GaussianClasses([[0, 0], [1, 1]]).simulate(100, rng)
    fit = learner.fit(X, y)
    assert evaluate(fit, X, y, loss=br.losses.ZeroOne()).value == np.mean(fit.classify(X) != y)
    if learner in WITH_PROBABILITIES:
        expected = metrics.log_loss(y, fit.probabilities(X))
        assert evaluate(fit, X, y, loss=br.losses.Logistic()).value == pytest.approx(expected)


@pytest.mark.parametrize("learner", LEARNERS[:3])
def test_column_names_are_kept_and_checked(rng, learner):
    X, labels = simulate(rng, 2, d=2)
    table = pd.DataFrame(X, columns=["a", "b"])
    fit = learner.fit(table, labels)
    assert fit.names == ("intercept", "a", "b")
    with pytest.raises(br.InputError, match="in that order"):
        fit.classify(table[["b", "a"]])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "one label for each row"),
        (["a", "a", "a"], "at least two classes"),
        ([0, 1, np.nan], "missing"),
        (["a", "b", np.nan], "missing"),
        (["a", "b", None], "missing"),
        (pd.array([0, 1, None]), "missing"),
        (np.ma.array([0, 1, 1], mask=[0, 0, 1]), "missing"),
        (["1", 1, 2], "one type"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(br.InputError, match=message):
        br.RidgeClassifier(1.0).fit(np.eye(3), labels)


def test_other_bad_input():
    with pytest.raises(br.InputError, match="one data set"):
        br.LDA().fit(np.ones((2, 3, 1)), np.ones((2, 3)))
    with pytest.raises(br.InputError, match="between 0 and 1"):
        br.QDA(1.5)
    with pytest.raises(br.InputError, match="class b is 0"):
        br.QDA(0.5).fit([[0], [1], [2]], ["a", "a", "b"])
    with pytest.warns(br.BayesRidgeWarning, match="regression learner"):
        br.RidgeClassifier(1.0).fit(np.eye(3), [0.1, 0.7, 0.4])


def test_usps(reference):
    train, test = (
        pd.read_csv(reference / f"classification/usps_{part}.csv.gz") for part in ("train", "test")
    )
    fit = br.RidgeClassifier(1e-6, intercept=True).fit(train.iloc[:, :-1], train["label"])
    assert (np.sum(fit.classify(test.iloc[:, :-1]) == test["label"]), len(test)) == (1745, 2007)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stem", "sizes", "repeats"),
    [
        ("usps", (128, 256, 512), 5),
        # A separate run put this dip at 4 points with sd 12, so 400 repeats give 6 standard errors.
        ("wdbc", (18, 28, 60), 400),
        ("spect", (11, 22, 44), 200),
        ("spambase", (28, 57, 114), 60),
        ("musk1", (83, 166, 332), 15),
    ],
)
def test_accuracy_dips_near_as_many_rows_as_features(reference, rng, stem, sizes, repeats):
    files = sorted((reference / "classification").glob(f"{stem}*"))
    table = pd.concat(map(pd.read_csv, files)).to_numpy()
    model = br.RidgeClassifier(1e-6, intercept=True)

    def accuracy(n):
        train, test = np.split(table[rng.permutation(len(table))[: n + 500]], [n])
        if np.ptp(train[:, -1]) == 0:
            return np.mean(test[:, -1] == train[0, -1])
        return np.mean(model.fit(train[:, :-1], train[:, -1]).classify(test[:, :-1]) == test[:, -1])

    runs = np.array([[accuracy(n) for n in sizes] for _ in range(repeats)])
    drops = runs[:, [0, 2]] - runs[:, [1]]
    assert np.all(drops.mean(axis=0) > 4 * stats.sem(drops))


def test_the_example_reads_a_folder(example, reference, tmp_path):
    sets = example["from_folder"](reference / "classification")
    shapes = [(9298, 256), (267, 22), (4601, 57), (476, 166)]
    assert [X.shape for X, _ in sets.values()] == shapes
    with pytest.raises(SystemExit, match="has none of"):
        example["from_folder"](tmp_path)


def test_the_example_fetches_only_on_request(example, rng, monkeypatch, capsys):
    asked, widths = [], {41082: 256, 336: 22, 44: 57, 40665: 166}

    def fetch_openml(*, data_id, return_X_y, as_frame):
        asked.append(data_id)
        X = pd.DataFrame(rng.integers(2, size=(700, widths[data_id])))
        X[0] = X[0].astype("category")
        if data_id == 40665:
            X["molecule_name"] = X["conformation_name"] = "name"
        return X, pd.Series(rng.choice(["0", "1"], 700), dtype="category")

    monkeypatch.setattr(datasets, "fetch_openml", fetch_openml)
    monkeypatch.setattr("matplotlib.pyplot.figure", lambda **_: MagicMock())
    example["main"](repeats=2)
    assert not asked
    example["main"](openml=True, repeats=2)
    assert asked == list(widths)
    assert "Musk" in capsys.readouterr().out
    widths[41082] = 257
    with pytest.raises(SystemExit, match="257 features"):
        example["from_openml"]()


def test_many_classes_match_scikit_learn(rng):
    from sklearn.linear_model import LogisticRegression

    labels = np.arange(600) % 30
    X = rng.normal(size=(30, 5))[labels] * [1, 1, 1, 5, 0.1] + rng.normal(size=(600, 5))
    found = br.LogisticRegression(0.5, intercept=True).fit(X, labels).probabilities(X)
    peer = LogisticRegression(C=2.0, solver="newton-cg", tol=1e-10, max_iter=1000).fit(X, labels)
    np.testing.assert_allclose(found, peer.predict_proba(X), atol=1e-6)
