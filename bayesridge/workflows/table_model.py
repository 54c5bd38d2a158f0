"""The model that the commands use for a table."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge._base.text import listed, show
from bayesridge._linalg.overlap import Overlap, concentration, overlap_of
from bayesridge._linalg.root import Root
from bayesridge.errors import ImproperPosteriorError, InputError, field
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes, standardizing_prior
from bayesridge.learners.exact.hierarchical import HierarchicalModel
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.exact.prior_scale import scale_path
from bayesridge.learners.exact.unknown_noise import UnknownNoiseModel
from bayesridge.learners.glm import GLM
from bayesridge.learners.ridge import Ridge
from bayesridge.posterior.likelihoods import Bernoulli, Poisson
from bayesridge.posterior.likelihoods.base import Fittable, check_likelihood
from bayesridge.posterior.prior import Prior, derived_prior
from bayesridge.tables.encode.column_design import TableDesign

# One sd of a column rarely moves the log-odds or the log rate by more than twice this.
_GLM_PRIOR_SD = 2.5
_LIKELIHOODS = {"gaussian": None, "bernoulli": Bernoulli(), "poisson": Poisson()}
# A weak prior lets the part of a column that is its own move the target by this many of its sds.
_WEAK = 10.0
_WEAKLY = f"weakly informative, so a column may move the target by {_WEAK:g} of its sds"
_NO_NOISE = 1e-12
_SCALES = np.geomspace(0.01, 1e4, 121)
_SHRUNK = (
    "one scale for all the slopes, fitted to the rows. That is good for prediction, but it "
    "shrinks a large effect among small ones, whose interval may then miss it"
)

#: With fewer rows than this beyond the coefficients, half of them could not estimate the noise.
FEWEST_SPARE_ROWS = 6
#: The mean and the sd of some coefficients by name, in the data's units, or a kind of prior.
Priors: TypeAlias = Mapping[str, tuple[float, float]] | Literal["flat", "shrink"] | None


class Choice(NamedTuple):
    """A model, its prior in words, and a sentence on any intervals that are only the prior's."""

    model: Any
    prior: str
    caveat: str = ""


def likelihood_named(given: Fittable | str | None) -> Fittable | None:
    """Return the likelihood that an argument stands for, or None for Gaussian noise."""
    if isinstance(given, str):
        checks.choice("likelihood", given, _LIKELIHOODS)
        return _LIKELIHOODS[given]
    return None if given is None else check_likelihood(given)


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
            "An offset is for counts or classes: set likelihood (--likelihood), as to poisson. "
            "With Gaussian noise, subtract it from the target, as in I(y - a) ~ x."
        )
    if isinstance(priors, str):
        checks.choice("prior", priors, ["flat", "shrink"])
    if priors == "flat" or prior_sd == np.inf:
        if noise_sd is not None or prior_sd not in (None, np.inf) or priors not in (None, "flat"):
            raise InputError("A flat prior takes no other prior and no noise_sd (--noise-sd).")
        return _flat(intercept)
    if priors == "shrink":
        if prior_sd is not None or noise_sd is not None:
            raise InputError("Shrinkage learns both sds. Leave out prior_sd and noise_sd.")
        return _shrunk(intercept, plain) if design.X.shape[1] else _mean_alone()
    if not design.X.shape[1] and noise_sd is None and not priors:
        return _mean_alone()

    caveat = ""
    if prior_sd is not None:
        prior = _prior(rows, prior_sd, priors, plain)
        words = f"sd {show(prior_sd)} for each sd of a column"
    else:
        overlap = overlap_of(rows)
        caveat = _undetermined(rows, overlap, named=priors or ())
        if overlap.interpolates:
            if not priors and noise_sd is None:
                return _for_many_columns(rows, plain)._replace(caveat=caveat)
            # Rows that can be fitted exactly would leave a learnt noise sd near 0.
            penalty, likely_noise_sd = _most_probable_scale(_distinct(rows), plain)
            prior = _prior(rows, likely_noise_sd / np.sqrt(penalty), priors, plain)
            words, noise_sd = _SHRUNK, likely_noise_sd if noise_sd is None else noise_sd
        else:
            prior, words = _weak_prior(rows, overlap, priors, plain), _WEAKLY
    words = _beside_named(words, priors)
    if noise_sd is not None:
        model = KnownNoiseModel(prior, noise_sd, intercept=intercept)
        return Choice(model, f"{words}; the noise sd is fixed at {show(noise_sd)}", caveat)
    from scipy.stats import lognorm

    noise = lognorm(3.0, scale=_spread(rows))
    return Choice(HierarchicalModel(prior, 1.0, noise, intercept=intercept), words, caveat)


