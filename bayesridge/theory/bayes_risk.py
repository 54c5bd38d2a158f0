"""Bayes risk in closed form: the KL risk averaged over the noise and over the true coefficients."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from bayesridge._base import checks
from bayesridge._base.arrays import Array, PerReplicate, per_replicate, trailing
from bayesridge._base.data import Columns, Rows, column_labels, design_matrix
from bayesridge._base.text import show
from bayesridge._linalg.ridge_system import RidgeSystem
from bayesridge._linalg.standard_form import StandardForm
from bayesridge.errors import InputError
from bayesridge.learners.exact.conjugate import decompose, prior_names
from bayesridge.learners.exact.known_noise import KnownNoiseModel
from bayesridge.learners.ridge import Ridge
from bayesridge.posterior.likelihoods.base import require_noise
from bayesridge.posterior.likelihoods.gaussian import GAUSSIAN
from bayesridge.posterior.prior import Prior
from bayesridge.theory.sampling_law import SamplingLaw
from bayesridge.truth.base import check_columns
from bayesridge.truth.gaussian_kl import gaussian_kl
from bayesridge.truth.regression import (
    Truth,
    check_additive,
    coefficient_moments,
    inputs_for,
    true_variance,
)

LinearModel: TypeAlias = KnownNoiseModel | Ridge


class Matched:
    """The risk of the model that knows the truth's prior, noise and curve, found on demand."""

    def __init__(self, truth: Truth, X: Array, X_test: Array) -> None:
        self._truth, self._X, self._X_test = truth, X, X_test

    @cached_property
    def risk(self) -> Array:
        truth, X, X_test = self._truth, self._X, self._X_test
        noise, (_, root) = true_variance(truth, X_test), coefficient_moments(truth)
        variance = np.zeros(1)
        if root is not None:
            weights, penalty = None, np.square(truth.sd(X)[..., :1])
            if callable(truth.noise_sd):
                weights, penalty = 1 / true_variance(truth, X), np.ones(1)
            rows = Rows(X, np.zeros(X.shape[-2]), weights, Columns.of(None, X.shape[-1]))
            system = RidgeSystem(StandardForm(rows, root), penalty[0])
            variance = penalty * system.leverage(X_test, penalty)[..., 0, :]
        return np.asarray(gaussian_kl(truth, noise, variance, noise + variance).mean(axis=-1))


@dataclass(frozen=True, eq=False, repr=False)
class BayesRisk:
    """The result of `bayes_risk`: a risk for each design, averaged over the test rows.

    Attributes
    ----------
    value : float or (...) array
        The risk in nats. It is exact, so ``se`` is 0.
    per_row : (..., m) array
        The risk at each test row.
    squared_error : float or (...) array
        The mean squared distance from the prediction to the true mean.
    """

    value: PerReplicate
    per_row: Array
    squared_error: PerReplicate
    _matched: Matched
    _plug_in: Callable[[], Array]

    se = 0.0

    @property
    def matched(self) -> PerReplicate:
        """The risk of the Gaussian model with the truth's own moments and noise.

        For a Gaussian truth no learner does better. For a fixed one it is the truth itself. For
        sparse or heavy-tailed ones it is only the best Gaussian, which the true model beats.
        """
        return per_replicate(self._matched.risk, np.shape(self.value))

    @property
    def excess(self) -> PerReplicate:
        """The cost of the wrong assumptions, ``value - matched``."""
        return excess_of(self.value, self.matched)

    @property
    def plug_in(self) -> PerReplicate:
        """The risk of the same predictions with the noise as their only uncertainty."""
        return per_replicate(self._plug_in().mean(axis=-1))

    def __repr__(self) -> str:
        excess = f"{show(self.excess)} is excess{baseline_caveat(self._matched._truth)}"
        return f"BayesRisk({show(self.value)}, of which {excess})"


def excess_of(risk: PerReplicate, matched: PerReplicate) -> PerReplicate:
    gap = np.asarray(risk - matched)
    # The two come by different routes, whose rounding must not pass for a cost or a gain.
    return per_replicate(np.where(np.abs(gap) < 1e-13 * (1 + matched), 0.0, gap))


def baseline_caveat(truth: Truth) -> str:
    """Return the words that must follow "excess" if the truth is not a Gaussian model."""
    gaussian = truth.likelihood == GAUSSIAN and (isinstance(truth.coef, Prior) or not truth.random)
    return "" if gaussian else " over the best Gaussian model; the true model would do better still"


