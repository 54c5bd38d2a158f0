"""Draws from other samplers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._arviz import containers, mixing
from bayesridge._arviz.sources import as_trace
from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns, Rows
from bayesridge._base.labels import (
    MAYBE_INTERCEPT,
    Labels,
    check_rows,
    index_of,
    intercept_first,
    labels_of,
    order_of,
)
from bayesridge._base.provenance import Provenance, from_parts, provenance_of
from bayesridge.errors import InputError, warn
from bayesridge.posterior.coefficients import CoefficientPosterior, given_names
from bayesridge.posterior.draws import FINGERPRINTS, LOG_PRIOR, Draws
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import stated
from bayesridge.posterior.top_level import top_level_stats
from bayesridge.posterior.trace_likelihood import likelihood_of
from bayesridge.posterior.variables import Variable, flatten
from bayesridge.posterior.weights import LOG_WEIGHT, MOST_PARETO_K


def from_draws(
    draws: Any,
    *,
    coef: str | Sequence[str] = "w",
    noise_sd: str | ArrayLike | None = None,
    intercept: bool | str = False,
    names: Sequence[str] | None = None,
    log_weights: str | ArrayLike | None = None,
    likelihood: Likelihood | None = None,
) -> Draws:
    """Return a posterior made of any sampler's draws.

    Parameters
    ----------
    draws : ArviZ data, dict, DataFrame, paths or (chain, draw, p)
        The sampler's output: ArviZ data of either generation, a dict of arrays (chain, draw, ...),
        a table with a row for each draw, CmdStan's file of each chain, or an array of coefficients.
    coef : str or list of str
        The variable that holds the coefficients. Text labels on it name them; without any, they
        are in the order of the columns of X. A list joins variables or columns, which give the
        coefficients their names. A DataFrame without ``w`` gives all its other columns.
    noise_sd : str, float or (chain, draw), optional
        The noise sd's variable, its known value or its draws. Only densities and intervals for a
        new observation need it. By default a variable or constant called ``noise_sd`` is used if
        there is one.
    intercept : bool or str
        True if one coefficient is an intercept that has no column in X: the one that is labelled
        so, or else the first. Or the name of a separate variable that holds it.
    names : list of str, optional
        The columns of X, which `predict` then checks. Labelled draws are put in this order.
    log_weights : str or (chain, draw), optional
        The logs of importance weights, up to a constant, or their variable. With them an array of
        draws may be (draw, p). It warns if a few draws carry too much of the weight.
    likelihood : optional
        One of `bayesridge.likelihoods`, if the model's noise is not Gaussian. With
        ``StudentT(dof)``, ``noise_sd`` gives the scale.

    Returns
    -------
    Draws
        The posterior, which the evaluators, `diagnose` and `agreement` take. If the trace shows
        that its noise is not Gaussian, and no ``likelihood`` is given, only 0-1 and logistic loss
        score it.

    Examples
    --------
    >>> from_draws(np.arange(8.0).reshape(2, 4, 1), noise_sd=0.5).mean
    array([3.5])
    """
    if hasattr(draws, "iloc") and draws.ndim == 2:
        draws, (noise_sd, log_weights) = _as_columns(
            draws, noise_sd=noise_sd, log_weights=log_weights
        )
    trace = as_trace(draws, coef if isinstance(coef, str) else "w")
    others: dict[str, Array] = {}
    stats, labels = ({}, labels_of(draws)) if trace is None else (trace.stats, None)
    if trace is not None:
        if hasattr(draws, "iloc") and isinstance(coef, str) and coef == "w" not in trace.variables:
            taken = [name for name in (noise_sd, intercept, log_weights) if isinstance(name, str)]
            coef = [name for name in trace.columns if name not in ("noise_sd", *taken)]
        draws, noise_sd, labels, others = _select(trace, coef, noise_sd, intercept)
        if isinstance(log_weights, str):
            others.pop(log_weights, None)
        log_weights = _per_trace(trace, "log_weights", log_weights)
    elif any(
        isinstance(name, str) for name in (noise_sd, intercept, log_weights)
    ) or not isinstance(coef, str):
        raise InputError(
            "An array has no named variables. Pass noise_sd, intercept and log_weights as values, "
            "and name the coefficients with names=."
        )
    values = checks.numbers("draws", draws)
    if log_weights is not None and values.ndim == 2:
        values = values[None]
    if values.ndim != 3:
        raise InputError(
            f"The draws must have shape (chain, draw, coefficient), but have {values.shape}. "
            "For a single chain pass draws[None]."
        )
    noise = None if noise_sd is None else checks.positives("noise_sd", noise_sd).copy()
    if noise is not None and noise.ndim:
        noise = _per_draw("noise_sd", noise, values)
    order, columns = Columns.arranged(labels, names, values.shape[-1], bool(intercept))
    values = values.take(order, axis=-1)
    if log_weights is not None:
        stats[LOG_WEIGHT] = _per_draw("log_weights", np.array(log_weights, dtype=float), values)
    if likelihood is None and trace is not None:
        likelihood = likelihood_of(trace, values, noise)
    if trace is not None and (terms := trace.sampled(LOG_PRIOR)):
        stats |= top_level_stats(terms, trace.variables, values, noise)
    seen = None if trace is None else _seen_by(trace)
    posterior = Draws(values, noise, columns, stats, None, others, seen, stated(likelihood, noise))
    if LOG_WEIGHT in stats and (k := mixing.pareto_k(stats[LOG_WEIGHT])) > MOST_PARETO_K:
        warn(
            f"A few draws carry too much of the weight (Pareto k is {k:.2f}, above "
            f"{MOST_PARETO_K}), so no estimate or error is reliable. Use a wider proposal."
        )
    return posterior


def _as_columns(table: Any, **arguments: Any) -> tuple[Any, list[Any]]:
    """Move arguments with a value for each row into the table, whose rows will be sorted."""
    for name, given in arguments.items():
        if np.shape(given) == (len(table),):
            check_rows(draws=table.index, **{name: index_of(given, -1)})
            table, arguments[name] = table.assign(**{f"({name})": np.asarray(given)}), f"({name})"
    return table, list(arguments.values())


def _select(
    trace: containers.Trace, coef: str | Sequence[str], noise_sd: Any, intercept: bool | str
) -> tuple[Array, Any, Labels, dict[str, Array]]:
    """Return the coefficients, the noise sd, the coefficients' labels and the other variables."""
    variables = trace.variables
    known = {k: v.reshape(()) for k, v in trace.fixed("constant_data").items() if v.size == 1}
    if noise_sd is None and "noise_sd" in variables | known:
        noise_sd = "noise_sd"
    if isinstance(noise_sd, str) and noise_sd in known.keys() - variables.keys():
        noise_sd = known[noise_sd]
    listed = [coef] if isinstance(coef, str) else list(coef)
    used = [name for name in (*listed, noise_sd, intercept) if isinstance(name, str)]
    if not listed or len(set(used)) < len(used):
        raise InputError(f"coef, noise_sd and intercept name {used}. Name each variable once.")
    noise_sd = _per_trace(trace, "noise_sd", noise_sd)
    parts = {name: _per_trace(trace, "coef", str(name)) for name in listed}
    if (
        len(parts) == 1
        and listed[0] in variables
        and (listed[0] == coef or parts[listed[0]].ndim > 2)
    ):
        draws, labels = np.atleast_3d(parts[listed[0]]), trace.labels(listed[0])
    else:
        axes = {name: trace.axis_labels(name) if name in variables else () for name in parts}
        entries, flat = flatten({name: Variable(parts[name], axes[name]) for name in parts})
        draws, labels = np.moveaxis(flat, 0, -1), tuple(entries)
    if isinstance(intercept, str) and draws.ndim == 3:
        level = _per_draw(intercept, _per_trace(trace, "intercept", intercept), draws)
        draws = np.concatenate([level[..., None], draws], axis=-1)
        labels = labels and ("intercept", *labels)
    others = {name: values for name, values in variables.items() if name not in used}
    scalars = [name for name, values in others.items() if values.size == draws[..., 0].size]
    for name in filter(MAYBE_INTERCEPT.fullmatch, () if intercept else scalars):
        warn(
            f"The draws have a variable {name!r}, which predictions will leave out. "
            f"If it is an intercept, pass intercept={name!r}."
        )
    return draws, noise_sd, labels, others


