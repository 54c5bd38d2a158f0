"""Gaussian process regression with a known kernel and noise level."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from bayesridge._base import checks
from bayesridge._base.arrays import (
    Array,
    PerReplicate,
    per_replicate,
    row_blocks,
    squared_norm,
    trailing,
    vecmat,
)
from bayesridge._base.copies import replaced
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._linalg.smoothing import LOG_2PI, normal_log_density
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.kernels import Kernel
from bayesridge.learners.traits import Traits
from bayesridge.posterior.predictive import GaussianPredictive, at_rows_of

# Beyond this, fewer than about four digits are sure to survive.
_WORST_CONDITION = 1e12
# The kernel matrix then takes 8 GiB, and a fit holds several arrays of its size.
_MOST_ROWS = 2**15


@dataclass(frozen=True)
class GaussianProcess:
    """Regression under the model f ~ GP(0, kernel) and y ~ N(f(x), noise_sd^2).

    With A = k(X, X) + noise_sd^2 I, f(x) has the posterior mean k(x, X) A^-1 y and the variance
    k(x, x) - k(x, X) A^-1 k(X, x). The mean is kernel ridge regression at penalty noise_sd^2.

    Parameters
    ----------
    kernel : Kernel
        The prior covariance of f, one of `bayesridge.kernels`.
    noise_sd : float
        The known sd of the noise.
    intercept : bool
        Whether to add to f a constant with a flat prior, whose uncertainty enters the predictions.

    Notes
    -----
    The kernel has one length scale for all columns, and is not tuned: compare settings by
    ``log_evidence`` or ``loo()``. A fit takes n^3 time, and several arrays of n^2 numbers. It is
    refused beyond 32,768 rows, or if ``noise_sd`` is so small that the condition number passes
    1e12.

    For a certificate the kernel must be fixed beforehand, but ``noise_sd`` may be tuned freely.

    Examples
    --------
    >>> from bayesridge.kernels import RBF
    >>> predictive = GaussianProcess(RBF(), noise_sd=1.0).fit([[0]], [2]).predict([[0], [50]])
    >>> predictive.mean, predictive.score_variance
    (array([1., 0.]), array([0.5, 1. ]))
    """

    kernel: Kernel
    noise_sd: float
    _: KW_ONLY
    intercept: bool = False

    traits = Traits(batched=True, kernel=True)

    def __post_init__(self) -> None:
        if not isinstance(self.kernel, Kernel):
            raise InputError(
                "kernel must be one of bayesridge.kernels, such as Matern(1.5) or RBF(), "
                f"but got {self.kernel!r}."
            )
        checks.positive("noise_sd", self.noise_sd)

    def fit(self, X: ArrayLike, y: ArrayLike) -> "GaussianProcessPosterior":
        """Compute the exact posterior of f.

        Parameters
        ----------
        X : (..., n, d) array
            The training inputs, with at most 32,768 rows.
        y : (..., n) array
            The targets. Several targets (k, n) share one decomposition.

        Returns
        -------
        GaussianProcessPosterior
            The posterior, which keeps a copy of the rows.
        """
        rows = Rows.of(X, y)
        n, designs = rows.X.shape[-2], prod(rows.X.shape[:-2])
        need = f"The kernel matrix of {n:,} rows takes {8 * n**2 / 2**30:,.1f} GiB"
        if designs > 1:
            need += f" for each of {designs:,} data sets"
        fix = "Fit fewer rows at a time, or a linear model on features of X."
        if n > _MOST_ROWS:
            raise InputError(f"{need}. The limit is {_MOST_ROWS:,} rows. {fix}")
        try:
            return GaussianProcessPosterior(self, rows.copy())
        except MemoryError:
            raise InputError(f"{need}, and memory ran out. {fix}") from None


class GaussianProcessPosterior:
    """The exact posterior of a `GaussianProcess`.

    It works with vectors whitened by L, where L L' = A = k(X, X) + noise_sd^2 I.

    Attributes
    ----------
    model : GaussianProcess
        The model that was fitted.
    provenance : Provenance
        A record of the training rows.
    """

    def __init__(self, model: GaussianProcess, rows: Rows) -> None:
        self.model, self._rows, self._noise = model, rows, float(model.noise_sd) ** 2
        self.provenance = provenance_of(rows)
        n = rows.y.shape[-1]
        self._root = _cholesky(model.kernel(rows.X, rows.X) + self._noise * np.eye(n))
        # The intercept is level +- level_sd; without one, both are 0 and the same formulas hold.
        mean = rows.y.mean(axis=-1, keepdims=True)
        self._level = mean if model.intercept else np.zeros_like(mean)
        ones = _solve(self._root, np.ones((n, 1)))[..., 0]
        self._level_sd = bool(model.intercept) / np.sqrt(trailing(squared_norm(ones)))
        self._constant = ones * self._level_sd
        white = _solve(self._root, (rows.y - self._level)[..., None])[..., 0]
        along = trailing(np.vecdot(white, self._constant))
        self._level = self._level + along * self._level_sd
        self._residual = white - along * self._constant

    def predict(self, X: ArrayLike) -> GaussianPredictive:
        """Return the predictive distribution at each row.

        Parameters
        ----------
        X : (..., m, d) array
            The rows at which to predict.

        Returns
        -------
        GaussianPredictive
            Each row's own distribution. Its ``sample`` draws all the rows from one function.
        """
        new, train = self._rows.columns.check(X), self._rows.X
        checks.replicate_shape(posterior=self._rows.batch, X=new.shape[:-2])
        width = prod(np.broadcast_shapes(train.shape[:-2], new.shape[:-2])) * train.shape[-2]
        blocks = row_blocks(new.shape[-2], width, 2**21)
        means, variances = zip(*(self._moments(new[..., rows, :]) for rows in blocks), strict=True)
        mean, variance = np.concatenate(means, axis=-1), np.concatenate(variances, axis=-1)
        predictive = at_rows_of(X, GaussianPredictive(mean, variance, self._noise))
        return replaced(predictive, _jointly=partial(self._observe, new.copy(), mean))

    def _observe(self, X: Array, mean: Array, size: int, rng: np.random.Generator) -> Array:
        """Return observations (..., size, m) at the rows of X, each set from one draw of f."""
        m = X.shape[-2]
        if m > _MOST_ROWS:
            raise InputError(f"{m:,} rows are too many to sample together. Pass {_MOST_ROWS:,}.")
        cross, from_level = self._whitened(X)
        cov = self.model.kernel(X, X) - cross.mT @ cross + self._noise * np.eye(m)
        cov += from_level[..., :, None] * from_level[..., None, :]
        normals = rng.standard_normal((*mean.shape[:-1], size, m))
        return np.asarray(mean[..., None, :] + normals @ _cholesky(cov).mT)

    def _whitened(self, X: Array) -> tuple[Array, Array]:
        """Return L^-1 k(training rows, X), and the sd that the intercept leaves at each row."""
        cross = _solve(self._root, self.model.kernel(self._rows.X, X))
        return cross, self._level_sd - vecmat(self._constant, cross)

    def _moments(self, X: Array) -> tuple[Array, Array]:
        cross, from_level = self._whitened(X)
        unexplained = np.maximum(self.model.kernel.sd**2 - squared_norm(cross.mT), 0.0)
        return self._level + vecmat(self._residual, cross), unexplained + from_level**2

    @property
    def log_evidence(self) -> PerReplicate:
        """The log evidence log p(y | X). A flat intercept's prior density counts as 1."""
        pivots = np.diagonal(self._root, axis1=-2, axis2=-1)
        value = (normal_log_density(self._residual, np.ones(1)) - np.log(pivots)).sum(axis=-1)
        if self.model.intercept:
            value = value + LOG_2PI / 2 + np.log(self._level_sd[..., 0])
        return per_replicate(value)

    def loo(self) -> Array:
        """Return the exact log density of each training row given all the others, (..., n).

        Row i has the residual (P y)_i / P_ii and the variance 1 / P_ii, where P is A^-1 with any
        intercept projected out.
        """
        n = self._root.shape[-1]
        if self.model.intercept and n == 1:
            raise ImproperPosteriorError(
                "Leaving out the only row leaves the intercept unknown. Fit at least two rows."
            )
        factor = _solve(self._root, np.eye(n))
        factor -= self._constant[..., None] * vecmat(self._constant, factor)[..., None, :]
        precision = squared_norm(factor.mT)
        return normal_log_density(vecmat(self._residual, factor) / precision, 1 / precision)

    def __repr__(self) -> str:
        replicates = f", replicates {self._rows.batch}" if self._rows.batch else ""
        return f"Posterior of {self.model} on {self._root.shape[-1]} rows{replicates}"


