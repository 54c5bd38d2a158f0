"""The certify command's bounds on public data sets, as medians over seeds.

Usage: python benchmarks/certificates.py [FOLDER] [--seeds 30]

FOLDER, by default BAYESRIDGE_REFERENCE_DATA, holds the files named below.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayesridge as br

# The files, the target's name or position, and the task.
DATA = {
    "wdbc": (["classification/wdbc.csv.gz"], "label", "classes"),
    "SPECT": ([f"classification/spect_{k}.csv.gz" for k in ("train", "test")], "label", "classes"),
    "Spambase": (["classification/spambase.csv.gz"], "label", "classes"),
    "Musk": (["classification/musk1.csv.gz"], "label", "classes"),
    "Penguins": (["tables/penguins.csv"], "species", "classes"),
    "USPS": (["classification/usps_test.csv.gz"], "label", "classes"),
    "Concrete": (["tables/Concrete_Data.xls"], -1, "regression"),
    "Wine": (["tables/winequality-red.csv"], "quality", "regression"),
    "Auto": (["tables/Auto.csv"], "mpg", "regression"),
}


def measure(table, target, task, seed):
    # Repeated rows are a known trait of three of these sets.
    with warnings.catch_warnings(action="ignore", category=br.BayesRidgeWarning):
        # Some cars' names repeat, which would make groups of them.
        result = br.certify_table(table, target, rng=seed, task=task, independent=True)
    return {
        "held-out error": result.certificate.test_loss,
        "bound": result.certificate.bound,
        "PAC-Bayes": np.nan if result.pac_bayes is None else result.pac_bayes.bound,
        "constant guess": result.baseline_error,
    }


def main(folder, seeds):
    medians = {}
    for name, (files, target, task) in DATA.items():
        table = pd.concat([br.read_table(folder / file) for file in files], ignore_index=True)
        column = target if isinstance(target, str) else table.columns[target]
        runs = pd.DataFrame([measure(table, column, task, seed) for seed in range(seeds)])
        medians[f"{name} ({len(table)} x {table.shape[1] - 1})"] = runs.apply(np.median)
    print(pd.DataFrame(medians).T.to_string(float_format="{:.4g}".format, na_rep=""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", default=os.environ.get("BAYESRIDGE_REFERENCE_DATA"))
    parser.add_argument("--seeds", type=int, default=30)
    arguments = parser.parse_args()
    if not arguments.folder:
        parser.error("pass the data folder, or set BAYESRIDGE_REFERENCE_DATA")
    main(Path(arguments.folder), arguments.seeds)
