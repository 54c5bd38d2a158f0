"""The time and the memory that a verdict takes, and what a million draws show.

Usage: OMP_NUM_THREADS=1 python benchmarks/verdict_cost.py [FOLDER]

FOLDER, by default BAYESRIDGE_REFERENCE_DATA, holds posteriordb's data in ``real-models``. Without
it the comparison with nutpie is left out. Times are CPU seconds, with compilation apart.
"""

import multiprocessing
import os
import resource
import statistics
import sys
import time

import numpy as np
from harness import heading, row, seconds

import bayesridge as br


def cpu_seconds(work):
    start = time.process_time()
    answer = work()
    return time.process_time() - start, answer


def beside_nutpie(folder):
    import nutpie
    import real_models

    model = real_models.radon_all(real_models.data_of(folder, "radon_all"))
    compiled = nutpie.compile_pymc_model(model)

    def once(seed):
        options = {"chains": 4, "cores": 1, "seed": seed, "progress_bar": False}
        sampling, trace = cpu_seconds(lambda: nutpie.sample(compiled, **options))
        judging, found = cpu_seconds(lambda: br.agreement(trace, model))
        return sampling, judging, found.verdict

    # The first run compiles the density.
    sampling, judging, verdicts = zip(*map(once, range(6)), strict=True)
    sampling, judging = statistics.median(sampling[1:]), statistics.median(judging[1:])
    heading("Model", "nutpie", "Verdict", "Ratio", "Agree")
    agreed = f"{verdicts.count('agree')} of {len(verdicts)}"
    row("radon_all", seconds(sampling), seconds(judging), f"{judging / sampling:.2f}", agreed)


def standard_normal(kind, size, draws=1000, sd=1.0):
    """Return the time of one verdict, the peak memory of its process in GB, and the message."""
    rng = np.random.default_rng(0)
    samples = rng.normal(0, sd, (4, draws, size))
    if kind == "PyMC model":
        import pymc as pm

        with pm.Model() as reference:
            pm.Normal("x", shape=size)
        br.agreement(samples[:, :10], reference)
    elif kind == "Target":
        reference = br.Target(lambda u: -u @ u / 2, lambda u: -u)
    else:
        reference = rng.normal(size=samples.shape)
    br.agreement(samples[..., :2], samples[:, ::-1, :2])
    taken, found = cpu_seconds(lambda: br.agreement(samples, reference))
    return taken, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6, found.message


def main():
    # Each case has a process of its own, whose peak memory is then its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        heading("Reference", "sd", "1,000 parameters", "10,000", "Ratio", "Peak GB", "Verdict")
        cases = [("PyMC model", 1.0), ("Target", 1.0), ("other draws", 1.0), ("Target", 1.05)]
        for kind, sd in cases:
            small, _, _ = pool.apply(standard_normal, (kind, 1000), {"sd": sd})
            large, peak, found = pool.apply(standard_normal, (kind, 10_000), {"sd": sd})
            times = seconds(small), seconds(large), f"{large / small:.1f}"
            row(kind, sd, *times, f"{peak:.2f}", found.split()[2])
        taken, _, found = pool.apply(standard_normal, ("Target", 10, 250_000, 1.005))
        print(f"\nA million draws that are 0.5% too wide, in {seconds(taken)}: {found}")
    if folder := sys.argv[1] if sys.argv[1:] else os.environ.get("BAYESRIDGE_REFERENCE_DATA"):
        beside_nutpie(folder)


if __name__ == "__main__":
    main()
