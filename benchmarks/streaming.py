"""Ten million rows by 20 columns through `update`, against one fit to all of them.

The stream runs first, so that the process's peak memory is its own. The exit status is 1 if the two
posteriors differ by more than 1e-6 sd.
"""

import resource
import sys
import time

import numpy as np
from harness import heading, row, seconds

import bayesridge as br

PARTS, ROWS = 100, 100_000
TRUTH = br.Truth(np.linspace(-1, 1, 20), 1.0, design=br.designs.Gaussian(mean=100, correlation=0.9))
MODEL = br.UnknownNoiseModel(1.0, intercept=True)


def main() -> int:
    light, times = MODEL.fit(*TRUTH.simulate(ROWS, rng=0)).without_rows(), []
    for part in range(1, PARTS):
        rows, start = TRUTH.simulate(ROWS, rng=part), time.perf_counter()
        light = light.update(*rows)
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    parts = zip(*(TRUTH.simulate(ROWS, rng=part) for part in range(PARTS)), strict=True)
    whole = MODEL.fit(*map(np.concatenate, parts))
    gap = max(
        np.abs((light.mean - whole.mean) / whole.sd).max(), np.abs(light.sd / whole.sd - 1).max()
    )
    heading("First ten updates", "Last ten", "Peak MB of the process", "Largest gap, in sds")
    row(
        *(seconds(np.median(ten)) for ten in (times[:10], times[-10:])), f"{peak:.0f}", f"{gap:.1g}"
    )
    return int(gap > 1e-6)


if __name__ == "__main__":
    sys.exit(main())