def divergence(posterior: GaussianProcessPosterior) -> Array:
    """Return KL(posterior || prior) between the two processes, in nats.

    Given f at the training inputs the two agree, so this is the KL between two Gaussians there
    (Seeger 2002). With a = A^-1 y it is (log det(A / s2) - n + s2 tr A^-1 + y'a - s2 a'a) / 2.
    """
    root, white, noise = posterior._root, posterior._residual, posterior._noise
    n = root.shape[-1]
    inverse = _solve(root, np.eye(n))
    volume = np.log(np.diagonal(root, axis1=-2, axis2=-1) ** 2 / noise).sum(axis=-1)
    spread = noise * squared_norm(inverse).sum(axis=-1) - n
    size = squared_norm(white) - noise * squared_norm(vecmat(white, inverse))
    return np.asarray(np.maximum(volume + spread + size, 0.0) / 2)


@partial(np.vectorize, signature="(n,n)->(n,n)")
def _cholesky(matrix: Array) -> Array:
    root, failed = linalg.lapack.dpotrf(matrix, lower=True)
    norm = np.linalg.norm(matrix, 1)
    if failed or linalg.lapack.dpocon(root, norm, uplo="L")[0] < 1 / _WORST_CONDITION:
        raise InputError(
            "The kernel matrix is too near to singular for this noise_sd: rounding would decide "
            f"the answer. Pass a larger noise_sd, such as {1e-5 * np.sqrt(norm):.1g}, a shorter "
            "length_scale or a rougher kernel."
        )
    return np.asarray(root)


@partial(np.vectorize, signature="(n,n),(n,m)->(n,m)")
def _solve(root: Array, columns: Array) -> Array:
    return np.asarray(linalg.solve_triangular(root, columns, lower=True, check_finite=False))
