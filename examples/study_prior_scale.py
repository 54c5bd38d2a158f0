"""What a wrong prior scale costs the Bayesian, the plug-in and empirical Bayes."""

import warnings

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br


def main(replicates=1000):
    n, d, true_sds, ratios = 15, 10, [0.3, 1.0, 3.0], np.geomspace(0.1, 10, 21)
    figure, axes = plt.subplots(1, 3, figsize=(12, 4.4), sharey=True, layout="constrained")
    found = {true_sd: {} for true_sd in true_sds}
    for ax, true_sd in zip(axes, true_sds, strict=True):
        truth, assumed = br.Truth(br.Prior(true_sd), 1.0, n_features=d), true_sd * ratios
        X, X_test = truth.inputs(n, 0, replicates), truth.inputs(50, 1, replicates)
        families = {
            "Bayes": [br.KnownNoiseModel(br.Prior(sd), 1.0) for sd in assumed],
            "plug-in": [br.Ridge(sd**-2, noise_sd=1.0) for sd in assumed],
        }
        *styles, (third, dashes) = br.plots.styles(3)
        for (name, models), (colour, line) in zip(families.items(), styles, strict=True):
            risks = np.array([r.value.mean() for r in br.bayes_risk(models, truth, X, X_test)])
            ax.plot(assumed, risks, line, color=colour, label=name)
            found[true_sd][name] = risks
            best = assumed[risks.argmin()]
            print(f"true sd {true_sd}: {name} is best at sd {best:.2g}, risk {risks.min():.3f}")
        learner = {"empirical Bayes": br.EmpiricalBayes()}
        with warnings.catch_warnings():
            # In some small data sets it finds no signal. That is part of the risk being measured.
            warnings.filterwarnings("ignore", ".*The evidence is greatest")
            study = br.run_study(
                {"truth": truth}, learner, [n], ["kl_risk"], replicates=replicates, test_rows=20
            )
        mean, se = study["mean"].item(), study["se"].item()
        found[true_sd]["empirical Bayes"] = mean, se
        print(f"true sd {true_sd}: empirical Bayes has risk {mean:.3f} ± {se:.3f}")
        ax.axhline(mean, linestyle=dashes, color=third, label="empirical Bayes (noise unknown too)")
        ax.axvline(true_sd, color="grey", linewidth=0.8, label="true prior sd")
        ax.set(xscale="log", yscale="log", xlabel="assumed prior sd", title=f"true sd {true_sd:g}")
    axes[0].set_ylabel(f"KL risk in nats (n = {n}, d = {d})")
    axes[0].set_yticks([0.2, 0.5, 1, 2, 5, 10], ["0.2", "0.5", "1", "2", "5", "10"])
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig("study_prior_scale.png")
    return ratios, found


if __name__ == "__main__":
    main()
