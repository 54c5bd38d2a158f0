"""Gaussian priors over coefficients."""

import reprlib
from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate, squared_norm
from bayesridge._base.copies import replaced
from bayesridge._base.data import Columns
from bayesridge._base.labels import Labels, labels_of, order_of
from bayesridge._base.provenance import Provenance, provenance_of
from bayesridge._linalg.root import Normal, Root
from bayesridge.errors import InputError


class Prior:
    """The Gaussian prior N(mean, diag(sd^2)). See `from_cov` for correlated coefficients.

    Parameters
    ----------
    sd : float or (d,)
        The standard deviation of each coefficient. A single number applies to all.
    mean : float or (d,)
        The mean of each coefficient. A single number applies to all.

    Attributes
    ----------
    names : tuple of str, or None
        The names of the coefficients, if the prior came from pandas objects or from a fit that
        had names. It then meets the columns of a data frame by name, in whatever order they are.

    Examples
    --------
    >>> Prior(sd=[1.0, 0.5]).cov
    array([[1.  , 0.  ],
           [0.  , 0.25]])
    """

    #: The number of priors that this one was picked from, which a certificate pays for.
    _candidates = 1

    def __init__(self, sd: ArrayLike = 1.0, mean: ArrayLike = 0.0) -> None:
        centre, spread, names = aligned(mean, sd, "sd")
        root = Root(_flat("sd", checks.sds("sd", spread)).copy(), diagonal=True)
        self._set(root, _flat("mean", centre), names, Provenance())

    def _set(self, root: Root, mean: ArrayLike, names: Labels, provenance: Provenance) -> None:
        centre = checks.numbers("mean", mean).copy()
        sizes = {part.shape[-1] for part in (root.values, centre) if part.ndim}
        if len(sizes) > 1:
            raise InputError(
                f"The prior's mean has {centre.shape[-1]} entries, but its spread has "
                f"{root.values.shape[-1]}. Give both one entry for each coefficient."
            )
        self._size = sizes.pop() if sizes else None
        self._root = Root(np.atleast_1d(root.values), root.diagonal)
        self._mean, self.names, self.provenance = np.atleast_1d(centre), names, provenance
        self._mean.flags.writeable = self._root.values.flags.writeable = False

    @classmethod
    def from_cov(cls, cov: ArrayLike, mean: ArrayLike = 0.0) -> Self:
        """Return the prior N(mean, cov), whose coefficients may be correlated.

        Parameters
        ----------
        cov : (d, d)
            The covariance, which must be symmetric and positive definite.
        mean : float or (d,)
            The mean of each coefficient. A single number applies to all.

        Returns
        -------
        Prior
            The prior over d coefficients.
        """
        centre, matrix, names = aligned(mean, cov, "cov")
        prior = cls.__new__(cls)
        prior._set(covariance_root("cov", matrix), _flat("mean", centre), names, Provenance())
        return prior

    @property
    def n_features(self) -> int | None:
        """The number of coefficients, or None if the prior suits any number."""
        return self._size

    @property
    def mean(self) -> PerReplicate:
        """The mean of each coefficient, or one float if a single number applies to all."""
        return per_replicate(self._mean[0] if self._mean.shape == (1,) else self._mean)

    @property
    def sd(self) -> PerReplicate:
        """The sd of each coefficient, or one float if a single number applies to all."""
        values = self._root.values
        if not self._root.diagonal:
            return np.sqrt(squared_norm(values))
        return per_replicate(values[0] if values.shape == (1,) else values)

    @property
    def cov(self) -> Array:
        """The covariance (d, d), or (1, 1) if the prior suits any number of coefficients."""
        root = self._root.matrix(self._size or 1)
        return np.asarray(root @ root.mT)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Prior)
            and self.names == other.names
            and np.array_equal(self._mean, other._mean)
            and np.array_equal(self._root.values, other._root.values)
        )

    def __hash__(self) -> int:
        return hash(self._root.values.tobytes())

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12):
            correlated = "" if self._root.diagonal else ", correlated"
            named = "" if self.names is None else f", for {reprlib.repr(list(self.names))}"
            return f"Prior(sd={self.sd}, mean={self.mean}{correlated}{named})"


