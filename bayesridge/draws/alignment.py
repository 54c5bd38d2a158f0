"""Putting a sampler's coefficients in the order of an exact posterior's."""

from dataclasses import replace

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Columns
from bayesridge._base.labels import MAYBE_INTERCEPT, intercept_first, order_of
from bayesridge.draws.linear import LinearDraws, linear_parameters
from bayesridge.errors import InputError, warn
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.model import LinearModel


def beside(
    draws: LinearDraws, exact: CoefficientPosterior, known_noise_sd: float | None
) -> LinearDraws:
    """Put draws on the columns of ``exact``: by name if they have those names, else in order."""
    features, extra = exact.features, len(draws.names) - len(exact.features)
    if draws._replicates or extra not in ((1,) if draws._columns.intercept else (0, 1)):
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


def on_coefficients_of(exact: CoefficientPosterior, draws: LinearDraws) -> LinearDraws:
    """Return the draws in the order of ``exact``, which must be over the same coefficients."""
    if len(draws.names) == len(exact.names):
        return _on_columns(draws, exact._columns, draws.noise_sd)
    if exact._columns.intercept and len(draws.names) == len(exact.features):
        _refuse_lost_intercept(draws, exact)
    message = (
        f"The draws have the coefficients {list(draws.names)}, but the exact posterior has "
        f"{list(exact.names)}. Give both the same columns and intercept."
    )
    if len(draws.names) == len(exact.names) + 1 and draws.noise_sd is None:
        message += " If the last is a log noise sd, pass model.target(X, y).to_draws(samples)."
    raise InputError(message)


def _on_columns(draws: LinearDraws, columns: Columns, noise_sd: Array | None) -> LinearDraws:
    given, order = draws._columns.given_names, None
    if given is not None and (columns.labelled or set(columns.features) <= set(given)):
        order = order_of(given, columns.names, "The draws have")
        if set(given).isdisjoint(columns.features):
            warn(
                f"The draws' coefficients {list(given)} are taken to be, in order, those of "
                f"{list(columns.features)}."
            )
    elif given is not None and columns.intercept:
        order = intercept_first(given)
    return LinearDraws(
        linear_parameters(draws.coef[..., order or slice(None)], noise_sd, draws._others),
        model=LinearModel(columns, draws.likelihood),
        sample_stats=draws.sample_stats,
        provenance=draws.provenance,
    )


def _refuse_lost_intercept(draws: LinearDraws, exact: CoefficientPosterior) -> None:
    """Refuse draws with a spare variable that is named, or placed, like the exact intercept."""
    level, margin = exact.mean[0], 4 * exact.sd[0]
    for name, values in draws._others.items():
        placed = abs(values.mean() - level) < margin < abs(level)
        if values.size == draws.coef[..., 0].size and (MAYBE_INTERCEPT.fullmatch(name) or placed):
            raise InputError(
                f"The exact model has an intercept, and the draws' variable {name!r} seems to be "
                f"one. Pass intercept={name!r} to from_draws, or compare with a model that has "
                "none."
            )
