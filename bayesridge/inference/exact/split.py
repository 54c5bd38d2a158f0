"""Which of a model's parameters are jointly Gaussian once the others are fixed."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.inference.compilation import PyMCModel

_POLYNOMIAL = ("Add", "Sub", "Mul", "Neg", "Sqr", "Identity")
_KINKED = ("LT", "GT", "LE", "GE", "Abs", "Sign", "Clip", "Floor", "Ceil", "Maximum", "Minimum")
_SIZES = (1.0, 1e3, 1e9)


def bent_parameters(model: PyMCModel) -> set[str]:
    """Return the parameters that the density's formula passes through more than arithmetic.

    No probe could be sure to find a bend, such as that of minimum(m, 25), but the formula shows it.
    """
    bent, seen, waiting = set(), set(), [(model.logp(), False)]
    while waiting:
        variable, is_bent = item = waiting.pop()
        if item in seen:
            continue
        seen.add(item)
        if is_bent:
            bent.add(variable)
        if variable.owner is not None:
            waiting += [(one, is_bent or bends) for one, bends in _inputs(variable.owner)]

    def is_curved(rv: Any) -> bool:
        way = model.rvs_to_transforms.get(rv)
        return model.rvs_to_values[rv] in bent or (way is not None and way.name != "zerosum")

    return {rv.name for rv in model.free_RVs if is_curved(rv)}


def _inputs(node: Any) -> Iterable[tuple[Any, bool]]:
    """Return the inputs whose values reach a node's result, and whether it bends each."""
    from pytensor.raise_op import CheckAndRaise

    op, inputs = getattr(node.op, "core_op", node.op), node.inputs
    if type(op).__name__.startswith("Shape"):
        return []
    if isinstance(op, CheckAndRaise):
        return [(inputs[0], False)]
    if not hasattr(op, "scalar_op"):
        return [(one, _has_kink(op)) for one in inputs]
    name = type(op.scalar_op).__name__
    if name == "Second":
        return [(inputs[1], False)]
    if name == "TrueDiv" or (name == "Pow" and _is_two(inputs[1])):
        return [(inputs[0], False), (inputs[1], True)]
    if name == "Switch":
        return [(one, place == 0) for place, one in enumerate(inputs)]
    is_straight = name in _POLYNOMIAL or (name == "Cast" and node.outputs[0].dtype == "float64")
    return [(one, not is_straight) for one in inputs]


def _is_two(exponent: Any) -> bool:
    from pytensor.tensor.basic import get_underlying_scalar_constant_value

    value = get_underlying_scalar_constant_value(exponent, raise_not_constant=False)
    return not hasattr(value, "owner") and bool(value == 2)


def _has_kink(op: Any) -> bool:
    """Return whether an inner graph, such as a scan's, compares or rounds real numbers."""
    from pytensor.graph.traversal import ancestors

    nodes = [one.owner for one in ancestors(getattr(op, "inner_outputs", [])) if one.owner]
    return any(
        type(getattr(node.op, "scalar_op", None)).__name__.removeprefix("Scalar") in _KINKED
        and any(one.dtype.startswith("float") for one in node.inputs)
        for node in nodes
    )


def gaussian_parameters(
    slope: Callable[[Array], Array], start: Array, blocks: dict[str, Array]
) -> list[str]:
    """Return parameters in which the gradient is jointly linear. The largest are tried first."""
    rng = np.random.default_rng(0)
    points = [start, *(start + 0.3 * rng.standard_normal((2, len(start))))]
    points = [point for point in points if np.isfinite(slope(point)).all()]

    def is_linear(positions: Array, point: Array, size: float) -> bool:
        move = np.zeros(len(start))
        move[positions] = size * rng.standard_normal(len(positions))
        slopes = np.array([slope(point + times * move)[positions] for times in (-1, 0.3, 1.6)])
        bend = np.abs(np.diff(slopes, n=2, axis=0)).max(initial=0)
        return bool(bend <= 1e-6 * np.abs(slopes).max(initial=0))

    kept: list[str] = []
    for name in sorted(blocks, key=lambda name: -len(blocks[name])):
        positions = np.concatenate([blocks[own] for own in [*kept, name]])
        if points and all(is_linear(positions, point, size) for point in points for size in _SIZES):
            kept.append(name)
    return kept
