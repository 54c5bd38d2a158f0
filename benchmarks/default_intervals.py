"""How often the default 90% interval of `fit_table` covers the true coefficient.

Usage: python benchmarks/default_intervals.py [--runs 400]

The exit status is 1 if a share lies outside 85% to 95%.
"""

import argparse
import sys
import warnings

import numpy as np
import pandas as pd
from harness import heading, row

import bayesridge as br


def one_effect(rng):
    table = pd.DataFrame(rng.normal(size=(200, 21))).add_prefix("x")
    return table.assign(y=0.3 * table.x0 + rng.normal(size=200)), "y", "x0", 0.3


def dummies(rng):
    county, floor = np.r_[np.arange(86), rng.integers(86, size=833)], 1.0 * (rng.random(919) < 0.17)
    y = rng.normal(0, 0.32, 86)[county] - 0.66 * floor + rng.normal(0, 0.73, 919)
    table = pd.DataFrame({"county": county, "floor": floor, "y": y})
    return table, "y ~ floor + C(county)", "floor", -0.66


def interaction(rng):
    a, b = rng.normal(170, 4, 200), rng.normal(2000, 5, 200)
    y = 0.05 * (a - 170) * (b - 2000) + rng.normal(size=200)
    return pd.DataFrame({"a": a, "b": b, "y": y}), "y ~ a * b", "a:b", 0.05


def close_fit(rng):
    table = pd.DataFrame(rng.normal(size=(50, 4))).add_prefix("x")
    return table.assign(y=table.sum(axis=1) + rng.normal(0, 2 / 999**0.5, 50)), "y", "x0", 1.0


def logistic(rng):
    table = pd.DataFrame(rng.normal(size=(200, 5))).add_prefix("x")
    log_odds = table.x0 - 0.5 * table.x1 - 0.5
    return table.assign(y=1 * (log_odds + rng.logistic(size=200) > 0)), "y", "x0", 1.0


def skewed_doses(rng):
    dose = rng.choice([0, 0.1, 0.3, 1, 3, 10, 30, 100], 500)
    y = 1 * (2 * dose - 2 + rng.logistic(size=500) > 0)
    return pd.DataFrame({"dose": dose, "y": y}), "y", "dose", 2.0


def steep(rng):
    table = pd.DataFrame(rng.normal(size=(150, 3))).add_prefix("x")
    log_odds = 5 * table.x0 - 3 * table.x1
    return table.assign(y=1 * (log_odds + rng.logistic(size=150) > 0)), "y", "x0", 5.0


def poisson(rng):
    table = pd.DataFrame(rng.normal(size=(200, 2)), columns=["a", "b"])
    table["days"] = rng.uniform(1, 30, 200)
    table["y"] = rng.poisson(table.days * np.exp(0.3 * table.a - 2))
    return table, "y ~ a + b + offset(log(days))", "a", 0.3


CASES = {
    "One effect among 20 null columns": one_effect,
    "One slope beside 85 dummies": dummies,
    "An uncentred interaction": interaction,
    "R-squared of 0.999": close_fit,
    "Logistic, 200 x 5": logistic,
    "Logistic, doses from 0.1 to 100": skewed_doses,
    "Logistic, 150 x 3, nearly separated": steep,
    "Poisson with an offset, 200 x 2": poisson,
}
LIKELIHOODS = dict.fromkeys([logistic, skewed_doses, steep], "bernoulli") | {poisson: "poisson"}


def coverage(case, seeds, priors=None):
    hits = []
    for seed in seeds:
        table, target, name, truth = case(np.random.default_rng(seed))
        fit = br.fit_table(table, target, priors=priors, likelihood=LIKELIHOODS.get(case))
        lower, upper = fit.contrast({name: 1}).interval(0.9)
        hits.append(lower <= truth <= upper)
    return np.mean(hits)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=400, help="data sets of each kind")
    runs, failed = parser.parse_args().runs, False
    warnings.simplefilter("ignore", br.BayesRidgeWarning)
    heading("Data", "Default", "Shrunk")
    for index, (name, case) in enumerate(CASES.items()):
        seeds = [[index, run] for run in range(runs)]
        default = coverage(case, seeds)
        shrunk = "" if case in LIKELIHOODS else f"{coverage(case, seeds, 'shrink'):.1%}"
        row(name, f"{default:.1%}", shrunk)
        failed |= not 0.85 <= default <= 0.95
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
