"""Recognising a user's PyMC model as a linear one, whatever its variables are called.

Its draws then have coefficients, which can be set beside an exact posterior's, and saved alone.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array, row_blocks
from bayesridge._base.data import Columns
from bayesridge.errors import InputError
from bayesridge.inference.array_graph import ArrayGraph
from bayesridge.inference.built_model import BuiltModel
from bayesridge.inference.families import family_of
from bayesridge.posterior.conditional import count_draws, selected
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.model import Parameters

#: It takes the model's inputs and its linear predictors (draws, n), and gives the coefficients.
Reading: TypeAlias = Callable[[Mapping[str, Array], Array], Array]
# The multiples of its rows at which a model must still be linear.
_FAR = np.concatenate([np.geomspace(1.1, 1e6, 40), -np.geomspace(1.1, 1e6, 40)])


@dataclass(frozen=True, eq=False)
class LinearForm:
    """A model's likelihood, a formula for its x'w and any noise sd, and a way to read w."""

    model: BuiltModel
    likelihood: Likelihood
    formula: ArrayGraph
    columns: Columns
    reading: Reading

    @classmethod
    def of(cls, model: BuiltModel, columns: Columns, predicts: bool) -> Self | None:
        """Return the form of a model that is linear at its rows, and at new rows if it predicts."""
        graph, observed = model.graph, model.observed

        def make() -> tuple[Likelihood, ArrayGraph] | None:
            family = family_of(observed.rv)
            return family and (family.likelihood, graph.function(family.outputs))

        found = graph.once(("family", observed), make)
        if found is None:
            return None
        likelihood, formula = found
        for own_columns, reading in _readings(model, columns):
            form = cls(model, likelihood, formula, own_columns, reading)
            theta = form.coefficients(graph.probes)
            if theta is not None and (not predicts or form._holds_elsewhere(theta["w"])):
                return form
        return None

    def coefficients(self, theta: Parameters) -> dict[str, Array] | None:
        """Return ``w`` and any ``noise_sd``, or None unless they reproduce every draw's x'w."""
        design, parts = self.columns.design(self.model.X), []
        for block in row_blocks(count_draws(theta), len(design)):
            inputs = selected(theta, block) | self.model.data
            predictor, sd = self._predictor_and_sd(inputs, (block.stop - block.start, len(design)))
            coef = self.reading(inputs, predictor)
            if np.ptp(sd, axis=-1).any() or not _reproduces(coef @ design.T, predictor, sd):
                return None
            parts.append(np.column_stack([coef, sd[:, 0]]))
        joined = np.concatenate(parts)
        found = {"w": joined[:, :-1]}
        if self.likelihood.takes_noise:
            found["noise_sd"] = joined[:, -1]
        return found

    def _predictor_and_sd(
        self, inputs: Mapping[str, Array], shape: tuple[int, int]
    ) -> tuple[Array, Array]:
        predictor, *noise = self.formula(inputs)
        return np.broadcast_to(predictor, shape), np.broadcast_to(noise[0] if noise else 1.0, shape)

    def _holds_elsewhere(self, coef: Array) -> bool:
        """Return whether it is linear far beyond its rows, where a cap or a square would show."""
        own, probes = self.model.X, self.model.graph.probes
        moved = 0.3 * np.abs(own).max(axis=0) + np.resize(own, (len(_FAR), own.shape[1]))
        signs = np.random.default_rng(0).choice([-1, 1], moved.shape)
        X = np.vstack([own[:1], _FAR[:, None] * moved, _FAR[:, None] * signs * moved])
        with suppress(InputError, IndexError, ValueError):
            inputs = probes | dict(self.model._given(probes, X).data)
            predictor, sd = self._predictor_and_sd(inputs, (len(coef), len(X)))
            design = self.columns.design(X).T
            slack = 1e-6 * (np.abs(sd) + np.abs(coef) @ np.abs(design))
            is_level = not np.ptp(sd, axis=-1).any()
            return is_level and bool(np.all(np.abs(coef @ design - predictor) <= slack))
        return False


def _reproduces(linear: Array, predictor: Array, sd: Array) -> bool:
    tolerance = 1e-6 * np.abs(sd[:, :1]) + 1e-10 * np.abs(predictor).max(axis=-1, keepdims=True)
    return bool(np.isfinite(tolerance).all() and np.all(np.abs(linear - predictor) <= tolerance))


def _readings(model: BuiltModel, columns: Columns) -> Iterator[tuple[Columns, Reading]]:
    """Yield the ways to get a draw's coefficients: by their names, or from its fitted values."""
    graph, (n, d) = model.graph, model.X.shape
    variables = {one.name for one in graph.model.unobserved_RVs}
    names = [name for name in ("intercept", "w") if name in variables]

    def by_name(inputs: Mapping[str, Array], predictor: Array) -> Array:
        parts = [graph.values(name, inputs) for name in names]
        flat = [part.reshape(len(part), -1) for part in parts]
        return np.hstack([np.broadcast_to(part, (len(predictor), part.shape[1])) for part in flat])

    if names:
        size = by_name(graph.probes | model.data, np.empty((count_draws(graph.probes), 0))).shape[1]
        if size in (d, d + 1):
            yield replace(columns, intercept=size > d), by_name
    for intercept in (False, True):
        own = replace(columns, intercept=intercept)
        design = own.design(model.X)
        norms = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        if n > design.shape[1] == np.linalg.matrix_rank(design / norms):
            inverse = np.linalg.pinv(design / norms) / norms[:, None]
            yield own, lambda _, predictor, inverse=inverse: predictor @ inverse.T  # type: ignore[misc]
