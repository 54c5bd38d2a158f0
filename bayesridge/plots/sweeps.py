"""Figures of a study against its swept settings."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation

from bayesridge._base import checks
from bayesridge._base.arrays import Array
from bayesridge._base.cells import cells_of, swept_along
from bayesridge._base.text import show
from bayesridge.errors import InputError
from bayesridge.plots.studies import label_of, label_with_error
from bayesridge.plots.style import axes, literal, new_figure, plain_ticks, styles

if TYPE_CHECKING:
    import xarray as xr

_MOST_PANELS = 12


def heat_map(
    results: "xr.Dataset",
    metric: str,
    x: str,
    y: str,
    *,
    n: int | None = None,
    where: Mapping[str, float | str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a metric's mean in colour, over two swept settings.

    If one setting is the truths' and the other the learners', a dot marks each truth's least mean.
    Maps that differ only in a third setting share their colours. Grey is below a logarithmic scale.
    A coverage has linear colours, which are white at its nominal level. A cell with no finite mean
    says "n/a".

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`.
    metric : str
        One of the metrics that the study measured.
    x, y : str
        Settings that `sweep` varied, or "n".
    n : int, optional
        The sample size to show. By default it is the largest.
    where : dict, optional
        Values for whatever else varies: another setting, or "truth" or "learner", which each take
        a name or a sweep's family.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    cells = _against(results, metric, [x, y], n)
    if x == y:
        raise InputError(f"x and y are both {x!r}. Name two different settings.")
    alike = cells
    for name, value in (where or {}).items():
        cells = _select(results, cells, name, value)
    if "n" not in (x, y):
        cells = cells[cells["n"] == cells["n"].max()]
    if not np.isfinite(cells["mean"]).any():
        raise InputError(f"No result in this map has a finite {metric}. Choose another n or where.")
    if cells.duplicated([x, y]).any():
        names = [*_settings(results), "truth_family", "learner_family"]
        varying = next(k for k in names if k not in (x, y) and cells[k].nunique(dropna=False) > 1)
        choice = {varying.removesuffix("_family"): cells[varying].tolist()[0]}
        raise InputError(
            f"Several results share each cell of the map. Choose, as in where={choice}."
        )
    grid = cells.pivot(index=y, columns=x, values="mean")
    values, ax = np.ma.masked_invalid(grid.to_numpy()), axes(ax)
    across, up = grid.columns.to_numpy(float), grid.index.to_numpy(float)
    for name in ("n", "truth_family", "learner_family"):
        alike = alike[alike[name].isin(cells[name]) & np.isfinite(alike["mean"])]
    norm, floored = _colours(alike["mean"].to_numpy())
    shown = np.ma.maximum(values, norm.vmin / 2) if floored else values
    colours: Any = {"norm": norm, "cmap": colormaps["viridis"].with_extremes(under="0.75")}
    if metric.endswith("coverage"):
        colours, floored, shown = _about_the_level(alike["mean"], results), False, values
    mesh = ax.pcolormesh(_edges(across), _edges(up), shown, rasterized=True, **colours)
    for row, column in np.argwhere(np.ma.getmaskarray(values)):
        ax.text(across[column], up[row], "n/a", ha="center", va="center", size=8, clip_on=True)
    extend = "min" if floored else "neither"
    ax.figure.colorbar(mesh, ax=ax, label=label_of(results, metric), extend=extend)
    ax.set(xlabel=_words(x), ylabel=_words(y), xscale=_scale(across), yscale=_scale(up))
    _ticks(ax, across, up)
    own, true = (set(swept_along(results, axis)) & {x, y} for axis in ("learner", "truth"))
    if own and true and not metric.endswith("coverage"):
        least = cells.dropna(subset="mean").sort_values("mean").drop_duplicates(list(true))
        dots: Any = {"color": "white", "edgecolors": "black", "linewidths": 0.5, "s": 14}
        ax.scatter(least[x], least[y], **dots, label=f"least for each {_words(true.pop())}")
        below = ax.transAxes + ScaledTranslation(0, -0.42, ax.figure.dpi_scale_trans)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, frameon=False)
    fixed = {k: v for k, v in {"n": cells["n"].max(), **(where or {})}.items() if k not in (x, y)}
    ax.set_title(", ".join(map(_stated, fixed, fixed.values())), loc="left")
    return ax


def curves(
    results: "xr.Dataset",
    metric: str,
    x: str,
    *,
    n: int | None = None,
    figure: Figure | None = None,
) -> Figure:
    """Draw a metric's mean and two standard errors against a swept setting, a panel for each truth.

    Against a setting of the learners, a learner that is not swept is a level line. Against a
    setting of the truths, each family of truths has one panel.

    Parameters
    ----------
    results : xarray.Dataset
        The result of `run_study`, or a part of it such as ``results.isel(truth=[0, 5, 9])``.
    metric : str
        One of the metrics that the study measured.
    x : str
        A setting that `sweep` varied.
    n : int, optional
        The sample size to show. By default each has its own curves.
    figure : matplotlib Figure, optional
        An empty figure to draw on. By default a new one is made.

    Returns
    -------
    matplotlib Figure
        The figure that was drawn on.
    """
    shown = _against(results, metric, [x], n)
    cells = cells_of(results, metric, "mean", "se")
    swept = cells[swept_along(results, "learner")].notna().any(axis="columns")
    kept = cells.index.isin(shown.index) | (~swept & cells["truth"].isin(shown["truth"]))
    cells = cells[kept & cells["n"].isin(shown["n"]) & np.isfinite(cells["mean"])]
    sizes = cells["n"].unique()
    sized = ", n = " + cells["n"].astype(str) if len(sizes) > 1 and x != "n" else ""
    cells = cells.assign(
        panel=_names(results, cells, "truth", x), curve=_names(results, cells, "learner", x) + sized
    )
    count, names = cells["panel"].nunique(), cells["curve"].unique().tolist()
    if count > _MOST_PANELS:
        raise InputError(
            f"{count} truths are too many panels. Draw a heat_map, or pass some of the truths, as "
            f"in results.isel(truth=[0, {count // 2}, {count - 1}])."
        )
    rows, columns = -(-count // 3), min(count, 3)
    width = max(4.2 * columns, 7)
    across = max(1, min(3, int(width / (0.8 + 0.085 * max(map(len, names))))))
    legend = 0.4 + 0.25 * -(-len(names) // across)
    figure = new_figure(figure, width, 3.6 * rows + legend)
    # An excess is 0, up to rounding, where the prior is right.
    least, usual, most = cells["mean"].quantile([0, 0.5, 1])
    wide = most > 30 * least and least > 1e-9 * abs(usual)
    looks, lines = dict(zip(names, styles(len(names)), strict=True)), {}
    for place, (title, panel) in enumerate(cells.groupby("panel", sort=False)):
        ax = axes(figure.add_subplot(rows, columns, place + 1))
        for name, curve in panel.sort_values(x).groupby("curve", sort=False):
            lines[name] = _curve(ax, curve, x, *looks[name])
        size = f"n = {sizes[0]}" if len(sizes) == 1 else ""
        ax.set(xlabel=_words(x), title=literal(", ".join(filter(None, [title, size])), 60))
        ax.set(xscale=_scale(np.unique(shown[x])), yscale="log" if wide else "linear")
        _ticks(ax, np.unique(shown[x]))
        if place % 3 == 0:
            ax.set_ylabel(label_with_error(results, metric))
    if any(names):
        labels = [literal(name or "swept", 60) for name in names]
        figure.legend([lines[k] for k in names], labels, loc="outside lower center", ncols=across)
    return figure


def _curve(ax: Axes, cells: Any, x: str, colour: str, line: str) -> Any:
    mean, reach = cells["mean"].to_numpy(), 2 * cells["se"].to_numpy()
    band: Any = {"color": colour, "alpha": 0.2, "linewidth": 0}
    if cells[x].isna().all():
        ax.axhspan(mean[0] - reach[0], mean[0] + reach[0], **band)
        return ax.axhline(mean[0], color=colour, linestyle=line)
    ax.fill_between(cells[x], mean - reach, mean + reach, **band)
    marker = "o" if len(mean) < 12 else ""
    return ax.plot(cells[x], mean, line, color=colour, marker=marker, ms=4)[0]


def _ticks(ax: Axes, *swept: Array) -> None:
    """Mark the swept values themselves, if they are too few to collide."""
    plain_ticks(ax)
    for axis, values in zip((ax.xaxis, ax.yaxis), swept, strict=False):
        if len(values) < 3 or (len(values) < 8 and axis.get_scale() == "log"):
            axis.set_ticks(values, [show(value, 3) for value in values])
            axis.set_ticks([], minor=True)


def _settings(results: "xr.Dataset") -> list[str]:
    return swept_along(results, "truth") + swept_along(results, "learner")


def _against(results: "xr.Dataset", metric: str, names: list[str], n: int | None) -> Any:
    """Return the cells that have a value for each of these settings."""
    cells = cells_of(results, metric, "mean", "se")
    if not _settings(results):
        raise InputError(
            "These results have no swept setting. Make the truths or the learners with br.sweep, "
            "and keep the names that it gives them."
        )
    for name in names:
        checks.choice("swept setting", name, [*_settings(results), "n"])
    cells = cells.dropna(subset=names)
    cells = cells if n is None else _select(results, cells, "n", n)
    if not np.isfinite(cells["mean"]).any():
        raise InputError(
            f"No result has a finite {metric} and {' and '.join(names)}. See the notes."
        )
    return cells


def _select(results: "xr.Dataset", cells: Any, name: str, value: float | str) -> Any:
    checks.choice("key of where", name, [*_settings(results), "n", "truth", "learner"])
    if name in ("truth", "learner"):
        chosen = (cells[name] == value) | (cells[f"{name}_family"] == value)
        name += "_family"
    else:
        # A value may have been copied from a name, which is rounded.
        gaps = (cells[name] - checks.number(name, value)).abs()
        chosen = (gaps == gaps.min()) & (gaps <= 5e-3 * abs(float(value)) * (name != "n"))
    if not chosen.any():
        valid = [
            v if isinstance(v, str) else float(f"{v:.4g}") for v in cells[name].dropna().unique()
        ]
        raise InputError(f"No result has {name} = {value!r}. Choose from: {valid[:30]}.")
    return cells[chosen]


def _names(results: "xr.Dataset", cells: Any, axis: str, x: str) -> Any:
    """Return the name of each cell's truth or learner, without the setting ``x``."""
    others = len(swept_along(results, axis))

    def without(name: str, family: str) -> str:
        parts = name.removeprefix(family).split(", ")[-others:] if name != family else []
        kept = [_words(p.replace("=", " = "), False) for p in parts if not p.startswith(f"{x}=")]
        return ", ".join(filter(None, [family, *kept]))

    return cells[axis].astype(object).combine(cells[f"{axis}_family"].astype(object), without)


