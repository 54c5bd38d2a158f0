"""Validated data: the columns that a posterior expects, and the rows that it was fitted on."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks, labels
from bayesridge._base.arrays import Array
from bayesridge._base.labels import Labels
from bayesridge.errors import InputError


def design_matrix(X: ArrayLike, name: str = "X", intercept: bool = False) -> Array:
    """Return ``X`` as finite floats of shape (..., n, d). Beside an intercept, d may be 0."""
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if intercept and len(shape) == 2 and shape[0] > shape[1] == 0:
        return np.zeros(shape)
    array = checks.numbers(name, X)
    if array.ndim < 2:
        raise InputError(
            f"{name} must have shape (rows, columns), but has shape {array.shape}. Use "
            f"{name}.reshape(-1, 1) for a single column, or {name}.reshape(1, -1) for a single row."
        )
    return array


def targets(y: ArrayLike, X: Any, name: str = "y") -> Array:
    """Return ``y`` as finite floats, one for each row of ``X``, which is as the user gave it."""
    return values_for_rows(y, np.shape(X)[:-1], labels.index_of(X, -2), name)


def values_for_rows(y: ArrayLike, shape: tuple[int, ...], index: Any, name: str = "y") -> Array:
    """Return ``y`` as finite floats, one for each of the rows of this shape and ``index``."""
    array = checks.numbers(name, y)
    n = shape[-1]
    if array.shape == (n, 1) and (len(shape) == 1 or n > 1):
        array = array[:, 0]
    if array.shape[-1:] != (n,):
        fix = (
            f"Rows are the last axis, so several targets are (k, n): pass {name}.T."
            if array.ndim == 2 and array.shape[0] == n
            else "Pass one value for each row, on the last axis."
        )
        raise InputError(f"{name} has shape {array.shape}, but X has {n} rows. {fix}")
    checks.replicate_shape(**{"X": shape[:-1], name: array.shape[:-1]})
    if (
        array.shape == (n, n)
        and n > 1
        and index is not None
        and index.equals(labels.index_of(y, -2))
    ):
        raise InputError(
            f"{name} has a column for each target, but rows are its last axis: pass {name}.T."
        )
    labels.check_rows(**{"X": index, name: labels.rows_of(y)})
    return array


def column_labels(X: Any) -> Labels:
    """Return the names of the columns. A frame's count even if they are only 0, 1, 2."""
    return tuple(map(str, X.columns)) if hasattr(X, "columns") else labels.labels_of(X)


@lru_cache(maxsize=8)
def _automatic_names(count: int) -> tuple[str, ...]:
    return tuple(f"x{j}" for j in range(count))


