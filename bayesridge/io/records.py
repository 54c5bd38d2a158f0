"""Priors and posteriors as dicts of numbers, text and arrays. The keys are the file format."""

from typing import Any, TypeAlias

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge._base.copies import replaced
from bayesridge._base.data import Columns, Rows
from bayesridge._base.provenance import from_parts, parts_of
from bayesridge._linalg.root import Root
from bayesridge._linalg.summary import Summary
from bayesridge.draws.base import Draws
from bayesridge.draws.linear import LinearDraws, linear_parameters
from bayesridge.posterior.classifier import LinearClassifier, LogLinearClassifier
from bayesridge.posterior.coefficients import CoefficientPosterior, GaussianPosterior
from bayesridge.posterior.conditional import conditional_of, selected
from bayesridge.posterior.likelihoods.kinds import LIKELIHOODS
from bayesridge.posterior.model import LinearModel
from bayesridge.posterior.point import PointEstimate
from bayesridge.posterior.prior import Prior

Record: TypeAlias = dict[str, Any]


def from_posterior(posterior: Any) -> Record:
    """Return the record of draws, a Gaussian or a point estimate."""
    shared = {
        "columns": vars(posterior._columns),
        "provenance": parts_of(posterior),
        "likelihood": next(k for k, v in LIKELIHOODS.items() if type(posterior.likelihood) is v),
        "likelihood_settings": vars(posterior.likelihood),
    }
    if isinstance(posterior, LinearDraws):
        return shared | {
            "kind": "draws",
            "coef": posterior.coef,
            "noise_sd": posterior.noise_sd,
            "sample_stats": list(posterior.sample_stats.items()),
            "tempering": posterior._tempering,
            "others": list(posterior._others.items()),
            "rows": posterior._rows and from_rows(posterior._rows),
        }
    shared["mean"] = posterior.mean
    if isinstance(posterior, GaussianPosterior):
        return shared | {
            "kind": "gaussian",
            "root": vars(posterior._root),
            "noise_sd": posterior._noise_sd,
            "description": posterior.about,
            "prior": posterior.prior and from_prior(posterior.prior),
        }
    return shared | {"kind": "point", "noise_sd": posterior.noise_sd, "penalty": posterior.penalty}


def to_posterior(record: Record) -> CoefficientPosterior:
    """Return the posterior that `from_posterior` recorded."""
    columns, seen = _to_columns(record["columns"]), from_parts(record["provenance"])
    noise_sd, settings = record["noise_sd"], record.get("likelihood_settings", {})
    likelihood = LIKELIHOODS[record.get("likelihood", "gaussian")](**settings)
    if record["kind"] == "draws":
        return LinearDraws(
            linear_parameters(record["coef"], noise_sd, dict(record["others"])),
            model=LinearModel(columns, likelihood),
            sample_stats=dict(record["sample_stats"]),
            rows=record["rows"] and to_rows(record["rows"]),
            provenance=seen,
            tempering=record.get("tempering", 1.0),
        )
    if record["kind"] == "point":
        return PointEstimate(
            record["mean"],
            columns,
            noise_sd=noise_sd,
            penalty=record["penalty"],
            provenance=seen,
            likelihood=likelihood,
        )
    return GaussianPosterior(
        record["mean"],
        Root(**record["root"]),
        noise_sd=noise_sd,
        names=columns,
        provenance=seen,
        prior=record["prior"] and to_prior(record["prior"]),
        about=record["description"],
        likelihood=likelihood,
    )


def from_named_draws(draws: Draws) -> Record:
    """Return the record of draws whose model is code, which no file holds."""
    return {
        "kind": "named_draws",
        "variables": list(draws.variables.items()),
        "labels": list(draws._labels.items()),
        "sample_stats": list(draws.sample_stats.items()),
        "provenance": parts_of(draws),
        "rows": draws._rows and from_rows(draws._rows),
        "log_likelihood": some_log_likelihood(draws),
    }


def to_named_draws(record: Record) -> Draws:
    """Return the draws that `from_named_draws` recorded, without a model."""
    labels = {name: tuple(own and tuple(own) for own in axes) for name, axes in record["labels"]}
    return Draws(
        dict(record["variables"]),
        sample_stats=dict(record["sample_stats"]),
        labels=labels,
        rows=record["rows"] and to_rows(record["rows"]),
        provenance=from_parts(record["provenance"]),
    )


def some_log_likelihood(draws: Draws) -> Array | None:
    """Return that of a few training rows under a few draws, by which a model is known again."""
    if draws._rows is None or draws._model is None:
        return None
    X, y = draws._rows.X[:50], draws._rows.y[:50]
    return conditional_of(draws._model, selected(draws._theta, slice(4)), X).log_prob(y)


def from_classifier(classifier: LinearClassifier) -> Record:
    return {
        "kind": "log_linear" if isinstance(classifier, LogLinearClassifier) else "linear",
        "classes": classifier.classes.tolist(),
        "columns": vars(classifier._columns),
        "provenance": parts_of(classifier),
        "mean": classifier.mean,
    }


def to_classifier(record: Record) -> LinearClassifier:
    kind = LogLinearClassifier if record["kind"] == "log_linear" else LinearClassifier
    return kind(
        classes=np.array(record["classes"]),
        columns=_to_columns(record["columns"]),
        seen=from_parts(record["provenance"]),
        mean=record["mean"],
    )


def from_prior(prior: Prior) -> Record:
    record = {"root": vars(prior._root), "mean": prior._mean, "size": prior.n_features}
    return record | {
        "names": prior.names,
        "provenance": parts_of(prior),
        "candidates": prior._candidates,
    }


def to_prior(record: Record) -> Prior:
    return replaced(
        Prior(),
        names=tuple(record.get("names") or ()) or None,
        provenance=from_parts(record["provenance"]),
        _root=Root(**record["root"]),
        _mean=record["mean"],
        _size=record["size"],
        _candidates=record["candidates"],
    )


def from_rows(rows: Rows) -> Record:
    record = {"X": rows.X, "y": rows.y, "weights": rows.weights, "columns": vars(rows.columns)}
    return record | {"totals": rows.totals} if isinstance(rows, Summary) else record


def to_rows(record: Record) -> Rows:
    X, y, weights, columns = (
        record["X"],
        record["y"],
        record["weights"],
        _to_columns(record["columns"]),
    )
    if "totals" in record:
        return Summary(X, y, weights, columns, totals=tuple(record["totals"]))
    return Rows(X, y, weights, columns)


def _to_columns(record: Record) -> Columns:
    return Columns(
        features=tuple(record["features"]),
        labelled=record["labelled"],
        intercept=record["intercept"],
        offset=record.get("offset"),
    )
