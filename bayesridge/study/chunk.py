"""The unit of work: some replicates of one truth and sample size, for every learner."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from bayesridge._base.arrays import Array
from bayesridge.errors import DEPRECATIONS, InputError, ignoring
from bayesridge.learners.adapter import traits_of
from bayesridge.posterior.prior import Prior
from bayesridge.study.baseline import Baseline, NoBaselineError
from bayesridge.study.exact_risks import exact_risks, from_map
from bayesridge.study.metrics import BOUND, BOUND_TERMS, METRICS, own_metric
from bayesridge.study.plan import Plan
from bayesridge.study.simulation import Sample
from bayesridge.study.trial import NotApplicableError, Trial

# Finding the thread pools is slow, so each process does it once.
_thread_pools = cache(ThreadpoolController)


class Task(NamedTuple):
    """Replicates start to stop - 1 of the truth and the size at these positions in the plan."""

    truth: int
    size: int
    start: int
    stop: int


class Chunk(NamedTuple):
    """The results of a task, with ``values`` of shape (learner, measured, replicate).

    A value is NaN only where ``notes`` say why.
    """

    task: Task
    values: Array
    flagged: Array
    notes: list[str]

    def before(self, stop: int) -> "Chunk":
        """Return the chunk without the replicates from ``stop`` on."""
        task = self.task._replace(stop=min(stop, self.task.stop))
        kept = slice(task.stop - task.start)
        return Chunk(task, self.values[..., kept], self.flagged[..., kept], self.notes)


def run_chunk(plan: Plan, task: Task, priors: Mapping[str, Prior]) -> Chunk:
    truth = plan.truth_at(task.truth, task.size)
    replicates = range(task.start, task.stop)
    values = np.full((len(plan.learners), len(plan.measured), len(replicates)), np.nan)
    flagged, notes = np.zeros(values[:, 0].shape, bool), set()
    # Threads would compete with the other workers, and could change the order of sums.
    with _thread_pools().limit(limits=1):
        shared = from_map(plan, *task)
        if shared is None:
            n = plan.sizes[task.size]
            sample = plan.sample(truth, n, plan.test_rows, replicates, plan.second_set)
            exact = exact_risks(plan, truth, sample)
        else:
            sample, exact = shared
        baseline = Baseline(truth)
        for index, (name, learner) in enumerate(plan.learners.items()):
            trial = partial(
                Trial,
                learner=learner,
                loss=plan.loss_for(truth),
                level=plan.level,
                prior=priors.get(name),
                _exact=exact.get(name),
                baseline=baseline,
            )
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                with ignoring(*DEPRECATIONS):
                    remarks = _score(plan, trial, learner, sample, values[index], flagged[index])
            remarks |= {_general(warning.message) for warning in caught}
            notes |= {f"{name}: {remark}" for remark in remarks}
    return Chunk(task, values, flagged, sorted(notes))


def _score(
    plan: Plan, make_trial: Any, learner: Any, sample: Sample, values: Array, flagged: Array
) -> set[str]:
    """Fill one learner's ``values`` and ``flagged``, and return remarks on what is missing."""
    remarks: set[str] = set()
    own = {name: partial(own_metric, name, function) for name, function in plan.own_metrics}
    measures = METRICS | BOUND_TERMS | own
    absent: dict[str, set[str]] = defaultdict(set)

    def attempt(trial: Trial, metrics: list[str], where: slice | int) -> list[str]:
        failed = []
        for metric in metrics:
            try:
                values[plan.measured.index(metric), where] = measures[metric](trial)
            except (NotApplicableError, NoBaselineError) as error:
                absent[str(error)].add(BOUND if metric in BOUND_TERMS else metric)
            except InputError as error:
                failed.append(metric)
                if isinstance(where, int):
                    remarks.add(f"Some results are missing. {_general(error)}")
        flagged[where] |= trial.flagged
        return failed

    remaining = plan.measured
    if traits_of(learner).batched:
        remaining = [name for name in remaining if name not in own]
        remaining = [*attempt(make_trial(sample=sample), remaining, slice(None)), *own]
    # One bad data set must not take the others in its chunk with it.
    for index in range(len(sample.seeds) if remaining else 0):
        attempt(make_trial(sample=sample.replicate(index)), remaining, index)
    return remarks | {f"There is no {', '.join(sorted(m))}: {why}." for why, m in absent.items()}


def _general(problem: Exception | str) -> str:
    """Return the message on one line, without figures that depend on the grouping of replicates."""
    message = " ".join((getattr(problem, "general", "") or str(problem)).split())
    return message[:1].upper() + message[1:]
