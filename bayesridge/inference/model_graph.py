"""A PyMC model's formulas, as functions of many draws and of the values in its containers."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.layout import Layout
from bayesridge.inference import backend
from bayesridge.inference.array_graph import ArrayGraph
from bayesridge.inference.compilation import PyMCModel, containers_of, reusing
from bayesridge.inference.graphs import layout_of, plain

_PROBES = 4


def graph_of(model: PyMCModel) -> "ModelGraph":
    """Return a model's formulas, which are shared by the models that differ only in their data."""
    with reusing(model, ModelGraph) as graph:
        return graph


def data_of(model: PyMCModel) -> dict[str, Array]:
    """Return a copy of the value in each of a model's containers."""
    return {name: np.array(one.get_value()) for name, one in containers_of(model).items()}


class ModelGraph:
    """The formulas of a model, each made when it is first needed.

    Attributes
    ----------
    layout : dict
        The shape and the labels of each parameter.
    probes : dict of (draws, ...)
        A few scattered values of the parameters, at which a model is tried before any sampling.
    """

    def __init__(self, model: PyMCModel) -> None:
        self.model = model
        self.layout: Layout = layout_of(model)
        self.parameters = {rv.name: rv.type(name=rv.name) for rv in model.free_RVs}
        self._containers = containers_of(model)
        self.data = {name: one.type(name=name) for name, one in self._containers.items()}
        self._made: dict[Any, Any] = {}

        with backend.quiet(), np.errstate(all="ignore"):
            start = backend.import_pymc().initial_point.make_initial_point_fn(
                model=model,
                jitter_rvs={rv for rv in model.free_RVs if rv.dtype.startswith("float")},
                return_transformed=False,
            )
            points = [start(seed) for seed in range(_PROBES)]
        self.probes = {name: np.array([own[name] for own in points]) for name in self.parameters}

    def detached(self, variables: Sequence[Any]) -> list[Any]:
        """Return variables as functions of `parameters` and `data`, apart from the model."""
        from pytensor.graph.replace import clone_replace

        inputs = {rv: self.parameters[rv.name] for rv in self.model.free_RVs}
        inputs |= {one: self.data[name] for name, one in self._containers.items()}
        return [
            inputs.get(one, own)
            for one, own in zip(variables, clone_replace(list(variables), inputs), strict=True)
        ]

    def function(self, outputs: Sequence[Any], **fixed: Any) -> ArrayGraph:
        """Return detached outputs as a function of the parameters, the data and further inputs."""
        return ArrayGraph([plain(one) for one in outputs], self.parameters, self.data | fixed)

    def once(self, key: Any, make: Callable[[], Any]) -> Any:
        """Return the result of ``make``, which is called only the first time for each key."""
        if key not in self._made:
            with backend.quiet():
                self._made[key] = make()
        return self._made[key]

    @cached_property
    def _observations(self) -> ArrayGraph:
        values = [self.model.rvs_to_values[rv] for rv in self.model.observed_RVs]
        return self.function(self.detached(values))

    def observations(self, data: Mapping[str, Array]) -> dict[str, Array]:
        """Return what each observed variable observes."""
        if not self.model.observed_RVs:
            return {}
        found = self._observations(self.probes | dict(data))
        return {rv.name: own[0] for rv, own in zip(self.model.observed_RVs, found, strict=True)}

    def values(self, name: str, inputs: Mapping[str, Array]) -> Array:
        """Return the draws of a parameter or of a Deterministic."""
        return np.asarray(self.formula_of(name)(inputs)[0])

    def formula_of(self, name: str) -> ArrayGraph:
        """Return one of the model's variables as a function of the parameters and the data."""
        found: ArrayGraph = self.once(
            name, lambda: self.function(self.detached([self.model[name]]))
        )
        return found

    def log_priors(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Return the terms (draws, ...) of each parameter's log prior, without any potential."""

        def make() -> ArrayGraph:
            pm, free = backend.import_pymc(), self.model.free_RVs
            laws = [
                rv.owner.op.make_node(*self.detached(rv.owner.inputs)).outputs[rv.index]
                for rv in free
            ]
            terms = [
                pm.logp(law, self.parameters[rv.name], warn_rvs=False)
                for rv, law in zip(free, laws, strict=True)
            ]
            return self.function(terms)

        draws = len(inputs[next(iter(self.parameters))])
        terms = self.once(("log priors",), make)(inputs)
        return {
            name: np.broadcast_to(term, (draws, *term.shape[1:]))
            for name, term in zip(self.parameters, terms, strict=True)
        }
