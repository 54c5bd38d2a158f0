"""The model that the commands use for a table."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from bayesridge._base import checks
from bayesridge._base.data import Rows
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError, field
from bayesridge.learners.empirical_bayes import EmpiricalBayes, standardizing_prior
from bayesridge.learners.glm import GLM
from bayesridge.learners.hierarchical import HierarchicalModel
from bayesridge.learners.known_noise import KnownNoiseModel
from bayesridge.learners.unknown_noise import UnknownNoiseModel
from bayesridge.posterior.likelihoods.base import Fittable
from bayesridge.posterior.prior import Prior, derived_prior
from bayesridge.tables.encode.design import TableDesign

# One sd of a column rarely moves the log-odds or the log rate by more than twice this.
_GLM_PRIOR_SD = 2.5
# Beside named priors, one sd of any other column may move the target by this many of its own.
_WEAK = 10.0

#: The mean and the sd of some coefficients by name, in the data's units.
Priors: TypeAlias = Mapping[str, tuple[float, float]] | Literal["flat"] | None


def table_model(
    design: TableDesign,
    prior_sd: float | None,
    noise_sd: float | None,
    priors: Priors = None,
    plain: bool = False,
) -> Any:
    """Return the model that the priors and the two sds ask for, by default empirical Bayes.

    Unless ``plain``, the model standardises the columns, and has an intercept if the design may.
    """
    intercept = _has_intercept(design, plain)
    if priors == "flat" or prior_sd == np.inf:
        if noise_sd is not None or prior_sd not in (None, np.inf) or priors not in (None, "flat"):
            raise InputError("A flat prior takes no other prior and no noise_sd (--noise-sd).")
        return UnknownNoiseModel(0.0, intercept=intercept)
    spread = float(design.y.std(ddof=0)) or 1.0
    if priors:
        # With no intercept, the other coefficients must reach the target's level too.
        reach = spread if intercept else float(np.hypot(spread, design.y.mean()))
        prior = _prior(design, _WEAK * reach if prior_sd is None else prior_sd, priors, plain)
        if noise_sd is not None:
            return KnownNoiseModel(prior, noise_sd, intercept=intercept)
        from scipy.stats import lognorm

        return HierarchicalModel(prior, 1.0, lognorm(3.0, scale=spread), intercept=intercept)
    if prior_sd is None and noise_sd is None:
        return EmpiricalBayes(standardize=not plain, intercept=intercept)
    if prior_sd is None or noise_sd is None:
        raise InputError(
            "Give both prior_sd (--prior-sd) and noise_sd (--noise-sd) for the known-noise model, "
            "or neither to learn them from the data."
        )
    return KnownNoiseModel(_prior(design, prior_sd, None, plain), noise_sd, intercept=intercept)


def _has_intercept(design: TableDesign, plain: bool) -> bool:
    formula = design.encoding.formula
    if formula and plain:
        raise InputError("--plain does not apply to a formula. For no intercept, add 0 + to it.")
    return formula.intercept if formula else not plain


def _prior(design: TableDesign, sd: float, priors: Priors, plain: bool) -> Prior:
    """Return the named priors, and for the others ``sd`` for each of a column's own sds."""
    rows = Rows.of(design.X, design.y, intercept=_has_intercept(design, plain))
    sd, names = checks.positive("prior_sd", sd), design.encoding.features
    usual = Prior(sd) if plain else standardizing_prior(rows, sd)
    if not priors:
        return usual
    if not isinstance(priors, Mapping):
        raise InputError(f"priors must be 'flat', or like {{{names[0]!r}: (mean, sd)}}.")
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
    priors: Priors = None,
    plain: bool = False,
) -> GLM:
    """Return the GLM of a table, with standardised columns and an intercept unless ``plain``."""
    if priors == "flat":
        raise InputError("A flat prior needs Gaussian noise. Use a large --prior-sd.")
    prior = _prior(design, _GLM_PRIOR_SD if prior_sd is None else prior_sd, priors, plain)
    return GLM(prior, likelihood, intercept=_has_intercept(design, plain))
