"""What `calibrate` catches on a 60 x 5 logistic model, and its speed against simuk.

Both run nutpie with chains of 500 tuning and 1000 kept draws, on a model with no data container.
Both times include compilation and leave out imports. The race is on a new random design in every
run, since PyTensor's disk cache would remember the models and data sets of an earlier one. The
exit status is 1 if a verdict is wrong.

    python benchmarks/calibration.py --simulations 200 --chains 4
"""

import argparse
import sys
import time
from importlib.metadata import version

import numpy as np
import pymc as pm
from harness import heading, row, seconds

import bayesridge as br

SETTINGS = {"draws": 1000, "tune": 500, "chains": 4}
X = np.random.default_rng(0).normal(size=(60, 5))


def logistic(inputs, labels):
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=inputs @ pm.Normal("w", 0, 2.5, shape=5), observed=labels)
    return model


def nuts(model, seed):
    return br.NUTS(model, **SETTINGS, rng=seed).sample()["posterior"]["w"].to_numpy()


def prior(model, seed):
    return np.random.default_rng(seed).normal(0, 2.5, (4, 1000, 5))


def narrow(model, seed):
    w = nuts(model, seed)
    return w - 0.3 * (w - w.mean(axis=(0, 1)))


def half(model, seed):
    labels = model.rvs_to_values[model["y"]].get_value()
    with pm.Model() as part:
        w = pm.Normal("w", 0, 2.5, shape=5)
        pm.Bernoulli("y", logit_p=X[:30] @ w, observed=pm.Data("labels", labels[:30]))
    return nuts(part, seed)


def speed(simulations):
    import nutpie  # noqa: F401
    import simuk

    calibrate, inputs = br.calibrate, np.random.default_rng().normal(size=X.shape)
    start = time.perf_counter()
    model = logistic(inputs, np.zeros(60, int))
    calibrate(model, simulations, br.NUTS(model, **SETTINGS))
    middle = time.perf_counter()
    settings = SETTINGS | {"nuts_sampler": "nutpie"}
    model = logistic(inputs, np.zeros(60, int))
    simuk.SBC(model, num_simulations=simulations, sample_kwargs=settings, seed=0).run_simulations()
    ours, theirs = middle - start, time.perf_counter() - middle
    heading("Simulations", "Ours", f"simuk {version('simuk')}", "Speed-up")
    row(simulations, seconds(ours), seconds(theirs), f"{theirs / ours:.3g}x")


def verdicts(simulations):
    model, right = logistic(X, np.zeros(60, int)), True
    wrong = {"the prior": prior, "30% too narrow": narrow, "half the rows": half}
    heading("Method", "Verdict", "p", "Least uniform")
    for name, method in ({"NUTS": br.NUTS(model, **SETTINGS)} | wrong).items():
        found = br.calibrate(model, simulations, method)
        row(name, found.verdict, f"{found.p_value:.2g}", found.worst)
        right &= found.verdict == ("disagree" if name in wrong else "agree")
    return right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--simulations", type=int, default=200)
    parser.add_argument("--chains", type=int, default=SETTINGS["chains"])
    parser.add_argument("--only", choices=["speed", "verdicts"])
    options = parser.parse_args()
    SETTINGS["chains"] = options.chains
    print(f"PyMC {version('pymc')}")
    if options.only != "verdicts":
        speed(options.simulations)
    return int(options.only != "speed" and not verdicts(options.simulations))


if __name__ == "__main__":
    sys.exit(main())
