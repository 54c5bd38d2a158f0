"""Which of a trace's priors are at the top level of its model.

A lower level is part of the model's structure. Raising it to a power would give one answer for a
centred hierarchy and another for the same one non-centred (Kallioinen et al. 2023).
"""

from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.base import LOG_PRIOR

#: The start of the name under which draws keep one variable's log prior.
LOG_PRIOR_OF = f"{LOG_PRIOR}_of_"
_MOST_QUADRATIC = 60


def top_level_stats(
    terms: Mapping[str, Array], variables: Mapping[str, Array], coef: Array, noise_sd: Array | None
) -> dict[str, Array]:
    """Return the top level's log prior, and its part for each variable, as a sampler's statistics.

    Every array is (chain, draw, ...). A prior that scales with the noise sd counts as top-level.
    """
    shape, size = coef.shape[:2], coef[..., 0].size
    flat = {name: term.reshape(size, -1) for name, term in terms.items()}
    if len(flat) == 1:
        return {LOG_PRIOR: sum(flat.values()).sum(axis=-1).reshape(shape)}  # type: ignore[union-attr]
    units = [np.ones((size, 1))]
    if noise_sd is not None and noise_sd.ndim:
        units.append(noise_sd.reshape(size, 1))

    def is_top(name: str) -> bool:
        values, coefficients = variables[name].reshape(size, -1), coef.reshape(size, -1)
        has_no_parent = any(_depends_on_itself(flat[name], values, unit) for unit in units)
        return has_no_parent and not all(_is_latent(values, coefficients / unit) for unit in units)

    top = [name for name in flat if name in variables and is_top(name)]
    stats = {LOG_PRIOR_OF + name: flat[name].sum(axis=-1).reshape(shape) for name in top}
    return stats | {LOG_PRIOR: np.sum(list(stats.values()), axis=0)} if top else {}


def _depends_on_itself(term: Array, values: Array, unit: Array) -> bool:
    """Return whether a variable's log prior is a function of that variable alone, in this unit."""
    term = term + np.log(unit) * values.shape[1] / term.shape[1]
    values = values / unit
    if term.shape == values.shape:
        entries = np.unique(np.linspace(0, term.shape[1] - 1, 10).astype(int))
        return all(_is_function(term[:, j], values[:, j]) for j in entries)
    if values.shape[1] > _MOST_QUADRATIC:
        return False
    # Of joint priors, only a Gaussian can be recognised.
    white = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-300)
    products = [a * b for a, b in combinations_with_replacement(white.T, 2)]
    return _is_linear(term.sum(axis=-1), np.column_stack([white, *products]))


def _is_latent(values: Array, coef: Array) -> bool:
    """Return whether a vector is like z in w = scale z, which the coefficients do not determine."""
    if values.shape[1] == 1 or values.min() >= 0:
        return False
    first = values[:, 0]
    closeness = np.abs((first - first.mean()) @ coef) / (coef.std(axis=0) + 1e-300)
    return not (_is_linear(first, coef) or _is_function(first, coef[:, closeness.argmax()]))


def _is_function(y: Array, x: Array) -> bool:
    """Return whether y lies on a curve over x, which each point's neighbours then predict."""
    x, first = np.unique(x, return_index=True)
    if len(x) < 4:
        return True
    y = y[first]
    errors = np.abs(np.interp(x[1::2], x[::2], y[::2]) - y[1::2])
    return bool(np.median(errors) <= (0.003 + 30 / len(x) ** 2) * y.std() + 1e-9)


def _is_linear(y: Array, X: Array) -> bool:
    if 2 * X.shape[1] > len(y):
        return False
    y, X = y - y.mean(), (X - X.mean(axis=0)) / (X.std(axis=0) + 1e-300)
    return bool(np.std(y - X @ np.linalg.lstsq(X, y)[0]) <= 1e-3 * y.std())
