"""Averaging always helps under a convex loss. Under 0-1 loss the vote can be the worse one."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def errors(posterior, X, y, loss):
    return [error(posterior, X, y, loss=loss).value for error in (br.gibbs_error, br.bayes_error)]


def main(sizes=(5, 10, 20, 50, 100, 200)):
    truth = br.Truth([1.0, -2.0, 0.0, 0.5], noise_sd=1.0)
    model, test = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0), truth.simulate(1000, rng=0)
    fits = [model.fit(*truth.simulate(n, rng=1, replicates=100)) for n in sizes]
    squared = np.mean([errors(fit, *test, br.losses.Squared()) for fit in fits], axis=-1).T
    print(f"squared loss, n = {sizes[0]}: Gibbs {squared[0, 0]:.2f}, Bayes {squared[1, 0]:.2f}")

    def on_one_row(mean):
        # A row with x = 0 teaches nothing, so this posterior is N(mean, 1).
        posterior = br.KnownNoiseModel(br.Prior(1.0, mean), noise_sd=1.0).fit([[0]], [0])
        return errors(posterior, [[1]], [1], br.losses.ZeroOne())

    means = np.linspace(-2.5, 2.5, 200)
    zero_one = np.transpose([on_one_row(mean) for mean in means])
    print("0-1 loss, posterior N(-0.1, 1): Gibbs {:.3f}, vote {:.0f}".format(*on_one_row(-0.1)))

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    labels, styles = ["Gibbs: a random draw", "Bayes: the mean or the vote"], br.plots.styles(3)
    for ax, places, curves in ((left, sizes, squared), (right, means, zero_one)):
        for label, curve, (colour, line) in zip(labels, curves, styles, strict=False):
            ax.plot(places, curve, line, color=colour, label=label)
    right.plot(means, 2 * zero_one[0], styles[2][1], color=styles[2][0], label="twice Gibbs")
    worse = zero_one[1] > zero_one[0]
    right.fill_between(means, *zero_one, where=worse, color="0.9", label="the vote is worse")
    left.set(xscale="log", xlabel="rows", ylabel="test error", title="squared loss")
    right.set(xlabel="m, for the posterior N(m, 1)", ylabel="error", title="0-1 loss at x = y = 1")
    left.legend()
    right.legend()
    figure.savefig("bound_gibbs_and_bayes.png")
    return squared, zero_one


if __name__ == "__main__":
    main()
