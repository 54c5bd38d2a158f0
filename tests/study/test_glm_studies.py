import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_within_errors
from scipy import special
from sklearn import linear_model, svm

import bayesridge as br
from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT
from bayesridge.study.identity import describe
from bayesridge.study.simulation import simulate

TRUTH = br.Truth([1.0, -0.5, 0.0], likelihood=Bernoulli())
MODEL = br.GLM(br.Prior(2.5), Bernoulli())


def values(truth, learners, n, metrics, **settings):
    results = br.run_study({"t": truth}, learners, [n], metrics, **settings)
    return results["per_replicate"].squeeze(["truth", "n"]).to_numpy()


@pytest.mark.slow
def test_a_logistic_study_reaches_watanabes_limits():
    metrics = [
        f"{kind}_{rows}" for rows in ("test", "train") for kind in ("bayes", "gibbs", "oracle")
    ]
    learners, n = {"laplace": br.LaplaceApproximation(MODEL)}, 500
    found = values(TRUTH, learners, n, [*metrics, "kl_risk"], replicates=600, loss=br.losses.Log())[
        0
    ]
    # The KL risk is the Bayes test loss less the oracle's, without the noise of the test labels.
    excess = [found[6], found[6] + found[1] - found[0], found[3] - found[5], found[4] - found[5]]
    assert_within_errors(n * np.transpose(excess), np.array([1.5, 3, -1.5, 0]))


@pytest.mark.parametrize("likelihood", [Poisson(), StudentT(4, 0.5)], ids=repr)
def test_the_true_prior_covers(likelihood):
    truth = br.Truth(br.Prior(0.5), n_features=2, likelihood=likelihood)
    learners = {"glm": br.LaplaceApproximation(br.GLM(br.Prior(0.5), likelihood))}
    found = values(truth, learners, 200, ["mean_coverage"], replicates=300, test_rows=5)
    assert_within_errors(found[0].T, 0.9)


@pytest.mark.parametrize("loss", [None, br.losses.Squared(), br.losses.Log()], ids=repr)
def test_classifiers_and_glms_are_scored_alike(loss):
    learners = {
        "ours": br.LogisticRegression(1.0),
        "sklearn": linear_model.LogisticRegression(fit_intercept=False, tol=1e-10),
        "glm": br.LaplaceApproximation(br.GLM(br.Prior(1.0), Bernoulli())),
    }
    metrics = ["bayes_test", "oracle_test", "kl_risk", "noise"]
    found = values(TRUTH, learners, 60, metrics, replicates=2, loss=loss)[..., 1]
    sample = simulate(TRUTH, 60, 200, 0, range(1, 2), second_set=False).replicate(0)
    fit, y = learners["glm"].fit(sample.X, sample.y), sample.y_test
    true, plug_in = special.expit([sample.X_test @ TRUTH.coef, sample.X_test @ fit.mean])

    def error(p):
        chance = np.where(y == 1, p, 1 - p)
        by_loss = {None: chance < 0.5, br.losses.Squared(): (1 - chance) ** 2}
        return by_loss.get(loss, -np.log(chance)).mean()

    for row, p in zip(found, (plug_in, plug_in, fit.predict(sample.X_test).mean), strict=True):
        kl = (special.rel_entr(true, p) + special.rel_entr(1 - true, 1 - p)).mean()
        assert_allclose(row, [error(p), error(true), kl, (true * (1 - true)).mean()], rtol=1e-5)


def test_a_density_is_never_set_beside_a_probability():
    learners = {"line": br.KnownNoiseModel(br.Prior(), 0.5), "svm": svm.LinearSVC()}
    metrics = ["kl_risk", "waic", "bayes_test", "bayes_risk", "estimation_error"]
    with pytest.warns(br.BayesRidgeWarning) as caught:
        found = values(TRUTH, learners, 30, metrics, replicates=2, loss=br.losses.Log())
    assert np.isnan(found).all()
    assert "predicts real numbers, and the truth makes two" in str([w.message for w in caught])


def test_a_glm_learns_two_gaussian_classes():
    truth, learners = (
        br.GaussianClasses([[-1.0], [1.0]]),
        {"glm": br.LaplaceApproximation(MODEL), "mode": br.LogisticRegression(0.16)},
    )
    assert_allclose(*values(truth, learners, 40, ["bayes_test"], replicates=3))


def test_a_file_names_the_likelihoods(tmp_path):
    (tmp_path / "study.toml").write_text("""
sizes = [30]
metrics = ["kl_risk"]
[truths.t]
coef = [0.5, -0.5]
likelihood = "poisson"
[learners.laplace]
kind = "laplace"
model = { kind = "glm", prior = {}, likelihood = { kind = "student_t", dof = 4, scale = 1 } }
""")
    study = br.read_study(tmp_path / "study.toml")
    assert study["truths"]["t"].likelihood == Poisson()
    assert study["learners"]["laplace"].model.likelihood == StudentT(4, 1)
    assert describe(study["truths"]["t"]) != describe(br.Truth([0.5, -0.5], likelihood=Bernoulli()))
