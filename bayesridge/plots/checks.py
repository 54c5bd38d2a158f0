"""Figures that check a fit against its own rows, each of them left out in turn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.labels import check_rows, rows_of
from bayesridge.errors import InputError
from bayesridge.evaluate.left_out import left_out_residuals
from bayesridge.plots.style import COLOURS, axes, literal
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
    return draw_pit(left_out_residuals(_posterior(fit))[2], ax)


def draw_pit(transforms: Array, ax: Axes | None) -> Axes:
    chances, grid = np.sort(transforms), np.linspace(0, 1, 501)
    ax, reach = axes(ax), _KOLMOGOROV / np.sqrt(len(chances))
    ax.axhspan(-reach, reach, color="0.9", label="95% band")
    ax.axhline(0, color="grey", linewidth=0.8)
    ax.plot(grid, np.searchsorted(chances, grid, "right") / len(chances) - grid, color=COLOURS[0])
    ax.set(xlabel="leave-one-out PIT", ylabel="share of rows below it, less the uniform share")
    ax.legend()
    return ax


def draw_simulations(observed: Array, simulated: Array, name: str, ax: Axes) -> None:
    """Draw the distribution function of the data over those of simulations (rows, draws)."""
    ax, shares = axes(ax), np.arange(1, len(observed) + 1) / len(observed)
    lines = ax.step(np.sort(simulated[:, ::4], axis=0), shares, where="post", color="0.8", lw=0.7)
    lines[0].set_label("simulated from the posterior")
    ax.step(np.sort(observed), shares, where="post", color=COLOURS[1], label="observed")
    ax.set(xlabel=literal(name), ylabel="share of rows at or below it")
    ax.legend(loc="lower right")


def calibration_curve(
    predicted: ArrayLike, observed: ArrayLike, *, target: str = "y", ax: Axes | None = None
) -> Axes:
    """Draw the share of positive rows against their predicted probability, with 90% intervals.

    The rows are sorted by that probability, and cut into up to ten bins of equal size.

    Parameters
    ----------
    predicted, observed : (n,) array
        The probability of the positive class, and a label that is positive for that class. The
        predictions should come from other rows.
    target : str
        The name of what is predicted, for the axis labels.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    check_rows(predicted=rows_of(predicted), observed=rows_of(observed))
    chances, labels = checks.numbers("predicted", predicted), checks.numbers("observed", observed)
    if chances.shape != labels.shape or chances.ndim != 1 or np.any(np.abs(chances - 0.5) > 0.5001):
        raise InputError("predicted must have one probability for each label in observed.")
    # Rows of equal probability share a bin, or their order would decide.
    cuts = np.quantile(chances, np.linspace(0, 1, np.clip(len(chances) // 20, 2, 10) + 1)[1:-1])
    bins = np.unique(np.searchsorted(cuts, chances), return_inverse=True)[1]
    sizes, positives = np.bincount(bins), np.bincount(bins, labels > 0)
    centres, ax = np.bincount(bins, chances) / sizes, axes(ax)
    lower, upper = betaincinv(positives + 0.5, sizes - positives + 0.5, [[0.05], [0.95]])
    ax.vlines(centres, lower, upper, color=COLOURS[0], linewidth=1.2)
    ax.plot(centres, positives / sizes, "o-", color=COLOURS[0], ms=4, linewidth=0.8)
    ax.plot([0, 1], [0, 1], color="0.4", linewidth=1, zorder=0)
    ax.set(
        xlabel=f"predicted probability of {literal(target)}", ylabel="observed share (90% interval)"
    )
    return ax


def _posterior(fit: Any) -> CoefficientPosterior:
    posterior = unwrapped(fit)
    if not isinstance(posterior, CoefficientPosterior):
        raise InputError(f"This needs a conjugate fit or a table's, but got {type(fit).__name__}.")
    return posterior
