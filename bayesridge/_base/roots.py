"""Finding many roots at once."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from bayesridge._base.arrays import Array


def find_roots(function: Callable[[Array], Array], low: Array, high: Array, **stop: float) -> Array:
    """Return each entry's root between ``low`` and ``high``, or NaN if the signs there agree.

    ``function`` always gets an array of the whole shape, and ``stop`` holds SciPy's tolerances.
    """
    from scipy.optimize import brentq, elementwise

    point = np.array(low, dtype=float)

    if point.size == 1 and "xatol" in stop:
        # For a single root, the bookkeeping of the array version costs more than the search.
        ends = point.item(), np.ravel(high)[0]
        with suppress(ValueError):
            # brentq puts its callable in a reference cycle, so a closure would keep the data alive.
            point.fill(brentq(_at_number, *ends, (function, point.shape), stop["xatol"]))
            return point

    def unsettled(values: Array, places: Array) -> Array:
        point.flat[places] = values
        return np.ravel(function(point))[places]

    ends, places = (point.flatten(), np.ravel(high)), np.arange(point.size)
    found = elementwise.find_root(unsettled, ends, args=(places,), tolerances=stop)
    return np.asarray(found.x).reshape(point.shape)


def _at_number(x: float, function: Callable[[Array], Array], shape: tuple[int, ...]) -> float:
    return float(function(np.full(shape, x)).item())
