"""The log density of each of a model's priors, at each of some draws."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.draws.base import LOG_PRIOR, Draws
from bayesridge.draws.numpyro_program import Program
from bayesridge.draws.top_level import LOG_PRIOR_OF
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import UNCOMPILED
from bayesridge.inference.hierarchy import top_level, top_level_of_program
from bayesridge.inference.model_graph import ModelGraph, data_of, graph_of

# An exotic prior may have no form for many draws at once.
_NOT_VECTORISED = (NotImplementedError, ValueError, TypeError, IndexError)
_VARIED_DRAWS = 4
# A bound moves a mean by about 0.25 sd if this share of the draws lie within as much of it.
_PRESSING, _NEAR = 0.05, 0.25


def log_priors_of(graph: ModelGraph, data: Mapping[str, Array], draws: Draws) -> dict[str, Array]:
    """Return the terms (chain, draw, ...) of each parameter's log prior, if they can be found."""
    with suppress(*_NOT_VECTORISED):
        terms = graph.log_priors({**draws._theta, **data})
        return {name: own.reshape(*draws._shape, *own.shape[1:]) for name, own in terms.items()}
    return {}


def at_the_top(graph: ModelGraph, log_priors: Mapping[str, Array]) -> dict[str, Array]:
    """Return those of the log priors that are at the model's top level."""
    names = graph.once(("top level",), lambda: top_level(graph.model))
    return {name: log_priors[name] for name in names if name in log_priors}


def stats_by_prior(log_priors: Mapping[str, Array]) -> dict[str, Array]:
    """Return each prior's log density (chain, draw), and their sum, as a sampler's statistics."""
    stats = {
        LOG_PRIOR_OF + name: terms.reshape(*terms.shape[:2], -1).sum(axis=-1)
        for name, terms in log_priors.items()
    }
    if stats:
        stats[LOG_PRIOR] = np.sum(list(stats.values()), axis=0)
    return stats


def potentials_in(model: "PyMCModel | Program") -> list[str]:
    """Return the names of the terms that a model adds to its density."""
    if isinstance(model, Program):
        return model.potentials
    return [one.name for one in model.potentials]


def top_level_terms(model: "PyMCModel | Program", draws: Draws) -> dict[str, Array]:
    """Return the terms (chain, draw, ...) of each top-level prior, and of each potential.

    In a model that observes nothing the potentials must be the likelihood, and are left out.
    """
    if isinstance(model, Program):
        return _of_program(model, draws)
    graph, data = graph_of(model), data_of(model)
    found = at_the_top(graph, log_priors_of(graph, data, draws))
    for name in potentials_in(model) if model.observed_RVs else ():
        with suppress(*_NOT_VECTORISED):
            found[name] = graph.values(name, {**draws._theta, **data}).reshape(*draws._shape, -1)
    return found


def _of_program(program: Program, draws: Draws) -> dict[str, Array]:
    theta = {name: draws._theta[name] for name in program.layout}
    picks = np.linspace(0, np.prod(draws._shape) - 1, _VARIED_DRAWS).astype(int)
    names = top_level_of_program(program, {name: own[picks] for name, own in theta.items()})
    if program.observed:
        names += program.potentials
    densities = program.log_densities(theta)
    return {name: densities[name].reshape(draws._shape) for name in names}


def held_by_bounds(model: "PyMCModel | Program", draws: Draws, names: Iterable[str]) -> list[str]:
    """Return which of these parameters press against the ends of a uniform or truncated prior.

    Raising a prior to a power leaves its ends where they are, so no shift shows that.
    """

    def presses(name: str) -> bool:
        values = draws.variables[name]
        bounds = model.bounds[name] if isinstance(model, Program) else _bounds_of(model, name)
        reach = _NEAR * values.std(axis=(0, 1))
        shares = [np.mean(np.abs(values - bound) < reach, axis=(0, 1)) for bound in bounds]
        return bool(np.max(shares, initial=0) > _PRESSING)

    return [name for name in names if name in draws.variables and presses(name)]


def _bounds_of(model: PyMCModel, name: str) -> list[Array]:
    rv = model[name]
    way = model.rvs_to_transforms.get(rv)
    if not hasattr(way, "args_fn"):
        return []
    ends = [end for end in way.args_fn(*rv.owner.inputs) if end is not None]
    return [np.asarray(end.eval(**UNCOMPILED) if hasattr(end, "eval") else end) for end in ends]
