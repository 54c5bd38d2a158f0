"""What a prior of the wrong shape costs: the exact sparse learner, a horseshoe and a Gaussian."""

import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import pytensor

import bayesridge as br

MODELS = Path(__file__).resolve().parents[1] / "models"


def kl_divergence(fit, data):
    # The truth can lie beyond the draws, so they are scored by a Gaussian with their moments.
    return br.kl_risk(fit, data.truth, data.X_test, moment_matched=isinstance(fit, br.Draws))


def main(replicates=40, models=("horseshoe",), mode=None, **nuts):
    prior = br.SparseCoefficients(nonzero=2, sd=2.0)
    learners = {
        "exact sparse": br.SparseModel(prior, noise_sd=1.0),
        # Of all Gaussian priors, the one with the truth's variance has the least risk.
        "best Gaussian": br.KnownNoiseModel(br.Prior(sd=2.0 * (2 / 10) ** 0.5), noise_sd=1.0),
    }
    for name in models:
        # Unlike the other two, this model is not told the noise sd.
        build = br.load_model(MODELS / f"{name}.py")
        learners[name] = br.NUTS(build, **{"target_accept": 0.99} | nuts)
    truths = {"2 of 10 coefficients": br.Truth(prior, noise_sd=1.0, n_features=10)}
    metrics = [kl_divergence, "estimation_error"]
    with warnings.catch_warnings(), pytensor.config.change_flags(mode=mode or pytensor.config.mode):
        # The replicates that these are about are counted below.
        warnings.filterwarnings("ignore", ".*(beyond the draws|transitions diverged)")
        results = br.run_study(truths, learners, [15], metrics, replicates=replicates, test_rows=50)
    baseline, *others = br.study_summary(results).query("metric == 'kl_divergence'").itertuples()
    print(f"exact sparse: KL risk {baseline.mean:.3f} ± {baseline.se:.3f}")
    for row in others:
        print(
            f"{row.learner}: {row.mean:.3f}, a difference of {row.difference:+.3f} ± "
            f"{row.difference_se:.3f}; {row.flagged} of {replicates} flagged for their draws"
        )
    figure, axes = plt.subplots(1, 2, figsize=(11, 3.2), layout="constrained")
    for ax, metric in zip(axes, results["metric"].to_numpy(), strict=True):
        br.plots.study(results, metric, ax=ax).margins(y=0.25)
    figure.savefig("study_sparse_truth.png")
    return results


if __name__ == "__main__":
    main()
