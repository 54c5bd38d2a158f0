"""Bayesian linear regression with hyperpriors on its scales, solved by quadrature."""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.data import Columns, Rows
from bayesridge._linalg.root import Normal, Root
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.errors import InputError
from bayesridge.learners.exact.components import Components
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.hyperprior import Hyperprior, as_scale
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.mixture import MixtureModel, MixturePosterior
from bayesridge.learners.exact.scale_grid import ScaleGrid
from bayesridge.learners.specification import Specification, draw_slopes, pymc_coefficients
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.prior import Prior, as_normal, check_prior

if TYPE_CHECKING:
    import pandas as pd

_SCALES = ("scale", "noise_sd")


@dataclass(frozen=True)
class HierarchicalModel(MixtureModel["HierarchicalPosterior"], Specification):
    """Bayesian linear regression whose prior scale, noise sd or both are uncertain.

    A pooled coefficient has the prior's mean, and its sd times ``scale``. Given the two scales the
    posterior is Gaussian, so it is a mixture over a grid of them, which is refined until it is
    right to 1e-7. Nothing is sampled.

    Parameters
    ----------
    prior : Prior
        The Gaussian prior over the coefficients when ``scale`` is 1.
    scale, noise_sd : float or frozen SciPy distribution
        A known value, or a hyperprior over positive values, such as ``halfcauchy(scale=5)``.
    pooled : list of int or str, optional
        The positions or the names of the columns of X that ``scale`` applies to. By default it
        applies to all. The others keep ``prior`` as it is.
    intercept : bool
        Whether to add a first coefficient with a flat prior, which is never pooled.
    centred : bool
        Whether the PyMC model samples the coefficients themselves, and not standard ones that it
        then scales. The posterior is the same, but the centred form has a funnel.

    Notes
    -----
    The grid is in the scales' logs, or logits if they are bounded, and reaches to where the log
    density has fallen by 60. An improper posterior is an error, and so is a grid that does not
    converge, as when a hyperprior's density jumps. A moment is reported as infinite if over a tenth
    of it comes from nodes with less than 1e-10 of the top weight. A new target so far out that the
    grid misses its density is scored by a refit, and a KL risk then warns that it is too high. The
    prior may not correlate pooled with unpooled coefficients.

    ``to_draws`` draws the scales from their density, not from the nodes. `agreement` tests ``w``,
    ``scale`` and ``noise_sd`` by their ranks among four times as many exact draws.

    The PyMC model, like a study file, knows ``uniform``, and with no ``loc`` also ``halfcauchy``,
    ``halfnorm``, ``expon``, ``lognorm``, ``gamma``, ``invgamma`` and ``weibull_min``.

    Examples
    --------
    >>> from scipy import stats
    >>> model = HierarchicalModel(Prior(sd=1.0), scale=stats.halfnorm(), noise_sd=1.0)
    >>> model.fit([[1], [2]], [1, 3]).mean.round(3)
    array([1.106])
    """

    prior: Prior
    scale: Any
    noise_sd: Any
    pooled: Sequence[int | str] | None = None
    _: KW_ONLY
    intercept: bool = False
    centred: bool = field(default=False, compare=False)

    def __post_init__(self) -> None:
        check_prior("prior", self.prior)
        checks.flag("centred", self.centred)
        for name in _SCALES:
            object.__setattr__(self, name, as_scale(name, getattr(self, name)))
        if self.pooled is not None:
            object.__setattr__(self, "pooled", _as_columns(self.pooled))

    def _mask(self, columns: Columns) -> Array:
        """Return which of the features are pooled."""
        d = len(columns.features)
        mask = np.full(d, self.pooled is None)
        for column in self.pooled or ():
            if isinstance(column, str):
                checks.choice("pooled column", column, columns.features)
            elif not -d <= column < d:
                raise InputError(f"pooled has {column}, but X has the columns 0 to {d - 1}.")
            elif str(column) in columns.features and columns.features[column] != str(column):
                raise InputError(
                    f"pooled has {column}, which is one column's position and another's name. "
                    f"Give names as text, as in {str(column)!r}."
                )
            mask[columns.features.index(column) if isinstance(column, str) else column] = True
        normal = as_normal(self.prior, columns)
        if normal.batch:
            raise InputError("The prior has replicates. Make a model for each replicate.")
        if not normal.root.diagonal and normal.root.values[mask[:, None] != mask].any():
            raise InputError(
                "The prior correlates pooled coefficients with unpooled ones. Make the two groups "
                "independent, or pool them all."
            )
        return mask

    def _fit(self, rows: Rows) -> "HierarchicalPosterior":
        return HierarchicalPosterior(self, rows)

    def _solve(self, rows: Rows) -> Components:
        pooled, (mean, root) = self._mask(rows.columns), as_normal(self.prior, rows.columns)
        scales = {name: getattr(self, name) for name in _SCALES}
        return ScaleGrid(StandardForm(rows, root, mean), pooled, scales)

    def _draw_prior(
        self, columns: Columns, size: int, rng: np.random.Generator
    ) -> tuple[Array, Any]:
        scale, noise_sd = (
            law.law.rvs(size, random_state=rng)
            if isinstance(law, Hyperprior)
            else np.full(size, law)
            for law in (self.scale, self.noise_sd)
        )
        spread = np.where(self._mask(columns), scale[:, None], 1.0)
        return draw_slopes(self.prior, columns, spread, rng), noise_sd

    def _log_prior(self, columns: Columns, theta: Parameters) -> Array:
        # Only the top level: to raise a pooled coefficient's prior would change the hierarchy.
        laws = {name: getattr(self, name) for name in _SCALES}
        value = np.zeros(theta["w"].shape[:-1])
        for name, law in laws.items():
            value += law.law.logpdf(theta[name]) if isinstance(law, Hyperprior) else 0.0
        pooled, (mean, root) = self._mask(columns), as_normal(self.prior, columns)
        fixed = not isinstance(self.scale, Hyperprior)
        top = ~pooled | fixed
        if not top.any():
            return value
        factor = np.where(pooled, self.scale if fixed else 1.0, 1.0)
        own = Root.of_factor((factor[:, None] * root.matrix(len(top)))[top])
        normal = Normal(np.broadcast_to(mean, top.shape)[top], own)
        return np.asarray(
            value + normal.log_density(theta["w"][..., columns.intercept :][..., top])
        )

    def _pymc_terms(self, pm: Any, columns: Columns) -> tuple[Any, Any]:
        scale, noise_sd = (
            law.to_pymc(pm, name) if isinstance(law, Hyperprior) else pm.Data(name, law)
            for name, law in zip(_SCALES, (self.scale, self.noise_sd), strict=True)
        )
        spread = pm.math.switch(self._mask(columns), scale, 1.0)
        if self.centred:
            return pymc_coefficients(pm, self.prior, spread, columns), noise_sd
        (mean, root), first = as_normal(self.prior, columns), int(columns.intercept)
        z = pymc_coefficients(pm, Prior(), 1.0, columns, "z")
        coloured = (
            root.values.copy() * z[first:] if root.diagonal else root.values.copy() @ z[first:]
        )
        w = pm.math.concatenate([z[:first], mean.copy() + spread * coloured])
        return pm.Deterministic("w", w, dims="coef"), noise_sd


