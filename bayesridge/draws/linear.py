"""Draws of a linear model, which are a posterior over its coefficients."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesridge._base.arrays import Array, matmul, squared_norm, trailing, vecmat
from bayesridge._base.copies import replaced
from bayesridge._base.data import Columns
from bayesridge._base.provenance import Provenance, unrecorded
from bayesridge._linalg.root import Root
from bayesridge.draws import mixing
from bayesridge.draws.base import Draws
from bayesridge.draws.containers import Axis
from bayesridge.errors import InputError
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.model import LinearModel, Model, Parameters
from bayesridge.posterior.predictive import Predictive

#: It marks a variable that is called w or noise_sd but holds other values, as when X is rescaled.
AS_SAMPLED = " as sampled"
_OURS = ("w", "noise_sd")


class LinearDraws(CoefficientPosterior, Draws):
    """`Draws` whose variable ``w`` holds the coefficients of a linear model.

    Attributes
    ----------
    coef : (..., chain, draw, p)
        The draws of the coefficients.
    noise_sd : (..., chain, draw), 0-d array or None
        The draws of the noise sd, or its value if it is known. For Student-t noise it is the scale.
    """

    _model: LinearModel
    provenance: Provenance

    def __init__(self, variables: Parameters, *, model: LinearModel, **details: Any) -> None:
        self.coef = variables["w"]
        self.noise_sd = variables.get("noise_sd")
        self.likelihood = model.likelihood
        columns = model.columns
        details["labels"] = {"w": (columns.given_names,)}
        details["replicates"] = self.coef.shape[:-3]
        in_order = {name: variables[name] for name in sorted(variables, key=_place_of)}
        Draws.__init__(self, in_order, model=model, **details)

        self._pooled = self._theta["w"]
        self._shares = self._chains.shares
        CoefficientPosterior.__init__(self, self._average(self._pooled.mT), columns, None)

    @property
    def _others(self) -> dict[str, Array]:
        """The variables that no prediction needs. They must have mixed all the same."""
        return {name: values for name, values in self.variables.items() if name not in _OURS}

    def _named_axes(self) -> dict[str, list[Axis]]:
        return super()._named_axes() | {"w": [Axis("coef", self.names)]}

    @cached_property
    def _noise_variances(self) -> Array | None:
        if self.noise_sd is None:
            return None
        return np.asarray(np.square(np.atleast_1d(self._theta["noise_sd"])))

    @cached_property
    def _efficiency(self) -> Array:
        """The least effective sample size of a coefficient, over the number of draws."""
        share = mixing.ess(np.moveaxis(self.coef, -1, -3)) / self._pooled.shape[-2]
        return np.asarray(np.fmin(share, 1.0).min(axis=-1))

    @cached_property
    def _factor(self) -> Array:
        """A matrix F whose F F' is the covariance, taken from the draws to lose no digits."""
        centred = (self._pooled - self.mean[..., None, :]) * np.sqrt(self._shares)[:, None]
        return Root.of_factor(centred.mT).values

    @cached_property
    def cov(self) -> Array:
        return np.asarray(self._factor @ self._factor.mT)

    def gaussian(self) -> GaussianPosterior:
        size, p = self._pooled.shape[-2:]
        pivots = np.diagonal(self._factor, axis1=-2, axis2=-1)
        if size <= p or np.any(pivots <= 1e-14 * np.hypot(self.sd, self.mean)):
            raise InputError(
                f"The {size} draws do not spread in all {p} directions, so no Gaussian fits them. "
                "Take more draws, and check that the chains move."
            )
        noise = self._noise_variances
        return GaussianPosterior(
            self.mean,
            Root(self._factor, diagonal=False),
            noise_sd=None if noise is None else np.sqrt(self._average(noise)),
            names=self._columns,
            provenance=self.provenance,
            about="the Gaussian fitted to the draws",
            likelihood=self.likelihood,
        )

    def without_rows(self) -> Self:
        """Return the same draws without their training rows, or any record of them.

        Returns
        -------
        LinearDraws
            They predict as these do. A certificate warns that it cannot check for reused rows.
        """
        # A prior's scales may come from the rows, and then it holds a record of them too.
        light = unrecorded(self._replace(rows=None, specification=None))
        return replaced(light, encoding=self.encoding, misfit=self.misfit)

    def _predict(self, X: Array) -> Predictive:
        return DrawsPredictive(self, self._model, X.copy())

    def _combined(self, weights: Array) -> Predictive:
        return DrawsPredictive(self, LinearModel(Columns(self.names)), weights)

    def _quantile(self, probability: float) -> Array:
        return self._chains.quantile(self._pooled.mT, probability)

    def _draw(self, size: int, rng: np.random.Generator) -> Parameters:
        picks = rng.choice(len(self._shares), size, p=self._weights)
        theta = {"w": self._pooled[..., picks, :]} | self._constants
        if "noise_sd" in self.variables:
            theta["noise_sd"] = self._theta["noise_sd"][..., picks]
        return theta

    def _on_training_rows(self) -> tuple[Model, Array, Array]:
        _, X, y = super()._on_training_rows()
        weights = self._rows.precisions if self._rows else np.ones(len(y))
        return replace(self._model, precisions=weights[weights > 0]), X, y


def _place_of(variable: str) -> int:
    """Sort a model's other variables first, then the coefficients, then the noise sd."""
    return _OURS.index(variable) if variable in _OURS else -1


def linear_parameters(coef: Array, noise_sd: Array | None, others: Parameters) -> Parameters:
    """Return the variables of `LinearDraws`. Any other that has one of their names is renamed."""
    variables = {
        name + AS_SAMPLED if name in _OURS else name: values for name, values in others.items()
    }
    variables["w"] = coef
    if noise_sd is not None:
        variables["noise_sd"] = noise_sd
    return variables


@dataclass(frozen=True, eq=False, repr=False)
class DrawsPredictive(Predictive):
    """A predictive with a component for each draw. It computes only the rows that are asked for."""

    draws: LinearDraws
    model: LinearModel
    X: Array

    sampled, likelihood = True, GAUSSIAN

    @property
    def n_components(self) -> int:
        return int(self.draws._pooled.shape[-2])

    @cached_property
    def mean(self) -> Array:
        columns = self.model.columns
        return np.asarray(
            vecmat(self.draws.mean, columns.design(self.X).mT) + columns.offsets(self.X)
        )

    @cached_property
    def score_variance(self) -> Array:
        return squared_norm(matmul(self.model.columns.design(self.X), self.draws._factor))

    @property
    def noise_variance(self) -> Array | None:
        variances = self.draws._noise_variances
        return None if variances is None else trailing(self.draws._average(variances))

    @cached_property
    def mixture(self) -> Mixture:
        variances = self.draws._noise_variances
        return Mixture(
            mean=self.model.linear_predictor(self.draws._theta, self.X),
            variance=np.zeros(1),
            noise_variance=None if variances is None else variances[..., None, :],
            weights=self.draws._shares,
        )

    @property
    def efficiency(self) -> Array:
        return self.draws._efficiency

    def rows(self, block: slice | Array) -> Self:
        return replace(self, X=self.X[..., block, :])

    def standard_error(self, series: Array) -> Array:
        return self.draws._chains.standard_error(series)

    def _quantile(self, probability: float, noise: bool) -> Array:
        if noise:
            return super()._quantile(probability, noise)
        parts = [
            self.draws._chains.quantile(part.mixture.mean, probability) for _, part in self.blocks()
        ]
        return np.concatenate(parts, axis=-1)
