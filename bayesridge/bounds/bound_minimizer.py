"""The Gaussian posterior with the least certificate."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, squared_norm
from bayesridge._base.data import Rows
from bayesridge._base.provenance import provenance_of
from bayesridge._linalg.root import Root
from bayesridge.bounds import pac_bayes
from bayesridge.bounds.bound import check_bounded
from bayesridge.bounds.certificate import METHODS
from bayesridge.errors import InputError
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.losses.base import Loss
from bayesridge.posterior.coefficients import GaussianPosterior, normal_of
from bayesridge.posterior.prior import Prior, as_normal, as_priors, count_candidates, picked_from

#: From the training loss and the KL: a value to minimise, and its derivatives by the two.
Criterion: TypeAlias = Callable[[float, float], tuple[float, float, float]]


@dataclass(frozen=True)
class BoundMinimizer:
    """Minimise `certify`'s bound over Gaussian posteriors, by L-BFGS with analytic gradients.

    The certificate holds for whatever the optimiser finds, so the rows of the fit may be those of
    the certificate. It takes one data set; for an intercept, add a constant column.

    Parameters
    ----------
    prior : Prior, or a list of them
        The best of a list is kept in ``posterior.prior``, for which `certify` pays the union bound.
    loss : ZeroOne or ClippedSquared
        A loss with an upper bound.
    covariance : "full", "diagonal" or "prior"
        The form of the covariance in the prior's white coordinates. "prior" moves only the mean.
    method : "kl" or "catoni"
        The bound to minimise. Pass the same method and delta to `certify`.
    delta : float
        The chance, over the draw of the rows, that the bound is allowed to fail.

    Examples
    --------
    >>> import bayesridge as br
    >>> X, labels = br.GaussianClasses([[-2.0], [2.0]]).simulate(500, rng=0)
    >>> fit = BoundMinimizer(br.Prior(), br.losses.ZeroOne()).fit(X, labels)
    >>> br.certify(fit, X, labels, prior=fit.prior, loss=br.losses.ZeroOne()).bound < 0.1
    True
    """

    prior: Prior | Sequence[Prior]
    loss: Loss
    _: KW_ONLY
    covariance: Literal["full", "diagonal", "prior"] = "full"
    method: Literal["kl", "catoni"] = "kl"
    delta: float = 0.05

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Prior):
            object.__setattr__(self, "prior", as_priors(self.prior))
        check_bounded(self.loss)
        checks.choice("covariance", self.covariance, ("full", "diagonal", "prior"))
        checks.choice("method", self.method, ("kl", "catoni"))
        checks.probability("delta", self.delta)

    def fit(self, X: ArrayLike, y: ArrayLike) -> GaussianPosterior:
        """Return the Gaussian posterior with the least bound that the optimiser finds.

        Parameters
        ----------
        X : (n, d)
            The inputs of one data set.
        y : (n,)
            The targets, which are labels -1 and +1 for 0-1 loss.

        Returns
        -------
        GaussianPosterior
            The posterior. Its attribute ``prior`` is the prior to certify it against.
        """
        rows, priors = Rows.of(X, y), as_priors(self.prior)
        if rows.batch:
            raise InputError(f"BoundMinimizer takes one data set, but got replicates {rows.batch}.")
        self.loss.check_targets(rows.y)
        n, candidates = len(rows.y), count_candidates(priors)
        bound = partial(METHODS[self.method], n=n, delta=self.delta, candidates=candidates)
        if self.method == "kl":
            criteria = [partial(_kl_criterion, bound, n)]
        else:
            criteria = [partial(_catoni_criterion, n / t) for t in pac_bayes.default_tradeoffs(n)]
        found = []
        for prior in priors:
            problem = _Problem(rows, prior, self.loss, self.covariance)
            for criterion in criteria:
                point = problem.minimise(criterion)
                found.append((bound(*problem.terms(point)[:2]), problem, point))
        _, problem, point = min(found, key=lambda entry: entry[0])
        return problem.posterior(point, priors)


def _kl_criterion(
    bound: Callable[[float, float], float], n: int, q: float, kl: float
) -> tuple[float, float, float]:
    p = bound(q, kl)
    by_loss, by_budget = pac_bayes.kl_inverse_slopes(q, p)
    return n * p, n * by_loss, by_budget


def _catoni_criterion(weight: float, q: float, kl: float) -> tuple[float, float, float]:
    """Return a value with which Catoni's bound increases, and its two derivatives."""
    return weight * q + kl, weight, 1.0


