"""A small network's Gibbs error, Bayes error and PAC-Bayes bound as the rows grow."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pymc as pm

import bayesridge as br


def network(X, y):
    """Four tanh units, and 17 parameters."""
    with pm.Model() as model:
        weights = pm.StudentT("weights", nu=4, sigma=2, shape=(2, 4))
        biases = pm.StudentT("biases", nu=4, sigma=2, shape=4)
        hidden = pm.math.tanh(pm.Data("X", X) @ weights + biases)
        outputs = pm.StudentT("outputs", nu=4, sigma=4, shape=4)
        log_odds = hidden @ outputs + pm.StudentT("level", nu=4, sigma=4)
        pm.Bernoulli("obs", logit_p=log_odds, observed=pm.Data("y", y))
    return model


def disc(n, rng):
    """A point is 1 inside the circle that holds half of them, and 3% of the labels are flipped."""
    X = rng.normal(size=(n, 2))
    inside = np.square(X).sum(axis=1) < 2 * np.log(2)
    return X, (inside ^ (rng.random(n) < 0.03)).astype(float)


def main(sizes=(125, 250, 500, 1000, 2000, 4000), chains=4, draws=500):
    rng, loss, found = np.random.default_rng(0), br.losses.ZeroOne(), {}
    new_rows = disc(10_000, rng)
    for n in sizes:
        X, y = disc(n, rng)
        # Chains settle on different orders of the units. The bound holds however they mixed.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*transitions diverged")
            fit = br.NUTS(network, chains=chains, draws=draws, tune=draws, rng=rng).fit(X, y)
        certificate = br.certify(fit, X, y, loss=loss, rng=rng)
        ensemble = certificate.predictor
        found[n] = {
            "constant guess": certificate.baseline_error,
            "95% bound on the Gibbs error": certificate.bound,
            "Gibbs error": br.gibbs_error(ensemble, *new_rows, loss=loss).value,
            "Bayes error": br.bayes_error(ensemble, *new_rows, loss=loss).value,
        }
    table = pd.DataFrame(found).T.rename_axis("rows")
    print(table.round(3).to_string())

    figure, ax = plt.subplots(figsize=(6.4, 4.4), layout="constrained")
    for name, (colour, line) in zip(table, br.plots.styles(4), strict=True):
        ax.semilogx(table[name], line + "o", color=colour, label=name, ms=4)
    ax.set_xticks(sizes, map(str, sizes))
    ax.minorticks_off()
    ax.set(xlabel="training rows", ylabel="0-1 error of the certified ensemble", ylim=(0, None))
    ax.legend()
    figure.savefig("bound_network.png")
    return table


if __name__ == "__main__":
    main()
