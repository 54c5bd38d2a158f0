"""The best predictive variance is noise plus squared error, and Bayes reports its average."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def one_prediction(ax, error=1.5):
    """The KL risk of predicting N(error, p), where the truth is N(0, 1)."""
    truth, variances = br.Truth([0.0], noise_sd=1.0), np.geomspace(0.5, 30, 120)
    fits = [br.Ridge(0.0, noise_sd=p**0.5).fit([[1.0]], [error]) for p in variances]
    risks = [br.kl_risk(fit, truth, [[1.0]]) for fit in fits]
    parts = {
        "value": "KL risk, the sum of:",
        "discounted_error": "squared error / 2p",
        "uncertainty_penalty": "the price of p ≠ noise variance",
    }
    for (part, label), (colour, line) in zip(parts.items(), br.plots.styles(3), strict=True):
        ax.plot(variances, [getattr(risk, part) for risk in risks], line, c=colour, label=label)
    values, best = [risk.value for risk in risks], risks[0].optimal_variance.item()
    ax.plot(best, min(values), "k*", ms=13, label=f"best: p = noise + error² = {best:g}")
    ax.plot(1, np.interp(1, variances, values), "ko", label="plug-in: p = noise = 1")
    ax.set(xscale="log", xlabel="predictive variance p", ylabel="nats")
    ax.set_title(f"one prediction, which is off by {error:g}")
    print(f"off by {error:g}: the least KL risk is {min(values):.3f}, at variance {best:g}")
    return {"variances": variances, "risks": values, "best": best}


def many_truths(ax, replicates):
    """The best variance needs the truth. Its average over truths from the prior does not."""
    rng, x = np.random.default_rng(0), np.linspace(-2, 2, 41)
    X, grid = br.polynomial_features(np.linspace(-1, 1, 6), 2), br.polynomial_features(x, 2)
    model = br.KnownNoiseModel(br.Prior(1.0), noise_sd=1.0)
    truths = br.Truth(model.prior, 1.0, n_features=3).draw(rng, replicates)
    posteriors = model.fit(X, truths.mean(X) + rng.normal(size=(replicates, len(X))))
    best = br.kl_risk(posteriors, truths, grid).optimal_variance
    bayes = posteriors.predict(grid).variance[0]  # it does not depend on y
    ax.plot(x, best[:20].T, color="0.75", linewidth=0.7)[0].set_label("best, for each of 20 truths")
    ax.plot(x, best.mean(axis=0), "o", c="#D55E00", ms=4, label=f"best, mean of {replicates}")
    ax.plot(x, bayes, color="#0072B2", label="Bayesian predictive variance")
    ax.axhline(1, color="k", linestyle=":", label="plug-in")
    ax.set(xlabel="x (the 6 rows lie between -1 and 1)", ylabel="predictive variance", ylim=(0, 12))
    ax.set_title("quadratic truths drawn from the prior")
    print(f"at x = 2: mean best variance {best[:, -1].mean():.2f}, Bayesian {bayes[-1]:.2f}")
    return {"best for each truth": best, "Bayesian": bayes}


def main(replicates=4000):
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), layout="constrained")
    found = one_prediction(left) | many_truths(right, replicates)
    left.legend()
    right.legend(loc="upper center")
    figure.savefig("predictive_variance.png")
    return found


if __name__ == "__main__":
    main()
