"""The process that really made the data."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, vecmat
from bayesridge._base.copies import replaced
from bayesridge._base.data import column_labels, design_matrix, targets
from bayesridge._base.labels import Labels, check_order, labels_of
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.posterior.coefficient_laws import HeavyTailedCoefficients, SparseCoefficients
from bayesridge.posterior.likelihoods.base import Likelihood, check_likelihood, require_noise
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.likelihoods.student import StudentT, scale_for_sd
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.truth.designs import DesignLike, Gaussian, as_design
from bayesridge.truth.resampled import Resampled

CoefficientLaw: TypeAlias = Prior | SparseCoefficients | HeavyTailedCoefficients


class Truth:
    """A known process that makes data by y = x'coef + nonlinear(x) + noise.

    With a ``likelihood``, x'coef + nonlinear(x) is the linear predictor from which y arises.

    Parameters
    ----------
    coef : (d,) array, Prior, SparseCoefficients or HeavyTailedCoefficients
        The coefficients. A distribution makes the truth random, and `draw` then fixes them.
    noise_sd : float or function
        The sd of the noise, or a function of X (n, d) that returns one for each row.
        It is needed unless there is a ``likelihood``.
    n_features : int, optional
        The number of columns, needed only when neither ``coef`` nor a design tells it.
    design, test_design : optional
        Where training and test inputs come from: one of `bayesridge.designs`, a fixed array (n, d),
        or a function ``(rng, n) -> X``. By default x ~ N(0, I), and test inputs come from the same
        design.
    nonlinear : function, optional
        A part of the mean that a linear model cannot express. It maps X (n, d) to (n,).
    likelihood : optional
        One of `bayesridge.likelihoods`, in the place of Gaussian noise. A Student-t needs more than
        2 degrees of freedom, and either its own scale or ``noise_sd``, which stays the sd.

    Examples
    --------
    >>> X, y = Truth(coef=[1.0, -2.0], noise_sd=0.5).simulate(n=40, rng=0, replicates=3)
    >>> X.shape, y.shape
    ((3, 40, 2), (3, 40))
    """

    def __init__(
        self,
        coef: ArrayLike | CoefficientLaw,
        noise_sd: float | Callable[[Array], ArrayLike] | None = None,
        *,
        n_features: int | None = None,
        design: DesignLike | None = None,
        test_design: DesignLike | None = None,
        nonlinear: Callable[[Array], ArrayLike] | None = None,
        likelihood: Likelihood | None = None,
    ) -> None:
        self.coef: Any = coef
        if not isinstance(coef, CoefficientLaw):
            self.coef = np.atleast_1d(checks.numbers("coef", coef)).copy()
        self.likelihood, self.noise_sd = _noise(likelihood, noise_sd)
        self.design = Gaussian() if design is None else as_design(design)
        self.test_design = self.design if test_design is None else as_design(test_design)
        if nonlinear is not None and not callable(nonlinear):
            raise InputError(f"nonlinear must be a function of X, but got {nonlinear!r}.")
        self.nonlinear = nonlinear
        self.n_features = self._agreed_size(n_features)
        named = {
            "coef": coef.names if isinstance(coef, Prior) else labels_of(coef),
            "design": self.design._labels,
            "test_design": self.test_design._labels,
        }
        check_order(**named)
        self._labels = next(filter(None, named.values()), None)
        # This refuses a distribution that does not suit so many coefficients.
        coefficient_moments(self)

    def _agreed_size(self, n_features: int | None) -> int:
        claims = {
            "n_features": None if n_features is None else checks.count("n_features", n_features),
            "coef": self.coef.n_features if self.random else self.coef.shape[-1],
            "design": self.design.n_features,
            "test_design": self.test_design.n_features,
        }
        sizes = {name: size for name, size in claims.items() if size is not None}
        if not sizes:
            raise InputError("Nothing tells how many coefficients there are. Pass n_features=.")
        if len(set(sizes.values())) > 1:
            found = ", ".join(f"{name} has {size}" for name, size in sizes.items())
            raise InputError(f"The numbers of features differ: {found}. Make them equal.")
        return int(next(iter(sizes.values())))

    @property
    def random(self) -> bool:
        """Whether the coefficients are still a distribution."""
        return not isinstance(self.coef, np.ndarray)

    def draw(self, rng: Seed = None, replicates: int | None = None) -> Self:
        """Draw the coefficients from their distribution.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent draws, which makes the coefficients (replicates, d).

        Returns
        -------
        Truth
            A copy with fixed coefficients. Those that were already fixed stay as they are.
        """
        if not self.random:
            return replaced(self)
        shape = (*_leading(replicates), self.n_features)
        draw = as_normal(self.coef).draw if isinstance(self.coef, Prior) else self.coef._draw
        return replaced(self, coef=draw(checks.generator(rng), shape))

    def _fixed_coef(self) -> Array:
        if self.random:
            raise InputError(
                "This truth's coefficients are a distribution. Fix them first with "
                "truth.draw(rng), and use that same drawn truth to simulate and to score."
            )
        return np.asarray(self.coef)

    def mean(self, X: ArrayLike) -> Array:
        """Return the true mean E[y | x] at each row. The coefficients must be fixed.

        Parameters
        ----------
        X : (..., n, d) array
            The inputs.

        Returns
        -------
        (..., n) array
            The targets without their noise. For two classes it is the probability of 1.
        """
        return self.likelihood.response(self._predictor(X))

    def _predictor(self, X: ArrayLike) -> Array:
        coef, rows = self._fixed_coef(), inputs_for(self, X)
        checks.replicate_shape(truth=coef.shape[:-1], X=rows.shape[:-2])
        return np.asarray(vecmat(coef, rows.mT) + nonlinear_part(self, rows))

    def sd(self, X: ArrayLike) -> Array:
        """Return the sd of the noise at each row.

        Parameters
        ----------
        X : (..., n, d) array
            The inputs.

        Returns
        -------
        array
            The sds, which broadcast to (..., n).
        """
        rows = inputs_for(self, X)
        if self.noise_sd is None:
            point = Mixture(self._predictor(rows)[..., None], np.zeros(1), None, np.ones(1))
            return np.sqrt(require_noise(self.likelihood.noise_variance(point)))[..., 0]
        if not callable(self.noise_sd):
            return np.full(rows.shape[-2], self.noise_sd)
        values = _at_rows(self.noise_sd, rows, "noise_sd(X)")
        return checks.positives("noise_sd(X)", values, zero=True)

    def inputs(
        self, n: int, rng: Seed = None, replicates: int | None = None, *, test: bool = False
    ) -> Array:
        """Draw inputs without targets.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent data sets, which become a leading axis.
        test : bool
            Whether the inputs come from ``test_design`` instead of ``design``.

        Returns
        -------
        (n, d) or (replicates, n, d) array
            The inputs.
        """
        shape = (*_leading(replicates), checks.count("n", n), self.n_features)
        return (self.test_design if test else self.design).draw(checks.generator(rng), shape)

    def simulate(
        self, n: int, rng: Seed = None, replicates: int | None = None, *, test: bool = False
    ) -> tuple[Array, Array]:
        """Draw inputs and their targets. The coefficients must be fixed.

        Parameters
        ----------
        n : int
            The number of rows.
        rng : int or numpy.random.Generator, optional
            The seed or source of the random numbers.
        replicates : int, optional
            The number of independent data sets, which become a leading axis. A truth that was drawn
            with replicates supplies their number.
        test : bool
            Whether the inputs come from ``test_design`` instead of ``design``.

        Returns
        -------
        X, y : (..., n, d) and (..., n) arrays
            The inputs and the targets.
        """
        coef, generator = self._fixed_coef(), checks.generator(rng)
        if replicates is None and coef.ndim > 1:
            replicates = coef.shape[-2]
        X = self.inputs(n, generator, replicates, test=test)
        return X, self.likelihood.draw(generator, *law_of(self, X))

    def __repr__(self) -> str:
        noise = f"noise_sd={self.noise_sd}"
        if self.noise_sd is None:
            noise = f"likelihood={self.likelihood}"
        elif self.likelihood != GAUSSIAN:
            noise += f", likelihood={self.likelihood}"
        with np.printoptions(precision=4, threshold=12):
            return f"Truth(coef={self.coef}, {noise}, design={self.design})"


def _noise(likelihood: Likelihood | None, sd: Any) -> tuple[Likelihood, Any]:
    """Return a truth's likelihood, without a scale, and the sd of its noise if that is additive."""
    if isinstance(likelihood, StudentT):
        if likelihood.dof <= 2:
            raise InputError(
                f"A truth's dof must be above 2, for a finite sd, but got {likelihood.dof:g}."
            )
        if (likelihood.scale is None) == (sd is None):
            raise InputError("Give a Student-t truth either the likelihood's scale or noise_sd.")
        if likelihood.scale is not None:
            sd = likelihood.scale / scale_for_sd(likelihood.dof)
        likelihood = StudentT(likelihood.dof)
    elif likelihood is not None:
        if sd is not None:
            raise InputError("This likelihood fixes the noise. Leave out noise_sd.")
        return check_likelihood(likelihood), None
    elif sd is None:
        raise InputError("A truth needs noise_sd, or a likelihood from br.likelihoods.")
    return likelihood or GAUSSIAN, sd if callable(sd) else checks.positive("noise_sd", sd)