def _as_columns(pooled: Any) -> tuple[int | str, ...]:
    listed = tuple(pooled) if isinstance(pooled, Iterable) and not isinstance(pooled, str) else ()
    if not listed or any(
        type(own) is bool or not isinstance(own, Integral | str) for own in listed
    ):
        raise InputError(
            f"pooled must be a list of the positions or names of columns, but is {pooled!r}. For a "
            "mask use np.flatnonzero(mask), and to pool nothing give scale=1."
        )
    return tuple(str(own) if isinstance(own, str) else int(own) for own in listed)


class HierarchicalPosterior(MixturePosterior):
    """The exact posterior of a `HierarchicalModel`."""

    @property
    def hyperparameters(self) -> "pd.DataFrame":
        """The mean, sd and 90% interval of "scale" and "noise_sd", for each replicate."""
        import pandas as pd

        index = pd.Index(_SCALES, name="hyperparameter")
        if self._parts.shape:
            index = pd.MultiIndex.from_product([*map(range, self._parts.shape), index])
        table = self._each(lambda part: [_summary(part, name) for name in _SCALES])
        return pd.DataFrame(table.reshape(-1, 4), index, ["mean", "sd", "lower", "upper"])

    def hyperparameter_cdf(self, name: str, value: ArrayLike) -> PerReplicate:
        """Return the posterior probability that a hyperparameter is at most ``value``.

        Parameters
        ----------
        name : "scale" or "noise_sd"
            The hyperparameter.
        value : float or array
            The points at which to evaluate its distribution function.

        Returns
        -------
        float or array
            The probabilities, after any replicate axes.
        """
        checks.choice("hyperparameter", name, _SCALES)
        law, points = getattr(self.model, name), checks.numbers("value", value)
        if not isinstance(law, Hyperprior):
            return per_replicate(self._each(lambda _: 1.0 * (law <= points)))
        z = law.coordinate(points)
        return per_replicate(self._each(lambda part: part.grid.cdf(list(part.free).index(name), z)))


def _summary(part: ScaleGrid, name: str) -> list[float]:
    values = part.values[name]
    if name not in part.free:
        return [values[0], 0.0, values[0], values[0]]
    sd = np.sqrt(part.expect(np.square(values - values @ part.weights)))
    ends = part.grid.quantile(list(part.free).index(name), np.array([0.05, 0.95]))
    return [float(part.expect(values)), float(sd), *part.free[name].value(ends)]


def conditional(fit: object) -> ConjugatePosterior:
    """Return a conjugate fit, or else the one with the noise sd held at a fit's estimate of it."""
    if isinstance(fit, ConjugatePosterior):
        return fit
    if not isinstance(fit, HierarchicalPosterior) or fit.model.scale != 1 or fit.mean.ndim > 1:
        raise InputError(f"This needs a conjugate fit or a table's, but got {type(fit).__name__}.")
    model = KnownNoiseModel(fit.model.prior, fit.noise_sd, intercept=fit.model.intercept)
    return model._fit(fit._rows)
