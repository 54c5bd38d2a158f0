"""ArviZ's mixing statistics for arrays of shape (..., chain, draw)."""

from typing import Any

import numpy as np
from scipy.special import softmax

from bayesridge._base.arrays import Array
from bayesridge.draws.containers import import_arviz
from bayesridge.errors import ignoring

# ArviZ splits each chain in two and needs two draws in each half.
_FEWEST_DRAWS = 4
# A shorter chain cannot show its own autocorrelation.
_SHORT = 20
_TAILS = (0.05, 0.95)
_FEWEST_RATIOS = 25


def _statistic(function: str, series: Array, **options: Any) -> Array:
    import xarray as xr

    *batch, chains, draws = series.shape
    if draws < _FEWEST_DRAWS:
        return np.full(batch, np.nan)
    flat = series.reshape(-1, chains, draws)
    # ArviZ takes a series that varies by less than 1e-15 for a constant, whatever its units.
    spread = flat.std(axis=(1, 2), keepdims=True)
    flat = (flat - flat.mean(axis=(1, 2), keepdims=True)) / np.where(spread > 0, spread, 1.0)
    dataset = xr.Dataset({"series": (("chain", "draw", "index"), np.moveaxis(flat, 0, -1))})
    # A stuck chain divides by zero; the resulting NaN is reported by the caller.
    with ignoring(RuntimeWarning):
        result = getattr(import_arviz(), function)(dataset, **options)
    return np.asarray(result["series"].to_numpy().reshape(batch))


def has_short_chains(series: Array) -> bool:
    """Return whether the chains are so many or so short that their means must be the units."""
    chains, draws = series.shape[-2:]
    return bool(chains >= _FEWEST_DRAWS and (chains > draws or draws < _SHORT))