class _Problem:
    """The search for Q = N(a, B B') in the prior's white coordinates.

    A point holds a, then log diag B, then the entries of B below the diagonal.
    """

    def __init__(self, rows: Rows, prior: Prior, loss: Loss, covariance: str) -> None:
        self.rows, self.prior, self.loss, self.d = rows, prior, loss, rows.X.shape[1]
        self.centre, self.root = as_normal(prior, rows.columns)
        self.Z, self.offset = self.root.whiten_features(rows.X), (rows.X * self.centre).sum(1)
        self.squares = np.square(self.Z)
        self.covariance = covariance
        self.below = np.tril_indices(self.d if covariance == "full" else 0, -1)
        self.size = self.d * (1 if covariance == "prior" else 2) + len(self.below[0])

    def _unpack(self, point: Array) -> tuple[Array, Array, Array | None]:
        d = self.d
        diagonal = np.ones(d) if self.covariance == "prior" else np.exp(point[d : 2 * d])
        if self.covariance != "full":
            return point[:d], diagonal, None
        root = np.diag(diagonal)
        root[self.below] = point[2 * d :]
        return point[:d], diagonal, root

    def terms(self, point: Array) -> tuple[float, float, Array, Array]:
        """Return the training loss as a share of its bound, the KL, and their gradients."""
        mean, diagonal, root = self._unpack(point)
        spread = None if root is None else self.Z @ root
        variance = self.squares @ diagonal**2 if spread is None else squared_norm(spread)
        sd = np.sqrt(np.maximum(variance, 1e-200))
        parts = self.loss.smoothed_with_slopes(self.rows.y, self.offset + self.Z @ mean, sd)
        losses, by_mean, by_sd = (part / (len(sd) * self.loss.upper_bound) for part in parts)
        if spread is None:
            by_spread = [(by_sd / sd) @ self.squares * diagonal**2]
        else:
            by_root = (self.Z.T * (by_sd / sd)) @ spread
            by_spread = [np.diag(by_root) * diagonal, by_root[self.below]]
        rest = point[2 * self.d :]
        kl = (mean @ mean + rest @ rest + np.sum(diagonal**2 - 1 - 2 * np.log(diagonal))) / 2
        loss_gradient = np.concatenate([by_mean @ self.Z, *by_spread])[: self.size]
        kl_gradient = np.concatenate([mean, diagonal**2 - 1, rest])[: self.size]
        return min(float(losses.sum()), 1.0), max(float(kl), 0.0), loss_gradient, kl_gradient

    def minimise(self, criterion: Criterion) -> Array:
        from scipy.optimize import minimize

        def objective(point: Array) -> tuple[float, Array]:
            q, kl, loss_gradient, kl_gradient = self.terms(point)
            value, by_loss, by_kl = criterion(q, kl)
            return value, by_loss * loss_gradient + by_kl * kl_gradient

        # A bounded loss is flat far from the data, so the prior alone can be a hopeless start.
        start = min((np.zeros(self.size), self._conjugate_start()), key=lambda p: objective(p)[0])
        limits = [(-40, 10) if self.d <= i < 2 * self.d else (None, None) for i in range(self.size)]
        options = {"maxiter": 500, "ftol": 1e-8}
        found = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=limits, options=options
        )
        return np.asarray(found.x)

    def _conjugate_start(self) -> Array:
        model = KnownNoiseModel(Prior(), noise_sd=self.loss.upper_bound**0.5)
        fit = normal_of(model.fit(self.Z, self.rows.y - self.offset))
        root = fit.root.values
        return np.concatenate([fit.mean, np.log(np.diag(root)), root[self.below]])[: self.size]

    def posterior(self, point: Array, priors: Sequence[Prior] = ()) -> GaussianPosterior:
        mean, diagonal, root = self._unpack(point)
        white = np.diag(diagonal) if root is None else root
        return GaussianPosterior(
            self.centre + self.root.colour(mean[None])[0],
            Root(self.root.colour(white.T).T, diagonal=False),
            names=self.rows.columns,
            provenance=provenance_of(self.rows, *priors),
            prior=picked_from(priors, self.prior),
        )
