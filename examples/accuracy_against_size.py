"""More rows can hurt: a barely penalised ridge classifier dips where rows and features match.

Runs offline on scikit-learn's digits and breast cancer data. USPS, SPECT, Spambase and Musk come
from a folder, or from OpenML with --openml.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn import datasets

import bayesridge as br

#: The start of each set's file names, its OpenML id and its number of features.
SETS = {
    "USPS": ("usps", 41082, 256),
    "SPECT": ("spect", 336, 22),
    "Spambase": ("spambase", 44, 57),
    "Musk": ("musk1", 40665, 166),
}
RATIOS = np.array([0.25, 0.5, 0.75, 0.9, 1, 1.1, 1.4, 2, 2.5])
PENALTIES = (1e-6, 100.0)


def from_folder(folder):
    """The sets found as CSV files with the label last. Training and test files are pooled."""
    found = {}
    for name, (stem, _, _) in SETS.items():
        if files := sorted(Path(folder).glob(f"{stem}*.csv*")):
            table = pd.concat(map(pd.read_csv, files))
            found[name] = table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy()
    if not found:
        wanted = ", ".join(f"{stem}*.csv" for stem, _, _ in SETS.values())
        raise SystemExit(f"{folder} has none of {wanted} (or .csv.gz).")
    return found


def from_openml():
    found = {}
    for name, (_, data_id, d) in SETS.items():
        X, labels = datasets.fetch_openml(data_id=data_id, return_X_y=True, as_frame=True)
        # Musk's row identifiers would give its labels away.
        X = X.drop(columns=["molecule_name", "conformation_name"], errors="ignore")
        if X.shape[1] != d:
            raise SystemExit(f"OpenML's {name} has {X.shape[1]} features, not the expected {d}.")
        found[name] = X.astype(float).to_numpy(), labels.to_numpy()
    return found


def accuracies(X, labels, n, rng):
    """For each penalty, after a fit to n random rows, on up to 2,000 of the others."""
    train, test = np.split(rng.permutation(len(X))[: n + 2000], [n])
    if len(set(labels[train])) == 1:  # the only class seen is the only possible answer
        return [np.mean(labels[test] == labels[train[0]])] * len(PENALTIES)
    learners = [br.RidgeClassifier(penalty, intercept=True) for penalty in PENALTIES]
    fits = [learner.fit(X[train], labels[train]) for learner in learners]
    return [np.mean(fit.classify(X[test]) == labels[test]) for fit in fits]


def main(folder=None, openml=False, repeats=10):
    sets = {
        "digits": datasets.load_digits(return_X_y=True),
        "breast cancer": datasets.load_breast_cancer(return_X_y=True),
    }
    sets |= from_openml() if openml else {}
    sets |= from_folder(folder) if folder else {}
    rng, rows = np.random.default_rng(0), -(-len(sets) // 2)
    figure = plt.figure(figsize=(11, 3.8 * rows), layout="constrained")
    found = {}
    print(f"Accuracy (%) +- its standard error at n = d/2, d and 2d, penalty {PENALTIES[0]:g}")
    for panel, (name, (X, labels)) in enumerate(sets.items(), start=1):
        d = X.shape[1]
        sizes = np.round(RATIOS * d).astype(int)
        runs = 100 * np.array(
            [[accuracies(X, labels, n, rng) for n in sizes] for _ in range(repeats)]
        )
        found[name] = dict(zip(RATIOS, runs.transpose(1, 2, 0), strict=True))
        means, errors = runs.mean(axis=0).T, runs.std(axis=0, ddof=1).T / np.sqrt(repeats)
        shown = np.flatnonzero(np.isin(RATIOS, [0.5, 1, 2]))
        print(f"{name:14}", *(f"{means[0, j]:6.1f} +- {errors[0, j]:.1f}" for j in shown))
        ax = figure.add_subplot(rows, 2, panel)
        for k, (colour, line) in enumerate(br.plots.styles(len(PENALTIES))):
            label = f"penalty {PENALTIES[k]:g}"
            ax.errorbar(sizes, means[k], errors[k], fmt=line, color=colour, label=label)
        ax.axvline(d, color="0.6", linewidth=0.8, label=f"n = d = {d}")
        ax.set(title=name, xlabel="training rows n", ylabel="test accuracy (%) ± standard error")
        ax.spines[["top", "right"]].set_visible(False)
        ax.legend(loc="lower right")
    figure.savefig("accuracy_against_size.png")
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", help="holds usps*.csv, spect*.csv and so on")
    parser.add_argument("--openml", action="store_true", help="download the four sets")
    parser.add_argument("--repeats", type=int, default=10, help="random subsets of each size")
    main(**vars(parser.parse_args()))
