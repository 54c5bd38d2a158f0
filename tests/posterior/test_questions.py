"""Contrasts, a predictive's draws and distribution function, prior draws and model comparison."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import bayesridge as br

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(1, 1, size=(9, 3)), columns=list("abc"))
Y = X @ [1.0, 0.7, 0] + RNG.normal(size=9)
DESIGN, WEIGHTS = np.c_[np.ones(9), X], np.array([0.5, 1, -1, 0])
NAMED = {"b": -1, "intercept": 0.5, "a": 1}
KNOWN = br.KnownNoiseModel(br.Prior(2.0), 0.8, intercept=True)
UNKNOWN = br.UnknownNoiseModel(1.0, 3.0, 2.0, intercept=True)
FITS = {
    "known": KNOWN.fit(X, Y),
    "unknown": UNKNOWN.fit(X, Y),
    "gaussian": KNOWN.fit(X, Y).gaussian(),
    "draws": UNKNOWN.fit(X, Y).to_draws(rng=1),
    "hierarchical": br.HierarchicalModel(
        br.Prior(), stats.halfnorm(), stats.gamma(9, scale=0.1), intercept=True
    ).fit(X, Y),
    "sparse": br.SparseModel(br.SparseCoefficients(1), 1.0, intercept=True).fit(X, Y),
    "counts": br.GLM(br.Prior(), br.likelihoods.Poisson(), intercept=True).fit(X, Y.abs().round()),
}
SIZE = 20_000


def near(share, chance):
    return np.all(np.abs(share - chance) <= 4.5 * np.sqrt(chance * (1 - chance) / SIZE) + 1e-12)


def test_a_flat_priors_contrast_is_the_classical_one():
    coef, (squares,), *_ = np.linalg.lstsq(DESIGN, Y)
    se = np.sqrt(squares / 5 * WEIGHTS @ np.linalg.inv(DESIGN.T @ DESIGN) @ WEIGHTS)
    law, fit = stats.t(5, WEIGHTS @ coef, se), br.UnknownNoiseModel(0.0, intercept=True).fit(X, Y)
    for weights in (NAMED, pd.Series(NAMED), WEIGHTS):
        found = fit.contrast(weights)
        assert (found.mean, found.sd) == pytest.approx((law.mean(), law.std()))
        assert found.interval(0.8) == pytest.approx(law.interval(0.8))
        assert found.probability_positive == pytest.approx(law.sf(0))


@pytest.mark.parametrize("name", FITS)
def test_a_contrast_describes_the_posteriors_own_draws(name):
    found, values = FITS[name].contrast(NAMED), FITS[name].sample(SIZE, rng=0) @ WEIGHTS
    assert abs(found.mean - values.mean()) < 4 * stats.sem(values)
    assert near(np.mean(values > 0), found.probability_positive)
    assert near(np.mean(values < found.interval(0.5)[1]), 0.75)


def test_an_atom_at_zero_is_not_positive():
    fit = FITS["sparse"]
    chances = [fit.contrast({"c": sign}).probability_positive for sign in (1, -1)]
    assert sum(chances) == pytest.approx(np.asarray(fit.inclusion)[-1])


@pytest.mark.parametrize(("weights", "words"), [({"d": 1}, "Unknown"), ([1, -1], "each of 4")])
def test_weights_must_fit(weights, words):
    with pytest.raises(br.InputError, match=words):
        FITS["known"].contrast(weights)


@pytest.mark.parametrize("name", FITS)
def test_draws_follow_the_distribution_function_and_share_their_coefficients(name):
    fit, rows = FITS[name], np.array([[3.0, -1, 0], [3.0, -1, 0]])
    predictive = fit.predict(rows)
    joint, apart = predictive.sample(SIZE, rng=0), predictive.rows(slice(2)).sample(SIZE, rng=0)
    for drawn, shared in ((joint, predictive.variance - predictive.noise_variance), (apart, [0])):
        assert near(np.mean(drawn <= 2, axis=0), predictive.cdf(2))
        products = np.prod(drawn - predictive.mean, axis=1)
        assert abs(products.mean() - shared[0]) < 4.5 * stats.sem(products)
    if name != "counts":
        assert predictive.cdf(predictive.interval(0.8)[1]) == pytest.approx(0.9)
    rows[0] = 0
    with pytest.raises(br.InputError, match="X has changed"):
        predictive.sample(1)


def test_replicates_lead_the_draws():
    fit = UNKNOWN.fit(X.to_numpy(), np.stack([Y, Y + 100]))
    for predictive in (fit.predict(X[:4]), fit.gaussian().predict(X[:4])):
        for drawn in (predictive.sample(7, rng=0), predictive.rows(slice(4)).sample(7, rng=0)):
            assert drawn.shape == (2, 7, 4)
            assert drawn[0].max() < 50 < drawn[1].min()


@pytest.mark.parametrize(
    ("model", "slopes", "noise"),
    [
        (KNOWN, [4, 4, 4], 0.64),
        (br.UnknownNoiseModel(2.0, 6.0, 10.0, intercept=True), [1, 1, 1], 2.0),
        (
            br.HierarchicalModel(br.Prior(), stats.halfnorm(0, 3), 1.0, ["b"], intercept=True),
            [1, 9, 1],
            1,
        ),
        (br.GLM(br.Prior(), br.likelihoods.StudentT(10, 1.0), intercept=True), [1, 1, 1], 1.25),
    ],
)
def test_prior_draws_have_the_priors_covariance(model, slopes, noise):
    y, rows = br.prior_predictive(model, X[:2], SIZE, rng=0, intercept=5) - 5, X[:2].to_numpy()
    products = y[:, :, None] * y[:, None, :]
    expected = rows * slopes @ rows.T + noise * np.eye(2)
    assert np.all(np.abs(products.mean(axis=0) - expected) < 4.5 * stats.sem(products))


def test_improper_priors_are_not_drawn_from():
    with pytest.raises(br.InputError, match="intercept="):
        br.prior_predictive(KNOWN, X)
    with pytest.raises(br.InputError, match="improper"):
        br.prior_predictive(br.UnknownNoiseModel(1.0), X)


def test_models_are_compared_by_refits_without_each_row():
    columns = {"none": ["c"], "right": ["a", "b"]}
    fits = {name: UNKNOWN.fit(X[own], Y) for name, own in columns.items()}
    by_hand = {
        name: np.ravel(
            [
                UNKNOWN.fit(X[own].drop(i), Y.drop(i))
                .predict(X[own][i : i + 1])
                .log_prob(Y[i : i + 1])
                for i in range(9)
            ]
        )
        for name, own in columns.items()
    }
    gaps, found = by_hand["none"] - by_hand["right"], br.compare_models(fits)
    assert found.index.tolist() == ["right", "none"]
    expected = by_hand["none"].sum(), gaps.sum(), 3 * gaps.std(ddof=1), fits["none"].log_evidence
    assert tuple(found.loc["none"]) == pytest.approx(expected)
    process = br.GaussianProcess(br.kernels.RBF(), 1.0, intercept=True).fit(X, Y)
    assert br.compare_models({"process": process} | fits).notna().all(axis=None)


@pytest.mark.parametrize(
    "other",
    [
        br.UnknownNoiseModel(0.0, 3.0, 2.0, intercept=True),
        br.UnknownNoiseModel(1.0, intercept=True),
        br.UnknownNoiseModel(1.0, 3.0, 2.0),
        br.UnknownNoiseModel(1.0, 3.0, 2.0, intercept=True, tempering=0.5),
    ],
)
def test_evidences_with_other_constants_are_withheld(other):
    with pytest.warns(br.BayesRidgeWarning, match="cannot be compared"):
        found = br.compare_models({"a": FITS["unknown"], "b": other.fit(X, Y)})
    assert found["log_evidence"].isna().all()


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (KNOWN.fit(X[::-1], Y[::-1]), "same order"),
        (KNOWN.fit(X[1:], Y[1:]), "8 rows"),
        (FITS["draws"], "az.compare"),
        (FITS["known"].without_rows(), "with its rows"),
    ],
)
def test_fits_of_other_rows_are_refused(other, words):
    with pytest.raises(br.InputError, match=words):
        br.compare_models({"a": FITS["known"], "b": other})
