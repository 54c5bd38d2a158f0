"""Metropolis moves, each of which leaves the density as it is, whatever its shape.

They are tuned on other draws than those that they move. Bad tuning costs power, never validity.
"""

from typing import Protocol

import numpy as np

from bayesridge._base.arrays import Array, squared_norm
from bayesridge.verify.density.modes import Modes
from bayesridge.verify.density.space import Space, Walkers, part
from bayesridge.verify.folds import Frame, can_whiten

_PILOTS, _ACCEPTANCE, _TUNING_ROUNDS = 40, 0.7, 24
# The length of a trajectory in sds, and the most steps that it may take.
_LENGTH, _MOST_STEPS, _MOST_ROUGH_STEPS = 2.0, 32, 4
# A trajectory has diverged if its energy has risen by this much.
_DIVERGED = 1000.0
# Whole numbers with no more values than this are proposed evenly.
_FEW_VALUES = 8
_LONG_STEPS = 0.1


class Move(Protocol):
    """A proposal for each walker, with the log density there, and the rest of its log ratio."""

    #: The evaluations of the density that it takes for each walker.
    cost: int

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Walkers, Array]: ...


def _acceptance(walkers: Walkers, proposed: Walkers, correction: Array) -> Array:
    with np.errstate(invalid="ignore"):
        log_ratio = proposed.values - walkers.values + correction
    return np.asarray(np.exp(np.minimum(np.nan_to_num(log_ratio, nan=-np.inf), 0.0)))


class Sampler:
    """The moves that a density needs, tuned on the ``teacher``'s draws."""

    def __init__(
        self, space: Space, smooth: Array, modes: Modes, teacher: Array, rng: np.random.Generator
    ) -> None:
        self._moves: list[Move] = []
        if len(modes.peaks) > 1:
            self._moves.append(modes)
        if smooth.any():
            self._moves.append(Trajectory(space, smooth, teacher, _MOST_STEPS, rng))
        if np.sum(space.has_slope & ~smooth) > 1:
            # A gradient is still a good guide between the jumps of a density.
            self._moves.append(Trajectory(space, space.has_slope, teacher, _MOST_ROUGH_STEPS, rng))
        if not smooth.all():
            frame = Frame.of(teacher, dense=can_whiten(*teacher.shape))
            self._moves += [Step(space, j, frame) for j in np.flatnonzero(~smooth).tolist()]
        self.cost = sum(move.cost for move in self._moves)

    def sweep(self, walkers: Walkers, rng: np.random.Generator) -> Walkers:
        """Return the walkers after each move has been tried once."""
        points, values = walkers = Walkers(walkers.points.copy(), walkers.values.copy())
        for move in self._moves:
            proposed, correction = move.propose(points, rng)
            taken = rng.random(len(values)) < _acceptance(walkers, proposed, correction)
            points[taken], values[taken] = proposed.points[taken], proposed.values[taken]
        return walkers


class Trajectory:
    """Hamiltonian Monte Carlo in the ``moving`` coordinates."""

    def __init__(
        self, space: Space, moving: Array, teacher: Array, most_steps: int, rng: np.random.Generator
    ) -> None:
        self._space, self._moving = space, moving
        taught = part(teacher, moving)
        self._frame = Frame.of(taught, dense=can_whiten(*taught.shape))
        pilots = teacher[rng.integers(len(teacher), size=_PILOTS)]
        walkers = Walkers(pilots, space.log_density(pilots))
        self._step, self._steps = 1.5 * moving.sum() ** -0.25, 3
        for _ in range(_TUNING_ROUNDS):
            if _acceptance(walkers, *self.propose(pilots, rng)).mean() > _ACCEPTANCE:
                break
            self._step *= 0.7
        self._steps = min(int(np.ceil(_LENGTH / self._step)), most_steps)
        self.cost = self._steps + 1

    def _pull(self, points: Array) -> tuple[Array, Array]:
        values, slopes = self._space.with_gradient(points)
        slopes = part(slopes, self._moving)
        return values, self._frame.slopes(np.where(np.isfinite(slopes), slopes, 0.0))

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Walkers, Array]:
        # Now and then a step is far shorter, which lets a walker into the neck of a funnel.
        step = 1.3 * self._step * np.exp(-rng.exponential(0.5, (len(points), 1)))
        momentum = rng.standard_normal((len(points), self._moving.sum()))
        points, kinetic = points.copy(), squared_norm(momentum) / 2
        with np.errstate(all="ignore"):
            values, pull = self._pull(points)
            energy = kinetic - values
            for _ in range(self._steps):
                momentum += step / 2 * pull
                points[:, self._moving] += self._frame.step(step * momentum)
                values, pull = self._pull(points)
                momentum += step / 2 * pull
                diverged = ~(squared_norm(momentum) / 2 - values < energy + _DIVERGED)
                points[diverged], values[diverged] = np.nan, -np.inf
            return Walkers(points, values), kinetic - squared_norm(momentum) / 2


class Step:
    """A random step in one coordinate. Half of the time, those that it predicts go along."""

    cost = 1

    def __init__(self, space: Space, coordinate: int, frame: Frame) -> None:
        self._space, self._coordinate, self._sd = space, coordinate, frame.sd[coordinate]
        axis = 1.0 * (np.arange(len(frame.sd)) == coordinate)
        column = frame.step(frame.slopes(axis[None]))[0]
        column = np.where(space.whole, axis, column / column[coordinate])
        self._directions = np.stack([axis, column])

    def propose(self, points: Array, rng: np.random.Generator) -> tuple[Walkers, Array]:
        lengths = self._lengths(points[:, self._coordinate], rng)
        directions = self._directions[rng.integers(2, size=len(points))]
        moved = np.where(lengths[:, None] != 0, points + lengths[:, None] * directions, np.nan)
        return Walkers(moved, self._space.log_density(moved)), np.zeros(len(points))

    def _lengths(self, now: Array, rng: np.random.Generator) -> Array:
        space, j, size = self._space, self._coordinate, len(now)
        if space.whole[j] and space.upper[j] - space.lower[j] < _FEW_VALUES:
            return np.asarray(rng.integers(space.lower[j], space.upper[j] + 1, size) - now)
        # Most steps are near the best size for a Gaussian, and a few reach far.
        decades = np.where(rng.random(size) < _LONG_STEPS, rng.uniform(-2, 2, size), 0.0)
        lengths = self._sd * rng.uniform(0.5, 3.0, size) * 10**decades
        if space.whole[j]:
            lengths = np.ceil(lengths * rng.choice([0.3, 1.0], size))
        return np.asarray(lengths * rng.choice([-1, 1], size))
