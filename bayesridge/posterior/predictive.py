"""Predictive distributions: the shared interface, and the Gaussian case."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from math import prod
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, row_blocks
from bayesridge._base.copies import replaced
from bayesridge._base.data import values_for_rows
from bayesridge._base.labels import check_rows, index_of
from bayesridge._linalg.smoothing import normal_log_density, under_gaussian
from bayesridge.posterior.likelihoods.base import Likelihood, require_noise
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.mixture import Mixture

AnyPredictive = TypeVar("AnyPredictive", bound="Predictive")


class Predictive(ABC):
    """The distribution of the linear predictor x'w, and of a new observation, at each of m rows.

    A subclass needs only `mixture` and `rows`. Everything else follows from them, and the
    package's own predictives replace it where they know a faster or more exact form.

    Attributes
    ----------
    sampled : bool
        Whether the components are random draws, so that results carry Monte Carlo error.
    """

    sampled: bool = False
    #: The labels of the rows, against which `log_prob` checks those of y.
    _index: Any = None
    #: It draws all rows from one set of coefficients, if the posterior has those.
    _jointly: Callable[[int, np.random.Generator], Array] | None = None

    @property
    @abstractmethod
    def mixture(self) -> Mixture:
        """The components, for all rows at once. Use `blocks` to bound the memory."""

    @abstractmethod
    def rows(self, block: slice | Array) -> Self:
        """Return the predictive of some of the rows.

        Parameters
        ----------
        block : slice or array of int
            The positions of those rows.

        Returns
        -------
        Predictive
            One of the same class, over those rows only.
        """

    @property
    def _shape(self) -> tuple[int, ...]:
        """Any replicate axes, and the number of rows."""
        return self.mean.shape

    @property
    def _has_density(self) -> bool:
        return self.noise_variance is not None

    @property
    def n_components(self) -> int:
        """The number of Gaussian components in the mixture."""
        return int(self.mixture.weights.shape[-1])

    @property
    def likelihood(self) -> Likelihood:
        """How an observation arises from its linear predictor."""
        return self.rows(slice(0, 1)).mixture.likelihood

    @property
    def mean(self) -> Array:
        """The predicted value E[y], (..., m): a probability for two classes."""
        mixture = self.mixture
        return mixture.average(mixture.likelihood.mean(mixture))

    @property
    def score_mean(self) -> Array:
        """The posterior mean of x'w, (..., m). It is `mean` unless y is a class or a count."""
        return self.mixture.average(self.mixture.mean) if self.likelihood.discrete else self.mean

    @property
    def score_variance(self) -> Array:
        """The posterior variance of x'w, without noise, (..., m)."""
        mixture, centre = self.mixture, self.score_mean[..., None]
        return mixture.average(mixture.variance + np.square(mixture.mean - centre))

    @property
    def noise_variance(self) -> Array | None:
        """The expected noise variance, broadcastable to (..., m), or None if there is none."""
        noise = self.likelihood.noise_variance(self.mixture)
        return None if noise is None else self.mixture.average(np.atleast_1d(noise))

    def _average(self, values: Callable[[Mixture], Any]) -> Array:
        """Return the mean of values for each component, a block of rows at a time."""
        mixtures = (part.mixture for _, part in self.blocks())
        parts = [m.average(np.broadcast_arrays(values(m), m.mean)[0]) for m in mixtures]
        return np.concatenate(parts, axis=-1)

    def _log_prob(self, y: Array) -> Array:
        blocks = ((part.mixture, y[..., block]) for block, part in self.blocks(y.shape[:-1]))
        return np.concatenate([m.log_average(m.log_densities(y))[0] for m, y in blocks], axis=-1)

    def _observed_log_prob(self, y: Array) -> Array:
        """Return `_log_prob` for real targets, each of which is worth more work than a node."""
        return self._log_prob(y)

    def _cdf(self, y: Array) -> Array:
        blocks = ((part.mixture, y[..., block, None]) for block, part in self.blocks(y.shape[:-1]))
        return np.concatenate([m.average(m.likelihood.cdf(y, m)) for m, y in blocks], axis=-1)

    def _score_cdf(self, value: Array) -> Array:
        mixture = self.mixture
        gaps = mixture.mean - value[..., None]
        return mixture.average(
            under_gaussian(
                gaps, mixture.variance, lambda g: 1.0 * (g <= 0), lambda g, s: ndtr(-g / s)
            )
        )

    def _mean_log_prob(self, y: Array) -> Array | None:
        return None

    def _quantile(self, probability: float, noise: bool) -> Array:
        mixtures = (part.mixture for _, part in self.blocks())
        if not noise:
            # A linear predictor is an observation with vanishing Gaussian noise.
            mixtures = (Mixture(m.mean, m.variance, np.array(1e-300), m.weights) for m in mixtures)
        found = np.concatenate([mixture.quantile(probability) for mixture in mixtures], axis=-1)
        return found if noise else self.likelihood.response(found)

    @property
    def tail_index(self) -> Array:
        """The order below which the moments of x'w are finite, broadcastable to (..., m)."""
        return np.array(np.inf)

    @property
    def efficiency(self) -> Array:
        """How many independent draws one component is worth, at most 1; (...) or 0-d."""
        return np.array(1.0)

    def standard_error(self, series: Array) -> Array:
        """Return the Monte Carlo error of a mean over the components.

        Parameters
        ----------
        series : (..., components)
            A value for each component, in the order in which they were drawn.

        Returns
        -------
        (...)
            The standard error of their mean. It is 0 unless the components are random draws.
        """
        return np.zeros(series.shape[:-1])

    @property
    def variance(self) -> Array:
        """The variance of a new observation, noise included, (..., m)."""
        return np.asarray(response_variance(self) + require_noise(self.noise_variance))

    @property
    def sd(self) -> Array:
        """The standard deviation of a new observation, noise included, (..., m)."""
        return np.asarray(np.sqrt(self.variance))

    def log_prob(self, y: ArrayLike) -> Array:
        """Return the log predictive density of one observation at each row.

        Parameters
        ----------
        y : (..., m)
            The target of each row.

        Returns
        -------
        (..., m)
            The log densities, or log probabilities. Gaussian ones need a noise level.
        """
        values = values_for_rows(y, self._shape, self._index)
        return self._observed_log_prob(self.likelihood.coded(values))

    def cdf(self, y: ArrayLike) -> Array:
        """Return the chance that a new observation is at most y, at each row.

        Parameters
        ----------
        y : float or (..., m)
            One value for all the rows, or one for each. Two classes count as 0 and 1.

        Returns
        -------
        (..., m)
            The probabilities.
        """
        y = np.full(self._shape[-1], checks.number("y", y)) if np.ndim(y) == 0 else y
        return self._cdf(values_for_rows(y, self._shape, self._index))

    def sample(self, size: int, rng: Seed = None) -> Array:
        """Draw new observations at all the rows.

        From the package's own posteriors, the rows of a draw share their parameters, as a new data
        set would. A predictive that you built knows only each row's law, so they are independent.

        Parameters
        ----------
        size : int
            The number of draws.
        rng : int or Generator, optional
            The source of randomness.

        Returns
        -------
        (..., size, m)
            The observations.
        """
        return self._sample(checks.count("size", size), checks.generator(rng))

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        if self._jointly is not None:
            return self._jointly(size, rng)
        parts = [part.mixture._draw(size, rng) for _, part in self.blocks()]
        return np.concatenate(parts, axis=-1)

    def interval(self, level: float = 0.9, *, noise: bool = True) -> tuple[Array, Array]:
        """Return the equal-tailed interval at each row.

        Parameters
        ----------
        level : float
            The probability inside each interval, between 0 and 1.
        noise : bool
            Whether the interval is for a new observation. Otherwise it is for its mean: the linear
            predictor x'w, or the probability or rate that the linear predictor stands for.

        Returns
        -------
        lower, upper : (..., m)
            The ends of the intervals.
        """
        return self._interval((1 - checks.probability("level", level)) / 2, noise)

    def _interval(self, tail: float, noise: bool) -> tuple[Array, Array]:
        return self._quantile(tail, noise), self._quantile(1 - tail, noise)

    def blocks(self, batch: tuple[int, ...] = ()) -> Iterator[tuple[slice, Self]]:
        """Split the rows into blocks whose mixtures take little memory.

        Parameters
        ----------
        batch : tuple of int
            Replicate axes that the caller will broadcast each block against.

        Returns
        -------
        iterator of (slice, Predictive)
            The positions of each block's rows, and their predictive.
        """
        *own, n_rows = self._shape
        width = prod(np.broadcast_shapes(tuple(own), batch)) * self.n_components
        return ((block, self.rows(block)) for block in row_blocks(n_rows, width, 2**16))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(shape={self._shape})"


