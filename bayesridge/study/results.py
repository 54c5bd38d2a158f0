"""A study's results: the Dataset, its tidy tables, and their files."""

from typing import TYPE_CHECKING

import numpy as np

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.cells import CELL, swept_along
from bayesridge._base.netcdf import write_dataset
from bayesridge.bounds.pac_bayes import best_tradeoff, linear_form
from bayesridge.errors import warn
from bayesridge.io.csv_file import write_csv
from bayesridge.learners.adapter import traits_of
from bayesridge.study.metrics import BOUND, BOUND_TERMS, FROM_DENSITIES, rows_behind
from bayesridge.study.plan import Plan
from bayesridge.study.store import FORMAT_VERSION, RESULTS, SUMMARY, Store, replicates_in
from bayesridge.study.sweeps import coordinates
from bayesridge.truth.resampled import Resampled, held_out_count

if TYPE_CHECKING:
    import pandas as pd
    import xarray as xr

_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def to_dataset(plan: Plan, values: Array, flagged: Array, notes: list[str]) -> "xr.Dataset":
    """Return the Dataset for ``values`` of shape (truth, n, learner, measured, replicate)."""
    import xarray as xr

    truths = np.empty(values.shape[:2], object)
    for cell in plan.cells():
        truths[cell] = plan.truth_at(*cell)
    if BOUND in plan.metrics:
        position, plain = plan.metrics.index(BOUND), values[..., : -len(BOUND_TERMS), :]
        values = np.insert(plain, position, _bound(plan, truths, values), axis=-2)
    mean, se = _mean_and_error(values)
    paired = [_mean_and_error(values, values[:, :, [b]]) for b in range(len(plan.learners))]
    difference, difference_se = (np.stack(part, axis=-1) for part in zip(*paired, strict=True))
    missing = np.isnan(values).sum(axis=-1)
    widening = _for_overlap(plan, truths)
    se, difference_se = se * widening, difference_se * widening[..., None]
    # Missing values sort last, so this is the inverted distribution function of the others.
    ranks = np.ceil((plan.replicates - missing[..., None]) * np.array(_QUANTILES)).astype(int)
    quantiles = np.take_along_axis(np.sort(values), np.maximum(ranks - 1, 0), axis=-1)
    # A score is withheld where it is high, so the other replicates would understate it.
    withheld = np.any(np.isnan(values) & flagged[..., None, :], axis=-1)
    withheld &= np.isin(plan.metrics, FROM_DENSITIES)
    mean[withheld] = se[withheld] = quantiles[withheld] = np.nan
    either = withheld[..., None] | np.moveaxis(withheld, 2, -1)[:, :, None]
    difference[either] = difference_se[either] = np.nan
    for index, name in enumerate(plan.learners):
        count = flagged[:, :, index].sum()
        if count:
            notes.append(
                f"{name}: {count} of {flagged[:, :, 0].size} replicates are flagged for poor "
                "diagnostics or a truth beyond the draws. Their values count in the summary, and "
                "a score that is missing for one of them has no mean."
            )
    for name, truth in zip(plan.truths, truths[:, 0], strict=True):
        notes += _on_real_data(plan, name, truth) if isinstance(truth, Resampled) else []
    return xr.Dataset(
        {
            "per_replicate": ((*CELL, "replicate"), values),
            "mean": (CELL, mean),
            "se": (CELL, se),
            "quantiles": ((*CELL, "probability"), quantiles),
            "missing": (CELL, missing),
            "flagged": ((*CELL[:3], "replicate"), flagged),
            "difference": ((*CELL, "baseline"), difference),
            "difference_se": ((*CELL, "baseline"), difference_se),
        },
        coords={
            "truth": list(map(str, plan.truths)),
            "n": list(plan.sizes),
            "learner": list(map(str, plan.learners)),
            "metric": list(plan.metrics),
            "replicate": np.arange(plan.replicates),
            "probability": list(_QUANTILES),
            "baseline": list(map(str, plan.learners)),
            **coordinates("truth", plan.truths),
            **coordinates("learner", plan.learners),
        },
        attrs={
            "format_version": FORMAT_VERSION,
            "seed": str(plan.seed),
            "loss": ", ".join(sorted({str(plan.loss_for(t)) for t in truths.flat})),
            "level": plan.level,
            "replicates": plan.replicates,
            "real_data": int(any(isinstance(truth, Resampled) for truth in truths.flat)),
            "notes": "\n".join(notes),
        },
    )


