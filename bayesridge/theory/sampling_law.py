"""The error of a ridge-like estimator over the noise and the truth, for a fixed design."""

from functools import cached_property

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, matmul, squared_norm, trailing, vecmat
from bayesridge._base.data import Columns, Rows
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.root import Root
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.truth.regression import Truth, coefficient_moments, nonlinear_part


class SamplingLaw:
    """The posterior mean under ``prior`` and ``penalties`` (..., P), as a random variable.

    It is linear in y, so its bias and variance need only the first two moments of the true
    coefficients and of the noise.
    """

    def __init__(
        self, X: Array, truth: Truth, prior: Prior, penalties: Array, intercept: bool
    ) -> None:
        self.truth, self.X, self.penalties = truth, X, penalties
        self.true_mean, self.true_root = coefficient_moments(truth)
        checks.replicate_shape(truth=self.true_mean.shape[:-1], X=X.shape[:-2])
        # The linear part of the truth is handled in closed form, so only the rest is fitted.
        rest = np.broadcast_to(nonlinear_part(truth, X), X.shape[:-1])
        rows = Rows(X, rest, None, Columns.of(None, X.shape[-1], intercept))
        self.prior = as_normal(prior, rows.columns)
        self.system = RidgeSystem(StandardForm(rows, self.prior.root), penalties.min(axis=-1))
        self.gains = self.system.gains(penalties)

    def at(self, X: Array) -> "Errors":
        """Return the errors of the predictions at rows (..., m, d)."""
        features = self.system.form.features(X)
        return Errors(self, features, np.ones(X.shape[-2]), nonlinear_part(self.truth, X))

    def of_coefficients(self) -> "Errors":
        """Return the errors of the coefficients, as if they were p predictions."""
        form = self.system.form
        design = np.eye(form.d + form.intercept)
        level = design[:, 0] * form.intercept
        slopes = design[:, int(form.intercept) :] - level[:, None] * form.x_centre[..., None, :]
        return Errors(self, form.root.whiten_features(slopes), level, np.zeros(len(design)))

    @cached_property
    def offset(self) -> Array:
        """The mean true coefficients, in the prior's white coordinates, (..., d)."""
        shift = self.true_mean - self.prior.mean + np.zeros(self.X.shape[-1])
        return self.prior.root.whiten(shift[..., None, :])[..., 0, :]

    @cached_property
    def spread(self) -> Root | None:
        """The root of the true coefficients' covariance in white coordinates; None if fixed."""
        root, true_root = self.prior.root, self.true_root
        if true_root is None:
            return None
        if root.diagonal and true_root.diagonal:
            return Root(true_root.values / root.values, diagonal=True)
        return Root(root.whiten(true_root.matrix(self.X.shape[-1]).mT).mT, diagonal=False)


class Errors:
    """Squared bias and variance, (..., P, m), of the linear functions ``features`` of the fit."""

    def __init__(self, law: SamplingLaw, features: Array, level: Array, nonlinear: Array) -> None:
        self._law, self._nonlinear = law, nonlinear
        self._level = level * law.system.form.intercept
        self._scores, self._unseen = law.system.split(features)
        # Most errors are sums over directions: the spectrum's, the intercept's, and the unseen.
        unseen = 0.0 if self._unseen is None else squared_norm(self._unseen)
        self._squares = _directions(np.square(self._scores), self._level, unseen).mT
        # How much of the truth the penalty removes in each direction.
        self._shrinkage = trailing(law.penalties) * law.gains

    @cached_property
    def bias(self) -> Array:
        """The mean error, over the noise and over a random truth."""
        law, system = self._law, self._law.system
        coordinates = vecmat(law.offset, system.spectrum.basis)[..., None, :]
        bias = matmul(system.moments * law.gains - self._shrinkage * coordinates, self._scores.mT)
        rest = self._level * system.form.y_centre - self._nonlinear
        if self._unseen is not None:
            rest = rest - vecmat(law.offset, self._unseen.mT)
        return np.asarray(bias + rest[..., None, :])

    def bias_from(self, spread: Root) -> Array:
        """Return the mean squared bias due to coefficients of mean 0 and root ``spread``."""
        if spread.values.shape == (1,):
            return matmul(spread.values**2 * self._bias_shares, self._squares)
        unseen = 0.0 if self._unseen is None else self._unseen
        basis = self._law.system.spectrum.basis
        missed = (
            matmul(self._scores * shrinkage[..., None, :], basis.mT) + unseen
            for shrinkage in np.moveaxis(self._shrinkage, -2, 0)
        )
        return np.stack([squared_norm(spread.whiten_features(rows)) for rows in missed], axis=-2)

    @property
    def _bias_shares(self) -> Array:
        return _directions(np.square(self._shrinkage), 0.0, 1.0)

    @property
    def _noise_shares(self) -> Array:
        law = self._law
        seen = law.system.eigenvalues * np.square(law.gains)
        return _directions(seen, 1 / law.system.form.n, 0.0)

    def averaged(self, weights: Array) -> tuple[Array, Array]:
        """Return the weighted mean squared errors due to white coefficients and to white noise."""
        squares = matmul(weights, self._squares.mT) / weights.shape[-1]
        return np.vecdot(self._bias_shares, squares), np.vecdot(self._noise_shares, squares)

    @cached_property
    def squared_bias(self) -> Array:
        from_spread = 0.0 if self._law.spread is None else self.bias_from(self._law.spread)
        return np.asarray(np.square(self.bias) + from_spread)

    def noise_factor(self, index: int) -> Array:
        """Return F (..., m, n) such that the error due to noise is F times unit white noise."""
        law, form = self._law, self._law.system.form
        training = matmul(form.design(), law.system.spectrum.basis)
        hat = matmul(self._scores * law.gains[..., index, None, :], training.mT)
        return np.asarray((hat + self._level[:, None] / form.n) * law.truth.sd(law.X)[..., None, :])

    @cached_property
    def variance(self) -> Array:
        law = self._law
        if callable(law.truth.noise_sd):
            indices = range(law.penalties.shape[-1])
            return np.stack([squared_norm(self.noise_factor(index)) for index in indices], axis=-2)
        return matmul(law.truth.noise_sd**2 * self._noise_shares, self._squares)

    @cached_property
    def leverage(self) -> Array:
        """The posterior variance divided by the noise variance of the fit."""
        law = self._law
        unseen = law.system.unseen_gain(law.penalties)
        return matmul(_directions(law.gains, 1 / law.system.form.n, unseen), self._squares)


def _directions(seen: Array, intercept: Array | float, unseen: Array | float) -> Array:
    """Return values along the spectrum (..., k), followed by two more."""
    shape = np.broadcast_shapes(seen.shape[:-1], np.shape(intercept), np.shape(unseen))
    joined = np.empty((*shape, seen.shape[-1] + 2))
    joined[..., :-2], joined[..., -2], joined[..., -1] = seen, intercept, unseen
    return joined
