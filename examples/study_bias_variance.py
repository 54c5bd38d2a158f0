"""Bias falls and variance rises with complexity, for ridge, the lasso and a tree."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.linear_model import Lasso
from sklearn.tree import DecisionTreeRegressor

import bayesridge as br


def main(replicates=150, steps=9):
    truths = {"sparse": br.Truth([2.0, -1.0, 0.5] + [0.0] * 17, noise_sd=1.5)}
    alphas, depths = np.geomspace(3, 0.01, steps), np.linspace(1, 7, min(steps, 7), dtype=int)
    families = {
        "ridge": ("penalty", np.geomspace(1000, 0.1, steps), br.Ridge),
        "lasso": ("penalty (alpha)", alphas, lambda a: Lasso(a, max_iter=10**4)),
        "tree": ("depth", depths, lambda depth: DecisionTreeRegressor(max_depth=depth)),
    }
    labels = {"bayes_test": "test error", "squared_bias": "squared bias"}
    labels |= {"variance": "variance", "noise": "noise"}
    figure, axes = plt.subplots(1, 3, figsize=(12, 4.4), sharey=True, layout="constrained")
    studies = {}
    for ax, (name, (setting, grid, make)) in zip(axes, families.items(), strict=True):
        learners = {f"{value:.2g}": make(value) for value in grid}
        study = br.run_study(truths, learners, [40], list(labels), replicates=replicates).squeeze()
        studies[name] = study
        for (metric, label), (colour, line) in zip(labels.items(), br.plots.styles(4), strict=True):
            cell = study.sel(metric=metric)
            ax.errorbar(grid, cell["mean"], 2 * cell["se"], fmt=line, color=colour, label=label)
        error = study["mean"].sel(metric="bayes_test")
        print(f"{name}: least test error {error.min():.2f}, at {setting} {error.idxmin().item()}")
        ax.set(title=name, xlabel=f"{setting}; more complex to the right")
        if name != "tree":
            ax.set(xscale="log")
            ax.invert_xaxis()
    axes[0].set_ylabel("squared error ± 2 standard errors")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig("study_bias_variance.png")
    return studies


if __name__ == "__main__":
    main()
