"""Figures of a study's results."""

import re
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bayesridge._base import checks
from bayesridge._base.cells import ignores_overlap
from bayesridge.plots.style import axes, literal, styles

if TYPE_CHECKING:
    import xarray as xr

_LABELS = {
    "kl_risk": "KL risk, in nats",
    "bayes_risk": "Bayes risk, in nats",
    "excess_risk": "excess risk, in nats",
    "gibbs_train": "Gibbs training error",
    "gibbs_test": "Gibbs test error",
    "bayes_train": "training error",
    "bayes_test": "test error",
    "oracle_train": "training error of the truth",
    "oracle_test": "test error of the truth",
    "coverage": "coverage of {level} prediction intervals",
    "width": "width of {level} prediction intervals",
    "mean_coverage": "coverage of {level} intervals for the mean",
    "mean_width": "width of {level} intervals for the mean",
    "waic": "WAIC, in nats for each row",
    "estimation_error": "squared error of the coefficients",
    "noise": "noise variance",
    "training_variance_bound": "training-variance bound",
    "certificate": "{level} certificate",
    "certificate_gap": "{level} certificate less the Gibbs test error",
    "certificate_coverage": "share of {level} certificates that hold",
}
_LOSSES = {"ZeroOne": "0-1", "ClippedSquared": "clipped squared"}


def label_of(results: "xr.Dataset", metric: str) -> str:
    """Return a metric in words, for an axis."""
    if metric not in _LABELS:
        return literal(metric.replace("_", " "))
    label = _LABELS[metric].format(level=f"{100 * results.attrs.get('level', 0.9):g}%")
    loss = re.fullmatch(r"(\w+)\([^(]*\)", results.attrs.get("loss", ""))
    if loss and metric.endswith(("_train", "_test")):
        return f"{label}, {literal(_LOSSES.get(loss[1], loss[1].lower()))} loss"
    return label


def label_with_error(results: "xr.Dataset", metric: str) -> str:
    """Return the label of an axis with error bars."""
    scope = ", for these rows" if ignores_overlap(results) else ""
    return f"{label_of(results, metric)}\n(mean ± 2 standard errors{scope})"


def study(
    results: "xr.Dataset", metric: str, *, truth: str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw one metric's mean and two standard errors for each learner of a study.

    With several sample sizes each learner is a curve over n, and with one it is a point.

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`.
    metric : str
        One of the metrics that the study measured.
    truth : str, optional
        The name of the truth to show. By default it is the first.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    truths = results["truth"].to_numpy().tolist()
    truth = truths[0] if truth is None else truth
    checks.choice("truth", truth, truths)
    checks.choice("metric", metric, results["metric"].to_numpy().tolist())
    cell = results[["mean", "se"]].sel(truth=truth, metric=metric).sortby("n")
    sizes, names = cell["n"].to_numpy(), [literal(name) for name in cell["learner"].to_numpy()]
    mean, se = (cell[name].where(np.isfinite(cell["se"])).to_numpy() for name in ("mean", "se"))
    shown = np.flatnonzero(np.isfinite(mean).any(axis=0))
    label = label_with_error(results, metric)
    logarithmic = shown.size and np.nanmax(mean) > 30 * np.nanmin(mean) > 0
    ax = axes(ax)
    for place, index in enumerate(shown):
        colour, line = styles(len(names))[index]
        if len(sizes) == 1:
            ax.errorbar(mean[0, index], place, xerr=2 * se[0, index], fmt="o", color=colour)
        else:
            style = line + "osD^v"[index % 5]
            curve = sizes, mean[:, index], 2 * se[:, index]
            ax.errorbar(*curve, fmt=style, color=colour, ms=4, label=names[index])
    scale = "log" if logarithmic else "linear"
    if len(sizes) == 1:
        ax.set_yticks(range(len(shown)), [names[index] for index in shown])
        title = f"{literal(truth)}, n = {sizes[0]}"
        ax.set(xlabel=label, ylabel="learner", xscale=scale, title=title)
        ax.invert_yaxis()
        return ax
    ax.set(
        xlabel="training rows, n", xscale="log", ylabel=label, yscale=scale, title=literal(truth)
    )
    ticks = sizes[:: -(-len(sizes) // 8)]
    ax.set_xticks(ticks, list(map(str, ticks)))
    ax.xaxis.set_minor_locator(NullLocator())
    if shown.size:
        ax.legend()
    return ax
