"""The result of a PAC-Bayes bound, and the ingredients that all of them share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from bayesridge._base.arrays import Array, PerReplicate
from bayesridge._base.text import Worded, show, show_with_error
from bayesridge.bounds.ensemble import built_draws
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError
from bayesridge.losses.base import Loss, check_loss
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.prior import Prior
from bayesridge.posterior.protocols import unwrapped


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bound(Worded, ABC):
    """An upper bound on an error, in the loss's own units.

    Attributes
    ----------
    bound : float or (...)
        The bound, for each replicate if it is a certificate.
    kind : "certificate" or "in-expectation"
        A certificate holds for this data set with probability 1 - ``delta``. The other kind bounds
        an average over training sets, and is itself estimated from replicates, with standard error
        ``se``.
    about : str
        The distribution whose error is bounded.
    method : str
        The inequality that was used.
    loss : Loss
        The loss whose mean is bounded.
    n : int
        The number of rows.
    """

    bound: PerReplicate
    kind: Literal["certificate", "in-expectation"]
    about: str
    method: str
    loss: Loss
    n: int

    @property
    def vacuous(self) -> PerReplicate:
        """Whether the bound says no more than the loss's own upper bound does, to 3 digits."""
        return self.bound >= self.loss.upper_bound * 0.999

    def to_dict(self) -> dict[str, Any]:
        """Return the public fields and `vacuous` as a dict for JSON, with the loss as text."""
        fields = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        fields.pop("predictor", None)
        return fields | {"loss": str(self.loss), "vacuous": self.vacuous}

    @property
    @abstractmethod
    def _observed_loss(self) -> PerReplicate:
        """The mean loss on the rows that the bound was computed from."""

    @property
    @abstractmethod
    def _terms(self) -> str:
        """What the bound was computed from, in a few words."""

    def _describe(self, claim: str) -> str:
        if np.all(self.vacuous):
            claim += " This is vacuous: the loss cannot be larger."
        details = f"{self.kind}; {self.method} bound; {self.loss}; {self._terms}, n = {self.n}"
        return f"{claim}\n({details})"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PacBayesBound(Bound):
    """A `Bound` that pays for a posterior's distance from its prior.

    Attributes
    ----------
    train_loss, kl : float or (...)
        The training error and KL(posterior || prior).
    """

    train_loss: PerReplicate
    kl: PerReplicate

    @property
    def _observed_loss(self) -> PerReplicate:
        return self.train_loss

    @property
    def _terms(self) -> str:
        return f"training loss {show(self.train_loss)}, KL {show(self.kl)}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ExpectedBound(PacBayesBound):
    """A `Bound` on the Gibbs error averaged over training sets.

    Attributes
    ----------
    se : float
        The standard error from having only these replicates.
    tradeoff : float or None
        The lambda of the linear form: the one given, or the optimal one.
    posterior_variance, prior_distance : float
        Their sum is ``kl``: the mean KL from the posterior to `best_prior` of these replicates,
        and the KL from that to the prior that was used. Only the second depends on the prior.
    fixed_design : bool
        Whether all replicates share X. The bound is then about the error at those inputs only.
    """

    se: float
    tradeoff: float | None
    posterior_variance: float
    prior_distance: float
    fixed_design: bool = False

    def __repr__(self) -> str:
        where = " at these same inputs" if self.fixed_design else ""
        return self._describe(
            f"Averaged over training sets, the Gibbs error of {self.about}{where} is at most "
            f"{show_with_error(self.bound, self.se)}."
        )


def with_least_kl(
    posterior: CoefficientPosterior, priors: Sequence[Prior]
) -> tuple[GaussianPosterior, Array]:
    """Return the Gaussian that a bound on this posterior is about, and its least KL."""
    gaussian = gaussian_of(posterior)
    p = len(gaussian.names)
    if len(gaussian.features) < p and any(prior.n_features != p for prior in priors):
        raise InputError(
            "A bound needs a proper prior over every coefficient, but the intercept's is flat. "
            "Fit with intercept=False and a constant column that has its own prior sd, or pass "
            f"a prior with {p} entries, the intercept's first."
        )
    return gaussian, np.min(np.broadcast_arrays(*map(gaussian.kl, priors)), axis=0)


def gaussian_of(posterior: object) -> GaussianPosterior:
    posterior = unwrapped(posterior)
    if not isinstance(posterior, CoefficientPosterior):
        raise no_bound_for(posterior)
    return posterior.gaussian()


def no_bound_for(posterior: object) -> InputError:
    if built_draws(posterior) is not None:
        return InputError("This model is certified against its own prior. Leave out prior.")
    if isinstance(posterior, Draws):
        return InputError(
            "A PAC-Bayes bound needs the model's prior and its training rows. Give from_draws a "
            "function build as `model=`, with `X=` and `y=`."
        )
    return InputError(
        f"A PAC-Bayes bound needs a posterior over coefficients, but got "
        f"{type(posterior).__name__}. Pass the fit of a linear model, or from_draws(...). "
        "For one fixed predictor, use certify_held_out."
    )


def check_bounded(loss: Loss) -> None:
    if np.isinf(check_loss(loss).upper_bound):
        raise InputError(
            f"These bounds hold only for a bounded loss, and {loss} is unbounded: one rare "
            "row could make its mean anything. Use losses.ClippedSquared(bound) or ZeroOne()."
        )
