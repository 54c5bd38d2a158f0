"""An average over rows, with its Monte Carlo error."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.text import show_with_error
from bayesridge.errors import InputError
from bayesridge.posterior.classifier import for_targets
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import Posterior, unwrapped


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """The mean of a quantity over the rows given, for each replicate.

    Attributes
    ----------
    value : float or (...)
        The mean over the rows.
    se : float or (...)
        The Monte Carlo error from using draws. It is 0 for an exact posterior.
    per_row : (..., m)
        The quantity at each row.
    """

    value: PerReplicate
    se: PerReplicate
    per_row: Array

    @property
    def row_se(self) -> PerReplicate:
        """The error from having only these rows, if they are a sample; infinite for one row."""
        m = self.per_row.shape[-1]
        if m == 1:
            return per_replicate(np.inf, self.per_row.shape[:-1])
        with np.errstate(invalid="ignore"):
            spread = self.per_row.std(axis=-1, ddof=1)
        return per_replicate(np.where(np.isnan(spread), np.inf, spread) / np.sqrt(m))

    def __repr__(self) -> str:
        rows = self.per_row.shape[-1]
        return f"{type(self).__name__}({show_with_error(self.value, self.se)} over {rows} rows)"


def predictive_of(posterior: Posterior, X: ArrayLike) -> Predictive:
    """Return any posterior's distribution of the targets at these rows."""
    posterior = unwrapped(posterior)
    if not hasattr(posterior, "predict") or hasattr(posterior, "fit"):
        raise InputError(
            f"Expected a posterior, but got {type(posterior).__name__}. Pass the result of "
            "learner.fit(X, y) for one of our learners, from_draws(...) for a sampler's output, "
            "or GaussianPosterior(mean, cov)."
        )
    predictive = posterior.predict(X)
    if not isinstance(predictive, Predictive) or predictive._shape[-1:] != np.shape(X)[-2:-1]:
        raise InputError(
            "predict must return a Predictive with one value for each row, on the last axis. "
            "Return br.GaussianPredictive(predictions), for predictions of shape (rows,)."
        )
    return for_targets(posterior, predictive)


def average_over_rows(
    predictive: Predictive,
    batch: tuple[int, ...],
    term: Callable[[slice, Predictive], tuple[Array, Array | None]],
) -> Estimate:
    """Average ``term`` a block of rows at a time, so that rows x draws is never held whole.

    ``term`` gives its values (..., rows) and each draw's influence on them (..., rows, draws).
    All rows share the draws, so influences are summed before their error is taken.
    """
    values, series = [], None
    for block, part in predictive.blocks(batch):
        value, influence = term(block, part)
        values.append(value)
        if influence is not None:
            series = influence.sum(axis=-2) + (0.0 if series is None else series)
    per_row = np.concatenate(values, axis=-1)
    se: Array | float = 0.0
    if series is not None:
        # A target that some draw rules out has an infinite loss, with no error to speak of.
        finite = np.isfinite(series).all(axis=-1, keepdims=True)
        se = predictive.standard_error(np.where(finite, series, 0.0) / per_row.shape[-1])
    return Estimate(per_replicate(per_row.mean(-1)), per_replicate(se, per_row.shape[:-1]), per_row)