def _for_overlap(plan: Plan, truths: Array) -> Array:
    """Return the factors (truth, n, 1, metric) that make errors those of the population.

    Splits of one table overlap. This is Nadeau and Bengio's (2003) correction, for splits that need
    not use every row.
    """
    factors = np.ones((*truths.shape, 1, len(plan.metrics)))
    for t, s in plan.cells():
        data = truths[t, s]
        if isinstance(data, Resampled):
            n = plan.sizes[s]
            tested = held_out_count(data, n, plan.test_rows)
            used = np.array([rows_behind(metric, n, tested) for metric in plan.metrics])
            factors[t, s] = np.sqrt(1 + plan.replicates * used / (len(data.y) - used))
    return factors


def _on_real_data(plan: Plan, name: str, data: Resampled) -> list[str]:
    """Return what a reader must know about a study of real data."""
    tested = np.array([held_out_count(data, n, plan.test_rows) for n in plan.sizes])
    notes = []
    if "certificate_coverage" in plan.metrics and tested.min() < min(plan.test_rows, 100):
        notes.append(
            f"{name}: As few as {tested.min()} rows are left to test on. Their error is so noisy "
            "that certificate_coverage can be low for a bound that holds."
        )
    models = {k: traits_of(v).closed_form or v for k, v in plan.learners.items()}
    lacking = [k for k, model in models.items() if getattr(model, "intercept", None) is False]
    if data.standardize and lacking:
        notes.append(
            f"{name}: The columns are centred, so a learner with no intercept cannot fit the "
            f"target's mean. Set intercept to true in {lacking[0]}, and in any like it."
        )
    return notes


def _bound(plan: Plan, truths: Array, values: Array) -> Array:
    """Return each replicate's term of the bound, at the trade-off that is best for their mean."""
    train_loss, kl = values[..., -2, :], values[..., -1, :]
    ceilings = np.array([plan.loss_for(truth).upper_bound for truth in truths[:, 0]])
    complexity = kl * (ceilings[:, None] / np.array(plan.sizes))[..., None, None]
    tradeoff = best_tradeoff(_mean_and_error(train_loss)[0], _mean_and_error(complexity)[0])
    return linear_form(train_loss, complexity, tradeoff[..., None])


def _mean_and_error(values: Array, baseline: Array | float = 0.0) -> tuple[Array, Array]:
    """Return the mean and its standard error over the replicates that have a value.

    An infinite mean has an infinite error.
    """
    with np.errstate(invalid="ignore", divide="ignore"):
        values = values - baseline
        present = ~np.isnan(values)
        count = present.sum(axis=-1)
        mean = values.sum(axis=-1, where=present) / count
        squares = np.square(values - mean[..., None]).sum(axis=-1, where=present)
        return mean, np.where(np.isinf(mean), np.inf, np.sqrt(squares / count / (count - 1)))


def study_summary(results: "xr.Dataset", *, baseline: str | None = None) -> "pd.DataFrame":
    """Return a study's results as a table, with a row for each truth, n, learner and metric.

    Where the mean lies far from the median, trust neither it nor its error: the metric is
    heavy-tailed.

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`.
    baseline : str, optional
        The learner that the others are compared with. By default it is the first.

    Returns
    -------
    DataFrame
        The columns are the mean, its standard error, quantiles, the paired difference from
        ``baseline`` with its standard error, and how many replicates are missing or flagged.
        Any swept settings follow. A row with no value in any replicate is left out.
    """
    names = results["learner"].to_numpy().tolist()
    checks.choice("baseline", baseline or names[0], names)
    paired = results[["difference", "difference_se"]].sel(baseline=baseline or names[0], drop=True)
    table = results[["mean", "se"]].assign(
        {
            f"q{100 * p:02.0f}": results["quantiles"].sel(probability=p, drop=True)
            for p in results["probability"].to_numpy()
        }
        | dict(paired.data_vars)
        | {"missing": results["missing"], "flagged": results["flagged"].sum("replicate")}
    )
    swept = swept_along(results, "truth") + swept_along(results, "learner")
    frame = table.to_dataframe(dim_order=CELL)[[*table.data_vars, *swept]].reset_index()
    return frame[frame["missing"] < results.sizes["replicate"]].reset_index(drop=True)


def write_results(results: "xr.Dataset", store: Store) -> None:
    """Write the results to the folder, unless it already has results from more replicates."""
    stored = replicates_in(store.folder)
    if stored > results.sizes["replicate"]:
        warn(
            f"{store.folder} holds results from {stored} replicates, which are left as they are. "
            f"This run reports the first {results.sizes['replicate']} of them."
        )
        return
    write_dataset(results, store.folder / RESULTS)
    write_csv(study_summary(results), store.folder / SUMMARY)
    if stored != results.sizes["replicate"]:
        store.write_manifest()