@overload
def bayes_risk(model: LinearModel, truth: Truth, X: ArrayLike, X_test: ArrayLike) -> BayesRisk: ...
@overload
def bayes_risk(
    model: Sequence[LinearModel], truth: Truth, X: ArrayLike, X_test: ArrayLike
) -> list[BayesRisk]: ...
def bayes_risk(
    model: LinearModel | Sequence[LinearModel], truth: Truth, X: ArrayLike, X_test: ArrayLike
) -> BayesRisk | list[BayesRisk]:
    """Return the expected `kl_risk` of a fit on X, over the noise and the true coefficients.

    With g the expected squared error of the prediction, p the predictive variance and t2 the true
    noise variance, a row's risk is (log(p / t2) + (t2 + g) / p - 1) / 2. It is exact for every
    `Truth`, since g needs only its first two moments. For a random design pass replicates of X,
    or let `run_study` do so with the metric "bayes_risk".

    Parameters
    ----------
    model : KnownNoiseModel, Ridge, or a list of them
        `Ridge` is the plug-in and needs its ``noise_sd``. Models in a list that differ only in
        scale share one decomposition.
    truth : Truth
        The process that makes the targets.
    X : (..., n, d) array
        The training inputs.
    X_test : (..., m, d) array
        The rows at which the predictions are scored.

    Returns
    -------
    BayesRisk or list of BayesRisk
        The risk and its parts. A list of models gives a list.

    Examples
    --------
    >>> truth = Truth(coef=Prior(sd=3.0), n_features=1, noise_sd=1.0)
    >>> bayes_risk(KnownNoiseModel(Prior(sd=1.0), 1.0), truth, [[1], [2]], [[1]])
    BayesRisk(0.1723, of which 0.08297 is excess)
    """
    if not isinstance(model, Sequence):
        return bayes_risk([model], truth, X, X_test)[0]
    check_additive(truth)
    rows, test = inputs_for(truth, X, X_test=column_labels(X_test)), inputs_for(truth, X_test)
    checks.replicate_shape(X=rows.shape[:-2], X_test=test.shape[:-2])
    noise, matched = true_variance(truth, test), Matched(truth, rows, test)
    groups: dict[tuple[Prior, bool], dict[int, tuple[float, float, float]]] = defaultdict(dict)
    for index, one in enumerate(model):
        check_columns(
            truth, X=column_labels(X), X_test=column_labels(X_test), prior=prior_names(one)
        )
        shape, *scales = standardise(one)
        groups[shape, one.intercept][index] = scales[0], scales[1], scales[2]
    risks = {}
    for (shape, intercept), members in groups.items():
        penalties, noise_variances, spreads = np.array(list(members.values())).T
        errors = SamplingLaw(rows, truth, shape, penalties, intercept).at(test)
        squared_error = errors.squared_bias + errors.variance
        variance = trailing(noise_variances) + trailing(spreads) * errors.leverage
        risk = gaussian_kl(truth, noise[..., None, :], squared_error, variance)
        values, mean_errors = risk.mean(axis=-1), squared_error.mean(axis=-1)
        for place, index in enumerate(members):
            value, error = per_replicate(values[..., place]), per_replicate(mean_errors[..., place])
            terms = truth, noise, squared_error[..., place, :], noise_variances[place]
            plug_in = partial(gaussian_kl, *terms)
            risks[index] = BayesRisk(value, risk[..., place, :], error, matched, plug_in)
    return [risks[index] for index in range(len(model))]


def has_bayes_risk(learner: object) -> bool:
    """Return whether `bayes_risk` has a closed form for this learner."""
    return isinstance(learner, LinearModel) and learner.noise_sd is not None


def standardise(model: LinearModel) -> tuple[Prior, float, float, float]:
    """Return the prior up to scale, the penalty, the noise variance and variance / leverage."""
    if isinstance(model, Ridge):
        given = None if model.noise_sd is None else np.square(model.noise_sd)
        return _unit_prior(0.0), model.penalty, float(require_noise(given)), 0.0
    if not isinstance(model, KnownNoiseModel):
        raise InputError(
            f"The Bayes risk has a closed form for KnownNoiseModel and Ridge, but not for "
            f"{type(model).__name__}. Simulate it: run_study with the metric 'kl_risk'."
        )
    prior, fit_variance = model.prior, model.noise_sd**2 / model.tempering
    if prior.n_features is None:
        return _unit_prior(prior.mean), fit_variance / prior.sd**2, model.noise_sd**2, fit_variance
    return prior, fit_variance, model.noise_sd**2, fit_variance


@lru_cache(maxsize=64)
def _unit_prior(mean: float) -> Prior:
    return Prior(1.0, mean)


def cumulative_bayes_risk(model: KnownNoiseModel, X: ArrayLike) -> PerReplicate:
    """Return Haussler and Opper's log det(I + X S X' / noise_sd^2) / 2, for prior covariance S.

    If the truth comes from the model, it is the sum of the Bayes risks of predicting each row of
    X from those before it, and the mutual information between the coefficients and y.

    Parameters
    ----------
    model : KnownNoiseModel
        A model with no flat intercept and no tempering.
    X : (..., n, d) array
        The training inputs.

    Returns
    -------
    float or (...) array
        The cumulative risk in nats.
    """
    if not isinstance(model, KnownNoiseModel) or model.intercept or model.tempering != 1:
        raise InputError(
            "The cumulative risk needs a KnownNoiseModel that could be the truth: "
            "one with no flat intercept and no tempering."
        )
    design, penalty = design_matrix(X), float(model.noise_sd) ** 2
    system = decompose(Rows.of(X, np.zeros(design.shape[-2])), model.prior, penalty)
    return per_replicate(system.log_det(np.array([penalty]))[..., 0] / 2)
