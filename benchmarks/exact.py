"""The CPU time of Exact on radon_all, beside nutpie's 4 x 1000 draws, and at ten times the size.

python benchmarks/exact.py [FOLDER]
"""

import os
import sys
import time

import numpy as np
import nutpie
from harness import heading, row, seconds
from real_models import data_of, radon_all

import bayesridge as br


def cpu(work, repeats=3):
    """Return the CPU time of the first call, and the median of the later ones."""
    times = []
    for _ in range(1 + repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return times[0], np.median(times[1:] or times)


def ten_times(data):
    """Return ten copies of the counties, each with noise of its own."""
    copies = np.arange(10)[:, None]
    noise = np.random.default_rng(0).normal(0, 0.1, (10, len(data["log_radon"])))
    return {
        "J": 10 * data["J"],
        "county_idx": (data["county_idx"] + copies * data["J"]).ravel(),
        "floor_measure": np.tile(data["floor_measure"], 10),
        "log_radon": (data["log_radon"] + noise).ravel(),
    }


def main(folder):
    data = data_of(folder, "radon_all")
    model, larger, compiled = radon_all(data), radon_all(ten_times(data)), []
    compiling, _ = cpu(lambda: compiled.append(nutpie.compile_pymc_model(model)), repeats=0)
    _, sampling = cpu(lambda: nutpie.sample(compiled[0], chains=4, seed=0, progress_bar=False))
    first, ours = cpu(lambda: br.Exact(model).fit().summary())
    _, drawing = cpu(lambda: br.Exact(model, draws=1000, rng=0).sample())
    _, grown = cpu(lambda: br.Exact(larger).fit().summary(), repeats=1)

    heading("Work on radon_all", "CPU time", "Beside", "Its time", "Ratio")
    for work, own, beside, theirs in [
        ("The fit and its summary", ours, "nutpie, 4 x 1000", sampling),
        ("The same, with compilation", first, "the same", compiling + sampling),
        ("The fit and 1,000 independent draws", drawing, "nutpie, 4 x 1000", sampling),
        ("Ten times the groups and rows", grown, "the fit and its summary", ours),
    ]:
        row(work, seconds(own), beside, seconds(theirs), f"{own / theirs:.2f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else os.environ["BAYESRIDGE_REFERENCE_DATA"])
