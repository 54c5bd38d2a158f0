"""Which coordinates the gradient can be believed for.

Stein's identity fails at a jump, at a hard edge and for a wrong gradient. Each of those makes the
density's rise along a segment differ from the integral of its gradient. So does a smooth
cliff that is too narrow for the draws to land on.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.verify.chains import blocks
from bayesridge.verify.density.space import Space

# The lengths of segments, in sds: to cross a jump, and to check a gradient.
_LONG, _SHORT = 0.5, 1e-3
_SLOPE_ERROR = 0.02
# The least jump, in nats. A finer staircase fails the check of the gradient.
_JUMP = 1e-3
# A cliff bends the log density by this many nats within the spacing of this many draws.
_CLIFF, _SPACINGS = 0.1, 8
_HALVINGS, _FEWEST_FOLLOWED = 30, 8
# An edge that this many times sqrt(N) segments never cross is too remote to bias N draws.
_SEGMENTS = 60
_FIRST_BATCH = 100


class Evaluated(NamedTuple):
    """Points (n, p), with the log density and its gradient at each."""

    points: Array
    values: Array
    slopes: Array

    @classmethod
    def at(cls, space: Space, points: Array) -> "Evaluated":
        values, slopes = space.with_gradient(points)
        return cls(points, values, slopes)

    def take(self, index: Array) -> "Evaluated":
        return Evaluated(self.points[index], self.values[index], self.slopes[index])


def smooth_coordinates(space: Space, draws: Evaluated, rng: np.random.Generator) -> Array:
    """Return which coordinates belong to variables in which the density is smooth."""
    usable = space.has_slope & np.isfinite(draws.slopes).all(axis=0)

    def smooth_among(variables: Sequence[Array]) -> list[Array]:
        if not variables or _is_smooth(space, draws, np.concatenate(variables), rng):
            return list(variables)
        if len(variables) == 1:
            return []
        half = len(variables) // 2
        return smooth_among(variables[:half]) + smooth_among(variables[half:])

    candidates = [block for block in space.blocks if usable[block].all()]
    found = smooth_among(candidates)
    smooth = np.zeros(len(usable), bool)
    for block in found:
        smooth[block] = True
    return smooth


def _is_smooth(space: Space, draws: Evaluated, moving: Array, rng: np.random.Generator) -> bool:
    size = len(draws.points)

    def segments(count: int, length: float) -> tuple[Evaluated, Evaluated]:
        start, first, second = rng.integers(size, size=(3, count))
        # The difference of two draws suits the posterior's own scale in every direction.
        steps = (draws.points[first] - draws.points[second])[:, moving] * length / 2**0.5
        ends = draws.points[start]
        ends[:, moving] += steps
        return draws.take(start), Evaluated.at(space, ends)

    if not np.median(_misfit(*segments(_FIRST_BATCH, _SHORT), moving)) < _SLOPE_ERROR * _SHORT:
        return False
    rest = blocks(int(_SEGMENTS * size**0.5), len(space.names))
    counts = [_FIRST_BATCH, *(block.stop - block.start for block in rest)]
    return not any(_has_jump(space, draws, *segments(count, _LONG), moving) for count in counts)


def _misfit(start: Evaluated, end: Evaluated, moving: Array) -> Array:
    """Return the error of the trapezoid rule on each segment, which is inf at an edge."""
    steps = (end.points - start.points)[:, moving]
    with np.errstate(invalid="ignore", over="ignore"):
        rise = np.sum((start.slopes + end.slopes)[:, moving] * steps, axis=-1) / 2
        misfit = np.abs(end.values - start.values - rise)
    return np.where(np.isnan(misfit), np.inf, misfit)


def _has_jump(
    space: Space, draws: Evaluated, start: Evaluated, end: Evaluated, moving: Array
) -> bool:
    """Halve the worst segments again and again. A smooth misfit shrinks, and a jump does not."""
    misfit = _misfit(start, end, moving)
    for halvings in range(_HALVINGS):
        if np.isinf(misfit).any():
            return True
        unresolved = _LONG / 2**halvings < _SPACINGS / len(draws.points)
        has_mass = np.maximum(start.values, end.values) >= draws.values.min()
        if unresolved and np.any(has_mass & (misfit > _CLIFF)):
            return True
        if misfit.max() < _JUMP:
            return False
        worst = np.argsort(-misfit)[: max(len(misfit) // 3, _FEWEST_FOLLOWED)]
        start, end = start.take(worst), end.take(worst)
        middle = Evaluated.at(space, (start.points + end.points) / 2)
        before, after = _misfit(start, middle, moving), _misfit(middle, end, moving)
        misfit, earlier = np.maximum(before, after), before > after
        for first, last, halfway in zip(start, end, middle, strict=True):
            last[earlier], first[~earlier] = halfway[earlier], halfway[~earlier]
    return True
