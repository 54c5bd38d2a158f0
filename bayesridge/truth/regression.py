"""The process that really made the data."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed, vecmat
from bayesridge._base.copies import replaced
from bayesridge._base.data import targets
from bayesridge._base.labels import Labels, check_order, labels_of
from bayesridge._linalg.root import Root
from bayesridge.errors import InputError
from bayesridge.inference.built_model import Build
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.glm import GLM
from bayesridge.posterior.coefficient_laws import HeavyTailedCoefficients, SparseCoefficients
from bayesridge.posterior.likelihoods.base import (
    Fittable,
    Likelihood,
    check_likelihood,
    require_noise,
)
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.likelihoods.student import StudentT, scale_for_sd
from bayesridge.posterior.mixture import Mixture
from bayesridge.posterior.model import Model
from bayesridge.posterior.observed import observed
from bayesridge.posterior.predictive import GaussianPredictive, Predictive
from bayesridge.posterior.prior import Prior, as_normal
from bayesridge.truth.base import KnownTruth, Outcome, agreed_size, checked_inputs, leading
from bayesridge.truth.designs import DesignLike, Gaussian, as_design
from bayesridge.truth.of_model import ModelTruth

CoefficientLaw: TypeAlias = Prior | SparseCoefficients | HeavyTailedCoefficients


class Truth(KnownTruth):
    """A known process that makes data by y = x'coef + nonlinear(x) + noise.

    With a ``likelihood``, x'coef + nonlinear(x) is the linear predictor from which y arises.
    For any other process, see `from_model`.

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
        self.n_features = agreed_size(
            n_features=n_features,
            coef=self.coef.n_features if self.random else self.coef.shape[-1],
            design=self.design.n_features,
            test_design=self.test_design.n_features,
        )
        named = {
            "coef": coef.names if isinstance(coef, Prior) else labels_of(coef),
            "design": self.design._labels,
            "test_design": self.test_design._labels,
        }
        check_order(**named)
        self._labels = next(filter(None, named.values()), None)
        # This refuses a distribution that does not suit so many coefficients.
        coefficient_moments(self)

    @staticmethod
    def from_model(
        model: Build | Model,
        *,
        n_features: int | None = None,
        design: DesignLike | None = None,
        test_design: DesignLike | None = None,
        parameters: Mapping[str, ArrayLike] | None = None,
    ) -> ModelTruth:
        """Return the truth that makes data as any model says they arise.

        Parameters
        ----------
        model : ``build(X, y)`` or Model
            A function that returns a PyMC model with X and y in ``pm.Data``, or a `Model` of your
            own. Its priors must not depend on the data.
        n_features : int, optional
            The number of columns, needed only when no design tells it.
        design, test_design : optional
            Where the inputs come from, as for `Truth`. Codes of groups need a design of their own.
        parameters : dict, optional
            Fixed values of some parameters, by name. The others come from their priors, anew in
            each replicate. A fixed value enters the priors below it, and leaves those above it as
            they are. A `Model` of your own needs them all.

        Returns
        -------
        ModelTruth
            It simulates, is scored against and enters a study as any truth does.
        """
        return ModelTruth(model, n_features, design, test_design, parameters)

    @property
    def random(self) -> bool:
        """Whether the coefficients are still a distribution."""
        return not isinstance(self.coef, np.ndarray)

    def draw(self, rng: Seed = None, replicates: int | None = None) -> Self:
        if not self.random:
            return replaced(self)
        shape = (*leading(replicates), self.n_features)
        draw = as_normal(self.coef).draw if isinstance(self.coef, Prior) else self.coef._draw
        return replaced(self, coef=draw(checks.generator(rng), shape))

    @property
    def _replicates(self) -> tuple[int, ...]:
        return () if self.random else tuple(self.coef.shape[:-1])

    def _drawn_by(self, generators: Sequence[np.random.Generator]) -> Self:
        if not self.random:
            return replaced(self)
        return replaced(self, coef=np.stack([self.draw(g).coef for g in generators]))

    def _replicate(self, index: int) -> Self:
        return replaced(self, coef=self.coef[index] if self._replicates else self.coef)

    def _law(self, X: Array) -> "LinearLaw":
        predictor = self._predictor(X)
        sd = np.ones(predictor.shape[-1]) if self.noise_sd is None else self.sd(X)
        return LinearLaw(self, X, predictor=predictor, scale=sd * unit_scale(self))

    def _observe(self, X: Array, rng: np.random.Generator) -> Array:
        law = self._law(X)
        return self.likelihood.draw(rng, law.predictor, law.scale)

    def _observe_each(self, X: Array, generators: Sequence[np.random.Generator]) -> Array:
        law, shape = self._law(X), (len(generators), X.shape[-2])
        predictors, scales = (
            np.broadcast_to(law.predictor, shape),
            np.broadcast_to(law.scale, shape),
        )
        return np.stack(list(map(self.likelihood.draw, generators, predictors, scales)))

    def _predict(self, X: Array) -> Predictive:
        law = self._law(X)
        noise = law.scale**2 if self.likelihood.takes_noise and law.scale.all() else None
        return observed(GaussianPredictive(law.predictor, 0.0, noise), self.likelihood)

    def mean(self, X: ArrayLike) -> Array:
        return self.likelihood.response(self._predictor(X))

    def _predictor(self, X: ArrayLike) -> Array:
        self._check_fixed()
        coef, rows = self.coef, inputs_for(self, X)
        checks.replicate_shape(truth=coef.shape[:-1], X=rows.shape[:-2])
        return np.asarray(vecmat(coef, rows.mT) + nonlinear_part(self, rows))

    def sd(self, X: ArrayLike) -> Array:
        rows = inputs_for(self, X)
        if self.noise_sd is None:
            point = Mixture(self._predictor(rows)[..., None], np.zeros(1), None, np.ones(1))
            return np.sqrt(require_noise(self.likelihood.noise_variance(point)))[..., 0]
        if not callable(self.noise_sd):
            return np.full(rows.shape[-2], self.noise_sd)
        values = _at_rows(self.noise_sd, rows, "noise_sd(X)")
        return checks.positives("noise_sd(X)", values, zero=True)

    def _true_learner(self, like: object) -> KnownNoiseModel | GLM | None:
        if not isinstance(self.coef, Prior) or self.nonlinear:
            return None
        if self.likelihood == GAUSSIAN and isinstance(self.noise_sd, float):
            return KnownNoiseModel(self.coef, self.noise_sd)
        if self.likelihood.discrete and isinstance(self.likelihood, Fittable):
            return GLM(self.coef, self.likelihood)
        return None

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


