"""Whether a fit's predictive intervals hold the rows that it was fitted on."""

import numpy as np
from scipy.special import bdtrc, chdtrc, ndtr

from bayesridge._base.arrays import Array
from bayesridge._base.text import show
from bayesridge.errors import warn
from bayesridge.posterior.predictive import Predictive

_LEVEL = 0.9
_MOST_ROWS = 1000
# The misses, or the variance of counts, must be this many times their due, and beyond chance.
_TOO_MANY, _CHANCE = 1.5, 1e-3

_OPENING = "The model does not fit"
_REMEDIES = {
    "real numbers": "Let the fit learn the noise, or widen its priors.",
    "counts": "Add a missing term or offset, or fit a negative binomial with Bambi or PyMC.",
    "two classes": "Add a missing term, or widen the priors.",
}


def some_rows(n: int) -> Array:
    """Return the positions of enough rows, evenly spaced, to show a misfit."""
    return np.linspace(0, n - 1, min(n, _MOST_ROWS)).astype(int)


def misfit_of(predictive: Predictive, y: Array, coefficients: int) -> str:
    """Return a sentence if the targets lie farther out than predicted, and otherwise nothing."""
    likelihood = predictive.likelihood
    if predictive.noise_variance is None:
        return ""
    y = likelihood.coded(y)
    missed, expected = _misses(predictive, y)
    is_chance = bdtrc(missed.sum() - 1, len(y), expected) > _CHANCE
    misses_many = missed.mean() > _TOO_MANY * expected and not is_chance
    found = (
        f"its {_LEVEL:.0%} predictive intervals hold {1 - missed.mean():.0%} of its own rows, "
        f"where they should hold {1 - expected:.0%}"
    )
    if missed.mean() < 0.05:
        # Percentages would round both to about 100.
        found = (
            f"its {_LEVEL:.0%} predictive intervals miss {missed.sum()} of {len(y):,} of its own "
            f"rows, where they should miss about {show(expected * len(y), 2)}"
        )
    is_counts = likelihood.support == "counts"
    dispersion = _dispersion(predictive, y, coefficients) if is_counts else None
    if dispersion:
        spread = f"the counts vary {show(dispersion, 2)} times as much as a Poisson's"
        found = f"{found}, and {spread}" if misses_many else spread
    elif not misses_many:
        return ""
    return (
        f"{_OPENING}: {found}. The coefficients' intervals are probably too narrow. "
        f"{_REMEDIES[likelihood.support]}"
    )


def _misses(predictive: Predictive, y: Array) -> tuple[Array, float]:
    """Return which targets lie outside their intervals, and the share that should."""
    if not predictive.likelihood.discrete:
        return np.abs(predictive.cdf(y) - 0.5) > _LEVEL / 2, 1 - _LEVEL
    # Whole ends make an interval hold more than its level.
    lower, upper = predictive.interval(_LEVEL)
    below = np.where(lower > 0, predictive.cdf(np.maximum(lower - 1, 0)), 0.0)
    held = np.mean(predictive.cdf(upper) - below)
    return (y < lower) | (y > upper), float(np.clip(1 - held, 0, 1))


def _dispersion(predictive: Predictive, y: Array, coefficients: int) -> float | None:
    """Return Pearson's dispersion of counts, if it is clearly too large.

    With few rows that shows before the intervals miss. One count at a tiny rate can inflate it, so
    Dean and Lawless's (1989) score test must agree.
    """
    rate, dof = np.maximum(predictive.mean, 1e-100), len(y) - coefficients
    squares = np.square(y - rate)
    pearson = float(np.sum(squares / rate))
    if dof <= 0 or pearson < _TOO_MANY * dof or chdtrc(dof, pearson) > _CHANCE:
        return None
    score = np.sum(squares - y) / np.sqrt(2 * np.sum(rate**2))
    return pearson / dof if ndtr(-score) < _CHANCE else None


def warn_of_misfit(misfit: str) -> None:
    """Warn with a fit's sentence on its misfit, if it has one."""
    if misfit:
        warn(_OPENING + "{details}.", details=misfit.removeprefix(_OPENING).removesuffix("."))
