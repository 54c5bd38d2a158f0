"""The bounds side by side as the rows grow, with cases where tandem and split-kl are tighter."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def regression(n, rng):
    """Residuals have sd 1, far below the level at which the loss is clipped."""
    truth = br.Truth([1.0, -1.0, 0.5], 1.0)
    X, y = truth.simulate(n, rng)
    model, loss, k = br.KnownNoiseModel(br.Prior(1.0), 1.0), br.losses.ClippedSquared(100.0), n // 3
    fit, held_out = model.fit(X, y), (model.fit(X[:k], y[:k]), X[k:], y[k:])
    # The posterior may use all rows, but a learnt prior is certified on the others only.
    learnt = held_out[0].as_prior()
    bounds = {
        "a random draw: kl": br.certify(fit, X, y, loss=loss),
        "a random draw: split-kl": br.certify(fit, X, y, loss=loss, method="split-kl"),
        "a random draw: kl, learnt prior": br.certify(fit, X[k:], y[k:], prior=learnt, loss=loss),
        "fitted on a third: betting": br.certify_held_out(*held_out, loss=loss),
    }
    true = br.gibbs_error(fit, *truth.simulate(20_000, rng=100), loss=loss).value
    return {name: one.bound for name, one in bounds.items()} | {"a random draw: true error": true}


def classes(n, rng):
    """A posterior that is wide for its margin: draws err often, but seldom together."""
    X, y = br.GaussianClasses([[-3.0] + [0] * 19, [3.0] + [0] * 19]).simulate(n, rng)
    model, loss, k = br.KnownNoiseModel(br.Prior(1.0), 0.2 * n**0.5), br.losses.ZeroOne(), n // 2
    fit = model.fit(X, y)
    bounds = {
        "the vote: twice kl": br.certify(fit, X, y, loss=loss).majority_vote(),
        "the vote: tandem": br.certify(fit, X, y, loss=loss, method="tandem"),
        "fitted on a half: binomial": br.certify_held_out(
            model.fit(X[:k], y[:k]), X[k:], y[k:], loss=loss
        ),
    }
    return {name: one.bound for name, one in bounds.items()}


def main(sizes=(100, 300, 1000, 3000, 10_000, 30_000), repeats=5):
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
    labels = {regression: "squared error, clipped at 100", classes: "0-1 error"}
    found = {}
    for ax, (case, label) in zip(axes, labels.items(), strict=True):
        runs = [[case(n, rng) for rng in range(repeats)] for n in sizes]
        for name, (colour, line) in zip(runs[0][0], br.plots.styles(6), strict=False):
            medians = found[name] = np.median([[run[name] for run in each] for each in runs], 1)
            ax.loglog(sizes, medians, line + "o", color=colour, label=name, ms=4)
            print(f"{name:32}", *(f"{value:7.3g}" for value in medians))
        ax.set(xlabel="rows in all", ylabel=f"95% bound on the {label}")
        ax.yaxis.set_major_formatter("{x:g}")
        ax.legend()
    figure.savefig("bound_against_rows.png")
    return found


if __name__ == "__main__":
    main()
