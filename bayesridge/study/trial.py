"""One learner on the data of some replicates, with all that its metrics share."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.data import Rows
from bayesridge.bounds.certificate import certify
from bayesridge.bounds.guarantee import PacBayesCertificate
from bayesridge.bounds.ingredients import Ingredients, ingredients
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError, warn
from bayesridge.evaluate.bias_variance import BiasVariance, bias_variance
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.kl_risk import risk_alone
from bayesridge.evaluate.prediction_error import gibbs_error
from bayesridge.kernels import Kernel
from bayesridge.learners.adapter import fit_seeded, predict, probability, traits_of
from bayesridge.learners.sklearn_adapter import SklearnFit
from bayesridge.losses import Log, Logistic, ZeroOne
from bayesridge.losses.base import Loss
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.prior import Prior
from bayesridge.posterior.protocols import unwrapped
from bayesridge.study.baseline import Baseline
from bayesridge.study.simulation import Sample
from bayesridge.truth.classes import GaussianClasses
from bayesridge.verify.diagnosis import diagnose


class NotApplicableError(InputError):
    """The metric means nothing for this learner or truth, whatever the data."""


class Exact(NamedTuple):
    """A learner's exact risks, and the words that must follow "excess" under this truth."""

    value: Array
    excess: Array
    caveat: str


