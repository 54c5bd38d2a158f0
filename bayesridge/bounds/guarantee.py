"""Certificates: bounds that hold for one data set, with a stated confidence."""

from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, Self

import numpy as np

from bayesridge._base.arrays import PerReplicate, per_replicate
from bayesridge._base.text import show, show_upper
from bayesridge.bounds.bound import Bound, PacBayesBound
from bayesridge.errors import InputError
from bayesridge.losses import ZeroOne


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(Bound):
    """A `Bound` that holds with probability 1 - ``delta`` over the draw of the rows.

    Attributes
    ----------
    delta : float
        The chance that the bound is allowed to fail.
    assumes_unseen : bool
        Whether it takes your word that a predictor never saw the held-out rows.
    grouped : bool
        Whether it is about the mean loss of a new group of rows. Then ``n`` counts groups.
    baseline_error : float or (...)
        The error of always predicting these rows' commonest label, or their mean. Only a bound
        below it shows that anything was learnt.
    clipped_share : float, (...) or None
        For a clipped loss, the share of the rows whose prediction misses by the clipping level or
        more. The bound says nothing of how far those miss.
    """

    delta: float
    assumes_unseen: bool = False
    grouped: bool = False
    baseline_error: PerReplicate
    clipped_share: PerReplicate = None

    @property
    def confidence(self) -> str:
        """The confidence 1 - delta as a percentage in text, never rounded up."""
        share = Context(prec=12, rounding=ROUND_FLOOR).subtract(1, Decimal(repr(self.delta)))
        return f"{share:%}"

    def __repr__(self) -> str:
        unit = "averaged over the rows of a new group" if self.grouped else "on a new row"
        sentences = [
            f"With {self.confidence} confidence, the expected loss of {self.about} {unit} is at "
            f"most {show_upper(self.bound)}.",
            f"A constant guess has a loss of {show(self.baseline_error)}.",
        ]
        if np.all(self.bound >= self.baseline_error):
            sentences.append("The bound is no lower, so it does not show that anything was learnt.")
        if self.clipped_share is not None:
            sentences.append(
                f"The loss is clipped in {np.mean(self.clipped_share):.1%} of the rows."
            )
        if self.assumes_unseen:
            seen = "groups" if self.grouped else "rows"
            sentences.append(f"This rests on your word that it never saw these {seen}.")
        return self._describe(" ".join(sentences))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PacBayesCertificate(Certificate, PacBayesBound):
    """The `Certificate` that `certify` gives for a posterior, from its training rows.

    Attributes
    ----------
    candidates : int
        The number of priors that it has paid for.
    predictor : Posterior
        The distribution whose Gibbs error is bounded: a Gaussian, or for a PyMC model's own prior
        an ensemble of draws. Predict with this, and not with the fit that it came from.
    """

    candidates: int
    predictor: Any
    #: The distribution, if the bound is about a random draw from it.
    _drawn_from: str | None

    def majority_vote(self) -> Self:
        """Return the certificate of the majority vote, from a Gibbs certificate for 0-1 loss.

        The vote errs at most twice as often as a random draw.
        """
        if not isinstance(self.loss, ZeroOne) or self._drawn_from is None:
            raise InputError("The majority-vote bound needs a Gibbs certificate for 0-1 loss.")
        return replace(
            self,
            bound=per_replicate(np.minimum(2 * self.bound, 1.0)),
            about=f"the majority vote of {self._drawn_from}",
            method=f"twice the Gibbs {self.method}",
            _drawn_from=None,
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class HeldOutCertificate(Certificate):
    """The `Certificate` of one fixed predictor, from rows that it never saw.

    Attributes
    ----------
    test_loss : float or (...)
        The mean loss on the held-out rows, or over their groups.
    """

    test_loss: PerReplicate

    @property
    def _observed_loss(self) -> PerReplicate:
        return self.test_loss

    @property
    def _terms(self) -> str:
        return f"held-out loss {show(self.test_loss)}"
