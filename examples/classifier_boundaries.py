"""LDA, QDA and logistic regression beside the Bayes classifier: two covariances need a curve."""

import matplotlib.pyplot as plt
import numpy as np

import bayesridge as br

MEANS = [[-1.0, 0.0], [1.0, 0.5]]
TILTED, WIDE, NARROW = [[1.5, 0.7], [0.7, 1]], [[4, 1], [1, 3]], [[0.3, -0.1], [-0.1, 0.4]]
TRUTHS = {
    "One covariance": br.GaussianClasses(MEANS, TILTED),
    "Two covariances": br.GaussianClasses(MEANS, [WIDE, NARROW]),
}
LEARNERS = {
    "LDA": br.LDA(),
    "QDA": br.QDA(),
    "logistic": br.LogisticRegression(penalty=1.0, intercept=True),
}
COLOURS = {"class -1": "#E69F00", "class 1": "#56B4E9"}


def colour_the_classes(ax, truth):
    """Colour the rows by their class, and the plane by the Bayes classifier's answer."""
    for line in ax.lines:
        if colour := COLOURS.get(line.get_label()):
            line.set(mfc=colour, mec="0.3", mew=0.4, ms=5)
    grid = np.meshgrid(np.linspace(*ax.get_xlim(), 300), np.linspace(*ax.get_ylim(), 300))
    answers = truth.classify(np.stack(grid, axis=-1))
    ax.contourf(*grid, answers, [-2, 0, 2], colors=list(COLOURS.values()), alpha=0.15)


def main(n=150, n_test=200_000):
    rng, found = np.random.default_rng(0), {"exact": TRUTHS["One covariance"].bayes_error_rate()}
    figure, panels = plt.subplots(1, 2, figsize=(11, 5.6), layout="constrained")
    print(f"Exact Bayes error, one covariance: {found['exact']:.4f}")
    for ax, (title, truth) in zip(panels, TRUTHS.items(), strict=True):
        X, labels = truth.simulate(n, rng)
        X_test, test_labels = truth.simulate(n_test, rng)
        fits = {"Bayes": truth} | {name: each.fit(X, labels) for name, each in LEARNERS.items()}
        print(f"{title}: test error +- its standard error, after one fit to {n} rows")
        found[title], named = {}, {}
        for name, fit in fits.items():
            error = br.bayes_error(fit, X_test, test_labels, loss=br.losses.ZeroOne()).value
            se = np.sqrt(error * (1 - error) / n_test)
            print(f"  {name:9}{error:.4f} +- {se:.4f}")
            found[title][name], named[f"{name}: {error:.1%} wrong"] = (error, se), fit
        br.plots.decision_boundaries(named, X, labels, ax=ax).set_title(title)
        colour_the_classes(ax, truth)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.12), ncols=2, frameon=False)
    figure.savefig("classifier_boundaries.png")
    return found


if __name__ == "__main__":
    main()
