"""How often each bound lies below the true error, over repeated data sets from known truths.

True errors come from closed forms or quadrature. The exit status is 1 if a bound fails more often
than delta, by over three standard errors.

    python benchmarks/certificate_failures.py --runs 2000
"""

import argparse
import re
import sys
import warnings

import numpy as np
import pandas as pd
from harness import heading, row
from scipy import special, stats

import bayesridge as br
from bayesridge.inference.backend import import_pymc

DELTA, ZERO_ONE = 0.05, br.losses.ZeroOne()
# Equally likely values of a standard normal input, for the true errors.
GRID = stats.norm.ppf((np.arange(400) + 0.5) / 400)


def clipped(mean, variance, level):
    """Return E min(r^2, level) for r ~ N(mean, variance), from noncentral chi-squares."""
    cut, shift = level / variance, mean**2 / variance + 1e-12
    inside = stats.ncx2.cdf(cut, 3, shift) + shift * stats.ncx2.cdf(cut, 5, shift)
    return variance * inside + level * stats.ncx2.sf(cut, 1, shift)


def betting_on_coins(rng):
    return br.pac_bayes.betting_bound(1.0 * (rng.random(200) < 0.3)), 0.3


def betting_on_rare_losses(rng):
    return br.pac_bayes.betting_bound(rng.beta(0.05, 2, 200)), 0.05 / 2.05


def betting_on_sorted_rows(rng):
    y, loss = np.sort(rng.exponential(size=300)), br.losses.ClippedSquared(9.0)
    X = rng.normal(size=(300, 1))
    found = br.certify_held_out(lambda X: 0 * X, X, y, loss=loss)
    return found.bound, 2 - 8 * np.exp(-3)


def table_sorted_by_its_target(rng):
    x = rng.normal(size=240)
    table = pd.DataFrame({"x": x, "y": x + rng.normal(size=240)}).sort_values("y")
    found = br.certify_table(table, "y", rng=rng)
    (level, slope), certificate = found.predictor.mean, found.certificate
    return certificate.bound, clipped(level, 1 + (slope - 1) ** 2, certificate.loss.bound)


def three_classes_sorted(rng):
    means, labels = np.array([-1.5, 0, 1.5]), np.sort(rng.integers(3, size=300))
    table = pd.DataFrame({"x": means[labels] + rng.normal(size=300), "y": labels})
    found = br.certify_table(table, "y", rng=rng, task="classes")
    guesses = [found.predictor.classify((mean + GRID)[:, None]) for mean in means]
    return found.certificate.bound, np.mean(np.array(guesses) != np.arange(3)[:, None])


def grouped_losses(rng):
    # A group's rows err together, and the large groups err least.
    bad = rng.random(100) < 0.3
    sizes = np.where(bad, rng.integers(1, 4, 100), rng.integers(1, 40, 100))
    groups = np.repeat(np.arange(100), sizes)
    y = 1 * (rng.random(len(groups)) < np.where(bad, 0.95, 0.05)[groups])
    X = np.zeros((len(y), 1), int)
    found = br.certify_held_out(lambda X: 0 * X, X, y, loss=ZERO_ONE, groups=groups)
    return found.bound, 0.3 * 0.95 + 0.7 * 0.05


def table_of_patients(rng):
    ids = np.repeat(np.arange(90), rng.integers(1, 12, 90))
    x, own = rng.normal(size=len(ids)), rng.normal(size=90)[ids]
    table = pd.DataFrame({"patient_id": ids, "x": x, "y": x + own})
    found = br.certify_table(table, "y")
    (level, slope), certificate = found.predictor.mean, found.certificate
    return certificate.bound, clipped(level, 1 + (slope - 1) ** 2, certificate.loss.bound)


def tandem_at_the_edge(rng):
    # On a tenth of the rows the posterior is split almost evenly, and the vote is just wrong.
    hard = rng.random(5000) < 0.1
    X, prior = np.c_[np.where(hard, -1e-6, 1), hard], br.Prior([1e-3, 1], [1, 0])
    posterior = br.GaussianPosterior(prior.mean, prior.cov, prior=prior)
    return br.certify(posterior, X, np.ones(5000), loss=ZERO_ONE, method="tandem").bound, 0.1


def logistic(method):
    def case(rng):
        classes = br.likelihoods.Bernoulli()
        X, y = br.Truth([4.0], likelihood=classes).simulate(2000, rng)
        fit = br.LaplaceApproximation(br.GLM(br.Prior(4.0), classes)).fit(X, y)
        z, flips = fit.mean[0] / fit.sd[0], np.mean(1 / (1 + np.exp(4 * np.abs(GRID))))
        right = z > 0 if method == "tandem" else stats.norm.cdf(z)
        found = br.certify(fit, X, y, loss=ZERO_ONE, method=method)
        return found.bound, right * flips + (1 - right) * (1 - flips)

    return case


