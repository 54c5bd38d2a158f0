"""Eight schools: centred NUTS misses the neck of the funnel, which the exact posterior shows."""

import warnings
from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import bayesridge as br

# Rubin (1981), "Estimation in parallel randomized experiments".
EFFECTS = np.array([28, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15, 10, 16, 11, 9, 11, 10, 18])


def main(forms=("centred", "non-centred"), **nuts):
    data = np.column_stack([np.ones(8), np.eye(8)]), EFFECTS, 1 / ERRORS**2
    prior, scale = br.Prior(sd=[5] + [1] * 8), stats.halfcauchy(scale=5)
    model = br.HierarchicalModel(prior, scale, noise_sd=1.0, pooled=range(1, 9))
    exact = model.fit(*data)
    print(f"exact: P(scale < 0.3) = {exact.hyperparameter_cdf('scale', 0.3):.4f}")
    found = {"exact": exact.to_draws(rng=0)}
    for form in forms:
        method = br.NUTS(replace(model, centred=form == "centred"), rng=0, **nuts)
        # The verdict below says more than the count of divergences does.
        with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
            draws = method.fit(*data)
        verdict = br.agreement(draws, exact)
        found[f"{form} NUTS: {verdict.verdict}"] = draws
        neck = np.mean(draws.idata["posterior"]["scale"].to_numpy() < 0.3)
        print(f"{form} NUTS: P(scale < 0.3) = {neck:.4f}. {verdict}")

    figure, axes = plt.subplots(
        1, len(found), figsize=(11, 3.8), sharex=True, sharey=True, layout="constrained"
    )
    for ax, (title, draws) in zip(axes, found.items(), strict=True):
        scales = draws.idata["posterior"]["scale"].to_numpy()
        ax.plot(draws.coef[..., 1].ravel(), scales.ravel(), ".", ms=2, alpha=0.4)
        ax.axhline(0.3, color="grey", linewidth=0.8)
        ax.set(title=f"{title}\n{np.mean(scales < 0.3):.1%} of draws below 0.3", yscale="log")
    axes[0].set(ylabel="scale of the schools' effects", xlim=(-25, 35), ylim=(0.003, 50))
    figure.supxlabel("first school's effect, less the common mean")
    figure.savefig("funnel.png")
    return exact.hyperparameter_cdf("scale", 0.3), found


if __name__ == "__main__":
    main()
