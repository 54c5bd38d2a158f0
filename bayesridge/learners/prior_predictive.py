"""Data sets drawn from a model's prior."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, trailing
from bayesridge._base.data import Columns, design_matrix
from bayesridge.errors import InputError
from bayesridge.learners.exact.conjugate import check_one_model
from bayesridge.learners.specification import Specification, likelihood_in


def prior_predictive(
    model: Any, X: ArrayLike, size: int = 1000, rng: Seed = None, *, intercept: float | None = None
) -> Array:
    """Draw whole data sets from a model before it has seen any targets.

    Parameters
    ----------
    model : KnownNoiseModel, UnknownNoiseModel, HierarchicalModel or GLM
        A model whose priors are proper, apart from an intercept.
    X : (n, d)
        The inputs.
    size : int
        The number of data sets. Each has its own coefficients and noise sd.
    rng : int or Generator, optional
        The source of randomness.
    intercept : float, optional
        The value of the intercept, if the model has one. Its flat prior cannot be drawn from.

    Returns
    -------
    (size, n) array
        The targets of each data set.

    Examples
    --------
    >>> import bayesridge as br
    >>> prior_predictive(br.KnownNoiseModel(br.Prior(), 1.0), [[1], [2]], 5, rng=0).shape
    (5, 2)
    """
    if not isinstance(model, Specification):
        raise InputError(
            "prior_predictive takes a KnownNoiseModel, an UnknownNoiseModel, a HierarchicalModel "
            f"or a GLM, but got {type(model).__name__}. A fit has its model as .model."
        )
    if model.intercept != (intercept is not None):
        raise InputError(
            "The intercept's prior is flat, so it cannot be drawn. Give its value, as intercept=."
            if model.intercept
            else "This model has no intercept. Leave out intercept."
        )
    design = design_matrix(X)
    if design.ndim > 2:
        raise InputError(f"X must be one data set, (rows, columns), but has shape {design.shape}.")
    generator, columns = checks.generator(rng), Columns.of(X, design.shape[1], model.intercept)
    if getattr(model, "offset", False):
        columns = columns.with_offset()
    check_one_model(model, len(columns.features))
    slopes, noise_sd = model._draw_prior(columns, checks.count("size", size), generator)
    level = checks.number("intercept", intercept or 0) + columns.offsets(design)
    predictors = slopes @ design[:, : len(columns.features)].T + level
    sd = None if noise_sd is None else trailing(noise_sd)
    return np.asarray(likelihood_in(model).draw(generator, predictors, sd))
