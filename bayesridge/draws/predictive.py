"""The predictive of the draws of any model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Self

import numpy as np

from bayesridge._base.arrays import Array, row_blocks, trailing
from bayesridge.draws import mixing
from bayesridge.posterior.conditional import CLASSES, COUNTS, Conditional
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.of_model import for_each_set, likelihood_of
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.moments import mean_of, simulated
from bayesridge.posterior.predictive import Predictive

# Intervals and variances come from this many simulated targets for each row.
_SIMULATED = 16_000
_FEWEST_LOOPED = 400
# The largest log-odds, which stands for certainty.
_CERTAIN = 700.0


@dataclass(frozen=True, eq=False)
class Chains:
    """How the pooled draws were made: as chains of this shape, and perhaps with weights."""

    shape: tuple[int, ...]
    weights: Array | None = None

    @property
    def shares(self) -> Array:
        size = prod(self.shape)
        return np.full(size, 1 / size) if self.weights is None else self.weights

    def standard_error(self, series: Array) -> Array:
        """Return the Monte Carlo error of the mean of a value (..., draws) for each draw."""
        weights = self.weights
        if weights is not None:
            # This is the linearisation of a ratio of two means.
            series = weights.size * weights * (series - trailing(series @ weights))
        return mixing.mean_error(series.reshape(*series.shape[:-1], *self.shape))

    def quantile(self, values: Array, probability: Array | float, whole: bool = False) -> Array:
        """Return a quantile over the last axis, which has whole rounds of one for each draw."""
        if self.weights is None and not whole:
            return np.asarray(np.quantile(values, probability, axis=-1))
        rounds = values.shape[-1] // prod(self.shape)
        weights = None if self.weights is None else np.tile(self.weights, rounds)
        return np.asarray(
            np.quantile(values, probability, axis=-1, method="inverted_cdf", weights=weights)
        )


class _ModelMixture(Mixture):
    """A mixture whose means are computed only if a loss reads them."""

    def __init__(self, conditional: Conditional, weights: Array) -> None:
        object.__setattr__(self, "_conditional", conditional)
        object.__setattr__(self, "variance", np.zeros(1))
        object.__setattr__(self, "noise_variance", None)
        object.__setattr__(self, "weights", weights)
        object.__setattr__(self, "likelihood", likelihood_of(conditional.support, conditional))

    @cached_property
    def mean(self) -> Array:
        """The expected target under each draw, or for two classes the log-odds."""
        conditional: Conditional = vars(self)["_conditional"]
        if conditional.support != CLASSES:
            return mean_of(conditional)
        no, yes = (conditional.log_prob(np.full(conditional.shape[:-1], y)) for y in (0.0, 1.0))
        return np.asarray(np.clip(yes - no, -_CERTAIN, _CERTAIN))


@dataclass(frozen=True, eq=False, repr=False)
class ModelPredictive(Predictive):
    """A predictive with a component for each draw. It computes only the rows that are asked for.

    In the place of x'w stands the expected target, or for two classes the log-odds.
    """

    conditional: Conditional
    chains: Chains
    #: The predictive of all the rows, if this one has only some.
    whole: "ModelPredictive | None" = None
    sampled: bool = True

    _has_density = True

    @property
    def _shape(self) -> tuple[int, ...]:
        return self.conditional.shape[:-1]

    @property
    def n_components(self) -> int:
        return self.conditional.shape[-1]

    @property
    def likelihood(self) -> Likelihood:
        return self.mixture.likelihood

    @cached_property
    def mixture(self) -> Mixture:
        return _ModelMixture(self.conditional, self.chains.shares)

    def rows(self, block: slice | Array) -> Self:
        return replace(self, conditional=self.conditional.select(block), whole=self.whole or self)

    def blocks(self, batch: tuple[int, ...] = ()) -> Iterator[tuple[slice, Self]]:
        width = prod(np.broadcast_shapes(self._shape[:-1], batch)) * self.n_components
        blocks = list(row_blocks(self._shape[-1], width, 2**17))
        # A single block is this predictive itself, with whatever it has computed.
        return ((block, self if len(blocks) == 1 else self.rows(block)) for block in blocks)

    def _by_block(self, values: Callable[["ModelPredictive"], Array]) -> Array:
        return np.concatenate([values(part) for _, part in self.blocks()], axis=-1)

    @cached_property
    def _simulator(self) -> "ModelPredictive":
        """This predictive, or fewer of its draws if the model simulates them one at a time."""
        step = self.n_components // _FEWEST_LOOPED
        if not self.conditional.loops or step < 2 or self.chains.weights is not None:
            return self
        thinned = self.conditional.select(draws=slice(None, None, step))
        return ModelPredictive(thinned, Chains((1, thinned.shape[-1])))

    def _of_simulated(self, statistic: Callable[["ModelPredictive", slice, Array], Array]) -> Array:
        """Return a statistic (..., rows) of simulated targets, given a block of rows at a time."""
        simulator, found = self._simulator, []
        width = prod(self._shape[:-1]) * max(_SIMULATED, simulator.n_components)
        for block in row_blocks(self._shape[-1], width, 2**22):
            part = simulator.rows(block)
            found.append(statistic(part, block, simulated(part.conditional, _SIMULATED)))
        return np.concatenate(found, axis=-1)

    def _mean_of_rounds(self, values: Array) -> Array:
        by_draw = values.reshape(*values.shape[:-1], -1, self.n_components).mean(axis=-2)
        return np.asarray(by_draw @ self.chains.shares)

    @cached_property
    def _moments(self) -> Array:
        """The expected target, and the mean and the variance of the mixture's own means."""

        def moments(part: ModelPredictive) -> Array:
            mixture = part.mixture
            centre = mixture.average(mixture.mean)
            spread = mixture.average(np.square(mixture.mean - trailing(centre)))
            return np.stack([mixture.average(mixture.likelihood.mean(mixture)), centre, spread])

        return self._by_block(moments)

    @property
    def mean(self) -> Array:
        return np.asarray(self._moments[0])

    @property
    def score_mean(self) -> Array:
        return np.asarray(self._moments[1])

    @property
    def score_variance(self) -> Array:
        return np.asarray(self._moments[2])

    @cached_property
    def noise_variance(self) -> Array:
        if self.conditional.support == CLASSES:
            return self._average(self.likelihood.noise_variance)

        def about_the_means(part: ModelPredictive, _: slice, targets: Array) -> Array:
            means = np.concatenate([some.mixture.mean for _, some in part.blocks()], axis=-2)
            rounds = targets.shape[-1] // part.n_components
            return part._mean_of_rounds(np.square(targets - np.tile(means, rounds)))

        return self._of_simulated(about_the_means)

    @cached_property
    def efficiency(self) -> Array:
        if self.whole is not None:
            return self.whole.efficiency
        # Parameters may mix badly, as a network's do, while its predictions mix well.
        some = self.conditional.select(slice(8))
        targets = some.select(draws=slice(1)).simulate(np.random.default_rng(0))[..., 0]
        series = np.exp(np.minimum(some.log_prob(targets), _CERTAIN / 4))
        effective = mixing.ess(series.reshape(*series.shape[:-1], *self.chains.shape))
        return np.asarray(np.fmin(effective / self.n_components, 1.0).min(axis=-1))

    def standard_error(self, series: Array) -> Array:
        return self.chains.standard_error(series)

    def _cdf(self, y: Array) -> Array:
        first = self.conditional.select(slice(1), slice(1))
        if first.log_cdf(np.zeros(1)) is None:
            return self._of_simulated(
                lambda part, block, targets: part._mean_of_rounds(targets <= y[..., block, None])
            )
        # PyMC would round a fraction towards 0.
        y = np.floor(y) if self.conditional.support in (COUNTS, CLASSES) else y
        logs = (
            for_each_set(part.conditional.log_cdf, y[..., block], part.conditional.shape)
            for block, part in self.blocks(y.shape[:-1])
        )
        return np.concatenate([np.exp(own) @ self.chains.shares for own in logs], axis=-1)

    def _interval(self, tail: float, noise: bool) -> tuple[Array, Array]:
        ends, support = np.array([tail, 1 - tail]), self.conditional.support
        if not noise:
            found = self._by_block(lambda part: self.chains.quantile(part.mixture.mean, ends))
            lower, upper = self.likelihood.response(found)
        elif support == CLASSES:
            lower, upper = np.greater.outer(ends, 1 - self.mean).astype(float)
        else:
            lower, upper = self._of_simulated(
                lambda part, _, targets: part.chains.quantile(targets, ends, support == COUNTS)
            )
        return lower, upper

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        picks = rng.choice(self.n_components, size, p=self.chains.weights)
        drawn = self.conditional.select(draws=picks)
        blocks = row_blocks(self._shape[-1], size, 2**20)
        return np.concatenate([drawn.select(block).simulate(rng) for block in blocks], axis=-2).mT
