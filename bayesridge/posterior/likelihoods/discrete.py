"""What the likelihoods of whole numbers share."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._linalg.smoothing import expectation
from bayesridge.posterior.likelihoods.base import Fittable, MixtureLike


class Discrete(Fittable):
    """A likelihood of y = 0, 1, ..., whose mean is a curved function of the linear predictor."""

    discrete = True

    @abstractmethod
    def link(self, response: Array) -> Array:
        """Return the linear predictor that has this mean of y, or an infinity if none has."""

    @abstractmethod
    def _likely_values(self, predictor: Array) -> Array:
        """Return evenly spaced values of y, on a new first axis, that hold all the mass."""

    def outcomes(
        self, predictor: Array, noise_sd: Array, order: int
    ) -> Iterator[tuple[Array, Array]]:
        values = self._likely_values(predictor)
        chances = np.exp(self.log_at(predictor, values))
        return zip(values, chances / chances.sum(axis=0), strict=True)

    def entropy(self, predictor: Array, noise_sd: Array) -> Array:
        terms = (
            -chance * self.log_at(predictor, y)
            for y, chance in self.outcomes(predictor, noise_sd, 0)
        )
        return np.asarray(sum(terms))

    def residual_loss(
        self,
        y: Array,
        mixture: MixtureLike,
        at: Callable[[Array], Array],
        smoothed: Callable[[Array, Array], Array],
        corners: Sequence[float],
    ) -> Array:
        def loss(predictor: Array, y: Array) -> Array:
            return at(self.response(predictor) - y)

        places = [self.link(y + corner) for corner in corners]
        feature = {"centre": self.likely_predictor(y), "width": 1.0}
        return expectation(loss, mixture.mean, mixture.variance, y, corners=places, **feature)  # type: ignore[arg-type]

    def quantile(self, probability: float, mixture: MixtureLike) -> Array:
        def short(y: Array) -> Array:
            return mixture.average(self.cdf(y[..., None], mixture)) < probability

        # The quantile lies above ``low``, and at or below ``high``.
        high = np.zeros(mixture.mean.shape[:-1])
        low = high - 1
        with np.errstate(over="ignore", invalid="ignore"):
            while (rise := short(high) & np.isfinite(high)).any():
                low, high = np.where(rise, high, low), np.where(rise, 2 * high + 1, high)
            while (open_ := high - low > 1 + 1e-12 * high).any():
                middle = np.where(open_, np.floor((low + high) / 2), high)
                rise = short(middle)
                low, high = np.where(rise, middle, low), np.where(rise, high, middle)
        return high
