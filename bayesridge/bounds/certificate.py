"""The PAC-Bayes certificate of a posterior, from its training rows."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, per_replicate
from bayesridge._base.data import Rows
from bayesridge.bounds import pac_bayes
from bayesridge.bounds.baseline import clipped_share, constant_losses
from bayesridge.bounds.bound import check_bounded, gaussian_of, no_bound_for, with_least_kl
from bayesridge.bounds.ensemble import SIZE, built_draws, certifiable
from bayesridge.bounds.guarantee import PacBayesCertificate
from bayesridge.bounds.independence import check_unseen, shared_rows, warn_of_dependence
from bayesridge.draws.base import Draws
from bayesridge.draws.linear import LinearDraws
from bayesridge.errors import InputError
from bayesridge.evaluate.prediction_error import mean_loss
from bayesridge.kernels import Kernel
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.gaussian_process import GaussianProcessPosterior, divergence
from bayesridge.learners.glm import GLM
from bayesridge.losses import ClippedSquared, Loss, ZeroOne
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.prior import Prior, as_priors, count_candidates
from bayesridge.posterior.protocols import unwrapped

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


def certify(
    posterior: CoefficientPosterior | GaussianProcessPosterior | Draws,
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior: Prior | Kernel | Sequence[Prior | Kernel] | None = None,
    loss: Loss,
    delta: float = 0.05,
    method: Method = "kl",
    tradeoff: ArrayLike | None = None,
    rng: Seed = 0,
) -> PacBayesCertificate:
    """Return a PAC-Bayes bound on the true Gibbs error of a posterior, in the loss's own units.

    The posterior may depend on the rows in any way. The rows must be independent, and the prior,
    the features, the loss and the method must be chosen without them. A prior that the package
    derived from these rows is refused; plain arrays are trusted. Against a Gaussian prior, draws
    and Student-t posteriors are replaced by the Gaussian with their mean and covariance.

    The fit of any ``build(X, y)`` is certified against the model's own prior P. A density Q is
    fitted to its draws, and m = 1,000 parameters are drawn from Q independently. The bound is about
    those, which are the result's ``predictor``, and its ``kl`` is the mean over them of log Q/P.

    Parameters
    ----------
    posterior : CoefficientPosterior, Draws, or the fit of a GaussianProcess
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
    rng : int or Generator
        The seed of the ensemble. Fix it beforehand: picking the best of several voids the bound.

    Returns
    -------
    PacBayesCertificate
        The bound for each replicate, with its ingredients.

    Notes
    -----
    Here is why the ensemble's bound holds. It takes rows that are independent and identically
    distributed, a prior P of mass at most 1, and a density Q that is fixed before the m draws are
    made. Scale the loss to [0, 1], and let q(t) and L(t) be the
    training and the true loss of parameters t. For a fixed t, Maurer's lemma gives E exp(n kl(q ||
    L)) <= xi(n) over the rows. Put Z(t) = P(t) / Q(t) exp(n kl(q(t) || L(t))). Given the rows, its
    mean for t ~ Q is at most that of exp(n kl) for t ~ P, since Q cancels. P has not seen the rows,
    so the two means can be swapped, and E Z <= xi(n). The average of Z over the m draws has the
    same mean, so by Markov's inequality it is below xi(n) / delta, except with probability delta
    over the rows and the draws. Take logarithms. By Jensen's inequality, the mean of n kl(q(t) ||
    L(t)) is then at most ``kl`` + log(xi(n) / delta). And kl is convex, so the same holds for the
    ensemble's mean losses. The other inequalities follow from this one, or in the same way from
    their own convex function, apart from "tandem", which needs pairs of draws.

    Examples
    --------
    >>> import bayesridge as br
    >>> X, labels = br.GaussianClasses([[-2.0], [2.0]]).simulate(500, rng=0)
    >>> model = br.KnownNoiseModel(br.Prior(sd=1.0), noise_sd=1.0)
    >>> certify(model.fit(X, labels), X, labels, prior=model.prior, loss=ZeroOne()).bound < 0.1
    True
    """
    posterior, rows = unwrapped(posterior), Rows.of(X, y)
    of_build = built_draws(posterior)
    if isinstance(posterior, GaussianProcessPosterior):
        subject = _process(posterior, prior)
    elif of_build is not None and prior is None:
        subject = _ensemble(of_build, rows, loss, method, rng)
    elif not isinstance(posterior, CoefficientPosterior):
        raise no_bound_for(posterior)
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
        subject = _gaussian(posterior, priors)
    certificate = _certificate(subject, rows, loss, delta=delta, method=method, tradeoff=tradeoff)
    warn_of_dependence(rows)
    return certificate


def certify_trusting(
    posterior: CoefficientPosterior,
    rows: Rows,
    priors: Sequence[Prior],
    loss: Loss,
    delta: float,
    method: Method,
) -> PacBayesCertificate:
    """Do what `certify` does, for a caller that knows that the priors never saw the rows."""
    subject = _gaussian(posterior, priors)
    return _certificate(subject, rows, loss, delta=delta, method=method, tradeoff=None)


class _Subject(NamedTuple):
    """A distribution over predictors, with its KL and the number of priors to pay for."""

    posterior: Any
    about: str
    kl: Array
    candidates: int


def _gaussian(posterior: CoefficientPosterior, priors: Sequence[Prior]) -> _Subject:
    gaussian, kl = with_least_kl(posterior, priors)
    return _Subject(gaussian, gaussian.about, kl=kl, candidates=count_candidates(priors))


def _ensemble(fit: Draws, rows: Rows, loss: Loss, method: str, rng: Seed) -> _Subject:
    if method == "tandem":
        raise InputError("The tandem bound needs a Gaussian posterior. Use .majority_vote().")
    check_bounded(loss)
    draws, kl = certifiable(fit, rows, loss, checks.generator(rng))
    return _Subject(draws, f"the certificate's ensemble of {SIZE:,}", np.array(kl), candidates=1)


def _own_prior(posterior: object) -> object:
    """Return the prior that a posterior was fitted under, if that was stated beforehand."""
    model = (
        posterior._specification
        if isinstance(posterior, LinearDraws)
        else getattr(posterior, "model", None)
    )
    source = model if isinstance(model, KnownNoiseModel | GLM) else posterior
    prior = getattr(source, "prior", None)
    if prior is None:
        gaussian_of(posterior)  # which may have a better message
        raise InputError(
            "This posterior has no Gaussian prior of its own. Pass prior=br.Prior(...), chosen "
            "without these rows."
        )
    return prior


def _process(posterior: GaussianProcessPosterior, prior: object) -> _Subject:
    kernel = posterior.model.kernel
    if prior is None:
        prior = kernel
    kernels = prior if isinstance(prior, list | tuple) else [prior]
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
) -> PacBayesCertificate:
    checks.choice("method", method, [*METHODS, *_FOR_ONE_LOSS])
    delta = checks.probability("delta", delta)
    if tradeoff is not None and (method not in ("catoni", "linear") or np.ndim(tradeoff) > 1):
        raise InputError("tradeoff is a number or a flat list, for 'catoni' and 'linear' only.")
    check_bounded(loss)
    needed = _FOR_ONE_LOSS.get(method, Loss)
    if not isinstance(loss, needed):
        raise InputError(f"The {method} bound needs {needed.__name__} loss. Choose another method.")

    predictive, n, top = subject.posterior.predict(rows), rows.y.shape[-1], loss.upper_bound
    found = mean_loss(loss.gibbs, loss, predictive, rows.y)
    train_loss, kl = np.broadcast_arrays(found.value, subject.kl)
    share, candidates = np.clip(train_loss / top, 0.0, 1.0), subject.candidates
    is_vote = method == "tandem"
    if is_vote:
        tandem_loss = np.square(found.per_row).mean(axis=-1)
        bound = pac_bayes.tandem_bound(tandem_loss, kl, n, delta, candidates)
    elif method == "split-kl":
        bound, paid = 1.0, candidates * len(_SPLITS)
        for split in _SPLITS:
            lower = ClippedSquared(split * top)
            capped = mean_loss(lower.gibbs, lower, predictive, rows.y).value / top
            at_split = pac_bayes.split_kl_bound(share, capped, split, kl, n, delta, paid)
            bound = np.minimum(bound, at_split)
    else:
        options = {} if tradeoff is None else {"tradeoff": tradeoff}
        bound = METHODS[method](share, kl, n, delta, candidates, **options)
    return PacBayesCertificate(
        bound=per_replicate(top * bound),
        kind="certificate",
        about=f"{'the majority vote of' if is_vote else 'a random draw from'} {subject.about}",
        _drawn_from=None if is_vote else subject.about,
        method=method,
        loss=loss,
        train_loss=per_replicate(train_loss),
        kl=per_replicate(kl),
        n=n,
        delta=delta,
        candidates=subject.candidates,
        predictor=subject.posterior,
        baseline_error=per_replicate(constant_losses(loss, predictive, rows.y).mean(axis=-1)),
        clipped_share=clipped_share(
            loss, mean_loss(loss.averaged, loss, predictive, rows.y).per_row
        ),
    )
