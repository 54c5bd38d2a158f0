"""From a model and its rows to a PyMC model, and from any method's trace back to draws."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from bayesridge._arviz import containers
from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.learners.conjugate import prior_of, single_fit
from bayesridge.learners.specification import Specification, likelihood_in, power_of, prior_stats
from bayesridge.learners.whitening import Whitening, compact_data
from bayesridge.mcmc.graphs import at_each, function_of, parameters_of
from bayesridge.mcmc.textbook import ConjugateModel, Twinned, specified, textbook_twin
from bayesridge.mcmc.user_model import Build, build_user_model
from bayesridge.posterior.components import Sampled
from bayesridge.posterior.draws import Draws

_SCALES = ("scale", "noise_sd")


class Translation(NamedTuple):
    """A PyMC model, or None and the data of the compact twin, and the reader of the traces."""

    model: Any
    data: Mapping[str, Array]
    read: Callable[[Any], Draws]


def translate(model: Twinned | Build, rows: Rows, textbook: bool) -> Translation:
    """Return what a method needs to infer ``model`` from one data set."""
    if callable(model):
        built, read_own = build_user_model(model, rows)
        return Translation(built, {}, read_own)
    if textbook or not isinstance(model, ConjugateModel):
        return _row_by_row(*specified(model, rows))
    exact = single_fit(model, rows)
    whitening = Whitening.of(exact)

    def read(trace: Any) -> Draws:
        arrays = containers.Trace(trace)
        return _draws(
            exact.model, rows, Sampled(*whitening.restore(arrays.variables), {}), arrays.stats
        )

    return Translation(None, compact_data(exact.model, rows, whitening), read)


def _row_by_row(model: Specification, rows: Rows) -> Translation:
    twin = textbook_twin(model, rows)

    def read(trace: Any) -> Draws:
        free, derived, stats = parameters_of(twin, trace)
        if "w" not in (found := derived | free):
            coefficients = function_of(twin.free_RVs, [twin["w"]], mode="FAST_COMPILE")
            found["w"] = at_each(coefficients, *free.values())[0]
        scales = {k: checks.positives(f"The draws of {k}", free[k]) for k in _SCALES if k in free}
        noise_sd: Any = scales.pop("noise_sd", None)
        if noise_sd is None and "noise_sd" in twin.named_vars:
            noise_sd = np.asarray(twin["noise_sd"].get_value())
        return _draws(model, rows, Sampled(found["w"], noise_sd, scales), stats)

    return Translation(twin, {}, read)


def _draws(model: Specification, rows: Rows, found: Sampled, stats: Mapping[str, Array]) -> Draws:
    known = provenance_of(rows, prior_of(model)), likelihood_in(model), power_of(model), model
    stats = {**stats, **prior_stats(model, rows.columns, found)}
    return Draws(found.coef, found.noise_sd, rows.columns, stats, rows, found.others, *known)
