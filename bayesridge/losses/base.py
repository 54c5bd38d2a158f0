"""What an evaluator needs to know about a loss."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.posterior.likelihoods.base import Likelihood
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.predictive import Predictive


class Loss(ABC):
    """The base class for a loss of a target y and a linear predictor x'w.

    For a loss of your own, subclass it and write two methods: `expected`, from which the Gibbs
    error follows, and `averaged`, which gives the Bayes error. Set ``convex`` as well. The rest is
    optional:

    - Set ``moment`` if the loss grows like a power of the linear predictor.
    - Set ``upper_bound`` to a number if the loss lies between 0 and it, as certificates require.
    - Override `check_targets` if only some targets make sense.
    - Write `smoothed_with_slopes` to let `BoundMinimizer` train on the loss.

    Attributes
    ----------
    convex : bool
        Whether the Bayes error is guaranteed to be at most the Gibbs error.
    moment : int
        The Gibbs error is finite only if the linear predictor has a moment of this order. By
        default it is 0.
    """

    convex: ClassVar[bool]
    moment: ClassVar[int] = 0
    #: Whether the loss takes two classes as -1 and +1.
    _of_margin: ClassVar[bool] = False

    @property
    def upper_bound(self) -> float:
        """The largest value that the loss can take, or infinity if it has none."""
        return np.inf

    def check_targets(self, y: Array) -> None:  # noqa: B027 (most losses take any number)
        """Raise `InputError` if the loss is not defined for these targets.

        Parameters
        ----------
        y : (..., rows) array
            The targets.
        """

    def _coded(self, likelihood: Likelihood, y: Array) -> Array:
        coded = likelihood.signed(y) if self._of_margin else likelihood.coded(y)
        self.check_targets(coded)
        return coded

    @abstractmethod
    def expected(self, y: Array, mixture: Mixture) -> Array:
        """Return the mean loss under each Gaussian component of the linear predictor.

        Parameters
        ----------
        y : (..., rows) array
            The targets.
        mixture : Mixture
            Under component k, x'w is N(mixture.mean[..., k], mixture.variance[..., k]).
            A variance can be 0.

        Returns
        -------
        (..., rows, components) array
            The mean losses, before the components are weighted.
        """

    def smoothed_with_slopes(self, y: Array, mean: Array, sd: Array) -> tuple[Array, Array, Array]:
        """Return the mean loss for a linear predictor N(mean, sd^2), and its derivatives.

        Of the built-in losses, only `ZeroOne` and `ClippedSquared` have them. The others raise
        `InputError`.

        Parameters
        ----------
        y : (rows,) array
            The targets.
        mean, sd : (rows,) array
            The mean and the positive sd of the linear predictor at each row.

        Returns
        -------
        value, by_mean, by_sd : (rows,) array
            The mean loss, and its derivatives by the mean and by the sd.
        """
        raise InputError(f"{self} has no gradients. Use ZeroOne() or ClippedSquared(bound).")

    def gibbs(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        """Return the loss at each row, averaged over the posterior.

        Parameters
        ----------
        y : (..., rows) array
            The targets.
        predictive : Predictive
            The posterior's predictions at the same rows.

        Returns
        -------
        value : (..., rows) array
            The mean loss. It is infinite where the linear predictor lacks the ``moment`` that it
            needs.
        losses : (..., rows, draws) array or None
            Each draw's own loss, or None if the components are not draws.
        """
        mixture = predictive.mixture
        losses = self.expected(y, mixture)
        if losses.shape[-1] > mixture.weights.shape[-1]:
            raise InputError("expected must give (..., rows, components). Use y[..., None] in it.")
        # Quadrature would give a finite number for a moment that does not exist.
        value = np.where(predictive.tail_index > self.moment, mixture.average(losses), np.inf)
        return value, losses if predictive.sampled else None

    @abstractmethod
    def averaged(self, y: Array, predictive: Predictive) -> tuple[Array, Array | None]:
        """Return the loss of the posterior's averaged prediction at each row.

        Parameters
        ----------
        y : (..., rows) array
            The targets.
        predictive : Predictive
            The posterior's predictions at the same rows.

        Returns
        -------
        value : (..., rows) array
            The loss.
        influence : (..., rows, draws) array or None
            Each draw's influence on the loss: the linearisation from which the Monte Carlo error
            follows. It is None if nothing was sampled.
        """


def targets_for(loss: Loss, likelihood: Likelihood, y: Array) -> Array:
    """Return the targets as the loss takes them, unless it or the likelihood rules them out."""
    return loss._coded(likelihood, y)


def check_loss(loss: object) -> Loss:
    if not isinstance(loss, Loss):
        raise InputError(
            f"loss must be a loss object, but got {loss!r}. Write, for example, "
            "loss=br.losses.Squared(), ZeroOne() or ClippedSquared(9.0)."
        )
    return loss
