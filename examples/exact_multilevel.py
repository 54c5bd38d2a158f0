"""What centred NUTS, ADVI and Laplace get wrong about a model with five groups."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm

import bayesridge as br


def multilevel(centred):
    rng = np.random.default_rng(0)
    group = np.arange(30) % 5
    y = rng.normal(0, 0.5, 5)[group] + rng.normal(size=30)
    with pm.Model() as model:
        mu, tau = pm.Normal("mu", 0, 5), pm.HalfNormal("tau", 1)
        if centred:
            effects = pm.Normal("effects", mu, tau, shape=5)
        else:
            effects = pm.Deterministic("effects", mu + tau * pm.Normal("z", shape=5))
        pm.Normal("y", effects[group], pm.HalfNormal("sigma", 2), observed=y)
    return model


def main(names=("centred NUTS", "ADVI", "Laplace")):
    # The centred form has no peak, so the two approximations get the other one.
    model = multilevel(centred=False)
    exact = br.Exact(model, draws=40_000, rng=0).fit()
    print(exact)
    methods = {
        "centred NUTS": br.NUTS(multilevel(centred=True), rng=0),
        "ADVI": br.ADVI(model, rng=0),
        "Laplace": br.LaplaceApproximation(model, rng=0),
    }
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*transitions diverged")
        fits = {name: methods[name].fit() for name in names}

    rows = {}
    for name, fit in fits.items():
        verdict = br.agreement(fit, exact)
        print(f"\n{name}: {verdict}")
        rows[name] = verdict.table.loc["tau"].to_dict() | {"kl": verdict.kl_divergence}

    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    for ax, variable, label, bins in (
        (left, "tau", "tau, the sd of the groups", np.linspace(0, 1.6, 41)),
        (right, "mu", "mu, their mean", np.linspace(-1.5, 1.2, 41)),
    ):
        for (name, fit), (colour, line) in zip(fits.items(), br.plots.styles(3), strict=False):
            values = fit.variables[variable].ravel()
            heights = np.histogram(values, bins)[0] / (len(values) * np.diff(bins))
            ax.stairs(heights, bins, color=colour, linestyle=line, linewidth=1.5, label=name)
        values = exact.variables[variable].ravel()
        heights = np.histogram(values, bins)[0] / (len(values) * np.diff(bins))
        ax.stairs(heights, bins, fill=True, color="0.85", zorder=0, label="exact")
        ax.set(xlabel=label, ylabel="posterior density")
    left.legend()
    figure.savefig("exact_multilevel.png")
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    main()
