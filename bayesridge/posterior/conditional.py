"""The distribution of y at some rows, given each of some draws of a model's parameters."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.model import Model, Parameters

#: Some of the rows, or some of the draws.
Selection: TypeAlias = slice | Array
EVERY = slice(None)
REAL, CENSORED, COUNTS, CLASSES = "real numbers", "censored real numbers", "counts", "two classes"


class Conditional(ABC):
    """A `Model` with its parameters and its rows put in. Every result is (..., rows, draws).

    A method that returns None says that the model has no formula for it.

    Attributes
    ----------
    shape : tuple of int
        Any replicate axes, the rows and the draws.
    support : str
        What y is. Censored numbers have a probability of their own at an end of their range.
    """

    shape: tuple[int, ...]
    support: str

    @property
    def loops(self) -> bool:
        """Whether `simulate` takes the draws one at a time, which is slow."""
        return False

    @abstractmethod
    def select(self, rows: Selection = EVERY, draws: Selection = EVERY) -> Self:
        """Return the distribution at some of the rows, which may repeat, under some draws."""

    @abstractmethod
    def log_prob(self, y: Array) -> Array:
        """Return the log density of the targets (..., rows)."""

    @abstractmethod
    def mean(self) -> Array | None:
        """Return the expected target."""

    @abstractmethod
    def simulate(self, rng: np.random.Generator) -> Array:
        """Return a new target."""

    def log_cdf(self, y: Array) -> Array | None:
        """Return the log of the chance of a target of at most y (..., rows)."""
        return None

    def quantile(self, probability: Array) -> Array | None:
        """Return the quantile at a probability (..., rows) for each row."""
        return None

    def repeated(self, times: int) -> Self:
        """Return the distribution at all the rows, and then at all of them again, and so on."""
        return self.select(rows=np.tile(np.arange(self.shape[-2]), times))


@dataclass(frozen=True, eq=False)
class ModelOfEach:
    """The models of replicates, each of which may hold constants from its own rows."""

    models: Array


def conditional_of(
    model: Model | ModelOfEach, theta: Parameters, X: Array, replicates: tuple[int, ...] = ()
) -> Conditional:
    """Return the distribution of y at rows X (..., m, d), under draws with these replicate axes."""
    batch = np.broadcast_shapes(replicates, X.shape[:-2])
    if not batch and not isinstance(model, ModelOfEach):
        # A model of ours knows a faster way than through its three functions.
        given: Callable[..., Conditional] | None = getattr(model, "_given", None)
        return _OfFunctions.of(model, theta, X) if given is None else given(theta, X)

    def at(values: Array, own: tuple[int, ...], index: tuple[int, ...]) -> Any:
        return np.broadcast_to(values, batch + values.shape[len(own) :])[index]

    parts = []
    for index in np.ndindex(batch):
        own_model = at(model.models, replicates, index) if isinstance(model, ModelOfEach) else model
        own_theta = {k: at(v, replicates, index) if v.ndim else v for k, v in theta.items()}
        parts.append(conditional_of(own_model, own_theta, at(X, X.shape[:-2], index)))
    return _Stacked(parts, batch)


def selected(theta: Parameters, draws: Selection) -> dict[str, Array]:
    """Return some of the draws of each parameter. A known one stays as it is."""
    return {name: values[draws] if values.ndim else values for name, values in theta.items()}


def count_draws(theta: Parameters) -> int:
    return max(len(values) if values.ndim else 1 for values in theta.values())


@dataclass(frozen=True, eq=False)
class _OfFunctions(Conditional):
    """What a user's `Model` says, with the shape of each answer checked."""

    model: Model
    theta: Parameters
    X: Array
    shape: tuple[int, ...]
    support: str

    @classmethod
    def of(cls, model: Model, theta: Parameters, X: Array) -> Self:
        whole = cls(model, theta, X, shape=(len(X), count_draws(theta)), support=REAL)
        return replace(whole, support=whole.select(slice(200), slice(50))._seen_support())

    def _seen_support(self) -> str:
        rounds = 200 // prod(self.shape) + 1
        y = self.repeated(rounds).simulate(np.random.default_rng(0))
        if np.any(y % 1):
            return REAL
        if not np.isin(y, (0, 1)).all():
            return COUNTS
        chances = [np.exp(self.log_prob(np.full(len(self.X), label))) for label in (0.0, 1.0)]
        return CLASSES if np.allclose(sum(chances), 1, rtol=0, atol=1e-6) else COUNTS

    def select(self, rows: Selection = EVERY, draws: Selection = EVERY) -> Self:
        theta, X = selected(self.theta, draws), self.X[rows]
        return replace(self, theta=theta, X=X, shape=(len(X), count_draws(theta)))

    def _checked(self, name: str, *arguments: Any) -> Array:
        values = np.asarray(getattr(self.model, name)(self.theta, self.X, *arguments), dtype=float)
        if values.shape != self.shape:
            raise InputError(
                f"The model's {name} must return the shape (rows, draws), which is {self.shape}, "
                f"but gave {values.shape}."
            )
        return values

    def log_prob(self, y: Array) -> Array:
        return self._checked("log_prob", y)

    def mean(self) -> Array:
        return self._checked("mean")

    def simulate(self, rng: np.random.Generator) -> Array:
        return self._checked("simulate", rng)


class _Stacked(Conditional):
    """The distributions of replicates, on leading axes."""

    def __init__(self, parts: Sequence[Conditional], batch: tuple[int, ...]) -> None:
        self._parts, self._batch = parts, batch
        self.shape, self.support = batch + parts[0].shape, parts[0].support

    def select(self, rows: Selection = EVERY, draws: Selection = EVERY) -> Self:
        return type(self)([part.select(rows, draws) for part in self._parts], self._batch)

    @property
    def loops(self) -> bool:
        return self._parts[0].loops

    def _joined(self, found: Sequence[Array | None]) -> Any:
        return None if found[0] is None else np.reshape(np.array(found), self.shape)

    def _each(self, values: Array) -> list[tuple[Conditional, Array]]:
        rows = np.broadcast_to(values, self.shape[:-1]).reshape(len(self._parts), -1)
        return list(zip(self._parts, rows, strict=True))

    def log_prob(self, y: Array) -> Array:
        return np.asarray(self._joined([part.log_prob(own) for part, own in self._each(y)]))

    def mean(self) -> Array | None:
        return self._joined([part.mean() for part in self._parts])  # type: ignore[no-any-return]

    def simulate(self, rng: np.random.Generator) -> Array:
        return np.asarray(self._joined([part.simulate(rng) for part in self._parts]))

    def log_cdf(self, y: Array) -> Array | None:
        return self._joined([part.log_cdf(own) for part, own in self._each(y)])  # type: ignore[no-any-return]

    def quantile(self, probability: Array) -> Array | None:
        return self._joined([part.quantile(own) for part, own in self._each(probability)])  # type: ignore[no-any-return]
