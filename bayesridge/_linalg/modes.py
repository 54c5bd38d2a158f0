"""The modes of a log density of a few variables, from its values alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.grid import LogDensity

_MOST_STEPS = 60
# The differences are taken over this many sds, so they see the peak's width and not its noise.
_SPAN = 0.5
_STRIDES = np.array([1 / 64, 1 / 8, 1 / 2, 1.0, 2.0, 8.0])


class Mode(NamedTuple):
    """A peak, a root of the covariance of a Gaussian like it, and its log density."""

    centre: Array
    root: Array
    height: float

    @property
    def log_mass(self) -> float:
        return float(self.height + np.linalg.slogdet(self.root).logabsdet)

    def distance(self, point: Array) -> float:
        """Return how many sds away a point lies."""
        return float(np.linalg.norm(np.linalg.solve(self.root, point - self.centre)))


def climb(log_density: LogDensity, start: Array, known: Sequence[Mode] = ()) -> Mode:
    """Return the mode that Newton's method reaches, or a known one as soon as it is near that."""
    k = len(start)
    axes, pairs = np.eye(k), np.transpose(np.triu_indices(k, 1))
    diagonals = axes[pairs[:, 0]] + axes[pairs[:, 1]]
    stencil = _SPAN * np.concatenate([axes, -axes, diagonals, -diagonals])
    mode = Mode(start, 0.1 * axes, float(heights_at(log_density, start[None])[0]))
    for _ in range(_MOST_STEPS if k else 0):
        centre, root, height = mode
        reached = [one for one in known if one.distance(centre) < 1.5 and one.height > height - 0.1]
        if reached:
            return reached[0]
        around = heights_at(log_density, centre + stencil @ root.T)
        falls = height - around
        if not np.isfinite(falls).all():
            mode = _away_from_the_edge(mode, stencil, around)
            continue
        ahead, behind = falls[:k], falls[k : 2 * k]
        curvature = np.diag(ahead + behind)
        both_ways = falls[2 * k :].reshape(2, -1).sum(axis=0)
        for (i, j), fall in zip(pairs, both_ways, strict=True):
            curvature[i, j] = curvature[j, i] = (fall - curvature[i, i] - curvature[j, j]) / 2
        sizes, directions = np.linalg.eigh(curvature / _SPAN**2)
        change = directions / np.sqrt(np.abs(sizes).clip(1e-2, 1e4))
        step = change.T @ (behind - ahead) / (2 * _SPAN)
        mode = Mode(centre, root @ change, height)
        if np.linalg.norm(step) < 0.1 and np.all((sizes > 0.5) & (sizes < 2)):
            break
        tried = centre + np.outer(_STRIDES, mode.root @ step)
        heights = heights_at(log_density, tried)
        if heights.max() > height:
            mode = Mode(tried[heights.argmax()], mode.root, float(heights.max()))
        elif np.all((sizes > 0.5) & (sizes < 2)):
            break
    return mode


def _away_from_the_edge(mode: Mode, stencil: Array, heights: Array) -> Mode:
    best = int(heights.argmax())
    if heights[best] > mode.height:
        centre = mode.centre + mode.root @ stencil[best]
        return Mode(centre, mode.root / 2, float(heights[best]))
    return mode._replace(root=mode.root / 4)


def is_peak(log_density: LogDensity, mode: Mode) -> bool:
    """Return whether a climb reached a top, and did not just stall on a slope."""
    steps = _SPAN * np.concatenate([mode.root.T, -mode.root.T])
    return bool(heights_at(log_density, mode.centre + steps).max() < mode.height)


def heights_at(log_density: LogDensity, points: Array) -> Array:
    """Return the log densities, with -inf for one that cannot be computed."""
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(log_density(points), -np.inf))


def further_modes(
    log_density: LogDensity, known: Sequence[Mode], points: Array, climbs: int
) -> list[Mode]:
    """Return all the modes that are found from some scattered points, the heaviest first.

    It climbs from the highest points that a valley parts from the known modes. A narrow mode may
    lie off such a path, so it also climbs from a few of the first points, whatever their height.
    """
    heights, modes = heights_at(log_density, points), list(known)
    usable = np.flatnonzero(np.isfinite(heights))

    def climb_from(index: int) -> None:
        found = climb(log_density, points[index], modes)
        if np.isfinite(found.log_mass) and all(found is not mode for mode in modes):
            modes.append(found)

    def is_apart(index: int, mode: Mode) -> bool:
        path = mode.centre + np.outer([0.3, 0.6, 0.9], points[index] - mode.centre)
        along = np.r_[mode.height, heights_at(log_density, path), heights[index]]
        return bool(np.any(along[1:] > along[:-1] + 1e-6))

    left = climbs
    for index in usable[np.argsort(-heights[usable])][: 8 * climbs]:
        nearest = min(modes, key=lambda mode: mode.distance(points[index]))
        if left and is_apart(index, nearest):
            climb_from(index)
            left -= 1
    for index in usable[: climbs // 2]:
        climb_from(index)
    return sorted(modes, key=lambda mode: -mode.log_mass)