def conjugate_model(rows: Rows, plain: bool = False) -> Choice:
    """Return a conjugate model with the intervals of the weak prior, which is not conjugate.

    That is the default of `compare`, since NUTS then needs no compilation and always mixes.
    """
    intercept = rows.columns.intercept
    if not rows.columns.features:
        return _mean_alone()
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
    if noise_sd < _NO_NOISE * _spread(rows):
        raise ImproperPosteriorError(
            "The columns give the target exactly, so there is no noise to learn. Leave out any "
            "column that is computed from it."
        )
    model = KnownNoiseModel(prior, noise_sd, intercept=intercept)
    words = f"{_WEAKLY}; the noise sd is fixed at its estimate, {show(noise_sd)}"
    return Choice(model, words, _undetermined(rows, overlap, named=()))


def _spread(rows: Rows) -> float:
    return float(rows.y.std()) or 1.0


def _weak_prior(rows: Rows, overlap: Overlap, priors: Priors, plain: bool) -> Prior:
    reach = _spread(rows)
    if not rows.columns.intercept:
        # The other coefficients must reach the target's level too.
        reach = float(np.hypot(reach, rows.y.mean()))
    return _prior(rows, _WEAK * reach, priors, plain, inflation=overlap.inflation)


def _beside_named(words: str, priors: Priors) -> str:
    if not isinstance(priors, Mapping) or not priors:
        return words
    named = (f"{name} is N({show(m)}, sd {show(sd)})" for name, (m, sd) in priors.items())
    return f"{listed(named)}; for any other, {words}"


def _flat(intercept: bool) -> Choice:
    model = UnknownNoiseModel(0.0, intercept=intercept)
    return Choice(model, "flat, which gives least squares with its classical intervals")


def _mean_alone() -> Choice:
    return _flat(intercept=True)._replace(prior="flat")


def _shrunk(intercept: bool, plain: bool) -> Choice:
    return Choice(EmpiricalBayes(standardize=not plain, intercept=intercept), _SHRUNK)


def _for_many_columns(rows: Rows, plain: bool) -> Choice:
    """Return a model that shrinks the slopes by one scale."""
    distinct, intercept = _distinct(rows), rows.columns.intercept
    penalty, noise_sd = _most_probable_scale(distinct, plain)
    if distinct is rows:
        unit_prior = Prior() if plain else standardizing_prior(rows)
        model = UnknownNoiseModel(penalty, unit_prior=unit_prior, intercept=intercept)
        return Choice(model, _SHRUNK)
    prior = _prior(rows, noise_sd / np.sqrt(penalty), priors=None, plain=plain)
    words = f"{_SHRUNK}; the noise sd is fixed at {show(noise_sd)}, from the distinct rows"
    return Choice(KnownNoiseModel(prior, noise_sd, intercept=intercept), words)


def _distinct(rows: Rows) -> Rows:
    """Return the rows without exact copies, which would show that there is no noise at all."""
    _, firsts = np.unique(np.column_stack([rows.X, rows.y]), axis=0, return_index=True)
    if len(firsts) == len(rows.y):
        return rows
    weights = None if rows.weights is None else rows.weights[firsts]
    return replace(rows, X=rows.X[firsts], y=rows.y[firsts], weights=weights)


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