class LinearLaw(NamedTuple):
    """The `Law` of a linear truth at rows X. Classes and counts have a ``scale`` of 1."""

    truth: Truth
    X: Array
    predictor: Array
    scale: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.predictor.shape

    @property
    def highest_order(self) -> int:
        # A sum over classes or counts is exact at once.
        return 2 if self.truth.likelihood.discrete else 2048

    def rows(self, block: slice | Array) -> "LinearLaw":
        return self._replace(
            X=self.X[..., block, :],
            predictor=self.predictor[..., block],
            scale=self.scale[..., block],
        )

    def outcomes(self, order: int) -> Iterator[Outcome]:
        found = self.truth.likelihood.outcomes(self.predictor, self.scale, order)
        return (Outcome(y, weight) for y, weight in found)

    def entropy(self) -> Array:
        return self.truth.likelihood.entropy(self.predictor, self.scale)

    def moments(self) -> tuple[Array, Array]:
        return self.truth.likelihood.response(self.predictor), true_variance(self.truth, self.X)


def check_additive(truth: Truth) -> None:
    """Refuse a truth of classes or counts, for which the closed forms of risk do not hold."""
    check_truth(truth)
    if truth.likelihood.discrete:
        raise InputError(
            f"This closed form needs y = x'coef + noise, but the truth is {truth.likelihood}. "
            "Simulate instead, with run_study."
        )


def inputs_for(truth: Truth, X: ArrayLike, **named: Labels) -> Array:
    """Return X as floats, once ``truth`` is known to be a linear one with that many features."""
    check_truth(truth)
    return checked_inputs(truth, X, **named)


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


def check_truth(truth: object) -> None:
    if isinstance(truth, ModelTruth):
        raise InputError("This closed form needs a linear truth. Simulate instead, with run_study.")
    if not isinstance(truth, Truth):
        raise InputError(f"truth must be a Truth, but got {type(truth).__name__}.")


def true_variance(truth: Truth, X: Array) -> Array:
    """Return the noise variance at each row, which must be positive for a density to exist."""
    variance = np.square(truth.sd(X))
    if callable(truth.noise_sd) and not variance.all():
        raise InputError(
            "The true noise sd is 0 at some rows, where KL risk is infinite. "
            "Use squared error there, or a positive noise sd."
        )
    return np.asarray(variance)
