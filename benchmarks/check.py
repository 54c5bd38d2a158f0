"""The time of `bayesridge check` on radon_all, beside the pm.sample call that made the trace.

python benchmarks/check.py [FOLDER]
"""

import os
import sys
import time

import pymc as pm
from harness import heading, row, seconds
from real_models import data_of, radon_all

import bayesridge as br


def main(folder):
    model = radon_all(data_of(folder, "radon_all"))
    start = time.perf_counter()
    trace = pm.sample(model=model, chains=4, random_seed=0, quiet=True)
    sampled = time.perf_counter()
    found = br.check(trace, model)
    found.to_dict()
    ours, theirs = time.perf_counter() - sampled, sampled - start
    heading("Verdict", "check", "pm.sample, 4 x 1000", "Ratio")
    row(found.verdict, seconds(ours), seconds(theirs), f"{ours / theirs:.2f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else os.environ["BAYESRIDGE_REFERENCE_DATA"])
