"""What the evaluators, the truths and the learners ask of a likelihood."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Protocol

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.roots import find_roots
from bayesridge._linalg.smoothing import under_gaussian
from bayesridge.errors import InputError


class MixtureLike(Protocol):
    """What a likelihood reads of a `Mixture`, which in turn holds a likelihood."""

    @property
    def mean(self) -> Array: ...

    @property
    def variance(self) -> Array: ...

    @property
    def noise_variance(self) -> Array | None: ...

    def average(self, values: Array) -> Array: ...


def require_noise(noise: Array | None) -> Array:
    if noise is None:
        raise InputError(
            "This posterior has no noise level, so it gives no density or interval for a new "
            "observation. Pass noise_sd= to the learner, or to from_draws."
        )
    return noise


class Likelihood(ABC):
    """The distribution of y given the linear predictor x'w. By default it is x'w plus noise.

    A method that takes a mixture answers for each of its components, (..., rows, components).
    """

    #: What y is. Densities can be compared only on the same support.
    support: ClassVar[str] = "real numbers"
    #: Whether y is a whole number, whose mean is not the linear predictor itself.
    discrete: ClassVar[bool] = False

    @property
    def takes_noise(self) -> bool:
        """Whether the size of the noise is left to a posterior's or a truth's ``noise_sd``."""
        return not self.discrete

    def check_known(self) -> None:  # noqa: B027 (only one likelihood is unknown)
        """Refuse to go on if nothing says how the linear predictor relates to an observation."""

    def coded(self, y: Array) -> Array:
        """Return the targets as the other methods take them, unless they are impossible."""
        return y

    def signed(self, y: Array) -> Array:
        """Return the targets with two classes written as -1 and +1."""
        return y

    def response(self, predictor: Array) -> Array:
        """Return E[y | x'w], which rises with the linear predictor."""
        return predictor

    def mean(self, mixture: MixtureLike) -> Array:
        """Return the mean of `response`."""
        return mixture.mean

    def response_variance(self, mixture: MixtureLike) -> Array:
        """Return the variance of `response`."""
        return mixture.variance

    def noise_variance(self, mixture: MixtureLike) -> Array | None:
        """Return the mean of Var(y | x'w), or None if the noise has no known size."""
        return mixture.noise_variance

    def residual_loss(
        self,
        y: Array,
        mixture: MixtureLike,
        at: Callable[[Array], Array],
        smoothed: Callable[[Array, Array], Array],
        corners: Sequence[float],
    ) -> Array:
        """Return E at(response - y), given its form for a Gaussian residual and its corners."""
        return under_gaussian(mixture.mean - y, mixture.variance, at, smoothed)

    @abstractmethod
    def draw(self, rng: np.random.Generator, predictor: Array, noise_sd: Array | None) -> Array:
        """Return one observation for each linear predictor."""

    @abstractmethod
    def outcomes(
        self, predictor: Array, noise_sd: Array, order: int
    ) -> Iterator[tuple[Array, Array]]:
        """Yield values of y with weights, for a mean over y. A higher order is more exact."""

    @abstractmethod
    def entropy(self, predictor: Array, noise_sd: Array) -> Array:
        """Return the entropy of y given the linear predictor."""

    @abstractmethod
    def log_density(self, y: Array, mixture: MixtureLike) -> Array:
        """Return log E p(y | x'w)."""

    @abstractmethod
    def mean_log_density(self, y: Array, mixture: MixtureLike) -> Array:
        """Return E log p(y | x'w)."""

    @abstractmethod
    def log_density_variance(self, y: Array, mixture: MixtureLike) -> Array:
        """Return the variance of log p(y | x'w)."""

    @abstractmethod
    def cdf(self, y: Array, mixture: MixtureLike) -> Array:
        """Return the chance of an observation of at most y."""

    @abstractmethod
    def quantile(self, probability: float, mixture: MixtureLike) -> Array:
        """Return the quantile of y under the whole mixture, (..., rows)."""

    def _invert_cdf(
        self, probability: float, mixture: MixtureLike, low: Array, high: Array
    ) -> Array:
        """Return the mixture's quantile, given bounds on that of each component."""
        low, high = low.min(axis=-1), high.max(axis=-1)

        def excess(y: Array) -> Array:
            return mixture.average(self.cdf(y[..., None], mixture)) - probability

        # The signs at the ends agree only where the components do, to within rounding.
        return np.asarray(np.fmax(find_roots(excess, low, high, fatol=1e-10), low))


class Fittable(Likelihood):
    """A likelihood that a `GLM` can have, since Newton's method can climb it."""

    #: Whether log p(y | x'w) is concave, so that a posterior has one mode.
    concave: ClassVar[bool] = True

    @abstractmethod
    def log_at(self, predictor: Array, y: Array) -> Array:
        """Return log p(y | x'w)."""

    @abstractmethod
    def slope(self, predictor: Array, y: Array) -> Array:
        """Return the derivative of `log_at` by the linear predictor."""

    @abstractmethod
    def curvature(self, predictor: Array, y: Array) -> Array:
        """Return minus the second derivative of `log_at`."""

    @abstractmethod
    def likely_predictor(self, y: Array) -> Array:
        """Return a finite x'w under which y is likely."""

    def pins_level(self, y: Array) -> Array:
        """Return whether each data set rules out both a very high and a very low intercept."""
        return np.ones(y.shape[:-1], bool)


def check_likelihood(likelihood: object, noise_sd: object = None) -> Fittable:
    """Return a user's likelihood, once the size of its noise is stated exactly once."""
    if not isinstance(likelihood, Fittable):
        raise InputError(
            "likelihood must be br.likelihoods.Bernoulli(), Poisson() or StudentT(dof, scale), "
            f"but got {likelihood!r}."
        )
    if noise_sd is not None and not likelihood.takes_noise:
        raise InputError(f"{likelihood} fixes its own noise. Leave out noise_sd.")
    if noise_sd is None and likelihood.takes_noise:
        raise InputError(f"Nothing gives the scale of {likelihood}. Write StudentT(dof, scale).")
    return likelihood
