"""As a model grows, its training error keeps falling, but its test error turns and rises."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

NOISE_SD, SIZES = 0.5, np.arange(2, 17)
BASES = {
    "powers of x": lambda x, p: br.polynomial_features(x, p - 1),
    "Gaussian bumps": lambda x, p: br.rbf_features(x, np.linspace(-1, 1, p), width=2 / p),
}


def main(n=25, replicates=400):
    rng, x, x_test = np.random.default_rng(0), np.linspace(-1, 1, n), np.linspace(-1, 1, 200)
    f, f_test = np.sin(5 * x), np.sin(5 * x_test)
    y = f + rng.normal(0, NOISE_SD, (replicates, n))
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.8), sharey=True, layout="constrained")
    found = {}
    for ax, (name, basis) in zip(axes, BASES.items(), strict=True):
        train, test, parts = [], [], []
        for p in SIZES:
            fits = br.Ridge(0.0).fit(basis(x, p), y)
            curves = fits.predict(basis(x_test, p)).mean
            train.append(br.bayes_error(fits, basis(x, p), y).value)
            test.append(NOISE_SD**2 + np.mean((curves - f_test) ** 2, axis=1))
            parts.append(br.bias_variance(curves, f_test, unbiased=True))
        train, test, (bias, variance) = np.array(train), np.array(test), np.transpose(parts)
        for label, errors, colour in (("training", train, "#0072B2"), ("test", test, "#D55E00")):
            ax.plot(SIZES, errors[:, :25], color=colour, linewidth=0.5, alpha=0.25)
            ax.plot(SIZES, errors.mean(axis=1), color=colour, linewidth=2.5, label=f"{label} error")
        ax.plot(SIZES, bias, "--", color="#009E73", label="squared bias")
        ax.plot(SIZES, variance, "-.", color="#CC79A7", label="variance")
        ax.axhline(NOISE_SD**2, color="k", linestyle=":", label="noise")
        best, least = SIZES[test.mean(axis=1).argmin()], test.mean(axis=1).min()
        ax.plot(best, least, "k*", ms=13, label="least test error")
        ax.set(title=name, xlabel=f"coefficients, fitted to {n} rows by least squares", ylim=(0, 1))
        print(f"{name}: the test error is least, {least:.3f}, with {best} coefficients")
        found[name] = {"train": train, "test": test, "bias": bias, "variance": variance}
    axes[0].set_ylabel("mean squared error")
    title = f"thick lines: means of {replicates} data sets; thin lines: single data sets"
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=6, title=title)
    figure.savefig("training_and_test_error.png")
    return found


if __name__ == "__main__":
    main()
