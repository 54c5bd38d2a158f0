"""SafeBayes: the tempering whose posterior would have predicted the rows best, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, squared_norm
from bayesridge._base.data import Rows
from bayesridge.errors import InputError
from bayesridge.learners.exact.conjugate import ConjugatePosterior
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.learners.traits import Traits
from bayesridge.losses.regression import Log
from bayesridge.posterior.prior import as_normal


@dataclass(frozen=True)
class SafeBayes:
    """Fit ``model`` with the tempering of least cumulative one-step-ahead Gibbs log loss.

    This is Grünwald and van Ommen's R-log-SafeBayes. It takes one data set, and depends on the
    order of the rows. The choice is in ``posterior.model.tempering``; `update` keeps it.

    Parameters
    ----------
    model : KnownNoiseModel or UnknownNoiseModel
        Its priors must be proper, apart from an intercept's, since the first rows must be predicted
        too.
    temperings : list of float
        The positive powers of the likelihood to choose from: by default 1, 1/2, ..., 1/256.
    """

    model: KnownNoiseModel | UnknownNoiseModel
    temperings: Sequence[float] = tuple(2.0**-power for power in range(9))

    def __post_init__(self) -> None:
        model = self.model
        if not isinstance(model, KnownNoiseModel) and not (
            isinstance(model, UnknownNoiseModel)
            and np.ndim(model.penalty) == 0
            and min(model.penalty, model.noise_shape, model.noise_scale) > 0
        ):
            raise InputError(
                "SafeBayes needs a KnownNoiseModel, or an UnknownNoiseModel whose penalty, "
                "noise_shape and noise_scale are all positive."
            )
        grid = checks.positives("temperings", self.temperings)
        object.__setattr__(self, "temperings", tuple(grid.ravel().tolist()))

    @property
    def traits(self) -> Traits:
        """What this learner declares to a study."""
        return Traits(closed_form=self.model)

    def fit(self, X: ArrayLike, y: ArrayLike) -> ConjugatePosterior:
        """Return the model's posterior under the tempering of least `cumulative_loss`.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set, with two rows or more.
        y : (n,)
            The targets.

        Returns
        -------
        KnownNoisePosterior or UnknownNoisePosterior
            The posterior, with the choice in ``model.tempering``.
        """
        best = self.temperings[int(np.argmin(self.cumulative_loss(X, y)))]
        return replace(self.model, tempering=best).fit(X, y)

    def cumulative_loss(self, X: ArrayLike, y: ArrayLike) -> Array:
        """Return the summed Gibbs log loss of each row given those before it.

        With an intercept the first row, which nothing can predict, is left out.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set, with two rows or more, in the order of prediction.
        y : (n,)
            The targets.

        Returns
        -------
        (temperings,)
            The sum for each of ``temperings``.
        """
        rows, model = Rows.of(X, y), self.model
        if rows.batch or len(rows.y) < 2:
            raise InputError(f"SafeBayes takes one data set of 2 rows or more, not {rows.y.shape}.")
        prior, penalty = model._scaled_prior
        mean, root = as_normal(prior, rows.columns)
        table = np.column_stack([root.whiten_features(rows.X), rows.y - (rows.X * mean).sum(1)])
        level = np.zeros(len(table))
        if model.intercept:
            # Each row less the mean of those before it: independent contrasts with no intercept.
            table, level = table - table[0], 1 / np.arange(1, len(table))
            table = table[1:] - np.cumsum(table, axis=0)[:-1] * level[:, None]
        powers = np.array(self.temperings)[:, None]
        errors, leverages = _one_step_ahead(table, level, penalty / powers)
        predictive = model._one_step_predictive(errors, leverages, powers)
        return np.asarray(Log().gibbs(errors[..., None], predictive)[0].sum(axis=(1, 2)))


def _one_step_ahead(table: Array, level: Array, penalties: Array) -> tuple[Array, Array]:
    """Return errors and leverages (penalties, rows) by Potter's square-root Kalman filter."""
    coef = np.zeros((len(penalties), table.shape[1] - 1))
    root = np.eye(coef.shape[1]) / np.sqrt(penalties)[..., None]
    errors, leverages = np.empty((2, len(penalties), len(table)))
    for i, row in enumerate(table):
        projected = row[:-1] @ root
        errors[:, i] = row[-1] - coef @ row[:-1]
        leverages[:, i] = squared_norm(projected) + level[i]
        total = 1 + leverages[:, i, None]
        gain = np.einsum("pij,pj->pi", root, projected) / total
        coef += gain * errors[:, i, None]
        root -= (gain / (1 + np.sqrt((1 + level[i]) / total)))[..., None] * projected[:, None, :]
    return errors, leverages
