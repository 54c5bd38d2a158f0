"""A conjugate model's prior times its likelihood, which owes nothing to its exact posterior."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array, PerReplicate, per_replicate, squared_norm
from bayesridge._base.data import Rows
from bayesridge._linalg.standard_form import r_factor
from bayesridge.errors import InputError
from bayesridge.posterior.prior import as_normal


class LogDensity:
    """-(|terms @ (w, -1)|^2 / 2 + scale) / sd^2 - power log sd, over w and log sd.

    It is the log posterior density up to a constant. A known noise sd is no parameter.
    """

    def __init__(self, model: Any, rows: Rows) -> None:
        p, d = len(rows.columns.names), rows.X.shape[-1]
        prior, penalty = model._scaled_prior
        mean, root = as_normal(prior, rows.columns)
        prior_terms = np.zeros((d, p + 1))
        prior_terms[:, p - d : p] = root.whiten(np.eye(d)).T
        prior_terms[:, p] = root.whiten(np.broadcast_to(mean, (1, d)))[0]
        data_terms = np.sqrt(model.tempering) * r_factor(rows)
        self.terms = np.vstack([data_terms, np.sqrt(penalty) * prior_terms])
        self._known_sd = model.noise_sd if model._noise_prior is None else None
        shape, scale = model._noise_prior or (0.0, 0.0)
        self.scale = float(scale)
        # Powers of 1 / sd come from the likelihood and from both priors.
        self.power = model.tempering * rows.count + d * (penalty > 0) + 2 * shape

    def _parts(self, theta: ArrayLike) -> tuple[Array, Array]:
        """Return the residuals of the terms and the log noise sd."""
        values, p = np.asarray(theta, dtype=float), self.terms.shape[1] - 1
        size = p + (self._known_sd is None)
        if values.shape[-1:] != (size,):
            raise InputError(
                f"theta has shape {values.shape}. Give it {size} entries, as in names."
            )
        log_sd = values[..., p] if self._known_sd is None else np.log(self._known_sd)
        return values[..., :p] @ self.terms[:, :p].T - self.terms[:, p], log_sd

    def log_prob(self, theta: ArrayLike) -> PerReplicate:
        """Return the log density, up to a constant, at one vector or at many (..., p)."""
        residuals, log_sd = self._parts(theta)
        misfit = squared_norm(residuals) / 2 + self.scale
        return per_replicate(-misfit * np.exp(-2 * log_sd) - self.power * log_sd)

    def grad(self, theta: ArrayLike) -> Array:
        """Return the gradient of `log_prob`, with the shape of ``theta``."""
        residuals, log_sd = self._parts(theta)
        precision = np.exp(-2 * log_sd)[..., None]
        by_coef = -precision * (residuals @ self.terms[:, :-1])
        if self._known_sd is not None:
            return np.asarray(by_coef)
        by_noise = precision * (squared_norm(residuals)[..., None] + 2 * self.scale) - self.power
        return np.concatenate([by_coef, by_noise], axis=-1)
