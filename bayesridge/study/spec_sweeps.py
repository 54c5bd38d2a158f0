"""The two things that can stand for a number in a study file: a sweep, and a multiple of n."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge.errors import InputError, field
from bayesridge.study.sweeps import MOST_POINTS, sweep

_COUNTS = ("n_features", "nonzero", "degree")


class Sweeps:
    """The table ``[sweeps]``, which gives each swept setting its values."""

    def __init__(self, table: Any) -> None:
        if not isinstance(table, dict):
            raise InputError("sweeps must be a table, such as [sweeps] with true_sd = [1, 2].")
        self._values: dict[str, Any] = {}
        for name, given in table.items():
            with field(f"sweeps.{name}"):
                self._values[name] = _spaced(given) if isinstance(given, dict) else given
        self._unused = set(table)

    def used_in(self, entry: Any) -> dict[str, Any]:
        """Return the values of the sweeps that a truth or a learner refers to."""
        used = {}
        for table in _tables(entry):
            if "sweep" in table:
                name = table["sweep"]
                if len(table) > 1 or not isinstance(name, str) or not self._values:
                    raise InputError(
                        'Write { sweep = "name" } alone, and list its values under [sweeps], as in '
                        "name = [1, 2]."
                    )
                checks.choice("sweep", name, self._values)
                used[name] = self._values[name]
        self._unused -= set(used)
        return used

    def check_all_used(self) -> None:
        name = min(self._unused, default=None)
        if name:
            raise InputError(
                f'Nothing uses sweeps.{name}. Write {{ sweep = "{name}" }} in the place of a '
                "number, or remove it."
            )


def _spaced(table: dict[str, Any]) -> list[float]:
    for name in table:
        checks.choice("field", name, ("from", "to", "steps", "log"))
    absent = [name for name in ("from", "to", "steps") if name not in table]
    if absent:
        raise InputError(f"These fields are missing: {', '.join(absent)}.")
    log, steps = checks.flag("log", table.get("log", False)), checks.count("steps", table["steps"])
    if steps > MOST_POINTS:
        raise InputError(f"steps is {steps:,}. Use at most {MOST_POINTS:,}.")
    ends = [(checks.positive if log else checks.number)(k, table[k]) for k in ("from", "to")]
    spaced = (np.geomspace if log else np.linspace)(ends[0], ends[1], steps)
    # Without the last digits, which would make 2 of 1, 2, 4 no whole number.
    values = [float(f"{value:.14g}") for value in spaced]
    whole = type(table["from"]) is int and all(value.is_integer() for value in values)
    return [int(value) for value in values] if whole else values


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _tables(inner)


def follows_n(entry: Any) -> bool:
    return any("times_n" in table for table in _tables(entry))


def expand(
    name: str,
    entry: Any,
    build: Callable[[Any], Any],
    settings: dict[str, Any],
    sizes: list[int] | None,
) -> dict[str, Any]:
    """Return all that one entry stands for, by name. With ``sizes`` each is a function of n."""

    def make(**values: float) -> Any:
        at = cache(partial(_at, build, entry, values))
        for n in sizes or ():
            at(n=n)  # now, so that a mistake is found while the file is read
        return at if sizes else at(n=0)

    return sweep(make, name, **settings) if settings else {name: make()}


def _at(build: Callable[[Any], Any], entry: Any, values: dict[str, float], n: int) -> Any:
    return build(_filled(entry, values, n))


def _filled(value: Any, values: dict[str, float], n: int, key: str = "") -> Any:
    """Return a copy of a part of the file, with numbers in the place of what stands for them."""
    if isinstance(value, list):
        return [_filled(inner, values, n) for inner in value]
    if not isinstance(value, dict):
        return value
    if "sweep" in value:
        return values[value["sweep"]]
    table = {name: _filled(inner, values, n, name) for name, inner in value.items()}
    if "times_n" not in table:
        return table
    with field(key):
        for name in table:
            checks.choice("field", name, ("times_n", "power"))
        power = checks.number("power", table.get("power", 1))
        number = checks.number("times_n", table["times_n"]) * np.power(float(n), power)
        number = checks.number("The result", number)
    return round(number) if key in _COUNTS else number
