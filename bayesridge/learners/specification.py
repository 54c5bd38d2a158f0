"""A model that can state its own priors in PyMC, so that any inference method can fit it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns
from bayesridge.draws.base import LOG_PRIOR
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.prior import Prior, as_normal


class Specification(ABC):
    """A prior over the coefficients and the noise, with every choice made."""

    intercept: bool

    @abstractmethod
    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        """Add the priors to the PyMC model that is open, and return w and the noise sd."""

    @abstractmethod
    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        """Return slopes (size, d) from the prior, and the noise sd: a number, (size,) or None."""

    @abstractmethod
    def _log_prior(self, columns: Columns, theta: Parameters) -> Array:
        """Return the log prior of draws (..., size, more). What is flat or improper counts as 0."""


def prior_stats(model: object, columns: Columns, theta: Parameters) -> dict[str, Array]:
    """Return the log prior of each draw as a sampler's statistic, if the model has a density."""
    return {LOG_PRIOR: model._log_prior(columns, theta)} if isinstance(model, Specification) else {}


def draw_slopes(prior: Prior, columns: Columns, spread: Array, rng: np.random.Generator) -> Array:
    """Return slopes (size, d), with the prior's spread times ``spread`` (size, 1 or d)."""
    mean, root = as_normal(prior, columns)
    white = rng.standard_normal((len(spread), len(columns.features)))
    return np.asarray(mean + spread * root.colour(white))


def slope_density(prior: Prior, columns: Columns, theta: Parameters, scale: Any = 1.0) -> Array:
    """Return the log density of the drawn slopes, with the prior's spread times ``scale``."""
    if not columns.features:
        return np.zeros(theta["w"].shape[:-1])
    return as_normal(prior, columns).log_density(theta["w"][..., columns.intercept :], scale)


def power_of(model: Specification) -> float:
    """Return the power to which a model raises its likelihood."""
    return getattr(model, "tempering", 1.0)


def likelihood_in(model: object) -> Likelihood:
    """Return the likelihood that one of our models states."""
    return getattr(model, "likelihood", GAUSSIAN) if isinstance(model, Specification) else GAUSSIAN


def pymc_coefficients(pm: Any, prior: Prior, scale: Any, columns: Columns, name: str = "w") -> Any:
    """Add the coefficients, whose slopes have the prior with its spread times ``scale``."""
    mean, root = as_normal(prior, columns)
    family, spread = (pm.Normal, "sigma") if root.diagonal else (pm.MvNormal, "chol")
    law = {"mu": mean + np.zeros(len(columns.features)), spread: scale * root.values.copy()}
    if not columns.intercept:
        return family(name, **law, dims="coef")
    w = pm.Flat(name, dims="coef")
    pm.Potential("slope_prior", pm.logp(family.dist(**law), w[1:]).sum())
    return w
