"""Compiling a PyMC model only when no earlier one differs from it in data alone."""

import operator
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar
from weakref import WeakKeyDictionary

from bayesridge._base.arrays import Array

if TYPE_CHECKING:
    import pymc as pm

#: A model as PyMC holds it, with its data.
PyMCModel: TypeAlias = "pm.Model"
Made = TypeVar("Made")


class _Graph(NamedTuple):
    """What a model computes, apart from the values in its ``pm.Data`` containers."""

    layout: list[tuple[str, Any]]
    inputs: list[Any]
    outputs: list[Any]

    @classmethod
    def of(cls, model: PyMCModel) -> "_Graph":
        import joblib

        data, lengths = list(model.data_vars), _lengths(model)
        layout = [(value.name, value.get_value().shape) for value in data]
        layout += [(size.name, int(size.get_value())) for size in lengths]
        # What is compiled labels its draws as the first model did.
        layout += [(name, model.named_vars_to_dims.get(name)) for name in model.named_vars]
        layout += [(dim, joblib.hash(labels)) for dim, labels in model.coords.items()]
        outputs = _outputs_of(model)
        inputs = [*model.value_vars, *data, *lengths]
        # A graph shares its arrays with the user, who may change them after it was compiled.
        starts = list(model.rvs_to_initial_values.values())
        symbolic = [start for start in starts if hasattr(start, "owner")]
        held = [start for start in starts if not hasattr(start, "owner")]
        held += _held_values([*outputs, *symbolic], inputs)
        layout += [("held", joblib.hash(value)) for value in held]
        return cls(layout, inputs, outputs)

    def matches(self, other: "_Graph") -> bool:
        from pytensor.graph.basic import equal_computations

        return (
            self.layout == other.layout
            and len(self.outputs) == len(other.outputs)
            and equal_computations(self.outputs, other.outputs, self.inputs, other.inputs)
        )


_OUTPUTS: WeakKeyDictionary[PyMCModel, tuple[list[Any], list[Any]]] = WeakKeyDictionary()


def _outputs_of(model: PyMCModel) -> list[Any]:
    """Return the graphs of a model's density and variables, which are slow to derive again."""
    parts = [*model.named_vars.values(), *model.rvs_to_values.values()]
    parts += model.rvs_to_transforms.values()
    earlier, outputs = _OUTPUTS.get(model, ([], []))
    if len(earlier) != len(parts) or not all(map(operator.is_, earlier, parts)):
        outputs = [model.logp(), *model.unobserved_value_vars]
        _OUTPUTS[model] = parts, outputs
    return outputs


def _held_values(outputs: list[Any], inputs: list[Any]) -> Iterator[Any]:
    """Yield the constants and shared values that compiling would copy, in inner graphs too."""
    from pytensor.graph.traversal import ancestors

    for variable in ancestors(outputs):
        if variable.owner is not None:
            yield from _held_values(getattr(variable.owner.op, "inner_outputs", []), inputs)
        elif variable not in inputs:
            shared = hasattr(variable, "get_value")
            yield variable.get_value() if shared else getattr(variable, "data", None)


def containers_of(model: PyMCModel) -> dict[str, Any]:
    """Return a model's ``pm.Data``, and the lengths of its named dimensions, by name."""
    lengths = {f"length of {size.name}": size for size in _lengths(model)}
    return {data.name: data for data in model.data_vars} | lengths


def _lengths(model: PyMCModel) -> list[Any]:
    return [size for size in model.dim_lengths.values() if hasattr(size, "get_value")]


# A study visits all of its models in turn.
_RECENT: deque[tuple[_Graph, Any, Any]] = deque(maxlen=64)
# Threads must take turns, since what is compiled reads the first model's containers.
_TURN = threading.RLock()


@contextmanager
def reusing(model: PyMCModel, make: Callable[[PyMCModel], Made]) -> Iterator[Made]:
    """Yield ``make`` of the first model like this one, whose containers hold this one's data."""
    with _TURN:
        graph = _Graph.of(model)
        found = next((e for e in _RECENT if e[1] == make and graph.matches(e[0])), None)
        if found is None:
            found = (graph, make, make(model))
            _RECENT.appendleft(found)
        pairs = zip(found[0].inputs, graph.inputs, strict=True)
        with _filled({old: own.get_value() for old, own in pairs if hasattr(own, "get_value")}):
            yield found[2]


@contextmanager
def holding(model: PyMCModel, data: Mapping[str, Array]) -> Iterator[None]:
    """Put values in a model's containers, by name, for a ``with`` block."""
    with _TURN, _filled({one: data[name] for name, one in containers_of(model).items()}):
        yield


@contextmanager
def _filled(values: Mapping[Any, Array]) -> Iterator[None]:
    with ExitStack() as borrowed:
        for container, value in values.items():
            # The model's owner may still use it.
            borrowed.callback(container.set_value, container.get_value())
            container.set_value(value)
        yield


@contextmanager
def compiled_for(model: PyMCModel) -> Iterator[Any]:
    """Yield ``model`` compiled for nutpie, with the data that it holds now."""
    from nutpie.sample import CompiledModel

    if isinstance(model, CompiledModel):
        yield model
        return
    with reusing(model, _compile) as compiled:
        yield with_data(compiled, {data.name: data.get_value() for data in model.data_vars})


def with_data(compiled: Any, data: Mapping[str, Array]) -> Any:
    """Return a copy of nutpie's model with other values in some of its containers."""
    for name, values in data.items():
        with suppress(KeyError):  # nutpie knows only the containers that the model uses
            compiled = compiled.with_data(**{name: values})
    return compiled


def _compile(model: PyMCModel) -> Any:
    import nutpie

    return nutpie.compile_pymc_model(model)
