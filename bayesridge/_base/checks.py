"""Checks on single arguments. Each error names the argument, what arrived and the fix."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array, Seed
from bayesridge.errors import InputError, unknown_name

# Beyond this, squares overflow.
_LARGEST = 1e140


def numbers(name: str, value: Any) -> Array:
    """Return ``value`` as a float array that is non-empty and finite."""
    array = _as_floats(name, value)
    if array.size == 0:
        raise InputError(f"{name} is empty (shape {array.shape}). Pass at least one value.")
    flat = array.ravel(order="K")
    with np.errstate(all="ignore"):
        # One fast pass: the sum of squares is finite and small only if every entry is.
        if not flat @ flat < _LARGEST**2:
            _refuse_unusable(name, array, getattr(value, "columns", None))
    return array


def _as_floats(name: str, value: Any) -> Array:
    if value is None:
        raise InputError(f"{name} is None. Pass numbers.")
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is a sparse matrix. Pass a dense one: {name}.toarray().")
    if hasattr(value, "columns") and hasattr(value, "iloc"):
        for column, dtype in zip(value.columns, value.dtypes, strict=True):
            if dtype.kind not in "biuf":
                _as_floats(f"{name} column {column!r}", value[column].to_numpy())
    try:
        if np.ma.isMaskedArray(value):
            value = np.ma.filled(value.astype(float), np.nan)
        if hasattr(value, "iloc") and np.asarray(value).dtype == object:
            value = value.to_numpy(na_value=np.nan)
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it has type {array.dtype}")
        return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must hold real numbers in a rectangular array ({error}). "
            "Encode or drop what is not a number."
        ) from None


def _refuse_unusable(name: str, array: Array, columns: Any) -> None:
    unusable = ~(np.abs(array) < _LARGEST)
    if not unusable.any():
        return
    index = [int(i) for i in np.argwhere(unusable)[0]]
    found = array[tuple(index)]
    if not index:
        raise InputError(f"{name} is {found}. Pass a finite number below {_LARGEST:g}.")
    if array.ndim >= 2 and not name.startswith(("y", "weights")):
        column = index[-1] if columns is None else repr(columns[index[-1]])
        place, replicate = f"row {index[-2]}, column {column}", index[:-2]
    else:
        place, replicate = f"row {index[-1]}", index[:-1]
    if replicate:
        place += f" of replicate {', '.join(map(str, replicate))}"
    fix = "Rescale the data." if np.isfinite(found) else "Drop or fill in such values."
    raise InputError(
        f"{name} has {'NaN' if np.isnan(found) else found} at {place} "
        f"(counting from 0; {unusable.sum()} unusable in all). {fix}"
    )


def positives(name: str, value: Any, *, zero: bool = False) -> Array:
    """Return a float array whose entries are above 0, or at least 0 if ``zero``."""
    array = numbers(name, value)
    least = array.min()
    if least < 0 or (least == 0 and not zero):
        wanted = "zero or positive" if zero else "positive"
        raise InputError(f"{name} must be {wanted}, but got {least:g}. Pass a {wanted} value.")
    return array


def sds(name: str, value: Any) -> Array:
    """Return a float array of positive numbers that can be squared."""
    array = positives(name, value)
    if array.min() < 1 / _LARGEST:
        raise InputError(f"{name} is {array.min():g}, too small to square. Rescale the data.")
    return array


def flag(name: str, value: Any) -> bool:
    """Return True or False, and refuse what merely passes for one, such as "no"."""
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, but got {value!r}.")
    return bool(value)


def number(name: str, value: Any) -> float:
    """Return ``value`` as one finite number."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a single number, but got {value!r}.")
    return float(numbers(name, value))


def positive(name: str, value: Any, *, zero: bool = False) -> float:
    """Return one number above 0, or at least 0 if ``zero``."""
    return float(positives(name, number(name, value), zero=zero))


def probability(name: str, value: Any) -> float:
    """Return one number strictly between 0 and 1."""
    if not 0 < number(name, value) < 1:
        raise InputError(
            f"{name} must lie strictly between 0 and 1, but got {value}. Write 5% as 0.05."
        )
    return float(value)


def count(name: str, value: Any, *, least: int = 1) -> int:
    """Return one whole number that is at least ``least``."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, but got {value!r}.")
    return int(value)


def shares(name: str, value: Any) -> Array:
    """Return a float array whose entries lie between 0 and 1."""
    array = positives(name, value, zero=True)
    if array.max() > 1:
        raise InputError(
            f"{name} must lie between 0 and 1, but got {array.max():g}. "
            "Divide a loss by its upper bound."
        )
    return array


def counts(name: str, value: Any, *, least: int = 1) -> Array:
    """Return a float array of whole numbers, each at least ``least``."""
    array = numbers(name, value)
    wrong = array[(array < least) | (array % 1 != 0)]
    if wrong.size:
        raise InputError(f"{name} must be a whole number, at least {least}, but got {wrong[0]:g}.")
    return array


def choice(name: str, value: Any, valid: Iterable[str]) -> None:
    """Refuse a value that is not one of the ``valid`` names."""
    names = list(valid)
    if not isinstance(value, str) or value not in names:
        raise unknown_name(name, value, names)


def generator(rng: Seed) -> np.random.Generator:
    """Return the generator that an ``rng=`` argument stands for."""
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"rng must be a whole number, at least 0, or a NumPy Generator, but got {rng!r}."
        ) from None


def replicate_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the replicate axes that the named arguments share."""
    if not any(shapes.values()):
        return ()
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        found = ", ".join(f"{name} has {shape}" for name, shape in shapes.items() if shape)
        raise InputError(
            f"The replicate axes do not match: {found}. "
            "Give each the same leading axes, or none to share it among the replicates."
        ) from None


def fixed_seed(rng: Seed) -> Seed:
    """Return a learner's seed. A generator changes as it is used, so it gives way to a number."""
    made = generator(rng)
    return int(made.integers(2**63)) if made is rng else rng
