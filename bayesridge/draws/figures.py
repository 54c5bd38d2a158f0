"""ArviZ's trace and rank plots, as matplotlib figures."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from bayesridge.draws.containers import import_arviz
from bayesridge.errors import DEPRECATIONS, ignoring

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def chain_figure(data: Any, kind: Literal["trace", "rank"]) -> "Figure":
    """Plot the chains of each entry of ``w``. Select a few entries first."""
    from matplotlib import pyplot

    arviz, panels = import_arviz(), data["posterior"].sizes["coef"]
    size = (11, 2.4 * -(-panels // 2))
    # Its plots use features of matplotlib and xarray that are on their way out.
    with ignoring(*DEPRECATIONS):
        if not arviz.__version__.startswith("0."):
            layout = {"col_wrap": 2, "figure_kwargs": {"figsize": size}}
            drawn = getattr(arviz, f"plot_{kind}")(data, backend="matplotlib", **layout)
            figure: Figure = drawn.viz["figure"].item()
        elif kind == "trace":
            axes = arviz.plot_trace(data, compact=False, figsize=(11, 1.6 * panels))
            figure = np.ravel(axes)[0].figure
        else:
            axes = arviz.plot_rank(data, grid=(-(-panels // 2), min(panels, 2)), figsize=size)
            figure = np.ravel(axes)[0].figure
    for ax in figure.axes:
        ax.set_title(ax.get_title().removeprefix("w\n"), fontsize=11)
        for label in (ax.xaxis.label, ax.yaxis.label):
            label.set_fontsize(10)
        if kind == "trace":
            # Otherwise the last chain hides the others.
            pyplot.setp(ax.lines, linewidth=0.7, alpha=0.6)
    figure.set_layout_engine("constrained")
    pyplot.close(figure)
    return figure
