"""One posterior's part of a comparison."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesridge.bounds.bound import ExpectedBound
from bayesridge.draws.base import Draws
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.kl_risk import KLRisk
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.diagnosis import Diagnosis


@dataclass(frozen=True, eq=False)
class Scores:
    """One posterior and its errors on the test rows. What could not be known is None.

    ``gibbs_error`` and ``bayes_error`` use squared loss, and ``log_loss`` is that of the
    predictive density. ``true_gibbs_error`` is the average that ``training_variance_bound`` bounds.
    Only draws have a ``diagnosis``, and an ``agreement`` if they should be the exact posterior.
    """

    posterior: CoefficientPosterior | Draws
    gibbs_error: Estimate
    bayes_error: Estimate
    log_loss: Estimate | None
    kl_risk: KLRisk | None = None
    training_variance_bound: ExpectedBound | None = None
    true_gibbs_error: Estimate | None = None
    diagnosis: Diagnosis | None = None
    agreement: Agreement | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the coefficients and the known scores as plain values."""
        result: dict[str, Any] = {"coef": self.posterior.summary().to_dict("index")}
        for name in ("gibbs_error", "bayes_error", "log_loss", "kl_risk", "true_gibbs_error"):
            estimate = getattr(self, name)
            if estimate is not None:
                result[name] = {key: getattr(estimate, key) for key in ("value", "se", "row_se")}
        if self.kl_risk is not None:
            terms = ("discounted_error", "uncertainty_penalty", "reliable")
            result["kl_risk"] |= {key: getattr(self.kl_risk, key) for key in terms}
        if self.training_variance_bound is not None:
            result["training_variance_bound"] = self.training_variance_bound.to_dict()
        if self.diagnosis is not None:
            result |= judgement(self.diagnosis, self.agreement)
        return result


def judgement(diagnosis: Diagnosis, agreement: Agreement | None) -> dict[str, Any]:
    verdict: dict[str, Any] = {"verdict": None}
    if agreement is not None:
        keys = ("verdict", "level", "p_value", "worst", "detectable_shift", "message")
        verdict = {key: getattr(agreement, key) for key in keys}
        if np.isfinite(agreement.kl_divergence):
            verdict["kl_divergence"] = agreement.kl_divergence
        verdict["table"] = agreement.table.to_dict("index")
    diagnostics = {
        "ok": diagnosis.ok,
        "rhat": float(diagnosis.rhat.max()),
        "ess_bulk": float(diagnosis.ess_bulk.min()),
        "ess_tail": float(diagnosis.ess_tail.min()),
        "divergences": diagnosis.divergences,
        "pareto_k": diagnosis.pareto_k,
        "message": diagnosis.message,
    }
    return {"agreement": verdict, "diagnostics": diagnostics}
