"""The posterior of one weighted sum of the coefficients."""

from dataclasses import dataclass

import numpy as np

from bayesridge._base.arrays import PerReplicate, per_replicate
from bayesridge._base.text import Worded, printable_lines, show
from bayesridge.posterior.predictive import Predictive


@dataclass(frozen=True, eq=False, repr=False)
class Contrast(Worded):
    """The posterior of a weighted sum of coefficients, as ``fit.contrast`` returns it."""

    _label: str
    _law: Predictive

    @property
    def mean(self) -> PerReplicate:
        """The posterior mean of the sum."""
        return per_replicate(self._law.mean[..., 0])

    @property
    def sd(self) -> PerReplicate:
        """The posterior standard deviation of the sum."""
        return per_replicate(np.sqrt(self._law.score_variance[..., 0]))

    @property
    def probability_positive(self) -> PerReplicate:
        """The posterior probability that the sum is above 0."""
        return per_replicate(1 - self._law._score_cdf(np.zeros(1))[..., 0])

    def interval(self, level: float = 0.9) -> tuple[PerReplicate, PerReplicate]:
        """Return the equal-tailed credible interval of the sum.

        Parameters
        ----------
        level : float
            The probability inside the interval, between 0 and 1.

        Returns
        -------
        lower, upper : float or (...)
            The ends of the interval.
        """
        lower, upper = self._law.interval(level, noise=False)
        return per_replicate(lower[..., 0]), per_replicate(upper[..., 0])

    def __repr__(self) -> str:
        lower, upper = self.interval()
        return printable_lines(
            f"{self._label}: {show(self.mean)} (sd {show(self.sd, 3)}), 90% interval {show(lower)} "
            f"to {show(upper)}, positive with probability {show(self.probability_positive, 3)}"
        )
