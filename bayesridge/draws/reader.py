"""The one reader of draws. Every function that takes draws passes them through it."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from bayesridge._base import checks
from bayesridge._base.labels import labels_of
from bayesridge.draws import sources
from bayesridge.draws.base import Draws
from bayesridge.draws.groups import Groups, is_arviz
from bayesridge.errors import InputError
from bayesridge.posterior.protocols import unwrapped


def read_draws(value: Any, name: str | None = None) -> Draws:
    """Return any sampler's output as `Draws`.

    A lone array becomes the variable ``name``. By default that is its own name, or else ``w``.
    """
    value = unwrapped(value)
    if isinstance(value, Draws):
        return value
    if not is_draws(value):
        raise _not_draws(value)

    if name is None:
        own_name = getattr(value, "name", None)
        name = own_name if isinstance(own_name, str) else "w"
    groups = _groups_of(value, name)
    if groups is None:
        return _of_array(value, name)
    variables = groups.sampled("posterior")
    if not variables:
        raise InputError("The posterior group has no variable with chain and draw dimensions.")
    return Draws(
        variables,
        sample_stats=groups.sample_stats(),
        labels={variable: groups.axis_labels(variable) for variable in variables},
        groups=groups,
    )


def is_draws(value: Any) -> bool:
    """Return whether `read_draws` would take this for draws."""
    if isinstance(value, str):
        return bool(Path(value).suffix) or Path(value).is_file()
    kinds = (Draws, Mapping, list, tuple, PathLike)
    is_foreign = hasattr(value, "__array__") or is_arviz(value) or _is_from_numpyro(value)
    return isinstance(unwrapped(value), kinds) or is_foreign


def _is_from_numpyro(value: object) -> bool:
    return hasattr(value, "get_samples") and hasattr(value, "get_extra_fields")


def _groups_of(value: Any, name: str) -> Groups | None:
    """Return the draws as ArviZ's groups, or None for a plain array. Each source is a case here."""
    if is_arviz(value):
        is_variable = type(value).__name__ == "DataArray"
        return Groups(value.to_dataset(name=name) if is_variable else value)
    if _is_from_numpyro(value):
        return sources.of_numpyro(value)
    if isinstance(value, Mapping):
        return sources.of_dict(value)
    if hasattr(value, "iloc") and value.ndim == 2:
        return sources.of_table(value, name)
    paths = value if isinstance(value, list | tuple) else [value]
    if paths and all(isinstance(path, str | PathLike) for path in paths):
        return sources.of_files(paths, name)
    return None


def _of_array(value: Any, name: str) -> Draws:
    values = checks.numbers("The draws", value)
    if values.ndim < 2:
        raise InputError("The draws must have the axes (chain, draw, ...). Add a first axis.")
    labels = {name: (labels_of(value),)} if values.ndim == 3 else {}
    return Draws({name: values}, labels=labels)


def _not_draws(value: object) -> InputError:
    message = (
        f"Expected something made of draws, but got {type(value).__name__}. Pass ArviZ data or its "
        "netCDF file, a dict of arrays (chain, draw, ...), a DataFrame, or CmdStan's files."
    )
    if hasattr(value, "to_draws"):
        message += " Of an exact posterior, pass its to_draws()."
    elif hasattr(value, "sample"):
        message += " Of an approximation, pass its sample(4000)."
    return InputError(message)
