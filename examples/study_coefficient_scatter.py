"""Over training sets, logistic coefficients scatter roughly like a Gaussian. L1 ones do not."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats
from sklearn.linear_model import SGDClassifier

import bayesridge as br


def main(replicates=600):
    coef = np.array([1.5, 0.3, 0.0, 0.0])
    truth = br.GaussianClasses([-coef / 2, coef / 2])
    data = list(zip(*truth.simulate(100, 0, replicates), strict=True))
    l2 = br.LogisticRegression(penalty=1.0)
    # SGD is approximate, but LogisticRegression spells its L1 penalty differently by release.
    l1 = SGDClassifier(
        "log_loss", penalty="l1", alpha=0.05, fit_intercept=False, tol=None, random_state=0
    )
    fits = {
        "logistic, L2 penalty": np.array([l2.fit(X, y).mean for X, y in data]),
        "logistic, L1 penalty": np.array([l1.fit(X, y).coef_[0] for X, y in data]),
    }
    normal = stats.norm.ppf((np.arange(replicates) + 0.5) / replicates)
    figure, axes = plt.subplots(1, 3, figsize=(12.5, 4.4), layout="constrained")
    for (name, w), (colour, _) in zip(fits.items(), br.plots.styles(2), strict=True):
        axes[0].plot(w[:, 0], w[:, 1], ".", color=colour, markersize=3, alpha=0.6, label=name)
        for column, ax in enumerate(axes[1:]):
            values = np.sort(w[:, column])
            ax.plot(normal, values, ".", color=colour, markersize=3)
            ax.plot(normal, values.mean() + values.std() * normal, color=colour, linewidth=0.7)
            ax.set(xlabel="standard normal quantile", ylabel=f"coefficient {column + 1}")
            ax.set_title(f"true value {coef[column]:g} (lines: Gaussian fits)")
            print(
                f"{name}, coefficient {column + 1}: mean {values.mean():.2f}, "
                f"sd {values.std():.2f}, exactly zero in {np.mean(values == 0):.0%}"
            )
    axes[0].plot(*coef[:2], "k+", markersize=8, markeredgewidth=1.5, label="truth")
    axes[0].set(xlabel="coefficient 1", ylabel="coefficient 2", title=f"{replicates} training sets")
    figure.legend(loc="outside lower center", ncols=3, markerscale=2)
    figure.savefig("study_coefficient_scatter.png")
    return fits


if __name__ == "__main__":
    main()
