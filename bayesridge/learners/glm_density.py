"""The log posterior density of a generalised linear model, and the Gaussian at its mode."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import (
    Array,
    PerReplicate,
    per_replicate,
    row_blocks,
    squared_norm,
    vecmat,
)
from bayesridge._base.data import Rows
from bayesridge._base.text import among
from bayesridge._linalg.root import Normal, Root
from bayesridge.errors import InputError, warn
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.prior import Prior, as_normal

_MOST_STEPS, _SUBSETS = 500, 12
# A second mode matters unless its log density is lower by this much.
_NEGLIGIBLE = 5.0
# Two modes are one within this squared distance, in posterior sds.
_SAME_MODE = 0.01


class GLMDensity:
    """sum log p(y | x'w) - |u|^2 / 2, for w = centre + basis u. An intercept's u is left out."""

    def __init__(self, prior: Prior, likelihood: Fittable, rows: Rows) -> None:
        mean, root = as_normal(prior, rows.columns)
        n, d, flat = rows.X.shape[-2], len(rows.columns.features), int(rows.columns.intercept)
        self.likelihood, self.batch = likelihood, rows.batch
        self.centre, self.basis = np.r_[np.zeros(flat), mean + np.zeros(d)], np.eye(d + flat)
        self.basis[flat:, flat:] = root.matrix(d)
        self.penalised = np.arange(d + flat) >= flat
        design = np.broadcast_to(rows.columns.design(rows.X), (*self.batch, n, d + flat))
        design = design.reshape(-1, n, d + flat)
        offsets = np.broadcast_to(rows.columns.offsets(rows.X), (*self.batch, n)).reshape(-1, n)
        self.Z, self.offset = design @ self.basis, design @ self.centre + offsets
        self.y = np.broadcast_to(rows.y, (*self.batch, n)).reshape(-1, n)

    def _design(self, sets: Array | int) -> Array:
        """Return Z for some data sets, in their order, without a copy if they are all of them."""
        return np.asarray(self.Z if np.shape(sets) == self.Z.shape[:1] else self.Z[sets])

    def _scores(self, u: Array, sets: Array | int) -> Array:
        return np.asarray(self.offset[sets] + vecmat(u, self._design(sets).mT))

    def _value(self, u: Array, sets: Array | int) -> Array:
        logs = self.likelihood.log_at(self._scores(u, sets), self.y[sets])
        return np.asarray(logs.sum(axis=-1) - squared_norm(u * self.penalised) / 2)

    def _slopes(self, u: Array, sets: Array | int) -> tuple[Array, Array]:
        """Return the gradient by u, and each row's curvature."""
        predictors, y = self._scores(u, sets), self.y[sets]
        gradient = (
            vecmat(self.likelihood.slope(predictors, y), self._design(sets)) - u * self.penalised
        )
        return gradient, self.likelihood.curvature(predictors, y)

    @cached_property
    def _inverse_basis(self) -> Array:
        return np.linalg.inv(self.basis)

    def _white(self, theta: ArrayLike) -> Array:
        values, p = np.asarray(theta, dtype=float), len(self.centre)
        if values.shape[-1:] != (p,):
            raise InputError(f"theta has shape {values.shape}. Give it {p} entries, as in names.")
        return np.asarray((values - self.centre) @ self._inverse_basis.T)

    def log_prob(self, theta: ArrayLike) -> PerReplicate:
        """Return the log density, up to a constant, at one vector or at many (..., p)."""
        return per_replicate(self._value(self._white(theta), 0))

    def grad(self, theta: ArrayLike) -> Array:
        """Return the gradient of `log_prob`, with the shape of ``theta``."""
        by_u = self._slopes(self._white(theta), 0)[0]
        return np.asarray(by_u @ self._inverse_basis)

    def coefficients(self, u: Array) -> Array:
        """Return the coefficients w at each u (..., p)."""
        return np.asarray(self.centre + u @ self.basis.T)

    def at_points(self, u: Array, gradient: bool) -> tuple[Array, Array]:
        """Return the first data set's log density at each u (k, p), and if asked its gradient."""
        values, slopes = -squared_norm(u * self.penalised) / 2, -u * self.penalised
        for block in row_blocks(self.y.shape[-1], len(u), budget=2**16):
            Z, y = self.Z[0, block], self.y[0, block]
            predictors = u @ Z.T + self.offset[0, block]
            values += self.likelihood.log_at(predictors, y).sum(axis=-1)
            if gradient:
                slopes += self.likelihood.slope(predictors, y) @ Z
        return values, slopes

    def peaks(self) -> tuple[Array, Array]:
        """Return the first data set's distinct modes (k, p) that may hold mass, the heaviest first.

        With them comes a root of the inverse curvature at that one.
        """
        modes = self._modes()[:, 0]
        first = np.zeros(1, int)
        roots = [self._inverse_root(self._slopes(u[None], first)[1], first)[0][0] for u in modes]
        masses = self.at_points(modes, gradient=False)[0] + np.linalg.slogdet(roots)[1]
        kept: list[int] = []
        for index in np.argsort(-masses):
            gaps = (np.linalg.solve(roots[other], modes[index] - modes[other]) for other in kept)
            is_new = all(squared_norm(gap) > _SAME_MODE for gap in gaps)
            if is_new and masses[index] > masses.max() - 2 * _NEGLIGIBLE:
                kept.append(index)
        return modes[kept], roots[kept[0]]

    def _modes(self) -> Array:
        """Return the mode that each start climbs to, (starts, sets, p)."""
        u = self._climb(self._start(np.ones(self.y.shape)))
        if self.likelihood.concave:
            return u[None]
        starts = [np.where(self.penalised, 0.0, u), *map(self._start, self._subsets())]
        return np.stack([u, *map(self._climb, starts)])

    def laplace(self) -> Normal:
        """Return the Gaussian at each replicate's mode."""
        every, modes = np.arange(len(self.y)), self._modes()
        u = modes[0] if len(modes) == 1 else self._highest(modes)
        factor, peaked = self._inverse_root(self._slopes(u, every)[1], every)
        if not peaked.all():
            raise InputError(
                f"The search ended between modes{among(~peaked.reshape(self.batch))}, so there is "
                "no Laplace approximation. Use NUTS or SMC."
            )
        mean = self.coefficients(u).reshape(*self.batch, -1)
        factor = (self.basis @ factor).reshape(*mean.shape, -1)
        return Normal(mean, Root.of_factor(factor))

    def _start(self, used: Array) -> Array:
        """Return the ridge regression on linear predictors that would explain each row."""
        wanted = self.likelihood.likely_predictor(self.y)
        weights = used * self.likelihood.curvature(wanted, self.y)
        factor = self._inverse_root(weights, np.arange(len(self.y)))[0]
        pull = vecmat(weights * (wanted - self.offset), self.Z)
        return vecmat(vecmat(pull, factor), factor.mT)

    def _subsets(self) -> Iterator[Array]:
        """Yield masks of rows, in the hope that one holds no outlier."""
        _, n, p = self.Z.shape
        leverage = squared_norm(self.Z @ self._inverse_root(np.ones(n), np.arange(len(self.y)))[0])
        yield leverage <= np.median(leverage, axis=-1, keepdims=True)
        # By rank, so that the order of the rows does not matter.
        ranks, rng = self.y.argsort().argsort(), np.random.default_rng(0)
        for _ in range(_SUBSETS):
            yield rng.permutation(n)[ranks] < p

    def _inverse_root(self, curvature: Array, sets: Array) -> tuple[Array, Array]:
        """Return F with F F' = |Hessian|^-1, and whether that Hessian is a peak's.

        It comes from a QR decomposition, since forming the Hessian would square the condition.
        """
        p, Z = len(self.basis), self._design(sets)
        # Blocks that fit the processor's cache keep the time in step with the rows.
        blocks = list(row_blocks(curvature.shape[-1], p, budget=max(2**15, 4 * p**2)))

        def weighted(weights: Array, block: slice) -> Array:
            return np.asarray(np.sqrt(weights[..., block, None]) * Z[:, block])

        R = np.broadcast_to(np.diag(1.0 * self.penalised), (len(sets), p, p))
        sizes, negative = np.abs(curvature), np.maximum(-curvature, 0)
        for block in blocks:
            stacked = np.concatenate([weighted(sizes, block), R], axis=-2)
            R = np.asarray(np.linalg.qr(stacked, mode="r"))
        inverse = np.linalg.inv(R)
        if self.likelihood.concave:
            return inverse, np.ones(len(sets), bool)
        against = (weighted(negative, block) @ inverse for block in blocks)
        values, axes = np.linalg.eigh(np.eye(p) - 2 * sum(part.mT @ part for part in against))
        lengths = np.sqrt(np.maximum(np.abs(values), 1e-8))[:, None]
        return inverse @ axes / lengths, values[:, 0] > 1e-8

    def _climb(self, u: Array) -> Array:
        """Return the mode above each start, by Newton steps that are halved until they rise."""
        sets = np.arange(len(u))
        with np.errstate(all="ignore"):
            for _ in range(_MOST_STEPS):
                gradient, curvature = self._slopes(u[sets], sets)
                factor = self._inverse_root(curvature, sets)[0]
                white = vecmat(gradient, factor)
                step, gain = vecmat(white, factor.mT), squared_norm(white)
                if not np.isfinite(step).all():
                    break
                before, predictors = self._value(u[sets], sets), self._scores(u[sets], sets)
                # Under separation the density settles long before the linear predictors do.
                moves = np.abs(vecmat(step, self._design(sets).mT)) > 1e-7 * (
                    1 + np.abs(predictors)
                )
                # Near the mode, rounding hides the rise.
                doubt = np.flatnonzero(gain > 1e-4)
                while doubt.size:
                    after = self._value(u[sets[doubt]] + step[doubt], sets[doubt])
                    doubt = doubt[~(after >= before[doubt]) & step[doubt].any(axis=-1)]
                    step[doubt] /= 2
                u[sets] += step
                sets = sets[(gain > 1e-10) | moves.any(axis=-1)]
                if not sets.size:
                    return u
        raise InputError(
            "Newton's method found no mode. Check the units of X, and that the prior suits them."
        )

    def _highest(self, modes: Array) -> Array:
        """Return the highest of the modes (starts, sets, p), with a warning if another matters."""
        every = np.arange(len(self.y))
        heights = np.stack([self._value(mode, every) for mode in modes])
        best = modes[heights.argmax(axis=0), every]
        factor = self._inverse_root(self._slopes(best, every)[1], every)[0]
        apart = (
            squared_norm(np.linalg.solve(factor, (modes - best)[..., None])[..., 0]) > _SAME_MODE
        )
        rivals = np.any(apart & (heights > heights.max(axis=0) - _NEGLIGIBLE), axis=0)
        if rivals.any():
            warn(
                "The posterior has more than one mode{where}, and the Laplace approximation "
                "describes only the highest that was found. Use the model's own fit, or SMC.",
                where=among(rivals.reshape(self.batch)),
            )
        return np.asarray(best)
