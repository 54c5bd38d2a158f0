"""How long NUTS fits and a whole command take, each in a new process with warm disk caches."""

import multiprocessing
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from harness import heading, row, seconds

import bayesridge as br
from bayesridge.inference import backend, translation

MODEL = br.KnownNoiseModel(br.Prior(1.0), 1.0)
IMPORTS = "import pymc, nutpie, arviz, matplotlib.pyplot"


def textbook(X, y, seed):
    pm = backend.import_pymc()
    with pm.Model(), backend.quiet():
        pm.Normal("y", pm.math.dot(X, pm.Normal("w", shape=X.shape[1])), 1.0, observed=y)
        return br.from_draws(pm.sample(random_seed=seed, quiet=True))


def ours(X, y, seed):
    return br.NUTS(MODEL, rng=seed).fit(X, y)


def compiled_model(X, y, seed):
    translation.precompiled_or_none = lambda data: None
    return ours(X, y, seed)


def fits(method, shape, count, skipped):
    """Return the seconds that some fits take, after the imports and any skipped ones."""
    backend.import_pymc(), br.NUTS, br.from_draws, __import__("nutpie")
    truth = br.Truth(np.ones(shape[1]), 1.0)
    data = [(*truth.simulate(shape[0], seed), seed) for seed in range(skipped + count)]
    for one in data[:skipped]:
        method(*one)
    start = time.perf_counter()
    draws = [method(*one) for one in data[skipped:]][-1]
    taken = time.perf_counter() - start
    if br.agreement(draws, MODEL.fit(*data[-1][:2]), level=1e-4).verdict == "disagree":
        raise AssertionError("the draws do not match the closed form")
    return taken


def fresh(method, shape=(40, 3), count=1, skipped=0):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(fits, method, shape, count, skipped).result()


def command(*arguments):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        subprocess.run([sys.executable, *arguments], cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start


def race(work, peer, mine, theirs, rounds=4):
    """Print the median times of alternating runs. The first of several fills the caches."""
    times = [(mine(), theirs()) for _ in range(rounds)]
    medians = np.median(times[1:] or times, axis=0)
    row(work, peer, *map(seconds, medians), f"{medians[0] / medians[1]:.2f}")


def main():
    heading(f"Work (PyMC {backend.import_pymc().__version__})", "Beside", "Ours", "Theirs", "Ratio")
    race("A first fit, 40 x 3", "`pm.sample`", partial(fresh, ours), partial(fresh, textbook))
    plain = "the PyMC model under `nutpie.compile_pymc_model`"
    refits = (partial(fresh, side, count=100, skipped=1) for side in (ours, compiled_model))
    race("100 refits, after the first", plain, *refits, rounds=3)
    large = (partial(fresh, side, (2000, 1000)) for side in (ours, compiled_model))
    race("A first fit, 2,000 x 1,000", "the same", *large, rounds=1)
    race(
        "`bayesridge compare`",
        "importing PyMC, nutpie, ArviZ and pyplot",
        partial(command, "-m", "bayesridge", "compare"),
        partial(command, "-c", IMPORTS),
    )


if __name__ == "__main__":
    main()
