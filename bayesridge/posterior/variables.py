"""The named variables of a trace, matched by their labels and flattened into quantities."""

from collections.abc import Mapping
from itertools import product
from math import prod
from os import PathLike
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from bayesridge._arviz.containers import is_container
from bayesridge._arviz.sources import as_trace
from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels, order_of
from bayesridge.errors import InputError
from bayesridge.posterior.coefficients import given_names
from bayesridge.posterior.draws import Draws, variables_of
from bayesridge.posterior.weights import resampled, weights_in

#: The shape of each of a model's parameters, and the labels of its axes.
Layout: TypeAlias = dict[str, tuple[tuple[int, ...], tuple[Labels, ...]]]


class Variable(NamedTuple):
    """Draws (chain, draw, ...), and the labels of each axis after the first two."""

    values: Array
    labels: tuple[Labels, ...]

    def like(self, name: str, shape: tuple[int, ...], labels: tuple[Labels, ...]) -> Self:
        """Return this variable with the shape, and in the order, of another."""
        values, own = self
        if values.shape[2:] != shape:
            if not values[0, 0].size == np.prod(shape) == 1:
                raise InputError(
                    f"The draws of {name!r} have shape {values.shape}, which must be (chain, "
                    f"draw) followed by {shape}. For a single chain, add a first axis."
                )
            return type(self)(values.reshape(values.shape[:2] + shape), labels)
        for axis, (given, wanted) in enumerate(zip(own, labels, strict=True), 2):
            if order := order_of(given, wanted, f"The draws of {name!r} have"):
                values = values.take(order, axis)
        return type(self)(values, tuple(b or a for a, b in zip(own, labels, strict=True)))


class Drawn(NamedTuple):
    """A run's variables and its statistics, by name."""

    variables: dict[str, Variable]
    stats: dict[str, Array]


def read(trace: Any) -> Drawn:
    """Return the variables of any draws, resampled if they are weighted, and their statistics."""
    if isinstance(trace, Drawn):
        return trace
    arrays: Mapping[str, Array]
    labels: Mapping[str, tuple[Labels, ...]] = {}
    stats: Mapping[str, Array] = {}
    name = getattr(trace, "name", None)
    if found := as_trace(trace, name if isinstance(name, str) else "w"):
        arrays, stats = found.variables, found.stats
        labels = {name: found.axis_labels(name) for name in arrays}
    elif isinstance(trace, Draws):
        if trace.mean.ndim > 1:
            raise InputError("agreement tests one data set at a time. Fit a single replicate.")
        arrays, stats, labels = (
            variables_of(trace),
            trace.sample_stats,
            {"w": (given_names(trace),)},
        )
    elif is_draws(trace):
        arrays = {"w": checks.numbers("The draws", trace)}
        if arrays["w"].ndim < 2:
            raise InputError("The draws must have the axes (chain, draw, ...). Add a first axis.")
    else:
        raise InputError(
            f"Expected something made of draws, but got {type(trace).__name__}. Pass ArviZ data, "
            "a dict of arrays (chain, draw, ...), a DataFrame, or the paths of CmdStan's files."
            + " Of an approximation, pass its sample(4000)."
            * hasattr(trace, "sample")
        )
    weights = weights_in(stats)
    variables = {
        name: Variable(np.asarray(values, float), labels.get(name, (None,) * (values.ndim - 2)))
        for name, values in resampled(weights, arrays).items()
    }
    return Drawn(variables, resampled(weights, stats))


def is_draws(value: Any) -> bool:
    """Return whether `read` would take this for draws."""
    kinds = (Draws, Mapping, list, tuple, str, PathLike)
    return isinstance(value, kinds) or hasattr(value, "__array__") or is_container(value)


def matched(given: Mapping[str, Variable], layout: Layout) -> dict[str, Variable]:
    """Return the draws of each of a model's parameters, in the model's shape and order."""
    if list(given) == ["w"] and len(layout) == 1:
        given = dict.fromkeys(layout, given["w"])
    if absent := [name for name in layout if name not in given]:
        raise InputError(
            f"The draws lack the model's parameters {absent}; they have {list(given)}. "
            "Pass the sampler's whole trace, under the model's names."
        )
    return {name: given[name].like(name, *own) for name, own in layout.items()}


def names_of(layout: Layout) -> list[str]:
    """Return the name of every entry of the variables, such as ``theta[Oslo]``."""
    names = []
    for name, (shape, labels) in layout.items():
        axes = (own or map(str, range(size)) for own, size in zip(labels, shape, strict=True))
        names += [f"{name}[{', '.join(entry)}]" if entry else name for entry in product(*axes)]
    return names


def flatten(variables: Mapping[str, Variable]) -> tuple[list[str], Array]:
    """Return the name and the draws (quantities, chain, draw) of every entry of the variables."""
    names = names_of({k: (values.shape[2:], labels) for k, (values, labels) in variables.items()})
    parts = [v.reshape(*v.shape[:2], prod(v.shape[2:])) for v, _ in variables.values()]
    joined = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)
    return names, np.moveaxis(joined, -1, 0)


def finite_entries(draws: Array) -> Array:
    """Return which quantities (quantities, chain, draw) are finite in every draw."""
    return np.asarray(np.isfinite(draws).all(axis=(1, 2)))
