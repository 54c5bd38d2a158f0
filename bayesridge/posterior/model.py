"""A model says how y arises from parameters. With one, draws can predict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np

from bayesridge._base.arrays import Array, trailing
from bayesridge._base.data import Columns
from bayesridge.posterior.likelihoods.base import Likelihood, require_noise
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.mixture import Mixture

#: Draws (..., draws, more) of each parameter, by name. One that is known is a 0-d array.
Parameters: TypeAlias = Mapping[str, Array]


@runtime_checkable
class Model(Protocol):
    """The distribution of y given X and the parameters, as three functions of many draws.

    Pass one to `from_draws` to have any sampler's draws scored. Each row must depend on its own
    inputs alone.
    """

    def log_prob(self, theta: Parameters, X: Array, y: Array) -> Array:
        """Return the log density of each row's target under each draw.

        Parameters
        ----------
        theta : dict of (draws, ...)
            The draws of each parameter, by name.
        X : (rows, d)
            The inputs.
        y : (rows,)
            The targets.

        Returns
        -------
        (rows, draws)
            The log densities, or log probabilities, with their normalising constants.
        """

    def mean(self, theta: Parameters, X: Array) -> Array:
        """Return the expected target at each row under each draw.

        Parameters
        ----------
        theta, X
            As for `log_prob`.

        Returns
        -------
        (rows, draws)
            The expected targets.
        """

    def simulate(self, theta: Parameters, X: Array, rng: np.random.Generator) -> Array:
        """Return a new target at each row under each draw.

        Parameters
        ----------
        theta, X
            As for `log_prob`.
        rng : Generator
            The source of randomness.

        Returns
        -------
        (rows, draws)
            Independent targets.
        """


@dataclass(frozen=True, eq=False)
class LinearModel:
    """The `Model` in which y follows a likelihood about the linear predictor x'w.

    Its parameters are ``w`` and, if the likelihood takes one, ``noise_sd``. ``precisions`` are the
    weights of the rows that it will be asked about.
    """

    columns: Columns
    likelihood: Likelihood = GAUSSIAN
    precisions: Array | float = 1.0

    def linear_predictor(self, theta: Parameters, X: Array) -> Array:
        """Return x'w, plus any offset, at each row under each draw."""
        values: Array = self.columns.design(X) @ theta["w"].mT
        if self.columns.offset is not None:
            values += trailing(self.columns.offsets(X))
        return values

    def log_prob(self, theta: Parameters, X: Array, y: Array) -> Array:
        predictor, noise_sd = self.linear_predictor(theta, X), self._noise_sd(theta)
        points = Mixture(
            mean=predictor,
            variance=np.zeros(1),
            noise_variance=None if noise_sd is None else np.square(noise_sd),
            weights=np.full(predictor.shape[-1], 1 / predictor.shape[-1]),
        )
        return self.likelihood.log_density(trailing(y), points)

    def mean(self, theta: Parameters, X: Array) -> Array:
        return self.likelihood.response(self.linear_predictor(theta, X))

    def simulate(self, theta: Parameters, X: Array, rng: np.random.Generator) -> Array:
        predictor, noise_sd = self.linear_predictor(theta, X), self._noise_sd(theta)
        # The random numbers run along the rows first, as they do for a truth.
        return self.likelihood.draw(rng, predictor.mT, None if noise_sd is None else noise_sd.mT).mT

    def _noise_sd(self, theta: Parameters) -> Array | None:
        """Return the noise sd in a shape that broadcasts to (..., rows, draws)."""
        if not self.likelihood.takes_noise:
            return None
        by_draw = np.atleast_1d(require_noise(theta.get("noise_sd")))
        return np.asarray(by_draw[..., None, :] / trailing(np.sqrt(self.precisions)))
