"""Our likelihoods as PyMC's distributions, and PyMC's as ours."""

from typing import Any, NamedTuple

import numpy as np

from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN


def observe(pm: Any, likelihood: Likelihood, predictor: Any, sd: Any, **data: Any) -> Any:
    """Add the observed variable ``y`` to the PyMC model that is open."""
    match likelihood:
        case Bernoulli():
            return pm.Bernoulli("y", logit_p=predictor, **data)
        case Poisson():
            return pm.Poisson("y", mu=pm.math.exp(predictor), **data)
        case StudentT(dof, scale):
            return pm.StudentT("y", nu=dof, mu=predictor, sigma=scale, **data)
    return pm.Normal("y", mu=predictor, sigma=sd, **data)


class Family(NamedTuple):
    """One of our likelihoods, with the graphs of its linear predictor and of any noise sd."""

    likelihood: Likelihood
    outputs: list[Any]


def family_of(rv: Any) -> Family | None:
    """Return the family of an observed variable, or None if it is none of ours."""
    import pytensor.tensor as pt
    from pytensor.graph.traversal import graph_inputs

    op = rv.owner.op
    if op.name not in ("normal", "t", "bernoulli", "poisson"):
        return None
    first, *others = op.dist_params(rv.owner)
    if op.name == "normal":
        return Family(GAUSSIAN, [first, *others])
    if op.name == "bernoulli":
        return Family(Bernoulli(), [_undone("sigmoid", first, pt.log(first) - pt.log1p(-first))])
    if op.name == "poisson":
        return Family(Poisson(), [_undone("exp", first, pt.log(first))])
    if not all(hasattr(one, "data") for one in graph_inputs([first])):
        return None
    dof = np.unique(first.eval(mode="FAST_COMPILE"))
    return Family(StudentT(float(dof[0])), others) if len(dof) == 1 else None


def _undone(function: str, value: Any, inverse: Any) -> Any:
    """Return the argument of the function that made a value, since inverting it loses digits."""
    while value.owner is not None and len(value.owner.inputs) == 1:
        name = type(getattr(value.owner.op, "scalar_op", value.owner.op)).__name__.lower()
        if name == function:
            return value.owner.inputs[0]
        # A pm.Deterministic wraps its value.
        if name not in ("identity", "viewop"):
            break
        value = value.owner.inputs[0]
    return inverse
