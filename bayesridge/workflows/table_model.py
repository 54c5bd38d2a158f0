"""The model with Gaussian noise that the commands use for a table."""

from dataclasses import replace

import numpy as np

from bayesridge._base import checks
from bayesridge._base.data import Rows
from bayesridge._base.text import show
from bayesridge._linalg.overlap import Overlap, overlap_of
from bayesridge.errors import ImproperPosteriorError, InputError
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes, standardizing_prior
from bayesridge.learners.exact.hierarchical import HierarchicalModel
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.prior_scale import scale_path
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.learners.ridge import Ridge
from bayesridge.posterior.prior import Prior
from bayesridge.tables.encode.column_design import TableDesign
from bayesridge.workflows.copied_rows import HARM, copies_in
from bayesridge.workflows.table_prior import (
    WEAK,
    Choice,
    Priors,
    beside_named,
    slope_prior,
    slope_rows,
    target_spread,
    undetermined_caveat,
)

_WEAKLY = f"weakly informative, so a column may move the target by {WEAK:g} of its sds"
_NO_NOISE = 1e-12
_SCALES = np.geomspace(0.01, 1e4, 121)
_SHRUNK = (
    "one scale for all the slopes, fitted to the rows. That is good for prediction, but it "
    "shrinks a large effect among small ones, whose interval may then miss it"
)

#: With fewer rows than this beyond the coefficients, half of them could not estimate the noise.
FEWEST_SPARE_ROWS = 6


def table_model(
    design: TableDesign,
    prior_sd: float | None,
    noise_sd: float | None,
    priors: Priors = None,
    plain: bool = False,
) -> Choice:
    """Return the model that the priors and the two sds ask for, by default a weak prior.

    Unless ``plain``, the model standardises the columns, and has an intercept if the design may.
    """
    rows = slope_rows(design, plain)
    intercept = rows.columns.intercept
    if design.encoding.has_offset:
        raise InputError(
            "An offset is for counts or classes: set `likelihood=`, as to poisson. "
            "With Gaussian noise, subtract it from the target, as in I(y - a) ~ x."
        )
    if isinstance(priors, str):
        checks.choice("prior", priors, ["flat", "shrink"])
    if priors == "flat" or prior_sd == np.inf:
        if noise_sd is not None or prior_sd not in (None, np.inf) or priors not in (None, "flat"):
            raise InputError("A flat prior takes no other prior and no `noise_sd=`.")
        return _flat(intercept)
    if priors == "shrink":
        if prior_sd is not None or noise_sd is not None:
            raise InputError("Shrinkage learns both sds. Leave out `prior_sd=` and `noise_sd=`.")
        return _shrunk(intercept, plain) if design.X.shape[1] else _mean_alone()
    if not design.X.shape[1] and noise_sd is None and not priors:
        return _mean_alone()

    caveat = ""
    if prior_sd is not None:
        prior = slope_prior(rows, prior_sd, priors, plain)
        words = f"sd {show(prior_sd)} for each sd of a column"
    else:
        overlap = overlap_of(rows)
        caveat = undetermined_caveat(rows, overlap, named=priors or ())
        if overlap.interpolates:
            if not priors and noise_sd is None:
                return _for_many_columns(rows, plain)._replace(caveat=caveat)
            # Rows that can be fitted exactly would leave a learnt noise sd near 0.
            penalty, likely_noise_sd = _most_probable_scale(rows, plain)
            prior = slope_prior(rows, likely_noise_sd / np.sqrt(penalty), priors, plain)
            words, noise_sd = _SHRUNK, likely_noise_sd if noise_sd is None else noise_sd
        else:
            prior, words = _weak_prior(rows, overlap, priors, plain), _WEAKLY
    words = beside_named(words, priors)
    if noise_sd is not None:
        model = KnownNoiseModel(prior, noise_sd, intercept=intercept)
        return Choice(model, f"{words}; the noise sd is fixed at {show(noise_sd)}", caveat)
    from scipy.stats import lognorm

    noise = lognorm(3.0, scale=target_spread(rows))
    return Choice(HierarchicalModel(prior, 1.0, noise, intercept=intercept), words, caveat)


