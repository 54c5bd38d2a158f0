"""True coefficients that no Gaussian prior describes."""

from dataclasses import dataclass

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.student import scale_for_sd


@dataclass(frozen=True)
class SparseCoefficients:
    """A distribution of true coefficients in which a few, at random places, are not 0.

    Parameters
    ----------
    nonzero : int
        The number of coefficients that are not 0.
    sd : float
        Each of those is drawn from N(0, sd^2).
    """

    nonzero: int
    sd: float = 1.0

    n_features = None

    def __post_init__(self) -> None:
        checks.count("nonzero", self.nonzero)
        checks.positive("sd", self.sd)

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        chosen = rng.random(shape).argsort(axis=-1) < self.nonzero
        return np.where(chosen, rng.normal(0.0, self.sd, shape), 0.0)

    def _moments(self, d: int) -> tuple[Array, Root]:
        if self.nonzero > d:
            raise InputError(f"nonzero is {self.nonzero}, but there are only {d} coefficients.")
        return np.zeros(1), Root(np.array([self.sd * (self.nonzero / d) ** 0.5]), diagonal=True)


@dataclass(frozen=True)
class HeavyTailedCoefficients:
    """A distribution of true coefficients that are independent Student-t variables.

    Parameters
    ----------
    dof : float
        The degrees of freedom, above 2.
    sd : float
        The sd of each coefficient, which is larger than the Student-t scale.
    """

    dof: float
    sd: float = 1.0

    n_features = None

    def __post_init__(self) -> None:
        checks.positive("sd", self.sd)
        if checks.number("dof", self.dof) <= 2:
            raise InputError(f"dof must be above 2, for a finite sd, but got {self.dof}.")

    def _draw(self, rng: np.random.Generator, shape: tuple[int, ...]) -> Array:
        return np.asarray(self.sd * (rng.standard_t(self.dof, shape) * scale_for_sd(self.dof)))

    def _moments(self, d: int) -> tuple[Array, Root]:
        return np.zeros(1), Root(np.array([float(self.sd)]), diagonal=True)
