"""How fast a Gaussian process learns functions of known smoothness, against the theory."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

NOISE_SD = 0.1
#: The kernel's smoothness and the truth's.
CASES = [(2.5, 1.0), (1.5, 1.0), (1.5, 1.5), (2.5, 2.5)]


def cosine_series(x, smoothness, terms=1000):
    """A function on [0, 1] with derivatives of every order below ``smoothness``."""
    j = np.arange(1, terms + 1)
    signs = np.random.default_rng(0).choice([-1, 1], terms)
    return np.cos(np.pi * np.outer(x, j)) @ (signs * j ** -(smoothness + 0.5))


def squared_error(model, true_smoothness, n, replicates, rng):
    """The mean of (posterior mean - f)^2 over n evenly spaced inputs, and over the noise."""
    X = (np.arange(n)[:, None] + 0.5) / n
    f = cosine_series(X, true_smoothness)
    y = f + rng.normal(0, NOISE_SD, (replicates, n))
    return np.mean((model.fit(X, y).predict(X).mean - f) ** 2)


def main(sizes=(64, 128, 256, 512, 1024), replicates=100):
    rng, sizes = np.random.default_rng(0), np.array(sizes)
    figure, ax = plt.subplots(figsize=(8.5, 4.4), layout="constrained")
    print("The exponent r in: mean squared error ~ n^-r\nkernel  truth  measured  theory")
    exponents = []
    looks = zip(CASES, br.plots.styles(len(CASES)), "osD^", strict=False)
    for (smoothness, true_smoothness), (colour, _), marker in looks:
        model = br.GaussianProcess(br.kernels.Matern(smoothness), NOISE_SD)
        errors = [squared_error(model, true_smoothness, n, replicates, rng) for n in sizes]
        measured = -np.polyfit(np.log(sizes), np.log(errors), 1)[0]
        theory = br.gaussian_process_rate(smoothness, true_smoothness)
        print(f"{smoothness:6}{true_smoothness:7}{measured:10.2f}{theory:8.2f}")
        exponents.append((measured, theory))
        label = f"kernel {smoothness}, truth {true_smoothness}"
        ax.loglog(sizes, errors, marker, color=colour, label=label)
        ax.loglog(sizes, errors[-1] * (sizes / sizes[-1]) ** -theory, "--", color=colour)
    ax.plot([], [], "--", color="0.4", label="theory's slope")
    ax.set_xticks(sizes, sizes)
    ax.set_xticks([], minor=True)
    ax.set(xlabel="training rows n", ylabel="mean squared error of f at the training inputs")
    ax.legend(title="smoothness", loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig("gaussian_process_rate.png")
    return exponents


if __name__ == "__main__":
    main()
