"""Every inference method is a learner, and is as right or as wrong as its theory says."""

import json
import shlex

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

TRUTH = br.Truth([1.0, -1.0], 1.0, design=br.designs.Gaussian(correlation=0.9))
X, Y = TRUTH.simulate(30, rng=0)
MODEL = br.KnownNoiseModel(br.Prior(1.0), 1.0)
PRECISION = np.eye(2) + X.T @ X
MEAN, COV = np.linalg.solve(PRECISION, X.T @ Y), np.linalg.inv(PRECISION)
OWN = """
import numpy as np

def sample(model, seed):
    X, y = model["X"].get_value(), model["y_observed"].get_value()
    cov = np.linalg.inv(np.eye(X.shape[1]) + X.T @ X)
    return {"w": np.random.default_rng(seed).multivariate_normal(cov @ X.T @ y, cov, (4, 500))}
"""


def right(model, seed):
    return {"w": np.random.default_rng(seed).multivariate_normal(MEAN, COV, (4, 500))}


def narrow(model, seed):
    return {"w": np.random.default_rng(seed).multivariate_normal(MEAN, COV / 2, (4, 500))}


@pytest.mark.parametrize(
    "method", [br.LaplaceApproximation(MODEL, rng=0), br.ADVI(MODEL, True, rng=0)], ids=type
)
def test_a_gaussian_approximation_of_a_gaussian_is_right(method):
    draws = method.fit(X, Y)
    assert br.agreement(draws, MODEL.fit(X, Y))
    diagnosis = br.diagnose(draws)
    assert diagnosis
    assert np.isnan(diagnosis.rhat).all()
    assert "R-hat" not in diagnosis.message.replace("R-hat says nothing", "")


def test_the_mean_field_has_the_conditional_sds():
    draws = br.ADVI(MODEL, rng=0).fit(X, Y)
    conditional = np.diag(PRECISION) ** -0.5
    assert_allclose(draws.sd / conditional, 1, atol=4 / 8000**0.5)
    assert_allclose((draws.mean - MEAN) / draws.sd, 0, atol=4 / 4000**0.5)
    assert br.agreement(draws, MODEL.fit(X, Y)).verdict == "disagree"


def test_the_laplace_approximation_is_taken_in_unconstrained_coordinates():
    pm = import_pymc()
    with pm.Model() as model:
        pm.Poisson("count", pm.Gamma("rate", 2, 1e4), observed=3)
    trace = br.LaplaceApproximation(model, rng=0).sample()
    # The log of a Gamma(a, b) has its mode at log(a / b), and the curvature a there.
    white = (np.log(trace["posterior"]["rate"].to_numpy()) - np.log(5 / (1e4 + 1))) * 5**0.5
    assert abs(white.mean()) < 4 / 4000**0.5
    assert abs(white.std() - 1) < 4 / 8000**0.5
    assert br.agreement(trace, model).verdict == "disagree"
    with pytest.raises(br.InputError, match="holds its own data"):
        br.LaplaceApproximation(model).fit(X, Y)


def test_a_density_with_a_kink_has_no_laplace_approximation():
    pm = import_pymc()
    with pm.Model() as model:
        pm.Laplace("w", 0, 1)
    with pytest.raises(br.InputError, match="no smooth peak"):
        br.LaplaceApproximation(model).sample()


@pytest.mark.parametrize("intercept", [False, True], ids=["from the prior", "from the peak"])
def test_smc_gives_the_posterior_and_its_evidence(intercept):
    model = br.KnownNoiseModel(br.Prior(1.0), 1.0, intercept=intercept)
    draws = br.SMC(model, draws=500, chains=8, rng=0).fit(X, Y)
    assert br.agreement(draws, model.fit(X, Y))
    # A flat prior with density 1 is the limit of a wide Gaussian over its height.
    wide = 1e4
    marginal = stats.multivariate_normal(cov=np.eye(30) + X @ X.T + intercept * wide**2)
    expected = marginal.logpdf(Y) - intercept * stats.norm.logpdf(0, 0, wide)
    runs = draws.sample_stats["log_evidence"][:, 0]
    assert abs(runs.mean() - expected) < 5 * stats.sem(runs)


def test_several_methods_are_compared_side_by_side():
    methods = {"mine": br.Sampler(MODEL, right), "narrow": br.Sampler(MODEL, narrow)}
    found = br.compare(X, Y, model=MODEL, mcmc=methods, rng=0)
    listed = found.to_dict()["methods"]
    assert list(listed) == ["exact", "mine", "narrow", "plug_in"]
    assert [listed[name]["agreement"]["verdict"] for name in methods] == ["agree", "disagree"]
    assert found.agreement.verdict == "disagree"
    ratios = found.methods["narrow"].agreement.table["sd_ratio"]
    assert_allclose(ratios * 2**0.5, 1, atol=4 / 4000**0.5)
    with pytest.raises(br.InputError, match="Pass a dict"):
        br.compare(X, Y, model=MODEL, mcmc=list(methods.values()))


def test_the_command_line_compares_methods_and_reports_their_differences(cli, tmp_path):
    np.savetxt("data.csv", np.c_[X, Y], delimiter=",", header="a,b,y", comments="")
    (tmp_path / "mine.py").write_text(OWN, encoding="utf-8")
    command = shlex.split("compare data.csv --target y --plain --prior-sd 1 --noise-sd 1 --check")
    both = [*command, "--method", "laplace", "--method", "mine.py"]
    methods = json.loads(cli(*both, "--json", "--report", "page.html").stdout)["methods"]
    assert list(methods) == ["exact", "laplace", "mine.py", "plug_in"]
    assert methods["laplace"]["diagnostics"]["rhat"] is None
    assert "Differences" in (tmp_path / "page.html").read_text(encoding="utf-8")
    cli(*command, "--method", "advi", status=1)
    assert "full_rank_advi" in cli(*command, "--method", "gibbs", status=2).stderr


def test_a_study_file_names_a_method_which_scores_like_the_closed_form(tmp_path):
    model = 'kind = "known_noise", prior = { kind = "gaussian", sd = 1.0 }, noise_sd = 1.0'
    (tmp_path / "study.toml").write_text(
        f"""sizes = [30]
metrics = ["gibbs_test"]
replicates = 3
truths.line = {{ coef = [1.0, -1.0], noise_sd = 1.0 }}
learners.exact = {{ {model} }}
learners.laplace = {{ kind = "laplace", model = {{ {model} }} }}
""",
        encoding="utf-8",
    )
    errors = br.run_study(**br.read_study(tmp_path / "study.toml"))["per_replicate"]
    # The excess error of one draw is about 2 / 30, and its sd is no more than twice that.
    gap = errors.sel(learner="laplace") - errors.sel(learner="exact")
    assert 0 < np.abs(gap).max() < 4 * (4 / 30) / 4000**0.5


def test_an_approximation_is_certified_and_knows_its_rows():
    draws, loss = br.LaplaceApproximation(MODEL, rng=0).fit(X, Y), br.losses.ClippedSquared(4.0)
    expected = (np.trace(COV) + MEAN @ MEAN - 2 - np.linalg.slogdet(COV)[1]) / 2
    found = br.certify(draws, X, Y, prior=MODEL.prior, loss=loss)
    assert found.kl == pytest.approx(expected, abs=4 * (1 + MEAN @ COV @ MEAN) ** 0.5 / 4000**0.5)
    with pytest.raises(br.InputError, match="row"):
        br.certify_held_out(draws, X, Y, loss=loss)
