import numpy as np
import pytest
import xarray as xr
from scipy import signal

import bayesridge as br

SAMPLED = ("chain", "draw")


@pytest.fixture
def coef(rng):
    return rng.normal(size=(4, 1000, 2))


@pytest.mark.parametrize("unit", [1e-20, 1.0])
def test_ess_and_mcse_of_an_autoregression(unit, rng):
    """Lag-one correlation 1/2 leaves a third of the draws. The 20 series give the error."""
    coef = signal.lfilter([np.sqrt(0.75)], [1, -0.5], rng.normal(size=(4, 3000, 20)), axis=1)
    diagnosis = br.diagnose(br.from_draws(unit * coef))
    for found, expected in [(diagnosis.ess_bulk, 4000), (diagnosis.mcse / unit, 4000**-0.5)]:
        assert abs(found.mean() - expected) < 4 * found.std(ddof=1) / np.sqrt(20)
    assert diagnosis.ok
    assert diagnosis.divergences is None
    assert "healthy" in diagnosis.message


def test_a_stray_chain_is_named(coef):
    coef[0, :, 1] += 1
    diagnosis = br.diagnose(br.from_draws(coef, names=["age", "dose"]))
    assert not diagnosis.ok
    assert "disagree about dose" in diagnosis.message


def test_the_noise_must_mix_too(coef, rng):
    sd = rng.uniform(1, 2, (4, 20)).repeat(50, axis=1)
    assert "draws of noise_sd are worth only" in repr(br.diagnose(br.from_draws(coef, noise_sd=sd)))


def test_one_chain_is_judged_by_its_halves(coef):
    chain = coef.reshape(1, -1, 2)
    assert br.diagnose(br.from_draws(chain)).ok
    assert br.diagnose(br.from_draws(chain + np.linspace(0, 2, 4000)[:, None])).rhat.min() > 1.05


def test_frozen_and_tiny_chains_are_not_healthy(coef):
    for values in (coef[:, :3], coef[:1, :1], coef * [1, 0] + 0.1):
        diagnosis = br.diagnose(br.from_draws(values))
        assert not diagnosis.ok
        assert "too short to judge, or never move" in diagnosis.message


def test_divergences_are_counted(coef):
    groups = {
        "posterior": xr.Dataset({"w": ((*SAMPLED, "coef"), coef)}),
        "sample_stats": xr.Dataset({"diverging": (SAMPLED, np.eye(4, 1000, dtype=bool))}),
    }
    diagnosis = br.diagnose(br.from_draws(xr.DataTree.from_dict(groups)))
    assert not diagnosis.ok
    assert "4 transitions diverged" in diagnosis.message


def test_other_variables_are_checked_except_for_their_constants(coef):
    other = np.stack([np.ones((4, 1000)), coef[..., 0]], axis=-1)
    data = xr.Dataset({"w": ((*SAMPLED, "coef"), coef), "corr": ((*SAMPLED, "entry"), other)})
    assert br.diagnose(br.from_draws(data)).ok
    data["corr"][0, :, 1] += 1
    assert "disagree about corr[1]" in br.diagnose(br.from_draws(data)).message


def test_replicates_are_judged_apart(rng):
    exact = br.UnknownNoiseModel(1.0).fit(rng.normal(size=(20, 2)), rng.normal(size=(3, 20)))
    draws = exact.to_draws(rng=rng)
    draws.coef[1, 0] += 1
    diagnosis = br.diagnose(draws)
    assert diagnosis.ok.tolist() == [True, False, True]
    assert "2 of 3" in diagnosis.message
    with pytest.raises(br.InputError, match="made of draws"):
        br.diagnose(exact)


def test_a_trace_of_any_model_is_diagnosed_without_its_constants(coef):
    trace = {"rate": coef[..., 0], "one": np.ones((4, 1000)), "apart": coef[..., 1:]}
    assert br.diagnose(trace).names == ("rate", "apart[0]")
    assert br.diagnose(trace).ok
    assert not br.diagnose(trace | {"apart": coef[..., 1] + np.arange(4)[:, None]}).ok
    assert "never move: one." in br.diagnose(trace).message
    assert not br.diagnose({"one": trace["one"]}).ok
    assert not br.diagnose({"w": coef * [1, 0]}).ok
    idata = br.from_draws(coef).idata
    idata["sample_stats"] = xr.Dataset({"diverging": (SAMPLED, coef[..., 0] > 3)})
    assert br.diagnose(idata).divergences == (coef[..., 0] > 3).sum() > 0


def test_a_chain_that_moves_once_is_worth_two_draws():
    coef = np.zeros((4, 1000, 1))
    coef[0, 0] = 1.0
    for draws in (br.from_draws(coef), {"w": coef}):
        assert br.diagnose(draws).ess_bulk <= 2
        assert not br.diagnose(draws).ok


def test_the_divergences_of_several_steps_are_counted(coef):
    flags = np.zeros((4, 1000, 2), bool)
    flags[:, ::10, 0] = flags[:, ::20, 1] = True
    trace = {
        "posterior": xr.Dataset({"v": (SAMPLED, coef[..., 0])}),
        "sample_stats": xr.Dataset({"diverging": ((*SAMPLED, "step"), flags)}),
    }
    found = br.diagnose(trace)
    assert (found.ok, found.divergences) == (False, 400)


def test_a_generated_quantity_with_a_nan_is_left_out_by_name(coef, rng, tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(4)]
    for path, (a, b) in zip(paths, coef.mT, strict=True):
        total = np.where(np.arange(1000) == 7, np.nan, a + b)
        rows = np.c_[-np.ones(1000), np.zeros(1000), a, b, total]
        header = "# method = sample\n#   num_samples = 1000\n#   thin = 1\n"
        header += "lp__,divergent__,beta.1,beta.2,total"
        np.savetxt(path, rows, "%.6g", ",", header=header, footer="# Elapsed Time: 1", comments="")
    results = [
        br.diagnose(br.from_draws(paths, coef="beta")),
        br.diagnose({"beta": coef, "total": np.where(coef[..., 0] > 3, np.inf, 0.0)}),
        br.agreement(paths[:2], paths[2:]),
    ]
    for found in results:
        assert found, found
        assert "Left out, since some draws are not finite: total." in found.message
