"""The search for modes: climbs from draws of the prior, and from dispersed points."""

from typing import NamedTuple, TypeVar

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.root import Normal, Root
from bayesridge.inference.laplace import moved, peak
from bayesridge.verify.density.modes import Modes, Peak
from bayesridge.verify.density.space import Space, Walkers, part
from bayesridge.verify.folds import Frame, can_whiten

_STARTS, _FROM_DRAWS = 64, 8
_ITERATIONS = 200
# A climb has reached a peak if no slope is above this, in nats for each sd.
_LEVEL = 0.05
# A coordinate that climbs this many sds and goes on is falling down a funnel.
_RUNAWAY = 6.0
# Coordinates without a gradient try these steps, in sds, if there are few enough of them.
_STEPS = np.outer([-1, 1], 2.0 ** np.arange(-4, 7)).ravel()
_MOST_ROUGH, _PASSES = 8, 8
# Peaks are separate if the density between them falls this many nats below both.
_VALLEY = 1.0
_MOST_MODES, _LEAST_SHARE = 12, 1e-3
# The curvature of a larger mode would cost more than the rest of the verdict.
_LARGEST_CURVATURE = 1000
_ABOUT_THE_PEAK = 4000


class _Top(NamedTuple):
    """Where a climb ended, and which coordinates could still climb."""

    point: Array
    height: float
    steep: Array


_Summit = TypeVar("_Summit", _Top, Peak)


class _Climber:
    """Climbs by the gradient in the ``smooth`` coordinates, and by trial in the ``rough`` ones."""

    def __init__(self, space: Space, smooth: Array, rough: Array, draws: Array, sd: Array) -> None:
        self._space, self.smooth, self.rough, self._sd = space, smooth, rough, sd
        if smooth.any():
            taught = part(draws, smooth)
            self._frame = Frame.of(taught, dense=can_whiten(*taught.shape))

    def climb(self, start: Array) -> _Top:
        top = self._by_gradient(start)
        for _ in range(_PASSES if self.rough.any() else 0):
            before, top = top, self._by_gradient(self._by_trial(top))
            if not top.height > before.height + 0.01:
                break
        return top

    def _at(self, start: Array, z: Array) -> tuple[Array, float, Array]:
        """Return the point that lies z from the start, its log density, and the slopes by z."""
        point = start.copy()
        point[self.smooth] += self._frame.step(z[None])[0]
        values, slopes = self._space.with_gradient(point[None])
        return point, values[0], self._frame.slopes(part(slopes, self.smooth))[0]

    def _by_gradient(self, start: Array) -> _Top:
        from scipy.optimize import minimize

        height, steep = self._space.log_density(start[None])[0], self.smooth.copy()
        if not (self.smooth.any() and np.isfinite(height)):
            return _Top(start, height, steep)

        def cost(z: Array) -> tuple[float, Array]:
            _, value, slopes = self._at(start, z)
            if np.isfinite(value) and np.isfinite(slopes).all():
                return -value, -slopes
            # A line search backs away from a high cost, but gives up at an infinite one.
            return abs(height) * 2 + 1, np.zeros(len(z))

        options = {"maxiter": _ITERATIONS, "maxfun": 2 * _ITERATIONS, "ftol": 1e-14, "gtol": 0.01}
        origin = np.zeros(self.smooth.sum())
        found = minimize(cost, origin, jac=True, method="L-BFGS-B", options=options)
        point, value, slopes = self._at(start, found.x)
        steep[self.smooth] = ~(np.abs(slopes) < _LEVEL)
        return _Top(point, value, steep)

    def _by_trial(self, top: _Top) -> Array:
        point, height = top.point, top.height
        for j in np.flatnonzero(self.rough):
            steps = self._sd[j] * _STEPS
            if self._space.whole[j]:
                steps = np.unique(np.sign(steps) * np.ceil(np.abs(steps)))
            trials = np.tile(point, (len(steps), 1))
            trials[:, j] += steps
            values = self._space.log_density(trials)
            if values.max() > height:
                point, height = trials[values.argmax()], values.max()
        return point

    def describe(self, top: _Top) -> Peak:
        """Return a peak with its Laplace approximation, or else with the sds of the draws."""
        free = self.smooth | self.rough
        root, found = Root(self._sd[free], diagonal=True), None
        if 0 < self.smooth.sum() <= _LARGEST_CURVATURE:
            found = peak(lambda z: self._at(top.point, z)[1:], np.zeros(self.smooth.sum()))
        point, height = top.point, top.height
        if found is not None:
            point, height, _ = self._at(top.point, found[0])
            factor, inner = np.diag(self._sd[free]), self.smooth[free]
            factor[np.ix_(inner, inner)] = self._frame.step(found[1].T).T
            root = Root.of_factor(factor)
        return Peak(point, height, Normal(point[free], root))


