"""The order in which a table's independent units are dealt to its parts."""

import zlib

import numpy as np
import pandas as pd

from bayesridge._base.arrays import Array
from bayesridge.tables.encode import categories, roles

# Neighbouring rows are alike if they correlate by this many standard errors.
_ALIKE = 4.0


def shuffled(count: int, table: pd.DataFrame, target: str, rng: np.random.Generator) -> Array:
    """Return a permutation of the units.

    One seed gives one fixed permutation, which is no shuffle of a sorted table. So if neighbouring
    rows are alike, the columns' ranks help to seed it.
    """

    def is_used(name: str) -> bool:
        return name == target or roles.reason_to_leave_out(table[name]) is None

    if not any(_has_order(column) and is_used(name) for name, column in table.items()):
        return rng.permutation(count)
    ranks = (_as_numbers(column).rank() for name, column in table.items() if is_used(name))
    digest = sum(zlib.crc32(own.fillna(0).to_numpy().tobytes()) for own in ranks)
    return np.random.default_rng([int(rng.integers(2**63)), digest]).permutation(count)


def _as_numbers(column: pd.Series) -> pd.Series:
    if roles.holds_numbers(column):
        return pd.Series(roles.as_numbers(column))
    # By first appearance, so that spelling plays no part.
    codes = categories.find_codes(column, categories.find_levels(column))
    return pd.Series(pd.factorize(codes)[0])


def _has_order(column: pd.Series) -> bool:
    if roles.is_numeric(column):
        values = pd.Series(roles.as_numbers(column)).dropna().to_numpy()
    else:
        values = pd.factorize(column.dropna().astype(str))[0].astype(float)
    if len(values) < 2:
        return False
    with np.errstate(all="ignore"):
        centred = values - values.mean()
        correlation = centred[1:] @ centred[:-1] / (centred @ centred)
    return bool(correlation > min(_ALIKE / np.sqrt(len(values)), 0.6))
