"""One way to ask about and to fit any learner: ours, a user's or scikit-learn's."""

from typing import Any

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, per_replicate
from bayesridge._base.copies import replaced
from bayesridge.errors import InputError
from bayesridge.learners.sklearn_adapter import SklearnFit, SklearnLearner
from bayesridge.learners.traits import Traits
from bayesridge.posterior.classifier import for_targets
from bayesridge.posterior.likelihoods import Bernoulli
from bayesridge.posterior.predictive import GaussianPredictive, Predictive

_SEED_FIELDS = ("rng", "random_state", "seed")


def traits_of(learner: object) -> Traits:
    """Return what the learner declares, or the defaults."""
    declared = getattr(_adapted(learner), "traits", None)
    return declared if isinstance(declared, Traits) else Traits()


def fit_seeded(learner: Any, X: Array, y: Array, seeds: Array) -> Any:
    """Fit a copy of a learner on copies of the data, with the seed of each replicate.

    Copies, because a user's ``fit`` may change itself or its arguments, which others share.
    """
    learner, seed = _adapted(learner), per_replicate(seeds)
    seeded: dict[str, Any] = {}
    for name in _SEED_FIELDS:
        # A learner that declares nothing is seeded wherever it would otherwise be random.
        own = getattr(learner, name, 0)
        if isinstance(own, np.random.Generator | np.random.RandomState):
            seeded[name] = type(own)(np.random.PCG64(seed))
        elif own is None or (name == "rng" and traits_of(learner).seeded):
            seeded[name] = seed
    fitted = replaced(learner, **seeded).fit(X.copy(), y.copy())
    if not hasattr(fitted, "predict"):
        raise InputError(f"fit must return something with predict, but returned {fitted!r}.")
    return SklearnFit(fitted, len(y)) if hasattr(fitted, "get_params") else fitted


def _adapted(learner: Any) -> Any:
    return SklearnLearner(learner) if hasattr(learner, "get_params") else learner


def predict(fitted: Any, X: Array, traits: Traits) -> Predictive:
    """Return any fit's predictive at a copy of X. Plain predictions are a point estimate's."""
    found = fitted.predict(X.copy())
    if not isinstance(found, Predictive):
        values = checks.numbers("The result of predict", found)
        found = GaussianPredictive(values[:, 0] if values.shape == (len(X), 1) else values)
    only_ranks = isinstance(fitted, SklearnFit) and not hasattr(fitted, "probabilities")
    return for_targets(fitted, found, log_odds=traits.task == "classification" and not only_ranks)


def probability(predictive: Predictive) -> Array:
    """Return the chance of the label +1. A regression on the labels estimates 2 probability - 1."""
    if predictive.likelihood == Bernoulli():
        return predictive.mean
    return np.asarray(np.clip((1 + predictive.mean) / 2, 0.0, 1.0))
