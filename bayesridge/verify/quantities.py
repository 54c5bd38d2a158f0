"""Draws as a list of named scalar quantities, and what can be said of each by itself."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, unknown_name
from bayesridge.verify.chains import Chains, blocks
from bayesridge.verify.judge import for_each, standardised

# A quantity that leaves its usual value less often than this has no sd to measure a shift by.
_RARE_SHARE, _RARE_COUNT = 0.01, 30
# If one of many draws gives this share of their variance, the true one may well be infinite.
_ONE_DRAWS_SHARE, _FEWEST_TO_SHOW_TAILS = 0.2, 500
QUARTILES = [0.25, 0.5, 0.75]


class Quantities:
    """The ``values`` (quantities, all draws) of one run, and the sampler's statistics."""

    def __init__(
        self,
        names: Sequence[str],
        values: Array,
        chains: Chains,
        stats: Mapping[str, Array] | None = None,
    ) -> None:
        self.names, self.values, self.chains, self.stats = names, values, chains, stats or {}

    @cached_property
    def scores(self) -> Array:
        """The normal scores of the ranks, which tame the heavy tails of scales."""
        return normal_scores(self.values)

    @cached_property
    def mean_ess(self) -> Array:
        return for_each(self.chains.ess, self.scores.__getitem__, len(self.names), self.chains)

    @cached_property
    def spread_ess(self) -> Array:
        def size(z: Array) -> Array:
            # The square of a fair coin is constant, and its spread follows from its mean.
            return self.chains.ess(np.where(has_two_values(z)[:, None], z, z * z))

        return for_each(size, self.scores.__getitem__, len(self.names), self.chains)

    @cached_property
    def varying(self) -> Array:
        """Which quantities have an sd to speak of: all but nearly constant whole numbers."""

        def varies(values: Array) -> Array:
            found = np.any(values[:, :1] != np.round(values[:, :1]), axis=-1)
            usual = np.median(values[~found], axis=-1, keepdims=True)
            rare = max(_RARE_SHARE * self.chains.size, _RARE_COUNT)
            found[~found] = np.sum(values[~found] != usual, axis=-1) >= rare
            return np.asarray(found)

        return for_each(varies, self.values.__getitem__, len(self.names), self.chains)

    def errors(self, mean: Array, sd: Array) -> tuple[Array, Array]:
        """Return each mean's error in sds, and each sd's ratio, given the right ones."""
        own_mean, own_sd = moments_of(self.values)
        with np.errstate(divide="ignore", invalid="ignore"):
            errors = np.where(own_mean == mean, 0.0, (own_mean - mean) / sd)
            return errors, np.where(own_sd == sd, 1.0, own_sd / sd)

    def errors_beside(self, right: "Quantities", mean: Array, sd: Array) -> tuple[Array, Array]:
        """Return `errors`, by medians and quartiles where neither run shows a steady sd."""
        errors, ratios = self.errors(mean, sd)
        for j in np.flatnonzero(self._has_wild_tails & right._has_wild_tails):
            ours, theirs = (np.quantile(own.values[j], QUARTILES) for own in (self, right))
            # Quartiles say nothing of a quantity that is nearly always at one place.
            if theirs[2] - theirs[0] > 1e-4 * sd[j]:
                errors[j], ratios[j] = quartile_errors(ours, theirs)
        return errors, ratios

    @property
    def _has_wild_tails(self) -> Array:
        mean, sd = moments_of(self.values)
        reach = np.maximum(self.values.max(axis=-1) - mean, mean - self.values.min(axis=-1))
        size = max(self.chains.size, _FEWEST_TO_SHOW_TAILS)
        return np.asarray(reach**2 > _ONE_DRAWS_SHARE * size * sd**2)


def quartile_errors(found: Array, right: Array) -> tuple[Array, Array]:
    """Return the errors in the mean and the sd of a normal variable with these quartiles."""
    width = right[2] - right[0]
    return (found[1] - right[1]) / width * 2 * ndtri(0.75), (found[2] - found[0]) / width


def moments_of(values: Array) -> tuple[Array, Array]:
    """Return the mean and the sd of each row."""
    sds = [values[block].std(axis=-1) for block in blocks(*values.shape)]
    return values.mean(axis=-1), np.concatenate(sds)


def normal_scores(*parts: Array) -> Array:
    """Return the standardised normal scores of the ranks in each row, with the parts end to end."""
    from scipy.stats import rankdata

    size = sum(part.shape[-1] for part in parts)
    scores = np.empty((len(parts[0]), size), np.float32)
    # Ties have the mean of their ranks, so twice a rank is a whole number.
    table = ndtri((np.arange(2, 2 * size + 1) / 2 - 0.5) / size)
    for block in blocks(*scores.shape):
        ranks = rankdata(np.hstack([part[block] for part in parts]), axis=-1)
        scores[block] = standardised(table[(2 * ranks).astype(int) - 2])
    return scores


def is_constant(values: Array) -> Array:
    """Return which rows are constant but for their rounding, as a correlation's diagonal is."""
    return np.asarray(np.ptp(values, axis=-1) <= 1e-12 * np.abs(values[:, 0]))


def has_two_values(values: Array) -> Array:
    """Return which rows take no more than two values."""
    least, most = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True)
    return np.asarray(np.all((values == least) | (values == most), axis=-1))


def chosen(names: Sequence[str], var_names: Sequence[str]) -> Array:
    """Return which quantities ``var_names`` asks for, as whole variables or as single entries."""
    if not var_names:
        raise InputError("var_names is empty. Name a variable, or leave it out to judge them all.")
    variables = [name.partition("[")[0] for name in names]
    found = np.zeros(len(names), bool)
    for wanted in var_names:
        own = [name == wanted or name.startswith(f"{wanted}[") for name in names]
        if not any(own):
            raise unknown_name("variable", wanted, dict.fromkeys(variables))
        found |= own
    return found
