"""Placing a lattice by scanning a box, for a density that is cheap at many points at once."""

from collections.abc import Sequence

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.grid import DEEPEST, Frame, LogDensity, Plan

_CORE_DEPTH = 4.0
_SCAN, _FIRST_STEPS, _MOST_NODES = 21, 28, 2**19


def scanned(log_density: LogDensity, widest: Array) -> Plan:
    """Return a lattice over all of the mass in a box (k, 2)."""
    ends, _ = _zoom(log_density, widest, DEEPEST)
    core, centre = _zoom(log_density, ends, _CORE_DEPTH)
    # The steeper side of the peak sets the spacing.
    widths = np.abs(core - centre[:, None]).min(axis=1).clip(np.ptp(core, axis=1) / 20)
    frame = Frame(centre, np.diag(widths))
    box = frame.coordinates(ends.T)
    steps = np.ptp(box, axis=0) / _FIRST_STEPS
    return Plan(frame, steps, boxes=box[None], depth=DEEPEST, most_nodes=_MOST_NODES)


def _zoom(log_density: LogDensity, ends: Array, depth: float) -> tuple[Array, Array]:
    """Return the box (axes, 2) in which the log density falls by ``depth``, and its top."""
    size = _SCAN
    while size < 10 * _SCAN:
        nodes = [np.linspace(low, high, size) for low, high in ends]
        logs = _at(log_density, nodes)
        rises = np.asarray(sum(_hidden_rise(logs, axis) for axis in range(logs.ndim)))
        places = np.argwhere(logs + rises >= logs.max() - depth)
        kept = np.clip([places.min(axis=0) - 1, places.max(axis=0) + 1], 0, size - 1).T
        ends = np.reshape([own[j] for own, j in zip(nodes, kept, strict=True)], (-1, 2))
        if np.any(np.ptp(kept, axis=1) < 0.7 * size) and np.all(np.ptp(ends, axis=1) > 1e-9):
            continue
        if rises.flat[logs.argmax()] < depth / 2:
            break
        size *= 2
    top = np.unravel_index(logs.argmax(), logs.shape)
    return ends, np.array([own[j] for own, j in zip(nodes, top, strict=True)])


def _at(log_density: LogDensity, nodes: Sequence[Array]) -> Array:
    """Return the log density at every combination of the axes' nodes."""
    shape = tuple(map(len, nodes))
    points = np.reshape(np.meshgrid(*nodes, indexing="ij"), (len(shape), np.prod(shape, dtype=int)))
    with np.errstate(all="ignore"):
        return np.asarray(np.fmax(log_density(points.T), -1e300)).reshape(shape)


def _hidden_rise(logs: Array, axis: int) -> Array:
    """Return how much higher a concave peak can be than each local maximum along an axis."""
    steps = np.diff(np.moveaxis(logs, axis, 0), axis=0)
    wall = np.full((2, *steps.shape[1:]), 1e300)
    steps = np.concatenate([wall, steps, -wall])
    far_up, up, down, far_down = steps[:-3], steps[1:-2], -steps[2:-1], -steps[3:]
    # A concave function lies below the extensions of its chords on either side.
    rise = np.maximum(np.minimum(up, far_down), np.minimum(down, far_up))
    return np.moveaxis(np.where((up >= 0) & (down >= 0), np.maximum(rise, 0.0), 0.0), 0, axis)
