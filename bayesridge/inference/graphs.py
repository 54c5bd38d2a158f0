"""The variables of a PyMC model: their shapes and labels, and functions of their values."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels
from bayesridge.draws.base import Draws
from bayesridge.draws.layout import Axes, Layout
from bayesridge.draws.variables import matched
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel

#: The options for a graph that is run too seldom to be worth compiling.
UNCOMPILED = {"mode": "FAST_COMPILE"}


def is_model(value: object) -> bool:
    """Return whether this is a PyMC model, without importing PyMC."""
    return hasattr(value, "free_RVs") and hasattr(value, "rvs_to_transforms")


def plain(variable: Any) -> Any:
    """Return a variable as a plain tensor, without the named dimensions of ``pymc.dims``."""
    return variable.values if hasattr(variable.type, "dims") else variable


def layout_of(model: PyMCModel) -> Layout:
    """Return the shape of each of the model's parameters, and the labels of its axes."""
    import pytensor

    shapes = pytensor.function([], [plain(rv).shape for rv in model.free_RVs], **UNCOMPILED)()
    return {
        rv.name: Axes(tuple(map(int, shape)), labels_in(model, rv.name, len(shape)))
        for rv, shape in zip(model.free_RVs, shapes, strict=True)
    }


def observed_in(model: PyMCModel) -> dict[str, Array]:
    """Return a copy of what each of a model's observed variables observes."""
    values = [plain(model.rvs_to_values[rv]) for rv in model.observed_RVs]
    found = compiled([], values, **UNCOMPILED)()
    return {rv.name: np.array(own) for rv, own in zip(model.observed_RVs, found, strict=True)}


def parameters_of(model: PyMCModel, draws: Draws) -> dict[str, Array]:
    """Return the draws of a model's parameters, in its shapes, unless some are not finite."""
    found = matched(draws, layout_of(model)).variables
    return {name: checks.numbers(f"The variable {name!r}", own) for name, own in found.items()}


def labels_in(model: PyMCModel, name: str, axes: int) -> tuple[Labels, ...]:
    """Return the labels that a model gives to each axis of a variable."""
    dims = model.named_vars_to_dims.get(name) or (None,) * axes
    coords = (model.coords.get(dim) for dim in dims)
    return tuple(
        None if own is None or own == tuple(range(len(own))) else tuple(map(str, own))
        for own in coords
    )


def function_of(variables: Sequence[Any], outputs: Sequence[Any], **options: Any) -> Any:
    """Compile ``outputs`` as a function of the values of random ``variables`` in their graph."""
    inputs, replaced = with_inputs_for(variables, outputs)
    return compiled(inputs, replaced, **options)


def with_inputs_for(
    variables: Sequence[Any], outputs: Sequence[Any]
) -> tuple[list[Any], list[Any]]:
    """Return a new input for each of the random ``variables``, and ``outputs`` in their terms."""
    from pytensor.graph.replace import clone_replace

    inputs = [variable.type() for variable in variables]
    return inputs, clone_replace(list(outputs), dict(zip(variables, inputs, strict=True)))


def compiled(inputs: list[Any], outputs: list[Any], **options: Any) -> Any:
    """Compile ``outputs`` as a function of ``inputs``, which need not all be used."""
    options = backend.compiler() | {"on_unused_input": "ignore"} | options
    with backend.quiet():
        return backend.import_pymc().compile(inputs, outputs, **options)


def at_each(function: Callable[..., Sequence[Array]], *draws: Array) -> list[Array]:
    """Return each output of a function of one draw, for arrays (chain, draw, ...)."""
    shape = draws[0].shape[:2]
    with backend.quiet():
        found = [function(*(part[(*index, ...)] for part in draws)) for index in np.ndindex(shape)]
    return [np.reshape(part, shape + np.shape(part[0])) for part in zip(*found, strict=True)]
