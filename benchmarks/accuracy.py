"""Correct digits of least squares on NIST's certified regressions.

python benchmarks/accuracy.py FOLDER
"""

import argparse
import json
import os
from pathlib import Path

import numpy as np
from harness import heading, row

import bayesridge as br

NAMES = ["Norris", "NoInt1", "Longley", "Filip", "Wampler1", "Wampler2"]
CERTIFIED_DIGITS = 15


def nist_regression(folder, name):
    """Return X without a column of ones, y and the certified values."""
    certified = json.loads((folder / "nist" / "certified.json").read_text())[name]
    first, last = certified["data_lines"]
    path = folder / "nist" / f"{name}.dat"
    data = np.loadtxt(path, skiprows=first - 1, max_rows=last - first + 1)
    y, X = data[:, 0], data[:, 1:]
    if certified["polynomial_degree"]:
        X = br.polynomial_features(X, certified["polynomial_degree"])[:, 1:]
    return X, y, certified


def correct_digits(X, y, certified):
    coef = br.Ridge(0.0, intercept=certified["intercept"]).fit(X, y).mean
    error = np.abs((coef - certified["estimate"]) / certified["estimate"]).max()
    return -np.log10(max(error, 10**-CERTIFIED_DIGITS))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    default = os.environ.get("BAYESRIDGE_REFERENCE_DATA")
    parser.add_argument("folder", nargs="?", type=Path, default=default)
    folder = parser.parse_args().folder
    if not folder:
        parser.error("pass the data folder, or set BAYESRIDGE_REFERENCE_DATA")
    digits = [correct_digits(*nist_regression(folder, name)) for name in NAMES]
    heading("NIST set", *NAMES)
    row("Correct digits of the worst coefficient", *(f"{own:.1f}" for own in digits))


if __name__ == "__main__":
    main()
