"""Ridge regression: the plug-in estimate."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._linalg.direct import direct_coef
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.learners.traits import Traits
from bayesridge.posterior.point import PointEstimate


@dataclass(frozen=True)
class Ridge:
    """Ridge regression: the minimiser of |y - X w|^2 + penalty |w|^2, used as if it were true.

    It equals the posterior mean when penalty = noise_sd^2 / prior sd^2. The primal or the dual
    form is chosen by shape. Penalty 0 is least squares, and the solution of least norm when the
    columns do not determine one.

    Parameters
    ----------
    penalty : float
        The weight of the penalty on the coefficients, at least 0.
    noise_sd : float, optional
        The sd of the noise, needed only for densities and for intervals of new observations.
    intercept : bool
        Whether to add a first coefficient that is not penalised.

    Notes
    -----
    The Gram matrix is used while its condition number, penalty included, is below 1e6. Beyond that
    a QR and a Jacobi SVD take over. At penalty 0 the solution is refined in extended precision,
    which gains less where NumPy's ``longdouble`` is only a double, as on Windows and Apple silicon.

    Examples
    --------
    >>> Ridge(penalty=1.0).fit([[1], [2]], [1, 3]).mean
    array([1.16666667])
    """

    penalty: float
    noise_sd: float | None = None
    _: KW_ONLY
    intercept: bool = False

    traits = Traits(batched=True)

    def __post_init__(self) -> None:
        checks.positive("penalty", self.penalty, zero=True)
        if self.noise_sd is not None:
            checks.positive("noise_sd", self.noise_sd)

    def fit(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> PointEstimate:
        """Find the coefficients that minimise the penalised squared error.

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
            The coefficients, with no uncertainty about them.
        """
        rows = Rows.of(X, y, weights, self.intercept)
        form, penalty = StandardForm(rows), float(self.penalty)
        coef = direct_coef(form, penalty)
        if coef is None:
            coef = RidgeSystem(form, penalty).coef(np.array([penalty]))[..., 0, :]
        return PointEstimate(coef, rows.columns, self.noise_sd, self.penalty, provenance_of(rows))
