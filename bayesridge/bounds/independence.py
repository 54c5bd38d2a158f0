"""Checks of a bound's two assumptions: that the rows are independent, and so far unseen.

Shuffled rows with few possible values may not be recognised. A prior or a fit that rests on the
same inputs with other targets is refused too, except in the training-variance bound when all the
replicates share that X.
"""

from dataclasses import replace

import numpy as np
from scipy.special import bdtrc

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import fingerprints, parts_of
from bayesridge.errors import InputError, warn

_MOST_DUPLICATES = 0.05
_MANY_ALIKE = 30
# Independent rows of discrete data match too. Matches less likely than this are not chance.
_UNLIKELY = 1e-6


def check_unseen(what: str, source: object, rows: Rows, remedy: str, fixed: bool = False) -> None:
    """Refuse rows that ``source`` has seen, and their inputs too unless the design is ``fixed``."""
    shared = shared_rows(source, rows)
    if shared:
        raise InputError(
            f"{what} was derived from data that include {shared} of these rows, "
            f"which voids the bound. {remedy}"
        )
    shared = 0 if fixed else _shared_inputs(source, rows)
    if shared:
        raise InputError(
            f"{what} was derived from the inputs of {shared} of these rows, which voids a bound "
            f"on the error at new inputs. {remedy}"
        )
    if len(_recorded(source)) < len(parts_of(source)):
        warn(
            f"{what} has no full record of the rows that it has seen, since it is without_rows or "
            "from an old file. The bound holds only if these are not among them. Fit it again "
            "to have that checked."
        )


def has_record(source: object) -> bool:
    """Return whether ``source`` has a full record of the rows that it has seen."""
    return 0 < len(_recorded(source)) == len(parts_of(source))


def _recorded(source: object) -> list[Array]:
    return [part for part in parts_of(source) if len(part) == 2]


def warn_of_dependence(rows: Rows) -> None:
    """Warn of rows that look like one end of a sorted table, or like copies."""
    if rows.y.shape[-1] >= _MANY_ALIKE and not np.ptp(rows.y):
        warn(
            f"All {rows.y.shape[-1]} rows have the same target. If they are one end of a sorted "
            "table, the bound is about such rows only: shuffle it before you split it."
        )
    prints = np.sort(fingerprints(rows).sum(axis=0), axis=-1)
    share = np.mean(prints[..., 1:] == prints[..., :-1]) if prints.shape[-1] > 1 else 0.0
    if share > _MOST_DUPLICATES:
        warn(
            f"{share:.0%} of the rows repeat another row exactly. The bound assumes independent "
            "rows: that can hold for data with few possible values, but not for copied records."
        )


def shared_rows(source: object, rows: Rows) -> int:
    """Return how many of ``rows`` the ``source`` has seen, or 0 if chance explains the matches."""
    parts = _recorded(source)
    if not parts:
        return 0
    codings = [fingerprints(coded).reshape(2, -1) for coded in _codings(rows)]
    counts = (
        _shared(part, prints, rows) for part in _pooled_and_apart(parts) for prints in codings
    )
    return max(counts)


def _pooled_and_apart(parts: list[Array]) -> list[Array]:
    # Pooled, many small data sets add up; apart, one that was used twice still pairs up.
    return [np.hstack(parts), *parts] if len(parts) > 1 else parts


def _codings(rows: Rows) -> list[Rows]:
    """Return the rows, with their labels both as 0 and 1 and as -1 and +1 if they are either."""
    lows = [low for low in (0.0, -1.0) if np.all((rows.y == 1) | (rows.y == low))]
    return [replace(rows, y=np.where(rows.y == 1, 1.0, low)) for low in (0, -1)] if lows else [rows]


def _shared(part: Array, prints: Array, rows: Rows) -> int:
    seen, new = part.sum(axis=0), prints.sum(axis=0)
    matches = int(np.isin(new, seen).sum())
    if matches and (
        _run_in_step(seen, new) or _pair_up(seen, new) or _never_repeat(seen, new, rows.X, rows.y)
    ):
        return matches
    # Targets with many values identify their rows however the features were transformed.
    matches = int(np.isin(prints[1], part[1]).sum())
    return matches if matches and _pair_up(part[1], prints[1]) else 0


def _shared_inputs(source: object, rows: Rows) -> int:
    """Return how many inputs the ``source`` has seen with other targets, beyond chance."""
    parts = _recorded(source)
    if not parts:
        return 0
    new = _once(fingerprints(rows)[0].ravel())
    for part in _pooled_and_apart(parts):
        seen = _once(part[0])
        matches = int(np.isin(new, seen).sum())
        if matches and (_pair_up(seen, new) or _never_repeat(seen, new, rows.X)):
            return matches
    return 0


def _once(inputs: Array) -> Array:
    """Return one copy of a design that all replicates repeat."""
    values, counts = np.unique(inputs, return_counts=True)
    return np.repeat(values, counts // np.gcd.reduce(counts))


def _collision_rate(values: Array) -> float:
    """Return the share of all pairs of ``values`` that are equal."""
    counts = np.unique(values, return_counts=True)[1]
    return float(counts @ (counts - 1.0) / max(values.size * (values.size - 1), 1))


def _run_in_step(seen: Array, new: Array) -> bool:
    """Return whether the two are the same, or one is the head or the tail of the other."""
    short, long = sorted((seen, new), key=len)
    size = len(short)
    in_step = np.array_equal(short, long[:size]) or np.array_equal(short, long[-size:])
    return in_step and (size == len(long) or _collision_rate(long) ** size < _UNLIKELY)


def _pair_up(seen: Array, new: Array) -> bool:
    """Return whether values that occur just twice fall on both sides too often for chance."""
    values, counts = np.unique(np.concatenate([seen, new]), return_counts=True)
    twice, total = values[counts == 2], seen.size + new.size
    split = int(np.sum(np.isin(twice, seen) & np.isin(twice, new)))
    chance = 2 * seen.size * new.size / (total * (total - 1))
    return split > 0 and bool(bdtrc(split - 1, twice.size, chance) < _UNLIKELY)


def _never_repeat(seen: Array, new: Array, X: Array, *y: Array) -> bool:
    """Return whether rows vary so much that even one match would be a surprise."""
    if _collision_rate(seen) or _collision_rate(new):
        return False
    columns = np.broadcast_arrays(*np.moveaxis(X, -1, 0), *y)
    rates = [_collision_rate(column) for column in columns]
    return bool(seen.size * new.size * np.prod(rates) < _UNLIKELY)
