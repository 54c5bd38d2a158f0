"""Our likelihoods as PyMC's distributions, and PyMC's as ours."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.inference.compilation import PyMCModel
from bayesridge.posterior.likelihoods import Bernoulli, Poisson, StudentT
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN

WANTED = (
    "The evaluators score only a Normal, StudentT, Bernoulli (logit) or Poisson (log) likelihood "
    "of X @ w + intercept"
)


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


class Observation(NamedTuple):
    """A model's likelihood, its targets, and x'w and the noise as functions of its parameters."""

    likelihood: Likelihood
    y: Array
    at: Callable[..., list[Array]]


def observation_in(model: PyMCModel) -> Observation:
    """Read the likelihood of a user's model, unless it is none of ours."""
    import pytensor
    import pytensor.tensor as pt

    count = len(model.observed_RVs)
    if count != 1:
        raise InputError(f"{WANTED}, but the model has {count} observed variables.")
    node = model.observed_RVs[0].owner
    likelihood: Likelihood
    match node.op.name, node.op.dist_params(node):
        case "normal", outputs:
            likelihood = GAUSSIAN
        case "t", (dof, *outputs):
            likelihood = StudentT(_fixed_dof(dof))
        case "bernoulli", (p,):
            likelihood, outputs = Bernoulli(), [_undone("sigmoid", p, pt.log(p) - pt.log1p(-p))]
        case "poisson", (rate,):
            likelihood, outputs = Poisson(), [_undone("exp", rate, pt.log(rate))]
        case _:
            raise InputError(f"{WANTED}, but this likelihood is {node.op.name or node.op}.")
    options = {"mode": "FAST_COMPILE", "on_unused_input": "ignore"}
    observed = pytensor.function([], model.rvs_to_values[model.observed_RVs[0]], **options)()
    return Observation(likelihood, observed, pytensor.function(model.free_RVs, outputs, **options))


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


def _fixed_dof(dof: Any) -> float:
    import pymc as pm

    values = pm.draw(dof, 5, random_seed=0, mode="FAST_COMPILE")
    if np.ptp(values) > 0:
        raise InputError(
            "The evaluators score a StudentT likelihood with one fixed nu, but this nu varies. "
            "Fix it. To judge this model's draws, agreement(trace, model) needs no such form."
        )
    return float(values.flat[0])
