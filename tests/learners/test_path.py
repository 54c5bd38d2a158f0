import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_within_errors, precise_loo_residuals, with_ones
from scipy import stats

import bayesridge as br

pytestmark = pytest.mark.filterwarnings("ignore:At the penalty that leave-one-out picks")
PENALTIES = np.array([0.0, 1e-3, 1.0, 50.0])


def refit(X, y, weights, penalty, intercept):
    """Ridge by a pseudo-inverse, as a function that predicts."""
    x0, y0 = (np.average(v, axis=0, weights=weights) * intercept for v in (X, y))
    root = np.sqrt(weights)
    stacked = np.vstack([(X - x0) * root[:, None], np.sqrt(penalty) * np.eye(X.shape[1])])
    coef = np.linalg.pinv(stacked, rtol=1e-12)[:, : len(y)] @ ((y - y0) * root)
    return lambda new: y0 + (new - x0) @ coef


@pytest.mark.parametrize("kind", ["tall", "wide", "square", "collinear", "lone row"])
@pytest.mark.parametrize("intercept", [False, True])
def test_cross_validation_against_refits(kind, intercept, rng):
    n, d = {"wide": (9, 20), "square": (9, 8)}.get(kind, (21, 4))
    X, y, weights = rng.normal(size=(n, d)) + 1, rng.normal(size=n), rng.uniform(0.5, 2, n)
    if kind == "collinear":
        X[:, 0] = X[:, 1]
    if kind == "lone row":
        X[:, 0] = np.arange(n) == 3
    path = br.ridge_path(X, y, PENALTIES, weights=weights, intercept=intercept, folds=4)
    for found, folds in ((path.loo, np.arange(n)), (path.kfold, np.arange(n) % 4)):
        expected = np.zeros(len(PENALTIES))
        for index, penalty in enumerate(PENALTIES):
            for out in (folds == fold for fold in set(folds)):
                predict = refit(X[~out], y[~out], weights[~out], penalty, intercept)
                expected[index] += weights[out] @ (y[out] - predict(X[out])) ** 2 / n
        assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("shape", [(20, 4), (8, 20)])
def test_the_other_criteria_against_the_hat_matrix(shape, rng):
    n = shape[0]
    X, y = rng.normal(size=shape), rng.normal(size=n)
    path = br.ridge_path(X, y, PENALTIES[1:], noise_sd=0.7)
    for index, penalty in enumerate(PENALTIES[1:]):
        inverse = np.linalg.inv(X.T @ X + penalty * np.eye(shape[1]))
        hat = X @ inverse @ X.T
        error, dof = np.mean((y - hat @ y) ** 2), np.trace(hat)
        evidence = stats.multivariate_normal(cov=0.49 * (np.eye(n) + X @ X.T / penalty)).logpdf(y)
        expected = [dof, error, error / (1 - dof / n) ** 2, error + 0.98 * dof / n, evidence]
        found = path.summary().iloc[index][
            ["dof", "training_error", "gcv", "mallows", "log_evidence"]
        ]
        assert_allclose(found, expected, rtol=1e-7)
        assert_allclose(path.coef[index], inverse @ X.T @ y, atol=1e-9)
        assert path.max_leverage[index] == pytest.approx(np.diag(hat).max())


def test_penalty_zero_and_estimated_noise(rng):
    X, y = rng.normal(size=(12, 3)), rng.normal(size=12)
    path = br.ridge_path(X, y, [0, 5.0], intercept=True)
    assert path.noise_sd**2 == pytest.approx(np.linalg.lstsq(with_ones(X), y)[1][0] / 8)
    unknown = br.UnknownNoiseModel(5.0, intercept=True).fit(X, y)
    assert_allclose(path.log_evidence, [-np.inf, unknown.log_evidence])
    assert_allclose(*br.ridge_path(X.T, y[:3], [0, 1e-9]).gcv, rtol=1e-7)


def test_mallows_is_unbiased_for_the_error_at_the_same_inputs(rng):
    X = rng.normal(size=(15, 6))
    truth = br.Truth(np.ones(6), 2.0, design=X)
    y, fresh = (truth.simulate(15, rng, 4000)[1] for _ in range(2))
    for noise_sd in (2.0, None):
        path = br.ridge_path(X, y, PENALTIES, noise_sd=noise_sd)
        error = np.mean((fresh[:, None, :] - path.coef @ X.T) ** 2, axis=-1)
        assert_within_errors(path.mallows - error, 0)


