"""How often the verdict is wrong, and whether it sees what it says it would, on many models.

Usage: python benchmarks/verdicts.py [FOLDER] [--runs 100] [--planted 20] [--only NAME ...]

FOLDER, by default BAYESRIDGE_REFERENCE_DATA, holds posteriordb's data in ``real-models``. A run is
4 x 1000 right draws: nutpie's with its default settings, or exact ones where NUTS fails. It is
judged by the model's density and by the run before it. The parameter that the verdict sees worst is
then shifted by the stated ``detectable_shift``. That is done by tilting the density, which takes
the other parameters along, and so is the hardest such shift to see.

The exit status is 1 if, by more than Monte Carlo error, false alarms exceed twice the level, fewer
than 90% of the healthy runs are "agree", or fewer than 70% of the shifts are caught.
"""

import argparse
import os
import sys
from collections import Counter
from functools import partial
from importlib.metadata import version

import hard_models
import numpy as np
import nutpie
import pymc as pm
import real_models
from harness import heading, row
from scipy import stats

import bayesridge as br

LEVEL, SHAPE = 0.01, (4, 1000)
# The share of the runs that the largest models get.
LARGE = 0.4


def entries(model, draws):
    """Return the draws (..., entries) of all the parameters, with positive ones as their logs."""
    parts = []
    for rv in model.free_RVs:
        values = np.reshape(draws[rv.name], (*np.shape(draws[rv.name])[:2], -1))
        parts.append(np.log(values) if is_positive(model, rv) else values)
    return np.concatenate(parts, axis=-1)


def is_positive(model, rv):
    return getattr(model.rvs_to_transforms[rv], "name", "") == "log"


class Sampled:
    """A model that nutpie samples, beside a copy whose density can be tilted."""

    def __init__(self, build):
        self.model = build()
        with build() as tilted:
            parts = [pm.math.log(rv) if is_positive(tilted, rv) else rv for rv in tilted.free_RVs]
            vector = pm.math.concatenate([part.ravel() for part in parts])
            self._size = sum(value.size for value in tilted.initial_point().values())
            tilt, centre = (pm.Data(name, np.zeros(self._size)) for name in ("tilt", "centre"))
            # Without a limit, a steep tilt can lift a far region above the whole posterior.
            pm.Potential("tilted", pm.math.clip(tilt * (vector - centre), -5, 5).sum())
        self._compiled = nutpie.compile_pymc_model(tilted)

    def run(self, rng, tilt=0.0, centre=0.0):
        ones = np.ones(self._size)
        compiled = self._compiled.with_data(tilt=tilt * ones, centre=centre * ones)
        options = {"chains": 4, "cores": 1, "progress_bar": False, "save_warmup": False}
        trace = nutpie.sample(compiled, draws=SHAPE[1], seed=rng.integers(2**31), **options)
        return trace, {rv.name: trace["posterior"][rv.name].values for rv in self.model.free_RVs}


class Drawn:
    """A model with exact draws, which are tilted by rejection."""

    def __init__(self, make):
        self.model, self._draw = make()

    def run(self, rng, tilt=0.0, centre=0.0):
        draws = self._draw(rng, (1, 25 * np.prod(SHAPE)))
        logs = np.sum(tilt * (entries(self.model, draws)[0] - centre), axis=-1)
        kept = np.flatnonzero(np.log(rng.random(len(logs))) < logs - np.quantile(logs, 0.999))
        kept = kept[: np.prod(SHAPE)].reshape(SHAPE)
        draws = {name: values[0, kept] for name, values in draws.items()}
        return draws, draws


def gaussian(size, correlation=0.0):
    """A stationary autoregression, whose entries have sds from 0.1 to 10."""
    sds = np.geomspace(0.1, 10, size)
    with pm.Model() as model:
        z = pm.Flat("x", shape=size) / sds
        news = (z[1:] - correlation * z[:-1]) / np.sqrt(1 - correlation**2)
        pm.Potential("density", -(z[0] ** 2 + (news**2).sum()) / 2)
    return model


