"""Any model's likelihood at some rows, in the form in which the losses take one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.conditional import CLASSES, COUNTS, Conditional
from bayesridge.posterior.likelihoods.base import Likelihood, MixtureLike
from bayesridge.posterior.likelihoods.bernoulli import Bernoulli
from bayesridge.posterior.moments import mode_of


@dataclass(frozen=True, eq=False)
class OfModel(Likelihood):
    """The likelihood whose components are a `Conditional`'s draws, and whose predictor is the mean.

    What a model predicts as a whole comes from its own predictive, and not from here.
    """

    kind: str
    conditional: Conditional | None = None

    @property
    def support(self) -> str:  # type: ignore[override]
        return self.kind

    def coded(self, y: Array) -> Array:
        if self.support == COUNTS and np.any(y % 1):
            raise InputError(
                f"This model's likelihood is of whole numbers, but y has {y[y % 1 != 0][0]:g}."
            )
        return y

    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        if self.conditional is None:
            self._not_by_component()
        return for_each_set(self.conditional.log_prob, y[..., 0], self.conditional.shape)

    mean_log_density = log_density

    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        return np.zeros(1)

    def votes(self) -> Array:
        """Return the most probable class or count (..., rows, draws)."""
        if self.conditional is None:
            self._not_by_component()
        return mode_of(self.conditional)

    def _not_by_component(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise InputError("Ask the predictive itself for this, and not its mixture.")

    draw = outcomes = entropy = cdf = quantile = _not_by_component


def likelihood_of(support: str, conditional: Conditional | None = None) -> Likelihood:
    """Return the likelihood of a model. Two classes are a Bernoulli, whatever the link."""
    return Bernoulli() if support == CLASSES else OfModel(support, conditional)


def for_each_set(function: Callable[[Array], Any], y: Array, shape: tuple[int, ...]) -> Array:
    """Return a function of the targets of a `Conditional` of this shape, for any number of sets."""
    y = np.broadcast_to(y, np.broadcast_shapes(y.shape, shape[:-1]))
    sets = y.shape[: y.ndim - len(shape) + 1]
    if not sets:
        return np.asarray(function(y))
    return np.reshape([function(y[index]) for index in np.ndindex(sets)], sets + shape)
