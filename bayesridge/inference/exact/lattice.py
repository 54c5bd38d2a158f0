"""Laying a lattice over all of the mass of h, or saying why that cannot be done."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge._linalg.grid import Confirmed, Frame, Grid, LogDensity, Plan, TooManyNodesError
from bayesridge._linalg.modes import Mode
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.inference.exact.coordinates import Coordinates

#: The accuracy that is sought for each number of coordinates, and the least that is accepted.
TOLERANCES, ROUGHEST = (1e-7, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3), 2e-3
# In sds: the first spacing, and the distance at which the lattice starts to stretch.
_SPACING, _BEND = 0.7, 4.5
_OVERFLOW = 300.0
# In sds: the spacing of a search among many modes. No peak is then over 8 nats above a point.
_COMB = 8.0
_MOST_NODES, _MOST_ON_A_LINE = 250_000, 30_000


def tolerance_for(k: int, gradients: int) -> float:
    """Return the accuracy to seek in k coordinates, if a node takes this many gradients."""
    is_dear = gradients > 24 and k > 2
    return min(30 * TOLERANCES[k], TOLERANCES[-1]) if is_dear else TOLERANCES[k]


def scattered(coordinates: Coordinates, mode: Mode, from_prior: Array, count: int) -> Array:
    """Return points from which to seek other modes: the prior's first, then others across it."""
    rng, k, centre = np.random.default_rng(0), len(mode.centre), mode.centre
    sd = np.linalg.norm(mode.root, axis=1)
    across = rng.uniform(*_searched_box(coordinates, mode, from_prior), (count, k))
    # Half of them move a single coordinate, which keeps the others where the data want them.
    is_moved = np.arange(count // 2)[:, None] % k == np.arange(k)
    across[: count // 2] = np.where(is_moved, across[: count // 2], centre)

    steps = np.arange(1.0, 6.0)[:, None]
    far = np.where(coordinates.is_transformed, 2.4 * steps, 8 * sd * steps**4)
    along_axes = centre + (np.concatenate([far, -far])[:, None] * np.eye(k)).reshape(-1, k)
    # A sign, or the order of two components, is often not identified.
    mirrored = centre * (1 - 2 * np.argwhere(np.ones([2] * k, bool))[1:])
    return np.concatenate([from_prior, across, along_axes, mirrored, [centre[::-1]]])


def _searched_box(coordinates: Coordinates, mode: Mode, from_prior: Array) -> tuple[Array, Array]:
    spans = np.where(coordinates.is_transformed, 4.0, 30 * np.linalg.norm(mode.root, axis=1))
    known = np.concatenate([from_prior, [mode.centre - spans, mode.centre + spans]])
    return known.min(axis=0), known.max(axis=0)


def combed(coordinates: Coordinates, modes: Sequence[Mode], from_prior: Array, most: int) -> Array:
    """Return points so close together that no mode like these lies between them, or refuse."""
    low, high = _searched_box(coordinates, modes[0], from_prior)
    # Given the other coordinates, which is how narrow a mode is along an axis.
    sds = [1 / np.linalg.norm(np.linalg.inv(mode.root), axis=0) for mode in modes]
    counts = np.ceil((high - low) / (_COMB * np.quantile(sds, 0.1, axis=0))) + 1
    if not counts.prod() <= most:
        raise InputError(
            f"The density of {listed(dict.fromkeys(coordinates.names))} has many narrow modes, so "
            "Exact cannot be sure of finding the highest. Narrow the prior to the range of one."
        )
    axes = [np.linspace(low[j], high[j], int(count)) for j, count in enumerate(counts)]
    return np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(axes))


def check_falls(log_density: LogDensity, coordinates: Coordinates, mode: Mode) -> None:
    """Refuse a density that levels off along an axis, however far below its peak."""
    for axis, sd in enumerate(np.linalg.norm(mode.root, axis=1)):
        is_bounded = coordinates.is_transformed[axis]
        distances = np.array([4.0, 8, 12, 20, 30]) if is_bounded else 8 * sd * 1.5 ** np.arange(50)
        # On a plateau the search has run far out, and both sides look level.
        for side in (1, -1) if mode.centre[axis] > 0 else (-1, 1):
            points = mode.centre + side * np.outer(distances, np.eye(len(mode.centre))[axis])
            with np.errstate(all="ignore"):
                logs = log_density(points) + (0 if is_bounded else np.log(distances))
                # Far out, a density of 0 is only an exponential that has overflowed.
                is_lost = np.isnan(logs) | (np.isinf(logs) & (distances > _OVERFLOW))
                rises = np.diff(logs[~np.logical_or.accumulate(is_lost)])[-2:]
            # The last step may be spoilt by rounding.
            if len(rises) and rises.max() > -1e-3 and rises[-1] > -0.5:
                raise improper(coordinates, axis, side)


def improper(coordinates: Coordinates, axis: int, side: int) -> ImproperPosteriorError:
    return ImproperPosteriorError(
        "The posterior is improper, or too nearly so to integrate: its density does not fall away "
        f"as {coordinates.names[axis]} {'grows' if side > 0 else 'shrinks'}. Give it a prior with "
        "less mass there."
    )


def integrated(
    log_density: LogDensity, coordinates: Coordinates, modes: Sequence[Mode], tolerance: float
) -> Confirmed:
    """Return a lattice over the modes that matter, and the error of its sums."""
    names = listed(dict.fromkeys(coordinates.names))
    # A lattice's last shell lies deeper still.
    plan = _plan(coordinates, modes, depth=3 - np.log(tolerance))
    try:
        # The rule on every other node errs far more than the whole one.
        grid = Grid.refined(log_density, plan, aliasing=tolerance**0.3)
        _check_lost(grid, coordinates)
        grid, coarser, error = grid.confirmed(log_density, max(tolerance, 3 * grid.lost.sum()))
    except TooManyNodesError:
        error = np.inf
    if error > ROUGHEST:
        raise InputError(
            f"The lattice over {names} has not converged, so no number would be exact. The density "
            "may have a jump, a funnel or a long ridge, as where a product alone is known. Use "
            "NUTS."
        )
    _check_lost(grid, coordinates)
    beyond = float(grid.lost.sum() + grid.weights @ grid.outer)
    return Confirmed(grid, coarser, max(error, beyond))


def _plan(coordinates: Coordinates, modes: Sequence[Mode], depth: float) -> Plan:
    first = modes[0]
    modes = [mode for mode in modes if mode.log_mass > first.log_mass - depth]
    sd = np.linalg.norm(first.root, axis=1)
    correlated = np.linalg.cholesky(first.root @ first.root.T)
    # A scale's long tail runs along its own axis, so the axes are turned only if that saves much.
    axes = correlated if np.prod(np.diag(correlated) / sd) < 0.5 else np.diag(sd)
    offsets = np.linalg.solve(axes, np.transpose([mode.centre - first.centre for mode in modes]))
    frame = Frame(first.centre, axes * np.maximum(_BEND, np.abs(offsets).max(axis=1)))

    centres = frame.coordinates(np.array([mode.centre for mode in modes]))
    widths = [
        1 / np.linalg.norm(np.linalg.solve(mode.root, frame.root), axis=0) / np.cosh(centre)
        for mode, centre in zip(modes, centres, strict=True)
    ]
    return Plan(
        frame,
        steps=_SPACING * np.min(widths, axis=0),
        boxes=np.stack([centres - widths, centres + widths], axis=1),
        depth=depth,
        most_nodes=_MOST_NODES if len(sd) > 1 else _MOST_ON_A_LINE,
        emphasis=_squares(coordinates, first.centre, sd),
    )


def _squares(coordinates: Coordinates, centre: Array, sd: Array) -> Callable[[Array], Array]:
    """Return the log of how much more a point adds to some variance than to the mass."""

    def emphasis(z: Array) -> Array:
        growth = np.where(
            coordinates.is_exponential, z - centre, np.log(np.abs(z - centre) / sd / 4)
        )
        return np.asarray(2 * growth.max(axis=1, initial=0.0))

    return emphasis


def _check_lost(grid: Grid, coordinates: Coordinates) -> None:
    """Refuse a lattice whose mass reaches to where the density cannot be computed."""
    if grid.lost.sum() < ROUGHEST / 20:
        return
    side, axis = map(int, np.unravel_index(grid.lost.argmax(), grid.lost.shape))
    if grid.lost.sum() > 0.02:
        raise improper(coordinates, axis, 2 * side - 1)
    raise InputError(
        f"Some mass lies so near the {('lower', 'upper')[side]} end of {coordinates.names[axis]} "
        "that the density cannot be computed. Give it a prior with less mass there. If it is the "
        "scale of a hierarchy, write that in its other form, centred or non-centred."
    )
