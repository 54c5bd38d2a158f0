"""A posterior that is a finite mixture of known-noise posteriors, and its predictive."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
from scipy.special import logsumexp

from bayesridge._base.arrays import Array, row_blocks, trailing
from bayesridge._linalg.smoothing import LOG_2PI, normal_log_density
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.errors import warn
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.predictive import Predictive


class Components(ABC):
    """The Gaussian components of one data set's posterior.

    A subclass describes the whitened slopes of ``form``. The prior's mean and root, and the
    intercept, are added here.
    """

    form: StandardForm
    log_evidence: float
    #: One for each component. The weights sum to 1.
    log_weights: Array
    noise_variances: Array
    #: Whether the components are the nodes of a grid, which leaves out a tail.
    truncated = False

    @abstractmethod
    def _white_mean(self) -> Array:
        """Return the mean of the mixture, (d,)."""

    @abstractmethod
    def _white_spread(self) -> Array:
        """Return the weighted mean of the components' covariances, (d, d)."""

    @abstractmethod
    def _white_moments(self, features: Array) -> tuple[Array, Array]:
        """Return the mean and the variance (m, components) of each row's whitened x'w."""

    @abstractmethod
    def _white_draws(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        """Return draws of every parameter, with the whitened slopes as ``w``."""

    def noise_constant(self, noise_sd: Array) -> Array:
        """Return the rows' and the intercept's part of the log evidence, which needs no y."""
        form = self.form
        volume = form.intercept * np.log(form.total_weight) - form.rows.log_weight
        free = form.rows.count - form.intercept
        return np.asarray(-(free * (LOG_2PI + 2 * np.log(noise_sd)) + volume) / 2)

    @cached_property
    def weights(self) -> Array:
        return np.asarray(np.exp(self.log_weights))

    def outskirts(self, below: float = 1e-10) -> Array:
        """Return which components lie far out in a grid's tail."""
        return np.asarray(self.truncated & (self.weights < below * self.weights.max()))

    def expect(self, values: Array) -> Array:
        """Return the mean of positive values (..., components), or inf if the tail carries it."""
        mean, far = values @ self.weights, values @ (self.weights * self.outskirts())
        return np.where(far > 0.1 * mean, np.inf, mean)

    @cached_property
    def _centre(self) -> Array:
        return self._white_mean()

    @property
    def mean(self) -> Array:
        return np.asarray(self.form.coefficients(self._centre[None])[0])

    def _whitened(self, design: Array) -> tuple[Array, Array, Array]:
        """Return each row's whitened features, its prior x'w and the intercept's leverage."""
        form = self.form
        level = design[:, :1] * form.intercept
        centred = design[:, int(form.intercept) :] - level * form.x_centre
        offset = level * form.y_centre + trailing((centred * form.mean).sum(axis=-1))
        return form.root.whiten_features(centred), offset, np.square(level) / form.total_weight

    def scores(self, design: Array) -> Array:
        features, offset, _ = self._whitened(design)
        return np.asarray(offset[:, 0] + features @ self._centre)

    def moments(self, design: Array) -> tuple[Array, Array]:
        """Return the mean and the variance (m, components) of each row's linear predictor."""
        features, offset, leverage = self._whitened(design)
        mean, variance = self._white_moments(features)
        return offset + mean, variance + leverage * self.noise_variances

    def variance(self, design: Array) -> Array:
        parts = []
        for block in row_blocks(len(design), len(self.weights)):
            mean, variance = self.moments(design[block])
            parts.append(self.expect(variance + np.square(mean - trailing(mean @ self.weights))))
        return np.concatenate(parts)

    def cov(self) -> Array:
        each = np.eye(self.form.d + self.form.intercept)
        features, _, leverage = self._whitened(each)
        mean, variance = self.moments(each)
        between = mean - trailing(self.mean)
        cov = features @ self._white_spread() @ features.T + (between * self.weights) @ between.T
        cov += np.diagflat(leverage * (self.noise_variances @ self.weights))
        lost = np.isinf(self.expect(variance + np.square(between)))
        return np.where(np.outer(lost, lost), np.inf, (cov + cov.T) / 2)

    def draw(self, size: int, rng: np.random.Generator) -> Parameters:
        theta = self._white_draws(size, rng)
        coef = self.form.coefficients(theta["w"])
        if self.form.intercept:
            coef[:, 0] += rng.normal(0, theta["noise_sd"] / np.sqrt(self.form.total_weight), size)
        return theta | {"w": coef}

    def loo(self, log_evidence_without: Callable[[int], float]) -> Array:
        """Return each row's log density given the others, which is 1 / E[1 / that density].

        The expectation is over the components. Where they cannot give it, the row is left out.
        """
        rows, parts = self.form.rows, []
        for block in row_blocks(self.form.n, len(self.weights)):
            mean, variance = self.moments(rows.columns.design(rows.X[block]))
            precision, residual = trailing(rows.precisions[block]), trailing(rows.y[block]) - mean
            used = precision[:, 0] > 0
            gap = 1 - precision * variance / self.noise_variances
            unsure, gap = gap.min(axis=-1) < 1e-8, np.maximum(gap, 1e-8)
            noise = self.noise_variances / np.where(precision > 0, precision, 1.0)
            inverse = self.log_weights - normal_log_density(residual / gap, noise / gap)
            total = logsumexp(inverse, axis=-1)
            unsure |= np.exp(inverse - trailing(total)) @ self.outskirts() > 1e-6
            as_new = self.log_weights + normal_log_density(residual, noise + variance)
            parts.append(np.where(used, -total, logsumexp(as_new, axis=-1)))
            for row in np.flatnonzero(unsure & used):
                parts[-1][row] = self.log_evidence - log_evidence_without(block.start + row)
        return np.concatenate(parts)


@dataclass(frozen=True, eq=False, repr=False)
class ComponentsPredictive(Predictive):
    """The predictive of an array of `Components`, one for each replicate."""

    design: Array
    parts: Array
    #: It gives the log density of a replicate's new row, by fitting that row too.
    refit: Callable[[Components, Array, float], float] | None = None

    def _each(self, function: Callable[[Components, Array], Array]) -> Array:
        """Return a function of each replicate's components and rows, stacked."""
        batch = np.broadcast_shapes(self.parts.shape, self.design.shape[:-2])
        parts: Any = np.broadcast_to(self.parts, batch)
        design = np.broadcast_to(self.design, batch + self.design.shape[-2:])
        return stacked([function(parts[j], design[j]) for j in np.ndindex(batch)], batch)

    @cached_property
    def n_components(self) -> int:
        return max(len(part.weights) for part in self.parts.flat)

    @cached_property
    def mean(self) -> Array:
        return self._each(Components.scores)

    @cached_property
    def score_variance(self) -> Array:
        return self._each(Components.variance)

    @property
    def noise_variance(self) -> Array:
        return self._each(lambda part, _: part.expect(part.noise_variances[None]))

    def _padded(self, values: Array, fill: float) -> Array:
        spare = np.full((*values.shape[:-1], self.n_components - values.shape[-1]), fill)
        return np.concatenate([values, spare], axis=-1) if spare.size else values

    @cached_property
    def mixture(self) -> Mixture:
        both = self._each(lambda part, design: self._padded(np.stack(part.moments(design)), 0.0))
        noise = self._each(lambda part, _: self._padded(part.noise_variances[None], 1e-300))
        weights = self._each(lambda part, _: self._padded(part.weights[None], 0.0))
        mean, variance = np.moveaxis(both, -3, 0)
        return Mixture(mean, variance, noise, weights if weights.ndim > 2 else weights[0])

    def rows(self, block: slice | Array) -> Self:
        return replace(self, design=self.design[..., block, :])

    def blocks(self, batch: tuple[int, ...] = ()) -> Iterator[tuple[slice, Self]]:
        # Replicates are looped over, so a block holds enough rows of each to pay for the loop.
        size = prod(np.broadcast_shapes(self.parts.shape, self.design.shape[:-2], batch))
        blocks = row_blocks(self.design.shape[-2], size * self.n_components, 2**16 * min(size, 32))
        return ((block, self.rows(block)) for block in blocks)

    def _log_prob(self, y: Array) -> Array:
        log_density, far = self._on_the_grid(y)
        if far.any():
            warn(
                "Some targets lie farther out than the grid over the scales reaches, so "
                "their log density is too low. Check them, or use a Student-t likelihood."
            )
        return log_density

    def _observed_log_prob(self, y: Array) -> Array:
        if self.refit is None:
            return self._log_prob(y)
        log_density, far = self._on_the_grid(y)
        parts = np.broadcast_to(self.parts, far.shape[:-1])
        design = np.broadcast_to(self.design, far.shape + self.design.shape[-1:])
        targets = np.broadcast_to(y, far.shape)
        for row in zip(*np.nonzero(far), strict=True):
            log_density[row] = self.refit(parts[row[:-1]], design[row], targets[row])
        return log_density

    def _on_the_grid(self, y: Array) -> tuple[Array, Array]:
        """Return the mixture's log density, and whether the grid's edge carries much of it."""
        edge = self._each(lambda part, _: self._padded(part.outskirts(1e-22)[None], 0.0))
        log_densities, far = [], []
        for block, own in self.blocks(y.shape[:-1]):
            mixture = own.mixture
            log_density, relative = mixture.log_average(mixture.log_densities(y[..., block]))
            log_densities.append(log_density)
            far.append(mixture.average(relative * edge) > 0.01)
        return np.concatenate(log_densities, axis=-1), np.concatenate(far, axis=-1)

    def _quantile(self, probability: float, noise: bool) -> Array:
        if noise:
            return super()._quantile(probability, noise)

        def of_score(part: Components, design: Array) -> Array:
            felt = part.weights > 1e-14
            mean, variance = (values[:, felt] for values in part.moments(design))
            # A sparse x'w has an atom at 0, which the search needs blurred, and then restored.
            blur = 1e-26 * variance.min(axis=-1, keepdims=True, where=variance > 0, initial=1.0)
            found = Mixture(mean, variance, blur, part.weights[felt]).quantile(probability)
            return np.where(np.square(found) < 100 * blur[:, 0], 0.0, found)

        return np.concatenate([own._each(of_score) for _, own in self.blocks()], axis=-1)


def stacked(values: list[Any], batch: tuple[int, ...]) -> Array:
    """Return a value of each replicate as one array, with the replicate axes first."""
    return np.stack(values).reshape(batch + np.shape(values[0])) if batch else np.asarray(values[0])