@dataclass(eq=False)
class Trial:
    """One learner on a sample. What metrics share is computed once, and only if it is needed."""

    learner: Any
    loss: Loss
    level: float
    prior: Prior | None
    _exact: Exact | None
    baseline: Baseline
    sample: Sample

    def __post_init__(self) -> None:
        self.of_margin = isinstance(self.loss, ZeroOne | Logistic)
        #: Whether the targets have a likelihood, as those of a `Truth` and of real data do.
        self.linear = not isinstance(self.sample.truth, GaussianClasses)
        self.flagged = np.zeros(self.sample.seeds.shape, bool)

    def _fit(self, X: Array, y: Array, seeds: Array) -> Any:
        fitted = unwrapped(fit_seeded(self.learner, X, y, seeds))
        if isinstance(fitted, Draws):
            self.flagged |= not diagnose(fitted).ok
        return fitted

    @cached_property
    def fitted(self) -> Any:
        if not np.may_share_memory(self.sample.y_second, self.sample.y):
            # First, since a user's second fit may overwrite what the first one returned.
            with suppress(InputError):
                _ = self._second_predictions
        return self._fit(self.sample.X, self.sample.y, self.sample.seeds)

    @cached_property
    def _second_predictions(self) -> Array:
        sample = self.sample
        return self._predictions(self._fit(sample.X_second, sample.y_second, sample.seeds // 2))

    def _predictions(self, fitted: Any) -> Array:
        predictive = self._at(fitted, self.sample.X_test)
        return probability(predictive) if self.of_margin or not self.linear else predictive.mean

    def predict(self, X: Any) -> Any:
        """Predict in place of the fit, so that the metrics share its two predictives."""
        fitted = self.fitted
        if isinstance(self.loss, ZeroOne) and isinstance(fitted, SklearnFit) and fitted.classifies:
            return fitted.decide(X.copy())
        if isinstance(self.loss, Logistic) and isinstance(fitted, SklearnFit) and fitted.classifies:
            need(hasattr(fitted, "probabilities"), "the estimator gives no probabilities")
            if np.any(fitted.probabilities(X.copy()) == 0):
                warn("It gives probabilities of 0, whose infinite logistic loss counts as 36.")
        found = self._at_sample(X)
        if isinstance(self.loss, Log) and self.linear:
            self.need_support(found)
        if not (self.linear or self.of_margin):
            need(found.likelihood != Bernoulli(), "its probabilities need 0-1 or logistic loss")
        return found

    def _at_sample(self, X: Any) -> Any:
        return self._on_training_rows if X is self.sample.X else self.predictive

    @property
    def shared(self) -> Any:
        """The fit as a posterior that gives its whole predictive, whatever the loss is."""
        return SimpleNamespace(predict=self._at_sample)

    def _at(self, fitted: Any, X: Array) -> Predictive:
        traits = traits_of(self.learner)
        predictive, shape = predict(fitted, X, traits), (*self.sample.seeds.shape, X.shape[-2])
        if predictive._shape != shape:
            raise InputError(
                f"predict gave the shape {predictive._shape} for rows of shape {shape}. "
                "Return one prediction for each row."
            )
        if traits.task == "classification" and predictive.likelihood == GAUSSIAN:
            need(self.of_margin, "the estimator gives no probabilities")
        return predictive

    @cached_property
    def _on_training_rows(self) -> Predictive:
        return self._at(self.fitted, self.sample.X)

    @cached_property
    def predictive(self) -> Any:
        return self._at(self.fitted, self.sample.X_test)

    @cached_property
    def kl_risk(self) -> Any:
        self.need_density()
        return self.noting(risk_alone(self.shared, self.sample.truth, self.sample.X_test))

    @property
    def has_exact_risk(self) -> bool:
        return self._exact is not None

    @property
    def exact(self) -> Exact:
        if self._exact is None:
            raise NotApplicableError(
                "only KnownNoiseModel and Ridge with a noise_sd have one, for a linear truth with "
                "additive noise"
            )
        return self._exact

    @cached_property
    def true_mean(self) -> Array:
        """The true mean at the test rows, which for classes is the probability of +1."""
        truth, X = self.sample.truth, self.sample.X_test
        return np.asarray(truth.mean(X) if self.linear else truth.probabilities(X)[..., 1])

    @cached_property
    def split(self) -> BiasVariance:
        """The bias and variance, from two independent fits so that each replicate stands alone."""
        predictions = [self._predictions(self.fitted), self._second_predictions]
        return bias_variance(predictions, self.true_mean, unbiased=True)

    @cached_property
    def observation_interval(self) -> tuple[Array, Array]:
        self.need_density()
        return self.predictive.interval(self.level)  # type: ignore[no-any-return]

    @cached_property
    def mean_interval(self) -> tuple[Array, Array]:
        need(self.linear, "the truth is not a regression")
        self.need_spread()
        if self.of_margin:
            self.need_support(self.predictive)
        return self.predictive.interval(self.level, noise=False)  # type: ignore[no-any-return]

    @cached_property
    def bound_terms(self) -> Ingredients:
        if self.prior is None:
            raise NotApplicableError("the learner has no posterior with a finite KL")
        rows = Rows.of(self.sample.X, self.sample.y)
        return ingredients(self.fitted, rows, self.prior, self.loss, rng=self.sample.seeds.ravel())

    @cached_property
    def certificate(self) -> PacBayesCertificate:
        """The kl certificate against the learner's own prior, which it chose before any data."""
        model = traits_of(self.learner).closed_form or self.learner
        prior = getattr(model, "prior", getattr(model, "kernel", None))
        terms: Any = {"loss": self.loss, "delta": 1 - self.level}
        if isinstance(prior, Prior | Kernel | list | tuple):
            terms["prior"] = prior
        else:
            need(callable(getattr(model, "model", None)), "the learner states no Gaussian prior")
            terms["rng"] = int(self.sample.seeds)
        return certify(self.fitted, self.sample.X, self.sample.y, **terms)

    @cached_property
    def certificate_gap(self) -> Any:
        """The certificate less the Gibbs test error of the predictor that it is about."""
        found, sample = self.certificate, self.sample
        error = gibbs_error(found.predictor, sample.X_test, sample.y_test, loss=self.loss)
        return found.bound - error.value

    def noting(self, estimate: Estimate) -> Any:
        """Return an estimate's value, and flag the replicates for which it was withheld."""
        self.flagged |= np.isnan(estimate.value)
        return estimate.value

    def need_spread(self) -> None:
        hidden = isinstance(self.fitted, SklearnFit) and self.fitted.hides_spread
        need(not hidden, "the estimator does not tell its own uncertainty apart from the noise")

    def need_density(self) -> None:
        need(self.linear, "the truth is not a regression")
        self.need_spread()
        self.need_support(self.predictive)
        need(self.predictive._has_density, "the learner has no noise level")

    def need_support(self, predictive: Predictive) -> None:
        own, true = predictive.likelihood.support, self.sample.truth.likelihood.support
        need(own == true, f"the learner predicts {own}, and the truth makes {true}")


def need(condition: bool, otherwise: str) -> None:
    if not condition:
        raise NotApplicableError(otherwise)