def _words(name: str, typeset: bool = True) -> str:
    words = name.replace("_", " ")
    return literal(words) if typeset else words


def _stated(name: str, value: float | str) -> str:
    return literal(value) if isinstance(value, str) else f"{_words(name)} = {value:g}"


def _scale(values: Array) -> str:
    """Return "log" for sorted values that are more evenly spaced in their logarithms."""
    if len(values) < 3 or values[0] <= 0:
        return "linear"
    plain, logs = np.diff(values), np.diff(np.log(values))
    return "log" if logs.max() / logs.min() < plain.max() / plain.min() else "linear"


def _edges(centres: Array) -> Array:
    if _scale(centres) == "log":
        return np.asarray(np.exp(_halfway(np.log(centres))))
    return _halfway(centres) if len(centres) > 1 else centres + np.array([-0.5, 0.5])


def _halfway(centres: Array) -> Array:
    padded = np.pad(centres, 1, "reflect", reflect_type="odd")
    return np.asarray((padded[1:] + padded[:-1]) / 2)


def _about_the_level(coverages: Any, results: "xr.Dataset") -> dict[str, Any]:
    """Return linear colours that are white at the nominal level, and red below it."""
    level = float(results.attrs.get("level", 0.9))
    reach = max(float((coverages - level).abs().max()), 0.02)
    low, high = max(level - reach, 0.0), min(level + reach, 1.0)
    # No coverage lies beyond 0 or 1, so that part of the colours is cut off.
    shades = colormaps["RdBu"]((np.linspace(low, high, 256) - level + reach) / (2 * reach))
    return {"norm": Normalize(low, high), "cmap": ListedColormap(shades)}


def _colours(values: Array) -> tuple[Any, bool]:
    """Return a log scale for values of very different sizes, and whether some lie below it."""
    plain = Normalize(values.min(), values.max()), False
    if values.min() < -1e-9 * values.max() or values.max() <= 30 * max(values.min(), 0):
        return plain
    # An excess is 0 where the prior is right.
    least = values[values > 1e-5 * values.max()].min()
    wide = values.max() > 30 * least
    return (LogNorm(least, values.max()), bool(values.min() < least)) if wide else plain
