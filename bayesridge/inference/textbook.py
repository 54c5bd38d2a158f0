"""Our models in PyMC as a textbook writes them, with a likelihood term for each row."""

from typing import TYPE_CHECKING, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base.data import Rows
from bayesridge.errors import InputError
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.families import observe
from bayesridge.learners.exact.conjugate import single_fit
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.learners.glm import GLM, coded_rows
from bayesridge.learners.specification import Specification, likelihood_in, power_of

if TYPE_CHECKING:
    import pymc as pm

ConjugateModel: TypeAlias = KnownNoiseModel | UnknownNoiseModel | EmpiricalBayes
#: A model of ours that can be written in PyMC.
BuiltInModel: TypeAlias = Specification | EmpiricalBayes


def to_pymc(
    model: BuiltInModel, X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None
) -> "pm.Model":
    """Return one of our models and its data as an ordinary PyMC model.

    Parameters
    ----------
    model : one of our models, HierarchicalModel or GLM
        The model to translate. `EmpiricalBayes` first chooses its penalty, which is then fixed.
    X : (n, d)
        The inputs of one data set.
    y : (n,)
        The targets.
    weights : (n,), optional
        The precision of each row: row i has noise variance noise_sd^2 / weights[i], and weight 0
        removes it.

    Returns
    -------
    pm.Model
        It has the variables ``w`` and ``noise_sd``, which is a data container if it is known. The
        observed variable is ``y``. A hierarchical model adds ``scale``, and unless it is centred
        ``w`` is computed from the standard variable ``z``. A `GLM` has no ``noise_sd``.
    """
    if not isinstance(model, BuiltInModel):
        raise InputError(
            "Only KnownNoiseModel, UnknownNoiseModel, EmpiricalBayes, HierarchicalModel and GLM "
            f"can be written in PyMC, but got {type(model).__name__}."
        )
    rows = Rows.of(X, y, weights, model.intercept)
    if rows.batch:
        raise InputError(f"A PyMC model holds one data set, but got replicates {rows.batch}.")
    return textbook_model(*specified(model, rows))


def specified(model: BuiltInModel, rows: Rows) -> tuple[Specification, Rows]:
    """Return the model with every choice made and its rows, unless its posterior is improper."""
    if isinstance(model, ConjugateModel):
        return single_fit(model, rows).model, rows
    return model, coded_rows(model, rows) if isinstance(model, GLM) else rows


def textbook_model(model: Specification, rows: Rows) -> "pm.Model":
    """Build the PyMC model from the specification and the rows, never from the exact solution."""
    pm, used, likelihood = import_pymc(), rows.precisions > 0, likelihood_in(model)
    with pm.Model(coords={"coef": rows.columns.names}, model=None) as built:
        X = pm.Data("X", rows.columns.design(rows.X[used]))
        observed = pm.Data("y_observed", rows.y[used].astype(int if likelihood.discrete else float))
        w, noise_sd = model._pymc_terms(pm, rows.columns)  # private, since no user calls this hook
        row_sd = noise_sd if rows.weights is None else noise_sd / np.sqrt(rows.weights[used])
        predictor = X @ w
        if rows.columns.offset is not None:
            predictor += pm.Data("offset", rows.columns.offsets(rows.X[used]))
        y = observe(pm, likelihood, predictor, row_sd, observed=observed, shape=X.shape[0])
        if power_of(model) != 1:
            pm.Potential("tempering", (power_of(model) - 1) * pm.logp(y, observed).sum())
    return built