def _per_trace(trace: containers.Trace, argument: str, given: Any) -> Any:
    """Return the values of an argument that may name a variable, or be labelled by draw."""
    if isinstance(given, str):
        checks.choice("variable", given, named := trace.variables | trace.columns)
        return named[given]
    if containers.is_container(given) and (given := trace.on_draws(given)) is None:
        raise InputError(f"{argument} lacks some of the draws. Select the same draws of both.")
    return given


def _per_draw(name: str, values: Array, draws: Array) -> Array:
    chains, length = shape = draws.shape[:2]
    if values.shape not in (shape, (*shape, 1), (length,) if chains == 1 else shape):
        raise InputError(
            f"{name} has shape {values.shape}. Give it one value for each draw, {shape}."
        )
    return values.reshape(shape)


def _seen_by(trace: containers.Trace) -> Provenance:
    """Return our own record if the trace has one, and otherwise that of its observed targets."""
    if (prints := trace.fixed("constant_data").get(FINGERPRINTS)) is not None:
        return from_parts([prints.astype(np.uint64)])
    observed = (y[np.isfinite(y)].astype(float) for y in trace.fixed("observed_data").values())
    return provenance_of(*(Rows.of(np.full((y.size, 1), np.pi), y) for y in observed if y.size))


def beside(draws: Draws, exact: CoefficientPosterior, known_noise_sd: float | None) -> Draws:
    """Put draws on the columns of ``exact``: by name if they have those names, else in order."""
    features, extra = exact.features, len(draws.names) - len(exact.features)
    if draws._batch or extra not in ((1,) if draws._columns.intercept else (0, 1)):
        raise InputError(
            f"The draws have the coefficients {list(draws.names)}, but the data have the columns "
            f"{list(features)}. Give the draws one for each, and at most an intercept before them."
        )
    if exact._columns.intercept and not extra:
        _refuse_lost_intercept(draws, exact)
    noise_sd = draws.noise_sd
    if noise_sd is None and known_noise_sd is not None and draws.likelihood.takes_noise:
        noise_sd = np.asarray(known_noise_sd)
    return _on_columns(draws, replace(exact._columns, intercept=extra == 1), noise_sd)


