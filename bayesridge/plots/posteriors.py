"""Figures of posteriors and their predictions."""

import math
from collections.abc import Mapping
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesridge._base.labels import check_rows, rows_of
from bayesridge.draws.base import Draws
from bayesridge.errors import InputError
from bayesridge.evaluate.quantities import as_vector
from bayesridge.plots.style import COLOURS, axes, literal, styles
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.predictive import Predictive
from bayesridge.posterior.protocols import unwrapped

_MOST_COEFFICIENTS = 20


def coefficients(
    posteriors: Mapping[str, CoefficientPosterior | Draws] | CoefficientPosterior | Draws,
    *,
    level: float = 0.9,
    real_units: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient's median, its 50% interval and a wider one, under each posterior.

    The first one's are shown, matched by name. Of more than 20, those furthest from 0 in sds are
    shown. An intercept that would hide the slopes is left out.

    Parameters
    ----------
    posteriors : dict of CoefficientPosterior, or one
        The posteriors, each of one data set, by the name that the legend gives each.
    level : float
        The probability of the wider interval.
    real_units : bool
        Whether to draw the slopes as they are, and no intercept. Otherwise each coefficient is
        divided by its sd under the first posterior, which suits those of very different sizes.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    if not isinstance(posteriors, Mapping):
        posteriors = {"posterior": posteriors}
    posteriors = {label: as_vector(unwrapped(one)) for label, one in posteriors.items()}
    ax = axes(ax)
    first_label, first = next(iter(posteriors.items()))
    if any(other.mean.ndim > 1 for other in posteriors.values()):
        raise InputError("These posteriors have replicates. Plot the fit of one data set.")
    unit = np.where(np.isfinite(first.sd) & (first.sd > 0), first.sd, 1.0)
    distance, start = np.abs(first.mean / unit), len(first.names) - len(first.features)
    order = np.argsort(-distance)
    if len(order) > start and (real_units or distance[0] > 3 * distance[start:].max() + 10):
        order = order[order >= start]
    unit = np.ones(len(unit)) if real_units else unit
    shown = np.sort(order[:_MOST_COEFFICIENTS])
    offsets = (np.arange(len(posteriors)) - (len(posteriors) - 1) / 2) * 0.5 / len(posteriors)
    for (label, posterior), offset, (colour, _), marker in zip(
        posteriors.items(), offsets, styles(len(posteriors)), cycle("osD^v<>"), strict=False
    ):
        shared = [(row, j) for row, j in enumerate(shown) if first.names[j] in posterior.names]
        rows, units = np.array([row + offset for row, _ in shared]), unit[[j for _, j in shared]]
        own = [posterior.names.index(first.names[j]) for _, j in shared]
        for share, width in ((level, 1.2), (0.5, 3.5)):
            lower, upper = (end[own] / units for end in posterior.interval(share))
            ax.hlines(rows, lower, upper, color=colour, linewidth=width)
        median = posterior.interval(1e-12)[0][own] / units  # where the narrowest interval lies
        ax.plot(median, rows, marker, color=colour, ms=5, mfc="white", label=literal(label))
    ax.axvline(0, color="0.7", linewidth=0.8, zorder=0)
    ax.set_yticks(range(len(shown)), [literal(first.names[j], 28) for j in shown])
    ax.set_ylim(len(shown) - 0.4, -0.6)
    divided = "" if real_units else f" / its {literal(first_label)} sd"
    ax.set_xlabel(f"coefficient{divided} (50% and {100 * level:g}% intervals)")
    ax.set_ylabel("coefficient" + ("" if len(shown) == len(order) else f" (20 of {len(order)})"))
    if len(posteriors) > 1:
        # Intervals can reach every corner, so the legend gets a row of its own.
        lines = math.ceil(len(posteriors) / 4)
        bottom, top = ax.get_ylim()
        ax.set_ylim(bottom, top + 0.1 * lines * (top - bottom))
        ax.legend(loc="upper center", ncols=4, frameon=False, columnspacing=1, handletextpad=0.2)
    return ax


def predictive_band(
    x: ArrayLike,
    predictives: Mapping[str, Predictive],
    *,
    truth: ArrayLike | None = None,
    level: float = 0.9,
    noise: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw the mean and an interval of each predictive along one input.

    Parameters
    ----------
    x : (m,) array
        The input at each predicted row, in increasing order.
    predictives : dict of Predictive
        The predictives at those m rows, by name. The first one's interval is shaded.
    truth : (m,) array, optional
        The true mean at each row.
    level : float
        The probability of each interval.
    noise : bool
        Whether the intervals are for a new observation, or else for its mean.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    ax = axes(ax)
    check_rows(x=rows_of(x), truth=rows_of(truth))
    x = np.asarray(x)
    for index, (label, predictive) in enumerate(predictives.items()):
        colour, line = styles(len(predictives))[index]
        lower, upper = predictive.interval(level, noise=noise)
        if index == 0:
            ax.fill_between(x, lower, upper, color=colour, alpha=0.15, linewidth=0)
        ax.plot(x, predictive.mean, line, color=colour, label=literal(label))
        ax.plot(x, lower, line, x, upper, line, color=colour, linewidth=0.8)
    if truth is not None:
        ax.plot(x, truth, ":", color="black", linewidth=2, label="truth")
    what = "a new observation" if noise else "the mean"
    ax.set(xlabel="x", ylabel=f"y ({100 * level:g}% interval for {what})")
    ax.legend()
    return ax


def predicted_against_observed(
    predicted: ArrayLike, observed: ArrayLike, *, target: str = "y", ax: Axes | None = None
) -> Axes:
    """Draw observations against their predictions, with the line on which the two are equal.

    More than 2,000 rows are thinned, at even steps, to at most that many.

    Parameters
    ----------
    predicted, observed : (n,) array
        The prediction and the observation for each row.
    target : str
        The name of what is predicted, for the axis labels.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    ax = axes(ax)
    check_rows(predicted=rows_of(predicted), observed=rows_of(observed))
    step = -(-np.size(observed) // 2000)
    predicted, observed = np.asarray(predicted)[::step], np.asarray(observed)[::step]
    ax.plot(predicted, observed, "o", color=COLOURS[0], ms=3.5, alpha=0.6)
    ax.axline((observed.mean(), observed.mean()), slope=1, color="0.4", linewidth=1)
    ax.set(xlabel=f"predicted {literal(target)}", ylabel=f"observed {literal(target)}")
    return ax
