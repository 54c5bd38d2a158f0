"""The compact model's density as machine code that Numba keeps on disk.

nutpie takes seconds to compile a PyMC model, in every process, and calls a Python function five
times slower than a compiled one. These two functions serve every size, and load in a moment.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import cache
from typing import Any

import numba
import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.inference.numba_cache import checked_cache

# The data are one array: whether the noise is sampled, its three terms, the offset, the factor.
_HEAD = 4
# nutpie takes a positive status as a divergence.
_NOT_FINITE = 3


def _density(size: Any, point_at: Any, gradient_at: Any, value_at: Any, data_at: Any) -> int:
    """Write the log density of `compact_model` and its gradient, at u followed by any t."""
    sampled, spread, power, scale = numba.carray(data_at, _HEAD)
    p = size - int(sampled)
    data = numba.carray(data_at, _HEAD + (p + 1) ** 2)
    point, gradient = numba.carray(point_at, size), numba.carray(gradient_at, size)
    log_sd = spread * point[p] if sampled else 0.0
    shrink = np.exp(-log_sd)
    value, slope = -power * log_sd - scale * shrink**2, 2 * scale * shrink**2 - power
    gradient[:] = 0.0
    for i in range(p + 1):
        # The factor is upper triangular, and each of its rows is read from memory once.
        first = _HEAD + (p + 1) + i * p
        row, u, part = data[first + i : first + p], point[i:p], gradient[i:p]
        residual = offset = shrink * data[_HEAD + i]
        for j in range(len(row)):
            residual += row[j] * u[j]
        for j in range(len(row)):
            part[j] -= residual * row[j]
        value, slope = value - 0.5 * residual**2, slope + residual * offset
    if sampled:
        gradient[p] = spread * slope
    value_at[0] = value
    return 0 if np.isfinite(value) and np.isfinite(slope) else _NOT_FINITE


def _copy(size: Any, _: Any, point_at: Any, draw_at: Any, data_at: Any) -> int:
    for j in range(size):
        draw_at[j] = point_at[j]
    return 0


@cache
def _machine_code(function: Callable[..., int], counts: int) -> Any:
    arguments = [numba.int64] * counts + [numba.types.CPointer(numba.double)] * (5 - counts)
    # Sums may be reordered, for speed, but infinities must survive.
    options = {"fastmath": {"reassoc", "contract"}, "cache": True}
    with checked_cache(function):
        return numba.cfunc(numba.int64(*arguments), **options)(function)


def precompiled(data: Mapping[str, Array]) -> Any:
    """Return what ``nutpie.compile_pymc_model`` would for the compact model with these data."""
    from nutpie.compile_pymc import CompiledPyMCModel

    p, sampled = data["factor"].shape[1], "noise" in data
    shapes = {"u": (p,), "t": ()} if sampled else {"u": (p,)}
    parts = [sampled], data.get("noise", np.zeros(3)), data["offset"], data["factor"].ravel()

    def start(seed: int) -> Array:
        # PyMC jitters in this way, so a seed gives the draws that the compiled model would.
        *of_t, of_u = np.random.default_rng(seed).spawn(len(shapes))
        return np.append(of_u.uniform(-1, 1, p), [rng.uniform(-1, 1) for rng in of_t])

    given = {
        "dims": {},
        "compiled_logp_func": _machine_code(_density, 1),
        "compiled_expand_func": _machine_code(_copy, 2),
        "initial_point_func": start,
        "user_data": np.concatenate(parts, dtype=float),
        "n_expanded": p + sampled,
        "shape_info": (list(shapes), None, list(shapes.values())),
        "_n_dim": p + sampled,
        "_shapes": shapes,
        "_coords": {},
    }
    # The other fields serve methods that sampling does not call, and differ between releases.
    return CompiledPyMCModel(**dict.fromkeys(f.name for f in fields(CompiledPyMCModel)) | given)
