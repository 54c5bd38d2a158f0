"""A PyTensor graph of one draw, run on many draws at once by NumPy.

Each operation then works on a large array, so compiling would save little, and would take seconds.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.inference import backend


def _log1mexp(x: Array) -> Array:
    return np.where(x < -np.log(2), np.log1p(-np.exp(x)), np.log(-np.expm1(x)))


# PyTensor would compute these scalar operations an element at a time.
_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Add": lambda *terms: reduce(np.add, terms),
    "Mul": lambda *factors: reduce(np.multiply, factors),
    "Softplus": lambda x: np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x))),
    "Log1mexp": _log1mexp,
    "Clip": np.clip,
    "Cast": np.asarray,
    "Identity": np.asarray,
    "Second": lambda model, value: np.broadcast_arrays(model, value)[1],
}


class ArrayGraph:
    """Some outputs as a function of named inputs, with the draws on a new first axis.

    The ``drawn`` inputs have that axis, and the ``fixed`` ones are the same for all the draws. An
    output is NaN for a draw whose parameters PyMC would reject.
    """

    def __init__(
        self, outputs: Sequence[Any], drawn: Mapping[str, Any], fixed: Mapping[str, Any]
    ) -> None:
        from pytensor.graph.replace import vectorize_graph
        from pytensor.graph.traversal import ancestors, toposort
        from pytensor.tensor import tensor

        with backend.quiet():
            outputs = _simplified(outputs)
            used = set(ancestors(outputs))
            batched = {
                one: tensor(dtype=one.dtype, shape=(None, *one.type.shape))
                for one in drawn.values()
                if one in used
            }
            self._axes = [output.ndim + 1 for output in outputs]
            self._outputs = vectorize_graph(outputs, batched) if batched else outputs
        self._inputs = {name: batched[one] for name, one in drawn.items() if one in batched}
        self._inputs |= {name: one for name, one in fixed.items() if one in used}
        self._nodes = list(toposort(self._outputs))
        self._constants = {
            one: one.data if hasattr(one, "data") else one.get_value()
            for one in ancestors(self._outputs)
            if one.owner is None and one not in self._inputs.values()
        }
        self._last_use = {one: node for node in self._nodes for one in node.inputs}
        for node in self._nodes:
            node.op.prepare_node(node, None, None, "py")

    @property
    def needs(self) -> set[str]:
        """The names of the inputs that the outputs depend on."""
        return set(self._inputs)

    def __call__(self, values: Mapping[str, Any]) -> list[Array]:
        return self.given(values)({})

    def given(self, values: Mapping[str, Any]) -> Callable[[Mapping[str, Any]], list[Array]]:
        """Compute all that these inputs allow, and return a function of the remaining ones."""
        known = self._constants | self._named(values)
        waiting = self._run(self._nodes, known)

        def finish(rest: Mapping[str, Any]) -> list[Array]:
            found = known | self._named(rest)
            self._run(waiting, found)
            return [
                np.array(found[output], copy=None, ndmin=axes)
                for output, axes in zip(self._outputs, self._axes, strict=True)
            ]

        return finish

    def _named(self, values: Mapping[str, Any]) -> dict[Any, Any]:
        return {
            one: np.asarray(values[name], dtype=one.dtype)
            for name, one in self._inputs.items()
            if name in values
        }

    def _run(self, nodes: Sequence[Any], known: dict[Any, Any]) -> list[Any]:
        """Add to ``known`` what the nodes give, and return those that lack an input."""
        waiting, kept = [], set(self._outputs)
        with np.errstate(all="ignore"):
            for node in nodes:
                if not all(one in known for one in node.inputs):
                    waiting.append(node)
                    kept.update(node.inputs)
                    continue
                results = _performed(node, [known[one] for one in node.inputs])
                known.update(zip(node.outputs, results, strict=True))
                for one in node.inputs:
                    if self._last_use[one] is node and one not in kept:
                        known.pop(one, None)
        return waiting


def _performed(node: Any, inputs: list[Any]) -> list[Any]:
    op = node.op
    scalar = type(getattr(op, "scalar_op", None)).__name__
    if type(op).__name__ == "Elemwise" and scalar in _ELEMENTWISE:
        dtype = node.outputs[0].dtype
        # Small integers would overflow, or turn into half precision.
        return [np.asarray(_ELEMENTWISE[scalar](*(np.asarray(one, dtype) for one in inputs)))]
    if type(getattr(op, "core_op", None)).__name__ == "Join":
        return [_joined(op.core_op, inputs)]
    if type(getattr(op, "core_op", op)).__name__.startswith("AdvancedSubtensor"):
        _check_codes(node, inputs)
    storage: list[list[Any]] = [[None] for _ in node.outputs]
    op.perform(node, inputs, storage)
    return [cell[0] for cell in storage]


def _check_codes(node: Any, inputs: list[Any]) -> None:
    """Refuse a negative index from the data. To pandas -1 is no group, and to NumPy the last."""
    for variable, index in zip(node.inputs[1:], inputs[1:], strict=True):
        is_computed = isinstance(index, np.ndarray) and not hasattr(variable, "data")
        if is_computed and index.dtype.kind == "i" and index.min(initial=0) < 0:
            raise IndexError(f"the code {index.min()} is negative")


def _joined(join: Any, inputs: list[Any]) -> Array:
    """Concatenate for all the draws at once, where PyTensor would loop over them."""
    axis, parts = (join.axis, inputs) if hasattr(join, "axis") else (inputs[0].item(), inputs[1:])
    draws = max(len(part) for part in parts)
    whole = [np.broadcast_to(part, (draws, *part.shape[1:])) for part in parts]
    return np.concatenate(whole, axis=axis + 1 if axis >= 0 else axis)


def _simplified(outputs: Sequence[Any]) -> list[Any]:
    """Return graphs in their numerically stable form, made only of operations that vectorise."""
    import pytensor.tensor as pt
    from pymc.logprob.utils import CheckParameterValue
    from pytensor.compile.builders import OpFromGraph
    from pytensor.graph.fg import FunctionGraph
    from pytensor.graph.replace import clone_replace
    from pytensor.graph.rewriting.utils import rewrite_graph
    from pytensor.raise_op import CheckAndRaise

    def expanded(node: Any) -> list[Any] | None:
        if isinstance(node.op, CheckParameterValue) and node.outputs[0].dtype.startswith("float"):
            value, *conditions = node.inputs
            return [pt.switch(pt.all(conditions), value, np.nan).astype(value.dtype)]
        if isinstance(node.op, CheckAndRaise):
            return [node.inputs[0]]
        if isinstance(node.op, OpFromGraph):
            inner = dict(zip(node.op.inner_inputs, node.inputs, strict=True))
            # From PyTensor 3 an inner graph is frozen, and must be bound.
            if hasattr(node.op.fgraph, "bind"):
                return list(node.op.fgraph.bind(inner))
            return list(clone_replace(list(node.op.inner_outputs), inner))
        return None

    def expand(graph: Any) -> None:
        for node in reversed(graph.toposort()):
            new = expanded(node) if node in graph.apply_nodes else None
            if new is not None:
                graph.replace_all(list(zip(node.outputs, new, strict=True)), import_missing=True)
                expand(graph)
                return

    graph = FunctionGraph(outputs=clone_replace(list(outputs)), clone=False)
    graph = rewrite_graph(graph, include=("ShapeOpt", "canonicalize", "stabilize"), clone=False)
    graph = FunctionGraph(outputs=clone_replace(list(graph.outputs)), clone=False)
    expand(graph)
    return list(graph.outputs)
