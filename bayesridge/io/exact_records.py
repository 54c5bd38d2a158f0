"""An exact posterior as a record: its model and its rows, from which it is fitted again."""

from typing import Any

from bayesridge._base.copies import replaced
from bayesridge.errors import InputError
from bayesridge.io.records import Record, from_prior, from_rows, to_prior, to_rows
from bayesridge.learners.exact.base import ExactPosterior
from bayesridge.learners.exact.empirical_bayes import EmpiricalBayes
from bayesridge.learners.exact.hyperprior import Hyperprior
from bayesridge.learners.kinds import MODELS
from bayesridge.posterior.coefficient_laws import SparseCoefficients
from bayesridge.posterior.prior import Prior


def from_exact(posterior: ExactPosterior) -> Record:
    model, learner = posterior.model, posterior._learner
    return {
        "kind": next(kind for kind, cls in MODELS.items() if cls in type(model).__mro__),
        "model": {name: _from_setting(value) for name, value in vars(model).items()},
        "empirical_bayes": vars(learner) if isinstance(learner, EmpiricalBayes) else None,
        "rows": from_rows(posterior._rows),
    }


def to_exact(record: Record) -> ExactPosterior:
    settings = {name: _to_setting(value) for name, value in record["model"].items()}
    fit: ExactPosterior = MODELS[record["kind"]](**settings)._fit(to_rows(record["rows"]))
    if record["empirical_bayes"] is None:
        return fit
    return replaced(fit, _learner=EmpiricalBayes(**record["empirical_bayes"]))


def _from_setting(value: Any) -> Any:
    if isinstance(value, Hyperprior):
        if value.custom:
            raise InputError(
                "A hyperprior of your own is code, which a saved file never holds. Use one of "
                "scipy.stats, or save posterior.to_draws()."
            )
        return {"hyperprior": value.name, "parameters": value.parameters}
    if isinstance(value, SparseCoefficients):
        return vars(value)
    return from_prior(value) if isinstance(value, Prior) else value


def _to_setting(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "hyperprior" in value:
        return Hyperprior(value["hyperprior"], tuple(map(tuple, value["parameters"])))
    return SparseCoefficients(**value) if "nonzero" in value else to_prior(value)
