"""Figures of classifiers."""

from collections.abc import Mapping
from itertools import combinations, cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from bayesridge._base.arrays import Array
from bayesridge.errors import InputError
from bayesridge.learners.classifiers.labels import Labelled
from bayesridge.plots.style import axes, literal, styles
from bayesridge.posterior.classifier import Classifier, class_scores


def decision_boundaries(
    classifiers: Mapping[str, Classifier],
    X: ArrayLike,
    labels: ArrayLike,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw where each classifier changes its answer, over rows marked by their labels.

    Parameters
    ----------
    classifiers : dict
        The fitted classifiers, by the name that the legend gives each.
    X : (n, 2) array
        The rows to show, with the two columns that the classifiers were fitted on.
    labels : (n,) array
        The class of each row.
    ax : matplotlib Axes, optional
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib Axes
        The axes that were drawn on.
    """
    data = Labelled.of(X, labels)
    if data.X.shape[1] != 2:
        raise InputError(
            f"X has {data.X.shape[1]} columns, but boundaries are drawn in a plane. Fit on two."
        )
    for classifier in classifiers.values():
        class_scores(classifier, X)  # refuses other columns than those of the fit
    ax = axes(ax)
    # Colour tells the classifiers apart, so the classes differ by marker and shade.
    marks = zip(cycle("o^sDv"), cycle(("white", "0.55", "0.85")))
    for k, (label, (marker, shade)) in enumerate(zip(data.classes, marks, strict=False)):
        name = f"class {literal(label)}"
        ax.plot(*data.X[data.index == k].T, marker, ms=4, mfc=shade, mec="0.5", label=name)
    grid = np.meshgrid(np.linspace(*ax.get_xlim(), 300), np.linspace(*ax.get_ylim(), 300))
    for index, (name, classifier) in enumerate(classifiers.items()):
        colour, line = styles(len(classifiers))[index]
        for lead in _leads(class_scores(classifier, np.stack(grid, axis=-1))):
            if lead.min() < 0 < lead.max():
                ax.contour(*grid, lead, [0], colors=colour, linestyles=line, zorder=3)
        ax.plot([], [], line, color=colour, label=literal(name))
    ax.set_xlabel(literal(data.columns.features[0]))
    ax.set_ylabel(literal(data.columns.features[1]))
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _leads(scores: Array) -> list[Array]:
    """Return one class's lead over another, for each pair, where those two score highest."""
    second = np.sort(scores, axis=-1)[..., -2]
    contends = scores >= second[..., None]
    leads: list[Array] = []
    for j, k in combinations(range(scores.shape[-1]), 2):
        both = contends[..., j] & contends[..., k]
        if both.any():
            leads.append(np.ma.array(scores[..., j] - scores[..., k], mask=~both))
    return leads
