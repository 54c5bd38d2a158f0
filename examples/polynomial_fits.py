"""Quintics fitted to many data sets of 20 points: a small penalty overfits, a large one underfits.

Below the fits are two of their coefficients, as the noise is redrawn at the first data set's
inputs, with the ellipse that theory predicts.
"""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

PENALTIES = {"overfits": 1e-5, "about right": 1.0, "underfits": 1e4}
SHOWN = [1, 3]  # the coefficients of x and x^3


def main(replicates=500):
    truth = br.polynomial_problem()
    X, y = truth.simulate(20, rng=0, replicates=replicates)
    redrawn = truth.mean(X[0]) + np.random.default_rng(1).normal(size=(replicates, 20))
    x = np.linspace(-2, 2, 200)
    grid = br.polynomial_features(x, 5)
    figure, axes = plt.subplots(2, 3, figsize=(12, 7.4), sharey="row", layout="constrained")
    found = {}
    for (top, bottom), (verdict, penalty) in zip(axes.T, PENALTIES.items(), strict=True):
        model = br.Ridge(penalty)
        fits = model.fit(X, y)
        curves = fits.predict(grid).mean
        train = br.bayes_error(fits, X, y).value
        error = np.mean((curves - truth.mean(grid)) ** 2, axis=1)
        # Medians, because a few wild fits would decide a mean.
        medians = f"training error {np.median(train):.2g}, off the truth by {np.median(error):.2g}"
        print(f"penalty {penalty:g}, medians of mean squares: {medians}")
        lines = top.plot(x, curves[:30].T, color="#0072B2", linewidth=0.7, alpha=0.6)
        lines[0].set_label("fits to 30 data sets")
        top.plot(X[0, :, 1], y[0], "o", color="#D55E00", ms=4, label="the first data set")
        top.plot(x, truth.mean(grid), "k--", linewidth=2, label="truth")
        top.set(title=f"penalty {penalty:g}: {verdict}", xlabel="x", ylim=(-8, 8))

        law, coef = br.ridge_law(model, truth, X[0]), model.fit(X[0], redrawn).mean[:, SHOWN]
        mean, cov = law.mean[SHOWN], law.cov[np.ix_(SHOWN, SHOWN)]
        bottom.plot(*coef.T, ".", color="#0072B2", ms=3, label="estimates, over the noise")
        br.plots.ellipse(mean, cov, label="exact 95% ellipse", ax=bottom)
        bottom.plot(*truth.coef[SHOWN], "k*", ms=11, label="truth")
        bottom.set(xlabel="coefficient of $x$", xlim=(-5, 3))
        found[verdict] = {"train": train, "error": error, "coef": coef, "mean": mean, "cov": cov}
    axes[0, 0].set_ylabel("y")
    axes[1, 0].set_ylabel("coefficient of $x^3$")
    for ax in axes[:, -1]:
        ax.legend(loc="upper left")
    figure.savefig("polynomial_fits.png")
    return found


if __name__ == "__main__":
    main()
