"""Another sampler's draws, with a model put behind them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge.draws.base import Draws
from bayesridge.draws.foreign import as_linear, seen_by
from bayesridge.draws.groups import Groups
from bayesridge.draws.linear import LinearDraws
from bayesridge.draws.reader import read_draws
from bayesridge.draws.variables import matched
from bayesridge.errors import InputError
from bayesridge.inference.built_model import Build, BuiltModel
from bayesridge.inference.data_dependence import Unbuilt
from bayesridge.inference.graphs import is_model
from bayesridge.inference.user_model import UserModel
from bayesridge.posterior.conditional import selected
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.model import Model


def from_draws(
    draws: Any,
    *,
    model: Build | Model | None = None,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    coef: str | Sequence[str] = "w",
    noise_sd: str | ArrayLike | None = None,
    intercept: bool | str = False,
    names: Sequence[str] | None = None,
    log_weights: str | ArrayLike | None = None,
    likelihood: Likelihood | None = None,
) -> Any:
    """Return any sampler's draws with a model behind them, so that they can be scored.

    By default that is a linear model, and the arguments from ``coef`` on say which variables play
    which part in it.

    Parameters
    ----------
    draws : Draws, ArviZ data, dict, DataFrame, paths or (chain, draw, p)
        The sampler's output: ArviZ data of either generation, its netCDF file, what ``az.extract``
        returns, a dict of arrays (chain, draw, ...), a table with a row for each draw, CmdStan's
        file of each chain, or an array of coefficients.
    model : ``build(X, y)`` or Model, optional
        Any other model: the function that built the sampled PyMC model, or a `Model` of your own.
    X, y : (n, d) and (n,) arrays, optional
        The training rows of ``model``. They are needed only if ``build`` takes a centre, a scale or
        a size from them, and the trace does not hold X as one container.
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
        ``StudentT(dof)``, ``noise_sd`` gives the scale. Without a likelihood, ``predict`` gives
        x'w, and not probabilities or rates.

    Returns
    -------
    Draws
        The posterior, which the evaluators, `diagnose` and `agreement` take. If the trace shows
        that its noise is not Gaussian, and no ``likelihood`` or ``model`` is given, only 0-1 and
        logistic loss score it.

    Notes
    -----
    A trace is seen not to be Gaussian by its ``log_likelihood`` group, or by whole-number
    observations with no noise variable. A trace with neither is trusted. Weighted draws give
    weighted moments and scores, and a verdict resamples them.

    Examples
    --------
    >>> from_draws(np.arange(8.0).reshape(2, 4, 1), noise_sd=0.5).mean
    array([3.5])
    """
    if (X is None) != (y is None) or (model is None and X is not None):
        raise InputError("X and y are the training rows of `model=`. Give all three, or neither.")
    if model is None:
        return as_linear(
            draws,
            coef=coef,
            noise_sd=noise_sd,
            intercept=intercept,
            names=names,
            log_weights=log_weights,
            likelihood=likelihood,
        )
    others = noise_sd, names, log_weights, likelihood
    if coef != "w" or intercept or any(option is not None for option in others):
        raise InputError("A model says itself how y arises. Give from_draws no other option.")
    rows = None if X is None else Rows.of(X, y).copy()
    if rows is not None and rows.batch:
        raise InputError(f"Draws are of one data set, but X and y have replicates {rows.batch}.")
    return under_model(read_draws(draws), model, rows)


def under_model(draws: Draws, model: Build | Model, rows: Rows | None) -> Draws:
    """Return the draws of one data set with a function ``build``, or a `Model`, behind them."""
    check_model(model)
    if isinstance(draws, LinearDraws) and draws._as_built is not None:
        draws = draws._as_built
    if draws._replicates:
        raise InputError("These draws have replicates. Give a model to one data set's draws.")
    seen = provenance_of(draws, rows, draws._groups and seen_by(draws._groups))
    if not isinstance(model, Model):
        if rows is None and draws._groups is not None:
            rows = _rows_in(draws._groups, model)
        if rows is not None:
            own = UserModel.of(model, rows)
            _check_log_likelihood(draws, own.built)
            return own.read(draws)
        model = Unbuilt(model)
    return Draws(
        draws.variables,
        sample_stats=draws.sample_stats,
        labels=draws._labels,
        model=model,
        rows=rows,
        provenance=seen,
    )


def _check_log_likelihood(draws: Draws, built: BuiltModel) -> None:
    """Refuse rows or a model that contradict the targets or the log likelihood in a trace."""
    observed = draws._groups.fixed("observed_data") if draws._groups else {}
    y = observed.get(built.observed.name, built.y)
    if not _same(np.sort(y, axis=None), np.sort(built.y)):
        raise InputError(
            "These are not the rows that the trace was sampled from: its observed_data differ. "
            "Pass those rows. If the trace's were replaced since, pass only its posterior group."
        )
    stored = draws._groups.sampled("log_likelihood") if draws._groups else {}
    expected = stored.get(built.observed.name)
    if expected is None or expected.shape != (*draws._shape, len(built.y)):
        return
    theta = selected(matched(draws, built.graph.layout)._theta, slice(min(4, draws._shape[1])))
    found = built.on_own_rows(theta).raw_log_prob(built.y).sum(axis=-1)
    if not np.allclose(found, expected[0, :4].sum(axis=-1), rtol=1e-4, atol=1e-3):
        raise InputError(
            "This is not the model, or these are not the rows, that the trace was sampled from: "
            "its log_likelihood group differs. Pass those."
        )


def check_model(model: object) -> None:
    """Refuse what is neither a function ``build`` nor a `Model`."""
    if is_model(model):
        raise InputError(
            "A pm.Model does not say how new rows enter it. Pass a function build(X, y) that "
            "returns it, with X and y in pm.Data."
        )
    if isinstance(model, type) or not (callable(model) or isinstance(model, Model)):
        raise InputError(
            "model must be a function build(X, y) -> pm.Model, or an object with log_prob, mean "
            f"and simulate, but got {type(model).__name__}."
        )


def _rows_in(groups: Groups, build: Build) -> Rows | None:
    """Return the training rows, if a trace holds them as they were given to ``build``."""
    containers = groups.fixed("constant_data")
    for y in groups.fixed("observed_data").values():
        for X in containers.values():
            if X.ndim != 2 or y.shape != X.shape[:1]:
                continue
            with suppress(InputError):
                rows = Rows.of(X, y)
                built = BuiltModel(build, rows.X, rows.y)
                # A container that was centred or scaled would pass for X, but fails this check.
                built.check_predicts()
                shared = containers.keys() & built.data.keys()
                if shared and all(_same(containers[name], built.data[name]) for name in shared):
                    return rows
    return None


def _same(stored: Any, built: Any) -> bool:
    return bool(stored.size == built.size and np.allclose(stored.ravel(), built.ravel()))
