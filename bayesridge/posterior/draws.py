"""Posteriors given by draws, from any sampler."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np

from bayesridge._arviz import containers, mixing
from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, matmul, squared_norm, trailing, vecmat
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import Provenance, parts_of, provenance_of, unrecorded
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.likelihoods.base import Likelihood, require_noise
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.weights import resampled, weights_in

FINGERPRINTS, LOG_PRIOR = "row_fingerprints", "log_prior"


@dataclass(frozen=True, eq=False, repr=False)
class DrawsPredictive(Predictive):
    """A predictive with a component for each draw. It scores only the rows that are asked for."""

    design: Array
    draws: "Draws"
    offsets: Array

    sampled, likelihood = True, GAUSSIAN

    @property
    def n_components(self) -> int:
        return int(self.draws._pooled.shape[-2])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(vecmat(self.draws.mean, self.design.mT) + self.offsets)

    @cached_property
    def score_variance(self) -> Array:
        return squared_norm(matmul(self.design, self.draws._factor))

    @property
    def noise_variance(self) -> Array | None:
        variances = self.draws._noise_variances
        return None if variances is None else trailing(self.draws._average(variances))

    @cached_property
    def mixture(self) -> Mixture:
        variances = self.draws._noise_variances
        noise = None if variances is None else variances[..., None, :]
        scores = self.design @ self.draws._pooled.mT
        if self.offsets.any():
            scores += self.offsets[..., None]
        return Mixture(scores, np.zeros(1), noise, self.draws._shares)

    @property
    def efficiency(self) -> Array:
        return self.draws._efficiency

    def rows(self, block: slice | Array) -> Self:
        return replace(self, design=self.design[..., block, :], offsets=self.offsets[..., block])

    def standard_error(self, series: Array) -> Array:
        if (weights := self.draws._weights) is not None:
            # The linearisation of a ratio of two means.
            series = weights.size * weights * (series - trailing(series @ weights))
        return mixing.mean_error(series.reshape(*series.shape[:-1], *self.draws.coef.shape[-3:-1]))

    def _quantile(self, probability: float, noise: bool) -> Array:
        if noise:
            return super()._quantile(probability, noise)
        parts = [self.draws._ranked(part.mixture.mean, probability) for _, part in self.blocks()]
        return np.concatenate(parts, axis=-1)


class Draws(CoefficientPosterior):
    """A posterior given by draws. `NUTS` and `from_draws` make one.

    Attributes
    ----------
    coef : (..., chain, draw, p)
        The draws of the coefficients.
    noise_sd : (..., chain, draw), 0-d array or None
        The draws of the noise sd, or its value if it is known. For Student-t noise it is the scale.
    sample_stats : dict of (..., chain, draw)
        What the sampler reported, such as ``diverging``. With a ``log_weight``, the draws in
        ``coef`` do not count equally. ``log_prior`` is there if the prior is known.
    """

    def __init__(
        self,
        coef: Array,
        noise_sd: Array | None,
        columns: Columns,
        sample_stats: Mapping[str, Array] | None = None,
        rows: Rows | None = None,
        others: Mapping[str, Array] | None = None,
        provenance: Provenance | None = None,
        likelihood: Likelihood = GAUSSIAN,
        tempering: float = 1.0,
        model: object = None,
    ) -> None:
        self._tempering, self._model = tempering, model
        self.coef, self.noise_sd, self._rows, self.likelihood = coef, noise_sd, rows, likelihood
        self._samples_noise = noise_sd is not None and noise_sd.ndim > 0
        self.sample_stats = dict(sample_stats or {})
        # A model's other variables: no evaluator needs them, but they must have mixed too.
        self._others = dict(others or {})
        self._pooled = coef.reshape(*coef.shape[:-3], -1, coef.shape[-1])
        self._weights, size = weights_in(self.sample_stats), self._pooled.shape[-2]
        self._shares = np.full(size, 1 / size) if self._weights is None else self._weights
        super().__init__(self._average(self._pooled.mT), columns, provenance)

    def _average(self, values: Array) -> Array:
        """Return the mean over the last axis, which has one value or one for each draw."""
        weights = self._weights if values.shape[-1] > 1 else None
        return np.asarray(np.average(values, axis=-1, weights=weights))

    def _ranked(self, values: Array, probability: float) -> Array:
        """Return a quantile over the last axis, which has a value for each draw."""
        method: Any = "linear" if self._weights is None else "inverted_cdf"
        return np.asarray(
            np.quantile(values, probability, -1, method=method, weights=self._weights)
        )

    @cached_property
    def _noise_variances(self) -> Array | None:
        if self.noise_sd is None:
            return None
        shape = (*self._batch, -1) if self.noise_sd.ndim else (1,)
        return np.asarray(np.square(self.noise_sd).reshape(shape))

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

    def _predict(self, X: Array) -> Predictive:
        return DrawsPredictive(self._columns.design(X).copy(), self, self._columns.offsets(X))

    def _quantile(self, probability: float) -> Array:
        return self._ranked(self._pooled.mT, probability)

    def _sample(self, size: int, rng: np.random.Generator) -> Array:
        return self._sample_with_noise(size, rng)[0]

    def _sample_with_noise(self, size: int, rng: np.random.Generator) -> tuple[Array, Array | None]:
        picks, noise = rng.choice(len(self._shares), size, p=self._weights), self.noise_sd
        if noise is not None and noise.ndim:
            noise = noise.reshape(*self._batch, -1)[..., picks]
        return self._pooled[..., picks, :], noise

    def _combined(self, weights: Array) -> Predictive:
        return DrawsPredictive(weights, self, offsets=np.zeros(len(weights)))

    @property
    def _variables(self) -> dict[str, Array]:
        noise: dict[str, Any] = {"noise_sd": self.noise_sd} if self._samples_noise else {}
        return self._others | {"w": self.coef} | noise

    @cached_property
    def idata(self) -> Any:
        """The draws as ordinary ArviZ data; `to_arviz` adds the larger groups."""
        return self.to_arviz()

    def to_arviz(
        self,
        *,
        log_likelihood: bool = False,
        posterior_predictive: bool = False,
        log_prior: bool = False,
        rng: Seed = None,
    ) -> Any:
        """Return the draws as ArviZ data, with larger groups if they are asked for.

        The first two optional groups hold chains x draws x rows numbers each, and need the training
        rows of a single data set. Rows of weight 0 are left out. Draws with importance weights are
        resampled, since ArviZ counts every draw equally.

        Parameters
        ----------
        log_likelihood : bool
            Whether to add each row's log likelihood, which ``az.loo`` needs. It is never tempered,
            so ``az.loo``, which divides by it, is right only for tempering 1.
        posterior_predictive : bool
            Whether to add a simulated target for each draw and training row.
        log_prior : bool
            Whether to add the log prior of each draw, as one variable ``joint``. ArviZ's
            ``psense`` needs it, and the log likelihood.
        rng : int or Generator, optional
            The source of randomness for the simulated targets.

        Returns
        -------
        InferenceData, or a DataTree from ArviZ 1.0
            It has the variables ``w`` and ``noise_sd``, which is a constant if it is known.
        """
        if self._weights is not None:
            larger = {
                "log_likelihood": log_likelihood,
                "posterior_predictive": posterior_predictive,
                "log_prior": log_prior,
            }
            return equally_weighted(self).to_arviz(**larger, rng=rng)
        groups = {"posterior": self._variables, "sample_stats": self.sample_stats}
        if log_prior:
            if LOG_PRIOR not in self.sample_stats:
                raise InputError(
                    "These draws do not know their prior. Use your sampler's own ArviZ data."
                )
            groups[LOG_PRIOR] = {"joint": self.sample_stats[LOG_PRIOR]}
        if self.noise_sd is not None and not self.noise_sd.ndim:
            groups["constant_data"] = {"noise_sd": self.noise_sd}
        if seen := [part for part in parts_of(self) if len(part) == 2]:
            # So that `from_draws` of this data still knows which rows a certificate must refuse.
            groups.setdefault("constant_data", {})[FINGERPRINTS] = np.hstack(seen)
        if self._rows is not None and not self._batch:
            groups["observed_data"] = {"y": self._rows.y[self._rows.precisions > 0]}
        if log_likelihood or posterior_predictive:
            if self._rows is None or self._batch:
                raise InputError(
                    "These groups need the training rows of a single data set. "
                    "Fit one data set with NUTS, or use your sampler's own ArviZ data."
                )
            used = self._rows.precisions > 0
            X = self._rows.X[used]
            scores = self.coef @ self._columns.design(X).T + self._columns.offsets(X)
            unit = require_noise(self.noise_sd) if self.likelihood.takes_noise else np.ones(())
            sd = trailing(unit) / np.sqrt(self._rows.precisions[used])
            if log_likelihood:
                points = Mixture(scores[..., None], np.zeros(1), trailing(sd) ** 2, np.ones(1))
                densities = self.likelihood.log_density(self._rows.y[used, None], points)
                groups["log_likelihood"] = {"y": densities[..., 0]}
            if posterior_predictive:
                noisy = self.likelihood.draw(checks.generator(rng), scores, sd)
                groups["posterior_predictive"] = {"y": noisy}
        return containers.build(groups, self.names, len(self._batch))


def equally_weighted(draws: Draws) -> Draws:
    """Return draws without importance weights: these, or a resample of them."""
    if draws._weights is None:
        return draws
    others, stats = (
        resampled(draws._weights, part) for part in (draws._variables, draws.sample_stats)
    )
    coef = others.pop("w")
    noise_sd = others.pop("noise_sd") if draws._samples_noise else draws.noise_sd
    known = draws.provenance, draws.likelihood, draws._tempering, draws._model
    return Draws(coef, noise_sd, draws._columns, stats, draws._rows, others, *known)


def model_of(draws: Draws) -> object:
    """Return the model of ours whose posterior these are draws from, if that is known."""
    return draws._model


def variables_of(posterior: Draws) -> dict[str, Array]:
    """Return the draws of ``w``, of the noise sd and of the model's other variables, by name."""
    return posterior._variables


