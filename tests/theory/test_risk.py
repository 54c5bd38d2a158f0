import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors

import bayesridge as br

CORRELATED = br.Prior.from_cov(0.5 * np.eye(3) + 1, mean=[1, 0, -1])
TRUTHS = {
    "fixed": br.Truth([1.0, -2.0, 0.5], 0.5),
    "wider": br.Truth(br.Prior(3.0), 1.5, n_features=3),
    "correlated": br.Truth(CORRELATED, 0.5),
    "sparse": br.Truth(
        br.SparseCoefficients(1, 2.0), 0.5, n_features=3, likelihood=br.likelihoods.StudentT(5)
    ),
    "curved": br.Truth(
        br.HeavyTailedCoefficients(9),
        lambda X: 0.5 + np.abs(X[..., 0]),
        n_features=3,
        nonlinear=lambda X: np.sin(2 * X[..., 1]),
    ),
}
MODELS = [
    br.KnownNoiseModel(br.Prior(1.0), 0.5),
    br.KnownNoiseModel(br.Prior(0.3, mean=1.0), 0.8, intercept=True, tempering=0.5),
    br.KnownNoiseModel(CORRELATED, 0.5),
    br.KnownNoiseModel(br.Prior([1.0, 2.0, 0.1]), 1.0),
    br.Ridge(0.25, noise_sd=0.5),
    br.Ridge(0.0, noise_sd=0.5),
]


@pytest.mark.parametrize("name", TRUTHS)
@pytest.mark.parametrize("n", [2, 10])
def test_the_closed_form_against_simulation(name, n, rng):
    X, X_test = rng.normal(size=(n, 3)), rng.normal(size=(7, 3)) + 1
    drawn = TRUTHS[name].draw(rng, 6000)
    noise = (
        rng.standard_t(5, (6000, n)) * 0.6**0.5 if name == "sparse" else rng.normal(size=(6000, n))
    )
    y = drawn.mean(X) + drawn.sd(X) * noise
    for model, risk in zip(MODELS, br.bayes_risk(MODELS, TRUTHS[name], X, X_test), strict=True):
        assert_within_errors(br.kl_risk(model.fit(X, y), drawn, X_test).value, risk.value)
        assert risk.value == pytest.approx(br.bayes_risk(model, TRUTHS[name], X, X_test).value)
        if hasattr(model, "prior"):
            assert_within_errors(
                br.kl_risk(model.fit(X, y).plug_in(), drawn, X_test).value, risk.plug_in
            )
        assert risk.excess > -1e-12


def test_the_matched_prior_has_no_excess_and_beats_the_plug_in(rng):
    X, X_test = rng.normal(size=(4, 5, 3)), rng.normal(size=(7, 3))
    matched, plug_in = br.bayes_risk([MODELS[2], MODELS[4]], TRUTHS["correlated"], X, X_test)
    variance = MODELS[2].fit(X, np.zeros(5)).predict(X_test).score_variance
    assert_allclose(matched.per_row, np.log1p(variance / 0.25) / 2)
    assert_allclose(matched.excess, 0, atol=1e-12)
    assert_allclose(plug_in.excess, plug_in.value - matched.value)
    assert np.all(plug_in.excess > 0)
    assert br.bayes_risk(MODELS[0], TRUTHS["fixed"], X[0], X_test).matched == 0


def test_cumulative_risk_is_the_sum_of_one_step_risks(rng):
    X = rng.normal(size=(6, 3))
    before = np.vstack([np.zeros(3), X])  # a row of zeros teaches nothing
    steps = [
        br.bayes_risk(MODELS[2], TRUTHS["correlated"], before[: i + 1], X[[i]]) for i in range(6)
    ]
    assert br.cumulative_bayes_risk(MODELS[2], X) == pytest.approx(sum(s.value for s in steps))


def test_models_without_a_closed_form_are_refused():
    with pytest.raises(br.InputError, match="run_study"):
        br.bayes_risk(br.EmpiricalBayes(), TRUTHS["fixed"], np.eye(3), np.eye(3))
    with pytest.raises(br.InputError, match="noise_sd"):
        br.bayes_risk(br.Ridge(1.0), TRUTHS["fixed"], np.eye(3), np.eye(3))
