"""The tables and figures of a verdict and of chains, which several documents share."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bayesridge._base.text import show
from bayesridge.evaluate.quantities import as_vector
from bayesridge.evaluate.sensitivity import Sensitivity
from bayesridge.reports.document import Table
from bayesridge.verify.agreement import Agreement
from bayesridge.verify.gaps import HasGaps

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_TRACES, MOST_ROWS = 6, 12


def worst_first(title: str, total: int) -> str:
    return title if total <= MOST_ROWS else f"{title}: the largest {MOST_ROWS} of {total:,}"


def errors_table(found: Agreement) -> Table:
    """Return the quantities that lie furthest from the right posterior."""
    table = found.table
    distance = np.fmax(table["mean_error"].abs(), (table["sd_ratio"] - 1).abs())
    worst = table.iloc[np.argsort(-distance.to_numpy(), kind="stable")[:MOST_ROWS]]
    return Table(
        worst_first("Errors of the draws", len(table)),
        ["", "mean's error", "sd ratio", "detectable shift"],
        [[k, f"{a:+z.3f}", f"{b:.3f}", show(c, 2)] for k, a, b, c in worst.itertuples()],
        "Errors and shifts are in posterior sds. Even right draws have some Monte Carlo error.",
    )


def draw_gaps(found: HasGaps) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (ax,) = panels(1)
    plots.distribution_gaps(found, ax=ax)
    return figure


def draw_chains(posterior: Any, kind: Any) -> "Figure":
    """Draw the chains of the quantities that mixed worst."""
    from bayesridge.draws import containers, figures, mixing
    from bayesridge.plots.style import literal

    draws: Any = as_vector(posterior)
    worst = np.sort(np.argsort(mixing.ess(np.moveaxis(draws.coef, -1, 0)))[:_MOST_TRACES])
    labels = [f"{j}: {literal(draws.names[j])}" for j in worst]
    chains = draws.coef[..., worst]
    if kind == "rank" and len(chains) == 1:
        # Ranks are compared between chains, so one chain's halves stand in.
        half = chains.shape[1] // 2
        chains = np.concatenate([chains[:, :half], chains[:, -half:]])
    data = containers.build(
        {"posterior": {"w": chains}}, {"w": [containers.Axis("coef", labels)]}, 0
    )
    return figures.chain_figure(data, kind)


def draw_scales(found: Sensitivity) -> "Figure":
    from matplotlib.figure import Figure

    from bayesridge import plots

    return plots.sensitivity(found, figure=Figure())