def moving_parameters(posterior: Draws) -> tuple[tuple[str, ...], Array]:
    """Return the name and the draws (..., parameters, chain, draw) of all that must have mixed."""
    names: list[str] = []
    parts = []
    for name, values in posterior._variables.items():
        flat = np.moveaxis(values.reshape(*posterior.coef.shape[:-1], -1), -1, -3)
        size = flat.shape[-3]
        labels = [name] if size == 1 else [f"{name}[{j}]" for j in range(size)]
        if name not in ("w", "noise_sd"):
            # A model's other variables may hold constants, such as a correlation's diagonal.
            moves = (flat != flat[..., :1, :1]).any(axis=(-2, -1)).reshape(-1, size).any(axis=0)
            labels, flat = list(compress(labels, moves)), flat[..., moves, :, :]
        names += posterior.names if name == "w" else labels
        parts.append(flat)
    return tuple(names), np.concatenate(parts, axis=-3)


def stack_draws(fits: Sequence[Draws], batch: tuple[int, ...], rows: Rows | None = None) -> Draws:
    """Join the draws of single data sets into one posterior with the replicate axes ``batch``."""

    def stack(arrays: Sequence[Any]) -> Array:
        return np.stack(arrays).reshape(batch + arrays[0].shape)

    fits = [equally_weighted(fit) for fit in fits]
    first = fits[0]
    return Draws(
        stack([fit.coef for fit in fits]),
        stack([fit.noise_sd for fit in fits]) if first._samples_noise else first.noise_sd,
        first._columns,
        {name: stack([fit.sample_stats[name] for fit in fits]) for name in first.sample_stats},
        rows and replace(rows, y=first.likelihood.coded(rows.y), columns=first._columns),
        {name: stack([fit._others[name] for fit in fits]) for name in first._others},
        provenance_of(*fits),
        first.likelihood,
        first._tempering,
    )


def without_rows(draws: Draws) -> Draws:
    """Return the draws without their rows or any record of them."""
    light = unrecorded(draws)
    # A prior's scales may come from the rows, and then it holds a record of them too.
    light.misfit, light._rows, light._model = draws.misfit, None, None
    vars(light).pop("idata", None)
    return light
