"""The document of a study."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.cells import cells_of, ignores_overlap, swept_along
from bayesridge._base.text import show
from bayesridge.errors import InputError
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.study.answers import minimax, rounded
from bayesridge.study.metrics import ERRORS
from bayesridge.study.results import study_summary

if TYPE_CHECKING:
    import xarray as xr
    from matplotlib.figure import Figure

#: What ends the caption, and the file name, of a heat map.
MAP = "_map"
_MOST_PANELS, _MOST_ROWS = 6, 60


def study_document(results: "xr.Dataset", title: str) -> Document:
    summary = study_summary(results)
    first = results["learner"].to_numpy()[0]
    # A mean over only the data sets that a learner could fit may flatter it.
    last = summary[(summary["n"] == summary["n"].max()) & (summary["missing"] == 0)]
    metric = next((name for name in summary["metric"] if name in ERRORS), "")
    errors, by_metric = last[last["metric"] == metric], list(summary.groupby("metric", sort=False))
    swept = bool(swept_along(results, "truth") + swept_along(results, "learner"))
    few = not swept or results.sizes["truth"] <= _MOST_PANELS
    listed = [(name, rows) for name, rows in by_metric if not swept or len(rows) <= _MOST_ROWS]
    conclusion = []
    if swept and len(errors):
        conclusion += _minimax(results, metric, last["n"].max())
    if few:
        conclusion += _best_learners(results, errors)
    if len(listed) == len(by_metric):
        conclusion += _coverages(last, results.attrs["level"])
    conclusion.append(
        f"Each result is a mean over {results.sizes['replicate']} data sets ± its standard error. "
        f"Every learner saw the same data, so the differences from {first} are paired."
    )
    if len(listed) < len(by_metric):
        conclusion.append("The sweeps' results are too many to list, and are in summary.csv.")
    tables = [_table(name, rows, first) for name, rows in listed]
    pictures = [one for name, rows in by_metric for one in _pictures(results, name, rows)]
    return Document(title, conclusion, tables, pictures)


def _minimax(results: "xr.Dataset", metric: str, n: int) -> list[str]:
    if min(results.sizes["truth"], results.sizes["learner"]) < 2:
        return []
    sentences = []
    for regret, worst in ((False, metric), (True, f"regret in {metric}")):
        with suppress(InputError):  # no learner has every replicate
            pick = minimax(results.sel(n=[n]), metric, regret=regret).loc[n]
            sentences.append(
                f"At n = {n} the least worst {worst} is {rounded(pick['value'], pick['se'])}: that "
                f"of [{pick['learner']}], under [{pick['worst_truth']}]."
            )
    return sentences


def _best_learners(results: "xr.Dataset", errors: Any) -> list[str]:
    sentences = []
    for (truth, n, metric), rows in errors.groupby(["truth", "n", "metric"], sort=False):
        if len(rows) > 1:
            best, second = rows.sort_values("mean")["learner"].iloc[:2]
            pair = results.sel(truth=truth, n=n, metric=metric, learner=second, baseline=best)
            gap, se = float(pair["difference"]), float(pair["difference_se"])
            ahead = "and on these data is ahead of" if ignores_overlap(results) else "ahead of"
            lead = ahead if gap > 2 * se else "but not clearly ahead of"
            sentences.append(
                f"Under {truth} at n = {n}, {best} has the least {metric}, {lead} {second} "
                f"(by {rounded(gap, se)})."
            )
    return sentences


def _coverages(last: Any, level: float) -> list[str]:
    subjects = {"coverage": "a new observation", "mean_coverage": "the true mean"}
    return [
        f"Under {truth} at n = {n}, the {100 * level:g}% interval holds {subjects[metric]} this "
        f"often: {', '.join(f'{row.learner} {row.mean:.1%}' for row in rows.itertuples())}."
        for (truth, n, metric), rows in last.groupby(["truth", "n", "metric"], sort=False)
        if metric in subjects
    ]


def _table(metric: str, rows: Any, first: str) -> Table:
    counts = [name for name in ("missing", "flagged") if rows[name].any()]
    cells = [
        [
            row.truth,
            row.learner,
            str(row.n),
            rounded(row.mean, row.se),
            *(show(getattr(row, name), 3) for name in ("q05", "q50", "q95")),
            "-"
            if row.learner == first or row.difference != row.difference
            else rounded(row.difference, row.difference_se),
            *(str(getattr(row, name)) for name in counts),
        ]
        for row in rows.itertuples()
    ]
    header = ["truth", "learner", "n", "mean", "5%", "median", "95%", "difference", *counts]
    heavy = (rows["mean"] > rows["q95"]) | (rows["se"] > 0.25 * (rows["q95"] - rows["q05"]))
    note = "A mean here may rest on a few extreme data sets: read the quantiles too."
    return Table(metric, header, cells, note if heavy.any() else "", labels=2)


def _pictures(results: "xr.Dataset", metric: str, rows: Any) -> list[Picture]:
    """Return curves against n or the first swept setting, and a map if two settings cross."""
    rows = rows[np.isfinite(rows["mean"])]
    own, true = (
        [name for name in swept_along(results, axis) if rows[name].nunique() > 1]
        for axis in ("learner", "truth")
    )
    if not own + true:
        return [Picture(metric, partial(_draw, results, metric))]
    # Each family of learners is drawn against its own first setting.
    firsts = dict.fromkeys(rows[own].dropna(how="all").notna().idxmax(axis=1)) if own else true[:1]
    pictures: list[Picture] = []
    for x in firsts:
        name, shown = f"{metric}_{x}" if pictures else metric, rows.dropna(subset=x)
        pictures.append(Picture(name, partial(_draw_curves, results, metric, x)))
        others = [y for y in true + own if y != x and shown[y].nunique() > 1]
        if others:
            pictures.append(Picture(name + MAP, partial(_draw_map, results, metric, x, others[0])))
    return pictures


def _draw(results: "xr.Dataset", metric: str) -> "Figure":
    from bayesridge.plots.studies import study
    from bayesridge.plots.style import panels

    truths = results["truth"].to_numpy().tolist()
    figure, axes = panels(len(truths))
    for ax, truth in zip(axes, truths, strict=True):
        study(results, metric, truth=truth, ax=ax)
    return figure


def _draw_curves(results: "xr.Dataset", metric: str, x: str) -> "Figure":
    from matplotlib.figure import Figure

    from bayesridge.plots.sweeps import curves

    # A few of the truths and learners that have results, evenly spaced, for each value of x.
    cells = cells_of(results, metric, "mean")
    cells, shown = cells[np.isfinite(cells["mean"])], {}
    for axis in ("truth", "learner"):
        others = [name for name in swept_along(results, axis) if name != x]
        group = cells.groupby([f"{axis}_family", *others], sort=False, dropna=False).ngroup()
        kept = np.linspace(0, group.max(), _MOST_PANELS).round()
        shown[axis] = cells.loc[group.isin(kept), axis].unique().tolist()
    return curves(results.sel(shown), metric, x, figure=Figure())


def _draw_map(results: "xr.Dataset", metric: str, x: str, y: str) -> "Figure":
    from bayesridge.plots.style import panels
    from bayesridge.plots.sweeps import heat_map

    cells = cells_of(results, metric, "mean").dropna(subset=[x, y, "mean"])
    # One map for each truth and learner that differ in more than x and y, as far as they fit.
    settings = swept_along(results, "truth") + swept_along(results, "learner")
    keys = ["truth_family", "learner_family", *(k for k in settings if k not in (x, y))]
    slices = cells[keys].drop_duplicates().iloc[:_MOST_PANELS]
    named = (slices.columns == "learner_family") & (slices["learner_family"] != "").any()
    varying = slices.loc[:, named | (slices.nunique(dropna=False) > 1)]
    figure, axes = panels(len(slices), 4.6)
    for ax, (_, fixed) in zip(axes, varying.iterrows(), strict=True):
        where = {k.removesuffix("_family"): v for k, v in fixed.dropna().items()}
        heat_map(results, metric, x, y, where=where, ax=ax)
    return figure
