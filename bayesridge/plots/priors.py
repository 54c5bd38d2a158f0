"""The figure of a fit's sensitivity to its prior."""

import numpy as np
from matplotlib.figure import Figure

from bayesridge.evaluate.sensitivity import Sensitivity, path_of
from bayesridge.plots.style import COLOURS, axes, literal, new_figure, plain_ticks, styles

_NAMED = 6


def sensitivity(found: Sensitivity, *, figure: Figure | None = None) -> Figure:
    """Draw the coefficients, the leave-one-out error and the evidence over the prior's scale.

    The six slopes that shift most are named. Without a closed form only the coefficients are drawn,
    from half to twice the prior's power, as far as 400 effective draws reach.

    Parameters
    ----------
    found : Sensitivity
        The result of `prior_sensitivity` for one data set.
    figure : matplotlib Figure, optional
        An empty figure to draw on. By default a new one is made.

    Returns
    -------
    matplotlib Figure
        The figure that was drawn on.
    """
    path, posterior = path_of(found), found.posterior
    exact = path.loo_rmse is not None
    # Only for a Gaussian prior is a power the same as a scale.
    x = path.scales if exact else path.scales**-2
    across = "prior sd, as a multiple of this fit's" if exact else "power of the prior"
    figure = new_figure(figure, 12.6 if exact else 6.4, 4.8 if exact else 5.4)
    panels = [axes(ax) for ax in figure.subplots(1, 3 if exact else 1, squeeze=False)[0]]
    slopes = np.arange(len(posterior.names))[-len(posterior.features) :]
    order, curves = slopes[np.argsort(-np.abs(found.shift[slopes]))], path.coef / posterior.sd
    if not exact:
        # Over so short a range, the means themselves would look level.
        curves = curves - posterior.mean / posterior.sd
    panels[0].plot(x, curves[:, order[_NAMED:200]], color="0.8", linewidth=0.8)
    for j, (colour, line) in zip(order, styles(_NAMED), strict=False):
        name = literal(posterior.names[j], 34)
        panels[0].plot(x, curves[:, j], line, color=colour, label=name)
    panels[0].set_ylabel(
        f"{'posterior mean' if exact else 'change of the mean'}, in sds of this fit"
    )
    if path.loo_rmse is not None and path.log_evidence is not None:
        criteria = {"leave-one-out RMSE": path.loo_rmse, "log evidence": path.log_evidence}
        best = np.nanargmin(path.loo_rmse), np.nanargmax(path.log_evidence)
        for ax, (label, values), place in zip(panels[1:], criteria.items(), best, strict=True):
            ax.plot(path.scales, values, "-o", color=COLOURS[-1], markevery=[place])
            ax.set(ylabel=label, title=f"best at {path.scales[place]:.2g}")
        # A far too narrow prior has so little evidence that the peak would not show.
        top, floor = np.nanmax(path.log_evidence), path.log_evidence[len(path.scales) // 2 :].min()
        reach = max(1.5 * (top - floor), 1.0)
        panels[2].set_ylim(max(top - reach, path.log_evidence.min()) - reach / 20, top + reach / 20)
    for ax in panels:
        ax.axvline(1, color="grey", linewidth=0.8, label="this fit" if ax is panels[0] else None)
        ax.set(xlabel=across, xscale="log" if exact else "linear")
        plain_ticks(ax)
    figure.legend(loc="outside lower center", ncols=4 if exact else 2)
    return figure
