"""The twin written for speed: on the R factor of the data, in whitened coordinates."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.mcmc.backend import import_pymc

if TYPE_CHECKING:
    import pymc as pm


def compact_model(data: Mapping[str, Array], sampler: str) -> Any:
    """Return the twin for these data in the form that a sampler starts on soonest."""
    # A later nutpie may lay its models out anew, and Numba's cache may be unwritable or damaged.
    with suppress(Exception):
        if sampler == "nutpie":
            from bayesridge.mcmc.precompiled import precompiled

            return precompiled(data)
    return compact_twin(data["factor"].shape[1], "noise" not in data)


@cache
def compact_twin(p: int, known_noise: bool) -> "pm.Model":
    """Return the one model that serves all data and priors with p coefficients.

    It is cached so that it is compiled once. `precompiled` has the same density.
    """
    pm = import_pymc()
    # model=None: inside a caller's "with pm.Model()" the twin would otherwise join that model.
    with pm.Model(model=None) as twin:
        factor = pm.Data("factor", np.eye(p + 1, p))
        offset: Any = pm.Data("offset", np.zeros(p + 1))
        u = pm.Flat("u", shape=p)
        log_density: Any = 0.0
        if not known_noise:
            noise = pm.Data("noise", np.ones(3))
            log_sd = noise[0] * pm.Flat("t")
            offset = offset * pm.math.exp(-log_sd)
            log_density = -noise[1] * log_sd - noise[2] * pm.math.exp(-2 * log_sd)
        pm.Potential("density", log_density - 0.5 * ((factor @ u + offset) ** 2).sum())
    return twin
