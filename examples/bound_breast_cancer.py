"""Guarantees on the breast cancer data: the kl bound beats VC, and held-out rows do better still.

Each bound holds separately at 95%. Quoting the least of them would cost a union bound. The first
two groups scale the columns on all rows, so they hold only if that scaling counts as known.
"""

from dataclasses import replace

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer

import bayesridge as br

METHODS = {
    "linear": "linear bound",
    "quadratic": "quadratic bound",
    "mcallester": "McAllester's bound",
    "kl": "kl bound",
    "catoni": "Catoni's bound",
}


def main():
    table = load_breast_cancer(as_frame=True).frame
    X, y = table.drop(columns="target").to_numpy(), np.where(table["target"], 1, -1)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    prior, loss = br.Prior(sd=1.0), br.losses.ZeroOne()
    conjugate = br.KnownNoiseModel(prior, noise_sd=1.0).fit(X, y)
    optimised = br.BoundMinimizer(prior, loss).fit(X, y)

    def certify(posterior, method="kl"):
        return br.certify(posterior, X, y, prior=prior, loss=loss, method=method)

    error = br.bayes_error(conjugate, X, y, loss=loss).value
    dimension = br.learning_theory.half_space_dimension(X.shape[1], intercept=False)
    vc = br.learning_theory.vc_bound(error, len(y), dimension, delta=0.05)
    vc = replace(certify(conjugate), bound=vc, train_loss=error, kl=0.0, method="VC")
    split = br.certify_table(table, "target")
    groups = {
        "Bayesian regression on all 569 rows*": {
            "its mean: VC bound": vc,
            **{f"a random draw: {name}": certify(conjugate, key) for key, name in METHODS.items()},
        },
        "A posterior trained on all rows to make the bound small*": {
            "its majority vote: twice the kl bound": certify(optimised).majority_vote(),
            "a random draw: kl bound": certify(optimised),
        },
        "Scaling and prior learnt on half the rows, bound from the other half": {
            "a random draw: Catoni's bound": split.pac_bayes,
            "one classifier: test-set bound": split.certificate,
        },
    }

    figure, axes = plt.subplots(
        3, figsize=(9.5, 6.4), sharex=True, height_ratios=[3, 1, 1], layout="constrained"
    )
    for ax, (title, results) in zip(axes, groups.items(), strict=True):
        br.plots.bounds(results, ax=ax).set(xlabel="", xlim=(0, 1.1))
        ax.set_title(title, loc="left", fontsize=11)
        ax.get_legend().remove()
        print(title)
        for label, result in results.items():
            print(f"  {label}: {np.ceil(1e4 * result.bound) / 1e4:.4f}")
    axes[0].legend(["error seen on the rows", "margin that the bound adds"], loc="lower right")
    axes[-1].set_xlabel("with 95% confidence, at most this share of new patients is misclassified")
    figure.supxlabel("* valid only if the scaling of the columns counts as known", fontsize=9)
    figure.savefig("bound_breast_cancer.png")
    return [{label: one.bound for label, one in group.items()} for group in groups.values()]


if __name__ == "__main__":
    main()
