"""Certificates: guarantees about one data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.data import Rows
from bayesridge._base.text import show, show_upper
from bayesridge.bounds import pac_bayes
from bayesridge.bounds.baseline import clipped_share, constant_losses
from bayesridge.bounds.bound import Bound, check_bounded, gaussian_of, with_least_kl
from bayesridge.bounds.independence import check_unseen, shared_rows, warn_of_dependence
from bayesridge.errors import InputError
from bayesridge.evaluate.prediction_error import mean_loss
from bayesridge.kernels import Kernel
from bayesridge.learners.gaussian_process import GaussianProcessPosterior, divergence
from bayesridge.learners.glm import GLM
from bayesridge.learners.known_noise import KnownNoiseModel
from bayesridge.losses import ClippedSquared, Loss, ZeroOne
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.linear_draws import LinearDraws
from bayesridge.posterior.prior import Prior, as_priors, count_candidates

Method: TypeAlias = Literal[
    "kl", "catoni", "mcallester", "quadratic", "linear", "tandem", "split-kl"
]
METHODS: dict[str, Callable[..., Any]] = {
    "kl": pac_bayes.kl_bound,
    "catoni": pac_bayes.catoni_bound,
    "mcallester": pac_bayes.mcallester_bound,
    "quadratic": pac_bayes.quadratic_bound,
    "linear": pac_bayes.linear_bound,
}
_FOR_ONE_LOSS: dict[str, type[Loss]] = {"tandem": ZeroOne, "split-kl": ClippedSquared}
# As shares of the clipping level. The best is used, and all are paid for.
_SPLITS = (1 / 4, 1 / 16, 1 / 64, 1 / 256)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Certificate(Bound):
    """A `Bound` that holds with probability 1 - ``delta`` over the draw of the rows.

    Attributes
    ----------
    delta : float
        The chance that the bound is allowed to fail.
    candidates : int
        The number of priors that it has paid for.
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
    candidates: int = 1
    assumes_unseen: bool = False
    grouped: bool = False
    baseline_error: PerReplicate
    clipped_share: PerReplicate = None

    def majority_vote(self) -> "Certificate":
        """Return the certificate of the majority vote, from a Gibbs certificate for 0-1 loss.

        The vote errs at most twice as often as a random draw.
        """
        if not isinstance(self.loss, ZeroOne) or self._drawn_from is None:
            raise InputError("The majority-vote bound needs a Gibbs certificate for 0-1 loss.")
        bound = per_replicate(np.minimum(2 * self.bound, 1.0))
        about, method = f"the majority vote of {self._drawn_from}", f"twice the Gibbs {self.method}"
        return replace(self, bound=bound, about=about, method=method, _drawn_from=None)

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
        if self.clipped_share is not None:
            sentences.append(
                f"The loss is clipped in {np.mean(self.clipped_share):.1%} of the rows."
            )
        if self.assumes_unseen:
            seen = "groups" if self.grouped else "rows"
            sentences.append(f"This rests on your word that it never saw these {seen}.")
        return self._describe(" ".join(sentences))


def certify(
    posterior: CoefficientPosterior | GaussianProcessPosterior,
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior: Prior | Kernel | Sequence[Prior | Kernel] | None = None,
    loss: Loss,
    delta: float = 0.05,
    method: Method = "kl",
    tradeoff: ArrayLike | None = None,
) -> Certificate:
    """Return a PAC-Bayes bound on the true Gibbs error of a posterior, in the loss's own units.

    The posterior may depend on the rows in any way. The rows must be independent, and the prior,
    the features, the loss and the method must be chosen without them. A prior that the package
    derived from these rows is refused; plain arrays are trusted. Draws and Student-t posteriors
    are replaced by the Gaussian with their mean and covariance.

    Parameters
    ----------
    posterior : CoefficientPosterior or the fit of a GaussianProcess
        The posterior to certify. It cannot be a point estimate.
    X : (..., n, d)
        The inputs. Leading axes are replicates.
    y : (..., n)
        The targets.
    prior : Prior, or a list of them, optional
        The best of a list is used, and the choice is paid for by a union bound. By default it is
        the fit's own. For a Gaussian process, list the kernels that its own was picked from.
    loss : Loss
        A loss with an upper bound, such as `ZeroOne` or `ClippedSquared`.
    delta : float
        The chance, over the draw of the rows, that the bound is allowed to fail.
    method : "kl", "catoni", "mcallester", "quadratic", "linear", "tandem" or "split-kl"
        The inequality to use. "tandem" bounds the 0-1 error of the majority vote instead, and
        "split-kl" is for a `ClippedSquared` loss whose level is far above most errors. See
        `bayesridge.pac_bayes`.
    tradeoff : float or list, optional
        The trade-off of "catoni" and "linear". A list pays a union bound too.

    Returns
    -------
    Certificate
        The bound for each replicate, with its ingredients.

    Examples
    --------
    >>> import bayesridge as br
    >>> X, labels = br.GaussianClasses([[-2.0], [2.0]]).simulate(500, rng=0)
    >>> model = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
    >>> certify(model.fit(X, labels), X, labels, prior=model.prior, loss=ZeroOne()).bound < 0.1
    True
    """
    if isinstance(getattr(posterior, "posterior", None), CoefficientPosterior):
        raise InputError(
            "This is the result for a table. Pass its .posterior and that one's features, or let "
            "certify_table do it all."
        )
    rows, settings = Rows.of(X, y), (loss, delta, method, tradeoff)
    if isinstance(posterior, GaussianProcessPosterior):
        certificate = _certificate(_process(posterior, prior), rows, *settings)
    else:
        priors = as_priors(_own_prior(posterior) if prior is None else prior)
        remedy = "Learn the prior on one part of the rows, and certify on the others."
        for one in priors:
            check_unseen("The prior", one, rows, remedy)
        formula = getattr(getattr(posterior, "encoding", None), "formula", None)
        if formula is not None and formula.remembers_rows and shared_rows(posterior, rows):
            raise InputError(
                "The formula was fitted on these rows, and a centre, scale, basis or knots from "
                "them void the bound. State the numbers, as in I((x - 50) / 10)."
            )
        certificate = certify_trusting(posterior, rows, priors, *settings)
    warn_of_dependence(rows)
    return certificate


