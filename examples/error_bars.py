"""Frequentist error bars beside the Bayesian one, which is their average over the prior."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main():
    truth = br.polynomial_problem()
    X, y = truth.simulate(20, rng=0)
    x = np.linspace(-2.2, 2.2, 200)
    grid = br.polynomial_features(x, 5)
    figure, axes = plt.subplots(
        2, 2, figsize=(11, 7.5), sharex=True, sharey="row", layout="constrained"
    )
    found, priors = {}, {1.0: "suits the truth", 0.1: "is too narrow"}
    for (top, bottom), (sd, verdict) in zip(axes.T, priors.items(), strict=True):
        ridge, prior = br.Ridge(penalty=sd**-2), br.Prior(sd)
        law = br.ridge_law(ridge, truth, X)
        average = br.ridge_law(ridge, br.Truth(prior, 1.0, n_features=6), X)
        fit = br.KnownNoiseModel(prior, noise_sd=1.0).fit(X, y).predict(grid)
        bars = {
            "Bayesian": fit.score_variance,
            "frequentist, known truth": law.generalization_error(grid),
            "frequentist, worst truth as large": law.worst_case_error(grid, radius=2**0.5),
        }
        for (label, variance), (colour, line) in zip(bars.items(), br.plots.styles(3), strict=True):
            band = fit.mean + np.outer([-2, 2], np.sqrt(variance))
            top.plot(x, band.T, line, color=colour, linewidth=1)
            if label == "Bayesian":
                top.fill_between(x, *band, color=colour, alpha=0.2)
            bottom.plot(x, np.sqrt(variance), line, color=colour, label=label)
        too_small = np.mean(bars["Bayesian"] < bars["frequentist, known truth"])
        print(f"prior sd {sd}: the Bayesian bar is too small on {too_small:.0%} of the range")
        label = "frequentist, averaged over the prior"
        bars[label] = average.generalization_error(grid)
        bottom.plot(x[::10], bars[label][::10] ** 0.5, "o", mfc="none", label=label)
        top.plot(X[:, 1], y, "o", color="0.5", ms=4, label="data")
        top.plot(x, fit.mean, "k", label="fit, with bands of ± 2 error bars")
        top.plot(x, truth.mean(grid), "k:", linewidth=2, label="truth")
        top.set(title=f"prior sd {sd:g} {verdict}", ylim=(-7, 7))
        bottom.set(xlabel="x", yscale="log")
        found[sd] = bars
    axes[0, 0].set_ylabel("y")
    axes[1, 0].set_ylabel("error bar: root mean squared error of the fit")
    for ax in axes[:, 0]:
        ax.legend(loc="upper center")
    figure.savefig("error_bars.png")
    return found


if __name__ == "__main__":
    main()
