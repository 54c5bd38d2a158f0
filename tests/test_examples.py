"""Every example runs, draws its figure, and returns numbers that bear out what it says.

The test of `examples/NAME.py` is `test_NAME`. Simulated means get four standard errors.
"""

import ast
import json
import operator
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesridge as br

matplotlib.use("Agg")
EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(request, tmp_path, monkeypatch, capsys):
    """Call the `main` of the example after which the test is named, and return its numbers."""
    from matplotlib import pyplot

    name = request.node.name.removeprefix("test_")
    monkeypatch.chdir(tmp_path)
    # Arranging the panels costs as much as drawing them, and nobody looks at these figures.
    monkeypatch.setattr("matplotlib.layout_engine.ConstrainedLayoutEngine.execute", lambda *_: None)

    def main(**small):
        found = runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"](**small)
        printed = capsys.readouterr().out
        assert re.search(r"\d", printed)
        assert not re.search(r"\bnan\b", printed, re.IGNORECASE)
        assert (tmp_path / f"{name}.png").stat().st_size > 5000
        return found

    yield main
    pyplot.close("all")


def z(values, expected=0.0):
    """How many standard errors the mean over the last axis lies above the expected value."""
    values = np.asarray(values, float)
    return (values.mean(axis=-1) - expected) / stats.sem(values, axis=-1)


def share_z(events, chance):
    """The same for the share of independent events that have this chance."""
    return (np.mean(events) - chance) / np.sqrt(chance * (1 - chance) / np.size(events))


def mostly(events):
    """A sign test, for errors whose tails are too heavy for a mean."""
    return share_z(np.asarray(events), 0.5) > 4


def falls(values):
    return np.all(np.diff(values, axis=0) < 0)


def test_no_example_lacks_a_claim():
    tests = ast.parse(Path(__file__).read_text(encoding="utf-8")).body
    claims = {
        test.name.removeprefix("test_")
        for test in tests
        if isinstance(test, ast.FunctionDef)
        and any(isinstance(node, ast.Assert) for node in ast.walk(test))
        and any(ast.unparse(n.func) == "run" for n in ast.walk(test) if isinstance(n, ast.Call))
    }
    assert claims == {path.stem for path in EXAMPLES.glob("*.py")}


def names_used_by(example):
    """The dotted names in an example's code, with aliases such as `theory = br.x` spelt out."""
    tree = ast.parse((EXAMPLES / f"{example}.py").read_text(encoding="utf-8"))
    aliases = {
        ast.unparse(node.targets[0]): ast.unparse(node.value)
        for node in tree.body
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Attribute)
    }
    names = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    parts = [name.partition(".") for name in names]
    return {f"{aliases.get(first, first)}.{rest}" for first, _, rest in parts}


