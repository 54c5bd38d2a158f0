"""How often 90% intervals cover when the prior scale is wrong, and how more rows repair it."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main(replicates=1000):
    truth, sizes = br.Truth(br.Prior(1.0), noise_sd=1.0, n_features=10), [5, 20, 200]
    assumed = np.geomspace(0.1, 10, 13)
    learners = {f"{sd:.2g}": br.KnownNoiseModel(br.Prior(sd), 1.0) for sd in assumed}
    titles = {"mean_coverage": "intervals for the mean", "coverage": "intervals for a new y"}
    study = br.run_study(
        {"truth": truth}, learners, sizes, list(titles), replicates=replicates, test_rows=30
    ).sel(truth="truth")
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.2), sharey=True, layout="constrained")
    for ax, (metric, title) in zip(axes, titles.items(), strict=True):
        for n, (colour, line) in zip(sizes, br.plots.styles(3), strict=True):
            cell = study.sel(n=n, metric=metric)
            ax.errorbar(assumed, cell["mean"], 2 * cell["se"], fmt=line, c=colour, label=f"n = {n}")
            low, right, high = cell["mean"].sel(learner=["0.1", "1", "10"])
            print(f"{title}, n = {n}: {low:.1%}, {right:.1%}, {high:.1%} at prior sd 0.1, 1, 10")
        ax.axhline(0.9, color="grey", linewidth=0.8, label="the promised 90%")
        ax.set(xscale="log", xlabel="assumed prior sd (the true one is 1)", title=title)
    axes[0].set(ylabel="coverage ± 2 standard errors", ylim=(0, 1.02))
    axes[1].legend(loc="lower right")
    figure.savefig("study_coverage.png")
    return study


if __name__ == "__main__":
    main()
