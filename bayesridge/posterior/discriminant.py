"""Bayes' rule for Gaussian classes, whether their parameters are known or estimated.

Class k scores log p_k + log |det W_k| - |(x - mean_k) W_k|^2 / 2, for its proportion p_k and a
whitener W_k: any square matrix such that W_k W_k' is the inverse of its covariance.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesridge._base.arrays import Array, squared_norm
from bayesridge._base.data import Columns
from bayesridge._base.provenance import Provenance
from bayesridge.posterior.classifier import LogLinearClassifier, ProbabilisticClassifier


class ClassLaw(NamedTuple):
    """The classes' means (K, d), their whiteners and their proportions (K,)."""

    means: Array
    whiteners: Array
    proportions: Array


class QuadraticClassifier(ProbabilisticClassifier):
    """Bayes' rule for means (K, d) and one whitener for each class, (K, d, d)."""

    def __init__(self, classes: Array, columns: Columns, seen: Provenance, law: ClassLaw) -> None:
        super().__init__(classes, columns, seen)
        self._means, self._whiteners, proportions = law
        self._offsets: Array = np.log(proportions) + np.linalg.slogdet(self._whiteners).logabsdet

    def _scores(self, X: Array) -> Array:
        pairs = zip(self._means, self._whiteners, strict=True)
        distances = [squared_norm((X - mean) @ whitener) for mean, whitener in pairs]
        return np.asarray(self._offsets - np.stack(distances, axis=-1) / 2)


def linear_discriminant(
    classes: Array, columns: Columns, seen: Provenance, law: ClassLaw
) -> LogLinearClassifier:
    """Return Bayes' rule for a shared whitener (d, d), under which the terms in x^2 cancel."""
    means, whitener, proportions = law
    # Measuring from the centre keeps the digits of data that lie far from the origin.
    centre = proportions @ means
    white = (means - centre) @ whitener
    slopes = white @ whitener.T
    intercepts = np.log(proportions) - squared_norm(white) / 2 - slopes @ centre
    coef = np.column_stack([intercepts, slopes])
    mean = coef[1] - coef[0] if len(classes) == 2 else coef
    return LogLinearClassifier(classes, replace(columns, intercept=True), seen, mean)
