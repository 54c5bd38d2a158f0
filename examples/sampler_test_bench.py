"""Six methods on one correlated problem: is each one right, and what does its error cost?"""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def metropolis(target, draws, rng):
    """A sampler of your own needs only the target's log density, or its gradient."""
    chains = np.zeros((4, 2 * draws, len(target.names)))
    for chain in chains:
        for step in range(1, len(chain)):
            here = chain[step - 1]
            proposal = here + rng.normal(0, 0.3, here.shape)
            accept = -rng.exponential() < target.log_prob(proposal) - target.log_prob(here)
            chain[step] = proposal if accept else here
    return target.to_draws(chains[:, draws:])


def main(draws=1000, only=None):
    design = br.designs.Gaussian(correlation=0.98)
    truth = br.Truth(br.Prior(1.0), noise_sd=1.0, design=design, n_features=3)
    X, y = truth.draw(rng=0).simulate(15, rng=1)
    model = br.KnownNoiseModel(br.Prior(1.0), noise_sd=1.0)
    exact = model.fit(X, y)
    methods = {
        "NUTS": br.NUTS(model, draws=draws, rng=0),
        "SMC": br.SMC(model, draws=draws, rng=0),
        "Laplace": br.LaplaceApproximation(model, draws=4 * draws, rng=0),
        "full-rank ADVI": br.ADVI(model, full_rank=True, draws=4 * draws, rng=0),
        "mean-field ADVI": br.ADVI(model, draws=4 * draws, rng=0),
    }
    found = {name: methods[name].fit(X, y) for name in only or methods}
    found["short Metropolis"] = metropolis(model.target(X, y), draws // 5, np.random.default_rng(0))

    # Under any one truth a wrong posterior can be lucky. Averaged over the truths that the data
    # leave possible, its extra KL risk is the KL from the exact predictive to its own.
    X_test = truth.inputs(200, rng=2)
    right = exact.predict(X_test)
    nodes, weights = np.polynomial.hermite_e.hermegauss(20)
    y_test = right.mean + right.sd * nodes[:, None]
    risk = np.log(right.sd).mean()
    print(f"exact posterior: KL risk {risk:.4f} nats")

    figure, axes = plt.subplots(
        2, 3, figsize=(10, 7), sharex=True, sharey=True, layout="constrained"
    )
    costs = {}
    for ax, (name, posterior) in zip(axes.flat, found.items(), strict=False):
        verdict, own = br.agreement(posterior, exact).verdict, posterior.predict(X_test)
        gaps = [np.mean(right.log_prob(row) - own.log_prob(row)) for row in y_test]
        cost = np.average(gaps, weights=weights)
        costs[name] = cost / risk
        print(f"{name}: {verdict}, and costs {cost:.5f} nats more ({cost / risk:.1%})")
        ax.plot(*posterior.coef.reshape(-1, 3).T[:2], ".", ms=2, alpha=0.5, label="draws")
        br.plots.ellipse(exact.mean[:2], exact.cov[:2, :2], ax=ax, label="exact")
        ax.set_title(f"{name}: {verdict}\nKL risk {cost / risk:+.1%}")
    figure.supxlabel("first coefficient")
    figure.supylabel("second coefficient")
    axes[0, 0].legend()
    figure.savefig("sampler_test_bench.png")
    return costs


if __name__ == "__main__":
    main()
