"""Square roots of covariance matrices, and the Gaussians that they describe."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from bayesridge._base.arrays import Array, matmul, squared_norm


@dataclass(frozen=True, eq=False)
class Root:
    """A root L of the covariance L L': a diagonal (..., d) or a lower triangle (..., d, d).

    A diagonal of length 1 stands for a multiple of the identity of any size.
    """

    values: Array
    diagonal: bool

    @classmethod
    def of_factor(cls, factor: Array) -> Self:
        """Return the triangular root of F F' for F (..., d, q >= d), without forming F F'."""
        upper = np.asarray(np.linalg.qr(factor.mT, mode="r"))
        signs = np.where(np.diagonal(upper, axis1=-2, axis2=-1) < 0, -1.0, 1.0)
        return cls(upper.mT * signs[..., None, :], diagonal=False)

    @property
    def batch(self) -> tuple[int, ...]:
        return self.values.shape[: -1 if self.diagonal else -2]

    def reordered(self, order: list[int]) -> Self:
        """Return the root of the same covariance, with its coefficients taken in this order."""
        if not self.diagonal:
            return self.of_factor(self.values[..., order, :])
        return self if self.values.shape[-1] == 1 else type(self)(self.values[..., order], True)

    def whiten_features(self, X: Array) -> Array:
        """Return X L, the features whose coefficients have unit covariance."""
        if not self.diagonal:
            return matmul(X, self.values)
        return X if np.all(self.values == 1) else X * self.values[..., None, :]

    def colour(self, white: Array) -> Array:
        """Return L u for each row u of ``white`` (..., m, d)."""
        return self.whiten_features(white) if self.diagonal else matmul(white, self.values.mT)

    def whiten(self, coef: Array) -> Array:
        """Return L^-1 w for each row w of ``coef``, which undoes `colour`."""
        if self.diagonal:
            return np.asarray(coef / self.values[..., None, :])
        # Reversed, the triangle is upper, so the batched solver substitutes without pivoting.
        solved = np.linalg.solve(self.values[..., ::-1, ::-1], coef.mT[..., ::-1, :])
        return solved[..., ::-1, :].mT

    def matrix(self, d: int) -> Array:
        return self.values[..., None, :] * np.eye(d) if self.diagonal else self.values

    def log_det(self, d: int) -> Array:
        """Return log det L in d dimensions."""
        entries = self.values if self.diagonal else np.diagonal(self.values, axis1=-2, axis2=-1)
        return np.asarray(d * np.log(entries).mean(axis=-1))


IDENTITY = Root(np.ones(1), diagonal=True)


class Normal(NamedTuple):
    """The Gaussian N(mean, L L'): a prior or a posterior, once it has been checked."""

    mean: Array
    root: Root

    @property
    def batch(self) -> tuple[int, ...]:
        return np.broadcast_shapes(self.mean.shape[:-1], self.root.batch)

    def draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        white = rng.standard_normal(shape)[..., None, :]
        return np.asarray(self.mean + self.root.colour(white)[..., 0, :])

    def log_density(self, points: Array, scale: Array | float = 1.0) -> Array:
        """Return the log density at points (..., m, d), with L multiplied by ``scale`` (..., m)."""
        d, white = points.shape[-1], self.root.whiten(points - self.mean[..., None, :])
        volume = d * np.log(np.sqrt(2 * np.pi) * scale) + self.root.log_det(d)[..., None]
        return np.asarray(-squared_norm(white) / np.square(scale) / 2 - volume)

    def kl(self, other: "Normal") -> Array:
        """Return KL(self || other)."""
        p = self.mean.shape[-1]
        spread = squared_norm(other.root.whiten(self.root.matrix(p).mT)).sum(axis=-1)
        shift = squared_norm(other.root.whiten((self.mean - other.mean)[..., None, :]))[..., 0]
        value = (spread + shift - p) / 2 + other.root.log_det(p) - self.root.log_det(p)
        return np.asarray(np.maximum(value, 0.0))
