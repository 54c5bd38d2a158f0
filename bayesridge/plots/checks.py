"""Figures that check a fit against its own rows, each of them left out in turn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayesridge.errors import InputError
from bayesridge.evaluate.left_out import left_out_residuals
from bayesridge.plots.style import COLOURS, axes
from bayesridge.posterior.coefficients import CoefficientPosterior
from bayesridge.posterior.protocols import unwrapped

# Kolmogorov's distribution has 95% of its mass below this.
_KOLMOGOROV = 1.358


def residuals(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each row's leave-one-out residual, in its own sds, against its prediction.

    A bend calls for a transform or a polynomial, and a funnel often for the target's logarithm.
    For classes and counts these are randomised quantile residuals.

    Parameters
    ----------
    fit : conjugate posterior, draws of a `GLM`, or the result of `fit_table`
        The fit of one data set, with its rows.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    predicted, standard, _ = left_out_residuals(_posterior(fit))
    ax = axes(ax)
    ax.plot(predicted, standard, ".", color=COLOURS[0], alpha=0.6, rasterized=True)
    for height, line in ((0, "-"), (-2, ":"), (2, ":")):
        ax.axhline(height, color="grey", linewidth=0.8, linestyle=line)
    is_discrete = _posterior(fit).likelihood.discrete
    label = "randomised quantile residual" if is_discrete else "residual, in its own sds"
    ax.set(xlabel="prediction from the other rows", ylabel=label)
    return ax


def loo_pit(fit: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how far the leave-one-out probability integral transforms are from uniform.

    A row's transform is the chance that the other rows give to a target at most as large. If the
    model is right, the curve stays within the band about 95% of the time or more.

    Parameters
    ----------
    fit : conjugate posterior, draws of a `GLM`, or the result of `fit_table`
        The fit of one data set, with its rows.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    chances, grid = np.sort(left_out_residuals(_posterior(fit))[2]), np.linspace(0, 1, 501)
    ax, reach = axes(ax), _KOLMOGOROV / np.sqrt(len(chances))
    ax.axhspan(-reach, reach, color="0.9", label="95% band")
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.plot(grid, np.searchsorted(chances, grid, "right") / len(chances) - grid, color=COLOURS[0])
    ax.set(xlabel="leave-one-out PIT", ylabel="share of rows below it, less the uniform share")
    ax.legend()
    return ax


def _posterior(fit: Any) -> CoefficientPosterior:
    posterior = unwrapped(fit)
    if not isinstance(posterior, CoefficientPosterior):
        raise InputError(f"This needs a conjugate fit or a table's, but got {type(fit).__name__}.")
    return posterior