def unit_scale(truth: Truth) -> float:
    """Return the scale of a truth's likelihood at which its noise has the sd 1."""
    likelihood = truth.likelihood
    return scale_for_sd(likelihood.dof) if isinstance(likelihood, StudentT) else 1.0


class Law(NamedTuple):
    """What a truth's likelihood needs at each row, (..., n). Classes and counts have no scale."""

    predictor: Array
    scale: Array

    def rows(self, block: slice | Array) -> "Law":
        return Law(self.predictor[..., block], self.scale[..., block])


def law_of(truth: Truth, X: ArrayLike) -> Law:
    """Return the true linear predictor and the scale of the noise, for fixed coefficients."""
    predictor = truth._predictor(X)
    sd = np.ones(predictor.shape[-1]) if truth.noise_sd is None else truth.sd(X)
    return Law(predictor, sd * unit_scale(truth))


def check_additive(truth: Truth) -> None:
    """Refuse a truth of classes or counts, for which the closed forms of risk do not hold."""
    check_truth(truth)
    if truth.likelihood.discrete:
        raise InputError(
            f"This closed form needs y = x'coef + noise, but the truth is {truth.likelihood}. "
            "Simulate instead, with run_study."
        )


def inputs_for(truth: Truth, X: ArrayLike, **named: Labels) -> Array:
    """Return X as floats, once ``truth`` is known to be a `Truth` with that many features."""
    check_truth(truth)
    rows = design_matrix(X)
    if rows.shape[-1] != truth.n_features:
        raise InputError(
            f"X has {rows.shape[-1]} columns, but the truth has {truth.n_features} features. "
            "Pass the columns that the truth is defined on."
        )
    check_columns(truth, X=column_labels(X), **named)
    return rows


