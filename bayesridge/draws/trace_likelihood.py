"""What another sampler's trace shows of its likelihood, although it holds no X."""

import re
from collections.abc import Iterator

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import LOG_2PI
from bayesridge.draws.groups import Groups
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN, UNKNOWN

_NOISE = re.compile(r"sig|sd|std|noise|scale|eps|err|tau|prec|var|^s2?$", re.IGNORECASE)


def likelihood_of(trace: Groups, coef: Array, noise_sd: Array | None) -> Likelihood:
    """Return the Gaussian likelihood, unless the trace contradicts it."""
    scalars = {k: v for k, v in trace.sampled("posterior").items() if v.ndim == 2 and v.min() > 0}
    observed = list(trace.fixed("observed_data").values())
    counts = len(observed) == 1 and not np.any(observed[0] % 1)
    if counts and noise_sd is None and not any(map(_NOISE.search, scalars)):
        return UNKNOWN
    logs = list(trace.sampled("log_likelihood").values())
    if len(logs) != 1 or logs[0].ndim != 3 or not np.isfinite(logs[0]).all():
        return GAUSSIAN
    sds = _possible_sds(scalars) if noise_sd is None else [noise_sd]
    return GAUSSIAN if any(_is_gaussian(logs[0], coef, sd) for sd in sds) else UNKNOWN


def _possible_sds(scalars: dict[str, Array]) -> Iterator[Array]:
    yield np.ones(())
    for values in scalars.values():
        yield from (values, values**0.5, values**-0.5)


def _is_gaussian(logs: Array, coef: Array, noise_sd: Array) -> bool:
    """Return whether -log(likelihood times sd) is a constant plus (linear in w / sd)^2."""
    from scipy.optimize import minimize_scalar

    sd = np.broadcast_to(noise_sd, logs.shape[:2]).ravel()
    # Some draw passes through some row, where the standard Gaussian density has its peak.
    if abs((logs.max(axis=-1).ravel() + np.log(sd)).max() + LOG_2PI / 2) < 2e-4:
        return True
    # Weights or a rescaled y move that peak. The worst row's residual keeps its sign, though.
    misfit = -logs[..., logs.mean(axis=(0, 1)).argmin()].ravel() - np.log(sd)
    draws = coef.reshape(len(sd), -1)
    basis = np.linalg.qr(np.column_stack([np.ones(len(sd)), draws - draws.mean(axis=0)]))[0]

    def curvature(log_gap: float) -> float:
        residual = sd * np.sqrt(misfit - misfit.min() + np.exp(log_gap))
        left = residual - basis @ (basis.T @ residual)
        return float(left @ left / (len(sd) * residual.var() + 1e-300))

    grid = np.linspace(-20, 5, 51)
    best = grid[np.argmin([curvature(point) for point in grid])]
    found = minimize_scalar(curvature, bounds=(best - 0.5, best + 0.5), options={"xatol": 1e-9})
    return bool(found.fun < 1e-10)
