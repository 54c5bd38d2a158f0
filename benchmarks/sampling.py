"""NUTS against the textbook model under pm.sample's defaults, on the installed PyMC generation.

Each side runs in a fresh process, so that a whole call includes compilation. PyTensor's disk cache
is filled first, as it would be for anyone who has used PyMC before.
"""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from harness import heading, row

import bayesridge as br
from bayesridge.inference import backend

PROBLEMS = {
    "20,000 x 50": (br.Truth(np.ones(50), 1.0), 20_000, 1.0),
    "degree-5 polynomial, n = 20": (br.polynomial_problem(), 20, 1e5**0.5),
    "40 x 3": (br.Truth([1.0, -2.0, 0.0], 1.0), 40, 1.0),
}


def textbook(X, y, prior_sd, seed, **options):
    pm = backend.import_pymc()
    with pm.Model(), backend.quiet():
        w = pm.Normal("w", 0.0, prior_sd, shape=X.shape[1])
        pm.Normal("y", pm.math.dot(X, w), 1.0, observed=y)
        return pm.sample(random_seed=seed, quiet=True, **options)


def measure(name, ours, seed=0, **options):
    """Seconds for the call, seconds of sampling, its least ESS and its divergences."""
    truth, n, prior_sd = PROBLEMS[name]
    model, (X, y) = br.KnownNoiseModel(br.Prior(prior_sd), 1.0), truth.simulate(n, seed)
    backend.import_pymc()
    start = time.perf_counter()
    fit = br.NUTS(model, rng=seed).fit(X, y) if ours else textbook(X, y, prior_sd, seed, **options)
    whole = time.perf_counter() - start
    if ours:
        # A second fit has nothing to load; it still includes the closed form and the R factor.
        start = time.perf_counter()
        draws = br.NUTS(model, rng=seed).fit(X, y)
        sampling = time.perf_counter() - start
    else:
        draws, sampling = br.from_draws(fit), fit["posterior"].attrs["sampling_time"]
    verdict = br.agreement(draws, model.fit(X, y), level=1e-4).verdict
    if not options and (verdict == "disagree" or (ours and verdict != "agree")):
        raise AssertionError(f"{name}: the draws do not match the closed form")
    diagnosis = br.diagnose(draws)
    return whole, sampling, diagnosis.ess_bulk.min(), diagnosis.divergences


def fresh(*arguments, **options):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measure, *arguments, **options).result()


def main():
    version = backend.import_pymc().__version__
    heading(f"Work (PyMC {version})", "Measure", "Ours", "pm.sample", "Speed-up", "Divergences")
    for name in PROBLEMS:
        fresh(name, True), fresh(name, False, draws=10, tune=10)
        ours, theirs = fresh(name, True), fresh(name, False)
        for label, part in (("sampling alone", 1), ("whole call", 0)):
            rates = ours[2] / ours[part], theirs[2] / theirs[part]
            cells = f"{rates[0]:,.0f}", f"{rates[1]:,.0f}", f"{rates[0] / rates[1]:.3g}x"
            row(name, f"least bulk ESS a second, {label}", *cells, f"{ours[3]} / {theirs[3]}")


if __name__ == "__main__":
    main()
