"""Families of truths or learners over numeric settings, which become coordinates of a study."""

import inspect
from collections.abc import Callable, Collection, Iterable, Sized
from functools import partial
from itertools import count, product
from math import prod
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge.errors import InputError, field

MOST_POINTS = 10_000
# Words that a study's results, and the tables made from them, already use.
_TAKEN = (
    *("truth", "n", "learner", "metric", "replicate", "probability", "baseline", "per_replicate"),
    *("mean", "se", "quantiles", "missing", "flagged", "difference", "difference_se", "value"),
    *("q05", "q25", "q50", "q75", "q95", "truth_family", "learner_family", "worst_truth"),
)


class Point(str):
    """The name of one member of a sweep. It carries its values, so dicts can be merged freely."""

    family: str
    values: dict[str, float]

    def __new__(cls, name: str, family: str = "", values: dict[str, float] | None = None) -> Self:
        self = super().__new__(cls, name)
        self.family, self.values = family, values or {}
        return self


class Sweep(dict[str, Any]):
    """The members of sweeps by name. Joining them with ``|`` loses none."""

    def __or__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        return _joined(self, other)

    def __ror__(self, other: Any) -> Any:
        if not isinstance(other, dict):
            return NotImplemented
        return _joined(other, self)

    __ior__ = __or__


def _joined(first: dict[str, Any], second: dict[str, Any]) -> Sweep:
    """Return the entries of both. If names clash, the second's families get a number."""
    clashing = {name.family for name in second if isinstance(name, Point) and name in first}
    joined, taken = Sweep(first), {name.family for name in first if isinstance(name, Point)}
    renamed = {}
    for family in clashing:
        numbered = (f"{family or 'sweep'} {number}" for number in count(2))
        renamed[family] = next(name for name in numbered if name not in taken)
    for name, member in second.items():
        if isinstance(name, Point) and name.family in renamed:
            labels = name.removeprefix(name.family).removeprefix(", ")
            joined[_point(renamed[name.family], [labels], name.values)] = member
        else:
            joined[name] = member
    return joined


def _point(family: str, labels: Iterable[str], values: dict[str, float]) -> Point:
    return Point(", ".join(filter(None, [family, *labels])), family, values)


def sweep(make: Callable[..., Any], family: str = "", /, **values: ArrayLike) -> dict[str, Any]:
    """Return a truth or a learner for every combination of some numeric settings.

    Parameters
    ----------
    make : function
        It takes the settings by name, and returns a truth or a learner. A truth's function may
        also take ``n``, the number of training rows, so that the number of features can follow it.
    family : str, optional
        The start of every name. If sweeps that are joined by ``|`` would share names, the later
        one's family gets a number, as in "sweep 2".
    values : lists of numbers
        The values of each setting, by its name.

    Returns
    -------
    dict
        The truths or learners by name, for `run_study`. Its results have each setting as a numeric
        coordinate, as long as these names are kept.

    Examples
    --------
    >>> import bayesridge as br
    >>> list(sweep(br.Ridge, "ridge", penalty=[0.5, 2]))
    ['ridge, penalty=0.5', 'ridge, penalty=2']
    """
    if not callable(make) or not isinstance(family, str) or not values:
        raise InputError(
            "sweep takes a function and the values of its arguments, as in "
            "sweep(lambda penalty: br.Ridge(penalty), penalty=[0.1, 1, 10])."
        )
    size = prod(
        len(given) for given in values.values() if isinstance(given, Sized) and np.iterable(given)
    )
    if size > MOST_POINTS:
        raise InputError(f"This sweep has {size:,} points. Use at most {MOST_POINTS:,}.")
    axes = {name: _labelled(name, given) for name, given in values.items()}
    follows_n, made = _takes_n(make, axes), Sweep()
    for labels in product(*axes.values()):
        settings = {name: axes[name][label] for name, label in zip(axes, labels, strict=True)}
        point = _point(family, labels, settings)
        with field(point):
            made[point] = partial(make, **point.values) if follows_n else make(**point.values)
    return made


def _labelled(name: str, given: Any) -> dict[str, float]:
    """Return a setting's values under the shortest labels that tell them apart."""
    if name in _TAKEN or not name.isidentifier():
        fix = "Pass it to run_study as sizes" if name == "n" else "Call it something like true_sd"
        raise InputError(f"A swept setting cannot be named {name!r}. {fix}.")
    flat = checks.numbers(name, given).ndim == 1
    if not flat or any(isinstance(v, bool | np.bool_ | str) for v in np.array(given, object)):
        raise InputError(f"{name} must be a flat list of numbers, but got {given!r}.")
    values = [int(v) if isinstance(v, Integral) else float(v) for v in np.array(given, object)]
    for digits in range(4, 18):
        labels = {
            f"{name}={value if isinstance(value, int) else format(value, f'.{digits}g')}": value
            for value in values
        }
        if len(labels) == len(values):
            return labels
    raise InputError(f"{name} lists a value twice. List each once.")


def _takes_n(make: Callable[..., Any], names: Iterable[str]) -> bool:
    signature = inspect.signature(make)
    n = signature.parameters.get("n")
    takes_n = n is not None and n.default is n.empty
    try:
        signature.bind(**dict.fromkeys([*names, "n"] if takes_n else names))
    except TypeError as error:
        raise InputError(f"The function {signature} does not fit the sweep: {error}.") from None
    return takes_n


def swept_in(names: Iterable[str]) -> list[str]:
    """Return the settings that any of these names has a value for."""
    return list(dict.fromkeys(key for name in names for key in _values(name)))


def check_apart(truths: Iterable[str], learners: Iterable[str]) -> None:
    both = [name for name in swept_in(truths) if name in swept_in(learners)]
    if both:
        raise InputError(
            f"{both[0]} is swept in both the truths and the learners, which a study crosses. "
            f"Use two names, such as true_{both[0]} and assumed_{both[0]}."
        )


def coordinates(axis: str, names: Collection[str]) -> dict[str, Any]:
    """Return each swept setting along an axis, NaN where it is not swept, and the families."""
    found: dict[str, Any] = {
        key: (axis, [_values(name).get(key, np.nan) for name in names], {"swept_over": axis})
        for key in swept_in(names)
    }
    families = [name.family if isinstance(name, Point) else name for name in names]
    return found | {f"{axis}_family": (axis, families)} if found else {}


def _values(name: str) -> dict[str, float]:
    return name.values if isinstance(name, Point) else {}
