"""Mixtures of Gaussians: the one form in which every predictive reaches a loss."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN

# The shares of the draws at which strata end. They are narrower in the tails.
_STRATA = ndtr(np.linspace(-4, 4, 97))


@dataclass(frozen=True, eq=False)
class Mixture:
    """Scores distributed as the sum over k of weights_k N(mean_k, variance_k).

    Every array broadcasts to (..., rows, components).

    Parameters
    ----------
    mean, variance : array
        Those of the linear predictor under each component. A variance of 0 is a point.
    noise_variance : array or None
        Each component's own noise variance. Without one there is no density.
    weights : array
        The share of each component. They sum to 1 over the last axis.
    likelihood : optional
        One of `bayesridge.likelihoods`. By default y is the linear predictor plus Gaussian noise.
    """

    mean: Array
    variance: Array
    noise_variance: Array | None
    weights: Array
    likelihood: Likelihood = GAUSSIAN

    def __post_init__(self) -> None:
        for name in ("mean", "variance", "noise_variance", "weights"):
            values = getattr(self, name)
            if values is not None:
                values = np.atleast_1d(values)
                object.__setattr__(self, name, values)
                if name != "mean" and values.min() < 0:
                    raise InputError(f"A mixture's {name} must not be negative. Check its sign.")
        if np.any(np.abs(self.weights.sum(axis=-1) - 1) > 1e-6):
            raise InputError("A mixture's weights must sum to 1. Divide them by their sum.")
        if self.mean.shape[-1] > self.weights.shape[-1]:
            raise InputError("A mixture needs a weight for each component, on the last axis.")

    def average(self, values: Array) -> Array:
        """Return the weighted mean over the components.

        Parameters
        ----------
        values : (..., rows, components)
            A value for each component.

        Returns
        -------
        (..., rows)
            The mean at each row.
        """
        if self.weights.ndim == 1 and values.shape[-1] == len(self.weights):
            return np.asarray(values @ self.weights)
        return np.asarray((values * self.weights).sum(axis=-1))

    def log_average(self, logs: Array) -> tuple[Array, Array]:
        """Return the log of the weighted mean of exp(logs), without overflow.

        Parameters
        ----------
        logs : (..., rows, components)
            The logarithm of a value for each component.

        Returns
        -------
        log_mean : (..., rows)
            The logarithm of the mean.
        relative : (..., rows, components)
            Each exp(logs) divided by that mean.
        """
        top = logs.max(axis=-1, keepdims=True)
        impossible = top == -np.inf
        if impossible.any():
            log_mean, relative = self.log_average(np.where(impossible, 0.0, logs))
            return np.where(impossible[..., 0], -np.inf, log_mean), relative
        relative = logs - top
        mean = self.average(np.exp(relative, out=relative))
        relative *= 1 / mean[..., None]
        return np.log(mean) + top[..., 0], relative

    def log_densities(self, y: Array) -> Array:
        """Return the log density of an observation under each component.

        Parameters
        ----------
        y : (..., rows)
            One observation for each row.

        Returns
        -------
        (..., rows, components)
            The log densities, noise included.
        """
        return self.likelihood.log_density(y[..., None], self)

    def quantile(self, probability: float) -> Array:
        """Return the quantile of a new observation at each row.

        Parameters
        ----------
        probability : float
            The chance that the observation falls below the quantile, between 0 and 1.

        Returns
        -------
        (..., rows)
            The quantiles, noise included.
        """
        return self.likelihood.quantile(probability, self)

    def _draw(self, size: int, rng: np.random.Generator) -> Array:
        """Return independent observations (..., size, rows)."""
        noise = np.nan if self.noise_variance is None else self.noise_variance
        *parts, weights = np.broadcast_arrays(self.mean, self.variance, noise, self.weights)
        counts = rng.multinomial(size, weights / weights.sum(axis=-1, keepdims=True))
        picks = np.repeat(np.arange(counts.size), counts.ravel()).reshape(*counts.shape[:-1], size)
        picks = rng.permuted(picks, axis=-1).mT
        mean, variance, noise = (part.ravel()[picks] for part in parts)
        noise_sd = None if self.noise_variance is None else np.sqrt(noise)
        return self.likelihood.draw(rng, rng.normal(mean, np.sqrt(variance)), noise_sd)


def in_strata(draws: Mixture) -> Mixture:
    """Return equally weighted draws of the linear predictor as the means of about 90 strata.

    That changes a probability by far less than its Monte Carlo error.
    """
    size = draws.mean.shape[-1]
    if np.ptp(draws.weights) or draws.variance.any() or size < 4 * len(_STRATA):
        return draws
    starts = np.unique(np.r_[0, (size * _STRATA).astype(int)])
    counts = np.diff(starts, append=size)
    means = np.add.reduceat(np.sort(draws.mean), starts, axis=-1) / counts
    return replace(draws, mean=means, weights=counts / size)
