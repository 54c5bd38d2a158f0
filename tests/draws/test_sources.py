"""Draws as Bambi, emcee, NumPyro and CmdStan hand them over, as tables, and with weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

import bayesridge as br
from bayesridge._base.netcdf import load_tree

OUTPUTS = Path(__file__).with_name("outputs")
ROWS = pd.read_csv(OUTPUTS / "rows.csv")
X, Y = ROWS[["a", "b"]], ROWS["y"]
ONES = X.assign(Intercept=1.0)[["Intercept", "a", "b"]]
EXACT = br.KnownNoiseModel(br.Prior(1.0), 0.5).fit(ONES, Y)


def assert_predicts_like_the_exact_posterior(draws, inputs):
    right = EXACT.predict(ONES)
    error = np.sqrt(right.score_variance / br.diagnose(draws).ess_bulk.min())
    assert np.abs((draws.predict(inputs).mean - right.mean) / error).max() < 4


def test_bambi_has_a_variable_for_each_coefficient():
    trace = load_tree(OUTPUTS / "bambi.nc")
    draws = br.from_draws(trace, coef=["b", "a"], intercept="Intercept", names=["a", "b"])
    assert_predicts_like_the_exact_posterior(draws, X)
    assert br.agreement(br.from_draws(trace, coef=["b", "a", "Intercept"]), EXACT)


def test_emcee_puts_its_walkers_second():
    chain = np.load(OUTPUTS / "emcee.npy")
    each = dict(zip(ONES, chain.T, strict=True))
    for draws in (br.from_draws(chain.swapaxes(0, 1)), br.from_draws(each, coef=list(ONES))):
        assert_predicts_like_the_exact_posterior(draws, ONES)
    assert br.agreement(chain.swapaxes(0, 1), EXACT.model.target(ONES, Y))


def test_numpyro_gives_a_dict_with_or_without_chains():
    grouped = dict(np.load(OUTPUTS / "numpyro.npz"))
    pooled = {name: np.concatenate(values) for name, values in grouped.items()}
    for samples in (grouped, pooled):
        assert_predicts_like_the_exact_posterior(br.from_draws(samples, intercept="intercept"), X)
    with pytest.warns(br.BayesRidgeWarning, match="group_by_chain"):
        assert br.from_draws({"w": pooled["w"]}).coef.shape == (1, 800, 2)


def test_a_table_is_put_in_order_by_its_chain_and_draw(rng):
    coef = rng.normal(size=(2, 50, 12))
    index = pd.MultiIndex.from_product([range(2), range(50)], names=["chain", "draw"])
    table = pd.DataFrame(coef.reshape(-1, 12), index, [f"w[{j + 1}]" for j in range(12)])
    shuffled = table.sample(frac=1, random_state=0).sort_index(axis=1)
    for given in (shuffled, shuffled.reset_index()):
        assert_allclose(br.from_draws(given).coef, coef)
    with pytest.raises(br.InputError, match="Cut them"):
        br.from_draws(table[1:])


def test_importance_weights_count_in_moments_scores_verdicts_and_files(rng, tmp_path):
    proposal = stats.multivariate_normal(EXACT.mean + EXACT.sd / 2, 2.25 * EXACT.cov)
    w = proposal.rvs(8000, rng)
    logs = stats.multivariate_normal(EXACT.mean, EXACT.cov).logpdf(w) - proposal.logpdf(w)
    draws = br.from_draws(w, noise_sd=0.5, log_weights=logs + 1000)
    assert_allclose(draws.mean, np.average(w, 0, np.exp(logs)))
    found = br.gibbs_error(draws, ONES, Y)
    assert abs(found.value - br.gibbs_error(EXACT, ONES, Y).value) < 4 * found.se
    assert br.agreement(draws, EXACT)
    assert br.agreement(br.from_draws(w[None]), EXACT).verdict == "disagree"
    assert br.diagnose(draws).pareto_k < 0.5
    br.save(draws, tmp_path / "weighted.nc")
    assert_allclose(br.load(tmp_path / "weighted.nc").mean, draws.mean)
    with pytest.warns(br.BayesRidgeWarning, match="Pareto k"):
        br.from_draws(w, log_weights=np.log(rng.pareto(0.8, 8000)))


@pytest.fixture
def files(reference):
    return sorted((reference / "cmdstan").glob("logistic_output_*.csv"))


@pytest.mark.slow
def test_cmdstans_files_give_the_posterior_of_their_model(files):
    draws = br.from_draws(files, coef="beta")
    assert draws.coef.shape == (4, 100, 2)
    # These means were found on a fine grid.
    assert np.all(np.abs(draws.mean - [1.33481, -0.52161]) < 4 * br.diagnose(draws).mcse)
    rows = pd.read_csv(files[0].with_name("logistic.csv"))
    design, y = np.c_[np.ones(len(rows)), rows["x"]], rows["y"].to_numpy()

    def target(y):
        return br.Target(
            lambda b: (
                stats.bernoulli.logpmf(y, expit(design @ b)).sum() - np.log(6.25 + b**2).sum()
            ),
            lambda b: (y - expit(design @ b)) @ design - 2 * b / (6.25 + b**2),
        )

    assert br.agreement(draws.coef, target(y)).verdict != "disagree"
    assert br.agreement(draws.coef, target(1 - y)).verdict == "disagree"


def test_a_cmdstan_file_that_is_cut_short_or_named_twice_is_refused(files, tmp_path):
    (tmp_path / "cut.csv").write_bytes(files[0].read_bytes()[:9000])
    for paths, words in (([tmp_path / "cut.csv"], "cut short"), (files[:1] * 2, "twice")):
        with pytest.raises(br.InputError, match=words):
            br.from_draws(paths, coef="beta")


def test_the_command_line_reads_cmdstans_files(files, cli):
    named = [word for path in files for word in ("--draws", path)]
    table = files[0].with_name("logistic.csv")
    printed = cli("compare", table, "--target=y", *named, "--coef-variable=beta", "--json").stdout
    means = [own["mean"] for own in json.loads(printed)["methods"]["mcmc"]["coef"].values()]
    rows = pd.concat(pd.read_csv(path, comment="#") for path in files)
    assert_allclose(means, rows[["beta.1", "beta.2"]].mean())
