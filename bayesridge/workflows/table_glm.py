"""The GLM that the commands use for a table of classes or counts."""

from collections.abc import Callable

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.text import listed, show
from bayesridge._linalg.overlap import concentration, overlap_of
from bayesridge.errors import InputError
from bayesridge.learners.glm import GLM, AtTheMode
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
_WIDEST, _MOST_ROUNDS = 1e4, 20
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
    free = np.zeros(slopes.shape[1], bool)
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
            if likelihood.discrete:
                free = ~dummies & ~slopes.columns.isin(list(priors or ()))

    def model_with(widening: Array | float) -> GLM:
        prior = slope_prior(rows, sd, priors, plain, inflation * widening)
        return GLM(prior, likelihood, intercept=intercept, offset=design.encoding.has_offset)

    if plain or not free.any():
        return Choice(model_with(1.0), beside_named(words, priors), caveat)
    widening = _widening(model_with, design, free)
    if np.any(widening > 1):
        words += f", widened to the size of the effect for {listed(slopes.columns[widening > 1])}"
    return Choice(model_with(widening), beside_named(words, priors), caveat)


def _widening(
    model_with: Callable[[Array | float], GLM], design: TableDesign, free: Array
) -> Array:
    """Return the factors by which the ``free`` slopes' prior sds must grow to reach their modes.

    A long tail sets a column's sd, but the other rows set its slope, which can then be far outside
    the prior. Letting the sd follow the mode acts as a heavy-tailed prior would.
    """
    usual = model_with(1.0).prior.sd
    # From above, since a narrow prior could hold the mode inside itself.
    widening = np.where(free, _WIDEST, 1.0)
    for _ in range(_MOST_ROUNDS):
        mode = AtTheMode.of(model_with(widening)).fit(design.X, design.y).mean[-len(free) :]
        before, widening = widening, np.where(free, np.maximum(np.abs(mode) / usual, 1.0), 1.0)
        if np.all(widening == 1) or np.allclose(widening, before, rtol=0.05):
            break
    return widening


def _level(design: TableDesign, likelihood: Fittable) -> float:
    """Return about the intercept that the targets would have."""
    offsets = design.X.iloc[:, -1].to_numpy() if design.encoding.has_offset else 0.0
    return float(
        np.mean(likelihood.likely_predictor(likelihood.coded(design.y.to_numpy())) - offsets)
    )
