"""Checking a chunk from a file or a worker by computing some of it again in this process.

A description of code always misses something that the code reads, but its results do not.

One replicate is compared for each truth, size and earlier run, or eight for classes or coverage
alone. `NUTS` on a built-in model and truth is not, since its draws depend on the machine. On a
cluster the built-in learners are compared too, and seeded ones are not.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bayesridge import __version__
from bayesridge._base.arrays import Array
from bayesridge.errors import InputError, warn
from bayesridge.learners.adapter import traits_of
from bayesridge.posterior.prior import Prior
from bayesridge.study.chunk import Chunk, Task, run_chunk
from bayesridge.study.identity import is_built_in
from bayesridge.study.metrics import RISKS
from bayesridge.study.plan import Plan
from bayesridge.study.simulation import simulate
from bayesridge.study.store import Stored
from bayesridge.truth.classes import GaussianClasses
from bayesridge.truth.resampled import Resampled

#: The priors of the bound, for the truth and the size at these positions.
Priors = Callable[[int, int], Mapping[str, Prior]]

# A rate can repeat by chance, so it takes several replicates to see a change or randomness.
_RATE_REPLICATES = 8
_RANDOMNESS_REPLICATES = 24


class _Differences(NamedTuple):
    """The learners that now give other numbers than a chunk holds, always or at random."""

    changed: list[str]
    random: list[str]


def check_stored(plan: Plan, stored: Sequence[Stored], priors: Priors) -> set[str]:
    """Refuse stored chunks that this code would not give, and warn of those it cannot check.

    How outside learners are seeded and scored can differ between releases, through no fault of
    the user. Releases for which it does are returned, so that their chunks are computed again.
    """
    # Within one run the code was the same, so one chunk of each truth and size speaks for all.
    witnesses: dict[object, Stored] = {}
    for one in stored:
        witnesses.setdefault((one.run or one.path, *one.chunk.task[:2]), one)
    unchecked, outdated = set[str](), set[str]()
    for one in witnesses.values():
        truth, task = list(plan.truths)[one.chunk.task.truth], one.chunk.task
        # A sampler magnifies the rounding of another machine, so equal code can give other draws.
        names = [
            name
            for name, learner in plan.learners.items()
            if not (traits_of(learner).seeded and _is_built_in(plan, task, name))
        ]
        changed, random = _compare(plan, one.chunk, names, priors, one.release == __version__)
        if random and _has_random_data(plan, task):
            unchecked.add(f"truths.{truth}")
        else:
            unchecked |= {f"learners.{name}" for name in random}
        if changed:
            if one.release == __version__ or any(is_built_in(plan.learners[k]) for k in changed):
                raise InputError(_stale(one, changed, truth))
            outdated.add(one.release)
    if unchecked:
        warn(
            f"The study did not seed the randomness in {', '.join(sorted(unchecked))}, so it "
            "cannot check that the stored replicates came from the same code. They are kept. If "
            "you have edited that code, name a new folder."
        )
    return outdated


def check_worker(plan: Plan, chunk: Chunk, priors: Priors, same_machine: bool) -> None:
    """Refuse a worker's chunk if the code gives other numbers in this process."""
    if same_machine:
        names = [name for name in plan.learners if not _is_built_in(plan, chunk.task, name)]
    else:
        names = [name for name, learner in plan.learners.items() if not traits_of(learner).seeded]
    changed = _compare(plan, chunk, names, priors, same_release=True).changed
    if changed:
        raise InputError(
            f"A worker gives other numbers than this process for {', '.join(changed)}. Workers "
            "import your modules by themselves, so they miss an edit made since they started, and "
            "a value that is set or drawn at random at run time. Pass such values as arguments "
            "and restart Python and any workers, or run in one process."
        )


def _stale(one: Stored, changed: list[str], truth: str) -> str:
    causes = "Your code or a value that it reads has changed, or is drawn once without a seed"
    if one.release != __version__:
        causes += f"; or the release that wrote it ({one.release or '0.1.0'}) scored differently"
    return (
        f"{one.path} is stale: computed again, {', '.join(changed)} under the truth {truth} gives "
        f"other numbers. {causes}; or the file comes from another study, or from other library "
        "versions. Name a new folder, or delete that one."
    )


def _compare(
    plan: Plan, chunk: Chunk, names: list[str], priors: Priors, same_release: bool
) -> _Differences:
    task, size = chunk.task, chunk.task.stop - chunk.task.start
    held = dict(zip(plan.learners, chunk.values, strict=True))

    def compute(names: list[str], count: int) -> dict[str, Array]:
        if not names:
            return {}
        some = replace(plan, learners={name: plan.learners[name] for name in names})
        part = task._replace(stop=task.start + min(count, size))
        values = run_chunk(some, part, priors(task.truth, task.size)).values
        return dict(zip(names, values, strict=True))

    def differing(new: dict[str, Array], old: dict[str, Array]) -> list[str]:
        return [name for name in new if not _close(plan, new[name], old[name], same_release)]

    classes = isinstance(plan.truth_at(*task[:2]), GaussianClasses | Resampled)
    coverages = all(metric.endswith("coverage") for metric in plan.metrics)
    rates = classes or coverages or bool(plan.own_metrics)
    suspects = differing(compute(names, _RATE_REPLICATES if rates else 1), held)
    # Grouping changes rounding, so only the whole chunk can convict.
    whole = compute(suspects, size)
    steady = suspects = differing(whole, held)
    for _ in range(0, _RANDOMNESS_REPLICATES, size):
        varying = differing(compute(steady, size), whole)
        steady = [name for name in steady if name not in varying]
    return _Differences(steady, [name for name in suspects if name not in steady])


def _close(plan: Plan, new: Array, old: Array, same_release: bool) -> bool:
    """Return whether one learner's values equal the first of its old ones, up to rounding."""
    largest = np.abs(old).max(where=np.isfinite(old), initial=0.0)
    # A value that should be 0 is all rounding, on the scale of 1 for a risk in nats.
    scales = np.array([[1.0 if metric in RISKS else largest] for metric in plan.measured])
    old = old[:, : new.shape[-1]]
    if not same_release:
        # One release may withhold a value that another gives.
        new = np.where(np.isnan(new) | np.isnan(old), old, new)
    return bool(np.allclose(new, old, rtol=1e-6, atol=1e-11 * scales, equal_nan=True))


def _is_built_in(plan: Plan, task: Task, name: str) -> bool:
    return is_built_in([plan.truth_at(*task[:2]), plan.learners[name], plan.loss, plan.own_metrics])


def _has_random_data(plan: Plan, task: Task) -> bool:
    truth, n = plan.truth_at(*task[:2]), plan.sizes[task.size]
    first, second = (simulate(truth, n, plan.test_rows, plan.seed, range(2), False) for _ in "12")
    return not (np.array_equal(first.y, second.y) and np.array_equal(first.y_test, second.y_test))