def test_the_theory_page_names_examples_that_use_each_function_of_their_row():
    text = (EXAMPLES.parent / "docs" / "theory.md").read_text(encoding="utf-8")
    rows = [line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")]
    rows = [row for row in rows if row[0] not in ("Topic", "---")]
    assert len(rows) > 25
    for topic, _, functions, example in rows:
        names = re.findall(r"`(.*?)`", functions)
        assert names, topic
        assert all(operator.attrgetter(name)(br) for name in names), topic
        if example != "none":
            assert not {f"br.{name}" for name in names} - names_used_by(example.strip("`")), topic


@pytest.mark.slow
def test_accuracy_against_size(run):
    # The breast cancer data dip by too little for ten repeats to show it, so the digits must.
    digits = run()["digits"]  # by n / d, then penalty, then repeat
    dip = (digits[0.75] + digits[0.9]) / 2  # early, since some pixels are always blank
    slight, large = z(digits[0.5] - dip)
    assert slight > 4
    assert large < 0
    assert z(digits[2.5][0] - dip[0]) > 4


def test_bayesian_regression(run):
    misses = run()
    assert falls([np.mean(miss**2) for miss in misses.values()])
    assert np.all(np.abs(misses[200].mean(axis=0)) < 4 * misses[200].std(axis=0))


@pytest.mark.slow
def test_bound_against_rows(run):
    found = run(sizes=[300, 10_000], repeats=1)
    true = found.pop("a random draw: true error")
    assert all(falls(bounds) for bounds in found.values())
    assert all(np.all(found[name] > true) for name in found if name.startswith("a random draw"))
    assert np.all(found["a random draw: kl, learnt prior"] < found["a random draw: kl"])
    assert found["a random draw: split-kl"][-1] < found["a random draw: kl"][-1]
    assert found["the vote: tandem"][-1] < found["the vote: twice kl"][-1]


def test_bound_breast_cancer(run):
    conjugate, optimised, split = run()
    kl = conjugate["a random draw: kl bound"]
    assert kl == pytest.approx(0.20722, abs=1e-4)
    assert kl < conjugate["a random draw: McAllester's bound"] < conjugate["its mean: VC bound"]
    assert max(split.values()) < optimised["a random draw: kl bound"] < kl / 2


def test_bound_classical(run):
    bounds, shattered = run(replicates=1000)
    for exceeded, looseness in bounds:
        assert exceeded.max() < 0.05 + 4 * np.sqrt(0.05 * 0.95 / 1000)
        assert looseness.max() < 3
    assert shattered == {3: True, 4: False}


def test_bound_evidence(run):
    found = run()
    total, loss, kl = np.transpose(list(found.values()))
    assert_allclose(total, loss + kl, rtol=1e-6)
    assert min(found, key=found.get) == 3
    assert found[3][0] == pytest.approx(30.1619, abs=1e-4)


def test_bound_gibbs_and_bayes(run):
    (gibbs, bayes), (draw, vote) = run(sizes=[5, 50])
    assert np.all(bayes < gibbs)
    assert 1.9 < np.max(vote / draw) <= 2


def test_bound_scikit_learn(run):
    digits, diabetes = run()
    for found in digits.values():
        errors = round(found.test_loss * found.n)
        assert stats.binom.cdf(errors, found.n, found.bound) == pytest.approx(0.025, rel=1e-3)
        assert found.bound < 0.1
    for found in diabetes.values():
        level = found.loss.upper_bound
        hoeffding = level * br.pac_bayes.kl_inverse(found.test_loss / level, np.log(40) / found.n)
        assert found.test_loss < found.bound < hoeffding


def test_bound_training_variance(run):
    # Equal counts give the sampler the same data sets, so that only its own error remains.
    exact, mcmc = run(sizes=[50, 200], sampled=[200], replicates=6, sampled_replicates=6)
    for true, bounds in exact.values():
        assert true < bounds["best prior"]().bound < bounds["model's prior"]().bound
    for prior, bound in exact[200][1].items():
        assert bound().bound < bound(10.0).bound
        # The sampler's error is about 0.1% of the bound.
        assert mcmc[200][1][prior]().bound == pytest.approx(bound().bound, rel=0.01)


@pytest.mark.slow
def test_choosing_the_penalty(run):
    diabetes, cancer = run().values()  # each split's test error, as a share above the cheat's
    for criterion in ("mallows", "loo", "log_evidence"):
        assert min(diabetes[criterion].min(), cancer[criterion].min()) > -1e-9
        assert mostly(diabetes[criterion] < 0.1)
        assert mostly(cancer[criterion] < 0.3)
    assert mostly(cancer["least training error"] > 0.3)


def test_classifier_boundaries(run):
    found = run(n_test=50_000)
    one, two = found["One covariance"], found["Two covariances"]
    assert abs(one["Bayes"][0] - found["exact"]) < 4 * one["Bayes"][1]
    for errors in (one, two):
        assert all(error + 4 * se > errors["Bayes"][0] for error, se in errors.values())
    for line in ("LDA", "logistic"):
        assert two[line][0] - two["QDA"][0] > 4 * (two[line][1] + two["QDA"][1])


def test_compare_posteriors(run):
    exact, mcmc = run(columns=3)
    effective = 400  # far fewer than the sampler gives
    assert np.all(np.abs(mcmc.mean - exact.mean) < 4 * exact.sd / np.sqrt(effective))
    assert_allclose(mcmc.sd, exact.sd, rtol=4 / np.sqrt(2 * effective))


def test_error_bars(run):
    found = run()
    for bars in found.values():
        assert_allclose(bars["Bayesian"], bars["frequentist, averaged over the prior"], rtol=1e-8)
        assert np.all(bars["frequentist, known truth"] <= bars["frequentist, worst truth as large"])
    right, narrow = (bars["frequentist, known truth"] / bars["Bayesian"] for bars in found.values())
    assert right.max() < 2**2 < narrow.max()  # only the narrow prior's band misses by two bars


def test_funnel(run):
    # So short a centred chain may miss the neck or stick in it, so only the neck is checked.
    import pytensor

    with pytensor.config.change_flags(mode="FAST_COMPILE"):
        neck, draws = run(forms=["centred"], sampler="pymc", chains=2, draws=10, tune=10)
    assert neck == pytest.approx(0.061, abs=5e-4)
    assert abs(share_z(draws["exact"].idata["posterior"]["scale"].to_numpy() < 0.3, neck)) < 4


@pytest.mark.slow
def test_gaussian_process_rate(run):
    measured, theory = np.transpose(run())
    # The theory is a limit, and these sizes fall up to 0.1 faster. A standard error is up to 0.02.
    assert np.all((theory - 4 * 0.02 < measured) & (measured < theory + 0.1 + 4 * 0.02))
    assert falls(-measured)


def test_loo_and_evidence(run):
    found = run(draws=100, runs=2, mode="FAST_COMPILE")
    # With so few draws the outlier's k and error vary too much for a claim. The other rows' do not.
    assert np.median(np.abs(found["PSIS error"][1:])) < 0.03
    assert np.median(found["k"][1:]) < 0.7
    assert np.abs(found["SMC error"]).max() < 4 * 0.3  # 100 particles have an sd of 0.23 nats


def test_model_and_estimation_bias(run):
    found = run()
    model, estimation, variance = found.values()
    x = np.linspace(-1, 1, 30)
    assert_allclose(model, np.mean((np.polyval(np.polyfit(x, np.sign(x), 5), x) - np.sign(x)) ** 2))
    assert estimation[0] < 1e-4
    assert variance[0] == pytest.approx(1.5**2 * 6 / 30, rel=0.01)
    assert falls(-estimation)
    assert falls(variance)
    assert np.min(estimation + variance) < 0.8 * variance[0]


def test_polynomial_fits(run):
    found = run()
    over, right, under = found.values()
    assert falls([under["train"], right["train"], over["train"]])
    assert mostly(over["error"] > right["error"])
    assert mostly(under["error"] > right["error"])
    for fit in found.values():
        gaps = fit["coef"] - fit["mean"]
        distances = np.sum(gaps @ np.linalg.inv(fit["cov"]) * gaps, axis=1)
        assert abs(share_z(distances < stats.chi2.ppf(0.95, 2), 0.95)) < 4


def test_predictive_variance(run):
    found = run()
    assert found["best"] == pytest.approx(1 + 1.5**2)
    assert found["variances"][np.argmin(found["risks"])] == pytest.approx(found["best"], rel=0.02)
    assert np.abs(z(found["best for each truth"].T, found["Bayesian"])).max() < 4


def test_prior_sensitivity(run):
    wide, narrow = run().values()
    assert narrow.conflict < 0.001 < 0.05 < wide.conflict
    assert np.abs(narrow.shift).max() > 2 * np.abs(wide.shift).max()


def test_sampler_test_bench(run):
    costs = run(draws=100, only=["NUTS"])
    assert min(costs.values()) > 0  # each is a KL divergence from the exact predictive
    # Relative to the risk it is near a chi-square over the effective draws, of which 100 are sure.
    assert costs["NUTS"] < 4**2 / 100


@pytest.mark.slow
def test_singularity(run):
    variances, exact = run(d=20)
    slight, large = ({n: np.median(v) for n, v in variances[p].items()} for p in (1e-6, 1.0))
    assert max(slight, key=slight.get) == 20
    assert slight[20] > 10 * max(large.values())
    assert all(abs(z(variances[1e-6][n], exact[n])) < 4 for n in (8, 40))


@pytest.mark.slow
def test_study_bias_variance(run):
    for name, study in run(replicates=60, steps=2).items():
        for metric, sign in (("squared_bias", -1), ("variance", 1)):
            ends = study.sel(metric=metric).isel(learner=[0, -1])
            assert sign * np.diff(ends["mean"]).item() > 4 * np.hypot(*ends["se"].to_numpy()), name


@pytest.mark.slow
def test_study_coefficient_scatter(run):
    l2, l1 = (coef[:, 1] for coef in run(replicates=60).values())
    assert stats.shapiro(l2).pvalue > 1e-4
    assert z(l1 == 0) > 4


def test_study_coverage(run):
    study = run(replicates=60)
    right = study.sel(learner="1")
    assert np.all(np.abs(right["mean"] - 0.9) < 4 * right["se"])
    narrow = study["per_replicate"].sel(learner="0.1", metric="coverage")
    assert z(narrow.sel(n=5), 0.9) < -4
    assert z(narrow.sel(n=200) - narrow.sel(n=5)) > 4


def test_study_mcmc_risk(run):
    found = run(replicates=2, sampled=[1.0])
    assert found["sd"][np.argmin(found["Bayes risk"])] == pytest.approx(1)
    # Two replicates give no standard error. One replicate has an sd of about 0.003 nats.
    assert np.abs(found["NUTS - exact"]).max() < 4 * 0.003


def test_study_overfitting(run):
    found = run(replicates=400)
    limits = {"gibbs_test": 4, "bayes_test": 2, "gibbs_train": 0, "bayes_train": -2}
    assert all(abs(z(found[metric], limit)) < 4 for metric, limit in limits.items())
    assert z(found["bayes_train"]) < -4 < 4 < z(found["bayes_test"])


@pytest.mark.slow
def test_study_prior_map(run):
    linear, logistic = (
        study["per_replicate"].squeeze().transpose("truth", "learner", "replicate").to_numpy()
        for study in run(steps=5, replicates=40)
    )
    assert linear.mean(axis=-1).argmin(axis=1).tolist() == [0, 1, 2, 3, 4]
    assert z(linear[2, 0] - linear[2, 4]) > 4  # too narrow costs more than too wide
    assert z(logistic[2, 0] - logistic[2, 2]) > 4
    assert z(logistic[0, 4] - logistic[0, 0]) > 4


def test_study_prior_scale(run):
    ratios, found = run(replicates=20)
    for risks in found.values():
        assert ratios[risks["Bayes"].argmin()] == pytest.approx(1)
        assert risks["Bayes"].min() < risks["plug-in"].min()
        mean, se = risks["empirical Bayes"]
        assert risks["Bayes"].min() - 4 * se < mean < risks["Bayes"].max()


def test_study_real_data(run):
    errors = run(replicates=40)["per_replicate"].squeeze()
    worth = errors.sel(learner="least squares") - errors.sel(learner="prior sd 15")
    assert mostly(worth.sel(n=20) > 0)
    assert mostly(worth.sel(n=20) > abs(worth.sel(n=320)))


def test_study_sparse_truth(run):
    # The sampled model can only be run at this size. The claim is checked on the exact learners.
    nuts = {"sampler": "pymc", "chains": 2, "draws": 10, "tune": 10, "target_accept": 0.6}
    run(replicates=2, models=["hierarchical"], mode="FAST_COMPILE", **nuts)
    risks = run(models=[])["per_replicate"].sel(metric="kl_divergence").squeeze()
    assert z(risks.sel(learner="best Gaussian") - risks.sel(learner="exact sparse")) > 4


@pytest.mark.filterwarnings("ignore:.*(diverged|did not mix|flagged|edge of)")
def test_study_group_scale(run):
    excess = run(scales=(0.1, 1.5), replicates=6)["per_replicate"].squeeze().to_numpy()
    assert_allclose(excess[[0, 1], [0, 1]], 0, atol=1e-12)
    assert z(np.r_[excess[1, 0], excess[0, 1]]) > 2


def test_bound_network(run):
    [found] = run(sizes=[500], chains=2, draws=100).itertuples(index=False)
    constant, bound, gibbs, _ = found
    assert gibbs < bound < constant


def test_exact_multilevel(run):
    laplace = run(names=["Laplace"]).loc["Laplace"]
    assert laplace["mean_error"] > 1
    assert laplace["kl"] > 1


def test_study_tempering(run):
    errors = run(replicates=20, sizes=[50, 100])["per_replicate"].sel(n=100).squeeze()
    for repair in ("tempering 1/32", "SafeBayes"):
        assert z(errors.sel(learner="Bayes") - errors.sel(learner=repair)) > 4


def test_training_and_test_error(run):
    for found in run(replicates=200).values():
        train, test = found["train"], found["test"]
        assert falls(train.mean(axis=1))
        assert np.all(z(test[[0, -1]] - test[4]) > 4)  # 2 and 16 coefficients against 6
        assert abs(z(train[-1], 0.5**2 * (1 - 16 / 25))) < 4  # the fit absorbs p / n of the noise
        assert_allclose(test.mean(axis=1), 0.5**2 + found["bias"] + found["variance"])


@pytest.mark.slow
def test_the_notebook_shows_every_result_as_a_page_or_a_figure(tmp_path):
    # In a process of its own, since the kernel's sockets and event loop outlive a test.
    command = [
        "-m",
        "jupyter",
        "execute",
        "--output",
        tmp_path / "run",
        EXAMPLES / "tutorial.ipynb",
    ]
    environment = {key: value for key, value in os.environ.items() if key != "MPLBACKEND"}
    subprocess.run([sys.executable, *command], check=True, env=environment)
    cells = json.loads((tmp_path / "run.ipynb").read_text(encoding="utf-8"))["cells"]
    shown = [output for cell in cells for output in cell.get("outputs", [])]
    assert len(shown) == 8
    assert all({"text/html", "image/png"} & set(output.get("data", ())) for output in shown)
