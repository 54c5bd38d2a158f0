"""The training-variance bound, which is about averages over training sets."""

from collections.abc import Iterable
from math import prod
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.data import Rows
from bayesridge._base.provenance import fingerprints
from bayesridge._linalg.root import Root
from bayesridge.bounds import pac_bayes
from bayesridge.bounds.bound import ExpectedBound, check_bounded
from bayesridge.bounds.independence import check_unseen
from bayesridge.bounds.ingredients import fitted_gaussian, ingredients
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError
from bayesridge.losses.base import Loss
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior, normal_of
from bayesridge.posterior.prior import Prior, check_prior, derived_prior


def training_variance_bound(
    posterior: CoefficientPosterior | Draws,
    X: ArrayLike,
    y: ArrayLike,
    *,
    prior: Prior | None = None,
    loss: Loss,
    tradeoff: float | None = None,
    method: Literal["linear", "kl"] = "linear",
    rng: Seed = 0,
) -> ExpectedBound:
    """Return a bound on the Gibbs error averaged over training sets.

    E Gibbs error <= (E training error + tradeoff L E KL / n) / (1 - 1 / (2 tradeoff)).

    L is the loss's upper bound, and E averages over training sets. The replicates estimate those
    averages, so the result has a standard error and says nothing about any one data set.

    Parameters
    ----------
    posterior : CoefficientPosterior, or the fit of any ``build(X, y)``
        The fit of X and y, with two or more replicates.
    X : (replicates, n, d) or (n, d)
        The inputs. With one shared X the bound is about the error at those inputs, with new noise.
    y : (replicates, n)
        The targets.
    prior : Prior, optional
        The model's prior, or `best_prior` of separate replicates. For a PyMC model it is by default
        that model's own.
    loss : ZeroOne or ClippedSquared
        A loss with an upper bound.
    tradeoff : float, optional
        A number above 1/2, for the linear form only. By default it is the optimal one, which is
        allowed since every term is an average.
    method : "linear" or "kl"
        "kl" inverts kl(E training error / L || E Gibbs error / L) <= E KL / n, which is tighter.
    rng : int or Generator
        The seed of the draws that estimate a PyMC model's terms.

    Returns
    -------
    ExpectedBound
        The bound, its standard error and its ingredients.

    References
    ----------
    Ryota Tomioka, *Introduction to the analysis of learning algorithms: does Bayesianism save
    you?*, lecture slides, "PAC-Bayes training-variance bound", for the linear form.
    """
    checks.choice("method", method, ("linear", "kl"))
    if tradeoff is not None and (method == "kl" or np.ndim(tradeoff)):
        raise InputError("tradeoff is a single number, and only for the linear form.")
    check_bounded(loss)
    if prior is not None:
        check_prior("prior", prior)
    gaussian, rows = _replicated(posterior, "The training-variance bound"), Rows.of(X, y)
    n = rows.y.shape[-1]
    batch = gaussian.mean.shape[:-1]
    if rows.batch != batch:
        raise InputError(
            f"The posterior has the replicate axes {batch}, but X and y do not. "
            "Pass the replicates that it was fitted on."
        )
    gaussian, train_loss, kl = ingredients(posterior, rows, prior, loss, rng)
    # Replicates that share a design are one cluster, whether X was broadcast or copied.
    designs = np.unique(fingerprints(rows)[0].sum(axis=-1), return_inverse=True)[1].ravel()
    fixed = not designs.any()
    check_unseen("The prior", prior, rows, "Fit best_prior on separate replicates.", fixed)
    complexity = loss.upper_bound * kl / n
    if method == "kl":
        q = min(float(train_loss.mean()) / loss.upper_bound, 1.0)
        p = pac_bayes.kl_inverse(q, kl.mean() / n)
        by_loss, by_budget = pac_bayes.kl_inverse_slopes(q, p)
        bound, terms = loss.upper_bound * p, by_loss * train_loss + by_budget * complexity
    else:
        best = pac_bayes.best_tradeoff(train_loss.mean(), complexity.mean())
        tradeoff = float(best if tradeoff is None else pac_bayes.check_tradeoffs(tradeoff))
        terms = pac_bayes.linear_form(train_loss, complexity, tradeoff)
        bound = terms.mean()
    posterior_variance = float(np.mean(gaussian.kl(average_prior([gaussian]))))
    return ExpectedBound(
        bound=float(bound),
        se=_clustered_error(terms.ravel(), np.arange(terms.size) if fixed else designs),
        kind="in-expectation",
        about=gaussian.about,
        method=method,
        loss=loss,
        train_loss=float(train_loss.mean()),
        kl=float(kl.mean()),
        n=n,
        tradeoff=tradeoff,
        posterior_variance=posterior_variance,
        prior_distance=max(float(kl.mean()) - posterior_variance, 0.0),
        fixed_design=fixed,
    )


def _clustered_error(terms: Array, clusters: Array) -> float:
    """Return the standard error of the mean of ``terms``, whose clusters are independent."""
    sums = np.bincount(clusters, terms - terms.mean())
    return float(np.sqrt(sums @ sums * sums.size / (sums.size - 1)) / terms.size)


def best_prior(posterior: CoefficientPosterior | Draws) -> Prior:
    """Return the Gaussian prior of least mean KL from a posterior with replicates.

    It is N(E mean, E cov + Cov mean). Fit it on other replicates than those of the bound.

    Parameters
    ----------
    posterior : CoefficientPosterior, or the fit of any ``build(X, y)``
        A fit of two or more replicates.

    Returns
    -------
    Prior
        The prior, which remembers the rows that it came from.
    """
    return average_prior([_replicated(posterior, "The best prior")], posterior)


def average_prior(posteriors: Iterable[CoefficientPosterior], *sources: object) -> Prior:
    """Return `best_prior` of several posteriors' replicates, with the provenance of ``sources``."""
    means, roots = [], []
    for posterior in map(fitted_gaussian, posteriors):
        mean, root = normal_of(posterior)
        p = mean.shape[-1]
        means.append(mean.reshape(-1, p))
        roots.append(np.broadcast_to(root.matrix(p), (*mean.shape, p)).mT.reshape(-1, p))
    centres = np.concatenate(means)
    deviations = np.concatenate([*roots, centres - centres.mean(axis=0)])
    root = Root.of_factor(deviations.T / np.sqrt(len(centres)))
    return derived_prior(root, centres.mean(axis=0), posterior._columns.given_names, *sources)


def _replicated(posterior: CoefficientPosterior | Draws, what: str) -> GaussianPosterior:
    gaussian = fitted_gaussian(posterior)
    if prod(gaussian.mean.shape[:-1]) < 2:
        raise InputError(
            f"{what} is an average over training sets, so a single data set cannot give it. Fit "
            "replicates, such as truth.simulate(n, rng, replicates=200), or use certify for a "
            "guarantee about one data set."
        )
    return gaussian
