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
from bayesridge.errors import InputError, field
from bayesridge.learners.empirical_bayes import EmpiricalBayes, standardizing_prior
from bayesridge.learners.glm import GLM
from bayesridge.learners.hierarchical import HierarchicalModel
from bayesridge.learners.known_noise import KnownNoiseModel
from bayesridge.learners.prior_scale import scale_path
from bayesridge.learners.unknown_noise import UnknownNoiseModel
from bayesridge.posterior.likelihoods import Bernoulli, Poisson
from bayesridge.posterior.likelihoods.base import Fittable, check_likelihood
from bayesridge.posterior.prior import Prior, derived_prior
from bayesridge.tables.encode.design import TableDesign

# One sd of a column rarely moves the log-odds or the log rate by more than twice this.
_GLM_PRIOR_SD = 2.5
_LIKELIHOODS = {"gaussian": None, "bernoulli": Bernoulli(), "poisson": Poisson()}
# A weak prior lets the part of a column that is its own move the target by this many of its sds.
_WEAK = 10.0
_SCALES = np.geomspace(0.01, 1e4, 121)
_SHRUNK = (
    "one scale for all the slopes, fitted to the rows. That is good for prediction, but it "
    "shrinks a large effect among small ones, whose interval may then miss it"
)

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
    intercept = _has_intercept(design, plain)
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
        return _shrunk(intercept, plain) if design.X.shape[1] else _flat(intercept)
    if not priors and (prior_sd is None) != (noise_sd is None):
        raise InputError(
            "Give both prior_sd (--prior-sd) and noise_sd (--noise-sd) for the known-noise model, "
            "or neither to learn them from the data."
        )
    if not design.X.shape[1] and noise_sd is None and not priors:
        return _flat(intercept)

    spread, caveat = float(design.y.std(ddof=0)) or 1.0, ""
    if prior_sd is not None:
        prior = _prior(design, prior_sd, priors, plain)
        words = f"sd {show(prior_sd)} for each sd of a column"
    else:
        overlap = overlap_of(Rows.of(design.X, design.y, intercept=intercept))
        caveat = _undetermined(design, overlap, named=priors or ())
        if overlap.interpolates:
            shrunk = _for_many_columns(design, intercept, plain)
            if not priors:
                return Choice(shrunk, _SHRUNK, caveat)
            sd = shrunk.fit(design.X, design.y).noise_sd / np.sqrt(shrunk.penalty)
            prior, words = _prior(design, sd, priors, plain), _SHRUNK
        else:
            # With no intercept, the other coefficients must reach the target's level too.
            reach = spread if intercept else float(np.hypot(spread, design.y.mean()))
            prior = _prior(design, _WEAK * reach, priors, plain, inflation=overlap.inflation)
            words = f"weakly informative, so a column may move the target by {_WEAK:g} of its sds"
    words = _beside_named(words, priors)
    if noise_sd is not None:
        model = KnownNoiseModel(prior, noise_sd, intercept=intercept)
        return Choice(model, f"{words}; the noise sd is fixed at {show(noise_sd)}", caveat)
    from scipy.stats import lognorm

    noise = lognorm(3.0, scale=spread)
    return Choice(HierarchicalModel(prior, 1.0, noise, intercept=intercept), words, caveat)


def _beside_named(words: str, priors: Priors) -> str:
    if not isinstance(priors, Mapping) or not priors:
        return words
    named = (f"{name} is N({show(m)}, sd {show(sd)})" for name, (m, sd) in priors.items())
    return f"{listed(named)}; for any other, {words}"


def _flat(intercept: bool) -> Choice:
    model = UnknownNoiseModel(0.0, intercept=intercept)
    return Choice(model, "flat, which gives least squares with its classical intervals")


def _shrunk(intercept: bool, plain: bool) -> Choice:
    return Choice(EmpiricalBayes(standardize=not plain, intercept=intercept), _SHRUNK)


def _for_many_columns(design: TableDesign, intercept: bool, plain: bool) -> UnknownNoiseModel:
    """Return the model of most probable scale, under a uniform prior on the variance explained.

    With so few rows the evidence alone often leaves no signal or no noise, and so no intervals.
    """
    rows = Rows.of(design.X, design.y, intercept=intercept)
    standardizing = standardizing_prior(rows)
    unit_prior = Prior() if plain else standardizing
    # Under this penalty the prior expects as much signal as noise.
    even = float(np.sum(np.square(unit_prior.sd / standardizing.sd)))
    model = UnknownNoiseModel(even, unit_prior=unit_prior, intercept=intercept)
    evidence = scale_path(model.fit(design.X, design.y), _SCALES).log_evidence
    explained = _SCALES**2 / (1 + _SCALES**2)
    best = np.nanargmax(evidence + np.log(explained * (1 - explained)))
    return replace(model, penalty=even / _SCALES[best] ** 2)


def _undetermined(design: TableDesign, overlap: Overlap, named: Collection[str]) -> str:
    """Return a sentence on the coefficients that the rows cannot determine, if there are any."""
    features = _slopes(design).columns.tolist()
    names = [name for name in compress(features, overlap.undetermined) if name not in named]
    if overlap.interpolates:
        which = listed(names) if 0 < len(names) < len(features) else "all of them"
        return (
            f"The {len(design.y)} rows cannot determine {len(features)} slopes, so "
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


def _prior(
    design: TableDesign, sd: float, priors: Priors, plain: bool, inflation: Array | float = 1.0
) -> Prior:
    """Return the named priors, and for the others ``sd`` for each of a column's own sds.

    ``inflation`` widens that for a column which the others nearly repeat.
    """
    rows = Rows.of(_slopes(design), design.y, intercept=_has_intercept(design, plain))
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
    intercept, slopes = _has_intercept(design, plain), _slopes(design)
    inflation: Array | float = 1.0
    sd, caveat = _GLM_PRIOR_SD if prior_sd is None else prior_sd, ""
    words = f"sd {show(sd)} for each sd of a column"
    if prior_sd is None and slopes.shape[1]:
        rows = Rows.of(slopes, design.y, intercept=intercept)
        overlap = overlap_of(rows)
        caveat = _undetermined(design, overlap, named=priors or ())
        if not likelihood.discrete:
            sd = _WEAK * (float(design.y.std(ddof=0)) or 1.0)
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
    prior = _prior(design, sd, priors, plain, inflation)
    model = GLM(prior, likelihood, intercept=intercept, offset=design.encoding.has_offset)
    return Choice(model, _beside_named(words, priors), caveat)


def _level(design: TableDesign, likelihood: Fittable) -> float:
    """Return about the intercept that the targets would have."""
    offsets = design.X.iloc[:, -1].to_numpy() if design.encoding.has_offset else 0.0
    return float(np.mean(likelihood.likely_score(likelihood.coded(design.y.to_numpy())) - offsets))