def at_rows_of(X: Any, predictive: AnyPredictive) -> AnyPredictive:
    """Return the predictive with the labels of the rows that it predicts."""
    return replaced(predictive, _index=index_of(X, -2))


def response_variance(predictive: Predictive) -> Array:
    """Return the posterior variance of E[y | x'w] at each row."""
    likelihood = predictive.likelihood
    if not likelihood.discrete:
        return predictive.score_variance

    def about_the_mean(mixture: Mixture) -> Array:
        means = likelihood.mean(mixture)
        between = np.square(means - mixture.average(means)[..., None])
        return np.asarray(likelihood.response_variance(mixture) + between)

    return predictive._average(about_the_mean)


def log_prob_and_shares(
    predictive: Predictive, y: Array, observed: bool = False
) -> tuple[Array, Array | None]:
    """Return the log density of y and, for draws, each one's density relative to the mixture's."""
    if predictive.sampled:
        return predictive.mixture.log_average(predictive.mixture.log_densities(y))
    return predictive._observed_log_prob(y) if observed else predictive._log_prob(y), None


class GaussianPredictive(Predictive):
    """The predictive N(mean, score_variance + noise_variance) at each row.

    Return one from your own ``predict`` and every evaluator accepts your posterior.

    Parameters
    ----------
    mean : (..., m)
        The predicted value at each row.
    score_variance : float or (..., m)
        The posterior variance of the linear predictor, without noise. It is 0 for a point estimate.
    noise_variance : float or (..., m), optional
        The variance of the noise. Only densities and intervals for a new observation need it.
    """

    n_components, likelihood = 1, GAUSSIAN
    # These hide the base's properties, so that an instance can store its own.
    mean: Array = np.empty(0)
    score_variance: Array = np.empty(0)
    noise_variance: Array | None = None

    def __init__(
        self,
        mean: ArrayLike,
        score_variance: ArrayLike = 0.0,
        noise_variance: ArrayLike | None = None,
    ) -> None:
        given = {"mean": mean, "score_variance": score_variance, "noise_variance": noise_variance}
        check_rows(**{name: index_of(values, -1) for name, values in given.items()})
        self._index = index_of(mean, -1)
        self.mean, self.score_variance = np.broadcast_arrays(
            checks.numbers("mean", mean),
            checks.positives("score_variance", score_variance, zero=True),
        )
        if noise_variance is not None:
            noise = checks.positives("noise_variance", noise_variance)
            self.noise_variance = np.broadcast_to(noise, self.mean.shape)

    @property
    def mixture(self) -> Mixture:
        noise = None if self.noise_variance is None else self.noise_variance[..., None]
        return Mixture(self.mean[..., None], self.score_variance[..., None], noise, np.ones(1))

    def rows(self, block: slice | Array) -> Self:
        noise = None if self.noise_variance is None else self.noise_variance[..., block]
        return type(self)(self.mean[..., block], self.score_variance[..., block], noise)

    def _log_prob(self, y: Array) -> Array:
        return normal_log_density(y - self.mean, self.variance)

    def _quantile(self, probability: float, noise: bool) -> Array:
        variance = self.variance if noise else self.score_variance
        return np.asarray(self.mean + ndtri(probability) * np.sqrt(variance))