def check_columns(truth: Truth | Resampled, **named: Labels) -> None:
    """Refuse names of columns whose order contradicts each other's or the truth's."""
    check_order(truth=truth._labels, **named)


def coefficient_moments(truth: Truth) -> tuple[Array, Root | None]:
    """Return the mean of the coefficients, and the root of their covariance if they are random."""
    if isinstance(truth.coef, Prior):
        return as_normal(truth.coef)
    return truth.coef._moments(truth.n_features) if truth.random else (truth.coef, None)


def nonlinear_part(truth: Truth, X: Array) -> Array:
    """Return the part of the mean at each row that the coefficients do not give."""
    if truth.nonlinear is None:
        return np.zeros(X.shape[-2])
    return _at_rows(truth.nonlinear, X, "nonlinear(X)")


def _at_rows(function: Callable[[Array], ArrayLike], X: Array, name: str) -> Array:
    """Return a user's function of each data set in turn, so that ``X[:, 0]`` is a column."""
    found = [targets(function(X[index]), X[index], name) for index in np.ndindex(X.shape[:-2])]
    return np.reshape(found, X.shape[:-2] + found[0].shape)


def _leading(replicates: int | None) -> tuple[int, ...]:
    return () if replicates is None else (checks.count("replicates", replicates),)


def check_truth(truth: object) -> None:
    if not isinstance(truth, Truth):
        raise InputError(f"truth must be a Truth, but got {type(truth).__name__}.")
