"""Coordinates in which an exact posterior is standard, and the model's density written in them.

The density is still prior times likelihood. The whitening is only a change of variables, so a
wrong one would make sampling slower without changing what is sampled.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge.learners.exact.conjugate import ConjugatePosterior, FixedModel
from bayesridge.learners.exact.log_density import LogDensity
from bayesridge.posterior.model import Parameters


@dataclass(frozen=True, eq=False)
class Whitening:
    """The change to coordinates t and u in which an exact posterior is nearly standard.

    noise_sd = noise_centre exp(noise_spread t) and w = shift + noise_sd root u.
    """

    shift: Array
    root: Array
    noise_centre: float
    noise_spread: float

    @classmethod
    def of(cls, exact: ConjugatePosterior) -> "Whitening":
        return cls(exact.mean, exact._unit_root.values, exact.noise_sd, exact._log_noise_spread)

    def restore(self, variables: Parameters) -> Parameters:
        """Return the coefficients and the noise sd that sampled u and t stand for."""
        noise_sd = np.asarray(self.noise_centre * np.exp(self.noise_spread * variables.get("t", 0)))
        coef = self.shift + noise_sd[..., None] * (variables["u"] @ self.root.T)
        return {"w": coef, "noise_sd": noise_sd}


def compact_data(model: FixedModel[Any], rows: Rows, whitening: Whitening) -> dict[str, Array]:
    """Return the values of the compact model's data containers."""
    p, density = len(whitening.shift), LogDensity(model, rows)
    terms = density.terms
    offset = (terms[:, :p] @ whitening.shift - terms[:, p]) / whitening.noise_centre
    whitened = np.column_stack([terms[:, :p] @ whitening.root, offset])
    triangle = np.asarray(np.linalg.qr(np.vstack([whitened, np.zeros(p + 1)]), mode="r"))
    data = {"factor": triangle[:, :p].copy(), "offset": triangle[:, p].copy()}
    if model._noise_prior is not None:
        # The Jacobian of w brings p powers of the noise sd.
        power, scale = density.power - p, density.scale / whitening.noise_centre**2
        data["noise"] = np.array([whitening.noise_spread, power, scale])
    return data