def derived_prior(root: Root, mean: ArrayLike, names: Labels, *sources: object) -> Prior:
    """Return a prior that remembers the rows behind ``sources``."""
    prior = Prior.__new__(Prior)
    prior._set(root, mean, names, provenance_of(*sources))
    return prior


def widened(prior: Prior, factor: float) -> Prior:
    """Return the prior with every sd multiplied by ``factor``."""
    return replaced(prior, _root=Root(factor * prior._root.values, prior._root.diagonal))


def count_candidates(priors: Sequence[Prior]) -> int:
    """Return the number of priors that a choice among these must pay for."""
    return sum(prior._candidates for prior in priors)


def picked_from(priors: Sequence[Prior], chosen: Prior) -> Prior:
    """Return a copy of ``chosen`` that makes a certificate pay for all of ``priors``."""
    return replaced(chosen, _candidates=count_candidates(priors))


def as_normal(prior: Prior, columns: Columns | None = None) -> Normal:
    """Return the prior as plain linear algebra, in the order of the features of ``columns``."""
    mean, root = prior._mean, prior._root
    if columns is None:
        return Normal(mean, root)
    d = len(columns.features)
    if prior.n_features not in (None, d):
        raise InputError(
            f"The prior is over {prior.n_features} coefficients, but there are {d}. "
            "Give it one entry for each, or a single sd and mean."
        )
    order = order_of(prior.names, columns.given, "The prior has")
    if order is None:
        return Normal(mean, root)
    return Normal(mean[..., order] if mean.shape[-1] == d else mean, root.reordered(order))


def aligned(mean: ArrayLike, spread: ArrayLike, name: str) -> tuple[Array, Array, Labels]:
    """Return a mean and its sds or covariance as arrays in one order, with their labels."""
    centre, values = checks.numbers("mean", mean), checks.numbers(name, spread)
    names = labels_of(spread)
    order = order_of(labels_of(spread, -2), names, f"The rows of {name} have")
    if order:
        values = values[..., order, :]
    order = order_of(labels_of(mean), names, "mean has")
    if order:
        centre = centre[..., order]
    return centre, values, names or labels_of(mean)


def _flat(name: str, values: Array) -> Array:
    if values.ndim > 1:
        raise InputError(
            f"{name} has shape {values.shape}. Pass a number or a flat list; "
            "a matrix belongs in Prior.from_cov."
        )
    return values


def covariance_root(name: str, cov: ArrayLike, batched: bool = False) -> Root:
    """Return the Cholesky root of a user's covariance matrix, or of several if ``batched``."""
    matrix = checks.numbers(name, cov)
    if matrix.ndim < 2 or matrix.shape[-2] != matrix.shape[-1] or (matrix.ndim > 2 and not batched):
        raise InputError(f"{name} must be a square matrix, but has shape {matrix.shape}.")
    scale = np.sqrt(np.abs(np.diagonal(matrix, axis1=-2, axis2=-1)))
    if np.any(np.abs(matrix - matrix.mT) > 1e-8 * scale[..., None] * scale[..., None, :]):
        raise InputError(f"{name} is not symmetric. Pass a covariance, not a factor of one.")
    try:
        return Root(np.linalg.cholesky(matrix), diagonal=False)
    except np.linalg.LinAlgError:
        raise InputError(
            f"{name} is not positive definite (its least eigenvalue is "
            f"{np.linalg.eigvalsh(matrix).min():.3g}). Add a small variance to its diagonal."
        ) from None


def check_prior(name: str, prior: object) -> None:
    if not isinstance(prior, Prior):
        raise InputError(
            f"{name} must be a Prior, but got {type(prior).__name__}. Write Prior(sd=...), "
            "or posterior.as_prior() to use a posterior as one."
        )


def as_priors(prior: object) -> tuple[Prior, ...]:
    priors = tuple(prior) if isinstance(prior, list | tuple) and prior else (prior,)
    for one in priors:
        check_prior("prior", one)
    return cast("tuple[Prior, ...]", priors)
