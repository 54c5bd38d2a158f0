"""The GLM that the commands use for a table of classes or counts."""

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import show
from bayesridge._linalg.overlap import concentration, overlap_of
from bayesridge.errors import InputError
from bayesridge.learners.glm import GLM
from bayesridge.posterior.likelihoods import Bernoulli, Poisson
from bayesridge.posterior.likelihoods.base import Fittable, check_likelihood
from bayesridge.tables.encode.column_design import TableDesign
from bayesridge.workflows.table_prior import (
    WEAK,
    Choice,
    Priors,
    beside_named,
    slope_columns,
    slope_prior,
    slope_rows,
    target_spread,
    undetermined_caveat,
)

# One sd of a column rarely moves the log-odds or the log rate by more than twice this.
_GLM_PRIOR_SD = 2.5
_LIKELIHOODS = {"gaussian": None, "bernoulli": Bernoulli(), "poisson": Poisson()}


def likelihood_named(given: Fittable | str | None) -> Fittable | None:
    """Return the likelihood that an argument stands for, or None for Gaussian noise."""
    if isinstance(given, str):
        checks.choice("likelihood", given, _LIKELIHOODS)
        return _LIKELIHOODS[given]
    return None if given is None else check_likelihood(given)


def table_glm(
    design: TableDesign,
    likelihood: Fittable,
    prior_sd: float | None,
    noise_sd: float | None,
    priors: Priors = None,
    plain: bool = False,
) -> Choice:
    """Return the GLM of a table, with standardised columns and an intercept unless ``plain``."""
    if noise_sd is not None:
        raise InputError("`noise_sd=` applies only to Gaussian noise. Leave it out.")
    if isinstance(priors, str):
        raise InputError(f"The prior {priors!r} needs Gaussian noise. Set `prior_sd=` instead.")
    rows, slopes = slope_rows(design, plain), slope_columns(design)
    intercept = rows.columns.intercept
    inflation: Array | float = 1.0
    sd, caveat = _GLM_PRIOR_SD if prior_sd is None else prior_sd, ""
    words = f"sd {show(sd)} for each sd of a column"
    if prior_sd is None and slopes.shape[1]:
        overlap = overlap_of(rows)
        caveat = undetermined_caveat(rows, overlap, named=priors or ())
        if not likelihood.discrete:
            sd = WEAK * target_spread(rows)
        if overlap.interpolates:
            sd /= np.sqrt(slopes.shape[1])
            words = f"sd {show(sd)} for each sd of a column, since there are so many"
        else:
            if not intercept:
                # The other coefficients must reach the target's level too.
                sd = float(np.hypot(sd, _GLM_PRIOR_SD * _level(design, likelihood)))
            inflation = overlap.inflation
            words = (
                f"weakly informative, with sd {show(sd)} for each sd of the part of a column that "
                "the others do not predict"
            )
            dummies = slopes.nunique().to_numpy() == 2
            if likelihood.discrete and dummies.any():
                # A rare dummy has a tiny sd. So wide a prior would turn a few zeros into an effect.
                inflation[dummies] *= 2 / concentration(rows, overlap.own_parts[:, dummies])
                words += f", and about {show(2 * sd)} to {show(4 * sd)} for a category"
    prior = slope_prior(rows, sd, priors, plain, inflation)
    model = GLM(prior, likelihood, intercept=intercept, offset=design.encoding.has_offset)
    return Choice(model, beside_named(words, priors), caveat)


def _level(design: TableDesign, likelihood: Fittable) -> float:
    """Return about the intercept that the targets would have."""
    offsets = design.X.iloc[:, -1].to_numpy() if design.encoding.has_offset else 0.0
    return float(
        np.mean(likelihood.likely_predictor(likelihood.coded(design.y.to_numpy())) - offsets)
    )
