"""The exact 30 x 30 map of assumed against true prior scale, against a NumPy loop over its cells.

Both sides score the same 200 designs of 50 x 10, each at its own test rows. Ours is the whole
study: it also checks the plan, draws the data and summarises the results.
"""

import numpy as np
from harness import heading, race

import bayesridge as br

SDS, N, D, DESIGNS = np.geomspace(0.1, 10, 30), 50, 10, 200


def inputs(test_rows):
    """Return the study's own designs, which every truth shares."""
    seen = []
    keep = {"keep": lambda fit, data: seen.append((data.X, data.X_test)) or 0}
    truth = {"any": br.Truth(br.Prior(), 1.0, n_features=D)}
    br.run_study(truth, {"any": br.Ridge(1.0)}, [N], keep, replicates=DESIGNS, test_rows=test_rows)
    return map(np.stack, zip(*seen, strict=True))


def whole_map(test_rows):
    X, X_test = inputs(test_rows)

    def ours():
        truths = br.sweep(lambda true: br.Truth(br.Prior(true), 1.0, n_features=D), true=SDS)
        models = br.sweep(lambda assumed: br.KnownNoiseModel(br.Prior(assumed), 1.0), assumed=SDS)
        sizes = {"replicates": DESIGNS, "test_rows": test_rows}
        return br.run_study(truths, models, [N], ["bayes_risk"], **sizes)["mean"].values[:, 0, :, 0]

    def loop():
        gram, risks = X.mT @ X, np.empty((len(SDS), len(SDS)))
        for i, j in np.ndindex(risks.shape):
            precision = SDS[j] ** -2
            cov = np.linalg.inv(gram + precision * np.eye(D))
            error = cov @ (gram + (precision * SDS[i]) ** 2 * np.eye(D)) @ cov
            spread = 1 + np.einsum("rmd,rmd->rm", X_test @ cov, X_test)
            miss = 1 + np.einsum("rmd,rmd->rm", X_test @ error, X_test)
            risks[i, j] = np.mean(np.log(spread) + miss / spread - 1) / 2
        return risks

    work = f"Exact 30 x 30 map, 200 designs of 50 x 10, {test_rows} test rows"
    race(work, ours, {"a NumPy loop over the cells": loop})


if __name__ == "__main__":
    heading("Work", "Fastest peer", "Ours", "Theirs", "Speed-up", "Peak MB, ours / theirs")
    for rows in (200, 50):
        whole_map(rows)
