"""A Bambi model as a PyMC model that has the variables of its trace.

Bambi samples the intercept of centred predictors, and stores the plain one under the same name. It
also drops the standard offsets of each group term from its trace.
"""

from typing import Any

import numpy as np

from bayesridge.draws.base import Draws
from bayesridge.draws.variables import matched
from bayesridge.inference import backend
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.graphs import UNCOMPILED, at_each, function_of, layout_of

_CENTRED, _OFFSET = "_centered", "_offset"


def is_bambi(value: object) -> bool:
    """Return whether this is a Bambi model, without importing Bambi."""
    return any(kind.__module__ == "bambi.models" for kind in type(value).__mro__)


def pymc_model_of(bambi_model: Any) -> PyMCModel:
    """Return a copy of its PyMC model, in which ``Intercept`` is the trace's."""
    from bambi.utils import get_aliased_name

    pm = backend.import_pymc()
    with backend.quiet():
        if not bambi_model.built:
            bambi_model.build()
        model = bambi_model.backend.model.copy()
    order = [rv.name for rv in bambi_model.backend.model.free_RVs]
    model.free_RVs.sort(key=lambda rv: order.index(rv.name))
    # As in the trace, nothing has a value for each row.
    for one in list(model.deterministics):
        if "__obs__" in model.named_vars_to_dims.get(one.name, ()):
            model.deterministics.remove(one)

    for built in bambi_model.backend.distributional_components.values():
        terms = built.component
        if not (bambi_model.center_predictors and terms.intercept_term and terms.common_terms):
            continue
        name = get_aliased_name(terms.intercept_term)
        centred, dims = model.named_vars.pop(name), model.named_vars_to_dims.pop(name, None)
        centred.name = name + _CENTRED
        model.add_named_variable(centred, dims)
        slopes = [
            model[get_aliased_name(term)].reshape((-1, *centred.shape))
            for term in terms.common_terms.values()
        ]
        shift = built.design_matrix_without_intercept.mean(axis=0) @ pm.math.concatenate(slopes)
        pm.Deterministic(name, centred - shift, model=model, dims=dims)
    return model


def with_hidden_parameters(draws: Draws, model: PyMCModel) -> Draws:
    """Return Bambi's trace with the parameters of `pymc_model_of` that it leaves out."""
    layout = layout_of(model)
    sources = {name: name.removesuffix(_OFFSET).removesuffix(_CENTRED) for name in layout}
    hidden = [name for name in layout if name not in draws.variables and sources[name] != name]
    if not hidden:
        return draws
    stored = {sources[name] if name in hidden else name: axes for name, axes in layout.items()}
    found = matched(draws, stored).variables
    variables = {name: found[sources[name] if name in hidden else name] for name in layout}

    # Each stored variable is linear in its hidden one, entry by entry.
    derive = function_of(model.free_RVs, [model[sources[name]] for name in hidden], **UNCOMPILED)
    at_0, at_1 = (
        at_each(
            derive, *(np.full_like(v, value) if k in hidden else v for k, v in variables.items())
        )
        for value in (0.0, 1.0)
    )
    for name, start, end in zip(hidden, at_0, at_1, strict=True):
        variables[name] = (variables[name] - start) / (end - start)
    labels = {name: axes.labels for name, axes in (stored | layout).items()}
    return Draws(found | variables, sample_stats=draws.sample_stats, labels=labels)
