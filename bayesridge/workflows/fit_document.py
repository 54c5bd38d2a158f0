"""The document of a fit to a table."""

from typing import TYPE_CHECKING

import numpy as np

from bayesridge._base.text import listed, show
from bayesridge.evaluate.sensitivity import Sensitivity, conclusion_of, prior_sensitivity
from bayesridge.learners.hierarchical import conditional
from bayesridge.learners.prior_scale import is_flat
from bayesridge.reports.document import Document, Picture, Table
from bayesridge.workflows.fit import TableFit

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# A mean of fewer rows than this tells much about each.
_CROWD = 5


def fit_document(result: TableFit, title: str, level: float) -> Document:
    posterior, target = result.posterior, result.posterior.encoding.target
    summary = posterior.summary(level)
    clear = ((summary["lower"] > 0) | (summary["upper"] < 0))[list(posterior.features)]
    conclusion = [
        f"From {result.rows} rows, the model predicts a left-out {target} with a typical error of "
        f"{show(result.loo_rmse)} (exact leave-one-out RMSE). The sd of {target} itself is "
        f"{show(result._observed.std(ddof=1))}.",
        f"The {100 * level:g}% interval excludes 0 for {clear.sum()} of {len(clear)} coefficients, "
        f"apart from the intercept. The noise sd is {show(posterior.noise_sd)}.",
    ]
    if result.caveat:
        conclusion.insert(0, result.caveat)
    coefficients = Table(
        "Coefficients, in the file's units",
        ["", "mean", "sd", f"{50 * (1 - level):.4g}%", f"{50 * (1 + level):.4g}%"],
        [[name, *map(show, values)] for name, *values in summary.itertuples()],
        f"Model: {result.formula}. Prior: {result.prior}.",
    )
    influential = Table(
        "Most influential rows",
        ["row", "observed", "predicted without it", "leverage", "Cook's distance"],
        [[str(row), *map(show, values)] for row, *values in result.influential.itertuples()],
    )
    picture = Picture("Coefficients, and leave-one-out predictions", lambda: _draw(result, target))
    checks = Picture("Residuals, and whether the intervals are right", lambda: _draw_checks(result))
    return Document(title, conclusion, [coefficients, influential], [picture, checks])


def with_sensitivity(document: Document, result: TableFit) -> Document:
    """Return the document with what the fit owes to its prior, if that can be measured."""
    conjugate = conditional(result.posterior)
    if is_flat(conjugate) or not np.isfinite(conjugate.sd).all():
        return document
    found = prior_sensitivity(conjugate)
    table = Table(
        "Sensitivity to the prior",
        ["", "shift"],
        [[name, show(shift, 2)] for name, shift in found.summary()["shift"].items()],
        "A prior that is 10% stronger, in precision, moves a coefficient by a tenth of its "
        "shift, in posterior sds.",
    )
    picture = Picture("The fit under a narrower or a wider prior", lambda: _draw_scales(found))
    return document._replace(
        conclusion=[*document.conclusion, conclusion_of(found)],
        tables=[*document.tables, table],
        pictures=[*document.pictures, picture],
    )


def _draw_scales(found: Sensitivity) -> "Figure":
    from matplotlib.figure import Figure

    from bayesridge import plots

    return plots.sensitivity(found, figure=Figure())


def _draw(result: TableFit, target: str) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    observed = result._observed
    plots.coefficients({"posterior": result.posterior}, ax=left)
    predicted = observed - conditional(result.posterior).loo_residuals()
    known = ~np.isnan(predicted)
    plots.predicted_against_observed(predicted[known], observed[known], target=target, ax=right)
    return figure


def _draw_checks(result: TableFit) -> "Figure":
    from bayesridge import plots
    from bayesridge.plots.style import panels

    figure, (left, right) = panels(2)
    plots.residuals(result, ax=left)
    plots.loo_pit(result, ax=right)
    return figure


def disclosure(result: TableFit) -> str:
    """Return what a fit's means and covariances still tell about single rows."""
    words = "They are no guarantee of privacy"
    if result.rows < _CROWD * len(result.posterior.names):
        return f"{words}: with so few rows for each column, they tell much about single rows."
    rare = [name for name, count in result._category_sizes.items() if count < _CROWD]
    if rare:
        return f"{words}: these categories have too few rows to hide one: {listed(rare)}."
    return f"{words}."
