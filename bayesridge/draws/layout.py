"""The shapes of named variables, and the names of their entries."""

from itertools import product
from typing import NamedTuple, TypeAlias

from bayesridge._base.labels import Labels


class Axes(NamedTuple):
    """The shape of one draw of a variable, and the labels of each of its axes."""

    shape: tuple[int, ...]
    labels: tuple[Labels, ...]


#: The axes of each variable, by name.
Layout: TypeAlias = dict[str, Axes]


def names_of(layout: Layout) -> list[str]:
    """Return the name of every entry of the variables, such as ``theta[Oslo]``."""
    names = []
    for name, (shape, labels) in layout.items():
        axes = (own or map(str, range(size)) for own, size in zip(labels, shape, strict=True))
        names += [f"{name}[{', '.join(entry)}]" if entry else name for entry in product(*axes)]
    return names
