"""Which pairs of quantities are tested, so that the work grows no faster than their number."""

from collections.abc import Callable

import numpy as np

from bayesridge._base.arrays import Array

#: Every pair is tested within each run of this many quantities.
NEIGHBOURS = 1000


def _runs(count: int) -> list[slice]:
    return [slice(start, min(start + NEIGHBOURS, count)) for start in range(0, count, NEIGHBOURS)]


def pairs_of(count: int) -> tuple[Array, Array]:
    """Return the first and the second quantity of each pair."""
    found = [np.add(np.triu_indices(run.stop - run.start, 1), run.start) for run in _runs(count)]
    first, second = np.hstack(found, dtype=np.int32, casting="same_kind")
    return first, second


def for_pairs(count: int, matrix: Callable[[slice], Array]) -> Array:
    """Return an entry for each pair, from the square ``matrix`` of each run of quantities."""
    return np.concatenate(
        [matrix(run)[np.triu_indices(run.stop - run.start, 1)] for run in _runs(count)]
    )


def mean_products(left: Array, right: Array) -> Array:
    """Return the mean of the product of every series on the left with every one on the right."""
    return np.asarray(left @ right.T / left.shape[-1])
