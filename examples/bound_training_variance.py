"""The training-variance bound against the true Gibbs error, for exact and MCMC posteriors."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

TRUTH = br.polynomial_problem(degree=3)
MODEL = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
LOSS = br.losses.ClippedSquared(9.0)


def measure(learner, n, replicates):
    """The true Gibbs error, and for each prior the bound as a function of the trade-off."""
    X, y = TRUTH.simulate(n, rng=0, replicates=replicates)
    posterior = learner.fit(X, y).gaussian()
    true = br.gibbs_error(posterior, *TRUTH.simulate(400, 1, replicates), loss=LOSS).value.mean()
    best = br.best_prior(MODEL.fit(*TRUTH.simulate(n, rng=2, replicates=200)))

    def bound(prior):
        return lambda tradeoff=None: br.training_variance_bound(
            posterior, X, y, prior=prior, loss=LOSS, tradeoff=tradeoff
        )

    return true, {"model's prior": bound(MODEL.prior), "best prior": bound(best)}


def main(sizes=(25, 50, 100, 200, 400), sampled=(50, 200), replicates=60, sampled_replicates=4):
    exact = {n: measure(MODEL, n, replicates) for n in sizes}
    sampler = br.NUTS(MODEL, draws=500, chains=2, rng=3)
    mcmc = {n: measure(sampler, n, sampled_replicates) for n in sampled}
    shown, tradeoffs = sampled[-1], np.geomspace(0.6, 30, 15)
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.6), sharey=True, layout="constrained")
    for label, (colour, line) in zip(exact[shown][1], br.plots.styles(2), strict=True):
        bounds = [found[label]().bound for _, found in exact.values()]
        left.plot(sizes, bounds, line, color=colour, label=f"bound, {label}")
        bounds = [exact[shown][1][label](tradeoff).bound for tradeoff in tradeoffs]
        right.plot(tradeoffs, bounds, line, color=colour)
        for ax, places, results in (
            (left, sampled, [found[label]() for _, found in mcmc.values()]),
            (right, tradeoffs[::2], [mcmc[shown][1][label](t) for t in tradeoffs[::2]]),
        ):
            values, errors = np.transpose([(one.bound, 2 * one.se) for one in results])
            name = f"MCMC, {label} (± 2 se)" if ax is left else None
            ax.errorbar(places, values, errors, fmt="o", color=colour, label=name)
        for source, runs in (("exact", exact), ("MCMC", mcmc)):
            found = runs[shown][1][label]()
            print(f"n = {shown}, {label}, {source}: {found.bound:.2f} ± {found.se:.2f}")
    print(f"n = {shown}, true Gibbs error: {exact[shown][0]:.2f}")
    left.plot(sizes, [true for true, _ in exact.values()], "k:", label="true Gibbs error")
    right.axhline(exact[shown][0], color="k", linestyle=":")
    left.set(xscale="log", yscale="log", xlabel="rows", title="at the optimal trade-off")
    left.set_ylabel("squared error, clipped at 9")
    left.set_xticks(sizes, map(str, sizes))
    left.set_yticks([1, 2, 3, 5, 9], ["1", "2", "3", "5", "9"])
    left.minorticks_off()
    right.set(xscale="log", xlabel="trade-off", title=f"with {shown} rows")
    counts = f"{replicates} data sets for the lines, {sampled_replicates} for the points"
    figure.legend(loc="outside lower center", ncols=5, title=counts)
    figure.savefig("bound_training_variance.png")
    return exact, mcmc


if __name__ == "__main__":
    main()
