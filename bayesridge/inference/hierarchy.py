"""Which of a PyMC model's priors are at its top level.

A lower level is part of the model's structure, whether it is written centred or as a standard
vector times a scale.
"""

from typing import Any

from bayesridge.inference.compilation import PyMCModel

# These only move or pick a variable's entries.
_REARRANGING = (
    "DimShuffle",
    "Reshape",
    "Subtensor",
    "AdvancedSubtensor",
    "AdvancedSubtensor1",
    "CumOp",
)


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
        return rv.ndim == 0 or _is_constrained(model, rv) or not is_scaled(rv, rv)

    return [rv.name for rv in model.free_RVs if is_top(rv)]


def _is_constrained(model: PyMCModel, rv: Any) -> bool:
    transform = model.rvs_to_transforms.get(rv)
    return transform is not None and transform.name != "zerosum"


def _has_exp(variables: set[Any]) -> bool:
    operations = (getattr(one.owner.op, "scalar_op", None) for one in variables if one.owner)
    return any(type(operation).__name__ == "Exp" for operation in operations)
