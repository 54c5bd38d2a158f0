"""Ridge regression that chooses its own penalty."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import per_replicate, trailing
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.learners.path import CRITERIA, Criterion, RidgePath
from bayesridge.learners.traits import Traits
from bayesridge.posterior.point import PointEstimate


@dataclass(frozen=True)
class TunedRidge:
    """`Ridge` with the penalty that a criterion of `ridge_path` picks, for each replicate.

    Parameters
    ----------
    criterion : {"loo", "kfold", "gcv", "mallows", "log_evidence"}
        The attribute of `RidgePath` by which the penalties are judged.
    penalties : (P,) array, optional
        The penalties to try. By default there are 100, spread evenly in the logarithm around the
        eigenvalues of X'X.
    noise_sd : float, optional
        The sd of the noise, for the criteria that use one and for predictions. By default
        predictions use the root of the leave-one-out error at the chosen penalty.
    folds : int
        The number k of folds for "kfold". Row i belongs to fold i mod k.
    intercept : bool
        Whether to add a first coefficient that is not penalised.

    Examples
    --------
    >>> TunedRidge("loo", penalties=[0.1, 3.0, 30.0]).fit([[1], [2], [3]], [1, 3, 2]).penalty
    3.0
    """

    criterion: Criterion = "loo"
    _: KW_ONLY
    penalties: Sequence[float] | None = None
    noise_sd: float | None = None
    folds: int = 10
    intercept: bool = False

    traits = Traits(batched=True)

    def __post_init__(self) -> None:
        checks.choice("criterion", self.criterion, CRITERIA)
        checks.count("folds", self.folds, least=2)
        if self.noise_sd is not None:
            checks.positive("noise_sd", self.noise_sd)
        if self.penalties is not None:
            grid = checks.positives("penalties", self.penalties, zero=True)
            object.__setattr__(self, "penalties", tuple(grid.ravel().tolist()))

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> PointEstimate:
        """Choose the penalty, and fit ridge regression with it.

        Parameters
        ----------
        X : (..., n, d) array
            The training inputs.
        y : (..., n) array
            The targets. Several targets (k, n) share one decomposition.
        weights : (..., n) array, optional
            The factor, at least 0, by which each row's squared residual is multiplied.

        Returns
        -------
        PointEstimate
            The coefficients. Its ``penalty`` is the one that was chosen.
        """
        rows = Rows.of(X, y, weights, self.intercept)
        path = RidgePath(rows, self.penalties, self.noise_sd, self.folds)
        index = path._best_index(self.criterion)
        penalty = per_replicate(path._at(path.penalties, index))
        coef = path._system.coef(trailing(penalty))[..., 0, :]
        # Its own held-out error is an estimate of the noise that exists for every shape of X.
        noise_sd = self.noise_sd or per_replicate(np.sqrt(path._at(path._held_out[0], index)))
        noise_sd = noise_sd if np.all(noise_sd > 0) else None
        return PointEstimate(coef, rows.columns, noise_sd, penalty, provenance_of(rows))
