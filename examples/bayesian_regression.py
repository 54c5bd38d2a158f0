"""Curves drawn from the posterior, which close in on the truth as the rows arrive."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main():
    truth, model = br.polynomial_problem(), br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
    X, y = truth.simulate(200, rng=0)
    x = np.linspace(-2.3, 2.3, 200)
    grid = br.polynomial_features(x, 5)
    figure, axes = plt.subplots(1, 3, figsize=(12, 3.8), sharey=True, layout="constrained")
    misses = {}
    for ax, n in zip(axes, [5, 20, 200], strict=True):
        posterior = model.fit(X[:n], y[:n])
        print(f"n = {n:<3} {br.kl_risk(posterior, truth, grid)}")
        curves = posterior.sample(25, rng=1) @ grid.T
        misses[n] = curves - truth.mean(grid)
        draws = ax.plot(x, curves.T, color="#D55E00", linewidth=0.4)
        draws[0].set_label("posterior draws")
        ax.plot(X[:n, 1], y[:n], ".", color="0.4", ms=4, label="data")
        band = {"posterior mean": posterior.predict(grid)}
        br.plots.predictive_band(x, band, truth=truth.mean(grid), ax=ax)
        ax.set(title=f"n = {n}", xlim=(-2.3, 2.3), ylim=(-9, 9))
        ax.label_outer()
        ax.get_legend().set_visible(n == 200)
    figure.savefig("bayesian_regression.png")
    return misses


if __name__ == "__main__":
    main()
