"""The risk of MCMC posteriors lies on the exact curve of risk against the assumed prior scale."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main(replicates=16, sampled=(0.3, 0.5, 1.0, 3.0)):
    n, truth = 8, br.Truth(br.Prior(1.0), noise_sd=1.0, n_features=4)
    grid = np.geomspace(0.25, 4, 25)
    exact = {f"exact {sd}": br.KnownNoiseModel(br.Prior(sd), 1.0) for sd in [*grid, *sampled]}
    mcmc = {f"NUTS {sd}": br.NUTS(exact[f"exact {sd}"], tune=200) for sd in sampled}
    study = br.run_study(
        {"truth": truth}, exact | mcmc, [n], ["kl_risk"], replicates=replicates, test_rows=10
    ).squeeze()
    curve = study["mean"].sel(learner=[f"exact {sd}" for sd in grid])
    pairs = [study.sel(learner=f"NUTS {sd}", baseline=f"exact {sd}") for sd in sampled]
    columns = ("mean", "se", "difference", "difference_se")
    risk, se, gap, gap_se = (np.array([pair[name] for pair in pairs]) for name in columns)
    X, X_test = truth.inputs(n, 0, replicates=2000), truth.inputs(10, 1, replicates=2000)
    closed_form = br.bayes_risk([exact[f"exact {sd}"] for sd in grid], truth, X, X_test)
    for sd, pair in zip(sampled, pairs, strict=True):
        print(
            f"prior sd {sd}: NUTS {pair['mean']:.3f}, which is exact {pair['difference']:+.4f} "
            f"± {pair['difference_se']:.4f}; {pair['flagged'].sum():d} of {replicates} flagged"
        )
    (blue, _), (orange, _), (green, dashes) = br.plots.styles(3)
    figure, (top, bottom) = plt.subplots(
        2, sharex=True, height_ratios=[2, 1], figsize=(7, 6), layout="constrained"
    )
    top.plot(grid, curve, color=blue, label=f"exact posterior, {replicates} data sets")
    top.plot(grid, [r.value.mean() for r in closed_form], dashes, color=green, label="Bayes risk")
    top.errorbar(sampled, risk, 2 * se, fmt="o", color=orange, label="NUTS, the same data sets")
    top.set(ylabel="KL risk ± 2 standard errors", title=f"true prior sd 1, n = {n}, d = 4")
    top.legend()
    bottom.axhline(0, color=blue)
    bottom.errorbar(sampled, gap, 2 * gap_se, fmt="o", color=orange)
    bottom.set(xscale="log", xlabel="assumed prior sd", ylabel="NUTS - exact\n± 2 standard errors")
    bottom.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
    bottom.minorticks_off()
    figure.savefig("study_mcmc_risk.png")
    return {"sd": grid, "Bayes risk": [r.value.mean() for r in closed_form], "NUTS - exact": gap}


if __name__ == "__main__":
    main()
