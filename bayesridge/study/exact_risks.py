"""The exact risks of a chunk, for all learners at once and, in a sweep, for many truths."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np

from bayesridge._base.arrays import Array
from bayesridge.study.plan import Plan
from bayesridge.study.simulation import Sample
from bayesridge.study.trial import Exact
from bayesridge.theory.bayes_risk import baseline_caveat, bayes_risk, excess_of, has_bayes_risk
from bayesridge.theory.risk_map import RiskMap, shape_of
from bayesridge.truth.regression import Truth

_EXACT = {"bayes_risk", "excess_risk"}


def exact_risks(plan: Plan, truth: Any, sample: Sample) -> Mapping[str, Exact]:
    """Return the exact risks of all learners at once, since they can share a decomposition."""
    models = _models(plan)
    additive = isinstance(truth, Truth) and not truth.likelihood.discrete
    if not (additive and _EXACT & set(plan.metrics)):
        return {}
    risks = bayes_risk(list(models.values()), truth, sample.X, sample.X_test)
    values = np.array([risk.value for risk in risks])
    return _named(plan, truth, values, lambda: risks[0].matched)


def _named(plan: Plan, truth: Truth, risks: Array, matched: Callable[[], Any]) -> dict[str, Exact]:
    wanted = "excess_risk" in plan.metrics and len(risks)
    excess, caveat = excess_of(risks, matched()) if wanted else risks, baseline_caveat(truth)
    return {name: Exact(risks[j], excess[j], caveat) for j, name in enumerate(_models(plan))}


def _models(plan: Plan) -> dict[str, Any]:
    return {name: learner for name, learner in plan.learners.items() if has_bayes_risk(learner)}


def from_map(
    plan: Plan, t: int, s: int, start: int, stop: int
) -> tuple[Sample, Mapping[str, Exact]] | None:
    """Return a sample and its risks from an earlier truth's work, if no metric reads the targets.

    Truths get the same random numbers, so those that differ only in scale have the same inputs.
    """
    simulates = "excess_risk" in plan.metrics and len(_models(plan)) < len(plan.learners)
    first = _first_alike(plan, s)[t] if set(plan.metrics) <= _EXACT and not simulates else None
    if first is None:
        return None
    truth: Any = plan.truth_at(t, s)
    sample, risk_map = _map(plan, first, s, start, stop)
    risks = np.moveaxis(risk_map.under(truth), -1, 0)
    return replace(sample, truth=truth), _named(
        plan, truth, risks, partial(risk_map.matched, truth)
    )


@lru_cache(maxsize=1)
def _first_alike(plan: Plan, s: int) -> list[int | None]:
    models, firsts = list(_models(plan).values()), dict[object, int]()
    shapes = (shape_of(plan.truth_at(t, s), models) for t in range(len(plan.truths)))
    return [
        None if shape is None else firsts.setdefault(shape, t) for t, shape in enumerate(shapes)
    ]


@lru_cache(maxsize=1)
def _map(plan: Plan, t: int, s: int, start: int, stop: int) -> tuple[Sample, RiskMap]:
    truth: Any = plan.truth_at(t, s)
    sample = plan.sample(truth, plan.sizes[s], plan.test_rows, range(start, stop), second_set=False)
    return sample, RiskMap(list(_models(plan).values()), truth, sample.X, sample.X_test)