def on_coefficients_of(exact: CoefficientPosterior, draws: Draws) -> Draws:
    """Return the draws in the order of ``exact``, which must be over the same coefficients."""
    if len(draws.names) != len(exact.names):
        if exact._columns.intercept and len(draws.names) == len(exact.features):
            _refuse_lost_intercept(draws, exact)
        raise InputError(
            f"The draws have the coefficients {list(draws.names)}, but the exact posterior has "
            f"{list(exact.names)}. Give both the same columns and intercept."
            + " If the last is a log noise sd, pass model.target(X, y).to_draws(samples)."
            * (len(draws.names) == len(exact.names) + 1 and draws.noise_sd is None)
        )
    return _on_columns(draws, exact._columns, draws.noise_sd)


def coefficients_alone(draws: Draws) -> Draws:
    """Return the draws without any other variable."""
    return Draws(draws.coef, None, draws._columns, draws.sample_stats)


def _on_columns(draws: Draws, columns: Columns, noise_sd: Array | None) -> Draws:
    given, order = given_names(draws), None
    if given is not None and (columns.labelled or set(columns.features) <= set(given)):
        order = order_of(given, columns.names, "The draws have")
        if set(given).isdisjoint(columns.features):
            warn(
                f"The draws' coefficients {list(given)} are taken to be, in order, those of "
                f"{list(columns.features)}."
            )
    elif given is not None and columns.intercept:
        order = intercept_first(given)
    coef, kept = draws.coef[..., order or slice(None)], (draws.provenance, draws.likelihood)
    return Draws(coef, noise_sd, columns, draws.sample_stats, None, draws._others, *kept)


def _refuse_lost_intercept(draws: Draws, exact: CoefficientPosterior) -> None:
    """Refuse draws with a spare variable that is named, or placed, like the exact intercept."""
    level, margin = exact.mean[0], 4 * exact.sd[0]
    for name, values in draws._others.items():
        placed = abs(values.mean() - level) < margin < abs(level)
        if values.size == draws.coef[..., 0].size and (MAYBE_INTERCEPT.fullmatch(name) or placed):
            raise InputError(
                f"The exact model has an intercept, and the draws' variable {name!r} seems to be "
                f"one. Pass intercept={name!r} to from_draws (--intercept-variable), or compare "
                "with a model that has none (--plain)."
            )
