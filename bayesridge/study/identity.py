"""A description of a plan that is the same in every process and release, to recognise it by."""

import dataclasses
import hashlib
import inspect
from collections.abc import Mapping
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from bayesridge.inference.kinds import METHODS
from bayesridge.learners.exact.hyperprior import Hyperprior
from bayesridge.learners.kinds import LEARNERS
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.study.kinds import KINDS, TRUTHS
from bayesridge.study.plan import Plan
from bayesridge.truth import designs, problems
from bayesridge.truth.of_model import ModelTruth
from bayesridge.truth.regression import Truth
from bayesridge.truth.resampled import Resampled

# What a study file calls a thing is fixed, so a folder uses those names too.
_KINDS: dict[Any, str] = {
    made: kind
    for kinds in (LEARNERS, METHODS, TRUTHS, *KINDS.values())
    for kind, made in kinds.items()
} | {
    Truth: "linear",
    ModelTruth: "model",
    Resampled: "resampled",
    Hyperprior: "hyperprior",
    designs._Function: "function",
    problems._HalfAtOrigin: "half_at_origin",
    problems._noise_off_the_origin: "noise_off_the_origin",
    Plan: "plan",
}


def describe(value: Any) -> Any:
    """Return a value as plain JSON, without default settings, so that new ones can be added.

    A function is known by its name alone. If its code has changed, `replay` finds that out.
    """
    return _describe(value, 0, set())


def is_built_in(value: Any) -> bool:
    """Return whether a value holds only data and this package's code."""
    packages: set[str] = set()
    _describe(value, 0, packages)
    return packages <= {"bayesridge"}


def _describe(value: Any, depth: int, packages: set[str]) -> Any:
    """Describe a value, and add to ``packages`` those whose code it holds."""
    inner = partial(_describe, depth=depth + 1, packages=packages)
    if value is None or isinstance(value, bool | str):
        return value
    if isinstance(value, Real):
        whole = np.isfinite(float(value)) and int(float(value)) == float(value)
        return int(value) if whole else repr(float(value))  # type: ignore[call-overload]
    if depth > 12 or inspect.ismodule(value) or isinstance(value, type):
        return getattr(value, "__name__", type(value).__name__)
    if isinstance(value, Mapping):
        return [[str(key), inner(item)] for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [inner(item) for item in value]
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return digest(repr((array.shape, array.tolist())))
    packages.add(_package(value if inspect.isfunction(value) else type(value)))
    if inspect.isfunction(value):
        return _kind(value)
    return {"type": _kind(type(value))} | {k: inner(v) for k, v in _settings(value).items()}


def _settings(value: Any) -> dict[str, Any]:
    if isinstance(value, Prior):
        # Single precision, since the last digits of a Cholesky factor depend on the machine.
        root = as_normal(value).root
        spread = value.sd if root.diagonal else root.values.astype(np.float32)
        return {"mean": value.mean, "spread": spread}
    if isinstance(value, partial):
        return {"function": value.func, "args": value.args, "keywords": value.keywords}
    if inspect.ismethod(value):
        return {"function": value.__func__, "self": value.__self__}
    if dataclasses.is_dataclass(value):
        settings = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif hasattr(value, "get_params"):
        settings = value.get_params(deep=False)
    else:
        own = type(value).__module__.startswith("bayesridge.")
        attributes = getattr(value, "__dict__", None) or {"name": getattr(value, "__name__", "")}
        # The record of seen rows decides no number.
        hidden = ("_", "provenance") if own else ()
        settings = {k: v for k, v in attributes.items() if not k.startswith(hidden)}
        if isinstance(value, Truth) and value.likelihood == GAUSSIAN:
            del settings["likelihood"]
    try:
        defaults = {k: p.default for k, p in inspect.signature(type(value)).parameters.items()}
    except ValueError:
        defaults = {}
    plain = (type(None), str, Real, tuple)
    return {
        name: setting
        for name, setting in settings.items()
        if name not in defaults
        or not (isinstance(setting, plain) and _same(setting, defaults[name]))
    }


def _same(setting: Any, default: Any) -> bool:
    """Return whether a setting is its default. 1 and 1.0 match, since a file may hold either."""
    numbers = isinstance(setting, Real) and isinstance(default, Real)
    return repr(setting) == repr(default) or (numbers and bool(setting == default))


def _package(code: Any) -> str:
    return (code.__module__ or "").split(".")[0]


def _kind(code: Any) -> str:
    """Return the name under which a class or a function is stored."""
    return str(_KINDS.get(code, code.__name__))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]
