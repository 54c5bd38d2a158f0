"""The KL risk of the true model's own fit, over which a learner's risk is an excess."""

from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.errors import BayesRidgeWarning, InputError, ignoring, warn
from bayesridge.evaluate.kl_risk import risk_alone
from bayesridge.inference.base import Inference
from bayesridge.learners.adapter import fit_seeded, traits_of
from bayesridge.study.simulation import Sample
from bayesridge.theory.bayes_risk import Matched, baseline_caveat
from bayesridge.verify.diagnosis import diagnose


class NoBaselineError(InputError):
    """Nothing here can fit the true model."""


class Baseline:
    """The least risks on a chunk's replicates. Each is computed once, for all the learners.

    ``truth`` is as the study states it, before its parameters are drawn.
    """

    def __init__(self, truth: Any) -> None:
        self._truth = truth
        self._risks: dict[tuple[Any, ...], Array] = {}

    def risk_beside(self, learner: Any, sample: Sample) -> tuple[Array | float, str]:
        """Return the risk on the same rows, and the words that must follow "excess"."""
        truth = self._truth
        own = truth._true_learner(like=learner)
        if own is not None:
            # A sampler's settings are all that can differ between the true learners.
            sampler = own if isinstance(own, Inference) else None
            key = sampler, sample.seeds.tobytes(), sample.seeds.shape
            if key not in self._risks:
                self._risks[key] = _risk_of(own, sample)
            return self._risks[key], ""
        if not truth.random:
            return 0.0, ""
        if truth.likelihood.discrete:
            raise NoBaselineError("no learner has the truth's own prior")
        return Matched(truth, sample.X, sample.X_test).risk, baseline_caveat(truth)


def _risk_of(learner: Any, sample: Sample) -> Array:
    if sample.seeds.ndim and not traits_of(learner).batched:
        return np.array([_risk_of(learner, sample.replicate(k)) for k in range(len(sample.seeds))])
    with ignoring(BayesRidgeWarning):
        fit = fit_seeded(learner, sample.X, sample.y, sample.seeds)
    if isinstance(learner, Inference) and not diagnose(fit):
        warn("Some fits of the true model did not mix, so excess_risk may be too low.")
    return np.asarray(risk_alone(fit, sample.truth, sample.X_test).value)
