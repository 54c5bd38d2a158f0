"""Which rows an object has seen, as fingerprints."""

from collections.abc import Iterable
from functools import cache
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge._base.data import Rows
from bayesridge.errors import InputError

#: A part that stands for rows of which no record was kept.
UNRECORDED = np.zeros((1, 1), np.uint64)
_Seen = TypeVar("_Seen")


class Provenance:
    """An immutable record of the rows that shaped a posterior or a prior.

    Certificates read it to refuse rows that were already used. It takes 16 bytes a row, and
    ``first | second`` joins two records. It is no encryption: it can confirm a guessed row,
    and the targets can be worked out from it.

    Parameters
    ----------
    X : (..., n, d), optional
        The inputs. With no arguments the record is empty.
    y : (..., n), optional
        The targets.

    Examples
    --------
    >>> Provenance([[1], [2]], [1, 3]) | Provenance([[5]], [4])
    Provenance(3 rows)
    """

    def __init__(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> None:
        self._parts = () if X is None and y is None else parts_of(provenance_of(Rows.of(X, y)))

    def __or__(self, other: "Provenance") -> "Provenance":
        return provenance_of(self, other)

    def __repr__(self) -> str:
        return f"Provenance({sum(part.shape[1] for part in self._parts if len(part) == 2)} rows)"


def provenance_of(*sources: object) -> Provenance:
    """Return the joint record of some `Rows`, and of objects that have a ``provenance``."""
    parts = [part for source in sources for part in parts_of(source)]
    if len(parts) > 1:
        parts = list({hash(part.tobytes()): part for part in parts}.values())
    return from_parts(parts)


def parts_of(source: object) -> tuple[Array, ...]:
    """Return the `fingerprints` (2, rows) of each data set that ``source`` has seen."""
    if isinstance(source, Rows):
        if source.summarised:
            return (UNRECORDED,)
        prints = fingerprints(source)
        if source.weights is not None:
            prints = prints[:, np.broadcast_to(source.weights > 0, prints.shape[1:])]
        return (prints.reshape(2, -1),)
    found = getattr(source, "provenance", source)
    if isinstance(found, tuple | list):
        raise InputError("provenance must be a Provenance. Write provenance=br.Provenance(X, y).")
    return found._parts if isinstance(found, Provenance) else ()


def unrecorded(source: _Seen) -> _Seen:
    """Return a copy of a prior or a fit that keeps of its rows only that there were some."""
    return replaced(source, provenance=from_parts([UNRECORDED] if parts_of(source) else []))


def from_parts(parts: Iterable[Array]) -> Provenance:
    """Return the record of these arrays, and make them read-only, since records share them."""
    shared = tuple(parts)
    for part in shared:
        part.setflags(write=False)
    return replaced(Provenance(), _parts=shared)


def fingerprints(rows: Rows) -> Array:
    """Return integers (2, ..., n) for each row's inputs and target. Their sum stands for the row.

    They are stored in files, so the formula must not change. An entry of 1 adds nothing and columns
    are counted from the right, so an intercept's column of ones makes no difference.
    """
    keys, at_ones = _keys(rows.X.shape[-1] + 1)
    prints = np.empty((2, *rows.batch, rows.y.shape[-1]), np.uint64)
    # With the bytes reversed, the sign and the leading digits reach every bit of the product.
    words = rows.X.reshape(prod(rows.X.shape[:-1]), rows.X.shape[-1]).view(">u8")
    sums = np.einsum("ij,j->i", words, keys[:-1]).reshape(rows.X.shape[:-1])
    np.subtract(sums, at_ones, out=prints[0])
    np.multiply((rows.y + 0.0).view(">u8"), keys[-1], out=prints[1])
    return prints


@cache
def _keys(size: int) -> tuple[Array, Array]:
    """Return an odd, well-scattered multiplier for each column, and the print of inputs of 1."""
    keys = np.arange(size, 0, -1, dtype=np.uint64)
    for _ in range(3):
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(29)
    keys |= np.uint64(1)
    return keys, np.ones((1, size - 1)).view(">u8") @ keys[:-1]