def certify_trusting(
    posterior: CoefficientPosterior,
    rows: Rows,
    priors: Sequence[Prior],
    loss: Loss,
    delta: float,
    method: Method,
    tradeoff: ArrayLike | None = None,
) -> Certificate:
    """Do what `certify` does, for a caller that knows that the priors never saw the rows."""
    gaussian, kl = with_least_kl(posterior, priors)
    subject = _Subject(gaussian, gaussian.about, kl, count_candidates(priors))
    return _certificate(subject, rows, loss, delta, method, tradeoff)


class _Subject(NamedTuple):
    """A distribution over predictors, with its KL and the number of priors to pay for."""

    posterior: Any
    about: str
    kl: Array
    candidates: int


def _own_prior(posterior: object) -> object:
    """Return the prior that a posterior was fitted under, if that was stated beforehand."""
    model = (
        posterior._specification
        if isinstance(posterior, LinearDraws)
        else getattr(posterior, "model", None)
    )
    source = model if isinstance(model, KnownNoiseModel | GLM) else posterior
    if (prior := getattr(source, "prior", None)) is None:
        gaussian_of(posterior)  # type: ignore[arg-type]  # which has a better message, if any
        raise InputError(
            "This posterior has no Gaussian prior of its own. Pass prior=br.Prior(...), chosen "
            "without these rows."
        )
    return prior


def _process(posterior: GaussianProcessPosterior, prior: object) -> _Subject:
    kernel = posterior.model.kernel
    kernels = [kernel] if prior is None else prior if isinstance(prior, list | tuple) else [prior]
    if not all(isinstance(one, Kernel) for one in kernels) or kernel not in kernels:
        raise InputError(
            "A Gaussian process's prior is its kernel. Leave out prior, or pass the list of all "
            f"the kernels that {kernel} was picked from."
        )
    if posterior.model.intercept:
        raise InputError(
            "A bound needs a proper prior, but the intercept's is flat. Fit with intercept=False, "
            "and subtract from y a level that is known beforehand."
        )
    return _Subject(
        posterior, "the Gaussian process posterior", divergence(posterior), len(kernels)
    )


def _certificate(
    subject: _Subject, rows: Rows, loss: Loss, delta: float, method: str, tradeoff: ArrayLike | None
) -> Certificate:
    checks.choice("method", method, [*METHODS, *_FOR_ONE_LOSS])
    delta = checks.probability("delta", delta)
    if tradeoff is not None and (method not in ("catoni", "linear") or np.ndim(tradeoff) > 1):
        raise InputError("tradeoff is a number or a flat list, for 'catoni' and 'linear' only.")
    check_bounded(loss)
    if not isinstance(loss, needed := _FOR_ONE_LOSS.get(method, Loss)):
        raise InputError(f"The {method} bound needs {needed.__name__} loss. Choose another method.")
    predictive, n, top = subject.posterior.predict(rows), rows.y.shape[-1], loss.upper_bound
    found = mean_loss(loss.gibbs, loss, predictive, rows.y)
    train_loss, kl = np.broadcast_arrays(found.value, subject.kl)
    share, terms = np.clip(train_loss / top, 0.0, 1.0), (kl, n, delta)
    if vote := method == "tandem":
        tandem_loss = np.square(found.per_row).mean(axis=-1)
        bound = pac_bayes.tandem_bound(tandem_loss, *terms, subject.candidates)
    elif method == "split-kl":
        bound, paid = 1.0, subject.candidates * len(_SPLITS)
        for split in _SPLITS:
            lower = ClippedSquared(split * top)
            capped = mean_loss(lower.gibbs, lower, predictive, rows.y).value / top
            bound = np.minimum(bound, pac_bayes.split_kl_bound(share, capped, split, *terms, paid))
    else:
        options = {} if tradeoff is None else {"tradeoff": tradeoff}
        bound = METHODS[method](share, *terms, subject.candidates, **options)
    return Certificate(
        bound=per_replicate(top * bound),
        kind="certificate",
        about=f"{'the majority vote of' if vote else 'a random draw from'} {subject.about}",
        _drawn_from=None if vote else subject.about,
        method=method,
        loss=loss,
        train_loss=per_replicate(train_loss),
        kl=per_replicate(kl),
        n=n,
        delta=delta,
        candidates=subject.candidates,
        baseline_error=per_replicate(constant_losses(loss, predictive, rows.y).mean(axis=-1)),
        clipped_share=clipped_share(
            loss, mean_loss(loss.averaged, loss, predictive, rows.y).per_row
        ),
    )
