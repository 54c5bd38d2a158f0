"""The separated modes of a density: their regions, their masses, and the jump between them.

A jump takes a point to the like place in another mode. It is a Metropolis move, so right draws
flow into each mode as fast as they flow out, however rough the modes' descriptions are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, logsumexp, softmax

from bayesridge._base.arrays import Array
from bayesridge._linalg.root import Normal
from bayesridge.verify.density.space import Space, Walkers

_WEIGHED = 500


class Peak(NamedTuple):
    """The top of a mode, its log density, and the mode's shape in the free coordinates."""

    point: Array
    height: float
    shape: Normal


class Modes:
    """The ``peaks`` of a density in its ``free`` coordinates, which ``starts`` climbs reached."""

    cost = 1

    def __init__(self, space: Space, free: Array, peaks: Sequence[Peak], starts: int) -> None:
        self._space, self.free, self.peaks, self.starts = space, free, peaks, starts

    def region(self, points: Array) -> Array:
        """Return the mode that each point belongs to."""
        with np.errstate(all="ignore"):
            nearness = [peak.shape.log_density(points[:, self.free]) for peak in self.peaks]
        return np.asarray(np.argmax(nearness, axis=0))

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Walkers, Array]:
        return self._jump(points, rng.integers(len(self.peaks), size=len(points)))

    def _jump(self, points: Array, to: Array) -> tuple[Walkers, Array]:
        """Return the like points in the modes ``to``, and the log Jacobians."""
        at, white = self.region(points), points[:, self.free]
        for mode, (_, _, shape) in enumerate(self.peaks):
            white[at == mode] = shape.root.whiten(white[at == mode] - shape.mean)
        for mode, (_, _, shape) in enumerate(self.peaks):
            white[to == mode] = shape.mean + shape.root.colour(white[to == mode])
        moved = points.copy()
        moved[:, self.free] = white
        moved[:, self._space.whole] = np.round(moved[:, self._space.whole])
        # From any other region, the jump back would not undo this one.
        moved[self.region(moved) != to] = np.nan
        volumes = np.array([peak.shape.root.log_det(white.shape[1]) for peak in self.peaks])
        return Walkers(moved, self._space.log_density(moved)), volumes[to] - volumes[at]

    def hold(self, draws: Walkers) -> bool:
        """Return whether most draws are about as near to a peak as a Gaussian's would be."""
        heights = np.array([peak.height for peak in self.peaks])
        depth = np.median(heights[self.region(draws.points)] - draws.values)
        return bool(depth < chdtri(draws.points.shape[1], 0.01) / 2)

    def shares(self, draws: Walkers) -> tuple[Array, Array]:
        """Return each mode's share of the mass, and of the draws.

        The mass is found by importance sampling, with the commonest mode's draws jumped there.
        """
        regions = self.region(draws.points)
        counts = np.bincount(regions, minlength=len(self.peaks))
        home = np.flatnonzero(regions == counts.argmax())
        home = home[:: -(-len(home) // _WEIGHED)]
        masses = []
        for mode in range(len(self.peaks)):
            moved, jacobians = self._jump(draws.points[home], np.full(len(home), mode))
            masses.append(logsumexp(moved.values - draws.values[home] + jacobians))
        return softmax(masses), counts / counts.sum()
