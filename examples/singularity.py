"""Bias and variance through n = d, and the small singular values that cause the peak."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main(d=40, replicates=30):
    truth = br.Truth(np.full(d, d**-0.5), noise_sd=0.5)
    sizes = np.arange(4, 2 * d + 1, 2)
    designs = [truth.inputs(int(n), rng=int(n), replicates=replicates) for n in sizes]
    figure, axes = plt.subplots(2, 3, figsize=(12, 6.8), layout="constrained")
    variances = {}
    for ax, penalty in zip(axes[0], [1e-6, 1e-3, 1.0], strict=True):
        laws = [br.ridge_law(br.Ridge(penalty), truth, X) for X in designs]
        limit = br.proportional_risk(d / sizes, penalty / sizes, signal=1.0, noise_sd=0.5)
        for part, colour, marker in (
            ("squared_bias", "#0072B2", "o"),
            ("variance", "#D55E00", "s"),
        ):
            means = [getattr(law, part).mean() for law in laws]
            ax.plot(sizes, means, marker, color=colour, ms=3, label=part.replace("_", " "))
            ax.plot(sizes, getattr(limit, part), color=colour, linewidth=1)
        variances[penalty] = {n: law.variance for n, law in zip(sizes, laws, strict=True)}
        peak = sizes[np.argmax(means)]
        print(f"penalty {penalty:<6g} largest variance {max(means):.3g} at n = {peak}")
        ax.set(title=f"penalty {penalty:g}", xlabel=f"n (d = {d})", yscale="log", ylim=(1e-2, 1e3))
    exact = {n: br.ridgeless_risk(n, d, signal=1.0, noise_sd=0.5).variance for n in sizes}
    print(f"no penalty, exact variance: {exact[d]:.3g} at n = {d}, {exact[2 * d]:.3g} at {2 * d}")
    axes[0, 0].set_ylabel("estimation error")
    axes[0, 2].legend(title="lines: proportional limit")
    for ax, n in zip(axes[1], [d // 2, d, 2 * d], strict=True):
        values = np.linalg.svdvals(truth.inputs(n, rng=0, replicates=200)).ravel() / np.sqrt(n)
        s = np.linspace(0.001, 2.6, 400)
        ax.hist(values, 40, density=True, color="#56B4E9", label="simulated")
        density = 2 * s * br.marchenko_pastur(s**2, d / n) * max(d / n, 1)
        ax.plot(s, density, "k", label="Marchenko-Pastur")
        ax.set(title=f"n = {n}", xlabel=r"singular value of $X / \sqrt{n}$", ylabel="density")
    axes[1, 2].legend()
    figure.savefig("singularity.png")
    return variances, exact


if __name__ == "__main__":
    main()
