"""The data of a study. Seeds belong to the replicate, so how they are grouped changes nothing."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.truth.base import KnownTruth
from bayesridge.truth.classes import GaussianClasses
from bayesridge.truth.designs import Design, Fixed
from bayesridge.truth.resampled import Resampled, splits

AnyTruth: TypeAlias = KnownTruth | GaussianClasses | Resampled


def has_classes(truth: AnyTruth) -> bool:
    return isinstance(truth, GaussianClasses) or truth.likelihood == Bernoulli()


@dataclass(frozen=True, eq=False)
class Sample:
    """The data of several replicates along the first axis, or of a single one.

    A fixed design has no replicate axis. ``X_second`` and ``y_second`` are a second training set
    from the same drawn truth.
    """

    truth: Any
    X: Array
    y: Array
    X_test: Array
    y_test: Array
    X_second: Array
    y_second: Array
    seeds: Array

    def signed(self) -> Self:
        """Return the sample with the labels -1 and +1."""
        y, y_test, y_second = map(Bernoulli().signed, (self.y, self.y_test, self.y_second))
        return replace(
            self, y=y, y_test=y_test, y_second=y if self.y_second is self.y else y_second
        )

    def replicate(self, index: int) -> Self:
        """Return the sample of one replicate."""

        def inputs(X: Array) -> Array:
            return X if X.ndim == 2 else X[index]

        is_known = isinstance(self.truth, KnownTruth)
        return type(self)(
            truth=self.truth._replicate(index) if is_known else replaced(self.truth),
            X=inputs(self.X),
            y=self.y[index],
            X_test=inputs(self.X_test),
            y_test=self.y_test[index],
            X_second=inputs(self.X_second),
            y_second=self.y_second[index],
            seeds=self.seeds[index],
        )


def simulate(
    truth: AnyTruth, n: int, test_rows: int, seed: int, replicates: range, second_set: bool
) -> Sample:
    """Draw the data of the given replicates.

    Every truth gets the same random numbers, which makes comparisons between them smoother.
    """
    generators = [
        np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(n, replicate)))
        for replicate in replicates
    ]
    seeds = np.array([generator.integers(2**31) for generator in generators])
    if isinstance(truth, Resampled):
        X, y, X_test, y_test = splits(truth, n, test_rows, generators)
        return Sample(truth, X, y, X_test, y_test, X_second=X, y_second=y, seeds=seeds)

    drawn = truth._drawn_by(generators) if isinstance(truth, KnownTruth) else replaced(truth)
    X, y = _rows(drawn, n, generators, test=False)
    X_test, y_test = _rows(drawn, test_rows, generators, test=True)
    X_second, y_second = _rows(drawn, n, generators, test=False) if second_set else (X, y)
    return Sample(drawn, X, y, X_test, y_test, X_second=X_second, y_second=y_second, seeds=seeds)


def _rows(
    truth: KnownTruth | GaussianClasses,
    n: int,
    generators: list[np.random.Generator],
    *,
    test: bool,
) -> tuple[Array, Array]:
    if isinstance(truth, GaussianClasses):
        inputs, labels = zip(*(truth.simulate(n, g) for g in generators), strict=True)
        return np.stack(inputs), np.stack(labels)
    design: Design = truth.test_design if test else truth.design
    if isinstance(design, Fixed):
        # A fixed design is tested at all of its rows.
        X = design.X if test else design.draw(generators[0], (n, truth.n_features))
    else:
        X = np.stack([design.draw(g, (n, truth.n_features)) for g in generators])
    return X, truth._observe_each(X, generators)
