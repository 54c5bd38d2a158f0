"""A function ``build(X, y)`` as a `Model`, which predicts new rows as the fitted model would.

Building on new rows would learn any centring again. So the formulas are those of the training rows,
and only their containers change. To fill those, ``build`` gets the training rows followed by the
new ones, and must leave the part of the training rows as it was.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, ignoring
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel, containers_of
from bayesridge.inference.graphs import layout_of
from bayesridge.inference.model_graph import ModelGraph, data_of, graph_of
from bayesridge.inference.observed import AtRows, Observed, computing, support_of
from bayesridge.inference.user_code import UserCodeError, blaming
from bayesridge.posterior.conditional import REAL, Conditional, count_draws, selected
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.model import Parameters
from bayesridge.posterior.moments import mean_of

Build: TypeAlias = Callable[[Array, Array], PyMCModel]

_TRIED_ROWS = 37
_NO_PREDICTION = "This model cannot predict new rows."


class GivenRows:
    """The three functions of a `Model`, for one that can give a whole `Conditional`."""

    def _given(self, theta: Parameters, X: Array) -> Conditional:
        raise NotImplementedError

    def log_prob(self, theta: Parameters, X: Array, y: Array) -> Array:
        return self._given(theta, X).log_prob(y)

    def mean(self, theta: Parameters, X: Array) -> Array:
        return mean_of(self._given(theta, X))

    def simulate(self, theta: Parameters, X: Array, rng: np.random.Generator) -> Array:
        return self._given(theta, X).simulate(rng)


class BuiltModel(GivenRows):
    """The PyMC model that ``build`` makes of some rows.

    Attributes
    ----------
    y : (n,)
        The targets as the model observes them, with two classes as 0 and 1.
    """

    def __init__(self, build: Build, X: Array, y: Array) -> None:
        self.build, self.X, self.y = build, X, y
        model = built(build, X, y)
        is_bernoulli = any(rv.owner.op.name == "bernoulli" for rv in model.observed_RVs)
        if is_bernoulli and y.min() < 0:
            self.y = Bernoulli().coded(y)
            model = built(build, X, self.y)
        self._pymc_model, self.data = model, data_of(model)
        if not model.free_RVs:
            raise InputError("The model has no free parameters.")

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker makes its own graphs.
        return type(self), (self.build, self.X, self.y)

    @property
    def pymc_model(self) -> PyMCModel:
        """The model with these rows in it, even if ``build`` refills one model at every call."""
        for name, container in containers_of(self._pymc_model).items():
            container.set_value(self.data[name])
        return self._pymc_model

    @cached_property
    def graph(self) -> ModelGraph:
        return graph_of(self.pymc_model)

    @cached_property
    def observed(self) -> Observed:
        """The variable that observes y."""
        observations = self.graph.observations(self.data)
        names = [
            name
            for name, values in observations.items()
            if values.shape == self.y.shape and np.allclose(values, self.y, rtol=1e-6, atol=0)
        ]
        if len(names) == 1:
            found: Observed = self.graph.once(
                ("observed", *names), lambda: Observed(self.graph, names[0])
            )
            return found
        if len(observations) == 1:
            raise InputError(
                "The model observes something other than y, or rounds it, so it cannot be scored. "
                "Transform y beforehand, and pass it as observed."
            )
        raise InputError(
            f"The model has {len(observations)} observed variables, and {len(names)} of them "
            "observe y. To be scored, exactly one must."
        )

    def on_own_rows(self, theta: Parameters) -> AtRows:
        """Return the model at the rows that it was built on."""
        shape = len(self.y), count_draws(theta)
        return AtRows(self.observed, theta, self.data, row_axes={}, shape=shape, support=REAL)

    @cached_property
    def support(self) -> str:
        return support_of(self.on_own_rows(self.graph.probes))

    def _given(self, theta: Parameters, X: Array) -> AtRows:
        n, m = len(self.y), len(X)
        with ignoring(Warning):
            longer = built(self.build, np.vstack([self.X, X]), np.resize(self.y, n + m))
        data = dict(self.data)
        row_axes: dict[str, int | None] = {}
        for name, joint in data_of(longer).items():
            own = self.data.get(name, joint)
            sizes = list(zip(own.shape, joint.shape, strict=False))
            if own.ndim == 0 and own == n and joint == n + m:
                data[name], row_axes[name] = np.array(m), None
            elif sizes.count((n, n + m)) == 1:
                axis = row_axes[name] = sizes.index((n, n + m))
                before, data[name] = np.split(joint, [n], axis=axis)
                self._check_unchanged(name, before)
        shape = m, count_draws(theta)
        return AtRows(self.observed, theta, data, row_axes, shape=shape, support=self.support)

    def _check_unchanged(self, name: str, again: Array) -> None:
        formula, own = self.observed.log_prob, self.data[name]
        if formula is None or name not in formula.needs:
            return
        if again.shape != own.shape or not np.allclose(again, own, rtol=1e-12, atol=0):
            raise InputError(
                f"{_NO_PREDICTION} Its container {name!r} for one row depends on the other rows, "
                "as when X is centred or recoded before pm.Data. Put X itself in pm.Data, and "
                "centre it after that, as in pm.Data('X', X) - X.mean(axis=0). Code any groups "
                "beforehand, and state the number of all of them in build."
            )

    def check_likelihood(self) -> None:
        """Refuse a likelihood that is partly in a potential, or that cannot be simulated."""
        observed = self.observed
        for potential in self.graph.model.potentials:
            formula = self.graph.formula_of(potential.name)
            [terms] = formula(self.graph.probes | self.data)
            arrays = [terms[0], *(self.data[name] for name in formula.needs & self.data.keys())]
            if any(len(self.y) in array.shape for array in arrays):
                raise InputError(
                    f"The potential {potential.name!r} has a part for each row, which the scores "
                    "would leave out. Write it into the observed distribution, as with "
                    "pm.Truncated, pm.Censored or pm.CustomDist."
                )
        if observed.is_custom:
            probe = selected(self.graph.probes, slice(1))
            # A probe's parameters may be out of range, which is no fault of the model.
            try:
                with suppress(ValueError):
                    observed.simulate(probe, self.data, len(self.y), np.random.default_rng(0))
            except NotImplementedError:
                raise InputError(
                    "The likelihood cannot be simulated, which its intervals and Monte Carlo "
                    "errors need. Give pm.CustomDist a function random, or dist."
                ) from None

    def check_predicts(self) -> None:
        """Refuse a model unless some of its rows, given as new ones, keep their log likelihood."""
        self.graph.once(("predicts", id(self.build)), self._tried)

    def _tried(self) -> Build:
        """Return ``build`` once it has passed. That keeps it, and so its id, for later rows."""
        probes, n = self.graph.probes, len(self.y)
        with computing():
            whole = self.on_own_rows(probes).raw_log_prob(self.y)
        if whole.shape[1:] != (n,):
            raise InputError(
                f"{_NO_PREDICTION} Its likelihood has no term of its own for each row, as in a "
                "time series or a multivariate distribution. For a verdict, pass the pm.Model."
            )

        # Rows repeat and change places, and are another number than n, as new ones would be.
        picks = np.random.default_rng(0).integers(n, size=_TRIED_ROWS + (n == _TRIED_ROWS))
        at_picks = self._given(probes, self.X[picks])
        # The picks may hold a column's least or greatest value, so some are tried alone too.
        ends = np.unique([self.X[picks].argmin(axis=0), self.X[picks].argmax(axis=0)])
        for part in (np.arange(len(picks)), *ends[:, None]):
            found, expected = np.empty(0), whole[:, picks[part]]
            with suppress(ValueError, IndexError, AssertionError):
                found = at_picks.select(part).raw_log_prob(self.y[picks[part]])
            if found.shape != expected.shape or not _agree(found, expected):
                raise InputError(f"{_NO_PREDICTION} {self._why_not(picks, at_picks.row_axes)}")

        # Copies leave a column's range as it is, so scaling by it shows only with wider rows.
        wider = np.where(is_whole_column(self.X), self.X, 2 * self.X)
        with suppress(UserCodeError):
            self._given(probes, wider)
        return self.build

    def _why_not(self, picks: Array, row_axes: Mapping[str, int | None]) -> str:
        longer = built(self.build, np.vstack([self.X, self.X[picks]]), np.r_[self.y, self.y[picks]])
        layout = layout_of(longer)
        latent = [name for name, own in self.graph.layout.items() if layout.get(name) != own]
        if latent:
            return (
                f"It has a latent variable for each row ({', '.join(latent)}), and a new row has "
                "none. Integrate it out, as a negative binomial does for a Poisson."
            )
        if not row_axes:
            return "Put X and y in pm.Data, as in X = pm.Data('X', X)."
        return (
            "A row's likelihood depends on the other rows, or on data that are not in pm.Data. Put "
            "X and y in pm.Data, and take any centre from the NumPy array, not from the container. "
            "Anything else that a row needs, such as a censoring limit, must be a column of X."
        )


def _agree(found: Array, expected: Array) -> bool:
    # One row's invalid parameters make a whole draw NaN, so there nothing can be compared.
    defined = ~np.isnan(found) & ~np.isnan(expected)
    return bool(
        defined.any() and np.allclose(found[defined], expected[defined], rtol=1e-6, atol=1e-9)
    )


def is_whole_column(X: Array) -> Array:
    """Return which columns hold only whole numbers, as codes of groups do."""
    return np.asarray((X % 1 == 0).all(axis=0))


def built(build: Build, X: Array, y: Array) -> PyMCModel:
    """Return the user's PyMC model of copies of these rows."""
    pm = backend.import_pymc()
    with blaming(getattr(getattr(build, "__code__", None), "co_filename", "build")):
        model = build(X.copy(), y.copy())
    if not isinstance(model, pm.Model):
        raise InputError(
            f"build(X, y) must return a pm.Model, but returned {type(model).__name__}."
        )
    return model
