"""Figures of bounds."""

from collections.abc import Mapping

from matplotlib.axes import Axes

from bayesridge._base.text import show_upper
from bayesridge.bounds.bound import Bound
from bayesridge.plots.style import COLOURS, axes, literal


def bounds(results: Mapping[str, Bound], *, ax: Axes | None = None) -> Axes:
    """Draw a bar for each bound, split into the observed loss and what the bound adds.

    Parameters
    ----------
    results : dict of Bound
        The bounds or certificates, by the label of each bar.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    ax, places = axes(ax), range(len(results))
    observed = [result._observed_loss for result in results.values()]
    added = [result.bound - result._observed_loss for result in results.values()]
    ax.barh(places, observed, color=COLOURS[0], label="observed loss")
    bars = ax.barh(places, added, left=observed, color=COLOURS[4], label="added by the bound")
    ax.bar_label(bars, [show_upper(result.bound, 3) for result in results.values()], padding=3)
    ax.set_yticks(places, [literal(label) for label in results])
    ax.invert_yaxis()
    ax.set(xlabel="loss", xlim=(0, 1.15 * max(result.bound for result in results.values())))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
