"""The exact posterior when only a few coefficients are not 0."""

from dataclasses import KW_ONLY, dataclass
from itertools import combinations
from math import comb

import numpy as np
from scipy.special import logsumexp

from bayesridge._base import checks
from bayesridge._base.arrays import Array, row_blocks, squared_norm, trailing
from bayesridge._base.data import Rows
from bayesridge._linalg.root import Root
from bayesridge._linalg.small_ridges import SmallRidges
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.errors import InputError
from bayesridge.learners.exact.components import Components
from bayesridge.learners.exact.mixture import MixtureModel, MixturePosterior
from bayesridge.posterior.coefficient_laws import SparseCoefficients

MOST_SUPPORTS = 100_000


@dataclass(frozen=True)
class SparseModel(MixtureModel["SparsePosterior"]):
    """Bayesian linear regression with known noise, under the prior `SparseCoefficients`.

    The posterior is a mixture over every set of nonzero coefficients, each weighted by its
    evidence. There may be at most 100,000 such supports: 3 of 85 coefficients, or 5 of 28. It has
    no PyMC model.

    Parameters
    ----------
    prior : SparseCoefficients
        The number of coefficients that are not 0, and their sd.
    noise_sd : float
        The standard deviation of the noise.
    intercept : bool
        Whether to add a first coefficient with a flat prior, which is in every support.

    Examples
    --------
    >>> SparseModel(SparseCoefficients(1), 1.0).fit([[1, 0], [0, 1]], [2, 0]).inclusion
    array([0.73105858, 0.26894142])
    """

    prior: SparseCoefficients
    noise_sd: float
    _: KW_ONLY
    intercept: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.prior, SparseCoefficients):
            raise InputError(
                f"prior must be SparseCoefficients(nonzero, sd), not {type(self.prior).__name__}."
            )
        noise_sd = checks.sds("noise_sd", checks.number("noise_sd", self.noise_sd))
        object.__setattr__(self, "noise_sd", float(noise_sd))

    def _fit(self, rows: Rows) -> "SparsePosterior":
        d, nonzero = rows.X.shape[-1], int(self.prior.nonzero)
        if nonzero > d:
            raise InputError(f"nonzero is {nonzero}, but X has only {d} columns.")
        if comb(d, nonzero) > MOST_SUPPORTS:
            raise InputError(
                f"{nonzero} of {d} coefficients make more than {MOST_SUPPORTS:,} supports. Use "
                "fewer, or sample a horseshoe prior with NUTS."
            )
        return SparsePosterior(self, rows)

    def _solve(self, rows: Rows) -> Components:
        return _Supports(self, rows)


class SparsePosterior(MixturePosterior):
    """The exact posterior of a `SparseModel`."""

    @property
    def inclusion(self) -> Array:
        """The chance that each coefficient is not 0, (..., p). An intercept's is 1."""
        return self._each(_Supports.inclusion)


class _Supports(Components):
    def __init__(self, model: SparseModel, rows: Rows) -> None:
        self.form = form = StandardForm(rows, Root(np.array([float(model.prior.sd)]), True))
        self._noise_sd = np.asarray(model.noise_sd)
        self._supports = np.array(list(combinations(range(form.d), int(model.prior.nonzero))))
        count, k = self._supports.shape
        compact = np.asarray(np.linalg.qr(np.column_stack([form.design(), form.target]), "r"))
        columns, parts = np.column_stack([self._supports, np.full(count, form.d)]), []
        for block in row_blocks(count, len(compact) * k):
            own = SmallRidges(compact.T[columns[block]].mT, np.full(count, model.noise_sd)[block])
            parts.append((own.log_evidence(), own.means, own.factors))
        logs, self._means, self._factors = map(np.concatenate, zip(*parts, strict=True))
        self.log_weights = logs - logsumexp(logs)
        self.log_evidence = logsumexp(logs) - np.log(count) + self.noise_constant(self._noise_sd)
        self.noise_variances = np.full(count, model.noise_sd**2)

    def _summed(self, values: Array) -> Array:
        """Return each coefficient's weighted sum of values (supports, k)."""
        weighted = np.broadcast_to(trailing(self.weights) * values, self._supports.shape)
        return np.bincount(self._supports.ravel(), weighted.ravel())

    def inclusion(self) -> Array:
        slopes = np.minimum(self._summed(np.ones(1)), 1.0)
        return np.concatenate([np.ones(int(self.form.intercept)), slopes])

    def _white_mean(self) -> Array:
        return self._summed(self._means)

    def _white_spread(self) -> Array:
        total, places = np.zeros((self.form.d,) * 2), self._supports
        covs = trailing(self.weights, 2) * self._factors @ self._factors.mT
        np.add.at(total, (places[:, :, None], places[:, None, :]), covs)
        return total

    def _white_moments(self, features: Array) -> tuple[Array, Array]:
        own = features.T[self._supports].mT
        return (own @ trailing(self._means))[..., 0].T, squared_norm(own @ self._factors).T

    def _white_draws(self, size: int, rng: np.random.Generator) -> dict[str, Array]:
        chosen = rng.choice(len(self.weights), size, p=self.weights / self.weights.sum())
        deviations = self._factors[chosen] @ rng.standard_normal((size, self._means.shape[1], 1))
        white, values = np.zeros((size, self.form.d)), self._means[chosen] + deviations[..., 0]
        np.put_along_axis(white, self._supports[chosen], values, axis=1)
        return {"w": white, "noise_sd": self._noise_sd}
