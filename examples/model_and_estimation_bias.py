"""A penalty trades variance for estimation bias. The model's own bias stays as it is.

The errors are exact, and taken at the training inputs, where least squares has no estimation bias.
"""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

PENALTIES = np.geomspace(1e-4, 100, 61)
PARTS = {
    "model_bias": ("squared model bias", "#E69F00"),
    "estimation_bias": ("squared estimation bias", "#0072B2"),
    "variance": ("variance", "#CC79A7"),
}


def main(n=30, shown=10.0):
    x = np.linspace(-1, 1, n)
    X = br.polynomial_features(x, 5)
    truth = br.Truth(np.zeros(6), noise_sd=1.5, nonlinear=lambda X: np.sign(X[..., 1]))  # a step
    splits = [br.ridge_law(br.Ridge(penalty), truth, X).error_split(X) for penalty in PENALTIES]
    found = {part: np.array([getattr(split, part) for split in splits]) for part in PARTS}
    total = sum(found.values())
    for index in (0, total.argmin(), -1):
        terms = (f"{label} {found[part][index]:.3f}" for part, (label, _) in PARTS.items())
        print(f"penalty {PENALTIES[index]:<7.2g}", ", ".join(terms))

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
    labels, colours = zip(*PARTS.values(), strict=True)
    step, mean_fit = truth.mean(X), X @ br.ridge_law(br.Ridge(shown), truth, X).mean
    best = br.Ridge(0.0).fit(X, step).predict(X).mean
    left.plot(x, step, "k:", linewidth=2, label="truth")
    left.plot(x, best, "k", label="best quintic")
    left.plot(x, mean_fit, "--", color=colours[1], label=f"average fit at penalty {shown:g}")
    left.fill_between(x, step, best, color=colours[0], alpha=0.7, label="model bias")
    left.fill_between(x, best, mean_fit, color=colours[1], alpha=0.2, label="estimation bias")
    left.set(xlabel="x", ylabel="y", title="two gaps between the truth and the average fit")
    right.stackplot(PENALTIES, *found.values(), labels=labels, colors=colours, alpha=0.7)
    right.plot(PENALTIES[total.argmin()], total.min(), "k*", ms=13, label="least error")
    right.set(xscale="log", xlabel="penalty", ylabel="squared error beyond the noise")
    right.set(xlim=PENALTIES[[0, -1]], title="the three parts, stacked")
    left.legend(loc="upper left")
    right.legend(loc="upper left", reverse=True)
    figure.savefig("model_and_estimation_bias.png")
    return found


if __name__ == "__main__":
    main()
