"""A wrong-prior study of a varying-intercept model, beside a loop over pm.sample.

It also gives the memory that scoring 4,000 draws on 100,000 rows takes.

    python benchmarks/model_study.py --replicates 40 --looped 2
"""

import argparse
import resource
import time
import warnings

import numpy as np
from harness import heading, peak_mb, row, seconds
from own_models import grouped_rows, varying_intercepts

import bayesridge as br
from bayesridge.inference import backend, compilation

SCALES, ROWS = (0.1, 0.3, 1.0, 3.0, 10.0), 60
SETTINGS = {"draws": 1000, "tune": 500, "chains": 4}


def study(truth, replicates):
    """Return the seconds that the study takes, and the number of models that it compiles."""
    compiled, original = [], compilation._compile
    compilation._compile = lambda model: compiled.append(model) or original(model)
    learners = br.sweep(lambda scale: br.NUTS(varying_intercepts(scale), **SETTINGS), scale=SCALES)
    start = time.perf_counter()
    br.run_study({"truth": truth}, learners, [ROWS], ["kl_risk"], replicates=replicates)
    return time.perf_counter() - start, len(compiled)


def loop(truth, replicates, sampler):
    """Return the seconds that pm.sample takes for each replicate, with no scoring."""
    pm, times = backend.import_pymc(), []
    # The first round fills the compiler's caches, and is not counted.
    for seed in range(replicates + 1):
        X, y = truth.draw(seed).simulate(ROWS, seed)
        start = time.perf_counter()
        for build in map(varying_intercepts, SCALES):
            pm.sample(**SETTINGS, model=build(X, y), nuts_sampler=sampler, quiet=True)
        times.append(time.perf_counter() - start)
    return np.mean(times[1:])


def memory(truth):
    drawn = truth.draw(0)
    fit = br.NUTS(varying_intercepts(), rng=0).fit(*drawn.simulate(2000, 0))
    X, y = drawn.simulate(100_000, 1)
    heading("4,000 draws on 100,000 rows", "Time", "Peak MB")
    for name, work in {
        "gibbs_error": lambda: br.gibbs_error(fit, X, y),
        "bayes_error, log loss": lambda: br.bayes_error(fit, X, y, loss=br.losses.Log()),
        "waic": lambda: br.waic(fit, X, y),
        "kl_risk": lambda: br.kl_risk(fit, drawn, X),
        "intervals": lambda: fit.predict(X).interval(),
    }.items():
        start = time.perf_counter()
        peak = peak_mb(work)
        row(name, seconds(time.perf_counter() - start), f"{peak:.0f}")
    row("the whole process", "", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:.0f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--looped", type=int, default=2, help="the replicates that the loop times")
    parser.add_argument("--only", choices=["speed", "memory"])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    truth = br.Truth.from_model(varying_intercepts(), n_features=2, design=grouped_rows)
    if options.only != "speed":
        memory(truth)
    if options.only != "memory":
        # The loops run first, so that neither side pays for the compiler's cold caches.
        loops = {name: loop(truth, options.looped, name) for name in ("pymc", "nutpie")}
        compilation._RECENT.clear()
        ours, compiled = study(truth, options.replicates)
        heading(f"5 scales x {options.replicates} replicates", "Time", "Ratio")
        row(f"run_study, with {compiled} compilations", seconds(ours), "1")
        for name, each in loops.items():
            theirs = options.replicates * each
            row(f"pm.sample with {name}, scaled up", seconds(theirs), f"{theirs / ours:.1f}")


if __name__ == "__main__":
    main()
