"""-log evidence is a PAC-Bayes objective: the summed Gibbs training log loss plus the KL.

The set-up is that of Germain, Bach, Lacoste and Lacoste-Julien (2016), figure 1b.
"""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main(degrees=range(1, 8)):
    rng = np.random.RandomState(42)
    x = 2 * np.pi * rng.rand(15)
    y = np.sin(x) + rng.normal(0, 0.25, 15)
    model = br.KnownNoiseModel(br.Prior(sd=200**0.5), noise_sd=0.25)
    grid, curves, terms = np.linspace(0, 2 * np.pi, 200), {}, []
    for degree in degrees:
        X = br.polynomial_features(x, degree)
        posterior = model.fit(X, y)
        loss = len(y) * br.gibbs_error(posterior, X, y, loss=br.losses.Log()).value
        terms.append((-posterior.log_evidence, loss, posterior.gaussian().kl(model.prior)))
        curves[degree] = posterior.predict(br.polynomial_features(grid, degree)).mean
        print(
            "degree {}: -log evidence {:.4f} = loss {:.4f} + KL {:.4f}".format(degree, *terms[-1])
        )

    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
    labels, styles = ["-log evidence", "summed Gibbs log loss", "KL"], br.plots.styles(3)
    best = degrees[np.argmin(terms, axis=0)[0]]
    for degree, (colour, line) in zip([best, degrees[0], degrees[-1]], styles, strict=True):
        left.plot(grid, curves[degree], line, color=colour, label=f"degree {degree}")
    left.plot(x, y, "ko", label="data")
    left.set(xlabel="x", ylabel="y", ylim=(-2, 2.5), title="posterior means")
    for label, values, (colour, line) in zip(labels, np.transpose(terms), styles, strict=True):
        right.plot(degrees, values, line, marker="o", color=colour, label=label)
    right.set(xlabel="degree", ylabel="nats", ylim=(0, 80), title=f"the sum is least at {best}")
    left.legend(loc="upper center", ncols=2)
    right.legend(loc="upper left")
    figure.savefig("bound_evidence.png")
    return dict(zip(degrees, terms, strict=True))


if __name__ == "__main__":
    main()
