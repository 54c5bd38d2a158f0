"""Figures that check a fit against its own rows, each of them left out in turn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesridge.errors import InputError
from bayesridge.learners.conjugate import ConjugatePosterior, held_out_scores
from bayesridge.learners.hierarchical import conditional
from bayesridge.plots.style import COLOURS, axes

# Kolmogorov's distribution has 95% of its mass below this.
_KOLMOGOROV = 1.358


def residuals(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each row's leave-one-out residual, in its own sds, against its prediction.

    A bend calls for a transform or a polynomial, and a funnel often for the target's logarithm.

    Parameters
    ----------
    fit : conjugate posterior, or the result of `fit_table`
        The fit of one data set, with its rows.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    predicted, standard, _ = held_out_scores(_conjugate(fit))
    ax = axes(ax)
    ax.plot(predicted, standard, ".", color=COLOURS[0], alpha=0.6, rasterized=True)
    for height, line in ((0, "-"), (-2, ":"), (2, ":")):
        ax.axhline(height, color="grey", linewidth=0.8, linestyle=line)
    ax.set(xlabel="prediction from the other rows", ylabel="residual, in its own sds")
    return ax


def loo_pit(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far the leave-one-out probability integral transforms are from uniform.

    A row's transform is the chance that the other rows give to a target at most as large. If the
    model is right, the curve stays within the band about 95% of the time or more.

    Parameters
    ----------
    fit : conjugate posterior, or the result of `fit_table`
        The fit of one data set, with its rows.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    chances, grid = np.sort(held_out_scores(_conjugate(fit))[2]), np.linspace(0, 1, 501)
    ax, reach = axes(ax), _KOLMOGOROV / np.sqrt(len(chances))
    ax.axhspan(-reach, reach, color="0.9", label="95% band")
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.plot(grid, np.searchsorted(chances, grid, "right") / len(chances) - grid, color=COLOURS[0])
    ax.set(xlabel="leave-one-out PIT", ylabel="share of rows below it, less the uniform share")
    ax.legend()
    return ax


def _conjugate(fit: Any) -> ConjugatePosterior:
    posterior = conditional(getattr(fit, "posterior", fit))
    if posterior.mean.ndim > 1:
        raise InputError("This fit has replicates. Plot the fit of one data set.")
    return posterior
