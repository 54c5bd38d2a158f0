"""Learning a centre and a whitening from other draws than those that they are used to test.

A whitening by the tested draws biases each spread by p / N, against an error of 1 / sqrt(N). Two
halves that teach each other share their errors, so three folds teach each other in a circle.
"""

from typing import NamedTuple, Self

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.root import IDENTITY, Root

_FOLDS = 3
# With fewer draws than this for each parameter, a full covariance is mostly noise.
_DRAWS_PER_PARAMETER = 4
_LARGEST_DENSE = 1000


class Fold(NamedTuple):
    """The positions of the draws to test, and of those to learn from."""

    tested: Array
    teacher: Array


def folds_of(*traces: Array) -> list[Fold]:
    """Return folds of traces that lie end to end, given each one's `Chains.kinds`.

    A fold is a stretch of each trace, and holds all the copies of its draws.
    """
    labels = np.concatenate([kinds * _FOLDS // (kinds.max() + 1) for kinds in traces])
    parts = [np.flatnonzero(labels == fold) for fold in range(_FOLDS)]
    return [Fold(tested=parts[fold - 1], teacher=parts[fold]) for fold in range(_FOLDS)]


class Frame(NamedTuple):
    """Coordinates z in which points are about standard: point = centre + sd * (root z)."""

    centre: Array
    sd: Array
    root: Root

    @classmethod
    def of(cls, points: Array, dense: bool, ridge: float = 1e-14) -> Self:
        """Return the frame of points (n, p). Only a ``dense`` one undoes their correlations."""
        centre, sd = points.mean(axis=0), points.std(axis=0)
        sd = np.where(np.ptp(points, axis=0) > 0, sd, 1.0)
        if not dense:
            return cls(centre, sd, IDENTITY)
        standard = (points - centre) / (sd * np.sqrt(len(points)))
        factor = np.hstack([standard.T, np.sqrt(ridge) * np.eye(len(sd))])
        return cls(centre, sd, Root.of_factor(factor))

    def standardise(self, points: Array) -> Array:
        """Return each coordinate of points (n, p) in its own sds from the centre."""
        return np.asarray((points - self.centre) / self.sd)

    def whiten(self, points: Array) -> Array:
        """Return z for points (n, p)."""
        return self.root.whiten(self.standardise(points))

    def step(self, white: Array) -> Array:
        """Return how far points move if their z move by ``white`` (n, p)."""
        return np.asarray(self.sd * self.root.colour(white))

    def slopes(self, gradients: Array) -> Array:
        """Return gradients (n, p) as derivatives by z."""
        return self.root.whiten_features(gradients * self.sd)


def can_whiten(draws: int, parameters: int) -> bool:
    """Return whether this many draws are enough to learn a dense frame from."""
    return parameters <= min(draws / _DRAWS_PER_PARAMETER, _LARGEST_DENSE)
