"""Running a study."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, nullcontext, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array, Seed
from bayesridge._base.engines import check_engine, run_chunks
from bayesridge._base.files import PathLike
from bayesridge._base.progress import Progress, silent
from bayesridge.bounds.training_variance import average_prior
from bayesridge.errors import InputError, ignoring, warn
from bayesridge.learners.adapter import fit_seeded, traits_of
from bayesridge.losses.base import Loss
from bayesridge.posterior.prior import Prior
from bayesridge.study.chunk import Chunk, Task, run_chunk
from bayesridge.study.metrics import BOUND, named_metrics
from bayesridge.study.plan import Plan
from bayesridge.study.replay import Priors, check_stored, check_worker
from bayesridge.study.results import to_dataset, write_results
from bayesridge.study.store import Store, open_store

if TYPE_CHECKING:
    import xarray as xr

_PRIOR_REPLICATES = 200


def run_study(
    truths: Mapping[str, Any],
    learners: Mapping[str, Any],
    sizes: Sequence[int],
    metrics: Sequence[Any] | Mapping[str, Any],
    *,
    replicates: int = 200,
    test_rows: int = 200,
    loss: Loss | None = None,
    level: float = 0.9,
    rng: Seed = 0,
    out: PathLike | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    memory_mb: float = 64,
    progress: Progress = silent,
) -> "xr.Dataset":
    """Fit every learner on repeated data sets of every size from every truth, and score it.

    All learners see the same data, and a random truth is drawn anew for each replicate. The
    numbers do not depend on ``jobs``, ``scheduler`` or ``memory_mb``, beyond rounding.

    Parameters
    ----------
    truths : dict
        The processes that make the data, by name: each a `Truth`, linear or of any model, two-class
        `GaussianClasses`, `Resampled` real data, or a function of ``n`` that returns one. `sweep`
        makes many.
    learners : dict
        The learners by name, which may be `NUTS` or scikit-learn regressors and classifiers too.
    sizes : list of int
        The numbers of training rows.
    metrics : list of str or functions
        What to measure, from these:
        kl_risk; bayes_risk (exact given the design); excess_risk, over the true model's own fit;
        gibbs_train, gibbs_test,
        bayes_train, bayes_test, oracle_train, oracle_test (in ``loss``); coverage and width (of
        a new observation), mean_coverage and mean_width (of its mean), at ``level``; waic;
        estimation_error; noise, squared_bias, variance; training_variance_bound; certificate,
        certificate_gap and certificate_coverage. Your own metric is a function ``(fit, data)``
        that returns a number, where ``data`` has X, y, X_test, y_test and the drawn truth. It goes
        by its own name, or by its key in a dict.
    replicates : int
        The number of data sets for each truth and size, at least 2.
    test_rows : int
        The number of fresh rows that score each fit. A fixed design is scored at all of its rows.
    loss : Loss, optional
        The loss of the errors and the bound. By default it is squared, and 0-1 for classes.
    level : float
        The probability of the intervals whose coverage and width are measured, and the confidence
        of the certificates.
    rng : int or Generator
        The seed of all data sets, and of learners that take one from their replicate.
    out : str or path, optional
        A folder that keeps finished chunks, so that the same call resumes, and gets the results.
        A call with more ``replicates`` computes only the new ones.
        It is refused if its stored replicates, computed again, give other numbers.
    jobs : int
        The number of worker processes, or -1 for one on each core.
    scheduler : str, optional
        The address of a Dask scheduler to run on instead.
    memory_mb : float
        The working memory that a chunk of replicates aims to stay under.
    progress : callable
        It is called with what is being done, the replicates finished and the replicates in all.

    Returns
    -------
    xarray.Dataset
        It holds ``per_replicate``, ``mean``, ``se``, ``quantiles``, ``missing``, ``flagged``, and
        the paired ``difference`` and ``difference_se``. `study_summary` makes a table of it.

    Notes
    -----
    These rules decide what a metric means:

    - The bias and variance come from two fits on independent training sets with the same truth. For
      two classes they split the squared loss of the probability. A learner with none is read as (1
      + prediction) / 2, clipped to [0, 1], which does not suit a support vector machine.
    - Learners get the labels -1 and +1 under 0-1 and logistic loss, and otherwise 0 and 1. On
      `GaussianClasses`, every classifier but ridge needs one of those two losses.
    - A scikit-learn estimator's 0-1 loss is that of its own ``predict``. ``BayesianRidge``,
      ``ARDRegression`` and `BayesRidgeRegressor` keep their intervals, in a pipeline or a search
      too. A probability of 0 costs 36 nats, with a warning.
    - A density is never set beside a probability. So under a Poisson truth a Gaussian learner has a
      squared error, but no log loss, KL risk, WAIC or interval for y.
    - The training-variance bound uses the best trade-off, and a Gaussian prior fitted on 200
      separate replicates. Its ``se`` treats both as fixed. It holds only for test inputs that are
      distributed as the training inputs.
    - A replicate whose truth lies beyond the draws is flagged, and the score that it lacks then has
      no mean.
    """
    whole = isinstance(rng, int | np.integer)
    seed = checks.count("rng", rng, least=0) if whole else checks.generator(rng).integers(2**53)
    names, own = named_metrics([metrics] if isinstance(metrics, Mapping) else _as_tuple(metrics))
    plan = Plan(
        truths=truths,
        learners=learners,
        sizes=_as_tuple(sizes),
        metrics=names,
        replicates=replicates,
        test_rows=test_rows,
        loss=loss,
        level=level,
        seed=int(seed),
        own_metrics=own,
    )
    check_engine(jobs, scheduler)
    budget = checks.positive("memory_mb", memory_mb) * 2**20
    with nullcontext() if out is None else open_store(out, plan) as store:
        results = _run(store.plan() if store else plan, store, budget, jobs, scheduler, progress)
        for note in results.attrs["notes"].splitlines():
            warn(note)
        if store:
            write_results(results, store)
    return results


def _run(
    plan: Plan,
    store: Store | None,
    budget: float,
    jobs: int,
    scheduler: str | None,
    progress: Progress,
) -> "xr.Dataset":
    """Gather the stored chunks, compute the others, and return the results."""
    cells = len(plan.truths), len(plan.sizes)
    values = np.empty((*cells, len(plan.learners), len(plan.measured), plan.replicates))
    flagged = np.empty((*cells, len(plan.learners), plan.replicates), bool)
    done, notes = np.zeros((*cells, plan.replicates), bool), set[str]()
    priors = cache(partial(_best_priors, plan))

    def take(chunk: Chunk) -> None:
        truth, size, start, stop = chunk.task
        values[truth, size, ..., start:stop] = chunk.values
        flagged[truth, size, :, start:stop] = chunk.flagged
        done[truth, size, start:stop] = True
        notes.update(chunk.notes)
        progress("Replicates", int(done.sum()), done.size)

    for chunk in _usable(plan, store, priors) if store else ():
        take(chunk)
    # Truths that share their inputs then come one after another.
    calls = sorted(_remaining(plan, done, budget, priors), key=lambda call: call[1][1:3])
    unchecked = set() if jobs == 1 and scheduler is None else set(range(len(plan.truths)))
    with closing(run_chunks(run_chunk, calls, jobs, scheduler)) as chunks:
        for chunk in chunks:
            if chunk.task.truth in unchecked:
                unchecked.remove(chunk.task.truth)
                check_worker(plan, chunk, priors, same_machine=scheduler is None)
            if store:
                store.write(chunk)
            take(chunk)
    return to_dataset(plan, values, flagged, _one_of_each(notes, plan.learners))


def _usable(plan: Plan, store: Store, priors: Priors) -> list[Chunk]:
    """Return the stored chunks that this code would give again."""
    stored = list(store.read())
    outdated = check_stored(plan, stored, priors)
    if outdated:
        place = store.set_aside([one.path for one in stored if one.release in outdated])
        warn(
            "Another release of bayesridge stored replicates that now give other numbers, since "
            "it seeded or scored a learner differently or your code has changed. They are "
            f"computed again, and the old files are kept in {place}."
        )
    return [one.chunk for one in stored if one.release not in outdated]


def _one_of_each(notes: set[str], learners: Mapping[str, Any]) -> list[str]:
    """Return one of each learner's notes that differ only in figures, as a solver's warnings do."""
    kept: dict[tuple[str, str], str] = {}
    for note in sorted(notes):
        name = max((name for name in learners if note.startswith(f"{name}: ")), key=len)
        kept.setdefault((name, re.sub(r"-?\d[\d.e+-]*", "", note)), note)
    return list(kept.values())


def _as_tuple(values: Any) -> tuple[Any, ...]:
    return (values,) if isinstance(values, str) or not np.iterable(values) else tuple(values)


def _remaining(plan: Plan, done: Array, budget: float, priors: Priors) -> Iterator[tuple[Any, ...]]:
    """Yield the arguments of `run_chunk` for the replicates that are not ``done``."""
    # Slow learners get small chunks, so that a kill loses little and the workers stay level.
    declared = map(traits_of, plan.learners.values())
    most = min(1000 if traits.batched else 4 if traits.seeded else 25 for traits in declared)
    for t, s in plan.cells():
        needed = plan.replicate_bytes(plan.truth_at(t, s), plan.sizes[s])
        step = int(np.clip(budget // needed, 1, most))
        gaps = np.flatnonzero(np.diff(np.r_[True, done[t, s], True])).reshape(-1, 2).tolist()
        for first, last in gaps:
            for start in range(first, last, step):
                yield plan, Task(t, s, start, min(start + step, last)), priors(t, s)


def _best_priors(plan: Plan, t: int, s: int) -> dict[str, Prior]:
    """Return each learner's best prior, from replicates that the study does not score."""
    if BOUND not in plan.metrics:
        return {}
    truth, n = plan.truth_at(t, s), plan.sizes[s]
    separate = range(2**32, 2**32 + _PRIOR_REPLICATES)
    sample = plan.sample(truth, n, 1, separate, second_set=False)
    priors = {}
    for name, learner in plan.learners.items():
        model = traits_of(learner).closed_form or learner
        parts = (
            [sample] if traits_of(model).batched else map(sample.replicate, range(len(separate)))
        )
        # Without a prior, the metric reports that this learner has no finite KL.
        with ignoring(Warning), suppress(InputError):
            priors[name] = average_prior(fit_seeded(model, p.X, p.y, p.seeds) for p in parts)
    return priors
