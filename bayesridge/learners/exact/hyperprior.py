"""The prior of a positive scale: a SciPy distribution, its unbounded coordinate and PyMC form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial, update_wrapper
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, logit

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge.errors import InputError

#: SciPy's name and parameters, and PyMC's class and parameters for the same distribution.
_IN_PYMC: dict[str, Callable[..., tuple[str, dict[str, float]]]] = {
    "halfcauchy": lambda scale=1.0: ("HalfCauchy", {"beta": scale}),
    "halfnorm": lambda scale=1.0: ("HalfNormal", {"sigma": scale}),
    "expon": lambda scale=1.0: ("Exponential", {"lam": 1 / scale}),
    "lognorm": lambda s, scale=1.0: ("LogNormal", {"mu": np.log(scale), "sigma": s}),
    "gamma": lambda a, scale=1.0: ("Gamma", {"alpha": a, "beta": 1 / scale}),
    "invgamma": lambda a, scale=1.0: ("InverseGamma", {"alpha": a, "beta": scale}),
    "weibull_min": lambda c, scale=1.0: ("Weibull", {"alpha": c, "beta": scale}),
    "uniform": lambda loc=0.0, scale=1.0: ("Uniform", {"lower": loc, "upper": loc + scale}),
}


@dataclass(frozen=True, repr=False)
class Hyperprior:
    """A frozen SciPy distribution as plain values, which can be compared, saved and described.

    A user's own distribution has its quantiles in the place of parameters.
    """

    name: str
    parameters: tuple[tuple[str, float], ...]
    custom: bool = False

    @cached_property
    def law(self) -> Any:
        from scipy import stats

        family = getattr(stats, self.name, None)
        if not isinstance(family, stats.rv_continuous):
            raise InputError(f"SciPy has no continuous distribution {self.name!r}.")
        return family(**dict(self.parameters))

    def value(self, z: Array) -> Array:
        """Return the scale at a point of the real line, which is its log or a logit."""
        low, high = self._support
        found = low + (np.exp(z) if np.isinf(high) else (high - low) * expit(z))
        return np.asarray(np.clip(found, np.nextafter(low, high), np.nextafter(high, low)))

    def coordinate(self, value: Array) -> Array:
        """Return the inverse of `value`, which is infinite outside the support."""
        low, high = self._support
        above = np.clip(value, low, high) - low
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(above) if np.isinf(high) else logit(above / (high - low)))

    def log_density(self, z: Array) -> Array:
        """Return the log density of the coordinate, Jacobian included."""
        low, high = self._support
        slope = z if np.isinf(high) else np.log(high - low) + log_expit(z) + log_expit(-z)
        return np.asarray(self.law.logpdf(self.value(z)) + slope)

    @cached_property
    def guess(self) -> float:
        return float(self.coordinate(self.law.median()))

    @cached_property
    def _support(self) -> tuple[float, float]:
        low, high = self.law.support()
        return float(low), float(high)

    def to_pymc(self, pm: Any, name: str) -> Any:
        parameters = dict(self.parameters)
        if (
            self.custom
            or self.name not in _IN_PYMC
            or (self.name != "uniform" and self._support[0])
        ):
            raise InputError(
                f"The hyperprior {self} has no PyMC form. Use one of {', '.join(_IN_PYMC)}, with "
                "no loc, or write build(X, y) yourself. The exact fit takes any distribution."
            )
        family, arguments = _IN_PYMC[self.name](**parameters)
        return getattr(pm, family)(name, **arguments)

    def __repr__(self) -> str:
        shown = () if self.custom else self.parameters
        return f"{self.name}({', '.join(f'{name}={value:g}' for name, value in shown)})"


def as_scale(name: str, given: Any) -> float | Hyperprior:
    """Return a positive number, or the hyperprior that a frozen SciPy distribution stands for."""
    if isinstance(given, Hyperprior):
        return given
    if not hasattr(given, "cdf"):
        return float(checks.sds(name, checks.number(name, given)))
    from scipy import stats

    family: Any = getattr(given, "dist", None)
    if not isinstance(family, stats.rv_continuous):
        raise InputError(
            f"{name} must be a number or a frozen, continuous SciPy distribution. Call it with "
            "its parameters, as in scipy.stats.halfcauchy(scale=5)."
        )
    low = given.support()[0]
    if np.ndim(low) or not low >= 0:
        raise InputError(
            f"The hyperprior of {name} must be one distribution of positive values, but its "
            f"support begins at {low}. Check its parameters, or use halfnorm or halfcauchy. "
            "SciPy's first argument is often loc, so write scale=."
        )
    order = [*(family.shapes or "").replace(",", " ").split(), "loc", "scale"]
    values = dict(zip(order, given.args, strict=False)) | given.kwds
    custom = type(family) is not type(getattr(stats, family.name, None))
    if custom:
        values = {f"{tenth}0%": given.ppf(tenth / 10) for tenth in range(1, 10)}
    stated = sorted(set(values.items()) - {("loc", 0), ("scale", 1)})
    hyperprior = Hyperprior(family.name, tuple((k, float(v)) for k, v in stated), custom)
    return replaced(hyperprior, law=given)


def _in_file(name: str, **parameters: float) -> float | Hyperprior:
    values = tuple((key, checks.number(key, value)) for key, value in parameters.items())
    return as_scale(name, Hyperprior(name, values).law)


#: The hyperpriors that a study file can name. Each takes the arguments of its PyMC form.
HYPERPRIORS = {
    name: update_wrapper(partial(_in_file, name), form) for name, form in _IN_PYMC.items()
}
