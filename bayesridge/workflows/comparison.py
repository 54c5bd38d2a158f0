"""The result of setting exact, sampled and plug-in posteriors side by side."""

from dataclasses import dataclass
from typing import Any

from bayesridge._base.arrays import Array
from bayesridge._base.text import printable_lines
from bayesridge.bounds.bound import ExpectedBound
from bayesridge.evaluate.estimate import Estimate
from bayesridge.evaluate.kl_risk import KLRisk
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.reports.html import fragment
from bayesridge.truth.regression import Truth
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.diagnosis import Diagnosis


@dataclass(frozen=True, eq=False)
class Scores:
    """One posterior and its errors on the test rows. What could not be known is None.

    ``gibbs_error`` and ``bayes_error`` use squared loss, and ``log_loss`` is that of the
    predictive density. ``true_gibbs_error`` is the average that ``training_variance_bound`` bounds.
    Only draws have a ``diagnosis``, and an ``agreement`` if they should be the exact posterior.
    """

    posterior: CoefficientPosterior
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
            if (estimate := getattr(self, name)) is not None:
                result[name] = {key: getattr(estimate, key) for key in ("value", "se", "row_se")}
        if self.kl_risk is not None:
            terms = ("discounted_error", "uncertainty_penalty", "reliable")
            result["kl_risk"] |= {key: getattr(self.kl_risk, key) for key in terms}
        if self.training_variance_bound is not None:
            result["training_variance_bound"] = self.training_variance_bound.to_dict()
        if self.diagnosis is not None:
            result |= _judgement(self.diagnosis, self.agreement)
        return result


def _judgement(diagnosis: Diagnosis, agreement: Agreement | None) -> dict[str, Any]:
    verdict: dict[str, Any] = {"verdict": None}
    if agreement is not None:
        keys = ("verdict", "level", "p_value", "worst", "detectable_shift", "message")
        verdict = {key: getattr(agreement, key) for key in keys}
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


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The exact, MCMC and plug-in posteriors that `compare` or `compare_to_truth` has scored.

    Attributes
    ----------
    methods : dict
        The `Scores` of "exact", "mcmc" and "plug_in". A list or dict of methods puts their names,
        such as "nuts" and "advi", in the place of "mcmc". A `GLM` has "laplace" for "exact".
    diagnosis : Diagnosis
        The diagnostics of the draws. Of several methods, it is the first that is not healthy.
    agreement : Agreement or None
        The verdict, or the worst of several. It is None when no method was meant to give the exact
        posterior.
    n : int
        The number of rows behind the posteriors.
    scored_on : "fresh", "held-out" or "training"
        The kind of rows that ``X_test`` and ``y_test`` are.
    X_test : (m, d) array
        The inputs of the rows that were scored.
    y_test : (m,) array
        Their targets.
    truth : Truth or None
        The process that made the data, if it is known.
    """

    methods: dict[str, Scores]
    diagnosis: Diagnosis
    agreement: Agreement | None
    n: int
    scored_on: str
    X_test: Array
    y_test: Array
    truth: Truth | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the result as plain values, for the command's ``--json``."""
        return _judgement(self.diagnosis, self.agreement) | {
            "test": {"kind": self.scored_on, "rows": len(self.y_test)},
            "methods": {name: scores.to_dict() for name, scores in self.methods.items()},
        }

    def _repr_html_(self) -> str:
        from bayesridge.workflows.compare_document import comparison_document

        return fragment(comparison_document(self, "Posteriors side by side"), [])

    def __repr__(self) -> str:
        sampled = {name: own for name, own in self.methods.items() if own.diagnosis is not None}
        lines = [
            f"{name}: " * (len(sampled) > 1) + str(part)
            for name, own in sampled.items()
            for part in (own.agreement, own.diagnosis)
            if part is not None
        ]
        lines.append(f"Squared error on {len(self.y_test)} {self.scored_on} rows:")
        lines += [
            f"  {name:8} Gibbs {scores.gibbs_error.value:.4g}, Bayes {scores.bayes_error.value:.4g}"
            for name, scores in self.methods.items()
        ]
        return printable_lines("\n".join(lines))
