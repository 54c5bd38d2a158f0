"""The predictive of a likelihood that is not Gaussian."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.mixture import Mixture, in_strata
from bayesridge.posterior.predictive import Predictive

_TOP = np.array(np.inf)


def observed(predictor: Predictive, likelihood: Likelihood) -> Predictive:
    """Return the predictive that has this one's linear predictor, and another likelihood."""
    return predictor if likelihood == GAUSSIAN else ObservedPredictive(predictor, likelihood)


@dataclass(frozen=True, eq=False, repr=False)
class ObservedPredictive(Predictive):
    """A predictive of the linear predictor, seen through a likelihood."""

    _predictor: Predictive
    _likelihood: Likelihood

    @property
    def likelihood(self) -> Likelihood:
        return self._likelihood

    @property
    def sampled(self) -> bool:  # type: ignore[override]
        return self._predictor.sampled

    @cached_property
    def mixture(self) -> Mixture:
        return replace(self._predictor.mixture, likelihood=self._likelihood)

    def rows(self, block: slice | Array) -> Self:
        return replace(self, _predictor=self._predictor.rows(block))

    def blocks(self, batch: tuple[int, ...] = ()) -> Iterator[tuple[slice, Self]]:
        return (
            (block, replace(self, _predictor=part)) for block, part in self._predictor.blocks(batch)
        )

    @property
    def n_components(self) -> int:
        return self._predictor.n_components

    @cached_property
    def mean(self) -> Array:
        if not self._likelihood.discrete:
            return self._predictor.mean
        # Rounding could take a mean of probabilities above 1.
        return np.minimum(self._average(self._likelihood.mean), self._likelihood.response(_TOP))

    @property
    def score_mean(self) -> Array:
        return self._predictor.mean

    @property
    def score_variance(self) -> Array:
        return self._predictor.score_variance

    @cached_property
    def noise_variance(self) -> Array:
        return self._average(self._likelihood.noise_variance)

    @property
    def efficiency(self) -> Array:
        return self._predictor.efficiency

    def standard_error(self, series: Array) -> Array:
        return self._predictor.standard_error(series)

    def _quantile(self, probability: float, noise: bool) -> Array:
        if noise and self.sampled and self._likelihood.discrete:
            mixtures = (in_strata(part.mixture) for _, part in self.blocks())
            return np.concatenate([mixture.quantile(probability) for mixture in mixtures], axis=-1)
        if noise:
            return super()._quantile(probability, noise)
        return np.asarray(self._likelihood.response(self._predictor._quantile(probability, noise)))