def search(space: Space, smooth: Array, draws: Walkers, rng: np.random.Generator) -> Modes:
    """Return the modes that hold some of the mass or of the draws."""
    few = draws.points[:: max(len(draws.points) // 2000, 1)]
    frame = Frame.of(few, dense=False)
    typical = draws.points[np.argsort(draws.values)[len(draws.values) // 2]]
    with np.errstate(all="ignore"):
        climber = _climber(space, smooth, few, typical, frame.sd)
        free = climber.smooth | climber.rough
        if not free.any():
            return Modes(space, free, peaks=[], starts=0)
        visited = few[rng.integers(len(few), size=_FROM_DRAWS)]
        starts = np.vstack([visited, _starts(space, frame, rng)])
        tops = [climber.climb(np.where(free, start, typical)) for start in starts]
        reached = [bool(np.isfinite(top.height) and not top.steep.any()) for top in tops]
        count = sum(reached[_FROM_DRAWS:])
        # The draws' own modes go first, so that no number of higher ones can crowd them out.
        order = sorted(np.flatnonzero(reached), key=lambda i: (i >= _FROM_DRAWS, -tops[i].height))
        separate = _separate(space, [tops[i] for i in order])
        if len(separate) < 2:
            return Modes(space, free, peaks=[], starts=count)
        # A climb that stopped on a shoulder has now gone on, perhaps to a peak that is known.
        peaks = _separate(space, [climber.describe(top) for top in separate])
    shares = np.maximum(*Modes(space, free, peaks, count).shares(draws))
    kept = [found for found, share in zip(peaks, shares, strict=True) if share > _LEAST_SHARE]
    return Modes(space, free, kept, count)


def about_the_peak(space: Space, draws: Walkers, rng: np.random.Generator) -> Walkers | None:
    """Return points from the Laplace approximation at the peak above the draws, if there is one."""
    if not space.has_slope.all() or len(space.names) > _LARGEST_CURVATURE:
        return None

    def log_density(point: Array) -> tuple[float, Array]:
        values, slopes = space.with_gradient(point[None])
        return values[0], slopes[0]

    found = peak(log_density, draws.points[draws.values.argmax()])
    if found is None:
        return None
    points = moved(*found, rng.standard_normal((_ABOUT_THE_PEAK, len(space.names))))
    values = space.log_density(points)
    inside = np.isfinite(values)
    return Walkers(points[inside], values[inside]) if inside.mean() > 0.5 else None


def _climber(space: Space, smooth: Array, draws: Array, typical: Array, sd: Array) -> _Climber:
    """Return a climber that holds fixed what has no peak: a funnel's scale, or a kink."""
    rough = ~smooth
    if rough.sum() > _MOST_ROUGH:
        rough = np.zeros(len(smooth), bool)
    for _ in range(3):
        climber = _Climber(space, smooth, rough, draws, sd)
        top = climber.climb(typical)
        if not top.steep.any():
            break
        runaway = smooth & (np.abs(top.point - typical) > _RUNAWAY * sd)
        smooth = smooth & ~(runaway if runaway.any() else top.steep)
    return climber


def _starts(space: Space, frame: Frame, rng: np.random.Generator) -> Array:
    """Return points from the prior, and points at many distances from the draws and from 0."""
    noise = rng.standard_normal((_STARTS, len(frame.sd)))
    decades = rng.uniform(size=(_STARTS, 1))
    points = frame.centre + frame.sd * noise * 10 ** (0.5 + 2 * decades)
    points[::3] = (noise * 10 ** (2 * decades - 0.5))[::3]
    # A sign that the data cannot tell is a common cause of a second mode.
    points[-1] = -frame.centre
    half = _STARTS // 2
    prior = space.prior_draws(half, rng)
    points[:half] = np.where(np.isfinite(prior), prior, points[:half])
    points[:, space.whole] = np.round(points[:, space.whole])
    return np.asarray(np.clip(points, space.lower, space.upper))


def _separate(space: Space, tops: list[_Summit]) -> list[_Summit]:
    """Return the first of each set of tops that no valley divides."""
    along = np.array([0.02, 0.1, 0.25, 0.4, 0.5, 0.6, 0.75, 0.9, 0.98])[:, None]

    def divided(first: _Summit, second: _Summit) -> bool:
        between = first.point + along * (second.point - first.point)
        between[:, space.whole] = np.round(between[:, space.whole])
        return bool(space.log_density(between).min() < min(first.height, second.height) - _VALLEY)

    kept: list[_Summit] = []
    for top in tops:
        if len(kept) < _MOST_MODES and all(divided(top, other) for other in kept):
            kept.append(top)
    return kept
