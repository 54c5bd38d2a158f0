"""C_L, leave-one-out and the evidence usually come near the choice that cheats with test rows."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes

import bayesridge as br

PENALTIES = np.geomspace(1e-2, 1e3, 41)


def split(X, y, splits):
    """Many splits into 80 training rows and the rest, each scaled by its training rows."""
    rng = np.random.default_rng(0)
    train, test = np.split(np.array([rng.permutation(len(y)) for _ in range(splits)]), [80], axis=1)
    mean, sd = X[train].mean(axis=1, keepdims=True), X[train].std(axis=1, keepdims=True)
    return [((X[rows] - mean) / sd, y[rows]) for rows in (train, test)]


def main(splits=80):
    X, labels = load_breast_cancer(return_X_y=True)
    problems = {
        "diabetes": load_diabetes(return_X_y=True),
        "breast cancer, labels -1 and +1": (X, 2 * labels - 1),
    }
    figure, axes = plt.subplots(1, 2, figsize=(11, 4.8), layout="constrained")
    found = {}
    for ax, (name, data) in zip(axes, problems.items(), strict=True):
        (X, y), test = split(*data, splits)
        fits = [br.Ridge(penalty, intercept=True).fit(X, y) for penalty in PENALTIES]
        errors = np.array([br.bayes_error(fit, *test).value for fit in fits])
        with warnings.catch_warnings():
            # In a few splits a criterion wants no penalty. That is part of the cost being measured.
            warnings.filterwarnings("ignore", ".*picks the smallest penalty")
            picks = {
                criterion: br.TunedRidge(criterion, penalties=PENALTIES, intercept=True).fit(X, y)
                for criterion in ("mallows", "loo", "log_evidence")
            }
        print(f"{name}: squared test error above the cheat's, over {splits} splits")
        found[name] = {}
        for pick, fit in (picks | {"least training error": fits[0]}).items():
            excess = found[name][pick] = br.bayes_error(fit, *test).value / errors.min(axis=0) - 1
            print(f"  {pick:21} median {np.median(excess):6.1%}, at worst {excess.max():6.1%}")
        ax.plot(PENALTIES, errors[:, 0], "k", linewidth=2, label="test error")
        cheat = PENALTIES[errors[:, 0].argmin()], errors[:, 0].min()
        ax.plot(*cheat, "k*", ms=16, mfc="gold", zorder=5, label="cheating: least test error")
        path = br.ridge_path(X[0], y[0], PENALTIES, intercept=True)
        br.plots.criteria(path, ax=ax).set_title(name)
        ax.get_legend().remove()
    title = "one split; dots: the penalty that each criterion picks from the 80 training rows"
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, title=title)
    figure.savefig("choosing_the_penalty.png")
    return found


if __name__ == "__main__":
    main()
