"""Any sampler's draws as those of a linear model."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns, Rows
from bayesridge._base.labels import MAYBE_INTERCEPT, Labels, check_rows, index_of
from bayesridge._base.provenance import Provenance, from_parts, provenance_of
from bayesridge.draws import mixing
from bayesridge.draws.base import FINGERPRINTS, LOG_PRIOR, Draws
from bayesridge.draws.groups import Groups, is_arviz
from bayesridge.draws.linear import LinearDraws, linear_parameters
from bayesridge.draws.reader import read_draws
from bayesridge.draws.top_level import top_level_stats
from bayesridge.draws.trace_likelihood import likelihood_of
from bayesridge.draws.weights import LOG_WEIGHT, MOST_PARETO_K
from bayesridge.errors import InputError, warn
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import stated
from bayesridge.posterior.model import LinearModel
from bayesridge.posterior.protocols import unwrapped


def as_linear(
    draws: Any,
    *,
    coef: str | Sequence[str] = "w",
    noise_sd: str | ArrayLike | None = None,
    intercept: bool | str = False,
    names: Sequence[str] | None = None,
    log_weights: str | ArrayLike | None = None,
    likelihood: Likelihood | None = None,
) -> LinearDraws:
    """Return any sampler's draws as those of a linear model. `from_draws` has the arguments."""
    source = unwrapped(draws)
    if isinstance(source, LinearDraws):
        options = noise_sd, names, log_weights, likelihood
        if coef == "w" and not intercept and all(option is None for option in options):
            return source
        intercept = intercept or source._columns.intercept
        likelihood = likelihood or source.likelihood
    if isinstance(source, Draws):
        source = source.to_arviz()

    is_table = hasattr(source, "iloc") and source.ndim == 2
    if is_table:
        source, noise_sd = _as_column(source, "noise_sd", noise_sd)
        source, log_weights = _as_column(source, "log_weights", log_weights)
    given = read_draws(source, coef if isinstance(coef, str) else "w")
    groups = given._groups
    if groups is None:
        _refuse_variable_names(coef, noise_sd, intercept, log_weights)
        chosen = _of_array(given, noise_sd, is_weighted=log_weights is not None)
    else:
        if is_table and isinstance(coef, str) and coef == "w" and "w" not in given.variables:
            taken = [name for name in (noise_sd, intercept, log_weights) if isinstance(name, str)]
            coef = [name for name in groups.columns if name not in ("noise_sd", *taken)]
        chosen = _choose(given, groups, coef, noise_sd, intercept)
        if isinstance(log_weights, str):
            chosen.others.pop(log_weights, None)
        log_weights = _looked_up(given, groups, "log_weights", log_weights)

    values = _checked_coefficients(chosen.coef)
    noise = _checked_noise(chosen.noise_sd, values)
    order, columns = Columns.arranged(chosen.labels, names, values.shape[-1], bool(intercept))
    values = values.take(order, axis=-1)

    stats = dict(given.sample_stats)
    if log_weights is not None:
        stats[LOG_WEIGHT] = _per_draw("log_weights", np.array(log_weights, dtype=float), values)
    if groups is not None:
        likelihood = likelihood or likelihood_of(groups, values, noise)
        log_priors = groups.sampled(LOG_PRIOR)
        if log_priors:
            stats |= top_level_stats(log_priors, given.variables, values, noise)
    posterior = LinearDraws(
        linear_parameters(values, noise, chosen.others),
        model=LinearModel(columns, stated(likelihood, noise)),
        sample_stats=stats,
        provenance=None if groups is None else seen_by(groups),
    )
    if LOG_WEIGHT in stats:
        _warn_of_uneven_weights(stats[LOG_WEIGHT])
    return posterior


class _Chosen(NamedTuple):
    """The parts of a sampler's output that play each role, before they are checked."""

    coef: Array
    labels: Labels
    noise_sd: Any
    others: dict[str, Array]


def _as_column(table: Any, argument: str, given: Any) -> tuple[Any, Any]:
    """Move an argument with a value for each row into the table, whose rows will be sorted."""
    if np.shape(given) != (len(table),):
        return table, given
    check_rows(draws=table.index, **{argument: index_of(given, -1)})
    column = f"({argument})"
    return table.assign(**{column: np.asarray(given)}), column


def _refuse_variable_names(coef: str | Sequence[str], *others: object) -> None:
    if not isinstance(coef, str) or any(isinstance(other, str) for other in others):
        raise InputError(
            "An array has no named variables. Pass noise_sd, intercept and log_weights as values, "
            "and name the coefficients with names=."
        )


def _of_array(draws: Draws, noise_sd: Any, is_weighted: bool) -> _Chosen:
    [(name, values)] = draws.variables.items()
    if is_weighted and values.ndim == 2:
        values = values[None]
    labels = draws._labels.get(name, (None,))[-1]
    return _Chosen(coef=values, labels=labels, noise_sd=noise_sd, others={})