def cases(folder):
    """Return how to make each case, and its share of the runs."""
    found = {}
    for name in (
        *("eight_schools", "kidiq", "mesquite", "nes2000", "sblrc"),
        *("gp_pois_regr", "low_dim_gauss_mix", "arma", "radon_all"),
    ):
        build = partial(getattr(real_models, name), real_models.data_of(folder, name))
        found[name] = partial(Sampled, build), LARGE if name == "radon_all" else 1
    for size, correlation in ((100, 0.0), (100, 0.9), (400, 0.0), (1000, 0.5), (2000, 0.0)):
        make = partial(Sampled, partial(gaussian, size, correlation))
        found[f"gaussian_{size}_{correlation}"] = make, LARGE if size >= 1000 else 1
    for name in (
        *("centred_schools", "change_point", "hard_edge", "uniform_top"),
        *("angle", "u_shaped", "two_modes", "latent_classes"),
    ):
        found[name] = partial(Drawn, getattr(hard_models, name)), 1
    discrete = partial(hard_models.change_point, discrete=True)
    return found | {"discrete_change": (partial(Drawn, discrete), 1)}


def is_healthy(trace, draws):
    """Return whether at most 1% of the transitions diverged, and some entries pass `diagnose`."""
    if trace is not draws and trace["sample_stats"]["diverging"].mean() > 0.01:
        return False
    some = {name: np.reshape(values, (*SHAPE, -1))[..., :50] for name, values in draws.items()}
    return br.diagnose(some).ok


def measure(case, runs, planted, rng):
    """Return the counts of what happened, and each run's detectable shift."""
    counts, shifts = Counter(), []
    before, _ = case.run(rng)
    for _ in range(runs):
        trace, draws = case.run(rng)
        found = br.agreement(trace, case.model, level=LEVEL)
        counts[found.verdict] += 1
        counts["two traces"] += br.agreement(trace, before, level=LEVEL).verdict == "disagree"
        before = trace
        if is_healthy(trace, draws):
            counts.update({"healthy": 1, "healthy and agree": found.verdict == "agree"})
        if found.verdict != "agree" or len(shifts) >= planted:
            continue
        worst = int(np.nanargmax(found.table["detectable_shift"]))
        values = entries(case.model, draws)
        sds = values.std(axis=(0, 1))
        tilt = np.zeros(len(sds))
        tilt[worst] = rng.choice([-1, 1]) * found.detectable_shift / sds[worst]
        shifted, _ = case.run(rng, tilt, centre=values.mean(axis=(0, 1)))
        counts["caught"] += br.agreement(shifted, case.model, level=LEVEL).verdict == "disagree"
        shifts.append(found.detectable_shift)
    return counts, shifts


def is_above(count, total, rate):
    """Return whether a count is more than Monte Carlo error above a rate."""
    return stats.binom.sf(count - 1, total, rate) < 0.025


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", default=os.environ.get("BAYESRIDGE_REFERENCE_DATA"))
    parser.add_argument("--runs", type=int, default=100, help="runs of each model but the largest")
    parser.add_argument("--planted", type=int, default=20, help="how many of them test the power")
    parser.add_argument("--only", nargs="+", help="the models to run")
    options, failed = parser.parse_args(), False
    if not options.folder:
        parser.error("pass the data folder, or set BAYESRIDGE_REFERENCE_DATA")
    print(f"PyMC {version('pymc')}, ArviZ {version('arviz')}, nutpie {version('nutpie')}")
    alarms = "False alarms: density, two traces"
    heading("Model", "Runs", alarms, "Healthy runs that agree", "Detectable shift", "Caught")
    for index, (name, (make, share)) in enumerate(cases(options.folder).items()):
        if options.only and name not in options.only:
            continue
        runs = round(share * options.runs)
        counts, shifts = measure(make(), runs, options.planted, np.random.default_rng(index))
        healthy, agree = counts["healthy"], counts["healthy and agree"]
        row(
            name,
            runs,
            f"{counts['disagree']}, {counts['two traces']}",
            f"{agree} of {healthy}",
            f"{np.median(shifts):.2g}" if shifts else "",
            f"{counts['caught']} of {len(shifts)}",
        )
        failed |= is_above(max(counts["disagree"], counts["two traces"]), runs, 2 * LEVEL)
        failed |= is_above(healthy - agree, healthy, 0.1)
        failed |= is_above(len(shifts) - counts["caught"], len(shifts), 0.3)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