def split_kl(prior, n):
    def case(rng):
        X, y = br.Truth([1.0], 1.0).simulate(n, rng)
        fit, loss = br.KnownNoiseModel(prior, 1.0).fit(X, y), br.losses.ClippedSquared(16.0)
        truth = clipped((fit.mean - 1) * GRID, 1 + (fit.sd * GRID) ** 2, 16).mean()
        return br.certify(fit, X, y, loss=loss, method="split-kl").bound, truth

    return case


def gaussian_process(noise_sd, n):
    def case(rng):
        X, loss = rng.normal(size=(n, 1)), br.losses.ClippedSquared(1.0)
        y = np.sin(2 * X[:, 0]) + 0.5 * rng.normal(size=n)
        fit = br.GaussianProcess(br.kernels.RBF(0.7), noise_sd).fit(X, y)
        at = fit.predict(GRID[:, None])
        truth = clipped(at.mean - np.sin(2 * GRID), 0.25 + at.score_variance, 1.0).mean()
        return br.certify(fit, X, y, loss=loss).bound, truth

    return case


def one_of_many_coins(X, y):
    pm = import_pymc()
    with pm.Model() as model:
        column = pm.DiscreteUniform("column", 0, X.shape[1] - 1)
        pm.Bernoulli("obs", logit_p=pm.Data("X", X)[:, column], observed=pm.Data("y", y))
    return model


def ensemble_of_the_luckiest_coin(rng):
    # Every column errs half the time, and the best of many comes near to what the KL allows.
    X, y = rng.choice([-0.5, 0.5], (40, 2000)), rng.integers(2, size=40)
    best = np.argmax((2 * y - 1) @ X)
    fit = br.from_draws({"column": np.full((2, 5), best)}, model=one_of_many_coins, X=X, y=y)
    return br.certify(fit, X, y, loss=ZERO_ONE, rng=rng).bound, 0.5


def wave(X, y):
    pm = import_pymc()
    with pm.Model() as model:
        mean = pm.math.sin(pm.Gamma("frequency", 2, 1) * pm.Data("X", X)[:, 0])
        pm.Normal("obs", mean, 0.5, observed=pm.Data("y", y))
    return model


def ensemble_of_waves(rng):
    X, frequencies = rng.normal(size=(500, 1)), np.linspace(1.5, 2.5, 400)
    y = np.sin(2 * X[:, 0]) + 0.5 * rng.normal(size=500)
    logs = -2 * np.square(np.sin(X * frequencies) - y[:, None]).sum(axis=0)
    chances = special.softmax(logs + stats.gamma(2).logpdf(frequencies))
    draws = {"frequency": rng.choice(frequencies, (2, 200), p=chances)}
    fit = br.from_draws(draws, model=wave, X=X, y=y)
    found = br.certify(fit, X, y, loss=br.losses.ClippedSquared(0.25), rng=rng)
    handed = found.predictor.variables["frequency"].reshape(-1, 1)
    errors, level = np.sin(handed * GRID[2::5]) - np.sin(2 * GRID[2::5]), 0.25
    return found.bound, clipped(errors, 0.25, level).mean()


CASES = {
    "Betting, 200 coin flips": betting_on_coins,
    "Betting, 200 rare large losses": betting_on_rare_losses,
    "Betting, 300 rows sorted by the target": betting_on_sorted_rows,
    "The command, regression, 240 sorted rows": table_sorted_by_its_target,
    "The command, three classes, 300 sorted rows": three_classes_sorted,
    "Betting, 100 groups of unequal size": grouped_losses,
    "The command, regression, 90 groups of unequal size": table_of_patients,
    "Tandem, a vote that is just wrong, 5,000 rows": tandem_at_the_edge,
    "Tandem, logistic regression, 2,000 rows": logistic("tandem"),
    "kl, logistic regression, 2,000 rows": logistic("kl"),
    "Split-kl, 200 rows": split_kl(br.Prior(1.0), 200),
    "Split-kl, a KL near 0, 20,000 rows": split_kl(br.Prior(1e-3, 1.0), 20_000),
    "Gaussian process, 100 rows": gaussian_process(0.5, 100),
    "Gaussian process, a KL near 0, 300 rows": gaussian_process(100.0, 300),
    "Any model, the luckiest of 2,000 coins, 40 rows": ensemble_of_the_luckiest_coin,
    "Any model, the frequency of a wave, 500 rows": ensemble_of_waves,
}


def measure(case, runs):
    """Return the share of runs in which the bound fails, and its median ratio to the truth."""
    # Repeated inputs are by design in one case.
    with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
        bound, truth = np.array([case(np.random.default_rng(seed)) for seed in range(runs)]).T
    return np.mean(bound < truth), np.median(bound / truth)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--only", default="", help="a pattern that the cases' names must match")
    options = parser.parse_args()
    runs, worst = options.runs, 0.0
    heading("Bound and case", "Fails", "Median bound / true error")
    for name, case in CASES.items():
        if not re.search(options.only, name):
            continue
        rate, ratio = measure(case, runs)
        row(name, f"{rate:.1%}", f"{ratio:.2f}")
        worst = max(worst, rate)
    return int(worst > DELTA + 3 * np.sqrt(DELTA * (1 - DELTA) / runs))


if __name__ == "__main__":
    sys.exit(main())