def _choose(
    draws: Draws, groups: Groups, coef: str | Sequence[str], noise_sd: Any, intercept: bool | str
) -> _Chosen:
    """Return the variables that the arguments name, and the rest."""
    constants = {k: v.reshape(()) for k, v in groups.fixed("constant_data").items() if v.size == 1}
    if noise_sd is None and "noise_sd" in draws.variables | constants:
        noise_sd = "noise_sd"
    if isinstance(noise_sd, str) and noise_sd in constants and noise_sd not in draws.variables:
        noise_sd = constants[noise_sd]
    listed = [coef] if isinstance(coef, str) else list(coef)
    used = [name for name in (*listed, noise_sd, intercept) if isinstance(name, str)]
    if not listed or len(set(used)) < len(used):
        raise InputError(f"coef, noise_sd and intercept name {used}. Name each variable once.")

    noise_sd = _looked_up(draws, groups, "noise_sd", noise_sd)
    parts = {name: _looked_up(draws, groups, "coef", str(name)) for name in listed}
    first = listed[0]
    is_one_variable = len(parts) == 1 and first in draws.variables
    labels: Labels
    if is_one_variable and (isinstance(coef, str) or parts[first].ndim > 2):
        values = np.atleast_3d(parts[first])
        labels = draws._labels[first][-1] if groups.has_text_labels(first) else None
    else:
        entries, flat = Draws(parts, labels=draws._labels)._entries()
        values, labels = np.moveaxis(flat, 0, -1), tuple(entries)
    if isinstance(intercept, str) and values.ndim == 3:
        level = _per_draw(intercept, _looked_up(draws, groups, "intercept", intercept), values)
        values = np.concatenate([level[..., None], values], axis=-1)
        labels = labels and ("intercept", *labels)

    others = {name: own for name, own in draws.variables.items() if name not in used}
    for name, own in others.items():
        if not intercept and own.size == values[..., 0].size and MAYBE_INTERCEPT.fullmatch(name):
            warn(
                f"The draws have a variable {name!r}, which predictions will leave out. "
                f"If it is an intercept, pass intercept={name!r}."
            )
    return _Chosen(coef=values, labels=labels, noise_sd=noise_sd, others=others)


def _looked_up(draws: Draws, groups: Groups, argument: str, given: Any) -> Any:
    """Return the values of an argument that may name a variable, or be labelled by draw."""
    if isinstance(given, str):
        named = draws.variables | groups.columns
        checks.choice("variable", given, named)
        return named[given]
    if not is_arviz(given):
        return given
    values = groups.on_draws(given)
    if values is None:
        raise InputError(f"{argument} lacks some of the draws. Select the same draws of both.")
    return values


def _checked_coefficients(coef: Array) -> Array:
    values = checks.numbers("draws", coef)
    if values.ndim != 3:
        raise InputError(
            f"The draws must have shape (chain, draw, coefficient), but have {values.shape}. "
            "For a single chain pass draws[None]."
        )
    return values


def _checked_noise(noise_sd: Any, coef: Array) -> Array | None:
    if noise_sd is None:
        return None
    values = checks.positives("noise_sd", noise_sd).copy()
    return _per_draw("noise_sd", values, coef) if values.ndim else values


def _per_draw(name: str, values: Array, coef: Array) -> Array:
    chains, length = shape = coef.shape[:2]
    if values.shape not in (shape, (*shape, 1), (length,) if chains == 1 else shape):
        raise InputError(
            f"{name} has shape {values.shape}. Give it one value for each draw, {shape}."
        )
    return values.reshape(shape)


def _warn_of_uneven_weights(log_weights: Array) -> None:
    k = mixing.pareto_k(log_weights)
    if k > MOST_PARETO_K:
        warn(
            f"A few draws carry too much of the weight (Pareto k is {k:.2f}, above "
            f"{MOST_PARETO_K}), so no estimate or error is reliable. Use a wider proposal."
        )


def seen_by(groups: Groups) -> Provenance:
    """Return our own record if the trace has one, and otherwise that of its observed targets."""
    fingerprints = groups.fixed("constant_data").get(FINGERPRINTS)
    if fingerprints is not None:
        return from_parts([fingerprints.astype(np.uint64)])
    observed = (y[np.isfinite(y)].astype(float) for y in groups.fixed("observed_data").values())
    return provenance_of(*(Rows.of(np.full((y.size, 1), np.pi), y) for y in observed if y.size))


def with_a_model(draws: Any) -> Draws:
    """Return draws with their own model, or else as those of a linear one."""
    source = unwrapped(draws)
    has_model = isinstance(source, Draws) and source._model is not None
    return source if has_model else as_linear(source)
