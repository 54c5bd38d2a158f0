"""A hierarchical posterior as a mixture over a grid of its two scales.

One SVD of the pooled columns serves the whole grid. With those integrated out, the unpooled ones
are a small ridge problem at each node (after Greengard, Gelman and Vehtari 2020).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from bayesridge._base.arrays import Array, row_blocks, squared_norm, trailing
from bayesridge._linalg.grid import DEEPEST, Grid, TooManyNodesError
from bayesridge._linalg.grid_draws import draw
from bayesridge._linalg.scan import scanned
from bayesridge._linalg.small_ridges import SmallRidges
from bayesridge._linalg.standard_form import StandardForm
from bayesridge._linalg.svd import careful_svd
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.exact.components import Components
from bayesridge.learners.exact.hyperprior import Hyperprior

_TOLERANCE = 1e-7
# The coordinates of the scales are followed this far from a guess.
_REACH = 120.0
_MANY_NODES = 2**11


class _Given(NamedTuple):
    """N(means, diag(variances) + factors factors') at each pair of scales.

    The coordinates are the pooled columns' singular vectors, and then the unpooled coefficients.
    """

    means: Array
    variances: Array
    factors: Array


class ScaleGrid(Components):
    """The posterior of one data set. ``scales`` holds the laws of "scale" and "noise_sd"."""

    def __init__(
        self, form: StandardForm, pooled: Array, scales: Mapping[str, float | Hyperprior]
    ) -> None:
        self.form, self._pooled, self._scales = form, pooled, scales
        self.free = {name: law for name, law in scales.items() if isinstance(law, Hyperprior)}
        self.truncated = bool(self.free)
        self._decompose()
        guesses = np.clip([law.guess for law in self.free.values()], -40, 40)
        self._widest = np.add.outer(guesses, [-_REACH, _REACH])
        self.grid = self._integrated()
        kept, self.log_evidence = _mattering(self.grid), self.grid.log_integral
        self.log_weights = self.grid.logs[kept] - logsumexp(self.grid.logs[kept])
        #: Each scale at each component.
        self.values = self._values(self.grid.points[kept])
        self.noise_variances = np.square(self.values["noise_sd"])
        if "noise_sd" in self.free and self.weights @ (self.values["noise_sd"] < self._blur) > 1e-6:
            raise _improper("noise_sd")
        self._nodes = self._given(**self.values)

    def _integrated(self) -> Grid:
        plan = scanned(self._log_density, self._widest)
        try:
            grid = Grid.refined(self._log_density, plan, _TOLERANCE)
        except TooManyNodesError:
            raise InputError(
                f"The grid over {' and '.join(self.free)} has not converged, so no number would be "
                "reliable. Use a hyperprior with no jump or kink, or NUTS."
            ) from None
        for name, lost in zip(self.free, grid.lost.sum(axis=0), strict=True):
            if lost > _TOLERANCE**1.5:
                raise _improper(name)
        return grid

    def _decompose(self) -> None:
        form, pooled = self.form, self._pooled
        Z, constant = form.design(), form.constant() if form.intercept else None
        removed = np.abs(form.root.whiten_features(form.x_centre[None])[0]) * form.total_weight**0.5
        left, self._singular, right = careful_svd(Z[:, pooled], constant, removed[pooled])
        rest, rank = np.column_stack([Z[:, ~pooled], form.target]), len(self._singular)
        self._along = left.T @ rest
        spare = form.rows.used > form.intercept + rank
        self._across = np.linalg.qr(rest - left @ self._along, "r") * spare
        # Below this, a residual is only rounding.
        self._blur = 1e-13 * spare * np.abs(form.rows.y * np.sqrt(form.rows.precisions)).max()
        self._basis = np.zeros((form.d, rank + np.sum(~pooled)))
        self._basis[pooled, :rank], self._basis[~pooled, rank:] = right, np.eye(np.sum(~pooled))

    def _values(self, z: Array) -> dict[str, Array]:
        """Return both scales, given the coordinates (n, free) of those that are free."""
        free = {
            name: law.value(own) for (name, law), own in zip(self.free.items(), z.T, strict=True)
        }
        return {name: np.full(len(z), own) for name, own in {**self._scales, **free}.items()}

    def _unpooled(self, scale: Array, noise_sd: Array) -> tuple[Array, SmallRidges]:
        """Return the noise's share of the variance along each singular vector, and what is left."""
        # In place, since allocating these arrays takes longer than filling them.
        shares, k = np.outer(scale / noise_sd, self._singular), len(self._across)
        np.reciprocal(np.add(np.square(shares, out=shares), 1, out=shares), out=shares)
        columns = np.empty((len(shares), k + len(self._along), self._along.shape[-1]))
        columns[:, :k] = self._across
        np.multiply(trailing(np.sqrt(shares)), self._along, out=columns[:, k:])
        return shares, SmallRidges(columns, noise_sd)

    def _log_density(self, z: Array) -> Array:
        scale, noise_sd = self._values(z).values()
        logs = self.noise_constant(noise_sd)
        for block in row_blocks(len(z), self._along.size + self._across.size):
            shares, rest = self._unpooled(scale[block], noise_sd[block])
            logs[block] += np.log(shares).sum(axis=-1) / 2 + rest.log_evidence()
        for law, own in zip(self.free.values(), z.T, strict=True):
            logs += law.log_density(own)
        is_near = np.all((self._widest[:, 0] <= z) & (z <= self._widest[:, 1]), axis=-1)
        return np.where(is_near, np.fmax(logs, -np.inf), np.nan)

    def _given(self, scale: Array, noise_sd: Array) -> _Given:
        shares, rest = self._unpooled(scale, noise_sd)
        variances, means, factors = shares * trailing(scale**2), rest.means, rest.factors
        gains = variances * self._singular / trailing(noise_sd**2)
        overlap, target = self._along[:, :-1], self._along[:, -1]
        return _Given(
            np.hstack([gains * (target - means @ overlap.T), means]),
            np.hstack([variances, np.zeros_like(means)]),
            np.hstack([-trailing(gains) * (overlap @ factors), factors]),
        )

    def _unseen(self, white: Array) -> Array:
        """Return the part of each row that lies in pooled directions which the data never saw."""
        partial = self._basis.shape[1] < self.form.d
        return np.asarray((white - white @ self._basis @ self._basis.T) * (self._pooled & partial))

    def _white_mean(self) -> Array:
        return np.asarray(self._basis @ (self.weights @ self._nodes.means))

    def _white_spread(self) -> Array:
        _, variances, factors = self._nodes
        seen = np.tensordot(trailing(self.weights, 2) * factors, factors, ((0, 2), (0, 2)))
        seen = self._basis @ (seen + np.diag(self.weights @ variances)) @ self._basis.T
        unseen = self._unseen(np.eye(self.form.d)) * (self.weights @ self.values["scale"] ** 2)
        return np.asarray(seen + unseen)

    def _white_moments(self, features: Array) -> tuple[Array, Array]:
        (means, variances, factors), seen = self._nodes, features @ self._basis
        variance = np.square(seen) @ variances.T + squared_norm(np.tensordot(seen, factors, (1, 1)))
        variance += np.outer(squared_norm(self._unseen(features)), self.values["scale"] ** 2)
        return seen @ means.T, variance

    def _white_draws(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        points = draw(self.grid, lambda z: (self._log_density(z), z), size, rng)
        scale, noise_sd = self._values(points).values()
        white = trailing(scale) * self._unseen(rng.standard_normal((size, self.form.d)))
        for block in row_blocks(size, self._along.size + self._across.size):
            means, variances, factors = self._given(scale[block], noise_sd[block])
            shared = factors @ rng.standard_normal((len(means), factors.shape[-1], 1))
            white[block] += (rng.normal(means, np.sqrt(variances)) + shared[..., 0]) @ self._basis.T
        noise = noise_sd.copy() if "noise_sd" in self.free else np.asarray(noise_sd[0])
        theta = {"w": white, "noise_sd": noise}
        if "scale" in self.free:
            theta["scale"] = scale.copy()
        return theta


def _mattering(grid: Grid) -> Array:
    """Return which nodes become components."""
    kept = grid.logs > grid.logs.max() - DEEPEST
    if kept.sum() > _MANY_NODES:
        # Every other node is the rule that was checked against `_TOLERANCE`.
        kept &= np.all(grid.indices % 2 == 0, axis=-1)
    return np.asarray(kept)


def _improper(name: str) -> ImproperPosteriorError:
    cause = "the model fits y exactly, or " if name == "noise_sd" else ""
    return ImproperPosteriorError(
        f"The posterior of {name} is improper, or too nearly so to integrate: {cause}its "
        "hyperprior is too vague. Give it one with less mass at the extremes, such as lognorm."
    )