def walkers(series: Array) -> int:
    """Return how many chains take turns within a single one, as in emcee's flat layout."""
    chains, size = series.shape[-2:]
    if chains > 1 or size < 10 * _SHORT:
        return 1
    centred = series.reshape(-1, size) - series.mean(axis=-1).reshape(-1, 1)
    centred /= np.linalg.norm(centred, axis=-1, keepdims=True) + 1e-300
    power = np.square(np.abs(np.fft.rfft(centred, 2 * size))).mean(axis=0)
    correlations = np.fft.irfft(power)[1 : size // 10]
    best = int(correlations.argmax())
    floor = max(2 * np.abs(correlations[:best]).max(initial=0.0), 6 / np.sqrt(size))
    return best + 1 if correlations[best] > floor else 1


def unfolded(series: Array, count: int) -> Array:
    """Return a single chain as the ``count`` `walkers` that take turns within it."""
    if count == 1:
        return series
    whole = series[..., 0, : series.shape[-1] // count * count]
    return whole.reshape(*whole.shape[:-1], -1, count).mT


def chain_means(series: Array) -> Array:
    """Return the chains' means as one chain, whose autocorrelation would expose swapped axes."""
    return np.asarray(series.mean(axis=-1)[..., None, :])


def ess(series: Array, method: str = "mean") -> Array:
    """Return the effective sample size: "mean" (not rank-normalised), "bulk" or "tail"."""
    series = unfolded(series, walkers(series))
    if not has_short_chains(series):
        if method == "mean":
            return _mean_ess(series)
        options = {"prob": _TAILS} if method == "tail" else {}
        return _statistic("ess", series, method=method, **options)
    if method == "tail":
        ends = np.quantile(series, _TAILS, axis=(-2, -1), keepdims=True)
        return np.asarray(ess((series <= ends).astype(float)).min(axis=0))
    means, size = chain_means(series), series.shape[-2] * series.shape[-1]
    with np.errstate(divide="ignore", invalid="ignore"):
        gain = series.var(axis=(-2, -1)) / means.var(axis=(-2, -1), ddof=1)
    return np.asarray(np.minimum(_mean_ess(means) * gain, size))


def _mean_ess(series: Array) -> Array:
    """Return ArviZ's ``ess(method="mean")``, for all the series at once.

    A verdict needs it for tens of thousands, and ArviZ loops over them.
    """
    from scipy import fft

    half = series.shape[-1] // 2
    if series.shape[-1] < _FEWEST_DRAWS:
        return np.full(series.shape[:-2], np.nan)
    halves = np.concatenate([series[..., :half], series[..., -half:]], axis=-2, dtype=float)
    size, means = halves.shape[-2] * half, halves.mean(axis=-1)
    constant = np.ptp(halves, axis=(-2, -1)) == 0
    length = fft.next_fast_len(2 * half, real=True)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        spectrum = fft.rfft(halves - means[..., None], length)
        power = np.mean(spectrum.real**2 + spectrum.imag**2, axis=-2)
        covariances = fft.irfft(power, length)[..., :half] / half
        within = covariances[..., :1] * half / (half - 1)
        total = covariances[..., :1] + means.var(axis=-1, ddof=1, keepdims=True)
        correlations = 1 - (within - covariances) / total
    correlations[..., 0] = 1.0

    # Geyer's sum runs over pairs of lags while they are positive, and is made monotone.
    count = max((half - 1) // 2, 1)
    even = correlations[..., : 2 * count : 2]
    pairs = even + correlations[..., 1 : 2 * count : 2]
    summed = np.logical_and.accumulate(pairs > 0, axis=-1)
    summed[..., -1] = False
    time = 2 * np.sum(np.minimum.accumulate(pairs, axis=-1), axis=-1, where=summed) - 1
    stop = summed.sum(axis=-1, keepdims=True)
    last_even, last_pair = (np.take_along_axis(part, stop, -1)[..., 0] for part in (even, pairs))
    time += np.where(last_pair >= 0, last_even, np.maximum(last_even, 0.0))
    found = np.where(np.isnan(pairs[..., 0]), np.nan, size / np.maximum(time, 1 / np.log10(size)))
    return np.where(constant, size, found)


def rhat(series: Array) -> Array:
    """Return the rank-normalised split R-hat. A single chain is compared with its second half."""
    series = unfolded(series, walkers(series))
    if series.shape[-2] == 1:
        half = series.shape[-1] // 2
        series = series[..., 0, : 2 * half].reshape(*series.shape[:-2], 2, half)
    return _statistic("rhat", series)


def mean_error(series: Array) -> Array:
    """Return the Monte Carlo error of the mean. Fewer than four draws count as independent."""
    size = series.shape[-2] * series.shape[-1]
    return np.asarray(series.std(axis=(-2, -1)) / np.sqrt(np.nan_to_num(ess(series), nan=size)))


def pareto_k(log_ratios: Array) -> Array:
    """Return the tail shape of importance ratios, or -inf if the largest are all but equal."""
    import xarray as xr

    def shape(logs: Array) -> float:
        logs = np.maximum(logs - logs.max(), -700.0)
        # Equal ratios have no tail to fit, with or without some of 0 beside them.
        if np.quantile(logs, 0.95) > -1e-3:
            return -np.inf
        if logs.size < _FEWEST_RATIOS:
            return np.inf
        arviz = import_arviz()
        if hasattr(arviz, "psislw"):
            return float(arviz.psislw(logs)[1])
        # ArviZ 1 takes log likelihoods, which are the log ratios of leave-one-out negated.
        return float(xr.DataArray(-logs, dims="draw").azstats.psislw(dim="draw")[1])

    flat = log_ratios.reshape(*log_ratios.shape[:-2], -1)
    with ignoring(Warning):
        return np.asarray(np.fmin(np.apply_along_axis(shape, -1, flat), np.inf))


def left_out_weights(log_likelihoods: Array) -> tuple[Array, Array]:
    """Return ArviZ's smoothed weights (rows, draws) that leave out each row, and Pareto's k."""
    import xarray as xr

    # ArviZ 1 refuses a row whose largest ratios are equal.
    jitter = 1e-9 * np.random.default_rng(0).standard_normal(log_likelihoods.shape[-1])
    logs, arviz = log_likelihoods + jitter * (1 + np.abs(log_likelihoods)), import_arviz()
    with ignoring(Warning):
        if hasattr(arviz, "psislw"):
            log_weights, k = arviz.psislw(-logs)
        else:
            log_weights, k = xr.DataArray(logs, dims=("row", "draw")).azstats.psislw(dim="draw")
            log_weights = log_weights.transpose("row", "draw")
    return softmax(np.asarray(log_weights), axis=-1), np.asarray(k)
