"""Any model as a truth and as a learner, in studies and in compare."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from own_models import GROUPS, grouped_rows, varying_intercepts
from scipy import stats

import bayesridge as br
from bayesridge.inference import compilation
from bayesridge.inference.backend import import_pymc

pm = import_pymc()
pytestmark = pytest.mark.filterwarnings("ignore:.*(diverged|did not mix|flagged)")
EXACT = br.KnownNoiseModel(br.Prior(sd=2.0), noise_sd=0.5)


def linear_in_disguise(X, y):
    """The model EXACT, with a likelihood that is not recognised as Gaussian."""
    with pm.Model() as model:
        mean = pm.Data("X", X) @ pm.Normal("beta", 0, 2, shape=X.shape[1])
        pm.SkewNormal("obs", mu=mean, sigma=0.5, alpha=0, observed=pm.Data("y", y))
    return model


def values_of(study, metric):
    return study.per_replicate.sel(metric=metric).squeeze()


def linear(X, y):
    with pm.Model() as model:
        mean = pm.Data("X", X) @ pm.Normal("beta", 0, 2, shape=X.shape[1])
        pm.Normal("obs", mean, 0.5, observed=pm.Data("y", y))
    return model


def test_a_linear_model_by_the_general_route_matches_the_closed_forms_as_a_learner(rng):
    truth = br.Truth(coef=[1.0, -0.5], noise_sd=0.5)
    (X, y), (X_new, y_new) = truth.simulate(30, rng), truth.simulate(20, rng)
    exact = EXACT.fit(X, y)
    beta = rng.multivariate_normal(exact.mean, exact.cov, (4, 1000))
    general = br.from_draws({"beta": beta}, model=linear_in_disguise, X=X, y=y)
    assert type(general) is br.Draws
    for score in (
        lambda fit: br.kl_risk(fit, truth, X_new),
        lambda fit: br.gibbs_error(fit, X_new, y_new),
        lambda fit: br.bayes_error(fit, X_new, y_new, loss=br.losses.Log()),
        lambda fit: br.gibbs_error(fit, X_new, y_new, loss=br.losses.ClippedSquared(0.3)),
    ):
        assert abs(score(general).value - score(exact).value) < 4 * score(general).se
    found = br.prior_sensitivity(general)
    assert np.all(np.abs(found.shift[:2] - br.prior_sensitivity(exact).shift) < 4 * found.se[:2])


@pytest.mark.parametrize("build", [linear, linear_in_disguise])
def test_and_as_a_truth(build, rng):
    general = br.Truth.from_model(build, n_features=2).draw(rng)
    closed = br.Truth(coef=general.parameters["beta"], noise_sd=0.5)
    X, y = general.simulate(2000, rng)
    assert stats.kstest((y - closed.mean(X)) / 0.5, "norm").pvalue > 1e-3
    fit = EXACT.fit(X[:5], y[:5])
    found, expected = (br.kl_risk(fit, truth, X[5:25]) for truth in (general, closed))
    assert_allclose(found.per_row, expected.per_row, rtol=1e-4)


def test_the_mean_risk_under_a_models_prior_is_the_exact_bayes_risk(rng):
    design = br.designs.Fixed(rng.normal(size=(6, 2)))
    truth = br.Truth.from_model(linear, design=design)
    learners = {"narrow": br.KnownNoiseModel(br.Prior(sd=0.5), 0.5)}
    found = br.run_study(
        {"a": truth}, learners, sizes=[6], metrics=["kl_risk"], replicates=100, rng=0
    )
    closed = br.Truth(coef=br.Prior(sd=2.0), noise_sd=0.5, design=design)
    expected = br.bayes_risk(learners["narrow"], closed, design.X, design.X).value
    risks = values_of(found, "kl_risk").values.ravel()
    assert abs(risks.mean() - expected) < 4 * stats.sem(risks)


def test_fixed_parameters_stay_and_the_others_follow_their_prior(rng):
    truth = br.Truth.from_model(
        varying_intercepts(), n_features=2, design=grouped_rows, parameters={"tau": 3.0}
    )
    drawn = truth.draw(rng, replicates=60).parameters
    assert np.all(drawn["tau"] == 3)
    assert stats.kstest(drawn["z"].ravel(), "norm").pvalue > 1e-3
    assert drawn["z"].shape == (60, GROUPS)


def test_a_truth_whose_prior_is_improper_or_comes_from_the_data_is_refused():
    def with_prior(prior):
        def build(X, y):
            with pm.Model() as model:
                pm.Normal("obs", prior(y) * pm.Data("X", X)[:, 0], observed=pm.Data("y", y))
            return model

        return build

    with pytest.raises(br.InputError, match="improper"):
        br.Truth.from_model(with_prior(lambda y: pm.Flat("a")), n_features=1)
    with pytest.raises(br.InputError, match="the prior of a"):
        br.Truth.from_model(with_prior(lambda y: pm.Normal("a", 0, y.std())), n_features=1)


def test_unknown_noise_has_an_excess_over_the_learner_that_knows_the_truth():
    truth = br.Truth(coef=br.Prior(sd=2.0), noise_sd=0.5, n_features=2)
    learners = {"true": EXACT, "unknown": br.UnknownNoiseModel(1.0, 2.0, 1.0)}
    metrics = ["kl_risk", "excess_risk"]
    found = br.run_study({"a": truth}, learners, sizes=[8], metrics=metrics, replicates=5, rng=0)
    risks, excess = (values_of(found, name) for name in metrics)
    expected = risks.sel(learner="unknown") - risks.sel(learner="true")
    assert_allclose(excess.sel(learner="unknown"), expected)


def wrong_scale_study(**options):
    truth = br.Truth.from_model(varying_intercepts(2.0), n_features=2, design=grouped_rows)
    learners = {
        name: br.NUTS(varying_intercepts(scale), chains=2, draws=400, tune=200)
        for name, scale in {"right": 2.0, "narrow": 0.05}.items()
    }
    metrics = ["kl_risk", "excess_risk"]
    settings = {"sizes": [30], "metrics": metrics, "test_rows": 20, "rng": 0}
    return br.run_study({"wide": truth}, learners, **settings | options)


@pytest.mark.slow
def test_a_study_of_two_models_pairs_its_excess_compiles_once_and_resumes(tmp_path, monkeypatch):
    compiled, original = [], compilation._compile
    monkeypatch.setattr(compilation, "_compile", lambda m: compiled.append(m) or original(m))
    whole = wrong_scale_study(replicates=6)
    risks, excess = values_of(whole, "kl_risk"), values_of(whole, "excess_risk")
    assert_allclose(excess, risks - risks.sel(learner="right"), atol=1e-12)
    assert excess.sel(learner="narrow").mean() > 0.1

    wrong_scale_study(replicates=3, out=tmp_path)
    resumed = wrong_scale_study(replicates=6, out=tmp_path)
    assert_allclose(resumed.per_replicate, whole.per_replicate)
    assert len(compiled) == 2


@pytest.mark.slow
def test_a_study_of_models_runs_on_dask():
    from distributed import LocalCluster

    def build(X, y):
        import pymc as pm

        with pm.Model() as model:
            mean = pm.math.tanh(pm.Normal("a") * pm.Data("X", X)[:, 0])
            pm.Normal("obs", mean, observed=pm.Data("y", y))
        return model

    def from_the_prior(model, seed):
        return {"a": np.random.default_rng(seed).normal(size=(2, 500))}

    truths = {"bent": br.Truth.from_model(build, n_features=1)}
    study = truths, {"prior": br.Sampler(build, from_the_prior)}, [10], ["kl_risk"]
    settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=1, scheduler_kwargs={"dashboard": False}, **settings) as cluster:
        spread = br.run_study(*study, replicates=3, scheduler=cluster.scheduler_address)
    assert_allclose(spread.per_replicate, br.run_study(*study, replicates=3).per_replicate)


@pytest.mark.slow
def test_compare_ranks_methods_by_their_risk(rng):
    build = varying_intercepts(2.0)
    truth = br.Truth.from_model(build, n_features=2, design=grouped_rows, parameters={"tau": 1.0})
    methods = [br.NUTS(build), br.LaplaceApproximation(build)]
    found = br.compare_to_truth(truth.draw(rng), 30, model=build, mcmc=methods, rng=0)
    risks = {name: scores.kl_risk.value for name, scores in found.methods.items()}
    assert found.methods["laplace"].agreement.verdict == "disagree"
    assert found.methods["nuts"].agreement.verdict != "disagree"
    assert f"{min(risks, key=risks.get)} has the least kl risk" in str(found).lower()
