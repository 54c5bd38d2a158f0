"""Ridge regression over many penalties, and the criteria that choose among them."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import (
    Array,
    PerReplicate,
    matmul,
    per_replicate,
    squared_norm,
    trailing,
)
from bayesridge._base.copies import replaced
from bayesridge._base.data import Rows
from bayesridge._base.labels import check_rows, index_of, rows_of
from bayesridge._base.text import among
from bayesridge._linalg.k_fold import k_fold_errors
from bayesridge._linalg.leave_one_out import leave_one_out
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.errors import InputError, warn
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes
from bayesridge.learners.exact.known_noise import known_noise_evidence
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel

if TYPE_CHECKING:
    import pandas as pd

Criterion: TypeAlias = Literal["loo", "kfold", "gcv", "mallows", "log_evidence"]
CRITERIA: tuple[Criterion, ...] = get_args(Criterion)
_UNSTABLE_LEVERAGE = 0.99


def ridge_path(
    X: ArrayLike,
    y: ArrayLike,
    penalties: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    intercept: bool = False,
    noise_sd: float | None = None,
    folds: int | ArrayLike = 10,
) -> "RidgePath":
    """Fit ridge regression at many penalties, and score each, from one decomposition.

    Parameters
    ----------
    X : (..., n, d) array
        The training inputs.
    y : (..., n) array
        The targets. Several targets (k, n) share one decomposition.
    penalties : (P,) array, optional
        The penalties to try. By default there are 100, spread evenly in the logarithm around the
        eigenvalues of X'X.
    weights : (..., n) array, optional
        The factor, at least 0, by which each row's squared residual is multiplied.
    intercept : bool
        Whether to add a first coefficient that is not penalised.
    noise_sd : float, optional
        The sd of the noise, for Mallows' C_L and the evidence. By default the first estimates it,
        and the second integrates it out.
    folds : int or (n,) array
        The number of folds for k-fold cross-validation, or each row's fold label. With a number k,
        row i belongs to fold i mod k.

    Returns
    -------
    RidgePath
        The coefficients and the criteria. Most are computed when first read, so X must not be
        changed in the meantime.

    References
    ----------
    Ryota Tomioka, *Introduction to the analysis of learning algorithms: does Bayesianism save
    you?*, lecture slides, on Mallows' C_L and leave-one-out cross validation.

    Examples
    --------
    >>> path = ridge_path([[1], [2], [3]], [1, 3, 2], penalties=[0.1, 3.0, 30.0])
    >>> path.loo.round(3), path.best("loo")
    (array([2.365, 1.384, 3.167]), 3.0)
    """
    rows = Rows.of(X, y, weights, intercept)
    check_rows(X=index_of(X, -2), y=rows_of(y), folds=rows_of(folds))
    path = RidgePath(rows, penalties, noise_sd, folds)
    if len(path._shape) == 1:
        # For one data set, warn now; for many, leave-one-out is costly and waits to be read.
        path._warn_if_unstable(*path._held_out)
    # X can be large, so it is not copied; from now on `_system` notices if it changes.
    return replaced(path, _checksum=_checksum(rows.X))


class RidgePath:
    """Ridge fits and the criteria that choose among them, as `ridge_path` returns them.

    Each criterion has one value for each penalty, (..., P). The error criteria all estimate the
    mean squared error of a new observation.

    Attributes
    ----------
    penalties : (..., P) array
        The penalties that were tried.
    names : tuple of str
        The names of the p coefficients.
    """

    def __init__(
        self, rows: Rows, penalties: ArrayLike | None, noise_sd: float | None, folds: ArrayLike
    ) -> None:
        if np.any(rows.count < 2):
            raise InputError("Choosing a penalty needs at least 2 rows. Use Ridge for one.")
        self._given_noise = None if noise_sd is None else checks.positive("noise_sd", noise_sd)
        self._folds = _fold_labels(folds, rows.y.shape[-1])
        self._checksum: Array | None = None
        weights = None if rows.weights is None else rows.weights.copy()
        form = StandardForm(replace(rows, y=rows.y.copy(), weights=weights))
        if penalties is None:
            system = RidgeSystem(form, 0.0)
            least, largest = system.spectrum.extent()
            grid = np.geomspace(1e-4 * least, 1e3 * largest, 100, axis=-1)
        else:
            grid = checks.positives("penalties", penalties, zero=True).copy()
            if grid.ndim != 1:
                raise InputError(f"penalties must be a flat list, not shape {grid.shape}.")
            system = RidgeSystem(form, grid.min())
        self._decomposed, self._count = system, trailing(rows.count)
        self.penalties, self.names = grid, rows.columns.names
        self._shape, self._warned = (*form.batch, self.penalties.shape[-1]), False

    @cached_property
    def coef(self) -> Array:
        """The coefficients at each penalty, (..., P, p), with any intercept first."""
        return self._system.coef(self.penalties)

    @cached_property
    def dof(self) -> Array:
        """The effective degrees of freedom, which is the trace of the hat matrix."""
        return np.broadcast_to(self._decomposed.dof(self.penalties), self._shape)

    @cached_property
    def _held_out(self) -> tuple[Array, Array]:
        total, gap = np.zeros(self._shape), np.ones(self._shape)
        for held_out in leave_one_out(self._system, self.penalties):
            total += squared_norm(held_out.residual)
            gap = np.minimum(gap, held_out.least_gap)
        return total / self._count, 1 - gap

    @property
    def loo(self) -> Array:
        """The exact leave-one-out mean squared error."""
        self._warn_if_unstable(*self._held_out)
        return self._held_out[0]

    @property
    def max_leverage(self) -> Array:
        """The largest leverage of any row. Near 1, `loo` may rest on a few rows."""
        return self._held_out[1]

    @property
    def _system(self) -> RidgeSystem:
        X = self._decomposed.form.rows.X
        if self._checksum is not None and not np.array_equal(_checksum(X), self._checksum):
            raise InputError("X has changed since ridge_path saw it. Call ridge_path again.")
        return self._decomposed

    @cached_property
    def training_error(self) -> Array:
        """The mean squared residual, which is optimistic by 2 noise_sd^2 dof / n on average."""
        return np.asarray(self._system.rss(self.penalties) / self._count)

    @cached_property
    def kfold(self) -> Array:
        """The exact k-fold mean squared error."""
        return np.asarray(k_fold_errors(self._system, self.penalties, self._folds) / self._count)

    @cached_property
    def gcv(self) -> Array:
        """The generalised cross-validation error, training_error / (1 - dof / n)^2.

        Where that is 0 / 0, it is the limit as the penalty falls to 0.
        """
        system = self._system
        penalties = np.maximum(self.penalties, 1e-60 * trailing(system.spectrum.extent()[0]))
        return np.asarray(self._count * system.rss(penalties) / system.residual_dof(penalties) ** 2)

    @cached_property
    def noise_sd(self) -> PerReplicate:
        """The noise sd that `mallows` uses.

        It is the one that was given, or else the residual sd of least squares. If least squares
        leaves no degrees of freedom, it is the estimate of `EmpiricalBayes`.
        """
        if self._given_noise is not None:
            return self._given_noise
        system, zero = self._system, np.zeros(1)
        if system.floor > 0:
            system = RidgeSystem(system.form, 0.0)
        left_over = system.residual_dof(zero)
        if np.all(left_over > 0.5):
            return per_replicate(np.sqrt(system.rss(zero) / left_over)[..., 0])
        return EmpiricalBayes(intercept=system.form.intercept)._fit(system.form.rows).noise_sd

    @cached_property
    def mallows(self) -> Array:
        """Mallows' C_L: training_error + 2 noise_sd^2 dof / n."""
        optimism = 2 * trailing(self.noise_sd) ** 2 * self.dof / self._count
        return np.asarray(self.training_error + optimism)

    @cached_property
    def log_evidence(self) -> Array:
        """The log evidence under the prior w ~ N(0, noise_sd^2 / penalty).

        It is -inf at penalty 0, where that is no prior.
        """
        penalties = np.where(self.penalties > 0, self.penalties, self.penalties.max() or 1.0)
        with np.errstate(divide="ignore"):
            if self._given_noise is None:
                value = UnknownNoiseModel(1.0)._log_evidence(self._system, penalties)
            else:
                value = known_noise_evidence(self._system, penalties, np.square(self._given_noise))
        return np.where(self.penalties > 0, value, -np.inf)

    def best(self, criterion: Criterion = "loo") -> PerReplicate:
        """Return the penalty of least error, or of greatest evidence.

        A positive penalty at an edge of the grid draws a warning.

        Parameters
        ----------
        criterion : {"loo", "kfold", "gcv", "mallows", "log_evidence"}
            The attribute of `RidgePath` by which the penalties are judged.

        Returns
        -------
        float or (...) array
            The best penalty for each data set.
        """
        return per_replicate(self._at(self.penalties, self._best_index(criterion)))

    def _at(self, values: Array, index: Array) -> Array:
        values = np.broadcast_to(values, self._shape)
        return np.take_along_axis(values, trailing(index), axis=-1)[..., 0]

    def _best_index(self, criterion: Criterion) -> Array:
        checks.choice("criterion", criterion, CRITERIA)
        values = getattr(self, criterion)
        index: Array = np.argmin(-values if criterion == "log_evidence" else values, axis=-1)
        picked = self._at(self.penalties, index)
        edges = {"smallest": self.penalties.min(-1), "largest": self.penalties.max(-1)}
        for edge, end in edges.items():
            at_edge = (picked == end) & (picked > 0)
            if np.any(at_edge):
                warn(
                    f"{criterion} picks the {edge} penalty on the grid{{where}}, "
                    "so a better one may lie beyond it. Widen the grid to find out.",
                    where=among(at_edge),
                )
        return index

    def _warn_if_unstable(self, loo: Array, max_leverage: Array) -> None:
        unstable = self._at(max_leverage, loo.argmin(axis=-1)) > _UNSTABLE_LEVERAGE
        if unstable.any() and not self._warned:
            self._warned = True
            warn(
                f"At the penalty that leave-one-out picks, a row has leverage above "
                f"{_UNSTABLE_LEVERAGE}{{where}}. The figure is exact but may rest on a "
                "few rows, so the pick is unstable. Compare it with gcv and log_evidence.",
                where=among(unstable),
            )

    def summary(self) -> "pd.DataFrame":
        """Return a table of every criterion, with one row for each penalty."""
        import pandas as pd

        if len(self._shape) > 1:
            raise InputError("A summary is for one data set. Read the arrays for replicates.")
        columns = {name: getattr(self, name) for name in ("dof", "training_error", *CRITERIA)}
        return pd.DataFrame(columns, index=pd.Index(self.penalties, name="penalty"))

    def __repr__(self) -> str:
        span = f"{self.penalties.min():.3g} to {self.penalties.max():.3g}"
        return f"RidgePath({self.penalties.shape[-1]} penalties from {span}; see .summary())"


def _checksum(X: Array) -> Array:
    return matmul(X, np.linspace([1.0], [2.0], X.shape[-1]))


def _fold_labels(folds: ArrayLike, n: int) -> Array:
    if np.ndim(folds) == 0:
        return np.arange(n) % checks.count("folds", folds, least=2)
    labels = np.unique(folds, return_inverse=True)[1]
    if labels.shape != (n,) or labels.max() == 0:
        raise InputError(f"folds must give each of the {n} rows one of at least two labels.")
    return np.asarray(labels)