def conjugate_model(rows: Rows, plain: bool = False) -> Choice:
    """Return a conjugate model with the intervals of the weak prior, which is not conjugate.

    That is the default of `compare`, since NUTS then needs no compilation and always mixes.
    """
    intercept = rows.columns.intercept
    if not rows.columns.features:
        return _mean_alone()
    copies = copies_in(rows.X, rows.y)
    if copies.any():
        raise InputError(f"{copies.sum()} rows are copies of other rows. {HARM} Remove them.")
    overlap = overlap_of(rows)
    spare = int(rows.count) - overlap.rank - intercept
    if spare < FEWEST_SPARE_ROWS:
        caveat = (
            f"The {rows.count} rows are too few to determine {len(rows.columns.features)} slopes "
            "and the noise, so the slopes are shrunk. Their intervals are largely the prior's."
        )
        return _for_many_columns(rows, plain)._replace(caveat=caveat)
    if not overlap.undetermined.any():
        return _flat(intercept)

    # A flat prior would leave the posterior improper.
    prior = _weak_prior(rows, overlap, priors=None, plain=plain)
    least_squares = Ridge(0.0, intercept=intercept).fit(rows.X, rows.y, rows.weights)
    residuals = rows.y - least_squares.predict(rows.X).mean
    noise_sd = float(np.sqrt(rows.precisions @ np.square(residuals) / spare))
    if noise_sd < _NO_NOISE * target_spread(rows):
        raise ImproperPosteriorError(
            "The columns give the target exactly, so there is no noise to learn. Leave out any "
            "column that is computed from it."
        )
    model = KnownNoiseModel(prior, noise_sd, intercept=intercept)
    words = f"{_WEAKLY}; the noise sd is fixed at its estimate, {show(noise_sd)}"
    return Choice(model, words, undetermined_caveat(rows, overlap, named=()))


def _weak_prior(rows: Rows, overlap: Overlap, priors: Priors, plain: bool) -> Prior:
    reach = target_spread(rows)
    if not rows.columns.intercept:
        # The other coefficients must reach the target's level too.
        reach = float(np.hypot(reach, rows.y.mean()))
    return slope_prior(rows, WEAK * reach, priors, plain, inflation=overlap.inflation)


def _flat(intercept: bool) -> Choice:
    model = UnknownNoiseModel(0.0, intercept=intercept)
    return Choice(model, "flat, which gives least squares with its classical intervals")


def _mean_alone() -> Choice:
    return _flat(intercept=True)._replace(prior="flat")


def _shrunk(intercept: bool, plain: bool) -> Choice:
    return Choice(EmpiricalBayes(standardize=not plain, intercept=intercept), _SHRUNK)


def _for_many_columns(rows: Rows, plain: bool) -> Choice:
    """Return a model that shrinks the slopes by one scale."""
    penalty, _ = _most_probable_scale(rows, plain)
    unit_prior = Prior() if plain else standardizing_prior(rows)
    model = UnknownNoiseModel(penalty, unit_prior=unit_prior, intercept=rows.columns.intercept)
    return Choice(model, _SHRUNK)


def _most_probable_scale(rows: Rows, plain: bool) -> tuple[float, float]:
    """Return the penalty and the noise sd, under a uniform prior on the variance explained.

    With so few rows the evidence alone often leaves no signal or no noise, and so no intervals.
    """
    standardizing = standardizing_prior(rows)
    unit_prior = Prior() if plain else standardizing
    # Under this penalty the prior expects as much signal as noise.
    even = float(np.sum(np.square(unit_prior.sd / standardizing.sd)))
    model = UnknownNoiseModel(even, unit_prior=unit_prior, intercept=rows.columns.intercept)
    evidence = scale_path(model.fit(rows.X, rows.y, rows.weights), _SCALES).log_evidence
    explained = _SCALES**2 / (1 + _SCALES**2)
    best = np.nanargmax(evidence + np.log(explained * (1 - explained)))
    penalty = float(even / _SCALES[best] ** 2)
    fit = replace(model, penalty=penalty).fit(rows.X, rows.y, rows.weights)
    return penalty, float(fit.noise_sd)