def _undetermined(rows: Rows, overlap: Overlap, named: Collection[str]) -> str:
    """Return a sentence on the coefficients that the rows cannot determine, if there are any."""
    features = rows.columns.features
    names = [name for name in compress(features, overlap.undetermined) if name not in named]
    if overlap.interpolates:
        which = listed(names) if 0 < len(names) < len(features) else "all of them"
        return (
            f"The {rows.count} rows cannot determine {len(features)} slopes, so "
            f"the slopes are shrunk. The intervals of {which} are mostly the prior's."
        )
    if not names:
        return ""
    return (
        f"The rows cannot determine {listed(names)}, since some of these columns repeat the "
        "others. Their intervals are the prior's."
    )


def _has_intercept(design: TableDesign, plain: bool) -> bool:
    formula = design.encoding.formula
    if formula and plain:
        raise InputError("--plain does not apply to a formula. For no intercept, add 0 + to it.")
    return formula.intercept if formula else not plain


def _slopes(design: TableDesign) -> pd.DataFrame:
    """Return the columns that have a coefficient."""
    return design.X.iloc[:, :-1] if design.encoding.has_offset else design.X


def slope_rows(design: TableDesign, plain: bool) -> Rows:
    """Return the table's rows, with the columns that have a coefficient."""
    return Rows.of(_slopes(design), design.y, intercept=_has_intercept(design, plain))


def _prior(
    rows: Rows, sd: float, priors: Priors, plain: bool, inflation: Array | float = 1.0
) -> Prior:
    """Return the named priors, and for the others ``sd`` for each of a column's own sds.

    ``inflation`` widens that for a column which the others nearly repeat.
    """
    sd, names = checks.positive("prior_sd", sd), rows.columns.features
    usual = Prior(sd) if plain else standardizing_prior(rows, sd * inflation)
    if not priors:
        return usual
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must be 'flat', 'shrink', or like {{{names[0]!r}: (mean, sd)}}.")
    means, sds = np.zeros(len(names)), usual.sd * np.ones(len(names))
    for name, law in priors.items():
        if name in ("intercept", "Intercept"):
            raise InputError("The intercept's prior is flat. Leave it out of priors.")
        checks.choice("coefficient", name, names)
        with field(f"The prior of {name}"):
            if (pair := checks.numbers("It", law)).shape != (2,):
                raise InputError(f"Give a mean and an sd, as in (0, 1), not {law!r}.")
            means[names.index(name)], sds[names.index(name)] = (
                pair[0],
                checks.positive("sd", pair[1]),
            )
    # The columns' sds, which come from the rows, shape only the priors that were not named.
    seen = [usual] * (len(priors) < len(names))
    return derived_prior(Root(sds, diagonal=True), means, names, *seen)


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
        raise InputError("noise_sd (--noise-sd) applies only to Gaussian noise. Leave it out.")
    if isinstance(priors, str):
        raise InputError(
            f"The prior {priors!r} needs Gaussian noise. Set prior_sd (--prior-sd) instead."
        )
    rows, slopes = slope_rows(design, plain), _slopes(design)
    intercept = rows.columns.intercept
    inflation: Array | float = 1.0
    sd, caveat = _GLM_PRIOR_SD if prior_sd is None else prior_sd, ""
    words = f"sd {show(sd)} for each sd of a column"
    if prior_sd is None and slopes.shape[1]:
        overlap = overlap_of(rows)
        caveat = _undetermined(rows, overlap, named=priors or ())
        if not likelihood.discrete:
            sd = _WEAK * _spread(rows)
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
            if likelihood.discrete and (dummies := slopes.nunique().to_numpy() == 2).any():
                # A rare dummy has a tiny sd. So wide a prior would turn a few zeros into an effect.
                inflation[dummies] *= 2 / concentration(rows, overlap.own_parts[:, dummies])
                words += f", and about {show(2 * sd)} to {show(4 * sd)} for a category"
    prior = _prior(rows, sd, priors, plain, inflation)
    model = GLM(prior, likelihood, intercept=intercept, offset=design.encoding.has_offset)
    return Choice(model, _beside_named(words, priors), caveat)


def _level(design: TableDesign, likelihood: Fittable) -> float:
    """Return about the intercept that the targets would have."""
    offsets = design.X.iloc[:, -1].to_numpy() if design.encoding.has_offset else 0.0
    return float(np.mean(likelihood.likely_score(likelihood.coded(design.y.to_numpy())) - offsets))
