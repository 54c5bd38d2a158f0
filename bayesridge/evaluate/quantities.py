"""The parameters of any draws, and their predictions at some rows, as one vector of quantities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns
from bayesridge.draws.base import Draws
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.model import LinearModel
from bayesridge.posterior.moments import NoMeanError

_DEFAULT_ROWS, _MOST_ROWS = 10, 2000


def as_vector(posterior: Any) -> Any:
    """Return the parameters of draws as coefficients, and any other posterior as it is."""
    if isinstance(posterior, CoefficientPosterior) or not isinstance(posterior, Draws):
        return posterior
    names, values = _parameters(posterior)
    return _moving(posterior, names, values)


def with_predictions(draws: Draws, X: ArrayLike | None) -> LinearDraws:
    """Return draws whose coefficients are the parameters, and then the predictions.

    Without X those are of a few training rows, if the draws keep them and the model has a mean.
    """
    names, values = _parameters(draws)
    if X is not None:
        means = _means(draws, X)
        rows = np.arange(means.shape[-1])
    elif draws._rows is not None:
        rows = np.unique(np.linspace(0, len(draws._rows.y) - 1, _DEFAULT_ROWS).astype(int))
        try:
            means = _means(draws, draws._rows.X[rows])
        except NoMeanError:
            return _moving(draws, names, values)
    else:
        return _moving(draws, names, values)
    names += [f"prediction[{row}]" for row in rows]
    return _moving(draws, names, np.concatenate([values, means], axis=-1))


def _parameters(draws: Draws) -> tuple[list[str], Array]:
    """Return the names of the parameters, and their draws (chain, draw, parameters)."""
    if draws._replicates:
        raise InputError("Without a closed form, pass the posterior of one data set at a time.")
    if isinstance(draws, LinearDraws):
        return list(draws.names), draws.coef
    names, entries = draws._entries()
    return names, np.moveaxis(entries, 0, -1)


def _means(draws: Draws, X: ArrayLike) -> Array:
    """Return the expected targets (chain, draw, rows)."""
    predictive = draws.predict(X)
    if len(predictive._shape) > 1 or predictive._shape[0] > _MOST_ROWS:
        raise InputError(f"X must be one table of at most {_MOST_ROWS:,} rows.")
    mixture = predictive.mixture
    return np.asarray(mixture.likelihood.mean(mixture).T.reshape(*draws._shape, -1))


def _moving(draws: Draws, names: list[str], values: Array) -> LinearDraws:
    with np.errstate(invalid="ignore"):
        moves = np.isfinite(values).all(axis=(0, 1)) & (np.ptp(values, axis=(0, 1)) > 0)
    if not moves.any():
        raise InputError("No parameter moves. Check the chains.")
    columns = Columns(tuple(np.array(names)[moves].tolist()), labelled=True)
    return LinearDraws(
        {"w": values[..., moves]}, model=LinearModel(columns), sample_stats=draws.sample_stats
    )
