"""A conjugate model written for speed: on the R factor of the data, in whitened coordinates."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import warn
from bayesridge.inference.backend import import_pymc
from bayesridge.inference.compilation import PyMCModel


def precompiled_or_none(data: Mapping[str, Array]) -> Any:
    """Return `compact_model` as nutpie would compile it, from machine code that is kept on disk."""
    try:
        from bayesridge.inference.precompiled import precompiled

        return precompiled(data)
    except Exception as error:
        # It fills a class that nutpie does not document, and Numba's cache may be unwritable.
        warn(
            f"NUTS cannot use its stored machine code ({type(error).__name__}: {error}), so it "
            "compiles the model, which takes a few seconds. The draws are the same."
        )
        return None


@cache
def compact_model(p: int, known_noise: bool) -> PyMCModel:
    """Return the one model that serves all data and priors with p coefficients.

    It is cached so that it is compiled once. `precompiled` has the same density.
    """
    pm = import_pymc()
    # model=None: inside a caller's "with pm.Model()" this one would otherwise join that model.
    with pm.Model(model=None) as model:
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
    return model
