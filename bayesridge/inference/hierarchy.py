"""Which of a PyMC or NumPyro model's priors are at its top level.

A lower level is part of the model's structure, whether it is written centred or as a standard
vector times a scale.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.numpyro_program import Program
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import UNCOMPILED

# These only move or pick a variable's entries.
_REARRANGING = (
    "DimShuffle",
    "Reshape",
    "Subtensor",
    "AdvancedSubtensor",
    "AdvancedSubtensor1",
    "CumOp",
)
# A vector's scale is an sd, a variance or a precision.
_POWERS = (1, 2, -2)
_GROWTH = 1.1


def top_level(model: PyMCModel) -> list[str]:
    """Return the parameters that have no parameter above them, and are not scaled by one."""
    from pytensor.graph.traversal import ancestors

    free, users = set(model.free_RVs), dict[Any, list[Any]]()
    for variable in ancestors(model.basic_RVs):
        for own in variable.owner.inputs if variable.owner else ():
            users.setdefault(own, []).append(variable)

    def is_scale(partner: Any, of: Any) -> bool:
        sources = set(ancestors([partner], blockers=free))
        reads_rows = any(one in model.data_vars and one.ndim for one in sources)
        # In a product of two vectors of effects, neither is a scale.
        scales = {one for one in sources & free if one is not of and _is_constrained(model, one)}
        return bool(scales) or (
            not reads_rows and _has_exp(sources) and bool(sources & free - {of})
        )

    def is_scaled(variable: Any, of: Any) -> bool:
        for user in users.get(variable, ()):
            op = user.owner.op
            name = type(getattr(op, "scalar_op", getattr(op, "core_op", op))).__name__
            if name in (*_REARRANGING, "Identity", "ViewOp") and is_scaled(user, of):
                return True
            partners = [one for one in user.owner.inputs if one is not variable]
            if name in ("Mul", "Dot") and any(is_scale(one, of) for one in partners):
                return True
        return False

    def is_top(rv: Any) -> bool:
        if free & set(ancestors(rv.owner.inputs)):
            return False
        if rv.ndim == 0 or _is_constrained(model, rv):
            return True
        return not (is_scaled(rv, rv) and _is_about_zero(rv))

    return [rv.name for rv in model.free_RVs if is_top(rv)]


def _is_constrained(model: PyMCModel, rv: Any) -> bool:
    transform = model.rvs_to_transforms.get(rv)
    return transform is not None and transform.name != "zerosum"


def _is_about_zero(rv: Any) -> bool:
    """Return whether a prior is centred on 0, as that of a standard vector is."""
    from pymc.distributions.distribution import support_point

    with suppress(NotImplementedError):
        return not np.any(support_point(rv).eval(**UNCOMPILED))
    return True


def _has_exp(variables: set[Any]) -> bool:
    operations = (getattr(one.owner.op, "scalar_op", None) for one in variables if one.owner)
    return any(type(operation).__name__ == "Exp" for operation in operations)


def top_level_of_program(program: Program, draws: Mapping[str, Array]) -> list[str]:
    """Return the top level of a NumPyro model. It has no graph, so a few draws are varied."""
    before = program.log_densities(draws)

    def changes(moved: Mapping[str, Array]) -> dict[str, float]:
        after = program.log_densities({**draws, **moved})
        return {name: float(np.abs(after[name] - before[name]).max()) for name in before}

    def is_unchanged(name: str, moved: Mapping[str, Array]) -> bool:
        return bool(changes(moved)[name] <= 1e-9 * np.abs(before[name]).max())

    def elsewhere(moved: Mapping[str, Array]) -> float:
        return sum(change for name, change in changes(moved).items() if name not in moved)

    def grown(scale: str, factor: float) -> Array:
        return draws[scale] + np.log(factor) if program.is_real[scale] else draws[scale] * factor

    def is_scaled(name: str) -> bool:
        """Return whether a larger scale makes up for a smaller vector."""
        smaller = {name: draws[name] / _GROWTH}
        allowed = 0.01 * elsewhere(smaller)
        return any(
            elsewhere(smaller | {scale: grown(scale, _GROWTH**power)}) < allowed
            for scale in draws
            if scale != name
            for power in _POWERS
        )

    def is_top(name: str) -> bool:
        others = {other: own[::-1] for other, own in draws.items() if other != name}
        if not is_unchanged(name, others):
            return False
        if draws[name].ndim == 1 or not program.is_real[name]:
            return True
        return not (is_scaled(name) and is_unchanged(name, {name: -draws[name]}))

    return [name for name in draws if is_top(name)]
