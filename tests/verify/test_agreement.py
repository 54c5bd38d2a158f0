"""What the joint test catches, and how often it cries wolf."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import signal, stats

import bayesridge as br

KNOWN, UNKNOWN = br.KnownNoiseModel(br.Prior(), 1.0), br.UnknownNoiseModel(1.0, 2.0, 1.0)


def data(d, n=40):
    rng = np.random.default_rng(1)
    X = rng.normal(size=(n, d)) + rng.normal(size=(n, 1))
    return X, X @ rng.normal(size=d) + rng.normal(size=n)


def judge(exact, draws, coef):
    return br.agreement(br.from_draws(coef, noise_sd=draws.noise_sd), exact)


@pytest.fixture(params=[(KNOWN, 4), (UNKNOWN, 4), (KNOWN, 25), (UNKNOWN, 45)], ids=str)
def exact(request):
    model, d = request.param
    return model.fit(*data(d))


@pytest.fixture
def draws(exact, rng):
    return exact.to_draws(rng=rng)


def test_right_draws_agree(exact, draws):
    assert br.agreement(draws, exact, level=0.001).verdict == "agree"


@pytest.mark.parametrize("factor", [0.9, 1.1])
def test_a_wrong_spread(exact, draws, factor):
    result = judge(exact, draws, exact.mean + factor * (draws.coef - exact.mean))
    assert (result.verdict, result.worst) == ("disagree", "the overall spread")
    assert np.sign(result.worst_score) == np.sign(factor - 1)


def test_lost_correlations_which_diagnose_passes(exact, draws, rng):
    shuffled = rng.permuted(draws.coef, axis=1)
    assert br.diagnose(br.from_draws(shuffled)).ok
    assert judge(exact, draws, shuffled).verdict == "disagree"


def test_a_shifted_mean_and_its_direction(exact, draws):
    step = np.linalg.cholesky(exact.cov)[:, 2]
    result = judge(exact, draws, draws.coef + 0.15 * step)
    assert (result.verdict, result.worst) == ("disagree", "the mean of x2")
    # A shift is seen best, in sds, along the precision times that shift.
    best = np.linalg.solve(exact.cov, step)
    assert result.worst_direction == pytest.approx(best / np.linalg.norm(best), abs=1e-9)


def test_a_wrong_prior(exact, rng):
    change = {"prior": br.Prior(sd=0.7)} if exact.model == KNOWN else {"penalty": 2.0}
    wrong = replace(exact.model, **change).fit(*data(len(exact.mean)))
    assert br.agreement(wrong.to_draws(rng=rng), exact).verdict == "disagree"


def test_a_stuck_chain_or_a_short_run_is_inconclusive(exact, draws, rng):
    stuck = draws.coef.copy()
    stuck[0] = stuck[0, 0]
    assert judge(exact, draws, stuck).verdict == "inconclusive"
    for length in (1, 50):
        assert br.agreement(exact.to_draws(length, rng=rng), exact).verdict == "inconclusive"


def test_draws_frozen_at_the_mean_do_not_agree():
    exact = KNOWN.fit(*data(2))
    frozen = br.from_draws(np.broadcast_to(exact.mean, (4, 1000, 2)))
    assert br.agreement(frozen, exact).verdict == "inconclusive"


@pytest.mark.parametrize(("d", "pair"), [(4, (0, 3)), (25, (7, 8))])
def test_one_correlation_with_every_whitened_spread_right(d, pair, rng):
    exact, z, (i, j) = KNOWN.fit(*data(d)), rng.normal(size=(4, 1000, d)), pair
    z[..., j] = 0.2 * z[..., i] + np.sqrt(0.96) * z[..., j]
    result = br.agreement(br.from_draws(exact.mean + z @ np.linalg.cholesky(exact.cov).T), exact)
    assert (result.verdict, result.worst) == ("disagree", f"the correlation of x{i} and x{j}")


def test_a_wrong_noise_law(rng):
    """One degree of freedom too many, as from a forgotten Jacobian. Given the noise, w is right."""
    exact, wrong = (replace(UNKNOWN, noise_shape=shape).fit(*data(3, 20)) for shape in (2.0, 2.5))
    result = br.agreement(wrong.to_draws(rng=rng), exact)
    assert (result.verdict, result.worst) == ("disagree", "the mean of noise_sd")
    assert result.worst_score < 0


def test_noise_that_is_not_paired_with_its_coefficients(rng):
    exact = UNKNOWN.fit(*data(3, 6))
    draws = exact.to_draws(rng=rng)
    assert judge(exact, draws, draws.coef[::-1]).verdict == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize("correlation", [0.0, 0.6, -0.6])
def test_false_alarms_on_right_chains(correlation, rng):
    """Negative correlation, as NUTS has, gives means and squares very different sample sizes."""
    exact, runs, level = KNOWN.fit(*data(2)), 150, 0.2
    white = rng.normal(size=(runs, 4, 630, 2)) * np.sqrt(1 - correlation**2)
    z = signal.lfilter([1], [1, -correlation], white, axis=2)[:, :, 30:]
    chains = exact.mean + z @ np.linalg.cholesky(exact.cov).T
    verdicts = [br.agreement(br.from_draws(coef), exact, level=level).verdict for coef in chains]
    # Bonferroni over dependent statistics is conservative, by less than half.
    fewest, most = stats.binom.ppf([0.001, 0.999], runs, [level / 2, level])
    assert fewest <= verdicts.count("disagree") <= most


@pytest.mark.slow
def test_the_detectable_shift_is_caught_four_times_in_five(rng):
    exact, runs = KNOWN.fit(*data(1)), 150
    shift = br.agreement(exact.to_draws(rng=rng), exact).detectable_shift * exact.sd
    shifted = (br.from_draws(exact.to_draws(rng=rng).coef + shift) for _ in range(runs))
    caught = sum(br.agreement(draws, exact).verdict == "disagree" for draws in shifted)
    assert abs(caught / runs - 0.8) < 4 * np.sqrt(0.8 * 0.2 / runs)


def test_bad_arguments_are_refused(rng):
    X, y = data(2)
    exact = KNOWN.fit(pd.DataFrame(X, columns=["a", "b"]), y)
    draws = exact.to_draws(10, rng=rng)
    for message, first, second in [
        ("made of draws", exact, draws),
        ("must be an exact posterior", draws, br.Ridge(1.0).fit(X, y)),
        ("one data set", draws, KNOWN.fit(X, [y, y])),
        ("same columns", draws, KNOWN.fit(*data(3))),
        ("same names", br.from_draws(draws.coef, names=["b", "c"]), exact),
        ("no draws of it", draws, UNKNOWN.fit(X, y)),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.agreement(first, second)
    with pytest.raises(br.InputError, match="level"):
        br.agreement(draws, exact, level=5)


def test_the_p_value_is_two_sided_and_pays_for_every_series(rng):
    exact = br.KnownNoiseModel(br.Prior(), 1.0).fit([[1], [2]], [1, 3])
    z = stats.zscore(rng.normal(size=(4, 1000, 1)), axis=None) + 0.05
    result = br.agreement(br.from_draws(exact.mean + exact.sd * z), exact)
    assert result.worst == "the mean of x0"
    # The means get half of the level, and an ESS is known to a fifth as many degrees of freedom.
    ess = (result.worst_score / 0.05) ** 2
    assert result.p_value == pytest.approx(2 * stats.f(1, ess / 5).sf(result.worst_score**2))


def from_white(exact, z):
    return br.from_draws(exact.mean + z @ np.linalg.cholesky(exact.cov).T)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, size: 0.9 * rng.choice([-1, 1], size) + rng.normal(0, 0.19**0.5, size),
        lambda rng, size: rng.exponential(size=size) - 1,
        lambda rng, size: rng.uniform(-(3**0.5), 3**0.5, size),
        lambda rng, size: rng.standard_t(5, size) * 0.6**0.5,
    ],
    ids=["bimodal", "exponential", "uniform", "student"],
)
def test_a_wrong_shape_with_the_right_moments(draw, rng):
    exact = KNOWN.fit(*data(3))
    result = br.agreement(from_white(exact, draw(rng, (4, 1000, 3))), exact)
    assert result.verdict == "disagree"
    assert result.worst.startswith("the shape of")


def test_one_distant_pair_among_fifty_coefficients(rng):
    exact, z = KNOWN.fit(np.eye(50), np.ones(50)), rng.normal(size=(4, 1000, 50))
    z[..., 5] = 0.5 * z[..., 0] + 0.75**0.5 * z[..., 5]
    result = br.agreement(from_white(exact, z), exact)
    assert (result.verdict, result.worst) == ("disagree", "the correlation of x0 and x5")


@pytest.mark.parametrize("shift", [0.5, -2.0])
def test_a_shift_is_named_with_its_size_and_sign(exact, draws, shift):
    coef = draws.coef.copy()
    coef[..., 1] += shift * exact.sd[1]
    result = judge(exact, draws, coef)
    assert (result.verdict, result.worst) == ("disagree", "the mean of x1")
    size, sign = re.search(r"it is (\S+) posterior sd too (\w+)", result.message).groups()
    assert float(size) * {"high": 1, "low": -1}[sign] == pytest.approx(shift, abs=4 / 4000**0.5)
    assert np.sign(result.worst_score) == np.sign(shift)


def test_a_fault_in_a_thin_direction_is_named_given_the_others(rng):
    X = rng.normal(size=(400, 1)) + 1e-3 * rng.normal(size=(400, 2))
    exact = br.KnownNoiseModel(br.Prior(100.0), 1.0).fit(X, X[:, 0])
    draws = from_white(exact, rng.normal(size=(4, 1000, 2)) + np.array([0, 0.5]))
    assert br.agreement(draws, exact).worst == "the mean of x1 given those before it"


def slow(rng, shape, correlation=0.8):
    white = rng.normal(size=shape)
    white[:, 1:] *= np.sqrt(1 - correlation**2)
    return signal.lfilter([1], [1, -correlation], white, axis=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.normal(size=(1000, 4, 2)),
        lambda rng: slow(rng, (500, 8, 2)),
        lambda rng: slow(rng, (16, 1000, 2)).swapaxes(0, 1),
        lambda rng: rng.normal(size=(1000, 2))[rng.integers(1000, size=(4, 1000))],
        lambda rng: slow(rng, (1, 2000, 2), 0.5).repeat(4, axis=0),
    ],
    ids=["swapped", "short chains", "slow and swapped", "resampled", "one seed"],
)
def test_right_draws_in_an_unexpected_layout_raise_no_more_alarms(draw, rng):
    exact, runs, level = KNOWN.fit(*data(2)), 60, 0.1
    found = [br.agreement(from_white(exact, draw(rng)), exact, level=level) for _ in range(runs)]
    verdicts = [result.verdict for result in found]
    assert verdicts.count("disagree") <= stats.binom.ppf(0.999, runs, level)
    assert verdicts.count("agree") > runs / 2
    assert max(result.least_ess for result in found) <= 4000
    assert br.agreement(from_white(exact, draw(rng) + 0.5), exact).verdict == "disagree"


def test_an_inconclusive_verdict_names_repeats_and_swapped_axes(rng):
    exact = KNOWN.fit(*data(2))
    repeated = rng.normal(size=(30, 2))[rng.integers(30, size=(4, 1000))]
    assert "Only 30 of the 4000" in br.agreement(from_white(exact, repeated), exact).message
    swapped = from_white(exact, slow(rng, (4, 300, 2), 0.95).swapaxes(0, 1))
    for result in (br.agreement(swapped, exact), br.diagnose(swapped)):
        assert "(draw, chain)" in result.message


def test_a_noise_sd_that_is_not_the_models(rng):
    exact = br.KnownNoiseModel(br.Prior(), 5.0).fit(*data(2))
    coef = exact.to_draws(rng=rng).coef
    for wrong in (25.0, rng.uniform(4, 6, (4, 1000))):
        result = br.agreement(br.from_draws(coef, noise_sd=wrong), exact)
        assert (result.verdict, result.worst) == ("disagree", "the noise sd")
    assert br.agreement(br.from_draws(coef, noise_sd=5.001), exact, level=0.001)


def test_draws_that_lie_far_away_disagree_however_few(exact, draws):
    step = 50 * exact.sd[2] * np.eye(len(exact.sd))[2]
    stuck = draws.coef.copy()
    stuck[1] = stuck[1, 0] + step
    few = exact.to_draws(50, chains=1, rng=0)
    for result in (judge(exact, draws, stuck), judge(exact, few, few.coef + step)):
        assert (result.verdict, result.worst) == ("disagree", "the mean of x2")


def test_only_agreement_and_health_are_true(rng):
    exact = KNOWN.fit(*data(2))
    right, short = exact.to_draws(rng=rng), exact.to_draws(30, rng=rng)
    found = [right, short, br.from_draws(right.coef + exact.sd)]
    assert [bool(br.agreement(draws, exact, level=0.001)) for draws in found] == [
        True,
        False,
        False,
    ]
    assert [bool(br.diagnose(draws)) for draws in found] == [True, False, True]


def test_an_empty_tail_in_every_one_of_many_coefficients(rng):
    exact = KNOWN.fit(*data(12))
    result = br.agreement(from_white(exact, rng.exponential(size=(4, 1000, 12)) - 1), exact)
    assert (result.verdict, result.worst[:9]) == ("disagree", "the shape")


def test_a_shift_spread_thinly_over_many_coefficients(rng):
    exact = KNOWN.fit(np.eye(50), np.ones(50))
    result = br.agreement(from_white(exact, rng.normal(0.025, 1, (4, 1000, 50))), exact)
    assert (result.verdict, result.worst) == ("disagree", "the overall mean")


@pytest.mark.parametrize(("wider", "noisier"), [(1.0, 1.5), (1.5, 1.5), (1.5, 1.0)])
def test_with_unknown_noise_the_table_and_the_words_are_about_the_plain_quantities(wider, noisier):
    exact = UNKNOWN.fit(*data(2, n=12))
    right = exact.to_draws(rng=0)
    coef, noise_sd = exact.mean + wider * (right.coef - exact.mean), noisier * right.noise_sd
    found = br.agreement(br.from_draws(coef, noise_sd=noise_sd), exact)
    variance = stats.invgamma(exact.noise_shape, scale=exact.noise_scale)
    mean = variance.expect(np.sqrt)
    sds = np.r_[exact.sd, (variance.mean() - mean**2) ** 0.5]
    values = np.dstack([coef, noise_sd]).reshape(-1, 3)
    errors = (values.mean(axis=0) - np.r_[exact.mean, mean]) / sds
    sizes = found.table[["mean_error", "sd_ratio"]]
    np.testing.assert_allclose(sizes, np.c_[errors, values.std(axis=0) / sds], rtol=1e-6)
    assert ("noise_sd" in found.worst) == (noisier > 1)
    gap = found._gaps["x0"]
    cuts = stats.t.ppf(gap[0], exact.dof, exact.mean[0], exact.scale[0])
    np.testing.assert_allclose(gap[1], (values[:, :1] <= cuts).mean(axis=0) - gap[0], atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("dof", [1, 3, 10])
def test_heavy_tails_neither_hide_a_spread_nor_fake_one(dof):
    exact = br.UnknownNoiseModel(0.0).fit(*data(2, n=2 + dof))
    right = exact.to_draws(10_000, rng=0)
    assert br.agreement(right, exact, tolerance=0.05).verdict == "agree"
    wide = judge(exact, right, exact.mean + [1, 1.5] * (right.coef - exact.mean))
    # The widest case is a Cauchy's interquartile range, whose relative error is pi / 2 sqrt(n).
    error = np.pi / 2 / right.noise_sd.size**0.5
    np.testing.assert_allclose(wide.table["sd_ratio"][:2], [1, 1.5], rtol=4 * error)
    assert f"its sd is {wide.table['sd_ratio']['x1']:.3g} times" in wide.message
