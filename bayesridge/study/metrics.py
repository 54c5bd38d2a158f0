"""What a study can measure. Each metric gives one number for each replicate."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.prediction_error import bayes_error, gibbs_error
from bayesridge.evaluate.waic import waic
from bayesridge.learners.sklearn_adapter import SklearnFit
from bayesridge.losses import Logistic, Squared, ZeroOne
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.predictive import GaussianPredictive
from bayesridge.study.trial import Trial, need
from bayesridge.truth.regression import Truth
from bayesridge.truth.resampled import Resampled


@dataclass
class _Oracle:
    """The truth seen as a posterior."""

    trial: Trial

    def predict(self, X: Any) -> Any:
        truth, loss = self.trial.sample.truth, self.trial.loss
        if self.trial.linear:
            return truth._predict(X)
        if isinstance(loss, ZeroOne | Logistic):
            return truth.predict(X)
        need(isinstance(loss, Squared), "for classes it needs 0-1, logistic or squared loss")
        return GaussianPredictive(2 * truth.probabilities(X)[..., 1] - 1)


def _error(evaluator: Any, test: bool, oracle: bool = False) -> Callable[[Trial], Any]:
    def metric(trial: Trial) -> Any:
        if evaluator is gibbs_error:
            trial.need_spread()
        sample = trial.sample
        X, y = (sample.X_test, sample.y_test) if test else (sample.X, sample.y)
        return trial.noting(evaluator(_Oracle(trial) if oracle else trial, X, y, loss=trial.loss))

    return metric


def _excess_risk(trial: Trial) -> Any:
    if trial.has_exact_risk:
        excess, caveat = trial.exact.excess, trial.exact.caveat
    else:
        risk = trial.kl_risk
        least, caveat = trial.baseline.risk_beside(trial.learner, trial.sample)
        excess = risk - least
    if caveat:
        warn(f"Its excess_risk is the excess{caveat}.")
    return excess


def _waic(trial: Trial) -> Any:
    trial.need_density()
    is_ours = isinstance(trial.fitted, CoefficientPosterior)  # which knows its tempering
    return waic(trial.fitted if is_ours else trial.shared, trial.sample.X, trial.sample.y).value


def _observed_coverage(trial: Trial) -> Any:
    interval = trial.observation_interval
    return _coverage(interval, trial.sample.truth.likelihood.coded(trial.sample.y_test))


def _coverage(interval: tuple[Array, Array], values: Array) -> Any:
    return ((interval[0] <= values) & (values <= interval[1])).mean(axis=-1)


def _width(interval: tuple[Array, Array]) -> Any:
    return (interval[1] - interval[0]).mean(axis=-1)


def _estimation_error(trial: Trial) -> Any:
    need(isinstance(trial.sample.truth, Truth), "the truth has no coefficients")
    need(hasattr(trial.fitted, "mean"), "the learner has no coefficients")
    truth = trial.sample.truth
    own = trial.predictive.likelihood if truth.likelihood.discrete else truth.likelihood
    need(
        own == truth.likelihood, "the learner's coefficients are on another scale than the truth's"
    )
    same = np.shape(trial.fitted.mean)[-1:] in [(truth.n_features,), (truth.n_features + 1,)]
    need(same, "the learner's coefficients are not those of the truth's columns")
    return np.square(trial.fitted.mean[..., -truth.n_features :] - truth.coef).sum(axis=-1)


def _noise(trial: Trial) -> Any:
    if not trial.linear:
        return (trial.true_mean * (1 - trial.true_mean)).mean(axis=-1)
    return np.square(trial.sample.truth.sd(trial.sample.X_test)).mean(axis=-1)


BOUND = "training_variance_bound"
METRICS: dict[str, Callable[[Trial], Any]] = {
    "kl_risk": lambda trial: trial.kl_risk,
    "bayes_risk": lambda trial: trial.exact.value,
    "excess_risk": _excess_risk,
    "gibbs_train": _error(gibbs_error, test=False),
    "gibbs_test": _error(gibbs_error, test=True),
    "bayes_train": _error(bayes_error, test=False),
    "bayes_test": _error(bayes_error, test=True),
    "oracle_train": _error(bayes_error, test=False, oracle=True),
    "oracle_test": _error(bayes_error, test=True, oracle=True),
    "coverage": _observed_coverage,
    "width": lambda trial: _width(trial.observation_interval),
    "mean_coverage": lambda trial: _coverage(trial.mean_interval, trial.true_mean),
    "mean_width": lambda trial: _width(trial.mean_interval),
    "waic": _waic,
    "estimation_error": _estimation_error,
    "noise": _noise,
    "squared_bias": lambda trial: trial.split.squared_bias,
    "variance": lambda trial: trial.split.variance,
    "certificate": lambda trial: trial.certificate.bound,
    "certificate_gap": lambda trial: trial.certificate_gap,
    "certificate_coverage": lambda trial: trial.certificate_gap >= 0,
}
# The best trade-off depends on all replicates, so the bound is put together from these at the end.
BOUND_TERMS: dict[str, Callable[[Trial], Any]] = {
    "bound_train_loss": lambda trial: trial.bound_terms.train_loss,
    "bound_kl": lambda trial: trial.bound_terms.kl,
}
RISKS = ("kl_risk", "bayes_risk", "excess_risk")
#: The metrics by which a study says which learner is best.
ERRORS = (*RISKS, "bayes_test", "gibbs_test", "estimation_error")
#: The metrics that draws cannot give if the targets lie beyond them.
FROM_DENSITIES = ("kl_risk", "excess_risk", "bayes_train", "bayes_test")
CERTIFICATES = ("certificate", "certificate_gap", "certificate_coverage")
_ON_REAL_DATA = (
    *("gibbs_train", "gibbs_test", "bayes_train", "bayes_test", "waic"),
    *("coverage", "width", "mean_width", *CERTIFICATES),
)

#: A user's metric, which takes a fit and the data of its replicate.
OwnMetric: TypeAlias = Callable[[Any, Any], Any]


def check_on_real_data(metrics: Iterable[str], data: Resampled) -> None:
    """Refuse the metrics that real data cannot give."""
    refused = [m for m in metrics if m in (*METRICS, BOUND) and m not in _ON_REAL_DATA]
    if refused:
        raise InputError(
            f"Real data have no known truth, so they give no {', '.join(refused)}. "
            f"Choose from: {', '.join(_ON_REAL_DATA)}."
        )
    if data.standardize and set(metrics) & set(CERTIFICATES):
        raise InputError(
            "Columns that are standardised on the training rows void a certificate. "
            "Set standardize to false, and scale the columns by figures known beforehand."
        )


def rows_behind(metric: str, trained: int, tested: int) -> int:
    """Return the number of rows that a metric of real data is an average over."""
    if metric in ("gibbs_test", "bayes_test", "coverage"):
        return tested
    if metric in ("gibbs_train", "bayes_train", "waic", "certificate"):
        return trained
    return max(trained, tested)


def named_metrics(
    given: Iterable[Any],
) -> tuple[tuple[str, ...], tuple[tuple[str, OwnMetric], ...]]:
    """Return the names of all the metrics, and the user's own functions with theirs."""
    names, own = [], []
    for entry in given:
        if callable(entry):
            entry = {getattr(entry, "__name__", ""): entry}
        if not isinstance(entry, Mapping):
            names.append(entry)
            continue
        for name, function in entry.items():
            if not callable(function) or name in ("", "<lambda>") or not isinstance(name, str):
                raise InputError(
                    "Your own metric needs a name and a function, as in "
                    "metrics=['bayes_test', {'first': lambda fit, data: fit.mean[0]}]."
                )
            if name in (*METRICS, BOUND, *BOUND_TERMS):
                raise InputError(f"{name!r} is a built-in metric. Give yours another name.")
            try:
                inspect.signature(function).bind("fit", "data")
            except TypeError:
                raise InputError(f"The metric {name!r} must take (fit, data).") from None
            names.append(name)
            own.append((name, function))
    return tuple(names), tuple(own)


def own_metric(name: str, function: OwnMetric, trial: Trial) -> float:
    """Return a user's metric of one replicate. It gets copies, since other metrics share them."""
    sample, fitted = trial.sample, trial.fitted
    parts = {key: getattr(sample, key).copy() for key in ("X", "y", "X_test", "y_test")}
    fit = fitted._fitted if isinstance(fitted, SklearnFit) else fitted
    found = function(fit, SimpleNamespace(**parts, truth=sample.truth))
    value = np.asarray(found.value if isinstance(found, Estimate) else found)
    if value.size != 1 or value.dtype.kind not in "biuf" or np.isnan(value):
        got = f"shape {value.shape}" if value.size != 1 else repr(value.item())
        raise InputError(f"The metric {name!r} must return one number, but gave {got}.")
    return float(value.item())
