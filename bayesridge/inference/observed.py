"""The observed variable of a PyMC model as a `Conditional`, whatever its distribution."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.inference import backend
from bayesridge.inference.array_graph import ArrayGraph
from bayesridge.inference.graphs import UNCOMPILED, compiled, plain
from bayesridge.inference.model_graph import ModelGraph
from bayesridge.posterior.conditional import (
    CENSORED,
    CLASSES,
    COUNTS,
    EVERY,
    REAL,
    Conditional,
    Selection,
    count_draws,
    selected,
)
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.moments import NoMeanError

# No variable can have this name, since PyMC forbids a slash.
_VALUE = "/value"


class _UndefinedError(InputError):
    """A formula gives NaN."""


class Observed:
    """The formulas of one observed variable. One that PyMC lacks is None."""

    def __init__(self, graph: ModelGraph, name: str) -> None:
        from pytensor.graph.traversal import ancestors
        from pytensor.tensor.random.op import RandomVariable

        self._graph, self.name = graph, name
        [rv] = graph.detached([graph.model[name]])
        if hasattr(rv.type, "dims"):
            # PyMC's formulas are for plain tensors.
            rv = _lowered(rv)
        self.is_plain = isinstance(rv.owner.op, RandomVariable) and rv.owner.op.ndim_supp == 0
        if self.is_plain:
            # Without its size, which may be a constant, it suits any number of rows.
            rng, _, *parameters = rv.owner.inputs
            rv = rv.owner.op.make_node(rng, None, *parameters).outputs[1]
        self.rv = rv
        kinds = " ".join(type(one.owner.op).__name__ for one in ancestors([rv]) if one.owner)
        self.is_censored = any(kind in kinds for kind in ("Censored", "DiracDelta", "Hurdle"))
        self.is_custom = "CustomDist" in kinds
        self.is_whole = not rv.dtype.startswith("float")

    def _formula(self, make: Callable[..., Any], dtype: str) -> ArrayGraph | None:
        from pytensor.tensor import vector

        value = vector(dtype=dtype)
        try:
            with backend.quiet():
                return self._graph.function([make(self.rv, value)], **{_VALUE: value})
        except NotImplementedError:
            return None

    @cached_property
    def log_prob(self) -> ArrayGraph | None:
        return self._formula(backend.import_pymc().logp, self.rv.dtype)

    @cached_property
    def log_cdf(self) -> ArrayGraph | None:
        return self._formula(backend.import_pymc().logcdf, self.rv.dtype)

    @cached_property
    def quantile(self) -> ArrayGraph | None:
        return self._formula(backend.import_pymc().icdf, "float64")

    @cached_property
    def mean(self) -> ArrayGraph | None:
        from pymc.distributions.moments.means import mean
        from pymc.exceptions import UndefinedMomentException

        try:
            return self._formula(lambda rv, _: mean(rv), "float64")
        except UndefinedMomentException:
            # PyMC gives categories no mean, but their numbers have one.
            if self.is_whole:
                return None
            raise NoMeanError from None

    @cached_property
    def _parameters(self) -> ArrayGraph:
        return self._graph.function(self.rv.owner.op.dist_params(self.rv.owner))

    @cached_property
    def _draw_one(self) -> Any:
        inputs = self._graph.parameters | self._graph.data
        return compiled(list(inputs.values()), [self.rv], allow_input_downcast=True, **UNCOMPILED)

    def simulate(
        self, theta: Parameters, data: Mapping[str, Array], rows: int, rng: np.random.Generator
    ) -> Array:
        """Return targets (draws, rows)."""
        op, size = self.rv.owner.op, (count_draws(theta), rows)
        if self.is_plain:
            # SciPy fails on some of PyTensor's views, so these are copies.
            parameters = [np.array(one) for one in self._parameters({**theta, **data})]
            if op.name == "categorical":
                # PyTensor would search for each category in turn.
                below = np.cumsum(parameters[0], axis=-1)[..., :-1]
                return np.asarray(np.sum(below < rng.random((*size, 1)), axis=-1))
            return np.asarray(op.rng_fn(rng, *parameters, size))

        # A composite distribution has inner noise, which vectorising would share between draws.
        pytensorf = backend.import_pymc().pytensorf
        function, fixed = self._draw_one, [data[name] for name in self._graph.data]
        pytensorf.reseed_rngs(pytensorf.find_rng_nodes([self.rv]), int(rng.integers(2**31)))
        draws = zip(*(theta[name] for name in self._graph.parameters), strict=True)
        with backend.quiet():
            return np.array([function(*draw, *fixed)[0] for draw in draws])


def _lowered(rv: Any) -> Any:
    from pytensor.graph.rewriting.utils import rewrite_graph

    return rewrite_graph(plain(rv), include=("lower_xtensor", "canonicalize"), clone=False)


@dataclass(frozen=True, eq=False)
class AtRows(Conditional):
    """An observed variable, given draws and the containers' values for some rows.

    ``row_axes`` has the axis of the rows in each container that follows them. It is None for a
    container that holds their number.
    """

    observed: Observed
    theta: Parameters
    data: Mapping[str, Array]
    row_axes: Mapping[str, int | None]
    shape: tuple[int, ...]
    support: str

    def select(self, rows: Selection = EVERY, draws: Selection = EVERY) -> Self:
        positions = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        data, theta = dict(self.data), selected(self.theta, draws)
        for name, axis in self.row_axes.items():
            data[name] = (
                np.array(len(positions)) if axis is None else data[name].take(positions, axis)
            )
        return replace(self, theta=theta, data=data, shape=(len(positions), count_draws(theta)))

    @property
    def loops(self) -> bool:
        return not self.observed.is_plain

    def _by_row(self, values: Array) -> Array:
        """Return values (draws, rows) as (rows, draws), unless some are not defined."""
        if np.isnan(values).any():
            raise _UndefinedError(
                "The model's likelihood is not defined at some of these rows, as when a scale is "
                "negative or a probability above 1. Use a link that keeps it in range."
            )
        return np.ascontiguousarray(np.broadcast_to(values, self.shape[::-1]).T, dtype=float)

    def _at(self, formula: ArrayGraph | None, value: Array | None = None) -> Array | None:
        if formula is None:
            return None
        with computing():
            return self._by_row(
                formula({**self.theta, **self.data, _VALUE: self._per_row(value)})[0]
            )

    def _per_row(self, value: Array | None) -> Array:
        return np.broadcast_to(0.0 if value is None else value, self.shape[:1])

    @cached_property
    def _log_prob(self) -> Callable[[Mapping[str, Array]], list[Array]]:
        """The log density as a function of y alone, since a quadrature asks for many."""
        if self.observed.log_prob is None:
            raise InputError("The model's likelihood has no density, so it cannot be scored.")
        return self.observed.log_prob.given({**self.theta, **self.data})

    def raw_log_prob(self, y: Array) -> Array:
        """Return the log density (draws, ...) as the model computes it, with no check."""
        return self._log_prob({_VALUE: y})[0]

    def log_prob(self, y: Array) -> Array:
        with computing():
            return self._by_row(self.raw_log_prob(self._per_row(y)))

    def log_cdf(self, y: Array) -> Array | None:
        return self._at(self.observed.log_cdf, y)

    def quantile(self, probability: Array) -> Array | None:
        return self._at(self.observed.quantile, probability)

    def mean(self) -> Array | None:
        try:
            return self._at(self.observed.mean)
        except _UndefinedError:
            # Unless the density is undefined too, which this reports, only the mean is.
            self.log_prob(np.ones(1))
            raise NoMeanError from None

    def simulate(self, rng: np.random.Generator) -> Array:
        with computing():
            return self._by_row(self.observed.simulate(self.theta, self.data, self.shape[0], rng))


def support_of(at_rows: AtRows) -> str:
    """Return what the targets are. Whole numbers are two classes if only 0 and 1 are possible."""
    if not at_rows.observed.is_whole:
        return CENSORED if at_rows.observed.is_censored else REAL
    for y in (-1, 2, 3):
        with suppress(IndexError):
            if np.isfinite(at_rows.raw_log_prob(np.full(at_rows.shape[0], y))).any():
                return COUNTS
    return CLASSES


@contextmanager
def computing() -> Iterator[None]:
    """Report a model that cannot be computed at some rows as bad input."""
    try:
        yield
    except InputError:
        raise
    except IndexError as error:
        raise InputError(
            f"The model cannot be computed at these rows ({error}). They may hold a group that it "
            "has no parameter for. State the number of all the groups in build, seen or not."
        ) from None
    except (ValueError, NotImplementedError) as error:
        cause = str(error).strip().split("\n")[0]
        raise InputError(f"The model cannot be computed at these rows: {cause}") from None
