"""The range of a discrete parameter, found by trial, since PyMC does not state it."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesridge._base.arrays import Array

# A parameter that can go this far has no limit.
_FAR = 2**20


def whole_range(
    log_prior: Callable[[Array], Sequence[Array]], points: Array, block: Array
) -> tuple[float, float]:
    """Return the least and greatest values of the variable in a ``block`` of the draws (n, p)."""

    def terms(point: Array) -> Array:
        try:
            with np.errstate(all="ignore"):
                return np.isfinite(log_prior(point)[0])
        except (ArithmeticError, IndexError, ValueError):
            return np.array(False)

    def allowed(value: float) -> bool:
        point = points[0].copy()
        point[block] = value
        return bool(terms(point).any())

    drawn = points[:, block]
    quartiles = np.quantile(drawn, [0.5, 0.25, 0.75, 0.0, 1.0], method="lower").tolist()
    usual = next(filter(allowed, quartiles), quartiles[0])
    lower, upper = _last(allowed, usual, side=-1), _last(allowed, usual, side=1)
    # The support may differ between draws, if it depends on other parameters.
    if terms(points[drawn.min(axis=1).argmin()]).all():
        lower = min(lower, drawn.min())
    if terms(points[drawn.max(axis=1).argmax()]).all():
        upper = max(upper, drawn.max())
    return lower, upper


def _last(allowed: Callable[[float], bool], start: float, side: int) -> float:
    """Return the last value that is allowed on one side of the start."""
    inside, outside = 0, 1
    while allowed(start + side * outside):
        if outside >= _FAR:
            return side * np.inf
        inside, outside = outside, 2 * outside
    while outside - inside > 1:
        middle = (inside + outside) // 2
        if allowed(start + side * middle):
            inside = middle
        else:
            outside = middle
    return start + side * inside
