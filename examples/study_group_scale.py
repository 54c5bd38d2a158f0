"""What a wrong prior on the scale of group effects costs, under each true scale."""

import matplotlib.pyplot as plt
import numpy as np
import pymc as pm

import bayesridge as br

GROUPS = 12


def varying_intercepts(scale):
    """The sd of the groups' intercepts is within a factor of about two of ``scale``."""

    def build(X, y):
        with pm.Model() as model:
            group = pm.Data("X", X)[:, 0].astype("int64")
            tau = pm.LogNormal("tau", np.log(scale), 0.35)
            intercepts = tau * pm.Normal("z", shape=GROUPS)
            pm.Normal("obs", intercepts[group], 1.0, observed=pm.Data("y", y))
        return model

    return build


def groups(rng, n):
    return rng.integers(GROUPS, size=(n, 1))


def truth(true_scale):
    return br.Truth.from_model(varying_intercepts(true_scale), n_features=1, design=groups)


def main(scales=(0.1, 0.25, 0.6, 1.5, 4.0), replicates=40):
    truths = br.sweep(truth, true_scale=scales)
    learners = br.sweep(
        lambda assumed_scale: br.NUTS(varying_intercepts(assumed_scale), target_accept=0.9),
        assumed_scale=scales,
    )
    results = br.run_study(
        truths, learners, [36], ["excess_risk"], replicates=replicates, test_rows=40
    )
    print(br.minimax(results, "excess_risk").to_string())
    figure, ax = plt.subplots(figsize=(6.4, 4.8), layout="constrained")
    br.plots.heat_map(results, "excess_risk", x="assumed_scale", y="true_scale", ax=ax)
    ax.set_title(f"{GROUPS} groups, 36 rows", loc="left")
    figure.savefig("study_group_scale.png")
    return results


if __name__ == "__main__":
    main()
