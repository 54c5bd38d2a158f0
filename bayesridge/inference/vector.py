"""A model's parameters as one unconstrained vector, with its normalised prior, for many draws."""

from collections.abc import Sequence
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.text import listed
from bayesridge.errors import InputError
from bayesridge.inference.array_graph import ArrayGraph
from bayesridge.inference.built_model import BuiltModel
from bayesridge.inference.data_dependence import taken_from_data
from bayesridge.inference.graphs import plain
from bayesridge.inference.model_graph import ModelGraph
from bayesridge.inference.simulation import unnormalised_priors, why_no_prior_draws
from bayesridge.posterior.conditional import count_draws
from bayesridge.posterior.model import Parameters

# These map a prior's whole support one to one, and PyMC has their Jacobians with every constant.
_EXACT_TRANSFORMS = ("log", "logodds", "interval", "log_exp_m1", "zerosum", "simplex")


class _Formulas:
    """The ways between the parameters and their unconstrained values, and the prior of those."""

    def __init__(self, graph: ModelGraph) -> None:
        model = graph.model
        free = model.free_RVs
        ways = [model.rvs_to_transforms.get(rv) for rv in free]
        forward = [
            way.forward(rv, *rv.owner.inputs) if way else rv
            for rv, way in zip(free, ways, strict=True)
        ]
        self.forward = graph.function(graph.detached(forward))
        self._graph, self._values = graph, {rv.name: model.rvs_to_values[rv] for rv in free}
        self.backward = self._of_values(model.replace_rvs_by_values(free))
        self.log_prior = self._of_values([model.logp(vars=free, jacobian=True)])

    def _of_values(self, outputs: Sequence[Any]) -> ArrayGraph:
        detached = [plain(one) for one in self._graph.detached(outputs)]
        return ArrayGraph(detached, self._values, self._graph.data)


class Vector:
    """The parameters of a built model, as vectors (draws, p).

    Attributes
    ----------
    whole : (p,)
        Which positions hold whole numbers.
    """

    def __init__(self, model: BuiltModel) -> None:
        self._model, graph = model, model.graph
        self._formulas: _Formulas = graph.once(("vector",), lambda: _Formulas(graph))
        probes = self._formulas.forward(graph.probes | model.data)
        self._shapes = {name: own.shape[1:] for name, own in zip(graph.layout, probes, strict=True)}
        is_whole = [not graph.parameters[name].dtype.startswith("float") for name in self._shapes]
        self.whole = np.repeat(is_whole, self._sizes)

    @cached_property
    def _sizes(self) -> list[int]:
        return [prod(shape) for shape in self._shapes.values()]

    def of(self, theta: Parameters) -> Array:
        """Return the vector of each draw."""
        parts = self._formulas.forward({**theta, **self._model.data})
        vectors = np.hstack([part.reshape(count_draws(theta), -1) for part in parts]).astype(float)
        # A draw can be rounded onto the edge of its support.
        return np.asarray(np.nan_to_num(vectors, posinf=40.0, neginf=-40.0))

    def _inputs(self, vectors: Array) -> dict[str, Array]:
        parts = np.split(vectors, np.cumsum(self._sizes)[:-1], axis=1)
        values = {
            name: part.reshape(len(vectors), *shape)
            for (name, shape), part in zip(self._shapes.items(), parts, strict=True)
        }
        return values | self._model.data

    def parameters(self, vectors: Array) -> dict[str, Array]:
        """Return the draws of each parameter."""
        found = self._formulas.backward(self._inputs(vectors))
        return {name: np.asarray(own, float) for name, own in zip(self._shapes, found, strict=True)}

    def log_prior(self, vectors: Array) -> Array:
        """Return the prior's log density at each vector, Jacobian included."""
        found = self._formulas.log_prior(self._inputs(vectors))[0]
        return np.where(np.isnan(found), -np.inf, found)


def check_normalised(model: BuiltModel) -> None:
    """Refuse a prior that is no probability distribution, or is not known to be one."""
    pymc_model = model.pymc_model
    doubtful = unnormalised_priors(pymc_model)
    if doubtful:
        raise InputError(
            f"A bound needs a normalised prior, but that of {listed(doubtful)} is improper, or may "
            "lack its constant. So it is with Flat, Potential, ordered, CAR and CustomDist. Use "
            "PyMC's other distributions, such as MvNormal for CAR."
        )
    reason = model.graph.once(("proper",), lambda: why_no_prior_draws(pymc_model))
    if reason:
        raise InputError(f"A bound needs a normalised prior. {reason}")
    for rv in pymc_model.free_RVs:
        way = pymc_model.rvs_to_transforms.get(rv)
        if way is not None and way.name not in _EXACT_TRANSFORMS:
            raise InputError(
                f"A bound needs a normalised prior, and that of {rv.name} may not be one under its "
                f"transform {way.name!r}. Write it with scalar distributions, such as two sds "
                "and a uniform correlation."
            )


def check_chosen_beforehand(model: BuiltModel) -> None:
    """Refuse a model that takes anything but its rows from the data."""
    taken = taken_from_data(model)
    if taken:
        raise InputError(
            f"The model takes from the data {taken}, which voids a bound. State those numbers in "
            "build, from what you knew before these rows."
        )
