"""PAC-Bayes bounds as functions of numbers, for people who bring their own loss and KL.

Each bounds the true Gibbs loss with probability 1 - ``delta``, provided that the n rows are
independent draws from one source, the loss lies between 0 and 1, and the prior was chosen without
those rows. If the prior is the best of several fixed ones, pass their number as ``candidates``.
Arguments broadcast. `binomial_bound` and `betting_bound` are for one fixed predictor.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, gammaincc, gammaln, xlog1py, xlogy

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate
from bayesridge._base.roots import find_roots
from bayesridge.bounds.betting import betting_bound
from bayesridge.errors import InputError

__all__ = [
    "bernoulli_kl",
    "betting_bound",
    "binomial_bound",
    "catoni_bound",
    "kl_bound",
    "kl_inverse",
    "linear_bound",
    "maurer_constant",
    "mcallester_bound",
    "quadratic_bound",
    "split_kl_bound",
    "tandem_bound",
]


def bernoulli_kl(q: ArrayLike, p: ArrayLike) -> PerReplicate:
    """Return kl(q || p) = q log(q / p) + (1 - q) log((1 - q) / (1 - p)).

    Parameters
    ----------
    q, p : float or array
        The means of two Bernoulli distributions, between 0 and 1.

    Returns
    -------
    float or array
        The divergence in nats.
    """
    return per_replicate(_kl(checks.shares("q", q), checks.shares("p", p)))


def _kl(q: Array, p: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        # Through the difference where the two are close, so that nothing cancels.
        terms = [
            np.where(np.abs(gap) < b / 2, xlog1py(a, gap / b), xlogy(a, a) - xlogy(a, b))
            for a, b, gap in ((q, p, q - p), (1 - q, 1 - p, p - q))
        ]
    return np.asarray(np.maximum(terms[0] + terms[1], 0.0))


def kl_inverse(q: ArrayLike, budget: ArrayLike) -> PerReplicate:
    """Return the largest p with kl(q || p) <= budget, rounded upward.

    Parameters
    ----------
    q : float or array
        The observed mean, between 0 and 1.
    budget : float or array
        The divergence that is allowed, in nats. It may be 0 or infinite.

    Returns
    -------
    float or array
        A mean between q and 1.

    Examples
    --------
    >>> round(kl_inverse(0.1, 0.05), 10)
    0.2200786011
    """
    observed, allowed = np.broadcast_arrays(checks.shares("q", q), _divergence("budget", budget))
    reach, high = np.sqrt(np.minimum(allowed, 1e300)), np.maximum(observed, np.nextafter(1.0, 0.0))
    # Its square root makes kl nearly a straight line. With no root below 1, the answer is 1.
    root = find_roots(lambda p: np.sqrt(_kl(observed, p)) - reach, observed, high)
    return per_replicate(np.where(allowed > 0, np.fmin(root * (1 + 1e-14), 1.0), observed))


def kl_inverse_slopes(q: float, p: float) -> tuple[float, float]:
    """Return the derivatives of p = kl_inverse(q, budget) by q and by the budget."""
    if not q < p < 1:
        return float(p < 1), 0.0
    by_budget = p * (1 - p) / (p - q)
    return float(by_budget * np.log(p * (1 - q) / (max(q, 1e-300) * (1 - p)))), by_budget


def maurer_constant(n: ArrayLike) -> PerReplicate:
    """Return xi(n), the sum over k of binom(n, k) (k/n)^k (1 - k/n)^(n - k).

    Parameters
    ----------
    n : int or array
        The number of independent rows.

    Returns
    -------
    float or array
        The constant in `kl_bound`, which is at most 2 sqrt(n).
    """
    rows = checks.counts("n", n)
    # The sum equals e^n n! / n^n times the chance that a Poisson(n) count is at most n.
    direct = np.exp(rows + gammaln(rows + 1) - rows * np.log(rows))
    stirling = np.sqrt(2 * np.pi * rows) * np.exp(1 / (12 * rows))
    return per_replicate(np.where(rows < 1000, direct, stirling) * gammaincc(rows + 1, rows))


def kl_bound(
    train_loss: ArrayLike, kl: ArrayLike, n: ArrayLike, delta: ArrayLike, candidates: int = 1
) -> PerReplicate:
    """Return Seeger's and Maurer's bound, kl_inverse(train_loss, (kl + log(xi(n) / delta)) / n).

    Here xi is `maurer_constant`.

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    kl : float or array
        KL(posterior || prior) in nats. Infinity is allowed, and gives the bound 1.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.

    Examples
    --------
    >>> round(kl_bound(0.1, 5.0, n=1000, delta=0.05), 4)
    0.152
    """
    return kl_inverse(*_terms(train_loss, kl, n, delta, candidates, maurer_constant(n)))


def mcallester_bound(
    train_loss: ArrayLike, kl: ArrayLike, n: ArrayLike, delta: ArrayLike, candidates: int = 1
) -> PerReplicate:
    """Return the bound train_loss + sqrt(B), with B = (kl + log(2 sqrt(n) / delta)) / 2n.

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    kl : float or array
        KL(posterior || prior) in nats. Infinity is allowed, and gives the bound 1.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.
    """
    q, budget = _terms(train_loss, kl, n, delta, candidates, 2 * checks.counts("n", n) ** 0.5)
    return at_most_one(q + np.sqrt(budget / 2))


def quadratic_bound(
    train_loss: ArrayLike, kl: ArrayLike, n: ArrayLike, delta: ArrayLike, candidates: int = 1
) -> PerReplicate:
    """Return the bound (sqrt(train_loss + B) + sqrt(B))^2, with B as in `mcallester_bound`.

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    kl : float or array
        KL(posterior || prior) in nats. Infinity is allowed, and gives the bound 1.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.
    """
    q, budget = _terms(train_loss, kl, n, delta, candidates, 2 * checks.counts("n", n) ** 0.5)
    return at_most_one(np.square(np.sqrt(q + budget / 2) + np.sqrt(budget / 2)))


def catoni_bound(
    train_loss: ArrayLike,
    kl: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    candidates: int = 1,
    *,
    tradeoff: ArrayLike | None = None,
) -> PerReplicate:
    """Return Catoni's bound, at the best of G tradeoffs.

    With c = 1 / tradeoff it is (1 - exp(-c train_loss - (kl + log(G / delta)) / n)) / (1 -
    exp(-c)).

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    kl : float or array
        KL(posterior || prior) in nats. Infinity is allowed, and gives the bound 1.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.
    tradeoff : float or (G,) array, optional
        Positive values, fixed before seeing the data. By default they are sqrt(n) / (4, 8, 16, 32),
        which brackets the optimum for most problems.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.
    """
    grid = default_tradeoffs(n) if tradeoff is None else checks.positives("tradeoff", tradeoff)
    grid = np.atleast_1d(grid)
    q, budget = _terms(train_loss, kl, n, delta, candidates, grid.shape[-1])
    bounds = np.expm1(-q[..., None] / grid - budget[..., None]) / np.expm1(-1 / grid)
    return at_most_one(bounds.min(axis=-1))


def default_tradeoffs(n: ArrayLike) -> Array:
    return np.asarray(np.sqrt(checks.counts("n", n))[..., None] / [4, 8, 16, 32])


def linear_bound(
    train_loss: ArrayLike,
    kl: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    candidates: int = 1,
    *,
    tradeoff: ArrayLike | None = None,
) -> PerReplicate:
    """Return the bound that is linear in the loss and the KL, at the best of G tradeoffs.

    It is (train_loss + tradeoff (kl + log(G / delta)) / n) / (1 - 1 / (2 tradeoff)).

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    kl : float or array
        KL(posterior || prior) in nats. Infinity is allowed, and gives the bound 1.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.
    tradeoff : float or (G,) array, optional
        Values above 1/2, fixed before seeing the data. By default it is 10.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.
    """
    grid = np.atleast_1d(check_tradeoffs(10.0 if tradeoff is None else tradeoff))
    q, budget = _terms(train_loss, kl, n, delta, candidates, grid.shape[-1])
    return at_most_one(linear_form(q[..., None], budget[..., None], grid).min(axis=-1))


def check_tradeoffs(tradeoff: ArrayLike) -> Array:
    grid = checks.numbers("tradeoff", tradeoff)
    if grid.min() <= 0.5:
        raise InputError(f"tradeoff must be above 1/2, but got {grid.min():g}. Try 10.")
    return grid


def linear_form(train_loss: Array, complexity: Array, tradeoff: Array | float) -> Array:
    """Return (train_loss + tradeoff complexity) / (1 - 1 / (2 tradeoff))."""
    return np.asarray((train_loss + tradeoff * complexity) / (1 - 1 / (2 * tradeoff)))


def best_tradeoff(train_loss: Array | float, complexity: Array | float) -> Array:
    """Return the tradeoff that minimises `linear_form`."""
    return np.asarray((1 + np.sqrt(1 + 2 * train_loss / np.maximum(complexity, 1e-300))) / 2)


def tandem_bound(
    tandem_loss: ArrayLike, kl: ArrayLike, n: ArrayLike, delta: ArrayLike, candidates: int = 1
) -> PerReplicate:
    """Return a bound on the majority vote's 0-1 error: 4 `kl_bound` of pairs of draws.

    Let g be the share of the posterior that errs on a row. The vote errs only if g >= 1/2, so by
    Markov's inequality its error is at most 4 E g^2. That g^2 is the chance that two independent
    draws both err: a Gibbs loss of the posterior over pairs, whose KL from the prior over pairs is
    2 kl (Masegosa et al. 2020).

    Parameters
    ----------
    tandem_loss : float or array
        The mean of g^2 over the training rows.
    kl : float or array
        KL(posterior || prior) in nats.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors from which this one was picked. It divides ``delta``.

    Returns
    -------
    float or array
        A bound on the vote's true error, at most 1, that holds with probability 1 - ``delta``.
    """
    pairs = checks.shares("tandem_loss", tandem_loss), 2 * _divergence("kl", kl)
    return at_most_one(4 * kl_bound(*pairs, n, delta, candidates))


def split_kl_bound(
    train_loss: ArrayLike,
    capped_loss: ArrayLike,
    split: ArrayLike,
    kl: ArrayLike,
    n: ArrayLike,
    delta: ArrayLike,
    candidates: int = 1,
) -> PerReplicate:
    """Return Wu and Seldin's split-kl bound, which gains when losses lie far below their limit.

    A loss l is the sum of min(l, split) and of the rest. These lie in [0, split] and in
    [0, 1 - split], so each, rescaled, has its `kl_bound` at delta / 2. Both then hold with
    probability 1 - delta, and so does their sum.

    Parameters
    ----------
    train_loss : float or array
        The Gibbs loss on the training rows, between 0 and 1.
    capped_loss : float or array
        The same for the loss min(l, split).
    split : float or array
        A level strictly between 0 and 1, chosen without these rows.
    kl : float or array
        KL(posterior || prior) in nats.
    n : int or array
        The number of independent rows.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.
    candidates : int
        The number of fixed priors and splits from which this one was picked. It divides ``delta``.

    Returns
    -------
    float or array
        A bound on the true Gibbs loss, at most 1, that holds with probability 1 - ``delta``.
    """
    whole, low = checks.shares("train_loss", train_loss), checks.shares("capped_loss", capped_loss)
    level = checks.shares("split", split)
    if np.any(level % 1 == 0) or np.any(low > np.minimum(whole, level) + 1e-9):
        raise InputError(
            "split must lie strictly between 0 and 1, and capped_loss, the mean of "
            "min(loss, split), cannot exceed it or train_loss."
        )
    half = check_deltas(delta) / 2
    parts = (
        width * kl_bound(np.clip(part / width, 0, 1), kl, n, half, candidates)
        for part, width in ((low, level), (whole - low, 1 - level))
    )
    return at_most_one(np.asarray(sum(parts)))


def binomial_bound(errors: ArrayLike, n: ArrayLike, delta: ArrayLike) -> PerReplicate:
    """Return Langford's test-set bound on the error rate of one fixed classifier.

    Parameters
    ----------
    errors : int or array
        The number of test rows that it got wrong.
    n : int or array
        The number of independent test rows, none of which it was trained on.
    delta : float or array
        The chance that the bound is allowed to fail, strictly between 0 and 1.

    Returns
    -------
    float or array
        A bound on the true error rate that holds with probability 1 - ``delta``.

    Examples
    --------
    >>> round(binomial_bound(192, 600, delta=0.025), 6)
    0.358977
    """
    wrong, rows = checks.counts("errors", errors, least=0), checks.counts("n", n)
    if np.any(wrong > rows):
        raise InputError("errors is larger than n. Pass the number of errors, then of rows.")
    quantile = betainccinv(wrong + 1, np.maximum(rows - wrong, 1), check_deltas(delta))
    return per_replicate(np.where(wrong < rows, quantile, 1.0))


def _terms(
    q: ArrayLike, kl: ArrayLike, n: ArrayLike, delta: ArrayLike, candidates: int, xi: Array | int
) -> tuple[Array, Array]:
    """Return the checked training loss q, and (kl + log(xi candidates / delta)) / n."""
    price = np.log(xi * float(checks.count("candidates", candidates)))
    price = price - np.log(check_deltas(delta))
    budget = (_divergence("kl", kl) + price) / checks.counts("n", n)
    return checks.shares("train_loss", q), np.asarray(budget)


def _divergence(name: str, value: ArrayLike) -> Array:
    """Check a divergence. It may be infinite, which gives the vacuous bound."""
    infinite = np.asarray(value) == np.inf
    finite = np.where(infinite, 0, value) if infinite.any() else value
    return np.where(infinite, np.inf, checks.positives(name, finite, zero=True))


def check_deltas(delta: ArrayLike) -> Array:
    values = checks.numbers("delta", delta)
    for extreme in (values.min(), values.max()):
        checks.probability("delta", extreme)
    return values


def at_most_one(bound: Array) -> PerReplicate:
    return per_replicate(np.minimum(bound, 1.0))
