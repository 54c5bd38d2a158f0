"""Matching the variables of draws with those of a model, or of other draws."""

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels, order_of
from bayesridge.draws.base import Draws
from bayesridge.draws.layout import Axes, Layout
from bayesridge.errors import InputError


def matched(draws: Draws, layout: Layout) -> Draws:
    """Return the draws of the variables in ``layout``, as floats in its shapes and its order.

    A lone ``w`` stands for the only variable, since that is what a plain array is called.
    """
    given = draws._layout
    is_lone = list(given) == ["w"] and len(layout) == 1
    absent = [name for name in layout if name not in given]
    if absent and not is_lone:
        raise InputError(
            f"The draws lack the model's parameters {absent}; they have {list(given)}. "
            "Pass the sampler's whole trace, under the model's names."
        )

    variables, labels = {}, {}
    for name, wanted in layout.items():
        source = "w" if is_lone else name
        values = np.asarray(draws.variables[source], float)
        variables[name] = _arranged(name, values, given[source], wanted)
        labels[name] = wanted.labels
        if given[source].shape == wanted.shape:
            pairs = zip(wanted.labels, given[source].labels, strict=True)
            labels[name] = tuple(
                theirs or (None if _are_places(own) else own) for theirs, own in pairs
            )
    return Draws(variables, sample_stats=draws.sample_stats, labels=labels)


def _arranged(name: str, values: Array, given: Axes, wanted: Axes) -> Array:
    """Return one variable's draws in another's shape, and in the order of its labels."""
    if given.shape != wanted.shape:
        if np.prod(given.shape) != 1 or np.prod(wanted.shape) != 1:
            raise InputError(
                f"The draws of {name!r} have shape {values.shape}, which must be (chain, "
                f"draw) followed by {wanted.shape}. For a single chain, add a first axis."
            )
        return values.reshape(values.shape[:2] + wanted.shape)
    for axis, (own, theirs) in enumerate(zip(given.labels, wanted.labels, strict=True), 2):
        if theirs is None and _are_places(own):
            order = np.argsort(np.array(own, int)).tolist()
        else:
            order = order_of(own, theirs, f"The draws of {name!r} have")
        if order:
            values = values.take(order, axis)
    return values


def _are_places(labels: Labels) -> bool:
    """Return whether these are the labels 0, 1, 2, ... of an unlabelled axis, in any order."""
    return labels is not None and set(labels) == set(map(str, range(len(labels))))
