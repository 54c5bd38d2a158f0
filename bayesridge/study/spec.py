"""Study files. They are TOML and only data: each table names a kind from a fixed list."""

import inspect
import tomllib
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from bayesridge._base import checks
from bayesridge._base.files import PathLike
from bayesridge.errors import InputError, field
from bayesridge.inference.kinds import METHODS
from bayesridge.learners.kinds import LEARNERS, Kinds
from bayesridge.study.kinds import KINDS, TRUTHS
from bayesridge.study.spec_sweeps import Sweeps, expand, follows_n

_FORMAT_VERSION = 1
_REQUIRED = ("truths", "learners", "sizes", "metrics")
_OPTIONAL = ("replicates", "test_rows", "loss", "level", "seed", "sweeps", "format_version")


def read_study(path: PathLike) -> dict[str, Any]:
    """Read a study file, for use as ``run_study(**read_study(path))``.

    Parameters
    ----------
    path : str or path
        The TOML file. Files that it names are looked for relative to its folder.

    Returns
    -------
    dict
        The keyword arguments of `run_study` that the file stands for.
    """
    return read_with_sources(path)[0]


def read_with_sources(path: PathLike) -> tuple[dict[str, Any], list[Path]]:
    """Return what `read_study` does, and every file that it read, beginning with ``path``."""
    try:
        content = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML in UTF-8: {error}.") from None
    if checks.count("format_version", content.pop("format_version", 1)) > _FORMAT_VERSION:
        raise InputError(f"{path} has a newer format than this release reads. Upgrade bayesridge.")
    _check_fields(content, _REQUIRED, _REQUIRED + _OPTIONAL)
    sources, sweeps = [Path(path)], Sweeps(content.pop("sweeps", {}))
    for group, kinds in (("truths", TRUTHS), ("learners", LEARNERS | METHODS)):
        if not isinstance(content[group], dict):
            raise InputError(f"{group} must hold named tables, such as [{group}.first].")
        entries, content[group] = content[group], {}
        for name, table in entries.items():
            build = partial(_build, f"{group}.{name}", kinds=kinds, sources=sources)
            with field(f"{group}.{name}"):
                settings = sweeps.used_in(table)
                sizes = _sizes(content["sizes"], group) if follows_n(table) else None
            content[group] |= expand(name, table, build, settings, sizes)
    sweeps.check_all_used()
    if "loss" in content:
        content["loss"] = _build("loss", content["loss"], KINDS["loss"], sources)
    if "seed" in content:
        content["rng"] = checks.count("seed", content.pop("seed"), least=0)
    return content, sources


def _sizes(given: Any, group: str) -> list[int]:
    if group != "truths":
        raise InputError("Only a truth can follow n. Write a number in the place of times_n.")
    return [checks.count("Each of sizes", n) for n in (given if type(given) is list else [given])]


def _build(where: str, table: Any, kinds: Kinds, sources: list[Path]) -> Any:
    """Return the object that a table describes. Without ``kind`` it is of the first kind."""
    with field(where):
        settings = {"kind": table} if isinstance(table, str) else table
        if not isinstance(settings, dict):
            raise InputError(f"Expected a table with a kind, one of: {', '.join(kinds)}.")
        kind = settings.pop("kind", next(iter(kinds)))
        checks.choice("kind", kind, kinds)
        parameters = dict(inspect.signature(kinds[kind]).parameters)
        parameters.pop("rng", None)
        required = tuple(name for name, p in parameters.items() if p.default is p.empty)
        _check_fields(settings, required, ("kind", *parameters))
    for name, value in settings.items():
        if isinstance(parameters[name].default, bool):
            if not isinstance(value, bool):
                raise InputError(f"{where}.{name}: Expected true or false, but got {value!r}.")
        elif _holds_boolean(value):
            raise InputError(f"{where}.{name}: This is not a switch, so true and false do not fit.")
        if name in KINDS and _is_quoted_number(name, value):
            raise InputError(
                f"{where}.{name}: This must be a number without quotes, or a table, but got the "
                f"text {value!r}."
            )
        if name in KINDS and isinstance(value, dict | str):
            settings[name] = _build(f"{where}.{name}", value, KINDS[name], sources)
        elif name == "file":
            settings[name] = sources[0].parent / str(value)
            sources.append(settings[name])
    with field(where):
        return kinds[kind](**settings)


def _is_quoted_number(name: str, value: Any) -> bool:
    """Return whether text that would be read as the name of a kind was meant as a number."""
    if not isinstance(value, str) or value in KINDS[name]:
        return False
    return name in ("noise_sd", "scale") or (name == "coef" and not value[:1].isalpha())


def _holds_boolean(value: Any) -> bool:
    """Return whether a value holds true or false, which NumPy would take for 1 or 0."""
    return any(map(_holds_boolean, value)) if isinstance(value, list) else isinstance(value, bool)


def _check_fields(
    table: Mapping[str, Any], required: tuple[str, ...], valid: tuple[str, ...]
) -> None:
    for name in table:
        checks.choice("field", name, valid)
    absent = [name for name in required if name not in table]
    if absent:
        raise InputError(f"These fields are missing: {', '.join(absent)}.")
