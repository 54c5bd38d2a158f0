"""The colours, labels, axes and files that all figures share."""

from itertools import cycle, islice

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from bayesridge._base.files import PathLike, atomic_path
from bayesridge._base.text import printable
from bayesridge.errors import InputError

# Okabe and Ito's palette stays distinct under colour blindness; line styles back it up.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
LINES = ("-", "--", "-.", ":")


def styles(count: int) -> list[tuple[str, str]]:
    """Return a colour and a line style for each of several series.

    Parameters
    ----------
    count : int
        The number of series.

    Returns
    -------
    list of (str, str)
        The colours, which stay distinct under colour blindness, with matplotlib line styles.
    """
    return list(islice(zip(cycle(COLOURS), cycle(LINES)), count))


def literal(text: object, longest: int = 40) -> str:
    """Return a user's text as a label that matplotlib neither typesets nor hides from a legend."""
    label = printable(str(text))
    label = label if len(label) <= longest else label[: longest - 1] + "…"
    return (" " if label.startswith("_") else "") + label.replace("$", r"\$")


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def plain_ticks(ax: Axes) -> None:
    """Write the ticks of logarithmic axes as plain numbers, with enough of them to read."""
    for axis in (ax.xaxis, ax.yaxis):
        low, high = sorted(axis.get_view_interval())
        if axis.get_scale() == "log":
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())


def new_figure(figure: Figure | None, width: float, height: float) -> Figure:
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure()
    figure.set_layout_engine("constrained")
    figure.set_size_inches(width, height)
    return figure


def panels(count: int, height: float = 4.2) -> tuple[Figure, list[Axes]]:
    """Return a figure and its axes, untracked by pyplot so that no window or backend is needed."""
    rows, columns = -(-count // 3), min(count, 3)
    figure = Figure(figsize=(5.6 * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def check_format(path: PathLike) -> None:
    if not str(path).lower().endswith((".png", ".pdf", ".svg")):
        raise InputError(f"Cannot draw {path}: end its name with .png, .pdf or .svg.")


def save_figure(figure: Figure, path: PathLike) -> None:
    check_format(path)
    with atomic_path(path) as scratch:
        # By this mark a command knows that it may replace the file.
        figure.savefig(scratch, dpi=110, metadata={"Creator": "bayesridge"})