@dataclass(frozen=True)
class Columns:
    """The feature names of a fit. ``labelled`` names came from the user and are checked.

    An ``offset`` names a last column of X that is added to x'w, and has no coefficient.
    """

    features: tuple[str, ...]
    labelled: bool = False
    intercept: bool = False
    offset: str | None = None

    def __post_init__(self) -> None:
        if len(set(self.names)) < len(self.names):
            repeated = next(name for name in self.names if self.names.count(name) > 1)
            raise InputError(f"Two coefficients would be named {repeated!r}. Rename one column.")

    @classmethod
    def of(cls, X: Any, n_features: int, intercept: bool = False) -> Self:
        given = column_labels(X)
        if given is None:
            return cls(_automatic_names(n_features), False, intercept)
        return cls(given, True, intercept)

    @classmethod
    def named(cls, names: Iterable[object] | None, p: int, intercept: bool) -> Self:
        """Return the columns behind p coefficients, under the names that a user gave, if any."""
        d = p - intercept
        if names is None:
            return cls.of(None, d, intercept)
        features = tuple(map(str, names))
        if len(features) != d:
            fix = "Leave out the intercept." if intercept else "Name each once."
            raise InputError(f"names has {len(features)} entries for {d} columns. {fix}")
        return cls(features, True, intercept)

    @classmethod
    def arranged(
        cls, given: Labels, names: Iterable[object] | None, p: int, intercept: bool
    ) -> tuple[list[int], Self]:
        """Return the order in which to take p coefficients that carry labels, and their columns."""
        columns, order = cls.named(names, p, intercept), list(range(p))
        automatic = cls.named(None, p, intercept).names
        if given is None or (given == automatic and set(given) != set(columns.names)):
            return order, columns
        if names is None:
            order = labels.intercept_first(given) if intercept else order
            features = tuple(given[j] for j in order[intercept:])
            return order, cls(features, features != columns.features, intercept)
        spare = set(given) - set(columns.features)
        if intercept and len(spare) == 1:
            given = tuple("intercept" if name in spare else name for name in given)
        matched = labels.order_of(given, columns.names, "The values have", renaming=True)
        return matched or order, columns

    @property
    def given(self) -> Labels:
        """The names of the features, if the user gave them."""
        return self.features if self.labelled else None

    @property
    def names(self) -> tuple[str, ...]:
        """The names of the coefficients, the intercept first."""
        return ("intercept", *self.features) if self.intercept else self.features

    @property
    def given_names(self) -> Labels:
        """The names of all the coefficients, if the user named the columns."""
        return self.names if self.labelled else None

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names of the columns of X: the features, and then any offset."""
        return self.features if self.offset is None else (*self.features, self.offset)

    def with_offset(self) -> Self:
        """Return these columns with the last one as an offset."""
        if len(self.names) < 2:
            raise InputError("X has no column beside its offset. Add one, or an intercept.")
        return replace(self, features=self.features[:-1], offset=self.features[-1])

    def check(self, X: Any) -> Array:
        """Return new rows as floats, if they have these columns. `Rows` are not read again."""
        given = X.columns.given if isinstance(X, Rows) else column_labels(X)
        if self.labelled and given not in (None, self.inputs):
            raise InputError(
                f"X has the columns {list(given or ())}, but the fit used {list(self.inputs)}. "
                "Select those columns, in that order."
            )
        array = X.X if isinstance(X, Rows) else design_matrix(X, intercept=self.intercept)
        if array.shape[-1] != len(self.inputs):
            hint = " The intercept needs no column." if self.intercept else ""
            raise InputError(
                f"X has {array.shape[-1]} columns, but the fit used {len(self.inputs)}. "
                f"Pass the same columns.{hint}"
            )
        return array

    def design(self, X: Array) -> Array:
        """Return ``X`` with one column for each coefficient."""
        if self.offset is not None:
            X = X[..., :-1]
        if not self.intercept:
            return X
        return np.concatenate([np.ones((*X.shape[:-1], 1)), X], axis=-1)

    def offsets(self, X: Array) -> Array:
        """Return what is added to each row's x'w, (..., n)."""
        return np.zeros(X.shape[:-1]) if self.offset is None else X[..., -1].copy()


@dataclass(frozen=True, eq=False)
class Rows:
    """Training data: X (..., n, d), y (..., n), and optional row precisions (..., n).

    If the weights are ``frequencies`` instead, each counts as that many rows.
    """

    X: Array
    y: Array
    weights: Array | None
    columns: Columns
    frequencies: bool = False

    #: Whether these are only sufficient statistics, with the Gaussian likelihood of the real rows.
    summarised: ClassVar[bool] = False

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any = None, intercept: bool = False) -> Self:
        design = design_matrix(X, intercept=intercept is True)
        shape, index = design.shape[:-1], labels.index_of(X, -2)
        values = values_for_rows(y, shape, index)
        precisions = None
        if weights is not None:
            precisions = values_for_rows(weights, shape, index, "weights")
            labels.check_rows(y=labels.rows_of(y), weights=labels.rows_of(weights))
            checks.positives("weights", precisions, zero=True)
            checks.replicate_shape(y=values.shape[:-1], weights=precisions.shape[:-1])
            if not precisions.any(axis=-1).all():
                raise InputError("weights are all 0, which leaves no rows. Make one positive.")
        if values.shape == design.shape[:-1] and not any(design.strides[:-2]):
            design = design[(0,) * (design.ndim - 2)]  # one design, repeated: decompose it once
        columns = Columns.of(X, design.shape[-1], checks.flag("intercept", intercept))
        return cls(design, values, precisions, columns)

    @cached_property
    def batch(self) -> tuple[int, ...]:
        """The replicate axes."""
        weighted = () if self.weights is None else self.weights.shape[:-1]
        return np.broadcast_shapes(self.X.shape[:-2], self.y.shape[:-1], weighted)

    @cached_property
    def precisions(self) -> Array:
        """The weights, or ones."""
        return np.ones(self.y.shape[-1]) if self.weights is None else self.weights

    @cached_property
    def used(self) -> Array:
        """The number of rows, without those of weight 0."""
        return np.asarray(np.count_nonzero(self.precisions, axis=-1))

    @property
    def count(self) -> Array:
        """The number of observations."""
        return np.asarray(self.precisions.sum(axis=-1)) if self.frequencies else self.used

    @cached_property
    def log_weight(self) -> Array:
        """The sum of the logarithms of the positive weights."""
        if self.weights is None or self.frequencies:
            return np.zeros(())
        return np.asarray(np.log(np.where(self.weights > 0, self.weights, 1.0)).sum(axis=-1))

    def copy(self) -> Self:
        """Return a private copy, for results that read their rows later."""
        weights = None if self.weights is None else self.weights.copy()
        return replace(self, X=self.X.copy(), y=self.y.copy(), weights=weights)

    def replicate(self, index: tuple[int, ...]) -> Self:
        """Return the data set at ``index`` of the replicate axes."""

        def pick(array: Array, core: int) -> Array:
            return np.asarray(np.broadcast_to(array, self.batch + array.shape[-core:])[index])

        weights = None if self.weights is None else pick(self.weights, 1)
        return replace(self, X=pick(self.X, 2), y=pick(self.y, 1), weights=weights)

    def extend(self, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> Self:
        """Return these rows followed by new ones."""
        self.columns.check(X)
        more = Rows.of(X, y, weights)
        checks.replicate_shape(fit=self.batch, X=more.batch)

        def join(old: Array, new: Array, core: int) -> Array:
            batch = np.broadcast_shapes(old.shape[:-core], new.shape[:-core])
            parts = [np.broadcast_to(part, batch + part.shape[-core:]) for part in (old, new)]
            return np.concatenate(parts, axis=-core)

        unweighted = self.weights is None and more.weights is None
        return replace(
            self,
            X=join(self.X, more.X, 2),
            y=join(self.y, more.y, 1),
            weights=None if unweighted else join(self.precisions, more.precisions, 1),
        )

    def centre(self, values: Array) -> Array:
        """Return the weighted mean (..., k) over the rows of ``values`` (..., n, k)."""
        share = self.precisions / self.precisions.sum(axis=-1, keepdims=True)
        mean = (share[..., None, :] @ values)[..., 0, :]
        # Rounding would leave a constant column as noise that passes for a feature.
        suspect = np.abs(mean - values[..., 0, :]) < 1e-9 * np.abs(mean)
        if self.weights is not None or suspect.any():
            mean = mean + (share[..., None, :] @ (values - mean[..., None, :]))[..., 0, :]
        return np.asarray(mean)