@pytest.mark.slow
@pytest.mark.parametrize("inputs", ["normal", "uniform", "positive"])
@pytest.mark.parametrize("intercept", [False, True])
def test_leave_one_out_on_degree_ten_polynomials(inputs, intercept, rng):
    x = {
        "normal": rng.normal(size=20),
        "uniform": rng.uniform(-1, 1, 20),
        "positive": rng.random(20),
    }
    X = br.polynomial_features(x[inputs], 10)[:, int(intercept) :]
    y = x[inputs] ** 3 - x[inputs] + rng.normal(size=20)
    penalties = [1e-10, 1e-5, 1e-3, 1.0]
    expected = [np.mean(precise_loo_residuals(X, y, p, intercept) ** 2) for p in penalties]
    assert_allclose(br.ridge_path(X, y, penalties, intercept=intercept).loo, expected, rtol=1e-8)
    alone = [br.ridge_path(X, y, [p], intercept=intercept).loo[0] for p in penalties]
    assert_allclose(alone, expected, rtol=1e-8)


def test_a_high_leverage_row_in_a_late_block(rng):
    X, y = rng.normal(size=(3000, 200)), rng.normal(size=3000)
    X[:, 0] *= 3e-5
    X[-1, 0] = 50
    expected = y[-1] - br.Ridge(1e-6).fit(X[:-1], y[:-1]).predict(X[-1:]).mean[0]
    posterior = br.KnownNoiseModel(br.Prior(1e3), 1.0).fit(X, y)
    assert posterior.loo_residuals()[-1] == pytest.approx(expected, rel=1e-9)


def test_integers_give_the_same_answers_as_floats(rng):
    X, y = rng.integers(0, 200, (20, 3), dtype=np.uint8), rng.integers(0, 9, 20)
    whole, real = br.ridge_path(X, y, [0, 1, 9]), br.ridge_path(X * 1.0, y * 1.0, [0.0, 1.0, 9.0])
    assert_array_equal(whole.summary(), real.summary())


@pytest.mark.filterwarnings("ignore:.* penalty on the grid")
@pytest.mark.parametrize("criterion", ["loo", "kfold", "gcv", "mallows", "log_evidence"])
@pytest.mark.parametrize("shared", [False, True])
def test_a_learner_tuned_by_each_criterion(criterion, shared, rng):
    truth = br.Truth(np.full(5, 0.4), 1.0)
    X, y = truth.simulate(25, rng, replicates=3)
    fit = br.TunedRidge(criterion, intercept=True).fit(X[0] if shared else X, y)
    for r in range(3):
        table = br.ridge_path(X[0 if shared else r], y[r], intercept=True).summary()[criterion]
        penalty = table.idxmax() if criterion == "log_evidence" else table.idxmin()
        assert fit.penalty[r] == pytest.approx(penalty)
        plain = br.Ridge(penalty, intercept=True).fit(X[0 if shared else r], y[r])
        assert_allclose(fit.mean[r], plain.mean)
    assert np.all(br.kl_risk(fit, truth, X[0]).value > 0)


def test_warnings_and_refusals(rng):
    X, y = br.Truth(np.ones(3), 0.1).simulate(20, rng)
    with pytest.warns(br.BayesRidgeWarning, match="smallest penalty on the grid"):
        assert br.ridge_path(X, y, [100, 10, 1000]).best("gcv") == 10
    X[0] *= 1000
    with pytest.warns(br.BayesRidgeWarning, match="leverage above 0.99"):
        path = br.ridge_path(X, y, [0.1, 1])
    with pytest.raises(br.InputError, match="Did you mean 'mallows'"):
        path.best("mallow")
    X[1] += 1
    with pytest.raises(br.InputError, match="X has changed"):
        path.best("kfold")
    with pytest.raises(br.InputError, match="penalties must be zero or positive"):
        br.ridge_path(X, y, [-1])
    with pytest.raises(br.InputError, match="folds must give each"):
        br.ridge_path(X, y, folds=[0, 1])
