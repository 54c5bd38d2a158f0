"""From any model and its rows to a PyMC model, and from a method's draws to a posterior."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.draws import containers
from bayesridge.draws.base import Draws, equally_weighted
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import read_draws
from bayesridge.errors import InputError
from bayesridge.inference.built_model import Build, BuiltModel
from bayesridge.inference.compact import compact_model, precompiled_or_none
from bayesridge.inference.compilation import PyMCModel
from bayesridge.inference.from_bambi import is_bambi, pymc_model_of
from bayesridge.inference.graphs import at_each, function_of, is_model, parameters_of
from bayesridge.inference.textbook import BuiltInModel, ConjugateModel, specified, textbook_model
from bayesridge.inference.user_model import UserModel
from bayesridge.inference.whitening import Whitening, compact_data
from bayesridge.learners.exact.conjugate import prior_of, single_fit
from bayesridge.learners.specification import Specification, likelihood_in, power_of, prior_stats
from bayesridge.posterior.model import LinearModel, Parameters

#: What a method can infer: a model of ours, ``build(X, y)``, or a PyMC model with its data.
Inferable: TypeAlias = "BuiltInModel | Build | PyMCModel"


class Run(NamedTuple):
    """New values for some of a model's data containers, and a seed."""

    data: Mapping[str, Array]
    seed: int


class Translation(NamedTuple):
    """A PyMC model, any new values for its containers, and what makes a posterior of its draws."""

    model: PyMCModel
    data: Mapping[str, Array]
    read: Callable[[Draws], Draws]


def rows_for(
    model: Inferable, X: ArrayLike | None, y: ArrayLike | None, weights: ArrayLike | None = None
) -> Rows | None:
    """Return a private copy of the rows, or None for a PyMC model, which holds its own."""
    if not is_model(model):
        if X is None or y is None:
            raise InputError("This model holds no data. Pass X and y, or give a pm.Model.")
        return Rows.of(X, y, weights, getattr(model, "intercept", False)).copy()
    if any(given is not None for given in (X, y, weights)):
        raise InputError(
            "A pm.Model holds its own data. Leave out X and y, or to fit and score new rows give "
            "a function build(X, y) -> pm.Model."
        )
    return None


def as_pymc_model(model: Inferable, X: ArrayLike | None, y: ArrayLike | None) -> PyMCModel:
    """Return any model with one data set as a PyMC model."""
    if is_bambi(model):
        model = pymc_model_of(model)
    if not (isinstance(model, BuiltInModel) or callable(model) or is_model(model)):
        raise InputError(
            "Expected a pm.Model, a function build(X, y) or one of our models that PyMC can "
            f"sample, but got {type(model).__name__}."
        )
    rows = rows_for(model, X, y)
    if rows is not None and rows.batch:
        raise InputError(f"A PyMC model holds one data set, but got replicates {rows.batch}.")
    if rows is not None and callable(model):
        # A verdict needs no prediction, so any model will do.
        return BuiltModel(model, rows.X, rows.y).pymc_model
    return translate(model, rows).model


def translate(model: Inferable, rows: Rows | None) -> Translation:
    """Return what a method needs to infer ``model`` from one data set."""
    if rows is None:
        return Translation(model, data={}, read=partial(_labelled, model))
    if callable(model):
        own = UserModel.of(model, rows)
        return Translation(own.built.pymc_model, data={}, read=own.read)
    specification, rows = specified(model, rows)
    built = textbook_model(specification, rows)
    return Translation(built, data={}, read=partial(_of_textbook, built, specification, rows))


def translate_whitened(model: ConjugateModel, rows: Rows, for_nutpie: bool) -> Translation:
    """Return a conjugate model in coordinates in which its posterior is nearly standard.

    Only NUTS gets this form. It would hand an approximation the answer.
    """
    exact = single_fit(model, rows)
    whitening = Whitening.of(exact)
    data = compact_data(exact.model, rows, whitening)

    def read(draws: Draws) -> Draws:
        return _posterior(exact.model, rows, whitening.restore(draws.variables), draws.sample_stats)

    compiled = precompiled_or_none(data) if for_nutpie else None
    if compiled is not None:
        return Translation(compiled, data={}, read=read)
    built = compact_model(len(exact.names), known_noise="noise" not in data)
    return Translation(built, data=data, read=read)


def _labelled(model: PyMCModel, draws: Draws) -> Draws:
    """Return the draws with the model's dimensions and labels, unless they have their own."""
    if draws._groups is not None:
        return draws
    posterior = containers.dataset(draws.variables, model.coords, model.named_vars_to_dims)
    return read_draws(
        {"posterior": posterior, "sample_stats": containers.dataset(draws.sample_stats)}
    )


def _of_textbook(built: PyMCModel, model: Specification, rows: Rows, draws: Draws) -> Draws:
    draws = equally_weighted(draws)
    free = parameters_of(built, draws)
    theta: dict[str, Array] = {
        name: checks.positives(f"The draws of {name}", free[name])
        for name in ("scale", "noise_sd")
        if name in free
    }
    if "noise_sd" in built.named_vars and "noise_sd" not in free:
        theta["noise_sd"] = np.asarray(built["noise_sd"].get_value())
    if "w" in free:
        theta["w"] = free["w"]
    elif "w" in draws.variables:
        theta["w"] = draws.variables["w"]
    else:
        coefficients = function_of(built.free_RVs, [built["w"]], mode="FAST_COMPILE")
        [theta["w"]] = at_each(coefficients, *free.values())
    return _posterior(model, rows, theta, draws.sample_stats)


def _posterior(
    model: Specification, rows: Rows, theta: Parameters, stats: Mapping[str, Array]
) -> LinearDraws:
    return LinearDraws(
        theta,
        model=LinearModel(rows.columns, likelihood_in(model)),
        sample_stats={**stats, **prior_stats(model, rows.columns, theta)},
        rows=rows,
        provenance=provenance_of(rows, prior_of(model)),
        tempering=power_of(model),
        specification=model,
    )
